"""Making one call of a user's kernel, in a process of its own."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mhclab import arguments, devices
from mhclab.chips import Chip, ChipSpec
from mhclab.chips.architectures import Architecture
from mhclab.custom.diagnostics import explained
from mhclab.custom.stand_ins import StandIn
from mhclab.devices import Device, DeviceSpec, Sim, host, isolation, locks
from mhclab.devices.launch import Kernel, Launch, TensorList, Workspace
from mhclab.devices.regions import regions_of
from mhclab.devices.signatures import Parameter
from mhclab.dtypes import spelled
from mhclab.errors import KernelError
from mhclab.formatting import format_time
from mhclab.operators.tensors import Tensor
from mhclab.profiling import Profile

Array = np.ndarray[Any, Any]
TIMEOUT_SECONDS = 30.0
_FLOATS = {"float": "float32", "half": "float16", "bfloat16_t": "bfloat16"}


def argument(name: str, parameter: Parameter, value: Any) -> Any:
    """The value as a launch takes it. A kernel sees only an address, so what it would misread is refused here."""
    if value is None or isinstance(value, StandIn | Workspace) or not hasattr(value, "ndim"):
        return value
    if not parameter.pointer and not value.ndim and not isinstance(value, np.void):
        return value.item()
    tensor = Tensor(name, value, [spelled(value.dtype)])
    if tensor.card is not None:
        raise TypeError(f"{name} is on a card, and your kernel runs in a process of its own: pass {name}.cpu()")
    if not tensor.is_dense():
        raise ValueError(f"{name} must be contiguous and in the host's byte order: pass a copy that is")
    if tensor.data.dtype.hasobject or tensor.dtype == "float64":
        raise TypeError(
            f"{name} is {tensor.dtype}, which the chip does not have: use float32, float16 or an integer type"
        )
    wanted = _FLOATS.get(parameter.type.rstrip("*"))
    if wanted and parameter.pointer and tensor.dtype in _FLOATS.values() and tensor.dtype != wanted:
        raise TypeError(f"{name} must be {wanted}, as the kernel declares it, not {tensor.dtype}")
    return tensor.data


def launch_arguments(
    names: Sequence[str], parameters: Sequence[Parameter], values: Sequence[Any]
) -> tuple[tuple[Any, ...], tuple[str, ...]]:
    """The arguments of a launch, and their names. The tensors of each list come last, as `name[0]` and so on."""
    made, all_names = list(map(argument, names, parameters, values)), list(names)
    for position, (name, parameter, value) in enumerate(zip(names, parameters, values, strict=True)):
        if not parameter.pointer or not isinstance(value, list | tuple):
            continue
        if not value or not all(
            isinstance(each, StandIn) or getattr(each, "ndim", 0) or isinstance(each, np.ndarray) for each in value
        ):
            raise TypeError(f"argument {name} is a pointer, and needs an array, or a list of one or more arrays")
        members = [f"{name}[{index}]" for index in range(len(value))]
        positions = tuple(range(len(made), len(made) + len(value)))
        made[position] = TensorList(positions, tuple(tuple(map(int, each.shape)) for each in value))
        made += [argument(member, parameter, each) for member, each in zip(members, value, strict=True)]
        all_names += members
    return tuple(made), tuple(all_names)


@dataclass(frozen=True)
class Run:
    """One launch that has ended. Its outputs are in the arrays that it was given."""

    kernel: str
    blocks: int
    device: str
    source: str  # "measured" or "simulated"
    time_us: float  # without the checks
    checked: bool
    profile: Profile | None = field(default=None, repr=False)  # on the sim
    caveat: str = ""  # of the sim's timing; and the high-level calls, which off a card are mhclab's own

    def __repr__(self) -> str:
        checks = "all checks passed" if self.checked else "not checked"
        time = f"{self.kernel}[{self.blocks}]: {format_time(self.time_us)} {self.source} on {self.device}"
        return "; ".join(filter(None, (time, checks, self.caveat)))


class _Slice(NamedTuple):
    """An array, as a part of one of the regions of memory that are sent to the child."""

    region: int
    start: int
    end: int


@dataclass(frozen=True)
class Call:
    """A kernel with its blocks and arguments."""

    kernel: Kernel
    blocks: int
    arguments: tuple[Any, ...]
    names: tuple[str, ...]
    chip: Chip | None = None  # that it was compiled for, if one was named
    rebind: "Callable[[Architecture], Call] | None" = field(default=None, repr=False, compare=False)  # if none was

    def for_chip(self, chip: Chip) -> "Call":
        """This call, with the kernel built for the chip's architecture unless it was compiled for a named chip."""
        rebind = self.rebind if self.kernel.architecture != chip.architecture else None
        return replace(rebind(chip.architecture) if rebind else self, rebind=None)

    def _device(self, device: DeviceSpec, chip: ChipSpec) -> Device:
        """A device that is given without a chip gets the one that the kernel was compiled for."""
        chosen = devices.get(device, chip)
        names_a_chip = chip is not None or isinstance(device, Device) or (device or "").partition(":")[2].strip()
        return chosen if names_a_chip or chosen.on_card or not self.chip else devices.get(device, self.chip)

    def run(
        self,
        device: DeviceSpec = None,
        chip: ChipSpec = None,
        check: bool = True,
        timeout: float | None = TIMEOUT_SECONDS,
    ) -> Run:
        if stand_ins := [
            name for name, value in zip(self.names, self.arguments, strict=True) if isinstance(value, StandIn)
        ]:
            raise TypeError(f"{stand_ins[0]} must be an array: Input and Output are for the calls of an operator")
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise ValueError(f"timeout must be a positive number of seconds or None, not {timeout!r}")
        chosen = self._device(device, chip)
        return self.for_chip(chosen.chip)._run_on(chosen, arguments.flag("check", check), timeout)

    def _run_on(self, chosen: Device, check: bool, timeout: float | None) -> Run:
        arrays = {at: value for at, value in enumerate(self.arguments) if isinstance(value, np.ndarray)}
        regions, slices = _regions(arrays)
        outputs = tuple(at for at, array in arrays.items() if array.flags.writeable)
        values: Any = tuple(slices.get(at, value) for at, value in enumerate(self.arguments))
        launch = Launch(self.kernel, self.blocks, values, outputs, chosen.chip, checked=check)
        try:
            if chosen.on_card:  # a first build with CANN may outlast any timeout
                isolation.call(chosen.prepare, _on(launch, regions))
            with locks.exclusive(chosen.hardware) if chosen.on_card else nullcontext():
                results, time_us = isolation.call(_make, chosen, launch, regions, timeout=timeout)
            profile = Profile.of(_on(launch, regions), chosen) if isinstance(chosen, Sim) else None
        except (isolation.Crashed, isolation.TimedOut) as error:
            _, thrown, message = str(error).partition("what():")
            if thrown:  # a check failed inside a destructor, which C++ does not let the error leave
                raise explained(KernelError(message.strip()), self.names) from None
            raise explained(type(error)(f"{self.kernel.name}: {error}"), self.names) from None
        except (KernelError, TypeError, ValueError) as error:
            raise explained(error, self.names) from None
        for at in outputs:
            _bytes(arrays[at])[:] = results[slices[at].region][slices[at].start : slices[at].end]
        caveats = (chosen.caveat, self.kernel.caveat) if not chosen.on_card else ()
        return Run(
            self.kernel.name,
            self.blocks,
            chosen.name,
            chosen.source,
            profile.time_us if profile else time_us,
            check,
            profile,
            "; ".join(filter(None, caveats)),
        )


def _bytes(array: Array) -> Array:
    return np.asarray(array).reshape(-1).view(np.uint8)


def _regions(arrays: dict[int, Array]) -> tuple[list[Array], dict[int, _Slice]]:
    """The bytes to send to the child, and each array's place in them."""
    memories, slices = [], {}
    for number, region in enumerate(regions_of(arrays)):
        alone = len(region.offsets) == 1
        memory = _bytes(arrays[min(region.offsets)]) if alone else np.empty(region.nbytes, np.uint8)
        for at, offset in region.offsets.items():
            slices[at] = _Slice(number, offset, offset + arrays[at].nbytes)
            if not alone:
                memory[offset : slices[at].end] = _bytes(arrays[at])
        memories.append(memory)
    return memories, slices


def _on(launch: Launch, regions: Sequence[Array]) -> Launch:
    values = (
        regions[each.region][each.start : each.end] if type(each) is _Slice else each for each in launch.arguments
    )
    return replace(launch, arguments=tuple(values))


def _make(device: Device, launch: Launch, regions: Sequence[Array]) -> tuple[list[Array], float]:
    """In the child: the results, and a real device's time. That is taken apart, on the inputs as they were given."""
    if device.on_card and launch.checked:  # a card has no checker
        host.compute(_on(launch, [region.copy() for region in regions]))
    results = [region.copy() for region in regions]
    device.run(_on(launch, results))
    if isinstance(device, Sim):
        return results, math.nan
    if device.on_card:
        with device.timer(_on(launch, regions), "cold") as sample:
            return results, sample()
    request = host.request(_on(launch, regions))
    start = time.perf_counter_ns()
    request.compute(host.threads())
    return results, (time.perf_counter_ns() - start) / 1000
