"""Samples of known models test the fitter. They are not evidence about hardware."""

import numpy as np
import pandas as pd
import pytest

from mhclab import fit, heuristics

RULE = heuristics.bandwidth
OTHER_CHIP = RULE.constants.replace(
    width_curve=(0.2, 0.5, -0.0011, 1e-6, -3e-10, 0, 0),
    stride_factors=(2.2, 1.9, 1.4, 1.1),
    cap_gbps=150,
    contiguous_gbps=90,
    row_by_row_gbps=3,
    full_rate_rows=(16, 64, 64),
    partly_aligned_row_curve=(0.01, 0.03, -0.000227),
)


def random_tiles(count, widest, seed):
    rng = np.random.default_rng(seed)
    cols, alignment = rng.integers(1, widest + 1, count), rng.choice([1, 16, 64, 128, 256], count)
    stride = -(-(cols + rng.integers(1, 9000, count)) // alignment) * alignment
    return pd.DataFrame({"rows": (256 ** rng.random(count)).astype(int), "cols": cols, "stride": stride})


def sampled(tiles, constants=None, noise=0.03, seed=0):
    factor = 1 + noise * np.random.default_rng(seed).standard_normal(len(tiles))
    return tiles.assign(gbps=RULE.table(tiles, constants=constants).gbps * factor)


def p95_error(model, truth, widest):
    unseen = random_tiles(2000, widest, seed=99)
    ratio = RULE.table(unseen, constants=model.constants).gbps / RULE.table(unseen, constants=truth).gbps
    return np.quantile(abs(ratio - 1), 0.95)


@pytest.fixture(scope="module")
def narrow():
    return fit.bandwidth(sampled(fit.bandwidth_design(widest=400)))


@pytest.fixture(scope="module")
def other():
    return fit.bandwidth(sampled(fit.bandwidth_design(), OTHER_CHIP))


def test_recovers_upstreams_curve_from_noisy_samples(narrow, oracle):
    unseen = random_tiles(500, 400, seed=1)
    truth = [oracle.bandwidth(*tile) for tile in unseen.itertuples(index=False)]
    assert np.quantile(abs(narrow.predict(unseen).gbps / truth - 1), 0.95) < 0.04


@pytest.mark.parametrize("widest", [400, 1024])
def test_points_need_not_come_from_the_design(widest):
    assert p95_error(fit.bandwidth(sampled(random_tiles(600, widest, seed=2))), None, 400) < 0.04


def test_recovers_a_chip_unlike_upstreams(other):
    assert p95_error(other, OTHER_CHIP, 1024) < 0.04
    assert other.constants.full_rate_rows == (16, 64, 64)
    assert other.constants.cap_gbps == pytest.approx(150, rel=0.02)
    assert other.constants.row_by_row_gbps == pytest.approx(3, rel=0.04)
    assert 0.04 < other.held_out.p95 < 0.08  # the noise alone gives 5.9 %
    assert other.upstream_error.median > 0.3


def test_intervals_hold_the_truth(other):
    truth = {
        f"{constant.name}[{index}]" if isinstance(constant.value, tuple) else constant.name: value
        for constant in OTHER_CHIP
        for index, value in enumerate(np.atleast_1d(constant.value))
    }
    intervals = other.intervals.dropna()
    assert intervals.constant.map(truth).between(intervals.low, intervals.high).mean() > 0.7
    tiles = random_tiles(300, 1024, seed=3)
    band = other.predict(tiles)
    assert RULE.table(tiles, constants=OTHER_CHIP).gbps.between(band.low, band.high).mean() > 0.8
    assert (band.high / band.low).median() < 1.05


def test_wild_points_do_not_pull_the_fit():
    points = sampled(fit.bandwidth_design(widest=400))
    points.loc[::12, "gbps"] /= 4
    assert p95_error(fit.bandwidth(points), None, 400) < 0.04


def test_the_curve_is_flat_past_the_widest_tile_and_says_so(narrow):
    rates = narrow.predict({"rows": 128, "cols": range(400, 1025), "stride": 4097}).gbps
    assert rates.nunique() == 1
    assert "held flat" in repr(narrow)
    assert narrow.valid["cols"] == (1, 400)


def test_rates_stay_positive_where_nothing_was_measured():
    tiles = random_tiles(500, 700, seed=4).query("cols > 150 and not 300 < cols < 500 and rows > 5")
    model = fit.bandwidth(sampled(tiles, OTHER_CHIP, noise=0.1))
    everywhere = pd.DataFrame({"cols": range(1, 1025), "stride": 4097}).merge(
        pd.Series([1, 3, 200], name="rows"), "cross"
    )
    assert RULE.table(everywhere, constants=model.constants).gbps.between(1e-6, 200).all()


def test_what_the_points_cannot_fix_keeps_upstreams_value():
    tiles = pd.DataFrame({"rows": 128, "cols": range(8, 200, 4), "stride": 4097})
    model = fit.bandwidth(sampled(tiles).eval("gbps = gbps / 2"))
    assert set(model.constants.changes) == {"width_curve", "curve_flat_cols"}
    assert {"cap_gbps", "stride_factors[0]", "row_by_row_gbps", "aligned_row_curve"} <= set(model.kept)
    assert "cap_gbps" in model._repr_html_()


def test_one_class_of_stride_cannot_fix_both_its_factor_and_the_curve():
    tiles = pd.DataFrame({"rows": 128, "cols": range(8, 400, 6), "stride": 4112})
    model = fit.bandwidth(sampled(tiles).eval("gbps = gbps / 2"))
    assert "stride_factors[3]" in model.kept
    assert model.held_out.median < 0.04


def test_upstreams_cap_does_not_cut_off_a_faster_chip():
    tiles = pd.DataFrame({"rows": 128, "cols": range(8, 400, 6), "stride": 4097})
    points = tiles.assign(gbps=tiles.cols * 0.9)
    assert fit.bandwidth(points).predict(tiles).gbps.tolist() == pytest.approx(points.gbps.tolist(), rel=0.03)


def test_the_matmul_rule_takes_the_constants(other):
    shape = {"m": 4096, "n": 4097, "k": 4099}
    ours, theirs = (heuristics.matmul.padding(**shape, constants=one) for one in (other.constants, None))
    assert ours.fields != theirs.fields


def test_cross_validation_prefers_the_true_form(narrow):
    errors = narrow.comparison.set_index("model").p95
    assert errors["degree 6"] < errors["degree 2"] < errors["latency plus rate"]


def test_times_and_files_give_the_same_fit(tmp_path):
    points = sampled(pd.DataFrame({"rows": 128, "cols": range(8, 200, 4), "stride": 4097}))
    timed = points.assign(time_us=points.rows * points.cols * 2 / points.gbps / 1000).drop(columns="gbps")
    timed.rename(columns=str.title).to_csv(tmp_path / "points.csv", sep=";", index=False)
    from_file = fit.bandwidth(tmp_path / "points.csv").points.predicted
    assert from_file.tolist() == pytest.approx(fit.bandwidth(points).points.predicted.tolist(), rel=1e-3)


def test_points_with_only_a_size_get_a_latency_and_a_rate():
    kib = np.geomspace(1, 512, 40)
    gbps = kib * 1024 / (1000 * 0.4 + kib * 1024 / 120) * (1 + 0.02 * np.random.default_rng(0).standard_normal(40))
    model = fit.bandwidth(pd.DataFrame({"size_kib": kib, "bandwidth_gibps": gbps * 1e9 / 2**30}))
    assert model.intervals["latency_us"][0] < 0.4 < model.intervals["latency_us"][1]
    assert model.intervals["gbps"][0] < 120 < model.intervals["gbps"][1]
    assert (model.latency_us, model.gbps) == pytest.approx((0.4, 120), rel=0.03)


def test_the_vendors_table_of_copies(shared):
    table = pd.read_csv(shared / "measurements" / "mskpp_move.csv")
    with pytest.raises(ValueError, match="mixes several values of op"):
        fit.bandwidth(table)
    assert fit.bandwidth(table.query("op == 'GM_TO_L1' and chip == '910b1'")).held_out.median < 0.05


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="gbps"), "needs one of gbps"),
        (lambda table: table.drop(columns="stride"), "no stride"),
        (lambda table: table.assign(gbps=-1.0), "gbps must be a positive number"),
        (lambda table: table.assign(cols="wide"), "cols must be a positive number"),
        (lambda table: table.assign(rows=1.5), "rows must be a whole number"),
        (lambda table: table.assign(status="crashed"), "no row with"),
        (lambda table: table.head(3), "at least 5"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(change, message):
    with pytest.raises(ValueError, match=message):
        fit.bandwidth(change(sampled(random_tiles(30, 400, seed=0))))
