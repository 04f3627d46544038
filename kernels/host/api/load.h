// Filling the cube's operand buffers.
#pragma once

#include "../fractals.h"
#include "load_params.h"

namespace mhclab {

// Calls `load(target, source, bursts)`: once, or for each fractal where the source runs backwards.
template <class Place, class Load>
void load_2d(const Call& call, const Local& to, const Place& from, const AscendC::LoadData2DParams& p, int item_bytes,
             Load load) {
    require_bits(call, "repeatTimes", p.repeatTimes, 8);
    require_bits(call, "startIndex", p.startIndex, 16);
    if (p.repeatTimes > 1) require_bits(call, "srcStride", p.srcStride, 16), require_bits(call, "dstGap", p.dstGap, 16);
    Bursts b{p.repeatTimes, kFractalBytes, (1 + p.dstGap) * kFractalBytes, p.srcStride * kFractalBytes, item_bytes};
    if (!p.addrMode && !p.startIndex) return load(to, from, b);  // the usual case, spared the copies below
    Local target = to;
    Place source = from;
    source.address += p.startIndex * kFractalBytes;
    if (!p.addrMode) return load(target, source, b);
    b.count = 1;
    for (Field index = 0; index < p.repeatTimes;
         ++index, target.address += b.target_pitch, source.address -= b.source_pitch)
        load(target, source, b);
}

// Where a load of the Ascend 950 starts, and what it covers.
template <class Place>
Rectangle rectangle_of(const Call& call, Place& source, const AscendC::LoadData2DParamsV2& p, int item_bytes) {
    require_bits(call, "mStep", p.mStep, 8);
    require_bits(call, "kStep", p.kStep, 8);
    if (p.ifTranspose && item_bytes == 1 && p.mStep % 2)
        fail(call, "to transpose 8-bit elements, mStep must be even, and is %d", p.mStep);
    if (p.ifTranspose && item_bytes == 4 && p.kStep % 2)
        fail(call, "to transpose 32-bit elements, kStep must be even, and is %d", p.kStep);
    const int64_t source_pitch = p.srcStride * kFractalBytes;
    source.address +=
        p.kStartPosition * (source_pitch < 0 ? -source_pitch : source_pitch) + p.mStartPosition * kFractalBytes;
    return {item_bytes, p.mStep, p.kStep, source_pitch, p.dstStride * kFractalBytes, p.ifTranspose};
}

// On the Ascend 950 the vendor turns the older 2D load into one row of a rectangle. So startIndex counts in srcStride.
inline AscendC::LoadData2DParams in_own_units(const Call& call, AscendC::LoadData2DParams p) {
    if (!kCompiledFor.loads_rectangles) return p;
    require_feature(call, !p.addrMode, "addrMode");
    p.startIndex *= p.srcStride;
    return p;
}

// `unit` is that of startIndex and srcStride.
template <class Params>
void load_transposed(const Call& call, Type type, const Local& target, Local source, const Params& p, int64_t unit,
                     int64_t source_part_pitch) {
    require_range(call, "addrMode", p.addrMode, 0, 0);
    require_feature(call, !kCompiledFor.l0a_holds_nz || target.memory != Memory::L0A,
                    "LoadDataWithTranspose into L0A: use LoadData2DParamsV2 with ifTranspose");
    source.address += p.startIndex * unit;
    load_squares(call, target, source,
                 {type, p.repeatTimes, p.srcStride * unit, (1 + p.dstGap) * kFractalBytes,
                  (1 + p.dstFracGap) * kFractalBytes, source_part_pitch});
}

template <class T>
void load_3d(const Call& call, const Local& target, const Local& source, const AscendC::LoadData3DParamsV2<T>& p,
             const AscendC::IsResetLoad3dConfig& config) {
    require_range(call, "enSmallK", p.enSmallK, 0, 0);
    if (config.isSetFMatrix)
        settings().fmatrices[0] = {p.l1H, p.l1W, {p.padList[0], p.padList[1], p.padList[2], p.padList[3]}};
    if (config.isSetPadding) settings().fmatrix_padding = bits_of_value(p.padValue);
    load_img2col(call, target, source,
                 {type_of<T>(), p.channelSize, p.mStartPt, p.mExtension, p.kStartPt, p.kExtension,
                  p.filterH + 256 * p.filterSizeH, p.filterW + 256 * p.filterSizeW, p.strideH, p.strideW,
                  p.dilationFilterH, p.dilationFilterW, p.enTranspose, p.fMatrixCtrl, kCompiledFor.l0a_holds_nz});
}

}  // namespace mhclab

namespace AscendC {

template <class T>
void LoadData(const LocalTensor<T>& target, const LocalTensor<T>& source, const LoadData2DParams& p, MHCLAB_SITE) {
    const mhclab::Call call{"LoadData", site};
    if (p.ifTranspose && sizeof(T) != 2) mhclab::fail(call, "only 16-bit types can be transposed");
    mhclab::load_2d(call, target.at, source.at, mhclab::in_own_units(call, p), sizeof(T),
                    [&](const auto& to, const auto& from, const auto& bursts) {
                        mhclab::load_fractals(call, to, from, bursts, p.ifTranspose);
                    });
}

template <class T>
void LoadData(const LocalTensor<T>& target, const GlobalTensor<T>& source, const LoadData2DParams& p, MHCLAB_SITE) {
    const mhclab::Call call{"LoadData", site};
    if (p.ifTranspose) mhclab::fail(call, "only a load from L1 can transpose");
    mhclab::load_2d(
        call, target.at, source.at, mhclab::in_own_units(call, p), sizeof(T),
        [&](const auto& to, const auto& from, const auto& bursts) { mhclab::copy(call, to, from, bursts); });
}

template <class T>
void LoadData(const LocalTensor<T>& target, const LocalTensor<T>& source, const LoadData2DParamsV2& p, MHCLAB_SITE) {
    MHCLAB_REQUIRE(T, mhclab::kCompiledFor.loads_rectangles, "LoadData with LoadData2DParamsV2");
    static_assert(!mhclab::is_mx<T>, "LoadData: mhclab does not support MX types and their matmuls");
    const mhclab::Call call{"LoadData", site};
    mhclab::Local first = source.at;
    const mhclab::Rectangle rectangle = mhclab::rectangle_of(call, first, p, sizeof(T));
    mhclab::load_rectangle(call, target.at, first, rectangle);
}

template <class T>
void LoadData(const LocalTensor<T>& target, const GlobalTensor<T>& source, const LoadData2DParamsV2& p, MHCLAB_SITE) {
    using namespace mhclab;
    MHCLAB_REQUIRE(T, kCompiledFor.loads_rectangles, "LoadData with LoadData2DParamsV2");
    const Call call{"LoadData", site};
    require_range(call, "srcStride", p.srcStride, 0, INT32_MAX);
    Global first = source.at;
    if (p.ifTranspose) fail(call, "only a load from L1 can transpose");
    const Rectangle r = rectangle_of(call, first, p, sizeof(T));
    copy(call, target.at, first, {r.across, r.down * kFractalBytes, r.target_pitch, r.source_pitch, sizeof(T)});
}

template <class T, class U = T, class Scale, class Params>
void LoadData(const LocalTensor<T>&, const LocalTensor<U>&, const LocalTensor<Scale>&, const Params&,
              const LoadData2DMxParams&) {
    static_assert(mhclab::once_used<false, T>, "LoadData: mhclab does not support MX types and their matmuls");
}

template <class T>
void LoadDataWithTranspose(const LocalTensor<T>& target, const LocalTensor<T>& source,
                           const LoadData2dTransposeParams& p, MHCLAB_SITE) {
    using namespace mhclab;
    constexpr int64_t square = fractals_in_square(type_of<T>()) * kFractalBytes;
    load_transposed({"LoadDataWithTranspose", site}, type_of<T>(), target.at, source.at, p, square, kFractalBytes);
}

template <class T>
void LoadDataWithTranspose(const LocalTensor<T>& target, const LocalTensor<T>& source,
                           const LoadData2dTransposeParamsV2& p, MHCLAB_SITE) {
    using namespace mhclab;
    MHCLAB_REQUIRE(T, kCompiledFor.loads_rectangles, "LoadDataWithTranspose with LoadData2dTransposeParamsV2");
    load_transposed({"LoadDataWithTranspose", site}, type_of<T>(), target.at, source.at, p, kFractalBytes,
                    (1 + p.srcFracGap) * kFractalBytes);
}

template <class T = int8_t, class Index = uint8_t>
void LoadDataWithSparse(const LocalTensor<T>& target, const LocalTensor<T>& source, const LocalTensor<Index>& indices,
                        const LoadData2DParams& p, MHCLAB_SITE) {
    MHCLAB_REQUIRE(T, mhclab::kCompiledFor.sparse_products, "LoadDataWithSparse");
    static_assert(mhclab::one_of<T, int8_t> && mhclab::one_of<Index, uint8_t>,
                  "LoadDataWithSparse takes int8_t, with indices of uint8_t");
    LoadData(target, source, LoadData2DParams{p.startIndex, p.repeatTimes, 1, 0, 0, false, 0}, site);
    mhclab::load_sparse_indices({"LoadDataWithSparse", site}, target.at,
                                indices[p.startIndex * mhclab::kFractalBytes / 4].at, p.repeatTimes);
}

inline void SetFmatrix(uint16_t height, uint16_t width, const uint8_t* padding, FmatrixMode mode) {
    mhclab::settings().fmatrices[int(mode)] = {height, width, {padding[0], padding[1], padding[2], padding[3]}};
}

inline void Load3DSetFMatrixCal(uint16_t height, uint16_t width, const uint8_t* padding) {
    SetFmatrix(height, width, padding, FmatrixMode::FMATRIX_LEFT);
}

template <class T>
void SetLoadDataPaddingValue(T value) {
    mhclab::settings().fmatrix_padding = mhclab::bits_of_value(value);
}

template <class Unused = void>
void SetLoadDataBoundary(uint32_t bytes) {
    MHCLAB_REQUIRE(Unused, mhclab::kCompiledFor.load_boundary, "SetLoadDataBoundary");
    mhclab::settings().boundary = bytes;
}

inline void SetLoadDataRepeat(const LoadDataRepeatParam& p) {
    mhclab::Settings& settings = mhclab::settings();
    settings.load_repeats = p.repeatTime;
    settings.load_repeat_stride = p.repeatStride;
    settings.load_repeats_across = p.repeatMode;
}

template <class Unused = void>
void SetLoadDataRepeatWithStride(const LoadDataRepeatParamWithStride& p) {
    MHCLAB_REQUIRE(Unused, mhclab::kCompiledFor.l0a_holds_nz, "SetLoadDataRepeatWithStride");
    SetLoadDataRepeat(p);
    mhclab::settings().load_target_stride = p.dstStride;
}

template <class T>
void Load3DSetPaddingCal(T value) {
    SetLoadDataPaddingValue(value);
}

template <class T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>
void LoadData(const LocalTensor<T>& target, const LocalTensor<T>& source, const LoadData3DParamsV2<T>& p, MHCLAB_SITE) {
    // As the vendor's, it goes by enTranspose also for L0B, which always transposes.
    if (mhclab::kCompiledFor.l0a_holds_nz)
        mhclab::settings().load_target_stride = mhclab::ceil_div(p.enTranspose ? p.kExtension : p.mExtension, 16);
    // clang 14 crashes on a reference to `config`, if that is a static constant in a member of a template.
    constexpr bool sets_fmatrix = config.isSetFMatrix, sets_padding = config.isSetPadding;
    mhclab::load_3d({"LoadData (3D)", site}, target.at, source.at, p, {sets_fmatrix, sets_padding});
}

template <class T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>
void LoadDataWithStride(const LocalTensor<T>& target, const LocalTensor<T>& source, const LoadData3DParamsV2<T>& p,
                        MHCLAB_SITE) {
    MHCLAB_REQUIRE(T, mhclab::kCompiledFor.l0a_holds_nz, "LoadDataWithStride");
    constexpr bool sets_fmatrix = config.isSetFMatrix, sets_padding = config.isSetPadding;
    mhclab::load_3d({"LoadDataWithStride", site}, target.at, source.at, p, {sets_fmatrix, sets_padding});
}

template <class T>
void LoadData(const LocalTensor<T>& target, const LocalTensor<T>& source, const LoadData3DParamsV2Pro& p, MHCLAB_SITE) {
    const auto extent = [&](int index) { return uint16_t(p.extConfig >> 16 * index); };
    const auto filter = [&](int index) { return uint8_t(p.filterConfig >> 8 * index); };
    const uint8_t unused[PAD_SIZE] = {};
    const LoadData3DParamsV2<T> unpacked(unused, 0, 0, p.channelSize, extent(0), extent(1), extent(2), extent(3),
                                         filter(0), filter(1), filter(2), filter(3), filter(4), filter(5),
                                         p.enTranspose, p.enSmallK, T{}, p.filterSizeW, p.filterSizeH, p.fMatrixCtrl);
    mhclab::load_3d({"LoadData (3D)", site}, target.at, source.at, unpacked, {false, false});
}

template <class T>
void Fill(const LocalTensor<T>& target, const InitConstValueParams<T>& p, MHCLAB_SITE) {
    const int64_t unit = target.at.memory == mhclab::Memory::L1 ? mhclab::kBlockBytes : mhclab::kFractalBytes;
    mhclab::fill_fractals({"Fill", site}, target.at,
                          {p.repeatTimes, p.blockNum * unit, (p.blockNum + p.dstGap) * unit, 0, sizeof(T)},
                          mhclab::bits_of_value(p.initValue));
}

template <class T>
void InitConstValue(const LocalTensor<T>& target, const InitConstValueParams<T>& p, MHCLAB_SITE) {
    Fill(target, p, site);
}

}  // namespace AscendC
