"""Matching the rows of two variants shape by shape."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mhclab.arguments import refuse_unknown, suggestion

_RESULTS = ("time_us", "spread", "samples", "status", "checked", "reused", "caveat")
_MEDIAN_ERROR = 1.2533  # the standard error of a median over that of a mean


class Shapes(NamedTuple):
    """An entry for each shape on which both variants ran."""

    x: np.ndarray
    weight: np.ndarray
    gain: np.ndarray  # log(time of below / time of above)
    variance: np.ndarray  # of the gain, if one row's log time had variance 1
    stated: np.ndarray  # the gain's variance going by the `spread` column; NaN without it
    squares: np.ndarray  # the scatter among rows that repeat the shape
    df: np.ndarray  # and its degrees of freedom

    @property
    def exact(self) -> bool:
        """Whether the table says that every time repeats exactly, as the sim's do."""
        return bool((self.stated == 0).all() and self.squares.max() < 1e-20)


@dataclass(frozen=True)
class Pairs:
    draws: list[Shapes]
    only_below: np.ndarray  # the x of shapes on which `above` was tried and failed
    only_above: np.ndarray
    rows: pd.DataFrame  # the two variants' rows of the table


class _Side:
    """One variant's rows, gathered by shape."""

    def __init__(self, ids: np.ndarray, tried: np.ndarray, log_time: np.ndarray, stated: np.ndarray) -> None:
        ran, shapes = tried & ~np.isnan(log_time), ids.max() + 1
        self.count = np.bincount(ids[ran], minlength=shapes)
        self.failed = (np.bincount(ids[tried], minlength=shapes) > 0) & (self.count == 0)
        self.share = 1 / np.maximum(self.count, 1)
        self.mean = np.bincount(ids[ran], log_time[ran], shapes) * self.share
        self.squares = np.bincount(ids[ran], (log_time - self.mean[ids])[ran] ** 2, shapes)
        self.stated = np.bincount(ids[ran], stated[ran], shapes) * self.share**2


def pair(table: pd.DataFrame, x: str, variant: str, below: Any, above: Any, weight: str | None) -> Pairs:
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"table must be a DataFrame, not {type(table).__name__}")
    if not table.columns.is_unique:
        raise ValueError(f"table has two columns named {table.columns[table.columns.duplicated()][0]!r}")
    refuse_unknown("table has no column", filter(None, (x, variant, "time_us", weight)), list(map(str, table.columns)))
    if below == above:
        raise ValueError(f"below and above must be different variants, not both {below!r}")
    is_below, is_above = (_rows_of(table, variant, *named) for named in (("below", below), ("above", above)))
    rows, side = table[is_below | is_above], is_above[is_below | is_above]

    time = _numbers(rows, "time_us")
    ran = ~np.isnan(time)
    if "status" in rows:
        ran &= rows["status"].astype("string").fillna("ok").str.strip().str.lower().isin(["ok", ""]).to_numpy()
    place = _numbers(rows, x)
    weights = np.ones(len(rows)) if weight is None else _numbers(rows, weight)
    for name, values, least in (("time_us", time, 0), (x, place, -np.inf), (weight, weights, 0)):
        if (wrong := ran & ~(np.isfinite(values) & (values > least))).any():
            wanted = "a positive number" if least == 0 else "a number"
            raise ValueError(f"{name} must be {wanted}, but row {rows.index[wrong][0]} has {values[wrong][0]}")

    ids = _shape_ids(rows, side, x, variant)
    log_time, stated = np.log(np.where(ran, time, np.nan)), _stated_variance(rows)
    under, over = _Side(ids, ~side, log_time, stated), _Side(ids, side, log_time, stated)
    first_row = np.unique(ids, return_index=True)[1]
    shapes = Shapes(
        x=place[first_row],
        weight=weights[first_row],
        gain=under.mean - over.mean,
        variance=under.share + over.share,
        stated=under.stated + over.stated,
        squares=under.squares + over.squares,
        df=under.count + over.count - 2,
    )
    drawn = "draw" in rows and "draw" not in (x, variant)
    draw = pd.factorize(rows["draw"], sort=True)[0][first_row] if drawn else np.zeros(len(first_row))
    both = np.flatnonzero((under.count > 0) & (over.count > 0))
    groups = pd.Series(both).groupby(draw[both]).indices
    draws = [Shapes(*(values[both[groups[number]]] for values in shapes)) for number in sorted(groups)]
    return Pairs(draws, shapes.x[over.failed & (under.count > 0)], shapes.x[under.failed & (over.count > 0)], rows)


def _rows_of(table: pd.DataFrame, variant: str, argument: str, value: Any) -> np.ndarray:
    chosen = (table[variant] == value).fillna(False).to_numpy(bool)
    if not chosen.any():
        held = [str(name) for name in table[variant].dropna().unique()[:20]]
        hint = suggestion(value, held) if held else "the table has no rows"
        raise ValueError(f"{argument}={value!r} is not in column {variant!r}: {hint}")
    return chosen


def _numbers(rows: pd.DataFrame, column: str) -> np.ndarray:
    try:
        return pd.to_numeric(rows[column]).to_numpy(float, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise ValueError(f"column {column!r} must hold numbers: {error}") from None


def _stated_variance(rows: pd.DataFrame) -> np.ndarray:
    if "spread" not in rows:
        return np.full(len(rows), np.nan)
    variance = _numbers(rows, "spread") ** 2
    return variance * _MEDIAN_ERROR**2 / np.fmax(_numbers(rows, "samples"), 1) if "samples" in rows else variance


def _shape_ids(rows: pd.DataFrame, side: np.ndarray, x: str, variant: str) -> np.ndarray:
    """Rows share a number if they agree in every column that describes the case rather than the plan or its result.

    A table read from a file does not say which those are. They are the columns that part no row from its partner.
    """
    known = [*rows.attrs.get("shape_columns", ()), "draw"]
    ids = pd.factorize(rows[x], use_na_sentinel=False)[0]
    for name in sorted(rows.columns, key=lambda name: name not in known):
        if name in (x, variant, *_RESULTS):
            continue
        column = rows[name].astype(str) if rows[name].dtype == object else rows[name]
        codes, values = pd.factorize(column, use_na_sentinel=False)
        finer = pd.factorize(ids * len(values) + codes)[0]
        if _partners(finer, side) >= (1 if name in known else _partners(ids, side)):
            ids = finer
    return ids


def _partners(ids: np.ndarray, side: np.ndarray) -> int:
    return int(np.minimum(*(np.bincount(ids[mask], minlength=len(ids)) for mask in (side, ~side))).sum())
