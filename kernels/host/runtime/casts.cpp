#include "casts.h"

#include "arithmetic.h"
#include "core.h"
#include "rounding.h"
#include "small_floats.h"

namespace mhclab {
namespace {

// One element at a time, for the modes that the host has no instruction for.
template <class Target, class Source>
void cast_each(uint8_t* target, const uint8_t* source, const uint8_t*, Scalar scalar, int64_t count) {
    for (int64_t index = 0; index < count; ++index) {
        Source value;
        std::memcpy(&value, source + index * sizeof value, sizeof value);
        using Wide = std::conditional_t<sizeof(Source) == 8 || sizeof(Target) == 8, long double, double>;
        const Wide wide = static_cast<Wide>(value);
        const bool to_whole = std::is_same_v<Target, Source>;
        const Target result =
            round_to<Target>(to_whole ? round_to_whole(wide, scalar.rounding) : wide, scalar.rounding);
        std::memcpy(target + index * sizeof result, &result, sizeof result);
    }
}

// Without saturation, an integer keeps its low bits.
template <class Target, class Source>
void wrap_each(uint8_t* target, const uint8_t* source, const uint8_t*, Scalar scalar, int64_t count) {
    for (int64_t index = 0; index < count; ++index) {
        Source value;
        std::memcpy(&value, source + index * sizeof value, sizeof value);
        const int64_t result = round_to<int64_t>(static_cast<long double>(value), scalar.rounding);
        std::memcpy(target + index * sizeof(Target), &result, sizeof(Target));
    }
}

template <class Target, class Source>
void cast_complex(uint8_t* target, const uint8_t* source, const uint8_t*, Scalar scalar, int64_t count) {
    cast_each<Target, Source>(target, source, nullptr, scalar, 2 * count);
}

template <SmallFormat format, class Source>
void narrow_to_8_bits(uint8_t* target, const uint8_t* source, const uint8_t*, Scalar scalar, int64_t count) {
    const Core& core = *Core::current();
    const Overflow overflow = !saturates_floats(core)                          ? Overflow::Infinite
                              : core.settings.controls(Settings::kKeepsNanBit) ? Overflow::SaturateKeepsNan
                                                                               : Overflow::Saturate;
    for (int64_t index = 0; index < count; ++index)
        target[index] = narrowed(format, element<Source>(source, index), scalar.rounding, overflow, type_of<Source>());
}

template <SmallFormat format, class Target>
void widen_8_bits(uint8_t* target, const uint8_t* source, const uint8_t*, Scalar, int64_t count) {
    const float* values = values_of(format);
    for (int64_t index = 0; index < count; ++index) {
        const Target result = values[source[index]];
        std::memcpy(target + index * sizeof result, &result, sizeof result);
    }
}

bool wraps_integers(const Core& core) {
    const bool global =
        !core.architecture().wide_vector_types || core.settings.controls(Settings::kGlobalSaturationBit);
    return global && core.settings.controls(Settings::kWrapsCastsBit);
}

// An element is a byte on one side, and two of 16 bits on the other.
template <Type packed, class Source>
void pack(uint8_t* target, const uint8_t* source, const uint8_t*, Scalar scalar, int64_t count) {
    const auto nibble = [&](int64_t index) -> int {
        const float value = element<Source>(source, index);
        if (packed != Type::I4) return narrowed(format_of(packed), value, scalar.pairs.rounding, Overflow::Saturate);
        return std::clamp<int>(round_to<int8_t>(double(value), scalar.pairs.rounding), -8, 7) & 15;
    };
    for (int64_t index = 0; index < count; ++index) target[index] = nibble(2 * index) | nibble(2 * index + 1) << 4;
}

template <Type packed, class Target>
void unpack(uint8_t* target, const uint8_t* source, const uint8_t*, Scalar, int64_t count) {
    const auto value = [](int nibble) {
        return Target(packed == Type::I4 ? (nibble ^ 8) - 8 : values_of(format_of(packed))[nibble]);
    };
    for (int64_t index = 0; index < count; ++index) {
        const Target pair[2] = {value(source[index] & 15), value(source[index] >> 4)};
        std::memcpy(target + index * sizeof pair, pair, sizeof pair);
    }
}

constexpr unsigned bit(Rounding mode) { return 1u << int(mode); }
constexpr unsigned kNone = bit(Rounding::None), kOdd = bit(Rounding::Odd);
constexpr unsigned kFive =
    bit(Rounding::Even) | bit(Rounding::Floor) | bit(Rounding::Ceil) | bit(Rounding::Away) | bit(Rounding::Trunc);

struct Cast {
    Type target, source;
    unsigned modes;
    simd::Elementwise routine, without_saturation = nullptr;
};

template <class Target, class Source>
constexpr Cast cast(unsigned modes) {
    const auto type = [](Type known) { return known == Type::Other ? Type::F64 : known; };
    Cast result{type(type_of<Target>()), type(type_of<Source>()), modes, cast_each<Target, Source>, nullptr};
    if constexpr (std::is_integral_v<Target>) result.without_saturation = wrap_each<Target, Source>;
    return result;
}

constexpr Cast kCasts[] = {
    cast<float, half>(kNone),
    cast<float, bfloat16_t>(kNone),
    cast<half, float>(kFive | kNone | kOdd),
    cast<bfloat16_t, float>(kFive),
    cast<float, int32_t>(kFive | kNone),
    cast<float, float>(kFive),
    cast<int32_t, float>(kFive),
    cast<int32_t, half>(kFive),
    cast<int32_t, bfloat16_t>(kFive),
    cast<int8_t, half>(kFive | kNone),
    cast<uint8_t, half>(kFive | kNone),
    cast<int16_t, half>(kFive),
    cast<half, int8_t>(kNone),
    cast<half, uint8_t>(kNone),
    cast<half, int16_t>(kFive | kNone),
    cast<float, int16_t>(kNone),
    cast<int16_t, float>(kFive),
    cast<int16_t, int32_t>(kNone),
    cast<int64_t, int32_t>(kNone),
    cast<int32_t, int64_t>(kNone),
    cast<int64_t, float>(kFive),
    cast<float, int64_t>(kFive),
    {Type::I4, Type::F16, kFive | kNone | kOdd, pack<Type::I4, half>},
    {Type::F16, Type::I4, kFive | kNone | kOdd, unpack<Type::I4, half>},
};

constexpr unsigned kEven = bit(Rounding::Even), kTrunc = bit(Rounding::Trunc);
constexpr unsigned kAwayOrHybrid = bit(Rounding::Away) | bit(Rounding::Hybrid);

constexpr Cast kMoreCastsOf950[] = {
    cast<int16_t, int8_t>(kNone),
    cast<int32_t, int8_t>(kNone),
    cast<uint16_t, uint8_t>(kNone),
    cast<uint32_t, uint8_t>(kNone),
    cast<uint8_t, int16_t>(kNone),
    cast<int32_t, int16_t>(kNone),
    cast<uint32_t, int16_t>(kNone),
    cast<uint8_t, uint16_t>(kNone),
    cast<uint32_t, uint16_t>(kNone),
    cast<uint8_t, int32_t>(kNone),
    cast<uint16_t, int32_t>(kNone),
    cast<uint8_t, uint32_t>(kNone),
    cast<int16_t, uint32_t>(kNone),
    cast<uint16_t, uint32_t>(kNone),
    cast<bfloat16_t, half>(kFive),
    cast<half, bfloat16_t>(kFive),
    cast<double, int64_t>(kFive),
    cast<float, double>(kFive),
    cast<bfloat16_t, double>(kFive),
    cast<int32_t, double>(kTrunc),
    cast<int64_t, double>(kTrunc),
    {Type::C64, Type::C32, kNone, cast_complex<float, half>},
    {Type::C32, Type::C64, kFive | kNone | kOdd, cast_complex<half, float>},
    {Type::C64, Type::C64, kFive, cast_complex<float, float>},
    {Type::F8E4M3, Type::F32, kEven, narrow_to_8_bits<SmallFormat::E4M3, float>},
    {Type::F8E5M2, Type::F32, kEven, narrow_to_8_bits<SmallFormat::E5M2, float>},
    {Type::HiF8, Type::F32, kAwayOrHybrid, narrow_to_8_bits<SmallFormat::HiF8, float>},
    {Type::HiF8, Type::F16, kAwayOrHybrid, narrow_to_8_bits<SmallFormat::HiF8, half>},
    {Type::F32, Type::F8E4M3, kNone, widen_8_bits<SmallFormat::E4M3, float>},
    {Type::F32, Type::F8E5M2, kNone, widen_8_bits<SmallFormat::E5M2, float>},
    {Type::F32, Type::HiF8, kNone, widen_8_bits<SmallFormat::HiF8, float>},
    {Type::F16, Type::HiF8, kNone, widen_8_bits<SmallFormat::HiF8, half>},
    {Type::I4, Type::I16, kNone, pack<Type::I4, int16_t>},
    {Type::I16, Type::I4, kNone, unpack<Type::I4, int16_t>},
    {Type::BF16, Type::I4, kNone, unpack<Type::I4, bfloat16_t>},
    {Type::F4E2M1, Type::BF16, kFive, pack<Type::F4E2M1, bfloat16_t>},
    {Type::F4E1M2, Type::BF16, kFive, pack<Type::F4E1M2, bfloat16_t>},
    {Type::BF16, Type::F4E2M1, kNone, unpack<Type::F4E2M1, bfloat16_t>},
    {Type::BF16, Type::F4E1M2, kNone, unpack<Type::F4E1M2, bfloat16_t>},
};

template <size_t count>
const Cast* find(const Cast (&casts)[count], Type target, Type source) {
    for (const Cast& cast : casts) {
        if (cast.target == target && cast.source == source) return &cast;
    }
    return nullptr;
}

}  // namespace

simd::Elementwise cast_routine(const Call& call, Type target, Type source, Rounding mode) {
    const Core& core = *Core::current();
    const Cast* cast = find(kCasts, target, source);
    if (!cast) {
        cast = find(kMoreCastsOf950, target, source);
        if (!cast || !core.architecture().wide_vector_types) {
            fail(call, "there is no cast from %s to %s on %s", name_of(source), name_of(target),
                 core.architecture().name);
        }
    }
    if (!(cast->modes & bit(mode))) {
        const char* names[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD", "HYBRID"};
        fail(call, "%s to %s does not take CAST_%s", name_of(source), name_of(target), names[int(mode)]);
    }
    if (cast->without_saturation && wraps_integers(core)) return cast->without_saturation;
    const simd::Elementwise fast = simd::routines().cast(target, source, mode);
    return fast ? fast : cast->routine;
}

simd::Elementwise pair_routine(const Call& call, Type packed, Type unpacked, bool packs, Rounding mode) {
    if (packed == Type::I4Pair) packed = Type::I4;
    return packs ? cast_routine(call, packed, unpacked, mode) : cast_routine(call, unpacked, packed, mode);
}

simd::Elementwise truncation_routine(Type type) {
    return type == Type::F32   ? cast_each<float, float>
           : type == Type::F16 ? cast_each<half, half>
                               : cast_each<bfloat16_t, bfloat16_t>;
}

// The 950's basic Cast asks for saturation, which counts once the global setting is off.
bool saturates_floats(const Core& core) {
    return !core.settings.controls(Settings::kKeepsInfinityBit) ||
           !core.settings.controls(Settings::kGlobalSaturationBit);
}

void cast_scalar(const Call& call, void* target, Type type, float value, Rounding mode) {
    Scalar rounding{};
    rounding.rounding = mode;
    cast_routine(call, type, Type::F32, mode)(static_cast<uint8_t*>(target), reinterpret_cast<uint8_t*>(&value),
                                              nullptr, rounding, 1);
}

}  // namespace mhclab
