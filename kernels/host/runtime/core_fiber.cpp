// How a core starts its blocks, waits, and lets the others run.
#include <cxxabi.h>

#include "block_locals.h"
#include "worker.h"

namespace mhclab {
namespace {

// An instruction that moves data can take a thousand times as long as one that is only timed.
int instructions_between_pauses(const Job& job) { return job.moves_data ? 512 : 8192; }

// A core may run this far ahead of the others, which saves most switches and moves times by about as much.
constexpr double kLeadFraction = 0.005, kLongestLeadNs = 1000;

struct Cancelled {};

// With the exception that is being handled.
void stop_for_exception(CoreFiber& core) {
    try {
        throw;
    } catch (const Cancelled&) {
    } catch (...) {
        core.worker->shared.stop(std::current_exception());
    }
}

// Kernels wait and fail in their destructors too, which no exception may leave. C++ would end the process there.
const std::terminate_handler earlier_handler = std::set_terminate([] {
    CoreFiber* const core = static_cast<CoreFiber*>(Core::current());
    if (!core || !std::current_exception()) return earlier_handler();
    stop_for_exception(*core);
    abi::__cxa_end_catch();
    core->fiber.switch_to(core->worker->home, true);
});

}  // namespace

void CoreFiber::assign(const Identity& block) {
    block_state = job->cubes && job->vectors ? &worker->mixed_blocks[block.block] : nullptr;
    if (block_state) block_state->members[member_of(block)] = this;
    prepare_block(block);
}

void CoreFiber::body(void* self) {
    CoreFiber& core = *static_cast<CoreFiber*>(self);
    Worker& worker = *core.worker;
    const Job& job = *core.job;
    core.until_pause = instructions_between_pauses(job);
    try {
        while (!worker.shared.stopping) {
            core.run_block();
            if (core.timer) {
                const double end = core.timer->finish_block();
                if (job.cubes + job.vectors > 1 || worker.shared.next_core >= job.blocks) break;
                core.yield_until(end);  // the next block goes to the core that is free first
            }
            // The block's other cores may yet write into this one's memories.
            const std::optional<Identity> next = job.shares_memories() ? std::nullopt : worker.take();
            if (!next) break;
            core.assign(*next);
        }
    } catch (...) {
        stop_for_exception(core);
    }
    core.fiber.switch_to(worker.home, true);
}

void CoreFiber::switch_to(Fiber& next) {
    const SavedBlockLocals block_locals;
    if (&next != &fiber) fiber.switch_to(next);
    if (worker->shared.stopping) throw Cancelled();
}

void CoreFiber::yield_until(double time) { switch_to(worker->exchange(this, time)->fiber); }

void CoreFiber::wait_for_turn(double time) {
    const double lead = std::min(time * kLeadFraction, kLongestLeadNs);
    if (!worker->line.empty() && worker->line.front().time + lead < time) yield_until(time);
}

void CoreFiber::pause() {
    require_data_if_pointers_were_used();
    until_pause = instructions_between_pauses(*job);
    // A user's kernel may be waiting in a loop for another block, so on `cpu` they take turns. Any other is first in
    // line again, so that when a pause falls changes no simulated time.
    const bool takes_turns = job->user_kernel && !timer;
    if (takes_turns) {
        if (worker->spawned < worker->cores()) worker->spawn();
        const std::lock_guard lock(worker->shared.mutex);
        worker->wake();
    }
    worker->enqueue(this, takes_turns ? 0 : -1);
    switch_to(worker->home);
}

void CoreFiber::send(const Call& call, CrossCoreMode mode, int flag, const Signal& signal) {
    const int cores = job->cubes ? job->chip.cube_cores : job->chip.vector_cores;
    if (mode == CrossCoreMode::AllOfOneKind && job->blocks > cores) {
        fail(call, "deadlock: %ld blocks cannot all meet on %d cores", job->blocks, cores);
    }
    const std::lock_guard lock(worker->shared.mutex);
    const int most = architecture().cross_core_count;
    if (!worker->shared.cross_core_flags.send(identity, mode, flag, signal, most)) {
        fail(call,
             "deadlock: cross-core flag %d may be set %d times before its first wait, and it counts only to %d. "
             "Let the receiver answer with another flag after every %d",
             flag, most + 1, most, most);
    }
    worker->wake();
    worker->announce();
}

Signal CoreFiber::receive(const Call& call, int flag) {
    for (;; switch_to(worker->home)) {
        const std::lock_guard lock(worker->shared.mutex);
        const auto now = checker ? std::optional(checker->tick()) : std::nullopt;
        if (const std::optional<Signal> signal = worker->shared.cross_core_flags.take(identity, flag, now))
            return *signal;
        require_no_failure();
        worker->wake();
        condition = nullptr;
        awaited_flag = flag;
        waiting_at = call;
        worker->waiting.push_back(this);
    }
}

void CoreFiber::wait_until(const Call& call, const char* what, const std::function<bool()>& ready) {
    for (; !ready(); switch_to(worker->home)) {
        require_no_failure();
        condition = &ready;
        awaited = what;
        waiting_at = call;
        worker->waiting.push_back(this);
    }
}

void CoreFiber::wake_others() {
    const std::lock_guard lock(worker->shared.mutex);
    worker->wake();
}

}  // namespace mhclab
