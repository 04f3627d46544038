// What the kernel's own code has executed since the sim last looked. mhclab/devices/timing_counters.py makes each of a
// kernel's basic blocks add to these, so it fixes their order.
#pragma once

#include <cstdint>

namespace mhclab::timing {

struct ScalarWork {
    int64_t integer_ops, float_ops, divisions;
    int64_t reads, writes;  // of elements, through pointers and references
};

// A kernel reaches this without a call, so all of the runtime's thread-local data must fit in the few hundred bytes
// that the loader keeps for such libraries.
extern "C" [[gnu::tls_model("initial-exec")]] __thread ScalarWork mhclab_scalar_work;

}  // namespace mhclab::timing
