"""What a rule decides over two of its sizes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mhclab import chips, heuristics
from mhclab.arguments import choice, refuse_unknown
from mhclab.heuristics import ConstantsSpec, Rule
from mhclab.views import style
from mhclab.views.maps import category_map, value_map

_STEPS = 64  # along each axis
_MOST_CATEGORIES = 8
_MOST_CELLS = 10**6


def decision_map(
    rule: Rule | str,
    x: str,
    y: str,
    field: str | None = None,
    *,
    chip: chips.ChipSpec = None,
    constants: ConstantsSpec = None,
    ax: Axes | None = None,
    **shape: Any,
) -> Axes:
    """Colour the plane of two sizes by one field of the decision (by default, the first).

    `shape` gives the other arguments. A list for `x` or `y` sets that axis's values; a number for each is marked.
    """
    rule = heuristics.get(rule) if isinstance(rule, str) else rule
    field = choice("field", field or rule.fields[0], rule.fields)
    table = decisions(rule, x, y, shape, chip, constants)
    title = f"{rule.name}: {field}"
    if field in rule.labels or table[field].nunique() <= _MOST_CATEGORIES:
        ax = category_map(table, x, y, field, order=rule.labels.get(field), title=title, ax=ax)
    else:
        ax = value_map(table, x, y, field, title=title, ax=ax)
    if all(np.isscalar(shape.get(name)) for name in (x, y)):
        ax.plot(shape[x], shape[y], "o", color="white", markeredgecolor=style.UPSTREAM, markeredgewidth=2, gid="shape")
    fixed = [f"{name} {value}" for name, value in shape.items() if name not in (x, y) and value]
    style.stamp(ax, ", ".join(["decided, not timed: " + chips.chip(chip).name, rule.resolve(constants).label, *fixed]))
    return ax


def decisions(
    rule: Rule, x: str, y: str, shape: dict[str, Any], chip: chips.ChipSpec = None, constants: ConstantsSpec = None
) -> pd.DataFrame:
    """The rule's table over the plane, with `x` and `y` among its columns."""
    refuse_unknown(f"{rule.name} has no argument", (x, y, *shape), rule.arguments)
    if x == y:
        raise ValueError(f"x and y must be different arguments, not both {x!r}")
    across, up = (axis_values(shape.get(name)) for name in (x, y))
    if len(across) * len(up) > _MOST_CELLS:
        raise ValueError(f"a map of {len(across)} × {len(up)} cells is past the limit of {_MOST_CELLS}")
    fixed = {name: value for name, value in shape.items() if value is not None}
    shapes = pd.DataFrame({**fixed, x: np.tile(across, len(up)), y: np.repeat(up, len(across))})
    table = rule.table(shapes, chip=chip, constants=constants)
    if not (table["status"] == "ok").any():
        raise ValueError(f"{rule.name} rejects every shape of the map: {table['status'].iloc[0]}")
    return table.assign(**{x: shapes[x], y: shapes[y]})


def axis_values(given: Any) -> np.ndarray:
    """The listed values, or sizes from 1 to 65536, or further by factors of 256 to hold one given size."""
    if given is not None and not np.isscalar(given):
        return np.unique(given)
    doublings = 16 if given is None else max(16, 8 * int(np.ceil(np.log2(max(float(given), 1) * 2) / 8)))  # type: ignore[arg-type]
    return np.unique(np.round(2 ** np.linspace(0, doublings, _STEPS + 1)).astype(np.int64))
