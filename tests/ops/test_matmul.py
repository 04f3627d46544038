import itertools

import ml_dtypes
import numpy as np
import pytest

import mhclab
from mhclab import ops

LAYOUTS = list(itertools.product(["row", "col"], repeat=2))
DTYPES = [np.float16, ml_dtypes.bfloat16]
CUBE_KERNELS = ["common", "small", "padded", "split_k", "stream_k", "local_padding_c"]
FOUR_CORES = mhclab.chip().replace(cube_cores=4, vector_cores=8)


def matrix(rng, rows, cols, layout, dtype, gap=0):
    """The gaps hold NaN, so a kernel that reads one into a sum is found out."""
    outer, inner = (rows, cols) if layout == "row" else (cols, rows)
    view = np.full((outer, inner + gap), np.nan, dtype)[:, :inner]
    view[...] = rng.standard_normal((outer, inner), np.float32)
    return view if layout == "row" else view.T


def assert_product(c, a, b):
    """Within half a step of the output, plus the drift of a float32 sum."""
    a64, b64 = a.astype(np.float64), b.astype(np.float64)
    exact = a64 @ b64
    allowed = float(ml_dtypes.finfo(a.dtype).eps) / 2 * np.abs(exact) + 1e-6 * (np.abs(a64) @ np.abs(b64)) + 3e-8
    assert c.dtype == a.dtype
    assert (np.abs(c.astype(np.float64) - exact) <= allowed).all()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layouts", LAYOUTS)
@pytest.mark.parametrize("kernel", CUBE_KERNELS)
def test_each_kernel_on_a_ragged_shape(kernel, layouts, dtype):
    rng = np.random.default_rng(0)
    m, n, k = (77, 101, 203) if kernel == "small" else (301, 523, 777)
    a, b = matrix(rng, m, k, layouts[0], dtype, 3), matrix(rng, k, n, layouts[1], dtype, 5)
    assert_product(ops.matmul(a, b, kernel, chip=None if kernel == "small" else FOUR_CORES), a, b)


@pytest.mark.parametrize("layouts", LAYOUTS)
@pytest.mark.parametrize("kernel", CUBE_KERNELS)
def test_strides_past_65536(kernel, layouts):
    rng = np.random.default_rng(1)
    a, b = matrix(rng, 19, 37, layouts[0], np.float16, 65536), matrix(rng, 37, 21, layouts[1], np.float16, 70001)
    assert_product(ops.matmul(a, b, kernel), a, b)


@pytest.mark.parametrize("shape", [(5, 7, 65536), (3, 70001, 5), (70001, 3, 5), (17, 1, 66000), (1, 9, 131073)])
@pytest.mark.parametrize("layouts", LAYOUTS)
def test_dimensions_past_65536(shape, layouts):
    rng, (m, n, k) = np.random.default_rng(2), shape
    a, b = matrix(rng, m, k, layouts[0], np.float16), matrix(rng, k, n, layouts[1], np.float16)
    assert_product(ops.matmul(a, b), a, b)
    assert_product(ops.matmul(a, b, "padded", pad_a=True, pad_b=True), a, b)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("m", "n", "policy"), [(4000, 70, 0), (33, 301, 1), (5003, 7, 2), (130, 64, 2), (3, 20001, 0)])
def test_the_vector_kernel_is_exact_under_each_policy(same_bits, m, n, policy, dtype):
    rng = np.random.default_rng(3)
    decision = mhclab.heuristics.matmul(m=m, n=n, k=1)
    assert (decision.kernel, decision.policy) == ("vector", policy)
    for layouts in LAYOUTS:
        a, b = matrix(rng, m, 1, layouts[0], dtype, 2), matrix(rng, 1, n, layouts[1], dtype, 2)
        same_bits(ops.matmul(a, b, "vector"), (a.astype(np.float32) * b.astype(np.float32)).astype(dtype))


def random_plan(rng):
    kernel = rng.choice([kernel for kernel in CUBE_KERNELS if kernel != "small"])
    plan = dict(zip(("m1", "n1", "k1"), 16 * rng.integers(1, 9, 3), strict=True))
    plan |= {"kernel": kernel, "blocks": rng.integers(1, 25)}
    plan |= {"swizzle_offset": rng.integers(1, 5), "swizzle_direction": rng.integers(2)}
    if kernel != "common":
        plan |= {"pad_a": rng.random() < 0.5, "pad_b": rng.random() < 0.5}
    if kernel == "padded":
        plan["pad_c"] = rng.random() < 0.5 or not (plan["pad_a"] or plan["pad_b"])
    if kernel == "split_k":
        plan["split_k"] = rng.integers(1, 9)
    if kernel == "local_padding_c":
        plan |= {"m1_factor": rng.integers(1, 3), "n1_factor": rng.integers(1, 4)}
    return plan


@pytest.mark.parametrize("seed", range(150))
def test_random_shapes_and_plans(seed):
    rng = np.random.default_rng(seed)
    m, n, k = np.exp(rng.uniform(0, np.log(900), 3)).astype(int) if seed % 2 else rng.integers(1, 400, 3)
    layouts, dtype, plan = LAYOUTS[rng.integers(4)], DTYPES[rng.integers(2)], random_plan(rng)
    a, b = matrix(rng, m, k, layouts[0], dtype, rng.integers(3)), matrix(rng, k, n, layouts[1], dtype, rng.integers(3))
    assert_product(ops.matmul(a, b, **plan), a, b)


@pytest.mark.parametrize("seed", range(30))
def test_the_rules_own_plan_fits_a_chip_with_half_the_buffers(seed):
    rng = np.random.default_rng(seed)
    m, n, k = np.exp(rng.uniform(0, np.log([700, 700, 3000]))).astype(int)
    chip = mhclab.chip().replace(ub_bytes="96KiB", l1_bytes="256KiB", l0c_bytes="64KiB")
    a, b = matrix(rng, m, k, LAYOUTS[seed % 4][0], np.float16), matrix(rng, k, n, LAYOUTS[seed % 4][1], np.float16)
    assert_product(ops.matmul(a, b, chip=chip), a, b)


def test_out_may_have_gaps_which_stay_as_they_were():
    rng = np.random.default_rng(0)
    a, b = matrix(rng, 50, 2000, "row", np.float16), matrix(rng, 2000, 30, "row", np.float16)
    for kernel in (None, "split_k"):
        whole = np.zeros((50, 40), np.float16)
        assert_product(ops.matmul(a, b, kernel, out=whole[:, 5:35]), a, b)
        assert not whole[:, :5].any()
        assert not whole[:, 35:].any()


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"m1": 256, "n1": 256, "k1": 64}, "overflows L0C: it needs 262144 bytes of 131072"),
        ({"m1": 128, "n1": 256, "k1": 512}, "overflows L1: it needs 786432 bytes of 524032"),
        ({"m1": 24}, "multiple of 16"),
        ({"kernel": "vector"}, "k = 1"),
        ({"kernel": "stream_k", "blocks": 25}, "25 cannot run on 24"),
    ],
)
def test_a_plan_that_does_not_fit_is_refused_with_the_numbers(plan, message):
    with pytest.raises(mhclab.DoesNotFit, match=message):
        ops.matmul(np.ones((64, 64), np.float16), np.ones((64, 64), np.float16), **plan)


def test_a_block_count_that_wraps_upstream_is_mended():
    chip = mhclab.chip().replace(cube_cores=128, vector_cores=256)
    a, b = np.full((16384, 1), 2, np.float16), np.full((1, 128), 3, np.float16)
    assert mhclab.heuristics.matmul(m=16384, n=128, k=1, chip=chip).blocks == 0
    assert (ops.matmul(a, b, chip=chip) == 6).all()
