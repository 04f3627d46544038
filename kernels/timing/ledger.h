// A resource that all cores share, such as HBM. Time is cut into short slots, and each can be sold once.
// Requests may come a little out of order: an early one still gets what a later one left over.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace mhclab::timing {

class Ledger {
  public:
    // Books `service` ns of the resource from `start` on, and returns when the last of it has been served.
    double book(double start, double service) {
        busy += service;
        int64_t slot = std::max(int64_t(start / kSlotNs), int64_t(next) - kSlots + 1);
        if (slot < sold_out_from || slot > sold_out_until) sold_out_from = sold_out_until = slot;
        const int64_t first = slot;
        double left = service;
        for (slot = sold_out_until;; sold_out_until = ++slot) {
            double& used = at(slot);
            used += left;
            left = used - kSlotNs;
            if (left <= 0) return slot == first ? start + service : std::max(start + service, slot * kSlotNs + used);
            used = kSlotNs;
        }
    }

    double busy = 0;

  private:
    static constexpr double kSlotNs = 64;
    static constexpr int64_t kSlots = 1 << 14;  // a millisecond is remembered

    double& at(int64_t slot) {
        if (slot >= next) {
            slots.resize(std::min(slot + 1, kSlots));
            for (next = std::max(next, slot + 1 - kSlots); next <= slot; ++next) slots[next % kSlots] = 0;
        }
        return slots[slot % kSlots];
    }

    std::vector<double> slots;
    int64_t next = 0;                               // the first slot never seen
    int64_t sold_out_from = 0, sold_out_until = 0;  // a run of full slots, so that a long queue is not walked again
};

}  // namespace mhclab::timing
