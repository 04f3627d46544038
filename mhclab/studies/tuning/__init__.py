"""Searching the plans of one shape, past the form of upstream's rule."""

from mhclab.studies.tuning.result import Tuned
from mhclab.studies.tuning.search import tune
from mhclab.studies.tuning.spaces import plans

__all__ = ["Tuned", "plans", "tune"]
