"""A TCubeTiling for a kernel that uses the Matmul object. The choice is made in C++, as for an operator's host code."""

import math
from collections.abc import Sequence
from typing import Any

from mhclab import _native, arguments, chips
from mhclab.chips.architectures import ASCEND_950
from mhclab.dtypes import dtype_name

_BITS = {"float32": 32, "float16": 16, "bfloat16": 16, "int8": 8, "int4": 4}
_EIGHT_BIT_FLOATS = ("float8_e4m3fn", "float8_e5m2", "hifloat8")
_BITS |= dict.fromkeys(_EIGHT_BIT_FLOATS, 8)
_ORDERS = {"m": 0, "n": 1}
_LARGEST = 2**31 - 1  # the struct's fields are int32_t
_BIAS_BYTES, _SCALE_BYTES, _MOST_CORES = 4, 8, 1024

Sizes = Sequence[int | None]


def matmul_tiling(
    m: int,
    n: int,
    k: int,
    dtype: Any = "float16",
    *,
    cores: int = 1,
    transpose_a: bool = False,
    transpose_b: bool = False,
    bias: bool = False,
    scales: bool = False,
    base: Sizes = (),
    single: Sizes = (),
    split_k: bool = False,
    order: str | None = None,
    l1_bytes: int | str | None = None,
    chip: chips.ChipSpec = None,
) -> dict[str, int]:
    """The fields of a TCubeTiling for an `m` by `k` times `k` by `n` product of `dtype`, on at most `cores` cores.

    `base` fixes (baseM, baseN, baseK) and `single` one core's shape; None or a missing entry leaves the choice open.
    `scales` leaves room for SetQuantVector. `order` is the axis along which Iterate moves first, "m" or "n".
    """
    target = chips.chip(chip)
    element = dtype_name("dtype", dtype, _BITS)
    if element in (("int4",) if target.architecture is ASCEND_950 else _EIGHT_BIT_FLOATS):
        raise ValueError(f"{target.architecture.name} has no matmul of {element}")
    sizes = [arguments.size(name, size, most=_LARGEST) for name, size in (("m", m), ("n", n), ("k", k))]
    l1 = target.usable_l1_bytes if l1_bytes is None else arguments.byte_count("l1_bytes", l1_bytes)
    bases = _three_sizes("base", base)
    fields: dict[str, int] = _native.plan_matmul(
        sizes,
        bases,
        _three_sizes("single", single),
        _BITS[element],
        (arguments.flag("transpose_a", transpose_a), arguments.flag("transpose_b", transpose_b)),
        _BIAS_BYTES * arguments.flag("bias", bias),
        _SCALE_BYTES * arguments.flag("scales", scales),
        -1 if order is None else _ORDERS[arguments.choice("order", order, _ORDERS)],
        arguments.size("cores", cores, most=_MOST_CORES),
        arguments.flag("split_k", split_k),
        (min(l1, target.l1_bytes), target.l0a_bytes, target.l0b_bytes, target.l0c_bytes),
        target.architecture.number,
    )
    if bases[2] and fields["baseK"] != bases[2] and fields["baseK"] < fields["singleCoreK"]:
        raise ValueError(
            f"baseK {bases[2]} does not fit this base block, or is not whole fractals: {fields['baseK']} is"
        )
    singles = [fields[f"singleCore{axis}"] for axis in "MNK"]
    shares = math.prod(-(-size // share) for size, share in zip(sizes, singles, strict=True))
    if shares > fields["usedCoreNum"]:
        raise ValueError(f"single={tuple(single)} needs {shares} cores, and cores is {cores}")
    return fields


def _three_sizes(name: str, sizes: Sizes) -> list[int]:
    """For m, n and k, with 0 where the choice is open."""
    if isinstance(sizes, str) or not isinstance(sizes, Sequence) or len(sizes) > 3:
        raise TypeError(f"{name} must be a tuple of at most three sizes, for m, n and k, not {sizes!r}")
    given = [0 if size is None else arguments.size(name, size, most=_LARGEST) for size in sizes]
    return given + [0] * (3 - len(given))
