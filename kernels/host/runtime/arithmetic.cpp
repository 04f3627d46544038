#include "arithmetic.h"

#include "rounding.h"

namespace mhclab {
namespace {

template <class T, class Number>
T narrowed(Number value) {
    if constexpr (sizeof(T) == 1) {
        return round_to<T>(double(value), Rounding::Even);
    } else {
        return T(value);
    }
}

// half is computed in float and rounded once.
template <Op op, class T, class U>
T apply(T old, U first, U second, Scalar scalar) {
    using Number = std::conditional_t<std::is_integral_v<U>, int64_t, float>;
    [[maybe_unused]] const Number a = first, b = second;
    if constexpr (op == Op::Ln) return std::log(a);
    if constexpr (op == Op::Sqrt) return std::sqrt(a);
    if constexpr (op == Op::Rsqrt) return 1 / std::sqrt(a);
    if constexpr (op == Op::Reciprocal) return 1 / a;
    if constexpr (op == Op::LeakyRelu) return a < 0 ? a * scalar.real : a;
    if constexpr (op == Op::Copy) return first;
    if constexpr (op == Op::Not) return ~a;
    if constexpr (op == Op::And) return a & b;
    if constexpr (op == Op::Or) return a | b;
    if constexpr (op == Op::ShiftLeft) return uint64_t(a) << scalar.whole;
    if constexpr (op == Op::ShiftRight) return a >> scalar.whole;
    if constexpr (op == Op::RoundedShiftRight) return (a + (int64_t(1) << scalar.whole >> 1)) >> scalar.whole;
    if constexpr (op == Op::AddRelu) return relu(narrowed<T>(a + b));
    if constexpr (op == Op::SubRelu) return relu(narrowed<T>(a - b));
    if constexpr (op == Op::MulCast) return narrowed<T>(a * b);
    if constexpr (op == Op::Dequantise) return float(a) * scalar.real;
    if constexpr (op == Op::AddDeqRelu) return relu(float(a + b) * scalar.real);
    if constexpr (op == Op::Axpy) return a * scalar.real + old;
    if constexpr (op == Op::MulAddDst) return a * b + old;
    if constexpr (op == Op::FusedMulAdd) return a * old + b;
    if constexpr (op == Op::MulAddRelu) return relu(a * old + b);
}

template <Op op, class T, class U = T>
void run(uint8_t* target, const uint8_t* first, const uint8_t* second, Scalar scalar, int64_t count) {
    if (!second) second = first;
    for (int64_t index = 0; index < count; ++index) {
        const T result =
            apply<op>(element<T>(target, index), element<U>(first, index), element<U>(second, index), scalar);
        std::memcpy(target + index * sizeof result, &result, sizeof result);
    }
}

template <uint16_t infinity>
void saturate(uint8_t* target, const uint8_t*, const uint8_t*, Scalar, int64_t count) {
    for (int64_t index = 0; index < count; ++index) {
        const uint16_t bits = element<uint16_t>(target, index), magnitude = bits & 0x7fff;
        const uint16_t result = magnitude > infinity ? 0 : bits - (magnitude == infinity);
        std::memcpy(target + index * sizeof result, &result, sizeof result);
    }
}

template <Op op>
simd::Elementwise real(Type type) {
    return type == Type::F16 ? run<op, half> : run<op, float>;
}

template <Op op>
simd::Elementwise whole(Type type) {
    if (size_of(type) == 2) return type == Type::I16 ? run<op, int16_t> : run<op, uint16_t>;
    return type == Type::I32 ? run<op, int32_t> : run<op, uint32_t>;
}

template <Op op>
simd::Elementwise rectified(Type target, Type source) {
    if (target == Type::I8) return source == Type::F16 ? run<op, int8_t, half> : run<op, int8_t, int16_t>;
    if (target != source) return run<op, half, float>;
    return target == Type::I16 ? run<op, int16_t> : real<op>(target);
}

}  // namespace

simd::Elementwise saturation_routine(Type type) { return type == Type::F16 ? saturate<0x7c00> : saturate<0x7f80>; }

int quantised_byte(float scaled, uint64_t packed) {
    const int offset = int16_t(packed >> 37 << 7) >> 7;
    const int result = std::clamp<int>(round_to<int16_t>(double(scaled), Rounding::Even), -256, 255) + offset;
    return packed >> 46 & 1 ? std::clamp(result, -128, 127) : std::clamp(result, 0, 255);
}

simd::Elementwise plain_routine(Op op, Type target, Type source) {
#define MHCLAB_CASE(name, kind) \
    case Op::name:              \
        return kind<Op::name>(target)
    switch (op) {
        MHCLAB_CASE(Ln, real);
        MHCLAB_CASE(Sqrt, real);
        MHCLAB_CASE(Rsqrt, real);
        MHCLAB_CASE(Reciprocal, real);
        MHCLAB_CASE(LeakyRelu, real);
        MHCLAB_CASE(FusedMulAdd, real);
        MHCLAB_CASE(MulAddRelu, real);
        MHCLAB_CASE(Copy, whole);
        MHCLAB_CASE(Not, whole);
        MHCLAB_CASE(And, whole);
        MHCLAB_CASE(Or, whole);
        MHCLAB_CASE(ShiftLeft, whole);
        MHCLAB_CASE(ShiftRight, whole);
        MHCLAB_CASE(RoundedShiftRight, whole);
        case Op::AddRelu:
            return rectified<Op::AddRelu>(target, source);
        case Op::SubRelu:
            return rectified<Op::SubRelu>(target, source);
        case Op::MulCast:
            return target == Type::I8 ? run<Op::MulCast, int8_t, half> : run<Op::MulCast, uint8_t, half>;
        case Op::Dequantise:
            return run<Op::Dequantise, half, int32_t>;
        case Op::AddDeqRelu:
            return run<Op::AddDeqRelu, half, int32_t>;
        case Op::Axpy:
            return target == source ? real<Op::Axpy>(target) : run<Op::Axpy, float, half>;
        default:
            return target == source ? real<Op::MulAddDst>(target) : run<Op::MulAddDst, float, half>;
    }
#undef MHCLAB_CASE
}

}  // namespace mhclab
