// The parts of the timing model's parameters and report that only the 950 has.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "../timing/model.h"
#include "../timing/vector_functions.h"

namespace mhclab {

// `tables` is from `instruction_tables` in mhclab/devices/timing_950.py.
inline std::shared_ptr<const timing::Costs950> costs_950_from(const pybind11::dict& values,
                                                              const pybind11::dict& tables) {
    auto costs = std::make_shared<timing::Costs950>();
#define MHCLAB_READ(name) costs->name = values[#name].cast<double>();
    MHCLAB_950_PARAMETERS(MHCLAB_READ)
#undef MHCLAB_READ
    costs->vf_fusion = tables["vf_fusion"].cast<bool>();
    costs->dispatch_width = tables["dispatch_width"].cast<int>();
    costs->float_product_cycles = tables["float_product_cycles"].cast<int>();
    costs->new_path_bytes_per_cycle = tables["new_path_bytes_per_cycle"].cast<double>();
    costs->table_bytes_per_cycle = tables["table_bytes_per_cycle"].cast<double>();
    for (const pybind11::handle row : tables["instructions"]) {
        const auto number = [&](const char* field) { return row[field].cast<int>(); };
        costs->instructions[row["name"].cast<std::string>()].push_back(
            {row["form"].cast<std::string>(), timing::TypeClass(number("types")), timing::Unit(number("unit")),
             row["single_issue"].cast<bool>(), number("cycles"), number("latency"), number("more_instructions"),
             number("more_steps")});
    }
    using Names = std::vector<std::string>;
    auto basic_calls = tables["basic_calls"].cast<std::map<std::string, Names>>();
    for (int op = 0; op < kOps; ++op)
        costs->basic_calls[op] = basic_calls.try_emplace(kOpTraits[op].name, Names{"default"}).first->second;
    return costs;
}

// For each line that starts a vector function: how often it ran, and its cycles, added up over all cores.
inline pybind11::list vector_functions_of(const timing::Model& model) {
    using namespace pybind11::literals;
    pybind11::list rows;
    if (!model.functions) return rows;
    for (const auto& [place, runs] : model.functions->profile) {
        const timing::Schedule& total = runs.total;
        const double start = runs.start_cycles;
        rows.append(pybind11::dict(
            "file"_a = std::get<0>(place), "line"_a = std::get<1>(place), "name"_a = std::get<2>(place),
            "runs"_a = runs.count,
            "time_us"_a = (start + total.cycles) * model.cycle_ns / 1000 / model.on_vectors.cores,
            "cycles"_a = start + total.cycles, "start"_a = start, "arithmetic"_a = total.arithmetic,
            "special"_a = total.special, "single_issue"_a = total.single_issue, "ub_ports"_a = total.ub_ports,
            "ub_banks"_a = total.ub_banks, "barriers"_a = total.barriers, "loop_starts"_a = total.loop_starts));
    }
    return rows;
}

}  // namespace mhclab
