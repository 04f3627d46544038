"""What a rule decides over two of its sizes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mhclab import chips, ops
from mhclab.arguments import choice, refuse_unknown
from mhclab.rules import ConstantsSpec, Rule
from mhclab.views import style
from mhclab.views.maps import category_codes, category_map, value_map

_SMALL_COUNTS = ("batch", "blocks", "heads", "kv_heads", "streams")
_MOST_CATEGORIES = 8
_MOST_CELLS = 10**6
_NO_AXIS = " "


def decision_map(
    rule: Any,
    x: str,
    y: str | None = None,
    field: str | None = None,
    *,
    chip: chips.ChipSpec = None,
    constants: ConstantsSpec = None,
    ax: Axes | None = None,
    **shape: Any,
) -> Axes:
    """Colour the plane of two sizes by one field of the decision (by default, the first).
    Without `y` the map is one strip.

    `shape` gives the other arguments. A list for `x` or `y` sets that axis's values; a number for each is marked.
    """
    rule = ops.rule_of(rule, chip)
    plane = Plane(rule, x, y, field, shape, chip or rule.default_chip, constants)
    ax = plane.draw(ax)
    plane.mark(ax)
    fixed = [f"{name} {value}" for name, value in shape.items() if name not in (x, y) and value]
    style.stamp(ax, ", ".join([plane.origin, *fixed]))
    return ax


class Plane:
    """A rule's decisions over two sizes."""

    def __init__(
        self,
        rule: Rule,
        x: str,
        y: str | None,
        field: str | None,
        shape: dict[str, Any],
        chip: chips.ChipSpec,
        constants: ConstantsSpec,
    ) -> None:
        refuse_unknown(f"{rule.name} has no argument", filter(None, (x, y, *shape)), rule.arguments)
        if x == y:
            raise ValueError(f"x and y must be different arguments, not both {x!r}")
        self.is_strip, y = y is None, y or _NO_AXIS
        shape = {**shape, y: 1} if self.is_strip else shape
        self.rule, self.x, self.y, self.shape = rule, x, y, shape
        self.field = choice("field", field or rule.fields[0], rule.fields)
        self.origin = f"decided, not timed: {chips.chip(chip).name}, {rule.resolve(constants).label}"
        across, up = _axis_values(x, shape.get(x)), _axis_values(y, [1] if self.is_strip else shape.get(y))
        if len(across) * len(up) > _MOST_CELLS:
            raise ValueError(f"a map of {len(across)} × {len(up)} cells is past the limit of {_MOST_CELLS}")
        fixed = {name: value for name, value in shape.items() if value is not None}
        shapes = pd.DataFrame({**fixed, x: np.tile(across, len(up)), y: np.repeat(up, len(across))})
        table = rule.table(shapes, chip=chip, constants=constants)
        if not (table["status"] == "ok").any():
            raise ValueError(f"{rule.name} rejects every shape of the map: {table['status'].iloc[0]}")
        values = table[self.field].where(table["status"] == "ok")
        self.table = pd.DataFrame({self.field: values, x: shapes[x], y: shapes[y]})
        self.categorical = values.dtype.kind not in "iuf" or values.nunique() <= _MOST_CATEGORIES
        legend = (frozenset(values.dropna()), values.hasnans) if self.categorical else (values.min(), values.max())
        # Two planes with one frame differ only in the colours of their cells.
        self.frame = (rule.name, x, y, self.field, self.origin, across.tobytes(), up.tobytes(), legend)

    def draw(self, ax: Axes | None) -> Axes:
        title = f"{self.rule.name}: {self.field}"
        if self.categorical:
            order = self.rule.labels.get(self.field)
            ax = category_map(self.table, self.x, self.y, self.field, order=order, title=title, ax=ax)
        else:
            ax = value_map(self.table, self.x, self.y, self.field, title=title, ax=ax)
        ax.yaxis.set_visible(not self.is_strip)
        style.stamp(ax, self.origin)
        return ax

    def recolour(self, ax: Axes) -> None:
        """Show these decisions on an Axes that was drawn for a plane with the same frame."""
        values = self.table[self.field]
        cells = category_codes(values, self.rule.labels.get(self.field))[0] if self.categorical else values
        ax.collections[0].set_array(cells.astype(float).to_numpy())

    def mark(self, ax: Axes) -> list[Any]:
        """A dot on the shape, if it is a single one."""
        x, y = self.shape.get(self.x), self.shape.get(self.y)
        look = {
            "color": "white",
            "markeredgecolor": style.UPSTREAM,
            "markeredgewidth": 2,
            "scalex": False,
            "scaley": False,
        }
        return ax.plot(x, y, "o", **look) if np.isscalar(x) and np.isscalar(y) else []  # type: ignore[arg-type]


def _axis_values(name: str, given: Any) -> np.ndarray:
    """The listed values, or round sizes from 1 to 2⁸, 2¹⁶ or whichever such power holds one given size."""
    if np.ndim(given):
        return np.unique(given)
    doublings = max(8 if name in _SMALL_COUNTS else 16, 8 * -(-(int(given or 1) - 1).bit_length() // 8))
    quarters = np.arange(0, 4 * doublings + 1, max(1, doublings // 16))
    return np.unique((4 + quarters % 4) * 2 ** (quarters // 4) // 4)
