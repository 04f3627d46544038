// The temporary buffers of the calls that have no tiling.
#include "library.h"
#include "log.h"

namespace sizes = mhclab::sizes;
using mhclab::host::has_axes, mhclab::host::on_950, mhclab::host::report;

bool mhclab::host::has_axes(const char* function, const ge::Shape& shape, size_t axes) {
    if (shape.GetDimNum() >= axes && shape.GetShapeSize() > 0) return true;
    MHCLAB_LOG_ERROR("%s needs a shape of %zu axes that is not empty, and has %zu axes and %lld elements", function,
                     axes, shape.GetDimNum(), (long long)shape.GetShapeSize());
    return false;
}

namespace AscendC {
namespace {

using Shape = const TensorShape&;
using Platform = const platform_ascendc::PlatformAscendC&;

void report_factors(sizes::Elementwise size, uint32_t item, uint32_t& tensors, uint32_t& extra) {
    tensors = item ? size.per_element / item : 0;
    extra = size.extra;
}

bool is_scalar(Shape shape) { return shape.GetDimNum() == 0 || shape.GetShapeSize() == 1; }
int64_t last_axis(Shape shape) { return shape.GetDim(shape.GetDimNum() - 1); }

// A mask with longer rows than the source is packed, in the buffer unless it may be changed.
sizes::Range select_range(Shape first, Shape second, Shape mask, uint32_t mask_item, bool reuse_mask) {
    Shape source = is_scalar(first) ? second : first;
    const bool packs = !reuse_mask && last_axis(mask) != last_axis(source) && last_axis(mask) > 1;
    const uint32_t packed = packs ? sizes::round_up(source.GetShapeSize() * mask_item, sizes::kBlock) : 0;
    const sizes::Range range = sizes::select(source.GetShapeSize());
    return {range.least + packed, range.most + packed};
}

sizes::Range antiquant_range(Shape source, Shape scale, bool transposed, TensorDataType to) {
    if (to == ge::DT_FLOAT16) return {};
    const uint32_t factors = scale.GetShapeSize();
    if (factors == 1) return {1024, uint32_t(4 * source.GetShapeSize())};
    return sizes::exactly(4 * (transposed ? 80 * factors : 2 * factors + 64 * source.GetDim(0)));
}

}  // namespace

// ---- Element by element

#define MHCLAB_DEFINE(Name)                                                                   \
    void Get##Name##MaxMinTmpSize(Shape shape, uint32_t item, bool reuse, MHCLAB_RANGE_OUT) { \
        report(sizes::Name(item, reuse).range(shape.GetShapeSize()), most, least);            \
    }
MHCLAB_PLAIN_SIZES(MHCLAB_DEFINE)
#undef MHCLAB_DEFINE

#define MHCLAB_DEFINE(Name)                                                                  \
    void Get##Name##TmpBufferFactorSize(uint32_t item, uint32_t& tensors, uint32_t& extra) { \
        report_factors(sizes::Name(item, false), item, tensors, extra);                      \
    }
MHCLAB_PLAIN_FACTORS(MHCLAB_DEFINE)
#undef MHCLAB_DEFINE

// The vendor's factors of these do not follow from their sizes.
void GetAxpyTmpBufferFactorSize(uint32_t item, uint32_t& tensors, uint32_t& extra) {
    tensors = item == 4 ? 1 : 4, extra = 0;
}
void GetClampTmpBufferFactorSize(uint32_t, uint32_t& tensors, uint32_t& extra) { tensors = 1, extra = 0; }
void GetDigammaTmpBufferFactorSize(uint32_t item, uint32_t& tensors, uint32_t& extra) {
    report_factors(sizes::Digamma(item, false), item, tensors, extra);
    if (on_950()) tensors = item == 4 ? 0 : 4;
}
void GetLgammaTmpBufferFactorSize(uint32_t item, uint32_t& tensors, uint32_t& extra) {
    report_factors(sizes::Lgamma(item, false), 4, tensors, extra);
}
void GetMeanTmpBufferFactorSize(uint32_t, uint32_t& tensors, uint32_t& extra) { tensors = 1, extra = 0; }

void GetDigammaMaxMinTmpSize(Shape shape, uint32_t item, bool reuse, MHCLAB_RANGE_OUT) {
    const uint32_t count = shape.GetShapeSize(), for_950 = item == 2 ? 4 * sizes::larger(2 * count, 256) : 0;
    report(on_950() ? sizes::exactly(for_950) : sizes::Digamma(item, reuse).range(count), most, least);
}

void GetLgammaMaxMinTmpSize(Shape shape, uint32_t item, bool reuse, MHCLAB_RANGE_OUT) {
    const uint32_t count = shape.GetShapeSize();
    report(on_950() ? sizes::exactly(4 * count) : sizes::Lgamma(item, reuse).range(count), most, least);
}

bool GetExpMaxMinTmpSize(Shape shape, uint32_t item, bool reuse, MHCLAB_RANGE_OUT) {
    report(sizes::Exp(item, reuse).range(shape.GetShapeSize()), most, least);
    return true;
}

void GetRoundMaxMinTmpSize(Platform, Shape shape, uint32_t item, bool reuse, MHCLAB_RANGE_OUT) {
    report(on_950() ? sizes::Range{} : sizes::Round(item, reuse).range(shape.GetShapeSize()), most, least);
}

void GetRoundTmpBufferFactorSize(Platform, uint32_t item, uint32_t& tensors, uint32_t& extra) {
    report_factors(sizes::Round(item, false), item, tensors, extra);
    if (on_950()) tensors = 0;
}

void GetPowerMaxMinTmpSize(Shape base, Shape exponent, bool integer, uint32_t item, bool, MHCLAB_RANGE_OUT) {
    const auto is_tensor = [](Shape shape) { return shape.GetDimNum() != 1 || shape.GetDim(0) != 1; };
    const sizes::Elementwise size = sizes::Power(item, integer, is_tensor(base) && is_tensor(exponent));
    const uint32_t count = (is_tensor(base) ? base : exponent).GetShapeSize();
    report(on_950() ? sizes::exactly(integer ? 0 : 12 * count) : size.range(count), most, least);
}

void GetPowerTmpBufferFactorSize(bool tensor_base, bool tensor_exponent, bool integer, uint32_t item, uint32_t& tensors,
                                 uint32_t& extra) {
    report_factors(sizes::Power(item, integer, tensor_base && tensor_exponent), item, tensors, extra);
    if (on_950()) tensors = integer ? 0 : 12 / item, extra = 0;
}

void GetSiluTmpSize(Shape shape, uint32_t item, bool reuse, MHCLAB_RANGE_OUT) {
    report(sizes::Silu(item, reuse).range(shape.GetShapeSize()), most, least);
}

void GetSwishTmpSize(Shape shape, uint32_t item, bool reuse, MHCLAB_RANGE_OUT) {
    report(sizes::Swish(item, reuse).range(shape.GetShapeSize()), most, least);
}

void GetSwiGLUMaxMinTmpSize(Shape shape, uint32_t item, MHCLAB_RANGE_OUT, bool reuse) {
    report(sizes::SwiGLU(item, reuse).range(shape.GetShapeSize()), most, least);
}

void GetGeluMaxMinTmpSize(Shape shape, uint32_t item, MHCLAB_RANGE_OUT) {
    report(sizes::Gelu(item, false).range(shape.GetShapeSize()), most, least);
}

void GetArangeMaxMinTmpSize(MHCLAB_RANGE_OUT) { report({}, most, least); }
void GetArithProgressionMaxMinTmpSize(MHCLAB_RANGE_OUT) { report({}, most, least); }

MHCLAB_DEFINE_ENDS(Gelu, sizes::Gelu(item, false).range(shape.GetShapeSize()), Shape shape, uint32_t item)
MHCLAB_DEFINE_ENDS(DropOut, sizes::DropOut(item, reuse).range(shape.GetShapeSize()), Shape shape, uint32_t item,
                   bool reuse)

// ---- Masks and quantisation

#define MHCLAB_SELECT(Name)                                                                                            \
    MHCLAB_DEFINE_ENDS(Name, select_range(first, second, mask, mask_item, reuse), Shape first, Shape second, uint32_t, \
                       Shape mask, uint32_t mask_item, bool reuse)                                                     \
    void Get##Name##MaxMinTmpSize(Shape first, Shape second, uint32_t, Shape mask, uint32_t mask_item, bool reuse,     \
                                  MHCLAB_RANGE_OUT) {                                                                  \
        report(select_range(first, second, mask, mask_item, reuse), most, least);                                      \
    }
MHCLAB_SELECT(Select)
MHCLAB_SELECT(SelectWithBytesMask)
#undef MHCLAB_SELECT

void GetAscendQuantMaxMinTmpSize(Shape shape, uint32_t, MHCLAB_RANGE_OUT) {
    report(sizes::kQuant.range(sizes::round_up(shape.GetShapeSize(), 16)), most, least);
}

void GetAscendQuantTmpBufferFactorSize(uint32_t& tensors, uint32_t& extra) {
    report_factors(sizes::kQuant, 1, tensors, extra);
}

void GetAscendDequantMaxMinTmpSize(Shape shape, uint32_t, MHCLAB_RANGE_OUT) {
    report(sizes::dequant(shape.GetDimNum() == 2 ? shape.GetDim(0) : 1, last_axis(shape)), most, least);
}

void GetAscendDequantTmpBufferFactorSize(Shape shape, uint32_t& tensors, uint32_t& extra) {
    const bool has_rows = shape.GetDimNum() == 2;
    tensors = has_rows ? 1 : 2;
    extra = sizes::dequant(0, has_rows ? last_axis(shape) : 0).most / 4;
}

MHCLAB_DEFINE_ENDS(AscendAntiQuant, antiquant_range(source, scale, transposed, to), Shape source, Shape scale,
                   bool transposed, TensorDataType, TensorDataType to)

void GetAscendAntiQuantMaxMinTmpSize(Shape source, Shape scale, bool transposed, TensorDataType, TensorDataType to,
                                     MHCLAB_RANGE_OUT) {
    report(antiquant_range(source, scale, transposed, to), most, least);
}

void GetAscendAntiQuantTmpBufferFactorSize(Shape source, Shape scale, bool transposed, TensorDataType,
                                           TensorDataType to, uint32_t& tensors, uint32_t& extra) {
    tensors = to != ge::DT_FLOAT16 && scale.GetShapeSize() == 1;
    extra = tensors ? 0 : antiquant_range(source, scale, transposed, to).least;
}

// ---- Reductions, sorting and broadcasts

#define MHCLAB_DEFINE(Name, kind)                                                                                  \
    void GetReduce##Name##MaxMinTmpSize(Shape shape, TensorDataType type, ReducePattern pattern, bool, bool reuse, \
                                        MHCLAB_RANGE_OUT) {                                                        \
        if (!has_axes(__func__, shape, 2)) return;                                                                 \
        const uint32_t rows = shape.GetDim(0), columns = shape.GetDim(1), item = ge::GetSizeByDataType(type);      \
        most = least = pattern == ReducePattern::AR                                                                \
                           ? sizes::reduce_rows(sizes::Reduction::kind, rows, columns, item, reuse)                \
                           : sizes::reduce_columns(rows, columns, item, reuse);                                    \
    }
MHCLAB_REDUCTIONS(MHCLAB_DEFINE)
#undef MHCLAB_DEFINE

void GetReduceXorSumMaxMinTmpSize(Shape shape, uint32_t item, bool reuse, MHCLAB_RANGE_OUT) {
    most = least = sizes::reduce_xor_sum(shape.GetShapeSize(), item, reuse);
}

void GetSumMaxMinTmpSize(uint32_t columns, uint32_t item, bool, MHCLAB_RANGE_OUT) {
    most = least = sizes::sum(columns, item);
}

void GetMeanMaxMinTmpSize(uint32_t columns, uint32_t item, uint32_t sum_item, bool, MHCLAB_RANGE_OUT) {
    most = least = sizes::mean(columns, item, sum_item);
}

void GetCumSumMaxMinTmpSize(Shape shape, uint32_t item, bool along_rows, bool, MHCLAB_RANGE_OUT) {
    if (has_axes(__func__, shape, 2))
        report(sizes::cumsum(shape.GetDim(0), shape.GetDim(1), item, along_rows), most, least);
}

uint32_t GetConcatTmpSize(Platform, uint32_t, uint32_t) { return 0; }
uint32_t GetSortTmpSize(Platform, uint32_t count, uint32_t) { return sizes::sort(count); }

void GetBroadCastMaxMinTmpSize(Platform, Shape source, Shape target, uint32_t item, bool, MHCLAB_RANGE_OUT) {
    const uint32_t given = source.GetShapeSize(), wanted = target.GetShapeSize();
    const bool plain = given == 1 || given == wanted;
    if (on_950() && !plain) return report({}, most, least);
    const sizes::Range range =
        !plain && source.GetDim(1) == 1
            ? sizes::broadcast_columns(target.GetDim(0), target.GetDim(1), sizes::larger(2, item))
            : sizes::exactly(plain && item > 1 ? 0 : sizes::kBlock);
    const uint32_t halves = sizes::broadcast_halves(given, wanted, item);
    report({range.least + halves, range.most + halves}, most, least);
}

}  // namespace AscendC
