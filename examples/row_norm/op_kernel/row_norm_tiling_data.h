#pragma once

#include <cstdint>

constexpr int32_t ROW_NORM_QUEUE_DEPTH = 2;

struct RowNormTilingData {
    int64_t rows;
    int64_t rowsPerCore;
    uint32_t rowsPerTile;
    uint32_t columns;
    uint32_t pitch;  // elements from one row to the next, in UB
    float inverseColumns;
    float epsilon;
};
