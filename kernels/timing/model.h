// One launch on the modelled chip: what its cores share, and what is recorded of it. Times are in ns.
#pragma once

#include <array>
#include <vector>

#include "../host/instructions.h"
#include "memory_system.h"

namespace mhclab::timing {

// A stretch in which one pipe worked. It holds several instructions if they are shorter than the resolution.
struct Event {
    int core;
    Pipe pipe;
    Call call;  // the first of them
    double start, end, busy;
    int64_t instructions;
};

// How long the cores of one kind ran, and how long each of their pipes was busy, added up over those cores.
struct PipeTimes {
    int cores = 0;
    double running = 0;
    std::array<double, kPipes> busy{};
};

struct VectorFunctions;

struct Model {
    Model(const Parameters& parameters, int cube_cores, double clock_mhz, L2Cache* cache)
        : p(parameters), cycle_ns(1000 / clock_mhz), memory(parameters, cube_cores, cycle_ns, cache) {}

    const Parameters& p;
    const double cycle_ns;
    MemorySystem memory;

    double end = 0, launch_ns = 0;
    double fetch_ns = 0;  // that each core waits for its code, if no cache holds it
    int64_t instructions = 0, multiply_adds = 0;
    PipeTimes on_cubes, on_vectors;

    double resolution = -1;  // events are recorded unless this is negative
    std::vector<Event> events;

    std::shared_ptr<VectorFunctions> functions;  // on the 950, once one has run
};

}  // namespace mhclab::timing
