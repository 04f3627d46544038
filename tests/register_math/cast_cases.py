"""Every cast in the vendor's tables, in each layout, saturation mode and rounding mode."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from .kinds import FLOATS, INTEGERS, SMALL_FLOATS, VALUES, Kind, largest, neighbours, saturated, to_format, to_whole
from .rounds import Case

LAYOUTS = ("ZERO", "ONE", "TWO", "THREE")
EXACT, FIVE, HIFLOAT = ("",), ("RINT", "ROUND", "FLOOR", "CEIL", "TRUNC"), ("ROUND", "HYBRID")
OR_NONE = (*FIVE, "NONE")  # the vendor's headers also take CAST_NONE for these

# The source, the targets, the rounding modes, and whether SatMode applies.
CASTS = (
    ("half", "int4x2_t int8_t uint8_t", OR_NONE, True),
    ("half", "int16_t", FIVE, True),
    ("half", "int32_t bfloat16_t", FIVE, False),
    ("half", "hifloat8_t", HIFLOAT, True),
    ("half", "float", EXACT, False),
    ("bfloat16_t", "int32_t half", FIVE, True),
    ("bfloat16_t", "fp4x2_e2m1_t fp4x2_e1m2_t", FIVE, False),
    ("bfloat16_t", "fp8_e8m0_t float", EXACT, False),
    ("float", "int16_t int32_t int64_t bfloat16_t", FIVE, True),
    ("float", "half", (*OR_NONE, "ODD"), True),
    ("float", "hifloat8_t", HIFLOAT, True),
    ("float", "fp8_e4m3fn_t fp8_e5m2_t", ("RINT",), True),
    ("hifloat8_t", "half float", EXACT, False),
    *((source, "float", EXACT, False) for source in ("fp8_e4m3fn_t", "fp8_e5m2_t")),
    *((source, "bfloat16_t", EXACT, False) for source in ("fp8_e8m0_t", "fp4x2_e2m1_t", "fp4x2_e1m2_t")),
    ("int4x2_t", "half bfloat16_t int16_t", EXACT, False),
    ("int8_t", "half int16_t int32_t", EXACT, False),
    ("uint8_t", "half uint16_t uint32_t", EXACT, False),
    ("int16_t", "half", OR_NONE, False),
    ("int16_t", "float int32_t uint32_t", EXACT, False),
    ("int16_t", "int4x2_t uint8_t", EXACT, True),
    ("uint16_t", "uint8_t", EXACT, True),
    ("uint16_t", "uint32_t", EXACT, False),
    ("int32_t", "float", OR_NONE, False),
    ("int32_t", "int64_t", EXACT, False),
    *((source, "uint8_t int16_t uint16_t", EXACT, True) for source in ("int32_t", "uint32_t")),
    ("int64_t", "float", FIVE, False),
    ("int64_t", "int32_t", EXACT, True),
)


class Cast(NamedTuple):
    source: Kind
    target: Kind
    place: int
    saturation: str
    rounding: str
    merging: bool = False


def to_integers(values, name, saturates):
    """Whole numbers saturate or keep their low bits. Infinities always saturate, and NaN gives 0."""
    least, most = (-8, 7) if name == "int4x2_t" else (np.iinfo(Kind(name).dtype).min, np.iinfo(Kind(name).dtype).max)
    values = np.where(np.isnan(values), 0, values)
    low_bits = np.fmod(np.abs(np.where(np.isinf(values), 0, values)), 2.0**64).astype(np.uint64)
    low_bits = np.where(values < 0, -low_bits, low_bits).astype(np.int64)
    limited = saturates | np.isinf(values)
    return np.where(limited & (values >= most), most, np.where(limited & (values <= least), least, low_bits))


def hybrid(values, source):
    """Away from 1, HiFloat8 rounds up if the part that is cut off reaches a threshold in the source's last bits."""
    below, above, _ = neighbours(values, "hifloat8_t")
    size, bits = np.abs(values), values.astype(Kind(source).dtype).view(f"u{Kind(source).dtype.itemsize}")
    threshold = (bits % 2 * 2 + 1) / 4 if source == "half" else bits % 2**14 / 2**14
    far = np.where(((size - below) / (above - below) >= threshold) & (size >= 2**-23), above, below)
    far = np.copysign(np.where(far > largest("hifloat8_t"), np.inf, far), values)
    return np.where((size < 2**-3) | (size >= 2**4), far, to_format(values, "hifloat8_t", "ROUND"))


def to_floats(cast, values, saturates, keeps_nan):
    name = cast.target.name
    if name == "fp8_e8m0_t":
        return values.astype("float32").view("uint32") >> 23 & 255
    rounded = (
        hybrid(values, cast.source.name)
        if cast.rounding == "HYBRID"
        else to_format(values, name, cast.rounding or "RINT")
    )
    kept = np.isnan(rounded) & keeps_nan & name.startswith("fp8")
    rounded = saturated(rounded, name, (saturates | name.startswith("fp4")) & ~kept)
    if name in FLOATS:
        return rounded
    if name == "fp8_e4m3fn_t":  # it has no infinity
        rounded = np.where(np.isinf(rounded), np.nan, rounded)
    if name == "hifloat8_t":  # it has one zero
        rounded = rounded + 0.0
    keys, wanted = (np.where(np.isnan(each), np.nan, each).view("int64") for each in (VALUES[name], rounded))
    order = np.argsort(keys)
    return order[np.searchsorted(keys[order], wanted)]


def reference(cast, rounds, elements=None):
    source, target, rows = cast.source, cast.target, len(rounds.a)
    elements, on = rounds.a if elements is None else elements, rounds.on
    to_integer = "int" in target.name
    saturates = np.where(
        rounds.is_global, ~rounds.wraps if to_integer else rounds.saturates_floats, cast.saturation == "SAT"
    )
    if cast.saturation == "UNKNOWN":
        saturates = np.full_like(saturates, (source.name, target.name) == ("int16_t", "uint32_t"))

    if "4x2" in source.name:
        pairs, on = elements[:, cast.place :: 4], on[:, cast.place :: 4].repeat(2, 1)
        elements = np.stack([pairs & 15, pairs >> 4], -1).reshape(rows, -1)
    elif source.lanes > target.lanes:
        elements, on = (each[:, cast.place :: source.lanes // target.lanes] for each in (elements, on))
    if source.name in (*SMALL_FLOATS, "int4x2_t"):
        # The vendor only moves the bits of an e8m0, so its least value becomes 0.
        elements = np.where((elements == 0) & (source.name == "fp8_e8m0_t"), 0, VALUES[source.name][elements])
    values = elements.astype(np.longdouble if source.name == "int64_t" else float)

    if to_integer:
        results = to_integers(
            values if source.name in INTEGERS else to_whole(values, cast.rounding or "RINT"), target.name, saturates
        )
    else:
        results = to_floats(cast, values, saturates, rounds.keeps_nan)
    if "4x2" in target.name:
        results, on = results[:, ::2] & 15 | (results[:, 1::2] & 15) << 4, on[:, ::2]
    register = np.zeros((rows, target.lanes), target.dtype)
    spacing = target.lanes // results.shape[1]
    register[:, cast.place % spacing :: spacing] = np.where(on, results, 0).astype(target.dtype)
    if cast.merging:  # by a second instruction, in which the mask picks the target's lanes
        register = np.where(rounds.mask("m", target.lane_bytes), register, target.read(rounds.records["t"]))
    return {"t": (target, register)}


def near_boundaries(cast, rng, a, b):
    """Half of the later sources are values of the target, ties between two, and their neighbours."""
    count, name = a.size, cast.target.name
    if name == "float" and cast.source.name in ("int32_t", "int64_t"):
        ties = (rng.integers(2**24, 2**25, a.shape) | 1) << rng.integers(0, 8 * a.itemsize - 25, a.shape)
        a[-6:] = (ties * rng.choice([-1, 1], a.shape))[-6:]
    if cast.source.name not in FLOATS or name not in VALUES or name == "int4x2_t":
        return a, b
    near = rng.choice(VALUES[name][np.isfinite(VALUES[name])], count)
    near[:8] = largest(name)
    below, above, _ = neighbours(near, name)
    with np.errstate(over="ignore"):
        chosen = np.copysign(below + (above - below) * rng.choice([0, 0.5, 0.5, 0.3], count), near).astype(a.dtype)
    bits = chosen.view(f"i{a.itemsize}") + rng.integers(-1, 2, count).astype(f"i{a.itemsize}")
    replaced = (np.arange(count) >= 256) & (rng.random(count) < 0.6)
    return np.where(replaced, rng.permutation(bits).view(a.dtype), a.ravel()).reshape(a.shape), b


def case_of(cast, layout):
    mode, rounding = "MERGING" if cast.merging else "ZEROING", f"CAST_{cast.rounding}" if cast.rounding else "UNKNOWN"
    statement = (
        f"static constexpr CastTrait trait{{RegLayout::{layout}, SatMode::{cast.saturation}, {mode}, "
        f"RoundMode::{rounding}}}; "
        f"Cast<{cast.target.name}, {cast.source.name}, trait>(t({cast.target}), a({cast.source}), m)"
    )
    return Case("Cast", statement, cast.source, partial(reference, cast), prepare=partial(near_boundaries, cast))


def muls_cast(place, rounds):
    cast = Cast(Kind("float"), Kind("half"), place, "NO_SAT", "ROUND")
    return reference(cast, rounds, rounds.a * rounds.scalar)


def cases():
    for source_name, target_names, roundings, has_saturation in CASTS:
        saturations = ("NO_SAT", "SAT") if has_saturation else ("UNKNOWN",)
        for target_name in target_names.split():
            source, target, names = Kind(source_name), Kind(target_name), source_name + target_name
            places = 4 if "4x2" in names else max(source.lanes, target.lanes) // min(source.lanes, target.lanes)
            layouts = LAYOUTS[:places] if places > 1 else ("UNKNOWN",)
            for (place, layout), saturation, rounding in product(enumerate(layouts), saturations, roundings):
                yield case_of(Cast(source, target, place, saturation, rounding), layout)
            if "4x2" not in names:  # the vendor's headers take MERGING, and real operators use it
                yield case_of(Cast(source, target, 0, saturations[0], roundings[0], merging=True), layouts[0])
            if "64" in names:
                pair = [Kind(name, 1 + ("64" in name)) for name in (source_name, target_name)]
                for saturation, rounding in product(saturations, roundings):
                    yield case_of(Cast(*pair, 0, saturation, rounding), "ZERO")
                yield case_of(Cast(*pair, 0, saturations[0], roundings[0], merging=True), "ZERO")
    for name, place in product(("MulsCast", "FusedMulsCast"), (0, 1)):
        statement = f"{name}<half, float, float, RegLayout::{LAYOUTS[place]}>(t(One<half>), a(One<float>), s(float), m)"
        yield Case("MulsCast", statement, Kind("float"), partial(muls_cast, place))
