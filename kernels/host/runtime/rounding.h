// Rounding one number in each of the chip's modes. `Wide` must hold the number exactly.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "../instructions.h"

namespace mhclab {

template <class Wide>
Wide round_to_whole(Wide value, Rounding mode) {
    if (mode == Rounding::Floor) return std::floor(value);
    if (mode == Rounding::Ceil) return std::ceil(value);
    if (mode == Rounding::Away) return std::round(value);
    if (mode == Rounding::Trunc) return std::trunc(value);
    if (mode != Rounding::Odd) return std::nearbyint(value);
    const Wide below = std::floor(value);
    return below == value || std::fmod(below, 2) != 0 ? below : below + 1;
}

// Integers saturate.
template <class T, class Wide>
T round_to(Wide value, Rounding mode) {
    if constexpr (std::is_integral_v<T>) {
        using Limits = std::numeric_limits<T>;
        return std::isnan(value) ? 0 : T(std::clamp<Wide>(round_to_whole(value, mode), Limits::min(), Limits::max()));
    } else {
        if (!std::isfinite(value) || value == 0) return float(value);
        constexpr int fraction_bits = one_of<T, half> ? 10 : one_of<T, bfloat16_t> ? 7 : one_of<T, double> ? 52 : 23;
        constexpr int top_exponent = one_of<T, half> ? 15 : one_of<T, double> ? 1023 : 127;
        const Wide step = std::ldexp(1.0, std::max(std::ilogb(value), 1 - top_exponent) - fraction_bits);
        const double largest = std::ldexp(2 - std::ldexp(1.0, -fraction_bits), top_exponent);
        const Wide rounded = std::copysign(round_to_whole(value / step, mode) * step, value);
        if (std::abs(rounded) <= largest) return std::conditional_t<one_of<T, double>, double, float>(rounded);
        const bool stays_finite =
            mode == Rounding::Trunc || mode == Rounding::Odd || mode == (value > 0 ? Rounding::Floor : Rounding::Ceil);
        return float(std::copysign(stays_finite ? largest : HUGE_VAL, double(value)));
    }
}

}  // namespace mhclab
