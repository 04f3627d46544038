"""Step 4: judge the constants on held-out and on fresh shapes, and give each rule its verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mhclab import devices
from mhclab.chips import Chip
from mhclab.export import Evidence
from mhclab.operators.made_up import from_ranges
from mhclab.operators.operator import Operator
from mhclab.rules import Constants
from mhclab.studies.refit.bench import Bench
from mhclab.studies.refit.display import Display, Part
from mhclab.studies.refit.fitting import Fit
from mhclab.studies.refit.knobs import faults
from mhclab.studies.refit.measure import Measured, Measurements
from mhclab.studies.refit.shapes import WORKLOAD, shape_text
from mhclab.studies.refit.timings import Plans
from mhclab.studies.refit.verdicts import NOTHING, Verdict, verdict
from mhclab.studies.tuning.search import decision_for, described
from mhclab.views import Table

UPSTREAM, PROPOSED, REFITTED, BEST = "upstream", "before the gate", "re-fitted", "best measured"
RANDOM_SHAPES = 20_000
_AFRESH = {"store": None, "check": "4MiB", "precision": 0.01, "max_samples": 25}
_COLUMNS = ["rule", "origin", "shape", "count", "contender", "plan", "time_us", "upstream_us", "best_us", "noise"]
_FIGURES = ["shapes", "speed-up", "of best", "p95 over best", "worst over best", "slower", "worst slowdown"]


@dataclass(frozen=True, repr=False)
class Validation(Display):
    title = "Held-out shapes"
    times: pd.DataFrame  # a row for each shape and contender; time_us is infinite if it cannot run, NaN if not timed
    overflows: pd.DataFrame  # for each rule, the random shapes whose plan overflows the chip
    verdicts: dict[str, Verdict]
    warnings: list[str]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Means are geometric, and weighted by `count`. Each figure covers the shapes where both of its sides ran."""
        groups = self.times.groupby(["rule", "origin", "contender"], sort=False)
        rows = [(*key, *_figures(of_contender)) for key, of_contender in groups]
        return pd.DataFrame(rows, columns=["rule", "origin", "contender", *_FIGURES])

    @property
    def regressions(self) -> pd.DataFrame:
        """Every shape on which the re-fitted constants are slower than upstream's, the worst first."""
        ours, theirs = (self.times[self.times.contender == name] for name in (REFITTED, UPSTREAM))
        table = ours.assign(upstream_plan=theirs.plan.to_numpy(), slowdown=ours.time_us / ours.upstream_us - 1)
        table = table.assign(within_noise=table.slowdown < 2 * np.sqrt(2) * table.noise)[table.slowdown > 0]
        columns = [
            "rule",
            "origin",
            "shape",
            "slowdown",
            "within_noise",
            "upstream_us",
            "time_us",
            "upstream_plan",
            "plan",
        ]
        return table[columns].sort_values("slowdown", ascending=False, ignore_index=True)

    def figures(self, rule: str, contender: str = REFITTED, origin: str = WORKLOAD) -> pd.Series:
        """One row of the summary, or gaps where nothing was held out."""
        summary = self.summary.set_index(["rule", "origin", "contender"])
        return summary.reindex([(rule, origin, contender)]).iloc[0]

    def plot(self, rule: str, ax: Any = None) -> Any:
        """For each contender, the share of the held-out workload that runs within a factor of the best measured."""
        from mhclab.views.contenders import performance_profile

        rows = self.times[(self.times.rule == rule) & (self.times.origin == WORKLOAD) & (self.times.contender != BEST)]
        return performance_profile(rows.assign(ratio=rows.time_us / rows.best_us), "contender", "ratio", rule, ax)

    def parts(self) -> Iterator[Part]:
        yield self.warnings
        yield Table(self.summary, percent=["of best", "worst slowdown"])
        regressions = self.regressions
        yield f"Held-out shapes on which the re-fitted constants are slower than upstream's: {len(regressions)}."
        if len(regressions):
            yield Table(
                regressions if regressions.within_noise.any() else regressions.drop(columns="within_noise"),
                ["slowdown"],
            )
        if len(self.overflows):
            yield f"Plans that overflow the chip or are rejected, of {RANDOM_SHAPES:,} random shapes for each rule:"
            yield Table(self.overflows)


def validate(
    operators: list[Operator],
    measurements: Measurements,
    fit: Fit,
    chip: Chip,
    evidence: Evidence,
    bench: Bench | None,
    seed: int,
) -> Validation:
    tables, warnings, verdicts = [], [], {}
    for name, case in measurements.cases.items():
        if case.held_out.measured.any():
            tables.append(_compared(case, fit.proposed[name], fit.constants[name], bench))
        if not (case.held_out.measured & (case.held_out.shapes.origin == WORKLOAD)).any():
            warnings.append(f"{name}: no held-out shape of the workload was measured.")
        is_a_chip = devices.times_the_chip(evidence.device)
        verdicts[name] = verdict(case, fit.gated[name], bench, evidence.source, is_a_chip, seed)
        warnings += verdicts[name].hazards
        if failures := case.listed.failures:
            warnings.append(f"{name}: {len(failures)} of the plans that were tried failed, such as {failures[0]}.")
    for op in operators:
        if not op.runs_on(chip):
            why = f"{chip.name} does not run this code: give --operator the folder of the code that it runs."
            verdicts[op.name] = Verdict(op.name, NOTHING, why)
    times = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_COLUMNS)
    counts = [
        _overflows(op, fit.constants[op.name], chip, seed)
        for op in operators
        if op.rule.built_in and (op.name in measurements.cases or fit.constants[op.name].changes)
    ]
    overflows = pd.DataFrame(counts, columns=["rule", UPSTREAM, REFITTED])
    warnings += [
        f"{name}: some re-fitted plans do not fit {chip.name}." for name in overflows.rule[overflows[REFITTED] > 0]
    ]
    return Validation(times, overflows, verdicts, warnings)


def _compared(case: Measured, proposed: Constants, constants: Constants, bench: Bench | None) -> pd.DataFrame:
    timings = case.held_out
    rows = np.flatnonzero(timings.measured).tolist()
    contenders: dict[str, Plans] = {UPSTREAM: timings.plans(None), REFITTED: timings.plans(constants)}
    if proposed != constants:
        contenders[PROPOSED] = timings.plans(proposed)
    timings.add(contenders.values(), timings.measured, bench, None)
    for plans in contenders.values():
        timings.check(plans, timings.measured, bench)
    while contenders.get(BEST) != (fastest := timings.fastest()):  # a wrong plan is often the fastest
        contenders[BEST] = fastest
        timings.check(fastest, timings.measured, bench)

    known = [dict(times) for times in timings.times]
    if bench and not bench.device.exact:
        # The least of many noisy times is too low, so the contenders run afresh, side by side and checked.
        listed = {row: [plan for plans in contenders.values() if (plan := plans[row])] for row in rows}
        for row, of_shape in timings.sweep(listed, bench, None, **_AFRESH).items():
            known[row] = {plan: time_us for plan, (time_us, _) in of_shape.items()}

    def time_of(row: int, contender: str) -> float:
        plan = contenders[contender][row]
        return np.inf if plan is None else known[row].get(plan, np.nan)

    def words(row: int, plan: Any) -> str:
        if not plan:
            return "does not fit the chip"
        return described(
            decision_for(timings.rule, timings.arguments[row], timings.force(plan), timings.chip, timings.base)
        )

    shapes, noise = timings.shapes, timings.noise
    records = [
        (
            *(timings.rule.name, shapes.origin[row], shape_text(timings.arguments[row]), shapes["count"][row]),
            *(name, words(row, plans[row]), time_of(row, name), time_of(row, UPSTREAM), time_of(row, BEST), noise[row]),
        )
        for row in sorted(rows, key=lambda row: shapes.origin[row] != WORKLOAD)
        for name, plans in contenders.items()
    ]
    return pd.DataFrame(records, columns=_COLUMNS)


def _figures(rows: pd.DataFrame) -> tuple[Any, ...]:
    ran = rows[np.isfinite(rows.time_us)]
    both = ran[np.isfinite(ran.upstream_us)]
    slowdowns, over_best = both.time_us / both.upstream_us, (ran.time_us / ran.best_us)[np.isfinite(ran.best_us)]

    def mean(ratios: pd.Series) -> float:
        return float(np.exp(np.average(np.log(ratios), weights=rows["count"][ratios.index]))) if len(ratios) else np.nan

    against_best = 1 / mean(over_best), over_best.quantile(0.95), over_best.max()
    return len(ran), 1 / mean(slowdowns), *against_best, int((slowdowns > 1).sum()), np.maximum(slowdowns.max() - 1, 0)


def _overflows(op: Operator, constants: Constants, chip: Chip, seed: int) -> tuple[Any, ...]:
    """Among the shapes that upstream can run on its own chip."""
    shapes = op.rule.prepare(from_ranges(op.ranges, RANDOM_SHAPES, np.random.default_rng(seed + 1)))
    valid = ~faults(op.rule, shapes, None, None)
    return op.name, *(int((valid & faults(op.rule, shapes, chip, one)).sum()) for one in (None, constants))
