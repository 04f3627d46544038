// The scalar unit's single elements, and flags that cores pass through global memory.
#include <utility>

#include "core.h"

namespace mhclab {
namespace {

// After this many turns in which no core did anything but wait, none ever will.
constexpr int kIdleTurns = 1000;

uint8_t* access_scalar(Core& core, const Call& call, const Local& at, int bytes, Access access, bool exposed = false) {
    if (!core.owns(call, at)) return nullptr;
    core.require_memory(call, "the tensor", at, Memory::UB);
    uint8_t* const data = core.check_access(call, Pipe::S, at, {bytes}, access, bytes & -bytes);
    if (core.timer) core.timer->time(call, timing::ScalarLocalWork{at, bytes, writes(access), exposed});
    return data;
}

GlobalSpan access_scalar(Core& core, const Call& call, const Global& at, int bytes, Access access,
                         bool exposed = false) {
    const GlobalSpan checked = core.check_access(call, Pipe::S, at, {bytes}, access, bytes > 8 ? 1 : bytes & -bytes);
    if (core.timer) core.time_in_turn(call, timing::ScalarGlobalWork{checked.transfer, exposed});
    return checked;
}

// False if there is no memory behind the address.
bool read_global(Core& core, const Call& call, const Global& at, void* value, int bytes, Access access) {
    const GlobalSpan from = access_scalar(core, call, at, bytes, access);
    if (!from.data) return false;
    core.chain.flush_before_reading(from.data, bytes);
    std::memcpy(value, from.data, bytes);
    const Tag* tags =
        core.checker && access == Access::Read ? core.checker->history.tags(*from.buffer, at.address) : nullptr;
    if (tags) core.checker->require_defined(call, highest_tag(tags, bytes), "becomes a scalar");
    return true;
}

void write_global(const Call& call, const Global& at, const void* value, int bytes, Access access) {
    Core& core = Core::begin_flushed(CallKind::Element);
    uint8_t* data = access_scalar(core, call, at, bytes, access).data;
    if (data && (core.job->moves_data || core.job->user_kernel)) std::memcpy(data, value, bytes);
}

void watch(Core& core, const Call& call, const uint8_t* data, int bytes, const Local& local, const Global& global) {
    if (!core.checker || !data || bytes > int(sizeof core.reference.before)) return;
    core.reference = {data, 0, bytes, call, local, global};
    std::memcpy(&core.reference.before, data, bytes);
}

}  // namespace

void Core::check_reference() {
    const Reference last = std::exchange(reference, {});
    if (!std::memcmp(last.data, &last.before, last.bytes)) return;
    if (last.local.memory == Memory::None) {
        check_access(last.call, Pipe::S, last.global, {last.bytes}, Access::Write, 1);
    } else {
        check_access(last.call, Pipe::S, last.local, {last.bytes}, Access::Write, 1);
    }
}

void read_scalar(const Call& call, const Local& at, void* value, int bytes) {
    Core& core = Core::begin(CallKind::Element);
    const uint8_t* data = access_scalar(core, call, at, bytes, Access::Read);
    if (!data) return;
    core.require_data();
    core.chain.flush_before_reading(data, bytes);
    std::memcpy(value, data, bytes);
    if (core.checker) core.checker->require_defined(call, highest_tag(core.tags(data), bytes), "becomes a scalar");
}

void read_scalar(const Call& call, const Global& at, void* value, int bytes) {
    Core& core = Core::begin(CallKind::Element);
    read_global(core, call, at, value, bytes, core.settings.polls ? Access::ReadFlag : Access::Read);
}

void write_scalar(const Call& call, const Local& at, const void* value, int bytes) {
    if (uint8_t* data = access_scalar(Core::begin_flushed(CallKind::Element), call, at, bytes, Access::Write))
        std::memcpy(data, value, bytes);
}

void write_scalar(const Call& call, const Global& at, const void* value, int bytes) {
    write_global(call, at, value, bytes, Access::Write);
}

void write_flag(const Call& call, const Global& at, const void* value, int bytes) {
    write_global(call, at, value, bytes, Access::WriteFlag);
}

void read_flag(const Call& call, const Global& at, void* value, int bytes) {
    read_global(Core::begin(CallKind::Element), call, at, value, bytes, Access::ReadFlag);
}

void wait_for_flag(const Call& call, const Global& at, int32_t least, int32_t most) {
    uint64_t seen = 0;
    for (int idle = 0;; ++idle) {
        Core& core = Core::begin(CallKind::Element);
        int32_t flag;
        if (!read_global(core, call, at, &flag, sizeof flag, Access::ReadFlag)) return;
        if (least <= flag && flag <= most) return;
        if (core.checker && seen != core.checker->history.accesses) seen = core.checker->history.accesses, idle = 0;
        if (core.checker && idle == kIdleTurns) {
            fail(call,
                 "deadlock: it waits for its flag in the workspace to be %d, the flag is %d, and every other core "
                 "has ended or is waiting too",
                 least, flag);
        }
        core.yield();
    }
}

void* expose(const Call& call, const Local& at, int64_t bytes) {
    Core& core = Core::begin_flushed(CallKind::Element);
    static thread_local uint64_t elsewhere;
    if (!bytes && at.memory == Memory::None) return nullptr;  // kernels also take the address of an absent input
    if (!core.owns(call, at)) return &elsewhere;
    if (bytes > 0 && at.memory == Memory::UB) {
        core.require_data();
        const uint8_t* data =
            access_scalar(core, call, at, bytes, core.job->auto_sync ? Access::Write : Access::Read, true);
        if (core.checker && !core.job->auto_sync) {
            core.checker->mark_defined(at, bytes);
            watch(core, call, data, bytes, at, {});
        }
    }
    if (core.checker && !bytes && at.address < at.end) core.checker->expose(at);
    return (at.memory == Memory::UB ? core.ub_for_pointers() : core.start_of(at.memory)) + at.address;
}

void* expose(const Call& call, const Global& at, int bytes) {
    static thread_local uint64_t nowhere;
    Core& core = Core::begin_flushed(CallKind::Element);
    const GlobalSpan checked = access_scalar(core, call, at, bytes, Access::ReadFlag, true);
    Tag* tags = core.checker ? core.checker->history.tags(*checked.buffer, at.address) : nullptr;
    if (tags) std::memset(tags, kDefined, bytes);
    watch(core, call, checked.data, bytes, {}, at);
    return checked.data ? checked.data : static_cast<void*>(&(nowhere = 0));
}

Local exposed_at(const Call& call, uint64_t address, Memory memory) {
    const Core& core = *Core::current();
    if ((memory != Memory::UB) != core.identity.cube) return {0, 0, memory};
    const uint64_t capacity = core.capacity(memory);
    const uint32_t from_host = address - reinterpret_cast<uintptr_t>(core.start_of(memory));
    if (address > capacity && from_host > capacity)
        fail(call, "an address is not in %s, and does not come from GetPhyAddr of a tensor there", name_of(memory));
    return {int64_t(address > capacity ? from_host : address), int32_t(capacity), memory};
}

int32_t memory_bytes(Memory memory) { return memory == Memory::None ? 0 : Core::current()->capacity(memory); }

uint16_t store_shape(const Call& call, const void* shape, int bytes) {
    std::deque<std::string>& shapes = Core::current()->shapes;
    const std::string_view wanted(static_cast<const char*>(shape), bytes);
    const auto found = std::find(shapes.rbegin(), shapes.rend(), wanted);
    if (found != shapes.rend()) return shapes.rend() - found;
    require_range(call, "the number of different shapes", shapes.size() + 1, 1, UINT16_MAX);
    shapes.emplace_back(wanted);
    return shapes.size();
}

const void* stored_shape(uint16_t number) { return Core::current()->shapes[number - 1].data(); }

}  // namespace mhclab
