#include "library_950.h"

namespace AscendC {
namespace {

// Reducing an angle of any size takes two floats for each element, and a block.
void report_angle_reduction(bool is_used, const TensorShape& shape, MHCLAB_RANGE_OUT) {
    most = least = is_used ? 8 * mhclab::sizes::round_up(shape.GetShapeSize(), 32) + 32 : 0;
}

void report_angle_reduction(bool is_used, uint32_t item, uint32_t& tensors, uint32_t& extra) {
    tensors = !is_used ? 0 : item == 4 ? 2 : 4;
    extra = is_used && item == 4 ? 32 : 0;
}

}  // namespace

void GetSinMaxMinTmpSize(const SinConfig& config, const TensorShape& shape, uint32_t, bool, MHCLAB_RANGE_OUT) {
    report_angle_reduction(config.algo == SinAlgo::RADIAN_REDUCTION, shape, most, least);
}

void GetCosMaxMinTmpSize(const CosConfig& config, const TensorShape& shape, uint32_t, bool, MHCLAB_RANGE_OUT) {
    report_angle_reduction(config.algo == CosAlgo::RADIAN_REDUCTION, shape, most, least);
}

void GetSinCosMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const TensorShape& shape, uint32_t, bool,
                            MHCLAB_RANGE_OUT) {
    report_angle_reduction(true, shape, most, least);
}

void GetSinTmpBufferFactorSize(const SinConfig& config, uint32_t item, uint32_t& tensors, uint32_t& extra) {
    report_angle_reduction(config.algo == SinAlgo::RADIAN_REDUCTION, item, tensors, extra);
}

void GetCosTmpBufferFactorSize(const CosConfig& config, uint32_t item, uint32_t& tensors, uint32_t& extra) {
    report_angle_reduction(config.algo == CosAlgo::RADIAN_REDUCTION, item, tensors, extra);
}

void GetSinCosTmpBufferFactorSize(const platform_ascendc::PlatformAscendC&, uint32_t item, uint32_t& tensors,
                                  uint32_t& extra) {
    report_angle_reduction(true, item, tensors, extra);
}

void GetSortMaxMinTmpSize(const TensorShape& shape, TensorDataType value, TensorDataType index, bool reuse,
                          const SortConfig& config, MHCLAB_RANGE_OUT) {
    constexpr uint32_t kBucketBytes = 512;
    const uint32_t count = shape.GetShapeSize(), item = ge::GetSizeByDataType(value);
    const bool makes_indices = config.hasDstIndex && !config.hasSrcIndex;
    const uint32_t copied = reuse ? 0 : item + (config.hasSrcIndex ? ge::GetSizeByDataType(index) : 0);
    const uint32_t for_each = item == 1 ? (makes_indices ? 5 : 7) : 7 + copied + 4 * makes_indices;
    most = least =
        config.type == SortType::MERGE_SORT ? 8 * count : for_each * mhclab::sizes::round_up(count, 32) + kBucketBytes;
}

}  // namespace AscendC
