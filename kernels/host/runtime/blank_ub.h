// What GetPhyAddr points into while the sim runs a 950 kernel without its data.
//
// Vector functions take such pointers, and need no data to be timed. The kernel's scalar code may also read through
// one, unseen by the runtime, and then the launch must be made again with its data. So the pointers lead to pages that
// nothing else touches, and the operating system says whether any was used.
#pragma once

#include <cstdint>
#include <memory>

namespace mhclab {

class BlankUb {
  public:
    // Null if the host cannot provide one. The runtime looks only at the low 32 bits of a pointer into UB, and in those
    // `start` equals `ub`.
    static std::unique_ptr<BlankUb> beside(const uint8_t* ub, int64_t bytes);
    BlankUb(const BlankUb&) = delete;
    ~BlankUb();

    bool stands_for(const uint8_t* ub, int64_t bytes) const { return ub == real && bytes <= real_bytes; }
    // Whether any byte was read or written since the last call.
    bool take_use();

    uint8_t* start = nullptr;
    bool handed_out = false;

  private:
    BlankUb() = default;

    const uint8_t* real = nullptr;
    int64_t real_bytes = 0;
    void* pages = nullptr;
    size_t page_count = 0;
};

}  // namespace mhclab
