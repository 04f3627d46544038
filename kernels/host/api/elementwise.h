// Vector arithmetic, element by element.
#pragma once

#include "vector_forms.h"

namespace mhclab {

// On Atlas A2 the vendor's And and Or compile for any integers, and take them as 16-bit elements.
template <class T>
using Bits = std::conditional_t<kCompiledFor.wide_vector_types, T, uint16_t>;

template <class T>
AscendC::LocalTensor<Bits<T>> as_bits(const Call& call, const AscendC::LocalTensor<T>& tensor) {
    static_assert(std::is_integral_v<T>, "And and Or take only int16_t and uint16_t, and on Ascend 950 any integer");
    if (sizeof(T) != sizeof(Bits<T>))
        warn(call, "it takes only 16-bit types, so its count and mask are of 16-bit elements");
    return tensor.template ReinterpretCast<Bits<T>>();
}

// What an instruction without a scalar is given. By default the 950 approximates subnormal floats as 0.
inline Scalar precision(bool flushes_subnormals = kCompiledFor.vector_register_bytes) {
    Scalar result{};
    result.flushes_subnormals = flushes_subnormals;
    return result;
}

// Relu is the maximum with its scalar, which must stay 0.
inline Scalar precision_of(Op op) { return op == Op::Relu ? Scalar{} : precision(); }

// The 950 takes any shift that is not negative.
template <class T>
void require_shift(const Call& call, T shift) {
    require_range(call, "the shift", shift, 0, kCompiledFor.wide_vector_types ? INT64_MAX : 8 * sizeof(T));
}

}  // namespace mhclab

namespace AscendC {

#define MHCLAB_IN(T) const LocalTensor<T>&

#define MHCLAB_BINARY(Name, op, ...)                                                                              \
    MHCLAB_FORMS(Name, (class T), sizeof(T), BinaryRepeatParams,                                                  \
                 (MHCLAB_IN(T) target, MHCLAB_IN(T) first, MHCLAB_IN(T) second), MHCLAB_TAKES(Name, __VA_ARGS__); \
                 mhclab::binary(call, mhclab::Op::op, target, first, second, mhclab::precision(), extent, p))

#define MHCLAB_BITWISE(Name)                                                                                         \
    MHCLAB_FORMS(Name, (class T), sizeof(mhclab::Bits<T>), BinaryRepeatParams,                                       \
                 (MHCLAB_IN(T) target, MHCLAB_IN(T) first, MHCLAB_IN(T) second),                                     \
                 mhclab::binary(call, mhclab::Op::Name, mhclab::as_bits(call, target), mhclab::as_bits(call, first), \
                                mhclab::as_bits(call, second), {}, extent, p))

#define MHCLAB_UNARY(Name, ...)                                                                    \
    MHCLAB_FORMS(                                                                                  \
        Name, (class T), sizeof(T), UnaryRepeatParams, (MHCLAB_IN(T) target, MHCLAB_IN(T) source), \
        MHCLAB_TAKES(Name, __VA_ARGS__);                                                           \
        mhclab::unary(call, mhclab::Op::Name, target, source, mhclab::precision_of(mhclab::Op::Name), extent, p))

#define MHCLAB_WITH_SCALAR(Name, ...)                                                                            \
    MHCLAB_FORMS(Name, (class T), sizeof(T), UnaryRepeatParams,                                                  \
                 (MHCLAB_IN(T) target, MHCLAB_IN(T) source, mhclab::Exactly<T> value),                           \
                 MHCLAB_TAKES(Name, __VA_ARGS__);                                                                \
                 if constexpr (mhclab::traits_of(mhclab::Op::Name).shifts()) mhclab::require_shift(call, value); \
                 mhclab::unary(call, mhclab::Op::Name, target, source, mhclab::scalar(value), extent, p))

// For those whose result has another type than their sources. `allowed` is a condition on T and U.
#define MHCLAB_MIXED(Name, op, value, allowed, text)                                                   \
    MHCLAB_FORMS(Name, (class T, class U), (mhclab::wider<T, U>), BinaryRepeatParams,                  \
                 (MHCLAB_IN(T) target, MHCLAB_IN(U) first, MHCLAB_IN(U) second), using mhclab::one_of; \
                 static_assert(allowed, #Name " takes only " text);                                    \
                 mhclab::binary(call, mhclab::Op::op, target, first, second, value, extent, p))

#define MHCLAB_TYPES_OF_MAXS half, float, int16_t, int32_t MHCLAB_ON_950(bfloat16_t, MHCLAB_8_BIT, MHCLAB_64_BIT)
#define MHCLAB_TYPES_OF_MULS half, float, int16_t, int32_t MHCLAB_ON_950(bfloat16_t, MHCLAB_64_BIT, MHCLAB_COMPLEX)
#define MHCLAB_TYPES_OF_ADDS MHCLAB_TYPES_OF_MULS MHCLAB_ON_950(MHCLAB_8_BIT)
#define MHCLAB_AND_UNSIGNED MHCLAB_ON_950(uint16_t, uint32_t)
#define MHCLAB_TYPES_OF_DIV \
    half, float MHCLAB_ON_950(int16_t, int32_t, MHCLAB_64_BIT, MHCLAB_COMPLEX) MHCLAB_AND_UNSIGNED
#define MHCLAB_INTEGERS int16_t, uint16_t, int32_t, uint32_t MHCLAB_ON_950(MHCLAB_8_BIT, MHCLAB_64_BIT)

MHCLAB_BINARY(Add, Add, MHCLAB_TYPES_OF_ADDS MHCLAB_AND_UNSIGNED)
MHCLAB_BINARY(Sub, Sub, MHCLAB_TYPES_OF_ADDS MHCLAB_AND_UNSIGNED)
MHCLAB_BINARY(Mul, Mul, MHCLAB_TYPES_OF_MULS MHCLAB_AND_UNSIGNED)
MHCLAB_BINARY(Div, Div, MHCLAB_TYPES_OF_DIV)
MHCLAB_BINARY(Max, Max, MHCLAB_TYPES_OF_MAXS MHCLAB_AND_UNSIGNED)
MHCLAB_BINARY(Min, Min, MHCLAB_TYPES_OF_MAXS MHCLAB_AND_UNSIGNED)
MHCLAB_BITWISE(And)
MHCLAB_BITWISE(Or)
MHCLAB_BINARY(AddRelu, AddRelu, half, float, int16_t MHCLAB_ON_950(MHCLAB_64_BIT))
MHCLAB_BINARY(SubRelu, SubRelu, half, float, int16_t MHCLAB_ON_950(MHCLAB_64_BIT))
MHCLAB_BINARY(FusedMulAdd, FusedMulAdd, half, float MHCLAB_ON_950(bfloat16_t, MHCLAB_64_BIT))
MHCLAB_BINARY(MulAddRelu, MulAddRelu, half, float MHCLAB_ON_950(MHCLAB_64_BIT))
MHCLAB_BINARY(FusedMulAddRelu, MulAddRelu, half, float MHCLAB_ON_950(MHCLAB_64_BIT))
MHCLAB_WITH_SCALAR(Adds, MHCLAB_TYPES_OF_ADDS)
MHCLAB_WITH_SCALAR(Muls, MHCLAB_TYPES_OF_MULS)
MHCLAB_WITH_SCALAR(Maxs, MHCLAB_TYPES_OF_MAXS)
MHCLAB_WITH_SCALAR(Mins, MHCLAB_TYPES_OF_MAXS)
MHCLAB_WITH_SCALAR(LeakyRelu, half, float)
MHCLAB_WITH_SCALAR(ShiftLeft, MHCLAB_INTEGERS)
MHCLAB_WITH_SCALAR(ShiftRight, MHCLAB_INTEGERS)
MHCLAB_UNARY(Relu, half, float, int32_t MHCLAB_ON_950(int64_t))
MHCLAB_UNARY(Abs, half, float MHCLAB_ON_950(int8_t, int16_t, int32_t, int64_t))
MHCLAB_UNARY(Exp, half, float)
MHCLAB_UNARY(Ln, half, float)
MHCLAB_UNARY(Sqrt, half, float)
MHCLAB_UNARY(Rsqrt, half, float)
MHCLAB_UNARY(Reciprocal, half, float MHCLAB_ON_950(MHCLAB_64_BIT))
MHCLAB_UNARY(Not, int16_t, uint16_t MHCLAB_ON_950(half, float, int32_t, uint32_t, MHCLAB_8_BIT, MHCLAB_64_BIT))

#define MHCLAB_FROM_64_BITS (mhclab::kCompiledFor.wide_vector_types && one_of<U, int64_t> && one_of<T, float, int32_t>)
#define MHCLAB_NO_NARROWER(...) \
    ((one_of<U, half> && one_of<T, float>) || (one_of<T, U> && one_of<T, half, float MHCLAB_ON_950(__VA_ARGS__)>))
#define MHCLAB_NARROWED \
    (MHCLAB_FROM_64_BITS || (one_of<U, half, int16_t> && one_of<T, int8_t>) || (one_of<U, float> && one_of<T, half>))
MHCLAB_MIXED(MulAddDst, MulAddDst, {}, MHCLAB_NO_NARROWER(MHCLAB_64_BIT), "half and float, and no narrower a target")
MHCLAB_MIXED(AddReluCast, AddRelu, {}, MHCLAB_NARROWED, "half or int16_t to int8_t, and float to half")
MHCLAB_MIXED(SubReluCast, SubRelu, {}, MHCLAB_NARROWED, "half or int16_t to int8_t, and float to half")
MHCLAB_MIXED(MulCast, MulCast, {}, (MHCLAB_FROM_64_BITS || (one_of<U, half> && one_of<T, int8_t, uint8_t>)),
             "half to int8_t or uint8_t")
MHCLAB_MIXED(AddDeqRelu, AddDeqRelu, mhclab::scalar(mhclab::settings().dequantise_scale),
             (one_of<U, int32_t> && one_of<T, half>), "int32_t to half")

MHCLAB_FORMS(Axpy, (class T, class U), sizeof(T), UnaryRepeatParams,
             (MHCLAB_IN(T) target, MHCLAB_IN(U) source, mhclab::Exactly<U> value), using mhclab::one_of;
             static_assert(MHCLAB_NO_NARROWER(bfloat16_t, MHCLAB_64_BIT),
                           "Axpy takes only half and float, and no narrower a target");
             mhclab::unary(call, mhclab::Op::Axpy, target, source, mhclab::scalar(value), extent, p))

#undef MHCLAB_INTEGERS
#undef MHCLAB_FROM_64_BITS
#undef MHCLAB_NARROWED
#undef MHCLAB_NO_NARROWER
#undef MHCLAB_MIXED
#undef MHCLAB_WITH_SCALAR
#undef MHCLAB_UNARY
#undef MHCLAB_BITWISE
#undef MHCLAB_BINARY
#undef MHCLAB_IN

template <class T, bool set_mask = true>
void ShiftRight(const LocalTensor<T>& target, const LocalTensor<T>& source, mhclab::Exactly<T> value, mhclab::Mask mask,
                int repeats, const UnaryRepeatParams& p, bool round, MHCLAB_SITE) {
    if (!round || std::is_unsigned_v<T>) return ShiftRight<T, set_mask>(target, source, value, mask, repeats, p, site);
    const mhclab::Call call{"ShiftRight", site};
    mhclab::require_range(call, "the shift", value, 0, 8 * sizeof(T));
    mhclab::unary(call, mhclab::Op::RoundedShiftRight, target, source, mhclab::scalar(value),
                  mask.extent(call, repeats, sizeof(T), set_mask), p);
}

}  // namespace AscendC

namespace mhclab {

// `target = first + second`, over the whole of the target.
template <class T, Op op>
struct Expression {
    void evaluate_into(const AscendC::LocalTensor<T>& target) const {
        constexpr bool bitwise = op == Op::And || op == Op::Or;
        static_assert(bitwise
                          ? one_of<T, int16_t, uint16_t MHCLAB_ON_950(int32_t, uint32_t, MHCLAB_8_BIT, MHCLAB_64_BIT)>
                      : op == Op::Div ? one_of<T, MHCLAB_TYPES_OF_DIV>
                                      : one_of<T, MHCLAB_TYPES_OF_ADDS MHCLAB_AND_UNSIGNED>,
                      "this operator does not take tensors of this type");
        binary({"operator=", site}, op, target, first, second, precision(), Extent{target.GetSize(site)});
    }
    AscendC::LocalTensor<T> first, second;
    Site site;
};

// Operators cannot have default arguments, but the conversion to their right side can.
template <class T>
struct Located {
    Located(const AscendC::LocalTensor<T>& tensor, MHCLAB_SITE) : tensor(tensor), site(site) {}
    AscendC::LocalTensor<T> tensor;
    Site site;
};

}  // namespace mhclab

namespace AscendC {

#define MHCLAB_OPERATOR(sign, op)                                                                            \
    template <class T>                                                                                       \
    mhclab::Expression<T, mhclab::Op::op> operator sign(const LocalTensor<T>& first,                         \
                                                        const mhclab::Exactly<mhclab::Located<T>>& second) { \
        return {first, second.tensor, second.site};                                                          \
    }
MHCLAB_OPERATOR(+, Add)
MHCLAB_OPERATOR(-, Sub)
MHCLAB_OPERATOR(*, Mul)
MHCLAB_OPERATOR(/, Div)
MHCLAB_OPERATOR(&, And)
MHCLAB_OPERATOR(|, Or)
#undef MHCLAB_OPERATOR

}  // namespace AscendC
