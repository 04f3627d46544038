// Fixpipe, and the older DataCopy out of L0C.
#pragma once

#include "../settings.h"
#include "fixpipe_params.h"

namespace mhclab {

// The fields that all forms name alike.
template <class T, class Sum, class Params>
FixpipeCopy fixpipe_copy(FixpipeLayout layout, const Params& p) {
    FixpipeCopy copy{layout, type_of<T>(), type_of<Sum>(), p.mSize, p.nSize, p.srcStride, p.dstStride, p.quantPre};
    copy.unit_flag = p.unitFlag;
    return copy;
}

// On Atlas A2, matrices lie whole fractals apart in L0C.
constexpr int64_t kMatrixStrideRows = kCompiledFor.fixpipe_arch3510 ? 1 : 16;

// The Ascend 950 takes these fields unchanged, but in its own units.
template <class T, class Sum, AscendC::CO2Layout layout>
FixpipeCopy fixpipe_copy(const Call&, const AscendC::FixpipeParamsV220& p) {
    static_assert(layout != AscendC::CO2Layout::COLUMN_MAJOR,
                  "Fixpipe: only the Ascend 950 has COLUMN_MAJOR, with FixpipeParamsArch3510");
    FixpipeCopy copy = fixpipe_copy<T, Sum>(FixpipeLayout(layout), p);
    copy.scale = p.deqScalar, copy.relu = p.reluEn, copy.split_channels = p.isChannelSplit;
    if (layout == AscendC::CO2Layout::NZ && !kCompiledFor.fixpipe_arch3510)
        copy.target_stride *= kBlockBytes / sizeof(T);
    copy.matrices = p.ndNum, copy.source_matrix_stride = p.srcNdStride * kMatrixStrideRows;
    copy.target_matrix_stride = p.dstNdStride;
    return copy;
}

template <class T, class Sum, AscendC::CO2Layout layout>
FixpipeCopy fixpipe_copy(const Call& call, const AscendC::FixpipeParamsArch3510<layout>& p) {
    MHCLAB_REQUIRE(T, kCompiledFor.fixpipe_arch3510, "Fixpipe with FixpipeParamsArch3510 or FixpipeParamsC310");
    require_range(call, "dualDstCtl", p.dualDstCtl, 0, 2);
    FixpipeCopy copy = fixpipe_copy<T, Sum>(FixpipeLayout(layout), p);
    copy.scale = p.deqScalar, copy.relu = p.reluEn, copy.split_channels = p.isChannelSplit;
    copy.split = UbSplit(p.dualDstCtl), copy.vector_core = p.subBlockId;
    if constexpr (layout == AscendC::CO2Layout::ROW_MAJOR) {
        copy.matrices = p.params.ndNum, copy.source_matrix_stride = p.params.srcNdStride;
        copy.target_matrix_stride = p.params.dstNdStride;
    } else if constexpr (layout == AscendC::CO2Layout::COLUMN_MAJOR) {
        copy.matrices = p.params.dnNum, copy.source_matrix_stride = p.params.srcNzMatrixStride;
        copy.target_matrix_stride = p.params.dstDnMatrixStride, copy.source_row_stride = p.params.srcNzC0Stride;
    }
    return copy;
}

// The oldest form has its own layout, whatever the config says.
template <class T, class Sum, AscendC::CO2Layout>
FixpipeCopy fixpipe_copy(const Call& call, const AscendC::FixpipeParams<Sum>& p) {
    MHCLAB_REQUIRE(T, !kCompiledFor.fixpipe_arch3510, "Fixpipe with FixpipeParams: use FixpipeParamsArch3510");
    constexpr int kSide = 16;
    const AscendC::Nz2NdParams& nd = p.nz2ndParams;
    const int rows = p.burstLen * kBlockBytes / (kSide * sizeof(Sum));
    const AscendC::FixpipeParamsV220 whole(
        nd.nz2ndEn ? nd.originalNSize : p.cburstNum * kSide, rows, p.srcStride * kSide + round_up(rows, kSide),
        p.dstStride + (nd.nz2ndEn ? 0 : p.burstLen * sizeof(T) / sizeof(Sum)), p.reluEn, p.quantParams.quantPre,
        p.quantParams.deqScalar, nd.ndNum, nd.srcNdStride, nd.dstNdStride, p.unitFlag);
    return nd.nz2ndEn ? fixpipe_copy<T, Sum, AscendC::CO2Layout::ROW_MAJOR>(call, whole)
                      : fixpipe_copy<T, Sum, AscendC::CO2Layout::NZ>(call, whole);
}

template <class T, class Sum, const AscendC::FixpipeConfig& config, class Place, class Params>
void fixpipe_call(const Call& call, Place target, const Local& source, const Local& scales, const Params& p) {
    FixpipeCopy copy = fixpipe_copy<T, Sum, config.format>(call, p);
    copy.scales = scales;
    if constexpr (one_of<Place, Local>) {
        MHCLAB_REQUIRE(T, kCompiledFor.l0c_to_ub || !config.isToUB, "path from L0C to UB");
        if (config.isToUB && identity().cube && target.memory == Memory::None) {  // as in CATLASS
            warn(call, "the target was never given a buffer, so it is taken to start at address 0 of UB");
            target.memory = Memory::UB, target.end = memory_bytes(Memory::UB);
        }
        if (kCompiledFor.l0c_to_ub && identity().cube && config.isToUB != (target.memory == Memory::UB)) {
            fail(call, "the target is %s UB, so the FixpipeConfig needs isToUB = %s", config.isToUB ? "not in" : "in",
                 config.isToUB ? "false" : "true");
        }
    }
    if (kCompiledFor.fixpipe_arch3510) barrier(call, Pipe::FIX);  // the vendor's has this inside
    copy_from_l0c(call, target, source, copy);
}

// This form takes part of its parameters from registers.
template <class T, class Sum, class Place>
void copy_by_registers(const Call& call, const Place& target, const Local& source,
                       const AscendC::DataCopyCO12DstParams& p) {
    const Settings& set = settings();
    require_range(call, "reluPre", p.reluPre, 0, 1);
    FixpipeCopy copy = fixpipe_copy<T, Sum>(p.nz2ndEn ? FixpipeLayout::RowMajor : FixpipeLayout::NZ, p);
    copy.scale = set.fixpipe_scale, copy.scales = set.fixpipe_scales;
    copy.relu = p.reluPre, copy.split_channels = p.channelSplit;
    if (!p.nz2ndEn) copy.target_stride *= kBlockBytes / sizeof(T);
    copy.matrices = set.matrices, copy.source_matrix_stride = set.source_matrix_stride * kMatrixStrideRows;
    copy.target_matrix_stride = set.target_matrix_stride;
    copy_from_l0c(call, target, source, copy);
}

}  // namespace mhclab

namespace AscendC {

#define MHCLAB_FIXPIPE(Target, Params)                                                                         \
    template <class T, class Sum, const FixpipeConfig& config = CFG_ROW_MAJOR>                                 \
    void Fixpipe(const Target<T>& target, const LocalTensor<Sum>& source, const Params& p, MHCLAB_SITE) {      \
        mhclab::fixpipe_call<T, Sum, config>({"Fixpipe", site}, target.at, source.at, {}, p);                  \
    }                                                                                                          \
    template <class T, class Sum, const FixpipeConfig& config = CFG_ROW_MAJOR>                                 \
    void Fixpipe(const Target<T>& target, const LocalTensor<Sum>& source, const LocalTensor<uint64_t>& scales, \
                 const Params& p, MHCLAB_SITE) {                                                               \
        mhclab::fixpipe_call<T, Sum, config>({"Fixpipe", site}, target.at, source.at, scales.at, p);           \
    }
#define MHCLAB_FIXPIPES(Target)                                                                            \
    MHCLAB_FIXPIPE(Target, FixpipeParamsV220)                                                              \
    MHCLAB_FIXPIPE(Target, FixpipeParams<Sum>)                                                             \
    MHCLAB_FIXPIPE(Target, FixpipeParamsArch3510<config.format>)                                           \
    template <class T, class Sum>                                                                          \
    void DataCopy(const Target<T>& target, const LocalTensor<Sum>& source, const DataCopyCO12DstParams& p, \
                  MHCLAB_SITE) {                                                                           \
        mhclab::copy_by_registers<T, Sum>({"DataCopy", site}, target.at, source.at, p);                    \
    }
MHCLAB_FIXPIPES(GlobalTensor)
MHCLAB_FIXPIPES(LocalTensor)
#undef MHCLAB_FIXPIPES
#undef MHCLAB_FIXPIPE

inline void SetFixpipePreQuantFlag(uint64_t scale) { mhclab::settings().fixpipe_scale = scale; }

inline void SetFixpipeNz2ndFlag(uint16_t matrices, uint16_t source_stride, uint32_t target_stride) {
    mhclab::Settings& settings = mhclab::settings();
    settings.matrices = matrices;
    settings.source_matrix_stride = source_stride;
    settings.target_matrix_stride = mhclab::kCompiledFor.fixpipe_arch3510 ? target_stride : uint16_t(target_stride);
}

template <class T, bool for_relu = false>
void SetFixPipeConfig(const LocalTensor<T>& scales, bool reset_unit_flags = false) {
    if (reset_unit_flags) mhclab::reset_unit_flags();
    static_assert(!for_relu, "SetFixPipeConfig: the chip has no tensor of ReLU factors");
    mhclab::settings().fixpipe_scales = scales.at;
}

template <class T>
void SetFixPipeConfig(const LocalTensor<T>& /* ReLU factors, which the chip does not use */,
                      const LocalTensor<T>& scales, bool reset_unit_flags = false) {
    SetFixPipeConfig(scales, reset_unit_flags);
}

}  // namespace AscendC
