#pragma once

#include "../kernel_operator.h"
#include "offset.h"

using namespace AscendC;

constexpr int OFFSET = 1;

// Block 0 changes the whole tensor in UB.
template <class T>
struct Tile {
    __aicore__ inline Tile(GM_ADDR x, GM_ADDR y, uint32_t count) : whole{1, uint32_t(count * sizeof(T)), 0, 0, 0} {
        source.SetGlobalBuffer((__gm__ T*)x);
        target.SetGlobalBuffer((__gm__ T*)y);
        pipe.InitBuffer(buffer, MOST_ELEMENTS * sizeof(T));
        values = buffer.Get<T>();
        DataCopyPad(values, source, whole, {false, 0, 0, 0});
        PipeBarrier<PIPE_ALL>();
    }
    __aicore__ inline void Store() {
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(target, values, whole);
    }

    DataCopyExtParams whole;
    TPipe pipe;
    TBuf<> buffer;
    GlobalTensor<T> source, target;
    LocalTensor<T> values;
};
