// Vector instructions that fill a tensor or move its elements, without arithmetic.
#pragma once

#include "../selections.h"
#include "vector_forms.h"

namespace mhclab {

// These go by bit pattern, so that one routine serves every type of a size.
template <class T>
Operand raw(const AscendC::LocalTensor<T>& tensor, int block_stride = 1, int repeat_stride = 8) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4 || (kCompiledFor.wide_vector_types && sizeof(T) <= 8),
                  "Duplicate, Copy, Brcb and Gather take 16-bit and 32-bit types, and on Ascend 950 also 8 and 64");
    constexpr Type type = sizeof(T) == 1   ? Type::I8
                          : sizeof(T) == 2 ? Type::I16
                          : sizeof(T) == 4 ? Type::I32
                                           : Type::I64;
    return {tensor.at, type, block_stride, repeat_stride};
}

// Two 4-bit elements go as one byte.
template <class T>
constexpr int64_t raw_count(int64_t count) {
    return sizeof(T) == 1 ? ceil_div(count * bytes_in<T>(2), 2) : count;
}

template <class T>
void fill(const Call& call, const Extent& extent, const Operand& target, T value) {
    elementwise(call, Op::Fill, extent, target, {}, {}, scalar(bits_of_value(value)));
}

}  // namespace mhclab

namespace AscendC {

struct BrcbRepeatParams {
    BrcbRepeatParams() = default;
    constexpr BrcbRepeatParams(uint16_t block_stride, uint16_t repeat_stride)
        : dstBlkStride(block_stride), dstRepStride(repeat_stride) {}
    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

struct CopyRepeatParams {
    CopyRepeatParams() = default;
    constexpr CopyRepeatParams(uint16_t target_block, uint16_t source_block, uint16_t target_repeat,
                               uint16_t source_repeat)
        : dstStride(target_block),
          srcStride(source_block),
          dstRepeatSize(target_repeat),
          srcRepeatSize(source_repeat) {}
    uint16_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8;
};

struct GatherRepeatParams {
    GatherRepeatParams() = default;
    constexpr GatherRepeatParams(uint8_t block_stride, uint16_t repeat_stride)
        : dstBlkStride(block_stride), dstRepStride(repeat_stride) {}
    uint8_t dstBlkStride = 1;
    uint16_t dstRepStride = 8;
};

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };

struct GatherMaskParams {
    GatherMaskParams() = default;
    constexpr GatherMaskParams(uint8_t block_stride, uint16_t repeats, uint16_t repeat_stride, uint8_t bits_stride)
        : src0BlockStride(block_stride),
          repeatTimes(repeats),
          src0RepeatStride(repeat_stride),
          src1RepeatStride(bits_stride) {}
    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0, src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

// clang-format off
enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE, TRANSPOSE_NZ2ND_0213, TRANSPOSE_NZ2NZ_0213, TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N, TRANSPOSE_NZ2ND_012_WITHOUT_N, TRANSPOSE_NZ2NZ_012_WITHOUT_N, TRANSPOSE_ND2ND_ONLY,
    TRANSPOSE_ND_UB_GM, TRANSPOSE_GRAD_ND_UB_GM,
    TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW,  // those of the basic API
};
// clang-format on

struct TransposeParamsExt {
    TransposeParamsExt() = default;
    constexpr TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}
    uint16_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

struct TransDataTo5HDParams {
    TransDataTo5HDParams() = default;
    constexpr TransDataTo5HDParams(bool upper_target, bool upper_source, uint8_t repeats, uint16_t target_stride,
                                   uint16_t source_stride)
        : dstHighHalf(upper_target),
          srcHighHalf(upper_source),
          repeatTimes(repeats),
          dstRepStride(target_stride),
          srcRepStride(source_stride) {}
    bool dstHighHalf = false, srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;
};
constexpr int NCHW_CONV_ADDR_LIST_SIZE = 16;

template <class T>
void Duplicate(const LocalTensor<T>& target, mhclab::Exactly<T> value, int32_t count, MHCLAB_SITE) {
    const mhclab::Call call{"Duplicate", site};
    mhclab::fill(call, mhclab::counted(call, mhclab::raw_count<T>(count)), mhclab::raw(target), value);
}

template <class T, bool set_mask = true>
void Duplicate(const LocalTensor<T>& target, mhclab::Exactly<T> value, mhclab::Mask mask, int repeats,
               uint16_t block_stride, mhclab::Field repeat_stride, MHCLAB_SITE) {
    const mhclab::Call call{"Duplicate", site};
    const mhclab::Extent extent = mask.extent(call, repeats, sizeof(T), set_mask);
    mhclab::require_repeat_stride(call, "dstRepeatStride", repeat_stride, extent);
    mhclab::fill(call, extent, mhclab::raw(target, block_stride, repeat_stride), value);
}

template <class T>
void CreateVecIndex(const LocalTensor<T>& target, mhclab::Exactly<T> first, uint32_t count, MHCLAB_SITE) {
    MHCLAB_TAKES(CreateVecIndex, half, float, int16_t, int32_t MHCLAB_ON_950(int8_t, int64_t));
    mhclab::create_indices({"CreateVecIndex", site}, {count}, mhclab::operand(target), mhclab::scalar(first));
}

template <class T>
void CreateVecIndex(const LocalTensor<T>& target, mhclab::Exactly<T> first, mhclab::Mask mask, int repeats,
                    uint16_t block_stride, uint8_t repeat_stride, MHCLAB_SITE) {
    MHCLAB_TAKES(CreateVecIndex, half, float, int16_t, int32_t);
    const mhclab::Call call{"CreateVecIndex", site};
    mhclab::create_indices(call, mask.extent(call, repeats, sizeof(T)),
                           mhclab::operand(target, block_stride, repeat_stride), mhclab::scalar(first));
}

template <class T>
void Brcb(const LocalTensor<T>& target, const LocalTensor<T>& source, int repeats, const BrcbRepeatParams& p,
          MHCLAB_SITE) {
    const mhclab::Call call{"Brcb", site};
    mhclab::require_range(call, "repeatTime", repeats, 0, 255);
    mhclab::broadcast_to_blocks(call, mhclab::raw(target, p.dstBlkStride, p.dstRepStride), source.at, repeats);
}

template <class T, bool set_mask = true>
void Copy(const LocalTensor<T>& target, const LocalTensor<T>& source, mhclab::Mask mask, int repeats,
          const CopyRepeatParams& p, MHCLAB_SITE) {
    const mhclab::Call call{"Copy", site};
    const mhclab::Extent extent = mask.extent(call, repeats, sizeof(T), set_mask);
    // In counter mode, and for this instruction alone, the count is that of each repeat.
    const bool counted = extent.lanes;
    mhclab::Operand to = mhclab::raw(target, p.dstStride, counted ? 8 * p.dstStride : p.dstRepeatSize);
    mhclab::Operand from = mhclab::raw(source, p.srcStride, counted ? 8 * p.srcStride : p.srcRepeatSize);
    for (int repeat = 0; repeat < (counted ? repeats : 1); ++repeat) {
        mhclab::elementwise(call, mhclab::Op::Copy, extent, to, from, {}, {});
        to.at.address += p.dstRepeatSize * mhclab::kBlockBytes;
        from.at.address += p.srcRepeatSize * mhclab::kBlockBytes;
    }
}

template <class T>
void Gather(const LocalTensor<T>& target, const LocalTensor<T>& source, const LocalTensor<uint32_t>& offsets,
            uint32_t base, uint32_t count, MHCLAB_SITE) {
    mhclab::gather({"Gather", site}, {count}, mhclab::raw(target), source.template ReinterpretCast<uint8_t>()[base].at,
                   offsets.at, false);
}

template <class T>
void Gather(const LocalTensor<T>& target, const LocalTensor<T>& source, const LocalTensor<uint32_t>& offsets,
            uint32_t base, mhclab::Mask mask, int repeats, uint16_t repeat_stride, MHCLAB_SITE) {
    const mhclab::Call call{"Gather", site};
    mhclab::gather(call, mask.extent(call, repeats, sizeof(T)), mhclab::raw(target, 1, repeat_stride),
                   source.template ReinterpretCast<uint8_t>()[base].at, offsets.at, false);
}

template <class T>
void Gatherb(const LocalTensor<T>& target, const LocalTensor<T>& source, const LocalTensor<uint32_t>& offsets,
             uint8_t repeats, const GatherRepeatParams& p, MHCLAB_SITE) {
    mhclab::Operand blocks = mhclab::raw(target, p.dstBlkStride ? p.dstBlkStride : 1, p.dstRepStride);
    if (sizeof(T) == 1) blocks.type = mhclab::Type::I16;  // a mask has only 128 lanes
    mhclab::gather({"Gatherb", site}, mhclab::leading_lanes(repeats, mhclab::kRepeatBytes / size_of(blocks.type)),
                   blocks, source.at, offsets.at, true);
}

template <class T, class U, GatherMaskMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& target, const LocalTensor<T>& source, const LocalTensor<U>& bits, bool counted,
                uint32_t count, const GatherMaskParams& p, uint64_t& kept, MHCLAB_SITE) {
    const int64_t lanes = counted ? count : mhclab::kRepeatBytes / sizeof(T);
    kept =
        mhclab::gather_mask({"GatherMask", site}, target.at, mhclab::raw(source, p.src0BlockStride, p.src0RepeatStride),
                            {p.repeatTimes, lanes, 0, bits.at, p.src1RepeatStride});
}

template <class T, GatherMaskMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& target, const LocalTensor<T>& source, uint8_t pattern, bool counted,
                uint32_t count, const GatherMaskParams& p, uint64_t& kept, MHCLAB_SITE) {
    constexpr uint8_t patterns[] = {0x55, 0xaa, 0x11, 0x22, 0x44, 0x88, 0xff};
    const mhclab::Call call{"GatherMask", site};
    mhclab::require_range(call, "src1Pattern", pattern, 1, 7);
    const int64_t lanes = counted ? count : mhclab::kRepeatBytes / sizeof(T);
    kept = mhclab::gather_mask(call, target.at, mhclab::raw(source, p.src0BlockStride, p.src0RepeatStride),
                               {p.repeatTimes, lanes, patterns[pattern - 1], {}, 0});
}

template <class T>
void Transpose(const LocalTensor<T>& target, const LocalTensor<T>& source, MHCLAB_SITE) {
    static_assert(sizeof(T) == 2, "Transpose of a 16 × 16 matrix takes 16-bit types");
    mhclab::transpose({"Transpose", site}, target.at, source.at, sizeof(T), 1, 16, 16);
}

template <class T>
void Transpose(const LocalTensor<T>& target, const LocalTensor<T>& source, const LocalTensor<uint8_t>&,
               const TransposeParamsExt& p, MHCLAB_SITE) {
    const mhclab::Call call{"Transpose", site};
    if (p.transposeType == TransposeType::TRANSPOSE_ND2ND_B16) {
        mhclab::require_range(call, "the element's size in bytes", sizeof(T), 2, 2);
        return mhclab::transpose(call, target.at, source.at, sizeof(T), 1, 16, 16);
    }
    if (p.transposeType != TransposeType::TRANSPOSE_NCHW2NHWC && p.transposeType != TransposeType::TRANSPOSE_NHWC2NCHW)
        mhclab::fail(call, "this form takes only TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC and TRANSPOSE_NHWC2NCHW");
    const int64_t pixels = p.hSize * p.wSize;
    mhclab::require_range(call, "a plane's bytes modulo 32", pixels * sizeof(T) % mhclab::kBlockBytes, 0, 0);
    const bool planar = p.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC;
    mhclab::transpose(call, target.at, source.at, sizeof(T), p.nSize, planar ? p.cSize : pixels,
                      planar ? pixels : p.cSize);
}

template <class T>
void TransDataTo5HD(const LocalTensor<T> (&targets)[16], const LocalTensor<T> (&sources)[16],
                    const TransDataTo5HDParams& p, MHCLAB_SITE) {
    static_assert(sizeof(T) <= 4, "TransDataTo5HD takes types of up to 32 bits");
    mhclab::BlockLists lists{{},           {}, sizeof(T), p.repeatTimes, p.dstRepStride, p.srcRepStride, p.dstHighHalf,
                             p.srcHighHalf};
    for (int row = 0; row < 16; ++row) lists.targets[row] = targets[row].at, lists.sources[row] = sources[row].at;
    mhclab::transpose_blocks({"TransDataTo5HD", site}, lists);
}

template <class T>
void TransDataTo5HD(const uint64_t* target_addresses, const uint64_t* source_addresses, const TransDataTo5HDParams& p,
                    MHCLAB_SITE) {
    LocalTensor<T> targets[16], sources[16];
    for (int row = 0; row < 16; ++row) {
        targets[row].at = mhclab::exposed_at({"TransDataTo5HD", site}, target_addresses[row]);
        sources[row].at = mhclab::exposed_at({"TransDataTo5HD", site}, source_addresses[row]);
    }
    TransDataTo5HD(targets, sources, p, site);
}

template <class T>
void TransDataTo5HD(const LocalTensor<uint64_t>& target_list, const LocalTensor<uint64_t>& source_list,
                    const TransDataTo5HDParams& p, MHCLAB_SITE) {
    uint64_t targets[16], sources[16];
    for (int row = 0; row < 16; ++row)
        targets[row] = target_list.GetValue(row, site), sources[row] = source_list.GetValue(row, site);
    TransDataTo5HD<T>(targets, sources, p, site);
}

}  // namespace AscendC
