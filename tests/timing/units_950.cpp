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

// A vector function doubles the first register of `x`, and scatters by it. With `steers`, scalar code then reads an
// element through the pointer, and makes that many more calls.
extern "C" __global__ __vector__ void pointers(GM_ADDR x, int32_t steers) {
    const LocalTensor<int32_t> local(TPosition::VECCALC, 0, 64), other(TPosition::VECCALC, 256, 64);
    GlobalTensor<int32_t> global;
    global.SetGlobalBuffer((__gm__ int32_t*)x);
    DataCopy(local, global, 64);
    PipeBarrier<PIPE_ALL>();
    __ubuf__ int32_t* const values = (__ubuf__ int32_t*)local.GetPhyAddr();
    __VEC_SCOPE__ {
        Reg::MaskReg all = Reg::CreateMask<int32_t>();
        Reg::RegTensor<int32_t> value, indices;
        Reg::LoadAlign(value, values);
        Reg::Add(value, value, value, all);
        Reg::StoreAlign(values, value, all);
        Reg::Muls(indices, value, 1000, all);
        Reg::Scatter(values + 128, value, (Reg::RegTensor<uint32_t>&)indices, all);
    }
    PipeBarrier<PIPE_ALL>();
    for (int32_t call = 0; steers && call < values[5]; ++call) Duplicate(other, 0, 64);
}

#define TWICE(call) call, call
extern "C" __global__ __vector__ void on_one_line() {
    __ubuf__ float* const x = (__ubuf__ float*)LocalTensor<float>(TPosition::VECCALC, 0, kCount).GetPhyAddr();
    __VEC_SCOPE__ {
        Reg::MaskReg all = Reg::CreateMask<float>();
        Reg::RegTensor<float> value;
        for (uint16_t turn = 0; turn < 256; ++turn) {
            Reg::LoadAlign(value, x + turn % 64 * 64);
            TWICE((TWICE(Reg::Adds(value, value, 1.0f, all))));
            Reg::StoreAlign(x + turn % 64 * 64, value, all);
        }
    }
}

// A thousand dependent Adds that keep the lanes that are off.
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
