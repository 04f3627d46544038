// The temporary buffers and tilings of the SoftMax family.
#include "../library/softmax_sizes.h"
#include "library.h"

namespace AscendC {
namespace {

using mhclab::sizes::SoftMax;
using Shape = const TensorShape&;
using Out = MHCLAB_TILING_OUT(SoftMaxTiling);

// All axes but the last count as rows.
SoftMax matrix(Shape shape, uint32_t item, uint32_t statistic_item = 0) {
    const uint32_t columns = shape.GetDim(shape.GetDimNum() - 1);
    return {columns ? uint32_t(shape.GetShapeSize() / columns) : 0, columns, item,
            statistic_item ? statistic_item : item};
}

template <class... Options>
mhclab::sizes::Range range(const SoftMax& size, uint32_t (SoftMax::*row)(Options...) const, Options... options) {
    return size.range((size.*row)(options...));
}

// On the 950 a call takes all the rows at once. These count floats.
using mhclab::host::on_950, mhclab::sizes::Range, mhclab::sizes::larger, mhclab::sizes::round_up;

Range bytes_of(uint32_t least_floats, uint32_t most_floats) { return {4 * least_floats, 4 * most_floats}; }

Range first_pass_on_950(const SoftMax& s, bool small_groups = false) {
    const auto by_groups = [&](uint32_t group) { return s.rows * (group + s.columns) + 256 + round_up(s.rows, 8); };
    const uint32_t by_rows = s.rows * (s.block() + s.columns);
    return bytes_of(larger(by_groups(small_groups ? 4 : 8), by_rows), larger(by_groups(8), by_rows + 64 * s.rows));
}

Range plain_range(const SoftMax& s) { return on_950() ? first_pass_on_950(s) : range(s, &SoftMax::plain_row); }

Range flash_range(const SoftMax& s, bool update) {
    if (!on_950()) return range(s, &SoftMax::flash_row, update);
    const uint32_t by_rows = s.rows * (s.block() + s.columns);
    return update ? bytes_of(by_rows, by_rows + 64 * s.rows) : first_pass_on_950(s);
}

Range grad_range(const SoftMax& s, bool front) {
    const Range usual = range(s, &SoftMax::grad_row, front);
    return {on_950() ? 4 * round_up(s.rows, 64) * (front ? 1 : 2) : usual.least, usual.most};
}

Range flash_v2_range(const SoftMax& s, bool update, bool basic_block, bool one_value_a_row) {
    if (!on_950()) return s.flash_v2_range(basic_block, one_value_a_row);
    if (!update) return first_pass_on_950(s, basic_block);
    const uint32_t widened = s.item == 2 ? s.columns + (s.statistic_item == 2 ? 0 : s.block()) : 0;
    const uint32_t least = round_up(s.rows, 64) * (s.item == 2 ? 2 : 1) + s.rows * (2 * s.block() + widened);
    const uint32_t copy = s.item != 2 ? 0 : s.columns + (basic_block && s.is_basic_block() ? 0 : s.block());
    return bytes_of(least, s.rows <= 2 ? least : s.rows * (s.block() + 64 + copy));
}

}  // namespace

MHCLAB_DEFINE_ENDS(SoftMax, plain_range(matrix(shape, item)), Shape shape, uint32_t item, bool)
MHCLAB_DEFINE_ENDS(LogSoftMax, plain_range(matrix(shape, item)), Shape shape, uint32_t item, bool)
MHCLAB_DEFINE_ENDS(SoftMaxFlash, flash_range(matrix(shape, item), update), Shape shape, uint32_t item, bool update,
                   bool)
MHCLAB_DEFINE_ENDS(SoftMaxGrad, grad_range(matrix(shape, item), front), Shape shape, uint32_t item, bool front, bool)
MHCLAB_DEFINE_ENDS(SoftMaxFlashV2,
                   flash_v2_range(matrix(shape, item, statistic_item), update, basic_block, one_value_a_row),
                   Shape shape, uint32_t item, uint32_t statistic_item, bool update, bool basic_block,
                   bool one_value_a_row)

void GetSoftMaxFlashV3MaxMinTmpSize(Shape shape, uint32_t item, uint32_t statistic_item, MHCLAB_RANGE_OUT, bool update,
                                    bool) {
    const SoftMax size = matrix(shape, item, statistic_item);
    const uint32_t floats = size.rows * (64 + size.columns + update * size.block());
    mhclab::host::report(on_950() ? bytes_of(floats, floats) : range(size, &SoftMax::flash_v3_row), most, least);
}

void SoftMaxTilingFunc(Shape shape, uint32_t item, uint32_t bytes, Out out) {
    const SoftMax size = matrix(shape, item);
    out.set(size.tiling(size.rows_in_pass(bytes, size.plain_row())));
}

void LogSoftMaxTilingFunc(Shape shape, uint32_t item, uint32_t bytes, MHCLAB_TILING_OUT(LogSoftMaxTiling) out) {
    const SoftMax size = matrix(shape, item);
    out.set(size.tiling<LogSoftMaxTiling>(size.rows_in_pass(bytes, size.plain_row())));
}

void SoftMaxFlashTilingFunc(Shape shape, uint32_t item, uint32_t bytes, Out out, bool update) {
    const SoftMax size = matrix(shape, item);
    out.set(size.tiling(size.rows_in_pass(bytes, size.flash_row(update))));
}

void SoftMaxGradTilingFunc(Shape shape, uint32_t item, uint32_t bytes, Out out, bool front) {
    const SoftMax size = matrix(shape, item);
    out.set(size.tiling(size.rows_in_pass(bytes, size.grad_row(front))));
}

void SoftMaxFlashV2TilingFunc(Shape shape, uint32_t item, uint32_t statistic_item, uint32_t bytes, Out out, bool,
                              bool basic_block, bool one_value_a_row) {
    const SoftMax size = matrix(shape, item, statistic_item);
    out.set(size.tiling(size.flash_v2_rows_in_pass(bytes, basic_block, one_value_a_row)));
}

void SoftMaxFlashV3TilingFunc(Shape shape, uint32_t item, uint32_t statistic_item, uint32_t bytes, Out out, bool,
                              bool) {
    const SoftMax size = matrix(shape, item, statistic_item);
    out.set(size.tiling(size.in_groups(bytes / size.flash_v3_row())));
}

bool IsBasicBlockInSoftMax(Out given, uint32_t item) {
    const SoftMaxTiling tiling = given.get();
    return item && !tiling.tailM && tiling.srcK >= mhclab::sizes::per_repeat(item) && tiling.srcK < 2048 &&
           tiling.srcK % SoftMax::kFloatsInRepeat == 0;
}

}  // namespace AscendC
