// Compare and Select, which pass one bit for each element.
#pragma once

#include "../selections.h"
#include "vector_forms.h"

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

}  // namespace AscendC

namespace mhclab {

// The chip compares whole repeats, whatever the mask says.
template <class T>
Extent compared(const Call& call, const Extent& extent) {
    static_assert(one_of<T, half, float, int32_t>, "Compare takes only half, float, int32_t");
    constexpr int64_t lanes = kRepeatBytes / sizeof(T);
    if (extent.count > 0 && extent.count % lanes) {
        fail(call,
             "truncated comparison: %lld elements are no multiple of 256 bytes, so the chip would compare only %lld",
             (long long)extent.count, (long long)(extent.count / lanes * lanes));
    }
    return extent.count < 0 ? leading_lanes(extent.repeats, lanes) : extent;
}

template <class T>
void select_from(const Call& call, const AscendC::LocalTensor<T>& target, const Local& bits,
                 const AscendC::LocalTensor<T>& first, const AscendC::LocalTensor<T>* second, uint32_t fallback,
                 AscendC::SELMODE mode, const Extent& extent, const AscendC::BinaryRepeatParams& p) {
    MHCLAB_TAKES(Select, half, float);
    if ((mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE) == (second != nullptr)) {
        fail(call, "VSEL_TENSOR_SCALAR_MODE takes a scalar as its second source, and the other modes a tensor");
    }
    select(call, {bits, mode == AscendC::SELMODE::VSEL_CMPMASK_SPR, fallback}, extent,
           operand(target, p.dstBlkStride, p.dstRepStride), operand(first, p.src0BlkStride, p.src0RepStride),
           second ? operand(*second, p.src1BlkStride, p.src1RepStride) : Operand{});
}

}  // namespace mhclab

namespace AscendC {

MHCLAB_FORMS(Compare, (class T, class U), sizeof(T), BinaryRepeatParams,
             (const LocalTensor<U>& target, const LocalTensor<T>& first, const LocalTensor<T>& second, CMPMODE mode),
             mhclab::compare(call, mhclab::Relation(mode), mhclab::compared<T>(call, extent), target.at,
                             mhclab::operand(first, p.src0BlkStride, p.src0RepStride),
                             mhclab::operand(second, p.src1BlkStride, p.src1RepStride), {}))

#define MHCLAB_WITH_SCALAR(Name)                                                                                       \
    MHCLAB_FORMS(Name, (class T, class U), sizeof(T), UnaryRepeatParams,                                               \
                 (const LocalTensor<U>& target, const LocalTensor<T>& source, mhclab::Exactly<T> value, CMPMODE mode), \
                 mhclab::compare(call, mhclab::Relation(mode), mhclab::compared<T>(call, extent), target.at,           \
                                 mhclab::operand(source, p.srcBlkStride, p.srcRepStride), {}, mhclab::scalar(value)))
MHCLAB_WITH_SCALAR(Compares)
MHCLAB_WITH_SCALAR(CompareScalar)
#undef MHCLAB_WITH_SCALAR

// One repeat, into the compare register.
template <class T, bool set_mask = true>
void Compare(const LocalTensor<T>& first, const LocalTensor<T>& second, CMPMODE mode, mhclab::Mask mask,
             const BinaryRepeatParams& p, MHCLAB_SITE) {
    MHCLAB_TAKES(Compare, half, float);
    const mhclab::Call call{"Compare", site};
    mhclab::Extent extent = mask.extent(call, 1, sizeof(T), set_mask);
    if (extent.lanes) extent = mhclab::leading_lanes(1, extent.count < extent.lanes ? extent.count : extent.lanes);
    mhclab::compare(call, mhclab::Relation(mode), extent, {}, mhclab::operand(first, p.src0BlkStride),
                    mhclab::operand(second, p.src1BlkStride), {});
}

template <class T>
void GetCmpMask(const LocalTensor<T>& target, MHCLAB_SITE) {
    mhclab::move_compare_register({"GetCmpMask", site}, target.at, false);
}

template <class T>
void SetCmpMask(const LocalTensor<T>& source, MHCLAB_SITE) {
    mhclab::move_compare_register({"SetCmpMask", site}, source.at, true);
}

MHCLAB_FORMS(Select, (class T, class U), sizeof(T), BinaryRepeatParams,
             (const LocalTensor<T>& target, const LocalTensor<U>& bits, const LocalTensor<T>& first,
              const LocalTensor<T>& second, SELMODE mode),
             mhclab::select_from<T>(call, target, bits.at, first, &second, 0, mode, extent, p))

MHCLAB_FORMS(Select, (class T, class U), sizeof(T), BinaryRepeatParams,
             (const LocalTensor<T>& target, const LocalTensor<U>& bits, const LocalTensor<T>& first,
              mhclab::Exactly<T> value, SELMODE mode),
             mhclab::select_from<T>(call, target, bits.at, first, nullptr, mhclab::bits_of_value(value), mode, extent,
                                    p))

// These two take the mask, and the bits or the scalar, from the registers.
template <class T, SELMODE mode>
void Select(const LocalTensor<T>& target, const LocalTensor<T>& first, const LocalTensor<T>& second, int repeats,
            const BinaryRepeatParams& p, MHCLAB_SITE) {
    static_assert(mode == SELMODE::VSEL_CMPMASK_SPR, "Select without selMask supports only VSEL_CMPMASK_SPR");
    const mhclab::Call call{"Select", site};
    mhclab::select_from<T>(call, target, {}, first, &second, 0, mode,
                           mhclab::Mask(0).extent(call, repeats, sizeof(T), false), p);
}

template <class T, class U>
void Select(const LocalTensor<T>& target, const LocalTensor<U>& bits, const LocalTensor<T>& first, int repeats,
            const BinaryRepeatParams& p, MHCLAB_SITE) {
    const mhclab::Call call{"Select", site};
    uint32_t value;
    std::memcpy(&value, mhclab::settings().compared, sizeof value);
    mhclab::select_from<T>(call, target, bits.at, first, nullptr, value, SELMODE::VSEL_TENSOR_SCALAR_MODE,
                           mhclab::Mask(0).extent(call, repeats, sizeof(T), false), p);
}

}  // namespace AscendC
