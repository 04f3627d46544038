// What passes between two pipes, or two cores, when one lets the other go on.
#pragma once

namespace mhclab {

struct Signal {
    double time = 0;  // when it arrives, on the sim

    // Becomes the signal that says both have arrived.
    void join(const Signal& other) { time = other.time > time ? other.time : time; }
};

}  // namespace mhclab
