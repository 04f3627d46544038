// From the calls of a vector function to the instructions that the 950 runs for them.
#pragma once

#include "register_schedule.h"
#include "register_work.h"
#include "work.h"

namespace mhclab::timing {

// Banks repeat after this many bytes of UB: eight groups, of two banks each.
constexpr int64_t kBankRowBytes = 16 * kBlockBytes;

std::vector<Step> steps_of(const Costs950&, const std::vector<RegisterWork>&);

// One basic call; or several on the same elements, which are fused into one loop.
struct BasicLoop {
    std::vector<VectorWork> calls;
    bool high_level = false;  // they are steps of a high-level call
};

// The register calls that it stands for.
std::vector<RegisterWork> function_of(const Costs950&, const BasicLoop&);

}  // namespace mhclab::timing
