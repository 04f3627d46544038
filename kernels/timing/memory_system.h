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
        int64_t requests = 0, split_requests = 0, lines = 0, segments = 0, misaligned_lines = 0, missed_lines = 0;
        int64_t partial_lines = 0;  // in which a row starts or ends inside a half
        double merges = 0;          // those of them that a write had to bring into L2
        double missed_pages = 0;
        double crowding = 0;  // the share of its requests in flight that go to one line
        double served = 0;    // when L2 is done with it, and has made room for what is written
        double arrived = 0;   // when what L2 lacked has come from HBM
    };

    // `cache` is null when everything is known to be in L2.
    MemorySystem(const Parameters& parameters, int cube_cores, double cycle_ns, L2Cache* cache)
        : p(parameters), cube_cores(cube_cores), l2_cycle_ns(cycle_ns / cube_cores), cache(cache) {}

    Service serve(const Transfer&, int core, double start);
    // Says when the transfer that was just served really ends, which its core's port may delay.
    void ends_at(double time) {
        latest->end = time;
        if (!latest->missed_until) latest->missed_until = time;
    }

    Ledger l2_reads, l2_writes, hbm;
    int64_t read_bytes = 0, written_bytes = 0, hbm_read_bytes = 0, hbm_written_bytes = 0;

  private:
    struct InFlight {
        int64_t address = -1;
        int core = -1, ahead = 0;
        double start = 0, end = 0;
        int64_t missed_lines = 0;
        double missed_until = 0;  // when the first core that asked for those lines has them
    };

    struct SharedLine {
        int64_t line = -1;
        int core = -1;
        double free_at = 0;
    };

    void serve_misses(const Transfer&, double start, Service&);
    double take_turn_at_line(const Transfer&, int core, double start);
    double turns(int64_t bytes_in, int64_t bytes_out);

    const Parameters& p;
    const int cube_cores;
    const double l2_cycle_ns;  // L2 grows with the chip: its rates are for each cube core and its vector cores
    L2Cache* cache;
    std::array<InFlight, 256> in_flight;
    std::array<SharedLine, 256> shared_lines;
    int64_t recent_balance = 0;  // bytes read from HBM, less those written
    InFlight* latest = nullptr;
};

}  // namespace mhclab::timing
