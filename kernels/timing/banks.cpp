#include "banks.h"

#include <algorithm>

namespace mhclab::timing {
namespace {

constexpr int kBlocks = kRepeatBytes / kBlockBytes;

// The bank groups that an operand touches in its first repeat, as bits, and how many of its blocks each must pass.
struct Touched {
    uint32_t groups = 0;
    int depth = 0;
};

uint32_t rotated(uint32_t bits, int64_t by, int groups) {
    const uint32_t shifted = bits << (by & (groups - 1));
    return (shifted | shifted >> groups) & ((1u << groups) - 1);
}

Touched touched(const Operand& operand, int groups) {
    if (operand.type == Type::Other) return {};
    const int first = operand.at.address / kBlockBytes & (groups - 1);
    // With a stride of 0, one block is read once.
    if (operand.block_stride <= 1) return {rotated(operand.block_stride ? 0xff : 1, first, groups), 1};
    uint32_t bits = 0;
    for (int block = 0; block < kBlocks; ++block) bits |= 1u << ((first + block * operand.block_stride) & (groups - 1));
    return {bits, kBlocks / __builtin_popcount(bits)};
}

}  // namespace

double bank_cycles(const Architecture& architecture, const VectorWork& work) {
    const OpTraits& traits = traits_of(work.op);
    const int groups = architecture.ub_bank_groups;
    const auto in_step_with_target = [&](const Operand& source) {
        return !((source.at.address - work.target.at.address) & (groups * kBlockBytes - 1));
    };
    const bool dense = work.target.block_stride == 1 && work.first.block_stride == 1 && work.second.block_stride == 1;
    if (dense && in_step_with_target(work.first) && traits.routine != Routine::Own && !traits.reads_target()) {
        // The usual cases, which the code below would give too.
        if (work.second.type == Type::Other || work.second.at.address == work.first.at.address) return 1;
        if (in_step_with_target(work.second) && work.second.repeat_stride == work.first.repeat_stride) return 2;
    }
    const bool elementwise = traits.routine != Routine::Own;
    const bool reads_two = elementwise || work.op == Op::Compare || work.op == Op::Select;
    const Operand none{}, &first = work.first, &target = elementwise || work.op == Op::Brcb ? work.target : none;
    const bool squares = work.second.at.address == first.at.address && work.second.block_stride == first.block_stride;
    const Operand& second = traits.sources == 1 && traits.reads_target() ? target
                            : reads_two && !squares                      ? work.second
                                                                         : none;
    // A section of UB is one bank of each group.
    const auto section = [&](const Operand& operand) {
        return uint32_t(operand.at.address) * architecture.ub_banks_in_group / architecture.ub_bytes;
    };
    const auto in_banks_of_target = [&](const Operand& source) {
        return elementwise && size_of(source.type) == size_of(target.type) && source.block_stride == 1 &&
               target.block_stride == 1 && !in_step_with_target(source) && section(source) == section(target);
    };
    const bool first_meets_target = in_banks_of_target(first), second_meets_target = in_banks_of_target(second);

    // The pattern is the same in each repeat if the operands move in step, and else comes round with the groups.
    const bool in_step = second.type == Type::Other || second.repeat_stride == first.repeat_stride;
    const int period = in_step ? 1 : std::min<int64_t>(groups, work.repeats);
    const Touched a = touched(first, groups), b = touched(second, groups), written = touched(target, groups);
    const int apart = std::max({a.depth, b.depth, written.depth}), together = std::max(apart, a.depth + b.depth);
    int cycles = 0;
    for (int repeat = 0; repeat < period; ++repeat) {  // with the groups numbered so that the first source stays put
        const int64_t moved = repeat * first.repeat_stride;
        const uint32_t of_second = rotated(b.groups, repeat * second.repeat_stride - moved, groups);
        // A result is written while the next repeat is read, and a bank cannot do both.
        const uint32_t read = (first_meets_target ? a.groups : 0) | (second_meets_target ? of_second : 0);
        const bool clash = read && read & rotated(written.groups, (repeat - 1) * target.repeat_stride - moved, groups);
        cycles += std::max(a.groups & of_second ? together : apart, clash ? 2 : 0);
    }
    return period == 1 ? cycles : double(cycles) / period;
}

}  // namespace mhclab::timing
