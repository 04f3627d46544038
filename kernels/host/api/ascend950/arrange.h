// The 950's further ways to move a tensor's elements, and its sums that widen.
#pragma once

#include "../arrange.h"
#include "../reduce.h"

namespace AscendC {

template <class T, bool = true>
void Copy(const LocalTensor<T>& target, const LocalTensor<T>& source, uint32_t count, MHCLAB_SITE) {
    mhclab::elementwise({"Copy", site}, mhclab::Op::Copy, {mhclab::raw_count<T>(count)}, mhclab::raw(target),
                        mhclab::raw(source), {}, {});
}

template <class T>
void Scatter(const LocalTensor<T>& target, const LocalTensor<T>& source, const LocalTensor<uint32_t>& offsets,
             uint32_t base, uint32_t count, MHCLAB_SITE) {
    mhclab::scatter({"Scatter", site}, {count}, target.template ReinterpretCast<uint8_t>()[base].at,
                    mhclab::raw(source), offsets.at);
}

template <class T>
void Scatter(const LocalTensor<T>& target, const LocalTensor<T>& source, const LocalTensor<uint32_t>& offsets,
             uint32_t base, mhclab::Mask mask, int repeats, uint8_t repeat_stride, MHCLAB_SITE) {
    const mhclab::Call call{"Scatter", site};
    mhclab::scatter(call, mask.extent(call, repeats, sizeof(T)), target.template ReinterpretCast<uint8_t>()[base].at,
                    mhclab::raw(source, 1, repeat_stride), offsets.at);
}

#define MHCLAB_INTERLEAVE(Name, apart)                                                                     \
    template <class T>                                                                                     \
    void Name(const LocalTensor<T>& target0, const LocalTensor<T>& target1, const LocalTensor<T>& source0, \
              const LocalTensor<T>& source1, int32_t count, MHCLAB_SITE) {                                 \
        const mhclab::Call call{#Name, site};                                                              \
        mhclab::require_range(call, "the count modulo 2", count % 2, 0, 0);                                \
        mhclab::interleave(call, {{target0.at, target1.at},                                                \
                                  {source0.at, source1.at},                                                \
                                  mhclab::raw(source0).type,                                               \
                                  mhclab::counted(call, count).count,                                      \
                                  apart});                                                                 \
    }
MHCLAB_INTERLEAVE(Interleave, false)
MHCLAB_INTERLEAVE(DeInterleave, true)
#undef MHCLAB_INTERLEAVE

template <class T>
void DeInterleave(const LocalTensor<T>& even, const LocalTensor<T>& odd, const LocalTensor<T>& source, int32_t count,
                  MHCLAB_SITE) {
    const mhclab::Call call{"DeInterleave", site};
    mhclab::require_range(call, "the count modulo 2", count % 2, 0, 0);
    mhclab::interleave(
        call, {{even.at, odd.at}, {source.at}, mhclab::raw(source).type, mhclab::counted(call, count).count / 2, true});
}

#define MHCLAB_WIDENS std::enable_if_t<std::is_integral_v<U> && sizeof(T) == 4 && sizeof(U) == 2>

template <class T, bool set_mask = true, class U>
MHCLAB_WIDENS WholeReduceSum(const LocalTensor<T>& target, const LocalTensor<U>& source, mhclab::Mask mask, int repeats,
                             int target_stride, int block_stride, int repeat_stride, MHCLAB_SITE) {
    const mhclab::Call call{"WholeReduceSum", site};
    mhclab::reduce(call, {mhclab::Op::Add, mhclab::Group::Repeat, mhclab::ReduceOutput::Value, target_stride, true},
                   mask.extent(call, repeats, sizeof(U), set_mask), target.at,
                   mhclab::reduced(call, source, block_stride, repeat_stride));
}

template <ReduceType type, class T, class U, bool set_mask = true>
MHCLAB_WIDENS ReduceRepeat(const LocalTensor<T>& target, const LocalTensor<U>& source, mhclab::Mask mask, int repeats,
                           int target_stride, int block_stride, int repeat_stride, ReduceOrder = {}, MHCLAB_SITE) {
    static_assert(type == ReduceType::SUM, "ReduceRepeat widens only sums");
    WholeReduceSum<T, set_mask>(target, source, mask, repeats, target_stride, block_stride, repeat_stride, site);
}

#undef MHCLAB_WIDENS

}  // namespace AscendC
