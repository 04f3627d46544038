"""One launch of a profile through its operator on the sim, and whether the two agree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from mhclab.custom.diagnostics import CompileError
from mhclab.devices import Sim
from mhclab.devices.sim import STATES
from mhclab.devices.timing_columns import PIPE_COLUMNS
from mhclab.files.launches import is_communication
from mhclab.formatting import format_time
from mhclab.operators.operator import Operator
from mhclab.profiling import Profile
from mhclab.studies.profiled.catalogue import FAILURES
from mhclab.studies.profiled.matching import match

JUDGED, NOT_SEARCHED, DISAGREES = REPLAYED = "judged", "not searched", "disagrees"
UNKNOWN, NO_BUILD, NO_REPLAY, OUT_OF_TIME = "unknown operator", "does not build", "cannot be replayed", "out of time"
NO_SHAPES, NO_TIME, OTHER_CORE, COMMUNICATION = "no shapes", "no trusted time", "not on an AI core", "communication"
OUTCOMES = (*REPLAYED, NO_BUILD, NO_REPLAY, OUT_OF_TIME, UNKNOWN, NO_SHAPES, NO_TIME, OTHER_CORE, COMMUNICATION)

MOST_ERROR = 0.25  # of the time, and of each pipe's time as a share of the whole
UNKNOWN_PLAN = "the library's own plan is unknown: this is the built-in operator's"
_DETAIL = 20  # only the pipes' totals are wanted of the timeline
_LONGEST_REASON = 400


@dataclass
class Replayed:
    """What became of one launch."""

    outcome: str
    reason: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)  # for its row of the audit

    @classmethod
    def failed(cls, error: Exception) -> "Replayed":
        reason = " ".join(str(error).split())[:_LONGEST_REASON] or type(error).__name__
        return cls(NO_BUILD if isinstance(error, CompileError) else NO_REPLAY, reason)


def ruled_out(launch: Mapping[str, Any]) -> Replayed | None:
    """Why no operator could replay a launch, if the profile itself says so."""
    if is_communication(launch):
        return Replayed(COMMUNICATION, "mhclab does not model the links between cards")
    if any(word in launch["core"].upper() for word in ("CPU", "DSA", "DVPP", "SDMA")):
        return Replayed(OTHER_CORE, f"it ran on {launch['core']}")
    if launch["status"] != "ok":
        return Replayed(NO_TIME, launch["status"])
    if not (launch["input_shapes"] or launch["output_shapes"] or "m" in launch):
        return Replayed(NO_SHAPES, "the profiler records them from level 1 on, and not for a direct launch")
    return None


def replay(op: Operator, launch: Mapping[str, Any], sim: Sim, given: Mapping[str, Any]) -> Replayed:
    """A profile does not say what was cached. So the coldest state that agrees is taken, or else the nearest."""
    tried: list[Replayed] = []
    try:
        for state in STATES:
            tried.append(last := _replay_in(state, op, launch, sim, given))
            if last.outcome == JUDGED:
                return last
            if last.columns["error"] < -MOST_ERROR:  # a warmer state is only faster
                break
    except FAILURES as error:
        return Replayed.failed(error)
    return min(tried, key=lambda one: abs(one.columns["error"]))


def _replay_in(state: str, op: Operator, launch: Mapping[str, Any], sim: Sim, given: Mapping[str, Any]) -> Replayed:
    found = match(op, launch, sim.chip, given)
    case = op.case(found.arguments, {}, sim.chip, None)
    decision = op.rule(**found.arguments, chip=sim.chip)
    started = case.launch()
    profile = Profile.of(started, *sim.in_state(state), op.name, case.flops or None, _DETAIL, case.data_bytes)
    pipes = {name: profile.report[cores].get(pipe, 0.0) for name, (cores, pipe) in PIPE_COLUMNS.items()}
    columns = {
        "simulated_us": profile.time_us,
        "error": profile.time_us / launch["time_us"] - 1,
        "cache": state,
        "simulated_blocks": started.blocks,
        "plan": op.rule.headline(decision),
        "limit": profile.bottleneck,
        "attributes": found.attributes or launch["attributes"],
        "note": "; ".join(filter(None, (UNKNOWN_PLAN * op.rule.built_in, profile.caveat))),
        **{f"simulated_{name}": time_us for name, time_us in pipes.items()},
    }
    differences = [found.objection, *_differences(launch, columns, is_its_kernel=not op.rule.built_in)]
    reason = "; ".join(filter(None, differences))
    return Replayed(DISAGREES if reason else JUDGED, reason, found.arguments, columns)


def _differences(launch: Mapping[str, Any], ours: Mapping[str, Any], is_its_kernel: bool) -> Iterator[str]:
    """A built-in operator stands in for another kernel, so only its time is compared."""

    def versus(name: str, simulated_us: float, profiled_us: float) -> str:
        return f"{name} is {format_time(simulated_us)} on the sim and {format_time(profiled_us)} in the profile"

    if is_its_kernel and ours["simulated_blocks"] != launch.get("blocks", ours["simulated_blocks"]):
        yield f"its tiling gives {ours['simulated_blocks']} blocks, and the profile has {launch['blocks']}"
    if abs(ours["error"]) > MOST_ERROR:
        yield versus("the time", ours["simulated_us"], launch["time_us"])
    elif is_its_kernel and any(launch.get(name) for name in PIPE_COLUMNS):  # all are 0 where none was counted
        for name in (name for name in PIPE_COLUMNS if name in launch):
            # As shares of each side's own time, so that an error of the whole is not counted twice.
            if abs(ours[f"simulated_{name}"] / ours["simulated_us"] - launch[name] / launch["time_us"]) > MOST_ERROR:
                yield versus(name.removesuffix("_time_us"), ours[f"simulated_{name}"], launch[name])
