// The 950's copies with more strides than those of instructions.h.
#pragma once

#include "settings.h"

namespace mhclab {

constexpr int kMostCopyAxes = 5;

// From global memory to UB. The first axis runs fastest, and all is counted in elements.
struct StridedCopy {
    struct Axis {
        int64_t size = 1, source_stride = 0, target_stride = 0;
        int64_t left = 0, right = 0;  // of padding
    };
    Axis axes[kMostCopyAxes];
    int item_bytes;
    bool pads_with_nearest;
    uint64_t padding_value;
};
void copy_strided(const Call&, const Local& target, const Global& source, const StridedCopy&);

void set_copy_loops(const Call&, bool inwards, const Settings::CopyLoops&);

}  // namespace mhclab
