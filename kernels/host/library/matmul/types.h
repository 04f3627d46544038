// The template parameters of a Matmul object: the matrices' types, static tiling and callbacks.
#pragma once

#include "../../api/load_params.h"
#include "config.h"
#include "plan.h"

// A tiling that is known when the kernel is compiled. A field of -1 is taken from the TCubeTiling.
struct MatmulApiStaticTiling {
#define MHCLAB_FIELD(name) int32_t name = -1;
    MHCLAB_CUBE_TILING_FIELDS(MHCLAB_FIELD)
#undef MHCLAB_FIELD
    MatmulConfig cfg = CFG_NORM;
};

namespace AscendC {

template <TPosition position, CubeFormat cube_format, class Element, bool transposed = false,
          LayoutMode layout_mode = LayoutMode::NONE, bool shared = false, TPosition source = TPosition::GM>
struct MatmulType {
    using T = Element;
    static constexpr TPosition pos = position, srcPos = source;
    static constexpr CubeFormat format = cube_format;
    static constexpr LayoutMode layout = layout_mode;
    static constexpr bool isTrans = transposed, ibShare = shared;
};

template <TPosition position, TPosition index_position, CubeFormat format, class Element, bool transposed = false,
          LayoutMode layout = LayoutMode::NONE, bool shared = false>
struct SparseMatmulType : MatmulType<position, format, Element, transposed, layout, shared> {
    static constexpr TPosition indexPosition = index_position;
};

// Files name it in code that their other types never use.
template <TPosition position, TPosition, CubeFormat format, class Element, bool transposed = false,
          TPosition = TPosition::GM, CubeFormat = CubeFormat::ND, bool = false, TPosition = TPosition::GM,
          LayoutMode = LayoutMode::NONE, bool = false>
struct MatmulTypeWithScale : MatmulType<position, format, Element, transposed> {
    static_assert(mhclab::once_used<false, Element>,
                  "MatmulTypeWithScale: mhclab does not support MX types and their matmuls");
};

template <class T>
struct GetMmDstType {
    using Type = std::conditional_t<mhclab::one_of<T, int8_t, uint8_t, int4b_t>, int32_t, float>;
};

// The type that an input has in L0.
template <class T, bool mx = false>
struct GetL0DataType {
    using Type = std::conditional_t<mx && mhclab::one_of<T, mhclab::FloatE4M3>, mx_fp8_e4m3_t,
                                    std::conditional_t<mx && mhclab::one_of<T, mhclab::FloatE5M2>, mx_fp8_e5m2_t, T>>;
};

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

// With only the base block in the config, the rest still comes from the TCubeTiling.
template <class A, class B, class C, class Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t l1_bytes = 512 * 1024) {
    using namespace mhclab;
    MatmulApiStaticTiling fixed;
    fixed.cfg = config;
    if (!config.basicM || !config.basicN || !config.basicK) return fixed;
    mhclab::matmul::Demand demand;
    demand.m = {config.singleCoreM, config.basicM};
    demand.n = {config.singleCoreN, config.basicN};
    demand.k = {config.singleCoreK, config.basicK};
    demand.a = {bits_of(type_of<typename A::T>()), A::isTrans != (A::format == CubeFormat::COLUMN_MAJOR),
                memory_of(A::pos) == Memory::L1};
    demand.b = {bits_of(type_of<typename B::T>()), B::isTrans != (B::format == CubeFormat::COLUMN_MAJOR),
                memory_of(B::pos) == Memory::L1};
    demand.bias_bytes = config.enableSetBias ? sizeof(typename Bias::T) : 0;
    demand.scale_bytes = sizeof(typename A::T) == 1 || sizeof(typename C::T) == 1 ? sizeof(uint64_t) : 0;
    demand.bias_table = INT32_MAX;  // the config allows a bias by default, also where none could be used
    demand.l1 = l1_bytes, demand.l0c = kCompiledFor.l0c_bytes;
    TCubeTiling planned;
    if (!mhclab::matmul::plan(demand, planned)) {
#define MHCLAB_FIELD(name) \
    if (planned.name) fixed.name = planned.name;
        MHCLAB_CUBE_TILING_FIELDS(MHCLAB_FIELD)
#undef MHCLAB_FIELD
        fixed.iterateOrder = planned.iterateOrder;
        fixed.usedCoreNum = -1;
    }
    const auto buffers = [&](int64_t outer, int bits) {
        return outer * config.basicK * bits / 4 <= demand.l0a ? 2 : 1;
    };
    fixed.baseM = config.basicM, fixed.baseN = config.basicN, fixed.baseK = config.basicK;
    fixed.dbL0A = buffers(config.basicM, demand.a.bits), fixed.dbL0B = buffers(config.basicN, demand.b.bits);
    fixed.isBias = config.enableSetBias;
    return fixed;
}

// What a DataCopyOut callback is told of the base block in L0C.
struct DataCopyOutParams {
    uint8_t quantMode = 0;
    uint16_t cBurstNum = 0, burstLen = 0, srcStride = 0;
    uint32_t dstStride = 0;
    uint16_t oriNSize = 0;
    bool enUnitFlag = false;
    uint64_t quantScalar = 0;
    int curM = 0, curN = 0;
    uint64_t cbufWorkspaceAddr = 0;
};

}  // namespace AscendC

namespace mhclab::matmul {

using CopyOut = void (*)(const void* target, const AscendC::LocalTensor<int8_t>& sums, const void* parameters,
                         uint64_t user_info, uint64_t user_data);
using CopyIn = void (*)(const AscendC::LocalTensor<int8_t>& target, const void* source, int block_row, int block_col,
                        int rows, int cols, uint64_t user_info, uint64_t user_data);

}  // namespace mhclab::matmul

namespace AscendC {

template <mhclab::matmul::CopyOut out = nullptr, mhclab::matmul::CopyIn a = nullptr, mhclab::matmul::CopyIn b = nullptr>
struct MatmulCallBackFunc {
    static constexpr mhclab::matmul::CopyOut DataCopyOutPtr = out;
    static constexpr mhclab::matmul::CopyIn CopyA1Ptr = a, CopyB1Ptr = b;
};

}  // namespace AscendC
