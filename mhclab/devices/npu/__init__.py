"""Ascend cards, through the CANN toolkit that the user has installed."""

from mhclab.devices.npu.card import AclError
from mhclab.devices.npu.device import Npu
from mhclab.devices.npu.toolkit import cards

__all__ = ["AclError", "Npu", "cards"]
