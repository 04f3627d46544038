// The 950's further vector arithmetic. These calls have only the form with a count.
#pragma once

#include "../cast.h"
#include "../elementwise.h"

namespace AscendC {

#define MHCLAB_TWO_SOURCES(Name, op, Target, Second, types, ...)                                                 \
    template <MHCLAB_LIST types>                                                                                 \
    void Name(const LocalTensor<Target>& target, const LocalTensor<T>& first, const LocalTensor<Second>& second, \
              int32_t count, MHCLAB_SITE) {                                                                      \
        __VA_ARGS__;                                                                                             \
        const mhclab::Call call{#Name, site};                                                                    \
        mhclab::elementwise(call, mhclab::Op::op, mhclab::counted(call, count), mhclab::operand(target),         \
                            mhclab::operand(first), mhclab::operand(second), {});                                \
    }
#define MHCLAB_OF_REALS(Name, op) MHCLAB_TWO_SOURCES(Name, op, T, T, (class T), MHCLAB_TAKES(Name, half, float))
#define MHCLAB_EXP_SUB(Name)                                                                              \
    MHCLAB_TWO_SOURCES(Name, ExpSub, Result, T, (class Result, class T), MHCLAB_TAKES(Name, half, float); \
                       static_assert(mhclab::one_of<Result, float>, #Name " gives only float"))
#define MHCLAB_SHIFT(Name)                                                                              \
    MHCLAB_TWO_SOURCES(Name, Name##By, T, U, (class T, class U),                                        \
                       static_assert(std::is_integral_v<T> && mhclab::one_of<U, std::make_signed_t<T>>, \
                                     #Name " by a tensor takes integers, and signed shifts of the same width"))

MHCLAB_OF_REALS(Prelu, Prelu)
MHCLAB_OF_REALS(AbsSub, AbsSub)
MHCLAB_OF_REALS(FusedAbsSub, AbsSub)
MHCLAB_EXP_SUB(ExpSub)
MHCLAB_EXP_SUB(FusedExpSub)
MHCLAB_SHIFT(ShiftLeft)
MHCLAB_SHIFT(ShiftRight)

#undef MHCLAB_SHIFT
#undef MHCLAB_EXP_SUB
#undef MHCLAB_OF_REALS
#undef MHCLAB_TWO_SOURCES

template <class T>
void Neg(const LocalTensor<T>& target, const LocalTensor<T>& source, int32_t count, MHCLAB_SITE) {
    MHCLAB_TAKES(Neg, half, float, int8_t, int16_t, int32_t, int64_t);
    const mhclab::Call call{"Neg", site};
    mhclab::unary(call, mhclab::Op::Neg, target, source, {}, mhclab::counted(call, count));
}

template <class T, class = Complex<T>>
void Abs(const LocalTensor<T>& target, const LocalTensor<Complex<T>>& source, int32_t count, MHCLAB_SITE) {
    const mhclab::Call call{"Abs", site};
    mhclab::unary(call, mhclab::Op::Abs, target, source, {}, mhclab::counted(call, count));
}

template <class T, RoundMode mode>
void Truncate(const LocalTensor<T>& target, const LocalTensor<T>& source, int32_t count, MHCLAB_SITE) {
    MHCLAB_TAKES(Truncate, half, bfloat16_t, float);
    static_assert(mode >= RoundMode::CAST_RINT && mode <= RoundMode::CAST_TRUNC,
                  "Truncate takes only CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND and CAST_TRUNC");
    const mhclab::Call call{"Truncate", site};
    mhclab::Scalar rounding{};
    rounding.rounding = mhclab::Rounding(mode);
    mhclab::unary(call, mhclab::Op::Truncate, target, source, rounding, mhclab::counted(call, count));
}

template <class T>
void Mull(const LocalTensor<T>& low, const LocalTensor<T>& high, const LocalTensor<T>& first,
          const LocalTensor<T>& second, int32_t count, MHCLAB_SITE) {
    MHCLAB_TAKES(Mull, int32_t, uint32_t);
    const mhclab::Call call{"Mull", site};
    mhclab::multiply_long(call, mhclab::counted(call, count), mhclab::operand(low), mhclab::operand(high),
                          mhclab::operand(first), mhclab::operand(second));
}

}  // namespace AscendC
