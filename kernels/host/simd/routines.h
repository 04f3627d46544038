// The arithmetic behind the instructions. The .cpp files here, but for dispatch.cpp, are built once for each
// instruction set, and the best that the host has is chosen when the library loads.
#pragma once

#include "../reductions.h"

namespace mhclab::simd {

using Elementwise = void (*)(uint8_t* target, const uint8_t* first, const uint8_t* second, Scalar, int64_t count);

// One step of a pass over many elements. Between steps they are held as 32-bit values.
struct Step {
    // clang-format off
    enum Code : uint8_t {
        Load, LoadHalf, LoadBrain,
        Store, StoreHalf, StoreBrain,
        Stream, StreamHalf, StreamBrain,  // stores that go past the host's caches, to whole lines
        Add, Mul, AddWholes, Adds, Muls, ToReal, Nothing,
        Copy, CopyPastCache,  // from `source`, leaving the values as they are
    };
    // clang-format on
    Code code;
    uint8_t* at;
    const uint8_t* source;
    int item_bytes;
    Scalar scalar;
};
constexpr int kStepElements = 64;  // a pass covers a multiple of this

// sums[rows][16] += left[rows][depth] · right[depth][16], in the order of k and without fused multiply-adds.
template <class Sum>
struct Strip {
    Sum* sums;
    const Sum *left, *right;
    int64_t rows, depth, left_pitch;
};

struct RegisterMoves;

struct Routines {
    const char* name;
    const RegisterMoves* register_moves;
    Elementwise (*elementwise)(Op, Type);
    Elementwise (*cast)(Type target, Type source, Rounding);  // null if there is no fast one
    void (*run_steps)(const Step*, size_t count, int64_t elements);
    void (*transpose_fractal)(uint8_t* target, const uint8_t* source);
    void (*multiply)(float* c, const uint8_t* a, const uint8_t* b, const Product&);
    void (*add_float_strip)(const Strip<float>&);
    void (*add_integer_strip)(const Strip<uint32_t>&);
    void (*fixpipe)(uint8_t* target, const uint8_t* source, const FixpipeShape&);
    void (*fold)(Op, Type, Group, uint8_t* target, const uint8_t* source, int64_t repeats);
};

extern const Routines* const chosen;
inline const Routines& routines() { return *chosen; }

}  // namespace mhclab::simd
