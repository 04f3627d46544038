"""What is known of the plans of some shapes. Each launch is timed once, whichever constants lead to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mhclab.chips import Chip
from mhclab.files.frames import frame
from mhclab.operators.comparing import compared
from mhclab.operators.operator import Operator, Timed
from mhclab.rules import Constants
from mhclab.studies.refit.bench import Bench
from mhclab.studies.refit.shapes import arguments_of, identities, shape_text
from mhclab.studies.tuning import spaces
from mhclab.studies.tuning.search import standard_errors
from mhclab.studies.tuning.spaces import Plan
from mhclab.sweeps.inputs import shape_arguments
from mhclab.sweeps.points import WRONG_RESULT, launch_identity
from mhclab.sweeps.session import OUT_OF_TIME

Plans = Sequence[Plan | None]  # one for each shape; None where there is none that fits the chip
Results = dict[int, dict[Plan, tuple[float, float]]]  # by row: each plan's time and its standard error
MOST_CHECKED_BYTES = 64 * 2**20


@dataclass
class _Known:
    """Of one shape."""

    times: dict[Plan, float] = field(default_factory=dict)
    errors: dict[Plan, float] = field(default_factory=dict)  # standard errors, as fractions
    checked: dict[Plan, int] = field(default_factory=dict)  # with the most bytes that the check would take
    wrong: set[Plan] = field(default_factory=set)  # those whose results differ
    fails_checks_unchanged: bool = False
    is_cut_short: bool = False  # whether the time ran out before some plan
    as_run: dict[Plan, Plan | None] = field(default_factory=dict)
    by_launch: dict[str, Plan] = field(default_factory=dict)


class Timings:
    """Times are in µs: NaN for a plan that was not timed, and infinite for one that failed or does not fit.

    `base` is upstream's constants with only what the chip needs to fit.
    """

    def __init__(
        self, op: Operator, shapes: pd.DataFrame, chip: Chip, base: Constants, other: "Timings | None" = None
    ) -> None:
        self.rule, self.op, self.chip, self.base = op.rule, op, chip, base
        self.shapes = shapes.reset_index(drop=True)  # the rule's arguments, with origin, role and count
        self.arguments = shape_arguments(self.shapes, op)
        self.prepared = self.rule.prepare(arguments_of(self.rule, self.shapes))
        self.failures: list[str] = other.failures if other is not None else []
        self._by_shape: dict[int, _Known] = other._by_shape if other is not None else {}
        self._known = [self._by_shape.setdefault(key, _Known()) for key in identities(self.rule, self.shapes).tolist()]
        self.times, self.errors = [known.times for known in self._known], [known.errors for known in self._known]
        self._plans: dict[Constants | None, Plans] = {}

    def __len__(self) -> int:
        return len(self.arguments)

    def over(self, shapes: pd.DataFrame) -> "Timings":
        """The timings of other shapes. What either learns of a shape that both have, both know."""
        return Timings(self.op, shapes, self.chip, self.base, self)

    def plans(self, constants: Constants | None) -> Plans:
        if constants not in self._plans:
            table = self.rule.table(self.prepared, self.chip, constants)
            fits = ((table.status == "ok").to_numpy() & ~table.overflows.to_numpy(bool)).tolist()
            decided = zip(*(table[name].tolist() for name in self.op.plan_fields), strict=True)
            self._plans[constants] = [self.as_run(row, plan) if fits[row] else None for row, plan in enumerate(decided)]
        return self._plans[constants]

    def as_run(self, row: int, plan: Plan) -> Plan | None:
        known = self._known[row].as_run
        if plan not in known:
            known[plan] = self.resolved(row, self.force(plan))
        return known[plan]

    def resolved(self, row: int, force: dict[str, Any]) -> Plan | None:
        """Different decisions can be one launch. The first plan that led to it stands for them all."""
        if (case := spaces.case_of(self.op, self.arguments[row], force, self.chip, self.base)) is None:
            return None
        plan = tuple(case.plan[name] for name in self.op.plan_fields)
        return self._known[row].by_launch.setdefault(repr(launch_identity(case.launch())), plan)

    def force(self, plan: Plan) -> dict[str, Any]:
        return dict(zip(self.op.plan_fields, plan, strict=True))

    @cached_property
    def reference(self) -> Plans:
        """The plan to beat: upstream's, or where that does not fit, the base's."""
        return [theirs or ours for theirs, ours in zip(self.plans(None), self.plans(self.base), strict=True)]

    def moved(self, constants: Constants, other: Constants | None = None) -> np.ndarray:
        """Which shapes get another plan than under other constants, or by default than the reference."""
        theirs = self.reference if other is None else self.plans(other)
        return np.array([a != b for a, b in zip(self.plans(constants), theirs, strict=True)], bool)

    @cached_property
    def menus(self) -> list[Plans]:
        """The operator's candidates: the first of each shape, the second, and so on."""
        menus = [
            [self.resolved(row, force) for force in spaces.shortest(self.op, self.arguments[row], self.chip, self.base)]
            if own
            else []
            for row, own in enumerate(self.plans(self.base))
        ]
        return [[(*menu[at:], None)[0] for menu in menus] for at in range(max(map(len, menus), default=0))]

    def of(self, plans: Plans) -> np.ndarray:
        return np.array(
            [known.get(plan, np.nan) if plan else np.inf for known, plan in zip(self.times, plans, strict=True)]
        )

    @property
    def measured(self) -> np.ndarray:
        """Which shapes have a time to beat."""
        return np.isfinite(self.of(self.reference))

    @property
    def fails_unchanged(self) -> np.ndarray:
        """Which shapes have a plan that fits, and that failed when it ran."""
        return np.isinf(self.of(self.reference)) & np.array([plan is not None for plan in self.reference], bool)

    @property
    def noise(self) -> np.ndarray:
        """Each shape's usual standard error."""
        return np.array([np.median(list(errors.values())) if errors else 0.0 for errors in self.errors])

    @property
    def is_cut_short(self) -> bool:
        """Whether the time ran out before some plan, of these shapes or of any that share their knowledge."""
        return any(known.is_cut_short for known in self._by_shape.values())

    @property
    def fails_checks_unchanged(self) -> bool:
        return any(known.fails_checks_unchanged for known in self._by_shape.values())

    def fastest(self) -> Plans:
        return [min(known, key=known.__getitem__, default=None) for known in self.times]

    def add(self, candidates: Iterable[Plans], rows: np.ndarray, bench: Bench | None, seconds: float | None) -> None:
        """Time whichever of these plans are not known yet, on the shapes that `rows` marks."""
        if bench is None:
            return
        wanted = _by_row(candidates, rows, self.times)
        if seconds is not None and seconds <= 0:
            for row in wanted:
                self._known[row].is_cut_short = True
            return
        # A real device drifts between sweeps. So the reference runs again, and the new times are scaled to its first.
        anchors = {row: self.reference[row] for row in wanted if not bench.device.exact and self.times[row]}
        listed = {row: [*filter(None, [anchors.get(row)]), *missing] for row, missing in wanted.items()}
        for row, of_shape in self.sweep(listed, bench, seconds).items():
            anchor = anchors.get(row)
            drift = of_shape[anchor][0] / self.times[row].get(anchor, np.nan) if anchor in of_shape and anchor else 1.0
            for plan in of_shape.keys() & wanted[row]:
                time_us, self.errors[row][plan] = of_shape[plan]
                self.times[row][plan] = time_us / drift if 0 < drift < np.inf else time_us

    def retime(self, candidates: Iterable[Plans], rows: np.ndarray, bench: Bench) -> None:
        """Replace the times of these plans by finer ones, taken side by side."""
        wanted = _by_row(candidates, rows, [()] * len(self))
        for row, of_shape in self.sweep(wanted, bench, None, store=None, precision=0.005, max_samples=25).items():
            for plan, (time_us, self.errors[row][plan]) in of_shape.items():
                self.times[row][plan] = time_us

    def check(self, plans: Plans, rows: np.ndarray, bench: Bench | None, most_bytes: int = MOST_CHECKED_BYTES) -> None:
        """Run these plans under the checks. One that is wrong, where the reference is right, gets an infinite time.

        Built-in kernels are right under every plan, and are left alone.
        """
        if bench is None or self.rule.built_in:
            return
        done = [{plan for plan, limit in known.checked.items() if limit >= most_bytes} for known in self._known]
        wanted = _by_row([plans], rows, done)
        results = self.sweep(wanted, bench, None, check=most_bytes)
        failed = [row for row, of_shape in results.items() if any(np.isinf(time) for time, _ in of_shape.values())]
        references = {row: [plan] for row in failed if (plan := self.reference[row])}
        for row, of_shape in self.sweep(references, bench, None, check=most_bytes).items():
            known, passes = self._known[row], all(np.isfinite(time_us) for time_us, _ in of_shape.values())
            known.fails_checks_unchanged = not passes
            if passes or (known.wrong.intersection(wanted[row]) and self.reference[row] not in known.wrong):
                self.times[row].update(dict.fromkeys(wanted[row], np.inf))
        for row in wanted:
            self._known[row].checked.update(dict.fromkeys(wanted[row], most_bytes))

    def sweep(self, plans: dict[int, list[Plan]], bench: Bench, seconds: float | None, **options: Any) -> Results:
        """Of the shapes that were reached. No time is remembered, only the failures."""
        if not plans:
            return {}
        plans = {row: list(dict.fromkeys(of_shape)) for row, of_shape in plans.items()}
        # A sweep asks for the variants of its shapes in order. Labels differ, so that no shape's fault taints another.
        variants = iter(
            [{**self.force(plan), "variant": f"{row}: {plan}"} for plan in of_shape] for row, of_shape in plans.items()
        )
        shapes = [self.arguments[row] for row in plans]
        table = bench.sweep(
            compared(self.op), shapes, lambda _: next(variants), seconds, constants=self.base, **options
        )
        pairs = [(row, plan) for row, of_shape in plans.items() for plan in of_shape]
        outcomes = zip(table.status, table.time_us.fillna(np.inf), standard_errors(table).fillna(0), strict=True)
        results: Results = {}
        for (row, plan), (status, time_us, error) in zip(pairs, outcomes, strict=True):
            self._known[row].is_cut_short |= status == OUT_OF_TIME
            if status.startswith(WRONG_RESULT):
                self._known[row].wrong.add(plan)
            if status != OUT_OF_TIME:
                results.setdefault(row, {})[plan] = time_us if status == "ok" else np.inf, error
            if status not in ("ok", OUT_OF_TIME):
                self.failures.append(f"{shape_text(self.arguments[row])} under {self._in_words(row, plan)}: {status}")
        return results

    def _in_words(self, row: int, plan: Plan) -> str:
        """The fields in which it differs from the shape's unchanged plan."""
        unchanged = self.force(reference) if (reference := self.reference[row]) else {}
        differing = {name: value for name, value in self.force(plan).items() if unchanged.get(name) != value}
        return shape_text(differing) or "the unchanged code"

    def timed(self, rows: np.ndarray) -> list[Timed]:
        """The marked shapes, each with its plans that ran."""
        return [
            (self.arguments[row], [(self.force(plan), us) for plan, us in self.times[row].items() if np.isfinite(us)])
            for row in np.flatnonzero(rows)
        ]

    def table(self) -> pd.DataFrame:
        """A row for each plan that ran, in the form that a re-fit can import."""
        pairs = [(row, plan) for row, known in enumerate(self.times) for plan in known if np.isfinite(known[plan])]
        shapes = self.shapes.iloc[[row for row, _ in pairs]].reset_index(drop=True)
        plans = frame(self.force(plan) for _, plan in pairs).rename(columns={name: f"{name}_run" for name in shapes})
        return pd.concat([shapes, plans], axis="columns").assign(
            time_us=[self.times[row][plan] for row, plan in pairs],
            standard_error=[self.errors[row].get(plan, 0.0) for row, plan in pairs],
        )


def _by_row(candidates: Iterable[Plans], rows: np.ndarray, known: Sequence[Any]) -> dict[int, list[Plan]]:
    """For each of the marked rows, the distinct plans that are not among those known for it."""
    wanted: dict[int, dict[Plan, None]] = {row: {} for row in np.flatnonzero(rows).tolist()}
    for plans in candidates:
        for row, missing in wanted.items():
            if (plan := plans[row]) and plan not in known[row]:
                missing[plan] = None
    return {row: list(missing) for row, missing in wanted.items() if missing}
