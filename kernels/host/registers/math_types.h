// What the register calls that compute have in common: their options, their checks, and how they describe themselves.
#pragma once

#include "../api/other_chips.h"
#include "math_instructions.h"
#include "types.h"

namespace AscendC {

enum class ExpAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class LnAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class LogAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class Log2Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class Log10Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class ReciprocalAlgo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE };
enum class RsqrtAlgo {
    INTRINSIC,
    FAST_INVERSE,
    PRECISION_1ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_FALSE,
    PRECISION_1ULP_FTZ_FALSE
};
enum class DivAlgo {
    INTRINSIC,
    DIFF_COMPENSATION,
    PRECISION_1ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_FALSE,
    PRECISION_1ULP_FTZ_FALSE
};
enum class SqrtAlgo {
    INTRINSIC,
    FAST_INVERSE,
    PRECISION_1ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_FALSE,
    PRECISION_1ULP_FTZ_FALSE
};

namespace Reg {

#define MHCLAB_SPECIFIC_MODE(Name, ...)                 \
    struct Name##SpecificMode {                         \
        MaskMergeMode mrgMode = MaskMergeMode::ZEROING; \
        __VA_ARGS__                                     \
        Name##Algo algo = Name##Algo::INTRINSIC;        \
    }
MHCLAB_SPECIFIC_MODE(Exp, );
MHCLAB_SPECIFIC_MODE(Ln, );
MHCLAB_SPECIFIC_MODE(Log, );
MHCLAB_SPECIFIC_MODE(Log2, );
MHCLAB_SPECIFIC_MODE(Log10, );
MHCLAB_SPECIFIC_MODE(Div, bool precisionMode = false;);
MHCLAB_SPECIFIC_MODE(Sqrt, bool precisionMode = false;);
#undef MHCLAB_SPECIFIC_MODE

using AscendC::ReduceType;
enum class PairReduce { SUM };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class HistogramsBinType { BIN0, BIN1 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };

}  // namespace Reg
}  // namespace AscendC

// The lists of types that several calls share.
#define MHCLAB_16_TO_64_BIT_INTEGERS int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t
#define MHCLAB_INTEGERS int8_t, uint8_t, MHCLAB_16_TO_64_BIT_INTEGERS
#define MHCLAB_REAL_NUMBERS MHCLAB_INTEGERS, half, bfloat16_t, float

#define MHCLAB_LISTED(...) #__VA_ARGS__
#define MHCLAB_REGISTER_TAKES(Name, Type, ...)         \
    static_assert(::mhclab::one_of<Type, __VA_ARGS__>, \
                  "Reg::" #Name " takes only these types: " MHCLAB_LISTED(__VA_ARGS__))
#define MHCLAB_ZEROES(Name, mode) \
    static_assert(mode == ::AscendC::Reg::MaskMergeMode::ZEROING, "Reg::" #Name " takes only MaskMergeMode::ZEROING")
#define MHCLAB_ZEROES_OR_MERGES(Name, mode)                       \
    static_assert(mode != ::AscendC::Reg::MaskMergeMode::UNKNOWN, \
                  "Reg::" #Name " takes MaskMergeMode::ZEROING or MERGING")

namespace mhclab {

template <class Tensor>
constexpr LaneInstruction describe_lanes(const char* name, Formula formula = Formula::Add,
                                         AscendC::Reg::MaskMergeMode mode = AscendC::Reg::MaskMergeMode::ZEROING,
                                         const char* form = "", bool flushes = false) {
    constexpr Type type = type_of<typename Tensor::ActualT>();
    static_assert(Tensor::REG_NUM == 1 || size_of(type) == 8 || type == Type::C32,
                  "RegTraitNumTwo is only for the 64-bit types and complex32");
    const bool merging = mode == AscendC::Reg::MaskMergeMode::MERGING;
    return {{name, type, type, merging && !*form ? "MERGING" : form}, Tensor::REG_NUM, formula, merging, flushes};
}

// The bits of a scalar, as an element of type T. The vendor takes the first byte of one that fills an 8-bit float.
template <class T, class Number>
uint64_t scalar_bits(const Number& scalar) {
    uint64_t bits = 0;
    if constexpr (is_small_float(type_of<T>())) {
        std::memcpy(&bits, &scalar, 1);
    } else {
        const T element = static_cast<T>(scalar);
        std::memcpy(&bits, &element, sizeof element);
    }
    return bits;
}

}  // namespace mhclab
