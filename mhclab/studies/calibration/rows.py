"""Measured rows, from tables and files, in the one form that calibration works on."""

import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from mhclab import arguments
from mhclab.devices import times_the_chip
from mhclab.devices.sim import CODE_CACHED
from mhclab.devices.timing_columns import UNFITTED_COLUMNS
from mhclab.files.profiles import read_profile
from mhclab.files.shapes import OTHER_PRODUCTS, name_arguments
from mhclab.paths import DATA
from mhclab.studies.calibration.replay import CHIP_FACTS, TIME_COLUMNS, Operators

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str]
Sources: TypeAlias = Source | Sequence[Source]

# origin: rows that were timed the same way. group: rows that are held out together.
# floor_below_us: the origin's timer adds a constant, which its rows shorter than this reveal.
# check_only: compared, and never fitted.
DEFAULTS = {"source": "imported", "cache": "cold", "floor_below_us": np.nan, "check_only": False, "status": "ok"}
DESCRIBING = ("origin", "group", "label", "op", "chip", "device", "from_profiler", *CHIP_FACTS, *DEFAULTS)
MOST_ROWS = 5000


def cited() -> pd.DataFrame:
    """The few published figures that mhclab quotes itself."""
    origins = tomllib.loads((DATA / "published" / "timings.toml").read_text(encoding="utf-8"))["origin"]
    return pd.DataFrame(
        {name: origin[name] for name in origin if name != "timings"} | row
        for origin in origins
        for row in origin["timings"]
    )


def gather(sources: Sources, operators: Operators) -> pd.DataFrame:
    """Repeats of one launch become one row, with their median times."""
    listed = list(sources) if isinstance(sources, list | tuple) else [sources]
    tables = [table for source in listed if not (table := _table(source, operators)).empty]
    if not tables:
        raise ValueError("there are no rows to calibrate a chip on")
    rows = _joined(tables)
    rows = rows.assign(
        **{name: rows[name].fillna(value) if name in rows else value for name, value in DEFAULTS.items()}
    )
    if "device" in rows and not all(map(times_the_chip, rows.device.unique())):
        raise ValueError("some rows were timed on `cpu`, which says nothing about an Ascend chip")
    if len(rows) > MOST_ROWS:
        raise ValueError(f"there are {len(rows)} different launches, and calibration takes at most {MOST_ROWS}")
    return rows.astype({"check_only": bool, "time_us": float})


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Whole numbers stay whole, also where another table lacks their column or has fractions in it."""

    def names_of(kinds: str) -> set[str]:
        return {name for table in tables for name in table if table[name].dtype.kind in kinds and name not in DEFAULTS}

    in_all = set.intersection(*(set(table) for table in tables))
    types: dict[str, str] = dict.fromkeys(names_of("i") - in_all, "Int64")
    types |= dict.fromkeys(names_of("u") | (names_of("i") & names_of("fbOM")), "object")
    exact = [table.astype({name: types[name] for name in table if name in types}) for table in tables]
    return pd.concat(exact, ignore_index=True)


def _whole_again(table: pd.DataFrame, operators: Operators) -> pd.DataFrame:
    """Undoes what pandas does to a column of whole numbers with a gap, where one of the user's operators takes it."""
    for operator in operators.own:
        for parameter in (*operator.rule.parameters, *operator.rule.forcible):
            if parameter.name in table and not isinstance(parameter.default, float):
                cells = table[parameter.name]
                if cells.dtype == "float64" and cells.hasnans and (cells.dropna().abs() % 1 == 0).all():
                    table[parameter.name] = cells.astype("Int64") if cells.abs().max() <= 2**53 else cells
    return table


def _table(source: Source, operators: Operators) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return _distinct(source, source.attrs.get("op", "measurements"), operators)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"rows must be a table, a path or a list of them, not {source!r:.80}")
    return _distinct(read_profile(source), Path(source).name, operators)


def _distinct(table: pd.DataFrame, origin: str, operators: Operators) -> pd.DataFrame:
    if "time_us" not in table:
        raise ValueError(f"{origin} has no time_us column")
    fields = {name for op in operators.named.values() for name in (*op.arguments, *op.plan_fields)}
    launch = fields | {f"{name}_run" for name in fields}
    attrs = table.attrs
    table = table.reset_index(drop=True).rename(columns=lambda name: str(name).replace("_time(us)", "_time_us"))
    table = table.assign(origin=table.get("origin", origin), source=_sources(table))
    if "check_only" in table:
        flags = [pd.notna(cell) and arguments.flag(f"{origin}: check_only", cell) for cell in table.check_only]
        table["check_only"] = flags
    if "op" in attrs and "op" not in table:
        table["op"] = attrs["op"]
    if "blocks" in attrs.get("labels", ()):
        table["from_profiler"] = True
    by_operator = table.groupby(table.get("op", pd.Series("", table.index)), dropna=False, sort=False)
    table = pd.concat([_as_launches(rows, origin, operators) for _, rows in by_operator] or [table]).sort_index()
    table = _whole_again(table, operators)
    if "cache" in table:  # a sweep calls both cold states cold
        code_cached = _says(table, "cache", "^cold$") & _says(table, "caveat", CODE_CACHED)
        table["cache"] = table.cache.astype(object).mask(code_cached, "cold data")
    keys = [name for name in table if name in launch or name in DESCRIBING]
    times = [name for name in TIME_COLUMNS if name in table]
    table[times] = table[times].apply(pd.to_numeric, errors="coerce").astype(float)
    return table.groupby(keys, dropna=False, sort=False, observed=True)[times].median().reset_index()


def _says(table: pd.DataFrame, column: str, pattern: str) -> pd.Series:
    cells = table.get(column, pd.Series("", table.index))
    return cells.astype("string").str.contains(pattern, case=False).fillna(False).astype(bool)


def _sources(table: pd.DataFrame) -> pd.Series:
    """Each row's source. It is "simulated" if any column still says so, whatever files the row went through."""
    simulated = _says(table, "source", "simulated") | _says(table, "source_given", "simulated")
    simulated |= _says(table, "caveat", "simulated|never calibrated")
    if "simulated_us" not in table:  # a comparison names the sim that it compares with
        simulated |= _says(table, "device", r"^\s*sim\s*(?::|@|$)")
    return table.get("source", pd.Series("imported", table.index)).astype(object).mask(simulated, "simulated")


def _as_launches(rows: pd.DataFrame, origin: str, operators: Operators) -> pd.DataFrame:
    """One operator's rows, under its arguments' names. Those that its launch would not reproduce say so in `status`."""
    try:
        operator = operators.of(rows.bfill().iloc[0].dropna().to_dict())
    except ValueError:
        return rows  # the replay gives the reason for each row
    plan = [name for field in operator.plan_fields for name in (field, f"{field}_run")]
    known = [*DESCRIBING, *TIME_COLUMNS, *UNFITTED_COLUMNS, *plan, *operator.rule.fields, *OTHER_PRODUCTS]
    rows = name_arguments(rows, [*operator.arguments, "cache"], origin, known, operator.plan_fields)
    if "batches" in rows and "batches" not in operator.arguments:
        is_batch = (rows["batches"] > 1).fillna(False)
        rows["status"] = rows.get("status", pd.Series("ok", rows.index)).mask(is_batch, "it is a batch of products")
    if "nz_operands" in rows and "layout_b" in operator.arguments:
        in_nz = rows["nz_operands"].notna()
        rows["status"] = rows.get("status", pd.Series("ok", rows.index)).mask(in_nz, "an operand is in FRACTAL_NZ")
    return operator.from_stored(rows) if operator.from_stored else rows
