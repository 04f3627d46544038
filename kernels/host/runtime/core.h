// One core, running one block at a time: its memories, queues and flags, and the checks on every access.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "../../timing/pipes.h"
#include "chain.h"
#include "job.h"
#include "signal.h"

namespace mhclab {

// `rows` runs of `bytes` bytes, `pitch` apart.
struct Span {
    int64_t bytes, rows = 1, pitch = 0;
    int64_t reach() const { return (rows - 1) * pitch + bytes; }
};

enum class Access : bool { Read, Write };

// A span of global memory that has passed its checks.
struct Reached {
    uint8_t* data;  // null in a placeholder
    const Buffer* buffer;
    timing::Transfer transfer;
};

// The buffers that a TPipe has dealt out.
struct PipeState {
    static constexpr int kMostBuffers = 64, kMostInQueue = 8;
    enum class Holder : uint8_t { Nobody, Kernel, Queue, NotQueued };
    struct Slot {
        Local at;
        Holder holder;
        Signal signal;  // from the EnQue or FreeTensor that let go of it
        Call taken_at;
    };
    struct Queue {
        int first, count, depth;
        int next = 0;  // buffers are handed out in turn
        std::array<int8_t, kMostInQueue> waiting{};
        int queued = 0;
    };

    bool open = false;
    std::array<int64_t, kMemories> used{};
    std::vector<Slot> slots;
    std::vector<Queue> queues;
};

struct Flag {
    Signal signal;
    Call set_at;
};

class Core {
  public:
    static constexpr int kFlagIds = 8;

    virtual ~Core() = default;
    static Core*& current();

    // Every instruction starts with this. `settled` is for those that touch data themselves and not through the chain.
    static Core& begin() {
        Core& core = *current();
        if (core.pipes) core.pipes->issue();
        if (--core.until_pause == 0) core.pause();
        return core;
    }
    static Core& begin_settled() {
        Core& core = begin();
        core.chain.settle();
        return core;
    }

    // A mixed kernel skips what belongs to the other kind of core, as the vendor's build does. Others fail.
    bool owns(const Call& call, const Local& at) const {
        return at.memory != Memory::None && (at.memory != Memory::UB) == identity.cube ? true : disown(call, at);
    }
    void require_memory(const Call& call, const char* role, const Local& at, Memory memory) const;

    // Check an access, and return where its bytes are on the host.
    uint8_t* reach(const Call&, Pipe, const Local&, const Span&, Access, int64_t alignment);
    Reached reach(const Call&, Pipe, const Global&, const Span&, Access, int item_bytes);

    // All ordering between pipes goes through these two.
    Signal signal(Pipe pipe) { return {pipes ? pipes->signal(pipe) : 0}; }
    void await(Pipe pipe, const Signal& signal) {
        if (pipes) pipes->hold(pipe, signal.time);
    }

    // Through the chain where that is safe. A user's kernel may read memory behind the runtime's back.
    void execute(const Chain::Stage& stage) {
        chain.append(stage);
        if (job->checked) chain.settle();
    }

    // The scalar unit waits for the last instruction that wrote the buffer it reads.
    double& written_at(const Local& at) { return last_write[at.slot + 1]; }

    // On the sim, lets the cores that are further behind go first.
    virtual void wait_for_turn(double time) = 0;
    virtual void send(const Call&, Reach, int flag, const Signal&) = 0;
    virtual Signal receive(const Call&, int flag) = 0;

    std::string name() const;
    std::string complaint(const Call&, const std::string& what) const;

    const Job* job = nullptr;
    Identity identity{};
    std::optional<timing::Pipes> pipes;
    Chain chain;
    PipeState tpipe;
    uint32_t last_sum = 0;  // the register that ReduceSum leaves its result in
    std::array<std::array<Flag, kFlagIds>, kPipes * kPipes> flags;
    std::array<uint8_t, kPipes * kPipes> flags_set{}, flags_taken{};  // one bit for each id

  protected:
    void run_block(const Identity&);
    virtual void pause() = 0;  // lets the scheduler look for Ctrl-C and for another core's failure

    int until_pause = 1;

  private:
    bool disown(const Call&, const Local&) const;
    [[noreturn]] void refuse(const Call&, const Local&, const Span&, int64_t alignment) const;
    void provide_memories();

    struct Storage {
        std::unique_ptr<uint8_t[]> owner;
        uint8_t* start = nullptr;
        int64_t bytes = 0;
    };
    std::array<Storage, kMemories> memories;
    std::array<double, PipeState::kMostBuffers + 1> last_write{};
};

const char* name_of(Memory);
const char* name_of(Pipe);
const char* name_of(Type);

constexpr int64_t alignment_of(Memory memory) {
    return memory == Memory::L0A || memory == Memory::L0B ? kFractalBytes : memory == Memory::L0C ? 64 : kBlockBytes;
}

// The span that holds all that a vector operand covers.
Span span_of(const Operand&, const Extent&);

// What a block must not leave behind. These live with the queues and the flags.
void require_no_held_tensors(const Core&);
void require_no_set_flags(const Core&);

inline uint8_t* Core::reach(const Call& call, Pipe, const Local& at, const Span& span, Access, int64_t alignment) {
    if (at.address & (alignment - 1) || at.address + span.reach() > at.end) refuse(call, at, span, alignment);
    return memories[int(at.memory)].start + at.address;
}

}  // namespace mhclab
