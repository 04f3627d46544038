// The register instructions that move lanes, and their tags with them, or make lanes of their own numbers.
#include "register_results.h"

namespace mhclab {
namespace {

// The first byte of a lane whose bit of the mask is undefined, or else the register's size.
int first_undefined(const RegisterUnit& unit, const Predicate& mask, int lane_bytes) {
    int at = unit.checked && mask.tag ? 0 : kRegisterBytes;
    while (at < kRegisterBytes && !mask.tag_of(at)) at += lane_bytes;
    return at;
}

template <class T>
void number_from(T least, int lanes, bool downwards, uint8_t* result) {
    for (int lane = 0; lane < lanes; ++lane) set_lane(result, lane, T(least + (downwards ? lanes - 1 - lane : lane)));
}

}  // namespace

void select_lanes(const LaneInstruction& instruction, Site site, Register* target, Register* on, Register* off,
                  Predicate* mask) {
    const int registers = instruction.registers;
    const RegisterUnit& unit = RegisterUnit::issue({instruction.operation.name, site}, instruction.operation,
                                                   {on, high_half(on, registers), high_half(off, registers), off},
                                                   {mask}, {target, high_half(target, registers)});
    for (int index = 0; index < registers; ++index)
        blend(unit, target[index], on[index], off ? off + index : nullptr, mask, instruction.lane_bytes());
}

void repeat_lane(const LaneInstruction& instruction, Site site, Register* target, Register* source, bool last,
                 Predicate& mask) {
    const int registers = instruction.registers, lane_bytes = instruction.lane_bytes();
    Register* const old = instruction.merging ? target : nullptr;
    const RegisterUnit& unit =
        RegisterUnit::issue({instruction.operation.name, site}, instruction.operation,
                            {source, high_half(source, registers), high_half(old, registers), old}, {&mask},
                            {target, high_half(target, registers)});
    for (int index = 0; index < registers; ++index) {
        const auto lane_in = [&](const uint8_t* bytes) {
            return last ? element<uint64_t>(bytes + kRegisterBytes - 8, 0) >> (64 - 8 * lane_bytes)
                        : element<uint64_t>(bytes, 0);
        };
        Register repeated, tags;
        fill_register(unit, repeated, lane_in(source[index].bytes), lane_bytes);
        if (unit.checked && lane_in(source[index].tags)) {
            fill_register(unit, tags, lane_in(source[index].tags), lane_bytes);
            std::memcpy(repeated.tags, tags.bytes, kRegisterBytes);
        }
        blend(unit, target[index], repeated, old ? old + index : nullptr, &mask, lane_bytes);
    }
}

void number_lanes(const LaneInstruction& instruction, Site site, Register* target, uint64_t least, bool downwards) {
    const int registers = instruction.registers, lanes = kRegisterBytes / instruction.lane_bytes();
    const RegisterUnit& unit = RegisterUnit::issue({instruction.operation.name, site}, instruction.operation, {}, {},
                                                   {target, high_half(target, registers)});
    uint8_t numbers[2 * kRegisterBytes];
    if (instruction.type() == Type::F32) {
        number_from(bit_cast<float>(uint32_t(least)), lanes, downwards, numbers);
    } else if (instruction.type() == Type::F16) {
        number_from(bit_cast<half>(uint16_t(least)), lanes, downwards, numbers);
    } else {
        with_unsigned(size_of(instruction.type()),
                      [&](auto lane) { number_from(decltype(lane)(least), lanes, downwards, numbers); });
    }
    Register joined[2];
    for (int index = 0; index < registers; ++index) {
        Register& result = registers == 2 ? joined[index] : *target;
        std::memcpy(result.bytes, numbers + index * kRegisterBytes, kRegisterBytes);
        if (unit.checked) set_defined(result);
    }
    if (registers == 2) deinterleave_registers(unit, target, joined[0], joined[1], instruction.lane_bytes());
    if (instruction.type() == Type::F16 && saturates_halves(unit)) saturate_halves(*target);
}

void gather_lanes(const LaneInstruction& instruction, Site site, Register* target, Register* source,
                  Register* indices) {
    const RegisterUnit& unit =
        RegisterUnit::issue({instruction.operation.name, site}, instruction.operation, {source, indices}, {}, {target});
    Register result;
    with_unsigned(instruction.lane_bytes(), [&](auto lane_type) {
        using Bits = decltype(lane_type);
        constexpr int lanes = kRegisterBytes / sizeof(Bits);
        for (int lane = 0; lane < lanes; ++lane) {
            const int chosen = element<Bits>(indices->bytes, lane) % lanes;
            set_lane(result.bytes, lane, element<Bits>(source->bytes, chosen));
            if (!unit.checked) continue;
            const Tag of_index = highest_tag(indices->tags + lane * sizeof(Bits), sizeof(Bits));
            set_lane(result.tags, lane,
                     of_index ? Bits(Bits(-1) / 0xff * of_index) : element<Bits>(source->tags, chosen));
        }
    });
    copy(unit, *target, result);
}

void squeeze_lanes(const LaneInstruction& instruction, Site site, Register* target, Register* source, Predicate& mask,
                   bool keeps_count) {
    RegisterUnit& unit =
        RegisterUnit::issue({instruction.operation.name, site}, instruction.operation, {source}, {&mask}, {target});
    const int uncertain = first_undefined(unit, mask, instruction.lane_bytes());
    Register result;
    clear(unit, result);
    int kept_bytes = 0, certain_bytes = 0;
    with_unsigned(instruction.lane_bytes(), [&](auto lane) {
        for (int at = 0; at < kRegisterBytes; at += sizeof lane) {
            if (!mask.on(at)) continue;
            std::memcpy(result.bytes + kept_bytes, source->bytes + at, sizeof lane);
            if (unit.checked) std::memcpy(result.tags + kept_bytes, source->tags + at, sizeof lane);
            kept_bytes += sizeof lane;
            if (at < uncertain) certain_bytes = kept_bytes;
        }
    });
    if (uncertain < kRegisterBytes) std::memset(result.tags + certain_bytes, mask.tag, kRegisterBytes - certain_bytes);
    copy(unit, *target, result);
    if (!keeps_count) return;
    unit.core.require_data();  // the count decides how much the next store writes
    unit.last_squeeze_bytes = kept_bytes;
}

void count_earlier_lanes(const LaneInstruction& instruction, Site site, Register* target, Predicate& mask) {
    const RegisterUnit& unit =
        RegisterUnit::issue({instruction.operation.name, site}, instruction.operation, {}, {&mask}, {target});
    const int lane_bytes = instruction.lane_bytes();
    with_unsigned(lane_bytes, [&](auto count) {
        for (int lane = 0; lane < int(kRegisterBytes / sizeof count); ++lane) {
            set_lane(target->bytes, lane, count);
            count += mask.on(lane * sizeof count);
        }
    });
    if (!unit.checked) return;
    set_defined(*target);
    const int uncertain = first_undefined(unit, mask, lane_bytes) + lane_bytes;
    if (uncertain < kRegisterBytes) std::memset(target->tags + uncertain, mask.tag, kRegisterBytes - uncertain);
}

void interleave_lanes(const LaneInstruction& instruction, Site site, bool undoes, Register* first_target,
                      Register* second_target, Register* first, Register* second) {
    const int registers = instruction.registers;
    const Call call{instruction.operation.name, site};
    if (first_target == second_target) fail(call, "its two targets are the same register");
    const RegisterUnit& unit = RegisterUnit::issue(
        call, instruction.operation, {first, high_half(first, registers), second, high_half(second, registers)}, {},
        {first_target, high_half(first_target, registers), second_target, high_half(second_target, registers)});
    for (int index = 0; index < registers; ++index) {
        Register results[2];
        (undoes ? deinterleave_registers : interleave_registers)(unit, results, first[index], second[index],
                                                                 instruction.lane_bytes());
        copy(unit, first_target[index], results[0]);
        copy(unit, second_target[index], results[1]);
    }
}

void pack_lanes(const LaneInstruction& instruction, Site site, Register* target, Register* source, bool upper_half) {
    const RegisterUnit& unit =
        RegisterUnit::issue({instruction.operation.name, site}, instruction.operation, {source}, {}, {target});
    if (instruction.registers == 2) return copy(unit, *target, *source);
    Register zeros, halves[2];
    clear(unit, zeros);
    deinterleave_registers(unit, halves, upper_half ? zeros : *source, upper_half ? *source : zeros,
                           size_of(instruction.type()));
    copy(unit, *target, halves[0]);
}

void unpack_lanes(const LaneInstruction& instruction, Site site, Register* target, Register* source, bool upper_half) {
    const RegisterUnit& unit = RegisterUnit::issue({instruction.operation.name, site}, instruction.operation, {source},
                                                   {}, {target, high_half(target, instruction.registers)});
    const Type narrow = instruction.operation.source_type;
    Register zeros, signs, joined[2];
    clear(unit, zeros);
    if (is_signed_integer(narrow)) evaluate(unit, {{"", narrow}, 1, Formula::Less}, signs, *source, zeros, zeros);
    const Register& high_halves = is_signed_integer(narrow) ? signs : zeros;
    if (instruction.registers == 2) {
        copy(unit, target[0], *source);
        return copy(unit, target[1], high_halves);
    }
    interleave_registers(unit, joined, *source, high_halves, size_of(narrow));
    copy(unit, *target, joined[upper_half]);
}

}  // namespace mhclab
