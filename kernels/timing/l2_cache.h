// Which lines L2 holds: first in, first out, with write-back. Its size here does not depend on the tensors'.
#pragma once

#include <cstdint>

namespace mhclab::timing {

constexpr int64_t kLineBytes = 512;

// `rows` runs of `bytes` bytes in global memory.
struct Transfer {
    int64_t address, rows, bytes, pitch;
    bool write, bypass_l2;
    bool by_rows = false;    // ND2NZ, which takes each row by itself even where they touch
    bool continues = false;  // a write that starts where one of its core's last few ended
};

// One to a thread at a time: it borrows the thread's tables, which are too large to clear for every launch.
class L2Cache {
  public:
    struct Traffic {
        int64_t fetched = 0, written_back = 0, allocated = 0;  // lines; the last are those that a write brought in
    };

    explicit L2Cache(int64_t capacity_bytes);
    ~L2Cache();
    L2Cache(const L2Cache&) = delete;

    Traffic access(const Transfer&);

    const int64_t capacity;  // lines

  private:
    template <bool write, bool bypass>
    Traffic walk(const Transfer&);

    // Lines are numbered as they come in, so a line is present while it is among the last `capacity`.
    uint64_t* arrivals;  // by line: its high address bits and its number
    uint8_t* dirty;      // by number
    uint64_t dirty_mask, count, oldest;
};

}  // namespace mhclab::timing
