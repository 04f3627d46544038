"""Runs statements of AscendC on arrays, with the checks on and auto-sync off. A test module's share one kernel."""

import struct
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np

import mhclab

DTYPES = {"half": np.float16, "float": np.float32, "bfloat16_t": ml_dtypes.bfloat16, "bool": np.bool_}
DTYPES |= {"int4b_t": np.uint8, "fp8_e4m3fn_t": np.uint8} | {
    f"{u}int{bits}_t": f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)
}
REAL = ("half", "float")
MOST_TENSORS, NUMBERS = 12, 10


def dtype(name):
    return np.dtype(DTYPES[name])


def per_block(name):
    return 32 // dtype(name).itemsize


def round_up(count, unit):
    return -(-count // unit) * unit


def padded(array, unit, value=0):
    """With its last axis filled up to a multiple of `unit`."""
    extra = round_up(array.shape[-1], unit) - array.shape[-1]
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, extra)], constant_values=value)


def to_nz(matrix):
    return matrix.reshape(*matrix.shape[:-1], -1, 16).swapaxes(-2, -3)


def assert_close(found, expected, rtol=None, atol=0.0):
    """Within two roundings of the type, or `rtol` for float, after `expected` is rounded to that type."""
    with np.errstate(over="ignore"):
        wanted = np.asarray(expected, np.float64).astype(found.dtype)
    info = ml_dtypes.finfo(found.dtype)
    rtol = max(rtol or 2e-6, 2 * float(info.eps))
    found, wanted = found.astype(np.float64), np.broadcast_to(wanted.astype(np.float64), found.shape)
    np.testing.assert_allclose(found, wanted, rtol=rtol, atol=max(atol, float(info.smallest_normal)))


class Statements:
    def __init__(self, preamble="", chip=None):
        self.preamble, self.chip, self.cases = preamble, chip, []

    def add(self, tensors, statement):
        """`tensors` is like "half y x; int32_t index". The statement also sees `tmp`, the numbers `n` and `f`."""
        types = {name: group.split()[0] for group in tensors.split(";") for name in group.split()[1:]}
        declared = "".join(
            f"auto {name} = t.all[{index}].ReinterpretCast<{kind}>(); "
            for index, (name, kind) in enumerate(types.items())
        )
        self.cases.append(f"case {len(self.cases)}: {{ {declared}{statement}; break; }}")
        number = len(self.cases) - 1
        return lambda **arguments: self._run(number, types, **arguments)

    @cached_property
    def kernel(self):
        source = (
            f'#include "tensors.h"\n{self.preamble}\n'
            "__global__ __vector__ void run(GM_ADDR memory, Arguments given) {\n"
            "Tensors t(memory, given); auto tmp = t.all[kMostTensors - 1]; auto n = given.n; auto f = given.f;\n"
            "switch (given.statement) {\n" + "\n".join(self.cases) + "\n}\nt.Store();\n}\n"
        )
        return mhclab.compile_kernel(source, includes=Path(__file__).parent, auto_sync=False, chip=self.chip).run

    def _run(self, number, types, tmp=0, n=(), f=(), spoils=(), device="cpu", **given):
        """A tensor is given as an array, or as its shape if it is only written. Returns all of them afterwards.

        Those whose names start with `x` must be unchanged, unless `spoils` names them.
        """
        loaded = [isinstance(given[name], np.ndarray) for name in types]
        arrays = [
            given[name].astype(dtype(kind)) if is_array else np.zeros(given[name], dtype(kind))
            for (name, kind), is_array in zip(types.items(), loaded, strict=True)
        ]
        memory = np.frombuffer(b"".join(each.tobytes() for each in arrays), np.uint8).copy()
        sizes = [each.nbytes for each in arrays]
        words = [number, *_filled(sizes, MOST_TENSORS - 1), tmp, *_filled(loaded, MOST_TENSORS), *_filled(n, NUMBERS)]
        run = self.kernel[1](memory, struct.pack(f"{len(words)}I2f", *words, *_filled(f, 2)), device=device)
        after = SimpleNamespace(run=run)
        for name, before, part in zip(types, arrays, np.split(memory, np.cumsum(sizes)), strict=False):
            setattr(after, name, part.copy().view(before.dtype).reshape(before.shape))
            assert not name.startswith("x") or name in spoils or part.tobytes() == before.tobytes(), f"{name} changed"
        return after


def _filled(numbers, count):
    return [*numbers, *[0] * (count - len(numbers))]
