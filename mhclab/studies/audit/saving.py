"""What one set of constants would save on an operator's launches. The search and the gate are the re-fit's."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from mhclab.devices import Sim
from mhclab.devices.sim import STATES
from mhclab.operators.operator import Operator
from mhclab.rules import Constants
from mhclab.studies.audit.replaying import JUDGED, NOT_SEARCHED, Replayed
from mhclab.studies.profiled.catalogue import FAILURES
from mhclab.studies.profiled.tables import workload
from mhclab.studies.refit import Refit
from mhclab.sweeps import sweep

Launches = Sequence[tuple[Mapping[str, Any], Replayed]]  # of one operator, all of which were replayed
_LEAST_GAIN = 0.005  # a launch that gains less is given no advice


def shapes_of(op: Operator, launches: Launches) -> pd.DataFrame:
    """Those that disagree are listed too: they promise nothing, but no change may slow them."""
    return workload([(launch, replayed.arguments) for launch, replayed in launches], op)


def varied_in(op: Operator, vary: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values for name, values in vary.items() if name.partition("+")[0] in op.constants}


def add_savings(op: Operator, launches: Launches, sim: Sim, vary: Mapping[str, Any] | None, **options: Any) -> None:
    """Search for constants, and add to each launch that agrees what they give it. `options` are the re-fit's."""
    agreeing = [(launch, replayed) for launch, replayed in launches if replayed.outcome == JUDGED]
    own = None if vary is None else varied_in(op, vary)
    if not op.runs_on(sim.chip):
        return leave_unsearched(launches, f"{sim.chip.name} does not run the built-in {op.name}: give its checkout")
    try:
        if own == {} or not any(map(len, op.values(op.constants, sim.chip))):
            return _advise(agreeing, "It has no constant to search.")
        study = Refit(device=sim, shapes={op.name: shapes_of(op, launches)}, operator=op, vary=own, **options)
        constants = study.constants[op.name]
        if not constants.changes:
            return _advise(agreeing, "No change of its constants gains 1 % without slowing another launch.")
        for state in STATES:
            alike = [pair for pair in agreeing if pair[1].columns["cache"] == state]
            _time(study.operators[op.name], alike, constants, *sim.in_state(state), options["scheduler"])
    except FAILURES as error:
        leave_unsearched(launches, Replayed.failed(error).reason)


def leave_unsearched(launches: Launches, reason: str) -> None:
    for _, replayed in launches:
        if replayed.outcome == JUDGED and "advice" not in replayed.columns:
            replayed.outcome, replayed.reason = NOT_SEARCHED, f"the replay agrees, but {reason}"


def _advise(launches: Launches, advice: str) -> None:
    for _, replayed in launches:
        replayed.columns["advice"] = advice


def _time(op: Operator, launches: Launches, constants: Constants, sim: Sim, cache: str, scheduler: Any) -> None:
    """The sim gives the share that is saved, and the profile the time that it is a share of."""
    if not launches:
        return
    changes = ", ".join(f"{name} = {constants[name].show(value)}" for name, value in constants.changes.items())
    shapes = [replayed.arguments for _, replayed in launches]
    table = sweep(op, shapes, None, sim, cache, constants=constants, check=False, progress=False, scheduler=scheduler)
    for (launch, replayed), time_us in zip(launches, table.time_us, strict=True):
        share = 1 - time_us / replayed.columns["simulated_us"]
        replayed.columns |= {"constants": changes, "better_us": time_us}
        if not share >= _LEAST_GAIN:
            replayed.columns["advice"] = "The constants that help its operator's other launches gain nothing here."
            continue
        plan = op.rule.headline(op.rule(**replayed.arguments, chip=sim.chip, constants=constants))
        replayed.columns |= {
            "saving_us": share * min(launch["total_us"], launch["count"] * launch["time_us"]),  # a stall is not saved
            "better_plan": plan,
            "advice": f"Set {changes}." + f" The plan becomes {plan}." * (plan != replayed.columns["plan"]),
        }
