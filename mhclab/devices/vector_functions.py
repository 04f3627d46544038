"""The vector functions in the sim's report of a launch on a 950, and what limits each."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mhclab.formatting import format_time

LIMITS = {
    "arithmetic": "the two arithmetic units",
    "special": "the units of Exp, Ln, Sqrt and Div",
    "single_issue": "instructions that issue one at a time",
    "ub_ports": "loads and stores",
    "ub_banks": "bank conflicts in UB",
    "loop_starts": "the starts of short loops",
    "barriers": "LocalMemBar",
    "start": "its start and end, since it is short",
    "dependences": "instructions that wait for each other",
}
BUSY = 0.6  # a resource that works for this share of a function is its limit
WAITING_AT_BARRIERS = 0.4
SHORT = 0.15  # the share of the start-up. Filling and draining the units take several times as long again
CONFLICTING = 1.3  # how much longer the banks must work than the ports


class VectorFunction(NamedTuple):
    """All the runs of one vector function, or of one basic call. `time_us` is the mean over the vector cores."""

    name: str
    file: str
    line: int
    runs: int
    cycles_per_run: float
    time_us: float
    limit: str  # one of LIMITS

    def __str__(self) -> str:
        return (
            f"{self.name[0].upper()}{self.name[1:]} at {Path(self.file).name}:{self.line} takes "
            f"{format_time(self.time_us)}, at {self.cycles_per_run:.0f} cycles a run. "
            f"Its limit is {LIMITS[self.limit]}."
        )


def _limit(cycles: Mapping[str, Any]) -> str:
    whole = cycles["cycles"]
    conflicts = ["ub_banks"] if cycles["ub_banks"] > CONFLICTING * cycles["ub_ports"] else []
    resources = ["arithmetic", "special", "single_issue", "ub_ports", *conflicts, "loop_starts"]
    busiest = max(resources, key=cycles.__getitem__)
    if cycles[busiest] >= BUSY * whole:
        return busiest
    if cycles["barriers"] >= WAITING_AT_BARRIERS * whole:
        return "barriers"
    return "start" if cycles["start"] >= SHORT * whole else "dependences"


def vector_functions(report: Mapping[str, Any]) -> list[VectorFunction]:
    """The longest first. The report must have been made with a resolution."""
    return [
        VectorFunction(
            row["name"], row["file"], row["line"], row["runs"], row["cycles"] / row["runs"], row["time_us"], _limit(row)
        )
        for row in sorted(report["vector_functions"], key=lambda row: -row["cycles"])
    ]
