"""Re-fitting every rule's constants for a chip: audit, measure, fit, validate, export."""

from mhclab.studies.refit.study import Refit, refit

__all__ = ["Refit", "refit"]
