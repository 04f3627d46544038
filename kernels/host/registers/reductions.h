// The register calls that combine lanes.
#pragma once

#include "math_types.h"

namespace mhclab {

// The vendor passes a reduction's source and mask by value, so they may be constants or temporaries.
template <Group group, AscendC::ReduceType kind, AscendC::Reg::MaskMergeMode mode, class Target, class Source>
void reduce_register(Target& target, const Source& source, const Predicate& mask, Site site) {
    using AscendC::ReduceType;
    using To = typename Target::ActualT;
    using From = typename Source::ActualT;
    constexpr bool sums = kind == ReduceType::SUM, is_short = one_of<From, int16_t, uint16_t>;
    if constexpr (group == Group::Repeat) {
        MHCLAB_REGISTER_TAKES(Reduce, From, MHCLAB_16_TO_64_BIT_INTEGERS, half, float);
    } else if constexpr (group == Group::Block) {
        MHCLAB_REGISTER_TAKES(ReduceDataBlock, From, int16_t, uint16_t, int32_t, uint32_t, half, float);
    } else {
        MHCLAB_REGISTER_TAKES(PairReduceElem, From, half, float);
    }
    using Widened = std::conditional_t<one_of<From, int16_t>, int32_t, uint32_t>;
    static_assert(one_of<To, std::conditional_t<sums && is_short, Widened, From>> && Target::REG_NUM == Source::REG_NUM,
                  "a register's reduction has the type of its source, but a sum of 16-bit integers has 32 bits");
    static_assert(mode == AscendC::Reg::MaskMergeMode::ZEROING,
                  "a register's reduction takes only MaskMergeMode::ZEROING");
    static constexpr LaneInstruction instruction{{group == Group::Repeat  ? "Reduce"
                                                  : group == Group::Block ? "ReduceDataBlock"
                                                                          : "PairReduceElem",
                                                  type_of<To>(), type_of<From>(),
                                                  sums                      ? "SUM"
                                                  : kind == ReduceType::MAX ? "MAX"
                                                                            : "MIN"},
                                                 Source::REG_NUM,
                                                 sums                      ? Formula::Add
                                                 : kind == ReduceType::MAX ? Formula::Max
                                                                           : Formula::Min};
    reduce_lanes(instruction, site, group, target.reg, const_cast<Register*>(source.reg), const_cast<Predicate&>(mask));
}

}  // namespace mhclab

namespace AscendC::Reg {

#define MHCLAB_REDUCTION(Name, group, kind, U)                                                 \
    void Name(S& target, const V& source, const MaskReg& mask, MHCLAB_SITE) {                  \
        static_assert(sizeof(mhclab::Element<T, S>) && sizeof(mhclab::Element<U, V>));         \
        mhclab::reduce_register<mhclab::Group::group, kind, mode>(target, source, mask, site); \
    }
#define MHCLAB_MODE_AND_TENSORS MaskMergeMode mode = MaskMergeMode::ZEROING, class S, class V

template <ReduceType type = ReduceType::SUM, class T = DefaultType, class U = DefaultType, MHCLAB_MODE_AND_TENSORS>
MHCLAB_REDUCTION(Reduce, Repeat, type, U);
template <ReduceType type = ReduceType::SUM, class T = DefaultType, class U = DefaultType, MHCLAB_MODE_AND_TENSORS>
MHCLAB_REDUCTION(ReduceDataBlock, Block, type, U);
template <ReduceType type, class T, MaskMergeMode mode, class S, class V>
MHCLAB_REDUCTION(ReduceDataBlock, Block, type, T);
template <PairReduce = PairReduce::SUM, class T = DefaultType, MHCLAB_MODE_AND_TENSORS>
MHCLAB_REDUCTION(PairReduceElem, Pair, ReduceType::SUM, T);

// The older spellings.
template <class T = DefaultType, class U = DefaultType, MHCLAB_MODE_AND_TENSORS>
MHCLAB_REDUCTION(ReduceSum, Repeat, ReduceType::SUM, U);
template <class T = DefaultType, MHCLAB_MODE_AND_TENSORS>
MHCLAB_REDUCTION(ReduceMax, Repeat, ReduceType::MAX, T);
template <class T = DefaultType, MHCLAB_MODE_AND_TENSORS>
MHCLAB_REDUCTION(ReduceMin, Repeat, ReduceType::MIN, T);
template <class T = DefaultType, MHCLAB_MODE_AND_TENSORS>
MHCLAB_REDUCTION(ReduceSumWithDataBlock, Block, ReduceType::SUM, T);
template <class T = DefaultType, MHCLAB_MODE_AND_TENSORS>
MHCLAB_REDUCTION(ReduceMaxWithDataBlock, Block, ReduceType::MAX, T);
template <class T = DefaultType, MHCLAB_MODE_AND_TENSORS>
MHCLAB_REDUCTION(ReduceMinWithDataBlock, Block, ReduceType::MIN, T);
template <class T = DefaultType, MHCLAB_MODE_AND_TENSORS>
MHCLAB_REDUCTION(PairReduceSum, Pair, ReduceType::SUM, T);
#undef MHCLAB_MODE_AND_TENSORS
#undef MHCLAB_REDUCTION

template <class T = DefaultType, class U = DefaultType, HistogramsBinType bin, HistogramsType type, class S, class V>
void Histograms(V& counts, S& source, MaskReg& mask, MHCLAB_SITE) {
    static_assert(mhclab::one_of<mhclab::Element<T, S>, uint8_t> && mhclab::one_of<mhclab::Element<U, V>, uint16_t>,
                  "Reg::Histograms counts uint8_t into uint16_t");
    constexpr bool cumulative = type == HistogramsType::ACCUMULATE;
    static constexpr mhclab::LaneInstruction instruction{
        {"Histograms", mhclab::Type::U16, mhclab::Type::U8, cumulative ? "ACCUMULATE" : "FREQUENCY"}};
    mhclab::count_values(instruction, site, 128 * int(bin), cumulative, counts.reg, source.reg, mask);
}

}  // namespace AscendC::Reg
