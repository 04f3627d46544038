// y = x + OFFSET + 2 on Atlas A2, and x + OFFSET + 95 on the 950, which has a tiling and a kernel of its own.
#include "../op_kernel/offset.h"
#include "register/op_def_registry.h"

namespace optiling {

ge::graphStatus TileFor950(gert::TilingContext* context);

constexpr uint32_t MOST_BLOCKS = 2;

static ge::graphStatus Tile(gert::TilingContext* context) {
    if (platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCurNpuArch() == NpuArch::DAV_3510)
        return TileFor950(context);
    *context->GetTilingData<OffsetPlan>() = {uint32_t(context->GetInputShape(0)->GetStorageShape().GetShapeSize()),
                                             MOST_ELEMENTS};
    context->SetBlockDim(MOST_BLOCKS);
    return context->SetTilingKey(0);
}

IMPL_OP_OPTILING(AddOffset).Tiling(Tile);

}  // namespace optiling
