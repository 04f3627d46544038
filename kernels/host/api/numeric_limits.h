// NumericLimits: each limit as a scalar, or filling a tensor.
#pragma once

#include "arrange.h"

namespace AscendC {

template <class T>
struct NumericLimits {
    static_assert(mhclab::one_of<T, half, float MHCLAB_ON_950(bfloat16_t)> || (std::is_integral_v<T> && sizeof(T) <= 4),
                  "NumericLimits takes half, float and integers of up to 32 bits, and on Ascend 950 bfloat16_t");

#define MHCLAB_LIMIT(Name, half_bits, float_bits, integer)                                                   \
    static MHCLAB_CONSTEXPR T Name() {                                                                       \
        if constexpr (mhclab::one_of<T, half>)                                                               \
            return mhclab::bit_cast<half>(uint16_t(half_bits));                                              \
        else if constexpr (mhclab::one_of<T, bfloat16_t>)                                                    \
            return mhclab::bit_cast<bfloat16_t>(uint16_t(float_bits == 1 ? 1 : uint32_t(float_bits) >> 16)); \
        else if constexpr (mhclab::one_of<T, float>)                                                         \
            return mhclab::bit_cast<float>(uint32_t(float_bits));                                            \
        else {                                                                                               \
            integer;                                                                                         \
        }                                                                                                    \
    }                                                                                                        \
    static void Name(const LocalTensor<T>& target, uint32_t count, MHCLAB_SITE) {                            \
        Duplicate(target, Name(), count, site);                                                              \
    }
#define MHCLAB_ONLY_REAL static_assert(!sizeof(T), "only half and float have this limit")
    MHCLAB_LIMIT(Max, 0x7bff, 0x7f7fffff, return (uint64_t(1) << (8 * sizeof(T) - std::is_signed_v<T>)) - 1)
    MHCLAB_LIMIT(Lowest, 0xfbff, 0xff7fffff, return T(~Max()))
    MHCLAB_LIMIT(Min, 0x0400, 0x00800000, return Lowest())
    MHCLAB_LIMIT(Infinity, 0x7c00, 0x7f800000, MHCLAB_ONLY_REAL)
    MHCLAB_LIMIT(NegativeInfinity, 0xfc00, 0xff800000, MHCLAB_ONLY_REAL)
    MHCLAB_LIMIT(QuietNaN, 0x7e00, 0x7fc00000, MHCLAB_ONLY_REAL)
    MHCLAB_LIMIT(SignalingNaN, 0x7d00, 0x7fa00000, MHCLAB_ONLY_REAL)
    MHCLAB_LIMIT(DeNormMin, 1, 1, MHCLAB_ONLY_REAL)
#undef MHCLAB_ONLY_REAL
#undef MHCLAB_LIMIT
};

}  // namespace AscendC
