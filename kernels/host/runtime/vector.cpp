// Vector instructions that work element by element.
#include <algorithm>

#include "casts.h"
#include "core.h"

namespace mhclab {
namespace {

// From the vendor's single-core tables (Ascend/mskpp, 910B1). Two sources share the UB's banks, and take two cycles.
double cycles_per_repeat(Op op, Type target, Type source) {
    const double halves = target == Type::F16 ? 2 : 1;
    if (op == Op::Div || op == Op::Exp) return 2 * halves;
    if (op == Op::Cast) return target == Type::F16 && source == Type::F32 ? 0.5 : 1;
    return op <= Op::Min ? 2 : 1;
}

// In place is fine, and so is a target that trails its source, but a result must not land on what is still to be read.
void require_safe_overlap(const Call& call, const Operand& target, const Operand& source, const Extent& extent) {
    if (extent.count < 0 && (target.block_stride != 1 || source.block_stride != 1)) return;
    const int64_t to = target.at.address, to_end = to + span_of(target, extent).bytes;
    const int64_t from = source.at.address, from_end = from + span_of(source, extent).bytes;
    if (to >= from_end || from >= to_end) return;
    const bool same_size = size_of(target.type) == size_of(source.type);
    if (same_size ? to == from || to + kRepeatBytes <= from : to <= from && to_end <= from_end) return;
    fail(call, "the target, UB bytes %ld to %ld, partly overlaps a source, bytes %ld to %ld", to, to_end, from,
         from_end);
}

// Calls the routine once for each run of set mask bits that is contiguous in every operand.
void run_masked(Chain::Stage stage, const Extent& extent, const std::array<const Operand*, 3>& operands) {
    const std::array<Chain::Stream, 3> streams{stage.target, stage.first, stage.second};
    int unit = 128;
    for (int index = 0; index < 3; ++index) {
        if (streams[index].start && operands[index]->block_stride != 1) {
            unit = std::min<int>(unit, kBlockBytes / streams[index].item_bytes);
        }
    }
    struct Run {
        std::array<int64_t, 3> offsets;
        int count;
    };
    std::array<Run, 128> runs;
    int run_count = 0;
    const unsigned __int128 bits = static_cast<unsigned __int128>(extent.mask[1]) << 64 | extent.mask[0];
    const auto lowest = [](unsigned __int128 word) {
        return uint64_t(word) ? __builtin_ctzll(word) : word ? 64 + __builtin_ctzll(word >> 64) : 128;
    };
    for (int lane = lowest(bits); lane < 128;) {
        Run& run = runs[run_count++];
        run.count = std::min(lowest(~(bits >> lane)), unit - lane % unit);
        for (int index = 0; index < 3; ++index) {
            const int64_t byte = lane * streams[index].item_bytes;
            run.offsets[index] = byte / kBlockBytes * operands[index]->block_stride * kBlockBytes + byte % kBlockBytes;
        }
        lane += run.count;
        if (lane < 128) lane += lowest(bits >> lane);
    }
    for (int repeat = 0; repeat < extent.repeats; ++repeat) {
        for (int each = 0; each < run_count; ++each) {
            const auto at = [&](int index) {
                const int64_t offset =
                    repeat * operands[index]->repeat_stride * kBlockBytes + runs[each].offsets[index];
                return streams[index].start ? streams[index].start + offset : nullptr;
            };
            stage.routine(at(0), at(1), at(2), stage.scalar, runs[each].count);
        }
    }
}

}  // namespace

Span span_of(const Operand& operand, const Extent& extent) {
    const int64_t item = size_of(operand.type);
    if (extent.count >= 0) return {extent.count * item};
    const int64_t last_lane =
        extent.mask[1] ? 127 - __builtin_clzll(extent.mask[1]) : 63 - __builtin_clzll(extent.mask[0]);
    const int64_t last_byte = last_lane * item, blocks_before = last_byte / kBlockBytes;
    const int64_t bytes = operand.block_stride
                              ? blocks_before * operand.block_stride * kBlockBytes + last_byte % kBlockBytes + item
                              : std::min(last_byte + item, kBlockBytes);
    return {bytes, extent.repeats, operand.repeat_stride * kBlockBytes};
}

void elementwise(const Call& call, Op op, const Extent& extent, const Operand& target, const Operand& first,
                 const Operand& second, Scalar scalar) {
    Core& core = Core::begin();
    const bool empty = extent.count < 0 ? !extent.repeats || !(extent.mask[0] | extent.mask[1]) : !extent.count;
    if (!core.owns(call, target.at) || empty) return;
    const auto stream = [&](const Operand& operand, Access access) -> Chain::Stream {
        if (operand.type == Type::Other) return {};
        if (operand.at.memory != Memory::UB) core.require_memory(call, "a vector operand", operand.at, Memory::UB);
        if (access == Access::Read) require_safe_overlap(call, target, operand, extent);
        return {core.reach(call, Pipe::V, operand.at, span_of(operand, extent), access, kBlockBytes),
                size_of(operand.type)};
    };
    const Chain::Stream a = stream(first, Access::Read), b = stream(second, Access::Read);
    const Chain::Stream result = stream(target, Access::Write);
    const simd::Elementwise routine = op == Op::Cast ? cast_routine(call, target.type, first.type, scalar.rounding)
                                                     : simd::routines().elementwise(op, target.type);
    if (core.pipes) {
        const int64_t widest = std::max(result.item_bytes, a.item_bytes);
        const int64_t repeats = extent.count < 0 ? extent.repeats : ceil_div(extent.count * widest, kRepeatBytes);
        core.written_at(target.at) = core.pipes->vector(call, repeats * cycles_per_repeat(op, target.type, first.type));
    }
    if (!core.job->moves_data) return;
    const Chain::Stage stage{routine, result, a, b, scalar, extent.count};
    if (extent.count >= 0) return core.execute(stage);
    core.chain.settle();
    run_masked(stage, extent, {&target, &first, &second});
}

void broadcast_to_blocks(const Call& call, const Operand& target, const Local& source, int repeats) {
    Core& core = Core::begin_settled();
    if (!core.owns(call, target.at) || !repeats) return;
    core.require_memory(call, "the source", source, Memory::UB);
    core.require_memory(call, "the target", target.at, Memory::UB);
    constexpr int64_t kBlocks = kRepeatBytes / kBlockBytes;
    const int64_t item = size_of(target.type), block_pitch = target.block_stride * kBlockBytes;
    const Span blocks{(kBlocks - 1) * block_pitch + kBlockBytes, repeats, target.repeat_stride * kBlockBytes};
    const uint8_t* from = core.reach(call, Pipe::V, source, {repeats * kBlocks * item}, Access::Read, kBlockBytes);
    uint8_t* to = core.reach(call, Pipe::V, target.at, blocks, Access::Write, kBlockBytes);
    if (core.pipes) core.written_at(target.at) = core.pipes->vector(call, repeats);
    if (!core.job->moves_data) return;
    for (int64_t index = 0; index < repeats * kBlocks; ++index) {
        uint32_t word = 0;
        std::memcpy(&word, from + index * item, item);
        std::array<uint32_t, kBlockBytes / 4> block;
        block.fill(item == 2 ? word * 0x10001 : word);
        std::memcpy(to + index / kBlocks * blocks.pitch + index % kBlocks * block_pitch, &block, kBlockBytes);
    }
}

}  // namespace mhclab
