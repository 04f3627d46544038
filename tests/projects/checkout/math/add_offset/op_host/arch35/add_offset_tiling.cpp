#include "../../op_kernel/arch35/key.h"
#include "../../op_kernel/offset.h"
#include "op_host/tiling_base_class.h"
#include "util/fp16.h"

namespace optiling {

constexpr uint32_t MOST_BLOCKS = 2;
constexpr float FLT_EPSILON = 1e-6f;

ge::graphStatus TileFor950(gert::TilingContext* context) {
    const platform_ascendc::PlatformAscendC chip(context->GetPlatformInfo());
    const uint32_t count = Ops::Base::EnsureNotScalar(context->GetInputShape(0)->GetStorageShape()).GetShapeSize();
    const bool answers_agree = Ops::Base::IsRegbaseSocVersion(context) && chip.GetVecRegLen() == 256 &&
                               float(Ops::Base::fp16_t(uint16_t(0x3e00))) == 1.5f;
    if (!answers_agree) return ge::GRAPH_FAILED;
    *context->GetTilingData<OffsetPlan>() = {count, MOST_ELEMENTS};
    context->GetWorkspaceSizes(1)[0] = chip.GetCoreNumAiv();
    context->SetBlockDim(MOST_BLOCKS + 1);
    return context->SetTilingKey(GET_TPL_TILING_KEY(*context->GetAttrs()->GetInt(0)));
}

}  // namespace optiling
