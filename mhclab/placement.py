"""Which chip an operator runs on. A project has other code and constants for each architecture."""

from typing import Any

from mhclab import devices, ops
from mhclab.chips import ChipSpec
from mhclab.operators.operator import Operator


def for_device(op: Any, device: Any, chip: ChipSpec) -> tuple[Operator, ChipSpec]:
    """The operator for the chip that these arguments name, and the `chip=` for the device or the list of devices.

    If they name none, a project brings its own.
    """
    if not ops.is_project_address(op) and (op := ops.get(op)).rule.default_chip is None:
        return op, chip
    first = device[0] if isinstance(device, list | tuple) and device else device
    if chip is None and devices.names_a_chip(first):
        return ops.get(op, devices.get(first).chip), None
    operator = ops.get(op, chip)
    return operator, operator.rule.default_chip if chip is None else chip
