// The timing model's parameters and its report, as Python passes and reads them.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "../host/runtime/core.h"
#include "timing_950.h"

namespace mhclab {

// `vector_costs` is data/timing/vector_instructions.toml. `tables_950` is empty for other chips.
inline timing::Parameters parameters_from(const pybind11::dict& values, const pybind11::dict& vector_costs,
                                          const pybind11::dict& tables_950) {
    timing::Parameters parameters;
    if (!tables_950.empty()) parameters.on_950 = costs_950_from(values, tables_950);
#define MHCLAB_READ(name) parameters.name = values[#name].cast<double>();
    MHCLAB_TIMING_PARAMETERS(MHCLAB_READ)
#undef MHCLAB_READ
    const auto read = [](const pybind11::dict& entry, timing::VectorCost& cost) {
        if (entry.contains("least_cycles")) cost.least_cycles = entry["least_cycles"].cast<double>();
        if (entry.contains("cycles")) cost.cycles = entry["cycles"].cast<double>();
        if (entry.contains("cycles_per_repeat")) cost.cycles_per_repeat = entry["cycles_per_repeat"].cast<double>();
        if (entry.contains("cycles_per_element")) cost.cycles_per_element = entry["cycles_per_element"].cast<double>();
    };
    for (int op = 0; op < kOps; ++op) {
        auto& costs = parameters.vector_costs[op];
        for (timing::VectorCost& cost : costs) read(vector_costs["default"], cost);
        if (!vector_costs.contains(kOpTraits[op].name)) continue;
        const pybind11::dict entry = vector_costs[kOpTraits[op].name];
        for (timing::VectorCost& cost : costs) read(entry, cost);
        if (entry.contains("from_half")) read(entry["from_half"], costs[parameters.kFromHalf]);
        if (entry.contains("float_to_half")) read(entry["float_to_half"], costs[parameters.kFloatToHalf]);
        if (entry.contains("into_register")) read(entry["into_register"], costs[parameters.kIntoRegister]);
    }
    return parameters;
}

// In µs, for the average core: how long it runs, and how long each pipe is busy. Empty if there are no such cores.
inline pybind11::dict pipe_times_of(const timing::PipeTimes& times) {
    pybind11::dict means;
    if (!times.cores) return means;
    means["running"] = times.running / times.cores / 1000;
    for (int pipe = 0; pipe < kPipes; ++pipe) means[name_of(Pipe(pipe))] = times.busy[pipe] / times.cores / 1000;
    return means;
}

inline pybind11::dict report_of(const timing::Model& model) {
    using namespace pybind11::literals;
    pybind11::list events;
    for (const timing::Event& e : model.events) {
        events.append(pybind11::make_tuple(e.core, name_of(e.pipe), e.call.name, e.call.site.line, e.start / 1000,
                                           e.end / 1000, e.busy / 1000, e.instructions));
    }
    const timing::MemorySystem& memory = model.memory;
    return pybind11::dict("time_us"_a = model.end / 1000, "launch_us"_a = model.launch_ns / 1000,
                          "fetch_us"_a = model.fetch_ns / 1000, "instructions"_a = model.instructions,
                          "cube_flops"_a = 2 * model.multiply_adds, "read_bytes"_a = memory.read_bytes,
                          "written_bytes"_a = memory.written_bytes, "hbm_read_bytes"_a = memory.hbm_read_bytes,
                          "hbm_written_bytes"_a = memory.hbm_written_bytes,
                          "l2_busy_us"_a = std::max(memory.l2_reads.busy, memory.l2_writes.busy) / 1000,
                          "hbm_busy_us"_a = memory.hbm.busy / 1000, "cube_cores_us"_a = pipe_times_of(model.on_cubes),
                          "vector_cores_us"_a = pipe_times_of(model.on_vectors), "events"_a = events,
                          "vector_functions"_a = vector_functions_of(model));
}

}  // namespace mhclab
