"""Built-in kernels have their instructions fused and their dead stores dropped. Random programs hold that to NumPy."""

import dataclasses

import ml_dtypes
import numpy as np
import pytest

import mhclab
from mhclab import devices
from mhclab.devices.launch import Launch

INTERPRETER = """
#include "kernel_operator.h"
using namespace AscendC;

extern "C" __global__ __aicore__ void interpret(GM_ADDR code, GM_ADDR memory, int64_t length) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GlobalTensor<int32_t> program;
    GlobalTensor<float> global;
    GlobalTensor<half> global_halves;
    program.SetGlobalBuffer((__gm__ int32_t*)code);
    global.SetGlobalBuffer((__gm__ float*)memory);
    global_halves.SetGlobalBuffer((__gm__ half*)memory);
    LocalTensor<float> ub(TPosition::VECCALC, 0, 8192);
    for (int64_t at = 0; at < 5 * length; at += 5) {
        const int32_t op = program.GetValue(at), count = program.GetValue(at + 4);
        const int32_t t = program.GetValue(at + 1), a = program.GetValue(at + 2), b = program.GetValue(at + 3);
        if (op == 0) DataCopy(ub[t], global[a], count);
        if (op == 1) DataCopy(global[t], ub[a], count);
        if (op == 2) Add(ub[t], ub[a], ub[b], count);
        if (op == 3) Mul(ub[t], ub[a], ub[b], count);
        if (op == 4) Muls(ub[t], ub[a], 0.75f, count);
        if (op == 5) Adds(ub[t], ub[a], 0.3f, count);
        if (op == 6) Abs(ub[t], ub[a], count);
        if (op == 7) Cast(ub[t].ReinterpretCast<bfloat16_t>(), ub[a], RoundMode::CAST_RINT, count);
        if (op == 8) Cast(ub[t], ub[a].ReinterpretCast<bfloat16_t>(), RoundMode::CAST_NONE, count);
        if (op == 9) DataCopy(global_halves[2 * t], ub[a].ReinterpretCast<half>(), count);
        if (op == 10) Muls(ub[t], ub[a], ub.GetValue(b), count);
    }
}
"""
LOAD, STORE, NARROW, WIDEN, STORE_NARROW = 0, 1, 7, 8, 9
UB_FLOATS, GM_FLOATS = 8192, 2**22 + 64  # enough that stores go past the host's caches


def execute(instruction, ub, gm):
    op, t, a, b, n = instruction
    brains = ub.view(ml_dtypes.bfloat16)
    if op == LOAD:
        ub[t : t + n] = gm[a : a + n]
    elif op in (STORE, STORE_NARROW):
        n = n if op == STORE else n // 2
        gm[t : t + n] = ub[a : a + n]
    elif op == NARROW:
        brains[2 * t : 2 * t + n] = ub[a : a + n].astype(ml_dtypes.bfloat16)
    elif op == WIDEN:
        ub[t : t + n] = brains[2 * a : 2 * a + n].astype(np.float32)
    else:
        x, y = ub[a : a + n], ub[b : b + n]
        ub[t : t + n] = {2: x + y, 3: x * y, 4: x * 0.75, 5: x + 0.3, 6: np.abs(x), 10: x * ub[b]}[op]


def random_program(rng):
    """Mostly each instruction reads what the last wrote, in a few places that overlap in every way."""
    program, last, count = [(LOAD, 0, 0, 0, UB_FLOATS)], 0, 1040
    while len(program) < 200:
        count = count if rng.random() < 0.9 else rng.choice([128, 1040, 1536])
        op = rng.integers(11)
        t, a, b = rng.choice([0, 512, 2048, 2304, 4096, 6144], 3)
        a = last if rng.random() < 0.8 else a
        t = a if rng.random() < 0.4 else t
        sources = {LOAD: [], STORE: [], STORE_NARROW: [], 2: [a, b], 3: [a, b]}.get(op, [a])
        if any(abs(t - s) < count and (t > s or op == WIDEN) for s in sources):
            continue  # the chip does not allow that overlap
        if op == LOAD:
            a = rng.choice([9000, 9003, 9512, 12000, 16000])
        if op in (STORE, STORE_NARROW):
            t = rng.choice([9000, 9003, 9512, 12000, 20000 + 1600 * len(program)])
        else:
            last = t
        program.append((op, t, a, b, count))
    return [*program, (STORE, 0, 0, 0, UB_FLOATS)]


@pytest.fixture(scope="module")
def kernel():
    return dataclasses.replace(mhclab.compile_kernel(INTERPRETER).interpret[1].bind(None, None, 0).kernel, trusted=True)


@pytest.mark.parametrize("seed", range(60))
def test_random_programs(kernel, seed):
    rng = np.random.default_rng(seed)
    program, used = random_program(rng), 400_000
    memory = np.zeros(GM_FLOATS if seed % 2 else used, np.float32)
    memory[:20000] = rng.uniform(-1, 1, 20000)
    ub, expected = np.zeros(UB_FLOATS, np.float32), memory[:used].copy()
    with np.errstate(all="ignore"):
        for length, instruction in enumerate(program):
            before = ub.copy()
            execute(instruction, ub, expected)
            if np.isnan(ub).any():  # NaNs' bits are not promised
                ub, program[length] = before, (LOAD, 0, 0, 0, 0)
    arguments = (np.array(program, np.int32), memory, len(program))
    devices.Cpu().run(Launch(kernel, 1, arguments, (1,), mhclab.chip()))
    np.testing.assert_array_equal(memory[:used].view(np.uint32), expected.view(np.uint32))
