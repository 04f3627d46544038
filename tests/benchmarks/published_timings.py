"""How each file of published timings is replayed: which kernel, which plan, which chip, and warm or cold.

    python tests/benchmarks/published_timings.py FOLDER rows.csv [FAMILY]
    mhclab calibrate rows.csv --operator tests/benchmarks/published_timings.py --out new.toml --afresh --held-out

The files are other people's, and are not part of mhclab. docs/timing-model.md lists where they come from. Where a
source's own kernel cannot be part of mhclab either, one of our probes issues the same copies or calls.
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

import mhclab
from mhclab.custom import Input, Output
from mhclab.files.tables import read_table
from mhclab.rules.arithmetic import ceil_div, round_up

Row = dict[str, Any]
LAYOUTS = {"RowMajor": "row", "ColumnMajor": "col"}
A2 = {"family": "A2", "chip": "Ascend910B2"}
A2_AT_1850 = A2 | {"chip": "Ascend910B1"}
A2_WITH_20_CORES = A2 | {"chip": "Ascend910B3"}
FULL_950 = {"family": "950", "chip": "Ascend950PR", "cube_cores": 32, "vector_cores": 64, "ub_bytes": 262144}
UNPADDED = {"pad_a": 0, "pad_b": 0}


def _devkit_chip(r: Any) -> Row:
    return FULL_950 if "950" in str(r.chip) else A2_AT_1850


def _copies(r: Any) -> Iterator[Row]:
    everything = r.passes == r.cores  # every core reads the whole matrix, once
    yield _devkit_chip(r) | {
        "origin": "copies",
        "label": f"{r.path} {r.tile_rows} × {r.tile_cols}: {r.description}",
        "op": "copy_probe",
        "to": "ub" if r.path.endswith("UB") else "l1",
        "rows": r.tile_rows,
        "cols": r.tile_cols,
        "stride": r.cols,
        "bands": r.rows // r.tile_rows // (1 if everything else r.cores),
        "blocks": r.cores,
        "passes": 1 if everything else r.passes,
        "slices": 4 if "sliced" in r.description else 1,
        "sharing": ("staggered" if "staggered" in r.description else "in_step") if everything else "own",
        "bypass_l2": everything,
    }


def _add(r: Any) -> Iterator[Row]:
    if r.case > 0:  # case 0 adds on the scalar unit
        steps = {"buffers": 2 if r.case >= 4 else 1, "bypass_l2": r.case >= 5}
        shape = {"elements": r.rows * r.cols, "inputs": 2, "blocks": r.cores, "tile": r.tile_elems}
        pipes = {f"aiv_{pipe}_time_us": getattr(r, f"aiv_{pipe}_time_us") for pipe in ("vec", "mte2", "mte3")}
        if r.case == 6:  # its buffers avoid each other's banks, and the probe's do not
            del pipes["aiv_vec_time_us"]
        about = {"origin": "add", "label": r.variant, "op": "elementwise_probe"}
        yield _devkit_chip(r) | about | shape | steps | pipes


def _elementwise(r: Any) -> Iterator[Row]:
    inputs = {"relu": 1, "add": 2, "mul": 2, "add4": 4}.get(r.op)  # the dividing kernels are mostly scalar code
    if inputs:
        share = ceil_div(r.elements, 40)  # the library's tiling is unknown: all cores, in even tiles
        library = {"blocks": 40, "tile": round_up(ceil_div(share, ceil_div(share, 16384)), 16)}
        plan = {"blocks": 20, "tile": 8192} if r.impl == "ascendc" else library
        about = {"origin": "elementwise", "label": f"{r.op} ({r.impl}), {r.elements} elements", "cache": "warm"}
        shape = {"op": "elementwise_probe", "elements": r.elements, "inputs": inputs, "clock_mhz": 1650}
        running_us = r.aiv_total_cycles / 1650 / min(plan["blocks"], ceil_div(r.elements, plan["tile"]))
        pipes = {f"aiv_{pipe}_time_us": running_us * getattr(r, f"{pipe}_ratio") for pipe in ("vec", "mte2", "mte3")}
        yield A2_WITH_20_CORES | about | shape | plan | (pipes if r.impl == "ascendc" else {})


def _single_core(r: Any) -> Iterator[Row]:
    to = {("GM_TO_L1", "910b1"): "l1_plain", ("GM_TO_UB", "910b3"): "ub"}.get((r.op, r.chip))
    if to and r.size_kib in (1, 2, 4, 8, 16, 32, 64, 128, 256):
        shape = {"op": "copy_probe", "to": to, "rows": int(2 * r.size_kib), "cols": 256, "stride": 256}
        about = {"origin": "single-core copies", "label": f"{r.op}, {r.size_kib:g} KiB", "cache": "warm"}
        yield A2 | about | shape | {"passes": 1024, "in_flight": 1, "time_us": r.task_time_us}
    if (r.op, r.chip) == ("UB_TO_GM", "910b1") and r.size_kib in (1, 2, 4, 8, 16, 32, 64):
        shape = {"op": "short_rows_probe", "rows": 1, "row_bytes": int(1024 * r.size_kib), "outwards": True}
        about = {"origin": "single-core stores", "label": f"{r.op}, {r.size_kib:g} KiB", "cache": "warm"}
        yield A2 | about | shape | {"copies": 1024, "time_us": 1e6 * r.size_kib / 1024 / r.bandwidth_gibps}


def _product(r: Any, origin: str, **columns: Any) -> Row:
    layouts = {name: LAYOUTS.get(getattr(r, name, ""), "row") for name in ("layout_a", "layout_b")}
    about = {"origin": origin, "label": f"{r.m} × {r.n} × {r.k}", "group": f"{r.n} × {r.k}"}
    return A2 | about | {"op": "matmul", "m": r.m, "n": r.n, "k": r.k} | layouts | columns


def _library(r: Any) -> Iterator[Row]:
    """Its plan is unknown, so its times would fit that difference into the chip's parameters."""
    rotated_bytes = 6 * 2 * (r.m * r.k + r.k * r.n + r.m * r.n)
    cache = "warm" if rotated_bytes <= 192 * 2**20 else "cold data"
    yield _product(
        r, "library matmul", dtype="bfloat16", layout_b="col", cache=cache, floor_below_us=10, check_only=True
    )


def _benchmark(r: Any) -> Iterator[Row]:
    """It names a 910B2, but peaks at 20/24 of what the same library reaches on one."""
    yield _product(r, "cann-bench matmul", cache="cold data", check_only=True) | A2_WITH_20_CORES


def _large(r: Any) -> Iterator[Row]:
    if r.variant and "UnitFlag" in str(r.variant):  # the last step of the tuning
        yield _product(r, "tuned 8192³", check_only=True) | _devkit_chip(r)


def _guides(r: Any) -> Iterator[Row]:
    tiled = r.kernel in ("06_optimized_matmul", "21_basic_matmul_preload_zN") and r.layout_b in LAYOUTS
    if tiled and r.dtype == "fp16":
        tile = dict(zip(("m1", "n1", "k1"), map(int, r.l1_tile.split("x")), strict=True))
        row = _product(r, "tuning guides", kernel="common", check_only=True, **tile)
        yield row | A2_WITH_20_CORES | {"label": f"{row['label']}, tile {r.l1_tile}"}


def _ragged(r: Any) -> Iterator[Row]:
    """An unpadded product that the vector cores then add to. Padding C is the nearest that our kernels come.

    The source names no part. Its large aligned products take the time of 20 cores.
    """
    if r.dtype == "fp16" and r.table == 1:
        plan = {"kernel": "padded", "m1": 128, "n1": 256, "k1": 256, "pad_c": 1} | UNPADDED
        yield _product(r, "ragged matmul", floor_below_us=25, **plan) | A2_WITH_20_CORES


def _tuned(r: Any) -> Iterator[Row]:
    """The times leave out the launch, and the vendor's kernels do less scalar work than the one that replays them."""
    if r.time_us > 10 and r.m0 * r.n0 * r.k0 >= 256:
        about = {"origin": "tuned plans", "label": f"line {r.line}", "group": f"{16 * r.n} × {16 * r.k}"}
        about["check_only"] = r.line % 2 == 1  # half of them fix the parameters as well
        yield A2 | about | {"op": "tuned_plan", "plans": str(r.file), "line": r.line, "cache": "warm"}


@cache
def _tuned_plans(plans: str) -> tuple[pd.DataFrame, Any]:
    table = pd.read_csv(plans).set_index("line").drop(columns="time_us")
    return table, mhclab.compile_kernel(Path(plans).with_suffix(".cpp")).mm


@mhclab.custom.operator
def tuned_plan(plans, line):
    table, kernel = _tuned_plans(plans)
    p = table.loc[line]
    a, b = Input((p.batch * p.M * p.K, 256), "float16"), Input(((p.batch if p.bB else 1) * p.N * p.K, 256), "float16")
    c = Output((p.batch * p.M * p.N, 256), "float32" if p.c32 else "float16")
    return kernel[int(p.bd * p.md * p.nd)].bind(a, b, c, p.to_dict())


# For each scenario whose strides are the usual ones: where the second source and the target start.
BANK_SCENARIOS = {
    **{1: (0x10100, 0x20000), 2: (0x4000, 0x10000), 3: (0x10000, 0x14100)},
    **{4: (0x10100, 0x4000), 5: (0x10100, 0x4020), 6: (0x10100, 0x10100)},
}
ONE_BLOCK_US = 1.1  # the bank example times only its loop


def _banks(r: Any) -> Iterator[Row]:
    if r.kernel == "bank_conflict_ub" and (places := BANK_SCENARIOS.get(int(r.version.split()[-1]))):
        shape = {"op": "vector_calls_probe", "calls": 1000, "repeats": 64, "second_at": places[0]}
        about = {"origin": "banks", "label": r.plan, "target_at": places[1], "time_us": r.time_us + ONE_BLOCK_US}
        yield A2_AT_1850 | shape | about | {"cache": "warm"}


def _one_pipe(r: Any) -> Iterator[Row]:
    to_l1 = {"op": "copy_probe", "to": "l1_plain", "rows": 512, "cols": 256, "stride": 256}
    short_adds = {"op": "vector_calls_probe", "calls": 10_000, "repeats": 2, "second_at": 512, "target_at": 1024}
    shapes = {
        "scalar_peak": {"op": "scalar_steps_probe", "kind": "float", "steps": 1_000_000},
        "vector_peak_elemwise_add": short_adds | {"aiv_vec_time_us": r.aiv_vec_us},
        "mte_gm_to_l1": to_l1 | {"bands": 1280},
        "mte_hbm_allcore": to_l1 | {"bands": 64, "passes": 20, "blocks": 20},
    }
    if r.kernel in shapes:
        yield A2_WITH_20_CORES | {"origin": "one pipe", "label": r.kernel, "cache": "warm"} | shapes[r.kernel]


def _short_rows(r: Any) -> Iterator[Row]:
    """Sums down the first axis of a narrow matrix, which are nearly all copying: 1024 or 2048 short rows at a time."""
    narrow = re.fullmatch(r"(?:1x(\d+)x(\d) axes 1|(\d+)x(\d) axes 0)", r.shape)
    if narrow and str(r.above_floor) == "True":
        rows, cols = (int(size) for size in narrow.groups() if size)
        blocks, item_bytes = int(re.search(r"blocks=(\d+)", r.plan)[1]), 2 if r.dtype == "float16" else 4
        copies = ceil_div(rows, blocks * 512 * item_bytes)
        shape = {"rows": ceil_div(rows, blocks * copies), "row_bytes": cols * item_bytes, "copies": copies}
        about = {"origin": "short rows", "label": f"{r.shape}, {r.dtype}", "op": "short_rows_probe", "blocks": blocks}
        yield A2 | about | shape | {"chip": "Ascend910B4", "cache": "warm"}


READERS: dict[str, Callable[[Any], Iterator[Row]]] = {
    "datacopy_ascdevkit": _copies,
    "add_ascdevkit": _add,
    "elementwise_msprof_warm": _elementwise,
    "mskpp_move": _single_core,
    "matmul_library_bf16": _library,
    "matmul_cannbench": _benchmark,
    "matmul_ascdevkit": _large,
    "matmul_vendor_docs": _guides,
    "matmul_catlass_epilogue": _ragged,
    "matmul_tuned_plans": _tuned,
    "banks_and_fusion_ascdevkit": _banks,
    "pipe_microbenchmarks": _one_pipe,
    "square_sum_versions": _short_rows,
}


def read(folder, family="A2", names=READERS):
    """The rows of one family of chips, as `mhclab.calibrate` takes them."""
    rows = []
    for name in names:
        path = Path(folder).resolve() / f"{name}.csv"
        for r in read_table(path).assign(file=path).itertuples():
            rows += [{"time_us": getattr(r, "time_us", None), "cache": "cold"} | row for row in READERS[name](r)]
    return pd.DataFrame([row for row in rows if row.pop("family") == family]).convert_dtypes()


if __name__ == "__main__":
    read(sys.argv[1], *sys.argv[3:]).to_csv(sys.argv[2], index=False)
