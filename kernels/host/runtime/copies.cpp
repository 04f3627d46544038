// Copies between global memory and a core, and within UB.
#include <algorithm>
#include <utility>

#include "../fractals.h"
#include "../lacking.h"
#include "core.h"

namespace mhclab {
namespace {

// An output larger than this would only push everything else out of the host's caches.
constexpr int64_t kUncachedFromBytes = 16 << 20;

void move_bursts(Core& core, uint8_t* target, uint8_t* source, Bursts b, bool past_cache = false) {
    if (b.target_pitch == b.bytes && b.source_pitch == b.bytes) b.bytes *= b.count, b.count = 1;
    const int item = b.bytes % b.item_bytes ? 1 : b.item_bytes;
    for (int64_t burst = 0; burst < b.count; ++burst, target += b.target_pitch, source += b.source_pitch) {
        core.execute({nullptr, {target, item}, {source, item}, {}, {}, b.bytes / item, past_cache});
    }
}

// Left of the data, and right of it up to the end of its last block. Without padding counts Atlas A2 ignores the value,
// and repeats the burst's first element.
void pad_bursts(const Core& core, uint8_t* target, const uint8_t* source, const Bursts& b, const Padding& padding,
                int64_t filled) {
    const bool counted =
        padding.left_bytes || padding.right_bytes || (padding.defined && core.architecture().looped_copies);
    for (int64_t burst = 0; burst < b.count; ++burst, target += b.target_pitch, source += b.source_pitch) {
        const auto* value = counted ? reinterpret_cast<const uint8_t*>(&padding.value) : source;
        for (int64_t at = 0; at < padding.left_bytes; ++at) target[at] = value[at % b.item_bytes];
        for (int64_t at = padding.left_bytes + b.bytes; at < filled; ++at) target[at] = value[at % b.item_bytes];
    }
}

void require_ub_or_l1(const Call& call, const Local& at) {
    if (at.memory != Memory::UB && at.memory != Memory::L1)
        fail(call, "it cannot copy between global memory and %s", name_of(at.memory));
}

// Each burst's tags come from global memory, and those of its padding from whether that has a value.
void tag_bursts(Core& core, Tag* tags, const GlobalSpan& from, const Bursts& b, const Padding& padding,
                int64_t filled) {
    for (int64_t burst = 0; burst < b.count; ++burst, tags += b.target_pitch) {
        if (filled > b.bytes) std::memset(tags, padding.defined ? kDefined : kNeverWritten, filled);
        core.checker->load(*from.buffer, from.address + burst * b.source_pitch, tags + padding.left_bytes, b.bytes);
    }
}

void copy_in(Core& core, const Call& call, const Local& target, const Global& source, const Bursts& b,
             Padding padding) {
    // What is padded is each burst, or in the compact mode all of them as one.
    const Bursts padded = padding.compact ? Bursts{1, b.count * b.bytes, 0, 0, b.item_bytes} : b;
    const int64_t filled = round_up(padding.left_bytes + padded.bytes + padding.right_bytes, kBlockBytes);
    uint8_t* to = core.check_access(call, Pipe::MTE2, target, {filled, padded.count, padded.target_pitch},
                                    Access::Carry, kBlockBytes);
    const GlobalSpan from =
        core.check_access(call, Pipe::MTE2, source, {b.bytes, b.count, b.source_pitch}, Access::Read, b.item_bytes);
    if (core.timer)
        core.time_in_turn(call, timing::CopyWork{Pipe::MTE2, target, b.target_pitch, from.transfer, b.whole_blocks});
    if (!from.data) return;  // small inputs stay real even when only the time is wanted
    if (!padding.defined && core.settings.pad_value_set)
        padding.defined = true, padding.value = core.settings.pad_value;
    if (core.checker) {
        if (padding.compact) std::memset(core.tags(to), padding.defined ? kDefined : kNeverWritten, filled);
        tag_bursts(core, core.tags(to), from, b, padding, padding.compact ? b.bytes : filled);
    }
    const bool uncounted = !padding.left_bytes && !padding.right_bytes;
    if (filled > padded.bytes && (padding.defined || (uncounted && core.job->user_kernel))) {
        core.chain.flush();
        pad_bursts(core, to, from.data, padded, padding, filled);
    }
    move_bursts(core, to + padding.left_bytes, from.data, b);
    for (int64_t burst = 0; core.checker && !padding.defined && filled > padded.bytes && burst < padded.count; ++burst)
        core.checker->left_undefined({target.address + burst * padded.target_pitch, 0, target.memory}, filled);
}

void copy_out(Core& core, const Call& call, const Global& target, const Local& source, const Bursts& b) {
    uint8_t* from =
        core.check_access(call, Pipe::MTE3, source, {b.bytes, b.count, b.source_pitch}, Access::Read, kBlockBytes);
    const bool atomic = core.settings.atomic != Atomic::None;
    const GlobalSpan to = core.check_access(call, Pipe::MTE3, target, {b.bytes, b.count, b.target_pitch},
                                            atomic ? Access::Commute : Access::Carry, b.item_bytes);
    if (core.timer)
        core.time_in_turn(call,
                          timing::CopyWork{Pipe::MTE3, source, b.source_pitch, to.transfer, b.whole_blocks, atomic});
    if (!core.job->moves_data) return;
    if (!atomic && !core.checker && !to.past_end)
        return move_bursts(core, to.data, from, b, to.buffer->bytes >= kUncachedFromBytes);
    core.chain.flush();
    for (int64_t burst = 0; burst < b.count; ++burst, from += b.source_pitch) {
        store(core, call, to, burst * b.target_pitch, from, core.tags(from), b.bytes, b.whole_blocks);
    }
}

// Calls `copy(target, source, bursts)` for each turn of the loops of SetLoopModePara. The inner one takes a single
// burst as the rows of one copy.
template <class Target, class Source, class Copy>
void in_loops(Settings::CopyLoops loops, const Target& target, const Source& source, Bursts b, const Copy& copy) {
    if (b.count == 1 && loops.counts[0] > 1) {
        b.count = std::exchange(loops.counts[0], 1);
        b.target_pitch = loops.target_strides[0], b.source_pitch = loops.source_strides[0];
    }
    for (int64_t outer = 0; outer < loops.counts[1]; ++outer) {
        for (int64_t inner = 0; inner < loops.counts[0]; ++inner) {
            Target to = target;
            Source from = source;
            to.address += outer * loops.target_strides[1] + inner * loops.target_strides[0];
            from.address += outer * loops.source_strides[1] + inner * loops.source_strides[0];
            copy(to, from, b);
        }
    }
}

bool is_looped(const Settings::CopyLoops& loops, const Local& at) {
    return (loops.counts[0] != 1 || loops.counts[1] != 1) && at.memory == Memory::UB;
}

}  // namespace

void copy(const Call& call, const Local& target, const Global& source, const Bursts& given, Padding padding) {
    Core& core = Core::begin(CallKind::Copy);
    Bursts b = given;
    padding.compact &= b.count > 1;
    if (padding.compact) b.target_pitch = b.bytes;
    if (core.cube_copier && target.memory == Memory::L1) return core.cube_copier->copy(call, target, source, b);
    if (!core.owns(call, target) || !b.count || !b.bytes) return;
    if (is_cube_input(target.memory))
        require_feature(call, core.architecture().gm_to_l0, "path from global memory to L0A or L0B",
                        core.architecture());
    if (b.bytes != kFractalBytes || !is_cube_input(target.memory)) require_ub_or_l1(call, target);
    if (!is_looped(core.settings.inward_loops, target)) return copy_in(core, call, target, source, b, padding);
    in_loops(
        core.settings.inward_loops, target, source, b,
        [&](const Local& to, const Global& from, const Bursts& each) { copy_in(core, call, to, from, each, padding); });
}

void copy(const Call& call, const Global& target, const Local& source, const Bursts& b) {
    Core& core = Core::begin(CallKind::Copy);
    if (!core.owns(call, source) || !b.count || !b.bytes) return;
    require_ub_or_l1(call, source);
    if (source.memory == Memory::L1)
        require_feature(call, core.architecture().l1_to_gm, "path from L1 to global memory", core.architecture());
    if (!is_looped(core.settings.outward_loops, source)) return copy_out(core, call, target, source, b);
    in_loops(core.settings.outward_loops, target, source, b,
             [&](const Global& to, const Local& from, const Bursts& each) { copy_out(core, call, to, from, each); });
}

void copy(const Call& call, const Local& target, const Local& source, const Bursts& b) {
    const Core& issuer = *Core::current();
    const bool for_matmul = issuer.cube_copier && target.memory == Memory::L1;
    if (!for_matmul && target.memory != source.memory && issuer.architecture().ub_to_l1)
        return copy_between_cores(call, target, source, b);
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (for_matmul) return core.cube_copier->copy(call, target, source, b);
    if (!core.owns(call, source) || !b.count || !b.bytes) return;
    core.require_memory(call, "the source", source, Memory::UB);
    core.require_memory(call, "the target", target, Memory::UB);
    const uint8_t* from =
        core.check_access(call, Pipe::V, source, {b.bytes, b.count, b.source_pitch}, Access::Read, kBlockBytes);
    uint8_t* to =
        core.check_access(call, Pipe::V, target, {b.bytes, b.count, b.target_pitch}, Access::Carry, kBlockBytes);
    if (core.timer) {
        const int64_t repeats = b.count * ceil_div(b.bytes, kRepeatBytes);
        core.timer->time(call, timing::VectorWork{
                                   Op::CopyBlocks, repeats, b.count * b.bytes, {target, Type::U8}, {source, Type::U8}});
    }
    if (!core.job->moves_data) return;
    for (int64_t burst = 0; burst < b.count; ++burst, to += b.target_pitch, from += b.source_pitch) {
        std::memmove(to, from, b.bytes);
        if (core.checker) std::memmove(core.tags(to), core.tags(from), b.bytes);
    }
}

void copy_nd2nz(const Call& call, const Local& target, const Global& source, const Nd2Nz& f) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    if (core.cube_copier && target.memory == Memory::L1) return core.cube_copier->copy(call, target, source, f);
    if (!core.owns(call, target) || !f.rows || !f.row_bytes) return;
    require_ub_or_l1(call, target);
    const int64_t whole_blocks = f.row_bytes / kBlockBytes, tail_bytes = f.row_bytes % kBlockBytes;
    const Span columns{(f.rows - 1) * f.target_row_pitch + kBlockBytes, whole_blocks + !!tail_bytes,
                       f.target_block_pitch, std::max<int64_t>(1, f.target_row_pitch / kBlockBytes)};
    uint8_t* to = core.check_access(call, Pipe::MTE2, target, columns, Access::Write, kBlockBytes);
    GlobalSpan from =
        core.check_access(call, Pipe::MTE2, source, {f.row_bytes, f.rows, f.source_pitch}, Access::Read, f.item_bytes);
    from.transfer.by_rows = true;
    if (core.checker && core.architecture().l0a_holds_nz) core.checker->origins.copied(target, f);
    if (core.timer) core.time_in_turn(call, timing::CopyWork{Pipe::MTE2, target, f.target_row_pitch, from.transfer});
    if (!core.job->moves_data) return;
    for (int64_t row = 0; core.checker && (from.buffer->scratch || from.past_end) && row < f.rows; ++row) {
        for (int64_t at = 0; at < f.row_bytes; at += kBlockBytes) {
            Tag* tags = core.tags(to) + at / kBlockBytes * f.target_block_pitch + row * f.target_row_pitch;
            core.checker->load(*from.buffer, from.address + row * f.source_pitch + at, tags,
                               std::min(kBlockBytes, f.row_bytes - at));
        }
    }

    // A few rows at a time: the next are prefetched meanwhile, and the writes to one column are adjacent.
    constexpr int64_t kRowsAtOnce = 8, kHostLine = 64;
    for (int64_t first = 0; first < f.rows; first += kRowsAtOnce) {
        const int64_t last = std::min(first + kRowsAtOnce, f.rows), ahead = kRowsAtOnce * f.source_pitch;
        for (int64_t block = 0; block < columns.rows; ++block) {
            for (int64_t row = first; row < last; ++row) {
                const uint8_t* in = from.data + row * f.source_pitch + block * kBlockBytes;
                uint8_t* out = to + block * f.target_block_pitch + row * f.target_row_pitch;
                if (block * kBlockBytes % kHostLine == 0) __builtin_prefetch(in + ahead, 0, 2);
                if (block < whole_blocks) {
                    std::memcpy(out, in, kBlockBytes);
                } else {
                    std::memset(out, 0, kBlockBytes);
                    std::memcpy(out, in, tail_bytes);
                }
            }
        }
    }
}

}  // namespace mhclab
