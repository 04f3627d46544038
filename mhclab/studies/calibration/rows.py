"""Measured rows, from tables and files, in the one form that calibration works on."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from mhclab import ops
from mhclab.files.profiles import read_profile
from mhclab.studies.calibration import published
from mhclab.studies.calibration.replay import CHIP_FACTS, PROBES

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str]
Sources: TypeAlias = Source | Sequence[Source]

# origin: rows that were timed the same way. group: rows that are held out together.
# floor_below_us: the origin's timer adds a constant, which its rows shorter than this reveal.
# check_only: compared, and never fitted.
DEFAULTS = {"source": "imported", "cache": "cold", "floor_below_us": np.nan, "check_only": False, "status": "ok"}
DESCRIBING = ("origin", "group", "label", "op", "chip", "device", *CHIP_FACTS, *DEFAULTS)
MOST_ROWS = 5000


def gather(sources: Sources, family: str) -> pd.DataFrame:
    """Repeats of one launch become one row, with their median time."""
    listed = list(sources) if isinstance(sources, list | tuple) else [sources]
    tables = [table for source in listed if not (table := _table(source, family)).empty]
    if not tables:
        raise ValueError(f"there are no rows to calibrate a chip of the {family} family on")
    rows = pd.concat(tables, ignore_index=True)
    rows = rows.assign(
        **{name: rows[name].fillna(value) if name in rows else value for name, value in DEFAULTS.items()}
    )
    if "device" in rows and (rows.device == "cpu").any():
        raise ValueError("some rows were timed on `cpu`, which says nothing about an Ascend chip")
    if len(rows) > MOST_ROWS:
        raise ValueError(f"there are {len(rows)} different launches, and calibration takes at most {MOST_ROWS}")
    return rows.astype({"check_only": bool, "time_us": float})


def _table(source: Source, family: str) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return _distinct(source, source.attrs.get("op", "measurements"))
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"rows must be a table, a path or a list of them, not {source!r:.80}")
    path = Path(source).expanduser()
    known = [path] if path.name in published.READERS else [path / name for name in published.READERS]
    if known := [file for file in known if file.is_file()]:
        return published.read(known, family)
    return _distinct(read_profile(path), path.name)


def _distinct(table: pd.DataFrame, origin: str) -> pd.DataFrame:
    if "time_us" not in table:
        raise ValueError(f"{origin} has no time_us column")
    operators = [*map(ops.get, ops.names()), *PROBES.values()]
    launch = {name for op in operators for name in (*op.arguments, *op.plan_fields)} | {"blocks_run"}
    table = table.assign(origin=table.get("origin", origin))
    keys = [name for name in table if name in launch or name in DESCRIBING]
    return table.groupby(keys, dropna=False, sort=False, observed=True).time_us.median().reset_index()
