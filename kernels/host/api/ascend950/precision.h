// The forms of the approximate calls that take an algorithm. Results here are as exact under each, so an algorithm only
// decides whether subnormal numbers count as 0.
#pragma once

#include "../../registers/math_types.h"
#include "../elementwise.h"

namespace AscendC {

// `subnormals` is a condition on `config.algo`, and `compute` a function of vector_forms.h with its tensors.
#define MHCLAB_WITH_ALGORITHM(Name, DEFAULT, subnormals, Strides, parameters, compute, ...)                           \
    struct Name##Config {                                                                                             \
        Name##Algo algo = Name##Algo::INTRINSIC;                                                                      \
    };                                                                                                                \
    inline constexpr Name##Config DEFAULT{};                                                                          \
    template <class T, bool set_mask, const Name##Config& config>                                                     \
    void Name(MHCLAB_LIST parameters, mhclab::Mask mask, int repeats, const Strides& p, MHCLAB_SITE) {                \
        using Algo = Name##Algo;                                                                                      \
        if constexpr (!mhclab::one_of<T, half, float>) return Name<T, set_mask>(__VA_ARGS__, mask, repeats, p, site); \
        const mhclab::Call call{#Name, site};                                                                         \
        const mhclab::Extent extent = mask.extent(call, repeats, sizeof(T), set_mask);                                \
        mhclab::require_strides(call, p, extent);                                                                     \
        mhclab::compute(call, mhclab::Op::Name, __VA_ARGS__, mhclab::precision(!(subnormals)), extent, p);            \
    }                                                                                                                 \
    template <class T, const Name##Config& config>                                                                    \
    void Name(MHCLAB_LIST parameters, int32_t count, MHCLAB_SITE) {                                                   \
        using Algo = Name##Algo;                                                                                      \
        if constexpr (!mhclab::one_of<T, half, float>) return Name(__VA_ARGS__, count, site);                         \
        const mhclab::Call call{#Name, site};                                                                         \
        mhclab::compute(call, mhclab::Op::Name, __VA_ARGS__, mhclab::precision(!(subnormals)),                        \
                        mhclab::counted(call, count));                                                                \
    }
#define MHCLAB_UNARY(Name, DEFAULT, subnormals)                         \
    MHCLAB_WITH_ALGORITHM(Name, DEFAULT, subnormals, UnaryRepeatParams, \
                          (const LocalTensor<T>& target, const LocalTensor<T>& source), unary, target, source)
#define MHCLAB_IS(name) (config.algo == Algo::name)
#define MHCLAB_NEAR MHCLAB_IS(PRECISION_1ULP_FTZ_FALSE)
#define MHCLAB_NEAR_OR_EXACT MHCLAB_NEAR || MHCLAB_IS(PRECISION_0ULP_FTZ_FALSE)

MHCLAB_UNARY(Exp, DEFAULT_EXP_CONFIG, MHCLAB_NEAR)
MHCLAB_UNARY(Ln, DEFAULT_LN_CONFIG, MHCLAB_NEAR)
MHCLAB_UNARY(Reciprocal, DEFAULT_RECIPROCAL_CONFIG, MHCLAB_NEAR)
MHCLAB_UNARY(Sqrt, DEFAULT_SQRT_CONFIG, MHCLAB_NEAR_OR_EXACT || MHCLAB_IS(FAST_INVERSE))
MHCLAB_UNARY(Rsqrt, DEFAULT_RSQRT_CONFIG, MHCLAB_NEAR_OR_EXACT || MHCLAB_IS(FAST_INVERSE))
MHCLAB_WITH_ALGORITHM(Div, DEFAULT_DIV_CONFIG, MHCLAB_NEAR_OR_EXACT, BinaryRepeatParams,
                      (const LocalTensor<T>& target, const LocalTensor<T>& first, const LocalTensor<T>& second), binary,
                      target, first, second)

#undef MHCLAB_NEAR_OR_EXACT
#undef MHCLAB_NEAR
#undef MHCLAB_IS
#undef MHCLAB_UNARY
#undef MHCLAB_WITH_ALGORITHM

}  // namespace AscendC
