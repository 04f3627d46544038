"""The sim's mechanisms, each against arithmetic that does not use it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mhclab
from mhclab import devices, ops
from mhclab.operators import probes

SIM = devices.Sim()
CHIP, P = SIM.chip, SIM.timing.values_on(SIM.chip)
MiB = 2**20


def launch(op, forced=None, **shape):
    return ops.get(op).case(shape, forced or {}, CHIP, None).launch()


def all_cores_read(mebibytes, **more):
    return probes.copy(CHIP, "ub", 16, 1024, 8192, bands=mebibytes * 4 // 48, blocks=48, **more)


def test_a_cold_stream_runs_at_hbms_rate():
    report = SIM.simulate(all_cores_read(480))
    assert report["hbm_read_bytes"] == report["read_bytes"] == 480 * MiB
    assert report["time_us"] == pytest.approx(480 * MiB / P["hbm_gbps"] / 1000, rel=0.03)


def test_l2_holds_what_fits_and_thrashes_past_it():
    assert SIM.simulate(all_cores_read(96, passes=3))["hbm_read_bytes"] == 96 * MiB
    assert SIM.simulate(all_cores_read(96), "warm")["hbm_read_bytes"] == 0
    assert SIM.simulate(all_cores_read(240, passes=3))["hbm_read_bytes"] == 720 * MiB


def test_the_bypass_hint_leaves_nothing_in_l2():
    assert SIM.simulate(all_cores_read(48, passes=2, bypass_l2=True))["hbm_read_bytes"] == 96 * MiB


def test_only_what_l2_cannot_keep_is_written_back():
    small, large = (SIM.simulate(probes.elementwise(CHIP, size * MiB // 2, 1, 48, 8192)) for size in (32, 512))
    kept = CHIP.l2_bytes * P["l2_usable_fraction"] / 2  # the input takes the other half
    assert small["hbm_written_bytes"] == 0
    assert large["hbm_written_bytes"] == pytest.approx(512 * MiB - kept, rel=0.02)


@pytest.mark.parametrize(("strategy", "reads"), [("per_stream", 4), ("read_once", 1)])
def test_cores_share_what_one_of_them_fetched(strategy, reads):
    report = SIM.simulate(launch("mhc_post", {"strategy": strategy}, batch=2, seq=256, dim=1024, streams=4))
    assert report["read_bytes"] == pytest.approx(reads * 2 * MiB, rel=0.001)
    assert report["hbm_read_bytes"] == 2 * MiB + 512  # and the line that holds the weights


def test_short_and_unaligned_rows_are_slow():
    def gbps(cols, stride):
        case = ops.get("bandwidth").case({"rows": 64, "cols": cols, "stride": stride}, {}, CHIP, None)
        return case.columns(SIM.time(case.launch(), "warm"))["gbps"]

    assert gbps(256, 4096) > 2.5 * gbps(64, 4096)
    assert gbps(256, 4096) > gbps(256, 4096 + 128) > gbps(256, 4096 + 16) > gbps(256, 4096 + 1)


def test_the_cliff_at_stride_65536_comes_from_the_per_row_copies():
    before, after = (probes.copy(CHIP, "l1", 128, 256, stride, 4, 8192) for stride in (65280, 65536))
    assert SIM.time(after, "warm") > 2 * SIM.time(before, "warm")
    assert SIM.simulate(after)["instructions"] - SIM.simulate(before)["instructions"] == 4 * 32 * 127
    free_instructions = SIM.with_timing(SIM.timing.replace(copy_start_cycles=1e-3, issue_cycles=1e-3))
    assert free_instructions.time(after, "warm") == pytest.approx(free_instructions.time(before, "warm"), rel=0.01)


def test_cores_reading_one_address_together_are_slower():
    in_step, staggered = (
        probes.copy(CHIP, "ub", 128, 64, 512, 48, blocks=48, sharing=way) for way in probes.SHARINGS[1:]
    )
    assert SIM.time(in_step, "warm") > 1.2 * SIM.time(staggered, "warm")


def test_a_second_buffer_overlaps_the_pipes():
    single, double = (probes.elementwise(CHIP, 2**21, 1, 1, 8192, buffers) for buffers in (1, 2))
    store_cycles = P["copy_start_cycles"] + 16384 / P["ub_write_bytes_per_cycle"]
    store_us = 256 * (store_cycles / CHIP.clock_mhz + P["l2_latency_ns"] / 2000)  # each flag waits for its store
    assert store_us < SIM.time(double, "warm") < 1.15 * store_us
    assert SIM.time(single, "warm") > 1.3 * store_us


def test_one_block_more_than_the_cores_takes_a_second_wave():
    two_cores = CHIP.replace(vector_cores=2)
    two, three, four = (SIM.time(probes.elementwise(two_cores, n * 2**21, 1, n, 8192), "warm") for n in (2, 3, 4))
    assert three == pytest.approx(2 * two, rel=0.05)
    assert four == pytest.approx(three, rel=0.05)


@pytest.mark.parametrize(
    "started",
    [
        probes.vector_calls(CHIP, 10_000, 2),
        probes.elementwise(CHIP, 96 * 2**16, 1, 96, 1024),
        launch("matmul", {"kernel": "padded", "pad_a": 1}, m=87, n=198, k=120),
    ],
)
def test_every_cold_launch_waits_as_long_for_its_code_and_no_pipe_works_meanwhile(started):
    cold, cached = SIM.simulate(started), SIM.with_cached_code().simulate(started)
    assert cold["time_us"] - cached["time_us"] == pytest.approx(P["cold_launch_ns"] / 1000, abs=0.1)
    assert cold["vector_cores_us"]["S"] == pytest.approx(cached["vector_cores_us"]["S"])
    assert SIM.simulate(started, "warm")["fetch_us"] == 0


def test_the_scalar_unit_runs_at_most_a_queue_ahead_of_a_pipe():
    events = SIM.simulate(probes.vector_calls(CHIP, 1000, 64), "warm", resolution_us=0)["events"]
    adds = [start for _, _, name, _, start, *_ in events if name == "Add"]
    issued = [start for _, pipe, _, _, start, *_ in events if pipe == "S"]
    assert adds[-36] < max(start for start in issued if start < adds[-1]) < adds[-30]


def test_a_large_product_is_near_the_cubes_rate_and_never_past_it():
    report = SIM.simulate(launch("matmul", m=3072, n=4096, k=4096), "warm")
    rated_us = 2 * 3072 * 4096 * 4096 / (24 * 8192 * CHIP.clock_mhz)
    assert report["cube_flops"] == 2 * 3072 * 4096 * 4096
    assert rated_us < report["time_us"] < 1.25 * rated_us


@pytest.mark.parametrize("seed", range(12))
def test_a_launch_takes_the_same_time_with_data_or_without_on_any_thread(seed):
    rng = np.random.default_rng(seed)
    m, n, k = rng.integers(1, 700, 3).tolist()
    op, shape = [
        ("matmul", {"m": m, "n": n, "k": 8 * k}),
        ("mhc_post", {"batch": m % 20 + 1, "seq": n % 30 + 1, "dim": k, "streams": 3}),
        ("dequant_bias", {"m": m, "n": n * 3, "activate_scale": True}),
    ][seed % 3]
    case = ops.get(op).case(shape, {}, CHIP, None)
    arrays = case.arrays(rng)
    with ThreadPoolExecutor(3) as pool:
        times = set(pool.map(SIM.time, [case.launch(), case.launch(arrays), case.launch()]))
    assert times == {SIM.time(case.launch())}
    assert case.verify(arrays)


def test_fifty_gibibytes_take_little_memory():
    script = "import mhclab; mhclab.profile('mhc_post', dict(batch=64, seq=8192, dim=5120, streams=4))"
    peak = "; print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    assert int(subprocess.check_output([sys.executable, "-c", script + peak])) < 500 * 1024


def test_a_chip_that_was_never_calibrated_says_so_in_every_result():
    shape = {"batch": 1, "seq": 1, "dim": 64, "streams": 2}
    assert not SIM.caveat
    for chip in ("Ascend910_9382", CHIP.replace(cube_cores=12)):
        sim = devices.Sim(chip)
        assert "never calibrated" in mhclab.sweep("mhc_post", [shape], device=sim, progress=False).caveat[0]
        assert "never calibrated" in mhclab.profile("mhc_post", shape, sim).summary()
