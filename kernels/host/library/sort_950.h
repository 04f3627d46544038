// The Ascend 950's sort of plain values, and its TopK with a choice of algorithm.
// Names: Sort SortConfig SortType DEFAULT_SORT_CONFIG TopKConfig TopKAlgo TopKOrder defaultTopKConfig
#pragma once

#include "sort.h"

namespace mhclab::library {

// Equal values keep their order. Without source indices, each element's is its position.
struct SortOperands {
    Tensor values, indices, source, source_indices;
};
void sort_values(const Call&, const SortOperands&, int64_t count, int64_t kept, bool descends);
void select_top_k(const Call&, const TopKOperands&, const AscendC::TopKInfo&);

}  // namespace mhclab::library

#if __NPU_ARCH__ == 3510
namespace AscendC {

enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false;
};
inline constexpr SortConfig DEFAULT_SORT_CONFIG;

#define MHCLAB_SORT(types, tensors, ...)                                                                       \
    MHCLAB_CALL_WITH_TMP(                                                                                      \
        Sort, (MHCLAB_EACH types, bool isReuseSource = false, const SortConfig& config = DEFAULT_SORT_CONFIG), \
        tensors, (, uint32_t count), static_cast<void>(tmp);                                                   \
        MHCLAB_TAKES_EACH(Sort, T, MHCLAB_NUMBERS);                                                            \
        mhclab::library::sort_values(call, {__VA_ARGS__}, count, count, config.isDescend))
MHCLAB_SORT((class T), (MHCLAB_TENSOR(T) values, MHCLAB_TENSOR(T) source), values, {}, source, {})
MHCLAB_SORT((class T), (MHCLAB_TENSOR(T) values, MHCLAB_TENSOR(uint32_t) indices, MHCLAB_TENSOR(T) source), values,
            indices, source, {})
MHCLAB_SORT((class T, class U),
            (MHCLAB_TENSOR(T) values, MHCLAB_TENSOR(U) indices, MHCLAB_TENSOR(T) source, MHCLAB_TENSOR(U) given),
            values, indices, source, given)
#undef MHCLAB_SORT

enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };
struct TopKConfig {
    TopKAlgo algo = TopKAlgo::MERGE_SORT;
    TopKOrder order = TopKOrder::UNSET;
    bool sorted = true;
};
inline constexpr TopKConfig defaultTopKConfig;

// The results are always sorted.
MHCLAB_CALL_WITH_TMP(
    TopK, (class T, bool isInitIndex, bool isHasfinish, bool isReuseSrc, TopKMode mode, const TopKConfig& config),
    (MHCLAB_TENSOR(T) values, MHCLAB_TENSOR(int32_t) indices, MHCLAB_TENSOR(T) source,
     MHCLAB_TENSOR(int32_t) source_indices, MHCLAB_TENSOR(bool) finished),
    (, int32_t k, const TopkTiling&, const TopKInfo& info, bool isLargest = true),
    MHCLAB_TAKES_EACH(TopK, T, MHCLAB_NUMBERS);
    using namespace mhclab::library;
    static_assert(config.algo == TopKAlgo::RADIX_SELECT || mhclab::one_of<T, half, float>,
                  "TopK takes only half and float, unless its algorithm is RADIX_SELECT");
    const bool largest = config.order == TopKOrder::UNSET ? isLargest : config.order == TopKOrder::LARGEST;
    const TopKOperands operands{values, indices, source, isInitIndex ? source_indices : mhclab::library::Tensor(),
                                isHasfinish ? finished : mhclab::library::Tensor(), k, mode == TopKMode::TOPK_NSMALL,
                                largest};
    config.algo == TopKAlgo::RADIX_SELECT ? select_top_k(call, operands, info) : top_k(call, operands, info, tmp))

}  // namespace AscendC
#endif
