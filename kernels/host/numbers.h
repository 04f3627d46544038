// The two 16-bit floating-point types. Both convert through float, rounding to nearest with ties to even.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace mhclab {

// Compilers that have the built-in also allow `constexpr half`.
#if __GNUC__ >= 11 || __clang_major__ >= 9
#define MHCLAB_CONSTEXPR constexpr
template <class To, class From>
constexpr To bit_cast(const From& from) {
    return __builtin_bit_cast(To, from);
}
#else
#define MHCLAB_CONSTEXPR
template <class To, class From>
To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}
#endif

struct HalfFormat {
    static MHCLAB_CONSTEXPR uint16_t narrow(float value) {
        const uint32_t bits = bit_cast<uint32_t>(value), sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
        if (magnitude > 0x7f800000) return sign | 0x7e00;
        if (magnitude >= 0x477ff000) return sign | 0x7c00;  // from 65520 on, the nearest value is infinity
        // Floats between 0.5 and 1 are as far apart as subnormal halves, so this addition does the rounding.
        if (magnitude < 0x38800000) return sign | (bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5f) & 0x7ff);
        return sign | (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    }
    static MHCLAB_CONSTEXPR float widen(uint16_t bits) {
        const uint32_t sign = uint32_t(bits & 0x8000) << 16, shifted = uint32_t(bits & 0x7fff) << 13;
        if (shifted >= 0x7c00u << 13) return bit_cast<float>(sign | 0x7f800000 | shifted);
        return bit_cast<float>(sign | shifted) * 0x1p112f;
    }
};

struct BrainFormat {
    static MHCLAB_CONSTEXPR uint16_t narrow(float value) {
        const uint32_t bits = bit_cast<uint32_t>(value);
        return value != value ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
    static MHCLAB_CONSTEXPR float widen(uint16_t bits) { return bit_cast<float>(uint32_t(bits) << 16); }
};

template <class Format>
struct Float16 {
    uint16_t bits;

    Float16() = default;
    template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
    MHCLAB_CONSTEXPR Float16(Number value) : bits(Format::narrow(static_cast<float>(value))) {}
    MHCLAB_CONSTEXPR operator float() const { return Format::widen(bits); }

    Float16& operator+=(float other) { return *this = float(*this) + other; }
    Float16& operator-=(float other) { return *this = float(*this) - other; }
    Float16& operator*=(float other) { return *this = float(*this) * other; }
    Float16& operator/=(float other) { return *this = float(*this) / other; }
};

// Two to a byte, the first in the low bits. Only tensors have this type.
struct Int4 {
    uint8_t pair;
};

}  // namespace mhclab

using half = mhclab::Float16<mhclab::HalfFormat>;
using bfloat16_t = mhclab::Float16<mhclab::BrainFormat>;
