// The vector instructions, and the traits of each. Nothing may depend on the order of the rows.
#pragma once

#include <cstdint>

namespace mhclab {

// clang-format off
// The instruction, its name in timing data, how many tensors it reads, its routine, and its flags.
#define MHCLAB_VECTOR_OPS(X) \
    X(Add, "add", 2, Simd, 0) \
    X(Sub, "sub", 2, Simd, 0) \
    X(Mul, "mul", 2, Simd, 0) \
    X(Div, "div", 2, Simd, 0) \
    X(Max, "max", 2, Simd, 0) \
    X(Min, "min", 2, Simd, 0) \
    X(Adds, "adds", 1, Simd, 0) \
    X(Muls, "muls", 1, Simd, 0) \
    X(Maxs, "maxs", 1, Simd, 0) \
    X(Mins, "mins", 1, Simd, 0) \
    X(Relu, "relu", 1, Simd, 0) \
    X(Abs, "abs", 1, Simd, 0) \
    X(Exp, "exp", 1, Simd, 0) \
    X(Fill, "fill", 0, Simd, 0) \
    X(Cast, "cast", 1, Cast, 0) \
    X(Ln, "ln", 1, Plain, 0) \
    X(Sqrt, "sqrt", 1, Plain, 0) \
    X(Rsqrt, "rsqrt", 1, Plain, 0) \
    X(Reciprocal, "reciprocal", 1, Plain, 0) \
    X(LeakyRelu, "leaky_relu", 1, Plain, 0) \
    X(Copy, "copy", 1, Plain, 0) \
    X(Not, "not", 1, Plain, 0) \
    X(And, "and", 2, Plain, 0) \
    X(Or, "or", 2, Plain, 0) \
    X(ShiftLeft, "shift_left", 1, Plain, OpTraits::kShifts) \
    X(ShiftRight, "shift_right", 1, Plain, OpTraits::kShifts) \
    X(RoundedShiftRight, "rounded_shift_right", 1, Plain, OpTraits::kShifts) \
    X(AddRelu, "add_relu", 2, Plain, 0) \
    X(SubRelu, "sub_relu", 2, Plain, 0) \
    X(MulCast, "mul_cast", 2, Plain, 0) \
    X(AddDeqRelu, "add_deq_relu", 2, Plain, 0) \
    X(Dequantise, "dequantise", 1, Plain, 0) \
    X(PackInt4, "pack_int4", 1, Plain, 0) \
    X(UnpackInt4, "unpack_int4", 1, Plain, 0) \
    X(Axpy, "axpy", 1, Plain, OpTraits::kReadsTarget) \
    X(MulAddDst, "mul_add_dst", 2, Plain, OpTraits::kReadsTarget) \
    X(FusedMulAdd, "fused_mul_add", 2, Plain, OpTraits::kReadsTarget) \
    X(MulAddRelu, "mul_add_relu", 2, Plain, OpTraits::kReadsTarget) \
    X(Neg, "neg", 1, Plain, 0) \
    X(Subs, "subs", 1, Plain, 0) \
    X(SubsFrom, "subs_from", 1, Plain, 0) \
    X(Divs, "divs", 1, Plain, 0) \
    X(DivsInto, "divs_into", 1, Plain, 0) \
    X(Ands, "ands", 1, Plain, 0) \
    X(Ors, "ors", 1, Plain, 0) \
    X(MulsCast, "muls_cast", 1, Plain, 0) \
    X(Truncate, "truncate", 1, Plain, 0) \
    X(Prelu, "prelu", 2, Plain, 0) \
    X(AbsSub, "abs_sub", 2, Plain, 0) \
    X(ExpSub, "exp_sub", 2, Plain, 0) \
    X(ShiftLeftBy, "shift_left_by", 2, Plain, 0) \
    X(ShiftRightBy, "shift_right_by", 2, Plain, 0) \
    X(Mull, "mull", 2, Own, 0) \
    X(Scatter, "scatter", 2, Own, 0) \
    X(Interleave, "interleave", 2, Own, 0) \
    X(Compare, "compare", 2, Own, 0) \
    X(Select, "select", 2, Own, 0) \
    X(CompareScalar, "compare_scalar", 1, Own, 0) \
    X(MoveCompareMask, "move_compare_mask", 1, Own, 0) \
    X(CreateIndices, "create_indices", 0, Own, 0) \
    X(Brcb, "brcb", 1, Own, 0) \
    X(Quantise, "quantise", 1, Own, 0) \
    X(CopyBlocks, "copy_blocks", 1, Own, 0) \
    X(Gather, "gather", 1, Own, 0) \
    X(GatherBlocks, "gather_blocks", 1, Own, 0) \
    X(GatherMask, "gather_mask", 1, Own, 0) \
    X(Transpose, "transpose", 1, Own, 0) \
    X(PairSum, "pair_sum", 1, Own, 0) \
    X(BlockSum, "block_sum", 1, Own, 0) \
    X(BlockMax, "block_max", 1, Own, 0) \
    X(BlockMin, "block_min", 1, Own, 0) \
    X(RepeatSum, "repeat_sum", 1, Own, 0) \
    X(RepeatMax, "repeat_max", 1, Own, 0) \
    X(RepeatMin, "repeat_min", 1, Own, 0) \
    X(Sort32, "sort32", 2, Own, 0) \
    X(MergeSort, "merge_sort", 1, Own, 0)
// clang-format on

enum class Op : uint8_t {
#define MHCLAB_ENUMERATOR(op, ...) op,
    MHCLAB_VECTOR_OPS(MHCLAB_ENUMERATOR)
#undef MHCLAB_ENUMERATOR
};

// What executes an instruction on the host. All but the last work element by element.
enum class Routine : uint8_t { Simd, Cast, Plain, Own };

struct OpTraits {
    enum Flags : uint8_t { kReadsTarget = 1, kShifts = 2 };

    constexpr bool reads_target() const { return flags & kReadsTarget; }
    constexpr bool shifts() const { return flags & kShifts; }

    const char* name;
    int sources;
    Routine routine;
    int flags;
};

inline constexpr OpTraits kOpTraits[] = {
#define MHCLAB_TRAITS(op, name, sources, routine, flags) {name, sources, Routine::routine, flags},
    MHCLAB_VECTOR_OPS(MHCLAB_TRAITS)
#undef MHCLAB_TRAITS
};
constexpr int kOps = sizeof kOpTraits / sizeof *kOpTraits;

constexpr const OpTraits& traits_of(Op op) { return kOpTraits[int(op)]; }

}  // namespace mhclab
