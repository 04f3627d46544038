"""The studies behind the first three notebooks, against figures worked out apart from them."""

import numpy as np
import pandas as pd
import pytest

import mhclab
from mhclab import devices, heuristics
from mhclab.studies import n_split, published_mhc_post, read_once, tour
from mhclab.studies.uncertainty import sweep_draws

SIM = devices.Sim()
MiB = 2**20


def test_draws_repeat_a_simulated_sweep_and_not_a_real_one():
    shapes = [{"m": 64, "n": 256}]
    table = sweep_draws("dequant_bias", shapes, device=SIM, draws=3, progress=False)
    assert list(table.draw) == [0, 1, 2, 3]
    assert table.time_us[0] == mhclab.sweep("dequant_bias", shapes, device=SIM, progress=False).time_us[0]
    assert table.time_us.nunique() == 4
    assert list(sweep_draws("dequant_bias", shapes, device="cpu", max_samples=3, progress=False).draw) == [0]


def test_each_constants_loss_is_what_the_changed_rule_really_saves():
    study = read_once.Study(SIM, read_once.doublings("512KiB", "8MiB"))
    lost = read_once.losses(study.sweep([1, 4, 16], every_core=True))

    def log_times(**changes):
        table = mhclab.sweep("mhc_post", study.shapes([1, 4, 16]), device=SIM, constants=changes, check=False)
        return np.log(table.time_us)

    for name, values in [("read_once_batch", [1, 4, 16, 17]), ("read_once_blocks", [20, 48])]:
        least = min(log_times(**{name: value}).mean() for value in values)
        assert lost.lost[name] == pytest.approx(1 - np.exp(least - log_times().mean()))
    assert lost.lost["all three"] == lost.lost.max() > 0
    better = read_once.better_rule(study.sweep([1, 4, 16], every_core=True))
    change = log_times(**better.changes) - log_times()
    assert change.mean() < 0 and change.max() <= 0.03


@pytest.mark.parametrize(
    ("planted", "words"),
    [
        (0.7 * MiB, "4 MiB is not where the crossover is"),
        (3 * MiB, "4 MiB lies within"),
        (0, "finds no crossover at 4 MiB"),
    ],
)
def test_the_read_once_verdict_follows_the_times(planted, words):
    grid = read_once.Study(SIM, read_once.doublings("256KiB", "8MiB")).sweep([16], every_core=True)
    grid["time_us"] = np.where(grid.variant == "per_stream", 10, np.where(grid.read_bytes < planted, 20, 5))
    finding = read_once.conclude(grid, grid)
    assert words in finding.verdict
    assert finding.low < planted <= finding.high if planted else finding.found is None
    wrongly_chosen = sum(planted <= size * MiB < 4 * MiB for size in (0.25, 0.5, 1, 2))
    assert finding.lost_fraction == pytest.approx(1 - 0.5 ** (wrongly_chosen / 6))


# A whole row with a bias takes 16 bytes a column, in multiples of 16 columns, and must leave a byte of UB unused.
@pytest.mark.parametrize(
    ("ub_bytes", "widest", "words"), [(196608, 12256, "largest power of two"), (98304, 6112, "8192 does not fit")]
)
def test_the_n_split_finds_the_widest_whole_row(ub_bytes, widest, words):
    study = n_split.Study(devices.Sim(mhclab.chip().replace(ub_bytes=ub_bytes)), m=96)
    edge = study.edge()
    finding = n_split.conclude(study, edge, study.widths(5, draws=1), study.step([], draws=1))
    assert (finding.upstream, finding.found, finding.source) == (8192, widest, "simulated")
    assert list(edge.checked) == [True, False]
    assert words in finding.verdict


def test_the_tour_reports_what_the_rules_choice_loses():
    decision = heuristics.mhc_post(batch=1, seq=512, dim=4096, streams=4)
    table = pd.DataFrame({"strategy": ["per_stream", "read_once"], "time_us": [40.0, 10.0], "spread": 0.0})
    assert tour.conclude(decision, table).lost_fraction == 0.75
    assert "not clearly faster" in tour.conclude(decision, table.assign(spread=0.5)).verdict


def test_the_quoted_timings_are_the_published_ones(shared):
    source = pd.read_csv(shared / "measurements" / "mhc_published.csv").query("op == 'mhc_post'")
    quoted = pd.DataFrame(published_mhc_post.published().timings)
    assert sorted(quoted.to_numpy().tolist()) == sorted(source[quoted.columns].to_numpy().tolist())
