#include <algorithm>

#include "../op_kernel/row_norm_tiling_data.h"
#include "log/log.h"
#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"
#include "util/math_util.h"

namespace optiling {

constexpr int64_t LEAST_ELEMENTS_PER_CORE = 16384;
constexpr int64_t TILE_ELEMENTS = 2048;
constexpr int64_t BLOCK_BYTES = 32;
constexpr int64_t RESERVED_UB_BYTES = 1024;  // for the reduction's scratch

// The most rows in a tile. The Atlas A2 kernel keeps floats in UB, and the 950's keeps them in registers.
static int64_t RowsThatFit(const platform_ascendc::PlatformAscendC& chip, int64_t pitch, int64_t itemBytes) {
    uint64_t ubBytes = 0;
    chip.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);
    const bool hasRegisters = chip.GetSocVersion() == platform_ascendc::SocVersion::ASCEND950;
    const int64_t floatRowBytes = hasRegisters ? 0 : pitch * sizeof(float);
    const int64_t gammaBytes = pitch * itemBytes + floatRowBytes;
    const int64_t rowBytes = 2 * ROW_NORM_QUEUE_DEPTH * pitch * itemBytes + 2 * floatRowBytes + BLOCK_BYTES;
    return (static_cast<int64_t>(ubBytes) - RESERVED_UB_BYTES - gammaBytes) / rowBytes;
}

static ge::graphStatus TileRowNorm(gert::TilingContext* context) {
    const gert::Shape& x = context->GetInputShape(0)->GetStorageShape();
    const int64_t columns = context->GetInputShape(1)->GetStorageShape().GetShapeSize();
    OP_CHECK_IF(x.GetShapeSize() == 0, OP_LOGE(context, "x is empty"), return ge::GRAPH_FAILED);
    OP_CHECK_IF(x.GetDim(x.GetDimNum() - 1) != columns, OP_LOGE(context, "gamma must be as long as a row of x"),
                return ge::GRAPH_FAILED);
    const int64_t rows = x.GetShapeSize() / columns;
    const int64_t itemBytes = ge::GetSizeByDataType(context->GetInputDesc(0)->GetDataType());
    const int64_t pitch = Ops::Base::CeilAlign(columns, BLOCK_BYTES / itemBytes);

    const platform_ascendc::PlatformAscendC chip(context->GetPlatformInfo());
    const int64_t rowsThatFit = RowsThatFit(chip, pitch, itemBytes);
    OP_CHECK_IF(rowsThatFit < 1, OP_LOGE(context, "a row does not fit in UB"), return ge::GRAPH_FAILED);
    const int64_t coresWorthStarting = Ops::Base::CeilDiv(rows * columns, LEAST_ELEMENTS_PER_CORE);
    const int64_t cores = std::min<int64_t>(coresWorthStarting, chip.GetCoreNumAiv());
    const int64_t rowsPerCore = Ops::Base::CeilDiv(rows, cores);

    RowNormTilingData* tiling = context->GetTilingData<RowNormTilingData>();
    tiling->rows = rows;
    tiling->rowsPerCore = rowsPerCore;
    tiling->rowsPerTile = std::min({Ops::Base::CeilDiv(TILE_ELEMENTS, pitch), rowsThatFit, rowsPerCore});
    tiling->columns = columns;
    tiling->pitch = pitch;
    tiling->inverseColumns = 1.0f / columns;
    tiling->epsilon = *context->GetAttrs()->GetFloat(0);
    context->SetBlockDim(Ops::Base::CeilDiv(rows, rowsPerCore));
    context->SetTilingKey(0);
    context->GetWorkspaceSizes(1)[0] = 0;
    return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(RowNorm).Tiling(TileRowNorm);

}  // namespace optiling
