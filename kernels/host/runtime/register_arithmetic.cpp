// The register instructions in which each lane of the result comes from the same lane of the sources.
#include "register_results.h"

namespace mhclab {
namespace {

// Evaluates a formula of pairs, whose halves are joined for it and parted again. A shift reads only the low halves of
// its counts, which may come in a single register.
[[gnu::noinline]] void evaluate_pairs(const RegisterUnit& unit, const LaneInstruction& instruction, Register* results,
                                      const Register* first, const Register* second, const Register* old) {
    const int half_bytes = instruction.lane_bytes();
    Register a[2], b[2], c[2], joined[2];
    interleave_registers(unit, a, first[0], first[1], half_bytes);
    interleave_registers(unit, b, second[0], second[!shifts(instruction.formula)], half_bytes);
    if (reads_target(instruction.formula)) interleave_registers(unit, c, old[0], old[1], half_bytes);
    for (int index = 0; index < 2; ++index) evaluate(unit, instruction, joined[index], a[index], b[index], c[index]);
    deinterleave_registers(unit, results, joined[0], joined[1], half_bytes);
}

void evaluate_all(const RegisterUnit& unit, const LaneInstruction& instruction, Register* results,
                  const Register* first, const Register* second, const Register* old) {
    if (instruction.registers == 2) return evaluate_pairs(unit, instruction, results, first, second, old);
    evaluate(unit, instruction, *results, *first, *second, *old);
}

inline void fill_all(const RegisterUnit& unit, const LaneInstruction& instruction, Register* targets, uint64_t scalar) {
    const int lane_bytes = instruction.lane_bytes();
    fill_register(unit, targets[0], scalar, lane_bytes);
    if (instruction.registers == 2) fill_register(unit, targets[1], scalar >> 8 * lane_bytes, lane_bytes);
}

// Sets a mask to the top bit of each lane, or to its opposite, where `mask` is on. The two may be the same.
void set_mask(const RegisterUnit& unit, Predicate& target, const Register& lanes, bool opposite, const Predicate& mask,
              int lane_bytes) {
    uint64_t top[Predicate::kWords], undefined[Predicate::kWords] = {};
    simd::register_routines().top_bits(top, lanes.bytes);
    Tag tag = kDefined;
    if (unit.checked && (mask.tag || !is_defined(lanes))) {
        for (int at = 0; at < kRegisterBytes; at += lane_bytes) {
            const Tag found = std::max(mask.tag_of(at), mask.on(at) ? lanes.tags[at] : kDefined);
            undefined[at / 64] |= uint64_t(found != kDefined) << at % 64;
            tag = std::max(tag, found);
        }
    }
    const uint64_t obeyed = lane_bits(lane_bytes);
    for (int word = 0; word < Predicate::kWords; ++word) {
        target.bits[word] = (opposite ? ~top[word] : top[word]) >> (lane_bytes - 1) & obeyed & mask.bits[word];
        target.undefined[word] = undefined[word];
    }
    target.tag = tag;
}

// Whether the routine may write its result over a source. Xor is how Not is computed, also of floats.
inline bool may_overlap(const LaneInstruction& instruction) {
    return instruction.type() <= Type::BF16 && instruction.formula != Formula::Xor;
}

// This is most of a kernel's calls, so the form for single registers is compiled by itself.
template <int registers>
void compute_lanes_of(const LaneInstruction& instruction, Site site, Register* target, Register* first,
                      Register* second, uint64_t scalar, Predicate& mask) {
    const int lane_bytes = size_of(instruction.type()) / registers;
    Register* const old = instruction.merging || reads_target(instruction.formula) ? target : nullptr;
    const Call call{instruction.operation.name, site};
    Register* const high_of_second = shifts(instruction.formula) ? nullptr : high_half(second, registers);
    const RegisterUnit& unit =
        registers == 1 ? RegisterUnit::issue(call, instruction.operation, {first, second, old}, {&mask}, {target})
                       : RegisterUnit::issue(call, instruction.operation,
                                             {first, first + 1, second, high_of_second, high_half(old, 2), old},
                                             {&mask}, {target, target + 1});
    if (!computes(unit, instruction.type())) return fill_all(unit, instruction, target, 0);
    Register scalars[registers], results[registers];
    if (!second) fill_all(unit, instruction, second = scalars, scalar);
    if constexpr (registers == 2) {
        evaluate_pairs(unit, instruction, results, first, second, old);
    } else {
        const bool in_place = (may_overlap(instruction) || (target != first && target != second && !old)) &&
                              hides_nothing(unit, mask, lane_bytes);
        evaluate(unit, instruction, in_place ? *target : *results, *first, *second, old ? *old : *first);
        if (in_place) return;
    }
    for (int index = 0; index < registers; ++index)
        blend(unit, target[index], results[index], instruction.merging ? target + index : nullptr, &mask, lane_bytes);
}

}  // namespace

void compute_lanes(const LaneInstruction& instruction, Site site, Register* target, Register* first, Register* second,
                   uint64_t scalar, Predicate& mask) {
    const auto compute = instruction.registers == 1 ? compute_lanes_of<1> : compute_lanes_of<2>;
    compute(instruction, site, target, first, second, scalar, mask);
}

void compare_lanes(const LaneInstruction& instruction, Site site, Relation relation, Predicate& target, Register* first,
                   Register* second, uint64_t scalar, Predicate& mask) {
    const int registers = instruction.registers;
    const RegisterUnit& unit = RegisterUnit::issue(
        {instruction.operation.name, site}, instruction.operation,
        {first, high_half(first, registers), second, high_half(second, registers)}, {&mask}, {}, {&target});
    Register scalars[2], results[2];
    if (!second) fill_all(unit, instruction, second = scalars, scalar);
    if (relation == Relation::Greater || relation == Relation::GreaterOrEqual) std::swap(first, second);
    LaneInstruction comparison = instruction;
    comparison.formula = relation == Relation::Equal || relation == Relation::Unequal  ? Formula::Equal
                         : relation == Relation::Less || relation == Relation::Greater ? Formula::Less
                                                                                       : Formula::LessOrEqual;
    evaluate_all(unit, comparison, results, first, second, first);
    set_mask(unit, target, results[0], relation == Relation::Unequal, mask, instruction.lane_bytes());
}

void add_with_carry(const LaneInstruction& instruction, Site site, Predicate& carry, Register* target, Register* first,
                    Register* second, Predicate* carry_in, Predicate& mask) {
    const RegisterUnit& unit = RegisterUnit::issue({instruction.operation.name, site}, instruction.operation,
                                                   {first, second}, {carry_in, &mask}, {target}, {&carry});
    // A difference is the sum with the complement and 1, so a carry says that nothing was borrowed.
    const bool subtracts = instruction.formula == Formula::Sub;
    Register ones, sums, carries;
    fill_register(unit, ones, carry_in || subtracts, sizeof(uint32_t));
    blend(unit, ones, ones, nullptr, carry_in, sizeof(uint32_t));
    for (int lane = 0; lane < int(kRegisterBytes / sizeof(uint32_t)); ++lane) {
        const uint32_t addend = element<uint32_t>(second->bytes, lane) ^ -uint32_t(subtracts);
        const uint64_t sum =
            uint64_t(element<uint32_t>(first->bytes, lane)) + addend + element<uint32_t>(ones.bytes, lane);
        set_lane(sums.bytes, lane, uint32_t(sum));
        set_lane(carries.bytes, lane, uint32_t(sum >> 32 << 31));
    }
    if (unit.checked) {
        carry_tags(sums, {first, second, &ones}, nullptr, sizeof(uint32_t));
        std::memcpy(carries.tags, sums.tags, kRegisterBytes);
    }
    blend(unit, *target, sums, nullptr, &mask, sizeof(uint32_t));
    set_mask(unit, carry, carries, false, mask, sizeof(uint32_t));
}

void multiply_in_full(const LaneInstruction& instruction, Site site, Register* low, Register* high, Register* first,
                      Register* second, Predicate& mask) {
    const RegisterUnit& unit = RegisterUnit::issue({instruction.operation.name, site}, instruction.operation,
                                                   {first, second}, {&mask}, {low, high});
    Register low_halves, high_halves;
    evaluate(unit, instruction, high_halves, *first, *second, *first);
    simd::register_routines().compute(Formula::Mul, Type::U32, false, low_halves.bytes,
                                      {first->bytes, second->bytes, first->bytes});
    if (unit.checked) std::memcpy(low_halves.tags, high_halves.tags, kRegisterBytes);
    blend(unit, *low, low_halves, nullptr, &mask, sizeof(uint32_t));
    blend(unit, *high, high_halves, nullptr, &mask, sizeof(uint32_t));
}

// Each magnitude is made as the real part of a complex number, and the target gets the real parts.
void complex_magnitudes(const LaneInstruction& instruction, Site site, Register* target, Register* source,
                        Predicate& mask) {
    const int registers = instruction.registers, part_bytes = size_of(instruction.type()) / 2;
    const RegisterUnit& unit = RegisterUnit::issue({instruction.operation.name, site}, instruction.operation,
                                                   {source, high_half(source, registers)}, {&mask}, {target});
    Register results[2], parts[2];
    evaluate_all(unit, instruction, results, source, source, source);
    blend(unit, results[0], results[0], nullptr, &mask, instruction.lane_bytes());
    if (registers == 1) {
        clear(unit, results[1]);
        deinterleave_registers(unit, parts, results[0], results[1], part_bytes);
    }
    copy(unit, *target, registers == 1 ? parts[0] : results[0]);
}

void fill_lanes(const LaneInstruction& instruction, Site site, Register* target, uint64_t scalar, Predicate* mask) {
    const int registers = instruction.registers;
    Register* const old = instruction.merging ? target : nullptr;
    const RegisterUnit& unit =
        RegisterUnit::issue({instruction.operation.name, site}, instruction.operation, {high_half(old, registers), old},
                            {mask}, {target, high_half(target, registers)});
    Register scalars[2];
    fill_all(unit, instruction, mask ? scalars : target, scalar);
    for (int index = 0; mask && index < registers; ++index)
        blend(unit, target[index], scalars[index], old ? old + index : nullptr, mask, instruction.lane_bytes());
}

}  // namespace mhclab
