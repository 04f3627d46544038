"""One call of one kernel, described so that any device can make it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mhclab.chips import Chip
from mhclab.chips.architectures import Architecture

Kind = Literal["vector", "cube", "mixed", "mixed_1_1"]
HARMLESS_BYTE = 0x3C  # repeated, an ordinary small number in every type
MOST_DRAWN = 2**22 - 3  # a longer array repeats its values; a prime, so that its rows differ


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
    auto_sync: bool = True  # false if it is built with --cce-auto-sync=off, and so must order its own instructions
    vf_fusion: bool = False  # true if it is built for a 950 with --cce-simd-vf-fusion=true
    synchronises_cores: bool = (
        False  # whether it may wait for other cores, for which a card must start it as a mixed kernel
    )
    single_kind: str = ""  # the mark, if its source says that it is only for vector cores, or only for cube cores
    of_project: bool = False  # whether it is an operator project's, for which two errors are only warnings
    library_calls: tuple[str, ...] = ()  # the high-level calls that it makes, which on the host are mhclab's own
    architecture: Architecture | None = None  # that it was built for; None if this build serves any chip
    right_only_on: Architecture | None = None  # off a card it runs as on that one, with any chip's sizes and speeds

    @property
    def caveat(self) -> str:
        """What a result on `cpu` or the sim must say about this kernel."""
        calls = ", ".join(self.library_calls)
        return f"high-level calls ran as mhclab's implementation, not the vendor's: {calls}" if calls else ""


@dataclass(frozen=True)
class Values:
    """Random numbers from `low` up to, but not including, `high`. If the two are equal, that one number."""

    dtype: np.dtype[Any]
    low: float
    high: float
    seed: int = 0

    def draw(self, count: int, rng: np.random.Generator | None = None) -> np.ndarray[Any, Any]:
        rng = rng or np.random.default_rng(self.seed)
        if self.low == self.high:
            return np.full(count, self.low, self.dtype)
        if self.dtype.kind in "iub":
            return rng.integers(math.ceil(self.low), math.ceil(self.high), count, self.dtype)
        return rng.uniform(self.low, self.high, count).astype(self.dtype)


@dataclass(frozen=True)
class Placeholder:
    """Stands for bulk data in a launch that is only timed. A device gives it memory only if it has to."""

    nbytes: int
    values: Values | None = None  # what it must then hold; None if that cannot change the time

    def array(self) -> np.ndarray[Any, Any]:
        if self.values is None:
            return np.full(self.nbytes, HARMLESS_BYTE, np.uint8)
        count = self.nbytes // self.values.dtype.itemsize
        return np.resize(self.values.draw(min(count, MOST_DRAWN)), count)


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


@dataclass(frozen=True)
class TensorList:
    """A list of tensors, as `ListTensorDesc` reads it. The tensors are further arguments, after the kernel's own."""

    positions: tuple[int, ...]
    shapes: tuple[tuple[int, ...], ...]

    @property
    def header(self) -> list[int]:
        """The 8-byte words that come before the tensors' addresses."""
        words: list[int] = []
        for index, shape in enumerate(self.shapes):
            words += [len(shape) | (index or len(self.shapes)) << 32, *(shape or [0xFFFFFFFF])]
        return [8 * (1 + len(words)), *words]


# An array stands for the bytes from its first element to its last, so its strides are never negative.
# None is a null pointer. Numbers are converted to the type of the kernel's parameter.
Argument = np.ndarray[Any, Any] | Placeholder | Workspace | Resident | TensorList | int | float | None


@dataclass(frozen=True)
class Launch:
    kernel: Kernel
    blocks: int
    arguments: tuple[Argument, ...]
    outputs: tuple[int, ...]  # positions of the arguments that the kernel may write, besides workspaces
    chip: Chip  # the chip that the plan was made for
    checked: bool = True  # whether a kernel that is not trusted runs under the checker
    data_on_demand: bool = False  # whether the sim gives placeholders memory once the kernel looks at a value

    def __post_init__(self) -> None:
        built_for, real = self.kernel.architecture, self.chip.architecture
        if built_for and built_for != real:
            raise ValueError(
                f"{self.kernel.name} is built for {built_for.name}, and {self.chip.name} runs {real.name} code: "
                f'choose a device such as "cpu:{built_for.example_chip}" or "sim:{built_for.example_chip}", '
                f'or compile it with chip="{real.example_chip}"'
            )

    @property
    def architecture(self) -> Architecture:
        """The one that `cpu` and the sim run the kernel as."""
        return self.kernel.right_only_on or self.chip.architecture

    @property
    def caveat(self) -> str:
        """What a result on `cpu` or the sim must say about this launch."""
        ran_as, real = self.architecture.name, self.chip.architecture.name
        if ran_as == real:
            return self.kernel.caveat
        return f"the kernel would be wrong on an {real}, so it ran as on an {ran_as} with this chip's sizes and speeds"

    @property
    def restored(self) -> list[int]:
        """The outputs whose contents may steer the next launch, as a flag does, and so are put back after each."""
        outputs = () if self.kernel.trusted else ((position, self.arguments[position]) for position in self.outputs)
        return [at for at, value in outputs if isinstance(value, np.ndarray) or getattr(value, "values", None)]


def span_bytes(array: np.ndarray[Any, Any]) -> int:
    """The bytes that an array argument stands for."""
    low, high = np.lib.array_utils.byte_bounds(array)
    return high - low if array.size else 0
