// Flags and barriers between a core's pipes.
#include <utility>

#include "core.h"

namespace mhclab {
namespace {

int event_of(Pipe from, Pipe to) { return int(from) * kPipes + int(to); }

int key_of(int event, int id) { return event << 8 | id; }

uint8_t bit_of(const Core& core, const Call& call, int id) {
    require_range(call, "the event id", id, 0, core.architecture().event_ids - 1);
    return 1 << id;
}

// The TPipe hands out the last ids too, once the others are taken.
void warn_if_reserved(const Core& core, const Call& call, int event, int id) {
    const int unreserved = core.architecture().unreserved_event_ids;
    if (id >= unreserved && __builtin_ctz(~unsigned(core.flags_taken[event])) < unreserved)
        warn(call, "event id %d is reserved: the vendor documents only 0 to %d for kernels", id, unreserved - 1);
}

// The vendor's SetFlag and WaitFlag do nothing for the pipes of the other kind of core.
bool is_for_other_core(const Core& core, Pipe from, Pipe to) {
    const auto uses = [&](Pipe pipe) { return from == pipe || to == pipe; };
    return core.job->shares_memories() && (core.identity.cube ? uses(Pipe::V) : uses(Pipe::M) || uses(Pipe::MTE1));
}

}  // namespace

int free_event(const Call& call, Pipe from, Pipe to, bool take) {
    Core& core = Core::begin(CallKind::Register);
    uint8_t& taken = core.flags_taken[event_of(from, to)];
    const int ids = core.architecture().event_ids;
    const int id = __builtin_ctz(~unsigned(taken));
    if (id >= ids) fail(call, "all %d ids of %s_%s are taken", ids, name_of(from), name_of(to));
    if (take) taken |= 1 << id;
    return id;
}

void release_event(const Call& call, Pipe from, Pipe to, int id) {
    Core& core = Core::begin(CallKind::Register);
    core.flags_taken[event_of(from, to)] &= ~bit_of(core, call, id);
}

void set_flag(const Call& call, Pipe from, Pipe to, int id) {
    Core& core = Core::begin(CallKind::Flag);
    if (is_for_other_core(core, from, to)) return;
    const int event = event_of(from, to), bit = bit_of(core, call, id);
    warn_if_reserved(core, call, event, id);
    Flag& flag = core.flags[event][id];
    if (core.flags_set[event] & bit) {
        warn(call,
             "%s_%s id %d was set at line %d, and has not been waited for since. The vendor leaves a second "
             "SetFlag undefined",
             name_of(from), name_of(to), id, flag.set_at.site.line);
        return core.signal(from, core.repeated_sets[key_of(event, id)].emplace_back());
    }
    core.flags_set[event] |= bit;
    flag.set_at = call;
    core.signal(from, flag.signal);
}

// Of several sets a wait takes the earliest, since that alone may let it pass.
bool take_flag(Core& core, int event, int id, Signal& signal) {
    if (!(core.flags_set[event] >> id & 1)) return false;
    signal = std::move(core.flags[event][id].signal);
    const auto later = core.repeated_sets.find(key_of(event, id));
    if (later == core.repeated_sets.end() || later->second.empty()) {
        core.flags_set[event] &= ~(1 << id);
    } else {
        core.flags[event][id].signal = std::move(later->second.front());
        later->second.pop_front();
    }
    return true;
}

void wait_flag(const Call& call, Pipe from, Pipe to, int id) {
    Core& core = Core::begin(CallKind::Flag);
    if (is_for_other_core(core, from, to)) return;
    require_range(call, "the event id", id, 0, core.architecture().event_ids - 1);
    Signal signal;
    if (!take_flag(core, event_of(from, to), id, signal))
        fail(call, "deadlock: no SetFlag for %s_%s id %d comes before it", name_of(from), name_of(to), id);
    core.await(to, signal);
}

// A flag that was set twice has had its warning, and on the chip one wait may have cleared it.
void require_no_set_flags(const Core& core) {
    // Shipped operators for the Ascend 950 return early on their idle cores.
    const bool tolerated = core.job->of_project && core.architecture().number == kAscend950.number;
    if (core.flags_set == decltype(core.flags_set){}) return;
    for (size_t event = 0; event < core.flags_set.size(); ++event) {
        for (unsigned left = core.flags_set[event]; left; left &= left - 1) {
            const int id = __builtin_ctz(left);
            if (core.repeated_sets.count(key_of(event, id))) continue;
            (tolerated ? warn : fail)(core.flags[event][id].set_at, "%s_%s id %d is never waited for",
                                      name_of(Pipe(event / kPipes)), name_of(Pipe(event % kPipes)), id);
        }
    }
}

void barrier(const Call&, Pipe pipe) {
    Core& core = Core::begin(CallKind::Barrier);
    if (core.timer) core.timer->barrier(pipe);
    if (core.checker) core.checker->barrier(pipe);
}

}  // namespace mhclab
