"""Step 2: time upstream's plans, those that one step of a constant leads to, and on held-out shapes all candidates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mhclab.chips import Chip
from mhclab.errors import DoesNotFit, KernelError
from mhclab.operators.operator import Operator, Submodel
from mhclab.studies.refit import imported, shapes
from mhclab.studies.refit.bench import Bench
from mhclab.studies.refit.display import Display, Part
from mhclab.studies.refit.knobs import Space, submodel_name
from mhclab.studies.refit.probes import Pool
from mhclab.studies.refit.shapes import CONFIRM, FIT, GATE, HELD_OUT, PROBE, ROLES, WORKLOAD, shape_text
from mhclab.studies.refit.timings import Timings
from mhclab.views import Table

SHARE = 0.4  # of the budget; the rest is for what the search and the gate ask for
_SUBMODEL_SHARE = 0.08
_FEWEST_PROBES = 20
_PLANS_A_SEARCH = 20  # about how many a shape meets
_SHAPES_A_BUDGET = {True: 50, False: 150}  # no shape may take more than its share; by whether the device is exact


@dataclass
class Measured:
    """One rule's part. The search is given `training`, and never sees `held_out`."""

    space: Space
    training: Timings
    held_out: Timings
    listed: Timings  # the whole workload
    pool: Pool | None = None  # more shapes, if there is a device to measure them on


@dataclass(repr=False)
class Measurements(Display):
    title = "Measurements"
    cases: dict[str, Measured] = field(default_factory=dict)
    submodels: dict[str, Any] = field(default_factory=dict)  # each one's fit
    submodel_timings: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> pd.DataFrame:
        """How many shapes of each role were measured, and how many plans."""
        rows = []
        for name, case in self.cases.items():
            both = (case.training, case.held_out)
            measured = pd.concat([timings.shapes[timings.measured] for timings in both])
            for origin, of_origin in measured.groupby("origin", sort=False):
                plans = sum(len(t.times[row]) for t in both for row in np.flatnonzero(t.shapes.origin == origin))
                counts = {role: int((of_origin.role == role).sum()) for role in ROLES}
                rows.append({"rule": name, "shapes": origin, **counts, "plans timed": plans})
        table = pd.DataFrame(rows, columns=["rule", "shapes", *ROLES, "plans timed"])
        return table.drop(columns=[role for role in (CONFIRM, GATE) if not table[role].any()])

    def parts(self) -> Iterator[Part]:
        yield Table(self.summary)
        yield self.notes
        yield from self.submodels.values()


def on_device(
    operators: list[Operator],
    workloads: dict[str, pd.DataFrame],
    taken: dict[str, pd.DataFrame],
    bench: Bench,
    sizes: dict[str, int],
    seed: int,
) -> Measurements:
    """`taken` holds the shapes of each workload that are to be measured, with their roles."""
    result, chip, end = Measurements(), bench.device.chip, bench.spent + SHARE * bench.left
    operators = sorted(operators, key=lambda op: op.budget_share)  # what the cheap ones leave goes to the others
    for op in operators:
        if model := op.submodel:
            bench.say(f"Measuring the points of the {submodel_name(model.operator.name)}")
            table = bench.sweep(model.operator, model.shapes(sizes[op.name], seed), None, _SUBMODEL_SHARE * bench.left)
            _fit_submodel(result, model, table, seed)
    for position, op in enumerate(operators):
        name, space, workload = op.name, _space(op, taken[op.name], chip, bench.device.on_card, result), taken[op.name]
        pool = Pool(space, workloads[name], workload, bench, seed)
        probes = sizes[name] if op.rule.built_in else min(sizes[name], max(len(workload) // 2, _FEWEST_PROBES))
        near = shapes.with_roles(op.rule, pool.near_boundaries(probes, PROBE), PROBE, shapes.sizes_of(op.rule))
        # A sample may lack the few listed shapes that some constant decides.
        rare = pool.near_boundaries(sizes[name] // 3, WORKLOAD).assign(role=FIT)
        # In turns, so that whatever the budget cuts off, it cuts off from each.
        table = pd.concat([workload, near, rare]).sort_index(kind="stable")
        case = result.cases[name] = _split(space, table, workloads[name], chip)
        case.pool = pool
        bench.say(
            f"Measuring {name}: {len(workload) + len(rare)} shapes of the workload, and {len(near)} near its boundaries"
        )
        seconds = (
            max(0, end - bench.spent) * op.budget_share / sum(later.budget_share for later in operators[position:])
        )
        result.notes += _measure(case, bench, seconds)
        searched = case.training.timed((case.training.shapes.role == FIT).to_numpy())
        if op.cost_model and (options := op.cost_model.fit(searched, space.base, chip)):
            space.add_cost_model(options)
    return result


def from_file(
    operators: list[Operator],
    workloads: dict[str, pd.DataFrame],
    rows: dict[str, pd.DataFrame],
    chip: Chip,
    on_a_card: bool,
    seed: int,
) -> Measurements:
    result = Measurements()
    for op in operators:
        if op.submodel and op.submodel.operator.name in rows:
            _fit_submodel(result, op.submodel, rows[op.submodel.operator.name], seed)
        if (name := op.name) not in workloads:
            continue
        case = result.cases[name] = _split(
            _space(op, workloads[name], chip, on_a_card, result), workloads[name], workloads[name], chip
        )
        if misfits := imported.fill(case.listed, rows[name]):
            result.notes.append(f"{name}: {misfits} rows were left out, because their plans do not fit {chip.name}.")
        if lacking := np.count_nonzero(~case.listed.measured):
            result.notes.append(f"{name}: {lacking} shapes were left out, because upstream's plan was not timed.")
        case.listed = case.listed.over(workloads[name][workloads[name].origin == WORKLOAD])  # probes cannot veto
    return result


def _space(op: Operator, taken: pd.DataFrame, chip: Chip, on_a_card: bool, result: Measurements) -> Space:
    model = result.submodels.get(op.submodel.operator.name) if op.submodel else None
    return Space(op, taken, chip, on_a_card, model.constants if model else None)


def _split(space: Space, table: pd.DataFrame, workload: pd.DataFrame, chip: Chip) -> Measured:
    held = (table.role == HELD_OUT).to_numpy()
    listed = Timings(space.op, workload.assign(origin=WORKLOAD, role=GATE), chip, space.base)
    return Measured(space, listed.over(table[~held]), listed.over(table[held]), listed)


def _fit_submodel(result: Measurements, model: Submodel, table: pd.DataFrame, seed: int) -> None:
    name = model.operator.name
    try:
        result.submodels[name], result.submodel_timings[name] = model.fit(table, seed), table
    except ValueError as error:
        result.notes.append(f"The {submodel_name(name)} was not fitted: {error}.")


def _measure(case: Measured, bench: Bench, seconds: float) -> list[str]:
    space, both, notes = case.space, (case.held_out, case.training), []
    total, workload = sum(map(len, both)), sum(int((timings.shapes.origin == WORKLOAD).sum()) for timings in both)
    end, over_budget = bench.spent + seconds, 0
    for timings in filter(len, both):
        steps = [
            {knob.name: at}
            for knob in space.knobs.values()
            for at in (knob.home - 1, knob.home + 1)
            if 0 <= at < len(knob.options)
        ]
        candidates = [timings.reference, timings.plans(space.base)]
        if space.op.cost_model or (timings is case.held_out and space.op.rule.built_in):
            candidates += timings.menus
        if not space.op.cost_model:  # which would override most of these
            candidates += [timings.plans(space.constants(step)) for step in steps]
        rows = np.flatnonzero([plan is not None for plan in timings.plans(space.base)]).tolist()
        each = bench.expected_seconds(timings.op, [timings.arguments[row] for row in rows], timings.base)
        cost = np.full(len(timings), np.inf)
        cost[rows] = np.multiply(each, _PLANS_A_SEARCH)
        limit = bench.budget / min(_SHAPES_A_BUDGET[bench.device.exact], 2 * workload)
        affordable = np.isfinite(cost) & (cost <= max(limit, np.sort(cost)[len(cost) // 3]))
        over_budget += int((np.isfinite(cost) & ~affordable).sum())
        allowed = seconds * len(timings) / total if timings is case.held_out else end - bench.spent
        timings.add(candidates, affordable, bench, allowed)

    name = space.base.rule
    reached = sum(int(timings.measured.sum()) for timings in both)
    unfit = sum(timings.plans(space.base).count(None) for timings in both)
    failed = sum(int(timings.fails_unchanged.sum()) for timings in both)
    causes = {
        "would each take too much of the budget": over_budget,
        f"cannot run on {bench.device.chip.name}": unfit,
        "fail under the unchanged constants": failed,
        "were not reached within the budget": total - reached - over_budget - unfit - failed,
    }
    if reached < total:
        rest = "; ".join(f"{count} {cause}" for cause, count in causes.items() if count > 0)
        notes.append(f"{name}: {reached} of {total} shapes were measured; {rest}.")
    if unfit and (refusal := _first_refusal(both)):
        notes.append(f"{name}: {refusal}")
    return notes


def _first_refusal(both: Iterable[Timings]) -> str | None:
    """Why the unchanged operator does not run a shape. A sweep would say it, but such shapes reach none."""
    for timings in both:
        for shape, plan in zip(timings.arguments, timings.plans(timings.base), strict=True):
            try:
                if plan is None:
                    timings.op.case(shape, {}, timings.chip, timings.base)
            except (DoesNotFit, KernelError) as error:
                return f"{shape_text(shape)} cannot run: {error}"
    return None
