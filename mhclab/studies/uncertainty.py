"""Carrying the timing model's uncertainty into a sweep."""

from typing import Any

import pandas as pd

from mhclab import devices
from mhclab.arguments import size
from mhclab.sweeps import sweep


def sweep_draws(
    op: Any, shapes: Any, variants: Any = None, device: Any = None, *, draws: int = 39, **options: Any
) -> pd.DataFrame:
    """`mhclab.sweep` with a `draw` column, which `fit.threshold` turns into an interval.

    Draw 0 is the device as it is. On the sim, `draws` more follow, each under timing parameters drawn from within
    their calibrated intervals. The range of 39 draws holds a further one 95 times in 100. Real devices need none.
    """
    count = size("draws", draws, least=0, most=10_000)
    device = devices.get(device, chip=options.pop("chip", None), default="sim")
    tables = [sweep(op, shapes, variants, device, **options)]
    if isinstance(device, devices.Sim):
        again = {**options, "check": False, "progress": False}  # timing parameters cannot change an output
        timings = device.timing.draws(count, options.get("seed", 0))
        tables += [sweep(op, shapes, variants, device.with_timing(timing), **again) for timing in timings]
    table = pd.concat([table.assign(draw=draw) for draw, table in enumerate(tables)], ignore_index=True)
    table.attrs = tables[0].attrs
    return table
