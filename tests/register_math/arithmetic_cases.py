"""Each call that works lane by lane, with the types and modes of the vendor's page for it."""

import operator
from functools import partial

import ml_dtypes
import numpy as np

from .kinds import COMPLEX, FLOATS, INTEGERS, Kind, kinds, saturated, to_format, to_whole
from .rounds import Case

REAL = (*INTEGERS, *FLOATS)
WIDE = INTEGERS[2:]
SIGNED = ("int8_t", "int16_t", "int32_t", "int64_t", "half", "float")
HALF_AND_FLOAT = ("half", "float")


def wide(elements):
    """Floats as doubles. Integers stay as they are, and so wrap."""
    return elements if elements.dtype.kind in "iu" else elements.astype(float)


def finished(rounds, values, mode="ZEROING"):
    if rounds.kind.name == "half":
        values = saturated(values.astype("float16"), "half", rounds.saturates_floats)
    return rounds.masked(values, mode)


def extreme(pick, a, b):
    """As NumPy's, but -0 is below +0."""
    if a.dtype.kind in "iu":
        return pick(a, b)
    return np.where(a == b, np.copysign(a, pick(np.copysign(1, a), np.copysign(1, b))), pick(a, b))


def divide_integers(a, b):
    """Towards 0. The vendor's division of 64-bit integers by 0 sets all bits."""
    quotients = a // np.where(b == 0, 1, b)
    return np.where(b == 0, ~np.zeros_like(a), quotients + ((quotients * b != a) & ((a < 0) != (b < 0))))


def of_complex(kind, name, first, second):
    """In the steps of the vendor's library, each rounded to the type of the parts."""
    (a, b), (c, d) = kind.parts(first), kind.parts(second)
    if name != "Div":
        return kind.of_parts(
            *{"Add": (a + c, b + d), "Sub": (a - c, b - d), "Mul": (a * c - b * d, b * c + a * d)}[name]
        )
    by_real = (a + b * (d / c)) * (1 / (c + d * (d / c))), (b - a * (d / c)) * (1 / (c + d * (d / c)))
    by_imaginary = (a * (c / d) + b) * (1 / (d + c * (c / d))), (b * (c / d) - a) * (1 / (d + c * (c / d)))
    by_zero = a / np.abs(c), b / np.abs(d)
    return kind.of_parts(
        *np.where((c == 0) & (d == 0), by_zero, np.where(np.abs(c) >= np.abs(d), by_real, by_imaginary))
    )


BINARY = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Max": partial(extreme, np.maximum),
    "Min": partial(extreme, np.minimum),
    "Prelu": lambda a, b: np.where(np.signbit(a), a * b, a),
    "AbsSub": lambda a, b: np.abs(a - b),
    "And": operator.and_,
    "Or": operator.or_,
    "Xor": operator.xor,
}


def binary(name, second, mode, rounds):
    a, b = rounds.a, getattr(rounds, second)
    if rounds.kind.name in COMPLEX:
        return rounds.masked(of_complex(rounds.kind, name, a, np.broadcast_to(b, a.shape)), mode)
    values = BINARY[name](wide(a), wide(b))
    if name in ("Add", "Sub", "Mul") and rounds.kind.name in INTEGERS[:6]:
        limits = np.iinfo(a.dtype)
        clipped = np.clip(BINARY[name](a.astype(float), b.astype(float)), limits.min, limits.max)
        values = np.where(rounds.saturates_integers, clipped, values)
    return finished(rounds, values, mode)


def fused(order, rounds):
    """Rounded once: where even a long double loses a part of the sum, it is moved a little towards that part."""
    a, b, c = (getattr(rounds, name) for name in order)
    if rounds.kind.name in INTEGERS:
        return rounds.masked(a * b + c)
    product, addend = np.longdouble(wide(a) * wide(b)), np.longdouble(wide(c))
    total = product + addend
    larger_is_product = np.abs(product) > np.abs(addend)
    lost = np.where(larger_is_product, product - total + addend, addend - total + product)
    total = np.where(np.abs(lost) > 0, np.nextafter(total, lost * np.inf), total)
    return finished(
        rounds, total.astype("float32") if rounds.kind.name == "float" else to_format(total, rounds.kind.name)
    )


def unary(name, rounds):
    if name == "Not":
        return rounds.masked((~rounds.a.view(f"u{rounds.a.itemsize}")).view(rounds.a.dtype))
    a = wide(rounds.a)
    return finished(rounds, {"Abs": np.abs(a), "Neg": -a, "Relu": extreme(np.maximum, a, np.zeros_like(a))}[name])


def complex_abs(rounds):
    real, imaginary = rounds.kind.parts(rounds.a)
    target = Kind("half" if rounds.kind.name == "complex32" else "float")
    magnitudes = np.where(rounds.on, np.sqrt(real * real + imaginary * imaginary), 0)
    return {"t": (target, np.pad(magnitudes, ((0, 0), (0, target.lanes - rounds.kind.lanes))))}


def flushed(values, name):
    return np.where(np.abs(values) < ml_dtypes.finfo(Kind(name).dtype).smallest_normal, np.copysign(0, values), values)


FUNCTIONS = {"Exp": np.exp, "Ln": np.log, "Log": np.log, "Log2": np.log2, "Log10": np.log10, "Sqrt": np.sqrt}


def function(name, flushes, rounds):
    kind, sources = rounds.kind, (rounds.a, rounds.b) if name == "Div" else (rounds.a,)
    if kind.name in (*COMPLEX, *INTEGERS):
        return rounds.masked(of_complex(kind, name, *sources) if kind.name in COMPLEX else divide_integers(*sources))
    flush = partial(flushed, name=kind.name) if flushes else np.asarray
    return finished(rounds, flush(FUNCTIONS.get(name, np.divide)(*(flush(wide(each)) for each in sources))))


def exp_sub(layout, rounds):
    place = slice(layout, None, 2) if rounds.kind.name == "half" else slice(None)
    a, b = (each[:, place].astype("float32") for each in (rounds.a, rounds.b))
    return {"t": (Kind("float"), np.where(rounds.on[:, place], flushed(np.exp(wide(a - b)), "float"), 0))}


def shift(name, scalar, rounds):
    a, bits = rounds.a, 8 * rounds.a.itemsize
    counts = rounds.records["scalar"][:, :1] if scalar else rounds.b
    within = np.minimum(counts, bits - 1).astype(a.dtype)
    shifted, past_the_end = (a << within, 0 * a) if name == "ShiftLeft" else (a >> within, -(a < 0).astype(a.dtype))
    return rounds.masked(np.where(counts < bits, shifted, past_the_end))


def shift_counts(rng, a, b):
    return a, rng.integers(0, 8 * a.itemsize + 6, b.shape).astype(b.dtype)


def with_carry(subtracts, carries_in, rounds):
    a, b = (each.view("uint32").astype("uint64") for each in (rounds.a, ~rounds.b if subtracts else rounds.b))
    sums = a + b + (rounds.mask("c") if carries_in else subtracts)
    return rounds.masked(sums) | {"p": rounds.on & (sums >= 2**32)}


def mull(rounds):
    products = rounds.a.astype(rounds.a.dtype.kind + "8") * rounds.b
    return rounds.masked(products) | {"u": rounds.masked(products >> 32)["t"]}


def compare(relation, second, rounds):
    return {"p": rounds.on & getattr(operator, relation.lower())(wide(rounds.a), wide(getattr(rounds, second)))}


def basic_cases():
    merging = ("ZEROING", "MERGING")
    for name, older, types, modes in (
        ("Add", (), (*REAL, *COMPLEX), merging),
        ("Sub", (), (*REAL, *COMPLEX), merging[:1]),
        ("Mul", (), (*WIDE, *FLOATS, *COMPLEX), merging[:1]),
        ("Max", (), REAL, merging),
        ("Min", (), REAL, merging),
        ("Prelu", (), HALF_AND_FLOAT, merging[:1]),
        ("AbsSub", ("FusedAbsSub",), ("int64_t", *HALF_AND_FLOAT), merging[:1]),
        *((name, (), ("bool", *INTEGERS), merging[:1]) for name in ("And", "Or", "Xor")),
    ):
        for k, mode, spelling in ((k, mode, each) for k in kinds(*types) for mode in modes for each in (name, *older)):
            statement = f"{spelling}<{k.name}, {mode}>(t({k}), a({k}), b({k}), m)"
            yield Case(name, statement, k, partial(binary, name, "b", mode))
    for name, formula, types in (
        ("Adds", "Add", (*REAL, *COMPLEX)),
        ("Muls", "Mul", (*WIDE, *HALF_AND_FLOAT, *COMPLEX)),
        ("Maxs", "Max", REAL),
        ("Mins", "Min", REAL),
        ("LeakyRelu", "Prelu", HALF_AND_FLOAT),
    ):
        for k in kinds(*types):
            statement = f"{name}<{k.name}, {k.name}, ZEROING>(t({k}), a({k}), s({k.name}), m)"
            yield Case(name, statement, k, partial(binary, formula, "scalar", "ZEROING"))
    relu = ("int32_t", "int64_t", *HALF_AND_FLOAT)
    for name, types in (("Abs", SIGNED), ("Neg", SIGNED), ("Relu", relu), ("Not", (*INTEGERS, *HALF_AND_FLOAT))):
        yield from (Case(name, f"{name}(t({k}), a({k}), m)", k, partial(unary, name)) for k in kinds(*types))
    for k in kinds(*COMPLEX):
        yield Case("Abs", f"Abs(t(One<{'half' if '32' in k.name else 'float'}>), a({k}), m)", k, complex_abs)


def function_cases():
    plain = dict.fromkeys(("INTRINSIC", "PRECISION_1ULP_FTZ_TRUE", "PRECISION_1ULP_FTZ_FALSE"), HALF_AND_FLOAT)
    dividing = dict.fromkeys(("INTRINSIC", "PRECISION_1ULP_FTZ_TRUE"), (*WIDE, *HALF_AND_FLOAT, *COMPLEX))
    dividing |= dict.fromkeys(("DIFF_COMPENSATION", "PRECISION_0ULP_FTZ_TRUE", "true"), ("float", "complex64"))
    algorithms = dict.fromkeys(FUNCTIONS, plain) | {
        "Sqrt": plain | dict.fromkeys(("FAST_INVERSE", "PRECISION_0ULP_FTZ_FALSE", "true"), ("float",)),
        "Div": plain | dividing | {"PRECISION_0ULP_FTZ_FALSE": ("float",)},
    }
    for name, types_by_algorithm in algorithms.items():
        for algorithm, types in {"": types_by_algorithm["INTRINSIC"], **types_by_algorithm}.items():
            fields = (
                "true" if algorithm == "true" else f"{'false, ' * (name in ('Div', 'Sqrt'))}{name}Algo::{algorithm}"
            )
            mode = f"static constexpr {name}SpecificMode mode{{ZEROING, {fields}}}; " if algorithm else ""
            keeps = "FTZ_FALSE" in algorithm or (name == "Sqrt" and algorithm in ("FAST_INVERSE", "true"))
            for k in kinds(*types):
                sources = f"a({k}), b({k})" if name == "Div" else f"a({k})"
                statement = f"{mode}{name}<{k.name}, {'&mode' if mode else 'ZEROING'}>(t({k}), {sources}, m)"
                flushes = not keeps and not (name in ("Log2", "Log10") and k.name == "half")
                yield Case(name, statement, k, partial(function, name, flushes), ulps=name not in ("Div", "Sqrt"))


def fused_cases():
    for spellings, order, types in (
        (("MulAddDst", "Mula"), ("a", "b", "t"), (*WIDE, *FLOATS)),
        (("MulDstAdd", "FusedMulDstAdd"), ("t", "a", "b"), FLOATS),
        (("Axpy",), ("a", "scalar", "t"), ("int64_t", "uint64_t", *HALF_AND_FLOAT)),
    ):
        for k, name in ((k, name) for k in kinds(*types) for name in spellings):
            second = f"s({k.name})" if name == "Axpy" else f"b({k})"
            yield Case(spellings[0], f"{name}(t({k}), a({k}), {second}, m)", k, partial(fused, order))
    for k, name in ((k, name) for k in kinds(*HALF_AND_FLOAT) for name in ("ExpSub", "FusedExpSub")):
        for place, layout in enumerate(("ZERO", "ONE")):
            statement = f"{name}<float, {k.name}, RegLayout::{layout}>(t(One<float>), a({k}), b({k}), m)"
            yield Case("ExpSub", statement, k, partial(exp_sub, place), ulps=1)


def integer_cases():
    for k, name in ((k, name) for k in kinds(*INTEGERS) for name in ("ShiftLeft", "ShiftRight")):
        counts = Kind(k.name.removeprefix("u"), k.registers)
        statement = f"{name}(t({k}), a({k}), b({counts}), m)"
        yield Case(name, statement, k, partial(shift, name, False), prepare=shift_counts)
        statement = f"{name}s(t({k}), a({k}), int16_t(s(uint8_t)), m)"
        yield Case(f"{name}s", statement, k, partial(shift, name, True), prepare=shift_counts)
    for k in kinds("int32_t", "uint32_t"):
        yield Case("Mull", f"Mull(t({k}), u({k}), a({k}), b({k}), m)", k, mull)
        for name in ("Add", "Sub"):
            for call, older, masks in ((name, "CarryOut", "m"), (f"{name}C", "CarryOuts", "c, m")):
                for spelling in (call, name + older):
                    statement = f"{spelling}(p, t({k}), a({k}), b({k}), {masks})"
                    yield Case(call, statement, k, partial(with_carry, name == "Sub", "c" in masks))


def comparison_cases():
    for k, relation in ((k, relation) for k in kinds(*REAL) for relation in ("EQ", "NE", "LT", "LE", "GT", "GE")):
        arguments = f"<{k.name}, CMPMODE::{relation}>(p, a({k})"
        yield Case("Compare", f"Compare{arguments}, b({k}), m)", k, partial(compare, relation, "b"))
        for name in ("Compares", "CompareScalar")[: 2 if k.name == "float" else 1]:
            yield Case("Compares", f"{name}{arguments}, s({k.name}), m)", k, partial(compare, relation, "scalar"))


def truncate(mode, rounds):
    return rounds.masked(to_whole(wide(rounds.a), mode))


def cases():
    for each in (basic_cases, function_cases, fused_cases, integer_cases, comparison_cases):
        yield from each()
    for k, mode in ((k, mode) for k in kinds(*FLOATS) for mode in ("NONE", "RINT", "ROUND", "FLOOR", "CEIL", "TRUNC")):
        statement = f"Truncate<{k.name}, RoundMode::CAST_{mode}>(t({k}), a({k}), m)"
        yield Case("Truncate", statement, k, partial(truncate, mode))
