"""The most probable parameters, by robust Gauss-Newton steps on logarithms, and how well the data fix them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mhclab.devices.timing import Estimate, Timing, ceiling
from mhclab.studies.calibration.prior import log_spread
from mhclab.studies.calibration.replay import Replay

Array = np.ndarray[Any, Any]

SCATTER = 0.05  # of a row about the model. Cauchy's loss at this scale lets rows that are far off count for little
INDEPENDENT_ROWS = 120  # rows of one origin share its quirks, so however many there are, they count as this many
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
        counts = self.rows.groupby("origin").origin.transform("size").to_numpy()
        self.weights = np.minimum(1, INDEPENDENT_ROWS / counts)

    def timing(self, logs: Array) -> Timing:
        values = np.exp(np.minimum(logs, self.highest)).tolist()
        return self.prior.replace(**dict(zip(self.prior.values, values, strict=True)))

    def residuals(self, logs: Array) -> Array:
        simulated = self.replay.times(self.timing(logs), self.rows.index.tolist())
        if self.tick:
            self.tick()
        return np.log(with_floors(self.rows, simulated, floors(self.rows, simulated)) / self.rows.time_us.to_numpy())

    def loss(self, logs: Array, residuals: Array) -> float:
        misfit = self.weights @ np.log1p((residuals / SCATTER) ** 2)
        return float(misfit + np.sum(((logs - self.centre) / self.spread) ** 2) / 2)

    def slopes(self, logs: Array, residuals: Array, sign: int) -> Array:
        steps = np.where(logs + PROBE_STEP > self.highest, -PROBE_STEP, sign * PROBE_STEP)
        moved = (self.residuals(logs + move) for move in np.diag(steps))
        return np.column_stack([(after - residuals) / step for after, step in zip(moved, steps, strict=True)])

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
    slopes: Array
    estimates: dict[str, Estimate]


def solve(problem: Problem, rounds: int, logs: Array) -> Solution:
    residuals, measured = problem.residuals(logs), []
    for round_ in range(rounds):
        measured.append(problem.slopes(logs, residuals, (-1) ** round_))
        logs, residuals = problem.descend(logs, residuals, measured[-1])
    slopes = np.mean(measured[-2:], axis=0)
    return Solution(logs, slopes, _estimates(problem, logs, residuals, measured[-2:]))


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
