"""The types that a register holds, as NumPy sees them, and rounding to them by a table of their values."""

from dataclasses import dataclass
from functools import cache

import ml_dtypes
import numpy as np

DTYPES = {f"{sign}int{bits}_t": f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")}
INTEGERS = tuple(DTYPES)
FLOATS = ("half", "bfloat16_t", "float")
COMPLEX = {"complex32": "float16", "complex64": "float32"}
DTYPES |= {"half": "float16", "bfloat16_t": ml_dtypes.bfloat16, "float": "float32", "bool": "uint8"}
DTYPES |= {"complex32": "uint32", "complex64": "uint64"}  # see Kind.parts


def hifloat8(code):
    """From the table of the format in the vendor's manual."""
    sign, bits = (-1) ** (code >> 7), f"{code & 127:07b}"
    if bits in ("0000000", "1101111"):
        return sign * np.inf if "1" in bits else np.nan if code else 0.0
    if bits.startswith("0000"):
        return sign * 2.0 ** (int(bits, 2) - 23)
    prefixes = {"0001": 0, "001": 1, "01": 2, "10": 3, "11": 4}
    rest, width = next((bits[len(start) :], width) for start, width in prefixes.items() if bits.startswith(start))
    exponent = (-1) ** int(rest[0]) * int("1" + rest[1:width], 2) if width else 0
    return sign * 2.0**exponent * (1 + int(rest[width:], 2) / 2 ** len(rest[width:]))


def _all_codes(dtype, count=256):
    return np.arange(count).astype(f"u{np.dtype(dtype).itemsize}").view(dtype).astype(np.float32).astype(float)


with np.errstate(invalid="ignore"):
    VALUES = {  # of each code
        "fp8_e4m3fn_t": _all_codes(ml_dtypes.float8_e4m3fn),
        "fp8_e5m2_t": _all_codes(ml_dtypes.float8_e5m2),
        "fp8_e8m0_t": _all_codes(ml_dtypes.float8_e8m0fnu),
        "hifloat8_t": np.array([hifloat8(code) for code in range(256)]),
        "fp4x2_e2m1_t": _all_codes(ml_dtypes.float4_e2m1fn, 16),
        "fp4x2_e1m2_t": np.r_[np.arange(8) / 4, -(np.arange(8) / 4)],
        "int4x2_t": np.r_[0:8, -8:0],
        "half": _all_codes("float16", 2**16),
        "bfloat16_t": _all_codes(ml_dtypes.bfloat16, 2**16),
    }
SMALL_FLOATS = tuple(VALUES)[:6]


@dataclass(frozen=True)
class Kind:
    """A register of one type, or a pair. Arrays have a row for each round."""

    name: str
    registers: int = 1

    def __str__(self):
        return f"{'One' if self.registers == 1 else 'Two'}<{self.name}>"

    @property
    def dtype(self):
        return np.dtype(DTYPES.get(self.name, "uint8"))

    @property
    def lane_bytes(self):
        return self.dtype.itemsize // self.registers

    @property
    def lanes(self):
        return 256 // self.lane_bytes

    def read(self, pair_bytes):
        """A pair has the low halves of its elements, and then the high halves."""
        planes = pair_bytes.reshape(-1, 2, self.lanes, self.lane_bytes)[:, : self.registers]
        return planes.transpose(0, 2, 1, 3).reshape(len(planes), -1).copy().view(self.dtype)

    def write(self, pair_bytes, elements):
        planes = np.ascontiguousarray(elements).view(np.uint8).reshape(-1, self.lanes, self.registers, self.lane_bytes)
        pair_bytes[:, : 256 * self.registers] = planes.transpose(0, 2, 1, 3).reshape(len(planes), -1)

    def parts(self, elements):
        """The real and the imaginary parts of complex elements."""
        both = np.ascontiguousarray(elements).view(COMPLEX[self.name])
        return both[:, ::2], both[:, 1::2]

    def of_parts(self, real, imaginary):
        both = np.stack([real, imaginary], -1).astype(COMPLEX[self.name])
        return both.reshape(len(both), -1).view(self.dtype)

    def values(self, elements):
        """What is compared: numbers in which all NaNs are alike."""
        if self.name in COMPLEX:
            return np.ascontiguousarray(elements).view(COMPLEX[self.name])
        if self.name in SMALL_FLOATS[:4]:
            return VALUES[self.name][elements]
        return elements.astype(np.float32) if self.name == "bfloat16_t" else elements


def kinds(*names):
    """A register of each type, and a pair too of those that can be one."""
    return [Kind(name, count) for name in names for count in (1, 2) if count == 1 or "64" in name or name in COMPLEX]


@cache
def _magnitudes(name):
    """A format's finite magnitudes in order, and one step more, which stands for overflow."""
    finite = np.unique(np.abs(VALUES[name][np.isfinite(VALUES[name])]))
    return np.r_[finite, 49152 if name == "hifloat8_t" else 2 * finite[-1] - finite[-2]]


def choose_neighbour(values, below, above, below_is_odd, mode):
    """Rounds by a RoundMode, given the magnitudes on both sides of each value's."""
    size = np.abs(values)
    past_middle, at_middle = size - below > above - size, size - below == above - size
    up = {
        "RINT": past_middle | at_middle & below_is_odd,
        "ROUND": past_middle | at_middle,
        "FLOOR": values < 0,
        "CEIL": values > 0,
        "TRUNC": False,
        "ODD": ~below_is_odd,
    }[mode.replace("NONE", "RINT")]
    return np.copysign(np.where(up & (size != below), above, below), values)


def to_whole(values, mode):
    below = np.floor(np.abs(values))
    return np.where(np.isfinite(values), choose_neighbour(values, below, below + 1, below % 2 == 1, mode), values)


def neighbours(values, name):
    """The magnitudes of the format on both sides of each value's, and whether the lower one is odd."""
    if name == "float":
        nearest = np.abs(values).astype(np.float32)
        below = np.where(nearest > np.abs(values), np.nextafter(nearest, np.float32(0)), nearest)
        return below, np.nextafter(below, np.float32(np.inf)), below.view(np.uint32) % 2 == 1
    table = _magnitudes(name)
    index = np.minimum(np.searchsorted(table, np.abs(values).astype(float), "right") - 1, len(table) - 2)
    return table[index], table[index + 1], index % 2 == 1


def largest(name):
    return float(np.finfo("float32").max) if name == "float" else _magnitudes(name)[-2]


def to_format(values, name, mode="RINT"):
    """The values, rounded once. Those that overflow become infinite."""
    rounded = choose_neighbour(values, *neighbours(values, name), mode).astype(float)
    rounded = np.where(np.abs(rounded) > largest(name), rounded * np.inf, rounded)
    return np.where(np.isfinite(values), rounded, values).astype(float)


def saturated(values, name, where):
    """Infinities become the largest values, and NaN becomes 0."""
    values = values.astype(float)
    return np.where(where, np.nan_to_num(values, nan=0, posinf=largest(name), neginf=-largest(name)), values)
