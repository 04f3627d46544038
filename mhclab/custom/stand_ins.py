"""Arrays that are described and not made, so that a sweep can time a shape of any size."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes  # noqa: F401  (lets NumPy know "bfloat16")
import numpy as np

from mhclab import arguments
from mhclab.dtypes import spelled

Array = np.ndarray[Any, Any]


class StandIn:
    def __init__(self, shape: int | Sequence[int], dtype: Any = "float32") -> None:
        sizes = shape if isinstance(shape, Sequence) else [shape]
        self.shape = tuple(arguments.size("shape", size, least=0) for size in sizes)
        self.dtype = np.dtype(spelled(dtype))
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize

    def make(self, rng: np.random.Generator) -> Array:
        raise NotImplementedError


class Input(StandIn):
    """Random numbers from `low` to `high`, which are made only when the result is checked."""

    def __init__(self, shape: int | Sequence[int], dtype: Any = "float32", low: float = 0, high: float | None = None):
        super().__init__(shape, dtype)
        self.low, self.high = low, (100 if self.dtype.kind in "iu" else 1) if high is None else high

    def make(self, rng: np.random.Generator) -> Array:
        return rng.uniform(self.low, self.high, self.shape).astype(self.dtype)


class Output(StandIn):
    """`expected` gives its right contents, from the call's `Input` arrays in order. `fill` is what it starts as."""

    def __init__(
        self,
        shape: int | Sequence[int],
        dtype: Any = "float32",
        expected: Callable[..., Any] | None = None,
        fill: float | None = None,
        tolerance: float | None = None,
    ) -> None:
        super().__init__(shape, dtype)
        self.expected, self.fill = expected, fill
        usual = {"float32": 1e-5, "float16": 2e-3, "bfloat16": 1.6e-2}.get(self.dtype.name, 0)
        self.tolerance = usual if tolerance is None else tolerance

    def make(self, rng: np.random.Generator) -> Array:
        unlikely = np.iinfo(self.dtype).max if self.dtype.kind in "iu" else np.nan
        return np.full(self.shape, unlikely if self.fill is None else self.fill, self.dtype)
