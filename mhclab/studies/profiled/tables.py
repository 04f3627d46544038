"""A profile as the table that a re-fit or a calibration takes."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mhclab import ops
from mhclab.chips import Chip
from mhclab.custom.projects.operator import ProjectOperator
from mhclab.custom.projects.project import simplified
from mhclab.files.frames import frame
from mhclab.files.launches import distinct_launches
from mhclab.files.profiles import PIPE_TIMES
from mhclab.files.shapes import read_shapes
from mhclab.operators.operator import Operator
from mhclab.studies.profiled.catalogue import FAILURES, Catalogue, built_in_for, is_folder
from mhclab.studies.profiled.matching import match

_COSTLY_SHARE = 0.1  # of an operator's time


def records(launches: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row, without its empty cells."""
    return [{str(name): cell for name, cell in row.items() if not pd.isna(cell)} for row in launches.to_dict("records")]


def workload(shapes: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]], op: Operator) -> pd.DataFrame:
    """A re-fit's shapes, from launches and their arguments. To hold out a costly one would be to miss its loss."""
    least_us = _COSTLY_SHARE * sum(launch["total_us"] for launch, _ in shapes)
    table = frame(
        {**arguments, "count": launch["count"], "role": "fit" if launch["total_us"] >= least_us else None}
        for launch, arguments in shapes
    )
    return table[[name for name in (*op.arguments, "count", "role") if name in table]]


def read_workload(path: Any, operators: Mapping[str, Operator], chip: Chip, notes: list[str]) -> pd.DataFrame:
    """As `read_shapes`, but a profile gives the launches of these operators. Those that are left out get a note."""
    takers = {simplified(name): op for name, op in operators.items() if _takes_tensors(op)}
    names = [name for op in takers.values() if isinstance(op, ProjectOperator) for name in op.arguments]
    if not takers or (launches := distinct_launches(path, names)) is None:
        return read_shapes(path)
    tables, left_out = [], []
    for spelling, op in takers.items():
        shapes = []
        for launch in records(launches[launches.type.map(simplified) == spelling]):
            try:
                shapes.append((launch, match(op, launch, chip).arguments))
            except FAILURES as error:
                left_out.append(f"{op.name}: {launch['input_shapes']} in {Path(path).name} was left out: {error}.")
        tables += [workload(shapes, op).assign(op=op.name)] if shapes else []
    notes += left_out[:10]
    if any(op.rule.built_in for op in operators.values()) and (launches.m.notna().any() or not tables):
        products = read_shapes(path)
        tables.append(products.assign(op=built_in_for({"type": "", **records(products)[0]}).name))  # type: ignore[union-attr]
    if not tables:
        types = ", ".join(launches.type.unique()[:10])
        raise ValueError(
            left_out[0] if left_out else f"{path} has no launch of {', '.join(operators)}, only of {types}"
        )
    table = pd.concat(tables, ignore_index=True)
    return table.drop(columns="op") if len(operators) == 1 and "op" not in names else table


def _takes_tensors(op: Operator) -> bool:
    return isinstance(op, ProjectOperator) or op.from_profile is not None


def timed_rows(sources: Sequence[Any], given: Sequence[Any], chip: Chip) -> tuple[list[Any], list[Any]]:
    """The sources and operators of a calibration, with tables in place of profiles and projects in place of checkouts.

    Nothing changes unless a project or a checkout is given.
    """
    own: list[Any] = [each if is_folder(each) else ops.get(each, chip) for each in given]
    if not any(is_folder(each) or isinstance(each, ProjectOperator) for each in own):
        return list(sources), own
    catalogue, tables = Catalogue(own, chip), []
    operators = [each for each in own if not is_folder(each)]
    projects = [each for each in own if is_folder(each) and Path(each, "op_host").expanduser().is_dir()]
    for source in sources:
        is_file = isinstance(source, str | os.PathLike)
        if not is_file or (launches := distinct_launches(source, catalogue.attribute_names)) is None:
            tables.append(source)
            operators += projects  # a profile's types say which operators to load, and a plain table does not
            continue
        for operator_type, of_type in launches.groupby("type", sort=False):
            op, rows = _timed(catalogue, str(operator_type), records(of_type), chip)
            operators += [op] if op else []
            tables.append(frame(rows).assign(origin=Path(source).name, label=operator_type, from_profiler=True))
    return tables, operators


def _timed(
    catalogue: Catalogue, operator_type: str, launches: list[dict[str, Any]], chip: Chip
) -> tuple[Operator | None, list[dict[str, Any]]]:
    """A row for each launch. One that the operator would not reproduce says why in `status`."""
    rows = [{name: one[name] for name in ("time_us", "status", *PIPE_TIMES) if name in one} for one in launches]
    rows = [{"time_us": float("nan"), **row} for row in rows]
    try:
        project = catalogue.load(operator_type) if catalogue.has(operator_type) else None
    except FAILURES as error:
        project, reason = None, str(error)
    else:
        reason = "no checkout defines its operator"
    for launch, row in zip(launches, rows, strict=True):
        try:
            if not (op := project or built_in_for(launch)):
                raise ValueError(reason)
            found = match(op, launch, chip)
            row |= {"op": op.name, **found.arguments}
            if found.objection:
                raise ValueError(found.objection)
            if not project:  # the library's kernel is another, and so are its pipes' times
                row |= dict.fromkeys(row.keys() & set(PIPE_TIMES), float("nan"))
            elif (blocks := op.rule(**found.arguments, chip=chip).blocks) != launch.get("blocks", blocks):
                raise ValueError(f"its tiling gives {blocks} blocks, and the profile has {launch['blocks']}")
        except FAILURES as error:
            row["status"] = str(error)
    return project, rows
