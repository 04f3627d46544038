// Functions of eight floats.
#pragma once

#include "lanes.h"

namespace mhclab::simd::MHCLAB_ISA {

constexpr float kInfinity = __builtin_inff();

inline Reals all(float value) { return value - Reals{}; }
inline Reals magnitude(Reals x) { return Reals(Words(x) & 0x7fffffff); }
inline Words sign_bit(Reals x) { return Words(x) & 0x80000000; }
inline Reals with_sign_of(Reals size, Reals x) { return Reals(Words(size) | sign_bit(x)); }

// The power of two at or below the magnitude. It is 0 for a subnormal, and infinite for NaN.
inline Reals leading_power(Reals x) { return Reals(Words(x) & 0x7f800000); }

// e^x = 2^n · e^r with |r| ≤ ln(2)/2, by the series to r^7: within two units in the last place.
inline Reals exponential(Reals x) {
    x = x < -104.0f ? Reals{} - 104.0f : x;
    x = x > 89.0f ? Reals{} + 89.0f : x;
    constexpr float kToWhole = 0x1.8p23f;
    const Reals shifted = x * 1.44269504f + kToWhole, n = shifted - kToWhole;
    const Reals r = x - n * 0.693359375f + n * 2.12194440e-4f, r2 = r * r;
    const Reals tail =
        (r * (1 / 6.f) + 0.5f) + r2 * ((r * (1 / 120.f) + 1 / 24.f) + r2 * (r * (1 / 5040.f) + 1 / 720.f));
    const Wholes exponent = Wholes(Words(shifted) - 0x4b400000), first = exponent >> 1;
    return (1.0f + (r + r2 * tail)) * Reals(Words(first + 127) << 23) * Reals(Words(exponent - first + 127) << 23);
}

// The natural logarithm times a factor, rounded once. With x = 2^n · m and m near 1, ln(m) = 2 atanh((m - 1) / (m +
// 1)).
inline Reals logarithm(Reals x, double factor) {
    using Doubles = double __attribute__((vector_size(64)));
    constexpr int32_t kRootOfHalf = 0x3f3504f3;
    const Wholes subnormal = x < 0x1p-126f;
    const Wholes shifted = Wholes(Words(subnormal ? x * 0x1p24f : x) - kRootOfHalf);
    const Doubles n = __builtin_convertvector((shifted >> 23) - (subnormal & 24), Doubles);
    const Doubles m = __builtin_convertvector(Reals((shifted & 0x7fffff) + kRootOfHalf), Doubles);
    const Doubles s = (m - 1) / (m + 1), s2 = s * s;
    const Doubles series = 2 + s2 * (2. / 3 + s2 * (2. / 5 + s2 * (2. / 7 + s2 * (2. / 9 + s2 * (2. / 11)))));
    const Reals result = __builtin_convertvector((n * 0.6931471805599453 + s * series) * factor, Reals);
    const Reals of_others = x == 0 ? all(-kInfinity) : x < 0 ? all(__builtin_nanf("")) : x;
    return ((x > 0) & (x < kInfinity)) ? result : of_others;
}

inline Reals square_root(Reals x) {
#ifdef __AVX2__
    return _mm256_sqrt_ps(x);
#else
    for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
    return x;
#endif
}

// a · b + c, rounded once.
inline Reals fused(Reals a, Reals b, Reals c) {
#ifdef __AVX2__
    return _mm256_fmadd_ps(a, b, c);
#else
    for (int lane = 0; lane < kLanes; ++lane) c[lane] = __builtin_fmaf(a[lane], b[lane], c[lane]);
    return c;
#endif
}

// a · b + c, where the product is exact as a double. A result that is not exact gets an odd last bit, so that a
// second rounding, to fewer bits, gives what one rounding would.
inline Reals fused_to_odd(Reals a, Reals b, Reals c) {
    using Doubles = double __attribute__((vector_size(64)));
    const auto wide = [](Reals x) { return __builtin_convertvector(x, Doubles); };
    const Doubles product = wide(a) * wide(b), addend = wide(c), sum = product + addend;
    const Doubles of_addend = sum - product, lost_in_sum = (product - (sum - of_addend)) + (addend - of_addend);
    const Reals nearest = __builtin_convertvector(sum, Reals);
    const Reals lost = __builtin_convertvector(((sum - wide(nearest)) + lost_in_sum) * 0x1p120, Reals);
    const Wholes inexact = (magnitude(lost) > 0) & (magnitude(nearest) < kInfinity);
    const Wholes too_large = inexact & (Wholes(sign_bit(lost) ^ sign_bit(nearest)) >> 31);
    return Reals((Wholes(nearest) + too_large) | (inexact & 1));
}

// As IEEE 754's maximum and minimum: NaN wins, and -0 is below +0.
inline Reals maximum(Reals a, Reals b) { return a == b ? Reals(Words(a) & Words(b)) : ((a > b) | (a != a)) ? a : b; }
inline Reals minimum(Reals a, Reals b) { return a == b ? Reals(Words(a) | Words(b)) : ((a < b) | (a != a)) ? a : b; }

}  // namespace mhclab::simd::MHCLAB_ISA
