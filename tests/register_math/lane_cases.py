"""The calls that combine, fill and move lanes, with the types and modes of the vendor's page for each."""

from functools import partial
from itertools import product

import numpy as np

from .arithmetic_cases import HALF_AND_FLOAT, REAL, WIDE, extreme, wide
from .kinds import COMPLEX, INTEGERS, SMALL_FLOATS, Kind, kinds, saturated
from .rounds import Case

PARTS = ("LOWEST", "HIGHEST")


def padded(kind, elements):
    return kind, np.pad(elements, ((0, 0), (0, kind.lanes - elements.shape[1])))


def sum_kind(kind):
    return Kind(kind.name.replace("16", "32"), kind.registers)


def saturated_halves(rounds, elements):
    return (
        saturated(elements, "half", rounds.saturates_floats).astype("float16")
        if rounds.kind.name == "half"
        else elements
    )


def reduction(how, group, rounds):
    """`group` is how many lanes give one result. A sum is a tree of adjacent pairs."""
    kind, rows = rounds.kind, len(rounds.a)
    if how == "SUM":
        sums = np.where(rounds.on, rounds.a, 0).astype(sum_kind(kind).dtype)
        while sums.shape[1] > kind.lanes // group:
            sums = saturated_halves(rounds, sums[:, ::2] + sums[:, 1::2])
        return {"t": padded(sum_kind(kind), sums)}
    ends = (-np.inf, np.inf) if kind.dtype.kind == "f" else (np.iinfo(kind.dtype).min, np.iinfo(kind.dtype).max)
    found = np.where(rounds.on, rounds.a, ends[how == "MIN"])
    while found.shape[1] > kind.lanes // group:
        found = extreme(np.maximum if how == "MAX" else np.minimum, found[:, ::2], found[:, 1::2])
    results = saturated_halves(rounds, found)
    if group == kind.lanes:
        holds = (rounds.a == found) & (np.signbit(wide(rounds.a)) == np.signbit(wide(found))) | np.isnan(rounds.a)
        index = np.argmax(holds & rounds.on, 1).astype(f"u{kind.dtype.itemsize}").view(kind.dtype)
        results = np.c_[results, index.reshape(rows, 1)]
    return {"t": padded(kind, results)}


def mostly_finite(rng, a, b):
    """So that few results are NaN. One round has only zeros of both signs, and one has ties."""
    if a.dtype.kind == "f":
        a[3:] = rng.normal(0, 100, a[3:].shape)
        a[4] = rng.choice([0.0, -0.0], a[4].shape)
        a[6], a[7, 9] = np.round(a[6] / 150), np.nan
    return a, b


def reduction_cases():
    for how in ("SUM", "MAX", "MIN"):
        for name, older, types in (
            ("Reduce", f"Reduce{how.title()}", (*WIDE, *HALF_AND_FLOAT)),
            ("ReduceDataBlock", f"Reduce{how.title()}WithDataBlock", (*WIDE[:4], *HALF_AND_FLOAT)),
        ):
            for k, spelling in product(kinds(*types), (f"{name}<ReduceType::{how}>", older)):
                statement = f"{spelling}(t({sum_kind(k) if how == 'SUM' else k}), a({k}), m)"
                reference = partial(reduction, how, k.lanes if name == "Reduce" else k.lanes // 8)
                yield Case(name, statement, k, reference, prepare=mostly_finite)
    for k, spelling in product(kinds(*HALF_AND_FLOAT), ("PairReduceElem<PairReduce::SUM>", "PairReduceSum")):
        yield Case("PairReduceElem", f"{spelling}(t({k}), a({k}), m)", k, partial(reduction, "SUM", 2))
    for half, how in product((0, 1), ("FREQUENCY", "ACCUMULATE")):
        modes = f"HistogramsBinType::BIN{half}, HistogramsType::{how}"
        statement = f"Histograms<uint8_t, uint16_t, {modes}>(t(One<uint16_t>), a(One<uint8_t>), m)"
        yield Case("Histograms", statement, Kind("uint8_t"), partial(histogram, half, how))


def histogram(half, how, rounds):
    counts = np.array([np.bincount(row[on], minlength=256) for row, on in zip(rounds.a, rounds.on, strict=True)])
    counts = (counts.cumsum(1) if how == "ACCUMULATE" else counts)[:, 128 * half : 128 * half + 128]
    return {"t": (Kind("uint16_t"), Kind("uint16_t").read(rounds.records["t"]) + counts.astype("uint16"))}


def whole(rounds, elements):
    return {"t": (rounds.kind, np.broadcast_to(elements, rounds.a.shape))}


def arange(order, rounds):
    steps = np.arange(rounds.kind.lanes).astype(rounds.kind.dtype)
    return whole(rounds, saturated_halves(rounds, rounds.scalar + steps[:: 1 if order == "INCREASE" else -1]))


def filling_cases():
    for k in kinds("bool", *REAL, *SMALL_FLOATS, *COMPLEX):
        yield Case("Duplicate", f"Duplicate(t({k}), s({k.name}))", k, lambda r: whole(r, r.scalar))
        for mode in ("ZEROING", "MERGING"):
            statement = f"Duplicate<{k.name}, {mode}>(t({k}), s({k.name}), m)"
            yield Case("Duplicate", statement, k, lambda r, mode=mode: r.masked(r.scalar, mode))
            statement = f"Duplicate<{k.name}, HighLowPart::LOWEST, {mode}>(t({k}), a({k}), m)"
            yield Case("Duplicate", statement, k, lambda r, mode=mode: r.masked(r.a[:, :1], mode))
    for k in kinds("half", "int64_t"):
        statement = f"Duplicate<{k.name}, HighLowPart::HIGHEST>(t({k}), a({k}), m)"
        yield Case("Duplicate", statement, k, lambda r: r.masked(r.a[:, -1:]))
    for k, order in product(kinds(*INTEGERS[::2], *HALF_AND_FLOAT), ("INCREASE", "DECREASE")):
        statement = f"Arange<{k.name}, IndexOrder::{order}_ORDER>(t({k}), s({k.name}))"
        yield Case("Arange", statement, k, partial(arange, order))


def interleave(name, rounds):
    if name == "Interleave":
        first, second = np.split(np.stack([rounds.a, rounds.b], -1).reshape(len(rounds.a), -1), 2, 1)
    else:
        first, second = (np.concatenate([rounds.a, rounds.b], 1)[:, start::2] for start in (0, 1))
    return {"t": (rounds.kind, first), "u": (rounds.kind, second)}


def pack(target, part, rounds):
    halves = rounds.a.astype(target.dtype)
    return {"t": padded(target, np.c_[0 * halves, halves] if part == "HIGHEST" else halves)}


def unpack(target, part, rounds):
    return {"t": (target, (rounds.a[:, -target.lanes :] if part == "HIGHEST" else rounds.a[:, : target.lanes]))}


def squeeze(rounds):
    order = np.argsort(~rounds.on, 1, kind="stable")
    return whole(rounds, np.take_along_axis(np.where(rounds.on, rounds.a, 0), order, 1))


def gather(rounds):
    indices = rounds.b.view(f"u{rounds.b.itemsize}").astype(int) % rounds.kind.lanes
    return whole(rounds, np.take_along_axis(rounds.a, indices, 1))


def moving_cases():
    for k in kinds("bool", *REAL):
        yield Case("Select", f"Select(t({k}), a({k}), b({k}), m)", k, lambda r: whole(r, np.where(r.on, r.a, r.b)))
        for name in ("Move", "Copy")[: 2 if k.name == "float" else 1]:
            yield Case("Move", f"{name}(t({k}), a({k}))", k, lambda r: whole(r, r.a))
            yield Case("Move", f"{name}<{k.name}, MERGING>(t({k}), a({k}), m)", k, lambda r: r.masked(r.a, "MERGING"))
        for name in ("Interleave", "DeInterleave") if k.lane_bytes < 8 else ():
            yield Case(name, f"{name}(t({k}), u({k}), a({k}), b({k}))", k, partial(interleave, name))
    for k, part in product(kinds(*WIDE), PARTS):
        if k.registers == 1 or part == "LOWEST":
            bits, sign = 4 * k.dtype.itemsize, "u" * k.name.startswith("u")
            packed, narrow = Kind(f"uint{bits}_t"), Kind(f"{sign}int{bits}_t")
            statement = f"Pack<{packed.name}, {k.name}, HighLowPart::{part}>(t({packed}), a({k}))"
            yield Case("Pack", statement, k, partial(pack, packed, part))
            statement = f"UnPack<{k.name}, {narrow.name}, HighLowPart::{part}>(t({k}), a({narrow}))"
            yield Case("UnPack", statement, narrow, partial(unpack, k, part))
    for k in kinds(*INTEGERS[:6], *HALF_AND_FLOAT):
        yield Case("Squeeze", f"GatherMask(t({k}), a({k}), m)", k, squeeze)
        for mode in ("NO_STORE_REG", "STORE_REG"):
            yield Case("Squeeze", f"Squeeze<{k.name}, Reg::GatherMaskMode::{mode}>(t({k}), a({k}), m)", k, squeeze)
    for k, name in product(kinds(*INTEGERS[:6]), ("Unsqueeze", "PrefixSum")):
        yield Case("Unsqueeze", f"{name}(t({k}), m)", k, lambda r: whole(r, (r.on.cumsum(1) - r.on).astype(r.a.dtype)))
    for k in kinds("bool", *INTEGERS[:6], "half", "bfloat16_t", "float", "complex32", *SMALL_FLOATS, "int4x2_t"):
        if k.registers == 1:
            yield Case("Gather", f"Gather(t({k}), a({k}), b(One<uint{8 * k.lane_bytes}_t>))", k, gather)


def cases():
    for each in (reduction_cases, filling_cases, moving_cases):
        yield from each()
