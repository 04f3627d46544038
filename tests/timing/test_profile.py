import json

import matplotlib.pyplot as plt
import pytest

import mhclab
from mhclab.operators import probes
from mhclab.profiling import Profile

LARGE = {"batch": 32, "seq": 2048, "dim": 1024, "streams": 4}


@pytest.mark.parametrize(
    ("op", "shape", "limit", "words"),
    [
        ("mhc_post", LARGE, "HBM", "only 20 of 48 cores"),
        ("mhc_post", {"batch": 1, "seq": 256, "dim": 4096, "streams": 4}, "MTE2", "only 4 of 48 cores"),
        ("dequant_bias", {"m": 48, "n": 16}, "launch", "Starting the kernel"),
    ],
)
def test_it_names_the_limit(op, shape, limit, words):
    profile = mhclab.profile(op, shape)
    assert profile.limit == limit
    assert words in profile.bottleneck
    assert "simulated" in profile.summary()
    assert 0 < profile.roofline_fraction <= 1


def test_a_slow_cube_becomes_the_limit():
    sim = mhclab.devices.Sim()
    slowed = sim.with_timing(sim.timing.replace(cube_clock_fraction=0.5))
    profile = mhclab.profile("matmul", {"m": 3072, "n": 4096, "k": 4096}, slowed)
    assert profile.limit == "M"
    assert profile.roofline_fraction == pytest.approx(0.5, abs=0.01)


def test_bytes_are_those_of_the_strategy():
    once, each = (mhclab.profile("mhc_post", LARGE, strategy=strategy) for strategy in ("read_once", "per_stream"))
    assert once.report["hbm_read_bytes"] == pytest.approx(2**28, rel=0.001)
    assert once.l2_bytes < 2**20
    assert each.l2_bytes + each.report["hbm_read_bytes"] == pytest.approx(2**30, rel=0.001)


def test_events_cover_each_core_without_overlap_and_end_with_the_launch():
    profile = mhclab.profile("matmul", m=1000, n=1001, k=4000)
    events = profile.events
    assert events.groupby("unit").core.nunique().to_dict() == {"cube": 24, "vector": 48}
    assert events.end_us.max() == pytest.approx(profile.time_us)
    assert not (events.start_us < events.groupby(["unit", "core", "pipe"]).end_us.shift() - 1e-9).any()


def test_merging_events_bounds_their_number_and_keeps_the_busy_time():
    fine, coarse = (mhclab.profile("matmul", m=1024, n=1536, k=2048, detail=detail) for detail in (100_000, 10))
    assert len(coarse.events) <= 24 * 5 * 21 < len(fine.events)
    assert coarse.busy == pytest.approx(fine.busy)
    assert coarse.time_us == fine.time_us


def test_the_chrome_trace_holds_every_event(tmp_path):
    profile = mhclab.profile("mhc_post", batch=2, seq=8, dim=4096, streams=2)
    profile.chrome_trace(tmp_path / "trace.json")
    entries = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = [entry for entry in entries if entry["ph"] == "X"]
    assert len(spans) == len(profile.events)
    assert max(span["ts"] + span["dur"] for span in spans) == pytest.approx(profile.time_us)
    assert {entry["args"]["name"] for entry in entries if entry["name"] == "thread_name"} == {"S", "MTE2", "V", "MTE3"}


def test_it_draws_and_keeps_names_as_text():
    profile = mhclab.profile("dequant_bias", m=9, n=99, chip=mhclab.chip().replace(name="<b>$x"))
    assert "vector core 0" in profile.plot().get_yticklabels()[0].get_text()
    assert "sim:&lt;b&gt;$x" in profile._repr_html_()
    plt.close("all")


def test_only_a_sim_can_be_profiled():
    with pytest.raises(ValueError, match="must be a sim"):
        mhclab.profile("mhc_post", LARGE, "cpu")


def test_what_is_read_again_counts_once_in_the_roofline():
    sim = mhclab.devices.Sim()
    profile = Profile.of(probes.copy(sim.chip, "ub", 16, 1024, 8192, blocks=48, passes=20), sim)
    assert profile.data_bytes == 48 * 16 * 8192 * 2
    assert profile.roofline_fraction < 0.2
