#include "sort_950.h"

#include <algorithm>
#include <cmath>

#include "fused.h"

namespace mhclab::library {

void sort_values(const Call& call, const SortOperands& operands, int64_t count, int64_t kept, bool descends) {
    constexpr int kCallsForEachByte = 24;  // an estimate for a radix sort: it counts, sums and scatters for each
    Fused step(call);
    const Elements source = step.read(operands.source, count), given = step.read(operands.source_indices, count);
    const Elements indices = operands.indices.exists() ? step.write(operands.indices, kept) : Elements();
    const Elements values = step.write(operands.values, kept);
    if (!step.time(count, kCallsForEachByte * operands.source.item_bytes())) return;

    // The targets may be the sources. An undefined value leaves the whole order in doubt.
    std::vector<std::pair<Number, Element>> records(count);
    Tag doubt = kDefined;
    for (int64_t index = 0; index < count; ++index) {
        records[index] = {source[index].value, given.data ? given[index] : Element{Number(index)}};
        doubt = std::max(doubt, source[index].tag);
    }
    const auto is_below = [](Number a, Number b) { return std::isnan(b) ? !std::isnan(a) : a < b; };
    std::stable_sort(records.begin(), records.end(), [&](const auto& a, const auto& b) {
        return descends ? is_below(b.first, a.first) : is_below(a.first, b.first);
    });
    for (int64_t place = 0; place < kept; ++place) {
        const auto& [value, index] = records[place];
        values.set(place, {value, doubt});
        if (indices.data) indices.set(place, {index.value, std::max(doubt, index.tag)});
    }
}

void select_top_k(const Call& call, const TopKOperands& operands, const AscendC::TopKInfo& info) {
    require_range(call, "inner modulo 32", info.inner % kRecordsInSort, 0, 0);
    require_range(call, "n", info.n, 1, info.inner);
    require_range(call, "k", operands.k, 1, info.n);
    if (operands.finished.exists()) fail(call, "RADIX_SELECT does not take isHasfinish");
    const auto row_of = [&](const Tensor& results, int64_t row) {
        return results[row * round_up(operands.k, results.per_block())];
    };
    for (int64_t row = 0; row < info.outter; ++row) {
        const Tensor given = operands.source_indices[operands.small ? row * info.inner : 0];
        sort_values(
            call,
            {row_of(operands.values, row), row_of(operands.indices, row), operands.source[row * info.inner], given},
            info.n, operands.k, operands.largest);
    }
}

}  // namespace mhclab::library
