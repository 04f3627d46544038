// The 950's reductions of integers. Sums wrap, so their order does not matter.
#include "integer_reductions.h"

#include "vector_loop.h"

namespace mhclab {
namespace {

struct Fold {
    void take(const Core& core, const uint8_t* element, int64_t at) {
        const auto next = static_cast<__int128>(number_at<long double>(element, type));
        if (op == Op::Add) {
            value += next;
        } else if (index < 0 || (op == Op::Max ? next > value : next < value)) {
            value = next, index = at;
        }
        tag = std::max(tag, tag_of(core, element, size_of(type)));
    }

    void write(const Core& core, uint8_t* to, ReduceOutput report, int item, int bytes) const {
        const bool index_first = report == ReduceOutput::IndexAndValue || report == ReduceOutput::Index;
        const uint64_t first = index_first ? index : value, second = index_first ? value : index;
        std::memcpy(to, &first, report == ReduceOutput::Index ? bytes : item);
        if (report != ReduceOutput::Index && bytes > item) std::memcpy(to + item, &second, item);
        if (core.checker) std::memset(core.tags(to), tag, bytes);
    }

    Op op;
    Type type;
    __int128 value = 0;
    int64_t index = -1;
    Tag tag = kDefined;
};

}  // namespace

void reduce_integers(Core& core, const Call& call, const Reduction& r, bool all_repeats, const Extent& extent,
                     const Local& target, const Operand& source) {
    const int item = size_of(source.type), result_item = r.widens ? 2 * item : item;
    const int bytes = r.report == ReduceOutput::Value ? result_item : r.report == ReduceOutput::Index ? 4 : 2 * item;
    const VectorLoop loop(core, call, extent, item);
    const auto from = loop.check_access(source, Access::Read);
    const Span span{bytes, all_repeats ? 1 : loop.repeats, r.target_stride * bytes};
    uint8_t* to = loop.check_access(target, span, Access::Carry, bytes);
    loop.time(instruction_of(r.op, Group::Repeat), {target, source.type}, source);
    if (!core.job->moves_data) return;
    std::vector<Fold> folds(span.rows, Fold{r.op, source.type});
    loop.each([&](int64_t repeat, int64_t lane) {
        const int64_t index = all_repeats ? repeat * from.repeat_pitch / item + lane : lane;
        folds[all_repeats ? 0 : repeat].take(core, from(repeat, lane), index);
    });
    for (const Fold& fold : folds) fold.write(core, to, r.report, result_item, bytes), to += span.pitch;
}

}  // namespace mhclab
