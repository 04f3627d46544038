// The cube's arithmetic. Products of 16-bit numbers are exact in float, so fusing them with the sum changes nothing,
// and this file alone is built with fused multiply-adds.
#include "lanes.h"

namespace mhclab::simd::MHCLAB_ISA {
namespace {

constexpr int kSide = 16, kRowBytes = 32;
constexpr int kDepth = 64, kHeight = 96;  // A is widened in panels of this size, which stay in the first-level cache

// C[rows][16] += A[rows][depth] · B[depth][16], all in registers.
template <int rows>
inline void update(float* c, const float* a, const float* b, int depth, bool accumulate) {
    Reals sums[rows][2];
#pragma GCC unroll 6
    for (int row = 0; row < rows; ++row) {
        sums[row][0] = accumulate ? read<Reals>(c + row * kSide) : Reals{};
        sums[row][1] = accumulate ? read<Reals>(c + row * kSide + kLanes) : Reals{};
    }
#pragma GCC unroll 4
    for (int k = 0; k < depth; ++k) {
        const Reals left = read<Reals>(b + k * kSide), right = read<Reals>(b + k * kSide + kLanes);
#pragma GCC unroll 6
        for (int row = 0; row < rows; ++row) {
            sums[row][0] += a[row * kDepth + k] * left;
            sums[row][1] += a[row * kDepth + k] * right;
        }
    }
#pragma GCC unroll 6
    for (int row = 0; row < rows; ++row) {
        write(c + row * kSide, sums[row][0]);
        write(c + row * kSide + kLanes, sums[row][1]);
    }
}

template <class T>
inline void widen_row(float* to, const uint8_t* from) {
    write(to, load<T>(from));
    write(to + kLanes, load<T>(from + kRowBytes / 2));
}

// B is Zn, and C is Nz.
template <class T>
void multiply_as(float* c, const uint8_t* a, const uint8_t* b, const Product& p) {
    const int k_fractals = (p.k + kSide - 1) / kSide, n_fractals = (p.n + kSide - 1) / kSide;
    const int c_rows = (p.m + kSide - 1) / kSide * kSide;
    // From one of A's fractals to the next below it, and to the next along k.
    const bool nz = p.a_layout == LeftLayout::NZ;
    const int a_down = nz ? kFractalBytes : k_fractals * kFractalBytes;
    const int a_step = nz ? c_rows * kRowBytes : p.a_layout == LeftLayout::Row ? kRowBytes : kFractalBytes;
    const int height = p.m <= kHeight * 4 / 3 ? p.m : kHeight;
    alignas(64) float a_panel[kHeight * 4 / 3 * kDepth], b_panel[kDepth * kSide];
    for (int first_k = 0; first_k < p.k; first_k += kDepth) {
        const int depth = p.k - first_k < kDepth ? p.k - first_k : kDepth, fractals = (depth + kSide - 1) / kSide;
        const bool accumulate = p.accumulate || first_k;
        for (int top = 0; top < p.m; top += height) {
            const int rows = p.m - top < height ? p.m - top : height;
            for (int row = 0; row < rows; ++row) {
                const int at = top + row;
                const uint8_t* from = a + at / kSide * a_down + at % kSide * kRowBytes;
                for (int f = 0; f < fractals; ++f) {
                    widen_row<T>(a_panel + row * kDepth + f * kSide, from + (first_k / kSide + f) * a_step);
                }
            }
            for (int column = 0; column < n_fractals; ++column) {
                for (int f = 0; f < fractals; ++f) {
                    alignas(64) uint8_t turned[kFractalBytes];
                    transpose_fractal(turned, b + ((first_k / kSide + f) * n_fractals + column) * kFractalBytes);
                    for (int k = 0; k < kSide; ++k)
                        widen_row<T>(b_panel + (f * kSide + k) * kSide, turned + k * kRowBytes);
                }
                float* out = c + (column * c_rows + top) * kSide;
                int row = 0;
                const auto cover = [&](auto step) {
                    update<step()>(out + row * kSide, a_panel + row * kDepth, b_panel, depth, accumulate);
                    row += step();
                };
                while (rows - row >= 6 && rows - row != 8) cover(std::integral_constant<int, 6>());
                while (rows - row >= 4) cover(std::integral_constant<int, 4>());
                while (rows - row >= 2) cover(std::integral_constant<int, 2>());
                if (row < rows) cover(std::integral_constant<int, 1>());
            }
        }
    }
}

template <class T>
void fixpipe_as(uint8_t* target, const uint8_t* source, const FixpipeShape& d) {
    constexpr int kRowsAtOnce = 4;  // of one column of fractals, whose pitch maps all columns to few cache sets
    for (int top = 0; top < d.rows; top += kRowsAtOnce) {
        for (int column = 0; column < d.cols; column += kLanes) {
            const uint8_t* from = source + column / kSide * d.source_block_pitch + column % kSide * sizeof(float);
            for (int row = top; row < top + kRowsAtOnce && row < d.rows; ++row) {
                Reals values = read<Reals>(from + row * kSide * sizeof(float));
                if (d.relu) values = values < 0 ? Reals{} : values;
                uint8_t *to = target + row * d.target_pitch + column * sizeof(T), last[sizeof values];
                const int left = d.cols - column;
                store<T>(left < kLanes ? last : to, values);
                if (left < kLanes) __builtin_memcpy(to, last, left * sizeof(T));
            }
        }
    }
}

}  // namespace

void transpose_fractal(uint8_t* target, const uint8_t* source) {
#ifdef __AVX2__
    // Interleaving row i with row i + 4, three times over, transposes an 8 × 8 square. Each register holds two.
    for (int side = 0; side < 2; ++side) {
        __m256i rows[8], mixed[8];
        for (int row = 0; row < 8; ++row) {
            const uint8_t* upper = source + row * kRowBytes + side * 16;
            rows[row] = _mm256_inserti128_si256(_mm256_castsi128_si256(read<__m128i>(upper)),
                                                read<__m128i>(upper + 8 * kRowBytes), 1);
        }
        for (int round = 0; round < 3; ++round) {
            for (int row = 0; row < 4; ++row) {
                mixed[2 * row] = _mm256_unpacklo_epi16(rows[row], rows[row + 4]);
                mixed[2 * row + 1] = _mm256_unpackhi_epi16(rows[row], rows[row + 4]);
            }
            for (int row = 0; row < 8; ++row) rows[row] = mixed[row];
        }
        for (int row = 0; row < 8; ++row) write(target + (side * 8 + row) * kRowBytes, rows[row]);
    }
#else
    for (int row = 0; row < kSide; ++row) {
        for (int column = 0; column < kSide; ++column) {
            write(target + row * kRowBytes + column * 2, read<uint16_t>(source + column * kRowBytes + row * 2));
        }
    }
#endif
}

void multiply(float* c, const uint8_t* a, const uint8_t* b, const Product& p) {
    p.type == Type::F16 ? multiply_as<half>(c, a, b, p) : multiply_as<bfloat16_t>(c, a, b, p);
}

void fixpipe(uint8_t* target, const uint8_t* source, const FixpipeShape& d) {
    if (d.type == Type::F32) return fixpipe_as<float>(target, source, d);
    d.type == Type::F16 ? fixpipe_as<half>(target, source, d) : fixpipe_as<bfloat16_t>(target, source, d);
}

}  // namespace mhclab::simd::MHCLAB_ISA
