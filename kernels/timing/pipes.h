// The clocks of one core's pipes. The scalar unit issues instructions in program order, and each pipe works through
// its own in that order, so an instruction's time is known as soon as it is issued.
#pragma once

#include <algorithm>
#include <array>

#include "model.h"

namespace mhclab::timing {

class Pipes {
  public:
    Pipes(Model& model, int core);

    void start_block(int64_t block, bool has_cube, bool has_vectors);
    double finish_block();

    void issue() {
        ++model.instructions;
        ready[int(Pipe::S)] += issue_ns;
    }
    double next_start(Pipe pipe) const { return std::max(ready[int(pipe)], ready[int(Pipe::S)]); }
    double next_drain_start(bool unit_flag) const {
        return std::max(next_start(Pipe::FIX), unit_flag ? multiply_start : 0);
    }
    double drained(Pipe pipe) const { return std::max(next_start(pipe), done[int(pipe)]); }
    void hold(Pipe pipe, double until) { ready[int(pipe)] = std::max(ready[int(pipe)], until); }

    // When another pipe, or another core, learns that this pipe has got this far.
    double signal(Pipe pipe) const { return drained(pipe) + flag_ns; }
    double signal_other_cores(Pipe pipe) const { return drained(pipe) + model.p.cross_core_ns; }
    void barrier(Pipe);

    // Each of these returns when its result is complete.
    double work(const Call& call, Pipe pipe, double cycles) {
        const double start = next_start(pipe);
        return occupy(call, pipe, start, start + cycles * model.cycle_ns);
    }
    double vector(const Call&, double cycles);
    double load_fractals(const Call&, Memory target, int64_t bytes);
    double multiply(const Call&, int64_t fractal_products, bool unit_flag);
    double transfer(const Call&, Pipe, Memory local, const Transfer&);
    double drain(const Call&, const Transfer&, bool unit_flag);
    void scalar_access(const Call&, const Transfer&);

  private:
    double occupy(const Call& call, Pipe pipe, double start, double end, double latency = 0) {
        if (model.resolution >= 0) record(call, pipe, start, end + latency);
        ready[int(pipe)] = end;
        return done[int(pipe)] = std::max(done[int(pipe)], end + latency);
    }
    void record(const Call&, Pipe, double start, double end);

    Model& model;
    const int core;
    const double issue_ns, flag_ns;
    std::array<double, kPipes> ready{};  // when each pipe can start its next instruction
    std::array<double, kPipes> done{};   // when all that it has started is complete
    std::array<int64_t, kPipes> last_event;
    double multiply_start = 0, drain_start = 0, misses_done = 0;
    std::array<int64_t, 4> cached_lines;  // of the scalar unit's data cache
};

}  // namespace mhclab::timing
