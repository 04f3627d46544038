// All that the runtime sees of the timing model: it describes each instruction of one core, and this prices it.
#pragma once

#include <utility>

#include "pipes.h"
#include "scalar_work.h"
#include "work.h"

namespace mhclab::timing {

struct RegisterWork;
struct Schedule;

class CoreTimer {
  public:
    CoreTimer(Model& model, const Architecture& architecture, int core);

    struct Block {
        int64_t index;
        bool on_cube;                // this core is one
        bool has_cube, has_vectors;  // the kernel's
        bool auto_sync;              // the vendor's compiler adds the barriers and flags that the kernel leaves out
    };
    void start_block(const Block&);
    double finish_block();

    // Once for each call of the API, before anything else is said of it.
    void issue(CallKind kind) {
        ++model.instructions;
        may_fuse &= kind == CallKind::Vector || kind == CallKind::Barrier || kind == CallKind::Register;
        pipes.work_on_scalar(take_scalar_work() + call_cycles[int(kind)]);
    }
    // The vector calls that follow under its name are its steps.
    void start_high_level_call(const Call& call) { high_level_call = call.name, may_fuse = false; }
    double now() const { return pipes.next_start(Pipe::S); }

    // When another pipe, or another core, learns that this pipe has got this far.
    double signal(Pipe pipe) { return pass_flag(pipe) + flag_ns; }
    double signal_other_cores(Pipe pipe) { return pass_flag(pipe) + p.cross_core_ns; }
    void hold(Pipe pipe, double until) { pipes.hold(pipe, until); }
    void barrier(Pipe);

    // When work on global memory would start. The runtime first runs the cores that are behind that time.
    double start_of(const CopyWork& work) const {
        return std::max(pipes.next_start(work.pipe), work.unit_flag ? multiply_start : 0);
    }
    double start_of(const ScalarGlobalWork&) const { return now(); }

    void time(const Call&, const VectorWork&);
    void time(const Call&, const CopyWork&);
    void time(const Call&, const LocalWork&);
    void time(const Call&, const CubeWork&);
    void time(const Call&, const ScalarLocalWork&);
    void time(const Call&, const ScalarGlobalWork&);
    void time(const Call&, const std::vector<RegisterWork>&);  // a whole vector function

  private:
    // When the last instruction that wrote a buffer of UB ends, the last vector instruction that used it, and the last
    // copy out of it.
    struct BufferTimes {
        double written = 0, vector_written = 0, vector_used = 0, copied_out = 0;
    };
    static constexpr int kFixedBuffers = 16;     // tensors at fixed addresses share these, by where they end
    static constexpr int kDataCacheLines = 512;  // the vendor states 32 KiB

    BufferTimes& times_of(const Local& at) {
        return buffers[at.slot >= 0 ? kFixedBuffers + at.slot : uint32_t(at.end) * 0x9e3779b1u >> 28];
    }

    double pass_flag(Pipe pipe) {
        pipes.hold(pipe, takes_flag_at[int(pipe)]);
        return pipes.drained(pipe);
    }

    // The cycles of what the kernel's own code has executed since the last call.
    double take_scalar_work() {
        const ScalarWork& work = mhclab_scalar_work;
        if (work.float_ops | work.divisions | work.reads | work.writes | just_read) return take_mixed_scalar_work();
        reads_overlap = false;
        return std::exchange(mhclab_scalar_work.integer_ops, 0) * p.scalar_integer_cycles;
    }
    double take_mixed_scalar_work();
    void access_element(bool write);
    bool continues_stream(const Transfer& write);

    // The 950's own, in core_timer_950.cpp.
    void time_new_path(const Call&, const LocalWork&);
    double run_function(const Call&, const Schedule&, bool starts);
    bool time_as_function(const Call&, const VectorWork&);
    double port_cycles(const CopyWork&, const MemorySystem::Service&) const;

    Model& model;
    const Parameters& p;
    const Architecture& architecture;
    const int core;
    const double flag_ns, l0a_cycles_per_byte, l0b_cycles_per_byte;
    std::array<double, kCallKinds> call_cycles;
    Pipes pipes;
    Block block{};
    PipeTimes* totals = nullptr;
    double block_start = 0, multiply_start = 0, multiply_end = 0, fixpipe_start = 0, vector_done = 0;
    bool just_read = false, reads_overlap = false;
    bool may_fuse = false;  // on the 950: only vector calls have come since the last basic one
    const char* high_level_call = nullptr;
    std::array<double, kPipes> takes_flag_at{};          // a flag after a copy holds up the next one until then
    std::array<int64_t, 4> stream_ends{-1, -1, -1, -1};  // of the latest writes, which the next ones may complete
    unsigned streams = 0;
    std::vector<BufferTimes> buffers;
    std::vector<int64_t> data_cache;  // the line in each place; empty until the scalar unit uses global memory
};

}  // namespace mhclab::timing
