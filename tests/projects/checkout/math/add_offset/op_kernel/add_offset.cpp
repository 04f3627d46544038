#include "tile.h"

extern "C" __global__ __aicore__ void add_offset(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(OffsetPlan);
    GET_TILING_DATA(plan, tiling);
    if (GetBlockIdx()) return;
    if (TILING_KEY_IS(0)) {
        Tile<float> tile(x, y, plan.count);
        Adds(tile.values, tile.values, OFFSET + 2.0f, plan.count);
        tile.Store();
    } else if (TILING_KEY_IS(1)) {
        static_assert(sizeof(DTYPE_X) == 2, "the code of another key need not suit these types");
    }
}
