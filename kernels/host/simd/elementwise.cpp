// Element-by-element arithmetic. half is computed in float and rounded once, which gives the same bits.
#include <utility>

#include "functions.h"

namespace mhclab::simd::MHCLAB_ISA {
namespace {

// Integers wrap, as on the chip.
template <class V>
using Wrapping = std::conditional_t<one_of<V, Reals>, Reals, Words>;

template <Op op, class V>
inline V apply(V a, V b) {
    using W = Wrapping<V>;
    if constexpr (op == Op::Add || op == Op::Adds) return V(W(a) + W(b));
    if constexpr (op == Op::Sub) return V(W(a) - W(b));
    if constexpr (op == Op::Mul || op == Op::Muls) return V(W(a) * W(b));
    if constexpr (op == Op::Div) return V(Reals(a) / Reals(b));
    if constexpr (op == Op::Max || op == Op::Maxs || op == Op::Relu) return (a > b) | (a != a) ? a : b;
    if constexpr (op == Op::Min || op == Op::Mins) return (a < b) | (a != a) ? a : b;
    if constexpr (op == Op::Abs) return V(Words(a) & 0x7fffffff);
    if constexpr (op == Op::Exp) return V(exponential(Reals(a)));
    if constexpr (op == Op::Fill) return b;
}

// Runs `step` on eight elements at a time. The last few go through a copy, so that nothing past them is touched.
template <class Target, class Source, int sources, class Step>
inline void sweep(uint8_t* target, const uint8_t* first, const uint8_t* second, int64_t count, Step step) {
    const auto at = [](const uint8_t* start, int64_t index, bool used) {
        return used ? start + index * sizeof(Source) : nullptr;
    };
    const int64_t whole = count & -kLanes;
#pragma GCC unroll 4
    for (int64_t index = 0; index < whole; index += kLanes) {
        step(target + index * sizeof(Target), at(first, index, sources > 0), at(second, index, sources > 1));
    }
    if (const int64_t left = count - whole) {
        uint8_t a[sizeof(Reals)] = {}, b[sizeof(Reals)] = {}, result[sizeof(Reals)];
        if constexpr (sources > 0) __builtin_memcpy(a, at(first, whole, true), left * sizeof(Source));
        if constexpr (sources > 1) __builtin_memcpy(b, at(second, whole, true), left * sizeof(Source));
        step(result, a, b);
        __builtin_memcpy(target + whole * sizeof(Target), result, left * sizeof(Target));
    }
}

template <Op op, class T>
void run(uint8_t* target, const uint8_t* first, const uint8_t* second, Scalar scalar, int64_t count) {
    constexpr int sources = traits_of(op).sources;
    using V = decltype(load<T>(nullptr));
    const V constant = V(Wholes{} + scalar.whole);  // the same bits, whichever member was set
    sweep<T, T, sources>(target, first, second, count, [=](uint8_t* to, const uint8_t* a, const uint8_t* b) {
        store<T>(to, apply<op>(sources > 0 ? load<T>(a) : V{}, sources > 1 ? load<T>(b) : constant));
    });
}

template <class Target, class Source>
void convert(uint8_t* target, const uint8_t* source, const uint8_t*, Scalar, int64_t count) {
    sweep<Target, Source, 1>(target, source, nullptr, count, [](uint8_t* to, const uint8_t* from, const uint8_t*) {
        store<Target>(to, __builtin_convertvector(load<Source>(from), Reals));
    });
}

// Setting the last bit moves a tie away from zero, and no other value across one.
void narrow_away(uint8_t* target, const uint8_t* source, const uint8_t*, Scalar, int64_t count) {
    sweep<half, float, 1>(target, source, nullptr, count, [](uint8_t* to, const uint8_t* from, const uint8_t*) {
        const Wholes bits = read<Wholes>(from);
        store<half>(to, Reals(bits | (((bits & 0x7fffffff) != 0x7f800000) & 1)));
    });
}

template <Op op, class T>
constexpr Elementwise routine_if_simd() {
    if constexpr (traits_of(op).routine == Routine::Simd) return run<op, T>;
    return nullptr;
}

template <class T, size_t... ops>
Elementwise pick(Op op, std::index_sequence<ops...>) {
    static constexpr Elementwise routines[] = {routine_if_simd<Op(ops), T>()...};
    return routines[int(op)];
}

}  // namespace

Elementwise elementwise(Op op, Type type) {
    constexpr std::make_index_sequence<kOps> ops;
    if (type == Type::F32) return pick<float>(op, ops);
    if (type == Type::F16) return pick<half>(op, ops);
    if (type == Type::BF16 && op != Op::Fill) return pick<bfloat16_t>(op, ops);
    return size_of(type) == 4 ? pick<int32_t>(op, ops) : pick<int16_t>(op, ops);
}

Elementwise cast(Type target, Type source, Rounding mode) {
    if (source == Type::F32 && target == Type::F16 && mode == Rounding::Away) return narrow_away;
    if (!ties_to_even(mode)) return nullptr;
    if (source == Type::F32 && target == Type::F16) return convert<half, float>;
    if (source == Type::F32 && target == Type::BF16) return convert<bfloat16_t, float>;
    if (source == Type::F16 && target == Type::F32) return convert<float, half>;
    if (source == Type::BF16 && target == Type::F32) return convert<float, bfloat16_t>;
    return source == Type::I32 && target == Type::F32 ? convert<float, int32_t> : nullptr;
}

}  // namespace mhclab::simd::MHCLAB_ISA
