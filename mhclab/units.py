"""Quantities as people read them."""


def format_bytes(count: float) -> str:
    """4194304 → "4 MiB", to four significant digits."""
    for unit, scale in (("TiB", 2**40), ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if abs(count) >= scale:
            return f"{count / scale:.4g} {unit}"
    return f"{count:.4g} B"


def format_time(microseconds: float) -> str:
    """1500 → "1.5 ms", to three significant digits."""
    for unit, scale in (("h", 3.6e9), ("min", 6e7), ("s", 1e6), ("ms", 1e3)):
        if microseconds >= 0.9995 * scale:
            return f"{microseconds / scale:.3g} {unit}"
    return f"{microseconds:.3g} µs"
