// The 950's copies, mutexes, atomics and SSBuffer.
#include "bench.h"

// `p` has five source strides, target strides, sizes, left paddings and right paddings.
template <class T, bool nearest>
__aicore__ void Strided(GM_ADDR x, GM_ADDR y, __gm__ int32_t* p, int32_t count) {
    static constexpr MultiCopyConfig config{nearest};
    NdDmaParams<T, 5> params{{}, T(sizeof(T) < 8 ? 7 : 0)};
    for (int axis = 0; axis < 5; ++axis) {
        params.loopInfo.loopSrcStride[axis] = p[axis];
        params.loopInfo.loopDstStride[axis] = p[5 + axis];
        params.loopInfo.loopSize[axis] = p[10 + axis];
        params.loopInfo.loopLpSize[axis] = p[15 + axis];
        params.loopInfo.loopRpSize[axis] = p[20 + axis];
    }
    const LocalTensor<T> buffer(TPosition::VECIN, 0, count);
    NdDmaDci();
    DataCopy<T, 5, config>(buffer, Global<T>(x), params);
    Order<HardEvent::MTE2_MTE3>();
    DataCopyPad(Global<T>(y), buffer, DataCopyExtParams(1, count * sizeof(T), 0, 0, 0));
}

__global__ __vector__ void strided(GM_ADDR x, GM_ADDR y, __gm__ int32_t* p, int32_t count, int32_t bytes,
                                   int32_t nearest) {
    if (bytes == 1) nearest ? Strided<uint8_t, true>(x, y, p, count) : Strided<uint8_t, false>(x, y, p, count);
    if (bytes == 4) nearest ? Strided<int32_t, true>(x, y, p, count) : Strided<int32_t, false>(x, y, p, count);
    if (bytes == 8) nearest ? Strided<int64_t, true>(x, y, p, count) : Strided<int64_t, false>(x, y, p, count);
}

// Two copies fill alternate elements, and the configuration pads every axis.
__global__ __vector__ void alternate(GM_ADDR x, GM_ADDR y) {
    static constexpr NdDmaConfig padded{false, 1, 1};
    const MultiCopyLoopInfo<1> loop{{1}, {2}, {6}};
    DataCopy<float, 1, padded>(Slot<float>(0), Global<float>(x), MultiCopyParams<float, 1>{loop, -1});
    DataCopy<float, 1, padded>(Slot<float>(0)[1], Global<float>(x)[6], {loop, -2});
    Order<HardEvent::MTE2_MTE3>();
    DataCopy(Global<float>(y), Slot<float>(0), 16);
}

// The vendor's example: four turns of two bursts of 48 bytes. `image` gets UB, and `y` the copy back.
__global__ __vector__ void looped(GM_ADDR x, GM_ADDR image, GM_ADDR y, int32_t inner_stride) {
    const auto buffer = Slot<uint8_t>(0);
    Duplicate(buffer, 255, 512);
    Order<HardEvent::V_MTE2>();
    SetLoopModePara({2, 2, 96, uint64_t(inner_stride), 192, 288}, DataCopyMVType::OUT_TO_UB);
    DataCopyPad<uint8_t, PaddingMode::Compact>(buffer, Global<uint8_t>(x), {2, 48, 0, 0, 0}, {false, 0, 0, 0});
    ResetLoopModePara(DataCopyMVType::OUT_TO_UB);
    Order<HardEvent::MTE2_MTE3>();
    SetLoopModePara({2, 2, 128, 96, 288, 192}, DataCopyMVType::UB_TO_OUT);
    DataCopy(Global<uint8_t>(y), buffer, 96);
    ResetLoopModePara(DataCopyMVType::UB_TO_OUT);
    DataCopy(Global<uint8_t>(image), buffer, 512);
}

// Three bursts of five floats, in and out.
__global__ __vector__ void compact(GM_ADDR x, GM_ADDR image, GM_ADDR y, int32_t gap, int32_t pads) {
    DataCopyPad<float, PaddingMode::Compact>(Slot<float>(0), Global<float>(x), {3, 20, gap, 0, 0}, {pads > 0, 1, 1, 9});
    Order<HardEvent::MTE2_MTE3>();
    DataCopy(Global<float>(image), Slot<float>(0), 16);
    DataCopyPad<float, PaddingMode::Compact>(Global<float>(y), Slot<float>(0), DataCopyExtParams(3, 20, 0, 4, 0));
}

template <pipe_t pipe, class Work>
__aicore__ void Locked(MutexID id, Work work) {
    Mutex::Lock<pipe>(id);
    work();
    Mutex::Unlock<pipe>(id);
}

// Doubles eight tiles of 2048 floats, through one buffer or two.
__global__ __vector__ void doubled(GM_ADDR x, GM_ADDR y, int32_t buffers, int32_t fault) {
    const MutexID ids[] = {AllocMutexID(), AllocMutexID()};
    for (int tile = 0; tile < 8; ++tile) {
        const auto buffer = Slot<float>(tile % buffers);
        const MutexID id = ids[tile % buffers];
        Locked<PIPE_MTE2>(id, [&] { DataCopy(buffer, Global<float>(x)[tile * 2048], 2048); });
        Locked<PIPE_V>(fault == 1 ? 5 : id, [&] { Muls(buffer, buffer, 2, 2048); });
        Locked<PIPE_MTE3>(id, [&] { DataCopy(Global<float>(y)[tile * 2048], buffer, 2048); });
    }
    if (fault >= 3) Mutex::Lock<PIPE_V>(0);
    if (fault == 2 || fault == 3) Mutex::Unlock<PIPE_MTE2>(0);
    if (fault == 4) Mutex::Lock<PIPE_MTE2>(0);
    if (fault == 6) Mutex::Lock<PIPE_V>(32);
    for (const MutexID id : ids) ReleaseMutexID(id);
}

__global__ __vector__ void atomics(__gm__ uint32_t* words, __gm__ float* reals, __gm__ int64_t* longs) {
    const uint32_t ticket = AtomicAdd(words, 1);
    AtomicAdd(words + 1, ticket);
    if (AtomicCas(words + 2, 0, 5) == 0) AtomicAdd(words + 3, 1);
    AtomicAdd(words + 5, AtomicExch(words + 4, 2));
    AtomicAdd(reals, 0.5f);
    AtomicMax(reals + 1, float(GetBlockIdx()));
    AtomicMin(longs, -(GetBlockIdx() << 40));
}

__global__ __mix__(1, 2) void shared(__gm__ uint32_t* y) {
    if ASCEND_IS_AIC {
        reinterpret_cast<__ssbuf__ uint32_t*>(0)[8] = 40 + GetBlockIdx();
        CrossCoreSetFlag<2, PIPE_FIX>(0);
    } else {
        CrossCoreWaitFlag(0);
        y[GetBlockIdx()] = GetSubBlockIdx() ? *(__ssbuf__ uint32_t*)32 : ((__ssbuf__ uint32_t*)GetSsbufBaseAddr())[8];
    }
}
