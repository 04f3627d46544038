"""The operators on `cpu`, beside PyTorch and NumPy with all cores and preallocated outputs."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from harness import against, race, within

from mhclab import heuristics, ops

DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}


def in_turn(*contenders, rounds=5):
    """OpenMP and BLAS threads spin for a while after a call, which would slow whoever came next."""
    best = []
    for _ in range(rounds):
        times = []
        for contender in contenders:
            time.sleep(0.15)
            times += race(contender, rounds=3)
        best.append(times)
    return np.min(best, axis=0)


def fill(tensor, pool):
    """The machine's write rate: memset on every core, which takes the fastest stores that libc knows."""
    parts = np.array_split(tensor.view(torch.uint8).numpy().ravel(), len(os.sched_getaffinity(0)))
    return lambda: list(pool.map(lambda part: part.fill(1), parts))


def mhc_post(pool):
    for shape in [(16, 1024, 1024, 4), (3, 1777, 5120, 6)]:
        for name, dtype in DTYPES.items():
            batch, seq, dim, streams = shape
            x, h = torch.randn(batch, seq, dim).to(dtype), torch.rand(streams).to(dtype)
            y = torch.zeros(batch * streams, seq, dim, dtype=dtype)
            ours, theirs, writing = in_turn(
                partial(ops.mhc_post, x, h, "cpu", out=y),
                partial(torch.mul, x[:, None], h[:, None, None], out=y.view(batch, streams, seq, dim)),
                fill(y, pool),
            )
            what = f"mhc_post {shape} {name}, {heuristics.mhc_post(*shape, name).strategy}"
            against(what, ours, "torch.mul(out=)", theirs, 1.2)
            against(what, ours, f"memset of the output at {y.nbytes / writing / 1e9:.0f} GB/s", writing, 0.85)


def eager(x, w, a, b, whole, real, y):
    torch.add(x, b, out=whole)
    y.copy_(real.copy_(whole).mul_(w).mul_(a[:, None]))  # mixing types in one call would allocate


def fused(x, w, a, b, y):
    y.copy_((x + b) * w * a[:, None])


def dequant_bias():
    for m, n in [(4096, 8192), (4096, 8193), (2500, 5000), (1500, 14336)]:
        x, b = torch.randint(-9999, 9999, (m, n), dtype=torch.int32), torch.randint(-99, 99, (n,), dtype=torch.int32)
        w, a, y = torch.rand(n), torch.rand(m), torch.zeros(m, n, dtype=torch.float16)
        ours, plain, compiled = in_turn(
            partial(ops.dequant_bias, x, w, a, b, out=y, device="cpu"),
            partial(eager, x, w, a, b, torch.zeros_like(x), torch.zeros(m, n), y),
            partial(torch.compile(fused, dynamic=False), x, w, a, b, y),
        )
        against(f"dequant_bias {m} × {n}", ours, "eager PyTorch", plain, 2)
        against(f"dequant_bias {m} × {n}", ours, "torch.compile", compiled, 1)


def matmul():
    rng = np.random.default_rng(0)
    for m, n, k in [(2048, 2048, 2048), (1111, 3000, 1500)]:
        a, b, c = rng.random((m, k), np.float32), rng.random((k, n), np.float32), np.zeros((m, n), np.float32)
        ours, theirs = in_turn(
            partial(ops.matmul, a.astype(np.float16), b.astype(np.float16), out=c.astype(np.float16), device="cpu"),
            partial(np.matmul, a, b, out=c),
            rounds=3,
        )
        against(f"matmul {m} × {n} × {k} float16", ours, "NumPy float32", theirs, 0.5)


def tiny_calls():
    x, h, square = np.ones((1, 2, 16), np.float32), np.ones(4, np.float32), np.ones((16, 16), np.float16)
    calls = {
        "mhc_post": partial(ops.mhc_post, x, h),
        "dequant_bias": partial(ops.dequant_bias, np.ones((2, 4), np.int32), h),
        "matmul": partial(ops.matmul, square, square),
    }
    for name, call in calls.items():
        within(f"a tiny {name} call", *race(call, rounds=3000), 50e-6)


def run():
    with ThreadPoolExecutor() as pool:
        mhc_post(pool)
    dequant_bias()
    matmul()
    tiny_calls()
