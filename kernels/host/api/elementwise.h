// Vector instructions that work element by element. Each has three forms: the first `count` elements, the first
// `mask` elements of each repeat, and the elements whose bits are set in `mask[]`.
#pragma once

#include "tensor.h"

namespace AscendC {

enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };

struct UnaryRepeatParams {
    UnaryRepeatParams() = default;
    UnaryRepeatParams(uint16_t target_block, uint16_t source_block, uint8_t target_repeat, uint8_t source_repeat)
        : dstBlkStride(target_block),
          srcBlkStride(source_block),
          dstRepStride(target_repeat),
          srcRepStride(source_repeat) {}
    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
};

struct BinaryRepeatParams {
    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
};

struct BrcbRepeatParams {
    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

}  // namespace AscendC

namespace mhclab {

inline Extent counted(const Call& call, int64_t count) {
    require_range(call, "the count", count, 0, INT32_MAX);
    return {count};
}

// Either form of mask, as one parameter.
struct Mask {
    template <class Number, class = std::enable_if_t<std::is_integral_v<Number>>>
    Mask(Number leading_lanes) : leading(leading_lanes) {}
    Mask(const uint64_t* words) : bits(words) {}

    Extent extent(const Call& call, int repeats, int item_bytes) const {
        const int64_t lanes = kRepeatBytes / item_bytes;
        require_range(call, "repeatTime", repeats, 0, 255);
        if (bits) return {-1, repeats, {bits[0], lanes > 64 ? bits[1] : 0}};
        require_range(call, "mask", leading, 0, lanes);
        const auto ones = [](int64_t n) { return n <= 0 ? 0 : n >= 64 ? ~uint64_t(0) : (uint64_t(1) << n) - 1; };
        return {-1, repeats, {ones(leading), ones(leading - 64)}};
    }

    int64_t leading = 0;
    const uint64_t* bits = nullptr;
};

template <class T>
Operand operand(const AscendC::LocalTensor<T>& tensor, int block_stride = 1, int repeat_stride = 8) {
    return {tensor.at, type_of<T>(), block_stride, repeat_stride};
}

template <class T>
Scalar scalar(T value) {
    Scalar result{};
    if constexpr (std::is_integral_v<T>) {
        result.whole = value;
    } else {
        result.real = value;
    }
    return result;
}

template <class T, class U>
void unary(const Call& call, Op op, const AscendC::LocalTensor<T>& target, const AscendC::LocalTensor<U>& source,
           Scalar value, int64_t count) {
    elementwise(call, op, counted(call, count), operand(target), operand(source), {}, value);
}

template <class T, class U>
void unary(const Call& call, Op op, const AscendC::LocalTensor<T>& target, const AscendC::LocalTensor<U>& source,
           Scalar value, Mask mask, int repeats, const AscendC::UnaryRepeatParams& p) {
    elementwise(call, op, mask.extent(call, repeats, sizeof(T) > sizeof(U) ? sizeof(T) : sizeof(U)),
                operand(target, p.dstBlkStride, p.dstRepStride), operand(source, p.srcBlkStride, p.srcRepStride), {},
                value);
}

// Fills go by bit pattern, so that one routine serves every type of a size.
template <class T>
void fill(const Call& call, const Extent& extent, Operand target, T value) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "Duplicate takes 16-bit and 32-bit types");
    using Bits = std::conditional_t<sizeof(T) == 2, int16_t, int32_t>;
    target.type = type_of<Bits>();
    elementwise(call, Op::Fill, extent, target, {}, {}, scalar(bit_cast<Bits>(value)));
}

}  // namespace mhclab

namespace AscendC {

#define MHCLAB_TAKES(Name, ...) static_assert(mhclab::one_of<T, __VA_ARGS__>, #Name " takes only " #__VA_ARGS__)

#define MHCLAB_BINARY(Name, ...)                                                                                      \
    template <class T>                                                                                                \
    void Name(const LocalTensor<T>& target, const LocalTensor<T>& first, const LocalTensor<T>& second, int32_t count, \
              MHCLAB_SITE) {                                                                                          \
        MHCLAB_TAKES(Name, __VA_ARGS__);                                                                              \
        const mhclab::Call call{#Name, site};                                                                         \
        mhclab::elementwise(call, mhclab::Op::Name, mhclab::counted(call, count), mhclab::operand(target),            \
                            mhclab::operand(first), mhclab::operand(second), {});                                     \
    }                                                                                                                 \
    template <class T>                                                                                                \
    void Name(const LocalTensor<T>& target, const LocalTensor<T>& first, const LocalTensor<T>& second,                \
              mhclab::Mask mask, int repeats, const BinaryRepeatParams& p, MHCLAB_SITE) {                             \
        MHCLAB_TAKES(Name, __VA_ARGS__);                                                                              \
        const mhclab::Call call{#Name, site};                                                                         \
        mhclab::elementwise(call, mhclab::Op::Name, mask.extent(call, repeats, sizeof(T)),                            \
                            mhclab::operand(target, p.dstBlkStride, p.dstRepStride),                                  \
                            mhclab::operand(first, p.src0BlkStride, p.src0RepStride),                                 \
                            mhclab::operand(second, p.src1BlkStride, p.src1RepStride), {});                           \
    }

#define MHCLAB_WITH_SCALAR(Name, ...)                                                                                  \
    template <class T>                                                                                                 \
    void Name(const LocalTensor<T>& target, const LocalTensor<T>& source, mhclab::Exactly<T> value, int32_t count,     \
              MHCLAB_SITE) {                                                                                           \
        MHCLAB_TAKES(Name, __VA_ARGS__);                                                                               \
        mhclab::unary({#Name, site}, mhclab::Op::Name, target, source, mhclab::scalar(value), count);                  \
    }                                                                                                                  \
    template <class T>                                                                                                 \
    void Name(const LocalTensor<T>& target, const LocalTensor<T>& source, mhclab::Exactly<T> value, mhclab::Mask mask, \
              int repeats, const UnaryRepeatParams& p, MHCLAB_SITE) {                                                  \
        MHCLAB_TAKES(Name, __VA_ARGS__);                                                                               \
        mhclab::unary({#Name, site}, mhclab::Op::Name, target, source, mhclab::scalar(value), mask, repeats, p);       \
    }

#define MHCLAB_UNARY(Name, ...)                                                                           \
    template <class T>                                                                                    \
    void Name(const LocalTensor<T>& target, const LocalTensor<T>& source, int32_t count, MHCLAB_SITE) {   \
        MHCLAB_TAKES(Name, __VA_ARGS__);                                                                  \
        mhclab::unary({#Name, site}, mhclab::Op::Name, target, source, {}, count);                        \
    }                                                                                                     \
    template <class T>                                                                                    \
    void Name(const LocalTensor<T>& target, const LocalTensor<T>& source, mhclab::Mask mask, int repeats, \
              const UnaryRepeatParams& p, MHCLAB_SITE) {                                                  \
        MHCLAB_TAKES(Name, __VA_ARGS__);                                                                  \
        mhclab::unary({#Name, site}, mhclab::Op::Name, target, source, {}, mask, repeats, p);             \
    }

MHCLAB_BINARY(Add, half, float, int16_t, int32_t)
MHCLAB_BINARY(Sub, half, float, int16_t, int32_t)
MHCLAB_BINARY(Mul, half, float, int16_t, int32_t)
MHCLAB_BINARY(Div, half, float)
MHCLAB_BINARY(Max, half, float, int16_t, int32_t)
MHCLAB_BINARY(Min, half, float, int16_t, int32_t)
MHCLAB_WITH_SCALAR(Adds, half, float, int16_t, int32_t)
MHCLAB_WITH_SCALAR(Muls, half, float, int16_t, int32_t)
MHCLAB_WITH_SCALAR(Maxs, half, float, int16_t, int32_t)
MHCLAB_WITH_SCALAR(Mins, half, float, int16_t, int32_t)
MHCLAB_UNARY(Relu, half, float, int32_t)
MHCLAB_UNARY(Abs, half, float)
MHCLAB_UNARY(Exp, half, float)

template <class T, class U>
void Cast(const LocalTensor<T>& target, const LocalTensor<U>& source, RoundMode mode, uint32_t count, MHCLAB_SITE) {
    mhclab::Scalar rounding{};
    rounding.rounding = mhclab::Rounding(mode);
    mhclab::unary({"Cast", site}, mhclab::Op::Cast, target, source, rounding, count);
}

template <class T, class U>
void Cast(const LocalTensor<T>& target, const LocalTensor<U>& source, RoundMode mode, mhclab::Mask mask, int repeats,
          const UnaryRepeatParams& p, MHCLAB_SITE) {
    mhclab::Scalar rounding{};
    rounding.rounding = mhclab::Rounding(mode);
    mhclab::unary({"Cast", site}, mhclab::Op::Cast, target, source, rounding, mask, repeats, p);
}

template <class T>
void Duplicate(const LocalTensor<T>& target, mhclab::Exactly<T> value, int32_t count, MHCLAB_SITE) {
    const mhclab::Call call{"Duplicate", site};
    mhclab::fill(call, mhclab::counted(call, count), mhclab::operand(target), value);
}

template <class T>
void Duplicate(const LocalTensor<T>& target, mhclab::Exactly<T> value, mhclab::Mask mask, int repeats,
               uint16_t block_stride, uint8_t repeat_stride, MHCLAB_SITE) {
    const mhclab::Call call{"Duplicate", site};
    mhclab::fill(call, mask.extent(call, repeats, sizeof(T)), mhclab::operand(target, block_stride, repeat_stride),
                 value);
}

template <class T>
void Brcb(const LocalTensor<T>& target, const LocalTensor<T>& source, int repeats, const BrcbRepeatParams& p,
          MHCLAB_SITE) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "Brcb takes 16-bit and 32-bit types");
    const mhclab::Call call{"Brcb", site};
    mhclab::require_range(call, "repeatTime", repeats, 0, 255);
    mhclab::broadcast_to_blocks(call, mhclab::operand(target, p.dstBlkStride, p.dstRepStride), source.at, repeats);
}

}  // namespace AscendC
