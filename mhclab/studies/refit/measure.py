"""Step 2: time each plan that a change of constants could lead to, and a few that none can."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mhclab import fit
from mhclab.chips import Chip
from mhclab.fit.bandwidth_result import BandwidthFit
from mhclab.heuristics import get
from mhclab.studies.refit import imported, shapes
from mhclab.studies.refit.bench import Bench
from mhclab.studies.refit.display import Display, Part
from mhclab.studies.refit.knobs import Space
from mhclab.studies.refit.probes import Pool
from mhclab.studies.refit.shapes import CONFIRM, HELD_OUT, PROBE, ROLES, WORKLOAD
from mhclab.studies.refit.timings import Plans, Timings
from mhclab.views import Table

SHARE = 0.75  # of the budget; the rest is for what the search and the validation ask for
_APPETITES = {"dequant_bias": 1, "sparse_block_estimate": 1, "mhc_post": 2, "matmul": 5}  # cheapest first
_BANDWIDTH_SHARE = 0.08
_SHAPES_A_BUDGET = {True: 50, False: 150}  # no shape may take more than its share; by whether the device is exact


@dataclass
class Case:
    """One rule's part. The search is given `training`, and never sees `held_out`."""

    space: Space
    training: Timings
    held_out: Timings
    pool: Pool | None = None  # more shapes, if there is a device to measure them on


@dataclass(repr=False)
class Measurements(Display):
    title = "Measurements"
    cases: dict[str, Case] = field(default_factory=dict)
    bandwidth: BandwidthFit | None = None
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
        return table if table[CONFIRM].any() else table.drop(columns=CONFIRM)

    def parts(self) -> Iterator[Part]:
        yield Table(self.summary)
        yield self.notes
        if self.bandwidth:
            yield self.bandwidth


def on_device(
    workloads: dict[str, pd.DataFrame], taken: dict[str, pd.DataFrame], bench: Bench, sizes: dict[str, int], seed: int
) -> Measurements:
    """`taken` holds the shapes of each workload that are to be measured, with their roles."""
    result, chip, end = Measurements(), bench.device.chip, bench.spent + SHARE * bench.left
    names = [name for name in _APPETITES if name in workloads]
    if "matmul" in names:
        bench.say("Measuring the copy rates behind the bandwidth model")
        design = fit.bandwidth_design(int(np.clip(3 * sizes["matmul"], 150, 600)), seed=seed).sample(
            frac=1, random_state=seed
        )
        _fit_bandwidth(result, bench.sweep("bandwidth", design, None, _BANDWIDTH_SHARE * bench.left), seed)
    for position, name in enumerate(names):
        rule, space, workload = get(name), _space(name, chip, bench.device.name.startswith("npu"), result), taken[name]
        pool = Pool(rule, space, workloads[name], workload, bench, seed)
        near = pool.near_boundaries(sizes[name])
        # In turns, so that whatever the budget cuts off, it cuts off from both.
        table = pd.concat([workload, shapes.dealt(rule, near, PROBE)]).sort_index(kind="stable")
        case = result.cases[name] = _case(name, space, table, chip)
        case.pool = pool
        bench.say(f"Measuring {name}: {len(workload)} shapes of the workload, and {len(near)} near its boundaries")
        seconds = max(0, end - bench.spent) * _APPETITES[name] / sum(_APPETITES[later] for later in names[position:])
        result.notes += _measure(case, bench, seconds)
    return result


def from_file(
    workloads: dict[str, pd.DataFrame], rows: dict[str, pd.DataFrame], chip: Chip, on_a_card: bool, seed: int
) -> Measurements:
    result = Measurements()
    if "bandwidth" in rows:
        _fit_bandwidth(result, rows["bandwidth"], seed)
    for name, workload in workloads.items():
        case = result.cases[name] = _case(name, _space(name, chip, on_a_card, result), workload, chip)
        both = (case.training, case.held_out)
        if misfits := sum(imported.fill(timings, rows[name]) for timings in both if len(timings)):
            result.notes.append(f"{name}: {misfits} rows were left out, because their plans do not fit {chip.name}.")
        if lacking := sum(np.count_nonzero(~timings.measured) for timings in both):
            result.notes.append(f"{name}: {lacking} shapes were left out, because upstream's plan was not timed.")
    return result


def _space(name: str, chip: Chip, on_a_card: bool, result: Measurements) -> Space:
    model = result.bandwidth.constants if result.bandwidth else None
    return Space(get(name).constants.for_chip(chip), chip, on_a_card, model)


def _case(name: str, space: Space, table: pd.DataFrame, chip: Chip) -> Case:
    held = (table.role == HELD_OUT).to_numpy()
    return Case(space, Timings(name, table[~held], chip), Timings(name, table[held], chip))


def _fit_bandwidth(result: Measurements, table: pd.DataFrame, seed: int) -> None:
    try:
        model = fit.bandwidth(table, seed=seed)
    except ValueError as error:
        result.notes.append(f"The bandwidth model was not fitted: {error}.")
    else:
        result.bandwidth = model if isinstance(model, BandwidthFit) else None


def _measure(case: Case, bench: Bench, seconds: float) -> list[str]:
    space, both, notes = case.space, (case.held_out, case.training), []
    total, workload = sum(map(len, both)), sum(int((timings.shapes.origin == WORKLOAD).sum()) for timings in both)
    end, too_dear = bench.spent + seconds, 0
    for timings in filter(len, both):
        # Held-out shapes need only a fair best plan, so each constant is moved alone.
        groups = [[knob] for knob in space.knobs.values()] if timings is case.held_out else space.groups
        constants = [space.constants(setting) for group in groups for setting in space.around({}, group)]
        candidates = [timings.reference, *_menus(timings), *map(timings.plans, constants)]
        rows = np.flatnonzero([bool(menu) for menu in timings.menus]).tolist()
        each = bench.expected_seconds(timings.op, [timings.arguments[row] for row in rows], timings.base)
        cost = np.full(len(timings), np.inf)
        cost[rows] = np.multiply(each, [len({plans[row] for plans in candidates}) for row in rows])
        limit = bench.budget / min(_SHAPES_A_BUDGET[bench.device.exact], 2 * workload)
        affordable = np.isfinite(cost) & (cost <= max(limit, np.sort(cost)[len(cost) // 3]))
        too_dear += int((np.isfinite(cost) & ~affordable).sum())
        allowed = seconds * len(timings) / total if timings is case.held_out else end - bench.spent
        timings.add(candidates, affordable, bench, allowed)

    name = space.base.rule
    reached = sum(int(timings.measured.sum()) for timings in both)
    unfit = sum(not menu for timings in both for menu in timings.menus)
    causes = {
        "would each take too much of the budget": too_dear,
        f"cannot run on {bench.device.chip.name}": unfit,
        "were not reached within the budget": total - reached - too_dear - unfit,
    }
    if reached < total:
        rest = "; ".join(f"{count} {cause}" for cause, count in causes.items() if count > 0)
        notes.append(f"{name}: {reached} of {total} shapes were measured; {rest}.")
    if failures := [failure for timings in both for failure in timings.failures]:
        notes.append(f"{name}: {len(failures)} plans failed. The first was {failures[0]}.")
    return notes


def _menus(timings: Timings) -> Iterator[Plans]:
    labels = dict.fromkeys(label for menu in timings.menus for label in menu)
    return ([menu.get(label) for menu in timings.menus] for label in labels)
