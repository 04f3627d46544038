// The cube core's side of REGIST_MATMUL_OBJ.
#include <deque>

#include "../../kernel_operator.h"
#include "request.h"

namespace mhclab::matmul {
namespace {

using Kind = Request::Kind;

void reply(unsigned receivers, int channel, const Reply& message) {
    for (int member = 0; member < kMostMembers; ++member) {
        if (receivers >> member & 1) send_message(Pipe::FIX, member, channel, &message, sizeof message);
    }
}

Request next_request(const Call& call, unsigned senders, int* sender = nullptr) {
    Request request{};
    const int from = receive_message(call, "a vector core to call the Matmul object, or to leave its scope", senders,
                                     kRequests, &request, sizeof request);
    if (sender) *sender = from;
    return request;
}

void copy_into_l1(const Request& request) {
    const Local& target = request.output.place.local;
    if (target.address < matmul_buffers().l1.end) {
        fail(request.call,
             "buffer overflow: the tensor in TSCM starts at L1 address %ld, and the Matmul objects use L1 up to %d",
             target.address, matmul_buffers().l1.end);
    }
    order_pipes(Pipe::MTE1, Pipe::MTE2);
    barrier(request.call, Pipe::MTE2);
    request.kind == Kind::CopyNd2Nz ? copy_nd2nz(request.call, target, request.source, request.nd2nz)
                                    : copy(request.call, target, request.source, request.bursts);
    order_pipes(Pipe::MTE2, Pipe::MTE1);
    order_pipes(Pipe::MTE2, Pipe::FIX);
}

}  // namespace

void carry_out(Engine& engine, const Request& request, unsigned receivers) {
    const Call& call = request.call;
    const int channel = kFirstReplies + request.object;
    engine.problem = request.problem;
    if (engine.description.a.type == Type::F32) set_hf32(engine.problem);
    engine.restart_if_complete();
    Written written;
    if (request.kind == Kind::Iterate) {
        engine.iterate(call, request.accumulate);
    } else if (request.kind == Kind::GetTensorC) {
        written = engine.store(call, request.output);
    } else if (request.kind == Kind::IterateIntoWorkspace) {
        const int64_t block_bytes = engine.output_bytes(engine.problem.tiling.baseM * engine.problem.tiling.baseN);
        for (Output next = request.output; engine.iterate(call, request.accumulate);
             next.place = next.place.after(block_bytes))
            reply(receivers, channel, {request.number - 1, engine.store(call, next)});
    } else if (request.kind == Kind::IterateAll) {
        written = engine.iterate_all(call, request.output);
    } else if (request.kind == Kind::IterateBatch) {
        for (Batch batch = request.batch; batch.group < request.groups; ++batch.group) {
            written = engine.iterate_batch(call, request.output, batch);
            if (request.reply_to_each) reply(receivers, channel, {request.number - 1, written});
        }
    }
    if (request.kind != Kind::Iterate && request.kind != Kind::GetTensorC) engine.end();
    if (request.wants_reply) reply(receivers, channel, {request.number, written});
}

// Requests are served as they arrive, but a client that is part of the way through C keeps the cube core to itself.
// Where both inputs are shared, the first client speaks for both, and the second only joins for each output.
void Connection::serve() {
    const int vectors = identity().vectors;
    std::deque<Engine> engines;  // by object and client
    for (int object = 0; object < count; ++object) {
        for (int client = 0; client < vectors; ++client) {
            Engine& engine = engines.emplace_back(clients[object]->description);
            engine.problem = clients[object]->problem;
            engine.init(call);
        }
    }
    constexpr unsigned kFirst = 1 << 1, kSecond = 1 << 2;
    const bool as_one = vectors == 2 && both_inputs_shared();
    unsigned present = vectors == 2 && !as_one ? kFirst | kSecond : kFirst, favoured = 0;
    while (present) {
        int sender = 0;
        const Request request = next_request(call, favoured ? favoured : present, &sender);
        unsigned receivers = 1 << sender;
        if (request.kind == Kind::Quit) {
            present &= ~receivers, favoured = 0;
        } else if (request.kind == Kind::CopyBursts || request.kind == Kind::CopyNd2Nz) {
            copy_into_l1(request);
        } else if (request.kind == Kind::CatchUp) {
            order_pipes(Pipe::MTE2, Pipe::FIX);
            if (clients[0]->description.architecture.ub_to_l1) order_pipes(Pipe::MTE1, Pipe::FIX);
            reply(receivers, kCaughtUp, {request.number, {}});
        } else {
            if (as_one && request.is_joint()) {
                if (next_request(request.call, kSecond).kind != request.kind)
                    fail(request.call,
                         "with IBSHARE for A and B, both vector cores must make the same calls of IterateAll");
                receivers |= kSecond;
            }
            Engine& engine = engines[request.object * vectors + sender - 1];
            carry_out(engine, request, receivers);
            favoured = engine.busy() ? 1 << sender : 0;
        }
    }
    if (as_one && next_request(call, kSecond).kind != Kind::Quit)
        fail(call, "with IBSHARE for A and B, both vector cores must make the same calls of IterateAll");
    for (Engine& engine : engines) engine.end();
    served = true;
}

}  // namespace mhclab::matmul
