// The parts of the core's timer that only the 950 has: its vector functions, and its new paths.
#include <algorithm>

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

// Of all that the loop's last call adds to `function_of`: also which earlier operands are the same tensors as its own.
uint64_t hash_of_last(const BasicLoop& loop) {
    const VectorWork& work = loop.calls.back();
    uint64_t hash =
        mixed(mixed(work.elements, work.repeats << 24), work.passes << 16 | work.count_form << 8 | int(work.op));
    for (const Operand* operand : {&work.target, &work.first, &work.second}) {
        const int64_t address = operand->at.address;
        uint64_t same = 0;
        for (const VectorWork& each : loop.calls) {
            for (const Operand* other : {&each.target, &each.first, &each.second})
                same = 3 * same + (other->at.address == address);
        }
        const uint64_t strides = uint64_t(operand->block_stride) << 20 ^ operand->repeat_stride;
        hash = mixed(mixed(hash, same), strides << 20 ^ (address & (kBankRowBytes - 1)) << 8 ^ int(operand->type));
    }
    return hash;
}

VectorFunctions& functions_of(Model& model) {
    if (!model.functions) model.functions = std::make_shared<VectorFunctions>();
    return *model.functions;
}

template <class Calls>
const Schedule& schedule_once(Model& model, uint64_t hash, Calls calls) {
    const auto [found, fresh] = functions_of(model).schedules.try_emplace(hash);
    if (fresh) found->second = schedule(*model.p.on_950, steps_of(*model.p.on_950, calls()));
    return found->second;
}

constexpr auto kParts = {&Schedule::cycles,   &Schedule::arithmetic, &Schedule::special,  &Schedule::single_issue,
                         &Schedule::ub_ports, &Schedule::ub_banks,   &Schedule::barriers, &Schedule::loop_starts};

bool is_elementwise(const VectorWork& work) { return work.count_form && traits_of(work.op).routine != Routine::Own; }

// A line that comes again is in a loop of the kernel, whose turns stay apart. Registers limit a fused loop's length.
bool joins(const VectorFunctions::LastLoop& last, const Call& call, const VectorWork& work) {
    constexpr size_t kMostFusedCalls = 32;
    if (last.lines.empty() || last.lines.size() == kMostFusedCalls) return false;
    const VectorWork& before = last.loop.calls.back();
    return is_elementwise(work) && is_elementwise(before) && work.elements == before.elements &&
           (last.loop.high_level || !std::count(last.lines.begin(), last.lines.end(), call.site.line));
}

}  // namespace

// The scalar unit hands over the function's arguments and goes on. Functions run one after another.
double CoreTimer::run_function(const Call& call, const Schedule& run, bool starts) {
    const double start_cycles = starts * p.on_950->function_start_cycles;
    if (starts) pipes.work_on_scalar(p.on_950->function_issue_cycles);
    if (model.resolution >= 0) {
        VectorFunctions::Runs& runs = model.functions->profile[{call.site.file, call.site.line, call.name}];
        runs.count += starts;
        runs.start_cycles += start_cycles;
        for (const auto part : kParts) runs.total.*part += run.*part;
    }
    return vector_done = pipes.work(call, Pipe::V, start_cycles + run.cycles);
}

// The C++ of a vector function becomes hardware loops and address registers, and is no work for the scalar unit.
void CoreTimer::time(const Call& call, const std::vector<RegisterWork>& calls) {
    mhclab_scalar_work = {};
    model.instructions += calls.size();
    may_fuse = false;
    run_function(call, schedule_once(model, hash_of(calls), [&]() -> const auto& { return calls; }), true);
}

// The vendor writes a high-level call for the 950 as a vector function, so its steps are fused whatever the build.
// A call that joins the last loop is charged what it adds to that.
bool CoreTimer::time_as_function(const Call& call, const VectorWork& work) {
    if (p.on_950->basic_calls[int(work.op)].empty()) return may_fuse = false;
    VectorFunctions::LastLoop& last = functions_of(model).last_loops[core];
    const bool high_level = call.name == high_level_call;
    const bool follows = may_fuse && high_level == last.loop.high_level;
    const bool fused = follows && (high_level || p.on_950->vf_fusion) && joins(last, call, work);
    if (!fused) {
        last.loop.calls.clear();
        last.lines.clear();
        last.hash = last.loop.high_level = high_level;
        last.charged = {};
        last.function = call;
    }
    last.loop.calls.push_back(work);
    last.lines.push_back(call.site.line);
    last.hash = mixed(last.hash, hash_of_last(last.loop));
    const Schedule& whole = schedule_once(model, last.hash, [&] { return function_of(*p.on_950, last.loop); });
    Schedule added;
    for (const auto part : kParts) last.charged.*part += added.*part = std::max(whole.*part - last.charged.*part, 0.0);
    times_of(work.target.at).written = run_function(last.function, added, !fused && !(high_level && follows));
    may_fuse = !work.scalar_waits;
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
