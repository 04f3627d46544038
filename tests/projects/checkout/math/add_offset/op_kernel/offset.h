#pragma once

constexpr uint32_t MOST_ELEMENTS = 64;

struct OffsetPlan {
    uint32_t count, room;
};
