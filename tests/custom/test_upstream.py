"""Upstream's mhc_post, compiled as it is, beside ours."""

import numpy as np
import pytest

import mhclab
from mhclab import devices, ops

SUFFIXES = {"float32": "fp32", "float16": "fp16", "bfloat16": "bf16"}
LETTERS = {"per_stream": "a", "read_once": "b"}


@pytest.fixture(scope="module")
def upstream(shared):
    return mhclab.compile_kernel(shared / "upstream" / "mhc_post_kernel.cpp")


def run_both(upstream, shape, strategy, device, rng):
    case = ops.get("mhc_post").case(shape, {"strategy": strategy}, mhclab.chip(), None)
    ours = case.arrays(rng)
    theirs = ours["y"].copy()
    devices.Cpu().run(case.launch(ours))
    tile, blocks = case.plan["tile"], case.plan["blocks"]
    kernel = upstream[f"mhc_post_kernel_{LETTERS[strategy]}_{SUFFIXES[shape['dtype']]}"][blocks]
    sizes = [shape[name] for name in ("batch", "seq", "dim", "streams")]
    run = kernel(ours["x"], ours["h"], theirs, *sizes, tile, blocks, device=device)
    assert np.array_equal(theirs.view(np.uint8), ours["y"].view(np.uint8))
    return run, case.launch(ours)


@pytest.mark.parametrize("strategy", LETTERS)
@pytest.mark.parametrize("dtype", SUFFIXES)
def test_its_six_kernels_match_ours_bit_for_bit(upstream, dtype, strategy, rng):
    for batch, seq, dim, streams in ((2, 16, 32, 4), (3, 7, 4099, 8), (1, 1, 1, 1)):
        run_both(
            upstream, {"batch": batch, "seq": seq, "dim": dim, "streams": streams, "dtype": dtype}, strategy, "cpu", rng
        )


@pytest.mark.parametrize("strategy", LETTERS)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_under_one_plan_it_simulates_within_three_percent_of_ours(upstream, dtype, strategy, rng):
    sim = devices.Sim().with_cached_code()  # the same wait on both sides would hide a difference
    for batch, seq, dim, streams in ((1, 4, 64, 4), (16, 8, 4096, 4), (3, 33, 1001, 8), (64, 1, 512, 2)):
        shape = {"batch": batch, "seq": seq, "dim": dim, "streams": streams, "dtype": dtype}
        run, ours = run_both(upstream, shape, strategy, sim, rng)
        assert run.time_us == pytest.approx(sim.time(ours), rel=0.03), shape
