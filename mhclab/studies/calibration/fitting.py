"""The most probable parameters, by robust Gauss-Newton steps on logarithms, and how well the data fix them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mhclab.devices.timing import Estimate, Timing, ceiling
from mhclab.studies.calibration.prior import log_spread
from mhclab.studies.calibration.replay import TIME_COLUMNS, Replay

Array = np.ndarray[Any, Any]

SCATTER = 0.1  # of a row about the model. Cauchy's loss at this scale lets rows that are far off count for little
INDEPENDENT_ROWS = 50  # rows of one origin share its quirks, so however many there are, they count as this many
INDEPENDENT_IN_GROUP = 5  # and so do those of one group, such as the sizes of one kernel
PIPE_WEIGHT = 0.3  # of one pipe's time, against the row's total
SHORTEST_PIPE = 0.02  # of the row's total. Shorter pipe times are left out, and this much is added to the others
PROBE_STEP = 0.08  # wide, because queueing makes simulated times a little rough
LONGEST_STEP = 0.7
REFUTED = 4  # a rise in loss, beyond the expected, that rules a value out
MOST_HALVINGS = 3


def floors(rows: pd.DataFrame, simulated: Array) -> dict[str, float]:
    """What each origin's way of timing adds to every row: the median shortfall on its short rows."""
    short = rows.time_us < rows.floor_below_us
    shortfall = (rows.time_us - simulated)[short].groupby(rows.origin[short]).median()
    return {str(origin): max(value, 0.0) for origin, value in shortfall.items()}


def with_floors(rows: pd.DataFrame, simulated: Array, floor_us: dict[str, float]) -> Array:
    return simulated + np.array([floor_us.get(origin, 0.0) for origin in rows.origin])


@dataclass
class Problem:
    """`rows` are those that take part; their index gives their place in the replay."""

    rows: pd.DataFrame
    replay: Replay
    prior: Timing
    tick: Callable[[], object] | None = None

    def __post_init__(self) -> None:
        self.centre = np.log(list(self.prior.values.values()))
        self.spread = np.array([log_spread(self.prior.estimates[name]) for name in self.prior.values])
        self.highest = np.log([ceiling(name) for name in self.prior.values])
        origins, groups = self.rows.origin, self.rows.reindex(columns=["group"]).group
        in_group = groups.groupby([origins, groups]).transform("size").fillna(1)
        weights = (INDEPENDENT_IN_GROUP / in_group).clip(upper=1)
        weights *= (INDEPENDENT_ROWS / weights.groupby(origins).transform("sum")).clip(upper=1)
        # There is a residual for each row's total, and for each pipe time that it gives.
        self.measured = self.rows.reindex(columns=TIME_COLUMNS).to_numpy(float)
        self.given = self.measured >= SHORTEST_PIPE * self.measured[:, :1]
        self.has_floors = self.rows.floor_below_us.notna().any()
        self.row_of, column_of = np.nonzero(self.given)
        self.weights = weights.to_numpy(float)[self.row_of] * np.where(column_of, PIPE_WEIGHT, 1)

    def timing(self, logs: Array) -> Timing:
        values = np.exp(np.minimum(logs, self.highest)).tolist()
        return self.prior.replace(**dict(zip(self.prior.values, values, strict=True)))

    def times(self, logs: Array, which: Array | slice = slice(None)) -> Array:
        if self.tick:
            self.tick()
        return self.replay.times(self.timing(logs), self.rows.index[which].tolist())

    def misfit(self, times: Array) -> Array:
        totals = times[:, 0]
        if self.has_floors:
            totals = with_floors(self.rows, totals, floors(self.rows, totals))
        added = SHORTEST_PIPE * self.measured[:, :1]
        ratios = np.column_stack([totals / self.measured[:, 0], ((times + added) / (self.measured + added))[:, 1:]])
        return np.log(ratios[self.given])

    def residuals(self, logs: Array) -> Array:
        return self.misfit(self.times(logs))

    def loss(self, logs: Array, residuals: Array) -> float:
        misfit = self.weights @ np.log1p((residuals / SCATTER) ** 2)
        return float(misfit + np.sum(((logs - self.centre) / self.spread) ** 2) / 2)

    def slopes(self, logs: Array, sign: int, affected: Array) -> Array:
        """How each residual follows each parameter. Only the rows that `affected` marks for a parameter are simulated,
        and those that then do not change lose their mark."""
        steps = np.where(logs + PROBE_STEP > self.highest, -PROBE_STEP, sign * PROBE_STEP)
        before, columns = self.times(logs), []
        residuals = self.misfit(before)
        for move, rows in zip(np.diag(steps), affected, strict=True):
            after = before.copy()
            after[rows] = self.times(logs + move, rows)
            rows &= (after != before).any(axis=1)
            columns.append((self.misfit(after) - residuals) / move.sum())
        return np.column_stack(columns)

    def information(self, slopes: Array, residuals: Array) -> tuple[Array, Array]:
        """The loss's curvature, and each row's weight in it."""
        weights = 2 * self.weights / (SCATTER**2 + residuals**2)
        return slopes.T @ (slopes * weights[:, None]) + np.diag(self.spread**-2), weights

    def linear_best(self, logs: Array, residuals: Array, slopes: Array) -> Array:
        """Where the loss would be least if the times were linear in the parameters."""
        move = np.zeros_like(logs)
        for _ in range(30):
            curvature, weights = self.information(slopes, residuals + slopes @ move)
            move = -np.linalg.solve(curvature, slopes.T @ (weights * residuals) + (logs - self.centre) / self.spread**2)
        return np.minimum(logs + np.clip(move, -LONGEST_STEP, LONGEST_STEP), self.highest)

    def descend(self, logs: Array, residuals: Array, slopes: Array, steps: int = 3) -> tuple[Array, Array]:
        """Several steps on one set of slopes, each kept only if the sim itself confirms it."""
        for _ in range(steps):
            aim = self.linear_best(logs, residuals, slopes)
            for share in (1, 0.5, 0.2):
                trial = logs + share * (aim - logs)
                trial_residuals = self.residuals(trial)
                if self.loss(trial, trial_residuals) < self.loss(logs, residuals):
                    logs, residuals = trial, trial_residuals
                    break
            else:
                break
        return logs, residuals


@dataclass
class Solution:
    logs: Array
    residuals: Array
    slopes: Array
    estimates: dict[str, Estimate]


def solve(problem: Problem, rounds: int, logs: Array) -> Solution:
    residuals, measured = problem.residuals(logs), []
    for round_ in range(rounds):
        if round_ % 2 == 0:  # the next round, which steps the other way, leaves out what had no effect in this one
            affected = np.ones((len(logs), len(problem.rows)), bool)
        measured.append(problem.slopes(logs, (-1) ** round_, affected))
        logs, residuals = problem.descend(logs, residuals, measured[-1])
    slopes = np.mean(measured[-2:], axis=0)
    return Solution(logs, residuals, slopes, _estimates(problem, logs, residuals, measured[-2:]))


def _estimates(problem: Problem, logs: Array, residuals: Array, measured: list[Array]) -> dict[str, Estimate]:
    """Laplace's intervals. A parameter is identified where the data at least halve the interval assumed for it."""
    # Roughness passes for information, so a slope counts only as far as it is the same upwards and downwards.
    agreed = np.where(measured[0] * measured[-1] > 0, np.sign(measured[0]) * np.abs(measured).min(axis=0), 0)
    curvature, _ = problem.information(agreed, residuals)
    spreads = np.sqrt(np.diag(np.linalg.inv(curvature)))
    estimates, least = {}, problem.loss(logs, residuals)

    def reach(index: int, step: float) -> float:
        """A limit that does not bind has no slope, and would get any value. The sim shows where it starts to."""
        for _ in range(MOST_HALVINGS if spreads[index] > problem.spread[index] / 2 else 0):
            moved = logs + step * np.eye(len(logs))[index]
            if problem.loss(moved, problem.residuals(moved)) - least <= curvature[index, index] * step**2 / 2 + REFUTED:
                break
            step /= 2
        return step

    for index, name in enumerate(problem.prior.values):
        steps = (0, reach(index, -1.96 * spreads[index]), reach(index, 1.96 * spreads[index]))
        value, low, high = (float(f"{min(np.exp(logs[index] + step), ceiling(name)):.4g}") for step in steps)
        estimates[name] = Estimate(value, low, high, bool(steps[2] - steps[1] <= 1.96 * problem.spread[index]))
    return estimates
