#include "products.h"

#include "arithmetic.h"
#include "rounding.h"
#include "small_floats.h"

namespace mhclab {
namespace {

constexpr int64_t kSide = 16, kSumBytes = 4;

// In bytes: where a row's or a column's block of `depth` elements starts. B is Zn, and C is Nz.
int64_t a_block(const Product& p, const ProductShape& s, int64_t row, int64_t block) {
    if (p.a_layout == LeftLayout::Row) return block * kBlockBytes;
    if (p.a_layout == LeftLayout::NZ) return (block * s.m * kSide + row) * kBlockBytes;
    return (row / kSide * s.a_k + block) * kFractalBytes + row % kSide * kBlockBytes;
}
int64_t b_block(const ProductShape& s, int64_t col, int64_t block) { return (block * s.n * kSide + col) * kBlockBytes; }
int64_t c_element(const ProductShape& s, int64_t row, int64_t col) {
    return ((col / kSide * s.m * kSide + row) * kSide + col % kSide) * kSumBytes;
}

template <class T>
T read(const uint8_t* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

float to_hf32(float value, const Product& p) {
    if (!p.hf32_bits || !std::isfinite(value)) return value;
    const uint32_t bits = bit_cast<uint32_t>(value), unit = 1u << (23 - p.hf32_bits);
    return bit_cast<float>((bits + unit / 2 - 1 + (p.hf32_ties_to_even && bits & unit)) & -unit);
}

constexpr int kMostDepth = 2 * kBlockBytes;

// All elements of one block, as the type in which they are summed.
template <class Sum>
void widen_block(Sum* wide, const uint8_t* block, Type type, const Product& p) {
    if (type == Type::F32) {
        for (int at = 0; at < kBlockBytes / kSumBytes; ++at) wide[at] = to_hf32(read<float>(block + at * kSumBytes), p);
    } else if (type == Type::I8) {
        for (int at = 0; at < kBlockBytes; ++at) wide[at] = int8_t(block[at]);
    } else if (type == Type::I4) {
        for (int at = 0; at < kMostDepth; ++at) wide[at] = int8_t(block[at / 2] << (at % 2 ? 0 : 4)) >> 4;
    } else {
        const float* values = values_of(format_of(type));
        for (int at = 0; at < kBlockBytes; ++at) wide[at] = values[block[at]];
    }
}

// B as strips of 16 columns, each with `rows` rows.
template <class Sum>
std::vector<Sum> widen_right(const uint8_t* b, const uint8_t* indices, int64_t rows, const Product& p) {
    const ProductShape s(p);
    std::vector<Sum> strips(s.n * rows * kSide);
    Sum wide[kMostDepth];
    for (int64_t block = 0; block < s.b_k; ++block) {
        const int64_t count = std::min(s.depth, (p.sparse ? p.k / 2 : p.k) - block * s.depth);
        for (int64_t col = 0; col < s.n * kSide; ++col) {
            const int64_t start = b_block(s, col, block);
            Sum* const column = &strips[col / kSide * rows * kSide + col % kSide];
            widen_block(wide, b + start, p.right_type, p);
            for (int64_t lane = 0; lane < count; ++lane) {
                const int64_t k = block * s.depth + lane, at = start + lane;
                // Of each four rows, the first that is kept is one of 0 to 2, and the second one of 1 to 3.
                const int64_t row = p.sparse ? k / 2 * 4 + k % 2 + std::min(2, indices[at / 4] >> at % 4 * 2 & 3) : k;
                column[row * kSide] += wide[lane];
            }
        }
    }
    return strips;
}

// Integer sums are unsigned here, so that they wrap.
template <class Sum>
void multiply_as(uint8_t* c, const uint8_t* a, const uint8_t* b, const uint8_t* indices, const Product& p) {
    const ProductShape s(p);
    const int64_t depth = round_up(p.k, kMostDepth);
    const std::vector<Sum> right = widen_right<Sum>(b, indices, depth, p);
    std::vector<Sum> left(p.m * depth);
    for (int64_t row = 0; row < p.m; ++row) {
        for (int64_t block = 0; block * s.depth < p.k; ++block)
            widen_block(&left[row * depth + block * s.depth], a + a_block(p, s, row, block), p.type, p);
    }
    for (int64_t strip = 0; strip < s.n; ++strip) {
        Sum* const sums = reinterpret_cast<Sum*>(c + c_element(s, 0, strip * kSide));
        if (!p.accumulate) std::fill_n(sums, p.m * kSide, Sum());
        const simd::Strip<Sum> product{sums, left.data(), &right[strip * depth * kSide], p.m, p.k, depth};
        if constexpr (one_of<Sum, float>) {
            simd::routines().add_float_strip(product);
        } else {
            simd::routines().add_integer_strip(product);
        }
    }
}

// The scale keeps 10 bits of its fraction. Above it are a shift, whether to shift, a 9-bit offset and a sign.
float quantised(const Core& core, const uint8_t* sum, uint64_t packed, const FixpipeShape& d) {
    const bool shifts = packed >> 36 & 1 && !core.architecture().fixpipe_arch3510;
    const int shift = (packed >> 32 & 15) + 1;
    const int32_t whole = shifts ? std::clamp(read<int32_t>(sum) >> shift, -32768, 32767) : read<int32_t>(sum);
    const float value = d.source_type == Type::I32 ? float(whole) : read<float>(sum);
    const float scaled = d.relu && value < 0 ? 0 : value * bit_cast<float>(uint32_t(packed & 0xffffe000));
    return d.type == Type::I8 || d.type == Type::U8 ? quantised_byte(scaled, packed) : scaled;
}

// The bits of a value in the target's type, before 16-bit floats saturate.
uint32_t encoded(const Core& core, float value, const FixpipeShape& d) {
    if (d.type == Type::F32) return bit_cast<uint32_t>(value);
    if (d.type == Type::F16) return half(value).bits;
    if (d.type == Type::BF16) return bfloat16_t(value).bits;
    if (d.type == Type::I8 || d.type == Type::U8) return int(value);
    const Settings& set = core.settings;
    const Overflow overflow = set.controls(Settings::kKeepsInfinityBit) ? Overflow::Infinite
                              : set.controls(Settings::kKeepsNanBit)    ? Overflow::SaturateKeepsNan
                                                                        : Overflow::Saturate;
    const Rounding rounding = d.hybrid_rounding      ? Rounding::Hybrid
                              : d.type == Type::HiF8 ? Rounding::Away
                                                     : Rounding::Even;
    return narrowed(format_of(d.type), value, rounding, overflow);
}

}  // namespace

ProductShape::ProductShape(const Product& p)
    : depth(kBlockBytes * 8 / bits_of(p.type)),
      m(ceil_div(p.m, kSide)),
      n(ceil_div(p.n, kSide)),
      a_k(ceil_div(p.k_aligned ? round_up(p.k, kSide) : p.k, depth)),
      b_k(ceil_div(p.sparse ? p.k / 2 : p.k, depth)) {}

void multiply_plainly(uint8_t* c, const uint8_t* a, const uint8_t* b, const uint8_t* indices, const Product& p) {
    is_signed_integer(p.type) ? multiply_as<uint32_t>(c, a, b, indices, p) : multiply_as<float>(c, a, b, indices, p);
}

void spread_bias(uint8_t* c, const uint8_t* bias, const Product& p) {
    const ProductShape s(p);
    for (int64_t col = 0; col < s.n * kSide; col += kSide) {
        for (int64_t row = 0; row < p.m; ++row)
            std::memcpy(c + c_element(s, row, col), bias + col * kSumBytes, kSide * kSumBytes);
    }
}

void carry_product_tags(Tag* c, const Tag* a, const Tag* b, const Product& p) {
    const ProductShape s(p);
    const auto along = [&](int64_t k, auto block_at) {
        Tag tag = kDefined;
        for (int64_t block = 0; block * s.depth < k; ++block) {
            tag = std::max(tag, highest_tag(block_at(block),
                                            ceil_div(std::min(s.depth, k - block * s.depth) * kBlockBytes, s.depth)));
        }
        return tag;
    };
    std::vector<Tag> rows(p.m);
    for (int64_t row = 0; row < p.m; ++row)
        rows[row] = along(p.k, [&](int64_t block) { return a + a_block(p, s, row, block); });
    for (int64_t first = 0; first < s.n * kSide; first += kSide) {
        std::array<Tag, kSide * kSumBytes> columns;
        for (int64_t col = 0; col < kSide; ++col) {
            const Tag tag =
                along(p.sparse ? p.k / 2 : p.k, [&](int64_t block) { return b + b_block(s, first + col, block); });
            std::fill_n(&columns[col * kSumBytes], kSumBytes, tag);
        }
        for (int64_t row = 0; row < p.m; ++row) {
            Tag* const out = c + c_element(s, row, first);
            const Tag own = rows[row], kept = p.accumulate ? 0xff : 0;
            for (size_t at = 0; at < columns.size(); ++at)
                out[at] = std::max(std::max(own, columns[at]), Tag(out[at] & kept));
        }
    }
}

void convert_row(const Core& core, uint8_t* target, Tag* tags, const uint8_t* source, const ColumnScale* scales,
                 const FixpipeShape& d, int row, int first, int count) {
    const int item = size_of(d.type);
    for (int col = first; col < first + count; ++col, target += item, tags += item) {
        const uint8_t* sum =
            source + col / kSide * d.source_block_pitch + row * d.source_row_pitch + col % kSide * kSumBytes;
        const ColumnScale scale = scales ? scales[col] : ColumnScale{d.scale, kDefined};
        uint32_t bits = read<uint32_t>(sum);
        if (d.relu && bits >> 31) bits = 0;
        if (d.quantised) {
            bits = encoded(core, quantised(core, sum, scale.packed, d), d);
        } else if (item < 4) {
            bits = encoded(core, bit_cast<float>(bits), d);
        }
        std::memcpy(target, &bits, item);
        if (item == 2 && !core.settings.controls(Settings::kKeepsInfinityBit))
            saturation_routine(d.type)(target, nullptr, nullptr, {}, 1);
        if (core.checker) std::memset(tags, std::max(*core.tags(sum), scale.tag), item);
    }
}

}  // namespace mhclab
