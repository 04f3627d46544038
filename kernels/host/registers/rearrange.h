// The register calls that fill lanes, or move them within and between registers.
#pragma once

#include "math_types.h"

namespace AscendC::Reg {

#define MHCLAB_FILLABLE                                                                                      \
    bool, MHCLAB_REAL_NUMBERS, fp8_e4m3fn_t, fp8_e5m2_t, fp8_e8m0_t, hifloat8_t, fp4x2_e2m1_t, fp4x2_e1m2_t, \
        complex32, complex64

template <class T = DefaultType, class U, class S>
void Duplicate(S& target, U scalar, MHCLAB_SITE) {
    using E = mhclab::Element<T, S>;
    MHCLAB_REGISTER_TAKES(Duplicate, E, MHCLAB_FILLABLE);
    static constexpr auto instruction = mhclab::describe_lanes<S>("Duplicate");
    mhclab::fill_lanes(instruction, site, target.reg, mhclab::scalar_bits<E>(scalar), nullptr);
}

template <class T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, class U, class S>
void Duplicate(S& target, U scalar, MaskReg& mask, MHCLAB_SITE) {
    using E = mhclab::Element<T, S>;
    MHCLAB_REGISTER_TAKES(Duplicate, E, MHCLAB_FILLABLE);
    MHCLAB_ZEROES_OR_MERGES(Duplicate, mode);
    static_assert(!std::is_same_v<U, S>, "Reg::Duplicate of a register takes a HighLowPart before its MaskMergeMode");
    static constexpr auto instruction = mhclab::describe_lanes<S>("Duplicate", {}, mode);
    mhclab::fill_lanes(instruction, site, target.reg, mhclab::scalar_bits<E>(scalar), &mask);
}

template <class T = DefaultType, HighLowPart lane = HighLowPart::LOWEST, MaskMergeMode mode = MaskMergeMode::ZEROING,
          class S>
void Duplicate(S& target, S& source, MaskReg& mask, MHCLAB_SITE) {
    using E = mhclab::Element<T, S>;
    MHCLAB_REGISTER_TAKES(Duplicate, E, MHCLAB_FILLABLE);
    MHCLAB_ZEROES_OR_MERGES(Duplicate, mode);
    static constexpr auto instruction = mhclab::describe_lanes<S>("Duplicate", {}, mode, "REGISTER");
    mhclab::repeat_lane(instruction, site, target.reg, source.reg, lane == HighLowPart::HIGHEST, mask);
}
#undef MHCLAB_FILLABLE

template <class T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, class U, class S>
void Arange(S& target, U least, MHCLAB_SITE) {
    using E = mhclab::Element<T, S>;
    MHCLAB_REGISTER_TAKES(Arange, E, int8_t, int16_t, int32_t, int64_t, half, float);
    static constexpr auto instruction = mhclab::describe_lanes<S>("Arange");
    mhclab::number_lanes(instruction, site, target.reg, mhclab::scalar_bits<E>(least),
                         order == IndexOrder::DECREASE_ORDER);
}

#define MHCLAB_MOVE(Name)                                                                                         \
    template <class T = DefaultType, MaskMergeMode mode = MaskMergeMode::MERGING, class U>                        \
    void Name(U& target, U& source, const MaskReg& mask, MHCLAB_SITE) {                                           \
        using E = mhclab::Element<T, U>;                                                                          \
        MHCLAB_REGISTER_TAKES(Name, E, bool, MHCLAB_REAL_NUMBERS);                                                \
        static_assert(mode == MaskMergeMode::MERGING, "Reg::" #Name " takes only MaskMergeMode::MERGING");        \
        static constexpr auto instruction = mhclab::describe_lanes<U>("Move");                                    \
        mhclab::select_lanes(instruction, site, target.reg, source.reg, target.reg, const_cast<MaskReg*>(&mask)); \
    }                                                                                                             \
    template <class T = DefaultType, class U>                                                                     \
    void Name(U& target, U& source, MHCLAB_SITE) {                                                                \
        using E = mhclab::Element<T, U>;                                                                          \
        MHCLAB_REGISTER_TAKES(Name, E, bool, MHCLAB_REAL_NUMBERS);                                                \
        static constexpr auto instruction = mhclab::describe_lanes<U>("Move");                                    \
        mhclab::select_lanes(instruction, site, target.reg, source.reg, nullptr, nullptr);                        \
    }
MHCLAB_MOVE(Move)
MHCLAB_MOVE(Copy)
#undef MHCLAB_MOVE

// This and the interleaving calls take any type, as the vendor's headers do.
template <class T = DefaultType, class U>
void Select(U& target, U& where_on, U& where_off, MaskReg& mask, MHCLAB_SITE) {
    static_assert(sizeof(mhclab::Element<T, U>));
    static constexpr auto instruction = mhclab::describe_lanes<U>("Select");
    mhclab::select_lanes(instruction, site, target.reg, where_on.reg, where_off.reg, &mask);
}

#define MHCLAB_INTERLEAVE(Name, undoes)                                                                     \
    template <class T = DefaultType, class U>                                                               \
    void Name(U& first_target, U& second_target, U& first, U& second, MHCLAB_SITE) {                        \
        static_assert(sizeof(mhclab::Element<T, U>) < 8 || U::REG_NUM == 2,                                 \
                      "Reg::" #Name " takes 64-bit types only with RegTraitNumTwo");                        \
        static constexpr auto instruction = mhclab::describe_lanes<U>(#Name);                               \
        mhclab::interleave_lanes(instruction, site, undoes, first_target.reg, second_target.reg, first.reg, \
                                 second.reg);                                                               \
    }
MHCLAB_INTERLEAVE(Interleave, false)
MHCLAB_INTERLEAVE(DeInterleave, true)
#undef MHCLAB_INTERLEAVE

template <class T = DefaultType, class U = DefaultType, HighLowPart part = HighLowPart::LOWEST, class S, class V>
void Pack(S& target, V& source, MHCLAB_SITE) {
    using To = mhclab::Element<T, S>;
    using From = mhclab::Element<U, V>;
    static_assert(
        mhclab::one_of<To, uint8_t, uint16_t, uint32_t> && std::is_integral_v<From> && sizeof(From) == 2 * sizeof(To),
        "Reg::Pack takes integers, and gives unsigned ones of half their size");
    static_assert(V::REG_NUM == 1 || part == HighLowPart::LOWEST, "Reg::Pack takes only LOWEST with RegTraitNumTwo");
    static constexpr mhclab::LaneInstruction instruction{{"Pack", mhclab::type_of<To>(), mhclab::type_of<From>()},
                                                         V::REG_NUM};
    mhclab::pack_lanes(instruction, site, target.reg, source.reg, part == HighLowPart::HIGHEST);
}

template <class T = DefaultType, class U = DefaultType, HighLowPart part = HighLowPart::LOWEST, class S, class V>
void UnPack(S& target, V& source, MHCLAB_SITE) {
    using To = mhclab::Element<T, S>;
    using From = mhclab::Element<U, V>;
    static_assert(mhclab::one_of<From, MHCLAB_INTEGERS> && std::is_integral_v<To> && sizeof(To) == 2 * sizeof(From) &&
                      std::is_signed_v<To> == std::is_signed_v<From>,
                  "Reg::UnPack takes integers, and gives ones of twice their size that are signed if they are");
    static_assert(S::REG_NUM == 1 || part == HighLowPart::LOWEST, "Reg::UnPack takes only LOWEST with RegTraitNumTwo");
    static constexpr mhclab::LaneInstruction instruction{{"UnPack", mhclab::type_of<To>(), mhclab::type_of<From>()},
                                                         S::REG_NUM};
    mhclab::unpack_lanes(instruction, site, target.reg, source.reg, part == HighLowPart::HIGHEST);
}

template <class T = DefaultType, class U = DefaultType, class S, class V>
void Gather(S& target, S& source, V& indices, MHCLAB_SITE) {
    using Index = mhclab::Element<U, V>;
    static_assert(mhclab::one_of<Index, uint8_t, uint16_t, uint32_t> && sizeof(Index) == sizeof(mhclab::Element<T, S>),
                  "Reg::Gather from a register takes elements of up to 32 bits, and unsigned indices of their size");
    static constexpr auto instruction = mhclab::describe_lanes<S>("Gather", {}, MaskMergeMode::ZEROING, "REGISTER");
    mhclab::gather_lanes(instruction, site, target.reg, source.reg, indices.reg);
}

#define MHCLAB_SQUEEZE(Name, Inverse)                                                                               \
    template <class T = DefaultType, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, class U>                  \
    void Name(U& target, U& source, MaskReg& mask, MHCLAB_SITE) {                                                   \
        using E = mhclab::Element<T, U>;                                                                            \
        MHCLAB_REGISTER_TAKES(Name, E, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, float);         \
        static constexpr auto instruction = mhclab::describe_lanes<U>("Squeeze");                                   \
        mhclab::squeeze_lanes(instruction, site, target.reg, source.reg, mask, store == GatherMaskMode::STORE_REG); \
    }                                                                                                               \
    template <class T = DefaultType, class U>                                                                       \
    void Inverse(U& target, MaskReg& mask, MHCLAB_SITE) {                                                           \
        using E = mhclab::Element<T, U>;                                                                            \
        MHCLAB_REGISTER_TAKES(Inverse, E, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t);                   \
        static constexpr auto instruction = mhclab::describe_lanes<U>("Unsqueeze");                                 \
        mhclab::count_earlier_lanes(instruction, site, target.reg, mask);                                           \
    }
MHCLAB_SQUEEZE(Squeeze, Unsqueeze)
MHCLAB_SQUEEZE(GatherMask, PrefixSum)
#undef MHCLAB_SQUEEZE

}  // namespace AscendC::Reg
