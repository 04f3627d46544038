#include "register_results.h"

#include "../simd/register_moves.h"

namespace mhclab {

void clear(const RegisterUnit& unit, Register& target) { fill_register(unit, target, 0, 8); }

void copy(const RegisterUnit& unit, Register& target, const Register& source) {
    simd::register_routines().copy(target.bytes, source.bytes);
    if (unit.checked) simd::register_routines().copy(target.tags, source.tags);
}

void spread_tags(Tag* tags, int lane_bytes) {
    with_unsigned(lane_bytes, [&](auto lane) {
        for (int at = 0; at < kRegisterBytes; at += sizeof lane)
            std::memset(tags + at, *std::max_element(tags + at, tags + at + sizeof lane), sizeof lane);
    });
}

void fill_register(const RegisterUnit& unit, Register& target, uint64_t bits, int lane_bytes) {
    const uint64_t in_each_lane = lane_bytes == 1   ? 0x0101010101010101
                                  : lane_bytes == 2 ? 0x0001000100010001
                                  : lane_bytes == 4 ? 0x100000001
                                                    : 1;
    simd::register_routines().repeat(target.bytes, (bits & ~uint64_t(0) >> (64 - 8 * lane_bytes)) * in_each_lane);
    if (unit.checked) set_defined(target);
}

void blend(const RegisterUnit& unit, Register& target, const Register& on, const Register* off, const Predicate* mask,
           int lane_bytes) {
    if (!mask || hides_nothing(unit, *mask, lane_bytes)) return copy(unit, target, on);
    simd::register_routines().blend(target.bytes, on.bytes, off ? off->bytes : nullptr, mask->bits, lane_bytes);
    if (!unit.checked) return;
    simd::register_routines().blend(target.tags, on.tags, off ? off->tags : nullptr, mask->bits, lane_bytes);
    if (!mask->tag) return;
    Register unknown;
    std::memset(unknown.tags, mask->tag, kRegisterBytes);
    simd::register_routines().blend(target.tags, unknown.tags, target.tags, mask->undefined, lane_bytes);
}

// These two are the distributions of a store and a load, through bytes of their own.
void interleave_registers(const RegisterUnit& unit, Register* results, const Register& first, const Register& second,
                          int lane_bytes) {
    const Distribution distribution{"", Distribution::Interleave, uint8_t(lane_bytes)};
    const auto move = [&](auto part) {
        alignas(Register) uint8_t both[2 * kRegisterBytes];
        simd::routines().register_moves->collect(distribution, both, first.*part, second.*part);
        for (int index = 0; index < 2; ++index)
            simd::register_routines().copy(results[index].*part, both + index * kRegisterBytes);
    };
    move(&Register::bytes);
    if (unit.checked) move(&Register::tags);
}

void deinterleave_registers(const RegisterUnit& unit, Register* results, const Register& first, const Register& second,
                            int lane_bytes) {
    const Distribution distribution{"", Distribution::Deinterleave, uint8_t(lane_bytes)};
    const auto move = [&](auto part) {
        alignas(Register) uint8_t both[2 * kRegisterBytes];
        simd::register_routines().copy(both, first.*part);
        simd::register_routines().copy(both + kRegisterBytes, second.*part);
        simd::routines().register_moves->spread(distribution, results[0].*part, results[1].*part, both);
    };
    move(&Register::bytes);
    if (unit.checked) move(&Register::tags);
}

bool saturates_halves(const RegisterUnit& unit) {
    const Settings& settings = unit.core.settings;
    return !settings.controls(Settings::kKeepsInfinityBit) && settings.controls(Settings::kGlobalSaturationBit);
}

void saturate_halves(Register& values) {
    saturation_routine(Type::F16)(values.bytes, nullptr, nullptr, {}, kRegisterBytes / sizeof(half));
}

}  // namespace mhclab
