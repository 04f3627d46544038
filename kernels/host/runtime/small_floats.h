// Rounding to the floats of 8 and 4 bits, in each of the chip's modes.
#pragma once

#include "../instructions.h"

namespace mhclab {

// A format with a sign, an exponent and a fraction of fixed widths. Its codes count its magnitudes upwards.
struct FixedFields {
    int sign_bit, fraction_bits, least_exponent;
    int largest, past_largest, nan;  // codes
};

constexpr FixedFields fields_of(SmallFormat format) {
    if (format == SmallFormat::E4M3) return {0x80, 3, -6, 0x7e, 0x7f, 0x7f};
    if (format == SmallFormat::E5M2) return {0x80, 2, -14, 0x7b, 0x7c, 0x7f};
    return format == SmallFormat::E2M1 ? FixedFields{8, 1, 0, 7, 7, 0} : FixedFields{8, 2, 0, 7, 7, 0};
}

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
