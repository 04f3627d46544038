// The messages between a Matmul object's clients and its server.
#pragma once

#include "service.h"

namespace mhclab::matmul {

// Object n's replies are on channel kFirstReplies + n.
enum Channel { kRequests, kCaughtUp, kFirstReplies };

struct Request {
    enum class Kind : uint8_t {
        Iterate,
        IterateIntoWorkspace,
        GetTensorC,
        IterateAll,
        IterateBatch,
        Skip,
        End,
        CopyBursts,
        CopyNd2Nz,
        CatchUp,
        Quit
    };

    // Where both inputs are shared, both vector cores send these, and both get the reply.
    bool is_joint() const { return kind == Kind::IterateAll || kind == Kind::GetTensorC; }

    Kind kind;
    Call call{};
    uint64_t number = 0;
    int object = 0;
    bool wants_reply = false, reply_to_each = false, accumulate = false;
    Problem problem{};
    Output output{};
    Batch batch{};
    int64_t groups = 1;

    // A copy into L1, to `output.place`.
    Global source{};
    Bursts bursts{};
    Nd2Nz nd2nz{};
};

struct Reply {
    uint64_t finished;  // the number of the last request that is complete
    Written written;
};

// Carries out a request that is for an engine, and replies to the members whose bits are set.
void carry_out(Engine&, const Request&, unsigned receivers);

}  // namespace mhclab::matmul
