"""One call of one kernel, described so that any device can make it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mhclab.chips import Chip

Kind = Literal["vector", "cube", "mixed", "mixed_1_1"]


@dataclass(frozen=True)
class Kernel:
    """A `__global__` function."""

    name: str
    kind: Kind  # a block is one vector core, one cube core, or a cube core with two vector cores or one
    source: Path  # the AscendC file, which the vendor's compiler builds for a card
    library: Path  # the same file built for this host
    digest: str  # changes whenever the source or a header that it includes does
    defines: tuple[str, ...] = ()  # NAME=VALUE, as the source was built
    trusted: bool = True  # false for users' kernels, which run checked and in a process of their own
    includes: tuple[Path, ...] = ()  # folders in which the source finds headers
    symbol: str = ""  # under which the library exports it, if that is not its name
    cube_library: Path | None = None  # for its cube cores, if the source is built apart for them


@dataclass(frozen=True)
class Placeholder:
    """Stands for bulk data in a launch that is only timed. The sim gives it no memory; other devices allocate it."""

    nbytes: int


@dataclass(frozen=True)
class Workspace:
    """Scratch memory that the device provides, with no defined contents."""

    nbytes: int


@dataclass(frozen=True)
class Resident:
    """A tensor that is already on a card."""

    address: int
    nbytes: int  # from `address` to the end of the last element
    card: int


# An array stands for the bytes from its first element to its last, so its strides are never negative.
# None is a null pointer. Numbers are converted to the type of the kernel's parameter.
Argument = np.ndarray[Any, Any] | Placeholder | Workspace | Resident | int | float | None


@dataclass(frozen=True)
class Launch:
    kernel: Kernel
    blocks: int
    arguments: tuple[Argument, ...]
    outputs: tuple[int, ...]  # positions of the arguments that the kernel may write, besides workspaces
    chip: Chip  # the chip that the plan was made for
    checked: bool = True  # whether a kernel that is not trusted runs under the checker


def span_bytes(array: np.ndarray[Any, Any]) -> int:
    """The bytes that an array argument stands for."""
    low, high = np.lib.array_utils.byte_bounds(array)
    return high - low if array.size else 0
