// The cube's sums for floats, 8-bit floats and integers, which runtime/products.cpp has widened.
#include "lanes.h"

namespace mhclab::simd::MHCLAB_ISA {
namespace {

constexpr int kSide = 16;

template <int rows, class Lanes, class Sum>
inline void add_rows(const Strip<Sum>& strip, int64_t top) {
    Sum* const first = strip.sums + top * kSide;
    Lanes sums[2 * rows];
#pragma GCC unroll 8
    for (int half = 0; half < 2 * rows; ++half) sums[half] = read<Lanes>(first + half * kLanes);
    for (int64_t k = 0; k < strip.depth; ++k) {
#pragma GCC unroll 8
        for (int half = 0; half < 2 * rows; ++half) {
            sums[half] += strip.left[(top + half / 2) * strip.left_pitch + k] *
                          read<Lanes>(strip.right + k * kSide + half % 2 * kLanes);
        }
    }
#pragma GCC unroll 8
    for (int half = 0; half < 2 * rows; ++half) write(first + half * kLanes, sums[half]);
}

template <class Lanes, class Sum>
void add_strip(const Strip<Sum>& strip) {
    int64_t top = 0;
    for (; top + 4 <= strip.rows; top += 4) add_rows<4, Lanes>(strip, top);
    for (; top < strip.rows; ++top) add_rows<1, Lanes>(strip, top);
}

}  // namespace

void add_float_strip(const Strip<float>& strip) { add_strip<Reals>(strip); }
void add_integer_strip(const Strip<uint32_t>& strip) { add_strip<Words>(strip); }

}  // namespace mhclab::simd::MHCLAB_ISA
