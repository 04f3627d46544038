"""Values, tables and evidence as people read them: in a terminal, and as HTML for notebooks and reports.

In HTML, plain strings are always escaped; only `Markup` passes through.
"""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import TYPE_CHECKING

from markupsafe import Markup

if TYPE_CHECKING:
    import pandas as pd

# Colours are inherited or translucent, so that one style serves light and dark themes.
STYLE = Markup("""<style>
.mhclab { border: 1px solid #8884; border-radius: 6px; padding: .6em .9em; margin: .3em 0; width: fit-content;
  max-width: 100%; box-sizing: border-box; overflow-x: auto; line-height: 1.45 }
.mhclab header { display: flex; flex-wrap: wrap; gap: 0 2em; justify-content: space-between; margin-bottom: .3em }
.mhclab .mhclab-aside { opacity: .7 }
.mhclab table { border-collapse: collapse; margin: .3em 0 !important; table-layout: auto !important; color: inherit }
.mhclab th, .mhclab td { text-align: left !important; padding: .15em .9em .15em .3em !important; vertical-align: top }
.mhclab tbody tr { background: none !important; border-top: 1px solid #8882 }
.mhclab p { margin: .3em 0 !important }
.mhclab mark { background: #0173b240; color: inherit; border-radius: 3px; padding: 0 .3em }
.mhclab .mhclab-warning { border-left: 3px solid #de8f05; padding-left: .6em }
</style>""")


def format_bytes(count: float) -> str:
    """4194304 → "4 MiB", to four significant digits."""
    for unit, scale in (("TiB", 2**40), ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if abs(count) >= scale:
            return f"{count / scale:.4g} {unit}"
    return f"{count:.4g} B"


def format_time(microseconds: float, digits: int = 3) -> str:
    """1500 → "1.5 ms", to that many significant digits."""
    for unit, scale in (("h", 3.6e9), ("min", 6e7), ("s", 1e6), ("ms", 1e3)):
        if microseconds >= (1 - 0.5 / 10**digits) * scale:
            return f"{microseconds / scale:.{digits}g} {unit}"
    return f"{microseconds:.{digits}g} µs"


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


def distinct(table: "pd.DataFrame", column: str) -> list[str]:
    """The values of a column that may be absent or blank, in order of appearance."""
    return [str(value) for value in table[column].dropna().unique() if value != ""] if column in table else []


def caveats(table: "pd.DataFrame") -> list[str]:
    """Each once. A row may have its device's, and after it its kernel's."""
    return list(dict.fromkeys(part for text in distinct(table, "caveat") for part in text.split("; ")))


def evidence(table: "pd.DataFrame") -> str:
    """As in "simulated on sim:Ascend910B2, cold cache", followed by any caveat that the rows carry."""
    text = " and ".join(distinct(table, "source")) or "source not stated"
    if devices := distinct(table, "device"):
        text += f" on {', '.join(devices)}"
    if caches := distinct(table, "cache"):
        text += f", {' and '.join(caches)} cache"
    return "; ".join([text, *caveats(table)])


def aligned(rows: Sequence[Sequence[object]]) -> str:
    """Rows of equal length, as lines with their columns aligned."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def tag(name: str, *children: object, css: str = "") -> Markup:
    opening = Markup('<{} class="mhclab-{}">').format(name, css) if css else Markup("<{}>").format(name)
    return opening + Markup().join(children) + Markup("</{}>").format(name)  # type: ignore[arg-type]


def html_table(rows: Iterable[Sequence[object]], header: Sequence[object] = ()) -> Markup:
    head = tag("thead", tag("tr", *(tag("th", cell) for cell in header))) if header else ""
    return tag("table", head, tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows)))


def html_warning(text: object) -> Markup:
    return tag("p", text, css="warning")


def html_card(title: object, *body: object, aside: object = "") -> Markup:
    """What every `_repr_html_` returns: a bold title, a quieter remark beside it, and the body."""
    header = tag("header", tag("b", title), tag("span", aside, css="aside"))
    return STYLE + Markup('<div class="mhclab">{}{}</div>').format(header, Markup().join(body))  # type: ignore[arg-type]
