// The formulas of the register instructions, and their masks. half and bfloat16 are computed in float.
#include <utility>

#include "functions.h"
#include "register_routines.h"

namespace mhclab::simd::MHCLAB_ISA {

void convert_register(const Conversion&, uint8_t* result, const uint8_t* source);

namespace {

using F = Formula;
constexpr int kVectorBytes = sizeof(Words);
using Longs = uint64_t __attribute__((vector_size(kVectorBytes)));

// What a formula of floats must know about the type that its result will have.
struct Precision {
    float least;  // anything smaller counts as 0
    bool narrow;
};
using Routine = void (*)(uint8_t* result, const LaneSources&, Precision);

template <Formula formula>
inline Reals of_reals(Reals a, Reals b, Reals old, Precision precision) {
    const auto flushed = [&](Reals x) { return magnitude(x) < precision.least ? Reals(sign_bit(x)) : x; };
    const auto multiply_add = [&](Reals x, Reals y, Reals z) {
        return precision.narrow ? fused_to_odd(x, y, z) : fused(x, y, z);
    };
    if constexpr (formula == F::Add) return a + b;
    if constexpr (formula == F::Sub) return a - b;
    if constexpr (formula == F::Mul) return a * b;
    if constexpr (formula == F::Div) return flushed(flushed(a) / flushed(b));
    if constexpr (formula == F::Max) return maximum(a, b);
    if constexpr (formula == F::Min) return minimum(a, b);
    if constexpr (formula == F::Abs) return magnitude(a);
    if constexpr (formula == F::Neg) return -a;
    if constexpr (formula == F::AbsSub) return magnitude(a - b);
    if constexpr (formula == F::Prelu) return Wholes(a) < 0 ? a * b : a;
    if constexpr (formula == F::Exp) return flushed(exponential(a));
    if constexpr (formula == F::ExpSub) return flushed(exponential(a - b));
    if constexpr (formula == F::Sqrt) return square_root(flushed(a));
    if constexpr (formula == F::Ln) return logarithm(flushed(a), 1);
    if constexpr (formula == F::Log2) return logarithm(flushed(a), 1.4426950408889634);
    if constexpr (formula == F::Log10) return logarithm(flushed(a), 0.4342944819032518);
    if constexpr (formula == F::MulAddTarget) return multiply_add(a, b, old);
    if constexpr (formula == F::MulTargetAdd) return multiply_add(old, a, b);
    if constexpr (formula == F::Less) return Reals(Words(a < b) << 31);
    if constexpr (formula == F::LessOrEqual) return Reals(Words(a <= b) << 31);
    if constexpr (formula == F::Equal) return Reals(Words(a == b) << 31);
}

template <Formula formula>
void run_reals(uint8_t* result, const LaneSources& from, Precision precision) {
    const auto [first, second, old] = from;
#pragma GCC unroll 2
    for (int at = 0; at < kRegisterBytes; at += kVectorBytes) {
        const Reals a = read<Reals>(first + at), b = read<Reals>(second + at);
        write(result + at, of_reals<formula>(a, b, read<Reals>(old + at), precision));
    }
}

// The vendor leaves a negative count undefined. Its own library relies on a shift the other way.
template <class T>
inline T shifted_left(T value, int32_t count) {
    constexpr int32_t bits = 8 * sizeof(T);
    const T to_left = count < bits ? T(std::make_unsigned_t<T>(value) << (count & (bits - 1))) : T(0);
    const T to_right = count > -bits ? T(value >> (-uint32_t(count) & (bits - 1))) : T(value >> (bits - 1) >> 1);
    return count >= 0 ? to_left : to_right;
}

// Results wrap. A division by 0 sets every bit, as the vendor's division of 64-bit integers does.
template <Formula formula, class T>
inline T of_integers(T a, T b, T old) {
    using Wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    const auto absolute = [](T x) { return std::make_signed_t<T>(x) < 0 ? -Wrapping(x) : Wrapping(x); };
    [[maybe_unused]] const int32_t count = std::make_signed_t<T>(b);
    if constexpr (formula == F::Add) return Wrapping(a) + Wrapping(b);
    if constexpr (formula == F::Sub) return Wrapping(a) - Wrapping(b);
    if constexpr (formula == F::Mul) return Wrapping(a) * Wrapping(b);
    if constexpr (formula == F::Div) return !b ? T(-1) : std::is_signed_v<T> && b == T(-1) ? T(-Wrapping(a)) : T(a / b);
    if constexpr (formula == F::Max) return a > b ? a : b;
    if constexpr (formula == F::Min) return a < b ? a : b;
    if constexpr (formula == F::Abs) return absolute(a);
    if constexpr (formula == F::Neg) return -Wrapping(a);
    if constexpr (formula == F::AbsSub) return absolute(Wrapping(a) - Wrapping(b));
    if constexpr (formula == F::And) return a & b;
    if constexpr (formula == F::Or) return a | b;
    if constexpr (formula == F::Xor) return a ^ b;
    if constexpr (formula == F::ShiftLeft) return shifted_left(a, count);
    if constexpr (formula == F::ShiftRight) return shifted_left(a, -uint32_t(count));
    if constexpr (formula == F::MulHigh) return uint64_t(a) * uint64_t(b) >> 32;
    if constexpr (formula == F::MulAddTarget) return Wrapping(a) * Wrapping(b) + Wrapping(old);
    if constexpr (formula == F::Less) return -T(a < b);
    if constexpr (formula == F::LessOrEqual) return -T(a <= b);
    if constexpr (formula == F::Equal) return -T(a == b);
}

// The compiler makes this loop SIMD.
template <Formula formula, class T>
void run_integers(uint8_t* __restrict result, const LaneSources& from, Precision) {
    const auto [first, second, old] = from;
#pragma GCC unroll 1
    for (int at = 0; at < kRegisterBytes; at += sizeof(T))
        write(result + at, of_integers<formula>(read<T>(first + at), read<T>(second + at), read<T>(old + at)));
}

template <Formula formula, class T>
constexpr Routine routine_for() {
    constexpr bool of_floats_only = (formula >= F::Prelu && formula <= F::Log10) || formula == F::MulTargetAdd;
    constexpr bool of_integers_only = formula >= F::And && formula <= F::MulHigh;
    constexpr bool ignores_sign = formula <= F::Mul || (formula >= F::Abs && formula <= F::Xor) ||
                                  formula == F::MulAddTarget || formula == F::Equal;
    if constexpr (one_of<T, float> ? of_integers_only : of_floats_only || (formula == F::MulHigh && sizeof(T) != 4)) {
        return nullptr;
    } else if constexpr (one_of<T, float>) {
        return run_reals<formula>;
    } else {
        return run_integers<formula, std::conditional_t<ignores_sign, std::make_unsigned_t<T>, T>>;
    }
}

template <class T, class = std::make_index_sequence<kFormulas>>
struct RoutinesOf;
template <class T, size_t... formulas>
struct RoutinesOf<T, std::index_sequence<formulas...>> {
    static constexpr Routine all[] = {routine_for<Formula(formulas), T>()...};
};

// Each half of the register becomes a whole one of floats.
template <class T>
void run_in_floats(Formula formula, float least, uint8_t* result, const LaneSources& from) {
    constexpr int kVectors = kRegisterBytes / kVectorBytes, kNarrowBytes = kLanes * sizeof(T);
    for (int start = 0; start < kRegisterBytes; start += kRegisterBytes / 2) {
        Reals first[kVectors], second[kVectors], old[kVectors], results[kVectors];
        const auto widened = [&](Reals* to, const uint8_t* source) {
#pragma GCC unroll 2
            for (int index = 0; index < kVectors; ++index) to[index] = load<T>(source + start + index * kNarrowBytes);
            return reinterpret_cast<const uint8_t*>(to);
        };
        LaneSources wide{widened(first, from.first), widened(second, from.second), nullptr};
        wide.old_target = reads_target(formula) ? widened(old, from.old_target) : wide.first;
        RoutinesOf<float>::all[int(formula)](reinterpret_cast<uint8_t*>(results), wide, {least, true});
#pragma GCC unroll 2
        for (int index = 0; index < kVectors; ++index) store<T>(result + start + index * kNarrowBytes, results[index]);
    }
}

void compute(Formula formula, Type type, bool flushes, uint8_t* result, const LaneSources& from) {
    static constexpr const Routine* kOfIntegers[] = {
        RoutinesOf<int8_t>::all,  RoutinesOf<uint8_t>::all,  RoutinesOf<int16_t>::all, RoutinesOf<uint16_t>::all,
        RoutinesOf<int32_t>::all, RoutinesOf<uint32_t>::all, RoutinesOf<int64_t>::all, RoutinesOf<uint64_t>::all};
    if (type == Type::F16) return run_in_floats<half>(formula, flushes ? 0x1p-14f : 0, result, from);
    if (type == Type::BF16) return run_in_floats<bfloat16_t>(formula, 0, result, from);
    const Routine* const routines = type == Type::F32 ? RoutinesOf<float>::all : kOfIntegers[int(type) - int(Type::I8)];
    routines[int(formula)](result, from, {flushes ? 0x1p-126f : 0, false});
}

// Each bit fills a byte.
inline Words bytes_of_bits(uint32_t bits) {
#ifdef __AVX2__
    constexpr long long kEachByte = 0x0101010101010101;
    const __m256i places = _mm256_set1_epi64x(0x8040201008040201);
    const __m256i order = _mm256_setr_epi64x(0, kEachByte, 2 * kEachByte, 3 * kEachByte);
    return Words(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(_mm256_set1_epi32(bits), order) & places, places));
#else
    Words bytes;
    for (int lane = 0; lane < kLanes; ++lane) bytes[lane] = ((bits >> 4 * lane & 15) * 0x204081 & 0x01010101) * 0xff;
    return bytes;
#endif
}

void blend(uint8_t* target, const uint8_t* on, const uint8_t* off, const uint64_t* mask, int lane_bytes) {
    static constexpr uint8_t kZeros[kRegisterBytes] = {};
    static constexpr uint64_t kLaneBits[] = {0, lane_bits(1), lane_bits(2), 0, lane_bits(4), 0, 0, 0, lane_bits(8)};
    if (!off) off = kZeros;
    for (int at = 0; at < kRegisterBytes; at += kVectorBytes) {
        const uint32_t lanes = (mask[at / 64] & kLaneBits[lane_bytes]) >> at % 64;
        const Words chosen = bytes_of_bits((lanes << lane_bytes) - lanes);
        write(target + at, (read<Words>(on + at) & chosen) | (read<Words>(off + at) & ~chosen));
    }
}

void top_bits(uint64_t* mask, const uint8_t* bytes) {
    auto* const packed = reinterpret_cast<uint8_t*>(mask);
#ifdef __AVX2__
    for (int at = 0; at < kRegisterBytes; at += kVectorBytes)
        write(packed + at / 8, _mm256_movemask_epi8(read<__m256i>(bytes + at)));
#else
    for (int at = 0; at < kRegisterBytes; at += 8)
        packed[at / 8] = (read<uint64_t>(bytes + at) & 0x8080808080808080) * 0x0002040810204081 >> 56;
#endif
}

void copy(uint8_t* target, const uint8_t* source) {
#pragma GCC unroll 8
    for (int at = 0; at < kRegisterBytes; at += kVectorBytes) write(target + at, read<Words>(source + at));
}

void repeat(uint8_t* result, uint64_t word) {
    for (int at = 0; at < kRegisterBytes; at += kVectorBytes) write(result + at, Longs{} + word);
}

bool all_zero(const uint8_t* bytes) {
    Longs found{};
    for (int at = 0; at < kRegisterBytes; at += kVectorBytes) found |= read<Longs>(bytes + at);
    return !(found[0] | found[1] | found[2] | found[3]);
}

}  // namespace

extern const RegisterRoutines register_table = {compute, convert_register, blend, top_bits, copy, repeat, all_zero};

}  // namespace mhclab::simd::MHCLAB_ISA
