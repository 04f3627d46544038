// The instruction layer: all that a kernel can ask of the core it runs on. Sizes and addresses are in bytes.
#pragma once

#include <cstdint>
#include <type_traits>

#include "architecture.h"
#include "small_numbers.h"
#include "vector_ops.h"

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

// A chip states the sizes of the first five. Its architecture gives those of the other two.
enum class Memory : uint8_t { UB, L1, L0A, L0B, L0C, Bias, FixpipeBuffer, None };
constexpr int kMemories = 5, kAllMemories = 7;

constexpr bool is_cube_input(Memory memory) { return memory == Memory::L0A || memory == Memory::L0B; }
constexpr bool is_l0(Memory memory) { return is_cube_input(memory) || memory == Memory::L0C; }

// clang-format off
enum class Type : uint8_t {
    F32, F16, BF16, I8, U8, I16, U16, I32, U32, I64, U64, Other, I4,
    F8E4M3, F8E5M2, HiF8, F8E8M0, F4E2M1, F4E1M2,  // in the order of SmallFormat
    I4Pair, C32, C64, F64,
};
// clang-format on

template <class T, class... Options>
constexpr bool one_of = (std::is_same_v<T, Options> || ...);

template <class T>
constexpr Type type_of() {
    if (one_of<T, float>) return Type::F32;
    if (one_of<T, half>) return Type::F16;
    if (one_of<T, bfloat16_t>) return Type::BF16;
    if (one_of<T, Int4>) return Type::I4;
    if (one_of<T, FloatE4M3>) return Type::F8E4M3;
    if (one_of<T, FloatE5M2>) return Type::F8E5M2;
    if (one_of<T, HiFloat8>) return Type::HiF8;
    if (one_of<T, FloatE8M0>) return Type::F8E8M0;
    if (one_of<T, FloatE2M1Pair>) return Type::F4E2M1;
    if (one_of<T, FloatE1M2Pair>) return Type::F4E1M2;
    if (one_of<T, Int4Pair>) return Type::I4Pair;
    if (one_of<T, Complex<half>>) return Type::C32;
    if (one_of<T, Complex<float>>) return Type::C64;
    if (!std::is_integral_v<T> && !std::is_enum_v<T>) return Type::Other;
    const Type with_sign = sizeof(T) == 1   ? Type::I8
                           : sizeof(T) == 2 ? Type::I16
                           : sizeof(T) == 4 ? Type::I32
                                            : Type::I64;
    return Type(int(with_sign) + std::is_unsigned_v<T>);
}

inline constexpr uint8_t kTypeBytes[] = {4, 2, 2, 1, 1, 2, 2, 4, 4, 8, 8, 0, 1, 1, 1, 1, 1, 1, 1, 1, 4, 8, 8};
constexpr int size_of(Type type) { return kTypeBytes[int(type)]; }
constexpr bool is_signed_integer(Type type) {
    return type == Type::I4 || type == Type::I8 || type == Type::I16 || type == Type::I32 || type == Type::I64;
}
constexpr bool is_small_float(Type type) { return type >= Type::F8E4M3 && type <= Type::F4E1M2; }
constexpr SmallFormat format_of(Type small_float) { return SmallFormat(int(small_float) - int(Type::F8E4M3)); }

// A tensor of a 4-bit type counts its elements, two to a byte. One of int4x2_t counts the pairs.
constexpr int bits_of(Type type) {
    return type == Type::I4 || type == Type::F4E2M1 || type == Type::F4E1M2 ? 4 : 8 * size_of(type);
}

template <class T>
constexpr int64_t bytes_in(int64_t count) {
    return one_of<T, Int4, FloatE2M1Pair, FloatE1M2Pair> ? count / 2 : count * int64_t(sizeof(T));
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

// For what the vendor's documents forbid and a card runs. It becomes a Python warning, once for each line and format.
void warn(const Call& call, const char* format, ...) __attribute__((format(printf, 2, 3)));

// As `fail`, but only if the launch runs under the checks.
void fail_check(const Call& call, const char* format, ...) __attribute__((format(printf, 2, 3)));

// A field of the vendor's parameter structs. It is wider here, so that a value that would wrap there can be reported.
using Field = uint32_t;

inline void require_bits(const Call& call, const char* what, Field value, int bits) {
    if (value >> bits) {
        fail(call, "%s is %u, which does not fit its %d bits: the chip would take it as %u", what, value, bits,
             value & ((1u << bits) - 1));
    }
}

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

// The host's address of an element that the kernel goes on to use by itself, unseen by the checks.
void* expose(const Call&, const Local&, int64_t bytes);
void* expose(const Call&, const Global&, int bytes);
// The place of an address that comes from `expose`, or counts from the start of the memory.
Local exposed_at(const Call&, uint64_t address, Memory = Memory::UB);
int32_t memory_bytes(Memory);

// Keeps a tensor's shape for as long as the block runs, so that the tensor need only hold a number. That is never 0.
uint16_t store_shape(const Call&, const void* shape, int bytes);
const void* stored_shape(uint16_t number);

// ---- Buffers and queues

// A part of a memory that allocates buffers by itself.
struct BufferPool {
    Local range;
    int64_t next = 0;
};

void open_pipe(const Call&, void* tpipe);
void close_pipe(bool with_barrier = true);
void* current_pipe();
void reset_pipe(const Call&);
Local fixed_buffer(const Call&, Memory, int64_t address, int64_t bytes);
// Without a pool, these take from the TPipe.
Local new_buffer(const Call&, BufferPool*, Memory, int64_t bytes);
int new_queue(const Call&, BufferPool*, Memory, int buffers, int64_t bytes, int depth);
BufferPool new_pool(const Call&, BufferPool*, Memory, int64_t bytes);
void reset_pool(const Call&, BufferPool&);
Local unused_ub(const Call&);
Local buffer_in_slot(const Call&, int slot);
int32_t& user_tag(const Call&, const Local&);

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

enum class CrossCoreMode : uint8_t { AllOfOneKind, VectorsOfBlock, CubeAndVectors, CubeAndOneVector = 4 };
void set_cross_core_flag(const Call&, CrossCoreMode, Pipe, int id);
// The flags of the last mode are apart from those of the others, which share theirs.
void wait_cross_core_flag(const Call&, int id, CrossCoreMode = {}, Pipe = Pipe::S);

// ---- Copies

struct Bursts {
    int64_t count, bytes;
    int64_t target_pitch, source_pitch;
    int item_bytes;
    bool whole_blocks = false;  // the call cannot copy less, so the end of a last block may be mere filling
};

// What an inward copy puts around each burst, to fill it to a whole number of blocks.
struct Padding {
    int left_bytes = 0, right_bytes = 0;
    bool defined = false;  // or else the value is that of SetPadValue, if there is one
    uint64_t value = 0;
    bool compact = false;  // the bursts touch, and only the last is filled
};

void copy(const Call&, const Local& target, const Global& source, const Bursts&, Padding = {});
void copy(const Call&, const Global& target, const Local& source, const Bursts&);
void copy(const Call&, const Local& target, const Local& source, const Bursts&);

// Cuts each row into blocks, zero-padding the last, and lays them out with their own pitches.
struct Nd2Nz {
    int64_t rows, row_bytes, source_pitch;
    int64_t target_row_pitch, target_block_pitch;
    int item_bytes;
};
void copy_nd2nz(const Call&, const Local& target, const Global& source, const Nd2Nz&);

// ---- Vector instructions

enum class Rounding : uint8_t { None, Even, Floor, Ceil, Away, Trunc, Odd, Hybrid };
constexpr bool ties_to_even(Rounding mode) { return mode == Rounding::None || mode == Rounding::Even; }

// Which elements an instruction covers: the first `count`, or those of a mask in each of `repeats` repeats.
struct Extent {
    int64_t count = -1;
    int repeats = 0;
    uint64_t mask[2] = {0, 0};
    int lanes = 0;  // in counter mode, where a count goes with the operands' strides: the elements of one repeat

    bool empty() const { return count < 0 ? !repeats || !(mask[0] | mask[1]) : !count; }
};

constexpr Extent leading_lanes(int64_t repeats, int64_t lanes) {
    const auto ones = [](int64_t n) { return n <= 0 ? 0 : n >= 64 ? ~uint64_t(0) : (uint64_t(1) << n) - 1; };
    return {-1, int(repeats), {ones(lanes), ones(lanes - 64)}};
}

// What the core's mask register holds: a bit for each lane, or in counter mode a number of elements.
struct MaskRegister {
    uint64_t words[2] = {~uint64_t(0), ~uint64_t(0)};
    bool counter = false;
};
MaskRegister& mask_register();

// Either form of mask, as one parameter.
struct Mask {
    template <class Number, class = std::enable_if_t<std::is_integral_v<Number>>>
    Mask(Number leading_lanes) : leading(leading_lanes) {}
    Mask(const uint64_t* words) : bits(words) {}

    // Without `set_mask`, what the register holds counts instead.
    Extent extent(const Call&, int repeats, int item_bytes, bool set_mask = true) const;

    int64_t leading = 0;
    const uint64_t* bits = nullptr;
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
    int64_t wide;             // any integer, of which `whole` is the low half; or the bits of another 64-bit type
    bool flushes_subnormals;  // of Exp, Ln, Sqrt, Rsqrt, Reciprocal and Div, on the 950
    struct {
        Rounding rounding;
        Type unpacked;
    } pairs;  // of a cast to or from a 4-bit type
};

void elementwise(const Call&, Op, const Extent&, const Operand& target, const Operand& first, const Operand& second,
                 Scalar);

void cast_scalar(const Call&, void* target, Type, float value, Rounding);

// Each of `8 · repeats` consecutive elements fills one block of the target.
void broadcast_to_blocks(const Call&, const Operand& target, const Local& source, int repeats);

// ---- Cube instructions

void load_fractals(const Call&, const Local& target, const Local& source, const Bursts&, bool transpose);

// How L0A holds A: in fractals, row by row or column by column; or as one plain row.
enum class LeftLayout : uint8_t { ZZ, NZ, Row };

struct Product {
    int m, n, k;
    Type type, right_type;  // they differ only among the two kinds of fp8
    bool accumulate;
    bool unit_flag;          // L0C is handed to and from the fixpipe block by block, without flags
    bool k_aligned = false;  // floats: a row of A's fractals is padded to 16 elements
    bool sparse = false;     // B holds two of every four elements
    Local bias{};
    LeftLayout a_layout = LeftLayout::ZZ;
    bool sets_unit_flag = false;  // the last product before the fixpipe may read
    int hf32_bits = 0;            // in HF32 mode, the bits of fraction that floats are first rounded to
    bool hf32_ties_to_even = true;
};
void multiply(const Call&, const Local& c, const Local& a, const Local& b, const Product&);

// One matrix of a copy out of L0C. See fixpipe.h.
struct FixpipeShape {
    int rows, cols;
    int64_t target_pitch, source_block_pitch;
    Type type;
    bool relu, unit_flag;
    Type source_type = Type::F32;
    int group = 0;  // for NZ output: this many columns lie together, and `target_pitch` separates the groups
    bool quantised = false;
    uint64_t scale = 0;  // with its offset and shift, as the vendor packs them
    Local scales{};      // one for each column, instead
    bool clears_unit_flag = false;
    bool column_major = false;
    int64_t source_row_pitch = 64;
    bool hybrid_rounding = false;  // to HiFloat8
};

}  // namespace mhclab
