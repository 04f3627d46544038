#include "quantisation_950.h"

#include "fused.h"

namespace mhclab::library {
namespace {

// Which scale and offset an element takes.
int64_t factor_of(const Scaling& s, int64_t row, int64_t column) {
    if (s.policy != Scaling::kGroup)
        return s.policy == Scaling::kChannel ? column : s.policy == Scaling::kToken ? row : 0;
    return s.groups_in_rows ? row * ceil_div(s.columns, s.group) + column / s.group
                            : row / s.group * s.columns + column;
}

// A mode that the type lacks gives its usual one.
Rounding rounding_for(Type type, Rounding asked) {
    if (type == Type::HiF8) return asked == Rounding::Hybrid ? asked : Rounding::Away;
    return type == Type::I8 && asked <= Rounding::Trunc ? asked : Rounding::Even;
}

}  // namespace

void rescale(const Call& call, const Tensor& target, const Tensor& source, const Input& scale, const Input& offset,
             const Scaling& s) {
    if (s.policy == Scaling::kGroup) require_range(call, "groupSize", s.group, 1, INT32_MAX);
    const int64_t count = s.rows * s.columns;
    if (!count) return;
    const int64_t factors = factor_of(s, s.rows - 1, s.columns - 1) + 1;
    Fused step(call);
    const Elements values = step.read(source, count), scales = step.read(scale, factors);
    const Elements offsets = step.read(offset, factors), results = step.write(target, count);
    if (!step.time(count, 6)) return;
    for (int64_t index = 0; index < count; ++index) {
        const int64_t factor = factor_of(s, index / s.columns, index % s.columns);
        const Element x = values[index], a = scales[factor], b = offsets[factor];
        const float result = s.adds_first ? (float(x.value) + float(b.value)) * float(a.value)
                                          : float(x.value) * float(a.value) + float(b.value);
        results.set(index, {result, std::max({x.tag, a.tag, b.tag})}, rounding_for(target.type, s.rounding));
    }
}

}  // namespace mhclab::library
