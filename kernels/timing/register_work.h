// What the runtime tells the timing model about a vector function: its instructions, in the order in which they ran.
#pragma once

#include "../host/registers/values.h"

namespace mhclab::timing {

struct RegisterWork {
    enum class Kind : uint8_t { Compute, Load, Store, Barrier };
    static constexpr int kMostSources = 7;

    RegisterOperation operation;
    int line;  // of the kernel, which tells the turns of a loop
    Kind kind = Kind::Compute;
    uint8_t registers = 0;  // that it writes, without masks
    // The instructions that wrote the registers and masks that it reads, counted from 1. The rest are 0.
    uint32_t sources[kMostSources] = {};
    // Of a load or a store: the part of UB from its first byte to its last, and the distance between its blocks.
    int32_t address = 0, bytes = 0, block_stride = 1;
    uint8_t indexed_cycles = 0;  // of a gather or a scatter: see below
};

// For how long the banks of UB are busy with the elements at these addresses.
int indexed_access_cycles(const int32_t* addresses, int count);

}  // namespace mhclab::timing
