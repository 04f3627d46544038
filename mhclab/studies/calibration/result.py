"""What a calibration found, and how well it predicts."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mhclab.devices import Timing
from mhclab.devices.timing_columns import PIPE_COLUMNS
from mhclab.formatting import html_card, html_table, tag
from mhclab.studies.calibration.fitting import Problem, Solution, floors, with_floors
from mhclab.studies.calibration.replay import Replay

FOLDS = 4
LEAST_GROUPS_TO_FOLD = 24  # an origin with fewer is left out whole


def predicted(
    rows: pd.DataFrame, replay: Replay, timing: Timing, floor_us: dict[str, float] | None = None
) -> pd.DataFrame:
    """The rows with `simulated_us`, which includes their origin's floor, and `error`, as a signed fraction.

    Rows that give pipe times also get the busiest of those pipes, as measured and as simulated.
    """
    times = replay.times(timing, rows.index.tolist())
    bare = times[:, 0]
    simulated = with_floors(rows, bare, floors(rows, bare) if floor_us is None else floor_us)
    rows = rows.assign(simulated_us=simulated, floor_us=simulated - bare, error=simulated / rows.time_us - 1)
    measured = rows.reindex(columns=list(PIPE_COLUMNS)).astype(float)
    compared = measured.count(axis=1) > 1
    if not compared.any():
        return rows
    ours = pd.DataFrame(times[:, 1:], rows.index, measured.columns).where(measured.notna())
    busiest = [table[compared].idxmax(axis=1).str.removesuffix("_time_us") for table in (measured, ours)]
    return rows.assign(busiest_pipe=busiest[0], simulated_busiest_pipe=busiest[1])


def errors(rows: pd.DataFrame) -> pd.DataFrame:
    """For each origin: the median, 90th percentile and worst size of error, and the median with its sign."""
    by_origin = rows.assign(size=rows.error.abs()).groupby("origin", sort=False)
    sizes = by_origin["size"]
    columns = {"rows": sizes.count(), "median": sizes.median(), "p90": sizes.quantile(0.9), "worst": sizes.max()}
    return pd.DataFrame(columns | {"bias": by_origin.error.median()})


@dataclass(repr=False)
class Calibration:
    timing: Timing
    rows: pd.DataFrame  # with `simulated_us`, `error`, and whether each was `fitted`
    skipped: pd.DataFrame  # those that could not be replayed, with the reason in `status`
    problem: Problem
    solution: Solution

    @property
    def parameters(self) -> pd.DataFrame:
        return self.timing.to_frame()

    @property
    def unidentified(self) -> list[str]:
        """The parameters that the data cannot fix. They stay near what was assumed."""
        return self.timing.unidentified

    def errors(self) -> pd.DataFrame:
        """On the rows as they were fitted. `held_out` is the fairer test."""
        return errors(self.rows)

    def held_out(self, whole_origins: bool = False) -> pd.DataFrame:
        """Each row, predicted by a fit that never saw its group; or, where groups are few, its whole origin.

        The only origin is held out by its groups however few they are, and without groups by its launches.
        """
        parts = [self.rows[self.rows.check_only]]
        is_alone = self.problem.rows.origin.nunique() == 1
        for _, of_origin in self.rows[~self.rows.check_only].groupby("origin", sort=False):
            names = of_origin.reindex(columns=["group"]).group.astype(object)
            by_launch = is_alone and names.isna().all()
            groups = np.arange(len(names)) if by_launch else names.groupby(names.fillna("")).ngroup().to_numpy()
            folded = (is_alone or groups.max() + 1 >= LEAST_GROUPS_TO_FOLD) and not whole_origins
            fold_of_group = np.random.default_rng(0).permutation(groups.max() + 1) % (FOLDS if folded else 1)
            parts += [self._without(fold) for _, fold in of_origin.groupby(fold_of_group[groups])]
        return pd.concat(parts).sort_index().drop(columns="fitted")

    def _without(self, left_out: pd.DataFrame) -> pd.DataFrame:
        """Fits the other rows again with the full fit's slopes: first undoing these rows' pull, then descending."""
        kept = ~self.problem.rows.index.isin(left_out.index)
        if not kept.any():
            raise ValueError(
                "nothing can be held out: the fitted rows are all of one group, or of the one whole origin"
            )
        problem = Problem(self.problem.rows[kept], self.problem.replay, self.problem.prior)
        logs, slopes = self.solution.logs, self.solution.slopes
        residuals, kept = self.solution.residuals, kept[self.problem.row_of]
        pull = self.problem.linear_best(logs, residuals, slopes) - problem.linear_best(
            logs, residuals[kept], slopes[kept]
        )
        logs = np.minimum(logs - pull, problem.highest)
        logs, _ = problem.descend(logs, problem.residuals(logs), slopes[kept], steps=4)
        timing, same_origin = problem.timing(logs), problem.rows[problem.rows.origin.isin(left_out.origin)]
        basis = left_out if same_origin.empty else same_origin
        basis = basis[basis.time_us < basis.floor_below_us]
        floor_us = floors(basis, problem.replay.times(timing, basis.index.tolist())[:, 0])
        return predicted(left_out, problem.replay, timing, floor_us)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """A file for `Sim(chip, timing=path)`, or the device "sim:CHIP@path"."""
        return self.timing.save(path)

    def _remarks(self) -> list[str]:
        remarks = [f"Fitted on {self.rows.fitted.sum()} of {len(self.rows)} rows."]
        if (self.rows.source[self.rows.fitted] == "simulated").any():
            remarks.append("Those rows are simulated, so this calibrates no chip.")
        if len(self.skipped):
            remarks.append(f"{len(self.skipped)} more could not be replayed; the first: {self.skipped.status.iloc[0]}.")
        if self.unidentified:
            remarks.append(f"The data cannot fix {', '.join(self.unidentified)}.")
        return remarks

    def __repr__(self) -> str:
        table = self.errors().to_string(float_format="{:.1%}".format)
        return "\n".join([repr(self.timing), *self._remarks(), table])

    def _repr_html_(self) -> str:
        table = self.errors()
        cells = [(origin, count, *(f"{x:.1%}" for x in rest)) for origin, count, *rest in table.itertuples()]
        body = [*(tag("p", remark) for remark in self._remarks()), html_table(cells, ("origin", *table))]
        return html_card("Calibration", *body) + self.timing._repr_html_()
