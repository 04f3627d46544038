"""An explorer's update, from a control's new value to its explanation and two encoded pictures; and a threshold fit."""

import statistics

import numpy as np
import pandas as pd
from harness import race, within

import mhclab

MOVES = [
    ("mhc_post", "batch", [2, 3, 4, 6, 8, 12, 16]),
    ("dequant_bias", "n", [1024, 2048, 4096, 8192, 8200, 12288, 16384]),
    ("matmul", "m", [16, 64, 128, 384, 768, 1536, 2048]),
    ("matmul", "k", [128, 256, 512, 1024, 2048, 4096, 8192]),
    ("sparse_block_estimate", "seq_q", [512, 768, 1024, 1536, 3072, 4096, 6144]),
    ("mhc_post", "chip", [mhclab.chip(name) for name in ("910b1", "910b3", "910b4", "910b2")]),
]


def _move(control, value):
    return lambda: setattr(control, "value", value)


def _fit(points):
    x = np.geomspace(2**10, 2**30, points)
    times = np.r_[2 + x / 1e5, 9 + x / 2e5] * np.random.default_rng(0).lognormal(0, 0.05, 2 * points)
    table = pd.DataFrame({"x": np.tile(x, 2), "plan": np.repeat(["a", "b"], points), "time_us": times})
    return lambda: mhclab.fit.threshold(table, "x", "plan", "a", "b")


def run():
    for rule, name, values in MOVES:
        control = mhclab.explore(rule).controls[name]
        seconds = race(*(_move(control, value) for value in values), rounds=3)
        remark = f"slowest {max(seconds) * 1e3:.0f} ms"
        within(f"explore({rule}), moving {name} (median)", statistics.median(seconds), 0.2, remark)
    for points in (50, 50_000, 500_000):
        within(f"fit.threshold, {2 * points} rows", *race(_fit(points), rounds=2))
