#pragma once

constexpr uint32_t MOST_ELEMENTS = 64;

template <class Count, int kSpare>
struct Plan {
    Count count, room, spare[kSpare];
};
using OffsetPlan = Plan<uint32_t, 3>;
