"""`mhclab.tune`."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, overload

import numpy as np
import pandas as pd

from mhclab import arguments, devices, placement
from mhclab.chips import Chip, ChipSpec
from mhclab.errors import DoesNotFit, KernelError
from mhclab.files.frames import frame
from mhclab.operators.comparing import compared
from mhclab.operators.operator import Operator
from mhclab.rules import ConstantsSpec, Decision, Rule
from mhclab.studies.tuning import spaces
from mhclab.studies.tuning.result import Tuned, tuned_table
from mhclab.studies.tuning.shortlist import labelled, predicted, shortlist
from mhclab.sweeps import sweep
from mhclab.sweeps.inputs import Shapes, Variants, shape_arguments, shape_table
from mhclab.sweeps.progress import bar
from mhclab.sweeps.sampling import MEDIAN_ERROR

PRECISION = 0.005  # the finalists are close, so they are timed more finely than a sweep's default
_WORTH_HAVING = 0.002  # the least gain for which the rule's plan is given up


@overload
def tune(op: Any, shape: Mapping[str, Any], device: devices.DeviceSpec = None, **options: Any) -> Tuned: ...
@overload
def tune(op: Any, shape: Shapes, device: devices.DeviceSpec = None, **options: Any) -> Any: ...
def tune(  # type: ignore[misc]
    op: Any,
    shape: Shapes,
    device: devices.DeviceSpec = None,
    *,
    candidates: Variants = None,
    measurements: int = 8,
    chip: ChipSpec = None,
    constants: ConstantsSpec = None,
    cache: str = "cold",
    model: devices.DeviceSpec = None,
    store: str | os.PathLike[str] | None = None,
) -> Tuned | pd.DataFrame:
    """Find the fastest plan for a shape, timing only a few on the device.

    Args:
        shape: a dict, which gives a `Tuned`. A table, a list of dicts or a file gives a table with a row for each.
        candidates: the plans to choose from, in any form that `variants=` takes. By default the operator's.
        measurements: how many plans the device times. The rule's own is one, and wins unless another is clearly faster.
        constants: those of the rule that gives the plan to beat.
        model: the sim that ranks the plans. By default the chip's shipped one, whatever the device is.
    """
    operator, chip = placement.for_device(op, device, chip)
    measurements = arguments.size("measurements", measurements)
    device = devices.get(device, chip, default="sim")
    sim = devices.get(model or "sim", device.chip)
    if not isinstance(sim, devices.Sim):
        raise ValueError(f"model must be a sim, not {sim.name}")

    search = partial(_search, operator, device, sim, candidates, measurements, constants, cache, store)
    if isinstance(shape, Mapping):
        return search({name: value for name, value in shape.items() if not (np.isscalar(value) and pd.isna(value))})
    shapes = shape_table(shape, operator)
    if isinstance(shape, pd.Series):  # one row of a table, which may have other columns too
        return search(shape_arguments(shapes, operator)[0])
    return tuned_table(operator, shapes, _each(search, shape_arguments(shapes, operator)))


def _each(search: Callable[[dict[str, Any]], Tuned], shapes: list[dict[str, Any]]) -> list[Tuned | Exception]:
    """Each shape's result, or why it has none. A shape that repeats is searched once. Raises if all of them fail."""
    results: dict[str, Tuned | Exception] = {}
    distinct = {repr(shape): shape for shape in shapes}
    with bar("tune", len(distinct), shown=True) as progress:
        for key, shape in distinct.items():
            try:
                results[key] = search(shape)
            except (ValueError, TypeError, KernelError) as error:
                results[key] = error
            progress.update()
    if not any(isinstance(result, Tuned) for result in results.values()):
        raise next((one for one in results.values() if isinstance(one, Exception)), ValueError("shapes is empty"))
    return [results[repr(shape)] for shape in shapes]


def _search(
    operator: Operator,
    device: devices.Device,
    sim: devices.Sim,
    candidates: Variants,
    measurements: int,
    constants: ConstantsSpec,
    cache: str,
    store: str | os.PathLike[str] | None,
    shape: dict[str, Any],
) -> Tuned:
    rule, operator = operator.rule, compared(operator)
    constants = spaces.workable(rule, shape, device.chip, constants)
    plans = spaces.plans(operator, shape, device.chip, constants, candidates)
    plans = spaces.pruned(operator, shape, device.chip, constants, plans) if candidates is None else plans
    options: dict[str, Any] = {"cache": cache, "constants": constants}
    # A user's kernel may be wrong under any plan, and a wrong plan is often the fastest. So each is checked.
    times = predicted(operator, shape, plans, sim, check=not rule.built_in, **options)
    is_the_device = device.exact and device.fingerprint == sim.fingerprint
    listed = shortlist(operator, shape, plans, times, measurements, None if is_the_device else sim, **options)
    finalists = [plans[position] for position in listed]
    options["check"] = "auto" if rule.built_in else True
    table = sweep(
        operator, [shape], labelled(finalists), device, store=store, progress=False, precision=PRECISION, **options
    )
    if table.time_us.isna().all():
        raise KernelError(f"no plan of {operator.name} ran on {device.name}: {table.status[0]}")

    winner = _winner(table)
    decisions = [decision_for(rule, shape, plan, device.chip, constants) for plan in finalists]
    table = table.assign(
        predicted_us=times[listed], chosen=table.index == winner, plan=[described(one) for one in decisions]
    )
    ranked = frame(plans).assign(predicted_us=times).sort_values("predicted_us", ignore_index=True)
    time_us, rule_time_us = map(float, table.time_us[[winner, 0]])
    return Tuned(finalists[winner], decisions[winner], time_us, rule_time_us, table, ranked)


def standard_errors(table: pd.DataFrame) -> pd.Series:
    """Of each time in a sweep, as a fraction of it."""
    return MEDIAN_ERROR * table.spread / np.sqrt(table.samples.clip(lower=1))


def decision_for(
    rule: Rule, shape: Mapping[str, Any], plan: Mapping[str, Any], chip: Chip, constants: ConstantsSpec
) -> Decision:
    """The rule's decision with only as many fields forced as it takes to arrive at a plan."""
    force: dict[str, Any] = {}
    decision = rule(**shape, chip=chip, constants=constants)
    while differing := [name for name in rule.plan_fields if name not in force and decision.fields[name] != plan[name]]:
        force[differing[0]] = plan[differing[0]]
        try:
            decision = rule(**shape, chip=chip, constants=constants, force=force)
        except DoesNotFit:  # part of a plan need not fit where the whole does
            return rule(**shape, chip=chip, constants=constants, force=plan)
    return decision


def described(decision: Decision) -> str:
    """The rule's headline, with any forced field that it leaves out."""
    unsaid = [f"{name} {value}" for name, value in decision.forced.items() if name in decision.rule.minor_fields]
    return ", ".join([decision.rule.headline(decision), *unsaid])


def _winner(table: pd.DataFrame) -> int:
    """The fastest, unless the rule's own plan is within the noise of it."""
    fastest, errors = int(table.time_us.idxmin()), standard_errors(table)
    lead = np.log(table.time_us[0] / table.time_us[fastest])
    return 0 if lead <= max(np.hypot(errors[0], errors[fastest]), _WORTH_HAVING) else fastest
