// The checks of what vector functions reach through raw pointers.
//
// A load takes a whole register, whatever it needs. So most faults of a load are not reported at once: the bytes that
// they touch become undefined, with the fault as their origin, and are reported if they reach an argument or a scalar.
#pragma once

#include "../registers/transfers.h"
#include "history.h"

namespace mhclab {

class Checker;
class Core;

class RegisterChecker {
  public:
    RegisterChecker(Core&, Checker&);

    // ---- Buffers whose address the kernel has taken. Its scalar code may write to them unseen, so their undefined
    // bytes are given a pattern, and count as written once they differ from it.

    void expose(const Local&);
    void notice_scalar_writes(int64_t address, int64_t bytes);
    // For bytes that an instruction may leave undefined, and without the pattern.
    void forget_pattern(int64_t address, int64_t bytes);
    void restore_pattern(int64_t address, int64_t bytes);

    // ---- A vector function

    void begin_function();
    void barrier(const MemoryBarrier&);

    // Starts a load or a store, to which the calls below belong. `from_tensor` is false if the pointer is a number.
    void start(const Call&, int64_t address, bool from_tensor, Variable through);
    // What it loads from here on may be of no use at all.
    void reads_ahead() { first_is_needed = false, may_be_unused = true; }
    void load(int64_t address, int64_t bytes, Tag* tags);
    void store(int64_t address, const uint8_t* data, const Tag* tags, int64_t bytes);
    void mark_undefined(int64_t address, int64_t bytes, Tag);
    Tag tag_for(History::Cause, int64_t address, const Mark& other = {});

  private:
    // The accesses of one call in the source through one register, within a function.
    struct Stream {
        Call call;
        Variable through;
        uint16_t number;  // of the call
        int64_t address = 0, step = 0;
        Local buffer{};  // of its last access
        int32_t first_buffer_end = 0;
    };

    // Of one block of UB. Instructions are numbered through all the core's functions.
    struct Block {
        int32_t buffer_end = 0;  // 0 unless it is exposed
        int8_t slot = -1;
        bool has_pattern = false;
        uint16_t loader = 0;             // the stream of `load`
        uint32_t load = 0;               // the last one whose first byte is here
        uint32_t store = 0;              // the last one
        uint32_t stored_bytes = 0;       // a bit for each byte that was stored since the last barrier after a store
        uint32_t first_loaded_byte = 0;  // as such a bit
        uint16_t storers[kBlockBytes];   // the streams of those bytes
    };

    Block* blocks_to(int64_t end);
    void write_pattern(int64_t start, int64_t end);
    uint16_t find_stream(const Call&, Variable through);
    Local buffer_at(int64_t address);
    bool is_queue_buffer(const Local&) const;
    void require_in_buffer(int64_t address, int64_t bytes);
    void load_after_stores(const Block&, int64_t start, int64_t end, Tag* tags);
    void store_after_load(const Block&, int64_t start, int64_t end);
    void store_after_stores(const Block&, int64_t start, int64_t end, const uint8_t* data, Tag* tags);
    History::Origin origin(History::Cause, int64_t address, const Mark& other) const;
    Mark mark_of(uint16_t stream) const { return {0, streams[stream].number}; }

    Core& core;
    Checker& checker;
    uint8_t* const ub;
    Tag* const ub_tags;
    const int64_t ub_bytes;
    std::vector<Block> blocks;
    std::vector<Stream> streams;

    uint32_t before_function = 0, now = 0;
    uint32_t store_to_load = 0, load_to_store = 0, after_stores = 0;  // the last instruction before such a barrier

    uint32_t last_barrier = 0;  // of any kind

    // Of the access that has started.
    uint16_t stream = 0;
    Local buffer;
    std::array<Tag, History::kCauses> tags_by_cause{};  // each names the first address that it was given to
    bool first_is_needed = false, may_be_unused = false, runs_on = false;
};

}  // namespace mhclab
