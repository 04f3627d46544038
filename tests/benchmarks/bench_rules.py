"""The rules against upstream's C++, and what a user waits for."""

import os
import runpy

import numpy as np
import pandas as pd
from harness import SHARED, against, python, race, within

from mhclab import heuristics

FIRST_TABLE = """
import pandas as pd
from mhclab import heuristics
heuristics.matmul.table(pd.DataFrame({"m": range(1, 100_001), "n": 576, "k": 6144}))
"""
ONE_OF_EACH = {
    "mhc_post": {"batch": 16, "seq": 64, "dim": 4096, "streams": 4},
    "dequant_bias": {"m": 200, "n": 8193, "bias_dtype": "int32"},
    "matmul": {"m": 1024, "n": 576, "k": 6144, "layout_b": "col"},
    "bandwidth": {"rows": 64, "cols": 256, "stride": 12287},
    "sparse_block_estimate": {"heads": 8, "seq_q": 8192},
}


def against_upstream():
    reference = runpy.run_path(str(SHARED / "oracle" / "oracle.py"))
    oracle, shapes = reference["Oracle"](), reference["random_shapes"](1_000_000, seed=7)

    def compare(what, shapes, target=None):
        inside = []

        def upstream():
            oracle.decide(shapes)
            inside.append(oracle.seconds)

        ours, whole = race(lambda: heuristics.matmul.table(shapes), upstream, rounds=5)
        against(what, ours, "upstream's C++ alone", min(inside), target)
        against("  the same", ours, "upstream's C++ with DataFrames in and out", whole)

    compare("matmul.table, a million shapes, DataFrame in and out", shapes, target=2)
    if hasattr(os, "sched_setaffinity"):
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})
        compare("matmul.table, a million shapes, on one core", shapes)
        os.sched_setaffinity(0, cores)


def growth():
    sizes = np.exp(np.random.default_rng(0).uniform(0, 12, (3, 10_000_000))).astype(np.int64)
    large = pd.DataFrame(dict(zip("mnk", sizes, strict=True)))
    one, ten = race(
        lambda: heuristics.matmul.table(large[:1_000_000]), lambda: heuristics.matmul.table(large), rounds=2
    )
    within("matmul.table, ten million shapes", ten, remark=f"{ten / one:.1f}× the time of a million")
    prepared = heuristics.matmul.prepare(large[:500])
    (again,) = race(lambda: heuristics.matmul.table(prepared, constants={"head_us": 2}), rounds=200)
    within("matmul.table, 500 prepared shapes under changed constants", again)


def run():
    exec(FIRST_TABLE)
    if (SHARED / "oracle").is_dir():
        against_upstream()
    growth()
    for name, shape in ONE_OF_EACH.items():
        rule = heuristics.RULES[name]
        bare, explained = race(lambda r=rule, s=shape: r(**s), lambda r=rule, s=shape: r(**s).explain(), rounds=300)
        within(f"one {name} decision with its explanation", explained, 0.5e-3, f"{bare * 1e6:.0f} µs without")
    imported, explained, first = race(
        python("-c", "import mhclab"),
        python("-m", "mhclab", "explain", "matmul", "m=1024", "n=576", "k=6144", "layout_b=col"),
        python("-c", FIRST_TABLE),
        rounds=3,
    )
    within("import mhclab, in a new process", imported, 0.5)
    within("mhclab explain matmul", explained, 1)
    within("the first compiled table of a process, imports included", first, 2)
