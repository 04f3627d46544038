// The register calls in which each lane of the result comes from the same lane of the sources.
#pragma once

#include "../api/compare.h"
#include "math_types.h"

namespace mhclab {

// A call's `mode` is a MaskMergeMode, or points to a struct that has one and an algorithm.
template <class Specific, class Mode>
constexpr Specific specific_mode(Mode mode) {
    static_assert(one_of<Mode, AscendC::Reg::MaskMergeMode, const Specific*>,
                  "the mode must be a MaskMergeMode, or point to the call's own SpecificMode");
    if constexpr (std::is_pointer_v<Mode>) {
        return *mode;
    } else {
        return {mode};
    }
}

// Counts past a lane's bits all give the same result, so they are cut to what fits any lane.
inline int64_t shift_count(int16_t count) { return count > 64 ? 64 : count < -64 ? -64 : count; }

}  // namespace mhclab

namespace AscendC::Reg {

// `Name` is what the kernel calls, and `Operation` is its new spelling.
#define MHCLAB_LANES(Tensor, Operation, formula, ...)                               \
    static constexpr mhclab::LaneInstruction instruction =                          \
        mhclab::describe_lanes<Tensor>(#Operation, mhclab::Formula::formula, mode); \
    mhclab::compute_lanes(instruction, site, target.reg, __VA_ARGS__, mask)

#define MHCLAB_UNARY(Name, formula, operand, ...)                                          \
    template <class T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, class U> \
    void Name(U& target, U& source, MaskReg& mask, MHCLAB_SITE) {                          \
        using E = mhclab::Element<T, U>;                                                   \
        MHCLAB_REGISTER_TAKES(Name, E, __VA_ARGS__);                                       \
        MHCLAB_ZEROES(Name, mode);                                                         \
        MHCLAB_LANES(U, Name, formula, source.reg, nullptr, operand);                      \
    }
MHCLAB_UNARY(Abs, Abs, 0, int8_t, int16_t, int32_t, int64_t, half, float)
MHCLAB_UNARY(Neg, Neg, 0, int8_t, int16_t, int32_t, int64_t, half, float)
MHCLAB_UNARY(Relu, Max, 0, int32_t, int64_t, half, float)
MHCLAB_UNARY(Not, Xor, ~uint64_t(0), MHCLAB_INTEGERS, half, float)
#undef MHCLAB_UNARY

#define MHCLAB_BINARY(Name, Operation, formula, MODES, ...)                                \
    template <class T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, class U> \
    void Name(U& target, U& first, U& second, MaskReg& mask, MHCLAB_SITE) {                \
        using E = mhclab::Element<T, U>;                                                   \
        MHCLAB_REGISTER_TAKES(Name, E, __VA_ARGS__);                                       \
        MHCLAB_##MODES(Name, mode);                                                        \
        MHCLAB_LANES(U, Operation, formula, first.reg, second.reg, 0);                     \
    }
MHCLAB_BINARY(Add, Add, Add, ZEROES_OR_MERGES, MHCLAB_REAL_NUMBERS, complex32, complex64)
MHCLAB_BINARY(Sub, Sub, Sub, ZEROES, MHCLAB_REAL_NUMBERS, complex32, complex64)
MHCLAB_BINARY(Mul, Mul, Mul, ZEROES, MHCLAB_16_TO_64_BIT_INTEGERS, half, bfloat16_t, float, complex32, complex64)
MHCLAB_BINARY(Max, Max, Max, ZEROES_OR_MERGES, MHCLAB_REAL_NUMBERS)
MHCLAB_BINARY(Min, Min, Min, ZEROES_OR_MERGES, MHCLAB_REAL_NUMBERS)
MHCLAB_BINARY(Prelu, Prelu, Prelu, ZEROES, half, float)
MHCLAB_BINARY(And, And, And, ZEROES, bool, MHCLAB_INTEGERS)
MHCLAB_BINARY(Or, Or, Or, ZEROES, bool, MHCLAB_INTEGERS)
MHCLAB_BINARY(Xor, Xor, Xor, ZEROES, bool, MHCLAB_INTEGERS)
MHCLAB_BINARY(AbsSub, AbsSub, AbsSub, ZEROES, int64_t, half, float)
MHCLAB_BINARY(FusedAbsSub, AbsSub, AbsSub, ZEROES, int64_t, half, float)
MHCLAB_BINARY(MulAddDst, MulAddDst, MulAddTarget, ZEROES, MHCLAB_16_TO_64_BIT_INTEGERS, half, bfloat16_t, float)
MHCLAB_BINARY(Mula, MulAddDst, MulAddTarget, ZEROES, MHCLAB_16_TO_64_BIT_INTEGERS, half, bfloat16_t, float)
MHCLAB_BINARY(MulDstAdd, MulDstAdd, MulTargetAdd, ZEROES, half, bfloat16_t, float)
MHCLAB_BINARY(FusedMulDstAdd, MulDstAdd, MulTargetAdd, ZEROES, half, bfloat16_t, float)
#undef MHCLAB_BINARY

#define MHCLAB_WITH_SCALAR(Name, formula, ...)                                                                    \
    template <class T = DefaultType, class U, MaskMergeMode mode = MaskMergeMode::ZEROING, class S>               \
    void Name(S& target, S& source, U scalar, MaskReg& mask, MHCLAB_SITE) {                                       \
        using E = mhclab::Element<T, S>;                                                                          \
        MHCLAB_REGISTER_TAKES(Name, E, __VA_ARGS__);                                                              \
        MHCLAB_ZEROES(Name, mode);                                                                                \
        static_assert(!mhclab::one_of<U, double>, "Reg::" #Name " takes no double: write its scalar as a float"); \
        MHCLAB_LANES(S, Name, formula, source.reg, nullptr, mhclab::scalar_bits<E>(scalar));                      \
    }
MHCLAB_WITH_SCALAR(Adds, Add, MHCLAB_REAL_NUMBERS, complex32, complex64)
MHCLAB_WITH_SCALAR(Muls, Mul, MHCLAB_16_TO_64_BIT_INTEGERS, half, float, complex32, complex64)
MHCLAB_WITH_SCALAR(Maxs, Max, MHCLAB_REAL_NUMBERS)
MHCLAB_WITH_SCALAR(Mins, Min, MHCLAB_REAL_NUMBERS)
MHCLAB_WITH_SCALAR(LeakyRelu, Prelu, half, float)
MHCLAB_WITH_SCALAR(Axpy, MulAddTarget, int64_t, uint64_t, half, float)
#undef MHCLAB_WITH_SCALAR

#define MHCLAB_SHIFT(Name)                                                                                        \
    template <class T = DefaultType, class U = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, class S, \
              class V>                                                                                            \
    void Name(S& target, S& source, V& counts, MaskReg& mask, MHCLAB_SITE) {                                      \
        using E = mhclab::Element<T, S>;                                                                          \
        MHCLAB_REGISTER_TAKES(Name, E, MHCLAB_INTEGERS);                                                          \
        MHCLAB_ZEROES(Name, mode);                                                                                \
        static_assert(mhclab::one_of<mhclab::Element<U, V>, int8_t, int16_t, int32_t, int64_t> &&                 \
                          mhclab::kLaneBytes<V> == mhclab::kLaneBytes<S>,                                         \
                      "the counts of Reg::" #Name " must be signed integers of the source's size");               \
        MHCLAB_LANES(S, Name, Name, source.reg, counts.reg, 0);                                                   \
    }                                                                                                             \
    template <class T = DefaultType, class U, MaskMergeMode mode = MaskMergeMode::ZEROING, class S>               \
    void Name##s(S& target, S& source, U count, MaskReg& mask, MHCLAB_SITE) {                                     \
        using E = mhclab::Element<T, S>;                                                                          \
        MHCLAB_REGISTER_TAKES(Name##s, E, MHCLAB_INTEGERS);                                                       \
        MHCLAB_ZEROES(Name##s, mode);                                                                             \
        static_assert(mhclab::one_of<U, int16_t>, "the count of Reg::" #Name "s must be an int16_t");             \
        MHCLAB_LANES(S, Name##s, Name, source.reg, nullptr, mhclab::shift_count(count));                          \
    }
MHCLAB_SHIFT(ShiftLeft)
MHCLAB_SHIFT(ShiftRight)
#undef MHCLAB_SHIFT
#undef MHCLAB_LANES

// ---- Calls with a choice of algorithm. Each is computed in one way here, so the choice only decides about subnormals.

// The vendor computes Log2 and Log10 of half in float, where no half is subnormal.
#define MHCLAB_FUNCTION(Name, formula, flushes_half)                                                       \
    template <class T = DefaultType, auto mode = MaskMergeMode::ZEROING, class U>                          \
    void Name(U& target, U& source, MaskReg& mask, MHCLAB_SITE) {                                          \
        using E = mhclab::Element<T, U>;                                                                   \
        constexpr auto chosen = mhclab::specific_mode<Name##SpecificMode>(mode);                           \
        constexpr bool subnormals = chosen.algo == Name##Algo::PRECISION_1ULP_FTZ_FALSE;                   \
        MHCLAB_REGISTER_TAKES(Name, E, half, float);                                                       \
        MHCLAB_ZEROES(Name, chosen.mrgMode);                                                               \
        static constexpr auto instruction = mhclab::describe_lanes<U>(                                     \
            #Name, mhclab::Formula::formula, chosen.mrgMode, subnormals ? "PRECISION_1ULP_FTZ_FALSE" : "", \
            !subnormals && (flushes_half || mhclab::one_of<E, float>));                                    \
        mhclab::compute_lanes(instruction, site, target.reg, source.reg, source.reg, 0, mask);             \
    }
MHCLAB_FUNCTION(Exp, Exp, true)
MHCLAB_FUNCTION(Ln, Ln, true)
MHCLAB_FUNCTION(Log, Ln, true)
MHCLAB_FUNCTION(Log2, Log2, false)
MHCLAB_FUNCTION(Log10, Log10, false)
#undef MHCLAB_FUNCTION

template <class T = DefaultType, auto mode = MaskMergeMode::ZEROING, class U>
void Sqrt(U& target, U& source, MaskReg& mask, MHCLAB_SITE) {
    using E = mhclab::Element<T, U>;
    constexpr auto chosen = mhclab::specific_mode<SqrtSpecificMode>(mode);
    constexpr bool exact = chosen.precisionMode || chosen.algo == SqrtAlgo::FAST_INVERSE ||
                           chosen.algo == SqrtAlgo::PRECISION_0ULP_FTZ_FALSE;
    constexpr bool subnormals = exact || chosen.algo == SqrtAlgo::PRECISION_1ULP_FTZ_FALSE;
    MHCLAB_REGISTER_TAKES(Sqrt, E, half, float);
    MHCLAB_ZEROES(Sqrt, chosen.mrgMode);
    static_assert(!exact || mhclab::one_of<E, float>, "Reg::Sqrt takes only float in its modes of 0 ulp");
    static constexpr auto instruction = mhclab::describe_lanes<U>("Sqrt", mhclab::Formula::Sqrt, chosen.mrgMode,
                                                                  exact        ? "PRECISION_0ULP_FTZ_FALSE"
                                                                  : subnormals ? "PRECISION_1ULP_FTZ_FALSE"
                                                                               : "",
                                                                  !subnormals);
    mhclab::compute_lanes(instruction, site, target.reg, source.reg, source.reg, 0, mask);
}

template <class T = DefaultType, auto mode = MaskMergeMode::ZEROING, class U>
void Div(U& target, U& first, U& second, MaskReg& mask, MHCLAB_SITE) {
    using E = mhclab::Element<T, U>;
    constexpr auto chosen = mhclab::specific_mode<DivSpecificMode>(mode);
    constexpr bool exact = chosen.precisionMode || chosen.algo == DivAlgo::DIFF_COMPENSATION ||
                           chosen.algo == DivAlgo::PRECISION_0ULP_FTZ_TRUE;
    constexpr bool exact_subnormals = chosen.algo == DivAlgo::PRECISION_0ULP_FTZ_FALSE;
    constexpr bool near_subnormals = chosen.algo == DivAlgo::PRECISION_1ULP_FTZ_FALSE && !exact;
    MHCLAB_REGISTER_TAKES(Div, E, MHCLAB_16_TO_64_BIT_INTEGERS, half, float, complex32, complex64);
    MHCLAB_ZEROES(Div, chosen.mrgMode);
    static_assert(!exact || mhclab::one_of<E, float, complex64>,
                  "Reg::Div takes only float and complex64 in its modes of 0 ulp");
    static_assert(!exact_subnormals || mhclab::one_of<E, float>,
                  "Reg::Div takes only float with PRECISION_0ULP_FTZ_FALSE");
    static_assert(!near_subnormals || mhclab::one_of<E, half, float>,
                  "Reg::Div takes only half and float with PRECISION_1ULP_FTZ_FALSE");
    constexpr const char* form = exact_subnormals  ? "PRECISION_0ULP_FTZ_FALSE"
                                 : near_subnormals ? "PRECISION_1ULP_FTZ_FALSE"
                                 : exact           ? "PRECISION_0ULP_FTZ_TRUE"
                                                   : "";
    static constexpr auto instruction = mhclab::describe_lanes<U>("Div", mhclab::Formula::Div, chosen.mrgMode, form,
                                                                  !exact_subnormals && !near_subnormals);
    mhclab::compute_lanes(instruction, site, target.reg, first.reg, second.reg, 0, mask);
}

// ---- Calls with a result of another type, or with two results

template <class T = DefaultType, class U = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, class S, class V,
          class = std::enable_if_t<!std::is_same_v<S, V>>>
void Abs(S& target, V& source, MaskReg& mask, MHCLAB_SITE) {
    static_assert(mhclab::one_of<mhclab::Element<U, V>, mhclab::Complex<mhclab::Element<T, S>>>,
                  "Reg::Abs changes the type only from complex32 to half, and from complex64 to float");
    MHCLAB_ZEROES(Abs, mode);
    static constexpr auto instruction = mhclab::describe_lanes<V>("Abs", mhclab::Formula::Abs);
    mhclab::complex_magnitudes(instruction, site, target.reg, source.reg, mask);
}

template <class T = DefaultType, class U>
void Mull(U& low, U& high, U& first, U& second, MaskReg& mask, MHCLAB_SITE) {
    using E = mhclab::Element<T, U>;
    MHCLAB_REGISTER_TAKES(Mull, E, int32_t, uint32_t);
    static constexpr auto instruction = mhclab::describe_lanes<U>("Mull", mhclab::Formula::MulHigh);
    mhclab::multiply_in_full(instruction, site, low.reg, high.reg, first.reg, second.reg, mask);
}

#define MHCLAB_CARRIES(Name, formula, carry_in_address, ...)                                                         \
    template <class T = DefaultType, class U>                                                                        \
    void Name(MaskReg& carry, U& target, U& first, U& second, __VA_ARGS__, MHCLAB_SITE) {                            \
        using E = mhclab::Element<T, U>;                                                                             \
        MHCLAB_REGISTER_TAKES(Name with a carry, E, int32_t, uint32_t);                                              \
        static constexpr auto instruction = mhclab::describe_lanes<U>(#formula "C", mhclab::Formula::formula);       \
        mhclab::add_with_carry(instruction, site, carry, target.reg, first.reg, second.reg, carry_in_address, mask); \
    }
MHCLAB_CARRIES(Add, Add, nullptr, MaskReg& mask)
MHCLAB_CARRIES(Sub, Sub, nullptr, MaskReg& mask)
MHCLAB_CARRIES(AddCarryOut, Add, nullptr, MaskReg& mask)
MHCLAB_CARRIES(SubCarryOut, Sub, nullptr, MaskReg& mask)
MHCLAB_CARRIES(AddC, Add, &carry_in, MaskReg& carry_in, MaskReg& mask)
MHCLAB_CARRIES(SubC, Sub, &carry_in, MaskReg& carry_in, MaskReg& mask)
MHCLAB_CARRIES(AddCarryOuts, Add, &carry_in, MaskReg& carry_in, MaskReg& mask)
MHCLAB_CARRIES(SubCarryOuts, Sub, &carry_in, MaskReg& carry_in, MaskReg& mask)
#undef MHCLAB_CARRIES

template <class T = DefaultType, CMPMODE mode = CMPMODE::EQ, class U>
void Compare(MaskReg& target, U& first, U& second, MaskReg& mask, MHCLAB_SITE) {
    using E = mhclab::Element<T, U>;
    MHCLAB_REGISTER_TAKES(Compare, E, MHCLAB_REAL_NUMBERS);
    static constexpr auto instruction = mhclab::describe_lanes<U>("Compare");
    mhclab::compare_lanes(instruction, site, mhclab::Relation(mode), target, first.reg, second.reg, 0, mask);
}

#define MHCLAB_COMPARE_WITH_SCALAR(Name)                                                              \
    template <class T = DefaultType, CMPMODE mode = CMPMODE::EQ, class U, class S>                    \
    void Name(MaskReg& target, U& source, S scalar, MaskReg& mask, MHCLAB_SITE) {                     \
        using E = mhclab::Element<T, U>;                                                              \
        MHCLAB_REGISTER_TAKES(Name, E, MHCLAB_REAL_NUMBERS);                                          \
        static constexpr auto instruction = mhclab::describe_lanes<U>("Compares");                    \
        mhclab::compare_lanes(instruction, site, mhclab::Relation(mode), target, source.reg, nullptr, \
                              mhclab::scalar_bits<E>(scalar), mask);                                  \
    }
MHCLAB_COMPARE_WITH_SCALAR(Compares)
MHCLAB_COMPARE_WITH_SCALAR(CompareScalar)
#undef MHCLAB_COMPARE_WITH_SCALAR

}  // namespace AscendC::Reg
