"""The shapes of a re-fit: which rule each belongs to, and which are set aside before anything is measured."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mhclab import heuristics
from mhclab.arguments import choice
from mhclab.chips import Chip
from mhclab.files.frames import frame
from mhclab.files.shapes import name_arguments
from mhclab.heuristics import Rule
from mhclab.studies.refit.knobs import CAUTION

RULE_NAMES = tuple(CAUTION)
WORKLOAD, PROBE = "workload", "probe"
# Constants are searched on the first. The second, and the third, which are picked for each proposed change, decide
# which changes are kept. The last only gives the figures.
FIT, CHECK, CONFIRM, HELD_OUT = ROLES = ("fit", "check", "confirm", "held out")
_DEAL = (HELD_OUT, FIT, CHECK, FIT, HELD_OUT, FIT, CHECK, FIT, HELD_OUT, FIT)


def by_rule(given: Any, read: Callable[[Any], pd.DataFrame], what: str) -> dict[str, pd.DataFrame]:
    """Sort the rows of a file, a table, a list of those or a mapping from rules to them."""
    names = (*RULE_NAMES, "bandwidth")
    if isinstance(given, Mapping):
        sources = [(choice(f"a rule in {what}", name, names), one) for name, one in given.items()]
    elif isinstance(given, list | tuple) and not any(isinstance(one, Mapping) for one in given):
        sources = [("", one) for one in given]
    else:
        sources = [("", given)]
    parts: dict[str, list[pd.DataFrame]] = {}
    for name, source in sources:
        if isinstance(source, str | os.PathLike):
            table, where = read(source), str(source)
        elif isinstance(source, pd.DataFrame | list | tuple):
            table, where = source if isinstance(source, pd.DataFrame) else frame(source), what
        else:
            raise TypeError(f"{what} must be a file, a table or a list of rows, not {source!r:.80}")
        table = table.reset_index(drop=True)
        owners = pd.Series(name, table.index) if name else _owners(table, names, where)
        for owner, rows in table.groupby(owners, sort=False):
            rows = name_arguments(rows.dropna(axis="columns", how="all"), heuristics.get(owner).arguments, where)
            parts.setdefault(owner, []).append(rows)
    if not parts:
        raise ValueError(f"{what} has no rows")
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _owners(table: pd.DataFrame, names: tuple[str, ...], where: str) -> pd.Series:
    """Each row's rule: the one in its `op` column, or else the one whose required arguments it has."""
    lower = table.rename(columns=lambda name: str(name).lower())
    if "op" in lower:
        return lower.op.map({name: choice(f"op in {where}", name, names) for name in lower.op.unique()})
    required = {
        name: [a for a in rule.arguments if a not in rule.defaults] for name in names for rule in [heuristics.get(name)]
    }
    owners = pd.Series("", table.index)
    for name in sorted(names, key=lambda name: len(required[name])):  # m, n and k make a matmul, not a dequant_bias
        owners = owners.mask(lower.reindex(columns=required[name]).notna().all(axis="columns"), name)
    if "k" in lower and not {"bias_dtype", "activate_scale"} & set(lower):
        owners = owners.replace("dequant_bias", "")  # a gap in a table of products
    if (owners == "").any():
        needs = "; ".join(f"{name} needs {', '.join(columns)}" for name, columns in required.items())
        raise ValueError(
            f"row {(owners == '').argmax() + 1} of {where} is no rule's shape, unless `op` names one: {needs}"
        )
    return owners


def arguments_of(rule: Rule, table: pd.DataFrame) -> pd.DataFrame:
    return table[[name for name in rule.arguments if name in table]]


def identities(rule: Rule, table: pd.DataFrame, sizes_only: bool = False) -> pd.Series:
    """A number for each row, equal where the shapes are, however they were spelled."""
    columns = zip(rule.arguments, rule.prepare(arguments_of(rule, table)).columns, strict=True)
    codes = pd.DataFrame({name: column for name, column in columns if not (sizes_only and name in rule.defaults)})
    return pd.util.hash_pandas_object(codes, index=False).set_axis(table.index)


def usable(rule: Rule, table: pd.DataFrame, chip: Chip) -> tuple[pd.DataFrame, list[str]]:
    """The rows that the rule takes on this chip, and a note for each reason why others were left out."""
    status = rule.table(arguments_of(rule, table), chip, rule.constants.for_chip(chip)).status.astype(str)
    notes = [
        f"{rule.name}: {count} of {len(table)} rows were left out, because {reason}."
        for reason, count in status[status != "ok"].value_counts().head(10).items()
    ]
    if not (status == "ok").any():
        raise ValueError(f"{rule.name} takes none of these shapes: {status.iloc[0]}")
    return table[status == "ok"].reset_index(drop=True), notes


def distinct(rule: Rule, table: pd.DataFrame) -> pd.DataFrame:
    """Each shape once, with `count`: how often it runs."""
    counts = pd.to_numeric(table.get("count", pd.Series(1, table.index)), errors="coerce").astype(float)
    if not ((counts >= 0) & np.isfinite(counts) | table.get("count", counts).isna()).all():
        raise ValueError("count must be a number, and at least 0")
    identity = identities(rule, table)
    table = table.assign(count=counts.fillna(1).groupby(identity).transform("sum"))[~identity.duplicated()]
    if not table["count"].any():
        raise ValueError(f"every shape of {rule.name} has a count of 0")
    return table[table["count"] > 0].reset_index(drop=True)


def sampled(table: pd.DataFrame, size: int | None, rng: np.random.Generator) -> pd.DataFrame:
    """At most `size` shapes in a random order, in which the frequent ones tend to come first."""
    order = np.argsort(rng.exponential(size=len(table)) / table["count"].to_numpy())
    return table.iloc[order[:size]].reset_index(drop=True)


def dealt(rule: Rule, table: pd.DataFrame, origin: str) -> pd.DataFrame:
    """With `origin` and `role`. Shapes of equal sizes share a role, so that none is held out while its twin is fitted.

    Roles that the table already has are kept.
    """
    turn = pd.factorize(identities(rule, table, sizes_only=True))[0]
    defaults = {
        "origin": pd.Series(origin, table.index),
        "role": pd.Series(np.array(_DEAL)[turn % len(_DEAL)], table.index),
    }
    for name, options in (("origin", (WORKLOAD, PROBE)), ("role", ROLES)):
        if name in table:
            known = {value: choice(name, value, options) for value in table[name].dropna().unique()}
            defaults[name] = table[name].map(known).astype(object).fillna(defaults[name])
    return table.assign(**defaults)
