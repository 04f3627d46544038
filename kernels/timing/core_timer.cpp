#include "core_timer.h"

#include <utility>

#include "banks.h"
#include "costs_950.h"

namespace mhclab::timing {
namespace {

// From the vendor's single-core tables for Atlas A2.
constexpr double kLoadStartCycles = 2, kNd2NzBytesPerCycle = 128;

Parameters::Variant variant_of(const VectorWork& work) {
    if (work.first.type == Type::F16) return Parameters::kFromHalf;
    if (work.first.type == Type::F32 && work.target.type == Type::F16) return Parameters::kFloatToHalf;
    return work.scalar_waits ? Parameters::kIntoRegister : Parameters::kAny;
}

// Published timings show each row of a copy to UB, and of ND2NZ, requested by itself. None covers a plain copy to L1,
// whose rows are taken to be read as one where they touch.
Transfer as_requested(const CopyWork& work) {
    Transfer t = work.global;
    if (t.rows == 1) t.pitch = t.bytes;
    const bool plain_to_l1 = work.local.memory == Memory::L1 && !t.write && !t.by_rows;
    if (plain_to_l1 && t.pitch == t.bytes) t.pitch = t.bytes *= std::exchange(t.rows, 1);
    return t;
}

}  // namespace

__thread ScalarWork mhclab_scalar_work;

CoreTimer::CoreTimer(Model& model, const Architecture& architecture, int core)
    : model(model),
      p(model.p),
      architecture(architecture),
      core(core),
      flag_ns(p.flag_cycles * model.cycle_ns),
      l0a_cycles_per_byte(1 / p.l0a_bytes_per_cycle),
      l0b_cycles_per_byte(1 / p.l0b_bytes_per_cycle),
      pipes(model, core),
      buffers(kFixedBuffers + architecture.pipe_buffers) {
    // A flag, a barrier, an element or a setting is one instruction. Work for a pipe takes several, to pack its
    // operands.
    call_cycles.fill(p.scalar_integer_cycles);
    for (const CallKind kind : {CallKind::Vector, CallKind::Copy, CallKind::Cube})
        call_cycles[int(kind)] = p.issue_cycles;
    for (const CallKind kind : {CallKind::Queue, CallKind::Setup}) call_cycles[int(kind)] = p.queue_cycles;
}

// On a cold launch, a core waits once for its code and for the translation of its addresses. No pipe works meanwhile.
void CoreTimer::start_block(const Block& next) {
    const bool is_first = !totals;
    block = next;
    if (is_first) ++(totals = block.on_cube ? &model.on_cubes : &model.on_vectors)->cores;
    mhclab_scalar_work = {};
    model.launch_ns = !block.has_cube ? p.vector_launch_ns : block.has_vectors ? p.mixed_launch_ns : p.cube_launch_ns;
    pipes.hold(Pipe::S, model.launch_ns + block.index * p.block_dispatch_ns);
    block_start = now();
    if (is_first) pipes.hold(Pipe::S, now() + model.fetch_ns);
    pipes.work({"start of block", {"", 0}}, Pipe::S, p.block_setup_cycles);
}

double CoreTimer::finish_block() {
    pipes.work_on_scalar(take_scalar_work());
    barrier(Pipe::ALL);
    model.end = std::max(model.end, now());
    totals->running += now() - block_start;
    for (int pipe = 0; pipe < kPipes; ++pipe) totals->busy[pipe] += pipes.busy[pipe];
    pipes.busy = {};
    return now();
}

void CoreTimer::barrier(Pipe pipe) {
    if (pipe == Pipe::V && p.on_950) return;  // the vendor's header leaves it out
    if (pipe == Pipe::V) return pipes.hold(pipe, vector_done + p.vector_barrier_cycles * model.cycle_ns);
    if (pipe != Pipe::ALL) return pipes.hold(pipe, pipes.drained(pipe));
    for (int each = 0; each < kPipes; ++each) pipes.hold(Pipe::S, pipes.drained(Pipe(each)));
}

// Vector instructions overlap their start-up, unless a barrier lies between them. The vendor's compiler puts one
// between two that use the same buffer, if either writes it.
void CoreTimer::time(const Call& call, const VectorWork& work) {
    if (p.on_950 && time_as_function(call, work)) return;
    BufferTimes &target = times_of(work.target.at), none;
    BufferTimes& first = work.first.type == Type::Other ? none : times_of(work.first.at);
    BufferTimes& second = work.second.type == Type::Other ? none : times_of(work.second.at);
    const double needed = std::max({target.vector_used, first.vector_written, second.vector_written});
    if (block.auto_sync && needed > pipes.next_start(Pipe::V)) barrier(Pipe::V);

    const VectorCost& cost = p.vector_costs[int(work.op)][variant_of(work)];
    const double banks = bank_cycles(architecture, work);
    const double each_repeat = banks > 1 ? std::max(banks, cost.cycles_per_repeat) : cost.cycles_per_repeat;
    const double cycles = cost.cycles + work.repeats * each_repeat + work.elements * cost.cycles_per_element;
    const double between_passes = (work.passes - 1) * (p.vector_start_cycles + p.vector_barrier_cycles);
    vector_done =
        pipes.work(call, Pipe::V, std::max(cycles, cost.least_cycles) + between_passes, p.vector_start_cycles);
    target.written = target.vector_written = target.vector_used = first.vector_used = second.vector_used = vector_done;
    if (work.scalar_waits) {
        pipes.hold(Pipe::S, vector_done + flag_ns);
        pipes.work_on_scalar(p.scalar_read_cycles);
    }
}

// The longer of moving the bytes, and of making the requests. A core has only so many under way, and fewer for ND2NZ.
// So a request that misses L2 holds up the others, and more so if each lies in another page of HBM. Between two rows,
// the first one's last block is filled, in aligned powers of two of bytes. ND2NZ pays more for rows that each
// start elsewhere in a line, the more the longer they are. A write waits for each of its merges.
double CoreTimer::port_cycles(const CopyWork& work, const MemorySystem::Service& service) const {
    const Transfer& t = work.global;
    const bool on_ub = work.local.memory == Memory::UB;
    double port = on_ub ? (t.write ? p.ub_write_bytes_per_cycle : p.ub_read_bytes_per_cycle)
                        : (t.write ? p.fixpipe_bytes_per_cycle : p.l1_read_bytes_per_cycle);
    if (t.by_rows && !p.on_950) port = std::min(port, kNd2NzBytesPerCycle);
    const double own_cycles = t.by_rows ? p.nd2nz_request_cycles : p.request_cycles;
    const double request_cycles = std::max(own_cycles, service.crowding * p.same_line_cycles);
    const double missed_requests =
        service.missed_lines ? double(service.missed_lines) * service.requests / service.lines : 0;
    const double missing = missed_requests * p.miss_cycles * own_cycles / p.request_cycles;
    const double opening_pages =
        service.missed_pages * p.hbm_page_ns / model.cycle_ns - service.missed_lines * request_cycles;
    const bool shifts = t.by_rows && t.rows > 1 && t.pitch % kLineBytes;
    const double length = std::min(1.0, double(t.bytes) / kLineBytes);
    const double splitting = shifts ? length * service.split_requests * p.nd2nz_split_cycles : 0;
    const int64_t fills = on_ub && !t.write ? (t.rows - 1) * __builtin_popcount(-t.bytes & (kBlockBytes - 1)) : 0;
    const double requesting = service.requests * request_cycles + std::max(missing, opening_pages) +
                              fills * p.fill_cycles + splitting + service.merges * p.l2_merge_cycles;
    return std::max(std::max<double>(t.rows, t.rows * t.bytes / port), requesting) +
           service.misaligned_lines * p.misaligned_cycles;
}

bool CoreTimer::continues_stream(const Transfer& write) {
    if (write.pitch != write.bytes) return false;
    const auto stream = std::find(stream_ends.begin(), stream_ends.end(), write.address);
    const bool found = stream != stream_ends.end();
    (found ? *stream : stream_ends[streams++ % stream_ends.size()]) = write.address + write.rows * write.bytes;
    return found;
}

// A copy holds its pipe for the longer of its own port's time and its turn at L2. Its latency overlaps the next copy.
// That of a read is the way out to L2, any wait for HBM and the way back, and that of a write only the way out. A flag
// waits in the pipe for the way out.
void CoreTimer::time(const Call& call, const CopyWork& work) {
    const double start = start_of(work);
    Transfer requested = as_requested(work);
    requested.continues = requested.write && continues_stream(requested);
    const MemorySystem::Service service = model.memory.serve(requested, core, start);
    const double end =
        std::max(start + (p.copy_start_cycles + port_cycles(work, service)) * model.cycle_ns, service.served);
    const double arrived = std::max(end, service.arrived) + (service.missed_lines ? p.hbm_latency_ns : 0);
    model.memory.ends_at(arrived);
    const double way_out = p.l2_latency_ns / 2;
    takes_flag_at[int(work.pipe)] = end + way_out;
    const double latency = work.global.write ? way_out : arrived - end + 2 * way_out;
    const double complete = pipes.occupy(call, work.pipe, start, end, latency);
    if (work.local.memory == Memory::UB) {
        BufferTimes& buffer = times_of(work.local);
        (work.global.write ? buffer.copied_out : buffer.written) = complete;
    }
    if (work.pipe == Pipe::FIX) fixpipe_start = start;
    if (work.unit_flag) pipes.hold(Pipe::FIX, multiply_end);
}

// No table covers a cube core's minor paths, so they are taken to be as fast as that to L0B.
void CoreTimer::time(const Call& call, const LocalWork& work) {
    if (p.on_950 && !is_cube_input(work.target) && work.source != Memory::None) return time_new_path(call, work);
    const double cycles_per_byte = work.target == Memory::L0A ? l0a_cycles_per_byte : l0b_cycles_per_byte;
    pipes.work(call, work.pipe, kLoadStartCycles + work.rows * work.row_bytes * cycles_per_byte, p.copy_start_cycles);
}

// The cube multiplies one pair of fractals a cycle. The vendor rates float at a quarter of half's speed, and its
// fractals hold half as much. With the unit flag the cube follows the fixpipe through L0C, and the fixpipe follows it,
// so neither starts or ends before the other.
void CoreTimer::time(const Call& call, const CubeWork& work) {
    const bool unit_flag = work.product.unit_flag;
    const int float_cycles = !p.on_950 ? 2 : work.product.hf32_bits ? 1 : p.on_950->float_product_cycles;
    const int64_t products = work.fractal_products * (work.product.type == Type::F32 ? float_cycles : 1);
    model.multiply_adds += products * 16 * 16 * 16;
    multiply_start = std::max(pipes.next_start(Pipe::M), unit_flag ? fixpipe_start : 0);
    multiply_end = multiply_start + products / p.cube_clock_fraction * model.cycle_ns;
    pipes.occupy(call, Pipe::M, multiply_start, multiply_end, p.cube_latency_cycles * model.cycle_ns);
    if (unit_flag) pipes.hold(Pipe::M, pipes.next_start(Pipe::FIX));
}

// A write takes no more than its issue. A read stalls the scalar unit until its value arrives, but reads with no work
// between them are under way together.
void CoreTimer::access_element(bool write) {
    if (!write && !reads_overlap) pipes.work_on_scalar(p.scalar_read_cycles);
    just_read = !write;
}

double CoreTimer::take_mixed_scalar_work() {
    const ScalarWork& work = mhclab_scalar_work;
    const double operations = (work.integer_ops + work.writes) * p.scalar_integer_cycles +
                              work.float_ops * p.scalar_float_cycles + work.divisions * p.scalar_divide_cycles;
    const bool follows_read = std::exchange(just_read, false) || (reads_overlap && work.reads);
    const int64_t stalls = work.reads - (work.reads && follows_read);
    reads_overlap = (follows_read || work.reads) && !operations;
    mhclab_scalar_work = {};
    return operations + stalls * p.scalar_read_cycles;
}

// The scalar unit waits for the last instruction that wrote the buffer. The vendor's compiler cannot tell its
// pointers apart, and so also makes it wait for the vector unit. A write then waits for a copy out of the buffer too.
void CoreTimer::time(const Call&, const ScalarLocalWork& work) {
    const BufferTimes& buffer = times_of(work.at);
    const double synchronised = block.auto_sync ? std::max(vector_done, work.write ? buffer.copied_out : 0) : 0;
    pipes.hold(Pipe::S, std::max(buffer.written, synchronised) + flag_ns);
    if (!work.exposed) access_element(work.write);
}

void CoreTimer::time(const Call& call, const ScalarGlobalWork& work) {
    data_cache.resize(kDataCacheLines, -1);
    const int64_t line = work.global.address / architecture.data_cache_line_bytes;
    int64_t& cached = data_cache[(line + line / kDataCacheLines * 97) % kDataCacheLines];
    if (cached == line) return work.exposed ? void() : access_element(work.global.write);
    cached = line;
    const MemorySystem::Service service = model.memory.serve(work.global, core, now());
    const double latency = p.l2_latency_ns + (service.missed_lines ? p.hbm_latency_ns : 0);
    pipes.occupy(call, Pipe::S, now(), std::max(service.served, service.arrived) + latency);
}

}  // namespace mhclab::timing
