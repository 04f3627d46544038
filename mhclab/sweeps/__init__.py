"""Timing an operator over shapes and forced plans."""

from mhclab.sweeps.inputs import MOST_POINTS, grid
from mhclab.sweeps.interface import estimate, sweep
from mhclab.sweeps.progress import Estimate
from mhclab.sweeps.store import Store

__all__ = ["MOST_POINTS", "Estimate", "Store", "estimate", "grid", "sweep"]
