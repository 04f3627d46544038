"""What each parameter of the timing model means. kernels/timing/ uses them; data/timing/ holds their values."""

# name: (unit, meaning)
PARAMETERS = {
    "vector_launch_ns": ("ns", "scheduling a kernel that runs on vector cores alone"),
    "cube_launch_ns": ("ns", "scheduling a kernel that runs on cube cores alone"),
    "mixed_launch_ns": ("ns", "scheduling a kernel that runs on both"),
    "cold_launch_ns": ("ns", "that each core waits on a cold launch, for its code and its address translations"),
    "block_dispatch_ns": ("ns", "between the starts of consecutive blocks"),
    "block_setup_cycles": ("cycles", "a core's preparation for each block"),
    "issue_cycles": ("cycles", "for the scalar unit to issue one vector call, copy or Mmad"),
    "queue_cycles": ("cycles", "scalar work of one InitBuffer, AllocTensor, EnQue, DeQue or FreeTensor"),
    "scalar_integer_cycles": (
        "cycles",
        "an integer operation or a branch in the kernel's own code, a flag or a SetValue",
    ),
    "scalar_float_cycles": ("cycles", "a floating-point operation there"),
    "scalar_divide_cycles": ("cycles", "a division there"),
    "scalar_read_cycles": ("cycles", "until GetValue has its element"),
    "flag_cycles": ("cycles", "for a flag to pass from one pipe to another"),
    "cross_core_ns": ("ns", "for a flag to pass from one core to another"),
    "vector_start_cycles": ("cycles", "start-up of a vector instruction, which a barrier after it exposes"),
    "vector_barrier_cycles": ("cycles", "more for a barrier between two vector instructions"),
    "cube_clock_fraction": ("fraction", "share of its rated speed that the cube sustains"),
    "cube_latency_cycles": ("cycles", "from the end of an Mmad until its result can be used"),
    "l0a_bytes_per_cycle": ("bytes/cycle", "from L1 to L0A"),
    "l0b_bytes_per_cycle": ("bytes/cycle", "from L1 to L0B"),
    "copy_start_cycles": ("cycles", "start-up of a copy to or from global memory, and latency of a LoadData"),
    "ub_read_bytes_per_cycle": ("bytes/cycle", "one vector core's port, inwards"),
    "ub_write_bytes_per_cycle": ("bytes/cycle", "one vector core's port, outwards"),
    "l1_read_bytes_per_cycle": ("bytes/cycle", "one cube core's port, inwards"),
    "fixpipe_bytes_per_cycle": ("bytes/cycle", "one cube core's port, outwards"),
    "request_cycles": ("cycles", "for a core to make one request: an aligned power of two of 64-byte sectors"),
    "nd2nz_request_cycles": ("cycles", "the same, when the copy also cuts rows into fractals"),
    "nd2nz_split_cycles": ("cycles", "more for each extra request, if long rows are not whole lines apart"),
    "same_line_cycles": ("cycles", "for one request, when all that a core has in flight go to one line"),
    "requests_in_flight": ("requests", "that one copy has under way at a time"),
    "fill_cycles": ("cycles", "to write one piece of the filling after a row that ends inside a block"),
    "misaligned_cycles": ("cycles", "to shift one line of a row that does not start on a 32-byte block"),
    "miss_cycles": ("cycles", "more for a request that misses L2; for ND2NZ, in proportion to its request's cost"),
    "hbm_page_ns": ("ns", "between two 4 KiB pages that one core fetches from HBM"),
    "l2_latency_ns": ("ns", "from the end of a read until its data can be used; a write takes half"),
    "l2_bytes_per_cycle": ("bytes/cycle", "L2's rate each way, for each slice: a 910B2 has 24, as it has cube cores"),
    "l2_request_cycles": ("cycles", "L2's time for one request, however short, on the same scale"),
    "l2_same_line_cycles": (
        "cycles",
        "the same, when all of a core's requests go to one line, or all cores read one address",
    ),
    "l2_merge_cycles": ("cycles", "the same for writes to one line, and for a write to a part of a line that L2 lacks"),
    "line_handover_ns": ("ns", "for a line to change from one core to another"),
    "l2_usable_fraction": ("fraction", "share of L2 that holds a kernel's data"),
    "hbm_latency_ns": ("ns", "more latency after a miss"),
    "hbm_burst_bytes": ("bytes", "the least that HBM moves for a row that bypasses L2"),
    "hbm_gbps": ("GB/s", "HBM's rate, either way"),
    "hbm_turn_ns": ("ns", "more for each line that makes its bus turn between reading and writing"),
}

# A timing may state this too, as files of earlier releases do. Otherwise it follows from `l2_same_line_cycles`.
OPTIONAL = {
    "l2_conflict_cycles": ("cycles", "L2's time for one request, for each other core that reads the same address")
}

# Version 1 of the timing file has none of these. They are taken from the shipped timing when one is read.
ADDED_IN_VERSION_2 = (
    *("queue_cycles", "scalar_integer_cycles", "scalar_float_cycles", "scalar_divide_cycles", "scalar_read_cycles"),
    *("hbm_burst_bytes", "nd2nz_split_cycles", "vector_barrier_cycles", "cube_latency_cycles", "same_line_cycles"),
    *("requests_in_flight", "fill_cycles", "l2_same_line_cycles", "l2_merge_cycles", "line_handover_ns"),
)
