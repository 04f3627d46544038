// The temporary buffers and tilings of BatchNorm, the gradients of LayerNorm, and Welford's calls. Fields count floats.
#include "library.h"

namespace sizes = mhclab::sizes;
using mhclab::host::has_axes, mhclab::host::report, sizes::larger, sizes::round_up, sizes::smaller;

namespace AscendC {
namespace {

using Shape = const TensorShape&;

uint32_t gradient_copies(uint32_t item, bool reuse) { return item == 2 ? 9 : reuse ? 4 : 6; }

uint32_t bits_of(float value) {
    uint32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    return bits;
}

// The shape is [B, S, H, H before padding].
template <class Tiling>
Tiling with_buffer_and_shape(uint32_t buffer, Shape shape) {
    const auto axis = [&](int index) { return uint32_t(shape.GetDim(index)); };
    return {buffer, axis(0), axis(1), axis(2), axis(3)};
}

}  // namespace

bool GetBatchNormMaxMinTmpSize(Shape shape, Shape original, uint32_t item, bool, MHCLAB_RANGE_OUT, bool basic_block) {
    const uint32_t rows = original.GetDim(0), columns = shape.GetDim(1) * shape.GetDim(2);
    if (!has_axes(__func__, shape, 3) || (basic_block && (columns % 64 || rows % 8))) return false;
    const uint32_t statistics = 2 * round_up(columns, 8), fewest_columns = basic_block ? 64 : sizes::per_block(item);
    report({4 * (3 * rows * fewest_columns + statistics), 4 * (3 * round_up(rows * columns, 8) + statistics)}, most,
           least);
    return true;
}

bool GetBatchNormNDTilingInfo(Shape shape, Shape original, uint32_t bytes, uint32_t item, bool reuse,
                              MHCLAB_TILING_OUT(BatchNormTiling) out, bool basic_block) {
    uint32_t most, least;
    if (!GetBatchNormMaxMinTmpSize(shape, original, item, reuse, most, least, basic_block) || bytes < least)
        return false;
    const uint32_t rows = original.GetDim(0), columns = shape.GetDim(1) * shape.GetDim(2);
    if (!rows || columns * item % sizes::kBlock) return false;
    const uint32_t first = item == 4 ? 0 : 2 * columns, unit = basic_block ? 64 : sizes::per_block(item);
    const uint32_t step = smaller(columns, (bytes / 4 - first) / 3 / rows / unit * unit);
    BatchNormTiling t{rows, columns, 0, columns, bytes / 4};
    t.oneTmpSize = t.bshCurLength = rows * step;
    t.firstTmpStartPos = first;
    t.secondTmpStartPos = first + t.oneTmpSize;
    t.thirdTmpStartPos = first + 2 * t.oneTmpSize;
    t.loopRound = columns / step;
    t.meanVarTailSize = columns % step;
    t.inputTailSize = rows * t.meanVarTailSize;
    t.inputTailPos = t.meanVarTailPos = columns - t.meanVarTailSize;
    t.shCurLength = step;
    t.shCurLengthBlockNum = step / 8;
    t.firstDimValueBack = 1.0f / rows;
    t.castHalfRepStride = 4;
    t.castHalfOutRepStride = columns / 16;
    out.set(t);
    return true;
}

void GetLayerNormGradMaxMinTmpSize(Shape shape, uint32_t item, bool reuse, MHCLAB_RANGE_OUT) {
    const uint32_t rows = shape.GetDim(0) * shape.GetDim(1), columns = shape.GetDim(2);
    if (mhclab::host::on_950())
        return report(sizes::exactly(reuse && item == 4 ? 0 : 8 * round_up(columns, 8)), most, least);
    const uint32_t row_bytes = gradient_copies(item, reuse) * columns * item;
    report({smaller(rows, columns) * row_bytes, larger(rows, columns) * row_bytes}, most, least);
}

void GetLayerNormGradNDTilingInfo(Shape shape, uint32_t bytes, uint32_t item, bool reuse,
                                  MHCLAB_TILING_OUT(LayerNormGradTiling) out) {
    if (!has_axes(__func__, shape, 4)) return;
    auto t = with_buffer_and_shape<LayerNormGradTiling>(bytes, shape);
    const uint32_t rows = t.bLength * t.sLength;
    t.nohCalSize = round_up(larger(1, bytes / 4 / gradient_copies(item, reuse) / t.hLength), sizes::per_block(item));
    if (mhclab::host::on_950()) t.nohCalSize = 1;
    const uint32_t size = t.oneCalSize = mhclab::host::on_950() ? 1 : t.nohCalSize * t.hLength;
    t.loopNum = rows * t.hLength / size;
    t.nohTailSize = rows % t.nohCalSize;
    t.tailSize = t.nohTailSize * t.hLength;
    t.tmpTensorBSHSize = t.pdVarTensorSize = t.pdMeanTensorSize = t.x1TensorSize = t.x2TensorSize = t.x3TensorSize =
        size;
    t.tmpTensorSize = t.tmpTensor1Size = t.tmpTensor2Size = size;
    uint32_t next = 0;
    const auto place = [&](bool used) { return used ? next += size : 0; };
    t.pdVarTensorPos = place(true);
    t.pdMeanTensorPos = place(true);
    t.x1TensorPos = place(!reuse || item == 2);
    t.x2TensorPos = place(!reuse || item == 2);
    t.x3TensorPos = place(true);
    t.tmpTensorPos = place(item == 2);
    t.tmpTensor1Pos = place(item == 2);
    t.tmpTensor2Pos = place(item == 2);
    t.lastDimValueBack = bits_of(1.0f / t.originalHLength);
    t.lastDimValueBackMulTwo = bits_of(2.0f / t.originalHLength);
    out.set(t);
}

void GetLayerNormGradBetaMaxMinTmpSize(Shape shape, uint32_t item, bool, MHCLAB_RANGE_OUT) {
    report(sizes::layer_norm_grad_beta(shape.GetDim(0) * shape.GetDim(1), shape.GetDim(2), item), most, least);
}

void GetLayerNormGradBetaNDTilingInfo(Shape shape, uint32_t bytes, uint32_t item, bool,
                                      MHCLAB_TILING_OUT(LayerNormGradBetaTiling) out) {
    if (!has_axes(__func__, shape, 4)) return;
    auto t = with_buffer_and_shape<LayerNormGradBetaTiling>(bytes / 4, shape);
    const uint32_t sums = item == 2 ? 2 * t.hLength : 0;  // of halves, in float
    t.bsLength = t.bLength * t.sLength;
    t.bshLength = t.bsLength * t.hLength;
    t.numberOfTmpBuf = item == 2 ? 2 : 1;
    t.bsCurLength = smaller(t.bsLength, (larger(bytes / 4, sums) - sums) / t.numberOfTmpBuf / t.hLength);
    if (!t.bsCurLength) return;
    t.oneCalSize = t.bshCurLength = t.bsCurLength * t.hLength;
    t.loopRound = t.bsLength / t.bsCurLength;
    t.bsTailSize = t.bsLength % t.bsCurLength;
    t.inputTailSize = t.bsTailSize * t.hLength;
    t.inputTailPos = t.bshLength - t.inputTailSize;
    t.betaTempTensorPos = sums / 2;
    t.inputDyTmpTensorPos = sums;
    t.resForGammaTmpTensorPos = sums ? sums + t.oneCalSize : 0;
    out.set(t);
}

void GetWelfordUpdateMaxMinTmpSize(Shape shape, uint32_t item, uint32_t, bool reuse, bool, MHCLAB_RANGE_OUT) {
    if (mhclab::host::on_950()) return report({}, most, least);
    report(sizes::welford_update(shape.GetShapeSize(), item, reuse), most, least);
}

void GetWelfordFinalizeMaxMinTmpSize(Shape shape, uint32_t, bool, MHCLAB_RANGE_OUT) {
    if (mhclab::host::on_950()) {
        const uint32_t count = shape.GetDim(shape.GetDimNum() - 1),
                       power = count ? 1u << (31 - __builtin_clz(count)) : 0;
        return report(sizes::exactly(4 * (count + round_up(power / 64, 128))), most, least);
    }
    report(sizes::welford_finalise(shape.GetDim(0)), most, least);
}

}  // namespace AscendC
