// Vector functions that exist to be timed on an Ascend 950. Each shows one mechanism of the timing model, and stores
// its result, so that no compiler can leave the work out.
#include "kernel_operator.h"

using namespace AscendC;
using Floats = Reg::RegTensor<float>;

constexpr uint32_t kLanes = 64, kMostTurns = 256, kElements = kLanes * kMostTurns;

// As mhclab/studies/calibration/register_probe.py numbers them.
enum Kind : int32_t { kChain, kPairs, kExp, kSums, kLongTurns, kNested, kBarrier, kAdd, kStrided, kGather, kScalar };

// Each Add needs the one before.
__simd_vf__ inline void Chain(__ubuf__ float* x, uint16_t turns) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats sum, step;
    Reg::LoadAlign(sum, x);
    Reg::LoadAlign(step, x + kLanes);
    for (uint16_t turn = 0; turn < turns; ++turn) Reg::Add(sum, sum, step, all);
    Reg::StoreAlign(x, sum, all);
}

// Eight Adds in a turn, which are enough to keep both units busy.
__simd_vf__ inline void Pairs(__ubuf__ float* x, __ubuf__ float* z, uint16_t turns) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats a, b, c, d;
    for (uint16_t turn = 0; turn < turns; ++turn) {
        Reg::LoadAlign(a, x + turn * kLanes);
        Reg::Adds(b, a, 1.0f, all);
        Reg::Adds(c, a, 2.0f, all);
        Reg::Adds(d, a, 3.0f, all);
        Reg::Adds(a, a, 4.0f, all);
        Reg::Add(a, a, b, all);
        Reg::Add(c, c, d, all);
        Reg::Add(a, a, c, all);
        Reg::Adds(a, a, 5.0f, all);
        Reg::StoreAlign(z + turn * kLanes, a, all);
    }
}

__simd_vf__ inline void Exps(__ubuf__ float* x, __ubuf__ float* z, uint16_t turns) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats value;
    for (uint16_t turn = 0; turn < turns; ++turn) {
        Reg::LoadAlign(value, x + turn * kLanes);
        Reg::Exp(value, value, all);
        Reg::StoreAlign(z + turn * kLanes, value, all);
    }
}

// Reductions issue one at a time.
__simd_vf__ inline void Sums(__ubuf__ float* x, __ubuf__ float* z, uint16_t turns) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats value, sum, most, least;
    for (uint16_t turn = 0; turn < turns; ++turn) {
        Reg::LoadAlign(value, x + turn * kLanes);
        Reg::ReduceSum(sum, value, all);
        Reg::ReduceMax(most, value, all);
        Reg::ReduceMin(least, value, all);
        Reg::Sub(most, most, least, all);
        Reg::Add(sum, sum, most, all);
        Reg::StoreAlign(z + turn * kLanes, sum, all);
    }
}

// The turns do not need each other, but only as many overlap as the window holds.
__simd_vf__ inline void LongTurns(__ubuf__ float* x, __ubuf__ float* z, uint16_t turns, uint16_t depth) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats value;
    for (uint16_t turn = 0; turn < turns; ++turn) {
        Reg::LoadAlign(value, x + turn * kLanes);
        for (uint16_t step = 0; step < depth; ++step) Reg::Mul(value, value, value, all);
        Reg::StoreAlign(z + turn * kLanes, value, all);
    }
}

// Most of its time goes to starting the inner loop.
__simd_vf__ inline void Nested(__ubuf__ float* x, __ubuf__ float* z, uint16_t turns, uint16_t inner) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats value;
    for (uint16_t turn = 0; turn < turns; ++turn) {
        Reg::LoadAlign(value, x + turn * kLanes);
        for (uint16_t step = 0; step < inner; ++step) {
            Reg::Adds(value, value, 1.0f, all);
            Reg::StoreAlign(z + (turn * inner + step) * 8, value, all);
        }
    }
}

__simd_vf__ inline void Barriers(__ubuf__ float* x, uint16_t turns) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats value;
    for (uint16_t turn = 0; turn < turns; ++turn) {
        Reg::LoadAlign(value, x);
        Reg::Adds(value, value, 1.0f, all);
        Reg::StoreAlign(x, value, all);
        Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();
    }
}

__simd_vf__ inline void TwoSources(__ubuf__ float* x, __ubuf__ float* y, __ubuf__ float* z, uint16_t turns) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats a, b;
    for (uint16_t turn = 0; turn < turns; ++turn) {
        Reg::LoadAlign(a, x + turn * kLanes);
        Reg::LoadAlign(b, y + turn * kLanes);
        Reg::Add(a, a, b, all);
        Reg::StoreAlign(z + turn * kLanes, a, all);
    }
}

// The blocks of a register go `stride` blocks apart.
__simd_vf__ inline void Strided(__ubuf__ float* z, uint16_t turns, uint32_t stride) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Floats value;
    Reg::Duplicate(value, 1.0f);
    for (uint16_t turn = 0; turn < turns; ++turn)
        Reg::StoreAlign<float, Reg::DataCopyMode::DATA_BLOCK_COPY>(z + turn * 8, value, stride, all);
}

// The elements of a register come from `stride` elements apart.
__simd_vf__ inline void Gathers(__ubuf__ float* x, __ubuf__ float* z, uint16_t turns, int32_t stride) {
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::RegTensor<int32_t> indices;
    Floats sum, value;
    Reg::Arange(indices, 0);
    Reg::Muls(indices, indices, stride, all);
    Reg::Duplicate(sum, 0.0f);
    for (uint16_t turn = 0; turn < turns; ++turn) {
        Reg::Gather(value, x + turn * 8, (Reg::RegTensor<uint32_t>&)indices, all);
        Reg::Max(sum, sum, value, all);
    }
    Reg::StoreAlign(z, sum, all);
}

// Runs one of the functions `calls` times. `size` is its stride, depth or inner count; or the blocks by which its
// second source is shifted; or the steps of scalar work before each call.
extern "C" __global__ __aicore__ void vector_functions(GM_ADDR result, int32_t kind, int32_t calls, int32_t turns,
                                                       int32_t size) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    const LocalTensor<float> all(TPosition::VECCALC, 0, 3 * kElements);
    Duplicate(all, 0.0f, 3 * kElements);
    __ubuf__ float *const x = (__ubuf__ float*)all.GetPhyAddr(), *const y = x + kElements, *const z = y + kElements;
    uint64_t state = size;
    for (int32_t call = 0; call < calls; ++call) {
        if (kind == kScalar) {
            for (int32_t step = 0; step < size; ++step) state = (state ^ step) * calls;
            asc_vf_call<Chain>(x + (state & 1) * kLanes, turns);
        } else if (kind == kChain) {
            asc_vf_call<Chain>(x, turns);
        } else if (kind == kPairs) {
            asc_vf_call<Pairs>(x, z, turns);
        } else if (kind == kExp) {
            asc_vf_call<Exps>(x, z, turns);
        } else if (kind == kSums) {
            asc_vf_call<Sums>(x, z, turns);
        } else if (kind == kLongTurns) {
            asc_vf_call<LongTurns>(x, z, turns, size);
        } else if (kind == kNested) {
            asc_vf_call<Nested>(x, z, turns, size);
        } else if (kind == kBarrier) {
            asc_vf_call<Barriers>(x, turns);
        } else if (kind == kAdd) {
            asc_vf_call<TwoSources>(x, y - 8 * size, z, turns);
        } else if (kind == kStrided) {
            asc_vf_call<Strided>(z, turns, size);
        } else {
            asc_vf_call<Gathers>(x, z, turns, size);
        }
    }
    PipeBarrier<PIPE_ALL>();
    GlobalTensor<float> out;
    out.SetGlobalBuffer((__gm__ float*)result);
    DataCopy(out, all, 8);
}
