// Lets a test kernel be about one call: it loads every argument into UB, and stores them all back at the end.
#pragma once

#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kSlotBytes = 8192;

template <class T>
__aicore__ inline GlobalTensor<T> Global(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

template <HardEvent event>
__aicore__ inline void Order() {
    SetFlag<event>(EVENT_ID0);
    WaitFlag<event>(EVENT_ID0);
}

template <class T>
__aicore__ inline LocalTensor<T> Slot(int index) {
    return LocalTensor<uint8_t>(TPosition::VECCALC, index * kSlotBytes, kSlotBytes).ReinterpretCast<T>();
}

// `memory` has four slots: the target, two sources and a spare.
struct Bench {
    __aicore__ inline explicit Bench(GM_ADDR memory) : memory(Global<uint8_t>(memory)) {
        for (int index = 0; index < 4; ++index)
            DataCopy(Slot<uint8_t>(index), this->memory[index * kSlotBytes], kSlotBytes);
        Order<HardEvent::MTE2_V>();
    }
    __aicore__ inline ~Bench() noexcept(false) {
        PipeBarrier<PIPE_ALL>();
        for (int index = 0; index < 4; ++index) DataCopy(memory[index * kSlotBytes], Slot<uint8_t>(index), kSlotBytes);
    }
    GlobalTensor<uint8_t> memory;
};
