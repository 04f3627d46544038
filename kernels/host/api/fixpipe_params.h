// The forms in which the fixpipe takes its parameters.
#pragma once

#include "../fixpipe.h"
#include "tensor.h"

namespace AscendC {

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };
struct FixpipeConfig {
    CO2Layout format;
    bool isToUB = false;
};
inline constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ}, CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR},
    CFG_COLUMN_MAJOR{CO2Layout::COLUMN_MAJOR};
namespace Impl {
inline constexpr FixpipeConfig CFG_NZ_UB{CO2Layout::NZ, true}, CFG_ROW_MAJOR_UB{CO2Layout::ROW_MAJOR, true};
}

// The values of dualDstCtl.
enum class McgShfMode { SINGLE_DST_MODE, DUAL_DST_SPLIT_M, DUAL_DST_SPLIT_N, RESERVED };
enum class ReluMode { NO_RELU, NORMAL_RELU, SCALAR_RELU, VECTOR_RELU };
enum class ClipReluMode { NOCLIP_RELU, CLIP_RELU };

struct FixpipeParamsV220 {
    FixpipeParamsV220() = default;
    constexpr FixpipeParamsV220(uint16_t cols, uint16_t rows, uint16_t source_stride, uint32_t target_stride, bool relu,
                                QuantMode_t mode = NoQuant, int64_t scale = 0, uint16_t matrices = 1,
                                uint16_t source_matrix = 0, uint16_t target_matrix = 0, uint8_t unit_flag = 0,
                                bool split = false)
        : nSize(cols),
          mSize(rows),
          srcStride(source_stride),
          dstStride(target_stride),
          reluEn(relu),
          quantPre(mode),
          deqScalar(scale),
          ndNum(matrices),
          srcNdStride(source_matrix),
          dstNdStride(target_matrix),
          unitFlag(unit_flag),
          isChannelSplit(split) {}
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    bool reluEn = false;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
    uint8_t unitFlag = 0;
    bool isChannelSplit = false;
};
using FixpipeParamsM300 = FixpipeParamsV220;
using FixpipeParamsM310 = FixpipeParamsV220;

struct QuantParams {
    constexpr QuantParams(QuantMode_t mode = NoQuant, uint64_t scale = 0) : quantPre(mode), deqScalar(scale) {}
    QuantMode_t quantPre;
    uint64_t deqScalar;
};

struct Nz2NdParams {
    Nz2NdParams() = default;
    constexpr Nz2NdParams(bool row_major, uint16_t matrices, uint16_t source_matrix, uint16_t target_matrix,
                          uint16_t cols)
        : nz2ndEn(row_major),
          ndNum(matrices),
          srcNdStride(source_matrix),
          dstNdStride(target_matrix),
          originalNSize(cols) {}
    constexpr Nz2NdParams(uint16_t matrices, uint16_t source_matrix, uint32_t target_matrix)
        : ndNum(matrices), srcNdStride(source_matrix), dstNdStride(target_matrix) {}
    bool nz2ndEn = false;
    uint16_t ndNum = 1, srcNdStride = 0;
    uint32_t dstNdStride = 0;
    uint16_t originalNSize = 0;
};

struct Nz2DnParams {
    Nz2DnParams() = default;
    constexpr Nz2DnParams(uint16_t matrices, uint16_t source_matrix, uint32_t target_matrix, uint16_t source_row)
        : dnNum(matrices),
          srcNzMatrixStride(source_matrix),
          dstDnMatrixStride(target_matrix),
          srcNzC0Stride(source_row) {}
    uint16_t dnNum = 1, srcNzMatrixStride = 0;
    uint32_t dstDnMatrixStride = 0;
    uint16_t srcNzC0Stride = 0;
};

template <CO2Layout format>
struct TransformParams {
    using PARAMS = std::conditional_t<format == CO2Layout::ROW_MAJOR, Nz2NdParams,
                                      std::conditional_t<format == CO2Layout::COLUMN_MAJOR, Nz2DnParams, uint8_t>>;
};

// The Ascend 950's form. Its dstStride counts elements in every layout.
template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 {
    FixpipeParamsArch3510() = default;
    constexpr FixpipeParamsArch3510(uint16_t cols, uint16_t rows, uint16_t source_stride, uint32_t target_stride)
        : nSize(cols), mSize(rows), srcStride(source_stride), dstStride(target_stride) {}
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    bool reluEn = false, subBlockId = false, isChannelSplit = false;
    uint8_t unitFlag = 0, dualDstCtl = 0;
    typename TransformParams<format>::PARAMS params{};

    // The vendor's Fixpipe ignores these on the Ascend 950.
    ReluMode preReluMode = ReluMode::NO_RELU;
    ClipReluMode preClipReluMode = ClipReluMode::NOCLIP_RELU;
    uint64_t reluScalar = 0, vectorRelu = 0;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsC310 : FixpipeParamsArch3510<format> {
    using FixpipeParamsArch3510<format>::FixpipeParamsArch3510;
};

// The oldest form. A burst is 16 columns; its length is in blocks, and the strides are gaps.
template <class Sum = int32_t>
struct FixpipeParams {
    FixpipeParams() = default;
    constexpr FixpipeParams(uint16_t bursts, uint16_t length, uint16_t source_gap, uint32_t target_gap)
        : cburstNum(bursts), burstLen(length), srcStride(source_gap), dstStride(target_gap) {}
    uint16_t cburstNum = 1, burstLen = 1, srcStride = 0;
    uint32_t dstStride = 0;
    QuantParams quantParams;
    Nz2NdParams nz2ndParams;
    bool reluEn = false;
    uint8_t unitFlag = 0;
};

struct DataCopyCO12DstParams {
    DataCopyCO12DstParams() = default;
    constexpr DataCopyCO12DstParams(uint16_t cols, uint16_t rows, uint32_t target_stride, uint16_t source_stride,
                                    QuantMode_t mode, uint8_t relu, bool split, bool row_major)
        : nSize(cols),
          mSize(rows),
          srcStride(source_stride),
          dstStride(target_stride),
          quantPre(mode),
          reluPre(relu),
          channelSplit(split),
          nz2ndEn(row_major) {}
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t reluPre = 0, unitFlag = 0, sid = 0, clipReluPre = 0, eltWiseOp = 0;
    bool channelSplit = false, nz2ndEn = false;
};

}  // namespace AscendC
