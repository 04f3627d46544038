// On the 950 a call's scalar may stand on either side, and may be the first element of a tensor.
#pragma once

#include "../arrange.h"
#include "../compare.h"
#include "../elementwise.h"

namespace AscendC {

struct BinaryDefaultType {};

struct BinaryConfig {
    int8_t scalarTensorIndex = 1;  // of two tensors, the one whose first element is the scalar
};
inline constexpr BinaryConfig DEFAULT_BINARY_CONFIG{};

}  // namespace AscendC

namespace mhclab {

template <class T>
struct TensorOrScalar {
    TensorOrScalar(const AscendC::LocalTensor<T>& tensor) : tensor(tensor), is_tensor(true) {}
    template <class Number, class = decltype(T(std::declval<Number>()))>
    TensorOrScalar(Number value) : value(value) {}

    AscendC::LocalTensor<T> tensor;
    T value{};
    bool is_tensor = false;
};
template <class T>
using Either = const Exactly<TensorOrScalar<T>>&;

// A call's two sources, sorted.
template <class T>
struct TensorAndScalar {
    TensorAndScalar(const Call& call, Either<T> first, Either<T> second, const AscendC::BinaryConfig& config = {})
        : scalar_first(!first.is_tensor || (second.is_tensor && !config.scalarTensorIndex)),
          tensor((scalar_first ? second : first).tensor) {
        if (!first.is_tensor && !second.is_tensor) fail(call, "one of its sources must be a tensor");
        Either<T> given = scalar_first ? first : second;
        value = given.value;
        if (given.is_tensor) read_on_vector_pipe(call, given.tensor.at, &value, sizeof value);
    }

    bool scalar_first;
    AscendC::LocalTensor<T> tensor;
    T value;
};

template <class T, class U>
void with_scalar(const Call& call, Op op, Op with_scalar_first, const AscendC::LocalTensor<T>& target,
                 const TensorAndScalar<U>& sources, const Extent& extent, const AscendC::UnaryRepeatParams& p = {}) {
    require_strides(call, p, extent);
    unary(call, sources.scalar_first ? with_scalar_first : op, target, sources.tensor, scalar(sources.value), extent,
          p);
}

template <class T>
void compare_with_scalar(const Call& call, const Local& target, const TensorAndScalar<T>& sources,
                         AscendC::CMPMODE mode, const Extent& extent, const AscendC::UnaryRepeatParams& p = {}) {
    using R = Relation;
    constexpr R mirrored[] = {R::Greater, R::Less, R::Equal, R::GreaterOrEqual, R::LessOrEqual, R::Unequal};
    require_strides(call, p, extent);
    compare(call, sources.scalar_first ? mirrored[int(mode)] : R(mode), extent, target,
            operand(sources.tensor, p.srcBlkStride, p.srcRepStride), {}, scalar(sources.value));
}

template <class T>
void select_with_scalar(const Call& call, const AscendC::LocalTensor<T>& target, const Local& bits,
                        const TensorAndScalar<T>& sources, AscendC::SELMODE mode, const Extent& extent,
                        const AscendC::BinaryRepeatParams& p) {
    if (mode != AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE) fail(call, "a scalar needs VSEL_TENSOR_SCALAR_MODE");
    const Operand tensor = sources.scalar_first ? operand(sources.tensor, p.src1BlkStride, p.src1RepStride)
                                                : operand(sources.tensor, p.src0BlkStride, p.src0RepStride);
    select(call, {bits, false, bits_of_value(sources.value), false}, extent,
           operand(target, p.dstBlkStride, p.dstRepStride), sources.scalar_first ? Operand{} : tensor,
           sources.scalar_first ? tensor : Operand{});
}

}  // namespace mhclab

namespace AscendC {

#define MHCLAB_CONFIG const BinaryConfig& config = DEFAULT_BINARY_CONFIG
#define MHCLAB_UNUSED class = BinaryDefaultType
#define MHCLAB_SOURCES(T) mhclab::TensorAndScalar<T>(call, first, second, config)

// A tensor followed by a plain scalar matches the overload of Atlas A2 better, where there is one.
#define MHCLAB_EITHER_SIDE(Name, with_scalar_first, ...)                                                          \
    template <MHCLAB_UNUSED, bool = true, MHCLAB_CONFIG, class T>                                                 \
    void Name(const LocalTensor<T>& target, mhclab::Either<T> first, mhclab::Either<T> second, int32_t count,     \
              MHCLAB_SITE) {                                                                                      \
        MHCLAB_TAKES(Name, __VA_ARGS__);                                                                          \
        const mhclab::Call call{#Name, site};                                                                     \
        mhclab::with_scalar(call, mhclab::Op::Name, mhclab::Op::with_scalar_first, target, MHCLAB_SOURCES(T),     \
                            mhclab::counted(call, count));                                                        \
    }                                                                                                             \
    template <MHCLAB_UNUSED, bool set_mask = true, MHCLAB_CONFIG, class T>                                        \
    void Name(const LocalTensor<T>& target, mhclab::Either<T> first, mhclab::Either<T> second, mhclab::Mask mask, \
              int repeats, const UnaryRepeatParams& p, MHCLAB_SITE) {                                             \
        MHCLAB_TAKES(Name, __VA_ARGS__);                                                                          \
        const mhclab::Call call{#Name, site};                                                                     \
        mhclab::with_scalar(call, mhclab::Op::Name, mhclab::Op::with_scalar_first, target, MHCLAB_SOURCES(T),     \
                            mask.extent(call, repeats, sizeof(T), set_mask), p);                                  \
    }
MHCLAB_EITHER_SIDE(Adds, Adds, MHCLAB_TYPES_OF_ADDS)
MHCLAB_EITHER_SIDE(Muls, Muls, MHCLAB_TYPES_OF_MULS)
MHCLAB_EITHER_SIDE(Maxs, Maxs, MHCLAB_TYPES_OF_MAXS)
MHCLAB_EITHER_SIDE(Mins, Mins, MHCLAB_TYPES_OF_MAXS)
MHCLAB_EITHER_SIDE(Subs, SubsFrom, MHCLAB_TYPES_OF_MULS)
MHCLAB_EITHER_SIDE(Divs, DivsInto, half, float, MHCLAB_64_BIT, MHCLAB_COMPLEX)
MHCLAB_EITHER_SIDE(Ands, Ands, int16_t, uint16_t, MHCLAB_64_BIT)
MHCLAB_EITHER_SIDE(Ors, Ors, int16_t, uint16_t, MHCLAB_64_BIT)

#define MHCLAB_MULS_CAST(Name)                                                                               \
    template <MHCLAB_UNUSED, MHCLAB_UNUSED, MHCLAB_CONFIG>                                                   \
    void Name(const LocalTensor<half>& target, mhclab::Either<float> first, mhclab::Either<float> second,    \
              int32_t count, MHCLAB_SITE) {                                                                  \
        const mhclab::Call call{#Name, site};                                                                \
        mhclab::with_scalar(call, mhclab::Op::MulsCast, mhclab::Op::MulsCast, target, MHCLAB_SOURCES(float), \
                            mhclab::counted(call, count));                                                   \
    }
MHCLAB_MULS_CAST(MulsCast)
MHCLAB_MULS_CAST(FusedMulsCast)

// The type is that of the second source, so with a plain scalar there these leave the call to Atlas A2's overload.
#define MHCLAB_COMPARES(Name)                                                                                          \
    template <MHCLAB_UNUSED, MHCLAB_UNUSED, bool = true, MHCLAB_CONFIG, class U, class T>                              \
    void Name(const LocalTensor<U>& target, mhclab::Either<T> first, const LocalTensor<T>& second, CMPMODE mode,       \
              int32_t count, MHCLAB_SITE) {                                                                            \
        const mhclab::Call call{#Name, site};                                                                          \
        mhclab::compare_with_scalar(call, target.at, MHCLAB_SOURCES(T), mode, mhclab::compared_count<T>(call, count)); \
    }                                                                                                                  \
    template <MHCLAB_UNUSED, MHCLAB_UNUSED, bool set_mask = true, MHCLAB_CONFIG, class U, class T>                     \
    void Name(const LocalTensor<U>& target, mhclab::Either<T> first, const LocalTensor<T>& second, CMPMODE mode,       \
              mhclab::Mask mask, int repeats, const UnaryRepeatParams& p, MHCLAB_SITE) {                               \
        const mhclab::Call call{#Name, site};                                                                          \
        mhclab::compare_with_scalar(call, target.at, MHCLAB_SOURCES(T), mode,                                          \
                                    mhclab::compared_repeats<T>(call, mask, repeats, set_mask), p);                    \
    }
MHCLAB_COMPARES(Compares)
MHCLAB_COMPARES(CompareScalar)

template <MHCLAB_UNUSED, MHCLAB_UNUSED, MHCLAB_CONFIG, class T, class U>
void Select(const LocalTensor<T>& target, const LocalTensor<U>& bits, mhclab::Either<T> first, mhclab::Either<T> second,
            SELMODE mode, int32_t count, MHCLAB_SITE) {
    const mhclab::Call call{"Select", site};
    mhclab::select_with_scalar(call, target, bits.at, MHCLAB_SOURCES(T), mode, mhclab::counted(call, count), {});
}

template <MHCLAB_UNUSED, MHCLAB_UNUSED, bool set_mask = true, MHCLAB_CONFIG, class T, class U>
void Select(const LocalTensor<T>& target, const LocalTensor<U>& bits, mhclab::Either<T> first, mhclab::Either<T> second,
            SELMODE mode, mhclab::Mask mask, int repeats, const BinaryRepeatParams& p, MHCLAB_SITE) {
    const mhclab::Call call{"Select", site};
    mhclab::select_with_scalar(call, target, bits.at, MHCLAB_SOURCES(T), mode,
                               mask.extent(call, repeats, sizeof(T), set_mask), p);
}

#undef MHCLAB_COMPARES
#undef MHCLAB_MULS_CAST
#undef MHCLAB_EITHER_SIDE
#undef MHCLAB_SOURCES
#undef MHCLAB_UNUSED
#undef MHCLAB_CONFIG

template <class T>
void Duplicate(const LocalTensor<T>& target, const LocalTensor<T>& source, int32_t count, MHCLAB_SITE) {
    T value{};
    mhclab::read_on_vector_pipe({"Duplicate", site}, source.at, &value, sizeof value);
    Duplicate(target, value, count, site);
}

}  // namespace AscendC
