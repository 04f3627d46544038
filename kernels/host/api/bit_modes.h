// The Ascend 950's parameters for Mmad and the loads, as the words that its instructions take.
#pragma once

#include "cube.h"
#include "load.h"

// A field of `bits` bits, from bit `first` of a word on.
#define MHCLAB_BIT_FIELD(Name, Value, word, first, bits)                            \
    Value Get##Name() const { return word >> first & ((uint64_t(1) << bits) - 1); } \
    void Set##Name(Value value) { word ^= uint64_t((Get##Name() ^ value) & ((1 << bits) - 1)) << first; }
#define MHCLAB_WORD(Name, word)                  \
    uint64_t Get##Name() const { return word; }  \
    void Set##Name(uint64_t all) { word = all; } \
    uint64_t word = 0;

namespace AscendC {

struct MmadBitModeParams {
    MmadBitModeParams() { SetCmatrixInitVal(true); }
    MmadBitModeParams(const MmadParams& p) {
        SetM(p.m), SetK(p.k), SetN(p.n), SetUnitFlag(p.unitFlag), SetDisableGemv(p.disableGemv);
        SetCmatrixSource(p.cmatrixSource), SetCmatrixInitVal(p.cmatrixInitVal);
    }
    MmadParams unpacked() const {
        MmadParams p(GetM(), GetN(), GetK(), GetUnitFlag(), GetCmatrixSource(), GetCmatrixInitVal());
        p.disableGemv = GetDisableGemv();
        return p;
    }
    MHCLAB_WORD(Config0, config0)
    MHCLAB_BIT_FIELD(M, uint16_t, config0, 0, 12)
    MHCLAB_BIT_FIELD(K, uint16_t, config0, 12, 12)
    MHCLAB_BIT_FIELD(N, uint16_t, config0, 24, 12)
    MHCLAB_BIT_FIELD(UnitFlag, uint8_t, config0, 55, 2)
    MHCLAB_BIT_FIELD(DisableGemv, bool, config0, 61, 1)
    MHCLAB_BIT_FIELD(CmatrixSource, bool, config0, 62, 1)
    MHCLAB_BIT_FIELD(CmatrixInitVal, bool, config0, 63, 1)
};

struct Load2DBitModeParam {
    Load2DBitModeParam() = default;
    Load2DBitModeParam(const LoadData2DParamsV2& p) {
        SetMStartPosition(p.mStartPosition), SetKStartPosition(p.kStartPosition), SetMStep(p.mStep), SetKStep(p.kStep);
        SetSrcStride(p.srcStride), SetDstStride(p.dstStride), SetIfTranspose(p.ifTranspose);
    }
    LoadData2DParamsV2 unpacked() const {
        return {GetMStartPosition(), GetKStartPosition(), GetMStep(),       GetKStep(),
                GetSrcStride(),      GetDstStride(),      GetIfTranspose(), 0};
    }
    MHCLAB_WORD(Config0, config0)
    MHCLAB_WORD(Config1, config1)
    uint64_t options = 0;
    MHCLAB_BIT_FIELD(MStartPosition, uint32_t, config0, 0, 16)
    MHCLAB_BIT_FIELD(KStartPosition, uint32_t, config0, 16, 16)
    MHCLAB_BIT_FIELD(MStep, uint16_t, config0, 32, 8)
    MHCLAB_BIT_FIELD(KStep, uint16_t, config0, 40, 8)
    MHCLAB_BIT_FIELD(SrcStride, int16_t, config1, 0, 16)
    MHCLAB_BIT_FIELD(DstStride, uint16_t, config1, 16, 16)
    MHCLAB_BIT_FIELD(IfTranspose, bool, options, 0, 1)
};

struct Load3DBitModeParam {
    Load3DBitModeParam() = default;
    template <class T>
    Load3DBitModeParam(const LoadData3DParamsV2<T>& p) {
        SetKExtension(p.kExtension), SetMExtension(p.mExtension), SetKStartPt(p.kStartPt), SetMStartPt(p.mStartPt);
        SetStrideW(p.strideW), SetStrideH(p.strideH), SetFilterW(p.filterW), SetFilterH(p.filterH);
        SetDilationFilterW(p.dilationFilterW), SetDilationFilterH(p.dilationFilterH);
        SetFilterSizeW(p.filterSizeW), SetFilterSizeH(p.filterSizeH), SetTranspose(p.enTranspose);
        SetFMatrixCtrl(p.fMatrixCtrl), SetChannelSize(p.channelSize);
    }
    LoadData3DParamsV2Pro unpacked() const {
        const uint64_t filter = GetStrideW() | GetStrideH() << 8 | (config1 >> 12 & UINT32_MAX) << 16;
        return {GetChannelSize(), GetTranspose(),   false,   GetFilterSizeW(),
                GetFilterSizeH(), GetFMatrixCtrl(), config0, filter};
    }
    MHCLAB_WORD(Config0, config0)
    MHCLAB_WORD(Config1, config1)
    MHCLAB_BIT_FIELD(KExtension, uint16_t, config0, 0, 16)
    MHCLAB_BIT_FIELD(MExtension, uint16_t, config0, 16, 16)
    MHCLAB_BIT_FIELD(KStartPt, uint16_t, config0, 32, 16)
    MHCLAB_BIT_FIELD(MStartPt, uint16_t, config0, 48, 16)
    MHCLAB_BIT_FIELD(StrideW, uint8_t, config1, 0, 6)
    MHCLAB_BIT_FIELD(StrideH, uint8_t, config1, 6, 6)
    MHCLAB_BIT_FIELD(FilterW, uint8_t, config1, 12, 8)
    MHCLAB_BIT_FIELD(FilterH, uint8_t, config1, 20, 8)
    MHCLAB_BIT_FIELD(DilationFilterW, uint8_t, config1, 28, 8)
    MHCLAB_BIT_FIELD(DilationFilterH, uint8_t, config1, 36, 8)
    MHCLAB_BIT_FIELD(FilterSizeW, bool, config1, 44, 1)
    MHCLAB_BIT_FIELD(FilterSizeH, bool, config1, 45, 1)
    MHCLAB_BIT_FIELD(Transpose, bool, config1, 46, 1)
    MHCLAB_BIT_FIELD(FMatrixCtrl, bool, config1, 47, 1)
    MHCLAB_BIT_FIELD(ChannelSize, uint16_t, config1, 48, 16)
};

// The places of the width and the height are those of the register that SetFmatrix fills.
struct SetFMatrixBitModeParams {
    SetFMatrixBitModeParams() = default;
    template <class T>
    SetFMatrixBitModeParams(const LoadData3DParamsV2<T>& p) {
        SetL1H(p.l1H), SetL1W(p.l1W), SetPadList(p.padList);
    }
    void SetPadList(const uint8_t* padding) { std::memcpy(reinterpret_cast<uint8_t*>(&config0) + 4, padding, 4); }
    MHCLAB_WORD(Config0, config0)
    MHCLAB_BIT_FIELD(L1W, uint16_t, config0, 0, 16)
    MHCLAB_BIT_FIELD(L1H, uint16_t, config0, 16, 16)
};

#undef MHCLAB_WORD
#undef MHCLAB_BIT_FIELD

inline void SetFmatrix(const SetFMatrixBitModeParams& p, FmatrixMode mode) {
    SetFmatrix(p.GetL1H(), p.GetL1W(), reinterpret_cast<const uint8_t*>(&p.config0) + 4, mode);
}

inline void Load3DSetFMatrixCal(uint64_t word) {
    SetFMatrixBitModeParams p;
    p.SetConfig0(word);
    SetFmatrix(p, FmatrixMode::FMATRIX_LEFT);
}

template <TPosition, TPosition, class T>
void LoadData(const LocalTensor<T>& target, const LocalTensor<T>& source, const Load2DBitModeParam& p, MHCLAB_SITE) {
    LoadData(target, source, p.unpacked(), site);
}

template <TPosition, TPosition, class T>
void LoadData(const LocalTensor<T>& target, const LocalTensor<T>& source, const Load3DBitModeParam& p, MHCLAB_SITE) {
    LoadData(target, source, p.unpacked(), site);
}

template <class Sum, class T, class U, class Params,
          class = std::enable_if_t<mhclab::one_of<Params, MmadBitModeParams>>>
void Mmad(const LocalTensor<Sum>& c, const LocalTensor<T>& a, const LocalTensor<U>& b, const Params& p, MHCLAB_SITE) {
    Mmad(c, a, b, p.unpacked(), site);
}

template <class Sum, class T, class U, class Params,
          class = std::enable_if_t<mhclab::one_of<Params, MmadBitModeParams>>>
void Mmad(const LocalTensor<Sum>& c, const LocalTensor<T>& a, const LocalTensor<U>& b, const LocalTensor<Sum>& bias,
          const Params& p, MHCLAB_SITE) {
    MmadParams with_bias = p.unpacked();
    with_bias.cmatrixInitVal = false;
    Mmad(c, a, b, bias, with_bias, site);
}

}  // namespace AscendC
