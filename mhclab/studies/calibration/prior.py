"""What is assumed of each parameter before any fit. It matters only where the data say little."""

import math

from mhclab.chips import Chip
from mhclab.chips.architectures import ASCEND_950
from mhclab.devices.timing import Estimate, Timing, ceiling, shipped, timing_for

# name: (a plausible value for A2, the factor either way that holds 95 % of the belief)
_BELIEFS = {
    # On one core, the vendor's examples last this much longer than the core runs (asc-devkit's Add and matmul).
    "vector_launch_ns": (460, 1.3),
    "cube_launch_ns": (530, 1.3),
    "mixed_launch_ns": (700, 2),
    # In its copy example, a core runs 4.8 to 8.5 µs longer than its one pipe is busy, with the set-up.
    "cold_launch_ns": (5500, 1.25),
    "block_dispatch_ns": (25, 3),
    "block_setup_cycles": (1000, 3),
    "issue_cycles": (2, 3),
    "queue_cycles": (20, 3),
    "scalar_integer_cycles": (0.707, 1.414),  # the vendor's profiler counts cycles with one instruction, and with two
    "scalar_float_cycles": (2, 3),
    "scalar_divide_cycles": (16, 2),
    "scalar_read_cycles": (20, 3),
    "flag_cycles": (10, 3),
    "cross_core_ns": (400, 3),
    "vector_barrier_cycles": (4, 3),
    # These three are read off the vendor's single-core tables, and the Add example's vector time.
    "vector_start_cycles": (22, 1.3),
    "l0a_bytes_per_cycle": (256, 1.1),
    "l0b_bytes_per_cycle": (128, 1.1),
    # The cube's own time on a large product is 2 % over its rated time, and copies of 128 bytes take 21 cycles each.
    "cube_clock_fraction": (0.98, 1.02),
    "copy_start_cycles": (17, 1.2),
    "cube_latency_cycles": (40, 3),
    "l1_read_bytes_per_cycle": (160, 2),
    "request_cycles": (3, 3),
    "nd2nz_request_cycles": (3, 3),
    "nd2nz_split_cycles": (3, 4),
    "same_line_cycles": (10, 4),
    "requests_in_flight": (8, 3),
    "fill_cycles": (5, 4),
    "misaligned_cycles": (6, 5),
    "miss_cycles": (2, 5),
    "hbm_page_ns": (7, 3),
    "l2_latency_ns": (100, 2),
    "l2_bytes_per_cycle": (128, 2),
    "l2_request_cycles": (3.5, 3),
    "l2_same_line_cycles": (10, 4),
    "l2_merge_cycles": (30, 4),
    "line_handover_ns": (20, 4),
    "l2_usable_fraction": (0.85, 1.3),
    "hbm_latency_ns": (190, 2),
    "hbm_burst_bytes": (256, 2),
    "hbm_gbps": (1430, 2),
    "hbm_turn_ns": (0.1, 5),
    # The vendor's chip files give these as l2_read_rate, ub_to_l2_rate and l2_write_rate.
    "ub_read_bytes_per_cycle": (110, 1.5),
    "ub_write_bytes_per_cycle": (64, 1.5),
    "fixpipe_bytes_per_cycle": (86, 1.5),
}
# The same for the 950's own. The window and the latencies are a simulator's: see data/timing/950_instructions.toml.
_BELIEFS_950 = {
    "function_issue_cycles": (8, 3),
    "function_start_cycles": (23, 2.5),
    "register_latency_factor": (1, 1.5),
    "window_instructions": (58, 2),
    "loop_start_cycles": (3, 3),
    "memory_barrier_cycles": (4, 4),
    "strided_access_cycles": (2, 1.6),
    "bank_retry_cycles": (0.3, 5),
    # The vendor's rated speeds, and the most that its profiler expects of each port (Ascend/msopprof d6c29dfa).
    "l0a_bytes_per_cycle": (256, 1.1),
    "l0b_bytes_per_cycle": (256, 1.1),
    "ub_read_bytes_per_cycle": (110, 1.4),
    "ub_write_bytes_per_cycle": (89, 1.4),
    "l1_read_bytes_per_cycle": (110, 1.4),
    "fixpipe_bytes_per_cycle": (88, 1.4),
    "nd2nz_split_cycles": (0.5, 5),  # the vendor's advice to align rows to lines is for Atlas A2 alone
    "hbm_burst_bytes": (128, 1.3),  # the vendor's sector
    # Published matmuls last 0.6 to 1.1 µs longer than their cores work, on one core and on 32 alike.
    "vector_launch_ns": (700, 1.5),
    "cube_launch_ns": (700, 1.5),
    "mixed_launch_ns": (700, 1.5),  # as on A2, where it takes as long as a cube kernel
    "block_dispatch_ns": (10, 2),
    # The copy example lasts 2.9 µs longer than its one pipe is busy, with the launch and the set-up.
    "cold_launch_ns": (1400, 4),
}
SUSTAINED_SHARE = 0.8  # of HBM's rated speed
OTHER_CHIP_FACTOR = 2.5  # at least this much, for a chip that is not the one that the values came from
OTHER_SETUP_FACTOR = 5  # for the launch, which also depends on the driver and on how it was timed


def prior(chip: Chip, afresh: bool) -> Timing:
    """Around the chip's shipped timing; or if `afresh`, around the values above, which no fit has set.

    A chip of another family starts afresh from the timing of A2, and its beliefs are looser.
    """
    is_a2 = chip.family == "A2"
    centre = {name: value for name, (value, _) in _BELIEFS.items()} if is_a2 else dict(shipped("A2").values)
    own_beliefs = _BELIEFS_950 if chip.architecture == ASCEND_950 else {}
    centre |= {name: value for name, (value, _) in own_beliefs.items()}
    centre["hbm_gbps"] = SUSTAINED_SHARE * chip.hbm_gbps or centre["hbm_gbps"]
    if not afresh:
        on_chip = timing_for(chip).values_on(chip)
        centre = timing_for(chip).values | {name: on_chip[name] for name in ("hbm_gbps", "hbm_turn_ns")}

    def belief(name: str, value: float) -> Estimate:
        least_factor = 1 if is_a2 or name in own_beliefs else OTHER_CHIP_FACTOR if ceiling(name) > 1 else 1.3
        factor = max((_BELIEFS | own_beliefs)[name][1], least_factor)
        if not afresh and name.endswith("_launch_ns"):
            factor = max(factor, OTHER_SETUP_FACTOR)
        return Estimate(value, value / factor, min(value * factor, ceiling(name)))

    return Timing({name: belief(name, value) for name, value in centre.items()}, rated_hbm_gbps=chip.hbm_gbps)


def log_spread(estimate: Estimate) -> float:
    """One standard deviation of the logarithm."""
    return math.log(estimate.value / estimate.low) / 1.96
