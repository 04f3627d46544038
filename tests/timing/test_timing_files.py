import pickle
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from mhclab import devices, ops
from mhclab.operators import probes

SAMPLE = Path(__file__).parent / "samples" / "version_1.toml"
SIM = devices.Sim()
TIMING = SIM.timing


def test_a_saved_set_reads_back_and_pickles(tmp_path):
    path = TIMING.save(tmp_path / "mine.toml")
    assert devices.get(f"sim:910b2@{path}").timing == TIMING == pickle.loads(pickle.dumps(TIMING))


def test_a_sims_name_holds_its_file_and_gives_the_same_sim(tmp_path):
    sim = devices.Sim("910b4", TIMING.perturbed(0.1).save(tmp_path / "mine.toml"))
    assert sim.name == f"sim:Ascend910B4@{tmp_path / 'mine.toml'}"
    assert devices.get(sim.name).fingerprint == sim.fingerprint
    assert sim.with_timing(TIMING).name == "sim:Ascend910B4"


def test_version_1_opens_whole():
    sim = devices.Sim("910b4", SAMPLE)
    assert sim.timing.estimates["hbm_gbps"] == (700, 650, 750, True)
    assert sim.timing.estimates["flag_cycles"] == (10, 10, 10, False)
    assert not sim.caveat


@pytest.mark.parametrize("version", [1, 2])
def test_every_stored_value_is_kept_used_and_saved_again(tmp_path, version):
    path = SAMPLE.with_stem(f"version_{version}")
    stored = {name: entry["value"] for name, entry in tomllib.loads(path.read_text())["parameters"].items()}
    timing = devices.Sim(timing=path).timing
    assert stored.items() <= timing.values.items()
    assert timing.values_on(SIM.chip) == pytest.approx(timing.values, rel=0.001)
    assert devices.Sim(timing=timing.save(tmp_path / "again.toml")).timing == timing


@pytest.mark.parametrize("chip", ["910B2", "950PR"])
def test_a_file_without_the_cold_wait_takes_that_of_its_own_family(tmp_path, chip):
    timing = devices.Sim(chip).timing
    path = timing.save(tmp_path / "old.toml")
    path.write_text(re.sub(r"\[parameters.cold_launch_ns][^[]*", "", path.read_text()))
    assert "cold_launch_ns" not in path.read_text()
    assert devices.Sim(chip, path).timing.values == timing.values


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format_version = 1", "format_version = 3", "upgrade mhclab"),
        ("hbm_gbps", "hbm_gbs", "did you mean 'hbm_gbps'"),
        ("flag_cycles", "# flag_cycles", "missing: flag_cycles"),
        ("value = 700,", "value = -700,", "hbm_gbps needs"),
        ("value = 700,", "value = nan,", "hbm_gbps needs"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, old, new, message):
    (tmp_path / "bad.toml").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        devices.Sim(timing=tmp_path / "bad.toml")


def test_draws_fill_the_intervals_and_stay_inside():
    draws = TIMING.draws(300, seed=1)
    assert [draw.values for draw in draws[:3]] == [draw.values for draw in TIMING.draws(3, seed=1)]
    for name, (value, low, high, _) in TIMING.estimates.items():
        values = np.array([draw.values[name] for draw in draws])
        assert low <= values.min() <= low + (value - low) / 5
        assert high - (high - value) / 5 <= values.max() <= high


def test_other_parameters_give_another_fingerprint():
    assert devices.Sim(timing=TIMING.perturbed(0.01)).fingerprint != devices.Sim().fingerprint


def test_doubted_timings_move_a_time_both_ways():
    launch = ops.get("matmul").case({"m": 16, "n": 2048, "k": 8192, "layout_b": "col"}, {}, SIM.chip, None).launch()
    _, scalar, slowest, fastest = (SIM.with_timing(each).time(launch) for each in TIMING.doubted().values())
    assert fastest < SIM.time(launch) < min(scalar, slowest)
    far_rows = probes.copy(SIM.chip, "ub", 64, 256, 8192)
    assert SIM.with_timing(TIMING.doubted()["no cost for HBM pages"]).time(far_rows) < SIM.time(far_rows)
