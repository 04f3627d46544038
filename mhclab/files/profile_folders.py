"""Choosing the files of a profiler's folder that list each launch once."""

import re
from pathlib import Path

_LAUNCH_LIST = re.compile(r"(op_summary(?!_no_op_name)|kernel_details|OpBasicInfo).*\.csv", re.IGNORECASE)
_EXPORT_TIME = re.compile(r"_\d{14,17}(?=\.csv$)", re.IGNORECASE)


def profile_files(folder: Path) -> list[Path]:
    found = sorted(path for path in folder.rglob("*") if _LAUNCH_LIST.fullmatch(path.name) and path.is_file())
    if not found:
        raise FileNotFoundError(
            f"{folder} holds no op_summary, kernel_details or OpBasicInfo CSV file: "
            "if it is raw profiler data, export it first with `msprof --export=on --output=FOLDER`"
        )
    # Each export of a run adds a file with its own time stamp, and the same launches.
    newest = list({path.with_name(_EXPORT_TIME.sub("", path.name)): path for path in found}.values())
    # torch_npu's list is made from msprof's, which lies beside it, and msprof may keep a copy for each device.
    for summary in ("ASCEND_PROFILER_OUTPUT", "mindstudio_profiler_output"):
        runs = {path.parent.parent for path in newest if path.parent.name == summary}
        newest = [path for path in newest if path.parent.name == summary or runs.isdisjoint(path.parents[1:])]
    return newest
