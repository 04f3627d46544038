// Vector instructions that compare elements, or choose between them.
#include "../selections.h"

#include "vector_loop.h"

namespace mhclab {
namespace {

template <class Number>
bool holds(Relation relation, Number a, Number b) {
    const bool answers[] = {a<b, a> b, a == b, a <= b, a >= b, a != b};
    return answers[int(relation)];
}

}  // namespace

void compare(const Call& call, Relation relation, const Extent& extent, const Local& target, const Operand& first,
             const Operand& second, Scalar scalar) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, first.at) || extent.empty()) return;
    if (target.memory == Memory::None) core.require_data();  // the scalar unit can read the register
    const bool on_950 = core.architecture().wide_vector_types;
    if (first.type == Type::I32 && relation != Relation::Equal && !on_950) fail(call, "int32_t takes only CMPMODE::EQ");
    const int item = size_of(first.type);
    const VectorLoop loop(core, call, extent, item);
    const auto a = loop.check_rounded_read(first), b = loop.check_rounded_read(second);
    const bool to_register = target.memory == Memory::None;
    std::vector<uint8_t> bits(to_register ? sizeof core.settings.compared : loop.repeats * loop.lanes / 8);
    uint8_t* to =
        to_register ? core.settings.compared : loop.check_access(target, {int64_t(bits.size())}, Access::Carry);
    loop.time(b.start ? Op::Compare : Op::CompareScalar, {target, to_register ? Type::Other : Type::U8}, first, second);
    if (!core.job->moves_data) return;
    std::vector<Tag> tags(bits.size());
    const bool real = first.type == Type::F32 || first.type == Type::F16 || first.type == Type::BF16;
    const Type right_type = real && !b.start ? Type::F32 : first.type;
    const auto answer = [&](auto number, const uint8_t* left, const uint8_t* right) {
        using Number = decltype(number);
        if (!right) right = reinterpret_cast<const uint8_t*>(&scalar);
        return holds(relation, number_at<Number>(left, first.type), number_at<Number>(right, right_type));
    };
    loop.each([&](int64_t repeat, int64_t lane) {
        const int64_t bit = repeat * loop.lanes + lane;
        const uint8_t *left = a(repeat, lane), *right = b.start ? b(repeat, lane) : nullptr;
        bits[bit / 8] |= (item == 8 ? answer(0.0L, left, right) : answer(0.0, left, right)) << bit % 8;
        // Eight elements share a byte and its tag. Padding comes last, so the first of them speaks for all.
        if (bit % 8 == 0) tags[bit / 8] = std::max(tag_of(core, left, item), tag_of(core, right, item));
    });
    std::copy(bits.begin(), bits.end(), to);
    if (to_register) {
        core.settings.compared_tag = tags[0];
    } else if (core.checker) {
        std::copy(tags.begin(), tags.end(), core.tags(to));
    }
}

void move_compare_register(const Call& call, const Local& at, bool into_register) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, at)) return;
    auto& bits = core.settings.compared;
    const VectorLoop loop(core, call, {1}, 1);
    uint8_t* data = loop.check_access(at, {sizeof bits}, into_register ? Access::Read : Access::Carry, sizeof bits);
    loop.time(Op::MoveCompareMask, {at, Type::U8});
    into_register ? std::memcpy(bits, data, sizeof bits) : std::memcpy(data, bits, sizeof bits);
    if (into_register) core.settings.compared_tag = tag_of(core, data, 1);
    if (core.checker && !into_register) std::memset(core.tags(data), core.settings.compared_tag, sizeof bits);
}

void read_on_vector_pipe(const Call& call, const Local& at, void* value, int bytes) {
    Core& core = *Core::current();
    if (!core.owns(call, at)) return;
    core.require_memory(call, "the scalar's tensor", at, Memory::UB);
    const uint8_t* data = core.check_access(call, Pipe::V, at, {bytes}, Access::Read, bytes);
    core.chain.flush_before_reading(data, bytes);
    std::memcpy(value, data, bytes);
    if (core.checker) core.checker->require_defined(call, tag_of(core, data, bytes), "becomes a scalar");
}

void warn_if_scratch_is_taken(const Call& call) {
    const Core& core = *Core::current();
    if (core.tpipe.ub_end <= core.ub_before_scratch()) return;
    warn(call,
         "the vendor's documents reserve 8 KiB for it, which leaves %ld bytes of UB, and the kernel's buffers take %ld",
         core.ub_before_scratch(), core.tpipe.ub_end);
}

void select(const Call& call, const Selection& selection, const Extent& extent, const Operand& target,
            const Operand& first, const Operand& second) {
    Core& core = Core::begin_flushed(CallKind::Vector);
    if (!core.owns(call, target.at) || extent.empty()) return;
    const int64_t usable = core.ub_before_scratch();
    if (selection.uses_scratch && core.tpipe.ub_end > usable) {
        fail(call,
             "buffer overflow: in this mode it needs the vendor's 8 KiB of scratch, which leaves %ld bytes of UB, "
             "and the kernel's buffers take %ld",
             usable, core.tpipe.ub_end);
    }
    if (core.checker) core.checker->barrier(Pipe::V);  // the vendor's has one, after it has set up the bits
    const int item = size_of(target.type);
    const VectorLoop loop(core, call, extent, item);
    const bool from_register = selection.bits.memory == Memory::None;
    const Span span{ceil_div(selection.same_bits ? std::min(loop.lanes, loop.elements()) : loop.elements(), 8)};
    const uint8_t* bits =
        from_register ? core.settings.compared : loop.check_access(selection.bits, span, Access::Read);
    const auto a = loop.check_access(first, Access::Read), b = loop.check_access(second, Access::Read);
    const auto to = loop.check_access(target, Access::Carry);
    if (core.checker && extent.count >= 0 && !extent.lanes) core.checker->barrier(Pipe::V);
    loop.time(Op::Select, target, first, second);
    if (!core.job->moves_data) return;
    loop.each([&](int64_t repeat, int64_t lane) {
        const int64_t bit = selection.same_bits ? lane : repeat * loop.lanes + lane;
        const VectorLoop::Elements& source = bits[bit / 8] >> bit % 8 & 1 ? a : b;
        const uint8_t* chosen = source.start ? source(repeat, lane) : nullptr;
        const Tag tag = std::max(tag_of(core, chosen, item),
                                 from_register ? core.settings.compared_tag : tag_of(core, bits + bit / 8, 1));
        std::memmove(to(repeat, lane), chosen ? chosen : static_cast<const void*>(&selection.fallback), item);
        if (core.checker) std::memset(core.tags(to(repeat, lane)), tag, item);
    });
}

}  // namespace mhclab
