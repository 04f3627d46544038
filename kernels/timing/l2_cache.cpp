#include "l2_cache.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <vector>

namespace mhclab::timing {
namespace {

constexpr int kIndexBits = 22, kNumberBits = 40;  // 2 GiB of addresses never collide in the table
constexpr uint64_t kEntries = uint64_t(1) << kIndexBits, kNumberMask = (uint64_t(1) << kNumberBits) - 1;

struct Tables {
    std::unique_ptr<uint64_t, decltype(&std::free)> arrivals{nullptr, std::free};
    std::vector<uint8_t> dirty;
    uint64_t count = 0;
};
thread_local Tables tables;

}  // namespace

L2Cache::L2Cache(int64_t capacity_bytes) : capacity(std::clamp<int64_t>(capacity_bytes / kLineBytes, 1, kEntries)) {
    if (!tables.arrivals || tables.count > kNumberMask / 2) {
        tables.arrivals.reset(static_cast<uint64_t*>(std::calloc(kEntries, sizeof(uint64_t))));
        if (!tables.arrivals) throw std::bad_alloc();
        tables.count = 1;
    }
    dirty_mask = (uint64_t(2) << (63 - __builtin_clzll(capacity))) - 1;
    if (tables.dirty.size() <= dirty_mask) tables.dirty.resize(dirty_mask + 1);
    arrivals = tables.arrivals.get();
    dirty = tables.dirty.data();
    oldest = count = tables.count;
}

L2Cache::~L2Cache() { tables.count = count; }

template <bool write, bool bypass>
L2Cache::Traffic L2Cache::walk(const Transfer& t) {
    Traffic traffic;
    uint64_t next = count, first = oldest;
    uint64_t* const table = arrivals;
    uint8_t* const changed = dirty;
    const uint64_t mask = dirty_mask, lines = capacity, bytes = t.bytes, pitch = t.pitch;
    uint64_t region = 0, tag = 0, offset = 0;
    for (uint64_t rows = t.rows, address = t.address; rows--; address += pitch) {
        uint64_t line = address / kLineBytes;
        do {
            if (__builtin_expect(line >> kIndexBits != region, 0))
                region = line >> kIndexBits, tag = region << kNumberBits, offset = region * 0x278dde;
            uint64_t& entry = table[(line + offset) % kEntries];
            const uint64_t number = entry ^ tag;
            if (number - first < next - first) {
                if (write) changed[number & mask] = true;
            } else if (bypass) {
                ++(write ? traffic.written_back : traffic.fetched);
            } else {
                if (next - first == lines) traffic.written_back += changed[first++ & mask];
                changed[next & mask] = write;
                entry = tag | next++;
                ++(write ? traffic.allocated : traffic.fetched);
            }
        } while (++line * kLineBytes < address + bytes);
    }
    count = next, oldest = first;
    return traffic;
}

L2Cache::Traffic L2Cache::access(const Transfer& t) {
    if (t.write) return t.bypass_l2 ? walk<true, true>(t) : walk<true, false>(t);
    return t.bypass_l2 ? walk<false, true>(t) : walk<false, false>(t);
}

}  // namespace mhclab::timing
