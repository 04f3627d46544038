// The register calls that change the type of the elements, and the pairs of types that the chip has.
#pragma once

#include "math_types.h"

namespace AscendC::Reg {

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
inline constexpr CastTrait castTrait{};

// It is internal to the vendor's library, but shipped operators name it in using-declarations.
template <RoundMode mode>
constexpr RoundMode GetRound() {
    return mode;
}

}  // namespace AscendC::Reg

namespace AscendC {

// Traits that are internal to the vendor's library, but that its operators and samples use.
#define MHCLAB_TRAIT(name, saturation, rounding)                                                         \
    inline constexpr Reg::CastTrait name {                                                               \
        Reg::RegLayout::ZERO, Reg::SatMode::saturation, Reg::MaskMergeMode::ZEROING, RoundMode::rounding \
    }
MHCLAB_TRAIT(layoutZMrgZ, UNKNOWN, UNKNOWN);
MHCLAB_TRAIT(layoutZMrgZRndR, UNKNOWN, CAST_RINT);
MHCLAB_TRAIT(layoutZMrgZRndA, UNKNOWN, CAST_ROUND);
MHCLAB_TRAIT(layoutZSatSMrgZ, SAT, UNKNOWN);
MHCLAB_TRAIT(layoutZSatSMrgZRndR, SAT, CAST_RINT);
MHCLAB_TRAIT(layoutZSatSMrgZRndA, SAT, CAST_ROUND);
MHCLAB_TRAIT(LayoutZMrgZRndRSatS, SAT, CAST_RINT);
MHCLAB_TRAIT(LayoutZMrgZRndRSatNS, NO_SAT, CAST_RINT);
#undef MHCLAB_TRAIT

}  // namespace AscendC

namespace mhclab {

struct RegisterCast {
    enum Saturation { Never, Chosen, Always };
    // A bit for each Rounding. A cast without any is exact, or has one way to round, and ignores its RoundMode.
    enum Modes : unsigned { Exact = 0, None = 1, Even = 2, Away = 16, Five = 62, Odd = 64, Hybrid = 128 };

    Type source, target;
    unsigned modes;
    Saturation saturation = Never;
};

constexpr RegisterCast find_register_cast(Type source, Type target) {
    using C = RegisterCast;
    using T = Type;
    constexpr unsigned five_or_none = C::Five | C::None;
    // clang-format off
    constexpr RegisterCast casts[] = {
        {T::F32, T::F16, five_or_none | C::Odd, C::Chosen}, {T::F32, T::BF16, C::Five, C::Chosen},
        {T::F32, T::F8E4M3, C::Even, C::Chosen}, {T::F32, T::F8E5M2, C::Even, C::Chosen},
        {T::F32, T::HiF8, C::Away | C::Hybrid, C::Chosen},
        {T::F32, T::I16, C::Five, C::Chosen}, {T::F32, T::I32, C::Five, C::Chosen}, {T::F32, T::I64, C::Five, C::Chosen},

        {T::F16, T::F32, C::Exact}, {T::F16, T::BF16, C::Five}, {T::F16, T::HiF8, C::Away | C::Hybrid, C::Chosen},
        {T::F16, T::I4Pair, five_or_none, C::Chosen}, {T::F16, T::I8, five_or_none, C::Chosen},
        {T::F16, T::U8, five_or_none, C::Chosen}, {T::F16, T::I16, C::Five, C::Chosen}, {T::F16, T::I32, C::Five},

        {T::BF16, T::F32, C::Exact}, {T::BF16, T::F16, C::Five, C::Chosen}, {T::BF16, T::I32, C::Five, C::Chosen},
        {T::BF16, T::F8E8M0, C::Exact}, {T::BF16, T::F4E2M1, C::Five}, {T::BF16, T::F4E1M2, C::Five},

        {T::F8E4M3, T::F32, C::Exact}, {T::F8E5M2, T::F32, C::Exact}, {T::HiF8, T::F32, C::Exact},
        {T::HiF8, T::F16, C::Exact}, {T::F8E8M0, T::BF16, C::Exact},
        {T::F4E2M1, T::BF16, C::Exact}, {T::F4E1M2, T::BF16, C::Exact},

        {T::I4Pair, T::F16, C::Exact}, {T::I4Pair, T::BF16, C::Exact}, {T::I4Pair, T::I16, C::Exact},
        {T::I8, T::F16, C::Exact}, {T::I8, T::I16, C::Exact}, {T::I8, T::I32, C::Exact},
        {T::U8, T::F16, C::Exact}, {T::U8, T::U16, C::Exact}, {T::U8, T::U32, C::Exact},
        {T::I16, T::F16, five_or_none}, {T::I16, T::F32, C::Exact},
        {T::I16, T::I4Pair, C::Exact, C::Chosen}, {T::I16, T::U8, C::Exact, C::Chosen},
        {T::I16, T::I32, C::Exact}, {T::I16, T::U32, C::Exact, C::Always},
        {T::U16, T::U8, C::Exact, C::Chosen}, {T::U16, T::U32, C::Exact},
        {T::I32, T::F32, five_or_none}, {T::I32, T::U8, C::Exact, C::Chosen}, {T::I32, T::I16, C::Exact, C::Chosen},
        {T::I32, T::U16, C::Exact, C::Chosen}, {T::I32, T::I64, C::Exact},
        {T::U32, T::U8, C::Exact, C::Chosen}, {T::U32, T::I16, C::Exact, C::Chosen}, {T::U32, T::U16, C::Exact, C::Chosen},
        {T::I64, T::F32, C::Five}, {T::I64, T::I32, C::Exact, C::Chosen},
    };
    // clang-format on
    for (const RegisterCast& cast : casts) {
        if (cast.source == source && cast.target == target) return cast;
    }
    return {Type::Other, Type::Other, C::Exact};
}

// How many places the narrower type has in the wider one. A byte of 4-bit elements goes with two wider ones.
constexpr int places_in_cast(Type a, Type b) {
    if (size_of(a) > size_of(b)) return places_in_cast(b, a);
    return a == Type::I4Pair || bits_of(a) == 4 ? 4 : size_of(a) ? size_of(b) / size_of(a) : 1;
}

}  // namespace mhclab

namespace AscendC::Reg {

// As in the vendor's headers, a field of the trait that does not apply to the pair of types is ignored.
template <class T = DefaultType, class U = DefaultType, const CastTrait& trait = castTrait, class S, class V>
void Cast(S& target, V& source, MaskReg& mask, MHCLAB_SITE) {
    using mhclab::RegisterCast;
    constexpr mhclab::Type to = mhclab::type_of<mhclab::Element<T, S>>(),
                           from = mhclab::type_of<mhclab::Element<U, V>>();
    constexpr RegisterCast cast = mhclab::find_register_cast(from, to);
    static_assert(cast.source != mhclab::Type::Other, "Reg::Cast has no such pair of types");

    constexpr int places = S::REG_NUM == V::REG_NUM ? mhclab::places_in_cast(to, from) : 1;
    constexpr int place = places > 1 ? int(trait.layoutMode) : 0;
    static_assert(
        place >= 0 && place < places,
        "Reg::Cast takes RegLayout::ZERO or ONE if one type is twice as wide, and ZERO to THREE if four times");
    static_assert(!cast.modes || (int(trait.roundMode) < 8 && cast.modes >> (int(trait.roundMode) & 7) & 1),
                  "Reg::Cast does not take this RoundMode for these types");
    MHCLAB_ZEROES_OR_MERGES(Cast, trait.mrgMode);
    constexpr bool merging = trait.mrgMode == MaskMergeMode::MERGING;
    static_assert(!merging || (int(trait.layoutMode) <= 0 && (places < 4 || size_of(to) + size_of(from) != 3)),
                  "Reg::Cast takes MaskMergeMode::MERGING only with RegLayout::ZERO, and not for 4-bit types");

    constexpr bool chosen = cast.saturation == RegisterCast::Chosen;
    static constexpr mhclab::CastInstruction instruction{
        {"Cast", to, from, merging ? "MERGING" : ""},
        {to, from, cast.modes ? mhclab::Rounding(trait.roundMode) : mhclab::Rounding::Even, place,
         chosen ? trait.satMode == SatMode::SAT : cast.saturation == RegisterCast::Always},
        chosen,
        merging,
        S::REG_NUM,
        V::REG_NUM};
    mhclab::cast_lanes(instruction, site, target.reg, source.reg, mask);
}

template <class T = DefaultType, RoundMode rounding = RoundMode::CAST_NONE, MaskMergeMode mode = MaskMergeMode::ZEROING,
          class S>
void Truncate(S& target, S& source, MaskReg& mask, MHCLAB_SITE) {
    using E = mhclab::Element<T, S>;
    MHCLAB_REGISTER_TAKES(Truncate, E, half, bfloat16_t, float);
    MHCLAB_ZEROES(Truncate, mode);
    static_assert(rounding <= RoundMode::CAST_TRUNC,
                  "Reg::Truncate takes CAST_RINT, CAST_ROUND, CAST_FLOOR, CAST_CEIL or CAST_TRUNC");
    constexpr mhclab::Type type = mhclab::type_of<E>();
    static constexpr mhclab::CastInstruction instruction{{"Truncate", type, type},
                                                         {type, type, mhclab::Rounding(rounding)}};
    mhclab::cast_lanes(instruction, site, target.reg, source.reg, mask);
}

#define MHCLAB_MULS_CAST(Name)                                                                                         \
    template <class T = DefaultType, class U = DefaultType, class Number, RegLayout layout = RegLayout::ZERO, class S, \
              class V>                                                                                                 \
    void Name(S& target, V& source, Number factor, MaskReg& mask, MHCLAB_SITE) {                                       \
        static_assert(mhclab::one_of<mhclab::Element<T, S>, half> && mhclab::one_of<mhclab::Element<U, V>, float> &&   \
                          mhclab::one_of<Number, float>,                                                               \
                      "Reg::" #Name " takes a register of float and a float, and gives half");                         \
        static_assert(layout == RegLayout::ZERO || layout == RegLayout::ONE,                                           \
                      "Reg::" #Name " takes RegLayout::ZERO or ONE");                                                  \
        constexpr auto to = mhclab::Type::F16, from = mhclab::Type::F32;                                               \
        static constexpr mhclab::CastInstruction instruction{                                                          \
            {"MulsCast", to, from}, {to, from, mhclab::Rounding::Away, int(layout)}, true};                            \
        mhclab::scale_and_cast(instruction, site, target.reg, source.reg, factor, mask);                               \
    }
MHCLAB_MULS_CAST(MulsCast)
MHCLAB_MULS_CAST(FusedMulsCast)
#undef MHCLAB_MULS_CAST

#define MHCLAB_EXP_SUB(Name)                                                                                       \
    template <class T = DefaultType, class U = DefaultType, RegLayout layout = RegLayout::ZERO,                    \
              MaskMergeMode mode = MaskMergeMode::ZEROING, class S, class V>                                       \
    void Name(S& target, V& first, V& second, MaskReg& mask, MHCLAB_SITE) {                                        \
        using E = mhclab::Element<U, V>;                                                                           \
        MHCLAB_REGISTER_TAKES(Name, E, half, float);                                                               \
        MHCLAB_ZEROES(Name, mode);                                                                                 \
        static_assert(mhclab::one_of<mhclab::Element<T, S>, float>, "Reg::" #Name " gives only float");            \
        static_assert(layout == RegLayout::ZERO || layout == RegLayout::ONE,                                       \
                      "Reg::" #Name " takes RegLayout::ZERO or ONE");                                              \
        if constexpr (mhclab::one_of<E, float>) {                                                                  \
            static constexpr auto instruction =                                                                    \
                mhclab::describe_lanes<S>("ExpSub", mhclab::Formula::ExpSub, mode, "", true);                      \
            mhclab::compute_lanes(instruction, site, target.reg, first.reg, second.reg, 0, mask);                  \
        } else {                                                                                                   \
            constexpr auto to = mhclab::Type::F32, from = mhclab::Type::F16;                                       \
            static constexpr mhclab::CastInstruction instruction{{"ExpSub", to, from},                             \
                                                                 {to, from, mhclab::Rounding::Even, int(layout)}}; \
            mhclab::cast_and_exp_sub(instruction, site, target.reg, first.reg, second.reg, mask);                  \
        }                                                                                                          \
    }
MHCLAB_EXP_SUB(ExpSub)
MHCLAB_EXP_SUB(FusedExpSub)
#undef MHCLAB_EXP_SUB

}  // namespace AscendC::Reg
