"""A case is one statement and its reference. It runs for several rounds of values, masks and control bits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import ml_dtypes
import numpy as np

from .kinds import COMPLEX, FLOATS, Kind

RECORD = np.dtype(  # as in bench.h
    [
        *((name, "u1", 512) for name in "tuab"),
        *((name, "u1", 32) for name in "mcp"),
        ("scalar", "u1", 8),
        ("statement", "u4"),
        ("control", "u1", 5),
        ("target", "u1"),
        ("padding", "u1", 14),
    ]
)
# Bits 48, 50, 53, 59 and 60 of the control register: as a kernel starts, without the global mode, and the others.
AT_START, OWN_MODE, SATURATING, KEEPING_NAN = (1, 0, 0, 0, 1), (0, 0, 0, 1, 0), (0, 0, 1, 1, 1), (0, 1, 0, 0, 1)
CONTROLS = np.array([AT_START, OWN_MODE, SATURATING, KEEPING_NAN, *[AT_START, OWN_MODE] * 5, SATURATING, AT_START])
ROUNDS = len(CONTROLS)


@dataclass(frozen=True)
class Case:
    call: str  # in its new spelling
    statement: str
    kind: Kind  # of the sources
    reference: Callable  # from Rounds to {register: (Kind, elements)}, or for the mask {"p": lanes}
    ulps: int = 0
    prepare: Callable | None = None  # from a generator and the sources `a` and `b` to better ones


def special_values(name):
    if name in FLOATS:
        info = ml_dtypes.finfo(Kind(name).dtype)
        positive = np.array([0, 1, 2.5, np.inf, info.max, info.smallest_normal, info.smallest_subnormal], float)
        return np.r_[positive, -positive, np.nan, 0.5].astype(Kind(name).dtype)
    info = np.iinfo(Kind(name).dtype)
    bits = [0, 1, 2, 7, -1, -2, -9, 127, 128, 256, info.min, info.min + 1, info.max, info.max - 1, info.max // 2, -129]
    return np.array([each % 2**64 for each in bits], np.uint64).astype(info.dtype)


@cache
def samples(kind, role):
    """Elements for all rounds. In the first ones, the special values of roles 0 and 1 meet in every pair."""
    rng = np.random.default_rng(role)
    if kind.name in COMPLEX:
        parts = rng.normal(0, 3, (2, ROUNDS, kind.lanes))
        return kind.of_parts(*np.where(rng.random(parts.shape) < 0.2, 0, parts))
    count = ROUNDS * kind.lanes
    elements = rng.integers(0, 256, count * kind.dtype.itemsize, np.uint8).view(kind.dtype)
    if kind.name in FLOATS:
        ordinary = rng.normal(0, 1, count) * rng.choice([0.01, 1, 4, 30, 300, 3e4, 3e9], count)
        with np.errstate(over="ignore"):
            ordinary = np.where(rng.random(count) < 0.3, np.round(ordinary * 4) / 4, ordinary).astype(kind.dtype)
        elements = np.where(rng.random(count) < 0.85, ordinary, elements)
    elif kind.name == "bool":
        return (elements & 1).reshape(ROUNDS, -1)
    elif "int" in kind.name and kind.name != "int4x2_t":
        elements = elements >> rng.integers(0, 8 * kind.dtype.itemsize, count).astype(kind.dtype) * (
            np.arange(count) % 3 > 0
        )
    else:
        return elements.reshape(ROUNDS, -1)
    special = special_values(kind.name)
    elements[:256] = special[(np.arange(256) + np.arange(256) // 16 * role) % 16]
    return elements.reshape(ROUNDS, -1)


@cache
def _common_records():
    """The first rounds have every lane on. The bits of the others are random, also those that no lane obeys."""
    records = np.random.default_rng(5).integers(0, 256, (ROUNDS, RECORD.itemsize), np.uint8).view(RECORD)[:, 0]
    records["m"][:8] = 255
    records["m"][-2:] = [np.packbits(np.arange(256) < 88, bitorder="little"), np.zeros(32)]
    records["control"], records["target"] = CONTROLS, 0
    return records


def records_for(case, number):
    records, kind = _common_records().copy(), case.kind
    first, second = samples(kind, 0), samples(kind, 1)
    if case.prepare:
        first, second = case.prepare(np.random.default_rng(number), first.copy(), second.copy())
    for name, elements in (("a", first), ("b", second), ("t", samples(kind, 2))):
        kind.write(records[name], elements)
    scalars = np.ascontiguousarray(second[np.arange(ROUNDS), (np.arange(ROUNDS) * 5 + number) % kind.lanes])
    records["scalar"][:, : kind.dtype.itemsize] = scalars.view(np.uint8).reshape(ROUNDS, -1)
    records["statement"] = number
    return records


class Rounds:
    """What a case's statement is given."""

    def __init__(self, records, kind):
        self.records, self.kind = records, kind
        self.a, self.b, self.t = (kind.read(records[name]) for name in "abt")
        self.scalar = records["scalar"].copy().view(kind.dtype)[:, :1]
        self.on = self.mask("m")
        infinite, self.keeps_nan, self.saturates_integers, self.wraps, self.is_global = (
            records["control"].T[..., None] > 0
        )
        self.saturates_floats = self.is_global & ~infinite

    def mask(self, name, lane_bytes=None):
        return (
            np.unpackbits(self.records[name], axis=1, bitorder="little")[:, :: lane_bytes or self.kind.lane_bytes] > 0
        )

    def masked(self, elements, mode="ZEROING"):
        kept = self.t if mode == "MERGING" else np.zeros_like(self.t)
        return {"t": (self.kind, np.where(self.on, elements.astype(self.kind.dtype), kept))}


def differences(kind, found, expected, ulps):
    """Where two arrays differ. The sign of a zero counts."""
    if found.tobytes() == expected.tobytes():
        return np.zeros(found.shape, bool)
    found, expected = kind.values(found), kind.values(expected)
    if found.dtype.kind != "f":
        return found != expected
    same = (found == expected) & (np.signbit(found) == np.signbit(expected)) | np.isnan(found) & np.isnan(expected)
    return ~(same | (found != expected) & (np.abs(found - expected) <= ulps * np.spacing(np.abs(expected))))


def faults(case, before, after):
    """A line for each register or mask that is not as the reference says. The others must be unchanged."""
    with np.errstate(all="ignore"):
        expected, rounds = before.copy(), Rounds(before, case.kind)
        results = case.reference(rounds)
        if "p" in results:
            bits = np.zeros((ROUNDS, 256), bool)
            bits[:, :: case.kind.lane_bytes] = results.pop("p")
            expected["p"] = np.packbits(bits, axis=1, bitorder="little")
        for name, (kind, elements) in results.items():
            found = kind.read(after[name])
            wrong = differences(kind, found, np.ascontiguousarray(elements, kind.dtype), case.ulps)
            if wrong.any():
                turn, lane = np.argwhere(wrong)[0]
                shown = [
                    each[turn, lane * each.shape[1] // wrong.shape[1]] for each in (found, elements, rounds.a, rounds.b)
                ]
                yield f"{case.statement}: round {turn}, lane {lane} of {name}: found, expected, a, b = {shown}"
            kind.write(expected[name], found)
    yield from (f"{case.statement}: {name} is wrong" for name in "tuabp" if (expected[name] != after[name]).any())
