"""The values of a table as people read them."""

from numbers import Integral

from mhclab.units import format_bytes


def format_quantity(column: str, value: float) -> str:
    """In KiB or MiB if the column's name ends in "bytes". Else integers are exact, and the rest have four digits."""
    if column.endswith("bytes"):
        return format_bytes(value)
    if isinstance(value, Integral):
        return str(value)
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def format_percent(fraction: float) -> str:
    """0.253 → "25 %", and 0.0253 → "2.5 %"."""
    return "0 %" if abs(fraction) < 0.0005 else f"{100 * fraction:.{1 if abs(fraction) < 0.0995 else 0}f} %"
