#include "arch35/key.h"
#include "op_kernel/load_store_utils.h"
#include "tile.h"

using namespace MicroAPI;

template <class T>
__simt_vf__ inline void AddByThreads(__gm__ T* x, __gm__ T* y) {
    y[Simt::GetThreadIdx()] = x[Simt::GetThreadIdx()] + OFFSET + 95;
}

template <int WAY>
__global__ __aicore__ void add_offset(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY)
    REGISTER_TILING_DEFAULT(OffsetPlan);
    GET_TILING_DATA(plan, tiling);
    if (GetBlockIdx()) return;
    if constexpr (WAY == BY_THREADS) {
        Simt::VF_CALL<AddByThreads<DTYPE_X>>(Simt::Dim3(plan.count), (__gm__ DTYPE_X*)x, (__gm__ DTYPE_X*)y);
    } else {
        Tile<DTYPE_X> tile(x, y, plan.count);
        __ubuf__ DTYPE_X* values = (__ubuf__ DTYPE_X*)tile.values.GetPhyAddr();
        __VEC_SCOPE__ {
            RegTensor<float> floats;
            Reg::MaskReg mask = Reg::UpdateMask<float>(plan.count);
            ops::LoadOneTensorForDtypeT(values, floats, mask, 0);
            Reg::Adds(floats, floats, OFFSET + 95.0f, mask);
            ops::StoreOneTensorForDtypeT(values, floats, mask, 0);
        }
        tile.Store();
    }
}
