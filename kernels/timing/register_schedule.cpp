#include "register_schedule.h"

#include <algorithm>
#include <cstring>
#include <queue>
#include <unordered_map>
#include <utility>

namespace mhclab::timing {
namespace {

// What is taken in one cycle, as bits above UB's sixteen banks. There are two of each resource. The second port of UB
// serves a load or a store, and only the first of the others serves an instruction of single issue.
enum Resource : uint32_t {
    kIssue = 1 << 16,
    kArithmetic = 1 << 18,
    kSpecial = 1 << 20,
    kMask = 1 << 22,
    kPort = 1 << 24,
};

// Instructions enter a window in program order, and each leaves it as soon as its operands and a unit are ready. The
// oldest goes first, so each can be placed before the next is looked at. Loads keep their order, and so do stores.
class Scheduler {
  public:
    explicit Scheduler(const Costs950& costs) : costs(costs) {}

    void start_loop() { dispatch_in(dispatched + 1 + whole(costs.loop_start_cycles)); }
    void start_turn() { dispatch_in(dispatched + 1); }

    void add(const Step& step) {
        dither += 0x9e3779b9;
        if (dispatched_together++ == costs.dispatch_width) dispatch_in(dispatched + 1), ++dispatched_together;
        for (const size_t room = std::max(1, whole(costs.window_instructions)); window.size() >= room; window.pop())
            dispatch_in(window.top());
        int64_t start = dispatched;
        for (const int distance : step.sources) {
            if (distance) start = std::max(start, results[uint8_t(count - distance)]);
        }
        const int cycles = step.cycles ? step.cycles : std::max(1, whole(costs.strided_access_cycles));
        if (step.unit == Unit::Barrier) {
            const int64_t open = std::max(start, stores_done) + whole(costs.memory_barrier_cycles);
            barrier_cycles += std::max<int64_t>(open - std::max({start, next_load, next_store}), 0);
            next_load = next_store = std::max({next_load, next_store, open});
        } else if (step.unit == Unit::Load || step.unit == Unit::Store) {
            start = access_ub(step, start, std::max<int>(cycles, step.bank_cycles));
        } else {
            start = compute(step, start, cycles);
        }
        window.push(start);
        const int64_t done = start + whole(step.latency * costs.register_latency_factor);
        if (step.unit == Unit::Store) stores_done = std::max(stores_done, done);
        results[count++] = step.unit == Unit::Store ? start : done;
        end = std::max(end, done);
    }

    int64_t end = 0, barrier_cycles = 0;

  private:
    // A whole number that is `value` on average, so that the time follows each parameter smoothly.
    int whole(double value) const { return std::min(value, 1e5) + dither * 0x1p-32; }

    void dispatch_in(int64_t cycle) {
        if (cycle > dispatched) dispatched = cycle, dispatched_together = 0;
    }

    uint32_t& taken_in(int64_t cycle) {
        if (size_t(cycle) >= taken.size()) taken.resize(2 * cycle + 256);
        return taken[cycle];
    }
    bool is_free(uint32_t resources, int64_t from, int cycles) {
        for (int64_t cycle = from; cycle < from + cycles; ++cycle) {
            if (taken_in(cycle) & resources) return false;
        }
        return true;
    }
    void take(uint32_t resources, int64_t from, int cycles) {
        for (int64_t cycle = from; cycle < from + cycles; ++cycle) taken_in(cycle) |= resources;
    }

    int64_t compute(const Step& step, int64_t start, int cycles) {
        const uint32_t issue = step.unit == Unit::Mask ? kMask : kIssue;
        const uint32_t unit = step.unit == Unit::Mask ? kMask : step.unit == Unit::Special ? kSpecial : kArithmetic;
        for (;; ++start) {
            for (int which = !step.single_issue; which >= 0; --which) {
                if (!is_free(issue << which, start, 1) || !is_free(unit << which, start, cycles)) continue;
                take(issue << which, start, 1);
                take(unit << which, start, cycles);
                return start;
            }
        }
    }

    // In each cycle in which it has a port, an access takes those of its banks that are free. Returns its last cycle.
    int64_t access_ub(const Step& step, int64_t start, int cycles) {
        const bool store = step.unit == Unit::Store;
        int64_t &next = store ? next_store : next_load, cycle = std::max(start, next);
        for (int round = 0; round < cycles; ++round) {
            uint32_t wanted = round < step.bank_cycles ? step.banks : 0;
            for (bool done = false, retried = false; !done; ++cycle) {
                uint32_t& busy = taken_in(cycle);
                const uint32_t ports = ~busy & (store ? kPort << 1 : step.single_issue ? kPort : kPort | kPort << 1);
                if (!ports) continue;
                const uint32_t granted = wanted & ~busy;
                done = granted == wanted;
                if (done || granted) busy |= granted | (ports & -ports);
                wanted &= ~granted;
                if (!done && !std::exchange(retried, true)) cycle += whole(costs.bank_retry_cycles);
            }
        }
        return next = cycle - 1;
    }

    const Costs950& costs;
    std::vector<uint32_t> taken;
    std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> window;  // when each of its instructions leaves
    std::array<int64_t, Step::kFarthestSource + 1> results{};
    uint8_t count = 0;
    uint32_t dither = 0;
    int dispatched_together = 0;
    int64_t dispatched = 0, next_load = 0, next_store = 0, stores_done = 0;
};

// A function is known only by what it ran. It jumps back where a step's site came up before that of the last step.
// Within one line that may also be a macro that repeats a call, so such a jump costs nothing.
struct Loops {
    explicit Loops(const std::vector<Step>& steps)
        : jumps_back(steps.size()), starts_turn(steps.size()), last_visit(steps.size()) {
        struct Visits {
            int first, last;
        };
        std::unordered_map<uint32_t, Visits> sites;
        for (int at = 0, previous = -1; at < int(steps.size()); ++at) {
            Visits& site =
                sites.try_emplace(steps[at].line * 0x10000u + steps[at].within_line, Visits{at, -1}).first->second;
            last_visit[at] = std::exchange(site.last, at);
            jumps_back[at] = site.first <= previous;
            starts_turn[at] = jumps_back[at] && steps[at].line != steps[at - 1].line;
            previous = site.first;
        }
    }
    // Of the first turn, which is known to be one only because a second follows.
    std::vector<bool> starts() const {
        std::vector<bool> found(starts_turn.size());
        for (size_t at = 0; at < found.size(); ++at) {
            if (starts_turn[at] && !starts_turn[last_visit[at]]) found[last_visit[at]] = true;
        }
        return found;
    }

    std::vector<bool> jumps_back, starts_turn;
    std::vector<int> last_visit;  // of each step's site, or -1
};

// From `at` on, so many steps each equal the one `period` earlier.
struct Repetition {
    int64_t period = 1, steps = 0;
};

// Addresses come round to the same banks after at most sixteen turns.
Repetition repetition_at(const std::vector<Step>& steps, const Loops& loops, int at) {
    const auto same = [](const Step& a, const Step& b) { return !std::memcmp(&a, &b, sizeof a); };
    Repetition longest;
    for (int turns = 0, earlier = loops.last_visit[at]; turns < 16 && earlier >= 0; ++turns) {
        const auto from = steps.begin() + at;
        const int64_t equal = std::mismatch(from, steps.end(), steps.begin() + earlier, same).first - from;
        if (equal > longest.steps) longest = {at - earlier, equal};
        if (equal > 16 * (at - earlier)) break;
        earlier = loops.last_visit[earlier];
    }
    return longest;
}

void add_work(Schedule& total, const Costs950& costs, const std::vector<Step>& steps) {
    double loads = 0, single_loads = 0, stores = 0, long_stores = 0, long_loads = 0, issues = 0;
    std::array<int64_t, 16> banks{};
    for (const Step& step : steps) {
        const double cycles = step.cycles ? step.cycles : costs.strided_access_cycles;
        if (step.unit == Unit::Arithmetic) total.arithmetic += cycles / 2, issues += 0.5;
        if (step.unit == Unit::Special) total.special += cycles / 2, issues += 0.5;
        if (step.unit <= Unit::Special && step.single_issue) total.single_issue += cycles;
        if (step.unit == Unit::Load) loads += cycles, single_loads += step.single_issue * cycles;
        if (step.unit == Unit::Load && step.single_issue) long_loads += step.bank_cycles;
        if (step.unit == Unit::Store) stores += cycles, long_stores += step.bank_cycles;
        for (uint32_t left = step.banks; left; left &= left - 1) banks[__builtin_ctz(left)] += step.bank_cycles;
    }
    total.arithmetic = std::max(total.arithmetic, issues);
    total.ub_ports = std::max({single_loads, stores, (loads + stores) / 2});
    total.ub_banks = std::max<double>({long_loads, long_stores, double(*std::max_element(banks.begin(), banks.end()))});
}

}  // namespace

// A long loop is scheduled until it is steady and its rate is known. Its other turns are charged at that rate.
Schedule schedule(const Costs950& costs, const std::vector<Step>& steps) {
    constexpr int64_t kSettlingSteps = 256, kMeasuredSteps = 1024;
    Schedule total;
    Scheduler scheduler(costs);
    const Loops loops(steps);
    const std::vector<bool> starts_loop = loops.starts();
    int64_t at = 0;
    const auto run = [&](int64_t count) {
        for (const int64_t end = at + count; at < end; ++at) {
            if (starts_loop[at]) scheduler.start_loop();
            if (loops.starts_turn[at]) scheduler.start_turn();
            scheduler.add(steps[at]);
        }
    };
    while (at < int64_t(steps.size())) {
        const Repetition loop = loops.jumps_back[at] ? repetition_at(steps, loops, at) : Repetition{};
        const int64_t settling = round_up(kSettlingSteps, loop.period),
                      measured = round_up(kMeasuredSteps, loop.period);
        const int64_t skipped = (loop.steps - settling - measured) / loop.period * loop.period;
        if (skipped <= 0) {
            run(loop.steps > 16 * loop.period ? loop.steps : 1);
            continue;
        }
        run(settling);
        const int64_t cycles = scheduler.end, barriers = scheduler.barrier_cycles;
        run(measured);
        total.cycles += double(scheduler.end - cycles) * skipped / measured;
        total.barriers += double(scheduler.barrier_cycles - barriers) * skipped / measured;
        at += skipped;
    }
    total.cycles += scheduler.end;
    total.barriers += scheduler.barrier_cycles;
    total.loop_starts = std::count(starts_loop.begin(), starts_loop.end(), true) * (1 + costs.loop_start_cycles);
    add_work(total, costs, steps);
    return total;
}

}  // namespace mhclab::timing
