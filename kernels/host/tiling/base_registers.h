// CANN's op_kernel/load_store_utils.h, for 950 kernels: moving any float type between UB and a register of floats.
#pragma once

#include "kernel_operator.h"

namespace ops {

using namespace AscendC;

// clang-format off
constexpr Reg::CastTrait castTraitB162B32{
    Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN, Reg::MaskMergeMode::ZEROING, RoundMode::UNKNOWN};
constexpr Reg::CastTrait castTraitB322B16{
    Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING, RoundMode::CAST_RINT};
constexpr Reg::CastTrait castTraitB322Int32{
    Reg::RegLayout::UNKNOWN, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING, RoundMode::CAST_TRUNC};
constexpr Reg::CastTrait castTraitB322Int16{
    Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING, RoundMode::CAST_TRUNC};
constexpr Reg::CastTrait castTraitB162Int8 = castTraitB322Int16;
// clang-format on

template <class T>
__aicore__ inline void LoadOneTensorForDtypeT(T* source, Reg::RegTensor<float>& floats, Reg::MaskReg& mask,
                                              uint32_t offset) {
    if constexpr (sizeof(T) == sizeof(float)) {
        Reg::LoadAlign(floats, (float*)source + offset);
    } else {
        Reg::RegTensor<T> spread;
        Reg::LoadAlign<T, Reg::LoadDist::DIST_UNPACK_B16>(spread, source + offset);
        Reg::Cast<float, T, castTraitB162B32>(floats, spread, mask);
    }
}

template <class T>
__aicore__ inline void LoadTwoTensorForDtypeT(T* first, T* second, Reg::RegTensor<float>& first_floats,
                                              Reg::RegTensor<float>& second_floats, Reg::MaskReg& first_mask,
                                              Reg::MaskReg& second_mask, uint32_t first_offset,
                                              uint32_t second_offset) {
    LoadOneTensorForDtypeT(first, first_floats, first_mask, first_offset);
    LoadOneTensorForDtypeT(second, second_floats, second_mask, second_offset);
}

// Each result lies in the low bytes of its float's lane. Integers are rounded toward zero, and bytes go through half.
template <class T>
__aicore__ inline void CastFloatsInLanes(Reg::RegTensor<T>& results, Reg::RegTensor<float>& floats,
                                         Reg::MaskReg& mask) {
    if constexpr (sizeof(T) == 1) {
        Reg::RegTensor<half> halves;
        Reg::Cast<half, float, castTraitB322Int16>(halves, floats, mask);
        Reg::Cast<T, half, castTraitB162Int8>(results, halves, mask);
    } else if constexpr (IsSameType<T, int32_t>::value) {
        Reg::Cast<T, float, castTraitB322Int32>(results, floats, mask);
    } else if constexpr (IsSameType<T, int16_t>::value) {
        Reg::Cast<T, float, castTraitB322Int16>(results, floats, mask);
    } else {
        Reg::Cast<T, float, castTraitB322B16>(results, floats, mask);
    }
}

template <class T>
__aicore__ inline void StoreOneTensorForDtypeT(T* target, Reg::RegTensor<float>& floats, Reg::MaskReg& mask,
                                               uint32_t offset) {
    if constexpr (IsSameType<T, float>::value) {
        Reg::StoreAlign(target + offset, floats, mask);
    } else {
        constexpr auto packing = sizeof(T) == 1   ? Reg::StoreDist::DIST_PACK4_B32
                                 : sizeof(T) == 2 ? Reg::StoreDist::DIST_PACK_B32
                                                  : Reg::StoreDist::DIST_NORM;
        Reg::RegTensor<T> results;
        CastFloatsInLanes(results, floats, mask);
        Reg::StoreAlign<T, packing>(target + offset, results, mask);
    }
}

// These two move the pointer on by `count` elements.
template <class T>
__aicore__ inline void LoadUnAlignOneTensor(T*& source, Reg::RegTensor<float>& floats, Reg::UnalignReg& held,
                                            Reg::MaskReg& mask, uint32_t count) {
    if constexpr (sizeof(T) == sizeof(float)) {
        Reg::LoadUnAlign(floats, held, source, count);
    } else {
        Reg::RegTensor<T> dense, spread;
        Reg::LoadUnAlign(dense, held, source, count);
        Reg::UnPack((Reg::RegTensor<uint32_t>&)spread, (Reg::RegTensor<uint16_t>&)dense);
        Reg::Cast<float, T, castTraitB162B32>(floats, spread, mask);
    }
}

template <class T>
__aicore__ inline void StoreUnAlignOneTensor(T*& target, Reg::RegTensor<float>& floats, Reg::UnalignReg& held,
                                             Reg::MaskReg& mask, uint32_t count) {
    if constexpr (sizeof(T) == sizeof(float)) {
        Reg::StoreUnAlign(target, floats, held, count);
    } else {
        Reg::RegTensor<T> spread, dense;
        CastFloatsInLanes(spread, floats, mask);
        Reg::Pack((Reg::RegTensor<uint16_t>&)dense, (Reg::RegTensor<uint32_t>&)spread);
        Reg::StoreUnAlign(target, dense, held, count);
    }
}

}  // namespace ops
