"""What stands between fitted constants and the export. A change that does harm, or gains too little, is taken back."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mhclab import devices
from mhclab.arguments import LARGEST_SIZE
from mhclab.devices import Sim
from mhclab.formatting import format_percent
from mhclab.rules import Constants
from mhclab.studies.refit.awkward import awkward_shapes, have_room, large_shapes
from mhclab.studies.refit.bench import Bench
from mhclab.studies.refit.fresh import timed_fresh_shapes
from mhclab.studies.refit.knobs import COST_MODEL, Setting
from mhclab.studies.refit.measure import Measured
from mhclab.studies.refit.search import Search, allowance
from mhclab.studies.refit.shapes import GATE, PROBE, identities, shape_text
from mhclab.studies.refit.timings import MOST_CHECKED_BYTES, Timings

LEAST_GAIN = 0.01  # of the patch on all listed shapes, and of each change on those that it moves
_ROUNDS = 12
_OFFENDERS_A_ROUND = 12
_SAMPLE = 24  # of the moved shapes: for the gain of one change, and for each other condition
_LEAST_SECONDS = 600  # the gate may pass the budget, up to this or three times the budget
_NO_LOSS = 0.998


@dataclass
class Gated:
    """One rule's constants, as the gate lets them through."""

    setting: Setting
    constants: Constants
    taken_back: list[str] = field(default_factory=list)  # a sentence for each time that the gate stepped in
    conditions: pd.DataFrame = field(default_factory=pd.DataFrame)  # the gain with another cache or other timing
    fresh: Timings | None = None  # if a change passed


def speedup(timings: Timings, constants: Constants, other: Constants | None = None) -> float:
    """The geometric mean over all the shapes, weighted by their counts. By default it is over the reference."""
    theirs = timings.reference if other is None else timings.plans(other)
    with np.errstate(invalid="ignore", divide="ignore"):
        gains = np.log(timings.of(theirs) / timings.of(timings.plans(constants)))
    gains = np.where(timings.moved(constants, other) & np.isfinite(gains), gains, 0)
    return float(np.exp(np.average(gains, weights=timings.shapes["count"]))) if len(timings) else 1.0


class Gate:
    def __init__(self, case: Measured, bench: Bench | None, seconds: float, seed: int) -> None:
        self._case, self._space, self._bench, self._rng = case, case.space, bench, np.random.default_rng(seed)
        self._search_seconds, self._listed, self._seed = seconds / 3, case.listed, seed
        self._end = bench.spent + max(_LEAST_SECONDS, 3 * bench.budget) if bench else 0.0
        self._order = self._rng.permutation(len(case.listed))  # so that every sample takes the same shapes
        self._binding = case.training.over(pd.concat([case.training.shapes, case.held_out.shapes]))
        self._taken_back: list[str] = []

    def let_through(self, setting: Setting) -> Gated:
        """Search again with the shapes that are harmed, until none is."""
        for _ in range(_ROUNDS):
            if not (setting := self._without_idle_changes(setting)):
                break
            constants = self._space.constants(setting)
            harmed = self._harmed(self._listed, constants)
            if self._exempted(setting, harmed):
                constants = self._space.constants(setting)
                harmed = self._harmed(self._listed, constants)
            elif len(harmed) and setting.get(COST_MODEL, 0) > 1:  # too many for exceptions: try the next wider margin
                self._taken_back.append(f"the cost model slows {len(harmed)} shapes, too many for exceptions")
                setting = self._space.retreated(setting, COST_MODEL)
                continue
            if harmed.empty and not self._space.op.rule.built_in:
                further = self._shapes_to_check(setting)
                if further is None:
                    break
                if not self._bench and (fault := self._fault_on_the_sim(further, constants)):
                    self._taken_back.append(fault)
                    break
                harmed = self._harmed(further, constants, LARGEST_SIZE) if self._bench else harmed
            if len(harmed):
                setting = self._searched_again(setting, harmed)
                continue
            if (gain := speedup(self._listed, constants, self._space.base)) < 1 + LEAST_GAIN:
                self._taken_back.append(
                    f"the best harmless change gains only {format_percent(gain - 1)} on the listed shapes"
                )
                break
            conditions = self._conditions(constants)
            if (lost := conditions[conditions["speed-up"] < _NO_LOSS]).empty:
                fresh = timed_fresh_shapes(self._case, constants, self._bench, self._seed)
                # Only a failure counts here, so that their times remain a fair test.
                if not (broken := fresh.measured & np.isinf(fresh.of(fresh.plans(constants)))).any():
                    return Gated(setting, constants, self._taken_back, conditions, fresh)
                setting = self._searched_again(setting, fresh.shapes[broken].assign(excess=np.inf))
                continue
            self._taken_back.append(f"a change is slower on average with {lost.condition.iloc[0]}")
            # The cost model first gets a wider margin.
            others = [(self._space.retreated if n == COST_MODEL else self._space.without)(setting, n) for n in setting]
            setting = max(others, key=lambda other: self._conditions(self._space.constants(other))["speed-up"].min())
        self._harmed(self._listed, self._space.base)
        return Gated({}, self._space.base, self._taken_back)

    def _sample(self, rows: np.ndarray) -> np.ndarray:
        chosen = np.zeros(len(rows), bool)
        chosen[self._order[rows[self._order]][:_SAMPLE]] = True
        return chosen

    def _time(self, timings: Timings, rows: np.ndarray, *sets: Constants) -> None:
        seconds = self._end - self._bench.spent if self._bench else 0.0
        timings.add([timings.reference, *map(timings.plans, (self._space.base, *sets))], rows, self._bench, seconds)

    def _without_idle_changes(self, setting: Setting) -> Setting:
        """Leave alone what makes no difference to the listed shapes, unless it keeps another change from harm."""
        listed, search = self._listed, Search(self._space, self._binding, self._bench, self._search_seconds)
        for name in list(setting):
            other = self._space.without(setting, name)
            ours, theirs = self._space.constants(setting), self._space.constants(other)
            sample = self._sample(listed.moved(ours, theirs))
            self._time(listed, sample, ours, theirs)
            search.measure([setting, other], search.rows())
            is_idle = speedup(listed.over(listed.shapes[sample]), ours, theirs) < 1 + LEAST_GAIN
            if is_idle and not search.protects(setting, other, search.rows()):
                setting = other
        return setting

    def _harmed(self, timings: Timings, constants: Constants, checked_bytes: int = MOST_CHECKED_BYTES) -> pd.DataFrame:
        """The shapes that fail or were not timed, and the listed ones that are slower, the worst first."""
        plans, moved = timings.plans(constants), timings.moved(constants)
        self._time(timings, moved, constants)
        timings.check(plans, moved & timings.measured, self._bench, checked_bytes)

        def excess() -> np.ndarray:
            with np.errstate(invalid="ignore", divide="ignore"):
                over = np.log(timings.of(plans) / timings.of(timings.reference)) - allowance(timings)
            over = np.where(~np.isfinite(timings.of(plans)) | (timings.shapes.origin != PROBE), over, 0)
            # A shape that fails anyway cannot be harmed. Nor can imported times say anything of one that they lack.
            has_time = ~np.isinf(timings.of(timings.reference)) if self._bench else timings.measured
            return np.where(
                moved & timings.moved(constants, self._space.base) & has_time, np.nan_to_num(over, nan=1e-9), 0
            )

        if self._bench and not self._bench.device.exact:  # one slow run must not veto a change
            suspects = (excess() > 0) & np.isfinite(timings.of(plans))
            timings.retime([timings.reference, timings.plans(self._space.base), plans], suspects, self._bench)
        return timings.shapes.assign(excess=excess()).query("excess > 0").sort_values("excess", ascending=False)

    def _exempted(self, setting: Setting, harmed: pd.DataFrame) -> bool:
        """Make exceptions of the harmed shapes whose plan is the cost model's."""
        if COST_MODEL not in setting:
            return False
        timings, without = self._listed.over(harmed), self._space.without(setting, COST_MODEL)
        moved = timings.moved(self._space.constants(setting), self._space.constants(without))
        return self._space.exempt(setting, [timings.arguments[row] for row in np.flatnonzero(moved)])

    def _shapes_to_check(self, setting: Setting) -> Timings | None:
        """Small awkward shapes, and a large one for each change that needs it. None if results cannot be checked."""
        listed, constants = self._listed, self._space.constants(setting)
        moved = listed.shapes.iloc[self._order[listed.moved(constants)[self._order]]]
        awkward = awkward_shapes(listed, moved, constants, self._rng)
        others = [self._space.constants(self._space.without(setting, name)) for name in setting]
        large = large_shapes(listed, awkward, constants, others)
        if self._bench and not len(awkward):
            self._taken_back.append("no ragged shape is small enough to check the results on")
            return None
        if not have_room(large):
            self._taken_back.append("a change moves only shapes whose results this host has no memory to check")
            return None
        return listed.over(pd.concat([awkward.shapes, large.shapes])) if len(large) else awkward

    def _fault_on_the_sim(self, awkward: Timings, constants: Constants) -> str | None:
        """Imported times say nothing of results. The sim's times stay apart from them."""
        bench = Bench(devices.get("sim", awkward.chip), "cold", None, _LEAST_SECONDS, progress=False)
        apart = Timings(awkward.op, awkward.shapes, awkward.chip, awkward.base)
        plans, moved = apart.plans(constants), apart.moved(constants)
        apart.add([apart.reference, plans], moved, bench, None)
        apart.check(plans, moved & apart.measured, bench, LARGEST_SIZE)
        wrong = np.flatnonzero(apart.measured & np.isinf(apart.of(plans)))
        return f"{shape_text(apart.arguments[wrong[0]])} fails or is wrong" if len(wrong) else None

    def _searched_again(self, setting: Setting, harmed: pd.DataFrame) -> Setting:
        first = self._listed.over(harmed[:1])
        time_us, before = first.of(first.plans(self._space.constants(setting)))[0], first.of(first.reference)[0]
        fault = "fails or is wrong" if np.isinf(time_us) else f"is {format_percent(time_us / before - 1)} slower"
        fault = "was not timed" if np.isnan(time_us / before) else fault
        self._taken_back.append(
            f"{shape_text(first.arguments[0])} {fault}"
            + f", and {len(harmed) - 1} more shapes lose too" * (len(harmed) > 1)
        )

        shapes = pd.concat([harmed[:_OFFENDERS_A_ROUND].drop(columns="excess").assign(role=GATE), self._binding.shapes])
        self._binding = self._binding.over(shapes[~identities(self._space.op.rule, shapes).duplicated().to_numpy()])
        search = Search(self._space, self._binding, self._bench, self._search_seconds)
        found = search.best(search.rows(), setting, {})
        return {} if found == setting else found

    def _conditions(self, constants: Constants) -> pd.DataFrame:
        """The gain on a sample of the moved shapes, under each other state of the cache and doubt about the sim."""
        listed, rows = self._listed, []
        moved = self._sample(listed.moved(constants, self._space.base) & listed.measured)
        pairs = {
            row: [before, after]
            for row in np.flatnonzero(moved).tolist()
            if (before := listed.plans(self._space.base)[row]) and (after := listed.plans(constants)[row])
        }
        for condition, bench in self._other_benches():
            results = listed.sweep(pairs, bench, None)
            gains = np.array(
                [results[row][before][0] / results[row][after][0] for row, (before, after) in pairs.items()]
            )
            mean = np.exp(np.average(np.log(gains), weights=listed.shapes["count"][list(pairs)])) if pairs else 1.0
            rows.append((condition, len(pairs), mean, max(0, 1 / gains.min(initial=1) - 1)))
        return pd.DataFrame(rows, columns=["condition", "shapes", "speed-up", "worst slowdown"])

    def _other_benches(self) -> Iterator[tuple[str, Bench]]:
        if self._bench and isinstance(sim := self._bench.device, Sim):
            other_cache = "warm" if self._bench.cache == "cold" else "cold"
            yield f"a {other_cache} L2", dataclasses.replace(self._bench, cache=other_cache)  # type: ignore[arg-type]
            for doubt, timing in sim.timing.doubted().items():
                yield doubt, dataclasses.replace(self._bench, device=sim.with_timing(timing))
