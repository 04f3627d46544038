// What is fixed for all chips of one architecture. The API, the checks and the sim read it from here.
// The numbers of cores and the sizes of the large memories differ from chip to chip, and come from the chip's profile.
#pragma once

#include <cstdint>

#ifndef __NPU_ARCH__
#define __NPU_ARCH__ 2201
#endif

namespace mhclab {

struct Architecture {
    const char* name;
    int number;  // the value of __NPU_ARCH__

    // The sizes that the API's constants state, in bytes.
    int32_t ub_bytes, l1_bytes, l0a_bytes, l0b_bytes, l0c_bytes;
    int32_t bias_table_bytes, fixpipe_buffer_bytes;
    int32_t fixpipe_declared_bytes;  // what CATLASS and its copies allocate there
    int32_t ub_scratch_bytes;        // near the end of UB, for the calls that need scratch, such as Select
    int32_t ub_reserved_bytes;       // after that scratch
    int32_t ub_message_bytes;        // the last of those, which not even PopStackBuffer gives out

    int ub_bank_groups, ub_banks_in_group;  // a row of a bank is one block
    int ub_reads_in_group;                  // in one cycle, each of another bank
    int data_cache_line_bytes;              // of the scalar unit

    int pipe_buffers, queue_buffers;       // the most that a TPipe, and one queue, can have
    int event_ids, unreserved_event_ids;   // for each pair of pipes
    int cross_core_ids, cross_core_count;  // how many flags there are, and how far each one counts

    int bias_copy_bytes;  // the unit of a copy into the bias table
    int hf32_fraction_bits;
    int mmad_barrier_fractals;  // a smaller result needs a barrier before the next Mmad adds to it
    uint64_t default_control;   // the control register, as the vendor documents it

    // What only some architectures have. See lacking.h.
    int vector_register_bytes;  // 0 without the register API
    int mutex_ids, unreserved_mutex_ids;
    int ssbuffer_bytes;  // that the scalar units of a block share
    bool eight_bit_floats;
    bool wide_vector_types;  // basic vector calls also take 8-bit and 64-bit integers, and bfloat16
    bool looped_copies;      // multi-dimensional copies, loop mode and compact padding
    bool l0c_to_ub, ub_to_l1, gm_to_l0, l1_to_gm;  // `ub_to_l1` is a path of its own, in both directions
    bool l0a_holds_nz;                             // or else ZZ
    bool int4_products, sparse_products;
    bool load_boundary, fills_l0;  // SetLoadDataBoundary; Fill of L0A and L0B
    bool loads_rectangles;         // LoadData2DParamsV2, and Dn2Nz
    bool fixpipe_arch3510;         // its parameters and modes. A scale then has no shift
    bool waits_on_one_pipe;        // a wait for a cross-core flag holds up only the pipe that it names
    bool flags_to_one_vector;      // cross-core mode 4
};

// From the vendor's description of NPU architecture 2201.
inline constexpr Architecture kAtlasA2 = [] {
    Architecture a2{};
    a2.name = "Atlas A2";
    a2.number = 2201;
    a2.ub_bytes = 192 << 10;
    a2.l1_bytes = (512 << 10) - 256;
    a2.l0a_bytes = a2.l0b_bytes = 64 << 10;
    a2.l0c_bytes = 128 << 10;
    a2.bias_table_bytes = 1 << 10;
    a2.fixpipe_buffer_bytes = 2 << 10;
    a2.fixpipe_declared_bytes = 7 << 10;
    a2.ub_scratch_bytes = 8 << 10;
    a2.ub_reserved_bytes = 256;
    a2.ub_message_bytes = 128;
    a2.ub_bank_groups = 16;
    a2.ub_banks_in_group = 3;
    a2.ub_reads_in_group = 1;
    a2.data_cache_line_bytes = 64;
    a2.pipe_buffers = 64;
    a2.queue_buffers = 8;
    a2.event_ids = 8;
    a2.unreserved_event_ids = 6;
    a2.cross_core_ids = 16;
    a2.cross_core_count = 15;
    a2.bias_copy_bytes = 64;
    a2.hf32_fraction_bits = 11;
    a2.mmad_barrier_fractals = 10;
    a2.gm_to_l0 = a2.l1_to_gm = true;
    a2.int4_products = a2.sparse_products = true;
    a2.load_boundary = a2.fills_l0 = true;
    return a2;
}();

// From the vendor's description of NPU architecture 3510. What that does not mention is as on Atlas A2.
inline constexpr Architecture kAscend950 = [] {
    Architecture a950 = kAtlasA2;
    a950.name = "Ascend 950";
    a950.number = 3510;
    a950.ub_bytes = 248 << 10;  // of 256 KiB. The rest holds spilled registers and the API's scratch
    a950.l1_bytes = 512 << 10;
    a950.l0c_bytes = 256 << 10;
    a950.bias_table_bytes = a950.fixpipe_buffer_bytes = 4 << 10;
    a950.fixpipe_declared_bytes = 16 << 10;
    a950.ub_scratch_bytes = a950.ub_reserved_bytes = a950.ub_message_bytes = 0;
    a950.ub_bank_groups = 8;
    a950.ub_banks_in_group = 2;
    a950.ub_reads_in_group = 2;
    a950.bias_copy_bytes = 32;
    a950.hf32_fraction_bits = 10;
    a950.default_control = uint64_t(1) << 60;
    a950.vector_register_bytes = 256;
    a950.mutex_ids = 32;
    a950.unreserved_mutex_ids = 28;
    a950.ssbuffer_bytes = 3 << 10;
    a950.eight_bit_floats = a950.wide_vector_types = a950.looped_copies = true;
    a950.l0c_to_ub = a950.ub_to_l1 = a950.l0a_holds_nz = a950.flags_to_one_vector = true;
    a950.loads_rectangles = a950.fixpipe_arch3510 = a950.waits_on_one_pipe = true;
    a950.gm_to_l0 = a950.l1_to_gm = false;
    a950.int4_products = a950.sparse_products = false;
    a950.load_boundary = a950.fills_l0 = false;
    return a950;
}();

constexpr const Architecture& architecture_numbered(int number) {
    return number == kAscend950.number ? kAscend950 : kAtlasA2;
}

// The one that the API is compiled for. The runtime takes its own from the launch's chip.
inline constexpr const Architecture& kCompiledFor = architecture_numbered(__NPU_ARCH__);

}  // namespace mhclab
