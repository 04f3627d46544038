// One core, running one block at a time: its memories, queues and flags, and the checks on every access.
// Each instruction takes three steps in turn: it is checked, described to the timer, and executed.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "../../timing/core_timer.h"
#include "../reductions.h"
#include "../settings.h"
#include "access.h"
#include "blank_ub.h"
#include "block_state.h"
#include "chain.h"
#include "checker.h"
#include "job.h"
#include "mutexes.h"
#include "signal.h"

namespace mhclab {

using timing::CallKind;

class RegisterUnit;

// A span of global memory that has passed its checks.
struct GlobalSpan {
    uint8_t* data;  // null in a placeholder
    const Buffer* buffer;
    timing::Transfer transfer;
    uintptr_t address;
    int64_t past_end = 0;  // bytes that lie after the argument. For a read, `data` is then a copy
};

// The buffers that a TPipe has allocated.
struct PipeState {
    enum class Holder : uint8_t { Nobody, Kernel, Queue, NotQueued, Retired };
    struct Slot {
        Local at;
        Holder holder;
        Signal signal;  // from the EnQue or FreeTensor that let go of it
        Call taken_at;
        int32_t user_tag = 0;
    };
    struct Queue {
        int first, count, depth;
        int next = 0;  // buffers are handed out in turn
        std::array<int8_t, kAtlasA2.queue_buffers> waiting{};
        int queued = 0;
    };

    void* open = nullptr;  // the kernel's TPipe
    std::array<int64_t, kAllMemories> used{};
    int64_t ub_end = 0;  // of all tensors, a TPipe's or not
    std::vector<Slot> slots;
    std::vector<Queue> queues;
    MatmulBuffers matmul;
};

struct Flag {
    Signal signal;
    Call set_at;
};

class Core {
  public:
    virtual ~Core() = default;
    static Core*& current() {
        // Every instruction reads it. See timing/scalar_work.h for this kind of thread-local data.
        [[gnu::tls_model("initial-exec")]] static thread_local Core* core = nullptr;
        return core;
    }

    // Every instruction starts with this. `begin_flushed` is for those that touch data themselves and not through the
    // chain.
    static Core& begin(CallKind kind) {
        Core& core = *current();
        if (core.timer) core.timer->issue(kind);
        if (core.reference.data) core.check_reference();
        if (--core.until_pause == 0) core.pause();
        return core;
    }
    static Core& begin_flushed(CallKind kind) {
        Core& core = begin(kind);
        core.chain.flush();
        return core;
    }

    // A mixed kernel skips what belongs to the other kind of core, as the vendor's build does. Others fail.
    bool owns(const Call& call, const Local& at) const {
        return at.memory != Memory::None && (at.memory != Memory::UB) == identity.cube ? true
                                                                                       : refuse_or_skip(call, at);
    }
    void require_memory(const Call& call, const char* role, const Local& at, Memory memory) const;

    // Check an access, and return where its bytes are on the host.
    uint8_t* check_access(const Call&, Pipe, const Local&, const Span&, Access, int64_t alignment);
    GlobalSpan check_access(const Call&, Pipe, const Global&, const Span&, Access, int item_bytes);

    // A write into the UB or L1 of `owner`, which is this core or another of its block.
    uint8_t* check_write(const Call&, Pipe, Core& owner, const Local&, const Span&, Access);
    Core& cube_core(const Call&) const;
    Core& vector_core(const Call&, int sub_block) const;

    // All ordering between pipes goes through these two.
    void signal(Pipe pipe, Signal& signal, bool to_other_cores = false) {
        if (timer) signal.time = to_other_cores ? timer->signal_other_cores(pipe) : timer->signal(pipe);
        if (checker) signal.clock = checker->snapshot(pipe, to_other_cores);
    }
    void await(Pipe pipe, const Signal& signal) {
        if (timer) timer->hold(pipe, signal.time);
        if (checker) checker->acquire(pipe, signal.clock.get());
    }

    // Under the checker each byte of a core's memories has a tag, which is 0 if the byte is defined. Null otherwise.
    Tag* tags(const uint8_t* data) const { return checker ? const_cast<uint8_t*>(data) + tag_distance : nullptr; }
    const uint8_t* data_of(const Tag* tags) const { return tags - tag_distance; }
    int64_t capacity(Memory memory) const {
        return int(memory) < kMemories  ? job->chip.capacity[int(memory)]
               : memory == Memory::Bias ? architecture().bias_table_bytes
                                        : architecture().fixpipe_declared_bytes;
    }
    const Architecture& architecture() const { return *job->chip.architecture; }
    // What is left of UB for a kernel whose calls need the vendor's scratch.
    int64_t ub_before_scratch() const {
        return capacity(Memory::UB) - architecture().ub_scratch_bytes - architecture().ub_reserved_bytes;
    }
    uint8_t* start_of(Memory memory) const { return memories[int(memory)].start; }

    // Call this wherever a value in a tensor becomes a scalar, which may steer the kernel.
    void require_data() const {
        if (!job->moves_data && job->data_on_demand) throw DataNeeded();
    }

    // Where a pointer to the start of UB leads. Unless the kernel's scalar code uses one, the sim needs no data for it.
    uint8_t* ub_for_pointers();
    void require_data_if_pointers_were_used() {
        if (blank_ub && blank_ub->handed_out && blank_ub->take_use()) require_data();
    }

    // Lets the other cores run, from the next instruction on.
    void yield() { until_pause = 1; }

    // Through the chain where that is safe. A user's kernel may read memory behind the runtime's back.
    void execute(const Chain::Stage& stage) {
        chain.append(stage);
        if (job->user_kernel) chain.flush();
    }

    // On the sim, times work on global memory, after that of the cores which are further behind.
    template <class Work>
    void time_in_turn(const Call& call, const Work& work) {
        wait_for_turn(timer->start_of(work));
        timer->time(call, work);
    }

    // On the sim, lets the cores that are further behind go first.
    virtual void wait_for_turn(double time) = 0;
    virtual void send(const Call&, CrossCoreMode, int flag, const Signal&) = 0;
    virtual Signal receive(const Call&, int flag) = 0;
    // For a condition that a core of the same block makes true. That core then calls `wake_others`.
    virtual void wait_until(const Call&, const char* awaited, const std::function<bool()>& ready) = 0;
    virtual void wake_others() = 0;

    std::string describe(const Call&, const std::string& what) const;

    const Job* job = nullptr;
    Identity identity{};
    const void* kernel_code = nullptr;  // an address in a user's library. Cube and vector cores may run different ones
    std::optional<timing::CoreTimer> timer;  // on the sim
    std::unique_ptr<Checker> checker;
    Chain chain;
    MaskRegister mask;
    std::shared_ptr<RegisterUnit> registers;  // from its first vector function on
    Settings settings;
    std::vector<uint8_t> sparse_indices;  // beside L0B: two bits for each of its bytes
    PipeState tpipe;
    BlockState* block_state = nullptr;  // in a mixed kernel
    CubeCopier* cube_copier = nullptr;
    std::vector<Signal> marks;
    uint32_t last_sum = 0;  // the register that ReduceSum leaves its result in
    Extreme last_extreme{};
    std::array<uint16_t, 4> last_merge{};
    std::deque<std::string> shapes;
    std::array<std::array<Flag, kAtlasA2.event_ids>, kPipes * kPipes> flags;
    std::array<uint8_t, kPipes * kPipes> flags_set{}, flags_taken{};  // one bit for each id
    std::map<int, std::deque<Signal>> repeated_sets;                  // of flags that were set again before their wait
    Mutexes mutexes;
    std::vector<uint8_t> own_ssbuffer;  // outside a mixed kernel

    // Under the checker, the element that `tensor(i)` last gave. If it has changed by the next call, it was written.
    struct Reference {
        const uint8_t* data = nullptr;
        uint64_t before;
        int bytes;
        Call call;
        Local local;
        Global global;
    } reference;
    void check_reference();

  protected:
    void prepare_block(const Identity&);
    void run_block();
    virtual void pause() = 0;  // lets the scheduler look for Ctrl-C and for another core's failure

    int until_pause = 1;

  private:
    bool refuse_or_skip(const Call&, const Local&) const;
    [[gnu::cold]] void report_bad_access(const Call&, const Local&, const Span&, int64_t alignment) const;
    GlobalSpan read_rounded_up(const Call&, Pipe, const Buffer&, const Global&, const Span&);
    GlobalSpan write_rounded_up(const Call&, const Buffer&, const Global&, const Span&, Access);
    void provide_memories();

    struct Storage {
        std::unique_ptr<uint8_t[]> owner;
        uint8_t* start = nullptr;
        int64_t bytes = 0;
    };
    std::array<Storage, kAllMemories> memories;
    std::unique_ptr<BlankUb> blank_ub;
    int64_t tag_distance = 0;
    std::vector<uint8_t> padded_read;
    std::optional<Buffer> own_data;  // the part of the kernel's library that it last read
};

const char* name_of(Memory);
const char* name_of(Pipe);
const char* name_of(Type);
std::string name_of(const Identity&, const Job&);

constexpr int64_t alignment_of(Memory memory) {
    constexpr int64_t alignments[] = {kBlockBytes, kBlockBytes, kFractalBytes, kFractalBytes, 64, 64, 128};
    return alignments[int(memory)];
}

// The span that holds all that a vector operand covers.
Span strided_span_of(const Operand&, const Extent&);
inline Span span_of(const Operand& operand, const Extent& extent) {
    return extent.count >= 0 && !extent.lanes ? Span{extent.count * size_of(operand.type)}
                                              : strided_span_of(operand, extent);
}

// Writes to global memory as the atomic setting says, and holds the bytes' tags, if given, against the checker.
void store(Core&, const Call&, const GlobalSpan&, int64_t offset, const uint8_t* data, const Tag*, int64_t bytes,
           bool whole_blocks = false);

// What a block must not leave behind. These live with the queues and the flags.
// A destructor that runs after a failure must not wait for other cores.
void require_no_failure();
void require_no_held_tensors(const Core&);
void require_no_set_flags(const Core&);

// Takes one set of the flag, and says whether there was one.
bool take_flag(Core&, int event, int id, Signal&);

inline uint8_t* Core::check_access(const Call& call, Pipe pipe, const Local& at, const Span& span, Access access,
                                   int64_t alignment) {
    if (at.address & (INT64_MIN | (alignment - 1)) || at.address + span.total_bytes() > at.end)
        report_bad_access(call, at, span, alignment);
    if (checker) checker->access(call, pipe, at, span, access);
    return memories[int(at.memory)].start + at.address;
}

}  // namespace mhclab
