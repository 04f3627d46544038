"""The sim's time for each pipe, under the names of the vendor's profiler."""

from collections.abc import Mapping
from typing import Any

# The start of msprof's column names, for each kind of core and each of its pipes.
COLUMNS = {
    "cube_cores_us": {
        **{"running": "aicore", "M": "aic_mac", "S": "aic_scalar"},
        **{"MTE1": "aic_mte1", "MTE2": "aic_mte2", "FIX": "aic_fixpipe"},
    },
    "vector_cores_us": {"running": "aiv", "V": "aiv_vec", "S": "aiv_scalar", "MTE2": "aiv_mte2", "MTE3": "aiv_mte3"},
}
# As tables name them once they are read, each with its place in the sim's report.
PIPE_COLUMNS = {
    f"{name}_time_us": (cores, pipe) for cores in COLUMNS for pipe, name in COLUMNS[cores].items() if pipe != "running"
}
# The others of those columns, which follow from the total and the pipes' times.
UNFITTED_COLUMNS = [
    f"{name}_time_us" if pipe == "running" else f"{name}_ratio"
    for names in COLUMNS.values()
    for pipe, name in names.items()
]


def as_in_msprof(report: Mapping[str, Any]) -> dict[str, float]:
    """The columns of op_summary.csv under PipeUtilization. Like those, each is the mean over the cores that ran."""
    row = {"Task Duration(us)": report["time_us"]}
    for cores, names in COLUMNS.items():
        times = report[cores]
        for pipe, name in names.items():
            row[f"{name}_time(us)"] = times.get(pipe, 0.0)
            if pipe != "running":
                row[f"{name}_ratio"] = times[pipe] / times["running"] if times else 0.0
    return row
