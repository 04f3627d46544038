// Reductions of a matrix along its rows or its columns, and running sums.
// Names: Pattern Sum SumParams Mean MeanParams ReduceMean ReduceProd ReduceAny ReduceAll ReduceXorSum
// Names: CumSum CumSumInfo CumSumConfig CumSumAlgorithm
#pragma once

#include "call.h"
#include "sizes.h"

namespace AscendC {

// R is the axis that is reduced, and A the one that stays. Atlas A2 has only the first two.
namespace Pattern::Reduce {
struct AR {};
struct RA {};
struct R {};
struct ARA {};
struct RAR {};
}  // namespace Pattern::Reduce

struct SumParams {
    uint32_t outter = 1, inner, n;
};
struct MeanParams {
    uint32_t outter = 1, inner, n;
};

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };
struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
inline constexpr CumSumConfig defaultCumSumConfig{true, false, true};
struct CumSumInfo {
    uint32_t outter = 0, inner = 0;
};

}  // namespace AscendC

namespace mhclab::library {

// Rows of `columns` elements, which are `pitch` apart.
struct Matrix {
    Tensor tensor;
    int64_t rows, columns, pitch;
};

void reduce_by_pattern(const Call&, sizes::Reduction, bool along_rows, const Tensor& target, const Tensor& source,
                       const uint32_t* shape, bool reuse, const Temporary&);
// The 950's, for any type, and for rows with or without padding.
void reduce_in_registers(const Call&, sizes::Reduction, bool along_rows, const Tensor& target, const Tensor& source,
                         const uint32_t* shape, bool padded);
void sum(const Call&, const Tensor& target, const Matrix& source, const Temporary&);
void mean(const Call&, const Tensor& target, const Matrix& source, Type sum_type, const Temporary&);
void reduce_xor_sum(const Call&, const Tensor& target, const Tensor& first, const Tensor& second, int64_t count,
                    bool reuse, const Temporary&);
void cumsum(const Call&, const Tensor& target, const Tensor& last_row, const Tensor& source, const AscendC::CumSumInfo&,
            const AscendC::CumSumConfig&, const Temporary&);

}  // namespace mhclab::library

namespace AscendC {

#define MHCLAB_TENSORS (MHCLAB_TENSOR(T) target, MHCLAB_TENSOR(T) source)

// On Atlas A2 rows are padded to 32 bytes whatever srcInnerPad says. `both` lists that chip's types.
#define MHCLAB_BY_PATTERN(Name, kind, both, ...)                                                      \
    MHCLAB_CALL_WITH_TMP(                                                                             \
        Name, (class T, class pattern, bool isReuseSource = false), MHCLAB_TENSORS,                   \
        (, const uint32_t shape[], bool srcInnerPad), using namespace mhclab::library;                \
        MHCLAB_950_ALSO_TAKES(Name, T, both, __VA_ARGS__);                                            \
        MHCLAB_LIBRARY_TAKES(Name, pattern, Pattern::Reduce::AR, Pattern::Reduce::RA);                \
        constexpr auto reduction = mhclab::sizes::Reduction::kind;                                    \
        constexpr bool along_rows = mhclab::one_of<pattern, Pattern::Reduce::AR>;                     \
        kOn950 ? reduce_in_registers(call, reduction, along_rows, target, source, shape, srcInnerPad) \
               : reduce_by_pattern(call, reduction, along_rows, target, source, shape, isReuseSource, tmp))
MHCLAB_BY_PATTERN(ReduceSum, Sum, (float), MHCLAB_LONG_INTEGERS)
MHCLAB_BY_PATTERN(ReduceMean, Mean, (float), float)
MHCLAB_BY_PATTERN(ReduceProd, Product, (float), float)
MHCLAB_BY_PATTERN(ReduceMax, Max, (half, float), bfloat16_t, MHCLAB_SHORT_INTEGERS, MHCLAB_LONG_INTEGERS)
MHCLAB_BY_PATTERN(ReduceMin, Min, (half, float), bfloat16_t, MHCLAB_SHORT_INTEGERS, MHCLAB_LONG_INTEGERS)
MHCLAB_BY_PATTERN(ReduceAny, Any, (uint8_t, float), float)
MHCLAB_BY_PATTERN(ReduceAll, All, (uint8_t, float), float)
#undef MHCLAB_BY_PATTERN

MHCLAB_CALL_WITH_TMP(Sum, (class T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false),
                     MHCLAB_TENSORS, (, const SumParams& p), MHCLAB_LIBRARY_TAKES(Sum, T, half, float);
                     mhclab::library::sum(call, target, {source, p.outter, p.n, p.inner}, tmp))

MHCLAB_CALL_WITH_TMP(
    Mean, (class T, class accType = T, bool isReuseSource = false, bool isBasicBlock = false, int32_t reduceDim = -1),
    MHCLAB_TENSORS, (, const MeanParams& p),
    static_assert(mhclab::one_of<T, half, float> && mhclab::one_of<accType, T, float>,
                  "Mean takes only half and float, and no narrower an accType");
    mhclab::library::mean(call, target, {source, p.outter, p.n, p.inner}, mhclab::type_of<accType>(), tmp))
#undef MHCLAB_TENSORS

MHCLAB_CALL_WITH_TMP(ReduceXorSum, (class T, bool isReuseSource = false),
                     (MHCLAB_TENSOR(T) target, MHCLAB_TENSOR(T) first, MHCLAB_TENSOR(T) second), (, uint32_t count),
                     MHCLAB_LIBRARY_TAKES(ReduceXorSum, T, int16_t);
                     mhclab::library::reduce_xor_sum(call, target, first, second, count, isReuseSource, tmp))

MHCLAB_CALL_WITH_TMP(CumSum, (class T, const CumSumConfig& config = defaultCumSumConfig),
                     (MHCLAB_TENSOR(T) target, MHCLAB_TENSOR(T) last_row, MHCLAB_TENSOR(T) source),
                     (, const CumSumInfo& info), MHCLAB_LIBRARY_TAKES(CumSum, T, half, float);
                     mhclab::library::cumsum(call, target, last_row, source, info, config, tmp))

}  // namespace AscendC
