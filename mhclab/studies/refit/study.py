"""`mhclab.refit`, and the same work a step at a time."""

import math
import time
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from mhclab import arguments, chips, devices, export, ops, placement
from mhclab.devices.device import CACHES, Cache
from mhclab.export import Checkouts, Evidence, Patch
from mhclab.files.documents import AnyPath
from mhclab.files.folders import output_folder
from mhclab.files.profiles import read_profile
from mhclab.operators import RULES
from mhclab.operators.models import LABELS
from mhclab.operators.operator import Operator
from mhclab.rules import Constants
from mhclab.studies.finding import Finding
from mhclab.studies.profiled.tables import read_workload
from mhclab.studies.refit import imported, report
from mhclab.studies.refit import shapes as shape_tables
from mhclab.studies.refit.baseline import Baseline, baseline
from mhclab.studies.refit.bench import Bench
from mhclab.studies.refit.display import Display, Part
from mhclab.studies.refit.edited_checkout import objection
from mhclab.studies.refit.fitting import Fit, fit
from mhclab.studies.refit.knobs import varying
from mhclab.studies.refit.measure import Measurements, from_file, on_device
from mhclab.studies.refit.shapes import HELD_OUT, WORKLOAD
from mhclab.studies.refit.validate import Validation, validate
from mhclab.studies.refit.verdicts import Verdict
from mhclab.studies.workloads import workload

BUDGET_SECONDS = 90
SHAPES = 150
_KEPT_COLUMNS = ("count", "origin", "role", *LABELS)


class Refit(Display):
    """A re-fit for one chip. Each step runs once, after those that it needs, and returns something to look at.

    The held-out shapes are set aside here, before any step has run.

    Args:
        device: where plans are timed. The default is npu:0, else the sim.
        shapes: profiles, or files or tables of shapes with an optional `count`. Only the rules that have some
            are fitted. The default is a workload of DeepSeek, Llama and Qwen shapes.
        timings: files or tables of shapes, plans and times, in place of a device and shapes.
        operator: one or several operators to fit, in place of the built-in ones.
        vary: the only constants to search: names, or a mapping from names to their values or to None.
        rules: the built-in rules to fit. The others only take the chip's facts and limits.
        budget: seconds of measuring. The gate and the comparison on the held-out shapes go on past it.
        size: the most shapes of each rule to measure, or a mapping from rules to that. As many again are made up
            near the rule's boundaries.
        store: an SQLite file that keeps every sample, so that a second run measures only what is new.
        scheduler: the address of a Dask scheduler, or a Client, whose workers do the measuring.
        time_limit: seconds after which any step that still measures, even the gate, raises TimeoutError.
    """

    chip: chips.Chip
    evidence: Evidence
    operators: dict[str, Operator]  # all whose constants are exported
    workloads: dict[str, pd.DataFrame]  # for each rule, every distinct shape
    shapes: dict[str, pd.DataFrame]  # those that are to be measured, each with its role
    _imported: dict[str, pd.DataFrame]
    _sizes: dict[str, int]
    _seed: int
    _store: Path | None

    def __init__(
        self,
        chip: chips.ChipSpec = None,
        device: devices.DeviceSpec = None,
        shapes: Any = None,
        *,
        operator: Any = None,
        vary: Any = None,
        timings: Any = None,
        rules: Any = None,
        budget: float = BUDGET_SECONDS,
        size: int | Mapping[str, int] = SHAPES,
        cache: str = "cold",
        store: AnyPath | None = None,
        seed: int = 0,
        progress: bool = True,
        scheduler: Any = None,
        time_limit: float = math.inf,
    ) -> None:
        if isinstance(budget, bool) or not isinstance(budget, Real):
            raise TypeError(f"budget must be a number of seconds, not {budget!r}")
        if not 0 < budget < math.inf:
            raise ValueError(f"budget must be a positive number of seconds, not {budget}")
        chosen = []
        for one in (*_listed(rules), *_listed(operator)):
            op, chip = placement.for_device(one, device, chip) if timings is None else (ops.get(one, chip), chip)
            chosen.append(op)
        self.operators, submodels = _in_scope(chosen)
        names = [arguments.choice("rules", op.name, self.operators) for op in chosen] or list(self.operators)
        sizes = size if isinstance(size, Mapping) else dict.fromkeys(self.operators, size)
        arguments.refuse_unknown("size names no rule", sizes, self.operators)
        self._sizes = {name: arguments.size("size", sizes.get(name, SHAPES), most=5000) for name in self.operators}
        self._seed = arguments.size("seed", seed, 0, 2**31)
        owners = self.operators | submodels
        if vary is not None:
            self.operators |= varying([self.operators[name] for name in names], vary)
        self._store = Path(store).expanduser().resolve() if store else None
        self.notes: list[str] = []
        self.patch: Patch | None = None  # of the last export
        self._bench: Bench | None = None
        if timings is None:
            device = devices.get(device, chip, default="sim")
            self.chip = device.chip
            state = cast(Cache, arguments.choice("cache", cache, CACHES))
            self._bench = Bench(device, state, store, budget, progress, scheduler, time.monotonic() + time_limit)
            self.evidence = Evidence(device.source, device.name, self.chip.name, device.caveat)
            read = partial(read_workload, operators=owners, chip=self.chip, notes=self.notes)
            tables = self._own_shapes(names) if shapes is None else shape_tables.by_rule(shapes, owners, read, "shapes")
        elif device is not None or shapes is not None:
            raise ValueError("timings stand in for both a device and shapes: give either timings or those")
        else:
            tables = self._imported = shape_tables.by_rule(timings, owners, read_profile, "timings")
            self.chip, self.evidence = imported.origin(list(tables.values()), chip)
            for op in chosen:
                if op.for_chip(self.chip).constants != op.constants:
                    raise ValueError(
                        f"the timings are of {self.chip.name}, for which {op.name} has other code: pass that chip"
                    )
        self.chip.require_vector_cores("a re-fit")
        self.title = f"Re-fit for {self.chip.name}"

        if tables.keys().isdisjoint(names):
            raise ValueError(f"there are no shapes of {', '.join(names)}, only of {', '.join(tables)}")
        names = [name for name in names if name in tables and self.operators[name].runs_on(self.chip)]
        self.workloads = {name: self._distinct(name, tables[name]) for name in names}
        self.shapes = {name: self._set_aside(name, table) for name, table in self.workloads.items()}

    def audit(self) -> Baseline:
        return self._baseline

    def measure(self) -> Measurements:
        return self._measurements

    def fit(self) -> Fit:
        return self._fit

    def validate(self) -> Validation:
        return self._validation

    def export(self, out: AnyPath, patch: Checkouts = None) -> Path:
        """Write the constants, the report and the raw tables to a folder. `patch` is one or several checkouts."""
        if self._store and self._store.is_relative_to(Path(out).expanduser().resolve()):
            raise ValueError(
                f"the store cannot be inside {out}, which each re-fit writes anew: put it beside that folder"
            )
        homes = {name: op.checkout for name, op in self.operators.items() if op.checkout and op.constants.sites}
        export.check(patch, [op.constants for op in self.operators.values()], homes)
        with output_folder(Path(out)) as folder:  # refuses a folder that is in use, before the long steps
            harm = partial(objection, self.measure(), self._bench)
            self.patch = export.write(
                folder, self.constants, self.evidence, patch, chip=self.chip, homes=homes, objection=harm
            )
            report.write(self, folder)
        return Path(out)

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """For each rule that was fitted: "ship", "time it on a card first" or "nothing to change", and why."""
        return self.validate().verdicts

    def plot(self) -> list[Any]:
        """An Axes for each rule: how near each contender comes to the best measured plan on the held-out shapes."""
        return list(report.plots(self))

    def finding(self) -> Finding:
        return report.finding(self)

    @property
    def constants(self) -> dict[str, Constants]:
        """For every rule. Rules, operators and sweeps all take this as `constants=`."""
        return self.fit().constants

    @property
    def seconds_measuring(self) -> float:
        return self._bench.spent if self._bench else 0.0

    def parts(self) -> Iterator[Part]:
        if "_validation" in vars(self):
            yield from report.summary(self)
        else:
            yield [
                f"{name}: {len(table)} of {len(self.workloads[name])} shapes, {sum(table.role == HELD_OUT)} held out"
                for name, table in self.shapes.items()
            ]
            yield self.notes

    @cached_property
    def _baseline(self) -> Baseline:
        return baseline([*self.operators.values()], self.workloads, self.chip)

    @cached_property
    def _measurements(self) -> Measurements:
        if self._bench:
            return on_device(
                [self.operators[name] for name in self.shapes],
                self.workloads,
                self.shapes,
                self._bench,
                self._sizes,
                self._seed,
            )
        on_a_card = self.evidence.source == "imported" and devices.times_the_chip(self.evidence.device)
        return from_file([*self.operators.values()], self.shapes, self._imported, self.chip, on_a_card, self._seed)

    @cached_property
    def _fit(self) -> Fit:
        return fit([*self.operators.values()], self.measure(), self.chip, self._bench, self._seed)

    @cached_property
    def _validation(self) -> Validation:
        found = self.fit()
        self._say("Validating on held-out and fresh shapes")
        return validate(
            [*self.operators.values()], self.measure(), found, self.chip, self.evidence, self._bench, self._seed
        )

    def _say(self, text: str) -> None:
        if self._bench:
            self._bench.say(text)

    def _own_shapes(self, names: list[str]) -> dict[str, pd.DataFrame]:
        tables = {name: workload(self.operators[name]) for name in names}
        return tables if self.chip.bfloat16 else {name: t.replace("bfloat16", "float16") for name, t in tables.items()}

    def _distinct(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        rule = self.operators[name].rule
        table, notes = shape_tables.usable(rule, table if self._bench else imported.timed_rows(rule, table), self.chip)
        self.notes += notes
        if not self._bench:  # a shape's rows are its plans, and not repeats of it
            self._imported[name] = table
            table = table[~shape_tables.identities(rule, table).duplicated()]
        return shape_tables.distinct(rule, table[[c for c in (*rule.arguments, *_KEPT_COLUMNS) if c in table]])

    def _set_aside(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        op = self.operators[name]
        sample = shape_tables.sampled(
            table, self._sizes[name] if self._bench else None, np.random.default_rng(self._seed)
        )
        return shape_tables.with_roles(op.rule, sample, WORKLOAD, shape_tables.grouping(op, sample))


def refit(
    chip: chips.ChipSpec = None,
    device: devices.DeviceSpec = None,
    shapes: Any = None,
    *,
    out: AnyPath | None = None,
    patch: Checkouts = None,
    **options: Any,
) -> Refit:
    """Audit, measure, fit and validate; with `out`, also export. The other options are those of `Refit`.

    `patch` is one or several checkouts. They are only read, and the patches go to `out`.
    """
    if patch is not None and out is None:
        raise ValueError("patch needs out, the folder that the patch is written to")
    study = Refit(chip, device, shapes, **options)
    if out is None:
        study.validate()
    else:
        study.export(out, patch)
    return study


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _in_scope(chosen: list[Operator]) -> tuple[dict[str, Operator], dict[str, Operator]]:
    """The operators whose constants are exported, and those behind their submodels. Built-in ones go together."""
    with_built_in = not chosen or any(op.rule.built_in for op in chosen)
    operators = {name: ops.get(name) for name in RULES if with_built_in}
    for op in chosen:
        if operators.setdefault(op.name, op).rule is not op.rule:
            raise ValueError(f"two operators are called {op.name}: re-fit them one at a time")
        if not len(op.constants):
            raise ValueError(f"{op.name} has no constants to fit")
    submodels = {op.submodel.operator.name: op.submodel.operator for op in operators.values() if op.submodel}
    return {name: op for name, op in operators.items() if name not in submodels}, submodels
