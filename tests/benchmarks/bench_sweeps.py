"""Stored sweeps and profiler files, at the usual size and at ten times that."""

import random
import tempfile
import time
from pathlib import Path

import pandas as pd
from harness import against, race, within

import mhclab
from mhclab import sweeps

BOTH = {"strategy": ["per_stream", "read_once"]}


def timed(action):
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def stored(folder, op, shapes, variants, limits):
    def sweep():
        return mhclab.sweep(op, shapes, variants, "sim", store=folder / f"{op}{len(shapes)}", progress=False)

    mhclab.sweep(op, shapes[:1], variants, "sim", progress=False)
    first, table = timed(sweep)
    again, resumed = timed(sweep)
    assert (table.status == "ok").all()
    assert resumed.reused.all()
    within(f"{len(table):,} simulated {op} points, stored", first, limits[0], f"{table.checked.sum():,} checked")
    within("  resumed", again, limits[1])


def write_profile(path, rows):
    rng = random.Random(0)
    counters = [f"aic_counter_{index}" for index in range(25)]
    header = "Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us),Block Dim,Input Shapes,Input Data Types,"
    header += f"Input Formats,Output Shapes,Output Formats,{','.join(counters)}\n"
    launches = []
    for _ in range(2000):
        m, n, k = (rng.randint(1, 8192) for _ in range(3))
        kind = rng.choice(["MatMulV2", "Add", "Cast"])
        tensors = f'"""{m},{k};{n},{k}""",DT_BF16;DT_BF16,ND;ND,"""{m},{n}""",ND'
        launches.append((f"aclnn{kind},{kind},AI_CORE", f"24,{tensors}" + ",0.125" * len(counters)))
    with path.open("w") as file:
        file.write(header)
        for row in range(rows):
            before, after = rng.choice(launches)
            file.write(f"{before},{1736408883704643 + row}.212\t,{rng.uniform(2, 900):.3f},{after}\n")


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for seqs, limits in ((10, (10, 1)), (100, (None, None))):
            shapes = sweeps.grid(batch=range(1, 11), seq=range(1, seqs + 1), dim=range(16, 816, 16), streams=4)
            stored(folder, "mhc_post", shapes, BOTH, limits)
        shapes = sweeps.grid(m=range(8, 168, 8), n=range(16, 336, 16), k=range(16, 416, 16))
        stored(folder, "matmul", shapes, None, (10, 1))
        seconds, table = timed(sweeps.Store(folder / "mhc_post50000").table)
        within(f"Store.table, {len(table):,} points", seconds)
        for rows in (100_000, 1_000_000):
            write_profile(path := folder / "op_summary.csv", rows)
            ours, theirs = race(lambda: mhclab.read_profile(path), lambda: pd.read_csv(path), rounds=1 + (rows < 10**6))
            against(f"read_profile, {rows:,} rows", ours, "pandas.read_csv, which recovers no shapes", theirs)
