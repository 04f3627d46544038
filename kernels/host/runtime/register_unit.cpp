#include "register_unit.h"

namespace mhclab {

bool begin_vector_function(const Site& site) {
    Core& core = *Core::current();
    if (!core.owns({"the vector function", site}, {0, 0, Memory::UB})) return false;
    if (!core.registers) core.registers = std::make_shared<RegisterUnit>(core);
    if (!core.registers->depth) core.registers->begin(site);
    if (!core.registers->function.site.line) core.registers->function.site = site;
    ++core.registers->depth;
    return true;
}

void end_vector_function() {
    RegisterUnit& unit = *Core::current()->registers;
    if (!--unit.depth) unit.end();
}

void note_own_lines(const Site& first, int last_line) {
    RegisterUnit& unit = *Core::current()->registers;
    unit.first_own_line = first, unit.last_own_line = last_line;
}

void RegisterUnit::begin(const Site& site) {
    Core::begin_flushed(CallKind::Vector);
    function = {"the vector function", site};
    checked = bool(core.checker);
    timed = bool(core.timer);
    instructions = last_own_line = 0;
    work.clear();
    ub = core.start_of(Memory::UB);
    ub_bytes = core.capacity(Memory::UB);
    if (checked) core.checker->follow_pointers().begin_function();
}

void RegisterUnit::end() {
    if (checked) core.checker->barrier(Pipe::V);
    if (timed) time_vector_function(*this);
}

void RegisterUnit::refuse(const Call& call, const RegisterUnit* unit) {
    if (!unit || !unit->depth)
        fail(call, "it is outside a vector function. Put it in __VEC_SCOPE__ { }, or in a __simd_vf__ function");
    fail(call, "its vector function has run %u instructions, so a loop probably never ends", kMostInstructions);
}

void RegisterUnit::fill_unwritten(const Call& call, Register& unwritten) {
    std::memset(unwritten.bytes, 0xff, kRegisterBytes);  // NaN in every float type
    if (!checked) return;
    History& history = core.checker->history;
    std::memset(unwritten.tags, history.tag_for({history.number(call), "registers", 0, History::Cause::EmptyRegister}),
                kRegisterBytes);
}

void RegisterUnit::fill_unwritten(const Call& call, Predicate& unwritten) {
    std::memset(unwritten.bits, 0xff, sizeof unwritten.bits);
    if (!checked) return;
    History& history = core.checker->history;
    std::memset(unwritten.undefined, 0xff, sizeof unwritten.undefined);
    unwritten.tag = history.tag_for({history.number(call), "masks", 0, History::Cause::EmptyRegister});
}

void RegisterUnit::describe(const Call& call, const RegisterOperation& operation, Registers sources, Predicates masks,
                            Registers targets) {
    timing::RegisterWork& described = work.emplace_back(timing::RegisterWork{operation, call.site.line});
    if (!function.site.line) function.site = call.site;
    int count = 0;
    const auto note = [&](const auto* source) {
        // A register that outlives its function was ready before this one began.
        if (source && source->from.instruction < instructions && count < described.kMostSources)
            described.sources[count] = source->from.instruction, count += source->from.instruction != 0;
    };
    for (const Register* source : sources) note(source);
    for (const Predicate* mask : masks) note(mask);
    for (const Register* target : targets) described.registers += target != nullptr;
}

void carry_tags(Register& target, Registers sources, const Predicate* mask, int item_bytes, bool merging) {
    Tag highest[kRegisterBytes] = {};
    for (const Register* source : sources) {
        for (int at = 0; source && at < kRegisterBytes; ++at) highest[at] = std::max(highest[at], source->tags[at]);
    }
    const bool keeps_some = merging && mask && !all_on(*mask, item_bytes);
    if (!highest_tag(highest, kRegisterBytes) && !(mask && mask->tag) && !keeps_some) {
        std::memset(target.tags, kDefined, kRegisterBytes);
        return;
    }
    for (int at = 0; at < kRegisterBytes; at += item_bytes) {
        const Tag* const chosen = !mask || mask->on(at) ? highest : merging ? target.tags : nullptr;
        const Tag of_value = chosen ? highest_tag(chosen + at, item_bytes) : kDefined;
        std::fill_n(target.tags + at, item_bytes, std::max(of_value, mask ? mask->tag_of(at) : kDefined));
    }
}

}  // namespace mhclab
