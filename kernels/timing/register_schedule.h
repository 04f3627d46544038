// How the 950's vector unit works through the instructions of one vector function, out of order.
#pragma once

#include "costs_950.h"

namespace mhclab::timing {

// One instruction of the chip. It holds no absolute place, so the turns of a loop compare equal.
struct Step {
    static constexpr int kMostSources = 5, kFarthestSource = 255;

    uint16_t line, within_line;  // its site, which is the same in each turn of a loop
    Unit unit;
    bool single_issue;
    uint8_t cycles;  // 0 for `strided_access_cycles`
    uint8_t latency;
    uint16_t banks;       // of UB, as bits
    uint8_t bank_cycles;  // for which it holds them
    // How many steps earlier each of its operands was computed. The rest are 0.
    uint8_t sources[kMostSources];
};
static_assert(sizeof(Step) == 16, "steps are compared as bytes");

// The cycles of a function after its start-up, and for how many of them each resource works.
struct Schedule {
    double cycles = 0;
    double arithmetic = 0, special = 0, single_issue = 0;
    double ub_ports = 0, ub_banks = 0;  // without conflicts, and with them
    double barriers = 0, loop_starts = 0;
};

Schedule schedule(const Costs950&, const std::vector<Step>&);

}  // namespace mhclab::timing
