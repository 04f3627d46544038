// The numbers of the chip model. mhclab/devices/timing.py gives each one's meaning; data/timing/ their values.
#pragma once

namespace mhclab::timing {

#define MHCLAB_TIMING_PARAMETERS(X) \
    X(vector_launch_ns)             \
    X(cube_launch_ns)               \
    X(mixed_launch_ns)              \
    X(block_dispatch_ns)            \
    X(block_setup_cycles)           \
    X(issue_cycles)                 \
    X(flag_cycles)                  \
    X(cross_core_ns)                \
    X(vector_start_cycles)          \
    X(cube_clock_fraction)          \
    X(l0a_bytes_per_cycle)          \
    X(l0b_bytes_per_cycle)          \
    X(copy_start_cycles)            \
    X(ub_read_bytes_per_cycle)      \
    X(ub_write_bytes_per_cycle)     \
    X(l1_read_bytes_per_cycle)      \
    X(fixpipe_bytes_per_cycle)      \
    X(request_cycles)               \
    X(nd2nz_request_cycles)         \
    X(misaligned_cycles)            \
    X(miss_cycles)                  \
    X(hbm_page_ns)                  \
    X(l2_latency_ns)                \
    X(l2_bytes_per_cycle)           \
    X(l2_request_cycles)            \
    X(l2_conflict_cycles)           \
    X(l2_usable_fraction)           \
    X(hbm_latency_ns)               \
    X(hbm_gbps)                     \
    X(hbm_turn_ns)

struct Parameters {
#define MHCLAB_FIELD(name) double name;
    MHCLAB_TIMING_PARAMETERS(MHCLAB_FIELD)
#undef MHCLAB_FIELD
};

}  // namespace mhclab::timing
