// DataCopy and DataCopyPad, in all directions.
#pragma once

#include "../fractals.h"
#include "copy_params.h"

namespace mhclab {

constexpr int64_t kMostBursts = 4095;

template <class T>
Bursts bursts_of(const Call& call, uint32_t count) {
    const int64_t bytes = bytes_in<T>(count);
    if (bytes % kBlockBytes) {
        fail(call,
             "truncated copy: %u elements are %lld bytes, so the chip would copy only the first %lld: use DataCopyPad",
             count, (long long)bytes, (long long)(bytes / kBlockBytes * kBlockBytes));
    }
    return {1, bytes, bytes, bytes, sizeof(T), true};
}

// The gaps of a single burst do not matter.
inline void require_16_bits(const Call& call, const AscendC::DataCopyParams& p) {
    if (p.blockCount) require_bits(call, "blockLen", p.blockLen, 16);
    if (p.blockCount < 2) return;
    require_bits(call, "srcStride", p.srcStride, 16);
    require_bits(call, "dstStride", p.dstStride, 16);
}

template <class T>
Bursts bursts_of(const Call& call, const AscendC::DataCopyParams& p) {
    require_range(call, "blockCount", p.blockCount, 0, kMostBursts);
    require_16_bits(call, p);
    const int64_t bytes = p.blockLen * kBlockBytes;
    return {p.blockCount, bytes, bytes + p.dstStride * kBlockBytes, bytes + p.srcStride * kBlockBytes, sizeof(T), true};
}

// Gaps are bytes on the side of global memory, and blocks on the other.
template <class Params>
Bursts padded_bursts(const Call& call, const Params& p, int item_bytes, bool inwards, int64_t padding_bytes = 0) {
    require_range(call, "blockCount", p.blockCount, 0, kMostBursts);
    require_range(call, "blockLen", p.blockLen, 0, 2097151);
    if constexpr (one_of<Params, AscendC::DataCopyParams>) require_16_bits(call, p);
    const int64_t bytes = p.blockLen, local_bytes = round_up(bytes + padding_bytes, kBlockBytes);
    if (kCompiledFor.looped_copies && p.blockCount > 1) {  // a negative gap reads bytes again
        require_range(call, "the gap in global memory", inwards ? p.srcStride : p.dstStride, inwards ? -bytes : 0,
                      (int64_t(1) << 40) - 1);
        require_range(call, "the gap in the core's memory", inwards ? p.dstStride : p.srcStride,
                      inwards ? 0 : -local_bytes / kBlockBytes, 65535);
    }
    if (bytes % item_bytes)
        fail(call, "truncated copy: blockLen is %lld bytes, which cuts an element of %d", (long long)bytes, item_bytes);
    if (inwards) return {p.blockCount, bytes, local_bytes + p.dstStride * kBlockBytes, bytes + p.srcStride, item_bytes};
    return {p.blockCount, bytes, bytes + p.dstStride, local_bytes + p.srcStride * kBlockBytes, item_bytes};
}

template <class Params, class Pad>
void copy_padded(const Call& call, const Local& target, const Global& source, const Params& p, const Pad& pad, int item,
                 bool compact = false) {
    Padding padding{pad.leftPadding * item, pad.rightPadding * item, pad.isPad, bits_of_value(pad.paddingValue),
                    compact};
    if (compact) padding.left_bytes = padding.right_bytes = 0;
    require_range(call, "the left padding in bytes", padding.left_bytes, 0, kBlockBytes);
    require_range(call, "the right padding in bytes", padding.right_bytes, 0, kBlockBytes);
    copy(call, target, source, padded_bursts(call, p, item, true, padding.left_bytes + padding.right_bytes), padding);
}

// The bias table and the fixpipe's buffer count in units of their own, except when a length is given in elements.
template <class T, class U>
void copy_within(const Call& call, const Local& target, const Local& source, Bursts b, bool in_units) {
    constexpr bool widen =
        one_of<T, float> && (one_of<U, half> || (one_of<U, bfloat16_t> && kCompiledFor.fixpipe_arch3510));
    static_assert(
        widen || one_of<T, U>,
        "DataCopy converts only half to float, on the way to the bias table. The Ascend 950 also takes bfloat16_t");
    if (target.memory != Memory::Bias && target.memory != Memory::FixpipeBuffer) {
        if (widen) fail(call, "only a copy to the bias table converts");
        return copy(call, target, source, b);
    }
    const int64_t blocks = !in_units                       ? 1
                           : target.memory == Memory::Bias ? kCompiledFor.bias_copy_bytes / kBlockBytes
                                                           : 4,
                  bytes = b.bytes * blocks;
    b = {b.count, bytes, bytes * (widen ? 2 : 1) + (b.target_pitch - b.bytes) * blocks,
         bytes + b.source_pitch - b.bytes, b.item_bytes};
    load_table(call, target, source, b, widen ? type_of<U>() : Type::Other);
}

// One side of a sliced copy. The first axis runs fastest, and offsets are in elements.
struct Slice {
    int64_t steps(int axis) const {
        const int64_t length = axis ? 1 : burst_elements;
        return (int64_t(axes[axis].endIndex) - axes[axis].startIndex + 1 + axes[axis].stride) /
               (length + axes[axis].stride);
    }
    int64_t row_offset(int64_t row) const {
        int64_t offset = axes[0].startIndex, size = axes[0].shapeValue;
        for (int axis = 1; axis < count; row /= steps(axis), size *= axes[axis++].shapeValue) {
            offset += (axes[axis].startIndex + row % steps(axis) * (1 + axes[axis].stride)) * size;
        }
        return offset;
    }

    const AscendC::SliceInfo* axes;
    int count;
    int64_t burst_elements;
};

template <class T, class Target, class Source>
void copy_slices(const Call& call, const Target& target, const Source& source, const AscendC::SliceInfo* target_axes,
                 const AscendC::SliceInfo* source_axes, int axes) {
    require_range(call, "dimValue", axes, 1, AscendC::K_MAX_DIM);
    require_range(call, "the target's burstLen", target_axes->burstLen,
                  source_axes->burstLen ? source_axes->burstLen : 1, source_axes->burstLen);
    const int64_t item = sizeof(T), bytes = source_axes->burstLen * kBlockBytes;
    const Slice to{target_axes, axes, bytes / item}, from{source_axes, axes, bytes / item};
    int64_t rows = 1;
    for (int axis = 0; axis < axes; ++axis) {
        require_range(call, "the target's number of slices along an axis", to.steps(axis), from.steps(axis),
                      from.steps(axis));
        if (axis) rows *= from.steps(axis);
    }
    const Bursts bursts{from.steps(0), bytes, bytes + target_axes->stride * item, bytes + source_axes->stride * item,
                        item};
    for (int64_t row = 0; row < rows; ++row)
        copy(call, target[to.row_offset(row)].at, source[from.row_offset(row)].at, bursts);
}

}  // namespace mhclab

namespace AscendC {

#define MHCLAB_DATA_COPY(Target, Source, Length)                                                  \
    template <class T>                                                                            \
    void DataCopy(const Target<T>& target, const Source<T>& source, Length length, MHCLAB_SITE) { \
        const mhclab::Call call{"DataCopy", site};                                                \
        mhclab::copy(call, target.at, source.at, mhclab::bursts_of<T>(call, length));             \
    }
MHCLAB_DATA_COPY(LocalTensor, GlobalTensor, uint32_t)
MHCLAB_DATA_COPY(GlobalTensor, LocalTensor, uint32_t)
MHCLAB_DATA_COPY(LocalTensor, GlobalTensor, const DataCopyParams&)
MHCLAB_DATA_COPY(GlobalTensor, LocalTensor, const DataCopyParams&)
#undef MHCLAB_DATA_COPY

template <class T>
void DataCopy(const LocalTensor<T>& target, const LocalTensor<T>& source, uint32_t count, MHCLAB_SITE) {
    const mhclab::Call call{"DataCopy", site};
    mhclab::copy_within<T, T>(call, target.at, source.at, mhclab::bursts_of<T>(call, count), false);
}

template <class T, class U>
void DataCopy(const LocalTensor<T>& target, const LocalTensor<U>& source, const DataCopyParams& p, MHCLAB_SITE) {
    const mhclab::Call call{"DataCopy", site};
    mhclab::copy_within<T, U>(call, target.at, source.at, mhclab::bursts_of<U>(call, p), true);
}

template <template <class> class Target, class T, template <class> class Source, class U>
void DataCopy(const Target<T>& target, const Source<U>& source, const DataCopyParams& p, const DataCopyEnhancedParams&,
              MHCLAB_SITE) {
    if constexpr (mhclab::one_of<T, U>) return DataCopy(target, source, p, site);
    mhclab::fail({"DataCopy", site}, "%s has no path between L0C and UB: use Fixpipe", mhclab::kCompiledFor.name);
}

#define MHCLAB_SLICE_COPY(Target, Source)                                                           \
    template <class T>                                                                              \
    void DataCopy(const Target<T>& target, const Source<T>& source, const SliceInfo* target_axes,   \
                  const SliceInfo* source_axes, uint32_t axes = 1, MHCLAB_SITE) {                   \
        mhclab::copy_slices<T>({"DataCopy", site}, target, source, target_axes, source_axes, axes); \
    }
MHCLAB_SLICE_COPY(LocalTensor, GlobalTensor)
MHCLAB_SLICE_COPY(GlobalTensor, LocalTensor)
#undef MHCLAB_SLICE_COPY

template <class T>
void DataCopyPad(const LocalTensor<T>& target, const GlobalTensor<T>& source, const DataCopyExtParams& p,
                 const DataCopyPadExtParams<T>& pad, MHCLAB_SITE) {
    mhclab::copy_padded({"DataCopyPad", site}, target.at, source.at, p, pad, sizeof(T));
}

template <class T>
void DataCopyPad(const LocalTensor<T>& target, const GlobalTensor<T>& source, const DataCopyParams& p,
                 const DataCopyPadParams& pad, MHCLAB_SITE) {
    mhclab::copy_padded({"DataCopyPad", site}, target.at, source.at, p, pad, sizeof(T));
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& target, const LocalTensor<T>& source, const DataCopyExtParams& p, MHCLAB_SITE) {
    const mhclab::Call call{"DataCopyPad", site};
    mhclab::copy(call, target.at, source.at, mhclab::padded_bursts(call, p, sizeof(T), false));
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& target, const LocalTensor<T>& source, const DataCopyParams& p, MHCLAB_SITE) {
    const mhclab::Call call{"DataCopyPad", site};
    mhclab::copy(call, target.at, source.at, mhclab::padded_bursts(call, p, sizeof(T), false));
}

template <class T, TPosition = TPosition::MAX>
void SetPadValue(T value) {
    mhclab::Settings& settings = mhclab::settings();
    settings.pad_value_set = true;
    settings.pad_value = mhclab::bits_of_value(value);
}

template <class T>
void DataCopy(const GlobalTensor<T>& target, const LocalTensor<T>& source, const Nz2NdParamsFull& p, MHCLAB_SITE) {
    using namespace mhclab;
    const Call call{"DataCopy (NZ2ND)", site};
    constexpr int64_t kSide = 16, item = sizeof(T);
    require_range(call, "dValue modulo 16", p.dValue % kSide, 0, 0);
    require_range(call, "ndNum", p.ndNum, 0, 4095);
    require_range(call, "nValue", p.nValue, 0, 8192);
    require_bits(call, "dValue", p.dValue, 16);
    if (p.nValue > 1) require_bits(call, "dstDStride", p.dstDStride, 16);
    if (p.dValue > kSide) require_bits(call, "srcNStride", p.srcNStride, 16);
    if (p.ndNum > 1) require_bits(call, "dstNdMatrixStride", p.dstNdMatrixStride, 16);
    const Bursts rows{p.nValue, kSide * item, p.dstDStride * item, kSide * item, item};
    for (int64_t matrix = 0; matrix < p.ndNum; ++matrix) {
        for (int64_t col = 0; col < p.dValue; col += kSide) {
            copy(call, target[matrix * p.dstNdMatrixStride + col].at,
                 source[matrix * p.srcNdMatrixStride * kSide * kSide + col * p.srcNStride].at, rows);
        }
    }
}

}  // namespace AscendC
