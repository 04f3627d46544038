"""Element-by-element instructions and casts, in each of their forms, against NumPy."""

from fractions import Fraction
from math import ceil, floor, trunc

import ml_dtypes
import numpy as np
import pytest

import mhclab

TYPES = {"half": np.float16, "float": np.float32, "bfloat16_t": ml_dtypes.bfloat16}
TYPES |= {f"{name}_t": np.dtype(name).type for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64")}
REALS, NUMBERS, SHORTS = ("half", "float"), ("half", "float", "int16_t", "int32_t"), ("int16_t", "uint16_t")
WHOLES = (*SHORTS, "int32_t", "uint32_t")
COUNT = 333


def relu(x):
    return np.maximum(x, 0)


# The sources, the types, and the result from the old target and the sources. Scalars are 3.
SAME_TYPE = {
    "Add": ("ab", NUMBERS, lambda t, a, b: a + b),
    "Sub": ("ab", NUMBERS, lambda t, a, b: a - b),
    "Mul": ("ab", NUMBERS, lambda t, a, b: a * b),
    "Div": ("ab", REALS, lambda t, a, b: a / b),
    "Max": ("ab", NUMBERS, lambda t, a, b: np.maximum(a, b)),
    "Min": ("ab", NUMBERS, lambda t, a, b: np.minimum(a, b)),
    "And": ("ab", SHORTS, lambda t, a, b: a & b),
    "Or": ("ab", SHORTS, lambda t, a, b: a | b),
    "AddRelu": ("ab", (*REALS, "int16_t"), lambda t, a, b: relu(a + b)),
    "SubRelu": ("ab", (*REALS, "int16_t"), lambda t, a, b: relu(a - b)),
    "MulAddDst": ("ab", REALS, lambda t, a, b: a * b + t),
    "FusedMulAdd": ("ab", REALS, lambda t, a, b: a * t + b),
    "MulAddRelu": ("ab", REALS, lambda t, a, b: relu(a * t + b)),
    "Adds": ("a3", NUMBERS, lambda t, a, b: a + 3),
    "Muls": ("a3", NUMBERS, lambda t, a, b: a * 3),
    "Maxs": ("a3", NUMBERS, lambda t, a, b: np.maximum(a, 3)),
    "Mins": ("a3", NUMBERS, lambda t, a, b: np.minimum(a, 3)),
    "LeakyRelu": ("a3", REALS, lambda t, a, b: np.where(a < 0, a * 3, a)),
    "Axpy": ("a3", REALS, lambda t, a, b: a * 3 + t),
    "ShiftLeft": ("a3", WHOLES, lambda t, a, b: a << 3),
    "ShiftRight": ("a3", WHOLES, lambda t, a, b: a >> 3),
    "Relu": ("a", (*REALS, "int32_t"), lambda t, a, b: relu(a)),
    "Abs": ("a", REALS, lambda t, a, b: np.abs(a)),
    "Exp": ("a", REALS, lambda t, a, b: np.exp(a)),
    "Ln": ("a", REALS, lambda t, a, b: np.log(a)),
    "Sqrt": ("a", REALS, lambda t, a, b: np.sqrt(a)),
    "Rsqrt": ("a", REALS, lambda t, a, b: 1 / np.sqrt(a)),
    "Reciprocal": ("a", REALS, lambda t, a, b: 1 / a),
    "Not": ("a", SHORTS, lambda t, a, b: ~a),
    "Duplicate": ("3", NUMBERS, lambda t, a, b: np.full_like(a, 3)),
}
MIXED = {
    ("AddReluCast", "int8_t", "half"): lambda t, a, b: np.clip(np.rint(a + b), 0, 127),
    ("AddReluCast", "int8_t", "int16_t"): lambda t, a, b: np.clip(a + b, 0, 127),
    ("SubReluCast", "half", "float"): lambda t, a, b: relu(a - b),
    ("MulCast", "int8_t", "half"): lambda t, a, b: np.clip(np.rint(a * b), -128, 127),
    ("MulCast", "uint8_t", "half"): lambda t, a, b: np.clip(np.rint(a * b), 0, 255),
    ("MulAddDst", "float", "half"): lambda t, a, b: a * b + t,
    ("AddDeqRelu", "half", "int32_t"): lambda t, a, b: relu((a + b).astype(np.float32) * np.float32(2**-18)),
}
CALLS = {(name, kind, kind): (sources, how) for name, (sources, kinds, how) in SAME_TYPE.items() for kind in kinds}
CALLS |= {key: ("ab", how) for key, how in MIXED.items()}


def call(name, target, source):
    sources = ", ".join(each if each == "3" else f"AS({source}, {each})" for each in CALLS[name, target, source][0])
    return f"SetDeqScale(0x1p-18f); {name}(AS({target}, t), {sources}, {COUNT})"


FIVE = {"RINT": round, "FLOOR": floor, "CEIL": ceil, "TRUNC": trunc}
FIVE["ROUND"] = lambda x: floor(abs(x) + Fraction(1, 2)) * (1 if x > 0 else -1)
MODES = FIVE | {"NONE": round, "ODD": lambda x: x if x == floor(x) else floor(x) | 1}
CASTS = {
    "half": {"int8_t": [*FIVE, "NONE"], "uint8_t": FIVE, "int16_t": FIVE, "int32_t": FIVE, "float": ["NONE"]},
    "float": {"half": MODES, "bfloat16_t": FIVE, "int16_t": FIVE, "int32_t": FIVE, "int64_t": FIVE, "float": FIVE},
    "bfloat16_t": {"int32_t": FIVE, "float": ["NONE"]},
    "int8_t": {"half": ["NONE"]},
    "uint8_t": {"half": ["NONE"]},
    "int16_t": {"half": FIVE, "float": ["NONE"]},
    "int32_t": {"float": FIVE, "int16_t": ["NONE"], "int64_t": ["NONE"]},
    "int64_t": {"float": FIVE, "int32_t": ["NONE"]},
}


def cast(target, source):
    """The mode comes from slot b, so that one kernel serves them all."""
    return f"Cast(AS({target}, t), AS({source}, a), RoundMode(b.GetValue(0)), {COUNT})"


def lanes(count, block_stride, repeat_stride, repeats=1, block=16, per_repeat=128):
    """The elements that the first `count` lanes of each repeat stand for."""
    lane = np.flatnonzero([count >> bit & 1 for bit in range(per_repeat)]) if count > 999 else np.arange(count)
    return ((np.arange(repeats)[:, None] * repeat_stride + lane // block * block_stride) * block + lane % block).ravel()


BITS = 0x8000_0000_0001_F0F5 | 0x33 << 64
ADD = "Add<half, {}>(AS(half, t), AS(half, a), AS(half, b), {}, 3, {{2, 1, 0, 17, 8, 1}})"
ARRAY = f"uint64_t mask[2] = {{{BITS % 2**64}u, {BITS >> 64}}}; "
# The lanes of a repeat, the repeats, and how many elements are done in all.
FORMS = {
    ADD.format("true", 70): (70, 3, None),
    ARRAY + ADD.format("true", "mask"): (BITS, 3, None),
    "SetVectorMask<half>(70); " + ADD.format("false", "MASK_PLACEHOLDER"): (70, 3, None),
    ARRAY + "SetVectorMask<half>(mask[1], mask[0]); " + ADD.format("false", "MASK_PLACEHOLDER"): (BITS, 3, None),
    "SetVectorMask<half>(70); ResetMask(); " + ADD.format("false", 0): (128, 3, None),
    "SetVectorMask<half>(70); Duplicate(AS(half, c), 0, 9); " + ADD.format("false", 0): (128, 3, None),
    "SetMaskCount(); SetVectorMask<half, MaskMode::COUNTER>(530); " + ADD.format("false", 0): (128, 5, 530),
    "SetMaskCount(); " + ADD.format("true", 200): (128, 2, 200),
}
OTHERS = {
    "operators": "auto sum = AS(float, c); sum = AS(float, a) + AS(float, b); AS(float, t) = sum * sum",
    "rounded shift": "ShiftRight(AS(int16_t, t), AS(int16_t, a), 5, 128, 1, {}, true)",
    "to int4": "Cast(AS(int4b_t, t), AS(half, a), RoundMode::CAST_RINT, 128, 2, {1, 1, 2, 8})",
    "from int4": "Cast(AS(half, t), AS(int4b_t, a), RoundMode::CAST_NONE, 256)",
    "dequantise": "SetDeqScale(half(0.25)); Cast(AS(half, t), AS(int32_t, a), RoundMode::CAST_NONE, 64)",
    "widen by repeats": "Cast(AS(float, t), AS(half, a), RoundMode::CAST_NONE, 64, 3, {1, 1, 8, 4})",
    "widen in place": "Cast(AS(float, a), AS(half, a), RoundMode::CAST_NONE, 64)",
    "scalars": """auto out = AS(int32_t, t); constexpr half h = 1.5; half sum = h; sum += h;
        int32_t values[] = {ScalarCast<float, int32_t, RoundMode::CAST_FLOOR>(-2.5f), int(sum),
            int(GetBitCount<1>(0xf3)), int(GetSFFValue<1>(0x30)), int(CountLeadingZero(1)), CeilDivision(7, 2),
            int(AlignUp(33, 32)), min(3, 2u), int(sqrt(49.0f)), int(ToFloat(ToBfloat16(257.0f)))};
        for (int at = 0; at < 10; ++at) out(at) = values[at]""",
}


@pytest.fixture(scope="module")
def run(one_liners):
    casts = [cast(target, source) for source in CASTS for target in CASTS[source]]
    return one_liners([*(call(*key) for key in CALLS), *casts, *FORMS, *OTHERS.values()])


def random(rng, kind, count=1024):
    dtype = np.dtype(TYPES[kind])
    if dtype.kind in "iu":
        return np.frombuffer(rng.bytes(count * dtype.itemsize), dtype) >> rng.integers(0, 8, count).astype(dtype)
    return (rng.standard_normal(count) * 4).astype(dtype)


def widened(array):
    return array.astype(np.int64 if array.dtype.kind in "iu" else np.float32)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("name", "target", "source"), CALLS)
def test_an_instruction_gives_what_numpy_does_and_stops_at_its_count(run, rng, name, target, source):
    t, a, b = random(rng, target), random(rng, source), random(rng, source)
    if name.endswith("Relu") and source == "int16_t":
        a, b = a // 2, b // 2
    result = run(call(name, target, source), t, a, b)[0].view(t.dtype)[: len(t)]
    expected = CALLS[name, target, source][1](widened(t), widened(a), widened(b)).astype(t.dtype)
    tolerance = 3 * np.finfo(t.dtype).eps if name in ("Exp", "Ln") else 0
    np.testing.assert_allclose(widened(result[:COUNT]), widened(expected[:COUNT]), rtol=tolerance, atol=tolerance / 1e3)
    assert np.array_equal(result[COUNT:], t[COUNT:])


def rounded(value, target, source, how):
    """Exactly, with fractions."""
    value = Fraction(value)
    if "int" in target:
        limits = np.iinfo(TYPES[target])
        return min(max(how(value), limits.min), limits.max)
    if target == source or not value:
        return how(value)
    info = ml_dtypes.finfo(TYPES[target])
    exponent = abs(value.numerator).bit_length() - value.denominator.bit_length()
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    return how(value / step) * step


@pytest.mark.parametrize(("target", "source"), [(target, source) for source in CASTS for target in CASTS[source]])
def test_a_cast_rounds_as_its_mode_says(run, rng, target, source):
    a = random(rng, source, COUNT).copy()
    if "int" not in source:
        a[:9] = [0.5, 1.5, 2.5, -0.5, -1.5, 300, -300, 2049, 257]  # ties, and values that saturate
    for mode in CASTS[source][target]:
        number = np.uint8([["NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"].index(mode)])
        result = run(cast(target, source), a[:0], a, number)[0].view(TYPES[target])[:COUNT]
        expected = [rounded(value, target, source, MODES[mode]) for value in widened(a).tolist()]
        assert widened(result).tolist() == expected, mode


def test_a_mode_that_the_chip_lacks_is_refused(run):
    with pytest.raises(mhclab.KernelError, match="float to bfloat16 does not take CAST_NONE"):
        run(cast("bfloat16_t", "float"))


@pytest.mark.parametrize("statement", FORMS)
def test_masks_and_strides_choose_the_elements(run, rng, statement):
    mask, repeats, count = FORMS[statement]
    t, a, b = (random(rng, "half", 4096) for _ in range(3))
    result = run(statement, t, a, b)[0].view(np.float16)
    to, first, second = (lanes(mask, *strides, repeats)[:count] for strides in ((2, 17), (1, 8), (0, 1)))
    t[to] = a[first] + b[second]
    assert np.array_equal(result, t)


def test_operators_cover_the_whole_target(run, rng):
    a, b = random(rng, "float", 2048), random(rng, "float", 2048)
    assert np.array_equal(run(OTHERS["operators"], a, a, b)[0].view(np.float32), (a + b) * (a + b))


def test_a_shift_can_round(run, rng):
    a = random(rng, "int16_t", 128)
    assert np.array_equal(run(OTHERS["rounded shift"], a, a)[0].view(np.int16)[:128], np.floor(a / 32 + 0.5))


def test_int4_is_packed_two_to_a_byte(run, rng):
    a = random(rng, "half", 256)
    nibbles = np.clip(np.rint(a), -8, 7).astype(np.int8)
    packed = (nibbles[::2] & 15 | nibbles[1::2] << 4).view(np.uint8)
    assert np.array_equal(run(OTHERS["to int4"], a, a)[0][:128], packed)
    assert np.array_equal(run(OTHERS["from int4"], a, packed)[0].view(np.float16)[:256], nibbles)


def test_casts_with_a_scale_and_by_repeats(run, rng):
    whole, halves = np.arange(-32, 32, dtype=np.int32), random(rng, "half", 192)
    assert np.array_equal(run(OTHERS["dequantise"], whole, whole)[0].view(np.float16)[:64], whole / 4)
    assert np.array_equal(run(OTHERS["widen by repeats"], halves, halves)[0].view(np.float32)[:192], halves)
    assert np.array_equal(run(OTHERS["widen in place"], halves, halves)[1].view(np.float32)[:64], halves[:64])


def test_scalar_helpers(run):
    assert run(OTHERS["scalars"])[0].view(np.int32)[:10].tolist() == [-3, 3, 6, 4, 63, 4, 64, 2, 7, 256]
