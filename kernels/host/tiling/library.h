// What host code calls for the high-level vector API: the sizes of temporary buffers, and the tilings. The sizes that
// the calls themselves check are in library/sizes.h.
#pragma once

#include <cstring>

#include "../library/sizes.h"
#include "../library/tilings.h"
#include "graph.h"
#include "platform.h"
#include "tiling_data.h"

namespace optiling {
#define MHCLAB_HOST_TILING(Name, FIELDS) BEGIN_TILING_DATA_DEF(Name) FIELDS(TILING_DATA_FIELD_DEF) END_TILING_DATA_DEF
MHCLAB_LIBRARY_TILINGS(MHCLAB_HOST_TILING)
#undef MHCLAB_HOST_TILING
}  // namespace optiling

namespace mhclab::host {

// Either form of a tiling struct: the plain one, or the class with the same bytes.
template <class Plain, class WithSetters>
class EitherTiling {
  public:
    EitherTiling(Plain& tiling) : place(&tiling) {}
    EitherTiling(WithSetters& tiling) : place(&tiling) { static_assert(sizeof tiling >= sizeof(Plain)); }

    void set(const Plain& tiling) const { std::memcpy(place, &tiling, sizeof tiling); }
    Plain get() const {
        Plain tiling;
        std::memcpy(static_cast<void*>(&tiling), place, sizeof tiling);
        return tiling;
    }

  private:
    void* place;
};

// The vendor's sizes differ for the calls that the 950 does in registers.
inline bool on_950() { return platform().number("version", "NpuArch") == uint32_t(NpuArch::DAV_3510); }

inline void report(sizes::Range range, uint32_t& most, uint32_t& least) { most = range.most, least = range.least; }

// Logs an error unless the shape has this many axes, or more, and no empty one.
bool has_axes(const char* function, const ge::Shape& shape, size_t axes);

}  // namespace mhclab::host

#define MHCLAB_TILING_OUT(Name) ::mhclab::host::EitherTiling<::Name, ::optiling::Name>
#define MHCLAB_RANGE_OUT uint32_t &most, uint32_t &least
#define MHCLAB_DEFINE_ENDS(Name, range, ...)                             \
    uint32_t Get##Name##MaxTmpSize(__VA_ARGS__) { return (range).most; } \
    uint32_t Get##Name##MinTmpSize(__VA_ARGS__) { return (range).least; }

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

#define MHCLAB_SHAPE const TensorShape&
#define MHCLAB_PLATFORM const platform_ascendc::PlatformAscendC&

// ---- Element by element. `item` is an element's size in bytes, and `reuse` is isReuseSource.

// clang-format off
#define MHCLAB_PLAIN_SIZES(X) \
    X(Acos) X(Acosh) X(Asin) X(Asinh) X(Atan) X(Atanh) X(Axpy) X(Ceil) X(Clamp) X(Cos) X(Cosh) X(Erf) \
    X(Erfc) X(Floor) X(Fmod) X(Frac) X(GeGLU) X(Log) X(Log2) X(Log10) X(ReGlu) X(Sigmoid) X(Sign) X(Sin) \
    X(Sinh) X(Tan) X(Tanh) X(Trunc) X(Xor) X(DropOut)
#define MHCLAB_PLAIN_FACTORS(X) \
    X(Acos) X(Acosh) X(Asin) X(Asinh) X(Atan) X(Atanh) X(Ceil) X(Cos) X(Cosh) X(Erf) X(Erfc) X(Exp) \
    X(Floor) X(Fmod) X(Frac) X(GeGLU) X(Log) X(Log2) X(Log10) X(Sign) X(Sin) X(Sinh) X(SwiGLU) \
    X(Tan) X(Tanh) X(Trunc) X(Xor)
// clang-format on
#define MHCLAB_DECLARE(Name) void Get##Name##MaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
MHCLAB_PLAIN_SIZES(MHCLAB_DECLARE)
MHCLAB_DECLARE(Digamma)
MHCLAB_DECLARE(Lgamma)
#undef MHCLAB_DECLARE
#define MHCLAB_DECLARE(Name) void Get##Name##TmpBufferFactorSize(uint32_t item, uint32_t& tensors, uint32_t& extra);
MHCLAB_PLAIN_FACTORS(MHCLAB_DECLARE)
MHCLAB_DECLARE(Axpy)
MHCLAB_DECLARE(Clamp)
MHCLAB_DECLARE(Digamma)
MHCLAB_DECLARE(Lgamma)
MHCLAB_DECLARE(Mean)
#undef MHCLAB_DECLARE

bool GetExpMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetRoundMaxMinTmpSize(MHCLAB_PLATFORM, MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetRoundTmpBufferFactorSize(MHCLAB_PLATFORM, uint32_t item, uint32_t& tensors, uint32_t& extra);
void GetPowerMaxMinTmpSize(MHCLAB_SHAPE base, MHCLAB_SHAPE exponent, bool integer, uint32_t item, bool reuse,
                           MHCLAB_RANGE_OUT);
void GetPowerTmpBufferFactorSize(bool tensor_base, bool tensor_exponent, bool integer, uint32_t item, uint32_t& tensors,
                                 uint32_t& extra);
void GetSiluTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetSwishTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetSwiGLUMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, MHCLAB_RANGE_OUT, bool reuse = false);
void GetGeluMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, MHCLAB_RANGE_OUT);
void GetArangeMaxMinTmpSize(MHCLAB_RANGE_OUT);
void GetArithProgressionMaxMinTmpSize(MHCLAB_RANGE_OUT);

// Some calls also give each end of their range by itself.
#define MHCLAB_ENDS(Name, ...)                   \
    uint32_t Get##Name##MaxTmpSize(__VA_ARGS__); \
    uint32_t Get##Name##MinTmpSize(__VA_ARGS__);

MHCLAB_ENDS(Gelu, MHCLAB_SHAPE, uint32_t item)
MHCLAB_ENDS(DropOut, MHCLAB_SHAPE, uint32_t item, bool reuse)

// ---- Masks and quantisation

#define MHCLAB_SELECT_SHAPES \
    MHCLAB_SHAPE first, MHCLAB_SHAPE second, uint32_t item, MHCLAB_SHAPE mask, uint32_t mask_item, bool reuse_mask
MHCLAB_ENDS(Select, MHCLAB_SELECT_SHAPES)
MHCLAB_ENDS(SelectWithBytesMask, MHCLAB_SELECT_SHAPES)
void GetSelectMaxMinTmpSize(MHCLAB_SELECT_SHAPES, MHCLAB_RANGE_OUT);
void GetSelectWithBytesMaskMaxMinTmpSize(MHCLAB_SELECT_SHAPES, MHCLAB_RANGE_OUT);
#undef MHCLAB_SELECT_SHAPES

void GetAscendQuantMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, MHCLAB_RANGE_OUT);
void GetAscendQuantTmpBufferFactorSize(uint32_t& tensors, uint32_t& extra);
void GetAscendDequantMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, MHCLAB_RANGE_OUT);
void GetAscendDequantTmpBufferFactorSize(MHCLAB_SHAPE, uint32_t& tensors, uint32_t& extra);
#define MHCLAB_ANTIQUANT_SHAPES \
    MHCLAB_SHAPE source, MHCLAB_SHAPE scale, bool transposed, TensorDataType from, TensorDataType to
MHCLAB_ENDS(AscendAntiQuant, MHCLAB_ANTIQUANT_SHAPES)
void GetAscendAntiQuantMaxMinTmpSize(MHCLAB_ANTIQUANT_SHAPES, MHCLAB_RANGE_OUT);
void GetAscendAntiQuantTmpBufferFactorSize(MHCLAB_ANTIQUANT_SHAPES, uint32_t& tensors, uint32_t& extra);
#undef MHCLAB_ANTIQUANT_SHAPES

// ---- Reductions

#define MHCLAB_REDUCTIONS(X) X(Sum, Sum) X(Mean, Mean) X(Max, Max) X(Min, Min) X(Prod, Product) X(Any, Any) X(All, All)
#define MHCLAB_DECLARE(Name, kind)                                                                            \
    void GetReduce##Name##MaxMinTmpSize(MHCLAB_SHAPE, TensorDataType, ReducePattern, bool padded, bool reuse, \
                                        MHCLAB_RANGE_OUT);
MHCLAB_REDUCTIONS(MHCLAB_DECLARE)
#undef MHCLAB_DECLARE
void GetReduceXorSumMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetSumMaxMinTmpSize(uint32_t columns, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetMeanMaxMinTmpSize(uint32_t columns, uint32_t item, uint32_t sum_item, bool reuse, MHCLAB_RANGE_OUT);
void GetCumSumMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, bool last_axis, bool reuse, MHCLAB_RANGE_OUT);

// ---- The SoftMax family. `bytes` is the size of the temporary buffer.

#define MHCLAB_SOFTMAX_OUT uint32_t bytes, MHCLAB_TILING_OUT(SoftMaxTiling)
MHCLAB_ENDS(SoftMax, MHCLAB_SHAPE, uint32_t item, bool reuse)
MHCLAB_ENDS(LogSoftMax, MHCLAB_SHAPE, uint32_t item, bool reuse)
MHCLAB_ENDS(SoftMaxFlash, MHCLAB_SHAPE, uint32_t item, bool update, bool reuse)
MHCLAB_ENDS(SoftMaxGrad, MHCLAB_SHAPE, uint32_t item, bool front, bool reuse)
MHCLAB_ENDS(SoftMaxFlashV2, MHCLAB_SHAPE, uint32_t item, uint32_t statistic_item, bool update, bool basic_block = false,
            bool one_value_a_row = false)
void GetSoftMaxFlashV3MaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, uint32_t statistic_item, MHCLAB_RANGE_OUT, bool update,
                                    bool basic_block = false);
void SoftMaxTilingFunc(MHCLAB_SHAPE, uint32_t item, MHCLAB_SOFTMAX_OUT);
void LogSoftMaxTilingFunc(MHCLAB_SHAPE, uint32_t item, uint32_t bytes, MHCLAB_TILING_OUT(LogSoftMaxTiling));
void SoftMaxFlashTilingFunc(MHCLAB_SHAPE, uint32_t item, MHCLAB_SOFTMAX_OUT, bool update = false);
void SoftMaxGradTilingFunc(MHCLAB_SHAPE, uint32_t item, MHCLAB_SOFTMAX_OUT, bool front = false);
void SoftMaxFlashV2TilingFunc(MHCLAB_SHAPE, uint32_t item, uint32_t statistic_item, MHCLAB_SOFTMAX_OUT, bool update,
                              bool basic_block = false, bool one_value_a_row = false);
void SoftMaxFlashV3TilingFunc(MHCLAB_SHAPE, uint32_t item, uint32_t statistic_item, MHCLAB_SOFTMAX_OUT, bool update,
                              bool basic_block = false);
bool IsBasicBlockInSoftMax(MHCLAB_TILING_OUT(SoftMaxTiling), uint32_t item = 2);
#undef MHCLAB_SOFTMAX_OUT
#undef MHCLAB_ENDS

// ---- Sorting, and moving elements

uint32_t GetConcatTmpSize(MHCLAB_PLATFORM, uint32_t count, uint32_t item);
uint32_t GetSortTmpSize(MHCLAB_PLATFORM, uint32_t count, uint32_t item);
bool GetTopKMaxMinTmpSize(MHCLAB_PLATFORM, int32_t inner, int32_t outer, bool reuse, bool has_indices, TopKMode,
                          bool largest, uint32_t item, MHCLAB_RANGE_OUT);
bool TopKTilingFunc(MHCLAB_PLATFORM, int32_t inner, int32_t outer, int32_t k, uint32_t item, bool has_indices, TopKMode,
                    bool largest, MHCLAB_TILING_OUT(TopkTiling));

void GetBroadCastMaxMinTmpSize(MHCLAB_PLATFORM, MHCLAB_SHAPE source, MHCLAB_SHAPE target, uint32_t item, bool reuse,
                               MHCLAB_RANGE_OUT);
void GetPadMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, MHCLAB_RANGE_OUT);
void GetUnPadMaxMinTmpSize(MHCLAB_PLATFORM, MHCLAB_SHAPE, uint32_t item, MHCLAB_RANGE_OUT);
void PadTilingFunc(MHCLAB_SHAPE, MHCLAB_SHAPE original, uint32_t bytes, uint32_t item, MHCLAB_TILING_OUT(PadTiling));
void UnPadTilingFunc(MHCLAB_SHAPE, uint32_t bytes, uint32_t item, MHCLAB_TILING_OUT(UnPadTiling));

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };
struct TransDataConfig {
    DataFormat srcFormat, dstFormat;
};
bool GetTransDataMaxMinTmpSize(MHCLAB_PLATFORM, MHCLAB_SHAPE source, MHCLAB_SHAPE target, TensorDataType,
                               const TransDataConfig&, MHCLAB_RANGE_OUT);

#define MHCLAB_TRANSPOSE_OUT MHCLAB_TILING_OUT(ConfusionTransposeTiling)
void GetTransposeMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, uint32_t type, MHCLAB_RANGE_OUT);
void GetConfusionTransposeMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, uint32_t type, MHCLAB_RANGE_OUT);
void GetTransposeTilingInfo(MHCLAB_SHAPE, uint32_t bytes, uint32_t item, uint32_t type, MHCLAB_TRANSPOSE_OUT);
void GetConfusionTransposeTilingInfo(MHCLAB_SHAPE, uint32_t bytes, uint32_t item, uint32_t type, MHCLAB_TRANSPOSE_OUT);
void GetConfusionTransposeOnlyTilingInfo(MHCLAB_SHAPE, uint32_t bytes, uint32_t item, MHCLAB_TRANSPOSE_OUT);
#undef MHCLAB_TRANSPOSE_OUT

// ---- Norms

bool GetRmsNormMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, MHCLAB_RANGE_OUT, bool basic_block = false);
bool GetRmsNormTilingInfo(MHCLAB_SHAPE, MHCLAB_SHAPE original, uint32_t bytes, uint32_t item,
                          MHCLAB_TILING_OUT(RmsNormTiling), bool basic_block = false);
void GetLayerNormMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetLayerNormNDTilingInfo(MHCLAB_SHAPE, uint32_t bytes, uint32_t item, bool reuse,
                              MHCLAB_TILING_OUT(LayerNormTiling));
void GetLayerNormNDTillingInfo(MHCLAB_SHAPE, uint32_t bytes, uint32_t item, bool reuse,
                               MHCLAB_TILING_OUT(LayerNormTiling));
void GetLayerNormMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, bool rstd, bool only_output, MHCLAB_RANGE_OUT);
void GetLayerNormNDTilingInfo(MHCLAB_SHAPE, uint32_t bytes, uint32_t item, bool reuse, bool rstd,
                              MHCLAB_TILING_OUT(LayerNormSeparateTiling));
void GetNormalizeMaxMinTmpSize(MHCLAB_SHAPE, uint32_t gamma_item, uint32_t item, bool reuse, bool rstd,
                               bool only_output, MHCLAB_RANGE_OUT);
bool GetDeepNormMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, bool basic_block, MHCLAB_RANGE_OUT);
bool GetDeepNormTilingInfo(MHCLAB_SHAPE, MHCLAB_SHAPE original, uint32_t bytes, uint32_t item, bool reuse,
                           bool basic_block, MHCLAB_TILING_OUT(DeepNormTiling));
void GetGroupNormMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, uint32_t groups, MHCLAB_RANGE_OUT);
void GetGroupNormNDTilingInfo(MHCLAB_SHAPE, uint32_t bytes, uint32_t item, bool reuse, uint32_t groups,
                              MHCLAB_TILING_OUT(GroupNormTiling));
bool GetBatchNormMaxMinTmpSize(MHCLAB_SHAPE, MHCLAB_SHAPE original, uint32_t item, bool reuse, MHCLAB_RANGE_OUT,
                               bool basic_block = false);
bool GetBatchNormNDTilingInfo(MHCLAB_SHAPE, MHCLAB_SHAPE original, uint32_t bytes, uint32_t item, bool reuse,
                              MHCLAB_TILING_OUT(BatchNormTiling), bool basic_block = false);
void GetLayerNormGradMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetLayerNormGradNDTilingInfo(MHCLAB_SHAPE, uint32_t bytes, uint32_t item, bool reuse,
                                  MHCLAB_TILING_OUT(LayerNormGradTiling));
void GetLayerNormGradBetaMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);
void GetLayerNormGradBetaNDTilingInfo(MHCLAB_SHAPE, uint32_t bytes, uint32_t item, bool reuse,
                                      MHCLAB_TILING_OUT(LayerNormGradBetaTiling));
void GetWelfordUpdateMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, uint32_t moment_item, bool reuse, bool in_place,
                                   MHCLAB_RANGE_OUT);
void GetWelfordFinalizeMaxMinTmpSize(MHCLAB_SHAPE, uint32_t item, bool reuse, MHCLAB_RANGE_OUT);

#undef MHCLAB_PLATFORM
#undef MHCLAB_SHAPE

}  // namespace AscendC
