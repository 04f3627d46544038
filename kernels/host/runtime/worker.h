// Assigns a launch's blocks to cores, and runs the cores as fibers. On `cpu`, each host thread has its own, and makes
// another only when all of them are waiting. On the sim there is one for each core of the chip, on one thread, and
// the one furthest behind in simulated time goes next.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "core.h"
#include "cross_core_flags.h"
#include "fiber.h"

namespace mhclab {

using Clock = std::chrono::steady_clock;
constexpr auto kPollEvery = std::chrono::milliseconds(50);

struct Worker;

struct CoreFiber final : Core {
    void wait_for_turn(double time) override;
    void send(const Call&, CrossCoreMode, int flag, const Signal&) override;
    Signal receive(const Call&, int flag) override;
    void wait_until(const Call&, const char* what, const std::function<bool()>& ready) override;
    void wake_others() override;
    void pause() override;

    static void body(void* self);
    void assign(const Identity&);
    void switch_to(Fiber&);
    void yield_until(double time);

    Fiber fiber;
    Worker* worker = nullptr;
    int awaited_flag = 0;
    const std::function<bool()>* condition = nullptr;  // what it waits for instead of a flag
    const char* awaited = nullptr;
    Call waiting_at{};
};

// Cores keep their stacks and memories from one launch to the next.
using Pool = std::vector<std::unique_ptr<CoreFiber>>;

// What the threads of one launch share.
struct Shared {
    const Job& job;
    const int threads;
    std::atomic<int64_t> next_core{0};
    std::atomic<bool> stopping{false};

    std::mutex mutex{};
    std::condition_variable changed{};
    CrossCoreFlags cross_core_flags{};
    uint64_t deliveries = 0;
    int stuck = 0, finished = 0;  // threads
    std::exception_ptr error{};

    void stop(std::exception_ptr cause) {
        const std::lock_guard lock(mutex);
        if (!error) error = std::move(cause);
        stopping = true;
        changed.notify_all();
    }
};

struct Worker {
    Shared& shared;
    Pool& pool;
    const int index;

    struct Turn {
        double time;
        uint64_t ticket;
        CoreFiber* core;
        bool operator<(const Turn& other) const {
            return time != other.time ? time > other.time : ticket > other.ticket;
        }
    };
    std::vector<Turn> line{};  // a heap
    std::vector<CoreFiber*> waiting{};
    std::map<int64_t, BlockState> mixed_blocks{};
    Fiber home{};
    size_t spawned = 0;
    uint64_t tickets = 0;
    int64_t taken = 0;
    Clock::time_point last_poll = Clock::now();

    void enqueue(CoreFiber* core, double time) {
        line.push_back({time, tickets++, core});
        std::push_heap(line.begin(), line.end());
    }
    CoreFiber* dequeue() {
        std::pop_heap(line.begin(), line.end());
        CoreFiber* next = line.back().core;
        line.pop_back();
        return Core::current() = next, next;
    }
    // As `enqueue` and then `dequeue`, in one pass down the heap.
    CoreFiber* exchange(CoreFiber* core, double time) {
        const Turn added{time, tickets++, core};
        if (line.empty() || line.front() < added) return core;
        CoreFiber* const next = line.front().core;
        size_t place = 0;
        for (size_t child = 1; child < line.size(); place = child, child = 2 * child + 1) {
            child += child + 1 < line.size() && line[child] < line[child + 1];
            if (line[child] < added) break;
            line[place] = line[child];
        }
        line[place] = added;
        return Core::current() = next, next;
    }

    // A mixed block's cores stay together and blocks are assigned in turn, since a thread that took them as they came
    // would take them all while they wait for each other. Other blocks go to whichever thread is free.
    std::optional<Identity> take() {
        const Job& job = shared.job;
        const int cores = job.cubes + job.vectors;
        const int64_t number = cores > 1 ? taken++ : shared.next_core++;
        const int64_t block = cores > 1 ? number / cores * shared.threads + index : number;
        if (block >= job.blocks || shared.stopping) return std::nullopt;
        const int within = number % cores;
        return Identity{block, job.blocks, std::max(0, within - job.cubes), job.vectors, within < job.cubes};
    }

    // Where cores write into each other's memories, all of a block's exist before any of them runs.
    bool spawn() {
        const Job& job = shared.job;
        bool any = false;
        for (int left = job.shares_memories() ? job.cubes + job.vectors : 1; left--;) any |= spawn_core();
        return any;
    }

    bool spawn_core() {
        const std::optional<Identity> block = take();
        if (!block) return false;
        if (spawned == pool.size()) pool.push_back(std::make_unique<CoreFiber>());
        CoreFiber& core = *pool[spawned];
        core.job = &shared.job;
        core.worker = this;
        core.timer.reset();
        if (shared.job.model) core.timer.emplace(*shared.job.model, core.architecture(), spawned);
        core.assign(*block);
        core.fiber.prepare(CoreFiber::body, &core);
        enqueue(&core, 0);
        ++spawned;
        return true;
    }

    // With the lock held.
    void wake() {
        const auto woken = [&](CoreFiber* core) {
            const bool ready = core->condition ? (*core->condition)()
                                               : shared.cross_core_flags.has(core->identity, core->awaited_flag);
            if (!shared.stopping && !ready) return false;
            return enqueue(core, 0), true;
        };
        waiting.erase(std::remove_if(waiting.begin(), waiting.end(), woken), waiting.end());
    }

    void poll() {
        if (index || !shared.job.poll || shared.stopping || Clock::now() - last_poll < kPollEvery) return;
        try {
            shared.job.poll();
        } catch (...) {
            shared.stop(std::current_exception());
        }
        last_poll = Clock::now();
    }

    // All of this thread's cores wait. Returns when one can go on, or after a while, to poll.
    void idle() {
        std::unique_lock lock(shared.mutex);
        wake();
        if (!line.empty()) return;
        if (shared.stuck + shared.finished + 1 == shared.threads) {
            // A Matmul server that waits is only the consequence of a vector core that does.
            const auto is_cause = [](const CoreFiber* each) { return !(each->condition && each->identity.cube); };
            const auto cause = std::find_if(waiting.begin(), waiting.end(), is_cause);
            const CoreFiber& core = cause == waiting.end() ? *waiting.front() : **cause;
            const std::string awaited = core.condition ? core.awaited : CrossCoreFlags::name_of(core.awaited_flag);
            const std::string what =
                "deadlock: it waits for " + awaited + ", and every other core has ended or is waiting too";
            lock.unlock();
            return shared.stop(std::make_exception_ptr(KernelError(core.describe(core.waiting_at, what))));
        }
        const uint64_t seen = shared.deliveries;
        ++shared.stuck;
        shared.changed.wait_for(lock, kPollEvery, [&] { return shared.deliveries != seen || shared.stopping; });
        if (shared.deliveries == seen) --shared.stuck;
    }

    // Makes every thread that is stuck look again. With the lock held.
    void announce() {
        ++shared.deliveries;
        shared.stuck = 0;
        shared.changed.notify_all();
    }

    size_t cores() const {
        const Job& job = shared.job;
        return job.cubes ? job.chip.cube_cores * (1 + job.vectors) : job.chip.vector_cores;
    }

    void work() {
        const Job& job = shared.job;
        for (;; poll()) {
            try {
                while (job.model && spawned < cores() && spawn()) continue;
                if (line.empty() && !job.model) spawn();
            } catch (...) {
                shared.stop(std::current_exception());
            }
            if (!line.empty()) {
                home.switch_to(dequeue()->fiber);
            } else if (!waiting.empty()) {
                idle();
            } else {
                break;
            }
        }
        Core::current() = nullptr;
        const std::lock_guard lock(shared.mutex);
        ++shared.finished;
        announce();
    }

    void wait_for_other_threads() {
        for (;; poll()) {
            std::unique_lock lock(shared.mutex);
            if (shared.changed.wait_for(lock, kPollEvery, [&] { return shared.finished == shared.threads; })) return;
        }
    }
};

}  // namespace mhclab
