"""The calls, types and forms that the Ascend 950 adds, against NumPy. None of them is given a temporary buffer."""

import ml_dtypes
import numpy as np
import pytest
from scipy import special

import mhclab

from .statements import Statements, assert_close, dtype, padded, per_block

CALLS = Statements(
    """
constexpr SortConfig kDown = {SortType::RADIX_SORT, true};
constexpr TopKConfig kSmallest = {TopKAlgo::RADIX_SELECT, TopKOrder::SMALLEST, true};
constexpr SinConfig kAnyAngle = {SinAlgo::RADIAN_REDUCTION};
constexpr ErfConfig kByParts = {ErfAlgo::SUBSECTION_POLYNOMIAL_APPROXIMATION};
constexpr PowerConfig kTwoFloats = {PowerAlgo::DOUBLE_FLOAT_TECH};
constexpr FmodConfig kIterated = {FmodAlgo::ITERATION_COMPENSATION};
constexpr LogicalOrsConfig kFirstIsScalar = {false, 0};
constexpr WelfordFinalizeConfig kCorrected = {true};
constexpr QuantizeConfig kTokens = {QuantizePolicy::PER_TOKEN, true, RoundMode::CAST_FLOOR};
constexpr QuantizeConfig kWhole = {QuantizePolicy::PER_TENSOR, false};
constexpr DequantizeConfig kRowGroups = {DequantizePolicy::PER_GROUP, false, 0};
constexpr AntiQuantizeConfig kColumnGroups = {AntiQuantizePolicy::PER_GROUP, true, 1};
""",
    chip="950PR",
)
RNG = np.random.default_rng(950)
COUNT = 77


def drawn(kind, shape=COUNT):
    """Over the whole range of an integer type. One value in four is zero."""
    if dtype(kind).kind in "iu":
        values = RNG.integers(np.iinfo(dtype(kind)).min, np.iinfo(dtype(kind)).max, shape, dtype(kind), endpoint=True)
    else:
        values = RNG.normal(0, 4, shape).astype(dtype(kind))
    values[RNG.random(shape) < 0.25] = 0
    return values


EXACT = [
    (
        "int64_t",
        "int64_t",
        "Where(y, x, int64_t(9007199254740993), xc, n[0])",
        lambda a, b, c: np.where(c, a, 2**53 + 1),
    ),
    ("bfloat16_t", "bfloat16_t", "Where(y, x, x2, xc, n[0])", lambda a, b, c: np.where(c, a, b)),
    ("int8_t", "int8_t", "Clamp(y, x, x2, int8_t(50), n[0])", lambda a, b, _: np.minimum(np.maximum(a, b), 50)),
    ("uint64_t", "uint64_t", "BitwiseAnd(y, x, x2, n[0])", lambda a, b, _: a & b),
    ("int16_t", "int16_t", "BitwiseOr(y, x, x2, n[0])", lambda a, b, _: a | b),
    ("int64_t", "int64_t", "BitwiseXor(y, x, x2, n[0])", lambda a, b, _: a ^ b),
    ("uint8_t", "uint8_t", "BitwiseNot(y, x, n[0])", lambda a, *_: ~a),
    ("bool", "float", "LogicalAnd(y, x, x2, n[0])", lambda a, b, _: np.logical_and(a, b)),
    ("bool", "int64_t", "LogicalOr(y, x, x2, n[0])", lambda a, b, _: np.logical_or(a, b)),
    ("bool", "half", "LogicalXor(y, x, x2, n[0])", lambda a, b, _: np.logical_xor(a, b)),
    ("bool", "int8_t", "LogicalNot(y, x, n[0])", lambda a, *_: a == 0),
    ("bool", "float", "LogicalAnds(y, 2.0f, x, n[0])", lambda a, *_: a != 0),
    ("bool", "float", "LogicalOrs<kFirstIsScalar>(y, x, x2, n[0])", lambda a, b, _: np.logical_or(a[0], b)),
    ("half", "half", "Rint(y, x, n[0])", lambda a, *_: np.rint(a)),
    ("int64_t", "int64_t", "Sign(y, x, n[0])", lambda a, *_: np.sign(a)),
    ("int16_t", "int16_t", "Power(y, x, int16_t(3), n[0])", lambda a, *_: a**3),
    ("int64_t", "int64_t", "Arange(y, int64_t(1) << 60, int64_t(-3), n[0])", lambda *_: 2**60 - 3 * np.arange(COUNT)),
]
CLOSE = [
    ("float", "float", "Fma(y, x, x2, x, n[0])", lambda a, b, _: a * b + a),
    ("bfloat16_t", "bfloat16_t", "Hypot(y, x, x2, n[0])", lambda a, b, _: np.hypot(a, b)),
    ("float", "float", "Power<float, false, kTwoFloats>(y, 1.5f, x, n[0])", lambda a, *_: 1.5**a),
    ("float", "float", "Erf<float, false, kByParts>(y, x, n[0])", lambda a, *_: special.erf(a)),
    ("half", "half", "Sigmoid(y, x, n[0])", lambda a, *_: 1 / (1 + np.exp(-a))),
]
ELEMENTWISE = {
    statement: (CALLS.add(f"{result} y; {kind} x x2; bool xc", statement), kind, expected)
    for result, kind, statement, expected in EXACT + CLOSE
}


@pytest.mark.parametrize("statement", ELEMENTWISE)
def test_elementwise(statement):
    call, kind, expected = ELEMENTWISE[statement]
    a, b, c = drawn(kind), drawn(kind), RNG.random(COUNT) < 0.5
    found = call(y=COUNT, x=a, x2=b, xc=c, n=[COUNT]).y
    if any(statement == each[2] for each in EXACT):
        np.testing.assert_array_equal(found, expected(a, b, c))
    else:
        assert_close(found, expected(a.astype(float), b.astype(float), c), 1e-5)


SPECIAL = CALLS.add(
    "bool nan; float inf finite clamped x",
    "IsNan(nan, x, n[0]); IsInf(inf, x, tmp, n[0]); IsFinite(finite, x, n[0]); Clamp(clamped, x, 3.0f, 2.0f, n[0])",
)
LARGE = CALLS.add(
    "float sine cosine again rest x x2",
    "SinCos(sine, cosine, x, n[0]); Sin<float, false, kAnyAngle>(again, x, n[0]);"
    "Fmod<float, false, kIterated>(rest, x, x2, n[0])",
)


def test_special_values():
    x = np.array([np.nan, np.inf, -np.inf, 0, 3e38], np.float32)
    found = SPECIAL(nan=5, inf=5, finite=5, clamped=5, x=x, n=[5])
    np.testing.assert_array_equal([found.nan, found.inf, found.finite], [np.isnan(x), np.isinf(x), np.isfinite(x)])
    np.testing.assert_array_equal(found.clamped, [np.nan, 2, 2, 2, 2])  # a minimum above the maximum gives the maximum


def test_arguments_of_any_size():
    x, divisor = np.float32([1e9, -3e20, 7e37]), np.float32([3, 0.7, 11])
    found = LARGE(sine=3, cosine=3, again=3, rest=3, x=x, x2=divisor, n=[3])
    assert_close(
        np.array([found.sine, found.cosine, found.again]), [f(x.astype(float)) for f in (np.sin, np.cos, np.sin)]
    )
    np.testing.assert_array_equal(found.rest, np.fmod(x, divisor))


REDUCTIONS = {
    (name, kind, pattern): CALLS.add(f"{kind} y x", f"Reduce{name}<{kind}, Pattern::Reduce::{pattern}>(y, x, n, n[2])")
    for name, kind in [
        ("Sum", "int64_t"),
        ("Sum", "float"),
        ("Max", "int8_t"),
        ("Min", "bfloat16_t"),
        ("Mean", "float"),
    ]
    for pattern in ("AR", "RA")
}


@pytest.mark.parametrize(("name", "kind", "pattern"), REDUCTIONS)
@pytest.mark.parametrize("is_padded", [False, True])
def test_reductions(name, kind, pattern, is_padded):
    x = drawn(kind, (5, 19))
    expected = getattr(np, name.lower())(x if dtype(kind).kind == "i" else x.astype(float), axis=int(pattern == "AR"))
    stored = padded(x, per_block(kind), 99) if is_padded else x
    found = REDUCTIONS[name, kind, pattern](y=len(expected), x=stored, n=[5, 19, is_padded]).y
    np.testing.assert_array_equal(found, expected.astype(found.dtype))


BROADCAST = CALLS.add(
    "int64_t y x",
    "BroadcastTiling tiling; GetBroadcastTilingInfo<int64_t>(4, n, n + 4, false, tiling);"
    "Broadcast(y, x, n, n + 4, &tiling)",
)
RAGGED_ROW = CALLS.add("half y x", "Broadcast<half, 2, 0>(y, x, n, n + 2)")


def test_broadcast():
    for source in [(3, 1, 5, 1), (1, 2, 1, 7), (1, 1, 1, 1)]:
        x = drawn("int64_t", source)
        found = BROADCAST(y=(3, 2, 5, 7), x=x, n=[3, 2, 5, 7, *source]).y
        np.testing.assert_array_equal(found, np.broadcast_to(x, found.shape))
    row = drawn("half", (1, 5))
    np.testing.assert_array_equal(RAGGED_ROW(y=(3, 5), x=row, n=[3, 5, 1, 5]).y, row.repeat(3, 0))
    with pytest.raises(mhclab.KernelError, match="axis 1 has 3 elements, which cannot be broadcast to 2"):
        BROADCAST(y=2, x=drawn("int64_t", 3), n=[1, 2, 1, 1, 1, 3, 1, 1])


SORT = CALLS.add("int64_t y; uint32_t order; int64_t x", "Sort(y, order, x, n[0])")
SORT_DOWN = CALLS.add("half y x; int64_t order xi", "Sort<half, int64_t, false, kDown>(y, order, x, xi, tmp, n[0])")
SMALLEST = CALLS.add(
    "int16_t y x; int32_t order",
    "TopK<int16_t, false, false, false, TopKMode::TOPK_NORMAL, kSmallest>(y, order, x, {}, {}, 16, {}, {2, 64, 50})",
)


def test_sorts_are_stable():
    x = drawn("int64_t")
    found = SORT(y=COUNT, order=COUNT, x=x, n=[COUNT])
    np.testing.assert_array_equal(found.order, np.argsort(x, kind="stable"))
    np.testing.assert_array_equal(found.y, np.sort(x))
    x, given = drawn("half"), drawn("int64_t")
    found, order = SORT_DOWN(y=COUNT, x=x, order=COUNT, xi=given, n=[COUNT]), np.argsort(-x, kind="stable")
    np.testing.assert_array_equal(found.order, given[order])
    np.testing.assert_array_equal(found.y, x[order])
    x = drawn("int16_t", (2, 64))
    found = SMALLEST(y=(2, 16), x=x, order=(2, 16))
    np.testing.assert_array_equal(found.order, np.argsort(x[:, :50], kind="stable")[:, :16])
    np.testing.assert_array_equal(found.y, np.sort(x[:, :50])[:, :16])


RANDOM = CALLS.add(
    "uint32_t y rows; float uniform",
    "PhiloxKey key = {n[0], n[1]}; PhiloxCounter at = {n[2], n[3], n[4], n[5]}; PhiloxRandom<10>(y, key, at, 16);"
    "PhiloxRandom<10>(rows, key, at, PhiloxRandomParams{8, 2, 4}); PhiloxRandom<10>(uniform, key, at, 16)",
)


def test_philox_gives_the_known_answers():
    """They are those of the Random123 library, for philox4x32-10."""
    assert list(RANDOM(y=16, rows=8, uniform=16).y[:4]) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    found = RANDOM(y=16, rows=8, uniform=16, n=[2**32 - 1] * 6)
    assert list(found.y[:4]) == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]
    assert list(found.y[4:]) == list(RANDOM(y=16, rows=8, uniform=16, n=[2**32 - 1] * 2).y[:12])  # the counter wraps
    np.testing.assert_array_equal(found.rows, found.y.reshape(2, 8)[:, :4].ravel())
    np.testing.assert_array_equal(found.uniform, found.y % 2**23 / 2**23)


QUANTISE = CALLS.add("int8_t y; float x xs xo", "Quantize<kTokens>(y, x, xs, xo, QuantizeParams{3, 32})")
TO_FP8 = CALLS.add("fp8_e4m3fn_t y; half x", "Quantize<kWhole>(y, x, half(2), half(9), QuantizeParams{3, 32})")
DEQUANTISE = CALLS.add("float y xs; int32_t x", "Dequantize<kRowGroups>(y, x, xs, xs, DequantizeParams{3, 32, 2})")
RESTORE = CALLS.add(
    "half y xs xo; int8_t x", "AntiQuantize<kColumnGroups>(y, x, xs, xo, AntiQuantizeParams{3, 64, 32})"
)


def test_scaling():
    x, scale, offset = drawn("float", (3, 32)), np.float32([[1], [8], [64]]), np.float32([[0.5], [-3], [1]])
    expected = np.floor(x * scale + offset).clip(-128, 127)
    np.testing.assert_array_equal(QUANTISE(y=(3, 32), x=x, xs=scale, xo=offset).y, expected)
    x = drawn("half", (3, 32))
    assert TO_FP8(y=(3, 32), x=x).y.tobytes() == (2 * x).astype(ml_dtypes.float8_e4m3fn).tobytes()
    x, scale = RNG.integers(-999, 999, (3, 32)), drawn("float", (2, 32))
    assert_close(DEQUANTISE(y=(3, 32), x=x, xs=scale).y, x * scale[[0, 0, 1]])
    x, scale, offset = drawn("int8_t", (3, 64)), drawn("half", (3, 2)), drawn("half", (3, 2))
    expected = (x + offset.repeat(32, 1).astype(float)) * scale.repeat(32, 1)
    assert_close(RESTORE(y=(3, 64), x=x, xs=scale, xo=offset).y, expected)


NORM = CALLS.add(
    "bfloat16_t y x xg xb; float mean rstd",
    "LayerNorm<bfloat16_t, bfloat16_t>(y, mean, rstd, x, xg, xb, 1e-5f, LayerNormPara{3, 2048, 2048}, {})",
)
VARIANCE = CALLS.add(
    "float mean variance x xv",
    "WelfordFinalizePara p{1, 8, 1, 8, 0, 0, 0.125f, 0.125f, 1 / 7.0f};"
    "WelfordFinalize<false, kCorrected>(mean, variance, x, xv, p)",
)


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_norms_take_bfloat16_and_leave_ub_alone(device):
    x, gamma, beta = drawn("bfloat16_t", (3, 2048)), drawn("bfloat16_t", 2048), drawn("bfloat16_t", 2048)
    found, wide = NORM(y=x.shape, x=x, xg=gamma, xb=beta, mean=3, rstd=3, device=device), x.astype(float)
    rstd = 1 / np.sqrt(wide.var(1, keepdims=True) + 1e-5)
    assert_close(found.y, (wide - wide.mean(1, keepdims=True)) * rstd * gamma + beta, atol=1e-4)
    x = drawn("float", 8)
    assert_close(VARIANCE(mean=1, variance=1, x=x, xv=np.zeros(8), device=device).variance, x.var(ddof=1), 1e-5)


UNORDERED = CALLS.add("float y x", "LocalTensor<float>().GetPhyAddr(); Adds(y, x, 1.0f, 8); Muls(y, y, 2.0f, 8)")


def test_vector_calls_need_no_barrier_and_an_absent_tensor_has_an_address():
    np.testing.assert_array_equal(UNORDERED(y=8, x=np.arange(8)).y, 2 * np.arange(1, 9))


def test_the_checks_follow_these_calls():
    call = ELEMENTWISE["Fma(y, x, x2, x, n[0])"][0]
    given = {"y": 8, "x": drawn("float", 8), "xc": np.zeros(1)}
    with pytest.raises(mhclab.KernelError, match=r"Fma.*buffer overflow"):
        call(**given, x2=drawn("float", 8), n=[800])
    with pytest.raises(mhclab.KernelError, match=r"undefined|never written"):
        call(**given, x2=8, n=[8])
    assert call(**given, x2=drawn("float", 8), n=[8], device="sim").run.time_us > 0


def test_atlas_a2_names_the_call_that_it_lacks():
    source = """__global__ __vector__ void run() {
        AscendC::LocalTensor<float> x(AscendC::TPosition::VECCALC, 0, 8);
        AscendC::Fma(x, x, x, x, 8);
    }"""
    with pytest.raises(mhclab.KernelError, match="Atlas A2 has no Fma"):
        mhclab.compile_kernel(source)
