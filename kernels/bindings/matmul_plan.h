// Lets Python choose a TCubeTiling as the host's tiling classes do.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "../host/architecture.h"
#include "../host/library/matmul/plan.h"

namespace mhclab {

// Each of `sizes`, `bases` and `singles` is for m, n and k. The capacities are those of L1, L0A, L0B and L0C.
inline pybind11::dict plan_matmul(std::array<int64_t, 3> sizes, std::array<int64_t, 3> bases,
                                  std::array<int64_t, 3> singles, int bits, std::array<bool, 2> transposed,
                                  int bias_bytes, int scale_bytes, int order, int cores, bool split_k,
                                  std::array<int64_t, 4> capacities, int architecture) {
    matmul::Demand demand;
    const std::array axes{&demand.m, &demand.n, &demand.k};
    for (size_t axis = 0; axis < axes.size(); ++axis)
        axes[axis]->size = sizes[axis], axes[axis]->base = bases[axis], axes[axis]->single = singles[axis];
    demand.a = {bits, transposed[0]}, demand.b = {bits, transposed[1]};
    demand.bias_bytes = bias_bytes, demand.scale_bytes = scale_bytes;
    demand.order = order, demand.cores = cores, demand.split_k = split_k;
    demand.l1 = capacities[0], demand.l0a = capacities[1], demand.l0b = capacities[2], demand.l0c = capacities[3];
    demand.bias_table = architecture_numbered(architecture).bias_table_bytes;
    TCubeTiling tiling;
    if (const char* reason = plan(demand, tiling)) throw pybind11::value_error(reason);
    pybind11::dict fields;
#define MHCLAB_FIELD(name) fields[#name] = tiling.name;
    MHCLAB_CUBE_TILING_FIELDS(MHCLAB_FIELD)
#undef MHCLAB_FIELD
    return fields;
}

}  // namespace mhclab
