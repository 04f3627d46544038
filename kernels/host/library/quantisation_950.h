// The Ascend 950's three calls that scale a matrix by tensor, channel, token or group.
// Names: Quantize QuantizeConfig QuantizeParams Dequantize DequantizeConfig DequantizeParams
// Names: AntiQuantize AntiQuantizeConfig AntiQuantizeParams
#pragma once

#include "../api/cast.h"
#include "each_element.h"

namespace mhclab::library {

struct Scaling {
    enum Policy { kTensor, kChannel, kToken, kGroup };
    int policy;
    bool groups_in_rows;
    int64_t rows, columns, group;
    bool adds_first;  // scale · (x + offset), and not scale · x + offset
    Rounding rounding = Rounding::Even;
};
void rescale(const Call&, const Tensor& target, const Tensor& source, const Input& scale, const Input& offset,
             const Scaling&);

}  // namespace mhclab::library

#if __NPU_ARCH__ == 3510
namespace AscendC {

#define MHCLAB_SCALING_TYPES(Name, ...)                                               \
    enum class Name##Policy : int32_t{PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP}; \
    struct Name##Config {                                                             \
        Name##Policy policy;                                                          \
        bool hasOffset = false;                                                       \
        __VA_ARGS__ int32_t kDim = 1;                                                 \
    };                                                                                \
    struct Name##Params {                                                             \
        uint32_t m, n, groupSize = 0;                                                 \
    };
MHCLAB_SCALING_TYPES(Quantize, RoundMode roundMode = RoundMode::CAST_RINT;)
MHCLAB_SCALING_TYPES(Dequantize, )
MHCLAB_SCALING_TYPES(AntiQuantize, )
#undef MHCLAB_SCALING_TYPES

#define MHCLAB_TYPES(Name) (const Name##Config& config, class T, class U, class Scale, class Offset)
#define MHCLAB_TENSORS MHCLAB_TENSOR(T) target, MHCLAB_TENSOR(U) source
#define MHCLAB_FACTORS const Scale &scale, const Offset &offset
#define MHCLAB_RESCALE(...)                                                                                     \
    static_cast<void>(tmp);                                                                                     \
    mhclab::library::rescale(call, target, source, scale, config.hasOffset ? offset : mhclab::library::Input(), \
                             {int(config.policy), config.kDim == 1, p.m, p.n, p.groupSize, __VA_ARGS__})
#define MHCLAB_BYTES int8_t, fp8_e4m3fn_t, fp8_e5m2_t, hifloat8_t

MHCLAB_CALL_WITH_TMP(Quantize, MHCLAB_TYPES(Quantize), (MHCLAB_TENSORS), (, MHCLAB_FACTORS, const QuantizeParams& p),
                     MHCLAB_TAKES_EACH(Quantize, T, MHCLAB_BYTES);
                     MHCLAB_LIBRARY_TAKES(Quantize, U, half, bfloat16_t, float);
                     MHCLAB_RESCALE(false, mhclab::Rounding(config.roundMode)))

MHCLAB_CALL_WITH_TMP(Dequantize, MHCLAB_TYPES(Dequantize), (MHCLAB_TENSORS, MHCLAB_FACTORS),
                     (, const DequantizeParams& p), MHCLAB_LIBRARY_TAKES(Dequantize, T, half, bfloat16_t, float);
                     MHCLAB_LIBRARY_TAKES(Dequantize, U, int32_t, float);
                     static_assert(!mhclab::one_of<Scale, LocalTensor<uint64_t>>,
                                   "mhclab lacks Dequantize with packed scales");
                     MHCLAB_RESCALE(false))

MHCLAB_CALL_WITH_TMP(AntiQuantize, MHCLAB_TYPES(AntiQuantize), (MHCLAB_TENSORS, MHCLAB_FACTORS),
                     (, const AntiQuantizeParams& p), MHCLAB_LIBRARY_TAKES(AntiQuantize, T, half, bfloat16_t, float);
                     MHCLAB_TAKES_EACH(AntiQuantize, U, MHCLAB_BYTES); MHCLAB_RESCALE(true))

#undef MHCLAB_BYTES
#undef MHCLAB_RESCALE
#undef MHCLAB_FACTORS
#undef MHCLAB_TENSORS
#undef MHCLAB_TYPES

}  // namespace AscendC
#endif
