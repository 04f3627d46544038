// Trees of adjacent pairs, from which every reduction is made.
#include "lanes.h"

namespace mhclab::simd::MHCLAB_ISA {
namespace {

// Combines the eight pairs of sixteen elements.
template <Op op, class T>
inline Reals pairs(Reals low, Reals high) {
#ifdef __AVX2__
    const auto in_order = [](__m256 mixed) { return Reals(_mm256_permute4x64_pd(__m256d(mixed), 0xd8)); };
    const Reals a = _mm256_shuffle_ps(low, high, 0x88), b = _mm256_shuffle_ps(low, high, 0xdd);
#else
    const auto in_order = [](Reals values) { return values; };
    const Reals a{low[0], low[2], low[4], low[6], high[0], high[2], high[4], high[6]};
    const Reals b{low[1], low[3], low[5], low[7], high[1], high[3], high[5], high[7]};
#endif
    if constexpr (op == Op::Max) return in_order((a > b) | (a != a) ? a : b);
    if constexpr (op == Op::Min) return in_order((a < b) | (a != a) ? a : b);
    T rounded[kLanes];
    store<T>(rounded, in_order(a + b));
    return load<T>(rounded);
}

// Eight results, each of `group` adjacent elements.
template <Op op, class T, int group>
inline Reals tree(const uint8_t* from) {
    if constexpr (group == 1) {
        return load<T>(from);
    } else {
        return pairs<op, T>(tree<op, T, group / 2>(from),
                            tree<op, T, group / 2>(from + group * kLanes / 2 * sizeof(T)));
    }
}

template <Op op, class T, int group>
void fold_groups(uint8_t* target, const uint8_t* source, int64_t repeats) {
    for (const uint8_t* end = source + repeats * kRepeatBytes; source < end; source += group * kLanes * sizeof(T)) {
        store<T>(target, tree<op, T, group>(source));
        target += kLanes * sizeof(T);
    }
}

template <Op op, class T>
void fold_as(Group group, uint8_t* target, const uint8_t* source, int64_t repeats) {
    constexpr int in_block = kBlockBytes / sizeof(T);
    if (group == Group::Pair) return fold_groups<op, T, 2>(target, source, repeats);
    if (group == Group::Block) return fold_groups<op, T, in_block>(target, source, repeats);
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        Reals values = tree<op, T, in_block>(source + repeat * kRepeatBytes);
        for (int left = kLanes; left > 1; left /= 2) values = pairs<op, T>(values, values);
        T results[kLanes];
        store<T>(results, values);
        write(target + repeat * sizeof(T), results[0]);
    }
}

}  // namespace

void fold(Op op, Type type, Group group, uint8_t* target, const uint8_t* source, int64_t repeats) {
    const auto routine = type == Type::F32 ? (op == Op::Add   ? fold_as<Op::Add, float>
                                              : op == Op::Max ? fold_as<Op::Max, float>
                                                              : fold_as<Op::Min, float>)
                                           : (op == Op::Add   ? fold_as<Op::Add, half>
                                              : op == Op::Max ? fold_as<Op::Max, half>
                                                              : fold_as<Op::Min, half>);
    routine(group, target, source, repeats);
}

}  // namespace mhclab::simd::MHCLAB_ISA
