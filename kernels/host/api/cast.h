// Conversions between element types, of tensors and of scalars.
#pragma once

#include "vector_forms.h"

namespace AscendC {

enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };

}  // namespace AscendC

namespace mhclab {

// int4 goes a byte at a time, so each pair of halves counts as one element.
inline Extent in_pairs(const Call& call, const Extent& extent) {
    if (extent.count >= 0) {
        require_range(call, "the count of int4b_t elements modulo 2", extent.count % 2, 0, 0);
        return {extent.count / 2, 0, {}, extent.lanes / 2};
    }
    Extent pairs{-1, extent.repeats};
    for (int pair = 0; pair < 64; ++pair) pairs.mask[0] |= (extent.mask[pair / 32] >> pair % 32 * 2 & 1) << pair;
    return pairs;
}

template <class T, class U>
void cast(const Call& call, const AscendC::LocalTensor<T>& target, const AscendC::LocalTensor<U>& source,
          AscendC::RoundMode mode, const Extent& extent, const AscendC::UnaryRepeatParams& p) {
    Scalar rounding{};
    rounding.rounding = Rounding(mode);
    if constexpr (one_of<T, Int4> && one_of<U, half>) {
        unary(call, Op::PackInt4, target, source.template ReinterpretCast<uint32_t>(), rounding, in_pairs(call, extent),
              p);
    } else if constexpr (one_of<T, half> && one_of<U, Int4>) {
        unary(call, Op::UnpackInt4, target.template ReinterpretCast<uint32_t>(), source, rounding,
              in_pairs(call, extent), p);
    } else if constexpr (one_of<T, half> && one_of<U, int32_t>) {
        unary(call, Op::Dequantise, target, source, scalar(settings().dequantise_scale), extent, p);
    } else {
        unary(call, Op::Cast, target, source, rounding, extent, p);
    }
}

}  // namespace mhclab

namespace AscendC {

MHCLAB_FORMS(Cast, (class T, class U), (mhclab::wider<T, U>), UnaryRepeatParams,
             (const LocalTensor<T>& target, const LocalTensor<U>& source, RoundMode mode),
             mhclab::cast(call, target, source, mode, extent, p))

inline void SetDeqScale(half scale) { mhclab::settings().dequantise_scale = scale; }

template <class T, class U, RoundMode mode>
U ScalarCast(T value, MHCLAB_SITE) {
    static_assert(mhclab::one_of<T, float> && mhclab::one_of<U, half, int32_t>,
                  "ScalarCast takes float to half or int32_t");
    U result;
    mhclab::cast_scalar({"ScalarCast", site}, &result, mhclab::type_of<U>(), value, mhclab::Rounding(mode));
    return result;
}

template <class T, class U, RoundMode mode>
U Cast(T value, MHCLAB_SITE) {
    return ScalarCast<T, U, mode>(value, site);
}

inline bfloat16_t ToBfloat16(float value) { return value; }
inline float ToFloat(bfloat16_t value) { return value; }
inline bfloat16_t Cast(float value) { return value; }
inline float Cast(bfloat16_t value) { return value; }

}  // namespace AscendC
