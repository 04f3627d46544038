// Aligned loads and stores of registers: the distributions, and blocks at a stride.

#include "register_transfer.h"

namespace mhclab {
namespace {

using Kind = RegisterTransfer::Kind;

int memory_bytes(const Distribution& distribution) {
    switch (distribution.kind) {
        case Distribution::Broadcast:
        case Distribution::FirstElement:
            return distribution.item_bytes;
        case Distribution::ElementsToBlocks:
            return kRegisterBlocks * distribution.item_bytes;
        case Distribution::Block:
            return kBlockBytes;
        case Distribution::Unpack4:
        case Distribution::Pack4:
            return kRegisterBytes / 4;
        case Distribution::Upsample:
        case Distribution::Unpack:
        case Distribution::Pack:
            return kRegisterBytes / 2;
        case Distribution::Normal:
            return kRegisterBytes;
        default:
            return 2 * kRegisterBytes;
    }
}

int alignment_for(int memory_bytes) { return std::min<int>(memory_bytes, kBlockBytes); }

// Tags what is stored, or not, as undefined bits of the mask say. `place` gives the offset in UB of a lane.
template <class Place>
void tag_uncertain_lanes(RegisterTransfer& transfer, const Predicate& mask, int lane_bytes, int stored_bytes,
                         Place place) {
    each_run(mask.undefined, lane_bytes, [&](int start, int end) {
        for (int at = start; at < end; at += lane_bytes)
            transfer.checker().mark_undefined(transfer.address + place(at), stored_bytes, mask.tag);
    });
}

}  // namespace

void load_register(const Call& call, Register& first, Register* second, const void* source,
                   const Distribution& distribution, Type type) {
    RegisterUnit& unit =
        RegisterUnit::issue(call, {"LoadAlign", type, Type::Other, distribution.name}, {}, {}, {&first, second});
    const int bytes = memory_bytes(distribution);
    RegisterTransfer transfer(unit, call, Kind::Load, source, alignment_for(bytes), first.variable());
    Tag tags[2 * kRegisterBytes];
    const auto spread = simd::routines().register_moves->spread;
    spread(distribution, first.bytes, second ? second->bytes : nullptr, transfer.read(0, bytes, tags));
    if (unit.checked) spread(distribution, first.tags, second ? second->tags : nullptr, tags);
    transfer.loaded(first.from);
    if (second) transfer.loaded(second->from);
}

void store_register(const Call& call, void* target, Register& first, Register* second, Predicate& mask,
                    const Distribution& distribution, Type type) {
    const Distribution::Kind kind = distribution.kind;
    const bool obeys_mask = kind != Distribution::FirstElement && kind != Distribution::Interleave;
    RegisterUnit& unit = RegisterUnit::issue(call, {"StoreAlign", type, Type::Other, distribution.name},
                                             {&first, second}, {obeys_mask ? &mask : nullptr}, {});
    const bool is_pair = second && kind == Distribution::Normal;
    const uint8_t lane_bytes = distribution.item_bytes >> is_pair;
    const int bytes = memory_bytes(distribution) << is_pair;
    RegisterTransfer transfer(unit, call, Kind::Store, target, alignment_for(bytes), first.variable());

    const uint8_t* data = first.bytes;
    const Tag* tags = first.tags;
    JoinedElements collected;
    if (second || kind == Distribution::Pack || kind == Distribution::Pack4) {
        const Distribution layout = is_pair ? Distribution{"", Distribution::Interleave, lane_bytes} : distribution;
        const auto collect = simd::routines().register_moves->collect;
        collect(layout, collected.bytes, data, second ? second->bytes : nullptr);
        if (unit.checked) collect(layout, collected.tags, tags, second ? second->tags : nullptr);
        data = collected.bytes, tags = collected.tags;
    }

    const auto place = [&](int at) { return at * bytes / kRegisterBytes; };
    if (!obeys_mask || all_on(mask, lane_bytes)) {
        transfer.write(0, data, tags, bytes);
    } else {
        each_run(mask.bits, lane_bytes, [&](int start, int end) {
            transfer.write(place(start), data + place(start), tags + place(start), place(end) - place(start));
        });
    }
    if (unit.checked && obeys_mask && mask.tag)
        tag_uncertain_lanes(transfer, mask, lane_bytes, place(lane_bytes), place);
}

void load_blocks(const Call& call, const RegisterOperand& operand, const void* source, int16_t block_stride,
                 Predicate& mask) {
    Register& target = *operand.first;
    RegisterUnit& unit =
        RegisterUnit::issue(call, {"LoadAlign", operand.type, Type::Other, "DATA_BLOCK_COPY"}, {}, {&mask}, {&target});
    RegisterTransfer transfer(unit, call, Kind::Load, source, kBlockBytes, target.variable());
    if (unit.timed) unit.work.back().block_stride = block_stride;
    for (int at = 0; at < kRegisterBytes; at += kBlockBytes) {
        const auto lanes = [&](const uint64_t* bits) {
            return uint32_t(bits[at / 64] >> at % 64 & lane_bits(operand.item_bytes));
        };
        if (lanes(mask.bits)) {
            std::memcpy(target.bytes + at, transfer.read(at * block_stride, kBlockBytes, target.tags + at),
                        kBlockBytes);
        } else {
            std::memset(target.bytes + at, 0, kBlockBytes);
            std::memset(target.tags + at, kDefined, kBlockBytes);
        }
        if (unit.checked && mask.tag && lanes(mask.undefined) && !(lanes(mask.bits) & ~lanes(mask.undefined)))
            std::memset(target.tags + at, mask.tag, kBlockBytes);
    }
    transfer.loaded(target.from);
}

void store_blocks(const Call& call, void* target, const RegisterOperand& operand, int16_t block_stride,
                  Predicate& mask) {
    Register& source = *operand.first;
    RegisterUnit& unit =
        RegisterUnit::issue(call, {"StoreAlign", operand.type, Type::Other, "DATA_BLOCK_COPY"}, {&source}, {&mask}, {});
    RegisterTransfer transfer(unit, call, Kind::Store, target, kBlockBytes, source.variable());
    if (unit.timed) unit.work.back().block_stride = block_stride;
    const auto place = [&](int at) { return at / kBlockBytes * kBlockBytes * block_stride + at % kBlockBytes; };
    each_run(mask.bits, operand.item_bytes, [&](int start, int end) {
        for (int at = start, next; at < end; at = next) {
            next = std::min<int>(end, round_up(at + 1, kBlockBytes));
            transfer.write(place(at), source.bytes + at, source.tags + at, next - at);
        }
    });
    if (unit.checked && mask.tag) tag_uncertain_lanes(transfer, mask, operand.item_bytes, operand.item_bytes, place);
}

}  // namespace mhclab
