// The numbers that only the Ascend 950's model has. mhclab/devices/timing_950.py gives each parameter's meaning,
// data/timing/950.toml its value, and data/timing/950_instructions.toml the rest.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "../host/instructions.h"

namespace mhclab::timing {

#define MHCLAB_950_PARAMETERS(X) \
    X(function_issue_cycles)     \
    X(function_start_cycles)     \
    X(register_latency_factor)   \
    X(window_instructions)       \
    X(loop_start_cycles)         \
    X(memory_barrier_cycles)     \
    X(strided_access_cycles)     \
    X(bank_retry_cycles)

// What executes a register instruction. Special is the unit of Exp, Ln, Sqrt and Div.
enum class Unit : uint8_t { Arithmetic, Special, Mask, Load, Store, Barrier };

// Which of an instruction's costs applies. Half is both 16-bit floats, and Wide the types of 64 bits.
enum class TypeClass : uint8_t { Any, Half, Integer, Wide };

struct RegisterCost {
    std::string form;  // it holds for the forms that contain this
    TypeClass types;

    Unit unit;
    bool single_issue;
    int cycles, latency;  // until its unit is free; and until an instruction that needs its result can start
    // What the vendor's header adds in software: so many arithmetic instructions, in so many dependent steps.
    int more_instructions, more_steps;
};

struct Costs950 {
#define MHCLAB_FIELD(name) double name;
    MHCLAB_950_PARAMETERS(MHCLAB_FIELD)
#undef MHCLAB_FIELD

    bool vf_fusion;  // the kernel is built with --cce-simd-vf-fusion=true
    int dispatch_width;
    // By the name of the call. The last entry that holds is taken.
    std::map<std::string, std::vector<RegisterCost>, std::less<>> instructions;
    // The register calls between the loads and the store of each basic call. None if it is not a vector function.
    std::array<std::vector<std::string>, kOps> basic_calls;

    int float_product_cycles;  // for the cube to multiply two fractals of floats, outside HF32 mode
    double new_path_bytes_per_cycle, table_bytes_per_cycle;
};

}  // namespace mhclab::timing
