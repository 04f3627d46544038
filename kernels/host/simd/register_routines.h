// The arithmetic behind the register instructions. Each array has a register's 256 bytes, and no result may overlap
// a source unless it says so.
#pragma once

#include "../registers/math_instructions.h"
#include "routines.h"

namespace mhclab::simd {

struct LaneSources {
    const uint8_t *first, *second, *old_target;
};

struct RegisterRoutines {
    // For real and integer types, in the formulas that the API takes for them. A result of floats may be a source.
    void (*compute)(Formula, Type, bool flushes, uint8_t* result, const LaneSources&);
    // The result has 0 in the bytes between the elements of a narrower type. No type may have 64 bits.
    void (*convert)(const Conversion&, uint8_t* result, const uint8_t* source);
    // Takes each lane from `on` or `off`, as the mask says. A null `off` is zeros. The target may be either.
    void (*blend)(uint8_t* target, const uint8_t* on, const uint8_t* off, const uint64_t* mask, int lane_bytes);
    void (*top_bits)(uint64_t* mask, const uint8_t* bytes);
    void (*copy)(uint8_t* target, const uint8_t* source);  // they may be the same
    void (*repeat)(uint8_t* result, uint64_t word);
    bool (*all_zero)(const uint8_t* bytes);
};

extern const RegisterRoutines* const chosen_for_registers;
inline const RegisterRoutines& register_routines() { return *chosen_for_registers; }

}  // namespace mhclab::simd
