"""Lists of shapes, and matching their columns to an operator's arguments."""

import re
import warnings
from collections.abc import Collection
from difflib import get_close_matches

import pandas as pd

from mhclab.files.headings import VOCABULARY, column_name, meaning, standard_names
from mhclab.files.profiles import read_shapes_or_launches, workload
from mhclab.files.text import AnyPath

# The columns that mark a profile's launches as other than one product of ND matrices.
OTHER_PRODUCTS = {
    "batches": "batches of products, and each is taken as one product of its batch",
    "nz_operands": "operands in FRACTAL_NZ, and each is taken as an ND matrix",
}


def read_shapes(path: AnyPath, sheet: str | None = None) -> pd.DataFrame:
    """A row for each shape of a CSV, TSV or xlsx file, with the rule's arguments as columns. Others are kept.

    A profiler's file or folder gives its distinct matmul shapes, with how often each ran as `count`.
    """
    table, is_launches = read_shapes_or_launches(path, sheet)
    if table.empty:
        raise ValueError(f"{path} has a header but no shapes")
    return workload(table) if is_launches else table


def name_arguments(
    shapes: pd.DataFrame,
    arguments: Collection[str],
    what: str,
    used: Collection[str] = (),
    optional: Collection[str] = (),
) -> pd.DataFrame:
    """Give each column the name of the argument that it stands for. Every verb that takes a table calls this first.

    A mistyped column is refused. Any other that goes unused while an argument takes its default gets a warning,
    unless it is a label, the caller has a use for it (`used`), or it is in `shapes.attrs["labels"]`.
    The `optional` columns are no arguments, but must not be mistyped either.
    """
    by_name = {column_name(argument): argument for argument in arguments}
    names = standard_names([str(label) for label in shapes], by_name, "synonyms_for_operators")
    renamed = {old: by_name.get(new, old) for old, new in zip(shapes, names, strict=True) if old not in arguments}
    shapes = shapes.rename(columns=renamed)
    for name in shapes.columns[shapes.columns.duplicated()]:
        raise ValueError(f"{what} has two columns for {name}")
    for name in (new for old, new in renamed.items() if new != old):
        if meaning(name, "synonyms") in ("layout_a", "layout_b"):
            as_flags = {} if "layout" in name.lower() else {"row": False, "col": True}
            layouts = {cell: meaning(str(cell), "layouts") for cell in shapes[name].dropna().unique()}
            shapes[name] = shapes[name].map({cell: as_flags.get(layout, layout) for cell, layout in layouts.items()})
    if "variant" in shapes and "samples" in shapes:
        return shapes  # a sweep wrote the table, so its other columns are results

    absent = [argument for argument in arguments if argument not in shapes]
    known = {*arguments, *used, *shapes.attrs.get("labels", ())}
    unused = [str(name) for name in shapes if name not in known and not _is_label(name) and shapes[name].notna().any()]
    for name in [name for name in OTHER_PRODUCTS if name in unused]:
        unused.remove(name)
        warnings.warn(f"{what} has {OTHER_PRODUCTS[name]}", stacklevel=3)
    lacking = [name for name in optional if name not in shapes and name not in arguments]
    numbers = [str(name) for name in shapes.select_dtypes("number") if name not in known and _is_label(name)]
    for name in (*unused, *numbers):  # `core` is a label where it names a kind, but may be `cores` where it counts
        meant = [*absent, *lacking] if name in unused else lacking
        near = get_close_matches(name.lower(), meant, 1, 0.9) or get_close_matches(name.lower(), meant, 2, 0.8)
        if len(near) == 1:
            raise TypeError(f"{what} has a column {name!r}, which is no argument: did you mean {near[0]!r}?")
    absent += [name for name in arguments if unused and name in shapes and shapes[name].isna().any()]
    if unused and (absent or "dtype" in unused):
        defaults = f", while {', '.join(absent)} will take the default. If it means one, rename it" if absent else ""
        warnings.warn(f"{what}: no argument takes the column {', '.join(map(repr, unused))}{defaults}", stacklevel=3)
    return shapes


def _is_label(name: object) -> bool:
    return bool(re.fullmatch(VOCABULARY["labels"], column_name(str(name)).replace("_", "")))
