// Cross-core flags. A flag reaches its receivers once every sender of its group has set it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "../instructions.h"
#include "signal.h"

namespace mhclab {

// Not thread-safe: the scheduler holds a lock.
class CrossCoreFlags {
  public:
    // Mode 4 has flags of its own. `has` and `take` want this number.
    static int counter_of(CrossCoreMode mode, int flag) {
        return mode == CrossCoreMode::CubeAndOneVector ? kFirstOfMode4 + flag : flag;
    }
    static std::string name_of(int counter);

    // Under the checker, returns false if nothing keeps a receiver's counter from passing `most`.
    bool send(const Identity& sender, CrossCoreMode, int flag, const Signal&, int most);
    bool has(const Identity& receiver, int flag) const;
    std::optional<Signal> take(const Identity& receiver, int flag, std::optional<ScalarTick> now);

  private:
    static constexpr int kFirstOfMode4 = 32, kOfEachVector = 16;

    bool deliver(const Identity& receiver, int counter, const Signal&, int most);

    struct Arrivals {
        std::vector<std::deque<Signal>> by_sender;
        size_t present = 0;
    };
    struct Counter {
        bool may_overflow(const VectorClock& sender, size_t most);

        std::deque<Signal> pending;
        std::deque<ScalarTick> waits;  // under the checker, those that the senders do not know of
    };
    using Group = std::tuple<CrossCoreMode, bool, int64_t, int>;  // mode, from cubes or not, block, flag

    std::unordered_map<int64_t, Counter> counters;  // by `address_of`
    std::map<Group, Arrivals> groups;
};

}  // namespace mhclab
