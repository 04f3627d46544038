#include "chain.h"

#include <algorithm>
#include <cstring>

namespace mhclab {
namespace {

constexpr int64_t kStrip = 256;  // elements

bool overlap(const Chain::Stream& a, int64_t a_count, const Chain::Stream& b, int64_t b_count) {
    return a.start && b.start && a.start < b.start + b_count * b.item_bytes &&
           b.start < a.start + a_count * a.item_bytes;
}

// Strips keep the order of two stages where the later one never gets ahead of the earlier in shared bytes.
// Copies past the cache write a little late, so nothing may share their target.
bool may_follow(const Chain::Stage& earlier, const Chain::Stage& later) {
    const auto safe = [&](const Chain::Stream& before, const Chain::Stream& after, bool late) {
        return !overlap(before, earlier.count, after, later.count) ||
               (!late && after.start <= before.start && after.item_bytes <= before.item_bytes);
    };
    const bool late = earlier.past_cache;
    return safe(earlier.target, later.target, late) && safe(earlier.target, later.first, late) &&
           safe(earlier.target, later.second, late) && safe(earlier.first, later.target, false) &&
           safe(earlier.second, later.target, false);
}

uint8_t* at(const Chain::Stream& stream, int64_t index) { return stream.start + index * stream.item_bytes; }

void run_part(const Chain::Stage& stage, int64_t from, int64_t count, simd::Carry& carry) {
    uint8_t* const target = at(stage.target, from);
    const int64_t bytes = count * stage.target.item_bytes;
    if (stage.routine) {
        stage.routine(target, at(stage.first, from), at(stage.second, from), stage.scalar, count);
    } else if (stage.past_cache) {
        simd::routines().copy_past_cache(target, at(stage.first, from), bytes, carry, from + count == stage.count);
    } else {
        std::memcpy(target, at(stage.first, from), bytes);
    }
}

}  // namespace

void Chain::append(const Stage& stage) {
    if (stage.count <= kStrip) {
        settle();
        simd::Carry carry;
        return run_part(stage, 0, stage.count, carry);
    }
    const auto allows = [&](const Stage& earlier) { return may_follow(earlier, stage); };
    if (length == stages.size() || !std::all_of(stages.begin(), stages.begin() + length, allows)) run();
    stages[length++] = stage;
}

void Chain::settle_before_reading(const uint8_t* start, int64_t bytes) {
    for (size_t index = 0; index < length; ++index) {
        if (overlap(stages[index].target, stages[index].count, {const_cast<uint8_t*>(start), 1}, bytes)) return run();
    }
}

void Chain::run() {
    std::array<simd::Carry, std::tuple_size_v<decltype(stages)>> carries;
    int64_t longest = 0;
    for (size_t index = 0; index < length; ++index) longest = std::max(longest, stages[index].count);
    const int64_t strip = length == 1 ? longest : kStrip;
    for (int64_t from = 0; from < longest; from += strip) {
        for (size_t index = 0; index < length; ++index) {
            const Stage& stage = stages[index];
            if (from < stage.count) run_part(stage, from, std::min(strip, stage.count - from), carries[index]);
        }
    }
    length = 0;
}

}  // namespace mhclab
