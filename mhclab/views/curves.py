"""Time against one quantity, with a line for each variant."""

from typing import TYPE_CHECKING

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from mhclab.arguments import refuse_unknown
from mhclab.quantities import format_quantity
from mhclab.views import style

if TYPE_CHECKING:
    from mhclab.fit.threshold_result import Threshold


def times(
    table: pd.DataFrame,
    x: str,
    variant: str | None = None,
    *,
    y: str = "time_us",
    upstream: float | None = None,
    found: "Threshold | float | None" = None,
    title: str | None = None,
    log: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a sweep. Where rows share an x, the line is their median and the band is their range."""
    refuse_unknown("the table has no column", filter(None, (x, y, variant)), list(map(str, table.columns)))
    ax = style.axes(ax)
    rows = table[table[y].notna()].reset_index(drop=True)
    if "status" in rows:
        rows = rows[rows["status"] == "ok"]
    names = None if variant is None else rows[variant].map(style.plain).astype(str)
    colours = {} if names is None else {"palette": sns.color_palette(style.PALETTE, names.nunique()), "markers": True}
    sns.lineplot(
        x=rows[x].astype(float),
        y=rows[y].astype(float),
        hue=names,
        style=names,
        dashes=False,
        estimator="median",
        errorbar=("pi", 100),
        markersize=5,
        ax=ax,
        **(colours or {"marker": "o", "color": style.PALETTE[0]}),
    )
    style.size_axis(ax, "x", x, log=log and bool((rows[x] > 0).all()))
    if y.endswith("_us"):
        style.time_axis(ax, label=y.removesuffix("_us").replace("_", " "), log=log)
    if upstream is not None:
        style.mark_upstream(ax, upstream, format_quantity(x, upstream))
    if (value := getattr(found, "value", found)) is not None:
        style.mark_found(
            ax, value, format_quantity(x, value), getattr(found, "low", None), getattr(found, "high", None)
        )
    if ax.get_legend_handles_labels()[0]:
        ax.legend()
    ax.set_title(style.plain(title or ""), loc="left", fontweight="bold")
    style.stamp(ax, table)
    return ax
