"""The figures of the matmul studies."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from mhclab.views import style
from mhclab.views.curves import times
from mhclab.views.maps import category_map


def across_the_limit(table: pd.DataFrame, limit: int) -> list[Axes]:
    """Time against k, in a panel for each pair of layouts."""
    groups = list(table.groupby(["layout_a", "layout_b"], sort=False))
    panels = style.panels(len(groups), (12, 3.8), sharey=True)
    for ax, ((layout_a, layout_b), rows) in zip(panels, groups, strict=True):
        times(rows, "k", "variant", upstream=limit, log=False, title=f"A {layout_a}, B {layout_b}", ax=ax)
        ax.xaxis.set_major_locator(FixedLocator([rows.k.min(), limit, rows.k.max()]))
        ax.legend().remove()
        style.stamp(ax, "")
    panels[0].set(ylim=0, ylabel=f"time at m = {table.m.iloc[0]}, n = {table.n.iloc[0]}")
    panels[-1].legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    style.stamp(panels[-1], table)
    return panels


def longer_strides(table: pd.DataFrame, limit: int, ax: Axes | None = None) -> Axes:
    ax = times(table, "stride_a", "rows", upstream=limit, log=False, title="One product, longer strides", ax=ax)
    ax.set(xlabel="stride of A and B, in elements", ylim=(0, 1.1 * table.time_us.max()))
    return ax


def reset_costs(costs: pd.DataFrame, source: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A point for each shape: its time with the reset tile over its time with the balanced one."""
    cases = pd.Series([f"A {row.layout_a}, B {row.layout_b}, long {row.crossing}" for row in costs.itertuples()])
    label = "time with the reset tile / time with the balanced tile"
    ax = _ratios(style.axes(ax, (8.4, 4.4)), cases, sorted(set(cases)), costs[["unpadded", "as upstream pads"]], label)
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    ax.set_title("What the reset costs", loc="left", fontweight="bold")
    style.stamp(ax, source)
    return ax


def selection_maps(
    decided: pd.DataFrame, x: str, y: str, title: str, kernels: Sequence[str], paddings: Sequence[str]
) -> list[Axes]:
    """The kernel and the padding that the rule picks, side by side."""
    panels = style.panels(2, (12, 4))
    for ax, field, order in zip(panels, ("kernel", "padded"), (kernels, paddings), strict=True):
        category_map(decided, x, y, field, order=order, title=title if field == "kernel" else "Its padding", ax=ax)
        style.stamp(ax, "upstream's rule; nothing is timed")
    return panels


def padding_costs(table: pd.DataFrame) -> list[Axes]:
    """Upstream's estimate of each padding beside its time, with a ring around the one that upstream chose."""
    panels = style.panels(2, sharey=True)
    shape = f"n = {table.n.iloc[0]}, k = {table.k.iloc[0]}"
    titles = {"estimate_us": "Upstream's estimate of the loads", "time_us": f"The kernel's time, {shape}"}
    chosen = table[table.chose]
    for ax, (y, title) in zip(panels, titles.items(), strict=True):
        times(table, "m", "variant", y=y, title=title, ax=ax)
        ax.scatter(
            chosen.m,
            chosen[y],
            s=130,
            facecolors="none",
            edgecolors=style.UPSTREAM,
            label="upstream's choice",
            zorder=3,
        )
        ax.legend(title="padded")
    panels[0].set_ylabel("time")
    style.stamp(panels[0], "upstream's rule; nothing is timed")
    return panels


def selection_losses(lost: pd.DataFrame, kernels: Sequence[str], source: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A point for each shape: the time of upstream's plan over that of the best forced one."""
    order = [kernel for kernel in kernels if kernel in set(lost.kernel)]
    ax = _ratios(style.axes(ax), lost.kernel, order, lost[["ratio"]], "time of upstream's plan / time of the best plan")
    ax.set_ylabel("upstream's kernel")
    ax.set_title("What upstream's choice loses", loc="left", fontweight="bold")
    style.stamp(ax, source)
    return ax


def _ratios(ax: Axes, groups: pd.Series, order: Sequence[str], ratios: pd.DataFrame, label: str) -> Axes:
    """A band for each group, in which each shape has a height of its own, so that equal ratios can be counted."""
    place = (groups.groupby(groups).cumcount() + 0.5) / groups.map(groups.value_counts())
    heights = groups.map(list(order).index) + 0.7 * (place - 0.5)
    for name, colour, marker in zip(ratios, style.PALETTE, "oX", strict=False):
        ax.scatter(ratios[name], heights, s=26, color=colour, marker=marker, linewidths=0, label=name, zorder=3)
    for band in range(0, len(order), 2):
        ax.axhspan(band - 0.5, band + 0.5, color="#8888", alpha=0.08, linewidth=0)
    ax.axvline(1, color=style.QUIET, linewidth=1)
    ax.set_yticks(range(len(order)), order)
    ax.grid(False, axis="y")
    ax.set(xscale="log", xlabel=label, ylim=(max(len(order), 1) - 0.5, -0.5))
    low, high = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(2) if high > 8 * low else MaxNLocator(8, steps=[1, 2, 5, 10]))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}×"))
    return ax
