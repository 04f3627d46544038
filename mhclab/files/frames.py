"""Building DataFrames in which integers stay exact. pandas turns a column with a gap into float64, and a tiling key
near 10¹⁸ does not survive that.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

_NONE = type(None)


def column(values: list[Any]) -> Any:
    """None is a gap."""
    kinds = set(map(type, values))
    has_gaps = _NONE in kinds
    kinds.discard(_NONE)
    if kinds and all(issubclass(kind, int | np.integer) and kind is not bool for kind in kinds):
        for dtype in ("Int64", "UInt64"):
            try:
                whole = np.array([value or 0 for value in values] if has_gaps else values, dtype.lower())
            except OverflowError:
                continue
            return pd.arrays.IntegerArray(whole, np.array([value is None for value in values])) if has_gaps else whole
        return pd.Series(values, dtype=object)
    return pd.array(values, "boolean") if has_gaps and kinds == {bool} else pd.Series(values)


def frame(records: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """A row for each record. They need not all have the same names."""
    rows = list(records)
    names = dict.fromkeys(name for layout in dict.fromkeys(map(tuple, rows)) for name in layout)
    return pd.DataFrame({name: column([row.get(name) for row in rows]) for name in names}, pd.RangeIndex(len(rows)))
