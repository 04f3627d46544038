"""The host runtime, which both `cpu` and the sim launch kernels on."""

import ctypes
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from mhclab import _native, paths
from mhclab.chips import Chip
from mhclab.chips.profile import BUFFERS
from mhclab.devices import builds, memory
from mhclab.devices.launch import Argument, Kernel, Launch, Placeholder, Resident, Workspace
from mhclab.errors import KernelWarning, warn_the_caller

RUNTIME = Path(_native.__file__).with_name("libmhclab_runtime.so")
KERNELS = RUNTIME.with_name("libmhclab_kernels.so")
CORES_IN_BLOCK = {"vector": (0, 1), "cube": (1, 0), "mixed": (1, 2), "mixed_1_1": (1, 1)}  # cube cores, vector cores
SMALL_INPUT_BYTES = 2**18

_thread = threading.local()


@cache
def build_digest() -> str:
    return builds.digest(RUNTIME, KERNELS)


def threads() -> int:
    return len(os.sched_getaffinity(0))


@contextmanager
def stopped_by(event: threading.Event) -> Iterator[None]:
    """Ctrl-C reaches only the main thread. Within this, setting the event does the same to this thread's kernels."""
    _thread.stop = event
    try:
        yield
    finally:
        del _thread.stop


@contextmanager
def kept_warnings() -> Iterator[list[str]]:
    """Within this, the warnings of this thread's kernels go into the list, and are not given."""
    _thread.warnings = []
    try:
        yield _thread.warnings
    finally:
        del _thread.warnings


def _poll() -> None:
    """Called while a kernel runs. Merely entering Python lets a pending Ctrl-C be raised."""
    if hasattr(_thread, "stop") and _thread.stop.is_set():
        raise KeyboardInterrupt


@lru_cache(maxsize=1024)
def _entry(library: Path, name: str) -> int:
    return ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(str(library)), f"mhclab_entry_{name}"))


def entry(kernel: Kernel) -> int:
    return _entry(kernel.library, kernel.symbol or kernel.name)


@lru_cache(maxsize=256)
def _native_chip(chip: Chip, architecture: int) -> Any:
    chip.require_vector_cores("an AscendC kernel for separate cube and vector cores")
    sizes = [getattr(chip, name) for name in BUFFERS]
    cores = chip.cube_cores, chip.vector_cores
    return _native.Chip(*cores, sizes, chip.l2_bytes, chip.cycles_per_us, architecture)


def request(launch: Launch, arguments: tuple[Argument, ...] | None = None) -> Any:
    """The launch as the runtime takes it. Workspaces get memory unless bulk data is missing anyway."""
    values: list[Any] = list(launch.arguments if arguments is None else arguments)
    outputs = launch.outputs
    kinds = set(map(type, values))
    if Resident in kinds:
        raise ValueError("a tensor is on a card, so the device must be that card")
    if Workspace in kinds:
        scratch = tuple(position for position, value in enumerate(values) if type(value) is Workspace)
        outputs += scratch
        if Placeholder not in kinds:
            for position in scratch:
                values[position] = np.empty(values[position].nbytes, np.uint8)
    kernel = launch.kernel
    cubes, vectors = CORES_IN_BLOCK[kernel.kind]
    chip = _native_chip(launch.chip, launch.architecture.number)
    made = _native.Request(
        entry(kernel), cubes, vectors, launch.blocks, tuple(values), outputs, chip, not kernel.trusted, _poll
    )
    if not kernel.trusted:
        made.built_with(kernel.auto_sync, kernel.single_kind, kernel.of_project)
    if kernel.cube_library:
        made.use_on_cubes(_entry(kernel.cube_library, kernel.symbol))
    return made


def restorer(launch: Launch, values: tuple[Argument, ...]) -> Callable[[], None]:
    """A function that puts back the present contents of the launch's `restored` arguments, among these values."""
    written = (values[position] for position in launch.restored)
    saved = [(array, array.copy()) for array in written if isinstance(array, np.ndarray)]

    def restore() -> None:
        for array, contents in saved:
            array[...] = contents

    return restore


def simulate(launch: Launch, *settings: Any) -> dict[str, Any]:
    """The sim's report. Bulk data is left out, unless the launch has `data_on_demand` and the kernel looks at it."""

    def report(values: tuple[Argument, ...]) -> dict[str, Any]:
        restore = restorer(launch, values)
        try:
            return request(launch, values).simulate(*settings, launch.data_on_demand)
        finally:
            restore()

    if not launch.data_on_demand:
        return report(launch.arguments)
    with suppress(_native.DataNeeded):
        return report(tuple(value.array() if _is_small_input(value) else value for value in launch.arguments))
    memory.require(sum(getattr(value, "nbytes", 0) for value in launch.arguments))
    return report(tuple(value.array() if isinstance(value, Placeholder) else value for value in launch.arguments))


def _is_small_input(value: Argument) -> TypeGuard[Placeholder]:
    """Such an argument always gets its values, since the runtime cannot see a read through a plain pointer."""
    return isinstance(value, Placeholder) and value.values is not None and value.nbytes <= SMALL_INPUT_BYTES


def compute(launch: Launch) -> None:
    made = request(launch)
    if not launch.kernel.trusted:
        made.for_results(
            launch.checked, tuple(at for at, each in enumerate(launch.arguments) if type(each) is Workspace)
        )
    made.compute(threads())
    for warned in made.warned():
        stored_text = rf"^{re.escape(str(paths.cache('sources')))}/[^/]*/"  # the user knows no such folder
        message = re.sub(stored_text, "", warned)
        if hasattr(_thread, "warnings"):
            _thread.warnings.append(message)
        else:
            warn_the_caller(KernelWarning(message))
