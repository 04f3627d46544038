"""Simulated times against measured ones."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from mhclab.views import style


def against_measured(rows: pd.DataFrame, title: str, evidence: str, ax: Axes | None = None) -> Axes:
    """Each row's simulated time as a multiple of its measured one, by origin. The band is a tenth either way."""
    ax = style.axes(ax, (9, 4.4))
    shown = rows.assign(ratio=rows.simulated_us / rows.time_us, origin=rows.origin.map(style.plain))
    origins = shown.origin.value_counts().index.tolist()  # the largest is drawn first, and so lies underneath
    ax.axhspan(0.9, 1.1, color=style.QUIET, alpha=0.15, linewidth=0, label="within 10 %")
    ax.axhline(1, color=style.QUIET, linewidth=1)
    shown = shown.sort_values("origin", key=lambda column: column.map(origins.index))
    order = {"hue_order": origins, "style_order": origins, "palette": sns.color_palette(style.PALETTE, len(origins))}
    sns.scatterplot(shown, x="time_us", y="ratio", hue="origin", style="origin", s=26, linewidth=0.3, ax=ax, **order)
    style.time_axis(ax, "x", "published time")
    ax.set_yscale("log")
    ax.set_yticks([0.25, 0.5, 0.75, 1, 1.5, 2, 3])
    ax.set_ylim(min(0.45, shown.ratio.min() / 1.1), max(2.1, shown.ratio.max() * 1.1))
    ax.yaxis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:g}×"), minor_locator=NullLocator())
    ax.set(ylabel="simulated ÷ published", title=title)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    style.stamp(ax, evidence)
    return ax
