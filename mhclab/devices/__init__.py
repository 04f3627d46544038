"""Where kernels run: `cpu`, `sim:CHIP` and `npu:N`."""

import re
from functools import cache
from typing import Literal

from mhclab import arguments, chips
from mhclab.devices.cpu import Cpu
from mhclab.devices.device import Device
from mhclab.devices.host import stopped_by
from mhclab.devices.sim import Sim
from mhclab.devices.timing import Timing

__all__ = ["Cpu", "Device", "DeviceSpec", "Sim", "Timing", "get", "names_a_chip", "stopped_by", "times_the_chip"]

DeviceSpec = Device | str | None


def get(spec: DeviceSpec = None, chip: chips.ChipSpec = None, default: Literal["cpu", "sim"] = "cpu") -> Device:
    """A device from its name. Without one, the first card if there is one, else the default.

    `sim:` takes a chip's name or file, and after it `@FILE` for timing parameters of your own.
    """
    if isinstance(spec, Device):
        return _on_chip(spec, chip)
    if spec is None:
        spec = "npu:0" if _has_card() else default
    if not isinstance(spec, str):
        raise TypeError(f"device must be a name such as 'cpu', 'sim:Ascend910B2' or 'npu:0', not {spec!r}")
    kind, _, detail = spec.strip().partition(":")
    kind = arguments.choice("device", kind, ("cpu", "sim", "npu"))
    if kind == "npu":
        from mhclab.devices.npu import Npu

        if not (detail or "0").isdecimal():
            raise ValueError(f"device {spec!r} must name a card by its number, as in 'npu:0'")
        return Npu(int(detail or 0), chip)
    if kind == "cpu":
        return _on_chip(Cpu(detail or chip), chip)
    # A file's path may hold an @, and a chip's name cannot.
    name, at, timing = detail.partition("@") if re.match(r"[\w-]*@", detail) else detail.rpartition("@")
    if not (at and timing.lower().endswith(".toml")):
        name, timing = detail, ""
    return _on_chip(Sim(name or chip, timing or None), chip)


def names_a_chip(spec: DeviceSpec) -> bool:
    """False for "cpu" and "sim", which take their chip from another argument."""
    if spec is None:
        return _has_card()
    return not (isinstance(spec, str) and spec.strip().rstrip(":").lower() in ("cpu", "sim"))


def times_the_chip(name: object) -> bool:
    """`Device.times_the_chip`, for a device's name as a table holds it: perhaps with a host before it."""
    return str(name).rpartition("/")[2] != Cpu.name


def _on_chip(device: Device, chip: chips.ChipSpec) -> Device:
    if chip is not None and chips.chip(chip).facts != device.chip.facts:
        raise ValueError(
            f"chip is {chips.chip(chip).name}, but device {device.name} is {device.chip.name}: give only one of them"
        )
    return device


@cache
def _has_card() -> bool:
    from mhclab.devices.npu import cards

    return bool(cards())
