// A matmul on the cube core. It is no template, so it is built once, into the runtime library.
#pragma once

#include "input.h"

namespace mhclab::matmul {

// What a call wrote: `matrices` of `rows` by `cols`. Pitch and stride are in elements.
struct Written {
    int64_t rows = 0, cols = 0, pitch = 0, matrices = 1, stride = 0;
    bool interleaved = false;  // the matrices lie side by side, in the same rows
};

// Sets the core's HF32 mode.
void set_hf32(const Problem&);

// On a vector core its calls do nothing.
class Engine {
  public:
    explicit Engine(const Description& description) : description(description) {}

    // Checks the description and the tiling, and takes L1 and L0C from the TPipe.
    void init(const Call&);

    // Computes the next base block of C, into the engine's part of L0C or into `own_sums`.
    bool iterate(const Call&, bool accumulate, const Local& own_sums = {});
    // Writes the base block that was computed last.
    Written store(const Call&, const Output&);
    // The rest of C. In a sequential output each base block gets the room of a whole one.
    Written iterate_all(const Call&, const Output&);
    Written iterate_batch(const Call&, const Output&, const Batch&);
    // Lets the other objects, and the kernel, use L1 and L0C.
    void end();

    // It has a base block in L0C, or is part of the way through C.
    bool busy() const { return result.pending || (started && position < iterations); }
    // A client counts the blocks itself, so it never makes the last call of Iterate, which returns false.
    void restart_if_complete() { started &= position < iterations; }
    int64_t output_bytes(int64_t elements) const { return elements * size_of(description.c.type); }

    const Description& description;
    Problem problem;
    FixpipeCopy last_copy{};  // what it would have made of the block that a policy's own module writes

  private:
    struct Block {
        int64_t row, col;  // in base blocks
    };
    struct Result {
        Block block;
        int64_t rows, cols;
        Local sums;
        bool pending;
        bool unit_flag, last_with_unit_flag;  // whether any of its products set the flag; whether the last did
    };
    struct Member {  // of a batch
        int64_t a = 0, b = 0, bias = 0;
        bool with_bias = true;
    };

    void lay_out(const Call&);
    void take_turn();
    void start(const Call&, const Member&, const Batch&, bool same_a, bool same_b);
    Block block_at(int64_t index) const;
    void multiply(const Call&, int64_t first_step, int64_t steps, bool accumulate);
    void choose_sums(bool accumulate, const Local& own_sums);
    Local fetch_columns(const Call&, const Place&, Type, const Local& buffer, Mark last_read) const;
    void load_bias(const Call&, const Local& in_l1) const;

    int64_t c_pitch() const;
    int64_t place_block(FixpipeCopy&, bool sequential) const;
    void call_copy_out(const Call&, const Global& target, const FixpipeCopy&) const;

    Input a, b;
    Local a_slots, b_slots, bias_slot, scale_slot, sum_slots;
    int sum_buffers = 1, sum_buffer = 0, l0_buffer = 0;
    bool two_l0_buffers = false;
    bool accumulates = false;  // so a base block may not be complete when Iterate returns
    bool read_with_unit_flag[2] = {};

    uint32_t version = 0;
    bool started = false;
    int64_t position = 0, iterations = 0;
    Place bias;
    Result result{};
    Output last_output;
};

}  // namespace mhclab::matmul
