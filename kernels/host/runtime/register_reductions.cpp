// The register instructions that combine lanes. Results start at lane 0, and the other lanes become 0.
#include <numeric>

#include "register_results.h"

namespace mhclab {
namespace {

// The bits that stand in for a lane that is off.
uint64_t neutral_bits(Formula formula, Type type) {
    if (formula == Formula::Add) return 0;
    const uint64_t top_bit = uint64_t(1) << (8 * size_of(type) - 1);
    if (type == Type::F32 || type == Type::F16)
        return (type == Type::F32 ? 0x7f800000 : 0x7c00) | (formula == Formula::Max ? top_bit : 0);
    const uint64_t least = is_signed_integer(type) ? top_bit : 0;
    return formula == Formula::Max ? least : ~least;
}

template <class T>
void fold_integers(Formula formula, int target_bytes, int group_bytes, uint8_t* result, const uint8_t* source,
                   int source_bytes) {
    const int lanes = group_bytes / sizeof(T);
    for (int start = 0; start < source_bytes; start += group_bytes, result += target_bytes) {
        uint64_t sum = 0;
        T most = element<T>(source + start, 0), least = most;
        for (int lane = 0; lane < lanes; ++lane) {
            const T value = element<T>(source + start, lane);
            sum += value, most = std::max(most, value), least = std::min(least, value);
        }
        const uint64_t found = formula == Formula::Add ? sum : formula == Formula::Max ? most : least;
        std::memcpy(result, &found, target_bytes);
    }
}

// A tree of adjacent pairs, one instruction's formula for each level. The basic API's `fold` is faster, but it does not
// saturate, and it takes -0 and +0 as equal.
void fold_by_levels(const RegisterUnit& unit, const LaneInstruction& instruction, int group_bytes, Register& result,
                    const Register& source) {
    const int lane_bytes = instruction.lane_bytes();
    Register zeros, parts[2];
    clear(unit, zeros);
    for (int bytes = lane_bytes; bytes < group_bytes; bytes *= 2) {
        deinterleave_registers(unit, parts, bytes == lane_bytes ? source : result, zeros, lane_bytes);
        evaluate(unit, instruction, result, parts[0], parts[1], parts[0]);
    }
}

void fold_floats(const RegisterUnit& unit, const LaneInstruction& instruction, Group group, int group_bytes,
                 Register& result, const Register& source) {
    const Formula formula = instruction.formula;
    const Type type = instruction.type();
    const Op op = formula == Formula::Add ? Op::Add : formula == Formula::Max ? Op::Max : Op::Min;
    simd::routines().fold(op, type, group, result.bytes, source.bytes, 1);
    bool again = formula == Formula::Add && type == Type::F16 && saturates_halves(unit);
    for (int lane = 0; formula != Formula::Add && lane < kRegisterBytes / group_bytes; ++lane)
        again |=
            (type == Type::F32 ? element<float>(result.bytes, lane) : float(element<half>(result.bytes, lane))) == 0;
    if (again) fold_by_levels(unit, instruction, group_bytes, result, source);
}

// The first lane that is on and holds the result, or else 0. Any NaN stands for a result that is NaN.
int first_lane_with(const uint8_t* result, const Register* values, const Predicate& mask,
                    const LaneInstruction& instruction) {
    const Type type = instruction.type();
    int found = 0;
    with_unsigned(size_of(type), [&](auto lane_type) {
        using Bits = decltype(lane_type);
        constexpr int lanes = kRegisterBytes / sizeof(Bits);
        const Bits infinity = type == Type::F32 || type == Type::F16 ? neutral_bits(Formula::Min, type) : Bits(-1);
        const auto is_nan = [&](Bits bits) { return Bits(bits & Bits(-1) >> 1) > infinity; };
        const Bits wanted = element<Bits>(result, 0);
        for (int lane = 0; lane < lanes * instruction.registers; ++lane) {
            const Bits bits = element<Bits>(values[lane / lanes].bytes, lane % lanes);
            if ((bits == wanted || is_nan(bits)) && mask.on(lane * instruction.lane_bytes())) {
                found = lane;
                return;
            }
        }
    });
    return found;
}

}  // namespace

void reduce_lanes(const LaneInstruction& instruction, Site site, Group group, Register* target, Register* source,
                  Predicate& mask) {
    const int registers = instruction.registers;
    const RegisterUnit& unit =
        RegisterUnit::issue({instruction.operation.name, site}, instruction.operation,
                            {source, high_half(source, registers)}, {&mask}, {target, high_half(target, registers)});
    const Type type = instruction.operation.source_type;
    const int target_bytes = size_of(instruction.type()), lane_bytes = size_of(type) / registers;
    if (!computes(unit, type)) return clear(unit, *target);

    Register neutral, masked[2], joined[2], results[2];
    for (int index = 0; index < registers; ++index) {
        fill_register(unit, neutral, neutral_bits(instruction.formula, type) >> 8 * lane_bytes * index, lane_bytes);
        blend(unit, masked[index], source[index], &neutral, &mask, lane_bytes);
    }
    if (registers == 2) interleave_registers(unit, joined, masked[0], masked[1], lane_bytes);
    const Register* const values = registers == 2 ? joined : masked;

    const int group_bytes = group == Group::Pair    ? 2 * lane_bytes
                            : group == Group::Block ? kBlockBytes
                                                    : kRegisterBytes;
    clear(unit, results[0]);
    if (type == Type::F32 || type == Type::F16) {
        fold_floats(unit, instruction, group, group_bytes, results[0], *values);
    } else {
        constexpr std::array routines = {fold_integers<int16_t>,  fold_integers<uint16_t>, fold_integers<int32_t>,
                                         fold_integers<uint32_t>, fold_integers<int64_t>,  fold_integers<uint64_t>};
        uint8_t elements[2 * kRegisterBytes];
        for (int index = 0; index < registers; ++index)
            std::memcpy(elements + index * kRegisterBytes, values[index].bytes, kRegisterBytes);
        routines[int(type) - int(Type::I16)](instruction.formula, target_bytes, group_bytes * registers,
                                             results[0].bytes, elements, kRegisterBytes * registers);
    }

    const bool has_index = group == Group::Repeat && instruction.formula != Formula::Add;
    const uint64_t index = has_index ? first_lane_with(results[0].bytes, values, mask, instruction) : 0;
    if (type == Type::F16 && saturates_halves(unit)) saturate_halves(results[0]);
    if (has_index) std::memcpy(results[0].bytes + target_bytes, &index, target_bytes);

    if (unit.checked && !(is_defined(values[0]) && is_defined(values[registers - 1]))) {
        for (int start = 0, at = 0; start < kRegisterBytes; start += group_bytes, at += target_bytes) {
            const Tag tag = std::max(highest_tag(values[0].tags + start, group_bytes),
                                     highest_tag(values[registers - 1].tags + start, group_bytes));
            std::memset(results[0].tags + at, tag, target_bytes * (1 + has_index));
        }
    }
    if (registers == 2) {
        clear(unit, results[1]);
        deinterleave_registers(unit, target, results[0], results[1], lane_bytes);
    } else {
        copy(unit, *target, results[0]);
    }
}

void count_values(const LaneInstruction& instruction, Site site, int first_value, bool cumulative, Register* counts,
                  Register* source, Predicate& mask) {
    const RegisterUnit& unit = RegisterUnit::issue({instruction.operation.name, site}, instruction.operation,
                                                   {source, counts}, {&mask}, {counts});
    uint16_t found[256] = {};
    Tag tag = kDefined;
    for (int at = 0; at < kRegisterBytes; ++at) {
        found[source->bytes[at]] += mask.on(at);
        if (unit.checked) tag = std::max({tag, mask.tag_of(at), mask.on(at) ? source->tags[at] : kDefined});
    }
    if (cumulative) std::partial_sum(std::begin(found), std::end(found), found);
    for (int lane = 0; lane < int(kRegisterBytes / sizeof(uint16_t)); ++lane)
        set_lane(counts->bytes, lane, uint16_t(element<uint16_t>(counts->bytes, lane) + found[first_value + lane]));
    if (tag) std::memset(counts->tags, tag, kRegisterBytes);
}

}  // namespace mhclab
