// The instruction layer: all that a kernel can ask of the core it runs on. Sizes and addresses are in bytes.
#pragma once

#include <cstdint>
#include <type_traits>

#include "numbers.h"

namespace mhclab {

// The line of the kernel that made a call. As a default argument, `Site::here()` is evaluated at the caller.
struct Site {
    const char* file;
    int line;
    static constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
        return {file, line};
    }
};

struct Call {
    const char* name;
    Site site;
};

enum class Pipe : uint8_t { S, V, M, MTE1, MTE2, MTE3, FIX, ALL };
constexpr int kPipes = 7;

enum class Memory : uint8_t { UB, L1, L0A, L0B, L0C, None };
constexpr int kMemories = 5;

enum class Type : uint8_t { F32, F16, BF16, I8, U8, I16, U16, I32, U32, I64, U64, Other };

template <class T, class... Options>
constexpr bool one_of = (std::is_same_v<T, Options> || ...);

template <class T>
constexpr Type type_of() {
    if (one_of<T, float>) return Type::F32;
    if (one_of<T, half>) return Type::F16;
    if (one_of<T, bfloat16_t>) return Type::BF16;
    if (!std::is_integral_v<T>) return Type::Other;
    const Type with_sign = sizeof(T) == 1   ? Type::I8
                           : sizeof(T) == 2 ? Type::I16
                           : sizeof(T) == 4 ? Type::I32
                                            : Type::I64;
    return Type(int(with_sign) + std::is_unsigned_v<T>);
}

constexpr int size_of(Type type) {
    constexpr int sizes[] = {4, 2, 2, 1, 1, 2, 2, 4, 4, 8, 8, 0};
    return sizes[int(type)];
}

constexpr int64_t kBlockBytes = 32, kRepeatBytes = 256, kFractalBytes = 512;

constexpr int64_t ceil_div(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }
constexpr int64_t round_up(int64_t count, int64_t unit) { return ceil_div(count, unit) * unit; }

// A place in one of the core's own memories.
struct Local {
    int64_t address = 0;
    int32_t end = 0;  // of the buffer that it lies in
    Memory memory = Memory::None;
    int8_t slot = -1;  // which of the TPipe's buffers that is, if any
};

// A place in global memory.
struct Global {
    uintptr_t address = 0;
    uintptr_t origin = 0;  // where its tensor starts, which tells which argument it must stay inside
    bool bypass_l2 = false;
};

// Ends the launch with a KernelError that names the call, its line and the block.
[[noreturn]] void fail(const Call& call, const char* format, ...) __attribute__((format(printf, 2, 3)));

inline void require_range(const Call& call, const char* what, int64_t value, int64_t least, int64_t most) {
    if (value < least || value > most) {
        fail(call, "%s is %lld, outside %lld to %lld", what, (long long)value, (long long)least, (long long)most);
    }
}

// ---- Which core this is

struct Identity {
    int64_t block, blocks;
    int sub_block;  // which of its block's vector cores
    int vectors;    // in each block
    bool cube;
};
const Identity& identity();

// ---- Scalar access

void read_scalar(const Call&, const Local&, void* value, int bytes);
void write_scalar(const Call&, const Local&, const void* value, int bytes);
void read_scalar(const Call&, const Global&, void* value, int bytes);
void write_scalar(const Call&, const Global&, const void* value, int bytes);

// ---- Buffers and queues

void open_pipe(const Call&);
void close_pipe();
void reset_pipe(const Call&);
Local fixed_buffer(const Call&, Memory, int64_t address, int64_t bytes);
Local new_buffer(const Call&, Memory, int64_t bytes);
int new_queue(const Call&, Memory, int buffers, int64_t bytes, int depth);

// The pipe that is named takes the step: it fills, hands over, takes or lets go of the tensor.
Local allocate(const Call&, int queue, Pipe producer);
void enqueue(const Call&, int queue, const Local&, Pipe producer);
Local dequeue(const Call&, int queue, Pipe consumer);
void release(const Call&, int queue, const Local&, Pipe consumer);

struct QueueState {
    int idle, queued;
};
QueueState queue_state(const Call&, int queue);

// ---- Synchronisation

int free_event(const Call&, Pipe from, Pipe to, bool take);
void release_event(const Call&, Pipe from, Pipe to, int id);
void set_flag(const Call&, Pipe from, Pipe to, int id);
void wait_flag(const Call&, Pipe from, Pipe to, int id);
void barrier(const Call&, Pipe);

enum class Reach : uint8_t { AllOfOneKind, VectorsOfBlock, CubeAndVectors };
void set_cross_core_flag(const Call&, Reach, Pipe, int id);
void wait_cross_core_flag(const Call&, int id);

// ---- Copies

struct Bursts {
    int64_t count, bytes;
    int64_t target_pitch, source_pitch;
    int item_bytes;
};

// What an inward copy puts around each burst, to fill it to a whole number of blocks.
struct Padding {
    int left_bytes = 0, right_bytes = 0;
    bool defined = false;
    uint64_t value = 0;
};

void copy(const Call&, const Local& target, const Global& source, const Bursts&, const Padding& = {});
void copy(const Call&, const Global& target, const Local& source, const Bursts&);
void copy(const Call&, const Local& target, const Local& source, const Bursts&);

// Cuts each row into blocks, zero-padding the last, and lays them out with their own pitches.
struct Fractalise {
    int64_t rows, row_bytes, source_pitch;
    int64_t target_row_pitch, target_block_pitch;
    int item_bytes;
};
void copy_to_fractals(const Call&, const Local& target, const Global& source, const Fractalise&);

// ---- Vector instructions

enum class Op : uint8_t { Add, Sub, Mul, Div, Max, Min, Adds, Muls, Maxs, Mins, Relu, Abs, Exp, Fill, Cast };
enum class Rounding : uint8_t { None, Even, Floor, Ceil, Away, Trunc, Odd };

// Which elements an instruction covers: the first `count`, or those of a mask in each of `repeats` repeats.
struct Extent {
    int64_t count = -1;
    int repeats = 0;
    uint64_t mask[2] = {0, 0};
};

struct Operand {
    Local at;
    Type type = Type::Other;
    int block_stride = 1, repeat_stride = 8;  // in blocks; they apply to the mask form only
};

union Scalar {
    float real;
    int32_t whole;
    Rounding rounding;
};

void elementwise(const Call&, Op, const Extent&, const Operand& target, const Operand& first, const Operand& second,
                 Scalar);

// Each of `8 · repeats` consecutive elements fills one block of the target.
void broadcast_to_blocks(const Call&, const Operand& target, const Local& source, int repeats);

// ---- Cube instructions

void load_fractals(const Call&, const Local& target, const Local& source, const Bursts&, bool transpose);

struct Product {
    int m, n, k;
    Type type;
    bool accumulate;
    bool unit_flag;  // L0C is handed to and from the fixpipe block by block, without flags
};
void multiply(const Call&, const Local& c, const Local& a, const Local& b, const Product&);

struct Drain {
    int rows, cols;
    int64_t target_pitch, source_block_pitch;
    Type type;
    bool relu, unit_flag;
};
void drain(const Call&, const Global& target, const Local& source, const Drain&);

}  // namespace mhclab
