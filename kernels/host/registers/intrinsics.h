// The compiler's own names under the register API, as far as shipped operators use them directly.
#pragma once

#include "masks.h"
#include "memory.h"

using vector_bool = AscendC::Reg::MaskReg;
using vector_align = AscendC::Reg::UnalignReg;
using vector_address = AscendC::Reg::AddrReg;
using vector_s8 = AscendC::Reg::RegTensor<int8_t>;
using vector_u8 = AscendC::Reg::RegTensor<uint8_t>;
using vector_s16 = AscendC::Reg::RegTensor<int16_t>;
using vector_u16 = AscendC::Reg::RegTensor<uint16_t>;
using vector_s32 = AscendC::Reg::RegTensor<int32_t>;
using vector_u32 = AscendC::Reg::RegTensor<uint32_t>;
using vector_f16 = AscendC::Reg::RegTensor<half>;
using vector_bf16 = AscendC::Reg::RegTensor<bfloat16_t>;
using vector_f32 = AscendC::Reg::RegTensor<float>;

namespace AscendC::Reg {

template <class Item>
struct TypeGet {
    using T = RegTensor<Item>;
};

}  // namespace AscendC::Reg

namespace mhclab {

template <auto... values>
struct Option {};

}  // namespace mhclab

#define MHCLAB_BARRIER(name, from, to) \
    inline constexpr mhclab::Option<AscendC::Reg::MemType::from, AscendC::Reg::MemType::to> name
MHCLAB_BARRIER(VST_VLD, VEC_STORE, VEC_LOAD);
MHCLAB_BARRIER(VLD_VST, VEC_LOAD, VEC_STORE);
MHCLAB_BARRIER(VST_VST, VEC_STORE, VEC_STORE);
MHCLAB_BARRIER(VV_ALL, VEC_ALL, VEC_ALL);
#undef MHCLAB_BARRIER

template <auto from, auto to>
void mem_bar(mhclab::Option<from, to>, MHCLAB_SITE) {
    AscendC::Reg::LocalMemBar<from, to>(site);
}

inline constexpr mhclab::Option<AscendC::Reg::PostLiteral::POST_MODE_UPDATE> POST_UPDATE;
inline constexpr mhclab::Option<AscendC::Reg::MaskPattern::ALL> PAT_ALL;

#define MHCLAB_MASK_INTRINSICS(bits)                                                                       \
    inline vector_bool pset_b##bits(decltype(PAT_ALL), MHCLAB_SITE) {                                      \
        return AscendC::Reg::CreateMask<uint##bits##_t>(site);                                             \
    }                                                                                                      \
    inline vector_bool pge_b##bits(decltype(PAT_ALL) all, MHCLAB_SITE) { return pset_b##bits(all, site); } \
    inline vector_bool plt_b##bits(uint32_t& remaining, decltype(POST_UPDATE), MHCLAB_SITE) {              \
        return AscendC::Reg::UpdateMask<uint##bits##_t>(remaining, site);                                  \
    }
MHCLAB_MASK_INTRINSICS(8)
MHCLAB_MASK_INTRINSICS(16)
MHCLAB_MASK_INTRINSICS(32)
#undef MHCLAB_MASK_INTRINSICS

template <class U, class T>
void vstus(vector_align& held, uint32_t count, U& source, T*& target, decltype(POST_UPDATE), MHCLAB_SITE) {
    AscendC::Reg::StoreUnAlign(target, source, held, count, site);
}

template <class T>
void vstas(vector_align& held, T*& target, int32_t step, decltype(POST_UPDATE), MHCLAB_SITE) {
    AscendC::Reg::StoreUnAlignPost(target, held, step, site);
}
