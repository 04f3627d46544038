"""Step 3: search on some shapes, keep what also helps on others, and say what became of each constant."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mhclab import export, heuristics
from mhclab.chips import Chip
from mhclab.heuristics import Constants
from mhclab.quantities import format_percent
from mhclab.studies.refit.bench import Bench
from mhclab.studies.refit.display import Display, Part
from mhclab.studies.refit.knobs import BANDWIDTH_MODEL, Knob, Setting
from mhclab.studies.refit.measure import Measurements
from mhclab.studies.refit.search import WORTH_A_LINE, Search
from mhclab.studies.refit.shapes import CHECK, FIT
from mhclab.views import Table

SHARE = 0.6  # of what measuring left of the budget
_LEAST_GAIN = 0.01  # on average over the check shapes whose plan a change moves
_LEAST_AGREEMENT = 1.4  # their summed gain over its root sum of squares: one shape alone gives 1
_COLUMNS = ["rule", "constant", "upstream", "value", "changed", "why", "as good"]


@dataclass(frozen=True, repr=False)
class Fit(Display):
    title = "Constants"
    constants: dict[str, Constants]  # for every rule; anything that takes `constants=` takes this
    table: pd.DataFrame  # a row for each constant that was derived or searched

    def parts(self) -> Iterator[Part]:
        changed, kept = (self.table[self.table.changed == flag].drop(columns="changed") for flag in (True, False))
        yield Table(changed) if len(changed) else "No constant changes."
        if len(kept):
            yield "These were searched, and are kept:"
            yield Table(kept.drop(columns="upstream"))


def fit(measurements: Measurements, chip: Chip, bench: Bench | None) -> Fit:
    derived = {name: rule.constants.for_chip(chip) for name, rule in heuristics.RULES.items() if name != "bandwidth"}
    constants, outcomes = dict(derived), {}
    end = bench.spent + SHARE * bench.left if bench else 0.0
    for position, (name, case) in enumerate(measurements.cases.items()):
        seconds = (end - bench.spent) / (len(measurements.cases) - position) if bench else 0.0
        search = Search(case.space, case.training, bench, seconds)
        found = search.descend({}, search.rows(FIT)) if search.rows(FIT).any() else {}
        setting = _confirmed(search, found)
        # The check shapes have had their say, and can now help to place what they confirmed.
        setting = search.descend(setting, search.rows(FIT, CHECK), only=setting)
        constants[name] = case.space.constants(setting)
        outcomes[name] = {knob.name: _outcome(search, knob, found, setting) for knob in case.space.knobs.values()}
    rows = [row for name in derived for row in _rows(constants[name], derived[name], outcomes.get(name, {}))]
    return Fit(export.mended(constants), pd.DataFrame(rows, columns=_COLUMNS))


def _confirmed(search: Search, setting: Setting) -> Setting:
    """Take back, weakest first, each change that does not clearly help on shapes that the search has not seen."""
    check, fitted, space = search.rows(CHECK), search.rows(FIT), search.space
    while setting:
        others = {name: space.without(setting, name) for name in setting}
        search.measure([{}, setting, *others.values()], check | fitted)
        doubted = [
            name
            for name, other in others.items()
            if not _helps(search, setting, other, check) and not _protects(search, setting, other, check | fitted)
        ]
        if not doubted:
            break
        setting = min((others[name] for name in doubted), key=lambda other: search.loss(other, check))
    return setting if _helps(search, setting, {}, check) else {}


def _helps(search: Search, setting: Setting, other: Setting, rows: np.ndarray) -> bool:
    moved = search.moved_rows(setting, other, rows)
    gains = (search.losses(other) - search.losses(setting))[moved]
    return bool(gains.any() and gains.mean() >= _LEAST_GAIN and gains.sum() >= _LEAST_AGREEMENT * np.linalg.norm(gains))


def _protects(search: Search, setting: Setting, other: Setting, rows: np.ndarray) -> bool:
    """Whether a change prevents slowdowns that the other changes would cause."""
    ours, theirs, anyway = (search.penalties(one)[rows] for one in (setting, other, {}))
    return bool(np.maximum(theirs - anyway, 0).sum() > np.maximum(ours - anyway, 0).sum() + WORTH_A_LINE * rows.sum())


def _outcome(search: Search, knob: Knob, found: Setting, setting: Setting) -> tuple[str, list[dict[str, Any]]]:
    """Why a knob is where it is, and the options that would be as good."""
    rows, space = search.rows(FIT, CHECK), search.space
    if not rows.any():
        return "nothing was measured", []
    others = space.around(setting, [knob])
    limit = search.loss(setting, rows) + WORTH_A_LINE
    timed = [not np.isnan(search.timings.of(search.plans(other))[rows]).any() for other in others]
    as_good = [option for option, other in zip(knob.options, others, strict=True) if search.loss(other, rows) <= limit]
    if knob.name in setting:
        home = space.without(setting, knob.name)
        moved = search.moved_rows(setting, home, rows)
        gain = -np.expm1((search.slowdowns(setting) - search.slowdowns(home))[moved].mean())
        if gain < _LEAST_GAIN:
            return f"fitted: it moves {moved.sum()} of {rows.sum()} shapes, and prevents slowdowns among them", as_good
        return f"fitted: {format_percent(gain)} less time on the {moved.sum()} of {rows.sum()} shapes it moves", as_good
    if knob.name in found:
        return "a change helped on the shapes that were searched, but not clearly on others", []
    if not any(search.moved_rows(setting, other, rows).any() for other in others):
        return "the data cannot fix it: no value changes a measured plan", []
    if not all(timed):
        return "the data cannot fix it: other values lead to plans that were not timed", []
    if len(as_good) == len(others):
        return "the data cannot fix it: every value tried is as good", as_good
    return "no value tried is better", as_good


def _rows(constants: Constants, derived: Constants, outcomes: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    rule = constants.rule
    if BANDWIDTH_MODEL in outcomes:
        changed = any(name in heuristics.bandwidth.constants for name in constants.changes)
        value = "re-fitted" if changed else "upstream's"
        yield rule, BANDWIDTH_MODEL, "upstream's", value, changed, outcomes[BANDWIDTH_MODEL][0], ""
    for constant in constants:
        why, as_good = outcomes.get(constant.name, ("", []))
        if constant.name in heuristics.bandwidth.constants or not (why or constant.changed):
            continue
        if constant.changed and constant.value == getattr(derived, constant.name):
            why = (
                "from the chip" if constant.kind == "hardware fact" else "derived, so that plans fit the chip's buffers"
            )
        values = [constant.show(option[constant.name]) for option in as_good]
        shown = constant.show(constant.upstream), constant.show(constant.value), constant.changed
        why = why or "guards against a defect of upstream's that the other changes would expose"
        yield rule, constant.name, *shown, why, f"{values[0]} to {values[-1]}" if len(values) > 1 else ""
