// What a kernel's own CopyCubeOut module can use. On the Ascend 950, operators write one to divide C between the vector
// cores. It is called for each base block, in place of the engine's own copy out of L0C.
// Names: MatmulFeatureTrait FixpipeParamsUtil FixpipeParamsType PhyPosIsUB PhyPosIsGM PhyPosIsL1 PhyPosIsL0C IsBasic
#pragma once

#include "../../kernel_operator.h"
#include "engine.h"

namespace mhclab::matmul {

// The engine that is writing a base block on this core.
inline const Engine& writing_engine() { return *static_cast<const Engine*>(matmul_buffers().user); }

// MATMUL_MODULE gives this for each of the vendor's modules that a CopyCubeOut asks.
struct Modules {
    struct Tiling {
#define MHCLAB_GETTER(Name, field) \
    int32_t Get##Name() const { return writing_engine().problem.tiling.field; }
        MHCLAB_GETTER(BaseM, baseM)
        MHCLAB_GETTER(BaseN, baseN)
        MHCLAB_GETTER(BaseK, baseK)
        MHCLAB_GETTER(SingleCoreM, singleCoreM)
        MHCLAB_GETTER(SingleCoreN, singleCoreN)
        MHCLAB_GETTER(SingleCoreK, singleCoreK)
        MHCLAB_GETTER(CLayoutInfoB, CLayoutInfoB)
        MHCLAB_GETTER(CLayoutInfoS1, CLayoutInfoS1)
        MHCLAB_GETTER(CLayoutInfoN, CLayoutInfoN)
        MHCLAB_GETTER(CLayoutInfoG, CLayoutInfoG)
        MHCLAB_GETTER(CLayoutInfoS2, CLayoutInfoS2)
#undef MHCLAB_GETTER
    };
    const Modules* operator->() const { return this; }
    Tiling GetTiling() const { return {}; }

#define MHCLAB_GETTER(Name, field)             \
    template <bool = false>                    \
    uint32_t Get##Name() const {               \
        return writing_engine().problem.field; \
    }
    MHCLAB_GETTER(OrgM, org_m)
    MHCLAB_GETTER(OrgN, org_n)
    MHCLAB_GETTER(OrgKa, org_ka)
    MHCLAB_GETTER(OrgKb, org_kb)
    MHCLAB_GETTER(OrgKc, org_kc)
    MHCLAB_GETTER(SingleCoreM, m)
    MHCLAB_GETTER(SingleCoreN, n)
    MHCLAB_GETTER(SingleCoreK, k)
    MHCLAB_GETTER(SubBlockIdx, vector_core)
#undef MHCLAB_GETTER
    bool GetFakeMsg() const { return false; }
    uint64_t GetSelfDefineData() const { return writing_engine().problem.user_data; }
    uint64_t GetUserDefineInfo() const { return writing_engine().problem.user_info; }

    bool IsQuantSenario() const { return takes_scale(GetMatmulQuantMode()); }
    bool IsPerChannelSenario() const { return scales_by_column(GetMatmulQuantMode()); }
    QuantMode_t GetMatmulQuantMode() const { return writing_engine().last_copy.mode; }
    uint64_t GetQuantScalarValue() const { return writing_engine().last_copy.scale; }
    // The engine has brought the block's scales to L1 already.
    void CopyQuantTensor(AscendC::LocalTensor<uint64_t>& scales, int32_t, int32_t) const {
        scales = AscendC::LocalTensor<uint64_t>(writing_engine().last_copy.scales);
    }
    void FreeQuantTensor(AscendC::LocalTensor<uint64_t>&) const {}
};

struct ModuleHost {
    static Modules module_MatmulShapeTiling() { return {}; }
    static Modules module_MatmulShapeInfo() { return {}; }
    static Modules module_MatmulSubBlockInfo() { return {}; }
    static Modules module_MatmulUserDefineInfo() { return {}; }
    static Modules module_MatmulQuantProcessor() { return {}; }
};

// A module need not take both kinds of tensor.
template <class Module, class Tensor, class Sums>
auto copy_by_module(const Tensor& c, const Sums& sums, const BlockOut& block, int)
    -> decltype(Module().template Copy<true>(c, sums, 0, 0, 0, 0, 0, 0)) {
    const int32_t down = ceil_div(block.rows, kSide), across = ceil_div(block.cols, kSide);
    block.output.sequential
        ? Module().template Copy<true>(c, sums, block.row, block.col, block.rows, block.cols, down, across)
        : Module().template Copy<false>(c, sums, block.row, block.col, block.rows, block.cols, down, across);
}
template <class Module, class Tensor, class Sums>
void copy_by_module(const Tensor&, const Sums&, const BlockOut& block, ...) {
    fail(block.call, "the policy's CopyCubeOut has no Copy for a C in this memory");
}

template <class Module, class T, class Sum>
void write_by_module(const BlockOut& block) {
    const Place& place = block.output.place;
    const AscendC::LocalTensor<Sum> sums(block.sums);
    AscendC::GlobalTensor<T> global;
    global.at = place.global;
    place.is_local() ? copy_by_module<Module>(AscendC::LocalTensor<T>(place.local), sums, block, 0)
                     : copy_by_module<Module>(global, sums, block, 0);
}

}  // namespace mhclab::matmul

namespace AscendC {

constexpr bool PhyPosIsGM(TPosition position) { return GetPhyType(position) == Hardware::GM; }
constexpr bool PhyPosIsUB(TPosition position) { return GetPhyType(position) == Hardware::UB; }
constexpr bool PhyPosIsL1(TPosition position) { return GetPhyType(position) == Hardware::L1; }
constexpr bool PhyPosIsL0C(TPosition position) { return GetPhyType(position) == Hardware::L0C; }

// Whether a core's whole product is one base block, as the kernel is compiled.
constexpr bool IsBasic(const MatmulConfig& c) {
    const auto fits = [](uint32_t size, uint32_t base) { return size && size <= base; };
    return fits(c.singleCoreM, c.basicM) && fits(c.singleCoreN, c.basicN) && fits(c.singleCoreK, c.basicK);
}
constexpr bool IsBasic(const MatmulApiStaticTiling& tiling) { return IsBasic(tiling.cfg); }

namespace Impl::Detail {

enum class FixpipeParamsType : int8_t { V220, V300, V310 };

template <const auto& config = CFG_NORM>
struct MatmulFeatureTrait {
    static constexpr bool IsNeedUB() { return false; }
    static constexpr bool IsSupportL0CToUB() { return mhclab::kCompiledFor.l0c_to_ub; }
    static constexpr bool IsSupportLoad2dV2() { return mhclab::kCompiledFor.loads_rectangles; }
    static constexpr FixpipeParamsType GetFixpipeParamsType() {
        return mhclab::kCompiledFor.fixpipe_arch3510 ? FixpipeParamsType::V310 : FixpipeParamsType::V220;
    }
};

// A Fixpipe of one base block, in the format of C.
template <class A, class C, const auto& config, FixpipeParamsType>
class FixpipeParamsUtil {
    using T = typename C::T;
    using Sum = typename GetMmDstType<typename A::T>::Type;
    static constexpr CO2Layout kLayout = C::format == CubeFormat::NZ             ? CO2Layout::NZ
                                         : C::format == CubeFormat::COLUMN_MAJOR ? CO2Layout::COLUMN_MAJOR
                                                                                 : CO2Layout::ROW_MAJOR;
    static constexpr FixpipeConfig kConfig{kLayout, PhyPosIsUB(C::pos)};

  public:
    FixpipeParamsUtil(int32_t cols, int32_t rows, int32_t, int32_t, int32_t, int32_t stride) {
        using namespace mhclab;
        const FixpipeCopy& own = mhclab::matmul::writing_engine().last_copy;
        const int64_t unit = C::format == CubeFormat::ND_ALIGN ? kBlockBytes / sizeof(T) : 1;
        params_.nSize = round_up(cols, unit), params_.mSize = rows;
        params_.srcStride = own.source_stride, params_.dstStride = round_up(stride, unit);
        params_.unitFlag = own.unit_flag, params_.reluEn = own.relu, params_.isChannelSplit = own.split_channels;
        if constexpr (kLayout == CO2Layout::COLUMN_MAJOR) params_.params.srcNzC0Stride = 1;
    }
    void SetQuantMode(QuantMode_t mode) { params_.quantPre = mode; }
    void SetQuantScalar(uint64_t scale) { params_.deqScalar = scale; }
    void SetMcgShfMode(McgShfMode mode) { params_.dualDstCtl = uint8_t(mode); }
    void SetSubBlockId(uint8_t index) { params_.subBlockId = index; }
    void SetCastMode() {
        if (mhclab::one_of<Sum, float> && sizeof(T) == 2) SetQuantMode(mhclab::one_of<T, half> ? F322F16 : F322BF16);
    }

    template <class Tensor>
    void FixpipeOut(const Tensor& c, const LocalTensor<Sum>& sums, const LocalTensor<uint64_t>& scales = {},
                    MHCLAB_SITE) {
        Fixpipe<T, Sum, kConfig>(c, sums, scales, params_, site);
    }

    FixpipeParamsArch3510<kLayout> params_;
};

}  // namespace Impl::Detail
}  // namespace AscendC
