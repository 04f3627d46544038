// The temporary buffers and tilings of the norms. mhclab's calls read only the shapes in the tilings. The other fields
// are for the vendor's calls on a card, and count floats.
#include "library.h"

namespace sizes = mhclab::sizes;
using mhclab::host::has_axes, mhclab::host::report, sizes::larger, sizes::round_up, sizes::smaller;

namespace AscendC {
namespace {

using Shape = const TensorShape&;

constexpr uint32_t kFloatsInBlock = 8;

uint32_t floats_in_blocks(uint32_t count) { return round_up(count, kFloatsInBlock); }

// Rows that are normalised in passes, with some float copies of a pass and room for each row's mean and variance.
struct Rows {
    Rows(uint32_t rows, uint32_t columns, uint32_t item, bool reuse)
        : rows(rows), columns(columns), copies(reuse && item == 4 ? 2 : 3), item(item) {}
    // Of [B, S, H].
    Rows(Shape shape, uint32_t item, bool reuse)
        : Rows(shape.GetDim(0) * shape.GetDim(1), shape.GetDim(2), item, reuse) {}

    uint32_t count() const { return rows * columns; }
    uint32_t statistics() const { return 2 * floats_in_blocks(rows); }
    sizes::Range range() const {
        return {4 * (copies * floats_in_blocks(columns) + statistics()),
                4 * (copies * floats_in_blocks(count()) + statistics())};
    }
    uint32_t first_copy() const { return item == 4 ? 0 : statistics(); }  // floats go straight to the outputs
    uint32_t fitting_rows(uint32_t bytes) const {
        return (bytes / 4 - smaller(bytes / 4, first_copy())) / copies / columns;
    }
    bool is_basic_block() const { return columns % 64 == 0 && rows % 8 == 0; }

    // The fields that several tilings share.
    template <class Tiling>
    void split(Tiling& t, uint32_t bytes, uint32_t pass_rows, uint32_t first) const {
        t.inputXSize = count();
        t.meanVarSize = rows;
        t.numberOfTmpBuf = copies;
        t.varianceTmpTensorSize = floats_in_blocks(rows);
        t.tmpBufSize = bytes / 4;
        t.oneTmpSize = t.inputRoundSize = pass_rows * columns;
        t.firstTmpStartPos = first;
        t.secondTmpStartPos = first + t.oneTmpSize;
        t.loopRound = rows / pass_rows;
        t.meanVarRoundSize = pass_rows;
        t.meanVarTailSize = rows % pass_rows;
        t.meanVarTailPos = rows - t.meanVarTailSize;
        t.inputTailSize = t.meanVarTailSize * columns;
        t.inputTailPos = count() - t.inputTailSize;
    }
    template <class Tiling>
    void split_with_mean(Tiling& t, uint32_t bytes, uint32_t pass_rows) const {
        split(t, bytes, pass_rows, first_copy());
        t.meanTmpTensorSize = t.varianceTmpTensorPos = t.varianceTmpTensorSize;
        t.thirdTmpStartPos = t.secondTmpStartPos + t.oneTmpSize;
        t.bshCurLength = t.oneTmpSize;
        t.bsCurLength = pass_rows;
    }

    uint32_t rows, columns, copies, item;
};

template <class Tiling>
Tiling with_shape(Shape shape, uint32_t original_columns) {
    Tiling t;
    t.bLength = shape.GetDim(0);
    t.sLength = shape.GetDim(1);
    t.hLength = shape.GetDim(2);
    t.originalHLength = original_columns;
    return t;
}

template <class Tiling>
Tiling layer_norm_tiling(Shape shape, uint32_t original_columns, const Rows& size, uint32_t bytes, uint32_t pass_rows) {
    Tiling t = with_shape<Tiling>(shape, original_columns);
    size.split_with_mean(t, bytes, pass_rows);
    t.lastDimValueBack = 1.0f / original_columns;
    return t;
}

// Of [A, R].
Rows padded_rows(Shape shape, uint32_t item) {
    Rows size(shape.GetDim(0), round_up(shape.GetDim(1), sizes::per_block(item)), item, false);
    size.copies = 2;
    return size;
}

// Of [N, C, H, W]. A row is a group of channels.
Rows groups_of(Shape shape, uint32_t item, bool reuse, uint32_t groups) {
    const uint32_t plane = round_up(shape.GetDim(2) * shape.GetDim(3), sizes::per_block(item));
    return {uint32_t(shape.GetDim(0) * groups), uint32_t(shape.GetDim(1) / groups * plane), item, reuse};
}

}  // namespace

bool GetRmsNormMaxMinTmpSize(Shape shape, uint32_t item, MHCLAB_RANGE_OUT, bool basic_block) {
    if (!has_axes(__func__, shape, 3)) return false;
    const Rows size(shape, item, false);
    if (basic_block && !(size.is_basic_block() && size.columns < 2048)) return false;
    const uint32_t copies = item == 2 ? 2 : 1;
    least = 4 * (copies * size.columns + kFloatsInBlock);
    most = 4 * (copies * size.count() + round_up(size.rows, sizes::per_block(item)));
    return true;
}

bool GetRmsNormTilingInfo(Shape shape, Shape original, uint32_t bytes, uint32_t item,
                          MHCLAB_TILING_OUT(RmsNormTiling) out, bool basic_block) {
    uint32_t most, least;
    if (!GetRmsNormMaxMinTmpSize(shape, item, most, least, basic_block) || bytes < least) return false;
    const Rows size(shape, item, false);
    const bool same_rows = original.GetDim(0) == shape.GetDim(0) && original.GetDim(1) == shape.GetDim(1);
    const uint32_t columns = original.GetDim(2), row_floats = size.columns * (item == 2 ? 2 : 1);
    if (!same_rows || !columns || columns > size.columns || size.columns * item % sizes::kBlock) return false;
    uint32_t pass_rows = smaller(size.rows, bytes / 4 / (row_floats + 1));
    while (pass_rows * row_floats + floats_in_blocks(pass_rows) > bytes / 4) --pass_rows;
    pass_rows = !basic_block ? smaller(pass_rows, 255) : pass_rows < 8 ? pass_rows : pass_rows / 8 * 8;
    RmsNormTiling t = with_shape<RmsNormTiling>(shape, columns);
    t.reciprocalOfHLength = 1.0 / columns;
    t.mainBsLength = pass_rows;
    t.mainBsLengthAlign = floats_in_blocks(pass_rows);
    t.mainBshLength = pass_rows * size.columns;
    t.loopRound = size.rows / pass_rows;
    t.tailBsLength = size.rows % pass_rows;
    t.tailBshLength = t.tailBsLength * size.columns;
    t.inputTailPos = size.count() - t.tailBshLength;
    out.set(t);
    return true;
}

void GetLayerNormMaxMinTmpSize(Shape shape, uint32_t item, bool reuse, MHCLAB_RANGE_OUT) {
    report(Rows(shape, item, reuse).range(), most, least);
}

// The shape is [B, S, H, H before padding].
void GetLayerNormNDTilingInfo(Shape shape, uint32_t bytes, uint32_t item, bool reuse,
                              MHCLAB_TILING_OUT(LayerNormTiling) out) {
    if (!has_axes(__func__, shape, 4)) return;
    const Rows size(shape, item, reuse);
    const uint32_t pass_rows = smaller(size.rows, size.fitting_rows(bytes));
    if (pass_rows) out.set(layer_norm_tiling<LayerNormTiling>(shape, shape.GetDim(3), size, bytes, pass_rows));
}

void GetLayerNormNDTillingInfo(Shape shape, uint32_t bytes, uint32_t item, bool reuse,
                               MHCLAB_TILING_OUT(LayerNormTiling) out) {
    GetLayerNormNDTilingInfo(shape, bytes, item, reuse, out);
}

void GetNormalizeMaxMinTmpSize(Shape shape, uint32_t gamma_item, uint32_t item, bool, bool, bool, MHCLAB_RANGE_OUT) {
    if (mhclab::host::on_950()) return report({}, most, least);
    const Rows size = padded_rows(shape, item);
    least = 4 * larger(floats_in_blocks(size.rows), (gamma_item == 4 ? 2 : 4) * size.columns);
    most = 4 * 2 * (floats_in_blocks(size.rows) + 1) * size.columns;
}

// It is Normalize, after taking the variances.
void GetLayerNormMaxMinTmpSize(Shape shape, uint32_t item, bool reuse, bool rstd, bool only_output, MHCLAB_RANGE_OUT) {
    if (mhclab::host::on_950()) {  // a sum for each register of a row, and the rows' statistics
        const uint32_t registers = (shape.GetDim(shape.GetDimNum() - 1) + 63) / 64;
        most = least = 4 * (mhclab::sizes::round_up(registers, 128) + shape.GetDim(0) * (rstd ? 1 : 2));
        return;
    }
    GetNormalizeMaxMinTmpSize(shape, item, item, reuse, rstd, only_output, most, least);
    const uint32_t variances = 4 * floats_in_blocks(shape.GetDim(0));
    report({least + variances, most + variances}, most, least);
}

// The 950 sums a row by halves, from the largest power of two in its length.
static LayerNormSeparateTiling halving_tiling(uint32_t columns) {
    LayerNormSeparateTiling t;
    t.rLength = columns;
    for (t.oneTmpSize = 6; 2u << t.oneTmpSize <= columns;) ++t.oneTmpSize;
    t.rHeadLength = 1u << t.oneTmpSize;
    const float padded = t.rHeadLength << (t.rHeadLength < columns);
    t.k2Rec = 1 / padded;
    t.k2RRec = padded / columns;
    return t;
}

void GetLayerNormNDTilingInfo(Shape shape, uint32_t bytes, uint32_t item, bool, bool,
                              MHCLAB_TILING_OUT(LayerNormSeparateTiling) out) {
    if (!has_axes(__func__, shape, 2)) return;
    if (mhclab::host::on_950()) return out.set(halving_tiling(shape.GetDim(shape.GetDimNum() - 1)));
    const Rows size = padded_rows(shape, item);
    const uint32_t variances = floats_in_blocks(size.rows), floats = larger(bytes / 4, variances) - variances;
    const uint32_t pass_rows = smaller(size.rows, floats / size.copies / size.columns);
    if (!pass_rows) return;
    LayerNormSeparateTiling t;
    size.split(t, bytes, pass_rows, variances);
    t.aLength = size.rows;
    t.rLength = shape.GetDim(1);
    t.arCurLength = t.oneTmpSize;
    t.aCurLength = pass_rows;
    t.rValueBack = 1.0f / t.rLength;
    out.set(t);
}

bool GetDeepNormMaxMinTmpSize(Shape shape, uint32_t item, bool reuse, bool basic_block, MHCLAB_RANGE_OUT) {
    const Rows size(shape, item, reuse);
    report(size.range(), most, least);
    return has_axes(__func__, shape, 3) && (!basic_block || size.is_basic_block());
}

bool GetDeepNormTilingInfo(Shape shape, Shape original, uint32_t bytes, uint32_t item, bool reuse, bool basic_block,
                           MHCLAB_TILING_OUT(DeepNormTiling) out) {
    uint32_t most, least;
    if (!GetDeepNormMaxMinTmpSize(shape, item, reuse, basic_block, most, least) || bytes < least) return false;
    const Rows size(shape, item, reuse);
    uint32_t pass_rows = smaller(size.rows, size.fitting_rows(bytes));
    if (size.columns > 255 * kFloatsInBlock) return false;  // a row is one repeat stride
    if (basic_block && pass_rows > 8) pass_rows -= pass_rows % 8;
    out.set(layer_norm_tiling<DeepNormTiling>(shape, original.GetDim(2), size, bytes, pass_rows));
    return true;
}

void GetGroupNormMaxMinTmpSize(Shape shape, uint32_t item, bool reuse, uint32_t groups, MHCLAB_RANGE_OUT) {
    if (groups && has_axes(__func__, shape, 4)) report(groups_of(shape, item, reuse, groups).range(), most, least);
}

void GetGroupNormNDTilingInfo(Shape shape, uint32_t bytes, uint32_t item, bool reuse, uint32_t groups,
                              MHCLAB_TILING_OUT(GroupNormTiling) out) {
    if (!groups || !has_axes(__func__, shape, 4) || shape.GetDim(1) < groups) return;
    const Rows size = groups_of(shape, item, reuse, groups);
    GroupNormTiling t{uint32_t(shape.GetDim(0)), uint32_t(shape.GetDim(1)), uint32_t(shape.GetDim(2) * shape.GetDim(3)),
                      groups};
    t.d = t.c / groups;
    t.dhwAlignSize = size.columns;
    t.hwAlignSize = size.columns / t.d;
    t.factor = 1.0f / (t.d * t.hw);
    // A small group is summed in equal repeats of whole blocks, and a pass has at most 255 repeats.
    uint32_t blocks_in_repeat = 8;
    while (size.columns / kFloatsInBlock % blocks_in_repeat) --blocks_in_repeat;
    t.smallShape = t.hwAlignSize <= 64 && size.columns <= 64 * blocks_in_repeat;
    const uint32_t repeats = size.columns / (kFloatsInBlock * blocks_in_repeat);
    bytes -= bytes % sizes::kBlock;
    const uint32_t pass_rows =
        smaller(smaller(size.rows, size.fitting_rows(bytes)), t.smallShape ? 255 / repeats / 8 * 8 : size.rows);
    if (!pass_rows) return;
    size.split_with_mean(t, bytes, pass_rows);
    out.set(t);
}

}  // namespace AscendC
