"""Sweeps of the real kernels."""

import signal
import threading
import time

import numpy as np
import pytest

import mhclab
from mhclab import custom, devices, fit, heuristics, ops
from mhclab.sweeps import Store, grid

BOTH = {"strategy": ["per_stream", "read_once"]}
SMALL = {
    "mhc_post": ({"batch": 2, "seq": 3, "dim": 65, "streams": 4, "dtype": "bf16"}, BOTH),
    "dequant_bias": ({"m": 5, "n": 300, "bias_dtype": "int32"}, {"path": ["whole_row", "panels"]}),
    "matmul": ({"m": 33, "n": 70, "k": 300, "layout_b": "col"}, {"kernel": ["common", "padded"]}),
}


@pytest.mark.parametrize("device", ["sim", "cpu"])
@pytest.mark.parametrize("op", SMALL)
def test_each_variant_is_checked_timed_and_stored(op, device, tmp_path):
    shape, variants = SMALL[op]
    options = {"device": device, "store": tmp_path / "runs.sqlite", "max_samples": 5}
    table = mhclab.sweep(op, [shape], variants, **options)
    assert table[list(variants)].to_dict("list") == variants
    assert table.checked.all()
    assert (table.time_us > 0).all()
    assert set(table.source) == {"simulated" if device == "sim" else "measured"}
    assert mhclab.sweep(op, table[table.attrs["shape_columns"]][:1], variants, **options).reused.all()
    assert sorted(Store(options["store"]).table(op).time_us) == sorted(table.time_us)


def test_a_simulated_time_is_that_of_the_launch_and_follows_the_timing_parameters(tmp_path):
    shape, sim, store = SMALL["mhc_post"][0], devices.Sim(), tmp_path / "runs.sqlite"
    for device in (sim, sim.with_timing(sim.timing.perturbed(0.2, 1))):
        expected = device.time(ops.get("mhc_post").case(shape, {}, sim.chip, None).launch())
        assert mhclab.sweep("mhc_post", [shape], device=device, store=store).time_us.tolist() == [expected]


def test_a_requested_block_count_and_the_one_that_ran_are_both_kept():
    shape = {"batch": 64, "seq": 64, "dim": 4096, "streams": 4, "blocks": 40}
    row = mhclab.sweep("mhc_post", [shape], device="sim").iloc[0]
    assert (row.blocks, row.blocks_run) == (40, heuristics.mhc_post(**shape).blocks)


def test_constants_come_from_a_mapping_with_units():
    shape = {"batch": 16, "seq": 4, "dim": 64, "streams": 4}
    table = mhclab.sweep("mhc_post", [shape], device="sim", constants={"read_once_bytes": "1KiB"})
    assert table.strategy.tolist() == ["read_once"]


def test_a_shape_of_terabytes_is_a_row_on_cpu():
    table = mhclab.sweep("mhc_post", {"batch": 2**12, "seq": 2**14, "dim": 2**14, "streams": 4}, device="cpu")
    assert table.status[0].startswith("out of memory: needs 20 TiB")


def test_adaptive_placement_finds_the_boundary_of_a_2_percent_grid_with_a_fifth_of_its_points():
    """Split-k pays a fixed cost for its reduction, and wins once k is deep enough."""
    depths = np.unique((300 * 1.02 ** np.arange(200)).astype(int) | 1)
    variants = [{"variant": "whole", "kernel": "common"}, {"variant": "split", "split_k": 8, "pad_a": 0, "pad_b": 0}]
    call = ("matmul", grid(m=128, n=256, k=depths), [{**plan, "m1": 128, "n1": 256} for plan in variants], "sim")
    dense, adaptive = (mhclab.sweep(*call, check=False, adaptive=along) for along in (None, "k"))
    found = [fit.threshold(table, "k", "variant", "whole", "split").value for table in (dense, adaptive)]
    assert depths[10] < found[0] < depths[-10]
    assert found[1] == pytest.approx(found[0], rel=0.02)
    assert len(adaptive) <= len(dense) / 5


@pytest.mark.parametrize("shapes", [1, 4])
def test_ctrl_c_ends_long_simulations_and_their_threads(shapes):
    mhclab.sweep("matmul", {"m": 1, "n": 1, "k": 2}, device="sim")
    threads, pressed = threading.active_count(), []

    def press():
        pressed.append(time.monotonic())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Timer(0.3, press).start()
    with pytest.raises(KeyboardInterrupt):
        mhclab.sweep("matmul", grid(m=[60000 + 256 * i for i in range(shapes)], n=60000, k=60000), device="sim")
    while threading.active_count() > threads and time.monotonic() - pressed[0] < 1:
        time.sleep(0.01)
    assert time.monotonic() - pressed[0] < 1


OWN_KERNEL = """
#include "kernel_operator.h"
extern "C" __global__ __aicore__ void fill(GM_ADDR y, uint32_t n, uint32_t fault) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    if (fault == 1) *reinterpret_cast<volatile int*>(8) = 0;
    for (volatile int spin = fault == 2; spin;) {}
    AscendC::GlobalTensor<float> out;
    out.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y), n);
    for (uint32_t i = 0; i < n; ++i) out.SetValue(i, fault == 3 ? 2.0f : 1.0f);
}
"""


def test_each_fault_of_a_users_kernel_costs_one_row(tmp_path):
    mine = mhclab.compile_kernel(OWN_KERNEL)

    @custom.operator
    def fill(samples, *, fault=0):
        return mine.fill[1].bind(custom.Output(samples, "float32", expected=lambda: np.ones(samples)), samples, fault)

    store = tmp_path / "runs.sqlite"
    table = mhclab.sweep(fill, {"samples": 64}, {"fault": [1, 2, 3, 0]}, "sim", store=store, timeout=2)
    assert [status.partition(":")[0] for status in table.status] == ["failed", "failed", "wrong result", "ok"]
    assert table.checked.tolist() == [False, False, False, True]
    assert set(table.samples_given) == set(Store(store).table().samples_given) == {64}
