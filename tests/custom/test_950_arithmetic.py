"""The vector calls, types and casts that the 950 adds to the basic API, against NumPy."""

import ml_dtypes
import numpy as np
import pytest

import mhclab

BF16, E4M3, E5M2 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
TYPES = {"half": np.float16, "float": np.float32, "double": np.float64, "bfloat16_t": BF16, "complex64": np.complex64}
TYPES |= {f"{sign}int{bits}_t": np.dtype(f"{sign}int{bits}").type for sign in ("", "u") for bits in (8, 16, 32, 64)}
TYPES |= {"fp8_e4m3fn_t": E4M3, "fp8_e5m2_t": E5M2}
REALS, BYTES, LONGS = "half float", "int8_t uint8_t", "int64_t uint64_t"
WIDER = f"bfloat16_t uint16_t uint32_t {LONGS}"
COUNT = 334


def divide(a, b):
    if np.asarray(a * b).dtype.kind not in "iu":
        return a / b
    return (a - np.fmod(a, b)) // b  # toward zero


def fused(a, b, c):
    return a * b + c if a.dtype.kind in "iu" else a.astype(float) * b.astype(float) + c.astype(float)


# For each call: its sources, of which `s` is the scalar 3; its types; and its result from the old target and them.
SAME_TYPE = [
    ("Add", "ab", f"{WIDER} {BYTES} complex64", lambda t, a, b: a + b),
    ("Sub", "ab", f"{WIDER} {BYTES} complex64", lambda t, a, b: a - b),
    ("Mul", "ab", f"{WIDER} complex64", lambda t, a, b: a * b),
    ("Div", "ab", f"float int16_t uint16_t int32_t uint32_t {LONGS} complex64", lambda t, a, b: divide(a, b)),
    ("Max", "ab", f"{WIDER} {BYTES}", lambda t, a, b: np.maximum(a, b)),
    ("Min", "ab", f"{WIDER} {BYTES}", lambda t, a, b: np.minimum(a, b)),
    ("And", "ab", "uint8_t int32_t int64_t", lambda t, a, b: a & b),
    ("Or", "ab", "int8_t uint32_t uint64_t", lambda t, a, b: a | b),
    ("Not", "a", "int8_t int32_t uint64_t", lambda t, a: ~a),
    ("Abs", "a", "int8_t int16_t int32_t int64_t", lambda t, a: np.abs(a)),
    ("Neg", "a", f"{REALS} int8_t int16_t int32_t int64_t", lambda t, a: -a),
    ("Relu", "a", f"{REALS} int32_t int64_t", lambda t, a: np.maximum(a, 0)),
    ("AddRelu", "ab", "int64_t", lambda t, a, b: np.maximum(a + b, 0)),
    ("Prelu", "ab", REALS, lambda t, a, b: np.where(a < 0, a * b, a)),
    ("AbsSub", "ab", REALS, lambda t, a, b: np.abs(a - b)),
    ("MulAddDst", "ab", f"{REALS} int64_t", lambda t, a, b: fused(a, b, t)),
    ("FusedMulAdd", "ab", f"{REALS} bfloat16_t uint64_t", lambda t, a, b: fused(a, t, b)),
    ("Axpy", "as", f"{REALS} bfloat16_t int64_t", lambda t, a, s: fused(a, s, t)),
    ("Adds", "as", f"bfloat16_t {BYTES} {LONGS} complex64", lambda t, a, s: a + s),
    ("Adds", "sa", "float", lambda t, s, a: a + s),
    ("Muls", "as", f"bfloat16_t {LONGS} complex64", lambda t, a, s: a * s),
    ("Maxs", "as", f"bfloat16_t {BYTES} int64_t", lambda t, a, s: np.maximum(a, s)),
    ("Mins", "sa", "half uint64_t", lambda t, s, a: np.minimum(a, s)),
    ("Subs", "as", f"{REALS} int16_t int64_t", lambda t, a, s: a - s),
    ("Subs", "sa", "bfloat16_t int32_t", lambda t, s, a: s - a),
    ("Divs", "as", f"{REALS} int64_t", lambda t, a, s: divide(a, s)),
    ("Divs", "sa", "float", lambda t, s, a: s / a),
    ("Ands", "as", "int16_t uint64_t", lambda t, a, s: a & s),
    ("Ors", "as", "uint16_t int64_t", lambda t, a, s: a | s),
    ("ShiftLeft", "as", "int8_t uint64_t", lambda t, a, s: a << s),
    ("ShiftRight", "as", "int8_t uint8_t int64_t", lambda t, a, s: a >> s),
    ("Duplicate", "s", f"{BYTES} int64_t complex64", lambda t, s: s + 0 * t),
    ("Copy", "a", "uint8_t half int64_t", lambda t, a: a),
]
CALLS = {
    f"{name}(AS({kind}, t), {', '.join('3' if each == 's' else f'AS({kind}, {each})' for each in sources)}, {COUNT})": (
        sources,
        TYPES[kind],
        result,
    )
    for name, sources, kinds, result in SAME_TYPE
    for kind in kinds.split()
}
CAST_PAIRS = """int16_t<int8_t int32_t<int8_t uint16_t<uint8_t uint32_t<uint8_t uint8_t<int16_t int32_t<int16_t
    uint32_t<int16_t uint8_t<uint16_t uint32_t<uint16_t uint8_t<int32_t uint16_t<int32_t uint8_t<uint32_t
    int16_t<uint32_t uint16_t<uint32_t float<fp8_e4m3fn_t float<fp8_e5m2_t bfloat16_t<half:RINT half<bfloat16_t:RINT
    double<int64_t:RINT float<double:RINT int32_t<double:TRUNC fp8_e4m3fn_t<float:RINT fp8_e5m2_t<float:RINT"""
CASTS = {
    f"Cast(AS({to}, t), AS({of}, a), RoundMode::CAST_{mode or 'NONE'}, {COUNT})": (TYPES[to], TYPES[of])
    for pair, _, mode in (each.partition(":") for each in CAST_PAIRS.split())
    for to, of in [pair.split("<")]
}
COMPARED = ["bfloat16_t", "int8_t", "uint16_t", "int32_t", "uint64_t"]
REDUCED = ["int32_t", "uint32_t", "int64_t"]
FLOATS = "AS(float, t), AS(float, a)"
OTHERS = {
    "element": f"Subs({FLOATS}, AS(float, b)[5], 64)",
    "element first": "static constexpr BinaryConfig first{0}; "
    f"Subs<BinaryDefaultType, true, first>({FLOATS}[5], AS(float, b), 64)",
    "masked": f"Divs({FLOATS}, 2, 10, 2, {{1, 1, 8, 16}})",
    "repeat": "Duplicate(AS(half, t), AS(half, a)[3], 40)",
    "scalar compare": "Compares(t, 0.5f, AS(float, a), CMPMODE::LT, 100)",
    "scalar select": "Select(AS(float, t), b, 9.f, AS(float, a), SELMODE::VSEL_TENSOR_SCALAR_MODE, 100)",
    "exp sub": "ExpSub(AS(float, t), AS(half, a), AS(half, b), 100)",
    "muls cast": "MulsCast(AS(half, t), AS(float, a), 1, 2)",
    "shift by": "ShiftRight(AS(int32_t, t), AS(int32_t, a), AS(int32_t, b), 40)",
    "mull": "Mull(AS(int32_t, t), AS(int32_t, c), AS(int32_t, a), AS(int32_t, b), 100)",
    "truncate": "Truncate<half, RoundMode::CAST_FLOOR>(AS(half, t), AS(half, a), 100)",
    "modulus": "Abs(AS(float, t), AS(complex64, a), 100)",
    "interleave": "Interleave(AS(half, t), AS(half, c), AS(half, a), AS(half, b), 300)",
    "deinterleave": "DeInterleave(AS(int64_t, t), AS(int64_t, c), AS(int64_t, a), 300)",
    "scatter": "Scatter(t, a, AS(uint32_t, b), 32, 300)",
    "brcb": "Brcb(AS(int64_t, t), AS(int64_t, a), 2, {1, 8})",
    "indices": "CreateVecIndex(AS(int64_t, t), 1ll << 40, 100)",
    "fp4": "Cast(AS(fp4x2_e2m1_t, c), AS(bfloat16_t, a), RoundMode::CAST_RINT, 100); "
    "Cast(AS(bfloat16_t, t), AS(fp4x2_e2m1_t, c), RoundMode::CAST_NONE, 100)",
    "int4": "Cast(AS(int4b_t, c), AS(int16_t, a), RoundMode::CAST_NONE, 100); "
    "Cast(AS(bfloat16_t, t), AS(int4b_t, c), RoundMode::CAST_NONE, 100)",
    "saturating cast": "SetCtrlSpr<60, 60>(0); Cast(AS(fp8_e4m3fn_t, t), AS(float, a), RoundMode::CAST_RINT, 2); "
    "ResetCtrlSpr<60, 60>(); Cast(AS(fp8_e4m3fn_t, c), AS(float, a), RoundMode::CAST_RINT, 2)",
    "saturating sum": "SetCtrlSpr<53, 53>(1); Add(AS(int16_t, t), AS(int16_t, a), AS(int16_t, a), 1024)",
    "subnormals": f"Sqrt({FLOATS}, 2); static constexpr SqrtConfig keep{{SqrtAlgo::PRECISION_1ULP_FTZ_FALSE}}; "
    "Sqrt<float, keep>(AS(float, c), AS(float, a), 2)",
    "wide sums": "WholeReduceSum(AS(int32_t, t), AS(int16_t, a), 100, 3, 1, 1, 8)",
    "empty blocks": f"BlockReduceMax({FLOATS}, 1, 16, 1, 1, 8)",
    "undefined": "LocalTensor<int64_t> fresh(TPosition::VECCALC, 40960, 8); Adds(AS(int64_t, t), fresh, 1, 8)",
    "hifloat": "Cast(AS(hifloat8_t, c), AS(half, a), RoundMode::CAST_ROUND, 4); "
    "Cast(AS(float, t), AS(hifloat8_t, c), RoundMode::CAST_NONE, 4)",
    "complex32": "Mul(AS(complex32, c), AS(complex32, a), AS(complex32, a), 2); "
    "Cast(AS(complex64, t), AS(complex32, c), RoundMode::CAST_NONE, 2)",
    "gather": "Gather(t, a, AS(uint32_t, b), 0, 300)",
    "gather mask": "uint64_t kept; GatherMask(t, a, 2, false, 0, {1, 2, 8, 0}, kept)",
    "masked compare": "Compare(t, AS(int16_t, a), AS(int16_t, a), CMPMODE::LE, 12, 1, {})",
    "limit": "NumericLimits<bfloat16_t>::Lowest(AS(bfloat16_t, t), 1)",
    "masked bytes": "Add(t, a, b, 64, 1, {})",
}


def comparing(kind):
    x, y = f"AS({kind}, a)", f"AS({kind}, b)"
    select = f"Select(AS({kind}, t), c, {x}, {y}, SELMODE::VSEL_TENSOR_TENSOR_MODE, {COUNT})"
    return f"Compare(c, {x}, {y}, CMPMODE::GE, {COUNT}); {select}"


def reducing(kind):
    sources = f"AS({kind}, a), AS({kind}, a), {COUNT}"
    return f"ReduceSum(AS({kind}, t), {sources}); ReduceMin(AS({kind}, c), {sources}, true)"


@pytest.fixture(scope="module")
def run(one_liners):
    statements = [*CALLS, *CASTS, *OTHERS.values(), *map(comparing, COMPARED), *map(reducing, REDUCED)]
    return one_liners(statements, chip="950PR")


def draw(rng, dtype, count=COUNT):
    """Integers have their whole range, but for 0."""
    if np.dtype(dtype).kind in "iu":
        return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype) | dtype(1)
    values = rng.normal(0, 30, count)
    return (values + 1j * rng.normal(0, 30, count) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def slot(memory, index, dtype, count):
    return memory[index].view(dtype)[:count]


@pytest.mark.parametrize("statement", CALLS)
def test_calls_in_each_of_their_further_types(run, rng, statement):
    sources, dtype, result = CALLS[statement]
    given = {name: draw(rng, dtype, COUNT + 1) for name in "tab"}
    if statement.startswith("Div(") and np.dtype(dtype).kind in "iu":
        given["b"] = given["b"] >> dtype(4 * np.dtype(dtype).itemsize) | dtype(1)
    got = slot(run(statement, *given.values()), 0, dtype, COUNT + 1)
    expected = result(*((given | {"s": np.array(3, dtype)})[name] for name in "t" + sources)).astype(dtype)
    if dtype == np.complex64:
        np.testing.assert_allclose(got[:-1], expected[:-1], rtol=1e-6)
    else:
        np.testing.assert_array_equal(got[:-1], expected[:-1])
    assert got[-1] == given["t"][-1]


@pytest.mark.parametrize("statement", CASTS)
def test_further_casts(run, rng, statement):
    target, source = CASTS[statement]
    expected = values = draw(rng, source)
    if np.dtype(target).kind in "iu" and np.dtype(source).kind in "iu":
        values = values >> rng.integers(0, 8 * values.itemsize, COUNT).astype(source)
        expected = values.astype(np.int64).clip(np.iinfo(target).min, np.iinfo(target).max)
    got = slot(run(statement, values[:0], values), 0, target, COUNT)
    assert got.tobytes() == expected.astype(target).tobytes()


@pytest.mark.parametrize("kind", COMPARED)
def test_compare_and_select_take_more_types_and_any_count(run, rng, kind):
    a, b = draw(rng, TYPES[kind]), draw(rng, TYPES[kind])
    if kind == "uint64_t":
        b = a ^ rng.integers(0, 4, COUNT, np.uint64)  # closer than doubles can tell
    memory = run(comparing(kind), a[:0], a, b)
    np.testing.assert_array_equal(np.unpackbits(memory[3], bitorder="little")[:COUNT], a >= b)
    np.testing.assert_array_equal(slot(memory, 0, a.dtype, COUNT), np.maximum(a, b))


@pytest.mark.parametrize("kind", REDUCED)
def test_reductions_of_integers(run, rng, kind):
    a = draw(rng, TYPES[kind])
    memory = run(reducing(kind), a[:0], a)
    assert slot(memory, 0, a.dtype, 1) == a.sum(dtype=a.dtype)
    assert slot(memory, 3, a.dtype, 2).tolist() == [a.min(), a.argmin()]


@pytest.fixture
def result(run):
    """result(name, dtype, count, a, b) is the start of the target; with `both`, and that of the spare slot."""

    def of(name, dtype, count, *sources, both=False):
        memory = run(OTHERS[name], np.zeros(0), *sources)
        found = [slot(memory, index, dtype, count).tolist() for index in (0, 3)]
        return found if both else found[0]

    return of


def test_a_scalar_may_come_first_or_from_a_tensor(result, rng):
    a, b = draw(rng, np.float32), draw(rng, np.float32)
    assert result("element", np.float32, 64, a, b) == (a[:64] - b[5]).tolist()
    assert result("element first", np.float32, 64, a, b) == (a[5] - b[:64]).tolist()
    assert result("masked", np.float32, 75, a) == [*a[:10] / 2, *[0] * 54, *a[128:138] / 2, 0]
    assert result("repeat", np.float16, 41, a.astype(np.float16)) == [np.float16(a[3])] * 40 + [0]
    bits = np.packbits(a[:100] > 0.5, bitorder="little")
    assert result("scalar compare", np.uint8, 13, a) == bits.tolist()
    assert result("scalar select", np.float32, 100, a, bits) == np.where(a > 0.5, 9, a)[:100].tolist()


def test_new_arithmetic(result, rng):
    x, y = (rng.normal(size=100).astype(np.float16) for _ in "xy")
    np.testing.assert_allclose(result("exp sub", np.float32, 100, x, y), np.exp(np.float32(x) - y), rtol=3e-7)
    assert result("truncate", np.float16, 100, x) == np.floor(x).tolist()
    assert result("muls cast", np.float16, 2, np.float32([2049, -2049])) == [2050, -2050]
    a, b, shifts = draw(rng, np.int32, 100), draw(rng, np.int32, 100), np.arange(40, dtype=np.int32)
    assert result("shift by", np.int32, 40, a, shifts) == (np.int64(a[:40]) >> shifts).tolist()
    assert result("mull", np.int32, 100, a, b, both=True) == (np.int64(a) * b).view(np.int32).reshape(-1, 2).T.tolist()
    z = draw(rng, np.complex64, 100)
    np.testing.assert_allclose(result("modulus", np.float32, 100, z), np.abs(z), rtol=3e-7)


def test_new_rearrangements(result, rng):
    a, b, longs = draw(rng, np.uint16, 300), draw(rng, np.uint16, 300), draw(rng, np.int64, 300)
    assert result("interleave", np.uint16, 300, a, b, both=True) == np.stack([a, b], 1).reshape(2, -1).tolist()
    assert result("deinterleave", np.int64, 150, longs, both=True) == longs.reshape(-1, 2).T.tolist()
    values, places = draw(rng, np.uint8, 300), rng.permutation(300).astype(np.uint32)
    assert result("scatter", np.uint8, 332, values, places) == [0] * 32 + values[places.argsort()].tolist()
    assert result("brcb", np.int64, 64, longs) == longs[:16].repeat(4).tolist()
    assert result("indices", np.int64, 100) == list(range(2**40, 2**40 + 100))


def test_casts_of_4_bit_types(result, rng):
    x = rng.normal(0, 2, 100).astype(BF16)
    assert result("fp4", BF16, 100, x) == x.astype(np.float32).astype(ml_dtypes.float4_e2m1fn).astype(BF16).tolist()
    whole = np.arange(-50, 50, dtype=np.int16)
    assert result("int4", BF16, 100, whole) == whole.clip(-8, 7).tolist()


def test_further_types_of_other_calls(result, rng):
    # HiFloat8 has three bits of fraction near 1, and one near 1000. Ties go away from zero.
    assert result("hifloat", np.float32, 4, np.float16([1.0625, -1.3, 1300, 0])) == [1.125, -1.25, 1536, 0]
    assert result("complex32", np.complex64, 2, np.float16([1, 2, 3, -4])) == [(1 + 2j) ** 2, (3 - 4j) ** 2]
    values, places = draw(rng, np.uint8, 512), rng.permutation(300).astype(np.uint32)
    assert result("gather", np.uint8, 300, values, places) == values[places].tolist()
    assert result("gather mask", np.uint8, 256, values) == values[1::2].tolist()
    assert result("masked compare", np.uint8, 3, values) == [255, 15, 0]
    assert result("limit", BF16, 1) == [ml_dtypes.finfo(BF16).min]


def test_the_control_register_decides_what_saturates(result):
    saturated, not_saturated = result("saturating cast", E4M3, 2, np.float32([1e6, -1e6]), both=True)
    assert saturated == [448, -448]
    assert np.isnan(not_saturated).all()
    assert result("saturating sum", np.int16, 3, np.int16([30000, -30000, 5])) == [32767, -32768, 10]


def test_subnormals_count_as_zero_unless_the_algorithm_keeps_them(result):
    assert result("subnormals", np.float32, 2, np.float32([2**-140, 4]), both=True) == [[0, 2], [2**-70, 2]]


def test_reductions_that_differ_from_those_of_a2(result, rng):
    a = draw(rng, np.int16, 384)
    assert result("wide sums", np.int32, 3, a) == a.reshape(3, 128)[:, :100].sum(1).tolist()
    assert result("empty blocks", np.float32, 8, np.arange(64, dtype=np.float32)) == [7, 15, *[-np.inf] * 6]


def test_the_checks_and_the_sim_follow_the_new_types(run):
    with pytest.raises(mhclab.KernelError, match="never written"):
        run(OTHERS["undefined"])
    with pytest.raises(mhclab.KernelError, match="for 8-bit types it has only the form with a count"):
        run(OTHERS["masked bytes"])
    quick, slow = (f"{name}(AS(int64_t, t), AS(int64_t, a), AS(int64_t, b), {COUNT})" for name in ("Add", "Div"))
    assert run(quick, device="sim") < run(slow, device="sim")
