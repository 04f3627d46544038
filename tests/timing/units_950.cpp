// Basic calls and the cube on an Ascend 950, to be timed and not checked.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int32_t kCount = 8192;

// Six dependent calls. With `apart`, a flag stands between each two.
extern "C" __global__ __vector__ void six_calls(int32_t apart) {
    const LocalTensor<float> x(TPosition::VECCALC, 0, kCount), y(TPosition::VECCALC, 4 * kCount, kCount);
    const auto between = [&] {
        PipeBarrier<PIPE_V>();
        if (apart) SetFlag<HardEvent::V_MTE3>(0), WaitFlag<HardEvent::V_MTE3>(0);
    };
    Mul(y, x, x, kCount), between();
    Adds(y, y, 1.0f, kCount), between();
    Mul(y, y, x, kCount), between();
    Muls(y, y, 2.0f, kCount), between();
    Add(y, y, x, kCount), between();
    Relu(y, y, kCount);
}

template <class T>
__global__ __vector__ void one_call(int32_t divides, int32_t by_repeats) {
    constexpr int32_t count = 128 * 256 / sizeof(T);
    const LocalTensor<T> x(TPosition::VECCALC, 0, count), y(TPosition::VECCALC, 1 << 15, count);
    const LocalTensor<T> z(TPosition::VECCALC, 1 << 16, count);
    if (divides) {
        Div(z, x, y, count);
    } else if (by_repeats) {
        Add(z, x, y, 256 / sizeof(T), 128, {1, 1, 1, 8, 8, 8});
    } else {
        Add(z, x, y, count);
    }
}

extern "C" __global__ __vector__ void sigmoid() {
    const LocalTensor<float> x(TPosition::VECCALC, 0, kCount), y(TPosition::VECCALC, 4 * kCount, kCount);
    Sigmoid(y, x, LocalTensor<uint8_t>(TPosition::VECCALC, 8 * kCount, 16 * kCount), kCount);
}

// A hundred products of 64 × 64 × 64.
template <class T>
__global__ __cube__ void products(int32_t hf32) {
    const LocalTensor<T> a(TPosition::A2, 0, 4096), b(TPosition::B2, 0, 4096);
    const LocalTensor<float> c(TPosition::CO1, 0, 4096);
    MmadParams sizes;
    sizes.m = sizes.n = sizes.k = 64;
    SetHF32Mode(hf32 ? HF32Mode::ENABLE : HF32Mode::DISABLE);
    for (int turn = 0; turn < 100; ++turn) Mmad(c, a, b, sizes);
}

// A hundred copies of 128 × 128 floats from L0C, to one vector core or divided between both.
constexpr FixpipeConfig kToUb = {CO2Layout::ROW_MAJOR, true};
extern "C" __global__ __mix__(1, 2) void to_ub(int32_t both) {
    const LocalTensor<float> c(TPosition::CO1, 0, 128 * 128), target(TPosition::VECCALC, 0, 128 * 128);
    FixpipeParamsArch3510<> sizes(128, 128, 128, 128);
    sizes.dualDstCtl = both;
    if ASCEND_IS_AIC {
        for (int turn = 0; turn < 100; ++turn) Fixpipe<float, float, kToUb>(target, c, sizes);
    }
}

// Each function is run once.
extern "C" __global__ __vector__ void emulated() {
    __ubuf__ float* const x = (__ubuf__ float*)LocalTensor<float>(TPosition::VECCALC, 0, kCount).GetPhyAddr();
    __VEC_SCOPE__ {
        Reg::MaskReg all = Reg::CreateMask<float>();
        Reg::RegTensor<float> sum, step;
        Reg::LoadAlign(sum, x);
        Reg::LoadAlign(step, x);
        for (uint16_t turn = 0; turn < 1000; ++turn) Reg::Add<float, Reg::MaskMergeMode::MERGING>(sum, sum, step, all);
        Reg::StoreAlign(x, sum, all);
    }
}
