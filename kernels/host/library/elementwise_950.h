// The elementwise calls that only the Ascend 950 has.
// Names: Where Clamp Fma Hypot Rint SinCos IsNan IsInf IsFinite BitwiseAnd BitwiseOr BitwiseXor BitwiseNot
// Names: LogicalAnd LogicalOr LogicalXor LogicalNot LogicalAnds LogicalOrs
#pragma once

#if __NPU_ARCH__ == 3510
#include "each_element.h"
#include "formula.h"

namespace AscendC {

#define MHCLAB_CONFIG(Name, NAME) \
    struct Name##Config {         \
        bool isReuseSource;       \
    };                            \
    inline constexpr Name##Config DEFAULT_##NAME##_CONFIG{false};
#define MHCLAB_WITH(Name, NAME) const Name##Config& config = DEFAULT_##NAME##_CONFIG
#define MHCLAB_T(name) MHCLAB_TENSOR(T) name
#define MHCLAB_U(name) MHCLAB_TENSOR(U) name
// The body of a call with a temporary buffer, which it does not need.
#define MHCLAB_ON_FLOATS(Name, T) \
    static_cast<void>(tmp);       \
    MHCLAB_LIBRARY_TAKES(Name, T, half, float)

MHCLAB_CALL(Where, (class T, class U, class S, class V),
            (MHCLAB_T(target), const U& chosen, const S& other, MHCLAB_TENSOR(V) condition, uint32_t count),
            MHCLAB_TAKES_EACH(Where, T, bool, MHCLAB_NUMBERS);
            MHCLAB_LIBRARY_TAKES(Where, V, bool); MHCLAB_EACH_ELEMENT(Where, target, count, chosen, other, condition))

MHCLAB_CONFIG(Clamp, CLAMP)
MHCLAB_CALL(Clamp, (MHCLAB_WITH(Clamp, CLAMP), class T, class U, class S),
            (MHCLAB_T(target), MHCLAB_T(source), const U& least, const S& most, uint32_t count),
            MHCLAB_TAKES_EACH(Clamp, T, MHCLAB_NUMBERS);
            MHCLAB_EACH_ELEMENT(Clamp, target, count, source, least, most))

MHCLAB_CONFIG(Fma, FMA)
MHCLAB_CALL_WITH_TMP(Fma, (MHCLAB_WITH(Fma, FMA), class T),
                     (MHCLAB_T(target), MHCLAB_T(first), MHCLAB_T(second), MHCLAB_T(addend)), (, uint32_t count),
                     MHCLAB_ON_FLOATS(Fma, T);
                     MHCLAB_EACH_ELEMENT(Fma, target, count, first, second, addend))

MHCLAB_CALL_WITH_COUNT(Hypot, (MHCLAB_T(target), MHCLAB_T(first), MHCLAB_T(second)), first, static_cast<void>(tmp);
                       MHCLAB_LIBRARY_TAKES(Hypot, T, half, bfloat16_t, float);
                       MHCLAB_EACH_ELEMENT(Hypot, target, count, first, second))

MHCLAB_CONFIG(Rint, RINT)
MHCLAB_CALL_WITH_TMP(Rint, (MHCLAB_WITH(Rint, RINT), class T), (MHCLAB_T(target), MHCLAB_T(source)), (, uint32_t count),
                     MHCLAB_ON_FLOATS(Rint, T);
                     MHCLAB_EACH_ELEMENT(Rint, target, count, source))

MHCLAB_CONFIG(SinCos, SINCOS)
MHCLAB_CALL_WITH_TMP(SinCos, (MHCLAB_WITH(SinCos, SINCOS), class T),
                     (MHCLAB_T(sines), MHCLAB_T(cosines), MHCLAB_T(source)), (, uint32_t count),
                     MHCLAB_ON_FLOATS(SinCos, T);
                     MHCLAB_EACH_ELEMENT(Sin, sines, count, source); MHCLAB_EACH_ELEMENT(Cos, cosines, count, source))

#define MHCLAB_TEST(Name, NAME)                                                                                   \
    MHCLAB_CONFIG(Name, NAME)                                                                                     \
    MHCLAB_CALL_WITH_TMP(Name, (MHCLAB_WITH(Name, NAME), class T, class U), (MHCLAB_T(target), MHCLAB_U(source)), \
                         (, uint32_t count), MHCLAB_ON_FLOATS(Name, U);                                           \
                         MHCLAB_LIBRARY_TAKES(Name, T, bool, U); MHCLAB_EACH_ELEMENT(Name, target, count, source))
MHCLAB_TEST(IsNan, IS_NAN)
MHCLAB_TEST(IsInf, IS_INF)
#undef MHCLAB_TEST

MHCLAB_CALL(IsFinite, (class T, class U), (MHCLAB_U(target), MHCLAB_T(source), uint32_t count),
            MHCLAB_LIBRARY_TAKES(IsFinite, T, half, bfloat16_t, float);
            MHCLAB_LIBRARY_TAKES(IsFinite, U, bool, T); MHCLAB_EACH_ELEMENT(IsFinite, target, count, source))

// The sources are given as parameters, and then by name.
#define MHCLAB_BITWISE(Name, NAME, sources, ...)                                                                   \
    MHCLAB_CONFIG(Name, NAME)                                                                                      \
    MHCLAB_CALL(Name, (MHCLAB_WITH(Name, NAME), class T), (MHCLAB_T(target), MHCLAB_EACH sources, uint32_t count), \
                MHCLAB_TAKES_EACH(Name, T, MHCLAB_SHORT_INTEGERS, MHCLAB_LONG_INTEGERS);                           \
                MHCLAB_EACH_ELEMENT(Name, target, count, __VA_ARGS__))
MHCLAB_BITWISE(BitwiseAnd, BITWISE_AND, (MHCLAB_T(first), MHCLAB_T(second)), first, second)
MHCLAB_BITWISE(BitwiseOr, BITWISE_OR, (MHCLAB_T(first), MHCLAB_T(second)), first, second)
MHCLAB_BITWISE(BitwiseXor, BITWISE_XOR, (MHCLAB_T(first), MHCLAB_T(second)), first, second)
MHCLAB_BITWISE(BitwiseNot, BITWISE_NOT, (MHCLAB_T(source)), source)
#undef MHCLAB_BITWISE

#define MHCLAB_LOGICAL(Name, NAME, sources, ...)                                                              \
    MHCLAB_CONFIG(Name, NAME)                                                                                 \
    MHCLAB_CALL(Name, (MHCLAB_WITH(Name, NAME), class T, class U),                                            \
                (MHCLAB_T(target), MHCLAB_EACH sources, uint32_t count), MHCLAB_LIBRARY_TAKES(Name, T, bool); \
                MHCLAB_TAKES_EACH(Name, U, bool, MHCLAB_NUMBERS);                                             \
                MHCLAB_EACH_ELEMENT(Name, target, count, __VA_ARGS__))
MHCLAB_LOGICAL(LogicalAnd, LOGICAL_AND, (MHCLAB_U(first), MHCLAB_U(second)), first, second)
MHCLAB_LOGICAL(LogicalOr, LOGICAL_OR, (MHCLAB_U(first), MHCLAB_U(second)), first, second)
MHCLAB_LOGICAL(LogicalXor, LOGICAL_XOR, (MHCLAB_U(first), MHCLAB_U(second)), first, second)
MHCLAB_LOGICAL(LogicalNot, LOGICAL_NOT, (MHCLAB_U(source)), source)
#undef MHCLAB_LOGICAL

// Of two tensors, the one at scalarTensorIndex gives only its first element.
#define MHCLAB_WITH_SCALAR(Name, NAME)                                                                      \
    struct Name##sConfig {                                                                                  \
        bool isReuseSource;                                                                                 \
        int8_t scalarTensorIndex;                                                                           \
    };                                                                                                      \
    inline constexpr Name##sConfig DEFAULT_##NAME##_CONFIG{false, 1};                                       \
    MHCLAB_CALL(Name##s, (MHCLAB_WITH(Name##s, NAME), class T, class U, class S),                           \
                (MHCLAB_T(target), const U& first, const S& second, uint32_t count),                        \
                MHCLAB_LIBRARY_TAKES(Name##s, T, bool);                                                     \
                constexpr bool both = !std::is_convertible_v<U, float> && !std::is_convertible_v<S, float>; \
                MHCLAB_EACH_ELEMENT(Name, target, count, {first, both && config.scalarTensorIndex == 0},    \
                                    {second, both && config.scalarTensorIndex == 1}))
MHCLAB_WITH_SCALAR(LogicalAnd, LOGICAL_ANDS)
MHCLAB_WITH_SCALAR(LogicalOr, LOGICAL_ORS)
#undef MHCLAB_WITH_SCALAR

#undef MHCLAB_ON_FLOATS
#undef MHCLAB_U
#undef MHCLAB_T
#undef MHCLAB_WITH
#undef MHCLAB_CONFIG

}  // namespace AscendC
#endif
