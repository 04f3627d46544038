// The vector functions of one launch on the 950. One that has run before is not scheduled again.
#pragma once

#include <tuple>
#include <unordered_map>

#include "register_schedule.h"

namespace mhclab::timing {

struct VectorFunctions {
    // All the runs of the function at one line, on all cores.
    struct Runs {
        int64_t count = 0;
        Schedule total;
    };

    std::unordered_map<uint64_t, Schedule> schedules;  // by a hash of what was run
    std::map<std::tuple<std::string, int, std::string>, Runs>
        profile;  // by file, line and call; if events are recorded
};

}  // namespace mhclab::timing
