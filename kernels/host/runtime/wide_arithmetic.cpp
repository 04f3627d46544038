#include "wide_arithmetic.h"

#include <complex>

#include "../selections.h"
#include "rounding.h"
#include "vector_loop.h"

namespace mhclab {
namespace {

using Whole = __int128;

// Each op with a scalar, as the op that takes it for its second source.
constexpr Op of_two_tensors(Op op) {
    constexpr Op pairs[][2] = {{Op::Adds, Op::Add},
                               {Op::Subs, Op::Sub},
                               {Op::SubsFrom, Op::Sub},
                               {Op::Muls, Op::Mul},
                               {Op::MulsCast, Op::Mul},
                               {Op::Divs, Op::Div},
                               {Op::DivsInto, Op::Div},
                               {Op::Maxs, Op::Max},
                               {Op::Mins, Op::Min},
                               {Op::Ands, Op::And},
                               {Op::Ors, Op::Or},
                               {Op::Fill, Op::Fill},
                               {Op::Axpy, Op::MulAddDst},
                               {Op::ShiftLeft, Op::ShiftLeftBy},
                               {Op::ShiftRight, Op::ShiftRightBy}};
    for (const auto& pair : pairs) {
        if (pair[0] == op) return pair[1];
    }
    return op;
}

template <class T>
constexpr bool is_complex = one_of<T, Complex<half>, Complex<float>>;

// A number that holds the exact result of one instruction, or one that rounds to the same.
template <class T>
auto widened(T value) {
    if constexpr (is_complex<T>) {
        return std::complex<double>(value.real, value.imag);
    } else {
        return std::conditional_t<std::is_integral_v<T>, Whole, double>(value);
    }
}

template <class T>
T from_scalar(Scalar scalar) {
    if constexpr (one_of<T, half, bfloat16_t, float>) {
        return scalar.real;
    } else {
        return element<T>(reinterpret_cast<const uint8_t*>(&scalar), 0);
    }
}

// Rounding first to odd keeps a second rounding, to 16 bits, right.
inline float rounded_to_odd(double value) {
    const float nearest = value;
    if (nearest == value || value != value) return nearest;
    return bit_cast<float>((bit_cast<uint32_t>(nearest) - (std::abs(nearest) > std::abs(value))) | 1);
}

template <class T, class Number>
T narrowed_to(Number value, bool saturates) {
    if constexpr (is_complex<T>) {
        using Part = decltype(T::real);
        return {narrowed_to<Part>(value.real(), false), narrowed_to<Part>(value.imag(), false)};
    } else if constexpr (std::is_integral_v<T>) {
        using Limits = std::numeric_limits<T>;
        return T(saturates ? std::clamp<Whole>(value, Limits::min(), Limits::max()) : value);
    } else {
        return one_of<T, float> ? T(float(value)) : T(rounded_to_odd(value));
    }
}

template <class Number>
Number times(Number a, Number b) {
    if constexpr (one_of<Number, Whole>) {
        return Whole(static_cast<unsigned __int128>(a) * b);
    } else {
        return a * b;
    }
}

template <class Number>
Number over(Number a, Number b) {
    if constexpr (one_of<Number, Whole>) {
        if (!b) return -1;
    }
    return a / b;
}

// A negative shift counts as a very large one.
inline int shift_of(Whole count) { return count < 0 || count > 64 ? 64 : int(count); }

template <Op op, class Old, class Number>
auto apply([[maybe_unused]] Old old, [[maybe_unused]] Number a, [[maybe_unused]] Number b) {
    if constexpr (op == Op::Add || op == Op::AddRelu) return a + b;
    if constexpr (op == Op::Sub || op == Op::SubRelu) return a - b;
    if constexpr (op == Op::Mul || op == Op::MulCast) return times(a, b);
    if constexpr (op == Op::Div) return over(a, b);
    if constexpr (op == Op::Reciprocal) return over(Number(1), a);
    if constexpr (op == Op::Max) return a > b || a != a ? a : b;
    if constexpr (op == Op::Min) return a < b || a != a ? a : b;
    if constexpr (op == Op::Relu) return relu(a);
    if constexpr (op == Op::Neg) return -a;
    if constexpr (op == Op::Abs && one_of<Number, Whole>) return a < 0 ? -a : a;
    if constexpr (op == Op::Abs && !one_of<Number, Whole>) return std::abs(a);
    if constexpr (op == Op::Fill) return b;
    if constexpr (op == Op::Copy) return a;
    if constexpr (op == Op::Not) return ~a;
    if constexpr (op == Op::And) return a & b;
    if constexpr (op == Op::Or) return a | b;
    if constexpr (op == Op::ShiftLeftBy) return times(a, Whole(1) << shift_of(b));
    if constexpr (op == Op::ShiftRightBy) return a >> shift_of(b);
    if constexpr (op == Op::Prelu) return a < 0 ? a * b : a;
    if constexpr (op == Op::AbsSub) return std::abs(a - b);
    if constexpr (op == Op::ExpSub) return std::exp(float(a - b));
    if constexpr (op == Op::MulAddDst) return times(a, b) + old;
    if constexpr (op == Op::FusedMulAdd || op == Op::MulAddRelu) return times(a, old) + b;
}

bool saturates_integers() { return Core::current()->settings.controls(Settings::kSaturatesIntegersBit); }

constexpr bool may_saturate(Op op) {
    op = of_two_tensors(op);
    return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Abs || op == Op::Neg;
}

template <Op op, class T, class U = T>
void run(uint8_t* target, const uint8_t* first, const uint8_t* second, Scalar scalar, int64_t count) {
    constexpr bool scalar_first = op == Op::SubsFrom || op == Op::DivsInto;
    const bool saturates = one_of<T, U> ? may_saturate(op) && sizeof(T) < 8 && saturates_integers() : true;
    const U constant = from_scalar<U>(scalar);
    for (int64_t index = 0; index < count; ++index) {
        const auto a = widened(traits_of(op).sources > 0 ? element<U>(first, index) : constant);
        const auto b = widened(traits_of(op).sources > 1 ? element<U>(second, index) : constant);
        const auto exact =
            apply<of_two_tensors(op)>(widened(element<T>(target, index)), scalar_first ? b : a, scalar_first ? a : b);
        T result = narrowed_to<T>(exact, saturates);
        if constexpr (op == Op::MulsCast) result = round_to<half>(double(float(exact)), Rounding::Away);
        if constexpr (op == Op::AddRelu || op == Op::SubRelu || op == Op::MulAddRelu) result = relu(result);
        if constexpr (op == Op::ExpSub) result = result < std::numeric_limits<float>::min() ? 0 : result;
        std::memcpy(target + index * sizeof result, &result, sizeof result);
    }
}

template <class Bits>
void flush_subnormals(uint8_t* target, const uint8_t* source, int64_t count) {
    constexpr Bits exponent = sizeof(Bits) == 2 ? 0x7c00 : 0x7f800000, sign = Bits(1) << (8 * sizeof(Bits) - 1);
    for (int64_t index = 0; index < count; ++index) {
        const Bits bits = element<Bits>(source, index), kept = bits & exponent ? bits : bits & sign;
        std::memcpy(target + index * sizeof kept, &kept, sizeof kept);
    }
}

// The routine of Atlas A2, with subnormal sources and results taken as 0.
template <Op op, class T>
void run_without_subnormals(uint8_t* target, const uint8_t* first, const uint8_t* second, Scalar, int64_t count) {
    constexpr auto flush = flush_subnormals<std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>>;
    constexpr int64_t kAtOnce = 256;
    const simd::Elementwise routine = traits_of(op).routine == Routine::Simd
                                          ? simd::routines().elementwise(op, type_of<T>())
                                          : plain_routine(op, type_of<T>(), type_of<T>());
    uint8_t a[kAtOnce * sizeof(T)], b[kAtOnce * sizeof(T)];
    for (int64_t done = 0; done < count; done += kAtOnce) {
        const int64_t now = std::min(kAtOnce, count - done), offset = done * sizeof(T);
        flush(a, first + offset, now);
        if (op == Op::Div) flush(b, second + offset, now);
        routine(a, a, op == Op::Div ? b : a, {}, now);
        flush(target + offset, a, now);
    }
}

// The routine for whichever of these types it is, if it is one.
template <Op op, class... Types>
simd::Elementwise among(Type type) {
    simd::Elementwise found = nullptr;
    ((found = type == type_of<Types>() ? run<op, Types> : found), ...);
    return found;
}

template <Op op, class... More>
simd::Elementwise of_integers(Type type) {
    return among<op, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, More...>(type);
}

template <Op op>
simd::Elementwise of_bits(Type type) {
    return size_of(type) == 1 ? run<op, uint8_t> : size_of(type) == 8 ? run<op, uint64_t> : nullptr;
}

template <Op op>
simd::Elementwise narrowing(Type target, Type source) {
    if (source != Type::I64 || target == source) return among<op, int64_t, uint64_t>(source);
    return target == Type::F32 ? run<op, float, int64_t> : run<op, int32_t, int64_t>;
}

template <Op op, class... Types>
simd::Elementwise fused(Type target, Type source) {
    return target == source ? among<op, half, float, int64_t, uint64_t, Types...>(source) : run<op, float, half>;
}

template <Op op>
simd::Elementwise approximate(Type type, Scalar scalar) {
    if (!scalar.flushes_subnormals) return nullptr;
    return type == Type::F16 ? run_without_subnormals<op, half> : run_without_subnormals<op, float>;
}

}  // namespace

simd::Elementwise wide_routine(Op op, Type target, Type source, Scalar scalar, const Settings& settings) {
    using C32 = Complex<half>;
    using C64 = Complex<float>;
    const bool real = source == Type::F32 || source == Type::F16;
    const bool wraps =
        (source == Type::I16 || source == Type::I32) && !settings.controls(Settings::kSaturatesIntegersBit);
#define MHCLAB_CASE(name, ...)       \
    case Op::name: {                 \
        constexpr Op kOp = Op::name; \
        return __VA_ARGS__;          \
    }
#define MHCLAB_WIDER(name, ...) MHCLAB_CASE(name, wraps ? nullptr : of_integers<kOp, __VA_ARGS__>(source))
    switch (op) {
        MHCLAB_WIDER(Add, C32, C64)
        MHCLAB_WIDER(Sub, C32, C64)
        MHCLAB_WIDER(Mul, C32, C64)
        MHCLAB_WIDER(Adds, C32, C64)
        MHCLAB_WIDER(Muls, C32, C64)
        MHCLAB_CASE(Max, wraps ? nullptr : of_integers<kOp>(source))
        MHCLAB_CASE(Min, wraps ? nullptr : of_integers<kOp>(source))
        MHCLAB_CASE(Maxs, wraps ? nullptr : of_integers<kOp>(source))
        MHCLAB_CASE(Mins, wraps ? nullptr : of_integers<kOp>(source))
        MHCLAB_CASE(Subs, among<kOp, half, bfloat16_t, float, int16_t, int32_t, int64_t, uint64_t, C32, C64>(source))
        MHCLAB_CASE(SubsFrom,
                    among<kOp, half, bfloat16_t, float, int16_t, int32_t, int64_t, uint64_t, C32, C64>(source))
        MHCLAB_CASE(Divs, among<kOp, half, float, int64_t, uint64_t, C32, C64>(source))
        MHCLAB_CASE(DivsInto, among<kOp, half, float, int64_t, uint64_t, C32, C64>(source))
        MHCLAB_CASE(Div, real ? approximate<kOp>(source, scalar) : of_integers<kOp, C32, C64>(source))
        MHCLAB_CASE(Reciprocal, real ? approximate<kOp>(source, scalar) : among<kOp, int64_t, uint64_t>(source))
        MHCLAB_CASE(Exp, approximate<kOp>(source, scalar))
        MHCLAB_CASE(Ln, approximate<kOp>(source, scalar))
        MHCLAB_CASE(Sqrt, approximate<kOp>(source, scalar))
        MHCLAB_CASE(Rsqrt, approximate<kOp>(source, scalar))
        MHCLAB_CASE(Relu, among<kOp, int64_t>(source))
        MHCLAB_CASE(Neg, among<kOp, half, float, int8_t, int16_t, int32_t, int64_t>(source))
        MHCLAB_CASE(Abs, source == Type::C32   ? run<kOp, half, C32>
                         : source == Type::C64 ? run<kOp, float, C64>
                                               : among<kOp, int8_t, int16_t, int32_t, int64_t>(source))
        MHCLAB_CASE(Fill, of_bits<kOp>(target))
        MHCLAB_CASE(Copy, of_bits<kOp>(target))
        MHCLAB_CASE(Not, of_bits<kOp>(target))
        MHCLAB_CASE(And, of_bits<kOp>(target))
        MHCLAB_CASE(Or, of_bits<kOp>(target))
        MHCLAB_CASE(Ands, size_of(target) == 2 ? run<kOp, uint16_t> : run<kOp, uint64_t>)
        MHCLAB_CASE(Ors, size_of(target) == 2 ? run<kOp, uint16_t> : run<kOp, uint64_t>)
        MHCLAB_CASE(ShiftLeft, of_integers<kOp>(source))
        MHCLAB_CASE(ShiftRight, of_integers<kOp>(source))
        MHCLAB_CASE(ShiftLeftBy, of_integers<kOp>(source))
        MHCLAB_CASE(ShiftRightBy, of_integers<kOp>(source))
        MHCLAB_CASE(AddRelu, narrowing<kOp>(target, source))
        MHCLAB_CASE(SubRelu, narrowing<kOp>(target, source))
        MHCLAB_CASE(MulCast, narrowing<kOp>(target, source))
        MHCLAB_CASE(Axpy, fused<kOp, bfloat16_t>(target, source))
        MHCLAB_CASE(MulAddDst, fused<kOp>(target, source))
        MHCLAB_CASE(FusedMulAdd, fused<kOp, bfloat16_t>(target, source))
        MHCLAB_CASE(MulAddRelu, fused<kOp>(target, source))
        MHCLAB_CASE(Prelu, among<kOp, half, float>(source))
        MHCLAB_CASE(AbsSub, among<kOp, half, float>(source))
        MHCLAB_CASE(ExpSub, source == Type::F16 ? run<kOp, float, half> : run<kOp, float>)
        MHCLAB_CASE(MulsCast, run<kOp, half, float>)
        default:
            return nullptr;
    }
#undef MHCLAB_WIDER
#undef MHCLAB_CASE
}

void multiply_long(const Call& call, const Extent& extent, const Operand& low, const Operand& high,
                   const Operand& first, const Operand& second) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, low.at) || extent.empty()) return;
    constexpr int kItem = 4;
    const VectorLoop loop(core, call, extent, kItem);
    const auto a = loop.check_access(first, Access::Read), b = loop.check_access(second, Access::Read);
    const VectorLoop::Elements halves[] = {loop.check_access(low, Access::Carry),
                                           loop.check_access(high, Access::Carry)};
    loop.time(Op::Mull, low, first, second);
    if (!core.job->moves_data) return;
    loop.each([&](int64_t repeat, int64_t lane) {
        const auto factor = [&](const uint8_t* at) { return uint64_t(int64_t(number_at(at, first.type))); };
        uint64_t product = factor(a(repeat, lane)) * factor(b(repeat, lane));
        const Tag tag = std::max(tag_of(core, a(repeat, lane), kItem), tag_of(core, b(repeat, lane), kItem));
        for (const VectorLoop::Elements& to : halves) {
            std::memcpy(to(repeat, lane), &product, kItem);
            if (core.checker) std::memset(core.tags(to(repeat, lane)), tag, kItem);
            product >>= 8 * kItem;
        }
    });
}

}  // namespace mhclab
