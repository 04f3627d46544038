// What the vector instructions share. Each has three forms: the first `count` elements, the first `mask` elements of
// each repeat, and the elements whose bits are set in `mask[]`.
#pragma once

#include "../settings.h"
#include "other_chips.h"
#include "tensor.h"

namespace AscendC {

struct UnaryRepeatParams {
    UnaryRepeatParams() = default;
    constexpr UnaryRepeatParams(mhclab::Field target_block, mhclab::Field source_block, mhclab::Field target_repeat,
                                mhclab::Field source_repeat, bool half_block = false)
        : dstBlkStride(target_block),
          srcBlkStride(source_block),
          dstRepStride(target_repeat),
          srcRepStride(source_repeat),
          halfBlock(half_block) {}
    mhclab::Field dstBlkStride = 1, srcBlkStride = 1;
    mhclab::Field dstRepStride = 8, srcRepStride = 8;
    uint32_t blockNumber = 8;  // the chip ignores these
    bool repeatStrideMode = false, strideSizeMode = false, halfBlock = false;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() = default;
    constexpr BinaryRepeatParams(mhclab::Field target_block, mhclab::Field first_block, mhclab::Field second_block,
                                 mhclab::Field target_repeat, mhclab::Field first_repeat, mhclab::Field second_repeat)
        : dstBlkStride(target_block),
          src0BlkStride(first_block),
          src1BlkStride(second_block),
          dstRepStride(target_repeat),
          src0RepStride(first_repeat),
          src1RepStride(second_repeat) {}
    mhclab::Field dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    mhclab::Field dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
    uint32_t blockNumber = 8;  // the chip ignores these
    bool repeatStrideMode = false, strideSizeMode = false;
};

enum class MaskMode : uint8_t { NORMAL, COUNTER };
constexpr uint64_t MASK_PLACEHOLDER = 0, MASK_PLACEHOLDER_LIST[2] = {0, 0};

inline void SetMaskCount() { mhclab::mask_register().counter = true; }
inline void SetMaskNorm() { mhclab::mask_register().counter = false; }

template <class T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
    mhclab::mask_register().words[0] = low;
    mhclab::mask_register().words[1] = high;
}

template <class T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length) {
    const mhclab::Extent lanes = mhclab::leading_lanes(0, length);
    mode == MaskMode::COUNTER ? SetVectorMask<T>(0, length) : SetVectorMask<T>(lanes.mask[1], lanes.mask[0]);
}

inline void ResetMask() { SetVectorMask<half>(~uint64_t(0), ~uint64_t(0)); }

}  // namespace AscendC

namespace mhclab {

inline Extent counted(const Call& call, int64_t count) {
    require_range(call, "the count", count, 0, INT32_MAX);
    return {count};
}

// The stride of a single repeat does not matter.
inline void require_repeat_stride(const Call& call, const char* what, Field stride, const Extent& extent,
                                  int bits = 8) {
    if (extent.repeats > 1 || extent.count > extent.lanes) require_bits(call, what, stride, bits);
}

inline void require_strides(const Call& call, const AscendC::UnaryRepeatParams& p, const Extent& extent) {
    require_bits(call, "dstBlkStride", p.dstBlkStride, 16);
    require_bits(call, "srcBlkStride", p.srcBlkStride, 16);
    require_repeat_stride(call, "dstRepStride", p.dstRepStride, extent);
    require_repeat_stride(call, "srcRepStride", p.srcRepStride, extent);
}

inline void require_strides(const Call& call, const AscendC::BinaryRepeatParams& p, const Extent& extent) {
    require_bits(call, "dstBlkStride", p.dstBlkStride, 8);
    require_bits(call, "src0BlkStride", p.src0BlkStride, 8);
    require_bits(call, "src1BlkStride", p.src1BlkStride, 8);
    require_repeat_stride(call, "dstRepStride", p.dstRepStride, extent);
    require_repeat_stride(call, "src0RepStride", p.src0RepStride, extent);
    require_repeat_stride(call, "src1RepStride", p.src1RepStride, extent);
}

template <class T>
Operand operand(const AscendC::LocalTensor<T>& tensor, int block_stride = 1, int repeat_stride = 8) {
    return {tensor.at, one_of<T, double> ? Type::F64 : type_of<T>(), block_stride, repeat_stride};
}

template <class T>
Scalar scalar(T value) {
    Scalar result{};
    if constexpr (std::is_integral_v<T>) {
        result.wide = value;
    } else if constexpr (one_of<T, double, Complex<half>, Complex<float>>) {
        result.wide = bits_of_value(value);
    } else {
        result.real = value;
    }
    return result;
}

template <class T, class U>
constexpr int wider = sizeof(T) > sizeof(U) ? sizeof(T) : sizeof(U);

template <class T, class U>
void unary(const Call& call, Op op, const AscendC::LocalTensor<T>& target, const AscendC::LocalTensor<U>& source,
           Scalar value, const Extent& extent, const AscendC::UnaryRepeatParams& p = {}) {
    elementwise(call, op, extent, operand(target, p.dstBlkStride, p.dstRepStride),
                operand(source, p.srcBlkStride, p.srcRepStride), {}, value);
}

template <class T, class U>
void binary(const Call& call, Op op, const AscendC::LocalTensor<T>& target, const AscendC::LocalTensor<U>& first,
            const AscendC::LocalTensor<U>& second, Scalar value, const Extent& extent,
            const AscendC::BinaryRepeatParams& p = {}) {
    elementwise(call, op, extent, operand(target, p.dstBlkStride, p.dstRepStride),
                operand(first, p.src0BlkStride, p.src0RepStride), operand(second, p.src1BlkStride, p.src1RepStride),
                value);
}

}  // namespace mhclab

#define MHCLAB_LIST(...) __VA_ARGS__
#define MHCLAB_TEXT(...) #__VA_ARGS__
#define MHCLAB_TAKES(Name, ...)                   \
    static_assert(mhclab::one_of<T, __VA_ARGS__>, \
                  #Name " takes only " MHCLAB_TEXT(__VA_ARGS__) " on " MHCLAB_ARCHITECTURE)

// Lengthens a list of types. The vendor has the form with a count alone for the three kinds below.
#if __NPU_ARCH__ == 3510
#define MHCLAB_ON_950(...) , __VA_ARGS__
#else
#define MHCLAB_ON_950(...)
#endif
#define MHCLAB_8_BIT int8_t, uint8_t
#define MHCLAB_64_BIT int64_t, uint64_t
#define MHCLAB_COMPLEX complex32, complex64

// Both overloads of an instruction. The body sees `call`, `extent` and the strides `p`. The lists go in brackets.
#define MHCLAB_FORMS(Name, types, item_bytes, Strides, parameters, ...)                                \
    template <MHCLAB_LIST types, bool set_mask = true>                                                 \
    void Name(MHCLAB_LIST parameters, int32_t count, MHCLAB_SITE) {                                    \
        const mhclab::Call call{#Name, site};                                                          \
        const mhclab::Extent extent = set_mask || mhclab::kCompiledFor.vector_register_bytes           \
                                          ? mhclab::counted(call, count)                               \
                                          : mhclab::Mask(0).extent(call, 1, item_bytes, false);        \
        [[maybe_unused]] const Strides p;                                                              \
        __VA_ARGS__;                                                                                   \
    }                                                                                                  \
    template <MHCLAB_LIST types, bool set_mask = true>                                                 \
    void Name(MHCLAB_LIST parameters, mhclab::Mask mask, int repeats, const Strides& p, MHCLAB_SITE) { \
        const mhclab::Call call{#Name, site};                                                          \
        const mhclab::Extent extent = mask.extent(call, repeats, item_bytes, set_mask);                \
        mhclab::require_strides(call, p, extent);                                                      \
        __VA_ARGS__;                                                                                   \
    }
