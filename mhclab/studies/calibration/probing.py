"""A short sweep that exercises each mechanism of the timing model, for calibrating a chip from a card."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from mhclab import sweeps
from mhclab.chips import Chip
from mhclab.chips.architectures import ASCEND_950
from mhclab.devices import Device
from mhclab.operators import probes
from mhclab.rules.arithmetic import round_down
from mhclab.studies.calibration import register_probe

Shapes = list[dict[str, Any]]
WIDE = 12288  # columns: whole lines, and not a power of two


def _copies(chip: Chip) -> Iterator[tuple[str, Shapes]]:
    cores = {"ub": chip.vector_cores, "l1": chip.cube_cores}

    def spread(to: str, share_of_l2: float, rows: int, cols: int, stride: int = WIDE, **more: Any) -> dict[str, Any]:
        bands = max(1, round(share_of_l2 * chip.l2_bytes / (2 * rows * stride * cores[to])))
        return {"to": to, "rows": rows, "cols": cols, "stride": stride, "bands": bands, "blocks": cores[to]} | more

    alone = [
        {"to": to, "rows": rows, "cols": 256, "stride": 256, "bands": 256, "in_flight": 1}
        for to in ("ub", "l1", "l1_plain")
        for rows in (2, 64)
    ]
    one_core = [
        {"to": to, "rows": rows, "cols": cols, "stride": stride, "bands": 4}
        for to in cores
        for rows, cols, stride in (
            (1, 64, WIDE),
            (32, 64, WIDE),
            (32, 256, WIDE),
            (32, 256, WIDE - 32),
            (32, 256, WIDE - 1),
        )
    ]
    together = [
        {"to": "ub", "rows": 32, "cols": 64, "stride": 512, "bands": cores["ub"], "blocks": cores["ub"], "sharing": way}
        for way in ("in_step", "staggered")
    ]
    in_l2 = [spread("ub", 0.2, 16, cols, passes=2) for cols in (64, 1024)]
    near_capacity = [spread("ub", share, 16, 1024) for share in (0.6, 0.75, 0.9)]
    bypassing = spread("ub", 0.2, 64, 64, bypass_l2=True)
    yield "warm", alone + one_core + together + in_l2 + near_capacity
    in_step = {"to": "l1", "rows": 128, "cols": 256, "stride": 4096, "blocks": 4, "sharing": "in_step"}
    streams = [spread(to, 0.5, 32, 512) for to in cores]
    yield "cold", [*alone[:2], one_core[2], one_core[7], *streams, bypassing, in_step]


def _elementwise(chip: Chip) -> Iterator[tuple[str, Shapes]]:
    cores, tile = chip.vector_cores, round_down(chip.usable_ub_bytes // 24, 256)

    def shape(blocks: int, tiles: int, inputs: int = 1, tile: int = tile) -> dict[str, Any]:
        return {"elements": blocks * tiles * tile, "inputs": inputs, "blocks": blocks, "tile": tile}

    launches = [shape(blocks, 1, tile=128) for blocks in (1, cores, 16 * cores)]
    yield "warm", [*launches, shape(1, 64), shape(1, 64, 4), shape(1, 512, 2, 128), shape(cores, 16, 2)]
    yield "cold", [shape(cores, chip.l2_bytes // (cores * tile), inputs) for inputs in (1, 2)]


def _short_rows(chip: Chip) -> Shapes:
    cores, many = chip.vector_cores, {"rows": 512, "copies": 8}
    alone = [many | {"row_bytes": row_bytes} for row_bytes in (4, 32, 128)]
    apart = [many | {"row_bytes": row_bytes, "pitch": 512} for row_bytes in (4, 32)]
    together = [many | {"row_bytes": 32, "blocks": cores, "outwards": outwards} for outwards in (False, True)]
    single = {"rows": 1, "row_bytes": 4, "copies": 64, "blocks": cores}
    stores = [{"rows": 1, "row_bytes": size, "copies": 256, "outwards": True} for size in (512, 32768, 65536, 131072)]
    return [*alone, *apart, *together, *stores, single | {"shared_lines": True}, single]


def _vector_calls(chip: Chip) -> Shapes:
    section = round_down(chip.ub_bytes // 3, 512)
    free = {"calls": 2048, "second_at": section + 256, "target_at": 2 * section}
    in_one_group = free | {"second_at": section, "repeats": 32}
    return [free | {"repeats": 1}, free | {"repeats": 1, "targets": 8}, free | {"repeats": 32}, in_one_group]


MATMULS = {
    "warm": [(64, 64, 64), (2048, 3072, 2048), (16, 6144, 1024), (16, 256, 8192), (700, 900, 1001), (4096, 4096, 32)],
    "cold": [(64, 64, 64), (32, 8192, 4096), (256, 6144, 4096)],
}


def probe(device: Device, **options: Any) -> pd.DataFrame:
    """About seventy timings. `options` go to `mhclab.sweep`."""
    batches: list[tuple[Any, str, Shapes]] = [(probes.COPY, *batch) for batch in _copies(device.chip)]
    batches += [(probes.ELEMENTWISE, *batch) for batch in _elementwise(device.chip)]
    batches += [(probes.SHORT_ROWS, "warm", _short_rows(device.chip))]
    ragged = {"rows": 32, "row_bytes": 512, "pitch": 1152, "copies": 8, "outwards": True}
    batches += [(probes.SHORT_ROWS, "cold", [ragged | {"blocks": blocks} for blocks in (1, device.chip.vector_cores)])]
    batches += [(probes.VECTOR_CALLS, "warm", _vector_calls(device.chip))]
    batches += [(probes.SCALAR_STEPS, "warm", [{"kind": kind, "steps": 2000} for kind in probes.SCALAR_KINDS])]
    if device.chip.architecture == ASCEND_950:
        batches += [(register_probe.vector_function_probe, "warm", register_probe.shapes())]
        batches += [(register_probe.vector_function_probe, "cold", [{"kind": "chain", "calls": 1, "turns": 1}])]
    batches += [(probes.VECTOR_CALLS, "cold", [{"calls": 1, "repeats": 1, "second_at": 256, "target_at": 512}])]
    batches += [("matmul", cache, [{"m": m, "n": n, "k": k} for m, n, k in MATMULS[cache]]) for cache in MATMULS]
    tables = []
    for op, cache, shapes in batches:
        name = getattr(op, "name", op)
        table = sweeps.sweep(op, shapes, device=device, cache=cache, check=False, **options)
        tables.append(table.assign(op=name, origin=name.replace("_", " ")))
    return pd.concat(tables, ignore_index=True)
