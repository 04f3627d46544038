"""`mhclab.audit`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from mhclab import arguments, chips, devices
from mhclab.custom.projects.operator import ProjectOperator
from mhclab.custom.projects.project import simplified
from mhclab.devices.timing import timing_for
from mhclab.devices.timing_columns import PIPE_COLUMNS
from mhclab.files.folders import output_folder
from mhclab.files.frames import frame
from mhclab.files.launches import distinct_launches
from mhclab.files.text import AnyPath
from mhclab.operators.operator import Operator
from mhclab.studies.audit import report, saving
from mhclab.studies.audit.replaying import JUDGED, REPLAYED, Replayed
from mhclab.studies.audit.working import Budget, Launch, Replayer, Result, cluster
from mhclab.studies.profiled.catalogue import Catalogue
from mhclab.studies.profiled.matching import attribute_names
from mhclab.studies.profiled.tables import records
from mhclab.studies.refit.shapes import shape_text
from mhclab.studies.refit.study import BUDGET_SECONDS as REFIT_SECONDS
from mhclab.sweeps.progress import announce

BUDGET_SECONDS = 240
COLUMNS = (
    *("type", "input_shapes", "input_data_types", "count", "time_us", "total_us", "saving_us", "saving_each_us"),
    *("outcome", "status", "limit", "advice", "simulated_us", "error", "cache", "blocks", "simulated_blocks"),
    *("plan", "better_plan", "better_us", "constants", "attributes", "note", "op", "folder", "arguments"),
    *("name", "core", "input_formats", "output_shapes", "output_data_types", "output_formats"),
    *(column for name in PIPE_COLUMNS for column in (name, f"simulated_{name}")),
)


def audit(
    profile: AnyPath,
    operators: Any = (),
    *,
    out: AnyPath | None = None,
    chip: chips.ChipSpec = None,
    device: devices.DeviceSpec = None,
    attributes: Mapping[str, Mapping[str, Any]] | None = None,
    vary: Any = None,
    budget: float = BUDGET_SECONDS,
    scheduler: Any = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Replay a profile on the sim. Returns a row for each distinct launch, with the largest saving first.

    Args:
        profile: a profiler's file or folder.
        operators: checkouts, projects' folders or loaded operators. Other launches get a built-in one, if any fits.
        out: a folder for the page, the table, and the shapes and command of each re-fit that is worth running.
        device: a sim, such as "sim:Ascend910B4@mine.toml".
        attributes: for each operator type, values of attributes or NAME_values that the profile does not record.
        vary: the only constants to search, as for a re-fit.
        budget: seconds after which nothing more is begun. Builds extend it, to at most twice its length.
        scheduler: the address of a Dask scheduler, or a Client, whose workers do the simulating.
    """
    clock = Budget(budget)
    search_seconds = REFIT_SECONDS * budget / BUDGET_SECONDS
    if not isinstance(sim := devices.get(device or "sim", chip), devices.Sim):
        raise ValueError(f"device must be a sim, not {sim.name}: the profile already holds the card's times")
    if vary is not None and not isinstance(vary, Mapping):
        vary = dict.fromkeys([vary] if isinstance(vary, str) else vary)
    say = announce if progress else lambda _: None
    with nullcontext() if out is None else output_folder(Path(out)) as folder, cluster(scheduler) as client:
        catalogue = Catalogue(operators, sim.chip)
        if (distinct := distinct_launches(profile, catalogue.attribute_names)) is None:
            raise ValueError(f"{profile} is not a profiler's file, such as kernel_details.csv or op_summary.csv")
        launches, given = records(distinct), _by_type(attributes or {}, distinct)
        say(f"Replaying {distinct['count'].sum():,.0f} launches, {len(launches):,} of them distinct, on {sim.name}")
        results = Replayer(catalogue, sim, given, client, progress).run(launches, clock)
        replayed = _by_operator(launches, results)
        _refuse_unused(given, vary or {}, results, launches)
        for op, own in replayed.items():
            if (left := clock.left()) <= 0:
                saving.leave_unsearched(own, "the budget was spent before its operator was searched")
                continue
            say(f"Searching the constants of {op.name}, on {len(own)} launches")
            seconds = {"budget": search_seconds, "time_limit": left + budget}
            saving.add_savings(op, own, sim, vary, scheduler=client, progress=False, **seconds)
        table = _table(launches, results, sim)
        table.attrs["profile"] = str(profile)
        if folder and out is not None:
            shapes = {op: saving.shapes_of(op, own) for op, own in replayed.items()}
            settings = _save_sim(sim, folder, Path(out).expanduser().resolve())
            settings += ["--budget", f"{search_seconds:g}"] * (search_seconds > REFIT_SECONDS)
            report.write(table, folder, report.proposals(table, shapes, Path(out), settings, vary or {}))
    return table


def _save_sim(sim: devices.Sim, folder: Path, place: Path) -> list[str]:
    """Save the user's own chip and timing in the folder that will be at `place`. Returns the options for this sim."""
    timing = ""
    if sim.timing != timing_for(sim.chip):
        timing = f"@{place / sim.timing.save(folder / 'timing.toml').name}"
    if sim.chip.name in chips.names():
        return ["--device", f"sim:{sim.chip.name}{timing}"]
    return [
        "--device",
        f"sim:{timing}".removesuffix(":"),
        "--chip",
        str(place / sim.chip.save(folder / "chip.toml").name),
    ]


def _by_type(attributes: Mapping[str, Mapping[str, Any]], launches: pd.DataFrame) -> dict[str, Mapping[str, Any]]:
    known = set(launches.type.map(simplified))
    for name, values in attributes.items():
        if not isinstance(values, Mapping):
            raise TypeError(f"attributes must map operator types to their values, as in {{'RmsNorm': {{{name!r}: …}}}}")
        if simplified(name) not in known:
            raise ValueError(f"the profile has no launch of {name!r}: {arguments.suggestion(name, set(launches.type))}")
    return {simplified(name): values for name, values in attributes.items()}


def _refuse_unused(
    given: Mapping[str, Mapping[str, Any]],
    vary: Mapping[str, Any],
    results: Sequence[Result],
    launches: Sequence[Launch],
) -> None:
    """A mistyped attribute or constant would otherwise pass for a finding."""
    operators = {simplified(launch["type"]): op for launch, (op, _) in zip(launches, results, strict=True) if op}
    for name, op in operators.items():
        if isinstance(op, ProjectOperator):
            spellings = set(map(simplified, known := attribute_names(op)))
            unknown = [each for each in given.get(name, {}) if simplified(each) not in spellings]
            arguments.refuse_unknown(f"{op.name} has no attribute", unknown, known)
    if constants := [constant.name for op in operators.values() for constant in op.constants]:
        arguments.refuse_unknown("vary: there is no constant", [name.partition("+")[0] for name in vary], constants)


def _by_operator(launches: Sequence[Launch], results: Sequence[Result]) -> dict[Operator, saving.Launches]:
    """The replayed launches of each operator that has some that agree, in the order of those launches' time."""
    grouped: dict[Any, list[tuple[Launch, Replayed]]] = defaultdict(list)
    operators, agreeing_us = {}, defaultdict[Any, float](float)
    for launch, (op, replayed) in zip(launches, results, strict=True):
        if op and replayed.outcome in REPLAYED:
            operators[op.rule] = op
            grouped[op.rule].append((launch, replayed))
            if replayed.outcome == JUDGED:
                agreeing_us[op.rule] += launch["total_us"]
    return {operators[rule]: grouped[rule] for rule in sorted(agreeing_us, key=lambda rule: -agreeing_us[rule])}


def _table(launches: Sequence[Launch], results: Sequence[Result], sim: devices.Sim) -> pd.DataFrame:
    rows = [
        {
            **launch,
            "saving_us": 0.0,
            **replayed.columns,
            "outcome": replayed.outcome,
            "status": "ok" if replayed.outcome == JUDGED else f"{replayed.outcome}: {replayed.reason}",
            "op": op and op.name,
            "folder": str(folder) if (folder := getattr(op, "folder", None)) else None,
            "arguments": shape_text(replayed.arguments) or None,
        }
        for launch, (op, replayed) in zip(launches, results, strict=True)
    ]
    table = frame(rows).reindex(columns=list(COLUMNS))
    table = table.astype({"blocks": "Int64", "simulated_blocks": "Int64"})
    table["saving_each_us"] = (table.saving_us / table["count"]).fillna(0)
    table = table.sort_values(["saving_us", "total_us"], ascending=False, kind="stable", ignore_index=True)
    return table.assign(source=sim.source, device=sim.name, caveat=sim.caveat)
