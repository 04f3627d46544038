#include "register_results.h"

namespace mhclab {
namespace {

template <class T>
void interleave_bytes(uint8_t* __restrict result, const uint8_t* first, const uint8_t* second) {
    for (int lane = 0; lane < int(kRegisterBytes / 2 / sizeof(T)); ++lane) {
        set_lane(result, 2 * lane, element<T>(first, lane));
        set_lane(result, 2 * lane + 1, element<T>(second, lane));
    }
}

template <class T>
void deinterleave_bytes(uint8_t* __restrict even, uint8_t* __restrict odd, const uint8_t* source) {
    for (int lane = 0; lane < int(kRegisterBytes / 2 / sizeof(T)); ++lane) {
        set_lane(even, lane, element<T>(source, 2 * lane));
        set_lane(odd, lane, element<T>(source, 2 * lane + 1));
    }
}

// Calls `move` for the bytes of registers, and under the checks for their tags too.
template <class Move>
void for_bytes_and_tags(const RegisterUnit& unit, int lane_bytes, Move move) {
    with_unsigned(lane_bytes, [&](auto lane) {
        for (const auto part : {&Register::bytes, &Register::tags}) {
            if (part == &Register::bytes || unit.checked) move(part, lane);
        }
    });
}

}  // namespace

void clear(const RegisterUnit& unit, Register& target) { fill_register(unit, target, 0, 8); }

void spread_tags(Tag* tags, int lane_bytes) {
    with_unsigned(lane_bytes, [&](auto lane) {
        for (int at = 0; at < kRegisterBytes; at += sizeof lane)
            std::memset(tags + at, *std::max_element(tags + at, tags + at + sizeof lane), sizeof lane);
    });
}

void fill_register(const RegisterUnit& unit, Register& target, uint64_t bits, int lane_bytes) {
    const int spare_bits = 64 - 8 * lane_bytes;
    uint64_t word = bits << spare_bits >> spare_bits;
    for (int filled = 8 * lane_bytes; filled < 64; filled *= 2) word |= word << filled;
    simd::register_routines().repeat(target.bytes, word);
    if (unit.checked) set_defined(target);
}

void blend(const RegisterUnit& unit, Register& target, const Register& on, const Register* off, const Predicate* mask,
           int lane_bytes) {
    static constexpr uint64_t kAllOn[Predicate::kWords] = {~0ull, ~0ull, ~0ull, ~0ull};
    const uint64_t* const bits = mask ? mask->bits : kAllOn;
    simd::register_routines().blend(target.bytes, on.bytes, off ? off->bytes : nullptr, bits, lane_bytes);
    if (!unit.checked) return;
    simd::register_routines().blend(target.tags, on.tags, off ? off->tags : nullptr, bits, lane_bytes);
    if (!mask || !mask->tag) return;
    Register unknown;
    std::memset(unknown.tags, mask->tag, kRegisterBytes);
    simd::register_routines().blend(target.tags, unknown.tags, target.tags, mask->undefined, lane_bytes);
}

void interleave_registers(const RegisterUnit& unit, Register* results, const Register& first, const Register& second,
                          int lane_bytes) {
    for_bytes_and_tags(unit, lane_bytes, [&](auto part, auto lane) {
        for (int index = 0; index < 2; ++index) {
            const int start = index * kRegisterBytes / 2;
            interleave_bytes<decltype(lane)>(results[index].*part, first.*part + start, second.*part + start);
        }
    });
}

void deinterleave_registers(const RegisterUnit& unit, Register* results, const Register& first, const Register& second,
                            int lane_bytes) {
    for_bytes_and_tags(unit, lane_bytes, [&](auto part, auto lane) {
        for (int index = 0; index < 2; ++index) {
            const int start = index * kRegisterBytes / 2;
            deinterleave_bytes<decltype(lane)>(results[0].*part + start, results[1].*part + start,
                                               (index ? second : first).*part);
        }
    });
}

bool saturates_halves(const RegisterUnit& unit) {
    const Settings& settings = unit.core.settings;
    return !settings.controls(Settings::kKeepsInfinityBit) && settings.controls(Settings::kGlobalSaturationBit);
}

void saturate_halves(Register& values) {
    saturation_routine(Type::F16)(values.bytes, nullptr, nullptr, {}, kRegisterBytes / sizeof(half));
}

}  // namespace mhclab
