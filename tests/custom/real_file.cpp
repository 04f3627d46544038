// A file as people write them: kernels among host code that needs CANN, torch and a main.
#include <iostream>
#include <vector>

#include "acl/acl.h"
#include "kernel_operator.h"
#include "torch/extension.h"

using namespace AscendC;
using namespace at;

constexpr int kLength = 64;
aclrtStream stream = nullptr;

struct Settings {
    float factor;
    uint16_t counts[2];
};

constexpr int Twice(int n) { return 2 * n; }

namespace mine {

template <class T>
class Scaler {
  public:
    __aicore__ inline Scaler(GM_ADDR x, GM_ADDR y);
    __aicore__ inline void Init(T factor) {
        pipe.InitBuffer(queue, 1, kLength * sizeof(T));
        LocalTensor<T> tile = queue.template AllocTensor<T>();
        DataCopy(tile, x[offset], kLength);
        queue.template EnQue<TPosition::GM, TPosition::VECIN>(tile);
        tile = queue.template DeQue<TPosition::GM, TPosition::VECIN, T>();
        Muls(tile, tile, factor, kLength);
        queue.template EnQue<TPosition::VECOUT, TPosition::GM>(tile);
        tile = queue.template DeQue<TPosition::VECOUT, TPosition::GM, T>();
        DataCopy(y[offset], tile, kLength);
        queue.FreeTensor(tile);
        PipeBarrier<PIPE_ALL>();
    }

  private:
    TPipe pipe;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    GlobalTensor<T> x, y;
    int64_t offset, unused;
};

template <class T>
__aicore__ inline Scaler<T>::Scaler(GM_ADDR from, GM_ADDR to) : offset{block_idx * kLength}, unused{0} {
    x.SetGlobalBuffer((__gm__ T*)from);
    y.SetGlobalBuffer((__gm__ T*)to);
}

template <class T, int factor>
__global__ __vector__ void scale(GM_ADDR x, GM_ADDR y) {
    Scaler<T>(x, y).Init(factor);
}

}  // namespace mine

#if __CCE_AICORE__ == 220
extern "C" __global__ __aicore__ void by_value(__gm__ float* x, __gm__ float* y, Settings settings) {
    mine::Scaler<float>((GM_ADDR)x, (GM_ADDR)y).Init(settings.factor * Twice(settings.counts[1]));
}
#else
extern "C" __global__ __aicore__ void for_another_chip() { NoSuchCall(); }
#endif

// Each core writes its own line of `seen`.
__aicore__ inline void Report(GM_ADDR seen) {
#if defined(__DAV_C220_CUBE__)
    ((__gm__ int32_t*)seen)[GetBlockIdx() * 16] = 1;
#elif defined(__DAV_C220_VEC__)
    if constexpr (g_coreType == AIV) ((__gm__ int32_t*)seen)[(4 + GetBlockIdx()) * 16] = 2;
#endif
}
__global__ __aicore__ void older_vector(GM_ADDR seen) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    Report(seen);
}
__global__ __aicore__ void older_mixed(GM_ADDR seen) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    Report(seen);
}
__global__ __cube__ void current_cube(GM_ADDR seen) { Report(seen); }
__global__ __mix__(1, 1) void current_one_to_one(GM_ADDR seen) { Report(seen); }
__global__ __aicore__ void unmarked(GM_ADDR seen) {
    const float A1 = 0, L1 = 0;  // not the cube's
    Report(seen);
}
__global__ __aicore__ void unmarked_cube(GM_ADDR seen) {
    TQue<TPosition::A1, 1> queue;
    Report(seen);
}
__global__ __aicore__ void unmarked_mixed(GM_ADDR seen) {
    TQue<TPosition::A1, 1> for_the_cube;
    TQue<TPosition::VECIN, 1> for_the_vectors;
    Report(seen);
}

__global__ __vector__ void talks(GM_ADDR x, int8_t small, half real) {
    GlobalTensor<half> tensor;
    tensor.SetGlobalBuffer((__gm__ half*)x);
    AscendC::printf("%s %d of %lu: %d, %.2f, 100%%\n", "block", block_idx, GetBlockNum(), small, real);
    DumpTensor(tensor, 7, 3);
}

int Init(int device) { return aclrtSetDevice(device); }

void launch(std::vector<uint8_t*> arrays) {
    using Element = half;
    constexpr int base = 2, unrelated = 1;
    constexpr int factor = base == 2 ? base + 1 : 0;
    mine::scale<Element, factor><<<2, nullptr, stream>>>(arrays[0], arrays[1]);
}

TORCH_LIBRARY(mine, m) { m.def("launch", launch); }

int main() { std::cout << Init(0) << "}{" << std::endl; }
