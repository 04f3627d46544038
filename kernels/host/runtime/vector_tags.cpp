#include "vector_tags.h"

namespace mhclab {
namespace {

// The bytes of each operand's element, and whether the target is read too, as one routine's scalar.
struct TagSizes {
    uint8_t target, first, second;
    bool reads_target;
};

Scalar tag_sizes(const Chain::Stage& stage) {
    Scalar packed{};
    packed.whole = bit_cast<int32_t>(TagSizes{uint8_t(stage.target.item_bytes), uint8_t(stage.first.item_bytes),
                                              uint8_t(stage.second.item_bytes), traits_of(stage.op).reads_target()});
    return packed;
}

// An element of the result is undefined if any byte that went into it is.
void carry_tags(Tag* target, const Tag* first, const Tag* second, Scalar scalar, int64_t count) {
    const auto sizes = bit_cast<TagSizes>(scalar.whole);
    const Tag any = (sizes.reads_target ? highest_tag(target, count * sizes.target) : 0) |
                    highest_tag(first, count * sizes.first) | highest_tag(second, count * sizes.second);
    if (!any) return void(std::memset(target, kDefined, count * sizes.target));
    for (; count--; target += sizes.target, first += sizes.first, second += sizes.second) {
        const Tag own = sizes.reads_target ? highest_tag(target, sizes.target) : kDefined;
        std::memset(target, std::max({own, highest_tag(first, sizes.first), highest_tag(second, sizes.second)}),
                    sizes.target);
    }
}

// A defined operand that is all `absorbing` bytes decides the result alone, as 0 does in a product of integers.
template <uint8_t absorbing, bool by_byte>
void carry_unless_absorbed(Tag* target, const Tag* first, const Tag* second, Scalar scalar, int64_t count) {
    const int64_t item = bit_cast<TagSizes>(scalar.whole).target, unit = by_byte ? 1 : item, bytes = count * item;
    if (!highest_tag(first, bytes) && !highest_tag(second, bytes)) return void(std::memset(target, kDefined, bytes));
    const Core& core = *Core::current();
    const auto absorbs = [&](const Tag* tags) {
        const uint8_t* data = core.data_of(tags);
        return !highest_tag(tags, unit) && std::count(data, data + unit, absorbing) == unit;
    };
    for (int64_t at = 0; at < bytes; at += unit) {
        const Tag tag = std::max(highest_tag(first + at, unit), highest_tag(second + at, unit));
        std::memset(target + at, absorbs(first + at) || absorbs(second + at) ? kDefined : tag, unit);
    }
}

}  // namespace

Chain::Stage stage_for_tags(const Core& core, Chain::Stage stage) {
    const bool integers = is_signed_integer(stage.type);
    if (stage.op == Op::Muls && integers && !(stage.type == Type::I64 ? stage.scalar.wide : stage.scalar.whole))
        stage.first = {};
    stage.routine = stage.op == Op::Mul && integers ? carry_unless_absorbed<0, false>
                    : stage.op == Op::And           ? carry_unless_absorbed<0, true>
                    : stage.op == Op::Or            ? carry_unless_absorbed<0xff, true>
                                                    : carry_tags;
    stage.scalar = tag_sizes(stage);
    for (Chain::Stream* each : {&stage.target, &stage.first, &stage.second}) {
        if (each->start) each->start = core.tags(each->start);
    }
    return stage;
}

}  // namespace mhclab
