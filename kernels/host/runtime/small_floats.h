// Rounding to the floats of 8 and 4 bits, in each of the chip's modes.
#pragma once

#include "../instructions.h"

namespace mhclab {

// What becomes of a value that is too large, and of NaN.
enum class Overflow : uint8_t {
    Infinite,          // infinity, or NaN in a format without it; NaN stays
    Saturate,          // the largest value; NaN becomes 0
    SaturateKeepsNan,  // the largest value; NaN stays, but for HiFloat8
};

// The code of a value. The 4-bit formats always saturate, and E8M0 is just the value's exponent. HiFloat8's hybrid
// rounding compares the bits that are cut off with the last bits of the source, so it depends on the source's type.
uint8_t narrowed(SmallFormat, float value, Rounding, Overflow, Type source = Type::F32);

}  // namespace mhclab
