"""One computation on `cpu` in registers, in basic calls and in NumPy, with and without the checks."""

import sys
from pathlib import Path

import numpy as np

import mhclab

sys.path.insert(0, str(Path(__file__).parent))
from harness import against, race, within

TILE, TILES, BLOCKS = 8192, 512, 8
SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;

constexpr Reg::CastTrait kWiden{Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN, Reg::MaskMergeMode::ZEROING};
constexpr Reg::CastTrait kNarrow{Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING,
                                 RoundMode::CAST_RINT};

template <class T>
__simd_vf__ void in_registers(__ubuf__ T* out, __ubuf__ T* in, uint32_t count) {
    Reg::RegTensor<T> narrow;
    Reg::RegTensor<float> x, y;
    for (uint16_t i = 0; i < TILE / 64; ++i) {
        Reg::MaskReg mask = Reg::UpdateMask<float>(count);
        if constexpr (sizeof(T) == 4) {
            Reg::LoadAlign(x, in + i * 64);
        } else {
            Reg::LoadAlign<T, Reg::LoadDist::DIST_UNPACK_B16>(narrow, in + i * 64);
            Reg::Cast<float, T, kWiden>(x, narrow, mask);
        }
        Reg::Muls(y, x, 0.5f, mask);
        Reg::Adds(y, y, 1.0f, mask);
        Reg::Mul(y, y, x, mask);
        if constexpr (sizeof(T) == 4) {
            Reg::StoreAlign(out + i * 64, y, mask);
        } else {
            Reg::Cast<T, float, kNarrow>(narrow, y, mask);
            Reg::StoreAlign<T, Reg::StoreDist::DIST_PACK_B32>(out + i * 64, narrow, mask);
        }
    }
}

template <class T>
void in_basic_calls(LocalTensor<T> out, LocalTensor<T> in, LocalTensor<float> spare) {
    LocalTensor<float> x = spare, y = spare[TILE];
    if constexpr (sizeof(T) == 4) x = in, y = out;
    else Cast(x, in, RoundMode::CAST_NONE, TILE);
    Muls(y, x, 0.5f, TILE);
    Adds(y, y, 1.0f, TILE);
    Mul(y, y, x, TILE);
    if constexpr (sizeof(T) != 4) Cast(out, y, RoundMode::CAST_RINT, TILE);
}

__global__ __vector__ void run(GM_ADDR from, GM_ADDR to, uint32_t tiles, bool registers) {
    GlobalTensor<ITEM> x, y;
    x.SetGlobalBuffer((__gm__ ITEM*)from);
    y.SetGlobalBuffer((__gm__ ITEM*)to);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inputs;
    TQue<TPosition::VECOUT, 1> outputs;
    TBuf<> spare;
    pipe.InitBuffer(inputs, 2, TILE * sizeof(ITEM));
    pipe.InitBuffer(outputs, 2, TILE * sizeof(ITEM));
    pipe.InitBuffer(spare, 2 * TILE * sizeof(float));
    for (uint64_t index = GetBlockIdx(); index < tiles; index += GetBlockNum()) {
        LocalTensor<ITEM> in = inputs.AllocTensor<ITEM>(), out = outputs.AllocTensor<ITEM>();
        DataCopy(in, x[index * TILE], TILE);
        inputs.EnQue(in);
        in = inputs.DeQue<ITEM>();
        if (registers) in_registers((__ubuf__ ITEM*)out.GetPhyAddr(), (__ubuf__ ITEM*)in.GetPhyAddr(), TILE);
        else in_basic_calls(out, in, spare.Get<float>());
        inputs.FreeTensor(in);
        outputs.EnQue(out);
        out = outputs.DeQue<ITEM>();
        DataCopy(y[index * TILE], out, TILE);
        outputs.FreeTensor(out);
    }
}
"""


def compare(dtype):
    kernel = mhclab.compile_kernel(SOURCE, {"ITEM": dtype, "TILE": TILE}, chip="950PR").run[BLOCKS]
    x = np.random.default_rng(0).standard_normal(TILES * TILE, np.float32).astype(dtype)
    y, expected, spare = np.empty_like(x), np.empty_like(x), np.empty(x.shape, np.float32)

    def in_numpy():
        wide = x.astype(np.float32, copy=False)
        np.add(np.multiply(wide, 0.5, out=spare), 1, out=spare)
        np.multiply(spare, wide, out=expected)

    def launch(registers):
        """A call also copies its arguments to a process of its own, which this time leaves out."""
        return min(kernel(x, y, TILES, registers, check=False).time_us for _ in range(5)) / 1e6

    def call(registers, **options):
        return lambda: kernel(x, y, TILES, registers, **options)

    name = f"(0.5 x + 1) x in registers, {x.size >> 20} Mi of {x.dtype}"
    numpy, basic_checked, checked = race(in_numpy, call(False), call(True), rounds=3)
    np.testing.assert_array_equal(y, expected)
    unchecked = launch(True)
    against(name, unchecked, "NumPy", numpy)
    against("  the same", unchecked, "basic calls", launch(False))
    against("  a whole call, checked", checked, "basic calls", basic_checked)
    within("  a whole call on the sim, unchecked", *race(call(True, device="sim", check=False), rounds=2))


def run():
    for dtype in (np.float32, np.float16):
        compare(dtype)
