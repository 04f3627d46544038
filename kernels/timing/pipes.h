// The clocks of one core's pipes. The scalar unit issues instructions in program order, and each pipe works through
// its own in that order, so an instruction's time is known as soon as it is issued.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "model.h"

namespace mhclab::timing {

class Pipes {
  public:
    Pipes(Model& model, int core) : model(model), core(core) { last_event.fill(-1); }

    double next_start(Pipe pipe) const { return std::max(ready[int(pipe)], ready[int(Pipe::S)]); }
    double drained(Pipe pipe) const { return std::max(next_start(pipe), done[int(pipe)]); }
    void hold(Pipe pipe, double until) { ready[int(pipe)] = std::max(ready[int(pipe)], until); }

    // The pipe takes its next instruction at `end`, and the result is complete `latency` later. Returns that time.
    // As in the vendor's profiler, a pipe is busy while any of its instructions is under way.
    double occupy(const Call& call, Pipe pipe, double start, double end, double latency = 0) {
        hold(Pipe::S, std::exchange(started[int(pipe)][issued[int(pipe)]++ % kQueueDepth], start));
        double& complete = done[int(pipe)];
        const double busy_from = std::max(start, complete);
        complete = std::max(complete, end + latency);
        busy[int(pipe)] += complete - busy_from;
        if (model.resolution >= 0) record(call, pipe, busy_from, complete);
        ready[int(pipe)] = end;
        return complete;
    }
    double work(const Call& call, Pipe pipe, double cycles, double latency_cycles = 0) {
        const double start = next_start(pipe);
        return occupy(call, pipe, start, start + cycles * model.cycle_ns, latency_cycles * model.cycle_ns);
    }
    void work_on_scalar(double cycles) {
        const double duration = cycles * model.cycle_ns, start = ready[int(Pipe::S)];
        ready[int(Pipe::S)] += duration;
        busy[int(Pipe::S)] += duration;
        if (model.resolution >= 0) record({"scalar code", {"", 0}}, Pipe::S, start, start + duration);
    }

    std::array<double, kPipes> busy{};

  private:
    // The scalar unit stalls while a pipe has this many instructions waiting. The vendor states it for MTE1 and the
    // cube.
    static constexpr unsigned kQueueDepth = 32;

    void record(const Call&, Pipe, double start, double end);

    Model& model;
    const int core;
    std::array<double, kPipes> ready{};  // when each pipe can start its next instruction
    std::array<double, kPipes> done{};   // when all that it has started is complete
    std::array<unsigned, kPipes> issued{};
    std::array<int64_t, kPipes> last_event;
    std::array<std::array<double, kQueueDepth>, kPipes>
        started{};  // when each pipe's latest instructions left its queue
};

}  // namespace mhclab::timing
