// Conversions between element types, of tensors and of scalars.
#pragma once

#include "../selections.h"
#include "vector_forms.h"

namespace AscendC {

enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD,
    CAST_HYBRID,
    UNKNOWN = 0xff
};

constexpr int VDEQ_TENSOR_SIZE = 16;

struct VdeqInfo {
    VdeqInfo() = default;
    VdeqInfo(const float* scales, const int16_t* offsets, const bool* signs) {
        std::memcpy(vdeqScale, scales, sizeof vdeqScale);
        std::memcpy(vdeqOffset, offsets, sizeof vdeqOffset);
        std::memcpy(vdeqSignMode, signs, sizeof vdeqSignMode);
    }
    float vdeqScale[VDEQ_TENSOR_SIZE] = {};
    int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
    bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
};

}  // namespace AscendC

namespace mhclab {

template <class T>
constexpr bool is_paired = one_of<T, Int4, Int4Pair, FloatE2M1Pair, FloatE1M2Pair>;

// A 4-bit type goes a byte at a time, so each pair of the other type counts as one element.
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
    require_range(call, "the RoundMode", int(mode), 0,
                  int(kCompiledFor.eight_bit_floats ? Rounding::Hybrid : Rounding::Odd));
    Scalar rounding{};
    rounding.rounding = Rounding(mode);
    if constexpr (is_paired<T> || is_paired<U>)
        rounding.pairs = {Rounding(mode), is_paired<T> ? type_of<U>() : type_of<T>()};
    if constexpr (is_paired<T> && sizeof(U) == 2) {
        unary(call, Op::PackInt4, target, source.template ReinterpretCast<uint32_t>(), rounding, in_pairs(call, extent),
              p);
    } else if constexpr (sizeof(T) == 2 && is_paired<U>) {
        unary(call, Op::UnpackInt4, target.template ReinterpretCast<uint32_t>(), source, rounding,
              in_pairs(call, extent), p);
    } else if constexpr (!kCompiledFor.eight_bit_floats && one_of<float, T, U> && one_of<uint8_t, T, U>) {
        // mhclab/custom/lacking.py looks for the end of this text.
        fail(call, "there is no cast from %s: Atlas A2 has no 8-bit floats, and takes their names as uint8_t",
             one_of<T, float> ? "uint8 to float" : "float to uint8");
    } else if constexpr (one_of<T, half> && one_of<U, int32_t>) {
        unary(call, Op::Dequantise, target, source, scalar(settings().dequantise_scale), extent, p);
    } else {
        unary(call, Op::Cast, target, source, rounding, extent, p);
    }
}

inline uint64_t packed_scale(float scale, int16_t offset, bool is_signed) {
    return bit_cast<uint32_t>(scale) | uint64_t(offset & 0x1ff) << 37 | uint64_t(is_signed) << 46;
}

template <class T, class U>
void cast_scaled(const Call& call, const AscendC::LocalTensor<T>& target, const AscendC::LocalTensor<U>& source,
                 bool by_lane, bool upper_half, const Extent& extent, const AscendC::UnaryRepeatParams& p) {
    if constexpr (one_of<T, half> && one_of<U, int32_t>) {
        cast(call, target, source, AscendC::RoundMode::CAST_NONE, extent, p);
    } else {
        static_assert(one_of<T, int8_t, uint8_t> && one_of<U, int16_t>,
                      "CastDequant takes int16_t to int8_t or uint8_t, and int32_t to half");
        const Settings& set = settings();
        if (by_lane && set.quantise_scales.memory == Memory::None)
            fail(call, "with isVecDeq, SetDeqScale must first be given a tensor");
        quantise_halves(call, {set.quantise_scale, by_lane ? set.quantise_scales : Local{}, upper_half}, extent,
                        {target.at, Type::I16, int(p.dstBlkStride), int(p.dstRepStride)},
                        operand(source, p.srcBlkStride, p.srcRepStride));
    }
}

}  // namespace mhclab

namespace AscendC {

MHCLAB_FORMS(Cast, (class T, class U), (mhclab::wider<T, U>), UnaryRepeatParams,
             (const LocalTensor<T>& target, const LocalTensor<U>& source, RoundMode mode),
             mhclab::cast(call, target, source, mode, extent, p))

inline void SetDeqScale(half scale) { mhclab::settings().dequantise_scale = scale; }

inline void SetDeqScale(float scale, int16_t offset, bool is_signed) {
    mhclab::settings().quantise_scale = mhclab::packed_scale(scale, offset, is_signed);
}

inline void SetDeqScale(const LocalTensor<uint64_t>& scales, const VdeqInfo& info, MHCLAB_SITE) {
    for (int lane = 0; lane < VDEQ_TENSOR_SIZE; ++lane)
        scales.SetValue(
            lane, mhclab::packed_scale(info.vdeqScale[lane], info.vdeqOffset[lane], info.vdeqSignMode[lane]), site);
    mhclab::barrier({"SetDeqScale", site}, mhclab::Pipe::ALL);
    mhclab::settings().quantise_scales = scales.at;
}

#define MHCLAB_CAST_SCALED(Name)                                                                          \
    template <class T, class U, bool by_lane = true, bool upper_half = true>                              \
    void Name(const LocalTensor<T>& target, const LocalTensor<U>& source, uint32_t count, MHCLAB_SITE) {  \
        mhclab::cast_scaled({#Name, site}, target, source, by_lane, upper_half, {count}, {});             \
    }                                                                                                     \
    template <class T, class U, bool set_mask = true, bool by_lane = true, bool upper_half = true>        \
    void Name(const LocalTensor<T>& target, const LocalTensor<U>& source, mhclab::Mask mask, int repeats, \
              const UnaryRepeatParams& p, MHCLAB_SITE) {                                                  \
        const mhclab::Call call{#Name, site};                                                             \
        mhclab::cast_scaled(call, target, source, by_lane, upper_half,                                    \
                            mask.extent(call, repeats, sizeof(U), set_mask), p);                          \
    }
MHCLAB_CAST_SCALED(CastDequant)
MHCLAB_CAST_SCALED(CastDeq)
#undef MHCLAB_CAST_SCALED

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

template <mhclab::SmallFormat format>
float ToFloat(mhclab::Float8<format> value) {
    return value;
}
template <mhclab::SmallFormat format>
float Cast(mhclab::Float8<format> value) {
    return value;
}

}  // namespace AscendC
