"""Several ways of choosing a plan, compared over many shapes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from mhclab.views import style


def performance_profile(table: pd.DataFrame, by: str, ratio: str, title: str = "", ax: Axes | None = None) -> Axes:
    """For each value of `by`, the share of shapes whose time is within a factor of the best. Higher is better.

    `ratio` is a row's time over its shape's best. An infinite one, for a plan that cannot run, is never reached.
    """
    ax, rows = style.axes(ax, (6.4, 3.4)), table.dropna(subset=ratio)
    finite = rows[ratio][np.isfinite(rows[ratio])]
    low, high = min([1.0, *finite]), max([1.05, *finite]) * 1.02
    colours = iter((style.FOUND, *style.PALETTE[:2], *style.PALETTE[3:]))
    for name, of_one in rows.groupby(by, sort=False):
        ratios = np.sort(of_one[ratio][np.isfinite(of_one[ratio])])
        shares = np.append(np.arange(len(ratios) + 1), len(ratios)) / len(of_one)
        look = (
            {"color": style.UPSTREAM, "linestyle": "--", "zorder": 3}
            if name == "upstream"
            else {"color": next(colours)}
        )
        ax.step([low, *ratios, high], shares, where="post", label=style.plain(name), **look)
    ax.set(xscale="log", xlim=(low / high**0.01, high), ylim=(0, 1.03), title=style.plain(title))
    ax.set(xlabel="time, over that of the best plan", ylabel="shapes within it")
    ticks = LogLocator(subs=(1, 1.5, 2, 3, 5, 7)) if high > 3 else MaxNLocator(7, steps=[1, 2, 5, 10])
    ax.xaxis.set_major_locator(ticks)
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}×"))
    ax.yaxis.set_major_formatter(PercentFormatter(1, symbol=" %"))
    ax.legend(loc="lower right")
    return ax
