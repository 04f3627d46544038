// Vector instructions that work element by element.
#include <algorithm>

#include "arithmetic.h"
#include "casts.h"
#include "vector_tags.h"
#include "wide_arithmetic.h"

namespace mhclab {
namespace {

simd::Elementwise routine_for(const Call& call, Op op, Type target, Type source, Scalar scalar) {
    const Routine kind = traits_of(op).routine;
    if (op == Op::Truncate) return truncation_routine(target);
    if (op == Op::PackInt4 || op == Op::UnpackInt4) {
        const bool packs = op == Op::PackInt4;
        return pair_routine(call, packs ? target : source, scalar.pairs.unpacked, packs, scalar.pairs.rounding);
    }
    if (kind == Routine::Simd) return simd::routines().elementwise(op, target);
    return kind == Routine::Cast ? cast_routine(call, target, source, scalar.rounding)
                                 : plain_routine(op, target, source);
}

// In place is fine, and so is a target that trails its source, but a result must not land on what is still to be read.
// One repeat is read whole before it is written, so it may even widen in place: then this returns true.
[[gnu::always_inline]] inline bool require_safe_overlap(const Call& call, const Operand& target, const Operand& source,
                                                        const Extent& extent) {
    if (extent.count < 0 && (target.block_stride != 1 || source.block_stride != 1)) return false;
    const int64_t to = target.at.address, to_end = to + span_of(target, extent).bytes;
    const int64_t from = source.at.address, from_end = from + span_of(source, extent).bytes;
    if (to >= from_end || from >= to_end) return false;
    const bool same_size = size_of(target.type) == size_of(source.type);
    if (same_size ? to == from || to + kRepeatBytes <= from : to <= from && to_end <= from_end) return false;
    if (to == from && extent.count >= 0 && to_end <= to + kRepeatBytes) return true;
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

// In counter mode the whole repeats go first, and then what is left.
[[gnu::noinline]] void run_counted(const Call& call, Op op, const Extent& extent, Operand target, Operand first,
                                   Operand second, Scalar scalar) {
    const int64_t whole = extent.count / extent.lanes, left = extent.count % extent.lanes;
    if (whole) elementwise(call, op, leading_lanes(whole, extent.lanes), target, first, second, scalar);
    for (Operand* each : {&target, &first, &second}) each->at.address += whole * each->repeat_stride * kBlockBytes;
    if (Checker* checker = Core::current()->checker.get(); checker && whole && !target.repeat_stride)
        checker->barrier(Pipe::V);  // on the chip it is one instruction
    if (left) elementwise(call, op, leading_lanes(1, left), target, first, second, scalar);
}

[[gnu::noinline]] void follow_tags(const Core& core, const Chain::Stage& data, const Extent& extent,
                                   const std::array<const Operand*, 3>& operands) {
    const Chain::Stage stage = stage_for_tags(core, data);
    if (extent.count < 0) return run_masked(stage, extent, operands);
    stage.routine(stage.target.start, stage.first.start, stage.second.start, stage.scalar, extent.count);
}

[[gnu::noinline]] void run_from_copies(Core& core, const Chain::Stage& data) {
    core.chain.flush();
    const auto run = [](const Chain::Stage& stage) {
        uint8_t first[kRepeatBytes], second[kRepeatBytes];
        std::memcpy(first, stage.first.start, stage.count * stage.first.item_bytes);
        if (stage.second.start) std::memcpy(second, stage.second.start, stage.count * stage.second.item_bytes);
        stage.routine(stage.target.start, first, stage.second.start ? second : nullptr, stage.scalar, stage.count);
    };
    run(data);
    if (!core.checker) return;
    Chain::Stage plain = data;
    plain.op = traits_of(data.op).reads_target() ? data.op : Op::Copy;  // the copies have no data beside their tags
    run(stage_for_tags(core, plain));
}

inline void execute(Core& core, const Chain::Stage& stage, const Extent& extent,
                    const std::array<const Operand*, 3>& operands) {
    if (extent.count >= 0) return core.execute(stage);
    core.chain.flush();
    run_masked(stage, extent, operands);
}

[[gnu::noinline]] void saturate(Core& core, Op op, const Chain::Stream& result, const Operand& target,
                                const Extent& extent) {
    if (target.type != Type::F16 && target.type != Type::BF16) return;
    if (core.architecture().wide_vector_types) {
        const bool global = core.settings.controls(Settings::kGlobalSaturationBit);
        if (op != Op::Cast && (!global || target.type == Type::BF16)) return;
    }
    const Chain::Stage stage{saturation_routine(target.type), result, result, {}, {}, extent.count};
    execute(core, stage, extent, {&target, &target, &target});
}

}  // namespace

Extent Mask::extent(const Call& call, int repeats, int item_bytes, bool set_mask) const {
    MaskRegister& mask = mask_register();
    const int lanes = kRepeatBytes / item_bytes;
    require_range(call, "repeatTime", repeats, 0, 255);
    if (item_bytes == 1) fail(call, "for 8-bit types it has only the form with a count");
    if (set_mask && bits) {
        mask.words[0] = bits[0];
        mask.words[1] = lanes > 64 && !mask.counter ? bits[1] : 0;
    } else if (set_mask) {
        require_range(call, "mask", leading, 0, INT32_MAX);
        if (leading > lanes && !mask.counter)
            warn(call, "mask is %ld, and a repeat has only %d elements, which the chip then takes", leading, lanes);
        std::copy_n(leading_lanes(0, leading).mask, 2, mask.words);
        if (mask.counter) mask.words[0] = leading;
    }
    if (mask.counter) {
        require_range(call, "the count in the mask register", mask.words[0], 0, INT32_MAX);
        return {int64_t(mask.words[0]), 0, {}, lanes};
    }
    const Extent all = leading_lanes(repeats, lanes);
    return {-1, repeats, {mask.words[0] & all.mask[0], mask.words[1] & all.mask[1]}};
}

Span strided_span_of(const Operand& operand, const Extent& extent) {
    const int64_t item = size_of(operand.type);
    if (extent.count >= 0) {
        const int64_t lanes = extent.lanes;
        if (operand.block_stride == 1 && operand.repeat_stride * kBlockBytes == lanes * item) {
            return {extent.count * item};
        }
        return span_of(operand, leading_lanes(ceil_div(extent.count, lanes), std::min(extent.count, lanes)));
    }
    const int64_t last_lane =
        extent.mask[1] ? 127 - __builtin_clzll(extent.mask[1]) : 63 - __builtin_clzll(extent.mask[0]);
    const int64_t last_byte = last_lane * item, blocks_before = last_byte / kBlockBytes;
    const int64_t bytes = operand.block_stride
                              ? blocks_before * operand.block_stride * kBlockBytes + last_byte % kBlockBytes + item
                              : std::min(last_byte + item, kBlockBytes);
    return {bytes, extent.repeats, operand.repeat_stride * kBlockBytes, std::max(1, operand.block_stride)};
}

void elementwise(const Call& call, Op op, const Extent& extent, const Operand& target, const Operand& first,
                 const Operand& second, Scalar scalar) {
    if (extent.lanes) return run_counted(call, op, extent, target, first, second, scalar);
    Core& core = Core::begin(CallKind::Vector);
    const bool on_950 = core.architecture().wide_vector_types;
    if (extent.count >= 0 && !on_950) core.mask = {};  // as the vendor's count forms leave it
    if (!core.owns(call, target.at) || extent.empty()) return;
    bool widens_in_place = false;
    const auto stream = [&](const Operand& operand, Access access) __attribute__((always_inline)) -> Chain::Stream {
        if (operand.type == Type::Other) return {};
        if (operand.at.memory != Memory::UB) core.require_memory(call, "a vector operand", operand.at, Memory::UB);
        if (access == Access::Read) widens_in_place |= require_safe_overlap(call, target, operand, extent);
        return {core.check_access(call, Pipe::V, operand.at, span_of(operand, extent), access, kBlockBytes),
                size_of(operand.type)};
    };
    const Chain::Stream a = stream(first, Access::Read), b = stream(second, Access::Read);
    if (core.checker && traits_of(op).reads_target())
        core.check_access(call, Pipe::V, target.at, span_of(target, extent), Access::Read, kBlockBytes);
    const Chain::Stream result = stream(target, Access::Carry);
    const simd::Elementwise wide = on_950 ? wide_routine(op, target.type, first.type, scalar, core.settings) : nullptr;
    const simd::Elementwise routine = wide ? wide : routine_for(call, op, target.type, first.type, scalar);
    if (core.timer) {
        const int64_t widest = std::max(result.item_bytes, a.item_bytes);
        const int64_t repeats = extent.count < 0 ? extent.repeats : ceil_div(extent.count * widest, kRepeatBytes);
        const int64_t elements = extent.count < 0 ? repeats * (kRepeatBytes / widest) : extent.count;
        core.timer->time(call, timing::VectorWork{op, repeats, elements, target, first, second, extent.count >= 0});
    }
    if (!core.job->moves_data) return;
    Chain::Stage stage{routine, result, a, b, scalar, extent.count, false, op, target.type, first.type};
    if (widens_in_place) {
        run_from_copies(core, stage);
    } else {
        if (core.checker) follow_tags(core, stage, extent, {&target, &first, &second});
        if (wide) stage.op = Op::Copy;  // which keeps the chain from putting its own arithmetic in its place
        execute(core, stage, extent, {&target, &first, &second});
    }
    if (op == Op::Cast && on_950 ? saturates_floats(core) : !core.settings.controls(Settings::kKeepsInfinityBit))
        saturate(core, op, result, target, extent);
}

void broadcast_to_blocks(const Call& call, const Operand& target, const Local& source, int repeats) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, target.at) || !repeats) return;
    core.require_memory(call, "the source", source, Memory::UB);
    core.require_memory(call, "the target", target.at, Memory::UB);
    constexpr int64_t kBlocks = kRepeatBytes / kBlockBytes;
    const int64_t item = size_of(target.type), block_pitch = target.block_stride * kBlockBytes;
    const Span blocks{(kBlocks - 1) * block_pitch + kBlockBytes, repeats, target.repeat_stride * kBlockBytes,
                      std::max(1, target.block_stride)};
    const uint8_t* from =
        core.check_access(call, Pipe::V, source, {repeats * kBlocks * item}, Access::Read, kBlockBytes);
    uint8_t* to = core.check_access(call, Pipe::V, target.at, blocks, Access::Carry, kBlockBytes);
    if (core.timer)
        core.timer->time(call, timing::VectorWork{Op::Brcb, repeats, repeats * kBlocks, target, {source, target.type}});
    if (!core.job->moves_data) return;
    for (int64_t index = 0; index < repeats * kBlocks; ++index) {
        uint64_t word = 0;
        std::memcpy(&word, from + index * item, item);
        for (int64_t bits = 8 * item; bits < 64; bits *= 2) word |= word << bits;
        std::array<uint64_t, kBlockBytes / 8> block;
        block.fill(word);
        uint8_t* const place = to + index / kBlocks * blocks.pitch + index % kBlocks * block_pitch;
        std::memcpy(place, &block, kBlockBytes);
        if (core.checker) std::memset(core.tags(place), highest_tag(core.tags(from) + index * item, item), kBlockBytes);
    }
}

}  // namespace mhclab
