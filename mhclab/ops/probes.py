"""Launches of the kernels in kernels/ops/probes.cpp, which exist to be timed."""

from typing import Any, Literal

from mhclab.chips import Chip
from mhclab.devices.launch import Launch, Placeholder
from mhclab.errors import DoesNotFit
from mhclab.heuristics.machinery.arithmetic import ceil_div, round_up
from mhclab.ops import built_in

ITEM_BYTES = 2
SHARINGS = ("own", "in_step", "staggered")  # each block reads its own bands, or all read every band


def copy(
    chip: Chip,
    to: Literal["l1", "ub"],
    rows: int,
    cols: int,
    stride: int,
    bands: int,
    *,
    width: int | None = None,
    blocks: int = 1,
    passes: int = 1,
    slices: int = 1,
    sharing: str = "own",
    bypass_l2: bool = False,
    in_flight: int | None = None,
    matrix: Any = None,
) -> Launch:
    """Each block reads `bands` bands of a matrix in tiles of rows × cols, `in_flight` at a time or as many as fit."""
    tile_bytes = ITEM_BYTES * (round_up(rows, 16) if to == "l1" else rows) * round_up(cols, 16)
    room = chip.usable_l1_bytes if to == "l1" else chip.usable_ub_bytes
    if tile_bytes > room:
        raise DoesNotFit(f"a tile of {rows} × {cols} needs {tile_bytes} bytes of {to.upper()}, which has {room}")
    if matrix is None:
        matrix = Placeholder(ITEM_BYTES * rows * stride * bands * (blocks if sharing == "own" else 1))
    walk = (rows, cols, stride, width or stride, bands, passes, slices, SHARINGS.index(sharing), int(bypass_l2))
    slots = min(in_flight or room, room // tile_bytes)
    return Launch(built_in.kernel("probes", f"copy_to_{to}"), blocks, (matrix, *walk, slots), (), chip)


def elementwise(
    chip: Chip, elements: int, inputs: int, blocks: int, tile: int, buffers: int = 2, bypass_l2: bool = False
) -> Launch:
    """The sum of some float16 vectors, or the positive part of one. Blocks take whole tiles, so some may have none."""
    if (needed := ITEM_BYTES * tile * buffers * (inputs + 1)) > chip.ub_bytes:
        raise DoesNotFit(f"tiles of {tile} need {needed} bytes of UB, which has {chip.ub_bytes}")
    share = round_up(ceil_div(elements, blocks), tile)
    x, y = Placeholder(ITEM_BYTES * elements * inputs), Placeholder(ITEM_BYTES * elements)
    arguments = (x, y, elements, inputs, share, tile, buffers, int(bypass_l2))
    return Launch(built_in.kernel("probes", "elementwise"), blocks, arguments, (1,), chip)
