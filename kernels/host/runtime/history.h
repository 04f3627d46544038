// What the cores of a checked launch share: who last touched each byte of global memory, and which bytes are undefined.
#pragma once

#include <map>
#include <tuple>

#include "access.h"
#include "job.h"
#include "signal.h"

namespace mhclab {

// One access, as it is remembered. A tick of 0 stands for none.
struct Mark {
    uint32_t tick = 0;
    uint16_t call = 0;
    Pipe pipe = Pipe::S;
    Access access = Access::Read;
};

class History {
  public:
    struct Visit {
        Mark mark;
        uint32_t core = 0;
    };
    // Bytes with one past. Two readers are enough: a writer is one core, so it meets the other.
    struct Interval {
        uintptr_t end;
        Visit write{}, read{}, read_elsewhere{};
        std::shared_ptr<const VectorClock> released{};  // what a scalar writer had finished
    };
    using Intervals = std::map<uintptr_t, Interval>;

    // Why bytes are undefined. All but the first are faults of vector functions.
    // clang-format off
    enum class Cause : uint8_t {
        NeverWritten, EmptyRegister, PastEnd, OtherPipe, LoadAfterStore, StoreAfterLoad, StoreAfterStore, HeldBack,
        StoresApart, NotPrepared,
    };
    // clang-format on
    static constexpr int kCauses = int(Cause::NotPrepared) + 1;
    // Where undefined bytes were first read, or came about.
    struct Origin {
        uint16_t call;
        const char* memory;
        int64_t address;
        Cause cause = Cause::NeverWritten;
        Mark other{};  // the access that it met
    };

    explicit History(const Job&);

    // The first of the intervals that exactly cover these bytes.
    Intervals::iterator cover(uintptr_t start, uintptr_t end);

    // The first interval that ends after this address.
    Intervals::const_iterator first_after(uintptr_t address) const;
    Intervals::const_iterator end() const { return intervals.end(); }

    uint16_t number(const Call&);
    const Call& call(uint16_t number) const { return calls[number]; }

    Tag tag_for(const Origin&);
    const Origin& origin(Tag tag) const { return origins[tag - kNeverWritten - 1]; }
    Tag* tags(const Buffer&, uintptr_t address);  // null unless it is a workspace

    uint64_t accesses = 0;  // other than to wait for a flag
    bool noted_filling = false;
    bool has_cached_stores = false;  // into global memory, through a scalar unit's cache

  private:
    const Job& job;
    Intervals intervals;
    std::vector<Call> calls;
    std::map<std::tuple<int, const char*, const char*>, uint16_t> numbers;
    std::vector<Origin> origins;
    std::vector<std::vector<Tag>> workspaces;
};

}  // namespace mhclab
