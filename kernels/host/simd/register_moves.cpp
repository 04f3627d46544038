#include "register_moves.h"

#include "lanes.h"

namespace mhclab::simd::MHCLAB_ISA {
namespace {

// The compiler turns these loops of fixed length into shuffles.
template <class Item, class Wide>
void spread_items(Distribution::Kind kind, uint8_t* __restrict first, uint8_t* __restrict second,
                  const uint8_t* __restrict memory) {
    constexpr int size = sizeof(Item), items = kRegisterBytes / size;
    const auto item = [&](int index) { return read<Item>(memory + index * size); };
    switch (kind) {
        case Distribution::Broadcast:
            for (int at = 0; at < items; ++at) write(first + at * size, item(0));
            return;
        case Distribution::Upsample:
            for (int at = 0; at < items / 2; ++at)
                write(first + at * 2 * size, Wide(Wide(item(at)) << 8 * size | item(at)));
            return;
        case Distribution::Unpack:
            for (int at = 0; at < items / 2; ++at) write(first + at * 2 * size, Wide(item(at)));
            return;
        case Distribution::Deinterleave:
            for (int at = 0; at < items; ++at) write(second + at * size, item(2 * at + 1));
            [[fallthrough]];
        case Distribution::Downsample:
            for (int at = 0; at < items; ++at) write(first + at * size, item(2 * at));
            return;
        default:
            for (int block = 0; block < kRegisterBlocks; ++block) {
                const Item value = item(block);
                for (int at = 0; at < kBlockBytes; at += size) write(first + block * kBlockBytes + at, value);
            }
    }
}

void spread(const Distribution& distribution, uint8_t* __restrict first, uint8_t* __restrict second,
            const uint8_t* __restrict memory) {
    const Distribution::Kind kind = distribution.kind;
    if (kind == Distribution::Normal) {
#pragma GCC unroll 8
        for (int at = 0; at < kRegisterBytes; at += kBlockBytes) write(first + at, read<Words>(memory + at));
    } else if (kind == Distribution::Block) {
        for (int at = 0; at < kRegisterBytes; at += kBlockBytes) write(first + at, read<Words>(memory));
    } else if (kind == Distribution::Unpack4) {
        for (int at = 0; at < kRegisterBytes / 4; ++at) write(first + 4 * at, uint32_t(memory[at]));
    } else if (distribution.item_bytes == 1) {
        spread_items<uint8_t, uint16_t>(kind, first, second, memory);
    } else if (distribution.item_bytes == 2) {
        spread_items<uint16_t, uint32_t>(kind, first, second, memory);
    } else {
        spread_items<uint32_t, uint64_t>(kind, first, second, memory);
    }
}

template <class Narrow, class Item>
void pack_items(uint8_t* __restrict memory, const uint8_t* __restrict source) {
    for (unsigned at = 0; at < kRegisterBytes / sizeof(Item); ++at)
        write(memory + at * sizeof(Narrow), Narrow(read<Item>(source + at * sizeof(Item))));
}

template <class Item>
void interleave_items(uint8_t* __restrict memory, const uint8_t* even, const uint8_t* odd) {
    for (int at = 0; at < kRegisterBytes; at += sizeof(Item)) {
        write(memory + 2 * at, read<Item>(even + at));
        write(memory + 2 * at + sizeof(Item), read<Item>(odd + at));
    }
}

void collect(const Distribution& distribution, uint8_t* memory, const uint8_t* first, const uint8_t* second) {
    const int size = distribution.item_bytes;
    if (distribution.kind == Distribution::Pack4) return pack_items<uint8_t, uint32_t>(memory, first);
    if (distribution.kind == Distribution::Pack) {
        return size == 2   ? pack_items<uint8_t, uint16_t>(memory, first)
               : size == 4 ? pack_items<uint16_t, uint32_t>(memory, first)
                           : pack_items<uint32_t, uint64_t>(memory, first);
    }
    return size == 1   ? interleave_items<uint8_t>(memory, first, second)
           : size == 2 ? interleave_items<uint16_t>(memory, first, second)
                       : interleave_items<uint32_t>(memory, first, second);
}

}  // namespace

extern const RegisterMoves register_moves = {spread, collect};

}  // namespace mhclab::simd::MHCLAB_ISA
