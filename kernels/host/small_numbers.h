// The number types that are new on the Ascend 950: floats of 8 and 4 bits, pairs of 4-bit integers, and complex
// numbers.
#pragma once

#include "numbers.h"

namespace mhclab {

enum class SmallFormat : uint8_t { E4M3, E5M2, HiF8, E8M0, E2M1, E1M2 };

// The value of each of a format's 256 codes. The 4-bit formats look at the low four bits only.
const float* values_of(SmallFormat);

// Rounds to nearest, and does not saturate. `narrowed` in runtime/small_floats.h has the other modes.
uint8_t nearest_code(SmallFormat, float value);

template <SmallFormat format>
struct Float8 {
    uint8_t bits;

    Float8() = default;
    template <class Number, class = std::enable_if_t<std::is_convertible_v<Number, float>>>
    Float8(Number value) : bits(nearest_code(format, static_cast<float>(value))) {}
    operator float() const { return values_of(format)[bits]; }
};

// Two to a byte, the first in the low bits. A number given to it is that byte.
template <class Element>
struct FourBitPair {
    uint8_t bits;

    FourBitPair() = default;
    constexpr FourBitPair(uint8_t both) : bits(both) {}
};

template <class Part>
struct Complex {
    using EleType = Part;
    Part real, imag;

    constexpr Complex() : real(0), imag(0) {}
    constexpr Complex(Part real_part, Part imaginary_part) : real(real_part), imag(imaginary_part) {}
    template <class Number, class = std::enable_if_t<std::is_convertible_v<Number, float>>>
    constexpr Complex(Number real_part) : real(Part(real_part)), imag(0) {}
    bool operator==(const Complex& other) const { return real == other.real && imag == other.imag; }
};

using FloatE4M3 = Float8<SmallFormat::E4M3>;
using FloatE5M2 = Float8<SmallFormat::E5M2>;
using HiFloat8 = Float8<SmallFormat::HiF8>;
using FloatE8M0 = Float8<SmallFormat::E8M0>;
using FloatE2M1Pair = FourBitPair<struct FloatE2M1>;
using FloatE1M2Pair = FourBitPair<struct FloatE1M2>;
using Int4Pair = FourBitPair<Int4>;

}  // namespace mhclab
