// The registers by which one instruction sets up later ones, and what a kernel can ask for besides computing.
#pragma once

#include "instructions.h"

namespace mhclab {

enum class Atomic : uint8_t { None, Add, Max, Min };

// The feature map that a 3D load reads. Its padding is left, right, top and bottom.
struct Fmatrix {
    int height = 0, width = 0;
    uint8_t padding[4] = {};
};

struct Settings {
    Atomic atomic = Atomic::None;
    Type atomic_type = Type::F32;
    bool pad_value_set = false;
    uint64_t pad_value = 0;
    float dequantise_scale = 1;
    uint64_t quantise_scale = 0;                  // of CastDequant, packed as the fixpipe's
    Local quantise_scales;                        // sixteen of them
    uint8_t compared[16] = {}, compared_tag = 0;  // one bit for each lane of a repeat
    bool polls = false;                           // it has cleaned its data cache, as one that waits for a flag must

    // The bits of the control register that change results. Kernels start with infinities and NaN, as PyTorch has it.
    static constexpr int kHf32Bit = 46, kHf32TiesToZeroBit = 47, kKeepsInfinityBit = 48, kRowsFirstBit = 51,
                         kWrapsCastsBit = 59;
    // Those of the Ascend 950 alone. While the last is set, bits 48 and 59 decide in place of a cast's own SatMode.
    static constexpr int kHiFloat8Bit = 45, kKeepsNanBit = 50, kSaturatesIntegersBit = 53, kGlobalSaturationBit = 60;
    bool controls(int bit) const { return control >> bit & 1; }
    void set_control(int bit, bool on) { control = (control & ~(uint64_t(1) << bit)) | uint64_t(on) << bit; }
    uint64_t control = uint64_t(1) << kKeepsInfinityBit;

    // Outer loops around each padded copy into UB, and out of it. Strides are in bytes.
    struct CopyLoops {
        int64_t counts[2] = {1, 1}, source_strides[2] = {}, target_strides[2] = {};
    } inward_loops, outward_loops;

    uint64_t fixpipe_scale = 0;
    Local fixpipe_scales;
    int64_t matrices = 1, source_matrix_stride = 0, target_matrix_stride = 0;

    Fmatrix fmatrices[2];
    uint64_t fmatrix_padding = 0;
    int64_t boundary = 0;
    int load_repeats = 1, load_repeat_stride = 0, load_target_stride = 0;
    bool load_repeats_across = false;
};
Settings& settings();

// ---- Flags in global memory. What the writer had finished before, the reader may then use.

void read_flag(const Call&, const Global&, void* value, int bytes);
void write_flag(const Call&, const Global&, const void* value, int bytes);  // past the scalar unit's cache
void wait_for_flag(const Call&, const Global&, int32_t least, int32_t most);

// Several blocks may do this to the same bytes.
void fill_global(const Call&, const Global&, int64_t bytes, uint64_t value, int item_bytes);

// ---- Debugging

struct Printed {
    enum { Signed, Unsigned, Real, Text } kind;
    union {
        int64_t whole;
        double real;
        const char* text;
    };
};
void print(const char* format, const Printed* values, int count);
[[noreturn]] void fail_assertion(const Call&, const char* condition, const char* format, const Printed*, int count);
void dump(const Call&, uint32_t label, const void* elements, Type, int64_t count, int64_t per_line);
void dump(const Call&, uint32_t label, const Local&, Type, int64_t count, int64_t per_line);

// Of a 50 MHz counter. Only the sim's advances.
int64_t system_cycle();

}  // namespace mhclab
