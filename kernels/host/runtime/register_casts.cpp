// The register instructions that change the type of the elements.
#include "register_results.h"
#include "rounding.h"

namespace mhclab {
namespace {

// The bytes of a register that one bit of the mask decides: an element of the wider type, or two if the other has 4
// bits.
int group_bytes(const Conversion& conversion) {
    const auto has_4_bits = [](Type type) { return type == Type::I4Pair || bits_of(type) == 4; };
    if (has_4_bits(conversion.source) || has_4_bits(conversion.target)) return 4;
    return std::max(size_of(conversion.source), size_of(conversion.target));
}

// Where in its group the elements of one of the two types lie.
struct Field {
    Field(const Conversion& conversion, Type type) {
        const bool is_narrower = size_of(type) < std::max(size_of(conversion.source), size_of(conversion.target));
        bytes = is_narrower ? size_of(type) : group_bytes(conversion);
        start = is_narrower ? conversion.place * bytes : 0;
    }
    int start, bytes;
};

// While the control register has its global mode on, that overrules the call's own SatMode.
Conversion as_controlled(const CastInstruction& instruction, const Settings& settings) {
    Conversion conversion = instruction.conversion;
    conversion.keeps_nan = settings.controls(Settings::kKeepsNanBit);
    if (instruction.may_saturate && settings.controls(Settings::kGlobalSaturationBit)) {
        const bool to_float = conversion.target <= Type::BF16 || is_small_float(conversion.target);
        conversion.saturates = !settings.controls(to_float ? Settings::kKeepsInfinityBit : Settings::kWrapsCastsBit);
    }
    return conversion;
}

// Without saturation a finite value keeps its low bits.
int64_t float_to_int64(float value, const Conversion& conversion) {
    const long double whole = round_to_whole<long double>(value, conversion.rounding);
    if (conversion.saturates || !std::isfinite(value)) return round_to<int64_t>(whole, Rounding::Trunc);
    const uint64_t low_bits = std::fmod(std::abs(whole), 0x1p64L);
    return whole < 0 ? -low_bits : low_bits;
}

void convert_64_bit(const Conversion& conversion, uint8_t* result, const uint8_t* source) {
    for (int lane = 0; lane < int(kRegisterBytes / sizeof(int64_t)); ++lane) {
        const int narrow_lane = 2 * lane + conversion.place;
        const int64_t wide = element<int64_t>(source, lane);
        set_lane(result, lane, int64_t(0));
        if (conversion.source == Type::I32) {
            set_lane(result, lane, int64_t(element<int32_t>(source, narrow_lane)));
        } else if (conversion.source == Type::F32) {
            set_lane(result, lane, float_to_int64(element<float>(source, narrow_lane), conversion));
        } else if (conversion.target == Type::F32) {
            set_lane(result, narrow_lane, round_to<float>(static_cast<long double>(wide), conversion.rounding));
        } else {
            set_lane(result, narrow_lane,
                     int32_t(conversion.saturates ? std::clamp<int64_t>(wide, INT32_MIN, INT32_MAX) : wide));
        }
    }
}

// The bytes between narrow results are defined. Each of two 4-bit results comes from its own half of the group, but
// they share a byte and so a tag.
void convert_tags(const Conversion& conversion, Register& result, const Register& source) {
    set_defined(result);
    if (is_defined(source)) return;
    const Field from(conversion, conversion.source), to(conversion, conversion.target);
    for (int group = 0, step = group_bytes(conversion); group < kRegisterBytes; group += step)
        std::memset(result.tags + group + to.start, highest_tag(source.tags + group + from.start, from.bytes),
                    to.bytes);
}

void convert(const RegisterUnit& unit, const Conversion& conversion, Register& result, const Register& source) {
    if (!computes(unit, conversion.source) || !computes(unit, conversion.target)) return clear(unit, result);
    const bool has_64_bits = conversion.source == Type::I64 || conversion.target == Type::I64;
    (has_64_bits ? convert_64_bit : simd::register_routines().convert)(conversion, result.bytes, source.bytes);
    if (unit.checked) convert_tags(conversion, result, source);
}

// The mask picks the source's elements, so a group obeys the bit of the one that is converted.
void zero_groups_that_are_off(const RegisterUnit& unit, const Conversion& conversion, Register& target,
                              const Register& result, const Predicate& mask) {
    const int source_start = Field(conversion, conversion.source).start;
    if (!source_start) return blend(unit, target, result, nullptr, &mask, group_bytes(conversion));
    Predicate of_groups = mask;
    for (int word = 0; word < Predicate::kWords; ++word) {
        of_groups.bits[word] >>= source_start;
        if (unit.checked) of_groups.undefined[word] >>= source_start;
    }
    blend(unit, target, result, nullptr, &of_groups, group_bytes(conversion));
}

// A pair has as many 64-bit elements as one register has of 32 bits, so neither side has gaps.
void convert_pair(const RegisterUnit& unit, const CastInstruction& instruction, Conversion conversion,
                  Register* results, const Register* source) {
    Register joined[2], converted[2];
    conversion.place = 0;
    interleave_registers(unit, joined, source[0], source[instruction.source_registers - 1], sizeof(int32_t));
    for (int index = 0; index < 2; ++index) convert(unit, conversion, converted[index], joined[index]);
    deinterleave_registers(unit, results, converted[0], converted[1], sizeof(int32_t));
}

}  // namespace

void cast_lanes(const CastInstruction& instruction, Site site, Register* target, Register* source, Predicate& mask) {
    const int targets = instruction.target_registers;
    Register* const old = instruction.merging ? target : nullptr;
    const RegisterUnit& unit =
        RegisterUnit::issue({instruction.operation.name, site}, instruction.operation,
                            {source, high_half(source, instruction.source_registers), high_half(old, targets), old},
                            {&mask}, {target, high_half(target, targets)});
    const Conversion conversion = as_controlled(instruction, unit.core.settings);
    Register results[2];
    if (targets == 2 || instruction.source_registers == 2) {
        convert_pair(unit, instruction, conversion, results, source);
        for (int index = 0; index < targets; ++index)
            blend(unit, target[index], results[index], old ? old + index : nullptr, &mask, sizeof(int32_t));
        return;
    }
    const bool in_place =
        target != source && !old &&
        hides_nothing(unit, mask, conversion.place ? size_of(conversion.source) : group_bytes(conversion));
    convert(unit, conversion, in_place ? *target : results[0], *source);
    if (in_place) return;
    zero_groups_that_are_off(unit, conversion, old ? results[0] : *target, results[0], mask);
    // The vendor merges with a second instruction, in which the mask picks the target's elements.
    if (old) blend(unit, *target, results[0], old, &mask, size_of(conversion.target));
}

void scale_and_cast(const CastInstruction& instruction, Site site, Register* target, Register* source, float factor,
                    Predicate& mask) {
    const RegisterUnit& unit =
        RegisterUnit::issue({instruction.operation.name, site}, instruction.operation, {source}, {&mask}, {target});
    const Conversion conversion = as_controlled(instruction, unit.core.settings);
    Register factors, products, result;
    fill_register(unit, factors, bit_cast<uint32_t>(factor), sizeof factor);
    evaluate(unit, {{"", Type::F32}, 1, Formula::Mul}, products, *source, factors, *source);
    convert(unit, conversion, result, products);
    zero_groups_that_are_off(unit, conversion, *target, result, mask);
}

void cast_and_exp_sub(const CastInstruction& instruction, Site site, Register* target, Register* first,
                      Register* second, Predicate& mask) {
    const RegisterUnit& unit = RegisterUnit::issue({instruction.operation.name, site}, instruction.operation,
                                                   {first, second}, {&mask}, {target});
    Register a, b, result;
    convert(unit, instruction.conversion, a, *first);
    convert(unit, instruction.conversion, b, *second);
    evaluate(unit, {{"", Type::F32}, 1, Formula::ExpSub, false, true}, result, a, b, a);
    zero_groups_that_are_off(unit, instruction.conversion, *target, result, mask);
}

}  // namespace mhclab
