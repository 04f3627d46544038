// On the Ascend 950 some functions take the choice of an algorithm as a third template argument.
// Names: SinConfig CosConfig TanhConfig AtanConfig ErfConfig FmodConfig PowerConfig defaultSinConfig defaultCosConfig
// Names: DEFAULT_TANH_CONFIG defaultAtanConfig defaultErfConfig DEFAULT_FMOD_CONFIG defaultPowerConfig
#pragma once

#if __NPU_ARCH__ == 3510
#include "arithmetic.h"
#include "special.h"
#include "trigonometry.h"

namespace AscendC {

#define MHCLAB_ALGORITHMS(Name, usual, ...) \
    enum class Name##Algo{__VA_ARGS__};     \
    struct Name##Config {                   \
        Name##Algo algo{};                  \
    };                                      \
    inline constexpr Name##Config usual;
MHCLAB_ALGORITHMS(Sin, defaultSinConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
MHCLAB_ALGORITHMS(Cos, defaultCosConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
MHCLAB_ALGORITHMS(Tanh, DEFAULT_TANH_CONFIG, INTRINSIC, SUBSECTION_COMPENSATION)
MHCLAB_ALGORITHMS(Atan, defaultAtanConfig, TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION)
MHCLAB_ALGORITHMS(Erf, defaultErfConfig, PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION)
MHCLAB_ALGORITHMS(Power, defaultPowerConfig, INTRINSIC, DOUBLE_FLOAT_TECH)
#undef MHCLAB_ALGORITHMS

constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };
struct FmodConfig {
    FmodAlgo algo = FmodAlgo::NORMAL;
    uint32_t iterationNum = FMOD_ITERATION_NUM_MAX;
};
inline constexpr FmodConfig DEFAULT_FMOD_CONFIG;

// Each form with and without a count.
#define MHCLAB_CHOOSING(Name, parameters, whole, ...)                                                     \
    MHCLAB_CALL_WITH_TMP(Name, (class T, bool isReuseSource, const Name##Config& config), parameters,     \
                         (, uint32_t count), __VA_ARGS__)                                                 \
    MHCLAB_CALL_WITH_TMP(Name, (class T, bool isReuseSource, const Name##Config& config), parameters, (), \
                         const uint32_t count = whole.GetSize(site);                                      \
                         __VA_ARGS__)
#define MHCLAB_T(name) MHCLAB_TENSOR(T) name

// Both algorithms of these cover the same range, so mhclab has one.
#define MHCLAB_ONE_WAY(Name)                                                                                        \
    MHCLAB_CHOOSING(Name, (MHCLAB_T(target), MHCLAB_T(source)), source, MHCLAB_LIBRARY_TAKES(Name, T, half, float); \
                    MHCLAB_APPLY(k##Name, Name, target, source, {}, count))
MHCLAB_ONE_WAY(Tanh)
MHCLAB_ONE_WAY(Atan)
MHCLAB_ONE_WAY(Erf)
#undef MHCLAB_ONE_WAY

// The second algorithm of these takes arguments of any size.
#define MHCLAB_OF_ANGLE(Name)                                                                                       \
    MHCLAB_CHOOSING(Name, (MHCLAB_T(target), MHCLAB_T(source)), source, MHCLAB_LIBRARY_TAKES(Name, T, half, float); \
                    config.algo == Name##Algo::RADIAN_REDUCTION                                                     \
                        ? MHCLAB_EACH_ELEMENT(Name, target, count, source)                                          \
                        : MHCLAB_APPLY(k##Name, Name, target, source, {}, count))
MHCLAB_OF_ANGLE(Sin)
MHCLAB_OF_ANGLE(Cos)
#undef MHCLAB_OF_ANGLE

MHCLAB_CHOOSING(Fmod, (MHCLAB_T(target), MHCLAB_T(first), MHCLAB_T(second)), first,
                MHCLAB_LIBRARY_TAKES(Fmod, T, half, float);
                config.algo == FmodAlgo::NORMAL ? MHCLAB_APPLY(kFmod, Fmod, target, first, second, count)
                                                : MHCLAB_EACH_ELEMENT(Fmod, target, count, first, second))

#define MHCLAB_POWER(Base, Exponent, whole)                                                                 \
    MHCLAB_CHOOSING(Power, (MHCLAB_T(target), Base base, Exponent exponent), whole, static_cast<void>(tmp); \
                    Power<T>(target, base, exponent, count, site))
MHCLAB_POWER(MHCLAB_TENSOR(T), MHCLAB_TENSOR(T), base)
MHCLAB_POWER(MHCLAB_TENSOR(T), mhclab::Exactly<T>, base)
MHCLAB_POWER(mhclab::Exactly<T>, MHCLAB_TENSOR(T), exponent)
#undef MHCLAB_POWER
#undef MHCLAB_T
#undef MHCLAB_CHOOSING

}  // namespace AscendC
#endif
