// The arithmetic behind the instructions. The .cpp files here, but for dispatch.cpp, are built once for each
// instruction set, and the best that the host has is chosen when the library loads.
#pragma once

#include "../reductions.h"

namespace mhclab::simd {

using Elementwise = void (*)(uint8_t* target, const uint8_t* first, const uint8_t* second, Scalar, int64_t count);

// The start of a cache line, which a copy past the cache holds back until it has the rest.
struct Carry {
    uint8_t line[64];
    int bytes = 0;
};

struct Routines {
    const char* name;
    Elementwise (*elementwise)(Op, Type);
    Elementwise (*cast)(Type target, Type source, Rounding);  // null if there is no fast one
    void (*copy_past_cache)(uint8_t* target, const uint8_t* source, int64_t bytes, Carry&, bool last);
    void (*transpose_fractal)(uint8_t* target, const uint8_t* source);
    void (*multiply)(float* c, const uint8_t* a, const uint8_t* b, const Product&);
    void (*drain)(uint8_t* target, const uint8_t* source, const Drain&);
    void (*fold)(Op, Type, Group, uint8_t* target, const uint8_t* source, int64_t repeats);
};

extern const Routines* const chosen;
inline const Routines& routines() { return *chosen; }

}  // namespace mhclab::simd
