#include "matmul.h"

#include <algorithm>

#include "../architecture.h"
#include "../library/matmul/plan.h"
#include "log.h"

namespace matmul_tiling {
namespace {

using mhclab::matmul::Demand;

std::map<DataType, uint32_t> sizes_in(uint32_t unit_bits) {
    using D = DataType;
    const std::map<uint32_t, std::vector<D>> by_bits = {
        {4, {D::DT_INT4, D::DT_FLOAT4_E2M1, D::DT_FLOAT4_E1M2}},
        {8, {D::DT_INT8, D::DT_UINT8, D::DT_HIFLOAT8, D::DT_FLOAT8_E4M3FN, D::DT_FLOAT8_E5M2, D::DT_FLOAT8_E8M0}},
        {16, {D::DT_FLOAT16, D::DT_BF16, D::DT_BFLOAT16, D::DT_INT16, D::DT_UINT16}},
        {32, {D::DT_FLOAT, D::DT_INT32, D::DT_UINT32}},
        {64, {D::DT_INT64, D::DT_UINT64}}};
    std::map<D, uint32_t> sizes;
    for (const auto& [bits, types] : by_bits) {
        for (const D type : types) sizes[type] = (bits + unit_bits - 1) / unit_bits;
    }
    return sizes;
}

int bits_of(const MatTilingType& matrix) {
    const auto found = DTYPE_BIT_TAB.find(matrix.dataType);
    return found == DTYPE_BIT_TAB.end() ? 0 : found->second;
}

bool in_l1(TPosition position) {
    return position == TPosition::TSCM || position == TPosition::A1 || position == TPosition::B1 ||
           position == TPosition::C1;
}

PlatformInfo memories_of(const platform_ascendc::PlatformAscendC& platform) {
    using platform_ascendc::CoreMemType;
    PlatformInfo info{platform.GetSocVersion()};
    platform.GetCoreMemSize(CoreMemType::L1, info.l1Size);
    platform.GetCoreMemSize(CoreMemType::L0_C, info.l0CSize);
    platform.GetCoreMemSize(CoreMemType::UB, info.ubSize);
    platform.GetCoreMemSize(CoreMemType::L0_A, info.l0ASize);
    platform.GetCoreMemSize(CoreMemType::L0_B, info.l0BSize);
    return info;
}

int32_t bias_table_bytes(const PlatformInfo& info) {
    const bool on_950 = info.socVersion == platform_ascendc::SocVersion::ASCEND950;
    return (on_950 ? mhclab::kAscend950 : mhclab::kAtlasA2).bias_table_bytes;
}

// A column-major matrix lies as the transpose of a row-major one.
bool lies_transposed(const MatTilingType& matrix) {
    return matrix.isTrans != (matrix.type == CubeFormat::COLUMN_MAJOR);
}

template <class... Numbers>
int32_t status_if_positive(Numbers... numbers) {
    return ((numbers > 0) && ...) ? 0 : -1;
}

}  // namespace

const std::map<DataType, uint32_t> DTYPE_BIT_TAB = sizes_in(1), DTYPE_BYTE_TAB = sizes_in(BITS_PER_BYTE);

MatmulApiTilingBase::MatmulApiTilingBase()
    : MatmulApiTilingBase(platform_ascendc::PlatformAscendC(&mhclab::host::platform())) {}

MatmulApiTilingBase::MatmulApiTilingBase(const platform_ascendc::PlatformAscendC& platform)
    : MatmulApiTilingBase(memories_of(platform)) {}

MatmulApiTilingBase::MatmulApiTilingBase(const PlatformInfo& info)
    : bufferPool_{int32_t(info.l1Size),  int32_t(info.l0CSize), int32_t(info.ubSize),
                  int32_t(info.l0ASize), int32_t(info.l0BSize), bias_table_bytes(info)} {}

int32_t MatmulApiTilingBase::SetAType(TPosition position, CubeFormat format, DataType type, bool transposed) {
    return aType_ = {position, format, type, transposed}, 0;
}

int32_t MatmulApiTilingBase::SetBType(TPosition position, CubeFormat format, DataType type, bool transposed) {
    return bType_ = {position, format, type, transposed}, 0;
}

int32_t MatmulApiTilingBase::SetCType(TPosition position, CubeFormat format, DataType type) {
    return cType_ = {position, format, type}, 0;
}

int32_t MatmulApiTilingBase::SetBiasType(TPosition position, CubeFormat format, DataType type) {
    return biasType_ = {position, format, type}, 0;
}

int32_t MatmulApiTilingBase::SetShape(int32_t m, int32_t n, int32_t k) { return shape_ = {m, n, k}, 0; }

int32_t MatmulApiTilingBase::SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) {
    given_.M = m, given_.N = n, given_.Ka = ka, given_.Kb = kb;
    return 0;
}

int32_t MatmulApiTilingBase::SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
    given_.ALayoutInfoB = b, given_.ALayoutInfoS = s, given_.ALayoutInfoN = n;
    given_.ALayoutInfoG = g, given_.ALayoutInfoD = d;
    return status_if_positive(b, s, n, g, d);
}

int32_t MatmulApiTilingBase::SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
    given_.BLayoutInfoB = b, given_.BLayoutInfoS = s, given_.BLayoutInfoN = n;
    given_.BLayoutInfoG = g, given_.BLayoutInfoD = d;
    return status_if_positive(b, s, n, g, d);
}

int32_t MatmulApiTilingBase::SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
    given_.CLayoutInfoB = b, given_.CLayoutInfoS1 = s, given_.CLayoutInfoN = n;
    given_.CLayoutInfoG = g, given_.CLayoutInfoS2 = d;
    return status_if_positive(b, s, n, g, d);
}

int32_t MatmulApiTilingBase::SetBatchInfoForNormal(int32_t batch_a, int32_t batch_b, int32_t m, int32_t n, int32_t k) {
    return SetALayout(batch_a, m, 1, 1, k) | SetBLayout(batch_b, n, 1, 1, k) |
           SetCLayout(std::max(batch_a, batch_b), m, 1, 1, n);
}

int32_t MatmulApiTilingBase::SetBatchNum(int32_t batch) { return given_.BatchNum = batch, status_if_positive(batch); }

int32_t MatmulApiTilingBase::SetFixSplit(int32_t m, int32_t n, int32_t k) {
    if (!m || !n || !k || (m > 0 && m % C0_SIZE) || (n > 0 && n % C0_SIZE)) return -1;
    return base_ = {m, n, k}, 0;
}

int32_t MatmulApiTilingBase::SetSplitRange(int32_t most_m, int32_t most_n, int32_t most_k, int32_t least_m,
                                           int32_t least_n, int32_t least_k) {
    return most_base_ = {most_m, most_n, most_k}, least_base_ = {least_m, least_n, least_k}, 0;
}

int32_t MatmulApiTilingBase::SetBufferSpace(int32_t l1, int32_t l0c, int32_t ub, int32_t bias_table) {
    if (std::min({l1, l0c, ub, bias_table}) < -1) return -1;
    if (l1 != -1) bufferPool_.l1Size = l1;
    if (l0c != -1) bufferPool_.l0CSize = l0c;
    if (ub != -1) bufferPool_.ubSize = ub, ub_is_limited_ = true;
    if (bias_table != -1) bufferPool_.btSize = bias_table;
    return 0;
}

void MatmulApiTilingBase::SetMatmulConfigParams(const MatmulConfigParams& parameters) {
    if (parameters.traverse != MatrixTraverse::NOSET) traverse_ = parameters.traverse;
}

const char* MatmulApiTilingBase::describe(Demand& d) const {
    if (madType_ == MatrixMadType::MXMODE) return "mhclab does not support MX types and their matmuls";
    if (!bits_of(aType_) || !bits_of(bType_) || !bits_of(cType_)) return "the cube does not take the type of A, B or C";
    const auto axis = [&](int32_t Sizes::* which, int32_t whole) {
        const auto open_as_zero = [&](const Sizes& sizes) { return std::max(sizes.*which, 0); };
        return Demand::Axis{shape_.*which == -1 ? whole : shape_.*which,
                            open_as_zero(base_),
                            open_as_zero(least_base_),
                            open_as_zero(most_base_),
                            open_as_zero(single_),
                            open_as_zero(least_single_),
                            open_as_zero(most_single_),
                            open_as_zero(single_unit_)};
    };
    d.m = axis(&Sizes::m, given_.M), d.n = axis(&Sizes::n, given_.N),
    d.k = axis(&Sizes::k, std::min(given_.Ka, given_.Kb));
    // A narrower B is widened by the kernel before the cube reads it.
    d.a = {bits_of(aType_), lies_transposed(aType_), in_l1(aType_.pos)};
    d.b = {std::max(bits_of(aType_), bits_of(bType_)), lies_transposed(bType_), in_l1(bType_.pos)};
    d.bias_bytes = isBias ? std::max(bits_of(biasType_), 16) / BITS_PER_BYTE : 0;
    const bool quantises = bits_of(cType_) == 8 || (bits_of(aType_) <= 8 && bits_of(cType_) == 16);
    d.scale_bytes = deqType == DequantType::TENSOR || quantises ? sizeof(uint64_t) : 0;
    const bool c_in_ub = cType_.pos >= TPosition::VECIN && cType_.pos <= TPosition::VECCALC;
    if (c_in_ub && ub_is_limited_ && !d.m.base && !d.n.base)
        d.most_block_elements = int64_t(bufferPool_.ubSize) * BITS_PER_BYTE / bits_of(cType_);
    d.order = int(traverse_) - 1;
    d.cores = cores_, d.split_k = split_k_;
    d.l1 = bufferPool_.l1Size, d.l0a = bufferPool_.l0ASize, d.l0b = bufferPool_.l0BSize;
    d.l0c = bufferPool_.l0CSize, d.bias_table = bufferPool_.btSize;
    return nullptr;
}

int64_t MatmulApiTilingBase::GetTiling(AscendC::tiling::TCubeTiling& tiling) {
    Demand demand;
    AscendC::tiling::TCubeTiling planned = given_;
    const char* reason = describe(demand);
    if (reason || (reason = plan(demand, planned))) {
        MHCLAB_LOG_ERROR("there is no Matmul tiling for M %ld, N %ld and K %ld: %s", demand.m.size, demand.n.size,
                         demand.k.size, reason);
        return -1;
    }
    if (given_.M > 0) planned.M = given_.M, planned.N = given_.N, planned.Ka = given_.Ka, planned.Kb = given_.Kb;
    if (!planned.BatchNum) planned.BatchNum = std::max(given_.ALayoutInfoB, given_.BLayoutInfoB);
    tiling = chosen_ = planned;
    return 0;
}

int64_t MatmulApiTilingBase::GetTiling(optiling::TCubeTiling& tiling) {
    AscendC::tiling::TCubeTiling plain;
    if (GetTiling(plain)) return -1;
#define MHCLAB_FIELD(name) tiling.set_##name(plain.name);
    MHCLAB_CUBE_TILING_FIELDS(MHCLAB_FIELD)
#undef MHCLAB_FIELD
    return 0;
}

int32_t MultiCoreMatmulTiling::GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const {
    m = chosen_.singleCoreM, n = chosen_.singleCoreN, k = chosen_.singleCoreK;
    return status_if_positive(m, n, k);
}

int32_t MultiCoreMatmulTiling::GetCoreNum(int32_t& cores, int32_t& down, int32_t& across) const {
    using mhclab::matmul::planning::parts;
    Demand demand;
    if (!chosen_.baseM || describe(demand)) return -1;
    down = parts(demand.m.size, chosen_.singleCoreM), across = parts(demand.n.size, chosen_.singleCoreN);
    cores = chosen_.usedCoreNum;
    return 0;
}

}  // namespace matmul_tiling

int32_t MatmulGetTmpBufSize(optiling::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes) {
    return sizes = {tiling.get_shareUbSize(), tiling.get_shareL1Size(), tiling.get_shareL0CSize()}, 0;
}

int32_t MatmulGetTmpBufSizeV2(AscendC::tiling::TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes) {
    return sizes = {tiling.shareUbSize, tiling.shareL1Size, tiling.shareL0CSize}, 0;
}
