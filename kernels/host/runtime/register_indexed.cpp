// Gathers and scatters between UB and registers.
#include "register_transfer.h"

namespace mhclab {
namespace {

using Kind = RegisterTransfer::Kind;

// Of a 64-bit index the chip takes the low half.
uint32_t index_at(const RegisterOperand& index, int lane) {
    const uint8_t* const at = index.first->bytes + lane * index.item_bytes;
    uint16_t narrow;
    uint32_t wide;
    return index.item_bytes == 2 ? (std::memcpy(&narrow, at, 2), narrow) : (std::memcpy(&wide, at, 4), wide);
}

// Undefined if the lane's index is, or whether the lane is on.
Tag tag_of_lane(const RegisterOperand& index, int lane, const Predicate& mask, int bit) {
    const Tag of_index = highest_tag(index.first->tags + lane * index.item_bytes, std::min<int>(index.item_bytes, 4));
    return std::max(mask.on(bit) ? of_index : kDefined, mask.tag_of(bit));
}

// Indices wrap at 32 bits, so kernels can reach below the base.
int64_t offset_of(uint32_t index, int item_bytes) { return int32_t(index * item_bytes); }

// Indices that come from a load are data, which the sim may have left out. They are taken to meet in no bank.
void describe_banks(RegisterUnit& unit, const RegisterOperand& index, int unit_bytes, const Predicate& mask, int lanes,
                    int lane_bytes) {
    if (!unit.timed) return;
    int32_t offsets[kRegisterBytes];
    int count = 0;
    for (int lane = 0; lane < lanes && !index.first->from.newest_load; ++lane) {
        if (mask.from.newest_load || mask.on(lane * lane_bytes))
            offsets[count++] = offset_of(index_at(index, lane), unit_bytes);
    }
    unit.work.back().indexed_cycles = timing::indexed_access_cycles(offsets, count);
}

// Then the addresses mean nothing, and the time is all that is wanted.
bool lacks_data(const RegisterUnit& unit, const RegisterOperand& index, const Predicate& mask) {
    return !unit.core.job->moves_data && (index.first->from.newest_load || mask.from.newest_load);
}

void warn_of_unaligned_base(const Call& call, const RegisterTransfer& transfer) {
    if (transfer.address % kBlockBytes)
        warn(call, "the vendor asks for a base at a multiple of 32 bytes, and it is at UB address %ld",
             transfer.address);
}

// The chip stores any one of the elements that share an index.
void warn_of_equal_indices(const Call& call, const JoinedElements& stored, int pitch, int bytes,
                           const RegisterOperand& index, const Predicate& mask, int lane_bytes) {
    std::pair<uint32_t, int> lanes[kRegisterBytes];
    int count = 0;
    for (int lane = 0; lane < kRegisterBytes / lane_bytes; ++lane) {
        if (mask.on(lane * lane_bytes) && !tag_of_lane(index, lane, mask, lane * lane_bytes))
            lanes[count++] = {index_at(index, lane), lane};
    }
    if (!std::is_sorted(lanes, lanes + count)) std::sort(lanes, lanes + count);
    const auto* const clash = std::adjacent_find(lanes, lanes + count, [&](const auto& one, const auto& other) {
        return one.first == other.first &&
               std::memcmp(stored.bytes + one.second * pitch, stored.bytes + other.second * pitch, bytes);
    });
    if (clash != lanes + count)
        warn(call, "lanes %d and %d have the same index, %u, and different values. The chip may store either",
             clash[0].second, clash[1].second, clash->first);
}

template <int bytes>
void gather_elements(RegisterUnit& unit, RegisterTransfer& transfer, JoinedElements& gathered, int lane_bytes,
                     const RegisterOperand& index, const Predicate& mask) {
    constexpr int target_bytes = bytes == 1 ? 2 : bytes;
    for (int lane = 0; lane < kRegisterBytes / lane_bytes; ++lane) {
        const int at = lane * target_bytes, bit = lane * lane_bytes;
        if (const Tag tag = unit.checked ? tag_of_lane(index, lane, mask, bit) : kDefined) {
            std::memset(gathered.tags + at, tag, target_bytes);
        } else if (mask.on(bit)) {
            const int64_t offset = offset_of(index_at(index, lane), bytes);
            std::memcpy(gathered.bytes + at, transfer.read(offset, bytes, gathered.tags + at), bytes);
        }
    }
}

}  // namespace

void gather(const Call& call, const RegisterOperand& target, const void* base, int source_bytes,
            const RegisterOperand& index, Predicate& mask) {
    RegisterUnit& unit =
        RegisterUnit::issue(call, {"Gather", target.type}, {index.first}, {&mask}, {target.first, target.second});
    RegisterTransfer transfer(unit, call, Kind::Load, base, std::min(source_bytes, 4), target.first->variable());
    warn_of_unaligned_base(call, transfer);
    const int lane_bytes = target.item_bytes >> bool(target.second);
    describe_banks(unit, index, source_bytes, mask, kRegisterBytes / lane_bytes, lane_bytes);
    JoinedElements gathered;
    std::memset(gathered.bytes, 0, sizeof gathered.bytes);
    if (unit.checked) std::memset(gathered.tags, kDefined, sizeof gathered.tags);
    const auto elements = source_bytes == 1   ? gather_elements<1>
                          : source_bytes == 2 ? gather_elements<2>
                          : source_bytes == 4 ? gather_elements<4>
                                              : gather_elements<8>;
    if (!lacks_data(unit, index, mask)) elements(unit, transfer, gathered, lane_bytes, index, mask);
    gathered.split_into(target, unit.checked);
    transfer.loaded(target.first->from);
    if (target.second) transfer.loaded(target.second->from);
}

void gather_blocks(const Call& call, const RegisterOperand& target, const void* base, Register& offsets,
                   Predicate& mask) {
    RegisterUnit& unit = RegisterUnit::issue(call, {"GatherB", target.type}, {&offsets}, {&mask}, {target.first});
    RegisterTransfer transfer(unit, call, Kind::Load, base, kBlockBytes, target.first->variable());
    const RegisterOperand index{&offsets, nullptr, Type::U32, 4};
    describe_banks(unit, index, 1, mask, kRegisterBlocks, index.item_bytes);
    JoinedElements gathered;
    for (int block = 0; block < kRegisterBlocks; ++block) {
        const int at = block * kBlockBytes, bit = block * index.item_bytes;
        const Tag tag = unit.checked ? tag_of_lane(index, block, mask, bit) : kDefined;
        std::memset(gathered.bytes + at, 0, kBlockBytes);
        std::memset(gathered.tags + at, tag, kBlockBytes);
        if (tag || !mask.on(bit) || lacks_data(unit, index, mask)) continue;
        const int64_t offset = offset_of(index_at(index, block), 1);
        if (offset % kBlockBytes)
            fail(call, "misaligned: offset %d is %ld, which is not a multiple of 32 bytes", block, offset);
        std::memcpy(gathered.bytes + at, transfer.read(offset, kBlockBytes, gathered.tags + at), kBlockBytes);
    }
    gathered.split_into(target, unit.checked);
    transfer.loaded(target.first->from);
}

void scatter(const Call& call, void* base, const RegisterOperand& source, const RegisterOperand& index,
             Predicate& mask) {
    RegisterUnit& unit =
        RegisterUnit::issue(call, {"Scatter", source.type}, {source.first, source.second, index.first}, {&mask}, {});
    const int bytes = source.item_bytes;
    RegisterTransfer transfer(unit, call, Kind::Store, base, std::min(bytes, 4), source.first->variable());
    warn_of_unaligned_base(call, transfer);
    const JoinedElements stored(source, unit.checked);
    const int pitch = std::max(bytes, 2), lane_bytes = pitch >> bool(source.second);  // of bytes, every other one
    describe_banks(unit, index, bytes, mask, kRegisterBytes / lane_bytes, lane_bytes);
    if (lacks_data(unit, index, mask)) return;
    if (unit.checked) warn_of_equal_indices(call, stored, pitch, bytes, index, mask, lane_bytes);
    for (int lane = 0; lane < kRegisterBytes / lane_bytes; ++lane) {
        if (unit.checked)
            unit.core.checker->require_defined(call, tag_of_lane(index, lane, mask, lane * lane_bytes),
                                               "decides an address");
        if (!mask.on(lane * lane_bytes)) continue;
        transfer.write(offset_of(index_at(index, lane), bytes), stored.bytes + lane * pitch, stored.tags + lane * pitch,
                       bytes);
    }
}

}  // namespace mhclab
