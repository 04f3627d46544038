#include "small_floats.h"

#include <array>

#include "rounding.h"

namespace mhclab {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN(), kInfinity = std::numeric_limits<float>::infinity();

float fixed_fields_value(const FixedFields& fields, int code) {
    const int magnitude = code & (fields.sign_bit - 1), binade = std::max((magnitude >> fields.fraction_bits) - 1, 0);
    if (magnitude > fields.largest)
        return magnitude == fields.past_largest && magnitude != fields.nan ? kInfinity : kNan;
    const int steps = magnitude - (binade << fields.fraction_bits);
    return std::ldexp(float(steps), fields.least_exponent + binade - fields.fraction_bits);
}

int exponent_of(float value) { return int(bit_cast<uint32_t>(value) >> 23 & 0xff) - 127; }

uint8_t fixed_fields_code(const FixedFields& fields, float value, Rounding mode, Overflow overflow) {
    if (std::isnan(value)) return overflow == Overflow::Saturate ? 0 : fields.nan;
    const int sign = std::signbit(value) ? fields.sign_bit : 0;
    const int too_large = sign | (overflow == Overflow::Infinite ? fields.past_largest : fields.largest);
    const int exponent = std::max(exponent_of(value), fields.least_exponent);
    if (exponent > 15) return too_large;
    const float steps_in_one = bit_cast<float>(uint32_t(127 + fields.fraction_bits - exponent) << 23);
    const int steps = std::abs(int(round_to_whole(value * steps_in_one, mode)));
    const int magnitude = ((exponent - fields.least_exponent) << fields.fraction_bits) + steps;
    return magnitude > fields.largest ? too_large : sign | magnitude;
}

// HiFloat8 has a prefix that gives the width of its exponent, and the fewer fraction bits the wider that is. The
// exponent is a sign and a magnitude without its leading 1. Codes 1 to 7 are the powers of two from 2^-22 to 2^-16.
constexpr int kHiNan = 0x80, kHiInfinity = 0x6f, kHiLargest = 0x6e, kHiLeastNormal = -15, kHiLeast = -22;
constexpr int kHiPrefixes[] = {0x08, 0x10, 0x20, 0x40, 0x60}, kHiFractionBits[] = {3, 3, 3, 2, 1};

int exponent_width(int exponent) { return exponent ? 32 - __builtin_clz(std::abs(exponent)) : 0; }

int hifloat_code(int exponent, int fraction) {
    if (exponent < kHiLeastNormal) return exponent - kHiLeast + 1;
    const int width = exponent_width(exponent), leading = 1 << width >> 1;
    const int field = std::abs(exponent) - (exponent < 0 ? 0 : leading);
    return kHiPrefixes[width] | field << kHiFractionBits[width] | fraction;
}

int hifloat_fraction_bits(int exponent) {
    return exponent < kHiLeastNormal ? 0 : kHiFractionBits[exponent_width(exponent)];
}

// Ties go away from zero. Hybrid rounding does that too near 1, and elsewhere rounds up at a threshold of 14 bits.
int hifloat_magnitude(float value, Rounding mode, Type source) {
    const uint32_t bits = bit_cast<uint32_t>(value), fraction = bits & 0x7fffff;
    int exponent = exponent_of(value);
    if (exponent > 15) return kHiInfinity;
    if (exponent < kHiLeast - 1) return 0;
    const uint32_t own_threshold = source == Type::F16 ? (half(value).bits & 1) << 13 | 1 << 12 : bits & 0x3fff;
    const uint32_t threshold = mode == Rounding::Hybrid && std::abs(exponent) > 3 ? own_threshold : 1 << 13;
    if (exponent < kHiLeast) return (1 << 13 | fraction >> 10) >= threshold;
    const int kept_bits = hifloat_fraction_bits(exponent);
    const uint32_t cut_off = fraction >> (23 - kept_bits - 14) & 0x3fff;
    int kept = int(fraction >> (23 - kept_bits)) + (cut_off >= threshold);
    if (kept >> kept_bits) kept = 0, ++exponent;
    return exponent > 15 ? kHiInfinity : hifloat_code(exponent, kept);
}

using Values = std::array<float, 256>;

Values hifloat_values() {
    Values values{};
    for (int exponent = kHiLeast; exponent <= 15; ++exponent) {
        const int bits = hifloat_fraction_bits(exponent);
        for (int fraction = 0; fraction < 1 << bits; ++fraction)
            values[hifloat_code(exponent, fraction)] = std::ldexp(float((1 << bits) + fraction), exponent - bits);
    }
    values[kHiInfinity] = kInfinity;
    for (int code = 0; code < 0x80; ++code) values[0x80 | code] = -values[code];
    values[kHiNan] = kNan;
    return values;
}

Values all_values(SmallFormat format) {
    if (format == SmallFormat::HiF8) return hifloat_values();
    const FixedFields fields = fields_of(format);
    Values values;
    for (int code = 0; code < 256; ++code) {
        values[code] = format == SmallFormat::E8M0
                           ? (code == 0xff ? kNan : std::ldexp(1.0f, code - 127))
                           : std::copysign(fixed_fields_value(fields, code), code & fields.sign_bit ? -1.0f : 1.0f);
    }
    return values;
}

}  // namespace

const float* values_of(SmallFormat format) {
    using F = SmallFormat;
    static const Values tables[] = {all_values(F::E4M3), all_values(F::E5M2), all_values(F::HiF8),
                                    all_values(F::E8M0), all_values(F::E2M1), all_values(F::E1M2)};
    return tables[int(format)].data();
}

uint8_t narrowed(SmallFormat format, float value, Rounding mode, Overflow overflow, Type source) {
    if (format == SmallFormat::E8M0) return exponent_of(value) + 127;
    if (format != SmallFormat::HiF8) return fixed_fields_code(fields_of(format), value, mode, overflow);
    const bool saturates = overflow != Overflow::Infinite;
    if (std::isnan(value)) return saturates ? 0 : kHiNan;
    const int magnitude = hifloat_magnitude(value, mode, source);
    return (magnitude && value < 0 ? 0x80 : 0) | (saturates && magnitude == kHiInfinity ? kHiLargest : magnitude);
}

uint8_t nearest_code(SmallFormat format, float value) {
    return narrowed(format, value, Rounding::Even, Overflow::Infinite);
}

}  // namespace mhclab
