// The copies that turn a matrix into NZ on its way to L1, and the one from L1 to UB.
#pragma once

#include "copy.h"

namespace AscendC {

// The source holds the matrix column by column: dValue runs of nValue elements.
struct Dn2NzParams {
    Dn2NzParams() = default;
    constexpr Dn2NzParams(uint16_t matrices, uint16_t rows, uint32_t cols, uint64_t source_matrix,
                          uint64_t source_column, uint16_t target_block, uint16_t target_row, uint32_t target_matrix)
        : dnNum(matrices),
          nValue(rows),
          dValue(cols),
          srcDnMatrixStride(source_matrix),
          srcDValue(source_column),
          dstNzC0Stride(target_block),
          dstNzNStride(target_row),
          dstNzMatrixStride(target_matrix) {}
    uint16_t dnNum = 0, nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcDnMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};

}  // namespace AscendC

namespace mhclab {

// The chip counts int4b_t in bytes here.
template <class Params>
Nd2Nz nz_shape_of(const Call& call, const Params& p, int item_bytes, bool small_c0) {
    if (small_c0) fail(call, "mhclab does not support enableSmallC0");
    require_range(call, "nValue", p.nValue, 0, 16384);
    require_bits(call, "dValue", p.dValue, kCompiledFor.loads_rectangles ? 21 : 16);
    const int64_t row_bytes = int64_t(p.dValue) * item_bytes;
    if (p.nValue > 1) require_range(call, "dstNzNStride", p.dstNzNStride, 1, 16384);
    if (row_bytes > kBlockBytes) require_range(call, "dstNzC0Stride", p.dstNzC0Stride, 1, 16384);
    return {p.nValue,
            row_bytes,
            int64_t(p.srcDValue) * item_bytes,
            p.dstNzNStride * kBlockBytes,
            p.dstNzC0Stride * kBlockBytes,
            item_bytes};
}

}  // namespace mhclab

namespace AscendC {

template <class T, bool small_c0 = false>
void DataCopy(const LocalTensor<T>& target, const GlobalTensor<T>& source, const Nd2NzParams& p, MHCLAB_SITE) {
    using namespace mhclab;
    const Call call{"DataCopy (ND2NZ)", site};
    require_range(call, "ndNum", p.ndNum, 0, 4095);
    const Nd2Nz shape = nz_shape_of(call, p, sizeof(T), small_c0);
    if constexpr (!kCompiledFor.loads_rectangles) {
        if (p.nValue > 1) require_range(call, "srcDValue, which has 16 bits,", p.srcDValue, 1, 65535);
        if (p.ndNum > 1) require_bits(call, "srcNdMatrixStride", p.srcNdMatrixStride, 16);
        if (p.ndNum > 1) require_range(call, "dstNzMatrixStride", p.dstNzMatrixStride, 1, 65535);
    }
    for (uint64_t matrix = 0; matrix < p.ndNum; ++matrix)
        copy_nd2nz(call, target[matrix * p.dstNzMatrixStride].at, source[matrix * p.srcNdMatrixStride].at, shape);
}

template <class T, bool small_c0 = false, class Params, class = std::enable_if_t<mhclab::one_of<Params, Dn2NzParams>>>
void DataCopy(const LocalTensor<T>& target, const GlobalTensor<T>& source, const Params& p, MHCLAB_SITE) {
    using namespace mhclab;
    MHCLAB_REQUIRE(T, kCompiledFor.loads_rectangles, "DataCopy with Dn2NzParams");
    static_assert(sizeof(T) <= 4, "DataCopy with Dn2NzParams takes elements of up to 32 bits");
    const Call call{"DataCopy (DN2NZ)", site};
    require_range(call, "dnNum", p.dnNum, 0, 4095);
    const Nd2Nz shape = nz_shape_of(call, p, sizeof(T), small_c0);
    for (uint64_t matrix = 0; matrix < p.dnNum; ++matrix)
        copy_dn2nz(call, target[matrix * p.dstNzMatrixStride].at, source[matrix * p.srcDnMatrixStride].at, shape);
}

// From UB to L1. The vendor's rearranges the matrix on the vector pipe, so it waits for that pipe by itself.
template <class T, class Params, class = std::enable_if_t<mhclab::one_of<Params, Nd2NzParams>>>
void DataCopy(const LocalTensor<T>& target, const LocalTensor<T>& source, const Params& p, MHCLAB_SITE) {
    using namespace mhclab;
    const Call call{"DataCopy (ND2NZ)", site};
    require_range(call, "ndNum", p.ndNum, 1, 1);
    const Nd2Nz shape = nz_shape_of(call, p, sizeof(T), false);
    require_range(call, "the bytes of srcDValue modulo 32", shape.source_pitch % kBlockBytes, 0, 0);
    if ASCEND_IS_AIC
        return;
    const int event = free_event(call, Pipe::V, Pipe::MTE3, false);
    set_flag(call, Pipe::V, Pipe::MTE3, event);
    wait_flag(call, Pipe::V, Pipe::MTE3, event);
    Local to = target.at, from = source.at;
    for (int64_t done = 0; done < shape.row_bytes; done += kBlockBytes) {
        copy(call, to, from, {shape.rows, kBlockBytes, shape.target_row_pitch, shape.source_pitch, sizeof(T), true});
        to.address += shape.target_block_pitch, from.address += kBlockBytes;
    }
}

template <class T, uint8_t vector_core = 0>
void DataCopyL1ToUB(const LocalTensor<T>& target, const LocalTensor<T>& source, const DataCopyParams& p, MHCLAB_SITE) {
    MHCLAB_REQUIRE(T, mhclab::kCompiledFor.ub_to_l1, "path from L1 to UB (DataCopyL1ToUB)");
    const mhclab::Call call{"DataCopyL1ToUB", site};
    mhclab::copy_between_cores(call, target.at, source.at, mhclab::bursts_of<T>(call, p), vector_core);
}

template <class T, uint8_t vector_core = 0>
void DataCopyL1ToUB(const LocalTensor<T>& target, const LocalTensor<T>& source, uint32_t count, MHCLAB_SITE) {
    MHCLAB_REQUIRE(T, mhclab::kCompiledFor.ub_to_l1, "path from L1 to UB (DataCopyL1ToUB)");
    const mhclab::Call call{"DataCopyL1ToUB", site};
    mhclab::copy_between_cores(call, target.at, source.at, mhclab::bursts_of<T>(call, count), vector_core);
}

// The elements in one block.
template <class T>
constexpr int32_t AuxGetC0Size() {
    return mhclab::one_of<T, int4b_t, mhclab::FloatE2M1Pair, mhclab::FloatE1M2Pair> ? 64
                                                                                    : mhclab::kBlockBytes / sizeof(T);
}

}  // namespace AscendC
