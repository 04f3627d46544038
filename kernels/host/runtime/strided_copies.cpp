#include "../strided_copies.h"

#include <algorithm>

#include "core.h"

namespace mhclab {
namespace {

using Axis = StridedCopy::Axis;

int64_t padded_size(const Axis& axis) { return axis.left + axis.size + axis.right; }

// The places that a copy touches on one side: a span, at each step of the loops around it.
class Footprint {
  public:
    struct Loop {
        int64_t count, pitch;
    };

    Footprint(std::vector<Loop> loops, int item_bytes) : span{item_bytes} {
        std::sort(loops.begin(), loops.end(), [](const Loop& a, const Loop& b) { return a.pitch < b.pitch; });
        for (const Loop& loop : loops) {
            if (loop.count == 1 || !loop.pitch) continue;
            if (span.rows == 1 && loop.pitch <= span.bytes) {
                span.bytes += (loop.count - 1) * loop.pitch;
            } else if (span.rows == 1) {
                span.rows = loop.count, span.pitch = loop.pitch;
            } else if (outer.empty() && loop.pitch == span.rows * span.pitch) {
                span.rows *= loop.count;
            } else {
                outer.push_back(loop);
            }
        }
    }

    int64_t spans() const {
        int64_t count = 1;
        for (const Loop& loop : outer) count *= loop.count;
        return count;
    }
    int64_t offset_of(int64_t index) const {
        int64_t offset = 0;
        for (const Loop& loop : outer) offset += index % loop.count * loop.pitch, index /= loop.count;
        return offset;
    }

    Span span;

  private:
    std::vector<Loop> outer;
};

// Returns how many elements it writes.
int64_t require_limits(const Core& core, const Call& call, const StridedCopy& copy) {
    constexpr int64_t kMostIn20Bits = (1 << 20) - 1, kMostIn40Bits = (int64_t(1) << 40) - 1;
    int64_t elements = 1;
    for (const Axis& axis : copy.axes) {
        require_range(call, "loopSize", axis.size, 1, kMostIn20Bits);
        require_range(call, "the padding of an axis", std::max(axis.left, axis.right), 0, 255);
        if (axis.size > 1) require_range(call, "loopSrcStride", axis.source_stride, 0, kMostIn40Bits / (axis.size - 1));
        if (padded_size(axis) > 1) require_range(call, "loopDstStride", axis.target_stride, 0, kMostIn20Bits);
        if ((elements *= padded_size(axis)) * copy.item_bytes > core.capacity(Memory::UB))
            fail(call, "buffer overflow: it writes more bytes than the %ld of UB", core.capacity(Memory::UB));
        if (copy.item_bytes == 8 && padded_size(axis) > axis.size && (copy.pads_with_nearest || copy.padding_value))
            fail(call, "it pads 64-bit types only with the constant 0");
    }
    return elements;
}

// Calls `visit(target, source, count)` for runs of adjacent elements, by their offsets in bytes. The source of
// constant padding is negative.
template <class Visit>
void each_run(const StridedCopy& copy, int number, int64_t target, int64_t source, const Visit& visit) {
    const Axis& axis = copy.axes[number];
    const bool adjacent = !number && axis.source_stride == 1 && axis.target_stride == 1;
    for (int64_t index = -axis.left; index < axis.size + axis.right;) {
        const int64_t nearest = std::clamp<int64_t>(index, 0, axis.size - 1);
        const bool constant = source < 0 || (nearest != index && !copy.pads_with_nearest);
        const int64_t to = target + (index + axis.left) * axis.target_stride * copy.item_bytes;
        const int64_t from = constant ? -1 : source + nearest * axis.source_stride * copy.item_bytes;
        const int64_t count = adjacent && !index && !constant ? axis.size : 1;
        number ? each_run(copy, number - 1, to, from, visit) : visit(to, from, count);
        index += count;
    }
}

uint8_t* check_target(Core& core, const Call& call, const Local& target, const Footprint& written, int item_bytes) {
    // Copies may fill alternate parts of a block, and the checks follow only whole ones.
    const bool whole_blocks =
        written.spans() == 1 && written.span.rows == 1 && (target.address | written.span.bytes) % kBlockBytes == 0;
    for (int64_t index = 0; index < written.spans(); ++index) {
        if (core.checker && !whole_blocks) core.checker->barrier(Pipe::MTE2);
        Local at = target;
        at.address += written.offset_of(index);
        core.check_access(call, Pipe::MTE2, at, written.span, Access::Carry, item_bytes);
    }
    return core.start_of(Memory::UB) + target.address;
}

// The chip reads through a cache, so each byte is timed once, in the order of its address.
GlobalSpan check_and_time_source(Core& core, const Call& call, const Local& target, const Global& source,
                                 const Footprint& read, int item_bytes) {
    GlobalSpan first{};
    for (int64_t index = 0; index < read.spans(); ++index) {
        Global at = source;
        at.address += read.offset_of(index);
        const GlobalSpan from = core.check_access(call, Pipe::MTE2, at, read.span, Access::Read, item_bytes);
        if (from.past_end && read.spans() > 1)
            fail(call, "out of range: it reads %ld bytes past the end of argument %d", from.past_end,
                 from.buffer->position);
        if (core.timer) core.time_in_turn(call, timing::CopyWork{Pipe::MTE2, target, read.span.bytes, from.transfer});
        if (!index) first = from;
    }
    return first;
}

}  // namespace

void copy_strided(const Call& call, const Local& target, const Global& source, const StridedCopy& copy) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    const bool empty = std::any_of(copy.axes, copy.axes + kMostCopyAxes, [](const Axis& axis) { return !axis.size; });
    if (!core.owns(call, target) || empty) return;
    core.require_memory(call, "the target", target, Memory::UB);
    const int item = copy.item_bytes;
    const int64_t written_bytes = require_limits(core, call, copy) * item;
    std::vector<Footprint::Loop> target_loops, source_loops;
    for (const Axis& axis : copy.axes) {
        target_loops.push_back({padded_size(axis), axis.target_stride * item});
        source_loops.push_back({axis.size, axis.size > 1 ? axis.source_stride * item : 0});
    }
    const Footprint read(source_loops, item);
    uint8_t* const to = check_target(core, call, target, Footprint(target_loops, item), item);
    const GlobalSpan from = check_and_time_source(core, call, target, source, read, item);
    const int64_t repeated_bytes = written_bytes - read.spans() * read.span.rows * read.span.bytes;
    if (core.timer && repeated_bytes > 0)
        core.timer->time(call, timing::LocalWork{Pipe::MTE2, Memory::None, Memory::UB, 1, repeated_bytes});
    if (!from.data) return;
    each_run(copy, kMostCopyAxes - 1, 0, 0, [&](int64_t at, int64_t offset, int64_t count) {
        std::memcpy(to + at, offset < 0 ? static_cast<const void*>(&copy.padding_value) : from.data + offset,
                    count * item);
        if (!core.checker) return;
        if (offset < 0) return void(std::memset(core.tags(to + at), kDefined, item));
        core.checker->load(*from.buffer, from.address + offset, core.tags(to + at), count * item);
    });
}

void set_copy_loops(const Call& call, bool inwards, const Settings::CopyLoops& loops) {
    constexpr int64_t kMostIn21Bits = (1 << 21) - 1, kMostIn40Bits = (int64_t(1) << 40) - 1;
    for (int loop = 0; loop < 2; ++loop) {
        require_range(call, "a loop's size", loops.counts[loop], 0, kMostIn21Bits);
        if (loops.counts[loop] < 2) continue;
        const int64_t in_ub = (inwards ? loops.target_strides : loops.source_strides)[loop];
        const int64_t in_global = (inwards ? loops.source_strides : loops.target_strides)[loop];
        require_range(call, "a loop's stride in global memory", in_global, 0, kMostIn40Bits);
        require_range(call, "a loop's stride in UB", in_ub, 0, kMostIn21Bits);
        if (in_ub % kBlockBytes) fail(call, "misaligned: a loop's stride in UB is %ld, no multiple of 32 bytes", in_ub);
    }
    (inwards ? settings().inward_loops : settings().outward_loops) = loops;
}

}  // namespace mhclab
