"""What all figures share: colours, axes with units, upstream's mark, and the source of the evidence."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, Literal

import matplotlib as mpl
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullLocator

from mhclab import heuristics
from mhclab.formatting import evidence, format_quantity, format_time

Which = Literal["x", "y"]

PALETTE: list[str] = sns.color_palette("colorblind").as_hex()
UPSTREAM = "#222222"  # always dashed, so that it needs no colour of its own
FOUND = PALETTE[2]
_SERIES = [PALETTE[index] for index in (0, 1, 4, 9, 3, 2, 7, 5, 8, 6)]  # the colour of what was found comes late
QUIET = "#666666"
SIZE = (7.2, 4.0)

# A figure brings its own white ground, so it reads alike in light and dark themes.
THEME: dict[Any, Any] = {
    **sns.axes_style("whitegrid"),
    **sns.plotting_context("notebook", font_scale=0.85),
    "axes.prop_cycle": cycler("color", PALETTE),
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "figure.constrained_layout.h_pad": 0.1,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.facecolor": "white",
    "figure.figsize": SIZE,
    "font.sans-serif": ["DejaVu Sans"],
    "grid.color": "#e6e6e6",
    "legend.framealpha": 0.9,
    "savefig.facecolor": "white",
    "xtick.bottom": True,
    "xtick.major.size": 3,
    "ytick.left": True,
    "ytick.major.size": 3,
}


def use() -> None:
    """Give every later figure this style. Without it, only the figures that mhclab creates have it."""
    mpl.rcParams.update(THEME)


def panels(count: int, size: tuple[float, float] | None = None, **sharing: Any) -> list[Axes]:
    """A new figure with a row of Axes. `sharing` is sharex or sharey."""
    with mpl.rc_context(THEME):
        _, row = plt.subplots(1, count, figsize=size or (3 + 4.2 * count, SIZE[1]), squeeze=False, **sharing)
    return list(row[0])


def axes(ax: Axes | None = None, size: tuple[float, float] = SIZE) -> Axes:
    """The Axes that the caller gave, or that of a new figure."""
    return panels(1, size)[0] if ax is None else ax


def colours(names: Sequence[Any]) -> dict[Any, str]:
    """A colour for each name. A built-in rule's label, such as a kernel's name, has the same one in every figure."""
    label_sets = [labels for rule in heuristics.RULES.values() for labels in rule.labels.values()]
    labels = max(label_sets, key=lambda labels: len(set(labels) & set(names)))
    fixed = dict(zip(labels, _SERIES, strict=False)) if set(labels) & set(names) else {}
    others = [name for name in names if name not in fixed]
    free = [colour for colour in _SERIES if colour not in fixed.values()]
    if len(others) > len(free):
        free = sns.color_palette("viridis", len(others)).as_hex()
    chosen = fixed | dict(zip(others, free, strict=False))
    return {name: chosen[name] for name in names}


def plain(text: object) -> str:
    """Text that Matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


class _BinaryTicks(Locator):
    """At most eight ticks: powers of two over a wide range, round numbers over a narrow one."""

    def __init__(self, in_bytes: bool) -> None:
        self.in_bytes = in_bytes

    def __call__(self) -> Any:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        if low > 0 and high >= 8 * low:
            first, last = math.ceil(math.log2(low)), math.floor(math.log2(high))
            step = 2 ** max(0, math.ceil(math.log2((last - first + 1) / 8)))
            return [2.0**power for power in range(first, last + 1) if power % step == 0]
        unit = 1024 ** int(math.log(max(high, 1), 1024)) if self.in_bytes else 1
        return [unit * tick for tick in MaxNLocator(6, integer=not self.in_bytes).tick_values(low / unit, high / unit)]


def _format_axis(ax: Axes, which: Which, label: str, locator: Locator, text: Callable[[float], str]) -> None:
    axis = ax.xaxis if which == "x" else ax.yaxis
    axis.set_major_locator(locator)
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: text(value)))
    axis.set_label_text(plain(label))


def size_axis(ax: Axes, which: Which, column: str, label: str | None = None, log: bool = True) -> None:
    """An axis of counts, or of KiB and MiB if the column's name ends in "bytes"."""
    if log:
        (ax.set_xscale if which == "x" else ax.set_yscale)("log", base=2)
    in_bytes = column.endswith("bytes")
    locator = _BinaryTicks(in_bytes) if log or in_bytes else MaxNLocator(7, integer=True)
    _format_axis(ax, which, label or column, locator, lambda value: format_quantity(column, value))


def time_axis(ax: Axes, which: Which = "y", label: str = "time", log: bool = True) -> None:
    """An axis of microseconds, labelled in µs, ms or s. Call it after drawing: the ticks suit the data's range."""
    low, high = ax.dataLim.intervalx if which == "x" else ax.dataLim.intervaly
    locator: Locator = MaxNLocator(6)
    if log:
        (ax.set_xscale if which == "x" else ax.set_yscale)("log")
        if high > 5 * low:
            locator = LogLocator(subs=(1,) if high > 500 * low else (1, 2, 5))
    _format_axis(ax, which, label, locator, lambda value: format_time(value, digits=5))


def mark_upstream(ax: Axes, value: float, label: str, which: Which = "x") -> None:
    """A dashed line at upstream's threshold. It joins the legend as "upstream: <label>"."""
    draw = ax.axvline if which == "x" else ax.axhline
    draw(value, color=UPSTREAM, linestyle="--", linewidth=1.3, label=plain(f"upstream: {label}"))


def mark_found(ax: Axes, value: float, label: str, low: float | None = None, high: float | None = None) -> None:
    """A solid line at the boundary that a run found, over its interval. It joins the legend as "found: <label>"."""
    ax.axvline(value, color=FOUND, linewidth=1.5, label=plain(f"found: {label}"))
    if low is not None and high is not None:
        ax.axvspan(low, high, color=FOUND, alpha=0.15, linewidth=0)


def stamp(ax: Axes, source: pd.DataFrame | str) -> None:
    """Write under the Axes where its numbers came from: a table's source, device and caveat, or the given text."""
    text = source if isinstance(source, str) else evidence(source)
    for earlier in [child for child in ax.texts if child.get_gid() == "stamp"]:
        earlier.remove()
    width = max(30, int(ax.bbox.width / ax.figure.dpi * 17))
    ax.annotate(
        plain(textwrap.fill(text, width)),
        xy=(1, 0),
        xycoords=("axes fraction", ax.xaxis.label),
        xytext=(0, -3),
        textcoords="offset points",
        ha="right",
        va="top",
        fontsize=8,
        color=QUIET,
        annotation_clip=False,
        gid="stamp",
    )
