// The numbers of the chip model. mhclab/devices/timing_parameters.py gives each one's meaning; data/timing/ their
// values.
#pragma once

#include <array>
#include <memory>

#include "../host/instructions.h"

namespace mhclab::timing {

#define MHCLAB_TIMING_PARAMETERS(X) \
    X(vector_launch_ns)             \
    X(cube_launch_ns)               \
    X(mixed_launch_ns)              \
    X(cold_launch_ns)               \
    X(block_dispatch_ns)            \
    X(block_setup_cycles)           \
    X(issue_cycles)                 \
    X(queue_cycles)                 \
    X(scalar_integer_cycles)        \
    X(scalar_float_cycles)          \
    X(scalar_divide_cycles)         \
    X(scalar_read_cycles)           \
    X(hbm_burst_bytes)              \
    X(flag_cycles)                  \
    X(cross_core_ns)                \
    X(vector_start_cycles)          \
    X(nd2nz_split_cycles)           \
    X(vector_barrier_cycles)        \
    X(cube_clock_fraction)          \
    X(cube_latency_cycles)          \
    X(l0a_bytes_per_cycle)          \
    X(l0b_bytes_per_cycle)          \
    X(copy_start_cycles)            \
    X(ub_read_bytes_per_cycle)      \
    X(ub_write_bytes_per_cycle)     \
    X(l1_read_bytes_per_cycle)      \
    X(fixpipe_bytes_per_cycle)      \
    X(request_cycles)               \
    X(nd2nz_request_cycles)         \
    X(same_line_cycles)             \
    X(requests_in_flight)           \
    X(fill_cycles)                  \
    X(misaligned_cycles)            \
    X(miss_cycles)                  \
    X(hbm_page_ns)                  \
    X(l2_latency_ns)                \
    X(l2_bytes_per_cycle)           \
    X(l2_request_cycles)            \
    X(l2_same_line_cycles)          \
    X(l2_merge_cycles)              \
    X(l2_conflict_cycles)           \
    X(line_handover_ns)             \
    X(l2_usable_fraction)           \
    X(hbm_latency_ns)               \
    X(hbm_gbps)                     \
    X(hbm_turn_ns)

// What one vector instruction takes when the UB's banks do not hold it up.
struct VectorCost {
    double cycles = 0, cycles_per_repeat = 0, cycles_per_element = 0, least_cycles = 0;
};

struct Costs950;

struct Parameters {
#define MHCLAB_FIELD(name) double name;
    MHCLAB_TIMING_PARAMETERS(MHCLAB_FIELD)
#undef MHCLAB_FIELD

    // For each instruction: in general, with a source of half, from float to half, and summing into a register.
    enum Variant { kAny, kFromHalf, kFloatToHalf, kIntoRegister, kVariants };
    std::array<std::array<VectorCost, kVariants>, kOps> vector_costs;

    std::shared_ptr<const Costs950> on_950;  // null on other chips
};

}  // namespace mhclab::timing
