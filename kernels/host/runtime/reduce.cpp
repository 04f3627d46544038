// Reductions.
#include <algorithm>
#include <cmath>

#include "../reductions.h"
#include "integer_reductions.h"

namespace mhclab {
namespace {

using Lanes = unsigned __int128;  // one bit for each element of a repeat

constexpr int kBlocks = kRepeatBytes / kBlockBytes;

Lanes leading(int64_t count) { return count >= 128 ? ~Lanes(0) : (Lanes(1) << count) - 1; }

// The repeats of a source. Elements that are masked out read as a value that changes no result.
struct Repeats {
    Repeats(Core& core, const Call& call, Op op, const Extent& extent, const Operand& source)
        : op(op), source(source), item(size_of(source.type)), lanes(kRepeatBytes / item) {
        core.require_memory(call, "the source", source.at, Memory::UB);
        const bool by_count = extent.count >= 0;
        count = by_count ? ceil_div(extent.count, lanes) : extent.repeats;
        mask = by_count ? leading(lanes) : Lanes(extent.mask[1]) << 64 | extent.mask[0];
        last_mask = by_count ? leading(extent.count - (count - 1) * lanes) : mask;
        start = core.check_access(call, Pipe::V, source.at, span_of(source, extent), Access::Read, kBlockBytes);
        const float nothing = op == Op::Add ? -0.0f : op == Op::Max ? -INFINITY : INFINITY;
        neutral = item == 4 ? bit_cast<uint32_t>(nothing) : half(nothing).bits;
    }

    bool dense() const {
        return last_mask == leading(lanes) && source.block_stride == 1 && source.repeat_stride == kBlocks;
    }
    Lanes mask_of(int64_t repeat) const { return repeat + 1 == count ? last_mask : mask; }

    void gather(int64_t repeat, uint8_t* to) const {
        const int in_block = lanes / kBlocks;
        for (int block = 0; block < kBlocks; ++block, to += kBlockBytes) {
            const unsigned whole = (1u << in_block) - 1, bits = mask_of(repeat) >> block * in_block & whole;
            const int64_t from = (repeat * source.repeat_stride + block * source.block_stride) * kBlockBytes;
            if (bits == whole) {
                std::memcpy(to, start + from, kBlockBytes);
                continue;
            }
            for (int lane = 0; lane < in_block; ++lane) {
                const void* value = bits >> lane & 1 ? start + from + lane * item : static_cast<const void*>(&neutral);
                item == 4 ? std::memcpy(to + lane * 4, value, 4) : std::memcpy(to + lane * 2, value, 2);
            }
        }
    }

    // The worst tag among the elements that the mask lets in, of `size` lanes from `first` on.
    Tag tag(const Core& core, int64_t repeat, int first, int size) const {
        Tag found = kDefined;
        for (int lane = first; lane < first + size; ++lane) {
            const int64_t block = repeat * source.repeat_stride + lane * item / kBlockBytes * source.block_stride;
            const Tag* tags = core.tags(start) + block * kBlockBytes + lane * item % kBlockBytes;
            if (mask_of(repeat) >> lane & 1) found = std::max(found, highest_tag(tags, item));
        }
        return found;
    }

    float value(const uint8_t* at) const {
        uint32_t bits = 0;
        std::memcpy(&bits, at, item);
        return item == 4 ? bit_cast<float>(bits) : HalfFormat::widen(bits);
    }

    // Writes the repeat's results, and returns the first lane that holds the first of them.
    uint32_t fold(int64_t repeat, Group group, uint8_t* results, bool with_index) const {
        uint8_t elements[kRepeatBytes];
        gather(repeat, elements);
        simd::routines().fold(op, source.type, group, results, elements, 1);
        for (int lane = 0; with_index && lane < lanes; ++lane) {
            const float element = value(elements + lane * item);
            if (mask_of(repeat) >> lane & 1 && (element == value(results) || element != element)) return lane;
        }
        return 0;
    }

    // The first maximum or minimum of all the repeats.
    Extreme extreme() const {
        Extreme found{};
        float best = 0;
        for (int64_t repeat = 0; repeat < count; ++repeat) {
            uint8_t result[4] = {};
            fold(repeat, Group::Repeat, result, false);
            if (repeat && !replaces(value(result), best)) continue;
            best = value(result);
            found.index = repeat * lanes + fold(repeat, Group::Repeat, result, true);
            std::memcpy(&found.bits, result, sizeof result);
        }
        return found;
    }
    bool replaces(float value, float best) const {
        return best == best && !(op == Op::Max ? value <= best : value >= best);
    }

    const Op op;
    const Operand& source;
    const int item, lanes;
    int64_t count;
    Lanes mask, last_mask;
    const uint8_t* start;
    uint32_t neutral;
};

bool is_real(Type type) { return type == Type::F32 || type == Type::F16; }

}  // namespace

Op instruction_of(Op op, Group group) {
    if (group == Group::Pair) return Op::PairSum;
    if (group == Group::Block) return op == Op::Add ? Op::BlockSum : op == Op::Max ? Op::BlockMax : Op::BlockMin;
    return op == Op::Add ? Op::RepeatSum : op == Op::Max ? Op::RepeatMax : Op::RepeatMin;
}

void reduce(const Call& call, const Reduction& r, const Extent& extent, const Local& target, const Operand& source) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, target) || extent.empty()) return;
    core.require_memory(call, "the target", target, Memory::UB);
    require_range(call, "dstRepStride", r.target_stride, 0, 65535);
    if (!is_real(source.type)) {
        if (r.group != Group::Repeat) fail(call, "it takes only half and float");
        return reduce_integers(core, call, r, false, extent, target, source);
    }
    const Repeats repeats(core, call, r.op, extent, source);
    const int item = repeats.item;
    const int size = r.group == Group::Pair ? 2 : r.group == Group::Block ? repeats.lanes / kBlocks : repeats.lanes;
    const int result_bytes = r.report == ReduceOutput::Value ? item : r.report == ReduceOutput::Index ? 4 : 2 * item;
    const int64_t unit = repeats.lanes / size * result_bytes;
    // A group that is masked out altogether leaves its place in the target as it was. But of blocks the 950 writes all.
    const bool writes_all = r.group == Group::Block && core.architecture().wide_vector_types;
    const auto writes = [&](int64_t repeat, int group) {
        return writes_all || (repeats.mask_of(repeat) >> group * size & leading(size));
    };
    int groups = repeats.lanes / size;
    while (groups > 1 && !writes_all && !(repeats.mask_of(0) >> (groups - 1) * size)) --groups;
    const Span span{groups * result_bytes, repeats.count, r.target_stride * unit};
    uint8_t* to = core.check_access(call, Pipe::V, target, span, Access::Carry, std::min(unit, kBlockBytes));
    if (core.timer) {
        core.timer->time(call, timing::VectorWork{instruction_of(r.op, r.group),
                                                  repeats.count,
                                                  repeats.count * repeats.lanes,
                                                  {target, source.type},
                                                  source});
    }
    if (!core.job->moves_data) return;
    for (int64_t repeat = 0; core.checker && repeat < repeats.count; ++repeat) {
        for (int group = 0; group < groups; ++group) {
            if (!writes(repeat, group)) continue;
            Tag* tags = core.tags(to) + repeat * span.pitch + group * result_bytes;
            std::memset(tags, repeats.tag(core, repeat, group * size, size), result_bytes);
        }
    }
    if (core.job->user_kernel && r.group == Group::Repeat && r.op != Op::Add) core.last_extreme = repeats.extreme();
    if (repeats.dense() && r.report == ReduceOutput::Value && r.target_stride == 1) {
        return simd::routines().fold(r.op, source.type, r.group, to, repeats.start, repeats.count);
    }
    for (int64_t repeat = 0; repeat < repeats.count; ++repeat, to += span.pitch) {
        uint8_t results[kRepeatBytes / 2];
        const uint32_t index = repeats.fold(repeat, r.group, results, r.report != ReduceOutput::Value);
        if (r.report == ReduceOutput::Index) {
            std::memcpy(to, &index, sizeof index);
        } else if (r.report != ReduceOutput::Value) {
            const bool value_first = r.report == ReduceOutput::ValueAndIndex;
            std::memcpy(value_first ? to : to + item, results, item);
            std::memcpy(value_first ? to + item : to, &index, item);
        } else {
            for (int group = 0; group < groups; ++group) {
                if (writes(repeat, group)) std::memcpy(to + group * item, results + group * item, item);
            }
        }
    }
}

// The vendor's first reduces each repeat into the scratch, and then those results. Only ReduceSum by count needs none:
// it adds the repeats' sums one by one.
void reduce_all(const Call& call, Op op, const Extent& extent, const Local& target, const Operand& source,
                const Local& scratch, bool with_index) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, target) || extent.empty()) return;
    core.require_memory(call, "the target", target, Memory::UB);
    if (!is_real(source.type)) {
        const ReduceOutput report = with_index ? ReduceOutput::ValueAndIndex : ReduceOutput::Value;
        return reduce_integers(core, call, {op, Group::Repeat, report}, true, extent, target, source);
    }
    const bool in_registers = core.architecture().vector_register_bytes;  // so it needs no scratch and no scalar
    const Repeats repeats(core, call, op, extent, source);
    const int64_t item = repeats.item, result_bytes = with_index ? 2 * item : item;
    const bool one_by_one = op == Op::Add && extent.count >= 0;
    int64_t scratch_bytes = 0, passes = repeats.count;
    int levels = 1;
    for (int64_t results = repeats.count; !one_by_one;) {
        const int64_t bytes = results * item * (op == Op::Add ? 1 : 2);
        if (!in_registers && (with_index || !scratch_bytes)) scratch_bytes += round_up(bytes, kBlockBytes);
        if (results == 1) break;
        passes += results = ceil_div(bytes, kRepeatBytes);
        ++levels;
    }
    if (scratch_bytes) core.require_memory(call, "sharedTmpBuffer", scratch, Memory::UB);
    uint8_t* overwritten = scratch_bytes
                               ? core.check_access(call, Pipe::V, scratch, {scratch_bytes}, Access::Carry, kBlockBytes)
                               : nullptr;
    uint8_t* to = core.check_access(call, Pipe::V, target, {result_bytes}, Access::Carry, result_bytes);
    if (core.checker && !in_registers && (one_by_one || with_index || !core.job->auto_sync))
        core.checker->scalar_waits_for(Pipe::V);
    if (core.timer) {
        core.timer->time(call, timing::VectorWork{instruction_of(op, Group::Repeat),
                                                  passes,
                                                  passes * repeats.lanes,
                                                  {target, source.type},
                                                  source,
                                                  {},
                                                  extent.count >= 0,
                                                  !in_registers && (one_by_one || with_index),
                                                  levels});
    }
    if (!core.job->moves_data) return;

    std::vector<float> values(repeats.count);
    uint32_t index = 0;
    float best = 0;
    Tag tag = kDefined;
    for (int64_t repeat = 0; repeat < repeats.count; ++repeat) {
        uint8_t result[4];
        if (core.checker) tag = std::max(tag, repeats.tag(core, repeat, 0, repeats.lanes));
        const uint32_t lane = repeats.fold(repeat, Group::Repeat, result, with_index);
        const float value = values[repeat] = repeats.value(result);
        if (!repeat || repeats.replaces(value, best)) {
            best = value;
            index = repeat * source.repeat_stride * kBlockBytes / item + lane;
        }
    }
    if (op == Op::Add) {
        const auto add = [&](float a, float b) { return item == 4 ? a + b : float(half(a + b)); };
        const size_t tree = one_by_one ? 1 : repeats.lanes;
        for (size_t step = 1; step < tree; step *= 2) {
            for (size_t at = 0; at + step < values.size(); at += 2 * step)
                values[at] = add(values[at], values[at + step]);
        }
        best = values[0];
        for (size_t at = tree; at < values.size(); at += tree) best = add(best, values[at]);
    }
    if (overwritten) std::memset(overwritten, 0xff, scratch_bytes);
    if (overwritten && core.checker) std::memset(core.tags(overwritten), kNeverWritten, scratch_bytes);
    if (core.checker) std::memset(core.tags(to), tag, result_bytes);
    const uint32_t bits = item == 4 ? bit_cast<uint32_t>(best) : half(best).bits;
    std::memcpy(to, &bits, item);
    if (with_index) std::memcpy(to + item, &index, item);
    if (one_by_one) core.last_sum = bits;
    if (op != Op::Add) core.last_extreme = {bits, index};
}

uint32_t last_sum() {
    const Core& core = Core::begin(CallKind::Register);
    core.require_data();
    return core.last_sum;
}

Extreme last_extreme() {
    const Core& core = Core::begin(CallKind::Register);
    core.require_data();
    return core.last_extreme;
}

}  // namespace mhclab
