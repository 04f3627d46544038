"""What each pipe of a few cores does, over time."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array

from mhclab.views import style

# In the order that data flows. The colour says the job, so that it means the same on both kinds of core.
LANES = {
    "S": ("scalar", "#949494"),
    "MTE2": ("copy in", style.PALETTE[0]),
    "MTE1": ("to L0", style.PALETTE[9]),
    "M": ("cube", style.PALETTE[1]),
    "V": ("vector", style.PALETTE[1]),
    "FIX": ("copy out", style.PALETTE[2]),
    "MTE3": ("copy out", style.PALETTE[2]),
}


def timeline(events: pd.DataFrame, title: str, evidence: str, ax: Axes | None = None, cores: int = 3) -> Axes:
    """Shows `cores` of those that work, evenly spread, and always the one that ends last. Paler is partly idle."""
    shown = events.merge(_some_cores(events, cores))
    lanes = shown[["unit", "core", "pipe"]].drop_duplicates()
    lanes = lanes.assign(order=lanes["pipe"].map(list(LANES).index)).sort_values(["unit", "core", "order"])
    first_of_core = ~lanes.duplicated(["unit", "core"]).to_numpy()
    lanes["y"] = np.cumsum(1 + 0.6 * first_of_core)
    shown = shown.merge(lanes)

    ax = style.axes(ax, (8.5, 1.5 + 0.2 * lanes.y.max()))
    left, right, low, high = shown.start_us, shown.end_us, shown.y - 0.4, shown.y + 0.4
    corners = np.array([[left, low], [right, low], [right, high], [left, high]]).transpose(2, 0, 1)
    colours = to_rgba_array([colour for _, colour in LANES.values()])[shown.order]
    colours[:, 3] = np.clip((shown.busy_us / (right - left)).fillna(1), 0.15, 1)
    seams = 0.4 if len(shown) < 40 * len(lanes) else 0  # between instructions, while they can be told apart
    ax.add_collection(PolyCollection(list(corners), facecolors=colours, edgecolors="white", linewidths=seams))

    names = [f"{LANES[pipe][0]} ({pipe})" for pipe in lanes["pipe"]]
    cores_named = np.where(first_of_core, lanes.unit + " core " + lanes.core.astype(str) + ":  ", "")
    ax.set_yticks(lanes.y, [core + name for core, name in zip(cores_named, names, strict=True)], fontsize=8)
    ax.set(xlim=(0, events.end_us.max() * 1.01), ylim=(lanes.y.max() + 0.8, lanes.y.min() - 0.8))
    ax.grid(axis="y", visible=False)
    style.time_axis(ax, "x", "simulated time", log=False)
    ax.set_title(style.plain(textwrap.fill(title, 80)))
    style.stamp(ax, evidence)
    return ax


def _some_cores(events: pd.DataFrame, count: int) -> pd.DataFrame:
    working = events[events["pipe"] != "S"]
    ends = (events if working.empty else working).groupby(["unit", "core"], as_index=False).end_us.max()
    chosen = []
    for _, cores in ends.groupby("unit"):
        share = min(len(cores), max(1, round(count / ends.unit.nunique())))
        places = np.linspace(0, len(cores) - 1, share).round().astype(int)
        last = cores.end_us.argmax()
        places[np.abs(places - last).argmin()] = last
        chosen.append(cores.iloc[places])
    return pd.concat(chosen)[["unit", "core"]]
