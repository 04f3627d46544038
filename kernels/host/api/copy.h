// DataCopy and DataCopyPad, in all directions.
#pragma once

#include "tensor.h"

namespace AscendC {

// These have constructors, as the vendor's do, so that `{1, length, 0, 0}` narrows the same way.
struct DataCopyParams {
    DataCopyParams() = default;
    DataCopyParams(uint16_t count, uint16_t length, uint16_t source_gap, uint16_t target_gap)
        : blockCount(count), blockLen(length), srcStride(source_gap), dstStride(target_gap) {}
    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcStride = 0, srcGap;
    };
    union {
        uint16_t dstStride = 0, dstGap;
    };
};

struct DataCopyExtParams {
    DataCopyExtParams() = default;
    DataCopyExtParams(uint16_t count, uint32_t bytes, uint32_t source_gap, uint32_t target_gap, uint32_t reserved)
        : blockCount(count), blockLen(bytes), srcStride(source_gap), dstStride(target_gap), rsv(reserved) {}
    uint16_t blockCount = 1;
    uint32_t blockLen = 0, srcStride = 0, dstStride = 0, rsv = 0;
};

template <class T>
struct DataCopyPadExtParams {
    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue{};
};

struct Nd2NzParams {
    uint16_t ndNum = 0, nValue = 0, dValue = 0, srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0, dstNzMatrixStride = 0;
};

}  // namespace AscendC

namespace mhclab {

constexpr int64_t kMostBursts = 4095;

inline Bursts bursts_of(const Call& call, uint32_t count, int item_bytes) {
    const int64_t bytes = int64_t(count) * item_bytes;
    if (bytes % kBlockBytes) {
        fail(call, "%u elements are %lld bytes, so the chip would copy only the first %lld: use DataCopyPad", count,
             (long long)bytes, (long long)(bytes / kBlockBytes * kBlockBytes));
    }
    return {1, bytes, bytes, bytes, item_bytes};
}

inline Bursts bursts_of(const Call& call, const AscendC::DataCopyParams& p, int item_bytes) {
    require_range(call, "blockCount", p.blockCount, 0, kMostBursts);
    const int64_t bytes = p.blockLen * kBlockBytes;
    return {p.blockCount, bytes, bytes + p.dstStride * kBlockBytes, bytes + p.srcStride * kBlockBytes, item_bytes};
}

// Gaps are bytes on the side of global memory, and blocks on the other.
inline Bursts padded_bursts(const Call& call, const AscendC::DataCopyExtParams& p, int item_bytes, bool inwards,
                            int64_t padding_bytes = 0) {
    require_range(call, "blockCount", p.blockCount, 0, kMostBursts);
    require_range(call, "blockLen", p.blockLen, 0, 2097151);
    const int64_t bytes = p.blockLen, local_bytes = round_up(bytes + padding_bytes, kBlockBytes);
    if (inwards) return {p.blockCount, bytes, local_bytes + p.dstStride * kBlockBytes, bytes + p.srcStride, item_bytes};
    return {p.blockCount, bytes, bytes + p.dstStride, local_bytes + p.srcStride * kBlockBytes, item_bytes};
}

}  // namespace mhclab

namespace AscendC {

#define MHCLAB_DATA_COPY(Target, Source, Length)                                                  \
    template <class T>                                                                            \
    void DataCopy(const Target<T>& target, const Source<T>& source, Length length, MHCLAB_SITE) { \
        const mhclab::Call call{"DataCopy", site};                                                \
        mhclab::copy(call, target.at, source.at, mhclab::bursts_of(call, length, sizeof(T)));     \
    }
MHCLAB_DATA_COPY(LocalTensor, GlobalTensor, uint32_t)
MHCLAB_DATA_COPY(GlobalTensor, LocalTensor, uint32_t)
MHCLAB_DATA_COPY(LocalTensor, LocalTensor, uint32_t)
MHCLAB_DATA_COPY(LocalTensor, GlobalTensor, const DataCopyParams&)
MHCLAB_DATA_COPY(GlobalTensor, LocalTensor, const DataCopyParams&)
MHCLAB_DATA_COPY(LocalTensor, LocalTensor, const DataCopyParams&)
#undef MHCLAB_DATA_COPY

template <class T>
void DataCopyPad(const LocalTensor<T>& target, const GlobalTensor<T>& source, const DataCopyExtParams& params,
                 const DataCopyPadExtParams<T>& pad, MHCLAB_SITE) {
    const mhclab::Call call{"DataCopyPad", site};
    mhclab::Padding padding{int(pad.leftPadding * sizeof(T)), int(pad.rightPadding * sizeof(T)), pad.isPad};
    mhclab::require_range(call, "the left padding in bytes", padding.left_bytes, 0, mhclab::kBlockBytes);
    mhclab::require_range(call, "the right padding in bytes", padding.right_bytes, 0, mhclab::kBlockBytes);
    std::memcpy(&padding.value, &pad.paddingValue, sizeof(T));
    const auto bursts = mhclab::padded_bursts(call, params, sizeof(T), true, padding.left_bytes + padding.right_bytes);
    mhclab::copy(call, target.at, source.at, bursts, padding);
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& target, const LocalTensor<T>& source, const DataCopyExtParams& params,
                 MHCLAB_SITE) {
    const mhclab::Call call{"DataCopyPad", site};
    mhclab::copy(call, target.at, source.at, mhclab::padded_bursts(call, params, sizeof(T), false));
}

// A template, so that a braced list of four numbers is never taken for Nd2NzParams.
template <class T, class Params, class = std::enable_if_t<std::is_same_v<Params, Nd2NzParams>>>
void DataCopy(const LocalTensor<T>& target, const GlobalTensor<T>& source, const Params& p, MHCLAB_SITE) {
    using namespace mhclab;
    const Call call{"DataCopy (ND2NZ)", site};
    require_range(call, "ndNum", p.ndNum, 0, 4095);
    require_range(call, "nValue", p.nValue, 0, 16384);
    require_range(call, "srcDValue, which has 16 bits,", p.srcDValue, 1, 65535);
    require_range(call, "dstNzC0Stride", p.dstNzC0Stride, 1, 16384);
    require_range(call, "dstNzNStride", p.dstNzNStride, 1, 16384);
    constexpr int item = sizeof(T);
    const Fractalise shape{
        p.nValue, p.dValue * item, p.srcDValue * item, p.dstNzNStride * kBlockBytes, p.dstNzC0Stride * kBlockBytes,
        item};
    for (uint32_t matrix = 0; matrix < p.ndNum; ++matrix) {
        copy_to_fractals(call, target[matrix * p.dstNzMatrixStride].at, source[matrix * p.srcNdMatrixStride].at, shape);
    }
}

}  // namespace AscendC
