// Sums, maxima and minima: of pairs, of blocks, of repeats and of whole tensors.
#pragma once

#include "../reductions.h"
#include "vector_forms.h"

namespace AscendC {

enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
enum class ReduceType : uint8_t { SUM, MAX, MIN };

}  // namespace AscendC

namespace mhclab {

constexpr Op op_of(AscendC::ReduceType type) {
    return type == AscendC::ReduceType::SUM ? Op::Add : type == AscendC::ReduceType::MAX ? Op::Max : Op::Min;
}

template <class T>
Operand reduced(const Call& call, const AscendC::LocalTensor<T>& source, int block_stride = 1, int repeat_stride = 8) {
    static_assert(one_of<T, half, float MHCLAB_ON_950(int16_t, uint16_t, int32_t, uint32_t, MHCLAB_64_BIT)>,
                  "reductions take only half and float, and on Ascend 950 also integers of 16 bits or more");
    require_range(call, "srcBlkStride", block_stride, 0, 65535);
    require_range(call, "srcRepStride", repeat_stride, 0, 65535);
    return operand(source, block_stride, repeat_stride);
}

// ReduceSum, ReduceMax and ReduceMin take any number of repeats.
inline Extent long_extent(const Call& call, Mask mask, int repeats, int item_bytes) {
    require_range(call, "repeatTime", repeats, 0, INT32_MAX);
    Extent extent = mask.extent(call, 0, item_bytes);
    extent.repeats = repeats;
    return extent;
}

}  // namespace mhclab

namespace AscendC {

#define MHCLAB_OPERANDS const LocalTensor<T>&target, const LocalTensor<T>&source
#define MHCLAB_STRIDES int target_stride, int block_stride, int repeat_stride
#define MHCLAB_REDUCE(Name, op, group, report)                                 \
    const mhclab::Call call{#Name, site};                                      \
    mhclab::reduce(call, {op, mhclab::Group::group, report, target_stride},    \
                   mask.extent(call, repeats, sizeof(T), set_mask), target.at, \
                   mhclab::reduced(call, source, block_stride, repeat_stride))

// The vendor has the repeats before the mask in these, and after it in all the others.
#define MHCLAB_REDUCE_PARTS(Name, op, group)                                                                      \
    template <class T, bool set_mask = true>                                                                      \
    void Name(MHCLAB_OPERANDS, int repeats, mhclab::Mask mask, MHCLAB_STRIDES, MHCLAB_SITE) {                     \
        static_assert(mhclab::one_of<T, half, float>, "reductions take only half and float in pairs and blocks"); \
        MHCLAB_REDUCE(Name, mhclab::Op::op, group, mhclab::ReduceOutput::Value);                                  \
    }
MHCLAB_REDUCE_PARTS(PairReduceSum, Add, Pair)
MHCLAB_REDUCE_PARTS(BlockReduceSum, Add, Block)
MHCLAB_REDUCE_PARTS(BlockReduceMax, Max, Block)
MHCLAB_REDUCE_PARTS(BlockReduceMin, Min, Block)

template <class T, bool set_mask = true>
void WholeReduceSum(MHCLAB_OPERANDS, mhclab::Mask mask, int repeats, MHCLAB_STRIDES, MHCLAB_SITE) {
    MHCLAB_REDUCE(WholeReduceSum, mhclab::Op::Add, Repeat, mhclab::ReduceOutput::Value);
}

template <class T, bool set_mask = true>
void RepeatReduceSum(MHCLAB_OPERANDS, int repeats, mhclab::Mask mask, int /* the target's block stride */,
                     int block_stride, int target_stride, int repeat_stride, MHCLAB_SITE) {
    MHCLAB_REDUCE(RepeatReduceSum, mhclab::Op::Add, Repeat, mhclab::ReduceOutput::Value);
}

#define MHCLAB_EXTREME(Which)                                                                                       \
    template <class T, bool set_mask = true>                                                                        \
    void WholeReduce##Which(MHCLAB_OPERANDS, mhclab::Mask mask, int repeats, MHCLAB_STRIDES,                        \
                            ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, MHCLAB_SITE) {                      \
        MHCLAB_REDUCE(WholeReduce##Which, mhclab::Op::Which, Repeat, mhclab::ReduceOutput(order));                  \
    }                                                                                                               \
    template <class T>                                                                                              \
    void Reduce##Which(MHCLAB_OPERANDS, const LocalTensor<T>& scratch, int32_t count, bool with_index = false,      \
                       MHCLAB_SITE) {                                                                               \
        const mhclab::Call call{"Reduce" #Which, site};                                                             \
        mhclab::reduce_all(call, mhclab::Op::Which, mhclab::counted(call, count), target.at,                        \
                           mhclab::reduced(call, source), scratch.at, with_index);                                  \
    }                                                                                                               \
    template <class T>                                                                                              \
    void Reduce##Which(MHCLAB_OPERANDS, const LocalTensor<T>& scratch, mhclab::Mask mask, int repeats,              \
                       int repeat_stride, bool with_index = false, MHCLAB_SITE) {                                   \
        const mhclab::Call call{"Reduce" #Which, site};                                                             \
        mhclab::reduce_all(call, mhclab::Op::Which, mhclab::long_extent(call, mask, repeats, sizeof(T)), target.at, \
                           mhclab::reduced(call, source, 1, repeat_stride), scratch.at, with_index);                \
    }
MHCLAB_EXTREME(Max)
MHCLAB_EXTREME(Min)

template <class T, bool set_mask = true>
void ReduceSum(MHCLAB_OPERANDS, const LocalTensor<T>& scratch, int32_t count, MHCLAB_SITE) {
    const mhclab::Call call{"ReduceSum", site};
    const mhclab::Extent extent = set_mask || mhclab::kCompiledFor.vector_register_bytes
                                      ? mhclab::counted(call, count)
                                      : mhclab::Mask(0).extent(call, 1, sizeof(T), false);
    mhclab::reduce_all(call, mhclab::Op::Add, extent, target.at, mhclab::reduced(call, source), scratch.at, false);
}

template <class T>
void ReduceSum(MHCLAB_OPERANDS, const LocalTensor<T>& scratch, mhclab::Mask mask, int repeats, int repeat_stride,
               MHCLAB_SITE) {
    const mhclab::Call call{"ReduceSum", site};
    mhclab::reduce_all(call, mhclab::Op::Add, mhclab::long_extent(call, mask, repeats, sizeof(T)), target.at,
                       mhclab::reduced(call, source, 1, repeat_stride), scratch.at, false);
}

template <class T>
T GetAccVal() {
    static_assert(mhclab::one_of<T, half, float>, "the sum is a half or a float");
    return mhclab::bit_cast<T>(std::conditional_t < sizeof(T) == 2, uint16_t, uint32_t > (mhclab::last_sum()));
}

inline int64_t GetAccVal() { return mhclab::last_sum(); }

// The index is an integer in the bits of a T.
template <class T>
void GetReduceMaxMinCount(T& value, T& index) {
    MHCLAB_REQUIRE(T, !mhclab::kCompiledFor.vector_register_bytes, "register with the last maximum or minimum");
    static_assert(mhclab::one_of<T, half, float>, "the value is a half or a float");
    const mhclab::Extreme last = mhclab::last_extreme();
    std::memcpy(static_cast<void*>(&value), &last.bits, sizeof value);
    std::memcpy(static_cast<void*>(&index), &last.index, sizeof index);
}

template <class T>
void GetReduceMaxMinCount(T& value) {
    T index;
    GetReduceMaxMinCount(value, index);
}

// The same instructions, under the names that the vendor now prefers.

template <ReduceType type, class T, class = T, bool set_mask = true>
void ReducePairElem(MHCLAB_OPERANDS, mhclab::Mask mask, int repeats, MHCLAB_STRIDES, MHCLAB_SITE) {
    static_assert(type == ReduceType::SUM, "ReducePairElem only sums");
    MHCLAB_REDUCE(ReducePairElem, mhclab::Op::Add, Pair, mhclab::ReduceOutput::Value);
}

template <ReduceType type, class T, class = T, bool set_mask = true>
void ReduceDataBlock(MHCLAB_OPERANDS, mhclab::Mask mask, int repeats, MHCLAB_STRIDES, MHCLAB_SITE) {
    MHCLAB_REDUCE(ReduceDataBlock, mhclab::op_of(type), Block, mhclab::ReduceOutput::Value);
}

template <ReduceType type, class T, class = T, bool set_mask = true>
void ReduceRepeat(MHCLAB_OPERANDS, mhclab::Mask mask, int repeats, MHCLAB_STRIDES,
                  ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, MHCLAB_SITE) {
    const auto report = type == ReduceType::SUM ? mhclab::ReduceOutput::Value : mhclab::ReduceOutput(order);
    MHCLAB_REDUCE(ReduceRepeat, mhclab::op_of(type), Repeat, report);
}

template <class T>
T GetReduceRepeatSumSpr() {
    return GetAccVal<T>();
}

template <class T, class... Index>
void GetReduceRepeatMaxMinSpr(T& value, Index&... index) {
    GetReduceMaxMinCount(value, index...);
}

#undef MHCLAB_EXTREME
#undef MHCLAB_REDUCE_PARTS
#undef MHCLAB_REDUCE
#undef MHCLAB_STRIDES
#undef MHCLAB_OPERANDS

}  // namespace AscendC
