// The temporary buffers of the high-level calls that only the Ascend 950 has.
#pragma once

#include "library.h"

namespace AscendC {

enum class SinAlgo { POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION };
enum class CosAlgo { POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION };
struct SinConfig {
    SinAlgo algo = SinAlgo::POLYNOMIAL_APPROXIMATION;
};
struct CosConfig {
    CosAlgo algo = CosAlgo::POLYNOMIAL_APPROXIMATION;
};

enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false, hasSrcIndex = false, hasDstIndex = false;
};

#define MHCLAB_SHAPE const TensorShape&
#define MHCLAB_PLATFORM const platform_ascendc::PlatformAscendC&

// These work in registers alone.
#define MHCLAB_NEEDS_NO_BUFFER(Name)                                                                            \
    inline void Get##Name##MaxMinTmpSize(MHCLAB_PLATFORM, MHCLAB_SHAPE, uint32_t, bool, MHCLAB_RANGE_OUT) {     \
        most = least = 0;                                                                                       \
    }                                                                                                           \
    inline void Get##Name##TmpBufferFactorSize(MHCLAB_PLATFORM, uint32_t, uint32_t& tensors, uint32_t& extra) { \
        tensors = extra = 0;                                                                                    \
    }
MHCLAB_NEEDS_NO_BUFFER(BitwiseAnd)
MHCLAB_NEEDS_NO_BUFFER(BitwiseNot)
MHCLAB_NEEDS_NO_BUFFER(BitwiseOr)
MHCLAB_NEEDS_NO_BUFFER(BitwiseXor)
MHCLAB_NEEDS_NO_BUFFER(LogicalAnd)
MHCLAB_NEEDS_NO_BUFFER(LogicalAnds)
MHCLAB_NEEDS_NO_BUFFER(LogicalNot)
MHCLAB_NEEDS_NO_BUFFER(LogicalOr)
MHCLAB_NEEDS_NO_BUFFER(LogicalOrs)
MHCLAB_NEEDS_NO_BUFFER(LogicalXor)
MHCLAB_NEEDS_NO_BUFFER(Fma)
MHCLAB_NEEDS_NO_BUFFER(IsInf)
MHCLAB_NEEDS_NO_BUFFER(IsNan)
MHCLAB_NEEDS_NO_BUFFER(Rint)
MHCLAB_NEEDS_NO_BUFFER(Where)
#undef MHCLAB_NEEDS_NO_BUFFER

inline void GetHypotMaxMinTmpSize(MHCLAB_SHAPE, uint32_t, bool, MHCLAB_RANGE_OUT) { most = least = 0; }
inline void GetHypotTmpBufferFactorSize(uint32_t, uint32_t& tensors, uint32_t& extra) { tensors = extra = 0; }
inline constexpr auto& GetQuantizeMaxMinTmpSize = GetAscendQuantMaxMinTmpSize;
inline constexpr auto& GetQuantizeTmpBufferFactorSize = GetAscendQuantTmpBufferFactorSize;
inline constexpr auto& GetDequantizeMaxMinTmpSize = GetAscendDequantMaxMinTmpSize;
inline constexpr auto& GetDequantizeTmpBufferFactorSize = GetAscendDequantTmpBufferFactorSize;
inline void GetAntiQuantizeMaxMinTmpSize(MHCLAB_SHAPE, MHCLAB_SHAPE, bool, TensorDataType, TensorDataType,
                                         MHCLAB_RANGE_OUT) {
    most = least = 0;
}
inline void GetAntiQuantizeTmpBufferFactorSize(MHCLAB_SHAPE, MHCLAB_SHAPE, TensorDataType, TensorDataType,
                                               uint32_t& tensors, uint32_t& extra) {
    tensors = extra = 0;
}

void GetSinMaxMinTmpSize(const SinConfig&, MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetCosMaxMinTmpSize(const CosConfig&, MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetSinCosMaxMinTmpSize(MHCLAB_PLATFORM, MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetSinTmpBufferFactorSize(const SinConfig&, uint32_t item, uint32_t& tensors, uint32_t& extra);
void GetCosTmpBufferFactorSize(const CosConfig&, uint32_t item, uint32_t& tensors, uint32_t& extra);
void GetSinCosTmpBufferFactorSize(MHCLAB_PLATFORM, uint32_t item, uint32_t& tensors, uint32_t& extra);
void GetSortMaxMinTmpSize(MHCLAB_SHAPE, TensorDataType value, TensorDataType index, bool reuse, const SortConfig&,
                          MHCLAB_RANGE_OUT);

#undef MHCLAB_PLATFORM
#undef MHCLAB_SHAPE

}  // namespace AscendC
