// What the cores of one mixed block share. They run on one thread.
#pragma once

#include <deque>
#include <map>

#include "../messages.h"
#include "access.h"
#include "job.h"
#include "signal.h"

namespace mhclab {

class Core;

struct BlockState {
    struct Message {
        Signal signal;
        std::vector<uint8_t> data;
    };
    using Inbox = std::array<std::deque<Message>, kMostMembers>;  // by sender

    struct Workspace {
        std::vector<Buffer> buffers;  // one, in the form of a launch's arguments
        std::vector<uint8_t> data;
        std::vector<Tag> tags;
    };

    // The launch's arguments, unless the address is in a system workspace.
    const std::vector<Buffer>& buffers_around(uintptr_t address, const Job& job) const {
        for (const Workspace& each : workspaces) {
            if (address - each.buffers[0].start < each.data.size()) return each.buffers;
        }
        return job.buffers;
    }

    std::array<Core*, kMostMembers> members{};     // they last only if the job shares memories
    std::map<std::pair<int, int>, Inbox> inboxes;  // by receiver and channel
    std::deque<Workspace> workspaces;
    std::vector<uint8_t> ssbuffer;
};

}  // namespace mhclab
