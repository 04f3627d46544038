"""Turning what users pass into checked values, with errors that name the argument."""

import operator
import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from fractions import Fraction
from typing import Any

LARGEST_SIZE = 2**62
_BYTE_UNITS = {"": 1, "b": 1, "kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}


def size(name: str, value: Any, least: int = 1, most: int = LARGEST_SIZE) -> int:
    """A whole number in a range. 4.0 is accepted, because tables with gaps hold their integers so."""
    if type(value) is not int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        elif type(value).__name__ == "bool" or not hasattr(value, "__index__"):
            raise TypeError(f"{name} must be a whole number, not {value!r}")
        value = operator.index(value)
    if not least <= value <= most:
        bound = f"at least {least}" if value < least else f"at most {most}"
        raise ValueError(f"{name} must be {bound}, not {value}")
    return value


def byte_count(name: str, value: Any, least: int = 0) -> int:
    """A number of bytes, given as a number or as text such as "4MiB"."""
    if isinstance(value, str):
        match = re.fullmatch(r"\s*(\d{1,20}(?:\.\d{1,20})?)\s*([a-z]*)\s*", value.lower())
        if not match or match[2] not in _BYTE_UNITS:
            raise ValueError(f"{name} must be a number of bytes, alone or with KiB, MiB or GiB, not {value!r}")
        exact = Fraction(match[1]) * _BYTE_UNITS[match[2]]
        if exact.denominator != 1:
            raise ValueError(f"{name} must be a whole number of bytes, not {value!r}")
        value = exact.numerator
    return size(name, value, least)


def flag(name: str, value: Any) -> bool:
    """True or false, also as 0 or 1 or as the text that a file or a command line holds."""
    text = str(value).strip().lower()
    if text in ("true", "yes", "1", "1.0"):
        return True
    if text in ("false", "no", "0", "0.0"):
        return False
    raise TypeError(f"{name} must be true or false, not {value!r}")


def suggestion(word: object, options: Iterable[str]) -> str:
    """The end of an error message: the nearest option if one is near, else all of them."""
    by_lower_case = {option.lower(): option for option in options}
    near = get_close_matches(str(word).lower(), by_lower_case, n=1)
    return f"did you mean {by_lower_case[near[0]]!r}?" if near else f"choose from {', '.join(by_lower_case.values())}"


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of `options`, whatever its case."""
    for option in options:
        if isinstance(value, str) and value.strip().lower() == option.lower():
            return option
    raise ValueError(f"{name} cannot be {value!r}: {suggestion(value, options)}")


def refuse_unknown(what: str, names: Iterable[str], known: Collection[str]) -> None:
    """Raise for the first name that is not known, as in "matmul has no argument 'kk': did you mean 'k'?"."""
    for name in names:
        if name not in known:
            raise TypeError(f"{what} {name!r}: {suggestion(name, known)}")
