"""An audit's table, summed up: its totals, its picture, its verdict, and the folder that holds them."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mhclab.custom.projects import ProjectOperator
from mhclab.devices.timing_columns import PIPE_COLUMNS
from mhclab.files.tables import write_table
from mhclab.formatting import format_percent, format_time, tag
from mhclab.operators.operator import Operator
from mhclab.studies.audit.replaying import (
    COMMUNICATION,
    DISAGREES,
    JUDGED,
    MOST_ERROR,
    OUTCOMES,
    REPLAYED,
    UNKNOWN_PLAN,
)
from mhclab.studies.audit.saving import varied_in
from mhclab.studies.finding import Finding

_MOST_BARS = 14
_MOST_LAUNCHES_SHOWN = 30


class Proposal(NamedTuple):
    """A re-fit that is worth running."""

    name: str
    shapes: pd.DataFrame
    command: str
    loader: str = ""  # Python that loads the operator for the command, if that takes options


def by_outcome(table: pd.DataFrame) -> pd.DataFrame:
    """All of the profile's time: what was judged, and what was not, by the reason."""
    totals = _totals(table, "outcome")
    return totals.sort_values("outcome", key=lambda names: names.map(OUTCOMES.index), ignore_index=True)


def by_operator(table: pd.DataFrame) -> pd.DataFrame:
    """All of the profile's time by operator type, with the largest saving first."""
    return _totals(table, "type").sort_values(["saving_us", "total_us"], ascending=False, ignore_index=True)


def _totals(table: pd.DataFrame, column: str) -> pd.DataFrame:
    sums = {name: (name, "sum") for name in ("count", "total_us", "saving_us")}
    totals = table.groupby(column, sort=False).agg(distinct=("count", "size"), **sums).reset_index()
    return totals.assign(share=totals.total_us / (table.total_us.sum() or 1))


def plot(table: pd.DataFrame, ax: Any = None) -> Any:
    """Where the time goes: a bar for each of the costliest operators, split by what the audit can say of it."""
    from mhclab.views import style

    is_judged, talks = table.outcome == JUDGED, table.outcome == COMMUNICATION
    disagrees = table.outcome == DISAGREES
    parts = {
        "could be saved": (table.saving_us, style.FOUND),
        "judged, and stays": ((table.total_us - table.saving_us) * is_judged, style.PALETTE[0]),
        "the replay disagrees": (table.total_us * disagrees, style.PALETTE[1]),
        "not judged": (table.total_us * ~(is_judged | disagrees | talks), "#bbbbbb"),
        "communication": (table.total_us * talks, style.PALETTE[4]),
    }
    bars = pd.DataFrame({label: times for label, (times, _) in parts.items()}).groupby(table.type).sum()
    bars = bars.loc[bars.sum(axis="columns").sort_values(ascending=False).index]
    if len(rest := bars[_MOST_BARS - 1 :]) > 1:
        bars = pd.concat([bars[: _MOST_BARS - 1], rest.sum().to_frame(f"{len(rest)} others").T])
    ax = style.axes(ax, (style.SIZE[0] + 1, 2 + 0.3 * len(bars)))
    places, ends = np.arange(len(bars)), np.zeros(len(bars))
    for label, (_, colour) in parts.items():
        if bars[label].any():
            ax.barh(places, bars[label], 0.7, ends, color=colour, label=label, linewidth=0)
            ends = ends + bars[label].to_numpy(float)
    for place, end in zip(places, ends, strict=True):
        ax.text(end, place, f" {format_percent(end / (ends.sum() or 1))}", va="center", fontsize=8, color=style.QUIET)
    ax.set_yticks(places, [style.plain(f"{name:.32}") for name in bars.index])
    ax.set(title="Where the profile's time goes", xlim=(0, 1.1 * ends.max() or 1), ylim=(len(bars) - 0.4, -0.6))
    ax.grid(False, axis="y")
    style.time_axis(ax, "x", "time in the profile", log=False)
    if ends.any():
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    style.stamp(ax, f"times from the profile; savings simulated on {table.device.iloc[0]}")
    return ax


def finding(table: pd.DataFrame) -> Finding:
    """The verdict, with the totals under it."""
    total_us, saved_us = table.total_us.sum() or 1, table.saving_us.sum()
    compute_us = table.total_us[table.outcome != COMMUNICATION].sum() or 1
    replayed, judged = table[table.outcome.isin(REPLAYED)], table[table.outcome == JUDGED]
    coverage = f"{format_percent(judged.total_us.sum() / compute_us)} of the compute time was judged"
    if saved_us:
        first = by_operator(table).iloc[0]
        verdict = (
            f"Other constants would save {format_time(saved_us)}, {format_percent(saved_us / total_us)} of the "
            f"profile's time. Re-fit {first.type} first: it gives {format_percent(first.saving_us / saved_us)} of "
            f"that. In all, {coverage}. Simulated: confirm it on a card."
        )
    elif len(unjudged := table[~table.outcome.isin([JUDGED, COMMUNICATION])]):
        reason = unjudged.groupby("outcome").total_us.sum().idxmax()
        verdict = f"No saving was found. {coverage}. The largest part of the rest is marked “{reason}”. Simulated."
    else:
        verdict = f"No saving was found. {coverage}. Simulated."
    count = table["count"].sum()
    details = {
        "Profile": f"{format_time(table.total_us.sum())} in {count:,.0f} launches, {len(table):,} distinct",
        "Replayed": f"{format_percent(replayed.total_us.sum() / compute_us)} of the compute time",
    }
    if len(errors := replayed.error.abs()):
        details["Replay's error"] = f"median {format_percent(errors.median())}, worst {format_percent(errors.max())}"
    if replayed.total_us.sum() > 2 * replayed.total_us[replayed.outcome != DISAGREES].sum():
        details["Most replays disagree"] = "check the chip and the checkout's version, or calibrate on this profile"
    if (unreached := table.total_us[table.status.str.contains("budget was spent|time limit")]).size:
        details["Not reached"] = f"{format_time(unreached.sum())}: run it again, or give a larger budget"
    if (stand_ins := replayed[replayed.note.astype(str).str.startswith(UNKNOWN_PLAN)]).size:
        details["Built-in operators"] = f"for {', '.join(stand_ins.type.unique())}: the library's own plan is unknown"
    caveats = replayed.note.astype("string").fillna("").str.removeprefix(UNKNOWN_PLAN).str.removeprefix("; ")
    for operator_type, of_type in caveats[caveats != ""].groupby(replayed.type):
        details[f"The replay of {operator_type}"] = "; ".join(of_type.unique())
    return Finding.of(table, verdict, lost_fraction=saved_us / total_us if len(judged) else None, details=details)


def proposals(
    table: pd.DataFrame,
    shapes: Mapping[Operator, pd.DataFrame],
    out: Path,
    settings: list[str],
    vary: Mapping[str, Any],
) -> list[Proposal]:
    """One for each operator with a saving, the largest first. `settings` are further words of each command."""
    found = []
    for op, own in shapes.items():
        address = getattr(op, "address", None)
        rows = table[(table.op == op.name) & (table.folder.notna() == bool(address))]
        if saved_us := rows.saving_us.sum():
            name = op.name + "_built_in" * (not address and ((table.op == op.name) & table.folder.notna()).any())
            place = out.expanduser().resolve()
            if loader := _loader(op):
                address = place / "operators" / f"load_{name}.py"
            words = ["mhclab", "refit", *(["--operator", address] if address else ["--rule", op.name])]
            words += ["--shapes", place / "shapes" / f"{name}.csv", *settings]
            for constant, values in varied_in(op, vary).items():
                listed = "" if values is None else "=" + ",".join(map(str, np.atleast_1d(values)))
                words += ["--vary", constant + listed]
            words += ["--out", place.with_name(f"{place.name}-{name}")]
            found.append((-saved_us, Proposal(name, own, shlex.join(map(str, words)), loader)))
    return [proposal for _, proposal in sorted(found, key=lambda pair: pair[0])]


def _loader(op: Operator) -> str:
    if not (isinstance(op, ProjectOperator) and op.options):
        return ""
    given = {"folder": str(op.folder), "name": op.rule.project.definition.type, **op.options}
    arguments = "".join(f"    {name}={value!r},\n" for name, value in given.items())
    return f"import mhclab\n\noperator = mhclab.load_operator(\n{arguments})\n"


def write(table: pd.DataFrame, folder: Path, refits: list[Proposal]) -> None:
    from mhclab.views import Report, Table

    write_table(table, folder / "audit.csv")
    for refit in refits:
        (folder / "shapes").mkdir(exist_ok=True)
        write_table(refit.shapes, folder / "shapes" / f"{refit.name}.csv")
        if refit.loader:
            (folder / "operators").mkdir(exist_ok=True)
            (folder / "operators" / f"load_{refit.name}.py").write_text(refit.loader, encoding="utf-8")
    if refits:
        (folder / "refit.sh").write_text("".join(f"{refit.command}\n" for refit in refits), encoding="utf-8")

    page = Report(f"Audit of {Path(table.attrs['profile']).name}", f"Replayed on {table.device.iloc[0]}")
    page.section("Summary", finding(table), plot(table))
    if len(gains := table[table.saving_us > 0]):
        changes = gains.groupby(["type", "constants"], sort=False)[["count", "total_us", "saving_us"]].sum()
        page.section(
            "What would win time back",
            "Each operator gets one set of constants, which passed the re-fit's gate on all its replayed launches.",
            Table(readable(changes.sort_values("saving_us", ascending=False).reset_index())),
            "These commands check them on further shapes, and write the patches:",
            *(tag("pre", refit.command) for refit in refits),
            *_launches(gains, ["total_us", "saving_us", "limit", "plan", "better_plan"]),
        )
    if len(replayed := table[table.outcome.isin(REPLAYED)].sort_values("total_us", ascending=False)):
        beside = {
            "time": [f"{row.time_us:.4g} / {row.simulated_us:.4g}" for row in replayed.itertuples()],
            "blocks": replayed.blocks.astype("string").fillna("–") + " / " + replayed.simulated_blocks.astype("string"),
            "error": replayed.error.map(format_percent),
        }
        beside = {name: list(map(_unbroken, cells)) for name, cells in beside.items()}
        beside["pipes"] = [_pipes(row) for _, row in replayed.iterrows()]
        page.section(
            "Can the sim be trusted here?",
            f"A replay agrees if its time is within {format_percent(MOST_ERROR)} of the profile's, and its blocks and "
            "pipes match. One that disagrees promises no saving. Pairs are profile / sim, and times are in µs.",
            *_launches(replayed.assign(**beside), [*beside, "status", "attributes"]),
        )
    if len(settled := table[(table.outcome == JUDGED) & (table.saving_us == 0)]):
        page.section("Judged, with nothing to save", *_launches(settled, ["total_us", "limit", "advice"]))
    reasons = table[~table.outcome.isin([JUDGED, DISAGREES])]
    reasons = reasons.groupby(["type", "status"])[["count", "total_us"]].sum().sort_values("total_us", ascending=False)
    page.section(
        "All of the time",
        *(Table(readable(totals), ["share"]) for totals in (by_outcome(table), by_operator(table))),
        *(["What was not judged, and why:", Table(readable(reasons.reset_index()))] if len(reasons) else []),
    )
    page.save(folder / "report.html")


def _launches(rows: pd.DataFrame, columns: list[str]) -> list[Any]:
    from mhclab.views import Table

    shown = rows.head(_MOST_LAUNCHES_SHOWN)
    tensors = shown.input_shapes.str.replace(",", "×").str.replace(";", "; ").str[:80]
    tensors += " " + shown.input_data_types.str.partition(";")[0].str.lower().str.removeprefix("dt_")
    cells = shown.assign(inputs=tensors)[["type", "inputs", "count", *columns]].replace("", None)
    more = [f"audit.csv has {len(rows) - len(shown):,} more of these."] * (len(rows) > len(shown))
    return [Table(readable(cells.dropna(axis="columns", how="all"))), *more]


def _pipes(row: pd.Series) -> str:
    pairs = {name.removesuffix("_time_us"): (row[name], row[f"simulated_{name}"]) for name in PIPE_COLUMNS}
    return ", ".join(
        _unbroken(f"{name} {a:.3g} / {b:.3g}") for name, (a, b) in pairs.items() if pd.notna(a) and (a or b)
    )


def _unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """With a unit in each cell of a time, and words for headings."""
    times = {name: table[name].map(format_time).map(_unbroken) for name in table if name.endswith("_us")}
    return table.assign(**times).rename(columns=lambda name: name.removesuffix("_us").replace("_", " "))
