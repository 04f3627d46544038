// The distributions of register loads and stores. The same routines move the bytes' tags.
#pragma once

#include "../registers/transfers.h"

namespace mhclab::simd {

struct RegisterMoves {
    // From `memory_bytes(distribution)` bytes. Only Deinterleave has a second register.
    void (*spread)(const Distribution&, uint8_t* first, uint8_t* second, const uint8_t* memory);
    // The reverse, for Pack, Pack4 and Interleave.
    void (*collect)(const Distribution&, uint8_t* memory, const uint8_t* first, const uint8_t* second);
};

}  // namespace mhclab::simd
