"""Recovering m, n, k and the layouts from the tensor shapes that a profiler records."""

import math
import re
from itertools import product
from typing import Any, NamedTuple

from mhclab.dtypes import spelled

# Not GroupedMatmul or MatmulAllReduce, whose times are not those of one product.
MATMUL_TYPE = re.compile(r"(weight)?(quant)?(batch)?(matmul|gemm)(v\d+)?", re.IGNORECASE)
_LAYOUTS = {"row": "row", "rowmajor": "row", "column": "col", "columnmajor": "col"}
_TUNER_TILES = re.compile(r"(\d+)x(\d+)x(\d+)_(\d+)x(\d+)x(\d+)_swizzle(\d+)x(\d+)")
_TUNER_FIELDS = ("m1", "n1", "k1", "m0", "n0", "k0", "swizzle_offset", "swizzle_direction")


class Side(NamedTuple):
    """One dimension of a matrix. FRACTAL_NZ records it rounded up to a whole block."""

    size: int
    block: int = 1

    def may_be(self, other: "Side") -> bool:
        return self.size - self.block < other.size and other.size - other.block < self.size


class Matrix(NamedTuple):
    batches: int
    rows: Side
    cols: Side

    def read(self, layout: str) -> tuple[Side, Side]:
        return (self.rows, self.cols) if layout == "row" else (self.cols, self.rows)


def from_tensors(
    inputs: str, input_formats: str, input_types: str, outputs: str, output_formats: str
) -> dict[str, Any]:
    """The output's shape says which inputs are transposed. A square one may be either, so its layout is left out.

    Empty if the shapes are not those of a matrix product.
    """
    a, b = _matrix(inputs, input_formats, 0), _matrix(inputs, input_formats, 1)
    c = _matrix(outputs, output_formats, 0)
    if not (a and b and c):
        return {}
    readings = []
    for layout_a, layout_b in product(("row", "col"), repeat=2):
        (m, k), (other_k, n) = a.read(layout_a), b.read(layout_b)
        if k.may_be(other_k) and m.may_be(c.rows) and n.may_be(c.cols):
            sizes = {"m": min(m, c.rows).size, "n": min(n, c.cols).size, "k": min(k, other_k).size}
            readings.append(sizes | {"layout_a": layout_a, "layout_b": layout_b})
    if len({(reading["m"], reading["n"], reading["k"]) for reading in readings}) != 1:
        return {}
    shape: dict[str, Any] = {name: v for name, v in readings[0].items() if all(r[name] == v for r in readings)}
    if b.batches == 1 and shape.get("layout_a") != "col":
        shape["m"] *= c.batches  # every item meets the same B, so together they are one taller product
    elif c.batches > 1:
        shape["batches"] = c.batches
    return shape | {"dtype": spelled(_part(input_types, 0)) or None}


def from_tuner(description: str, a: str, b: str) -> dict[str, Any]:
    """mstuner_catlass writes operands as "fp16:row", and the L1 tile, L0 tile and swizzle into the kernel's name."""
    (dtype, _, layout_a), layout_b = a.lower().partition(":"), b.lower().partition(":")[2]
    fields = {"layout_a": _LAYOUTS.get(layout_a, layout_a), "layout_b": _LAYOUTS.get(layout_b, layout_b)}
    tiles = _TUNER_TILES.search(description)
    plan = dict(zip(_TUNER_FIELDS, map(int, tiles.groups()), strict=True)) if tiles else {}
    return {name: value or None for name, value in (fields | {"dtype": spelled(dtype)}).items()} | plan


def _part(listing: str, position: int) -> str:
    parts = listing.strip('" ').split(";")
    return parts[position].strip() if position < len(parts) else ""


def _matrix(shapes: str, formats: str, position: int) -> Matrix | None:
    text = _part(shapes, position)
    if not re.fullmatch(r"[1-9]\d{0,11}(, ?[1-9]\d{0,11}){1,7}", text):
        return None
    dims = [int(dim) for dim in text.split(",")]
    if "NZ" in _part(formats, position).upper() and len(dims) >= 4:
        *batch, col_blocks, row_blocks, block_rows, block_cols = dims
        rows, cols = Side(row_blocks * block_rows, block_rows), Side(col_blocks * block_cols, block_cols)
        return Matrix(math.prod(batch), rows, cols)
    return Matrix(math.prod(dims[:-2]), Side(dims[-2]), Side(dims[-1]))
