// The 950's copies that follow several strides at once (NDDMA), and the loops that it can put around other copies.
#pragma once

#include "../../strided_copies.h"
#include "../copy.h"

namespace AscendC {

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;  // for all axes, in place of each one's own
    bool ascOptimize = false;
};
inline constexpr NdDmaConfig kDefaultNdDmaConfig{}, kDefaultMultiCopyConfig{};

// The first axis runs fastest. All are counted in elements.
template <uint8_t axes>
struct NdDmaLoopInfo {
    static_assert(axes >= 1 && axes <= mhclab::kMostCopyAxes, "a multi-dimensional DataCopy has 1 to 5 axes");
    uint64_t loopSrcStride[axes] = {};
    uint32_t loopDstStride[axes] = {}, loopSize[axes] = {};
    uint8_t loopLpSize[axes] = {}, loopRpSize[axes] = {};
};

template <class T, uint8_t axes>
struct NdDmaParams {
    NdDmaLoopInfo<axes> loopInfo;
    T constantValue;
};

using MultiCopyConfig = NdDmaConfig;
template <uint8_t axes>
using MultiCopyLoopInfo = NdDmaLoopInfo<axes>;
template <class T, uint8_t axes>
using MultiCopyParams = NdDmaParams<T, axes>;

template <class T, uint8_t axes, const NdDmaConfig& config = kDefaultNdDmaConfig>
void DataCopy(const LocalTensor<T>& target, const GlobalTensor<T>& source, const NdDmaParams<T, axes>& p, MHCLAB_SITE) {
    const auto padding = [](uint16_t for_all, uint8_t own) { return for_all == NdDmaConfig::unsetPad ? own : for_all; };
    mhclab::StridedCopy copy{{}, sizeof(T), config.isNearestValueMode, mhclab::bits_of_value(p.constantValue)};
    for (int axis = 0; axis < axes; ++axis) {
        const NdDmaLoopInfo<axes>& loops = p.loopInfo;
        copy.axes[axis] = {loops.loopSize[axis], int64_t(loops.loopSrcStride[axis]), loops.loopDstStride[axis],
                           padding(config.loopLpSize, loops.loopLpSize[axis]),
                           padding(config.loopRpSize, loops.loopRpSize[axis])};
    }
    mhclab::copy_strided({"DataCopy (NDDMA)", site}, target.at, source.at, copy);
}

// The chip's NDDMA reads through a cache, which this empties. Here every write is seen at once.
inline void NdDmaDci() {}

struct LoopModeParams {
    LoopModeParams() = default;
    constexpr LoopModeParams(uint32_t inner, uint32_t outer, uint64_t inner_source, uint64_t inner_target,
                             uint64_t outer_source, uint64_t outer_target)
        : loop1Size(inner),
          loop2Size(outer),
          loop1SrcStride(inner_source),
          loop1DstStride(inner_target),
          loop2SrcStride(outer_source),
          loop2DstStride(outer_target) {}
    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;
};

enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };

inline void SetLoopModePara(const LoopModeParams& p, DataCopyMVType direction, MHCLAB_SITE) {
    mhclab::set_copy_loops({"SetLoopModePara", site}, direction == DataCopyMVType::OUT_TO_UB,
                           {{p.loop1Size, p.loop2Size},
                            {int64_t(p.loop1SrcStride), int64_t(p.loop2SrcStride)},
                            {int64_t(p.loop1DstStride), int64_t(p.loop2DstStride)}});
}

inline void ResetLoopModePara(DataCopyMVType direction, MHCLAB_SITE) {
    mhclab::set_copy_loops({"ResetLoopModePara", site}, direction == DataCopyMVType::OUT_TO_UB, {});
}

// ---- DataCopyPad with a mode. In the compact one the bursts touch in UB, and only the last is padded.

enum class PaddingMode : uint8_t { Normal, Compact };

#define MHCLAB_PADDED_COPIES(Params, Pad)                                                                          \
    template <class T, PaddingMode mode>                                                                           \
    void DataCopyPad(const LocalTensor<T>& target, const GlobalTensor<T>& source, const Params& p, const Pad& pad, \
                     MHCLAB_SITE) {                                                                                \
        mhclab::copy_padded({"DataCopyPad", site}, target.at, source.at, p, pad, sizeof(T),                        \
                            mode == PaddingMode::Compact);                                                         \
    }                                                                                                              \
    template <class T, PaddingMode mode>                                                                           \
    void DataCopyPad(const GlobalTensor<T>& target, const LocalTensor<T>& source, const Params& p, MHCLAB_SITE) {  \
        const mhclab::Call call{"DataCopyPad", site};                                                              \
        mhclab::Bursts bursts = mhclab::padded_bursts(call, p, sizeof(T), false);                                  \
        if (mode == PaddingMode::Compact) bursts.source_pitch = bursts.bytes;                                      \
        mhclab::copy(call, target.at, source.at, bursts);                                                          \
    }
MHCLAB_PADDED_COPIES(DataCopyExtParams, DataCopyPadExtParams<T>)
MHCLAB_PADDED_COPIES(DataCopyParams, DataCopyPadParams)
#undef MHCLAB_PADDED_COPIES

}  // namespace AscendC
