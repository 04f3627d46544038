#include "casts.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core.h"

namespace mhclab {
namespace {

double round_to_whole(double value, Rounding mode) {
    if (mode == Rounding::Floor) return std::floor(value);
    if (mode == Rounding::Ceil) return std::ceil(value);
    if (mode == Rounding::Away) return std::round(value);
    if (mode == Rounding::Trunc) return std::trunc(value);
    if (mode != Rounding::Odd) return std::nearbyint(value);
    const double below = std::floor(value);
    return below == value || std::fmod(below, 2) != 0 ? below : below + 1;
}

template <class T>
T round_to(double value, Rounding mode) {
    if constexpr (std::is_integral_v<T>) {
        using Limits = std::numeric_limits<T>;
        return std::isnan(value) ? 0 : T(std::clamp<double>(round_to_whole(value, mode), Limits::min(), Limits::max()));
    } else {
        if (!std::isfinite(value) || value == 0) return float(value);
        constexpr int fraction_bits = one_of<T, half> ? 10 : one_of<T, bfloat16_t> ? 7 : 23;
        constexpr int top_exponent = one_of<T, half> ? 15 : 127;
        const double step = std::ldexp(1.0, std::max(std::ilogb(value), 1 - top_exponent) - fraction_bits);
        const double largest = std::ldexp(2 - std::ldexp(1.0, -fraction_bits), top_exponent);
        const double rounded = std::copysign(round_to_whole(value / step, mode) * step, value);
        if (std::abs(rounded) <= largest) return float(rounded);
        const bool stays_finite =
            mode == Rounding::Trunc || mode == Rounding::Odd || mode == (value > 0 ? Rounding::Floor : Rounding::Ceil);
        return float(std::copysign(stays_finite ? largest : HUGE_VAL, value));
    }
}

// One element at a time, for the modes that the host has no instruction for.
template <class Target, class Source>
void cast_each(uint8_t* target, const uint8_t* source, const uint8_t*, Scalar scalar, int64_t count) {
    for (int64_t index = 0; index < count; ++index) {
        Source value;
        std::memcpy(&value, source + index * sizeof value, sizeof value);
        const double wide = static_cast<double>(value);
        const bool to_whole = std::is_same_v<Target, Source>;
        const Target result =
            round_to<Target>(to_whole ? round_to_whole(wide, scalar.rounding) : wide, scalar.rounding);
        std::memcpy(target + index * sizeof result, &result, sizeof result);
    }
}

constexpr unsigned bit(Rounding mode) { return 1u << int(mode); }
constexpr unsigned kNone = bit(Rounding::None), kOdd = bit(Rounding::Odd);
constexpr unsigned kFive =
    bit(Rounding::Even) | bit(Rounding::Floor) | bit(Rounding::Ceil) | bit(Rounding::Away) | bit(Rounding::Trunc);

struct Cast {
    Type target, source;
    unsigned modes;
    simd::Elementwise routine;
};

template <class Target, class Source>
constexpr Cast cast(unsigned modes) {
    return {type_of<Target>(), type_of<Source>(), modes, cast_each<Target, Source>};
}

constexpr Cast kCasts[] = {
    cast<float, half>(kNone),       cast<float, bfloat16_t>(kNone),      cast<half, float>(kFive | kNone | kOdd),
    cast<bfloat16_t, float>(kFive), cast<float, int32_t>(kFive | kNone), cast<float, float>(kFive),
    cast<int32_t, float>(kFive),    cast<int32_t, half>(kFive),          cast<int32_t, bfloat16_t>(kFive),
    cast<int8_t, half>(kFive | kNone),
};

}  // namespace

simd::Elementwise cast_routine(const Call& call, Type target, Type source, Rounding mode) {
    for (const Cast& cast : kCasts) {
        if (cast.target != target || cast.source != source) continue;
        if (!(cast.modes & bit(mode))) {
            const char* names[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD"};
            fail(call, "%s to %s does not take CAST_%s", name_of(source), name_of(target), names[int(mode)]);
        }
        const simd::Elementwise fast = simd::routines().cast(target, source, mode);
        return fast ? fast : cast.routine;
    }
    fail(call, "there is no cast from %s to %s", name_of(source), name_of(target));
}

}  // namespace mhclab
