// L2 and HBM, as all cores share them.
#pragma once

#include <array>

#include "l2_cache.h"
#include "ledger.h"
#include "parameters.h"

namespace mhclab::timing {

class MemorySystem {
  public:
    struct Service {
        int64_t requests = 0, misaligned_lines = 0, missed_lines = 0;
        double served = 0;  // when the shared resources are done with it
    };

    // `cache` is null when everything is known to be in L2.
    MemorySystem(const Parameters& parameters, L2Cache* cache) : p(parameters), cache(cache) {}

    Service serve(Transfer, int core, double start);

    Ledger l2, hbm;
    int64_t read_bytes = 0, written_bytes = 0, hbm_read_bytes = 0, hbm_written_bytes = 0;

  private:
    struct InFlight {
        int64_t address = -1;
        int core = -1;
        double start = 0, end = 0;
    };

    const Parameters& p;
    L2Cache* cache;
    std::array<InFlight, 256> in_flight;
};

}  // namespace mhclab::timing
