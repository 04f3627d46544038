"""Measured rows as launches, and the sim's times for each."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from mhclab import chips, ops
from mhclab.chips import Chip
from mhclab.devices import Sim, Timing, host, isolation
from mhclab.devices.launch import Launch
from mhclab.devices.timing_columns import PIPE_COLUMNS
from mhclab.errors import KernelError
from mhclab.operators import probes
from mhclab.operators.case import Case
from mhclab.operators.operator import Operator
from mhclab.rules.parameters import REQUIRED
from mhclab.studies.calibration.register_probe import vector_function_probe

CHIP_FACTS = ("cube_cores", "vector_cores", "clock_mhz", "ub_bytes")  # a row may say how its part differed
TIME_COLUMNS = ["time_us", *PIPE_COLUMNS]
USERS_KERNEL_SECONDS = 60

Times = np.ndarray[Any, np.dtype[np.float64]]


class Operators:
    """Those that rows may name: the user's own, the built-in ones and the probes."""

    def __init__(self, own: Iterable[Any] = ()) -> None:
        self.own = [ops.get(each) for each in own]
        built_in = (*map(ops.get, ops.names()), *probes.ALL, vector_function_probe)
        self.named = {each.name: each for each in (*built_in, *self.own)}

    def of(self, row: Mapping[str, Any]) -> Operator:
        """The one that the row's `op` names; or else the one that needs most of its columns, the user's own first."""
        if name := row.get("op"):
            if name not in self.named:
                raise ValueError(f"its operator {name!r} is not built in: give it in `operators`, or with --operator")
            return self.named[name]
        for candidates in (self.own, self.named.values()):
            if fitting := [each for each in candidates if _required(each) and _required(each) <= row.keys()]:
                return max(fitting, key=lambda each: len(_required(each)))
        needs = [f"{each.name} needs {', '.join(sorted(_required(each) - row.keys())) or '`op`'}" for each in self.own]
        remedy = "; ".join(needs) or "give your own in `operators`, or with --operator"
        raise ValueError(f"it has no `op`, and its columns are not the shape of any operator: {remedy}")


def _required(operator: Operator) -> set[str]:
    return {each.name for each in operator.rule.parameters if each.default is REQUIRED}


def case_of(operator: Operator, row: Mapping[str, Any], chip: Chip) -> Case:
    """The chip and the plan are the row's own as far as it has them; else `chip`, and the rule's plan."""
    part = chip if row.get("chip", chip.name) == chip.name else chips.chip(row["chip"])
    part = part.replace(name=part.name, **{fact: row[fact] for fact in CHIP_FACTS if fact in row})
    shape = {name: row[name] for name in operator.arguments if name in row}
    plan = {name: row[name] for name in operator.plan_fields if name in row and name not in shape}
    plan |= {name: row[f"{name}_run"] for name in operator.plan_fields if f"{name}_run" in row}
    if row.get("from_profiler"):  # its block count belongs to the library's own plan
        plan = {}
    try:
        return operator.case(shape, plan, part, None)
    except ValueError:  # a plan of one kind may lack a field: a sweep shows that as 0, which cannot be forced
        case = operator.case(shape, {name: value for name, value in plan.items() if value}, part, None)
        if any(case.plan.get(name) for name, value in plan.items() if not value):
            raise
        return case


@dataclasses.dataclass
class Replay:
    launches: Sequence[Launch]
    caches: Sequence[Any]
    copies: Sequence[float]  # how often each launch repeats what its row's time stands for

    def simulate(self, timing: Timing, which: Sequence[int]) -> list[dict[str, Any]]:
        sim = Sim(timing=timing)  # each launch brings its own chip

        def report(index: int) -> dict[str, Any]:
            device, cache = sim.in_state(self.caches[index])
            return device.simulate(self.launches[index], cache)

        with ThreadPoolExecutor(host.threads()) as pool:
            return list(pool.map(report, which))

    def times(self, timing: Timing, which: Sequence[int]) -> Times:
        """A row for each launch, with the TIME_COLUMNS."""
        times = [
            [report["time_us"], *(report[cores].get(pipe, 0) for cores, pipe in PIPE_COLUMNS.values())]
            for report in self.simulate(timing, which)
        ]
        copies = np.array([self.copies[index] for index in which])
        return np.reshape(times, (len(which), len(TIME_COLUMNS))) / copies[:, None]


def replayed(rows: pd.DataFrame, chip: Chip, operators: Operators) -> tuple[Replay, pd.Series]:
    """The rows that can be replayed, and for every row "ok" or why not."""
    launches, caches, copies, statuses = [], [], [], []
    for record in rows.to_dict("records"):
        row = {str(name): value for name, value in record.items() if not pd.isna(value)}
        try:
            if row["status"] != "ok" or not 0 < row.get("time_us", 0) < np.inf:
                raise ValueError("it has no time" if row["status"] == "ok" else row["status"])
            sim, cache = Sim().in_state(row["cache"])
            case = case_of(operators.of(row), row, chip)
            launch = case.launch()
            if not launch.kernel.trusted:  # once in a process of its own, in case it crashes or never ends
                isolation.call(sim.time, launch, cache, timeout=USERS_KERNEL_SECONDS)
        except (TypeError, ValueError, KernelError) as error:
            statuses.append(str(error))
        else:
            launches.append(launch)
            caches.append(row["cache"])
            copies.append(case.columns(1.0).get("copies", 1))
            statuses.append("ok")
    return Replay(launches, caches, copies), pd.Series(statuses, rows.index, dtype=str)
