"""Lists of shapes."""

from collections.abc import Collection
from difflib import get_close_matches

import pandas as pd

from mhclab.files import profiles
from mhclab.files.sheets import AnyPath, column_name


def read_shapes(path: AnyPath, sheet: str | None = None) -> pd.DataFrame:
    """A row for each shape of a CSV, TSV or xlsx file, with the rule's arguments as columns. Others are kept.

    A profiler's file or folder gives its distinct matmul shapes, with how often each ran as `count`.
    """
    table, is_launches = profiles.read_shapes_or_launches(path, sheet)
    if is_launches:
        return profiles.workload(table)
    if table.empty:
        raise ValueError(f"{path} has a header but no shapes")
    return table


def name_arguments(shapes: pd.DataFrame, arguments: Collection[str], what: str) -> pd.DataFrame:
    """Match columns to arguments in any case. A mistyped one would silently get the default, so it is refused."""
    by_plain_name = {column_name(argument): argument for argument in arguments}
    renamed = {name: by_plain_name.get(column_name(str(name)), name) for name in shapes if name not in arguments}
    shapes = shapes.rename(columns=renamed)
    for name in shapes.columns[shapes.columns.duplicated()]:
        raise ValueError(f"{what} has two columns called {name!r}")
    absent = [argument for argument in arguments if argument not in shapes]
    for name in shapes:
        if name not in arguments and name not in _NOT_MISTAKES:
            for near in get_close_matches(str(name).lower(), absent, n=1, cutoff=0.8):
                raise TypeError(f"{what} has a column {name!r}, which is no argument: did you mean {near!r}?")
    return shapes


_NOT_MISTAKES = ("type", "batches")  # a profile's columns, which resemble dtype and batch
