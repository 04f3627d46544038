// The casts of a register. Each of its 64 words holds one element of the wider type, or two, and a pass converts one
// element of every word: it takes the source's field out, rounds, and puts the result in the target's field.
#include "../runtime/small_floats.h"
#include "functions.h"
#include "register_routines.h"

namespace mhclab::simd::MHCLAB_ISA {
namespace {

constexpr int kVectors = kRegisterBytes / sizeof(Words);

// One element of each word: as its bits, as an integer or as a float.
class Pass {
  public:
    // Replaces each vector by what `step` makes of it and its index.
    template <class V, class Step>
    void each(Step step) {
#pragma GCC unroll 1
        for (int index = 0; index < kVectors; ++index) words[index] = Words(step(V(words[index]), index));
    }
    template <class V, class Step>
    void map(Step step) {
        each<V>([&](V values, int) { return step(values); });
    }
    template <class Step>
    void map_singly(Step step) {
#pragma GCC unroll 1
        for (int lane = 0; lane < kVectors * kLanes; ++lane)
            words[lane / kLanes][lane % kLanes] = step(words[lane / kLanes][lane % kLanes]);
    }

    Words words[kVectors];
};

constexpr bool is_float(Type type) { return type <= Type::BF16 || is_small_float(type); }
constexpr bool has_sign(Type type) { return type == Type::I4Pair || is_signed_integer(type); }
constexpr int element_bits(Type type) { return type == Type::I4Pair ? 4 : bits_of(type); }

inline Reals to_reals(Wholes values) { return __builtin_convertvector(values, Reals); }
inline Wholes to_wholes(Reals values) { return __builtin_convertvector(values, Wholes); }

inline Reals of_halves(Words bits) {
    const HalfWords halves = pack(bits);
    return load<half>(&halves);
}

template <class T>
inline Words to_16_bits(Reals values) {
    HalfWords halves;
    store<T>(&halves, values);
    return widen(&halves);
}

// Below 2^23, adding that leaves no room for a fraction.
inline Reals nearest_whole(Reals size) { return size < 0x1p23f ? (size + 0x1p23f) - 0x1p23f : size; }

void round_to_wholes(Pass& pass, Rounding mode) {
    if (ties_to_even(mode))
        return pass.map<Reals>([](Reals x) { return with_sign_of(nearest_whole(magnitude(x)), x); });
    // The magnitude goes up if its fraction is above a limit, which depends on the sign.
    const float below_half = 0x1.fffffep-2f, usual = mode == Rounding::Away  ? below_half
                                                     : mode == Rounding::Odd ? 0
                                                                             : 1;
    const float of_positive = mode == Rounding::Ceil ? 0 : usual, of_negative = mode == Rounding::Floor ? 0 : usual;
    const int stops_if_odd = mode == Rounding::Odd;
    pass.map<Reals>([=](Reals x) {
        const Reals size = magnitude(x), nearest = nearest_whole(size), below = nearest > size ? nearest - 1 : nearest;
        const Wholes passes_limit = size - below > (x < 0 ? all(of_negative) : all(of_positive));
        const Wholes stops = (Wholes(below + 0x1p23f) & stops_if_odd) != 0;
        return with_sign_of(passes_limit & ~stops ? below + 1 : below, x);
    });
}

// Rounds each value to a multiple of its `powers` / 2^fraction_bits.
void round_to_fraction_bits(Pass& pass, const Reals* powers, int fraction_bits, Rounding mode) {
    const float steps = 1 << fraction_bits, step = 1 / steps;
    pass.each<Reals>([&](Reals x, int index) { return x / powers[index] * steps; });
    round_to_wholes(pass, mode);
    pass.each<Reals>([&](Reals x, int index) { return x * step * powers[index]; });
}

// All but the last nine bits fit a float as they are, so only those are rounded.
void integers_to_floats(Pass& pass, Rounding mode) {
    if (ties_to_even(mode)) return pass.map<Wholes>(to_reals);
    Reals leading[kVectors], powers[kVectors];
    pass.each<Wholes>([&](Wholes x, int index) {
        const Words size = x < 0 ? -Words(x) : Words(x);
        leading[index] = with_sign_of(to_reals(Wholes(size >> 9)) * 512, Reals(x));
        powers[index] = maximum(leading_power(leading[index]), all(0x1p23f));
        return with_sign_of(to_reals(Wholes(size & 511)), Reals(x));
    });
    round_to_fraction_bits(pass, powers, 23, mode);
    pass.each<Reals>([&](Reals x, int index) { return x + leading[index]; });
}

void decode_floats(Pass& pass, Type source) {
    if (source == Type::F16) {
        pass.map<Words>(of_halves);
    } else if (source == Type::BF16) {
        pass.map<Words>([](Words bits) { return bits << 16; });
    } else if (source == Type::F8E8M0) {  // the vendor only moves the exponent, so code 0 gives 0
        pass.map<Words>([](Words bits) { return bits == 0xff ? Words{} + 0x7fc00000 : bits << 23; });
    } else if (source != Type::F32) {
        pass.map_singly(
            [values = values_of(format_of(source))](uint32_t code) { return read<uint32_t>(values + code); });
    }
}

template <class T>
void encode_16_bit_floats(Pass& pass, const Conversion& conversion) {
    constexpr float largest = one_of<T, half> ? 65504 : 0x1.fep127f, least = one_of<T, half> ? 0x1p-14f : 0x1p-126f;
    const Rounding mode = conversion.rounding;
    if (conversion.saturates) {
        pass.map<Reals>(
            [=](Reals x) { return x == x ? with_sign_of(minimum(magnitude(x), all(largest)), x) : Reals{}; });
    }
    if (!ties_to_even(mode)) {
        // A mode that rounds towards 0 never makes an infinity.
        const bool inwards = mode == Rounding::Trunc || mode == Rounding::Odd;
        const float most = inwards || mode == Rounding::Floor ? largest : kInfinity;
        const float lowest = inwards || mode == Rounding::Ceil ? -largest : -kInfinity;
        Reals powers[kVectors];
        pass.each<Reals>([&](Reals x, int index) {
            const Reals power = leading_power(x = magnitude(x) == kInfinity ? x
                                                  : x > most                ? all(most)
                                                  : x < lowest              ? all(lowest)
                                                                            : x);
            powers[index] = ((power < least) | (power == kInfinity)) ? all(least) : power;
            return x;
        });
        round_to_fraction_bits(pass, powers, one_of<T, half> ? 10 : 7, mode);
    }
    pass.map<Reals>(to_16_bits<T>);
}

// As `narrowed`. A code counts the binades above the least one, and then the steps within its own.
void encode_fixed_fields(Pass& pass, const FixedFields& fields, Rounding mode, Overflow overflow) {
    const uint32_t least_power = (127 + fields.least_exponent) << 23;
    const float steps = 1 << fields.fraction_bits;
    Reals values[kVectors], powers[kVectors];
    pass.each<Reals>([&](Reals x, int index) {
        const Reals limited = magnitude(x) < 0x1p17f ? x : with_sign_of(all(0x1p17f), x);
        values[index] = x;
        powers[index] = maximum(leading_power(limited), Reals(Words{} + least_power));
        return limited / powers[index] * steps;
    });
    round_to_wholes(pass, mode);
    const int too_large = overflow == Overflow::Infinite ? fields.past_largest : fields.largest;
    const int of_nan = overflow == Overflow::Saturate ? 0 : fields.nan;
    pass.each<Reals>([&](Reals rounded, int index) {
        const Wholes code =
            Wholes((Words(powers[index]) - least_power) >> (23 - fields.fraction_bits)) + to_wholes(magnitude(rounded));
        const Wholes sign = Wholes(rounded) >> 31 & fields.sign_bit;
        return values[index] != values[index] ? Wholes{} + of_nan
                                              : sign | (code > fields.largest ? Wholes{} + too_large : code);
    });
}

void encode_floats(Pass& pass, const Conversion& conversion) {
    if (conversion.target == Type::F16) return encode_16_bit_floats<half>(pass, conversion);
    if (conversion.target == Type::BF16) return encode_16_bit_floats<bfloat16_t>(pass, conversion);
    if (conversion.target == Type::F32) return;
    const Overflow overflow = !conversion.saturates  ? Overflow::Infinite
                              : conversion.keeps_nan ? Overflow::SaturateKeepsNan
                                                     : Overflow::Saturate;
    if (conversion.target != Type::HiF8 && conversion.target != Type::F8E8M0)
        return encode_fixed_fields(pass, fields_of(format_of(conversion.target)), conversion.rounding, overflow);
    pass.map_singly([&](uint32_t bits) {
        return narrowed(format_of(conversion.target), read<float>(&bits), conversion.rounding, overflow,
                        conversion.source);
    });
}

// Of an integer type, as far as int32_t reaches.
struct Range {
    explicit Range(Type type)
        : most(element_bits(type) == 32 ? INT32_MAX : (1 << (element_bits(type) - has_sign(type))) - 1),
          least(has_sign(type) ? ~most : 0) {}
    int32_t most, least;
};

// Without saturation a value keeps its low bits, but infinities still give the ends of the range. NaN gives 0.
void floats_to_integers(Pass& pass, const Conversion& conversion) {
    round_to_wholes(pass, conversion.rounding);
    const Range range(conversion.target);
    const float above = conversion.saturates ? float(range.most) : kInfinity;
    const float below = conversion.saturates ? float(range.least) : -kInfinity;
    pass.map<Reals>([=](Reals x) {
        const Reals size = magnitude(x), low_bits = size - nearest_whole(size * 0x1p-32f) * 0x1p32f;
        const Reals fitting = magnitude(low_bits) < 0x1p31f ? low_bits : x == x ? all(-0x1p31f) : Reals{};
        const Wholes wrapped = x < 0 ? Wholes(-Words(to_wholes(fitting))) : to_wholes(fitting);
        return x >= above ? Wholes{} + range.most : x <= below ? Wholes{} + range.least : wrapped;
    });
}

void saturate_integers(Pass& pass, const Conversion& conversion) {
    const Range range(conversion.target);
    const int32_t of_too_low = has_sign(conversion.source) ? range.least : range.most;  // an unsigned one is too high
    const int32_t least = has_sign(conversion.source) ? range.least : 0;
    pass.map<Wholes>([=](Wholes x) {
        return x < least ? Wholes{} + of_too_low : x > range.most ? Wholes{} + range.most : x;
    });
}

void convert_elements(Pass& pass, const Conversion& conversion) {
    if (is_float(conversion.source)) {
        decode_floats(pass, conversion.source);
    } else if (is_float(conversion.target)) {
        integers_to_floats(pass, conversion.source == Type::I32 ? conversion.rounding : Rounding::Even);
    } else {
        if (conversion.saturates) saturate_integers(pass, conversion);
        return;
    }
    if (conversion.target == conversion.source) {
        round_to_wholes(pass, conversion.rounding);
        encode_floats(pass, {conversion.target, conversion.source});
    } else if (is_float(conversion.target)) {
        encode_floats(pass, conversion);
    } else {
        floats_to_integers(pass, conversion);
    }
}

template <class Step>
bool convert_words(uint8_t* result, const uint8_t* source, Step step) {
#pragma GCC unroll 2
    for (int at = 0; at < kRegisterBytes; at += sizeof(Words)) write(result + at, step(read<Words>(source + at)));
    return true;
}

// Nearly all casts are to float and back, with ties to even. They need no steps between taking and putting a field.
bool converted_at_once(const Conversion& conversion, uint8_t* result, const uint8_t* source) {
    const int shift = 16 * conversion.place;
    if (conversion.saturates || !ties_to_even(conversion.rounding)) return false;
    if (conversion.target == Type::F32) {
        if (conversion.source == Type::F16)
            return convert_words(result, source, [=](Words bits) { return of_halves(bits >> shift & 0xffff); });
        if (conversion.source == Type::BF16)
            return convert_words(result, source, [=](Words bits) { return bits >> shift << 16; });
        if (conversion.source == Type::I32)
            return convert_words(result, source, [](Words bits) { return to_reals(Wholes(bits)); });
    } else if (conversion.source == Type::F32) {
        if (conversion.target == Type::F16)
            return convert_words(result, source, [=](Words bits) { return to_16_bits<half>(Reals(bits)) << shift; });
        if (conversion.target == Type::BF16)
            return convert_words(result, source,
                                 [=](Words bits) { return to_16_bits<bfloat16_t>(Reals(bits)) << shift; });
    }
    return false;
}

}  // namespace

void convert_register(const Conversion& conversion, uint8_t* result, const uint8_t* source) {
    if (converted_at_once(conversion, result, source)) return;
    const int source_bits = element_bits(conversion.source), target_bits = element_bits(conversion.target);
    const int wide_bits = source_bits > target_bits ? source_bits : target_bits;
    for (int element = 0; element * wide_bits < 32; ++element) {
        // Two 4-bit elements share a byte, which has its place in the word.
        const auto first_bit = [&](int bits) {
            if (bits == 4) return 8 * conversion.place + 4 * element;
            return element * wide_bits + (bits < wide_bits ? bits * conversion.place : 0);
        };
        const int above_source = 32 - source_bits - first_bit(source_bits), spare = 32 - source_bits;
        const bool extends_sign = has_sign(conversion.source);
        Pass pass;
        for (int index = 0; index < kVectors; ++index) {
            const Words at_top = read<Words>(source + index * sizeof(Words)) << above_source;
            pass.words[index] = extends_sign ? Words(Wholes(at_top) >> spare) : at_top >> spare;
        }
        convert_elements(pass, conversion);
        const uint32_t field = ~0u >> (32 - target_bits);
        const int target_bit = first_bit(target_bits);
        for (int index = 0; index < kVectors; ++index) {
            uint8_t* const to = result + index * sizeof(Words);
            write(to, (pass.words[index] & field) << target_bit | (element ? read<Words>(to) : Words{}));
        }
    }
}

}  // namespace mhclab::simd::MHCLAB_ISA
