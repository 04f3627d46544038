// Names that are internal to the vendor's library, but that its own operators call.
#pragma once

#include "vector_intrinsics.h"

namespace mhclab {

// A parameter of 16 bits. As a class it also lets any function of the kernel's own win over ours.
struct Narrowed {
    template <class Number, class = decltype(int64_t(std::declval<Number>()))>
    Narrowed(Number given, MHCLAB_SITE) : value(given) {
        if (int64_t(given) != value)
            warn({"CeilDiv or CeilAlign", site}, "the vendor's takes 16 bits, and so takes %lld as %d",
                 (long long)given, value);
    }
    uint16_t value;
};

}  // namespace mhclab

namespace AscendC {

inline uint16_t CeilDiv(mhclab::Narrowed count, mhclab::Narrowed unit) {
    return unit.value ? DivCeil(count.value, unit.value) : 0;
}
inline uint16_t CeilAlign(mhclab::Narrowed count, mhclab::Narrowed unit) { return CeilDiv(count, unit) * unit.value; }

// A card needs memory for what kernels print. Here they print at once.
inline void InitDump(bool, uint32_t) {}
inline void InitDump(bool, GM_ADDR, uint32_t) {}

inline void SetNdParaImpl(uint64_t word) { set_nd_para(word); }

struct AscendCUtils {
    template <class T, bool set_mask = true, class... Words>
    static void SetMask(Words... words) {
        if (set_mask) SetVectorMask<T>(words...);
    }
    template <bool set_mask = true>
    static void ResetMask() {
        if (set_mask) AscendC::ResetMask();
    }
    template <class T>
    static void SetMaskCount() {
        AscendC::SetMaskCount();
    }
    template <class T>
    static void SetMaskNorm() {
        AscendC::SetMaskNorm();
    }
    static void SetOverflow(uint64_t keep_infinity) { SetSaturationFlag<SaturationMode::FLOAT>(keep_infinity != 1); }
    static constexpr int32_t GetBitSize(int32_t bytes) { return 8 * bytes; }
    static constexpr int32_t GetC0Size() { return mhclab::kBlockBytes; }
    static constexpr int32_t GetC0Count(int32_t item_bytes) { return mhclab::kBlockBytes / item_bytes; }
};

inline void SetMaskNormImpl() { SetMaskNorm(); }
inline void SetMaskCountImpl() { SetMaskCount(); }
constexpr uint16_t GetffstMsg(uint16_t mode, uint16_t id) { return 1 | (mode & 3) << 4 | (id & 15) << 8; }

template <class T, class Params = DataCopyExtParams, class Padding = DataCopyPadExtParams<T>>
void DataCopyPadGm2UBImpl(T* target, const T* source, const Params& p, const Padding& padding, MHCLAB_SITE) {
    DataCopyPad(mhclab::local_at<T>(target, site), mhclab::global_tensor_at<T>(source), p, padding, site);
}

template <class T, class Params = DataCopyExtParams>
void DataCopyPadUB2GMImpl(T* target, const T* source, const Params& p, MHCLAB_SITE) {
    DataCopyPad(mhclab::global_tensor_at<T>(target), mhclab::local_at<T>(source, site), p, site);
}

template <class T>
void TransDataTo5HDImpl(T* const* targets, T* const* sources, const TransDataTo5HDParams& p, MHCLAB_SITE) {
    LocalTensor<T> to[NCHW_CONV_ADDR_LIST_SIZE], from[NCHW_CONV_ADDR_LIST_SIZE];
    for (int row = 0; row < NCHW_CONV_ADDR_LIST_SIZE; ++row) {
        to[row] = mhclab::local_at<T>(targets[row], site);
        from[row] = mhclab::local_at<T>(sources[row], site);
    }
    TransDataTo5HD(to, from, p, site);
}

template <class T>
void TransDataTo5HDImpl(const uint64_t* targets, const uint64_t* sources, const TransDataTo5HDParams& p, MHCLAB_SITE) {
    TransDataTo5HD<T>(targets, sources, p, site);
}

template <class Sum, class T, class U>
void MmadImpl(const LocalTensor<Sum>& c, const LocalTensor<T>& a, const LocalTensor<U>& b, const MmadParams& p,
              MHCLAB_SITE) {
    Mmad(c, a, b, p, site);
}

template <class T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>
void LoadDataImpl(const LocalTensor<T>& target, const LocalTensor<T>& source, const LoadData3DParamsV2<T>& p,
                  MHCLAB_SITE) {
    LoadData<T, config>(target, source, p, site);
}

}  // namespace AscendC

// The vendor's build defines this for copying out of the tiling data.
inline void copy_data_align64(uint8_t* target, const uint8_t* source, uint32_t bytes) {
    std::memcpy(target, source, bytes);
}
