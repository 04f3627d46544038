// The tilings of TopK, Pad, UnPad and the transposes. mhclab's calls read only the shapes in them. The other fields
// are for the vendor's calls on a card.
#include "library.h"
#include "log.h"

namespace sizes = mhclab::sizes;
using mhclab::host::has_axes, mhclab::host::report, sizes::ceil_div, sizes::round_up;

namespace AscendC {
namespace {

using Shape = const TensorShape&;
using Platform = const platform_ascendc::PlatformAscendC&;
using TransposeOut = MHCLAB_TILING_OUT(ConfusionTransposeTiling);

constexpr uint32_t kSide = 16, kSquare = kSide * kSide;

// Sizes and offsets count elements of the source's type.
void tile_long_rows(TopkTiling& t, int32_t inner, int32_t outer, int32_t k, int32_t item, bool has_indices) {
    const int32_t record = 8 / item;
    t.innerDataSize = inner * record;
    t.srcIndexOffset = has_indices ? 0 : 2 * t.innerDataSize;
    t.sortRepeat = inner / 32;
    t.kAlignTwoBytes = round_up(k, 16);
    t.maskOffset = outer * round_up(k, sizes::per_block(item));
    t.maskVreducev2FourBytes = 2 * k;
    t.maskVreducev2TwoBytes = 4 * k;
    if (mhclab::host::on_950()) return;
    t.mrgSortRepeat = t.copyUbToUbBlockCount = inner / 4;
    t.mrgSortSrc1offset = t.mrgSortTwoQueueSrc1Offset = record;
    t.mrgSortSrc2offset = 2 * record;
    t.mrgSortSrc3offset = 3 * record;
    t.mrgFourQueueTailPara1 = 2 * inner;
    t.mrgFourQueueTailPara2 = 4 / item;
}

// The masks name the scores and the indices of a row's first k records.
void tile_short_rows(TopkTiling& t, int32_t outer, int32_t k, int32_t item, bool has_indices, bool largest) {
    t.innerDataSize = t.allDataSize * 8 / item;
    t.maskOffset = outer * k;
    t.topkMrgSrc1MaskSizeOffset = t.innerDataSize + (largest ? 0 : t.allDataSize);
    t.topkNSmallSrcIndexOffset = has_indices ? 0 : t.topkMrgSrc1MaskSizeOffset + 64 / item;
    uint32_t* const indices[] = {&t.vreduceIdxMask0, &t.vreduceIdxMask1};
    uint32_t* const floats[] = {&t.vreduceValMask0, &t.vreduceValMask1};
    uint16_t* const halves[] = {&t.vreducehalfValMask0, &t.vreducehalfValMask1, &t.vreducehalfValMask2,
                                &t.vreducehalfValMask3, &t.vreducehalfValMask4, &t.vreducehalfValMask5,
                                &t.vreducehalfValMask6, &t.vreducehalfValMask7};
    for (int record = 0; record < k && record < 32; ++record) {
        *indices[record / 16] |= 2u << record % 16 * 2;
        if (item == 4) *floats[record / 16] |= 1u << record % 16 * 2;
        if (item == 2) *halves[record / 4] |= 1u << record % 4 * 4;
    }
}

// Pad and UnPad split their buffer into two halves, of parts of 16 blocks.
template <class Tiling>
Tiling padding_tiling(Shape shape, uint32_t bytes, uint32_t item) {
    Tiling t;
    t.srcHeight = shape.GetDim(0);
    t.srcWidth = shape.GetDim(1);
    t.tmpBuffer1BlockNum = bytes / (2 * kSide * sizes::kBlock);
    t.tmpBuffer1RowNum = t.widthTiling = kSide * t.tmpBuffer1BlockNum;
    t.tmpBuffer2Offset = t.tmpBuffer1RowNum * sizes::per_block(item);
    return t;
}

// The shape is [B, N, S, D].
ConfusionTransposeTiling tile_heads(Shape shape, uint32_t bytes, uint32_t item, uint32_t type) {
    const uint32_t batches = shape.GetDim(0), heads = shape.GetDim(1), width = shape.GetDim(3), joined = heads * width;
    const uint32_t rows = round_up(shape.GetDim(2), kSide), padded = round_up(width, kSide);
    const uint32_t padded_joined = round_up(joined, kSide), block = sizes::per_block(item), blocks = kSide / block;
    const uint32_t split_size = heads * padded * rows, joined_size = padded_joined * rows;
    // clang-format off
    if (type <= 2) {
        const uint32_t room = bytes / item / kSquare * kSquare, column = rows * kSide, passes = room ? column / room : 0;
        return {block, batches, heads, padded, rows, padded / kSide, room, room / kSide, column, passes,
                room ? column % room : 0, rows * padded, split_size, heads * padded, heads * kSide,
                room / kSide * passes * heads * padded};
    }
    if (type == 3) {
        return {block, batches, heads, width, blocks, joined, padded_joined / kSide, rows / kSide, padded_joined, rows,
                padded / kSide, padded, padded - width, rows * kSide, heads * padded / kSide, split_size, joined_size};
    }
    if (type == 4) {
        return {block, batches, heads, width, joined, padded_joined / kSide, rows / kSide, padded / kSide, padded,
                padded - width, rows * kSide, heads * padded / kSide, rows * padded, padded * kSide, padded * block,
                split_size, joined_size, blocks};
    }
    return {block, batches, heads, width, joined, padded_joined / kSide, rows / kSide, padded / kSide, padded_joined,
            rows * kSide, padded_joined * kSide, block * padded_joined, split_size, joined_size, blocks};
    // clang-format on
}

}  // namespace

bool GetTopKMaxMinTmpSize(Platform, int32_t inner, int32_t outer, bool, bool has_indices, TopKMode mode, bool largest,
                          uint32_t, MHCLAB_RANGE_OUT) {
    most = least = sizes::top_k(outer, inner, has_indices, mode == TopKMode::TOPK_NSMALL, largest);
    if (mhclab::host::on_950())
        most = least = inner * (mode == TopKMode::TOPK_NSMALL ? outer * (has_indices ? 8 : 12) : has_indices ? 16 : 20);
    return true;
}

bool TopKTilingFunc(Platform, int32_t inner, int32_t outer, int32_t k, uint32_t item, bool has_indices, TopKMode mode,
                    bool largest, MHCLAB_TILING_OUT(TopkTiling) out) {
    if (!item) return false;
    TopkTiling t;
    t.allDataSize = inner * outer;
    if (mhclab::host::on_950() && mode == TopKMode::TOPK_NSMALL) {
        t.innerDataSize = 8 * t.allDataSize / item;
        t.maskOffset = outer * k;
        t.tmpLocalSize = (has_indices ? 8 : 12) * t.allDataSize / item;
        return out.set(t), true;
    }
    t.kAlignFourBytes = round_up(k, 8);
    if (mode == TopKMode::TOPK_NSMALL) {
        tile_short_rows(t, outer, k, item, has_indices, largest);
        t.tmpLocalSize = t.topkMrgSrc1MaskSizeOffset + (64 + (has_indices ? 0 : 4 * t.allDataSize)) / item;
    } else {
        tile_long_rows(t, inner, outer, k, item, has_indices);
        t.tmpLocalSize = sizes::top_k(outer, inner, has_indices, false, largest) / item;
        if (mhclab::host::on_950()) t.tmpLocalSize = (has_indices ? 16 : 20) * inner / item;
    }
    out.set(t);
    return true;
}

void GetPadMaxMinTmpSize(Shape shape, uint32_t, MHCLAB_RANGE_OUT) {
    report(sizes::pad(shape.GetShapeSize()), most, least);
}
void GetUnPadMaxMinTmpSize(Platform, Shape, uint32_t, MHCLAB_RANGE_OUT) { report({}, most, least); }

void PadTilingFunc(Shape shape, Shape original, uint32_t bytes, uint32_t item, MHCLAB_TILING_OUT(PadTiling) out) {
    if (!has_axes(__func__, shape, 2)) return;
    constexpr uint32_t kMostRepeats = 255, kMostBrcbRepeats = 254;
    const uint32_t block = sizes::per_block(item), count = shape.GetShapeSize();
    PadTiling t = padding_tiling<PadTiling>(shape, bytes, item);
    t.srcOriWidth = original.GetDim(1);
    t.widthWithoutLastBlock = t.srcWidth - block;
    t.blocksPerRow = t.srcWidth * item / sizes::kBlock;
    t.heightTiling = kMostRepeats;
    t.heightFractal = t.srcHeight / kMostRepeats;
    t.heightFractalTail = t.srcHeight % kMostRepeats;
    t.mainLoopOffset = kMostRepeats * t.srcWidth;
    t.tailBlockOffset = t.heightFractal * t.mainLoopOffset + t.widthWithoutLastBlock;
    if (const uint32_t step = t.widthTiling) {
        t.widthFractal = t.srcWidth / step;
        t.widthFractalTail = t.srcWidth % step;
        t.widthFractalTailAlingned = round_up(t.widthFractalTail, block);
        t.brcbTiling = step;
        t.brcbFractal = count / step;
        t.brcbFractalTail = count % step;
        t.maxRepeatTimes = kMostBrcbRepeats;
        t.brcbTilingRepeatTimes = step / 8 / kMostBrcbRepeats;
        t.brcbTilingRepeatTimesTail = step / 8 % kMostBrcbRepeats;
        t.brcbFractalTailRepeatTimes = t.brcbFractalTail / 8 / kMostBrcbRepeats;
        t.brcbFractalTailRepeatTimesTail = t.brcbFractalTail / 8 % kMostBrcbRepeats;
    }
    out.set(t);
}

void UnPadTilingFunc(Shape shape, uint32_t bytes, uint32_t item, MHCLAB_TILING_OUT(UnPadTiling) out) {
    if (!has_axes(__func__, shape, 2)) return;
    UnPadTiling t = padding_tiling<UnPadTiling>(shape, bytes, item);
    t.widthFractal = ceil_div(t.srcWidth, t.widthTiling);
    if (t.widthFractal) t.widthFractalTail = t.srcWidth - (t.widthFractal - 1) * t.widthTiling;
    out.set(t);
}

bool GetTransDataMaxMinTmpSize(Platform, Shape source, Shape target, TensorDataType, const TransDataConfig& config,
                               MHCLAB_RANGE_OUT) {
    const bool to_blocks = config.srcFormat == DataFormat::NCDHW;
    Shape shape = to_blocks ? source : target;
    if (!has_axes(__func__, shape, 5)) return false;
    const bool fractal = (to_blocks ? config.dstFormat : config.srcFormat) == DataFormat::FRACTAL_Z_3D;
    most = least = sizes::trans_data(shape.GetDim(0), shape.GetDim(1), shape.GetDim(2),
                                     shape.GetDim(3) * shape.GetDim(4), fractal, to_blocks);
    return true;
}

void GetTransposeMaxMinTmpSize(Shape shape, uint32_t item, uint32_t type, MHCLAB_RANGE_OUT) {
    const sizes::Range swapping{kSquare * item, round_up(shape.GetDim(2), kSide) * kSide * item};
    report(type <= 2 ? swapping : sizes::exactly(type <= 6 ? sizes::regroup_heads(item) : 0), most, least);
}

void GetConfusionTransposeMaxMinTmpSize(Shape shape, uint32_t item, uint32_t type, MHCLAB_RANGE_OUT) {
    GetTransposeMaxMinTmpSize(shape, item, type, most, least);
}

void GetConfusionTransposeOnlyTilingInfo(Shape shape, uint32_t, uint32_t item, TransposeOut out) {
    const uint32_t block = sizes::per_block(item), height = shape.GetDim(0), width = shape.GetDim(1);
    out.set({block, height, width, height / kSide, height, block ? width / block : 0});
}

void GetTransposeTilingInfo(Shape shape, uint32_t bytes, uint32_t item, uint32_t type, TransposeOut out) {
    if (type == 7) return GetConfusionTransposeOnlyTilingInfo(shape, bytes, item, out);
    if (type < 1 || type > 7) return MHCLAB_LOG_ERROR("Atlas A2 has the transpose types 1 to 7, and not %u", type);
    if (has_axes(__func__, shape, 4)) out.set(tile_heads(shape, bytes, item, type));
}

void GetConfusionTransposeTilingInfo(Shape shape, uint32_t bytes, uint32_t item, uint32_t type, TransposeOut out) {
    GetTransposeTilingInfo(shape, bytes, item, type, out);
}

}  // namespace AscendC
