// TPipe's buffers, and the queues that order the pipes which use them.
#include <algorithm>

#include "core.h"

namespace mhclab {
namespace {

using Holder = PipeState::Holder;

// On a cube core the vendor's TPipe takes and sets these ids of M_MTE1 for as long as it lives.
constexpr int kPipesOwnEvent = int(Pipe::M) * kPipes + int(Pipe::MTE1), kPipesOwnIds = 3;

// The vector cores of a block ask for the same buffers, and each gets one of every pair.
Local take_from_end_of_l1(Core& core, const Call& call, int64_t bytes) {
    int64_t& used = core.tpipe.used[int(Memory::L1)];
    bytes = round_up(bytes, kBlockBytes);
    used = fixed_buffer(call, Memory::L1, used, bytes * core.identity.vectors).end;
    return fixed_buffer(call, Memory::L1, core.capacity(Memory::L1) - used + core.identity.sub_block * bytes, bytes);
}

Local take(Core& core, const Call& call, BufferPool* pool, Memory memory, int64_t bytes) {
    if (!core.tpipe.open) fail(call, "the TPipe has been destroyed");
    if (memory == Memory::None) return {};  // CO2, in kernels that come from older chips. Only its use is an error
    if (pool) core.require_memory(call, "the pool", pool->range, memory);
    if (!pool && memory == Memory::L1 && core.cube_copier) return take_from_end_of_l1(core, call, bytes);
    int64_t& next = pool ? pool->next : core.tpipe.used[int(memory)];
    const Local at = fixed_buffer(call, memory, round_up(next, alignment_of(memory)), bytes);
    if (pool && at.end > pool->range.end) {
        fail(call, "buffer overflow: %ld bytes do not fit in the %ld that the pool has left", bytes,
             pool->range.end - next);
    }
    next = at.end;
    return at;
}

Local add_slot(Core& core, const Call& call, BufferPool* pool, Memory memory, int64_t bytes, Holder holder) {
    PipeState& tpipe = core.tpipe;
    const int most = core.architecture().pipe_buffers;
    if (int(tpipe.slots.size()) == most) fail(call, "a kernel has at most %d buffers", most);
    Local at = take(core, call, pool, memory, bytes);
    at.slot = tpipe.slots.size();
    tpipe.slots.push_back({at, holder, {}, call});
    return at;
}

PipeState::Queue& queue_of(Core& core, const Call& call, int queue) {
    if (size_t(queue) >= core.tpipe.queues.size())
        fail(call, "queue misuse: InitBuffer was never called for this queue");
    return core.tpipe.queues[queue];
}

PipeState::Slot& held_slot(Core& core, const Call& call, const PipeState::Queue& queue, const Local& at) {
    if (at.slot < queue.first || at.slot >= queue.first + queue.count) {
        fail(call, "queue misuse: the tensor does not belong to this queue");
    }
    PipeState::Slot& slot = core.tpipe.slots[at.slot];
    if (slot.holder == Holder::Nobody) fail(call, "queue misuse: the tensor has been freed already");
    if (slot.holder == Holder::Queue) fail(call, "queue misuse: the tensor is still in the queue");
    return slot;
}

Local hand_to_kernel(Core& core, const Call& call, PipeState::Slot& slot, Pipe pipe) {
    slot.holder = Holder::Kernel;
    slot.taken_at = call;
    core.await(pipe, slot.signal);
    return slot.at;
}

void require_freed(const Core& core, const PipeState::Slot& slot) {
    if ((slot.holder == Holder::Kernel || slot.holder == Holder::Queue) && (core.checker || !core.job->user_kernel)) {
        (core.job->of_project ? warn : fail)(slot.taken_at, "queue misuse: this tensor is never freed");
    }
}

// The memory is about to be allocated again, so everything that uses it must end first.
void release_all_buffers(Core& core, const Call& call) {
    require_no_held_tensors(core);
    if (!core.tpipe.slots.empty()) barrier(call, Pipe::ALL);
    core.tpipe.used = {};
    core.tpipe.slots.clear();
    core.tpipe.queues.clear();
    core.tpipe.matmul = {};
}

}  // namespace

void require_no_held_tensors(const Core& core) {
    for (const PipeState::Slot& slot : core.tpipe.slots) require_freed(core, slot);
}

void open_pipe(const Call& call, void* tpipe) {
    Core& core = Core::begin(CallKind::Setup);
    // A second TPipe allocates from address 0 again. Shipped kernels do that while the first has no buffers.
    if (core.tpipe.open && core.tpipe.used != decltype(core.tpipe.used){})
        fail(call, "a kernel can have only one TPipe with buffers at a time");
    release_all_buffers(core, call);
    core.tpipe.open = tpipe;
    for (int id = 0; core.identity.cube && id < kPipesOwnIds; ++id) {
        core.flags_taken[kPipesOwnEvent] |= 1 << id;
        core.flags_set[kPipesOwnEvent] |= 1 << id;
        core.flags[kPipesOwnEvent][id] = {{}, call};
    }
}

// A destructor calls this, so it must not throw, and does not begin an instruction.
void close_pipe(bool with_barrier) {
    Core& core = *Core::current();
    core.tpipe.open = nullptr;
    Signal unused;
    for (int id = 0; core.identity.cube && id < kPipesOwnIds; ++id) take_flag(core, kPipesOwnEvent, id, unused);
    if (core.timer && with_barrier) core.timer->barrier(Pipe::ALL);
    if (core.checker && with_barrier) core.checker->barrier(Pipe::ALL);
}

void* current_pipe() { return Core::current()->tpipe.open; }

void reset_pipe(const Call& call) { release_all_buffers(Core::begin(CallKind::Setup), call); }

BufferPool new_pool(const Call& call, BufferPool* parent, Memory memory, int64_t bytes) {
    const Local range = take(Core::begin(CallKind::Setup), call, parent, memory, bytes);
    return {range, range.address};
}

void reset_pool(const Call& call, BufferPool& pool) {
    barrier(call, Pipe::ALL);
    Core& core = *Core::current();
    PipeState& tpipe = core.tpipe;
    for (PipeState::Slot& slot : tpipe.slots) {
        const Local& at = slot.at;
        if (at.memory != pool.range.memory || at.address < pool.range.address || at.end > pool.range.end) continue;
        require_freed(core, slot);
        slot.holder = Holder::Retired;
    }
    while (!tpipe.slots.empty() && tpipe.slots.back().holder == Holder::Retired) tpipe.slots.pop_back();
    while (!tpipe.queues.empty() && size_t(tpipe.queues.back().first) >= tpipe.slots.size()) tpipe.queues.pop_back();
    pool.next = pool.range.address;
}

Local unused_ub(const Call&) {
    const Core& core = Core::begin(CallKind::Setup);
    // As the vendor's, it includes the scratch of Select.
    const int64_t used = core.tpipe.used[int(Memory::UB)];
    return {used, int32_t(std::max(used, core.capacity(Memory::UB) - core.architecture().ub_message_bytes)),
            Memory::UB};
}

Local buffer_in_slot(const Call& call, int slot) {
    const Core& core = *Core::current();
    if (size_t(slot) >= core.tpipe.slots.size()) fail(call, "queue misuse: the handle is not that of a buffer");
    return core.tpipe.slots[slot].at;
}

int32_t& user_tag(const Call& call, const Local& at) {
    buffer_in_slot(call, at.slot);
    return Core::current()->tpipe.slots[at.slot].user_tag;
}

Local fixed_buffer(const Call& call, Memory memory, int64_t address, int64_t bytes) {
    if (memory == Memory::None) fail(call, "a LocalTensor cannot be in global memory");
    Core& core = *Core::current();
    const int64_t capacity = core.capacity(memory);
    // On the chip an address from GetPhyAddr fits 32 bits, and kernels cut it to that.
    const uint32_t from_host = address - reinterpret_cast<uintptr_t>(core.start_of(memory));
    if (address > capacity && from_host < capacity) address = from_host;
    const int64_t end = address + round_up(bytes, kBlockBytes);
    // One buffer over all of UB only lets a kernel place its tensors itself.
    if (memory == Memory::UB && (address || end < capacity - core.architecture().ub_reserved_bytes))
        core.tpipe.ub_end = std::max(core.tpipe.ub_end, end);
    if (end > capacity) {
        constexpr int64_t kWholeUbOf950 = 256 << 10;
        const bool reserved = memory == Memory::UB && core.architecture().vector_register_bytes && end <= kWholeUbOf950;
        fail(call, "buffer overflow: %ld bytes from address %ld need %ld bytes of %s, which has %ld%s", bytes, address,
             end, name_of(memory), capacity,
             reserved ? ". The rest of its 256 KiB holds spilled registers and the API's scratch. To use it all the "
                        "same, run on chip.replace(ub_bytes=\"256 KiB\")"
                      : "");
    }
    return {address, int32_t(end), memory};
}

Local new_buffer(const Call& call, BufferPool* pool, Memory memory, int64_t bytes) {
    return add_slot(Core::begin(CallKind::Setup), call, pool, memory, bytes, Holder::NotQueued);
}

int new_queue(const Call& call, BufferPool* pool, Memory memory, int buffers, int64_t bytes, int depth) {
    Core& core = Core::begin(CallKind::Setup);
    require_range(call, "the number of buffers", buffers, 1, core.architecture().queue_buffers);
    const int first = core.tpipe.slots.size();
    for (int buffer = 0; buffer < buffers; ++buffer) add_slot(core, call, pool, memory, bytes, Holder::Nobody);
    core.tpipe.queues.push_back({first, buffers, depth});
    return core.tpipe.queues.size() - 1;
}

Local allocate(const Call& call, int id, Pipe producer) {
    Core& core = Core::begin(CallKind::Queue);
    PipeState::Queue& queue = queue_of(core, call, id);
    for (int tried = 0; tried < queue.count; ++tried) {
        PipeState::Slot& slot = core.tpipe.slots[queue.first + queue.next];
        if (++queue.next == queue.count) queue.next = 0;
        if (slot.holder != Holder::Nobody) continue;
        if (core.checker && slot.at.memory != Memory::None) core.checker->mark_undefined(slot.at);
        return hand_to_kernel(core, call, slot, producer);
    }
    fail(call, "queue misuse: all %d of the queue's buffers are in use", queue.count);
}

void enqueue(const Call& call, int id, const Local& at, Pipe producer) {
    Core& core = Core::begin(CallKind::Queue);
    PipeState::Queue& queue = queue_of(core, call, id);
    PipeState::Slot& slot = held_slot(core, call, queue, at);
    if (queue.queued >= queue.depth) fail(call, "queue misuse: the queue is full at its depth of %d", queue.depth);
    queue.waiting[queue.queued++] = at.slot;
    slot.holder = Holder::Queue;
    core.signal(producer, slot.signal);
}

Local dequeue(const Call& call, int id, Pipe consumer) {
    Core& core = Core::begin(CallKind::Queue);
    PipeState::Queue& queue = queue_of(core, call, id);
    if (!queue.queued) fail(call, "queue misuse: the queue is empty");
    PipeState::Slot& slot = core.tpipe.slots[queue.waiting[0]];
    std::copy(queue.waiting.begin() + 1, queue.waiting.end(), queue.waiting.begin());
    --queue.queued;
    return hand_to_kernel(core, call, slot, consumer);
}

void release(const Call& call, int id, const Local& at, Pipe consumer) {
    Core& core = Core::begin(CallKind::Queue);
    PipeState::Slot& slot = held_slot(core, call, queue_of(core, call, id), at);
    slot.holder = Holder::Nobody;
    core.signal(consumer, slot.signal);
}

QueueState queue_state(const Call& call, int id) {
    Core& core = Core::begin(CallKind::Queue);
    const PipeState::Queue& queue = queue_of(core, call, id);
    const auto first = core.tpipe.slots.begin() + queue.first;
    const auto idle = [](const PipeState::Slot& slot) { return slot.holder == Holder::Nobody; };
    return {int(std::count_if(first, first + queue.count, idle)), queue.queued};
}

}  // namespace mhclab
