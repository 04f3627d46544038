// The parts of the core's timer that only the 950 has: its vector functions, and its new paths.
#include "core_timer.h"
#include "register_steps.h"
#include "vector_functions.h"

namespace mhclab::timing {
namespace {

uint64_t mixed(uint64_t hash, uint64_t value) {
    const __uint128_t product = __uint128_t(hash ^ value) * 0x9e3779b97f4a7c15;
    return uint64_t(product) ^ uint64_t(product >> 64);
}

// Of all that `steps_of` reads. Names are literals, so their addresses stand for them.
uint64_t hash_of(const std::vector<RegisterWork>& calls) {
    uint64_t hash = 1;
    for (const RegisterWork& call : calls) {
        const RegisterOperation& operation = call.operation;
        uint64_t sources = 0;
        for (const uint32_t source : call.sources) sources = sources * 0x1000193 + source;
        const uint64_t names = uintptr_t(operation.name) * 0x100000001b3 + uintptr_t(operation.form);
        const uint64_t small = uint64_t(call.line) << 32 | uint32_t(operation.type) << 24 |
                               uint32_t(operation.source_type) << 16 | call.registers << 8 | call.indexed_cycles;
        const uint64_t access =
            uint64_t(call.bytes) << 40 ^ uint64_t(call.block_stride) << 16 ^ (call.address & (kBankRowBytes - 1));
        hash = mixed(hash, mixed(names, sources) + mixed(small, access));
    }
    return hash;
}

uint64_t hash_of(const VectorWork& work) {
    uint64_t hash = mixed(mixed(2, work.repeats), work.passes << 16 | work.count_form << 8 | int(work.op));
    for (const Operand* operand : {&work.target, &work.first, &work.second}) {
        const uint64_t strides = uint64_t(operand->block_stride) << 20 ^ operand->repeat_stride;
        hash = mixed(hash, strides << 20 ^ (operand->at.address & (kBankRowBytes - 1)) << 8 ^ int(operand->type));
    }
    return hash;
}

template <class Calls>
const Schedule& schedule_once(Model& model, uint64_t hash, Calls calls) {
    if (!model.functions) model.functions = std::make_shared<VectorFunctions>();
    const auto [found, fresh] = model.functions->schedules.try_emplace(hash);
    if (fresh) found->second = schedule(*model.p.on_950, steps_of(*model.p.on_950, calls()));
    return found->second;
}

void add_to_profile(VectorFunctions& functions, const Call& call, const Schedule& run) {
    VectorFunctions::Runs& runs = functions.profile[{call.site.file, call.site.line, call.name}];
    ++runs.count;
    for (const auto part : {&Schedule::cycles, &Schedule::arithmetic, &Schedule::special, &Schedule::single_issue,
                            &Schedule::ub_ports, &Schedule::ub_banks, &Schedule::barriers, &Schedule::loop_starts})
        runs.total.*part += run.*part;
}

}  // namespace

// The scalar unit hands over the function's arguments and goes on. Functions run one after another.
double CoreTimer::run_function(const Call& call, const Schedule& run) {
    pipes.work_on_scalar(p.on_950->function_issue_cycles);
    if (model.resolution >= 0) add_to_profile(*model.functions, call, run);
    return vector_done = pipes.work(call, Pipe::V, p.on_950->function_start_cycles + run.cycles);
}

// The C++ of a vector function becomes hardware loops and address registers, and is no work for the scalar unit.
void CoreTimer::time(const Call& call, const std::vector<RegisterWork>& calls) {
    mhclab_scalar_work = {};
    run_function(call, schedule_once(model, hash_of(calls), [&]() -> const auto& { return calls; }));
}

bool CoreTimer::time_as_function(const Call& call, const VectorWork& work) {
    if (p.on_950->basic_calls[int(work.op)].empty()) return false;
    const Schedule& run = schedule_once(model, hash_of(work), [&] { return function_of(*p.on_950, work); });
    times_of(work.target.at).written = run_function(call, run);
    if (work.scalar_waits) {
        pipes.hold(Pipe::S, vector_done + flag_ns);
        pipes.work_on_scalar(p.scalar_read_cycles);
    }
    return true;
}

// Each of two targets has a path of its own. The unit flag ties the fixpipe to the cube, as on the way to global
// memory.
void CoreTimer::time_new_path(const Call& call, const LocalWork& work) {
    const bool to_table = work.target == Memory::Bias || work.target == Memory::FixpipeBuffer;
    const double bytes_per_cycle = to_table ? p.on_950->table_bytes_per_cycle : p.on_950->new_path_bytes_per_cycle;
    if (work.unit_flag) pipes.hold(Pipe::FIX, multiply_start);
    if (work.pipe == Pipe::FIX) fixpipe_start = pipes.next_start(Pipe::FIX);
    pipes.work(call, work.pipe, work.rows * work.row_bytes / bytes_per_cycle / work.targets, p.cube_latency_cycles);
    if (work.unit_flag) pipes.hold(Pipe::FIX, multiply_end);
}

}  // namespace mhclab::timing
