// The options of loads and stores, and the steps that their templates share.
#pragma once

#include "transfers.h"
#include "types.h"

namespace AscendC::Reg {

// clang-format off
enum class LoadDist {
    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8 = 6, DIST_US_B16, DIST_DS_B8, DIST_DS_B16,
    DIST_BDINTLV, DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_BLK, DIST_E2B_B16,
    DIST_E2B_B32, DIST_UNPACK_B32, DIST_DINTLV_B32, DIST_UNPACK4_B8, DIST_SPLT4CHN_B8, DIST_SPLT2CHN_B8,
    DIST_SPLT2CHN_B16,
};
enum class StoreDist {
    DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16, DIST_FIRST_ELEMENT_B32,
    DIST_PACK_B16, DIST_PACK_B32, DIST_INTLV_B8, DIST_INTLV_B16, DIST_PACK_B64, DIST_INTLV_B32, DIST_PACK4_B32,
    DIST_MRG4CHN_B8, DIST_MRG2CHN_B8, DIST_MRG2CHN_B16, DIST_NORM,
};
// clang-format on
enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK = DIST_US };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class DataCopyMode { DATA_BLOCK_COPY };

template <class T>
AddrReg CreateAddrReg(uint16_t index0, uint32_t stride0) {
    return {int32_t(index0 * stride0 * sizeof(T)), int32_t(stride0 * sizeof(T))};
}
// Up to four loops, the outermost first.
template <class T, class... Inner>
AddrReg CreateAddrReg(uint16_t index0, uint32_t stride0, uint16_t index1, uint32_t stride1, Inner... inner) {
    static_assert(sizeof...(Inner) <= 4, "CreateAddrReg takes at most four loops");
    AddrReg offset = CreateAddrReg<T>(index1, stride1, inner...);
    offset.bytes += CreateAddrReg<T>(index0, stride0).bytes;
    return offset;
}

}  // namespace AscendC::Reg

namespace mhclab {

#define MHCLAB_DISTRIBUTION(name, kind, item_bytes)   \
    if (dist == decltype(dist)::DIST_##name) return { \
            #name, Distribution::kind, item_bytes     \
        }

constexpr Distribution distribution_of(AscendC::Reg::LoadDist dist, uint8_t item_bytes) {
    MHCLAB_DISTRIBUTION(NORM, Normal, item_bytes);
    MHCLAB_DISTRIBUTION(BRC_B8, Broadcast, 1);
    MHCLAB_DISTRIBUTION(BRC_B16, Broadcast, 2);
    MHCLAB_DISTRIBUTION(BRC_B32, Broadcast, 4);
    MHCLAB_DISTRIBUTION(US_B8, Upsample, 1);
    MHCLAB_DISTRIBUTION(US_B16, Upsample, 2);
    MHCLAB_DISTRIBUTION(DS_B8, Downsample, 1);
    MHCLAB_DISTRIBUTION(DS_B16, Downsample, 2);
    MHCLAB_DISTRIBUTION(UNPACK_B8, Unpack, 1);
    MHCLAB_DISTRIBUTION(UNPACK_B16, Unpack, 2);
    MHCLAB_DISTRIBUTION(UNPACK_B32, Unpack, 4);
    MHCLAB_DISTRIBUTION(UNPACK4_B8, Unpack4, 1);
    MHCLAB_DISTRIBUTION(BLK, Block, 1);
    MHCLAB_DISTRIBUTION(E2B_B16, ElementsToBlocks, 2);
    MHCLAB_DISTRIBUTION(E2B_B32, ElementsToBlocks, 4);
    MHCLAB_DISTRIBUTION(DINTLV_B8, Deinterleave, 1);
    MHCLAB_DISTRIBUTION(DINTLV_B16, Deinterleave, 2);
    MHCLAB_DISTRIBUTION(DINTLV_B32, Deinterleave, 4);
    return {"", Distribution::Unsupported, 1};
}

constexpr Distribution distribution_of(AscendC::Reg::StoreDist dist, uint8_t item_bytes) {
    MHCLAB_DISTRIBUTION(NORM, Normal, item_bytes);
    MHCLAB_DISTRIBUTION(NORM_B8, Normal, 1);
    MHCLAB_DISTRIBUTION(NORM_B16, Normal, 2);
    MHCLAB_DISTRIBUTION(NORM_B32, Normal, uint8_t(item_bytes == 8 ? 8 : 4));
    MHCLAB_DISTRIBUTION(FIRST_ELEMENT_B8, FirstElement, 1);
    MHCLAB_DISTRIBUTION(FIRST_ELEMENT_B16, FirstElement, 2);
    MHCLAB_DISTRIBUTION(FIRST_ELEMENT_B32, FirstElement, 4);
    MHCLAB_DISTRIBUTION(PACK_B16, Pack, 2);
    MHCLAB_DISTRIBUTION(PACK_B32, Pack, 4);
    MHCLAB_DISTRIBUTION(PACK_B64, Pack, 8);
    MHCLAB_DISTRIBUTION(PACK4_B32, Pack4, 4);
    MHCLAB_DISTRIBUTION(INTLV_B8, Interleave, 1);
    MHCLAB_DISTRIBUTION(INTLV_B16, Interleave, 2);
    MHCLAB_DISTRIBUTION(INTLV_B32, Interleave, 4);
    return {"", Distribution::Unsupported, 1};
}

#undef MHCLAB_DISTRIBUTION

template <auto dist, int item_bytes>
inline constexpr Distribution kDistribution = distribution_of(dist, item_bytes);

template <class T, class Tensor>
RegisterOperand operand_of(Tensor& tensor) {
    using Item = Element<T, Tensor>;
    return {tensor.reg, Tensor::REG_NUM == 2 ? tensor.reg + 1 : nullptr, type_of<Item>(), sizeof(Item)};
}

// A step may be negative, also where its parameter is unsigned.
template <class T>
constexpr int64_t bytes_of(int32_t elements) {
    return elements * int64_t(sizeof(T));
}

template <class T>
T* bytes_after(T* pointer, int64_t bytes) {
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(pointer) + bytes);
}

// The address that a call uses. The step either moves the pointer afterwards, or is an offset from it.
template <AscendC::Reg::PostLiteral mode, class T>
T* stepped(T*& pointer, int64_t bytes) {
    T* const before = pointer;
    if (mode == AscendC::Reg::PostLiteral::POST_MODE_NORMAL) return bytes_after(before, bytes);
    pointer = bytes_after(before, bytes);
    return before;
}

template <class T, AscendC::Reg::LoadDist dist, class Tensor>
void load_one(const Call& call, Tensor& target, const void* source) {
    constexpr int item_bytes = sizeof(Element<T, Tensor>);
    constexpr auto kind = kDistribution<dist, item_bytes>.kind;
    static_assert(kind != Distribution::Unsupported, "the Ascend 950 does not have this LoadDist");
    static_assert(kind != Distribution::Deinterleave, "DIST_DINTLV loads two registers");
    if constexpr (Tensor::REG_NUM == 1) {
        load_register(call, target.reg[0], nullptr, source, kDistribution<dist, item_bytes>, type_of<T>());
    } else {
        static_assert(kind == Distribution::Normal, "a RegTraitNumTwo register takes only DIST_NORM");
        static constexpr Distribution kHalves{"DINTLV_B32", Distribution::Deinterleave, item_bytes / 2};
        load_register(call, target.reg[0], target.reg + 1, source, kHalves, type_of<T>());
    }
}

template <class T, AscendC::Reg::LoadDist dist, class Tensor>
void load_two(const Call& call, Tensor& even, Tensor& odd, const void* source) {
    constexpr auto& distribution = kDistribution<dist, sizeof(Element<T, Tensor>)>;
    static_assert(distribution.kind == Distribution::Deinterleave, "a load of two registers takes only DIST_DINTLV");
    static_assert(Tensor::REG_NUM == 1, "a load of two registers does not take RegTraitNumTwo");
    load_register(call, even.reg[0], odd.reg, source, distribution, type_of<T>());
}

template <class T, AscendC::Reg::StoreDist dist, class Tensor>
void store_one(const Call& call, void* target, Tensor& source, Predicate& mask) {
    constexpr auto& distribution = kDistribution<dist, sizeof(Element<T, Tensor>)>;
    static_assert(distribution.kind != Distribution::Unsupported, "the Ascend 950 does not have this StoreDist");
    static_assert(distribution.kind != Distribution::Interleave, "DIST_INTLV stores two registers");
    static_assert(Tensor::REG_NUM == 1 || distribution.kind == Distribution::Normal,
                  "a RegTraitNumTwo register takes only DIST_NORM");
    store_register(call, target, source.reg[0], operand_of<T>(source).second, mask, distribution, type_of<T>());
}

template <class T, AscendC::Reg::StoreDist dist, class Tensor>
void store_two(const Call& call, void* target, Tensor& even, Tensor& odd, Predicate& mask) {
    constexpr auto& distribution = kDistribution<dist, sizeof(Element<T, Tensor>)>;
    static_assert(distribution.kind == Distribution::Interleave, "a store of two registers takes only DIST_INTLV");
    static_assert(Tensor::REG_NUM == 1, "a store of two registers does not take RegTraitNumTwo");
    store_register(call, target, even.reg[0], odd.reg, mask, distribution, type_of<T>());
}

template <class T, class Tensor>
RegisterOperand blocks_of(Tensor& tensor) {
    static_assert(sizeof(T) <= 4 && Tensor::REG_NUM == 1,
                  "DATA_BLOCK_COPY takes one register of 8, 16 or 32-bit types");
    return operand_of<T>(tensor);
}

constexpr int mask_bytes_of(AscendC::Reg::MaskDist dist) {
    return dist == AscendC::Reg::MaskDist::DIST_NORM ? 32 : dist == AscendC::Reg::MaskDist::DIST_DS ? 64 : 16;
}

template <AscendC::Reg::MaskDist dist>
void store_mask_as(const Call& call, void* target, Predicate& mask) {
    static_assert(dist != AscendC::Reg::MaskDist::DIST_DS, "a mask is stored with DIST_NORM or DIST_PACK");
    store_mask(call, target, mask, mask_bytes_of(dist));
}

// The indices of a gather or a scatter whose register is `Tensor`.
template <class I, class Tensor, class Indices>
RegisterOperand indices_for(Indices& indices) {
    using Index = Element<I, Indices>;
    constexpr int item_bytes = sizeof(typename Tensor::ActualT);
    static_assert(item_bytes <= 2   ? one_of<Index, uint16_t>
                  : item_bytes == 4 ? one_of<Index, uint32_t>
                                    : one_of<Index, uint32_t, uint64_t>,
                  "indices are uint16_t for 8 and 16-bit types, uint32_t for wider ones, or uint64_t for 64-bit ones");
    static_assert(Tensor::REG_NUM == 1 || kLaneBytes<Indices> == 4, "a RegTraitNumTwo register needs 64 indices");
    return {indices.reg, nullptr, type_of<Index>(), kLaneBytes<Indices>};
}

}  // namespace mhclab
