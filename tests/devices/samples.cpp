// Small kernels that show what reached them.
#include "kernel_operator.h"

using namespace AscendC;

template <class T>
__aicore__ inline GlobalTensor<T> View(GM_ADDR start) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(start));
    return tensor;
}

extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, float factor, int32_t pitch, uint32_t count) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    for (uint32_t at = 0; at < count; ++at) {
        View<float>(y).SetValue(at * pitch, factor * View<float>(x).GetValue(at * pitch));
    }
}

struct Tiling {
    int32_t rows;
    float scale;
};
enum class Mode : int8_t {};

namespace nested {
__global__ __aicore__ void echo(__gm__ float* out, GM_ADDR absent, Tiling tiling, half h, Mode mode, bool flag,
                                uint64_t key) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    const float values[] = {float(absent == nullptr), float(tiling.rows), tiling.scale,     h,
                            float(int(mode)),         float(flag),        float(key % 1000)};
    for (int at = 0; at < 7; ++at) View<float>(GM_ADDR_OF(out)).SetValue(at, values[at]);
}
}  // namespace nested

template <class T, int32_t value = 7>
__global__ __aicore__ void fill(__gm__ T* out) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    View<T>(GM_ADDR_OF(out)).SetValue(0, value);
}

// Each core marks a cache line of its own: cube cores from line 0 on, vector cores from line 4 on.
extern "C" __global__ __aicore__ void roll_call(GM_ADDR lines) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    if ASCEND_IS_AIC {
        View<int32_t>(lines).SetValue(16 * GetBlockIdx(), 1);
    } else {
        View<int32_t>(lines).SetValue(16 * (4 + GetBlockIdx()), 2);
    }
    SyncAll<false>();
}
