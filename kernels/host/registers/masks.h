// The calls that make masks, and those whose operands are all masks.
#pragma once

#include "transfers.h"
#include "types.h"

namespace AscendC::Reg {

enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };

template <class T, MaskPattern pattern = MaskPattern::ALL, const RegTrait& trait = RegTraitNumOne>
MaskReg CreateMask(MHCLAB_SITE) {
    constexpr int lane_bytes = mhclab::kMaskLaneBytes<T, trait>, lanes = mhclab::kRegisterBytes / lane_bytes;
    constexpr int counts[] = {lanes, 1, 2, 3, 4, 8, 16, 32, 64, 128, lanes, lanes, lanes / 2, lanes / 4, 0, 0};
    constexpr int count = counts[int(pattern)];
    constexpr int step = pattern == MaskPattern::M3 ? 3 : pattern == MaskPattern::M4 ? 4 : 1;
    MaskReg mask;
    mhclab::make_mask({"CreateMask", site}, mask, lane_bytes, count, step);
    return mask;
}

template <class T, const RegTrait& trait = RegTraitNumOne>
MaskReg UpdateMask(uint32_t& remaining, MHCLAB_SITE) {
    constexpr uint32_t lane_bytes = mhclab::kMaskLaneBytes<T, trait>, lanes = mhclab::kRegisterBytes / lane_bytes;
    MaskReg mask;
    mhclab::make_mask({"UpdateMask", site}, mask, lane_bytes, remaining);
    remaining = remaining < lanes ? 0 : remaining - lanes;
    return mask;
}

template <class T>
MaskReg MoveMask(MHCLAB_SITE) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "MoveMask takes 16 and 32-bit types");
    MaskReg mask;
    mhclab::mask_from_vector_mask({"MoveMask", site}, mask, sizeof(T));
    return mask;
}

template <class T = DefaultType, int16_t part, class U>
void MaskGenWithRegTensor(MaskReg& target, U& source, MHCLAB_SITE) {
    constexpr int item_bytes = sizeof(mhclab::Element<T, U>);
    static_assert(item_bytes == 2 || item_bytes == 4, "MaskGenWithRegTensor takes 16 and 32-bit types");
    static_assert(0 <= part && part < 8 * item_bytes, "MaskGenWithRegTensor: the offset is past the register");
    mhclab::mask_from_register({"MaskGenWithRegTensor", site}, target, source.reg[0], item_bytes, part);
}

#define MHCLAB_OF_ONE_MASK(name, logic)                                                                 \
    inline void name(MaskReg& target, MaskReg& source, MaskReg& mask, MHCLAB_SITE) {                    \
        mhclab::combine_masks({#name, site}, mhclab::MaskLogic::logic, target, source, nullptr, &mask); \
    }
#define MHCLAB_OF_TWO_MASKS(name, logic)                                                               \
    inline void name(MaskReg& target, MaskReg& first, MaskReg& second, MaskReg& mask, MHCLAB_SITE) {   \
        mhclab::combine_masks({#name, site}, mhclab::MaskLogic::logic, target, first, &second, &mask); \
    }
#define MHCLAB_MASK_MOVE(name)                                                                           \
    MHCLAB_OF_ONE_MASK(name, Move)                                                                       \
    inline void name(MaskReg& target, MaskReg& source, MHCLAB_SITE) {                                    \
        mhclab::combine_masks({#name, site}, mhclab::MaskLogic::Move, target, source, nullptr, nullptr); \
    }
#define MHCLAB_MASK_PACKING(name, function)                                            \
    template <HighLowPart part = HighLowPart::LOWEST>                                  \
    void name(MaskReg& target, MaskReg& source, MHCLAB_SITE) {                         \
        mhclab::function({#name, site}, target, source, part == HighLowPart::HIGHEST); \
    }
#define MHCLAB_MASK_INTERLEAVING(name, function)                                                     \
    template <class T>                                                                               \
    void name(MaskReg& target0, MaskReg& target1, MaskReg& source0, MaskReg& source1, MHCLAB_SITE) { \
        static_assert(sizeof(T) <= 4, #name " of masks takes 8, 16 and 32-bit types");               \
        mhclab::function({#name, site}, target0, target1, source0, source1, sizeof(T));              \
    }
#define MHCLAB_BOTH_SPELLINGS(define, name, how) define(name, how) define(Mask##name, how)

MHCLAB_BOTH_SPELLINGS(MHCLAB_OF_ONE_MASK, Not, Not)
MHCLAB_BOTH_SPELLINGS(MHCLAB_OF_TWO_MASKS, And, And)
MHCLAB_BOTH_SPELLINGS(MHCLAB_OF_TWO_MASKS, Or, Or)
MHCLAB_BOTH_SPELLINGS(MHCLAB_OF_TWO_MASKS, Xor, Xor)
MHCLAB_BOTH_SPELLINGS(MHCLAB_MASK_PACKING, Pack, pack_mask)
MHCLAB_BOTH_SPELLINGS(MHCLAB_MASK_PACKING, UnPack, unpack_mask)
MHCLAB_BOTH_SPELLINGS(MHCLAB_MASK_INTERLEAVING, Interleave, interleave_masks)
MHCLAB_BOTH_SPELLINGS(MHCLAB_MASK_INTERLEAVING, DeInterleave, deinterleave_masks)
MHCLAB_OF_TWO_MASKS(Select, Select)
MHCLAB_OF_TWO_MASKS(MaskSel, Select)
MHCLAB_MASK_MOVE(Move)
MHCLAB_MASK_MOVE(MaskMov)

#undef MHCLAB_OF_ONE_MASK
#undef MHCLAB_OF_TWO_MASKS
#undef MHCLAB_MASK_MOVE
#undef MHCLAB_MASK_PACKING
#undef MHCLAB_MASK_INTERLEAVING
#undef MHCLAB_BOTH_SPELLINGS

}  // namespace AscendC::Reg
