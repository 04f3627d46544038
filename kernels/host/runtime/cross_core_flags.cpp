#include "cross_core_flags.h"

namespace mhclab {
namespace {

int64_t address_of(const Identity& receiver, int counter) {
    return (receiver.block * 3 + (receiver.cube ? 2 : receiver.sub_block)) << 8 | counter;
}

}  // namespace

// A wait that is not ordered before the set may, on the chip, come after it.
bool CrossCoreFlags::Counter::may_overflow(const VectorClock& sender, size_t most) {
    while (!waits.empty() && sender.of(waits.front().core, Pipe::S) >= waits.front().tick) waits.pop_front();
    return pending.size() + waits.size() > most;
}

std::string CrossCoreFlags::name_of(int counter) {
    return "cross-core flag " + std::to_string(counter % kFirstOfMode4) + (counter < kFirstOfMode4 ? "" : " of mode 4");
}

bool CrossCoreFlags::deliver(const Identity& receiver, int number, const Signal& signal, int most) {
    Counter& counter = counters[address_of(receiver, number)];
    counter.pending.push_back(signal);
    return !signal.clock || !counter.may_overflow(*signal.clock, most);
}

bool CrossCoreFlags::send(const Identity& sender, CrossCoreMode mode, int flag, const Signal& signal, int most) {
    Identity receiver = sender;
    if (mode == CrossCoreMode::CubeAndOneVector) {
        // The cube core numbers the second vector core's flags after the first one's.
        receiver.cube = !sender.cube, receiver.sub_block = flag / kOfEachVector;
        if (receiver.sub_block >= sender.vectors) return true;
        return deliver(receiver, counter_of(mode, flag % kOfEachVector + sender.sub_block * kOfEachVector), signal,
                       most);
    }
    const bool all_blocks = mode == CrossCoreMode::AllOfOneKind;
    const int64_t first_block = all_blocks ? 0 : sender.block, blocks = all_blocks ? sender.blocks : 1;
    const int senders_per_block = sender.cube ? 1 : sender.vectors;

    Arrivals& arrivals = groups[{mode, sender.cube, first_block, flag}];
    arrivals.by_sender.resize(blocks * senders_per_block);
    auto& own = arrivals.by_sender[(sender.block - first_block) * senders_per_block + sender.sub_block];
    arrivals.present += own.empty();
    own.push_back(signal);
    if (arrivals.present < arrivals.by_sender.size()) return true;

    Signal all;
    for (auto& signals : arrivals.by_sender) {
        all.join(signals.front());
        signals.pop_front();
        arrivals.present -= signals.empty();
    }
    bool fits = true;
    receiver.cube = sender.cube != (mode == CrossCoreMode::CubeAndVectors);
    for (receiver.block = first_block; receiver.block < first_block + blocks; ++receiver.block) {
        for (receiver.sub_block = 0; receiver.sub_block < (receiver.cube ? 1 : sender.vectors); ++receiver.sub_block)
            fits &= deliver(receiver, flag, all, most);
    }
    return fits;
}

bool CrossCoreFlags::has(const Identity& receiver, int flag) const {
    const auto counter = counters.find(address_of(receiver, flag));
    return counter != counters.end() && !counter->second.pending.empty();
}

std::optional<Signal> CrossCoreFlags::take(const Identity& receiver, int flag, std::optional<ScalarTick> now) {
    Counter& counter = counters[address_of(receiver, flag)];
    if (counter.pending.empty()) return std::nullopt;
    const Signal signal = counter.pending.front();
    counter.pending.pop_front();
    if (now) counter.waits.push_back(*now);
    return signal;
}

}  // namespace mhclab
