// The parameters of DataCopy and DataCopyPad.
#pragma once

#include "tensor.h"

enum pad_t : uint8_t { PAD_NONE };

namespace mhclab {

// Counts keep the vendor's type, since kernels pass them to templates. One that is too large stays too large.
constexpr uint16_t saturated(Field count) { return count >> 16 ? UINT16_MAX : count; }

}  // namespace mhclab

namespace AscendC {

// These have constructors, as the vendor's do, so that `{1, length, 0, 0}` narrows the same way.
struct DataCopyParams {
    DataCopyParams() = default;
    constexpr DataCopyParams(mhclab::Field count, mhclab::Field length, mhclab::Field source_gap,
                             mhclab::Field target_gap)
        : blockCount(mhclab::saturated(count)), blockLen(length), srcStride(source_gap), dstStride(target_gap) {}
    uint16_t blockCount = 1;
    mhclab::Field blockLen = 0;
    union {
        mhclab::Field srcStride = 0, srcGap;
    };
    union {
        mhclab::Field dstStride = 0, dstGap;
    };
};

struct DataCopyExtParams {
    using Gap = std::conditional_t<mhclab::kCompiledFor.looped_copies, int64_t, uint32_t>;

    DataCopyExtParams() = default;
    constexpr DataCopyExtParams(mhclab::Field count, uint32_t bytes, Gap source_gap, Gap target_gap, uint32_t reserved)
        : blockCount(mhclab::saturated(count)),
          blockLen(bytes),
          srcStride(source_gap),
          dstStride(target_gap),
          rsv(reserved) {}
    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Gap srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
};

template <class T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() = default;
    constexpr DataCopyPadExtParams(bool pad, uint8_t left, uint8_t right, T value)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue{};
};

struct DataCopyPadParams {
    DataCopyPadParams() = default;
    constexpr DataCopyPadParams(bool pad, uint8_t left, uint8_t right, uint64_t value)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    uint64_t paddingValue = 0;
};

struct Nz2NdParamsFull {
    Nz2NdParamsFull() = default;
    constexpr Nz2NdParamsFull(mhclab::Field matrices, mhclab::Field rows, mhclab::Field cols,
                              mhclab::Field source_matrix, mhclab::Field source_block, mhclab::Field target_row,
                              mhclab::Field target_matrix)
        : ndNum(mhclab::saturated(matrices)),
          nValue(mhclab::saturated(rows)),
          dValue(cols),
          srcNdMatrixStride(source_matrix),
          srcNStride(source_block),
          dstDStride(target_row),
          dstNdMatrixStride(target_matrix) {}
    uint16_t ndNum = 1, nValue = 0;
    mhclab::Field dValue = 0, srcNdMatrixStride = 1, srcNStride = 0, dstDStride = 0;
    mhclab::Field dstNdMatrixStride = 1;
};

struct SliceInfo {
    SliceInfo() = default;
    constexpr SliceInfo(uint32_t start, uint32_t end, uint32_t stride, uint32_t burst, uint32_t size = 0)
        : startIndex(start), endIndex(end), stride(stride), burstLen(burst), shapeValue(size) {}
    uint32_t startIndex = 0, endIndex = 31, stride = 0, burstLen = 32, shapeValue = 0;
};

struct Nd2NzParams {
    Nd2NzParams() = default;
    constexpr Nd2NzParams(mhclab::Field matrices, mhclab::Field rows, mhclab::Field cols, mhclab::Field source_matrix,
                          mhclab::Field source_row, mhclab::Field target_block, mhclab::Field target_row,
                          mhclab::Field target_matrix)
        : ndNum(mhclab::saturated(matrices)),
          nValue(mhclab::saturated(rows)),
          dValue(cols),
          srcNdMatrixStride(source_matrix),
          srcDValue(source_row),
          dstNzC0Stride(target_block),
          dstNzNStride(target_row),
          dstNzMatrixStride(target_matrix) {}
    uint16_t ndNum = 0, nValue = 0;
    mhclab::Field dValue = 0, srcNdMatrixStride = 0, srcDValue = 0;
    mhclab::Field dstNzC0Stride = 0, dstNzNStride = 0, dstNzMatrixStride = 0;
};

enum class BlockMode : uint8_t {
    BLOCK_MODE_NORMAL,
    BLOCK_MODE_MATRIX,
    BLOCK_MODE_VECTOR,
    BLOCK_MODE_SMALL_CHANNEL,
    BLOCK_MODE_DEPTHWISE
};
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };

// For the paths between L0C and UB that older chips have. On every other path the chip ignores it.
struct DataCopyEnhancedParams {
    DataCopyEnhancedParams() = default;
    constexpr DataCopyEnhancedParams(BlockMode mode, DeqScale scale, uint64_t value, uint8_t store_mode, bool relu,
                                     pad_t pad_mode, uint64_t pad_value)
        : blockMode(mode),
          deqScale(scale),
          deqValue(value),
          sidStoreMode(store_mode),
          isRelu(relu),
          padMode(pad_mode),
          padValue(pad_value) {}
    BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
    DeqScale deqScale = DeqScale::DEQ_NONE;
    uint64_t deqValue = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
    pad_t padMode = PAD_NONE;
    uint64_t padValue = 0, deqTensorAddr = 0;
};

}  // namespace AscendC
