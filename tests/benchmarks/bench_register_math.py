"""What one register call that computes costs on `cpu`, beside NumPy's time for as many elements of a long array."""

import sys
from pathlib import Path

import ml_dtypes
import numpy as np

import mhclab

sys.path.insert(0, str(Path(__file__).parent))
from harness import against, race

CALLS, NUMPY_REGISTERS = 2**14, 256  # NumPy's arrays stay in the cache too
F32, F16, BF16, I32 = np.float32, np.float16, ml_dtypes.bfloat16, np.int32
NAMES = {F32: "float", F16: "half", BF16: "bfloat16_t", I32: "int32_t"}


def cast(target, source, rounding):
    def with_numpy(t, a, b):
        return (np.rint(a) if target is I32 else a).astype(target)

    return source, f"Cast<{NAMES[target]}, T, k{rounding}>((RegTensor<{NAMES[target]}>&)t, a, m)", with_numpy


STATEMENTS = {
    **{f"Add, {NAMES[T]}": (T, "Add(t, a, b, m)", lambda t, a, b: np.add(a, b, t)) for T in NAMES},
    "Muls, float": (F32, "Muls(t, a, 2.0f, m)", lambda t, a, b: np.multiply(a, 2, t)),
    "MulAddDst, float": (F32, "MulAddDst(t, a, b, m)", lambda t, a, b: np.add(a * b, t, t)),
    "Max, float": (F32, "Max(t, a, b, m)", lambda t, a, b: np.maximum(a, b, out=t)),
    "Div, float": (F32, "Div(t, a, b, m)", lambda t, a, b: np.divide(a, b, t)),
    "Exp, float": (F32, "Exp(t, a, m)", lambda t, a, b: np.exp(a, t)),
    "Ln, float": (F32, "Ln(t, a, m)", lambda t, a, b: np.log(a, t)),
    "ShiftRights, int32_t": (I32, "ShiftRights(t, a, int16_t(3), m)", lambda t, a, b: np.right_shift(a, 3, t)),
    "Compare and Select, float": (
        F32,
        "Compare(p, a, b, m); Select(t, a, b, p)",
        lambda t, a, b: np.where(a == b, a, b),
    ),
    "Reduce SUM, float": (F32, "Reduce(t, a, m)", lambda t, a, b: a.reshape(-1, 64).sum(1)),
    "Reduce MAX, float": (F32, "Reduce<ReduceType::MAX>(t, a, m)", lambda t, a, b: a.reshape(-1, 64).max(1)),
    "DeInterleave, half": (F16, "DeInterleave(t, u, a, b)", lambda t, a, b: (a.reshape(-1, 2).T.copy(), b.copy())),
    "Cast, half to float": cast(F32, F16, "Rint"),
    "Cast, bfloat16_t to float": cast(F32, BF16, "Rint"),
    "Cast, float to half": cast(F16, F32, "Rint"),
    "Cast, float to half, CAST_ROUND": cast(F16, F32, "Round"),
    "Cast, float to bfloat16_t": cast(BF16, F32, "Rint"),
    "Cast, float to int32_t": cast(I32, F32, "Rint"),
    "Cast, int32_t to float": cast(F32, I32, "Rint"),
}
NAMES[ml_dtypes.float8_e4m3fn] = "fp8_e4m3fn_t"
STATEMENTS["Cast, float to fp8_e4m3fn_t"] = cast(ml_dtypes.float8_e4m3fn, F32, "Rint")

HEAD = """
#include "kernel_operator.h"
using namespace AscendC;
using namespace AscendC::Reg;
constexpr CastTrait kRint{RegLayout::ZERO, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};
constexpr CastTrait kRound{RegLayout::ZERO, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_ROUND};
"""
KERNEL = """
__global__ __vector__ void k{number}(uint32_t calls) {{
    using T = {type};
    __VEC_SCOPE__ {{
        RegTensor<T> t, u, a, b;
        MaskReg m = CreateMask<T>(), p;
        Duplicate(t, 1), Duplicate(a, 3), Duplicate(b, 2);
        for (uint32_t call = 0; call < calls; ++call) {{ {statement}; }}
    }}
}}
"""


def seconds_for_call(kernel, check):
    """The time of an empty launch is taken off."""
    full, empty = race(lambda: kernel[1](CALLS, check=check), lambda: kernel[1](0, check=check), rounds=25)
    return (full - empty) / CALLS


def run():
    bodies = [
        KERNEL.format(number=number, type=NAMES[T], statement=statement)
        for number, (T, statement, _) in enumerate(STATEMENTS.values())
    ]
    kernels = mhclab.compile_kernel(HEAD + "".join(bodies), chip="950PR")
    for number, (label, (T, _, with_numpy)) in enumerate(STATEMENTS.items()):
        lanes = 64 if label.startswith("Cast") else 256 // np.dtype(T).itemsize
        arrays = [np.full(NUMPY_REGISTERS * lanes, value, T) for value in (1, 3, 2)]
        (theirs,) = race(lambda with_numpy=with_numpy, arrays=arrays: with_numpy(*arrays))
        ours, checked = (seconds_for_call(kernels[f"k{number}"], check) for check in (False, True))
        what = f"1000 × {label}; {1e9 * checked:.0f} µs with the checks"
        against(what, 1000 * ours, "NumPy", 1000 * theirs / NUMPY_REGISTERS)
