"""`mhclab reproduce` on the sim, from the command line to the report."""

import tempfile
from pathlib import Path

from harness import python, race, within


def run():
    with tempfile.TemporaryDirectory() as folder:
        (seconds,) = race(
            python("-m", "mhclab", "reproduce", "--device", "sim", "--out", Path(folder, "out")), rounds=1
        )
        experiments = sum(path.is_dir() for path in Path(folder, "out").iterdir())
    within(f"mhclab reproduce, {experiments} experiments on the sim", seconds, 180)
