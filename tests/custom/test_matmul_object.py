"""The Matmul object against NumPy, with the checks on."""

import ml_dtypes
import numpy as np
import pytest

import mhclab
from mhclab import KernelError, matmul_tiling
from mhclab.custom import Workspace

ALL, ALL_LATER, BLOCKS, BLOCKS_IN_TURN, FORGET_TO_WAIT, WAIT_TWICE = range(6)
DTYPES = {
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "float32": np.float32,
    "int8": np.int8,
    "int4": np.int8,
}


@pytest.fixture
def run(kernels):
    def call(name, a, b, c, cube, *, bias=None, other=None, blocks=1, device="cpu", **fields):
        task = {"transposeA": 0, "transposeB": 0, "cube": cube, "scale": 0, "mode": 0, "extra": 0, **fields}
        return kernels("matmul_object")[name][blocks](a, b, bias, c, other, task, device=device)

    return call


def whole_numbers(rng, dtype, *shape):
    """Small enough for every sum to be exact, in whatever order."""
    return rng.integers(-4, 5, shape).astype(DTYPES[dtype])


def product(a, b, bias=None):
    return a.astype(np.float64) @ b.astype(np.float64) + (0 if bias is None else bias)


def stored(matrix, transposed, dtype=None):
    matrix = np.ascontiguousarray(matrix.T if transposed else matrix)
    return (matrix[:, ::2] & 15 | matrix[:, 1::2] << 4) if dtype == "int4" else matrix


def as_nz(matrix, lanes):
    padded = np.pad(matrix, [(0, -matrix.shape[0] % 16), (0, -matrix.shape[1] % lanes)])
    return np.ascontiguousarray(padded.reshape(len(padded), -1, lanes).swapaxes(0, 1))


def with_steps(tiling, rng):
    """Any steps, depths and buffers that a hand-written tiling may have."""
    for side, outer, depth in (("A", "stepM", "stepKa"), ("B", "stepN", "stepKb")):
        step, step_k, buffers = (int(each) for each in rng.integers(1, (4, 4, 3)))
        tiling |= {outer: step, depth: step_k, f"depth{side}1": step * step_k * buffers}
    return tiling | {name: int(rng.integers(1, 3)) for name in ("dbL0A", "dbL0B", "dbL0C")}


@pytest.mark.parametrize("template", ["norm", "mdl"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_ragged_products_under_any_tiling(run, rng, template, dtype):
    unit = {"int8": 32, "int4": 64}.get(dtype, 16)
    for case in range(8):
        transposes = {"transpose_a": case % 2 and dtype != "int4", "transpose_b": case // 2 % 2}
        m, n, k = (int(size) for size in rng.integers(1, 260, 3))
        m = 1 if case == 2 else m
        n, k = (n + n % 2, k + k % 2) if dtype == "int4" else (n, k)
        base = (16 * int(rng.integers(1, 5)), 16 * int(rng.integers(1, 5)), unit * int(rng.integers(1, 3)))
        by_hand = case >= 3
        options = {"base": base, "order": "mn"[case % 2]} if by_hand else {}
        tiling = matmul_tiling(m, n, k, dtype, cores=3, bias=case % 3 == 0, **transposes, **options)
        a, b = whole_numbers(rng, dtype, m, k), whole_numbers(rng, dtype, k, n)
        c = np.zeros((m, n), np.int32 if "int" in dtype else np.float32)
        bias = rng.integers(-9, 9, n).astype(c.dtype) if tiling["isBias"] else None
        run(
            f"{template}_{dtype}",
            stored(a, transposes["transpose_a"], dtype),
            stored(b, transposes["transpose_b"], dtype),
            c,
            with_steps(tiling, rng) if by_hand else tiling,
            bias=bias,
            blocks=tiling["usedCoreNum"],
            transposeA=int(transposes["transpose_a"]),
            transposeB=transposes["transpose_b"],
        )
        np.testing.assert_array_equal(c, product(a, b, bias), err_msg=str(tiling))


@pytest.mark.parametrize(("dtype", "lanes", "out_lanes"), [("float16", 16, 16), ("float32", 8, 8), ("int8", 32, 16)])
@pytest.mark.parametrize("transposed", [0, 1])
def test_nz_inputs_and_output(run, rng, dtype, lanes, out_lanes, transposed):
    m, n, k = 96, 160, 112
    a, b = whole_numbers(rng, dtype, m, k), whole_numbers(rng, dtype, k, n)
    c = as_nz(np.zeros((m, n), np.int32 if dtype == "int8" else np.float32), out_lanes)
    tiling = with_steps(matmul_tiling(m, n, k, dtype, base=(64, 64, 32)), rng)
    inputs = [as_nz(stored(each, transposed), lanes) for each in (a, b)]
    run(f"nz_{dtype}", *inputs, c, tiling, transposeA=transposed, transposeB=transposed)
    np.testing.assert_array_equal(c, as_nz(product(a, b), out_lanes))


@pytest.mark.parametrize(
    ("name", "dtype", "bias_type"), [("all_float16", "float16", np.float16), ("to_bfloat16", "bfloat16", np.float32)]
)
def test_narrow_outputs_are_rounded_once(run, rng, name, dtype, bias_type):
    a, b = 7 * whole_numbers(rng, dtype, 37, 300), 3 * whole_numbers(rng, dtype, 300, 75)
    a, b, bias = a.astype(DTYPES[dtype]), b.astype(DTYPES[dtype]), rng.integers(-9, 9, 75).astype(bias_type)
    c = np.zeros((37, 75), DTYPES[dtype])
    run(name, a, b, c, matmul_tiling(37, 75, 300, dtype, bias=True, base=(32, 32)), bias=bias)
    np.testing.assert_array_equal(c, product(a, b, bias).astype(np.float32).astype(c.dtype))


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize("out", [np.float16, np.int8])
def test_quantisation(run, rng, out, by_column):
    a, b = whole_numbers(rng, "int8", 45, 90), whole_numbers(rng, "int8", 90, 150)
    scales = (2.0 ** rng.integers(-3, 2, 150 if by_column else 1)).astype(np.float32)
    packed = scales.view(np.uint32).astype(np.uint64) | np.uint64((out == np.int8) << 46)
    c, tiling = np.zeros((45, 150), out), matmul_tiling(45, 150, 90, "int8", scales=True, base=(32, 64))
    name = "requantise" if out == np.int8 else "dequantise"
    run(name, a, b, c, tiling, **({"other": packed} if by_column else {"scale": int(packed[0])}))
    scaled = product(a, b) * scales
    np.testing.assert_array_equal(c, (np.rint(scaled).clip(-128, 127) if out == np.int8 else scaled).astype(out))


@pytest.mark.parametrize(("atomic", "combine"), [(1, np.add), (2, np.maximum), (3, np.minimum)])
def test_atomic_outputs(run, rng, atomic, combine):
    a, b, before = (
        whole_numbers(rng, "float16", 50, 70),
        whole_numbers(rng, "float16", 70, 40),
        whole_numbers(rng, "float32", 50, 40),
    )
    c = before.copy()
    run("norm_float16", a, b, c, matmul_tiling(50, 40, 70, base=(32, 32)), mode=atomic)
    np.testing.assert_array_equal(c, combine(before, product(a, b)))


def test_nd_align_fills_rows_to_whole_blocks(run, rng):
    a, b, c = whole_numbers(rng, "float16", 40, 30), whole_numbers(rng, "float16", 30, 43), np.ones((40, 48), "f4")
    run("aligned_rows", a, b, c, matmul_tiling(40, 43, 30, base=(32, 32)))
    np.testing.assert_array_equal(c, np.pad(product(a, b), [(0, 0), (0, 5)]))


def test_a_static_tiling_overrides_the_given_one(run, rng):
    a, b, c = whole_numbers(rng, "float16", 90, 190), whole_numbers(rng, "float16", 190, 150), np.zeros((90, 150), "f4")
    run("fixed_tiling", a, b, c, matmul_tiling(90, 150, 190) | {"baseM": 0, "depthA1": 10_000})
    np.testing.assert_array_equal(c, product(a, b))


def test_callbacks_move_the_blocks(run, rng):
    a, b, c = whole_numbers(rng, "float16", 140, 100), whole_numbers(rng, "float16", 100, 90), np.zeros((70, 90), "f4")
    run("callbacks", a, b, c, with_steps(matmul_tiling(70, 90, 100, base=(32, 32, 32)), rng))
    np.testing.assert_array_equal(c, product(a[::2], b).clip(0))


def test_a_triangular_policy_leaves_the_other_blocks_alone(run, rng):
    a, b, c = whole_numbers(rng, "float16", 96, 40), whole_numbers(rng, "float16", 40, 96), np.zeros((96, 96), "f4")
    run("upper", a, b, c, matmul_tiling(96, 96, 40, base=(32, 32)))
    np.testing.assert_array_equal(c, product(a, b) * np.kron(np.triu(np.ones((3, 3))), np.ones((32, 32))))


def test_partial_sums_add_the_bias_once(run, rng):
    a, b, bias = (
        whole_numbers(rng, "float16", 30, 200),
        whole_numbers(rng, "float16", 200, 50),
        whole_numbers(rng, "float32", 50),
    )
    c = np.zeros((30, 50), np.float32)
    run("partial_sums", a, b, c, matmul_tiling(30, 50, 200, bias=True, base=(32, 64, 32)), bias=bias, extra=80)
    np.testing.assert_array_equal(c, product(a, b, bias))


@pytest.mark.parametrize("device", ["cpu", "sim"])
@pytest.mark.parametrize("mode", [ALL, ALL_LATER, BLOCKS])
def test_vector_cores_share_their_cube_core(run, rng, mode, device):
    a, b, bias = (
        whole_numbers(rng, "float16", 203, 77),
        whole_numbers(rng, "float16", 77, 190),
        whole_numbers(rng, "float32", 190),
    )
    c, tiling = (
        np.zeros((203, 190), np.float32),
        matmul_tiling(203, 190, 77, bias=True, cores=5, base=(32, 32), single=(48,)),
    )
    assert tiling["usedCoreNum"] == 5  # so one vector core leaves at once
    result = run("served", a, b, c, tiling, bias=bias, blocks=3, mode=mode, device=device)
    np.testing.assert_array_equal(c, product(a, b, bias))
    assert "Matmul" in result.caveat


def test_cores_that_split_k_add_their_parts(run, rng):
    a, b, c = whole_numbers(rng, "float16", 20, 3000), whole_numbers(rng, "float16", 3000, 30), np.zeros((20, 30), "f4")
    tiling = matmul_tiling(20, 30, 3000, cores=6, split_k=True)
    assert tiling["singleCoreK"] < 3000
    run("served", a, b, c, tiling, blocks=3, extra=1)
    np.testing.assert_array_equal(c, product(a, b))


@pytest.mark.parametrize(
    ("order", "steps", "expected"),
    [
        ("m", (1, 1), "00 10 01 11 02 12"),
        ("n", (1, 1), "00 01 02 10 11 12"),
        ("m", (1, 2), "00 01 10 11 02 12"),
        ("n", (2, 2), "00 10 01 11 02 12"),
    ],
)
def test_sequential_blocks_come_in_the_tilings_order(run, rng, order, steps, expected):
    a, b, c = whole_numbers(rng, "float16", 28, 50), whole_numbers(rng, "float16", 50, 40), np.zeros((6, 256), "f4")
    tiling = matmul_tiling(28, 40, 50, base=(16, 16), order=order) | {"stepM": steps[0], "stepN": steps[1]}
    run("served", a, b, c, tiling, mode=BLOCKS_IN_TURN)
    for block, (row, col) in zip(c, expected.split(), strict=True):
        wanted = product(a, b)[16 * int(row) :, 16 * int(col) :][:16, :16]
        np.testing.assert_array_equal(block[: wanted.size], wanted.ravel())


@pytest.mark.parametrize("asynchronous", [False, True])
def test_blocks_into_ub(run, rng, asynchronous):
    a, b, c = whole_numbers(rng, "float16", 160, 70), whole_numbers(rng, "float16", 70, 192), np.zeros(160 * 192, "f4")
    tiling = matmul_tiling(160, 192, 70, base=(32, 48), order="n")
    run("through_ub", a, b, c, tiling, other=Workspace(c.nbytes) if asynchronous else None)
    np.testing.assert_array_equal(c.reshape(5, 4, 32, 48).swapaxes(1, 2).reshape(160, 192), 2 * product(a, b))


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_two_objects_with_inputs_in_ub(run, rng, device):
    a, b, bias = (
        whole_numbers(rng, "float16", 12, 40, 48),
        whole_numbers(rng, "float16", 48, 48),
        whole_numbers(rng, "float32", 48),
    )
    c = np.zeros(a.shape, np.float32)
    run(
        "two_objects",
        a,
        b,
        c,
        matmul_tiling(40, 48, 48, bias=True, base=(32, 32, 32)),
        bias=bias,
        blocks=2,
        device=device,
    )
    only_where_set = bias * (np.arange(12) % 3 == 0)[:, None, None]
    np.testing.assert_array_equal(c, product(product(a, b, only_where_set), b))


def test_an_input_that_the_vector_core_put_in_l1(run, rng):
    a, b, c = (
        whole_numbers(rng, "float16", 4, 70, 90),
        whole_numbers(rng, "float16", 90, 50),
        np.zeros((4, 70, 50), "f4"),
    )
    run("from_tscm", a, b, c, matmul_tiling(70, 50, 90, base=(32, 32, 32)), blocks=2)
    np.testing.assert_array_equal(c, product(a, b))


def test_an_output_in_l1_is_the_next_products_input(run, rng):
    a, b = whole_numbers(rng, "float16", 4, 40, 72), whole_numbers(rng, "float16", 72, 72)
    c = np.zeros(a.shape, np.float32)
    run("through_tscm", a, b, c, matmul_tiling(40, 72, 72, base=(32, 32, 16)), blocks=2)
    np.testing.assert_array_equal(c, product(product(a, b), b))


@pytest.mark.parametrize(("name", "least"), [("with_relu", 0), ("served_one_to_one", -np.inf)])
def test_relu_and_one_vector_core_for_each_cube_core(run, rng, name, least):
    a, b = whole_numbers(rng, "float16", 77, 45), whole_numbers(rng, "float16", 45, 130)
    bias, c = whole_numbers(rng, "float32", 130), np.zeros((77, 130), np.float32)
    tiling = matmul_tiling(77, 130, 45, cores=3, bias=True)
    run(name, a, b, c, tiling, bias=bias, blocks=tiling["usedCoreNum"])
    np.testing.assert_array_equal(c, np.maximum(product(a, b, bias), least))


@pytest.mark.parametrize(
    ("name", "bias", "tiled", "message", "expected"),
    [
        ("no_bias", np.ones(16, np.float32), True, "enableSetBias = false", 16),
        ("norm_float16", None, True, "the tensor is null", 16),
        ("partial_sums", np.ones(16, np.float32), False, "isBias is 0", 17),
    ],
)
def test_a_bias_that_a_card_would_not_add_warns(run, name, bias, tiled, message, expected):
    a, c = np.ones((16, 16), np.float16), np.zeros((16, 16), np.float32)
    with pytest.warns(mhclab.KernelWarning, match=rf"matmul_object.cpp:\d+: SetBias: .*{message}"):
        run(name, a, a, c, matmul_tiling(16, 16, 16, bias=tiled), bias=bias, extra=16)
    assert (c == expected).all()


def layout(matrix, sizes):
    axes = ("B", "S1", "N", "G", "S2") if matrix == "C" else "BSNGD"
    return {f"{matrix}LayoutInfo{axis}": size for axis, size in zip(axes, sizes, strict=True)}


@pytest.mark.parametrize(("batch_a", "batch_b"), [(6, 6), (6, 2), (1, 6)])
def test_batches_broadcast(run, rng, batch_a, batch_b):
    a, b = whole_numbers(rng, "float16", batch_a, 35, 50), whole_numbers(rng, "float16", batch_b, 50, 41)
    c, bias = np.zeros((6, 35, 41), np.float32), whole_numbers(rng, "float32", 6, 1, 41)
    run(
        "batch_normal",
        a,
        b,
        c,
        matmul_tiling(35, 41, 50, bias=True, base=(32, 32)),
        bias=bias,
        mode=batch_a,
        extra=batch_b,
    )
    np.testing.assert_array_equal(c, product(a.repeat(6 // batch_a, 0), b.repeat(6 // batch_b, 0), bias))


@pytest.mark.parametrize("sums_groups", [False, True])
def test_batches_of_heads_in_bsngd(run, rng, sums_groups):
    q, k = whole_numbers(rng, "float16", 2, 20, 3, 2, 24), whole_numbers(rng, "float16", 2, 27, 3, 1, 24)
    expected = np.einsum("bsngd,btnd->bsngt", q.astype("f8"), k[:, :, :, 0].astype("f8"))
    expected = expected.sum(3, keepdims=True) if sums_groups else expected
    c = np.zeros(expected.shape, np.float32)
    tiling = (
        matmul_tiling(20, 27, 24, transpose_b=True) | layout("A", q.shape) | layout("B", k.shape) | layout("C", c.shape)
    )
    run("batch_bsngd", q, k, c, tiling, transposeB=1, mode=6, extra=3, scale=2)
    np.testing.assert_array_equal(c, expected)


def test_batches_of_heads_in_sbngd(run, rng):
    q, k = whole_numbers(rng, "float16", 20, 2, 3, 1, 24), whole_numbers(rng, "float16", 27, 2, 3, 1, 24)
    c = np.zeros((2, 3, 1, 20, 27), np.float32)
    sizes = {"A": (2, 20, 3, 1, 24), "B": (2, 27, 3, 1, 24), "C": (2, 20, 3, 1, 27)}
    tiling = matmul_tiling(20, 27, 24, transpose_b=True)
    for matrix, axes in sizes.items():
        tiling |= layout(matrix, axes)
    run("batch_sbngd", q, k, c, tiling, transposeB=1, mode=6, extra=6)
    np.testing.assert_array_equal(c, np.einsum("sbngd,tbngd->bngst", q.astype("f8"), k.astype("f8")))


@pytest.mark.parametrize("name", ["both_shared", "dual_master"])
def test_one_product_for_both_vector_cores(run, rng, name):
    a, b, c = whole_numbers(rng, "float16", 40, 50), whole_numbers(rng, "float16", 50, 60), np.zeros((40, 60), "f4")
    run(name, a, b, c, matmul_tiling(40, 60, 50))
    np.testing.assert_array_equal(c, product(a, b))


@pytest.mark.parametrize(
    ("name", "changes", "fields", "message"),
    [
        ("served", {}, {"mode": FORGET_TO_WAIT}, "missing synchronisation between blocks"),
        ("served", {}, {"mode": WAIT_TWICE}, r"WaitIterateAll in block 0, vector core 0: deadlock"),
        ("norm_float16", {"depthA1": 100, "baseM": 128, "baseK": 128}, {}, "depthA1 and depthB1.* buffer overflow"),
        ("norm_float16", {"baseM": 256, "baseN": 256}, {}, "baseM, baseN and dbL0C.* buffer overflow"),
        ("norm_float16", {"baseK": 1024}, {}, "a base block needs 131072 bytes of L0A"),
        ("norm_float16", {"baseK": 0}, {}, "baseK is 0"),
        ("norm_float16", {"Ka": 65}, {}, r"matmul_object.cpp:\d+: .*out of range"),
        ("mixed_types", {}, {}, "a B of another type than A .* is not supported"),
        ("own_policy", {}, {}, "a MatmulPolicy with modules of its own is not supported"),
        ("dequantise", {}, {}, "needs SetQuantScalar or SetQuantVector"),
    ],
)
def test_mistakes_are_named(run, name, changes, fields, message):
    a, c = np.ones((64, 64), np.float16), np.zeros((64, 64), np.float32)
    with pytest.raises(KernelError, match=message):
        run(name, a, a, c, matmul_tiling(64, 64, 64) | changes, **fields)


def test_the_time_follows_the_tilings_buffers(run):
    a, c = np.ones((512, 512), np.float16), np.zeros((512, 512), np.float32)
    tiling = matmul_tiling(512, 512, 512, base=(128, 128, 64))
    streaming = {"stepM": 1, "stepN": 1, "stepKa": 1, "stepKb": 1}

    def time_us(**changes):
        return run("mdl_float16", a, a, c, tiling | changes, device="sim").time_us

    planned = time_us()
    assert planned < 0.8 * time_us(dbL0A=1, dbL0B=1)
    assert planned < 0.95 * time_us(dbL0C=1)
    assert planned < time_us(**streaming, depthA1=2, depthB1=2) < 0.85 * time_us(**streaming, depthA1=1, depthB1=1)
    cube_us = 512**3 / 16**3 / mhclab.chip().clock_mhz
    starting_us = mhclab.devices.Sim().timing.values["cold_launch_ns"] / 1000
    assert cube_us < planned - starting_us < 2 * cube_us


def test_small_base_blocks_are_held_up_by_the_objects_scalar_work(run):
    """Published: the scalar unit works 449 cycles for each Mmad of the Norm template, whatever its size."""

    def time_us(k):
        a, c = np.ones((64, k), np.float32), np.zeros((64, 64), np.float32)
        return run(
            "norm_float32", a, a.T.copy(), c, matmul_tiling(64, 64, k, "float32", base=(16, 16, 16)), device="sim"
        ).time_us

    more_products = 4 * 4 * 256 // 16
    assert (time_us(512) - time_us(256)) * mhclab.chip().clock_mhz / more_products == pytest.approx(449, rel=0.1)


@pytest.mark.parametrize(("hf32", "expected"), [(0, 1 + 2.0**-14), (1, 1.0)])
def test_hf32_rounds_the_inputs(run, hf32, expected):
    a, c = np.full((1, 1), 1 + 2.0**-14, np.float32), np.zeros((1, 1), np.float32)
    run("norm_float32", a, np.ones_like(a), c, matmul_tiling(1, 1, 1, "float32"), extra=hf32)
    assert c.item() == expected
