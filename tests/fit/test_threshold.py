import io

import numpy as np
import pandas as pd
import pytest

from mhclab import fit

X = 2 ** np.arange(4, 14)


def sweep(a, b, x=X, **columns):
    """Noiseless rows, as the sim gives them."""
    sides = [pd.DataFrame({"n": x, "plan": name, "time_us": time + 0.0 * x}) for name, time in (("a", a), ("b", b))]
    return pd.concat(sides, ignore_index=True).assign(**{"spread": 0.0, "status": "ok", **columns})


def find(table, **options):
    return fit.threshold(table, x="n", variant="plan", below="a", above="b", **options)


def test_two_lines_cross_between_neighbouring_points():
    found = find(sweep(100 + 2 * X, 400 + X))
    assert (found.low, found.high, found.outcome) == (256, 512, "crossover")
    assert found.value == pytest.approx(300, rel=0.02)


def test_a_step_between_adjacent_integers_is_exact():
    x = np.array([4096, 8192, 8193, 12000])
    assert find(sweep(np.where(x <= 8192, 9, 20), 10, x)).value == 8193


@pytest.mark.parametrize("seed", range(10))
def test_the_cut_loses_the_least_time(seed):
    rng = np.random.default_rng(seed)
    a, b, count = rng.uniform(1, 2, len(X)), rng.uniform(1, 2, len(X)), rng.integers(1, 9, len(X))
    found = find(sweep(a, b, count=np.tile(count, 2)), weight="count")

    def mean_time(cut):
        return np.exp(np.average(np.log(np.where(cut > X, a, b)), weights=count))

    least = min(map(mean_time, [*X, np.inf]))
    assert mean_time(found.best_cut) == pytest.approx(least)
    assert found.lost_at(100) == pytest.approx(1 - least / mean_time(100))


@pytest.mark.parametrize(
    ("a", "b", "start"),
    [
        (X, 2 * X, "no crossover: a is the better"),
        (2 * X, X, "no crossover: b is the better"),
        (400 + X, 100 + 2 * X, "no crossover: the order is the reverse"),
        (
            np.where((X > 50) & (X < 200), 0.9, 1.2),
            1,
            "not identifiable: no single cut in n separates the winners. "
            "The faster is b from 16 to 32, then a from 64 to 128, then b from 256 to 8192.",
        ),
        (X, X, "not identifiable: neither"),
        (np.where(X < 200, 0.9999, 1.0001), 1, "not identifiable: neither"),
        (np.where(X < 500, 1, 2), 1, "not identifiable: b wins from n = 512"),
        (np.where(X < 500, 1, 2), 2, "not identifiable: a wins up to n = 256"),
    ],
)
def test_answers_without_a_threshold(a, b, start):
    found = find(sweep(a, b))
    assert found.value is None
    assert found.verdict.startswith(start)


def test_two_bare_points_cannot_tell_a_gain_from_noise():
    table = sweep(np.array([1, 3]), 2, np.array([10, 20]))
    assert find(table).outcome == "crossover"
    assert find(table.drop(columns="spread")).outcome == "not identifiable"


def test_failed_rows_take_their_partners_with_them_in_a_table_read_from_csv():
    shapes = [sweep(batch * (100 + 2 * X), batch * (400 + X), batch=batch) for batch in (1, 1000)]
    table = pd.concat(shapes, ignore_index=True)
    table["blocks"] = np.where(table.plan == "a", table.batch, 1)
    table.loc[(table.plan == "b") & (table.batch == 1000) & (table.n < 100), ["status", "time_us"]] = "crashed", np.nan
    found = find(pd.read_csv(io.StringIO(table.sample(frac=1, random_state=0).to_csv())))
    assert (found.low, found.high) == (256, 512)


def test_a_variant_is_not_chosen_where_it_no_longer_runs():
    table = sweep(X, 2 * X)
    table.loc[(table.plan == "a") & (table.n > 1024), ["status", "time_us"]] = "does not fit", np.nan
    found = find(table)
    assert (found.low, found.value, found.high) == (1024, 2048, 2048)
    assert "a no longer runs" in found.verdict


def draws(*overheads):
    tables = [sweep(100 + 2 * X, extra + X, draw=draw, source="simulated") for draw, extra in enumerate(overheads)]
    return pd.concat(tables, ignore_index=True)


def test_draws_widen_the_interval_and_leave_the_value():
    alone, found = find(draws(400)), find(draws(400, 200, 1500))
    assert "leaves the model's uncertainty out" in alone.verdict
    assert (found.value, found.low, found.high) == (alone.value, 64, 2048)
    assert found.model_dependent
    assert "between n = 128 and 1024 depends on the model" in found.verdict


def test_draws_that_agree_say_so():
    found = find(draws(400, 410, 390))
    assert not found.model_dependent
    assert "All 3 plausible sets of timing parameters agree" in found.verdict


def test_a_crossover_in_only_some_draws_depends_on_the_model():
    found = find(draws(50, 60, 400))
    assert (found.value, found.model_dependent) == (None, True)
    assert "1 of 3" in found.verdict


def test_names_stay_text_in_html():
    table = sweep(100 + 2 * X, 400 + X).replace({"plan": {"a": "<i>{a}"}})
    html = fit.threshold(table, "n", "plan", "<i>{a}", "b")._repr_html_()
    assert "&lt;i&gt;{a}" in html
    assert "<i>" not in html


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.rename(columns={"time_us": "time_ms"}), "no column 'time_us'"),
        (lambda table: table.assign(time_us=0.0), "time_us must be a positive number, but row 0"),
        (lambda table: table.assign(n="many"), "column 'n' must hold numbers"),
        (lambda table: table[table.plan == "a"], "above='b' is not in column 'plan'"),
        (lambda table: table.iloc[:0], "no rows"),
        (lambda table: table.assign(status="UB is too small"), "for both 'a' and 'b': UB is too small"),
    ],
)
def test_bad_tables_are_refused_by_cause(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        find(change(sweep(X, 2 * X)))
