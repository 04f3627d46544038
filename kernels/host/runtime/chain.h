// Runs consecutive element-by-element instructions strip by strip, so that their data stays in the host's first-level
// cache and memory traffic overlaps arithmetic. The result is that of running each in full, in order.
#pragma once

#include <array>
#include <cstdint>

#include "../simd/routines.h"

namespace mhclab {

class Chain {
  public:
    struct Stream {
        uint8_t* start = nullptr;
        int item_bytes = 0;
    };
    struct Stage {
        simd::Elementwise routine;  // null for a copy
        Stream target, first, second;
        Scalar scalar;
        int64_t count;
        bool past_cache = false;  // a copy whose target is too large to be worth caching
    };

    void append(const Stage&);
    void settle() {
        if (length) run();
    }
    // Settles only if a stage still has to write these bytes.
    void settle_before_reading(const uint8_t* start, int64_t bytes);
    void discard() { length = 0; }

  private:
    void run();

    std::array<Stage, 24> stages;
    size_t length = 0;
};

}  // namespace mhclab
