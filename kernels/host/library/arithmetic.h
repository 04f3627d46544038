// Logarithms, powers, rounding, and other arithmetic on each element.
// Names: Log Log2 Log10 Power Floor Round Trunc Frac Fmod Sign ClampMax ClampMin Xor
#pragma once

#include "each_element.h"
#include "formula.h"

namespace mhclab::library {

extern const Formula kLog, kLog2, kLog10, kFloor, kRound, kTrunc, kFrac, kFmod, kSign, kClampMax, kClampMin, kXor;

void power(const Call&, const Arguments&, const Temporary&);

}  // namespace mhclab::library

namespace AscendC {

MHCLAB_FUNCTION_OF_ONE(Log)
MHCLAB_FUNCTION_OF_ONE(Log2)
MHCLAB_FUNCTION_OF_ONE(Log10)
MHCLAB_FUNCTION_OF_ONE(Floor)
MHCLAB_FUNCTION_OF_ONE(Round)
MHCLAB_FUNCTION_OF_ONE(Trunc)
MHCLAB_FUNCTION_OF_ONE(Frac)
MHCLAB_CALL_WITH_COUNT(Sign, (MHCLAB_TENSOR(T) target, MHCLAB_TENSOR(T) source), source,
                       MHCLAB_950_ALSO_TAKES(Sign, T, (half, float), int64_t);
                       sizeof(T) == 8 ? MHCLAB_EACH_ELEMENT(Sign, target, count, source)
                                      : MHCLAB_APPLY(kSign, Sign, target, source, {}, count))
MHCLAB_FUNCTION_OF_TWO(Fmod, half, float)
MHCLAB_FUNCTION_OF_TWO(Xor, int16_t, uint16_t)

#define MHCLAB_CLAMP(Name)                                                                                         \
    MHCLAB_CALL_WITH_TMP(Name, (MHCLAB_REUSE), (MHCLAB_TENSOR(T) target, MHCLAB_TENSOR(T) source),                 \
                         (, mhclab::Exactly<T> limit, uint32_t count), MHCLAB_LIBRARY_TAKES(Name, T, half, float); \
                         MHCLAB_APPLY(k##Name, Clamp, target, source, {}, count, limit))
MHCLAB_CLAMP(ClampMax)
MHCLAB_CLAMP(ClampMin)
#undef MHCLAB_CLAMP

#define MHCLAB_POWER(Base, Exponent, whole)                                                                   \
    MHCLAB_CALL_WITH_COUNT(                                                                                   \
        Power, (MHCLAB_TENSOR(T) target, Base base, Exponent exponent), whole,                                \
        MHCLAB_950_ALSO_TAKES(Power, T, (half, float, int32_t), MHCLAB_SHORT_INTEGERS, uint32_t, bfloat16_t); \
        if (mhclab::library::kOn950) return MHCLAB_EACH_ELEMENT(Power, target, count, base, exponent);        \
        using mhclab::library::Source;                                                                        \
        mhclab::library::power(call, {target, Source(base), Source(exponent), count}, tmp))
MHCLAB_POWER(MHCLAB_TENSOR(T), MHCLAB_TENSOR(T), base)
MHCLAB_POWER(MHCLAB_TENSOR(T), mhclab::Exactly<T>, base)
MHCLAB_POWER(mhclab::Exactly<T>, MHCLAB_TENSOR(T), exponent)
#undef MHCLAB_POWER

}  // namespace AscendC
