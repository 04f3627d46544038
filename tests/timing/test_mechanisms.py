"""Our probes against single figures that others measured on chips. docs/timing-model.md gives the sources."""

from itertools import pairwise

import pytest

import mhclab
from mhclab import devices, ops
from mhclab.operators import probes

SIM = devices.Sim()
B1, B2, B3, B4 = (mhclab.chip(f"910B{number}") for number in (1, 2, 3, 4))


def ns_for_each(count, launch):
    return 1000 * SIM.time(launch, "warm") / count


@pytest.mark.parametrize(
    ("row_bytes", "blocks", "published_ns"), [(32, 1, 6.1), (16, 1, 14.7), (4, 1, 24.2), (32, 40, 25), (4, 40, 53)]
)
def test_each_short_row_is_paid_for_though_the_rows_touch(row_bytes, blocks, published_ns):
    launch = probes.short_rows(B4, rows=1024, row_bytes=row_bytes, copies=16, blocks=blocks)
    assert ns_for_each(16 * 1024, launch) == pytest.approx(published_ns, rel=0.2)


def test_the_same_bytes_in_one_row_are_far_faster():
    rows, row = (probes.short_rows(B4, count, 32768 // count, copies=16) for count in (1024, 1))
    assert SIM.time(rows, "warm") > 10 * SIM.time(row, "warm")


def test_cores_take_turns_at_a_line_that_they_share():
    shared, own = (probes.short_rows(B3, 1, 2, copies=13, blocks=20, shared_lines=way) for way in (True, False))
    assert SIM.time(shared, "warm") == pytest.approx(10.8, rel=0.2)
    assert SIM.time(own, "warm") < 4


def test_a_longer_read_of_one_address_by_all_cores_is_never_faster():
    def time_us(cols):
        return SIM.time(probes.copy(B2, "ub", 1, cols, cols, blocks=48, passes=100, sharing="in_step"), "warm")

    times = [time_us(cols) for cols in (16, 240, 256, 512, 4096)]
    assert all(longer > 0.99 * shorter for shorter, longer in pairwise(times))


@pytest.mark.parametrize(
    ("second_at", "target_at", "published_us"),
    [(0x10100, 0x20000, 47.8), (0x4000, 0x10000, 83.3), (0x10100, 0x4000, 47.8), (0x10100, 0x4020, 75.0)],
)
def test_only_operands_that_meet_in_a_bank_are_slower(second_at, target_at, published_us):
    profile = mhclab.profile(
        probes.VECTOR_CALLS, chip=B1, calls=1000, repeats=64, second_at=second_at, target_at=target_at
    )
    assert profile.pipe_times["aiv_vec_time(us)"] == pytest.approx(published_us, rel=0.1)


def test_short_vector_calls_are_slow_only_when_each_waits_for_the_last():
    chained, apart = (probes.vector_calls(B3, 10_000, 2, 512, 1024, targets) for targets in (1, 4))
    assert SIM.time(chained) == pytest.approx(168.6, rel=0.1)
    assert SIM.time(apart) < SIM.time(chained) / 1.5


def test_a_million_scalar_multiply_adds_take_milliseconds_and_are_named_as_the_limit():
    profile = mhclab.profile(probes.SCALAR_STEPS, chip=B3, kind="float", steps=1_000_000)
    assert profile.time_us == pytest.approx(3336, rel=0.15)
    assert (profile.limit, profile.working_cores[0]) == ("S", 1)
    assert profile.pipe_times["aiv_scalar_ratio"] > 0.99


def test_nd2nz_of_half_lines_keeps_up_with_whole_ones():
    """Published: two tiles of 128 rows of 256 bytes load in 0.48 µs, with their latency."""
    launch = probes.copy(B3, "l1", 128, 128, 4096, passes=30, in_flight=2)
    assert ns_for_each(30 * 16, launch) == pytest.approx(484, rel=0.15)


@pytest.mark.parametrize(("extra_cols", "int8", "half"), [(64, 9.7, 11.2), (32, 15.4, 18.3), (1, 17.2, 21.0)])
def test_nd2nz_is_slower_the_less_its_rows_are_aligned(extra_cols, int8, half):
    """The cycles for a row of 512 bytes in CATLASS's large products of each type: a step's time, over its 384 rows."""
    launch = probes.copy(B3, "l1", 128, 256, 4096 + extra_cols, width=4096, passes=30)
    assert 0.75 * int8 < ns_for_each(30 * 16 * 128, launch) * 1.8 < 1.25 * half


def test_stores_that_end_inside_a_line_are_slow_only_where_l2_lacks_it():
    """Published: CATLASS takes 195 µs to write 5568 rows of 4416 halves, and 103 µs for 4160 of 2304 with more work."""

    def time_us(pitch, cache):
        launch = probes.short_rows(B3, 32, 512, copies=32, pitch=pitch, blocks=40, outwards=True)
        return SIM.with_cached_code().time(launch, cache)

    assert time_us(1024 + 128, "cold") > 4 * time_us(1024, "cold")
    assert time_us(1024 + 256, "cold") < 1.5 * time_us(1024, "cold")
    assert time_us(1024 + 128, "warm") < 1.5 * time_us(1024, "warm")


def test_ragged_rows_cost_their_merges_also_one_by_one_but_not_as_a_stream():
    def time_us(rows, pitch):
        launch = probes.short_rows(B3, rows, 224, copies=512 // rows, pitch=pitch, blocks=40, outwards=True)
        return SIM.with_cached_code().time(launch)

    assert time_us(1, 1024) == pytest.approx(time_us(32, 1024), rel=0.5)
    assert time_us(1, 224) < 1.2 * SIM.time(probes.short_rows(B3, 1, 224, 512, blocks=40, outwards=True), "warm")


@pytest.mark.parametrize("cache", ["cold", "warm"])
@pytest.mark.parametrize("stride", [1024, 1040])
def test_a_wider_tile_never_loads_faster_and_there_is_no_step_at_a_whole_line(stride, cache):
    widths = [*range(128, 257, 16), 255]
    times = {cols: SIM.time(probes.copy(B2, "l1", 128, cols, stride, 16, width=cols), cache) for cols in widths}
    assert all(times[wider] > 0.99 * times[narrower] for narrower, wider in pairwise(sorted(widths)))
    assert times[256] < 1.05 * times[255]


def test_a_line_that_is_on_its_way_from_hbm_slows_every_core_that_asks_for_it():
    def copying_us(blocks):
        launch = probes.copy(B2, "l1", 128, 256, 256, bands=64, blocks=blocks, sharing="in_step")
        return SIM.simulate(launch)["cube_cores_us"]["MTE2"]

    assert copying_us(4) == pytest.approx(copying_us(1), rel=0.03)


@pytest.mark.parametrize(("kibibytes", "published_ns"), [(1, 84), (16, 176), (64, 552)])
def test_a_store_takes_the_way_out_and_its_bytes(kibibytes, published_ns):
    launch = probes.short_rows(B2, 1, 1024 * kibibytes, copies=1024, outwards=True)
    assert ns_for_each(1024, launch) == pytest.approx(published_ns, rel=0.2)


def test_rows_one_element_off_fetch_their_shared_lines_twice():
    aligned, off = (probes.copy(B1, "ub", 64, 1024, stride, bands=4, blocks=48) for stride in (12288, 12287))
    assert SIM.time(off) / SIM.time(aligned) == pytest.approx(275.3 / 215.8, rel=0.07)


@pytest.mark.parametrize(("bypass_l2", "published_us"), [(False, 85), (True, 140)])
def test_stores_are_slower_while_all_cores_wait_for_hbm(bypass_l2, published_us):
    report = SIM.simulate(probes.elementwise(B1, 2**26, 2, 48, 16384, bypass_l2=bypass_l2))
    assert published_us / 2 < report["vector_cores_us"]["MTE3"] < 2 * published_us


@pytest.mark.parametrize("stride", [2048, 8192])
def test_one_core_fetches_rows_that_lie_apart_at_one_rate(stride):
    """Published: 3.7 to 4.9 µs for each 768 rows of 512 bytes, at pitches from 2 to 16 KiB."""
    launch = probes.copy(B3, "l1", 256, 256, stride, bands=8)
    assert 1000 * SIM.time(launch) / (8 * stride) == pytest.approx(5.5, rel=0.25)


def test_a_small_mixed_kernel_is_slow_only_when_its_code_is_cold():
    """Published: 3.8 µs for a warm one, and 9 to 20 µs for CATLASS's with L2 cleared."""
    launch = ops.get("matmul").case({"m": 87, "n": 198, "k": 120}, {"kernel": "padded", "pad_c": 1}, B2, None).launch()
    assert SIM.time(launch, "warm") < 8
    assert 9 < SIM.time(launch, "cold") < 20


def test_a_chip_reads_hbm_in_proportion_to_its_rated_speed():
    fast, slow = (SIM.time(probes.copy(chip, "ub", 16, 1024, 8192, bands=40, blocks=40)) for chip in (B3, B4))
    assert slow / fast == pytest.approx(1750 / 800, rel=0.05)
    for name in mhclab.chips.names():
        assert mhclab.chip(name).hbm_gbps >= 800
        assert "hbm_gbps" in mhclab.chip(name).sources


def test_a_profile_has_the_columns_of_a_real_one(shared):
    headers = (path.read_text(errors="replace").partition("\n")[0] for path in (shared / "profiler").rglob("*.csv"))
    real = {name.strip() for header in headers for name in header.split(",")}
    assert set(mhclab.profile("matmul", m=64, n=64, k=64).pipe_times) <= real


def test_pipe_times_are_the_means_of_the_timelines():
    profile = mhclab.profile("matmul", m=1000, n=1001, k=4000)
    busy = profile.events.groupby(["unit", "pipe"]).busy_us.sum()
    assert profile.pipe_times["aic_mac_time(us)"] == pytest.approx(busy["cube", "M"] / 24)
    assert profile.pipe_times["aiv_scalar_time(us)"] == pytest.approx(busy["vector", "S"] / 48)
