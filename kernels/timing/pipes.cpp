#include "pipes.h"

namespace mhclab::timing {

Pipes::Pipes(Model& model, int core)
    : model(model),
      core(core),
      issue_ns(model.p.issue_cycles * model.cycle_ns),
      flag_ns(model.p.flag_cycles * model.cycle_ns) {
    last_event.fill(-1);
    cached_lines.fill(-1);
}

void Pipes::start_block(int64_t block, bool has_cube, bool has_vectors) {
    const Parameters& p = model.p;
    model.launch_ns = !has_cube ? p.vector_launch_ns : has_vectors ? p.mixed_launch_ns : p.cube_launch_ns;
    hold(Pipe::S, model.launch_ns + block * p.block_dispatch_ns);
    const double start = next_start(Pipe::S);
    occupy({"start of block", {"", 0}}, Pipe::S, start, start + p.block_setup_cycles * model.cycle_ns);
}

double Pipes::finish_block() {
    barrier(Pipe::ALL);
    model.end = std::max(model.end, next_start(Pipe::S));
    return next_start(Pipe::S);
}

void Pipes::barrier(Pipe pipe) {
    if (pipe != Pipe::ALL) return hold(pipe, drained(pipe));
    for (int each = 0; each < kPipes; ++each) hold(Pipe::S, drained(Pipe(each)));
}

double Pipes::vector(const Call& call, double cycles) {
    return work(call, Pipe::V, model.p.vector_start_cycles + cycles);
}

double Pipes::load_fractals(const Call& call, Memory target, int64_t bytes) {
    const double rate = target == Memory::L0A ? model.p.l0a_bytes_per_cycle : model.p.l0b_bytes_per_cycle;
    return work(call, Pipe::MTE1, bytes / rate);
}

// The cube multiplies one pair of fractals a cycle. With the unit flag it follows the fixpipe through L0C, and the
// fixpipe follows it, so neither starts or ends before the other.
double Pipes::multiply(const Call& call, int64_t fractal_products, bool unit_flag) {
    model.multiply_adds += fractal_products * 16 * 16 * 16;
    multiply_start = std::max(next_start(Pipe::M), unit_flag ? drain_start : 0);
    const double cycles = fractal_products / model.p.cube_clock_fraction;
    const double end = multiply_start + cycles * model.cycle_ns;
    occupy(call, Pipe::M, multiply_start, end);
    if (unit_flag) hold(Pipe::M, ready[int(Pipe::FIX)]);
    return drained(Pipe::M);
}

double Pipes::drain(const Call& call, const Transfer& t, bool unit_flag) {
    drain_start = next_drain_start(unit_flag);
    hold(Pipe::FIX, drain_start);
    transfer(call, Pipe::FIX, Memory::L0C, t);
    if (unit_flag) hold(Pipe::FIX, ready[int(Pipe::M)]);
    return drained(Pipe::FIX);
}

// A copy holds its pipe for the longer of its own port's time and its turn at L2. What L2 lacks is fetched meanwhile,
// one page of HBM after another, so rows that lie far apart are slow. That and the latency overlap the next copy.
double Pipes::transfer(const Call& call, Pipe pipe, Memory local, const Transfer& t) {
    const Parameters& p = model.p;
    const double start = next_start(pipe);
    const MemorySystem::Service service = model.memory.serve(t, core, start);
    const double port = local == Memory::UB ? (t.write ? p.ub_write_bytes_per_cycle : p.ub_read_bytes_per_cycle)
                                            : (t.write ? p.fixpipe_bytes_per_cycle : p.l1_read_bytes_per_cycle);
    const double request_cycles = t.by_rows ? p.nd2nz_request_cycles : p.request_cycles;
    const double streaming = std::max(t.rows * t.bytes / port, service.requests * request_cycles) +
                             service.misaligned_lines * p.misaligned_cycles +
                             service.missed_bytes * p.miss_cycles / kLineBytes;
    const double end = std::max(start + (p.copy_start_cycles + streaming) * model.cycle_ns, service.served);
    double arrived = std::max(end, service.arrived);
    if (service.missed_bytes) {
        misses_done = std::max(misses_done, start) + service.missed_pages * p.hbm_page_ns;
        arrived = std::max(arrived, std::max(misses_done, service.arrived) + p.hbm_latency_ns);
    }
    model.memory.ends_at(arrived);
    return occupy(call, pipe, start, end, arrived - end + p.l2_latency_ns);
}

void Pipes::scalar_access(const Call& call, const Transfer& t) {
    constexpr int64_t line_bytes = 64;
    const int64_t line = t.address / line_bytes;
    if (std::find(cached_lines.begin(), cached_lines.end(), line) != cached_lines.end()) return;
    std::rotate(cached_lines.begin(), cached_lines.begin() + 1, cached_lines.end());
    cached_lines.back() = line;
    const double start = next_start(Pipe::S);
    const MemorySystem::Service service = model.memory.serve(t, core, start);
    const double arrived = std::max(service.served, service.arrived);
    occupy(call, Pipe::S, start, arrived + model.p.l2_latency_ns + (service.missed_bytes ? model.p.hbm_latency_ns : 0));
}

void Pipes::record(const Call& call, Pipe pipe, double start, double end) {
    int64_t& index = last_event[int(pipe)];
    if (index >= 0) {
        Event& last = model.events[index];
        start = std::max(start, last.end);
        end = std::max(start, end);
        if (end - last.start < model.resolution) {
            last.end = end;
            last.busy += end - start;
            ++last.instructions;
            return;
        }
    }
    index = model.events.size();
    model.events.push_back({core, pipe, call, start, end, end - start, 1});
}

}  // namespace mhclab::timing
