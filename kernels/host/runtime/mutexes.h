// The 950's mutexes, which order the pipes of one core.
#pragma once

#include <vector>

#include "../instructions.h"
#include "signal.h"

namespace mhclab {

struct Mutexes {
    struct Mutex {
        bool locked = false;
        Pipe pipe = Pipe::ALL;  // that last locked it
        Call locked_at{};
        Signal released;
    };
    std::vector<Mutex> by_id;
    uint32_t allocated = 0;  // one bit for each id

    void require_all_unlocked() const;
};

}  // namespace mhclab
