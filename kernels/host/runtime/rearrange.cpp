// Vector instructions that move elements to other places.
#include "../selections.h"
#include "arithmetic.h"
#include "vector_loop.h"

namespace mhclab {
namespace {

void move(const Core& core, uint8_t* target, const uint8_t* source, int64_t bytes) {
    std::memmove(target, source, bytes);
    if (core.checker) std::memmove(core.tags(target), core.tags(source), bytes);
}

}  // namespace

void create_indices(const Call& call, const Extent& extent, const Operand& target, Scalar first) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, target.at) || extent.empty()) return;
    const VectorLoop loop(core, call, extent, size_of(target.type));
    const auto to = loop.check_access(target, Access::Write);
    if (core.checker) core.checker->barrier(Pipe::V);  // the vendor's has several
    loop.time(Op::CreateIndices, target);
    if (!core.job->moves_data) return;
    loop.each([&](int64_t repeat, int64_t lane) {
        const int64_t index = repeat * loop.lanes + lane;
        const uint64_t bits = target.type == Type::F32   ? bit_cast<uint32_t>(first.real + index)
                              : target.type == Type::F16 ? half(first.real + index).bits
                                                         : uint64_t(first.wide) + index;
        std::memcpy(to(repeat, lane), &bits, to.item);
    });
}

void gather(const Call& call, const Extent& extent, const Operand& target, const Local& source, const Local& offsets,
            bool blocks) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, target.at) || extent.empty()) return;
    const int64_t item = size_of(target.type), unit = blocks ? kBlockBytes : item;
    const VectorLoop loop(core, call, extent, item);
    const uint8_t* list = loop.check_access(offsets, {loop.elements() * item / unit * 4}, Access::Read);
    const auto to = loop.check_access(target, Access::Carry);
    loop.time(blocks ? Op::GatherBlocks : Op::Gather, target, {offsets, Type::U32});
    if (!core.job->moves_data) return;
    loop.each([&](int64_t repeat, int64_t lane) {
        if (lane * item % unit) return;
        const uint8_t* entry = list + (repeat * loop.lanes + lane) * item / unit * 4;
        if (core.checker) core.checker->require_defined(call, tag_of(core, entry, 4), "becomes an address");
        Local at = source;
        at.address += uint32_t(int32_t(number_at(entry, Type::I32)));
        move(core, to(repeat, lane), loop.check_access(at, {unit}, Access::Read, unit), unit);
    });
}

void scatter(const Call& call, const Extent& extent, const Local& target, const Operand& source, const Local& offsets) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, target) || extent.empty()) return;
    const int64_t item = size_of(source.type);
    const VectorLoop loop(core, call, extent, item);
    const uint8_t* list = loop.check_access(offsets, {loop.elements() * 4}, Access::Read);
    const auto from = loop.check_access(source, Access::Read);
    loop.time(Op::Scatter, {target, source.type}, source, {offsets, Type::U32});
    if (!core.job->moves_data) return;
    loop.each([&](int64_t repeat, int64_t lane) {
        const uint8_t* entry = list + (repeat * loop.lanes + lane) * 4;
        if (core.checker) core.checker->require_defined(call, tag_of(core, entry, 4), "becomes an address");
        Local at = target;
        at.address += element<uint32_t>(entry, 0);
        move(core, loop.check_access(at, {item}, Access::Carry, item), from(repeat, lane), item);
    });
}

void interleave(const Call& call, const Interleaving& work) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, work.targets[0]) || !work.count) return;
    const int64_t item = size_of(work.type), count = work.count, bytes = count * item;
    const VectorLoop loop(core, call, {2 * count}, item);
    const bool one_source = work.sources[1].memory == Memory::None;
    const uint8_t* first = loop.check_access(work.sources[0], {one_source ? 2 * bytes : bytes}, Access::Read);
    const uint8_t* from[] = {first,
                             one_source ? first + bytes : loop.check_access(work.sources[1], {bytes}, Access::Read)};
    uint8_t* to[2];
    for (int side = 0; side < 2; ++side) {
        to[side] = loop.check_access(work.targets[side], {bytes}, Access::Carry);
        for (const uint8_t* source : from) {
            if (source < to[side] + bytes && to[side] < source + bytes && bytes > kRepeatBytes)
                fail(call, "a target overlaps a source");
        }
    }
    loop.time(Op::Interleave, {work.targets[0], work.type}, {work.sources[0], work.type});
    if (!core.job->moves_data) return;
    const auto arrange = [&](const auto& plane) {
        std::vector<uint8_t> before(plane(from[0]), plane(from[0]) + bytes);  // one repeat may be in place
        before.insert(before.end(), plane(from[1]), plane(from[1]) + bytes);
        for (int64_t mixed = 0; mixed < 2 * count; ++mixed) {
            const int64_t apart = mixed % 2 * count + mixed / 2, target = work.apart ? apart : mixed;
            std::memcpy(plane(to[target >= count]) + target % count * item,
                        &before[(work.apart ? mixed : apart) * item], item);
        }
    };
    arrange([](const uint8_t* data) { return const_cast<uint8_t*>(data); });
    if (core.checker) arrange([&](const uint8_t* data) { return core.tags(data); });
}

void quantise_halves(const Call& call, const Quantisation& q, const Extent& extent, const Operand& target,
                     const Operand& source) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, target.at) || extent.empty()) return;
    constexpr int64_t kInBlock = kBlockBytes / 2;
    const VectorLoop loop(core, call, extent, 2);
    const uint8_t* scales =
        q.scales.memory == Memory::None ? nullptr : loop.check_access(q.scales, {kInBlock * 8}, Access::Read);
    const auto from = loop.check_access(source, Access::Read), to = loop.check_access(target, Access::Carry);
    loop.time(Op::Quantise, target, source);
    if (!core.job->moves_data) return;
    std::array<uint8_t, kBlockBytes> block;  // it may be in place
    std::array<Tag, kBlockBytes> block_tags{};
    const uint8_t* copied = nullptr;
    loop.each([&](int64_t repeat, int64_t lane) {
        const int64_t within = lane % kInBlock;
        if (const uint8_t* first = from(repeat, lane - within); first != copied) {
            std::memcpy(block.data(), copied = first, kBlockBytes);
            if (core.checker) std::memcpy(block_tags.data(), core.tags(first), kBlockBytes);
        }
        uint64_t packed = q.scale;
        int16_t value;
        if (scales) std::memcpy(&packed, scales + within * sizeof packed, sizeof packed);
        std::memcpy(&value, &block[2 * within], sizeof value);
        uint8_t* const place = to(repeat, lane - within) + (q.upper_half ? kInBlock : 0) + within;
        *place = quantised_byte(value * bit_cast<float>(uint32_t(packed & 0xffffe000)), packed);
        if (core.checker) *core.tags(place) = block_tags[2 * within];
    });
}

int64_t gather_mask(const Call& call, const Local& target, const Operand& source, const GatherPattern& s) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, target) || !s.repeats || !s.lanes) return 0;
    const int64_t item = size_of(source.type), last = (s.lanes - 1) * item,
                  block_pitch = source.block_stride * kBlockBytes;
    const VectorLoop loop(core, call, {s.repeats * s.lanes}, item);
    const Span span{last / kBlockBytes * block_pitch + last % kBlockBytes + item, s.repeats,
                    source.repeat_stride * kBlockBytes};
    const VectorLoop::Elements from{loop.check_access(source.at, span, Access::Read), item, block_pitch, span.pitch};
    const Span rows{ceil_div(s.lanes, 8), s.repeats, s.bits_stride * kBlockBytes};
    const uint8_t* bits = s.pattern ? nullptr : loop.check_access(s.bits, rows, Access::Read);
    if (bits) core.require_data();
    std::vector<const uint8_t*> kept;
    for (int64_t repeat = 0; repeat < s.repeats; ++repeat) {
        for (int64_t lane = 0; lane < s.lanes; ++lane) {
            const uint8_t* byte = bits ? bits + repeat * rows.pitch + lane / 8 : &s.pattern;
            if (bits && core.checker) core.checker->require_defined(call, tag_of(core, byte, 1), "decides the count");
            if (*byte >> lane % 8 & 1) kept.push_back(from(repeat, lane));
        }
    }
    if (core.checker) core.checker->scalar_waits_for(Pipe::V);  // for the count
    loop.time(Op::GatherMask, {target, source.type}, source, {}, true);
    if (kept.empty() || !core.job->moves_data) return kept.size();
    uint8_t* to = loop.check_access(target, {int64_t(kept.size()) * item}, Access::Carry);
    for (const uint8_t* element : kept) move(core, to, element, item), to += item;
    return kept.size();
}

void transpose(const Call& call, const Local& target, const Local& source, int item, int64_t count, int64_t rows,
               int64_t cols) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    const int64_t size = rows * cols, bytes = count * size * item;
    if (!core.owns(call, target) || !bytes) return;
    const VectorLoop loop(core, call, {count * size}, item);
    const uint8_t* from = loop.check_access(source, {bytes}, Access::Read);
    uint8_t* to = loop.check_access(target, {bytes}, Access::Carry);
    loop.time(Op::Transpose, {target, Type::U8}, {source, Type::U8});
    if (!core.job->moves_data) return;
    const auto turn = [&](uint8_t* out, const uint8_t* in) {
        const std::vector<uint8_t> before(in, in + bytes);  // it may be in place
        for (int64_t index = 0; index < count * size; ++index) {
            const int64_t within = index % size, turned = index - within + within % cols * rows + within / cols;
            std::memcpy(out + turned * item, &before[index * item], item);
        }
    };
    turn(to, from);
    if (core.checker) turn(core.tags(to), core.tags(from));
}

void transpose_blocks(const Call& call, const BlockLists& lists) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, lists.targets[0]) || !lists.repeats) return;
    constexpr int kRows = 16;
    const int item = lists.item_bytes, cols = item == 4 ? 8 : 16;
    const VectorLoop loop(core, call, {lists.repeats * kRows * kBlockBytes}, 1);
    const auto row_at = [&](Local at, int stride, Access access) {
        if (lists.repeats == 1) at.address += stride * kBlockBytes;  // as the chip does
        return loop.check_access(at, {kBlockBytes, lists.repeats, stride * kBlockBytes}, access);
    };
    uint8_t *from[kRows], *to[kRows];
    for (int row = 0; row < kRows; ++row) from[row] = row_at(lists.sources[row], lists.source_stride, Access::Read);
    for (int row = 0; row < kRows; ++row) to[row] = row_at(lists.targets[row], lists.target_stride, Access::Carry);
    loop.time(Op::Transpose, {lists.targets[0], Type::U8}, {lists.sources[0], Type::U8});
    if (!core.job->moves_data) return;
    const int source_half = item == 1 && lists.upper_source ? 16 : 0,
              target_half = item == 1 && lists.upper_target ? 16 : 0;
    const auto turn = [&](int64_t repeat, auto plane) {
        uint8_t matrix[kRows][kBlockBytes];
        for (int row = 0; row < kRows; ++row)
            std::memcpy(matrix[row], plane(from[row]) + repeat * lists.source_stride * kBlockBytes, kBlockBytes);
        for (int index = 0; index < kRows * cols; ++index) {
            uint8_t* block = plane(to[index / cols]) + repeat * lists.target_stride * kBlockBytes;
            std::memcpy(block + target_half + index % cols * item,
                        matrix[index % kRows] + source_half + index / kRows * item, item);
        }
    };
    for (int repeat = 0; repeat < lists.repeats; ++repeat) {
        turn(repeat, [](uint8_t* data) { return data; });
        if (core.checker) turn(repeat, [&](uint8_t* data) { return core.tags(data); });
    }
}

}  // namespace mhclab
