// Compare and Select, which pass one bit for each element.
#pragma once

#include "../selections.h"
#include "vector_forms.h"

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

}  // namespace AscendC

namespace mhclab {

#define MHCLAB_AND_WIDER_TYPES MHCLAB_ON_950(bfloat16_t, int16_t, uint16_t, uint32_t, MHCLAB_8_BIT, MHCLAB_64_BIT)

// Atlas A2 compares whole repeats, whatever the mask and its mode say.
template <class T>
Extent compared_repeats(const Call& call, Mask mask, int repeats, bool set_mask) {
    MHCLAB_TAKES(Compare, half, float, int32_t MHCLAB_AND_WIDER_TYPES);
    if (kCompiledFor.vector_register_bytes) return mask.extent(call, repeats, sizeof(T), set_mask);
    require_range(call, "repeatTime", repeats, 0, 255);
    return leading_lanes(repeats, kRepeatBytes / sizeof(T));
}

template <class T>
Extent compared_count(const Call& call, int64_t count) {
    MHCLAB_TAKES(Compare, half, float, int32_t MHCLAB_AND_WIDER_TYPES MHCLAB_ON_950(double));
    constexpr int64_t lanes = kRepeatBytes / sizeof(T);
    if (count > 0 && count % lanes && !kCompiledFor.vector_register_bytes) {
        fail(call,
             "truncated comparison: %lld elements are no multiple of 256 bytes, so the chip would compare only %lld",
             (long long)count, (long long)(count / lanes * lanes));
    }
    return counted(call, count);
}

template <class T>
void select_from(const Call& call, const AscendC::LocalTensor<T>& target, const Local& bits,
                 const AscendC::LocalTensor<T>& first, const AscendC::LocalTensor<T>* second, uint64_t fallback,
                 AscendC::SELMODE mode, const Extent& extent, const AscendC::BinaryRepeatParams& p,
                 bool from_register = false) {
    MHCLAB_TAKES(Select, half, float MHCLAB_AND_WIDER_TYPES MHCLAB_ON_950(int32_t, MHCLAB_COMPLEX));
    if (kCompiledFor.vector_register_bytes && second && mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE) {
        read_on_vector_pipe(call, second->at, &fallback, sizeof(T));
        second = nullptr;
    }
    if ((mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE) == (second != nullptr)) {
        fail(call, "VSEL_TENSOR_SCALAR_MODE takes a scalar as its second source, and the other modes a tensor");
    }
    const bool same_bits = mode == AscendC::SELMODE::VSEL_CMPMASK_SPR;
    select(call, {bits, same_bits, fallback, !same_bits && !from_register}, extent,
           operand(target, p.dstBlkStride, p.dstRepStride), operand(first, p.src0BlkStride, p.src0RepStride),
           second ? operand(*second, p.src1BlkStride, p.src1RepStride) : Operand{});
}

#undef MHCLAB_AND_WIDER_TYPES

}  // namespace mhclab

namespace AscendC {

#define MHCLAB_COMPARE(Name, Strides, Second, operands)                                                              \
    template <class T, class U>                                                                                      \
    void Name(const LocalTensor<U>& target, const LocalTensor<T>& first, Second second, CMPMODE mode, int32_t count, \
              MHCLAB_SITE) {                                                                                         \
        const mhclab::Call call{#Name, site};                                                                        \
        const Strides p;                                                                                             \
        mhclab::compare(call, mhclab::Relation(mode), mhclab::compared_count<T>(call, count), target.at,             \
                        MHCLAB_LIST operands);                                                                       \
    }                                                                                                                \
    template <class T, class U, bool set_mask = true>                                                                \
    void Name(const LocalTensor<U>& target, const LocalTensor<T>& first, Second second, CMPMODE mode,                \
              mhclab::Mask mask, int repeats, const Strides& p, MHCLAB_SITE) {                                       \
        const mhclab::Call call{#Name, site};                                                                        \
        const mhclab::Extent extent = mhclab::compared_repeats<T>(call, mask, repeats, set_mask);                    \
        mhclab::require_strides(call, p, extent);                                                                    \
        mhclab::compare(call, mhclab::Relation(mode), extent, target.at, MHCLAB_LIST operands);                      \
    }
#define MHCLAB_WITH_SCALAR(Name)                                \
    MHCLAB_COMPARE(Name, UnaryRepeatParams, mhclab::Exactly<T>, \
                   (mhclab::operand(first, p.srcBlkStride, p.srcRepStride), {}, mhclab::scalar(second)))
MHCLAB_COMPARE(Compare, BinaryRepeatParams, const LocalTensor<T>&,
               (mhclab::operand(first, p.src0BlkStride, p.src0RepStride),
                mhclab::operand(second, p.src1BlkStride, p.src1RepStride), {}))
MHCLAB_WITH_SCALAR(Compares)
MHCLAB_WITH_SCALAR(CompareScalar)
#undef MHCLAB_WITH_SCALAR
#undef MHCLAB_COMPARE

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
    const mhclab::Call call{"Select", site};
    mhclab::Local bits;
    if (mode != SELMODE::VSEL_CMPMASK_SPR) {  // the register holds the address of the bits
        uint32_t address;
        std::memcpy(&address, mhclab::settings().compared, sizeof address);
        bits = mhclab::exposed_at(call, address);
    }
    mhclab::select_from<T>(call, target, bits, first, &second, 0, mode,
                           mhclab::Mask(0).extent(call, repeats, sizeof(T), false), p);
}

template <class T, class U>
void Select(const LocalTensor<T>& target, const LocalTensor<U>& bits, const LocalTensor<T>& first, int repeats,
            const BinaryRepeatParams& p, MHCLAB_SITE) {
    const mhclab::Call call{"Select", site};
    uint32_t value;
    std::memcpy(&value, mhclab::settings().compared, sizeof value);
    mhclab::select_from<T>(call, target, bits.at, first, nullptr, value, SELMODE::VSEL_TENSOR_SCALAR_MODE,
                           mhclab::Mask(0).extent(call, repeats, sizeof(T), false), p, true);
}

}  // namespace AscendC
