#include "mailroom.h"

namespace mhclab {

void Mailroom::send(const Identity& sender, Reach reach, int flag, const Signal& signal) {
    const bool all_blocks = reach == Reach::AllOfOneKind;
    const int64_t first_block = all_blocks ? 0 : sender.block, blocks = all_blocks ? sender.blocks : 1;
    const int senders_per_block = sender.cube ? 1 : sender.vectors;

    Gathering& gathering = gatherings[{reach, sender.cube, first_block, flag}];
    gathering.by_sender.resize(blocks * senders_per_block);
    auto& own = gathering.by_sender[(sender.block - first_block) * senders_per_block + sender.sub_block];
    gathering.present += own.empty();
    own.push_back(signal);
    if (gathering.present < gathering.by_sender.size()) return;

    Signal all;
    for (auto& signals : gathering.by_sender) {
        all.join(signals.front());
        signals.pop_front();
        gathering.present -= signals.empty();
    }
    const bool to_cubes = sender.cube != (reach == Reach::CubeAndVectors);
    for (int64_t block = first_block; block < first_block + blocks; ++block) {
        for (int sub_block = 0; sub_block < (to_cubes ? 1 : sender.vectors); ++sub_block) {
            inboxes[{to_cubes, block, sub_block, flag}].push_back(all);
        }
    }
}

bool Mailroom::has(const Identity& receiver, int flag) const {
    const auto inbox = inboxes.find({receiver.cube, receiver.block, receiver.sub_block, flag});
    return inbox != inboxes.end() && !inbox->second.empty();
}

std::optional<Signal> Mailroom::take(const Identity& receiver, int flag) {
    auto& inbox = inboxes[{receiver.cube, receiver.block, receiver.sub_block, flag}];
    if (inbox.empty()) return std::nullopt;
    const Signal signal = inbox.front();
    inbox.pop_front();
    return signal;
}

}  // namespace mhclab
