// The cube core's instructions: L1 to L0, the matrix product, and L0C back to global memory.
#pragma once

#include "tensor.h"

enum QuantMode_t : uint8_t { NoQuant, F322F16, F322BF16 };

namespace AscendC {

struct LoadData2DParams {
    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint8_t sid = 0;
    uint16_t dstGap = 0;
    bool ifTranspose = false;
    uint8_t addrMode = 0;
};

struct MmadParams {
    uint16_t m = 0, n = 0, k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixSource = false, cmatrixInitVal = true;
};

struct FixpipeParamsV220 {
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    bool reluEn = false;
    QuantMode_t quantPre = NoQuant;
    int64_t deqScalar = 0;
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
    uint8_t unitFlag = 0;
};

template <class T>
void LoadData(const LocalTensor<T>& target, const LocalTensor<T>& source, const LoadData2DParams& p, MHCLAB_SITE) {
    using namespace mhclab;
    const Call call{"LoadData", site};
    if (p.ifTranspose && sizeof(T) != 2) fail(call, "only 16-bit types can be transposed");
    require_range(call, "addrMode", p.addrMode, 0, 0);
    const Bursts fractals{p.repeatTimes, kFractalBytes, (1 + p.dstGap) * kFractalBytes, p.srcStride * kFractalBytes,
                          sizeof(T)};
    load_fractals(call, target.at, source[p.startIndex * kFractalBytes / sizeof(T)].at, fractals, p.ifTranspose);
}

template <class T>
void Mmad(const LocalTensor<float>& c, const LocalTensor<T>& a, const LocalTensor<T>& b, const MmadParams& p,
          MHCLAB_SITE) {
    using namespace mhclab;
    static_assert(one_of<T, half, bfloat16_t>, "Mmad takes half and bfloat16_t");
    const Call call{"Mmad", site};
    require_range(call, "m", p.m, 0, 4095);
    require_range(call, "n", p.n, 0, 4095);
    require_range(call, "k", p.k, 0, 4095);
    if (p.cmatrixSource) fail(call, "a bias from the bias table is not supported");
    multiply(call, c.at, a.at, b.at, {p.m, p.n, p.k, type_of<T>(), !p.cmatrixInitVal, p.unitFlag != 0});
}

template <class T>
void Fixpipe(const GlobalTensor<T>& target, const LocalTensor<float>& source, const FixpipeParamsV220& p, MHCLAB_SITE) {
    using namespace mhclab;
    static_assert(one_of<T, float, half, bfloat16_t>, "Fixpipe writes float, half and bfloat16_t");
    const Call call{"Fixpipe", site};
    require_range(call, "nSize", p.nSize, 0, 4095);
    require_range(call, "mSize", p.mSize, 0, 8192);
    if (p.quantPre != (one_of<T, half> ? F322F16 : one_of<T, bfloat16_t> ? F322BF16 : NoQuant)) {
        fail(call, "quantPre must match the target: NoQuant for float, F322F16 for half, F322BF16 for bfloat16_t");
    }
    constexpr int64_t block_row_bytes = 16 * sizeof(float), floats_per_fractal = 256;
    const Drain shape{
        p.mSize,  p.nSize,        int64_t(p.dstStride * sizeof(T)), p.srcStride * block_row_bytes, type_of<T>(),
        p.reluEn, p.unitFlag != 0};
    for (uint32_t matrix = 0; matrix < p.ndNum; ++matrix) {
        drain(call, target[matrix * p.dstNdStride].at, source[matrix * p.srcNdStride * floats_per_fractal].at, shape);
    }
}

}  // namespace AscendC
