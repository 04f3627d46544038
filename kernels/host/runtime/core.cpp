#include "core.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <utility>

#include "intermediates.h"

namespace mhclab {

const Identity& identity() { return Core::current()->identity; }

const char* name_of(Memory memory) {
    return std::array{
        "UB", "L1", "L0A", "L0B", "L0C", "the bias table", "the fixpipe's buffer", "no memory"}[int(memory)];
}
const char* name_of(Pipe pipe) { return std::array{"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "ALL"}[int(pipe)]; }
const char* name_of(Type type) {
    return std::array{"float",      "half",       "bfloat16",  "int8",      "uint8",    "int16",
                      "uint16",     "int32",      "uint32",    "int64",     "uint64",   "another type",
                      "int4",       "fp8_e4m3fn", "fp8_e5m2",  "hifloat8",  "fp8_e8m0", "fp4x2_e2m1",
                      "fp4x2_e1m2", "int4x2",     "complex32", "complex64", "double"}[int(type)];
}

MaskRegister& mask_register() { return Core::current()->mask; }
Settings& settings() { return Core::begin(CallKind::Register).settings; }

std::string name_of(const Identity& core, const Job& job) {
    const std::string block = "block " + std::to_string(core.block);
    if (!job.cubes || !job.vectors) return block;
    return block + (core.cube ? ", cube core" : ", vector core " + std::to_string(core.sub_block));
}

std::string Core::describe(const Call& call, const std::string& what) const {
    return std::string(call.site.file) + ":" + std::to_string(call.site.line) + ": " + call.name + " in " +
           name_of(identity, *job) + ": " + what;
}

// A kernel's destructors may make further calls while a failure unwinds it, and those must not hide the first.
static thread_local std::string first_failure;

void require_no_failure() {
    if (!first_failure.empty()) throw KernelError(first_failure);
}

#define MHCLAB_FORMAT_INTO(text)                       \
    char text[1024];                                   \
    va_list values;                                    \
    va_start(values, format);                          \
    std::vsnprintf(text, sizeof text, format, values); \
    va_end(values)

void fail(const Call& call, const char* format, ...) {
    MHCLAB_FORMAT_INTO(what);
    if (first_failure.empty()) first_failure = Core::current()->describe(call, what);
    throw KernelError(first_failure);
}

void fail_check(const Call& call, const char* format, ...) {
    if (!Core::current()->checker) return;
    MHCLAB_FORMAT_INTO(what);
    fail(call, "%s", what);
}

void warn(const Call& call, const char* format, ...) {
    Warnings* const warnings = Core::current()->job->warnings;
    if (!warnings) return;
    const std::lock_guard lock(warnings->mutex);
    const auto [entry, fresh] = warnings->messages.try_emplace({call.site.file, call.site.line, format});
    if (!fresh) return;
    MHCLAB_FORMAT_INTO(what);
    entry->second = std::string(call.site.file) + ":" + std::to_string(call.site.line) + ": " + call.name + ": " + what;
}

void Core::provide_memories() {
    constexpr int64_t alignment = 512;  // so that an address from GetPhyAddr is aligned as it is on the chip
    const int64_t after_ub = intermediate_bytes(architecture());
    const int64_t largest = *std::max_element(job->chip.capacity.begin(), job->chip.capacity.end());
    tag_distance = checker ? std::max(largest, capacity(Memory::UB) + after_ub) : 0;
    for (int index = 0; index < kAllMemories; ++index) {
        Storage& storage = memories[index];
        const int64_t bytes = capacity(Memory(index)) + (Memory(index) == Memory::UB ? after_ub : 0) + tag_distance;
        if ((Memory(index) != Memory::UB) != identity.cube || storage.bytes >= bytes) continue;
        storage.owner.reset(new uint8_t[bytes + alignment]);
        storage.start =
            storage.owner.get() + (alignment - reinterpret_cast<uintptr_t>(storage.owner.get()) % alignment);
        storage.bytes = bytes;
        std::memset(storage.start, 0xff, capacity(Memory(index)));  // NaN in every float type, so that garbage shows
    }
}

void Core::prepare_block(const Identity& block) {
    identity = block;
    checker = job->history ? std::make_unique<Checker>(*this) : nullptr;
    provide_memories();
}

uint8_t* Core::ub_for_pointers() {
    uint8_t* const ub = start_of(Memory::UB);
    if (job->moves_data || !job->data_on_demand) return ub;
    if (!architecture().vector_register_bytes) throw DataNeeded();
    if (!blank_ub || !blank_ub->stands_for(ub, capacity(Memory::UB)))
        blank_ub = BlankUb::beside(ub, capacity(Memory::UB));
    if (!blank_ub) throw DataNeeded();
    if (!std::exchange(blank_ub->handed_out, true)) blank_ub->take_use();  // by a launch that was given up
    return blank_ub->start;
}

void Core::run_block() {
    first_failure.clear();
    chain.discard();
    mask = {};
    settings = {};
    settings.control |= architecture().default_control;
    tpipe.open = nullptr;
    tpipe.used = {};
    tpipe.ub_end = 0;
    tpipe.slots.clear();
    tpipe.queues.clear();
    tpipe.matmul = {};
    cube_copier = nullptr;
    marks.clear();
    flags_set = flags_taken = {};
    repeated_sets.clear();
    mutexes = {};
    shapes.clear();
    reference = {};
    if (timer) timer->start_block({identity.block, identity.cube, job->cubes > 0, job->vectors > 0, job->auto_sync});
    if (blank_ub) blank_ub->handed_out = false;
    try {
        job->kernel();
    } catch (const KernelError&) {
        require_data_if_pointers_were_used();  // the fault may come from the missing data
        throw;
    }
    require_data_if_pointers_were_used();
    if (reference.data) check_reference();
    chain.flush();
    require_no_held_tensors(*this);
    if (checker || !job->user_kernel) require_no_set_flags(*this);
    if (checker) mutexes.require_all_unlocked();
    if (!job->shares_memories()) checker.reset();
}

Core& Core::cube_core(const Call& call) const {
    if (!block_state) fail(call, "it writes into L1, and the kernel is marked to run on vector cores alone");
    return *block_state->members[kCubeMember];
}

Core& Core::vector_core(const Call& call, int sub_block) const {
    if (sub_block >= job->vectors) {
        fail(call, "it writes into the UB of vector core %d, and the kernel is marked to have %d in a block", sub_block,
             job->vectors);
    }
    return *block_state->members[kCubeMember + 1 + sub_block];
}

uint8_t* Core::check_write(const Call& call, Pipe pipe, Core& owner, const Local& at, const Span& span, Access access) {
    if (&owner == this) return check_access(call, pipe, at, span, access, kBlockBytes);
    if (at.address & (INT64_MIN | (kBlockBytes - 1)) || at.address + span.total_bytes() > at.end)
        report_bad_access(call, at, span, kBlockBytes);
    owner.chain.flush();
    if (checker) checker->access(call, pipe, at, span, access, *owner.checker);
    return owner.start_of(at.memory) + at.address;
}

bool Core::refuse_or_skip(const Call& call, const Local& at) const {
    if (at.memory == Memory::None) fail(call, "a tensor has no buffer: it never came from a queue or a TBuf");
    if (job->cubes && job->vectors) return false;
    fail(call, "%s is not on a %s core, and the kernel is marked to run on those alone", name_of(at.memory),
         identity.cube ? "cube" : "vector");
}

void Core::require_memory(const Call& call, const char* role, const Local& at, Memory memory) const {
    if (at.memory != memory) fail(call, "%s must be in %s, and is in %s", role, name_of(memory), name_of(at.memory));
}

// Some shipped kernels use neighbouring TBufs as one.
static bool runs_into_other_tbufs(const PipeState& tpipe, const Local& at, int64_t end) {
    for (size_t slot = at.slot; slot < tpipe.slots.size(); ++slot) {
        const PipeState::Slot& next = tpipe.slots[slot];
        if (next.at.memory != at.memory) continue;
        if (next.holder != PipeState::Holder::NotQueued) return false;
        if (next.at.end >= end) return true;
    }
    return false;
}

void Core::report_bad_access(const Call& call, const Local& at, const Span& span, int64_t alignment) const {
    if (at.address % alignment) {
        fail(call, "misaligned: %s address %ld is not a multiple of %ld bytes", name_of(at.memory), at.address,
             alignment);
    }
    if (at.address < 0) fail(call, "buffer overflow: %s address %ld is negative", name_of(at.memory), at.address);
    // The cube works in whole fractals, and the vendor's own kernels state smaller sizes for tensors at fixed
    // addresses.
    if (is_l0(at.memory) && at.slot < 0 && at.address + span.total_bytes() <= capacity(at.memory)) return;
    if (job->user_kernel && runs_into_other_tbufs(tpipe, at, at.address + span.total_bytes())) {
        return warn(call,
                    "%ld bytes from %s address %ld run %ld past the end of the tensor's buffer, into the next TBuf",
                    span.total_bytes(), name_of(at.memory), at.address, at.address + span.total_bytes() - at.end);
    }
    fail(call, "buffer overflow: %ld bytes from %s address %ld run %ld past the end of the tensor's buffer",
         span.total_bytes(), name_of(at.memory), at.address, at.address + span.total_bytes() - at.end);
}

}  // namespace mhclab
