"""What a plan asks of the busiest core, and how long that takes. cost_cpp.py writes the same arithmetic in C++."""

from typing import Any, NamedTuple

from mhclab.chips import Chip
from mhclab.operators.bandwidth.rule import FRACTAL
from mhclab.operators.matmul.constants import MatmulConstants
from mhclab.operators.matmul.problem import COL, ITEM_BYTES, ROW, SUM_BYTES, Shape
from mhclab.rules.arithmetic import ceil_div, whole

LINE_BYTES, SECTOR_BYTES, PAGE_BYTES = 512, 32, 4096
OVERLAP_LOSS = 0.02  # of two things that overlap, this share of the shorter one is not hidden


class Candidate(NamedTuple):
    m1: int
    n1: int
    k1: int
    split_k: int
    streams: bool  # whether all cores share the depth of the last wave
    pads_a: bool
    pads_b: bool


class Load(NamedTuple):
    """Of one operand's tile, in one step along k."""

    port_bytes: float
    ragged_rows: float
    misaligned_lines: float
    pages: float


class Work(NamedTuple):
    """No coefficient enters these. The first seven are for one step."""

    port_bytes: float
    ragged_rows: float
    misaligned_lines: float
    pages: float
    fractals: float
    l0_bytes: float
    l2_bytes: float
    steps: float
    blocks: float
    stored_bytes: float
    ragged_stores: float
    hbm_bytes: float
    padded_bytes: float
    summed_bytes: float
    handovers: float


def work_of(shape: Shape, plan: Candidate, chip: Chip, c: MatmulConstants) -> Work:
    m, n, k, cores = shape.m, shape.n, shape.k, chip.cube_cores
    down, across, tile_steps = ceil_div(m, plan.m1), ceil_div(n, plan.n1), ceil_div(k, plan.k1)
    tasks, task_steps = down * across * plan.split_k, ceil_div(tile_steps, plan.split_k)
    waves = whole(tasks, cores) if plan.streams else ceil_div(tasks, cores)
    shared_tiles = tasks - waves * cores if plan.streams else 0
    own_steps, shared_steps = waves * task_steps, ceil_div(shared_tiles * tile_steps, cores)
    steps, blocks = own_steps + shared_steps, cores if plan.streams else min(tasks, cores)
    # Over several waves the ragged tiles average out.
    rows, cols = (m / down, n / across) if tasks > cores else (float(min(m, plan.m1)), float(min(n, plan.n1)))
    depth, high, wide = k / tile_steps, max(rows, float(FRACTAL)), max(cols, float(FRACTAL))

    a = load_of(m, k, rows, depth, shape.layout_a == ROW, shape.stride_a, plan.pads_a, c)
    b = load_of(n, k, cols, depth, shape.layout_b == COL, shape.stride_b, plan.pads_b, c)
    misses_a = own_steps * first_to_read(across, m > n, task_steps, waves, cores, c) + shared_steps / across
    misses_b = own_steps * first_to_read(down, m <= n, task_steps, waves, cores, c) + shared_steps / down
    padded_bytes = float(ITEM_BYTES) * k * (m * int(plan.pads_a) + n * int(plan.pads_b))
    spilled_bytes = max(0.0, padded_bytes - c.l2_bytes / 2.5)  # each is written to HBM, and read again
    summed = plan.split_k * m * n if plan.split_k > 1 else (cores + shared_tiles) * rows * cols * int(shared_tiles > 0)
    return Work(
        port_bytes=a.port_bytes + b.port_bytes,
        ragged_rows=a.ragged_rows + b.ragged_rows,
        misaligned_lines=a.misaligned_lines + b.misaligned_lines,
        pages=(a.pages * misses_a + b.pages * misses_b) / steps,
        fractals=high * wide * depth / FRACTAL**3,
        l0_bytes=ITEM_BYTES * wide * depth,
        l2_bytes=ITEM_BYTES * (rows + cols) * depth * blocks,
        steps=float(steps),
        blocks=float(blocks),
        stored_bytes=ITEM_BYTES * rows * cols * (waves + int(shared_tiles > 0)),
        ragged_stores=rows * waves * ragged_share(shape, plan, across),
        hbm_bytes=float(ITEM_BYTES) * k * (m + n) - padded_bytes + 3 * spilled_bytes,
        padded_bytes=padded_bytes,
        summed_bytes=float(SUM_BYTES) * summed,
        handovers=float(int(padded_bytes > 0) + int(summed > 0)),
    )


def load_of(
    size: int, k: int, side: float, depth: float, k_is_inner: bool, stride: int, padded: bool, c: MatmulConstants
) -> Load:
    """`size` and `side` are m and the tile's height for A, and n and its width for B. A padded operand is in L2."""
    rows, row_bytes = (side, ITEM_BYTES * depth) if k_is_inner else (depth, ITEM_BYTES * side)
    if padded:
        return Load(rows * row_bytes, 0.0, 0.0, 0.0)
    outer, pitch = size if k_is_inner else k, ITEM_BYTES * stride
    conflicts = stride > c.conflict_inner and stride % c.conflict_inner == 0 and outer >= c.conflict_outer
    halvings = int(pitch % 512 > 0) + int(pitch % 256 > 0) + int(pitch % 128 > 0) + int(pitch % 64 > 0)
    return Load(
        port_bytes=rows * row_bytes * (c.cost_conflict if conflicts else 1.0),
        ragged_rows=rows * halvings,
        misaligned_lines=rows * max(row_bytes / LINE_BYTES, 1.0) if pitch % SECTOR_BYTES else 0.0,
        pages=rows * max(row_bytes, float(min(pitch, PAGE_BYTES))) / PAGE_BYTES,
    )


def ragged_share(shape: Shape, plan: Candidate, across: int) -> float:
    """Of a tile's stored rows, those that start inside half a line of L2. Rows that touch are stored as one."""
    item_bytes = SUM_BYTES if plan.split_k > 1 else ITEM_BYTES
    of_rows = off_half_lines(item_bytes * shape.stride_c)
    if across > 1:
        return max(of_rows, off_half_lines(item_bytes * plan.n1))
    return of_rows * int(shape.stride_c > shape.n)


def off_half_lines(step_bytes: int) -> float:
    """About the share of this step's multiples that are no multiples of 256."""
    return 0.5 * int(step_bytes % 256 > 0) + 0.25 * int(step_bytes % 128 > 0) + 0.25 * int(step_bytes % 64 > 0)


def first_to_read(sharers: int, is_larger: bool, steps: int, waves: int, cores: int, c: MatmulConstants) -> float:
    """The share of an operand's tiles that the unluckiest core fetches from HBM, and not from L2.

    Each core starts one step ahead of the one before, so of those that share a tile, one leads for most of the way.
    The larger operand is new in every wave, and the smaller only in the first.
    """
    leading = 1 - c.swizzle_offset * (sharers - 1) / steps if is_larger else (1 - cores / steps) / max(waves, 1)
    return max(1 / sharers, leading)


def time_us(work: Any, c: Any) -> Any:
    """The fields of `work` may be arrays."""
    port_ns = work.port_bytes / c.cost_load_gbps + work.ragged_rows * c.cost_ragged_row_ns
    port_ns = port_ns + work.misaligned_lines * c.cost_misaligned_ns
    memory_ns = overlapped(work.hbm_bytes / work.steps / c.cost_hbm_gbps, work.l2_bytes / c.cost_l2_gbps)
    fetch_ns = overlapped(overlapped(port_ns, work.pages * c.cost_page_ns), memory_ns)
    multiply_ns = overlapped(work.fractals * c.cost_fractal_ns, work.l0_bytes / c.cost_l0_gbps)
    # Two steps are under way at a time, and nothing hides the first fetch or the last product.
    step_ns = overlapped(overlapped(fetch_ns, multiply_ns), (c.cost_latency_ns + fetch_ns + multiply_ns) / 2)
    first_fetch_ns = overlapped(port_ns, work.l2_bytes / c.cost_hbm_gbps)
    storing_ns = work.stored_bytes / c.cost_store_gbps + work.ragged_stores * c.cost_merge_ns
    ends_ns = first_fetch_ns + multiply_ns - overlapped(first_fetch_ns, multiply_ns) + storing_ns
    vector_ns = work.padded_bytes / c.cost_pad_gbps + work.summed_bytes / c.cost_sum_gbps
    fixed_us = c.cost_launch_us + work.blocks * c.cost_block_us + work.handovers * c.cost_handover_us
    return fixed_us + (work.steps * step_ns + ends_ns + vector_ns) / 1000


def overlapped(one: Any, other: Any) -> Any:
    """The longer of two times, and a little of the shorter. Without `max`, so that it takes arrays too."""
    shorter = (one + other - abs(one - other)) / 2
    return one + other - (1 - OVERLAP_LOSS) * shorter
