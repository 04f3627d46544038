// The vector functions of one launch on the 950. One that has run before is not scheduled again.
#pragma once

#include <tuple>
#include <unordered_map>

#include "register_steps.h"

namespace mhclab::timing {

struct VectorFunctions {
    // All the runs of the function at one line, on all cores.
    struct Runs {
        int64_t count = 0;
        double start_cycles = 0;
        Schedule total;
    };
    // A core's last basic calls, with which its next one may be fused.
    struct LastLoop {
        BasicLoop loop;
        std::vector<int> lines;
        uint64_t hash = 0;
        Schedule charged;
        Call function{};
    };

    std::unordered_map<uint64_t, Schedule> schedules;  // by a hash of what was run
    std::unordered_map<int, LastLoop> last_loops;      // by core
    // By file, line and call. It is kept only if events are recorded.
    std::map<std::tuple<std::string, int, std::string>, Runs> profile;
};

}  // namespace mhclab::timing
