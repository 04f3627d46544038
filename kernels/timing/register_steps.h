// From the calls of a vector function to the instructions that the 950 runs for them.
#pragma once

#include "register_schedule.h"
#include "register_work.h"
#include "work.h"

namespace mhclab::timing {

// Banks repeat after this many bytes of UB: eight groups, of two banks each.
constexpr int64_t kBankRowBytes = 16 * kBlockBytes;

std::vector<Step> steps_of(const Costs950&, const std::vector<RegisterWork>&);

// The calls of the vector function that a basic call is, in the vendor's headers.
std::vector<RegisterWork> function_of(const Costs950&, const VectorWork&);

}  // namespace mhclab::timing
