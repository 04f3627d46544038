// The checks that need a past: whether two accesses are ordered, and whether a byte was ever written. There is one
// checker for each core and block. Kernels rightly compute on padding, so an undefined byte is only followed, until it
// reaches an argument or a scalar.
#pragma once

#include <string>

#include "fractal_origins.h"
#include "history.h"
#include "register_checker.h"
#include "unit_flags.h"

namespace mhclab {

class Core;

class Checker {
  public:
    explicit Checker(Core&);

    void access(const Call& call, Pipe pipe, const Local& at, const Span& span, Access kind) {
        access(call, pipe, at, span, kind, *this);
    }
    // `owner` is the checker of the core whose memory it is. Another core of its block can only write there.
    void access(const Call&, Pipe, const Local&, const Span&, Access, Checker& owner);
    void access(const Call&, Pipe, const Buffer&, uintptr_t address, const Span&, Access);

    std::shared_ptr<const VectorClock> snapshot(Pipe, bool for_other_cores = false) const;
    void acquire(Pipe, const VectorClock*);
    void barrier(Pipe);
    void require_cube_barrier(const Call&, const Local& result);
    // For the flags that the vendor has inside some calls: the scalar unit waits for this pipe.
    void scalar_waits_for(Pipe pipe) { acquire(Pipe::S, snapshot(pipe).get()); }
    // A step of the scalar unit that touches no memory, but of which other cores can learn.
    ScalarTick tick() { return {self, ++ticks[int(Pipe::S)]}; }

    void track(Memory memory, int64_t end) { cells_to(memory, end); }  // gives the bytes up to there their tags
    Mark last_write(Memory memory, int64_t at) { return cells_to(memory, at + 1)[at / kBlockBytes].write; }
    void mark_undefined(const Local& buffer);
    // After an instruction that leaves some of these bytes undefined, for scalar code to fill through a raw pointer.
    void left_undefined(const Local&, int64_t bytes);
    void mark_defined(const Local&, int64_t bytes);
    void expose(const Local&);  // the kernel has taken its address
    void load(const Buffer&, uintptr_t address, Tag* target, int64_t bytes);
    void store(const Call&, const Buffer&, const uint8_t* address, const Tag*, int64_t bytes, bool whole_blocks);
    // `use` completes "what is read there ...".
    void require_defined(const Call& call, Tag tag, const char* use) {
        if (tag) report_undefined(call, tag, use);
    }

    RegisterChecker& follow_pointers();
    // For the loads of vector functions, which may not need all that they read.
    const Mark* unfinished_write(int64_t ub_address) const;
    void note_register_load(uint16_t call, int64_t ub_address, int slot);
    void warn_of(const History::Origin&) const;
    [[noreturn]] void report(const History::Origin&) const;

    History& history;
    std::unique_ptr<RegisterChecker> registers;  // from the first `follow_pointers` on
    UnitFlags unit_flags;
    FractalOrigins origins{*this};

  private:
    static constexpr int kCoresInBlock = 3;

    struct Cell {  // one block of a core's memory
        Mark write, reads[2];
        int8_t overflow_of = -1;  // the buffer past whose end the write ran, if it did
        uint8_t writer = 0;       // which of the block's cores
    };

    Mark mark(const Call&, Pipe, Access);
    bool ended(const Mark&, uint32_t core, Pipe) const;
    bool ordered(const Mark& earlier, const Mark& later);
    Cell* cells_to(Memory, int64_t end);
    void note_first_read(const Mark&, Tag*, int64_t bytes, const char* memory, int64_t address);
    void visit(const Call&, const Mark&, const Buffer&, uintptr_t start, uintptr_t end);

    void require_own_line(const Call&, const Mark&, const Buffer&, uintptr_t address);

    std::string described(const Call& here, const Mark&) const;
    std::string described(const History::Origin&, const std::string& consequence) const;
    std::string name_of_core(uint32_t core) const;
    void warn_of_missing_barrier(const Call&, const Mark& earlier) const;
    [[noreturn]] void report_unordered(const Call&, const Mark& earlier, const Mark& later, const std::string& place);
    [[noreturn]] void report_shared_line(const Call&, const History::Visit& earlier, const Buffer&, int64_t line_start);
    [[noreturn]] void report_overwritten(const Call&, const Mark& write, Memory, int64_t address);
    [[noreturn]] void report_race(const Call&, const History::Visit& earlier, const Mark&, const std::string& place);
    [[noreturn]] void report_race_in_block(const Call&, const History::Visit& earlier, const Mark&,
                                           const std::string& place);
    [[noreturn]] void report_undefined(const Call&, Tag, const std::string& use);

    Core& core;
    const uint32_t self;
    std::array<uint32_t, kPipes> ticks{};
    uint32_t last_vector_write = 0;
    std::array<VectorClock, kPipes> known;  // what the scalar unit knows, every later instruction knows too
    std::shared_ptr<const VectorClock> released;
    std::array<std::vector<Cell>, kAllMemories> cells;
};

}  // namespace mhclab
