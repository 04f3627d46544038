// The parameters of the loads into the cube's operand buffers.
#pragma once

#include "tensor.h"

namespace AscendC {

constexpr int PAD_SIZE = 4;

// The operands of an MX matmul in L0. Files name them in code that their other types never use.
struct mx_fp8_e4m3_t {
    uint8_t bits;
};
struct mx_fp8_e5m2_t {
    uint8_t bits;
};

struct LoadData2DParams {
    LoadData2DParams() = default;
    constexpr LoadData2DParams(mhclab::Field start, mhclab::Field repeats, mhclab::Field source_stride,
                               mhclab::Field id, mhclab::Field target_gap, bool transpose, mhclab::Field mode)
        : startIndex(start),
          repeatTimes(repeats),
          srcStride(source_stride),
          sid(id),
          dstGap(target_gap),
          ifTranspose(transpose),
          addrMode(mode) {}
    mhclab::Field startIndex = 0;
    mhclab::Field repeatTimes = 0;
    mhclab::Field srcStride = 0;
    mhclab::Field sid = 0;
    mhclab::Field dstGap = 0;
    bool ifTranspose = false;
    mhclab::Field addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

// The Ascend 950's. It counts fractals: m goes down the source's NZ layout, and k across it.
struct LoadData2DParamsV2 {
    LoadData2DParamsV2() = default;
    constexpr LoadData2DParamsV2(uint32_t m_start, uint32_t k_start, uint16_t m_step, uint16_t k_step,
                                 int32_t source_stride, uint16_t target_stride, bool transpose, uint8_t id)
        : mStartPosition(m_start),
          kStartPosition(k_start),
          mStep(m_step),
          kStep(k_step),
          srcStride(source_stride),
          dstStride(target_stride),
          ifTranspose(transpose),
          sid(id) {}
    uint32_t mStartPosition = 0, kStartPosition = 0;
    uint16_t mStep = 0, kStep = 0;
    int32_t srcStride = 0;
    uint16_t dstStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;
};

// For the scales of an MX matmul. Files name it in code that their other types never use.
struct LoadData2DMxParams {
    uint16_t xStartPosition = 0, yStartPosition = 0;
    uint8_t xStep = 0, yStep = 0;
    uint16_t srcStride = 0, dstStride = 0;
};

struct LoadData2dTransposeParams {
    LoadData2dTransposeParams() = default;
    constexpr LoadData2dTransposeParams(uint16_t start, uint8_t repeats, uint16_t source_stride, uint16_t target_gap,
                                        uint16_t part_gap, uint8_t mode = 0)
        : startIndex(start),
          repeatTimes(repeats),
          srcStride(source_stride),
          dstGap(target_gap),
          dstFracGap(part_gap),
          addrMode(mode) {}
    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0;
    uint8_t addrMode = 0;
};

// The Ascend 950's, whose start and stride count fractals and not squares.
struct LoadData2dTransposeParamsV2 {
    LoadData2dTransposeParamsV2() = default;
    constexpr LoadData2dTransposeParamsV2(uint16_t start, uint8_t repeats, uint16_t source_stride, uint16_t target_gap,
                                          uint16_t target_part_gap, uint16_t source_part_gap, uint8_t mode = 0)
        : startIndex(start),
          repeatTimes(repeats),
          srcStride(source_stride),
          dstGap(target_gap),
          dstFracGap(target_part_gap),
          srcFracGap(source_part_gap),
          addrMode(mode) {}
    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0, srcFracGap = 0;
    uint8_t addrMode = 0;
};

template <class T>
struct LoadData3DParamsV2 {
    LoadData3DParamsV2() = default;
    LoadData3DParamsV2(const uint8_t* padding, uint16_t height, uint16_t width, uint16_t channels, uint16_t cols,
                       uint16_t rows, uint16_t first_col, uint16_t first_row, uint8_t stride_across,
                       uint8_t stride_down, uint8_t filter_width, uint8_t filter_height, uint8_t dilation_across,
                       uint8_t dilation_down, bool transpose, bool small_k, T value, bool wider = false,
                       bool taller = false, bool second = false)
        : padList{padding[0], padding[1], padding[2], padding[3]},
          l1H(height),
          l1W(width),
          channelSize(channels),
          kExtension(cols),
          mExtension(rows),
          kStartPt(first_col),
          mStartPt(first_row),
          strideW(stride_across),
          strideH(stride_down),
          filterW(filter_width),
          filterH(filter_height),
          dilationFilterW(dilation_across),
          dilationFilterH(dilation_down),
          enTranspose(transpose),
          enSmallK(small_k),
          filterSizeW(wider),
          filterSizeH(taller),
          fMatrixCtrl(second),
          padValue(value) {}
    uint8_t padList[PAD_SIZE] = {};
    uint16_t l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    T padValue{};
};

// The same fields, packed into two words.
struct LoadData3DParamsV2Pro {
    LoadData3DParamsV2Pro() = default;
    LoadData3DParamsV2Pro(uint16_t channels, bool transpose, bool small_k, bool wider, bool taller, bool second,
                          uint64_t extents, uint64_t filter)
        : channelSize(channels),
          enTranspose(transpose),
          enSmallK(small_k),
          filterSizeW(wider),
          filterSizeH(taller),
          fMatrixCtrl(second),
          extConfig(extents),
          filterConfig(filter) {}
    uint16_t channelSize = 0;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    uint64_t extConfig = 0, filterConfig = 0x10101010101;
};

struct IsResetLoad3dConfig {
    bool isSetFMatrix = true, isSetPadding = true;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG;

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

struct LoadDataRepeatParam {
    LoadDataRepeatParam() = default;
    constexpr LoadDataRepeatParam(uint16_t stride, uint8_t repeats, uint8_t mode)
        : repeatStride(stride), repeatTime(repeats), repeatMode(mode) {}
    uint16_t repeatStride = 0;
    uint8_t repeatTime = 1, repeatMode = 0;
};

struct LoadDataRepeatParamWithStride : LoadDataRepeatParam {
    LoadDataRepeatParamWithStride() = default;
    constexpr LoadDataRepeatParamWithStride(uint16_t stride, uint8_t repeats, uint8_t mode, uint16_t target_stride)
        : LoadDataRepeatParam(stride, repeats, mode), dstStride(target_stride) {}
    uint16_t dstStride = 0;
};

template <class T>
struct InitConstValueParams {
    InitConstValueParams() = default;
    constexpr InitConstValueParams(uint16_t repeats, uint16_t blocks, uint16_t gap, T value)
        : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}
    constexpr InitConstValueParams(uint16_t repeats, T value) : repeatTimes(repeats), initValue(value) {}
    uint16_t repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue{};
};

}  // namespace AscendC

namespace mhclab {

template <class T>
constexpr bool is_mx = one_of<T, AscendC::mx_fp8_e4m3_t, AscendC::mx_fp8_e5m2_t, FloatE2M1Pair, FloatE1M2Pair>;

}  // namespace mhclab
