"""Users' arrays and torch tensors, as kernels need them, and the results in the same form."""

import sys
from collections.abc import Collection, Sequence
from typing import Any

import ml_dtypes
import numpy as np

from mhclab import devices
from mhclab.chips import ChipSpec
from mhclab.devices.launch import Resident
from mhclab.dtypes import spelled

DTYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)
    for name in ("float32", "float16", "bfloat16", "int32", "int8")
}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_PLAIN_FORMATS = (0, 1, 2, 30)  # aclFormat's NCHW, NHWC, ND and NCDHW, whose strides say where each element is
_PRIVATE_FORMATS = {3: "NC1HWC0", 4: "FRACTAL_Z", 29: "FRACTAL_NZ"}


def _is_torch(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _numpy_view(tensor: Any) -> np.ndarray[Any, Any]:
    tensor = tensor.detach().resolve_neg()
    if beyond_numpy := getattr(ml_dtypes, spelled(tensor.dtype), None):  # bfloat16 and the 8-bit floats
        bits = getattr(sys.modules["torch"], f"int{8 * tensor.element_size()}")
        return tensor.view(bits).numpy().view(beyond_numpy)
    return tensor.numpy()


def _refuse_private_format(name: str, tensor: Any) -> None:
    """Such a tensor says that it is contiguous, but its elements lie in blocks."""
    code = int(sys.modules["torch_npu"].get_npu_format(tensor))
    if code not in _PLAIN_FORMATS:
        raise ValueError(
            f"{name} is stored as {_PRIVATE_FORMATS.get(code, f'ACL format {code}')}, and mhclab's kernels need ND: "
            f"convert it with torch_npu.npu_format_cast({name}, 2)"
        )


class Tensor:
    """One argument: a NumPy array, or a torch tensor on the host or on a card."""

    __slots__ = ("card", "data", "dtype", "given", "name", "shape")

    def __init__(self, name: str, value: Any, dtypes: Collection[str], axes: str | None = None) -> None:
        """`axes` names the dimensions that it must have, as in "batch, seq, dim"."""
        self.name, self.given = name, value
        self.card: int | None = None
        self.data: Any = value
        if _is_torch(value):
            if value.device.type not in ("cpu", "npu"):
                raise TypeError(f"{name} is on {value.device}; it must be on the host or on an Ascend card")
            self.card = value.device.index if value.device.type == "npu" else None
            if self.card is not None:
                _refuse_private_format(name, value)
            self.data = _numpy_view(value) if self.card is None else value.detach()
        elif not isinstance(value, np.ndarray) or isinstance(value, np.ma.MaskedArray):
            raise TypeError(f"{name} must be a NumPy array or a torch tensor, not a {type(value).__name__}")
        self.dtype = _NAMES.get(self.data.dtype) or spelled(self.data.dtype)
        self.shape: tuple[int, ...] = tuple(self.data.shape)
        if self.dtype not in dtypes:
            raise TypeError(f"{name} must be {' or '.join(dtypes)}, not {self.dtype}")
        if axes is not None and len(self.shape) != axes.count(",") + 1:
            raise ValueError(f"{name} must have the shape ({axes}), not {self.shape}")

    @property
    def strides(self) -> tuple[int, ...] | None:
        """In elements. None if a kernel cannot read the memory as it is."""
        if self.card is not None:
            return tuple(self.data.stride())
        data = self.data
        if not (data.flags.aligned and data.dtype.isnative) or any(step % data.itemsize for step in data.strides):
            return None
        return tuple(step // data.itemsize for step in data.strides)

    def is_dense(self) -> bool:
        if self.card is not None:
            return self.data.is_contiguous()
        flags = self.data.flags
        return flags.c_contiguous and flags.aligned and self.data.dtype.isnative

    def dense(self, dtype: str | None = None) -> "Tensor":
        """Contiguous, aligned and in the host's byte order: a copy only where it must be."""
        dtype = dtype or self.dtype
        if dtype != self.dtype or not self.is_dense():
            if self.card is None:
                self.data = np.array(self.data, DTYPES[dtype], order="C")
            else:
                self.data = self.data.to(getattr(sys.modules["torch"], dtype)).contiguous()
            self.dtype = dtype
        return self

    @property
    def argument(self) -> Any:
        if self.card is None:
            return self.data
        last = sum((size - 1) * step for size, step in zip(self.shape, self.data.stride(), strict=True))
        return Resident(self.data.data_ptr(), (last + 1) * self.data.element_size(), self.card)

    def may_overlap(self, other: "Tensor") -> bool:
        if self.card is None or other.card is None:
            return self.card == other.card and np.may_share_memory(self.data, other.data)
        a, b = self.argument, other.argument
        return a.card == b.card and a.address < b.address + b.nbytes and b.address < a.address + a.nbytes

    def new(self, name: str, shape: Sequence[int], dtype: str) -> "Tensor":
        """An uninitialised tensor of the same kind, in the same place."""
        if _is_torch(self.given):
            return Tensor(name, self.given.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype)), (dtype,))
        return Tensor(name, np.empty(shape, DTYPES[dtype]), (dtype,))


class Output:
    """Where a kernel writes: into `out` itself if that is safe, else into a new tensor that `finish` copies over."""

    def __init__(
        self, out: Any, shape: tuple[int, ...], dtype: str, inputs: Sequence[Tensor], strided_rows: bool = False
    ) -> None:
        self.wanted = None if out is None else Tensor("out", out, (dtype,))
        if self.wanted is not None:
            if self.wanted.shape != shape:
                raise ValueError(f"out must have the shape {shape}, not {self.wanted.shape}")
            if self.wanted.card is None and not self.wanted.data.flags.writeable:
                raise ValueError("out is read-only")
            steps = self.wanted.strides or ()
            if any(step == 0 and size > 1 for size, step in zip(shape, steps, strict=False)) and 0 not in shape:
                raise ValueError("out is broadcast, so several of its elements are the same memory")
            fits = self.wanted.is_dense() or (strided_rows and steps[1:] == (1,) and shape[1] <= steps[0] < 2**31)
            if fits and not any(self.wanted.may_overlap(tensor) for tensor in inputs):
                self.tensor = self.wanted
                return
        self.tensor = (self.wanted or inputs[0]).new("out", shape, dtype)

    def finish(self) -> Any:
        if self.wanted is None:
            return self.tensor.given
        if self.wanted is not self.tensor:
            self.wanted.data[...] = self.tensor.data
        return self.wanted.given


def device_for(spec: devices.DeviceSpec, chip: ChipSpec, first: Tensor) -> devices.Device:
    """By default, where the tensors already are."""
    return devices.get(f"npu:{first.card}" if spec is None and first.card is not None else spec, chip)
