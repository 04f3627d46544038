// The vector core's side of REGIST_MATMUL_OBJ.
#include <algorithm>

#include "../../kernel_operator.h"
#include "request.h"

namespace mhclab::matmul {
namespace {

using Kind = Request::Kind;

constexpr int kLastMessage = kPassing + 1;  // a mark

Bursts one_burst(int64_t bytes) { return {1, bytes, bytes, bytes, 1, true}; }

int64_t whole_blocks(int64_t bytes) { return bytes / kBlockBytes * kBlockBytes; }

}  // namespace

// ---- The connection

void Connection::add_client(Client& client) {
    if (count == kMostObjects) fail(call, "it takes at most %d Matmul objects", kMostObjects);
    client.connected = this, client.index = count;
    client.problem.reset(client.description, nullptr);
    clients[count++] = &client;
}

void Connection::set_tiling(const TCubeTiling* tiling) {
    if (!count) fail(call, "a tiling must follow its Matmul object");
    clients[count - 1]->problem.reset(clients[count - 1]->description, tiling);
}

void Connection::open() {
    if (!in_mixed_kernel()) {
        fail(call,
             "it needs a cube core and vector cores. Mark the kernel KERNEL_TYPE_MIX_AIC_1_2, or define "
             "ASCENDC_CUBE_ONLY before the includes");
    }
    dual_master = clients[0]->description.config().enableMixDualMaster;
    if (!identity().cube) {
        if (!dual_master) cube_copier() = this;
        return;
    }
    if (!dual_master) return serve();
    for (int object = 0; object < count; ++object)
        clients[object]->own_engine = new Engine(clients[object]->description);
}

Connection::~Connection() {
    for (int object = 0; object < count; ++object) {
        delete clients[object]->own_engine;
        clients[object]->own_engine = nullptr, clients[object]->connected = nullptr;
    }
    if (identity().cube || dual_master) return;
    cube_copier() = nullptr;
    const Request quit{Kind::Quit};
    send_message(Pipe::MTE3, kCubeMember, kRequests, &quit, sizeof quit);
}

// The vendor's client has one message in UB, which MTE3 must have sent before the next is written.
void Connection::wait_for_earlier_message() {
    wait_for_mark(Pipe::S, kLastMessage);
    mark_pipe(Pipe::MTE3, kLastMessage);
}

void Connection::post(Request& request) {
    request.number = ++posted;
    wait_for_earlier_message();
    const bool only_joins = both_inputs_shared() && identity().sub_block == 1;
    const bool by_blocks = request.kind == Kind::Iterate || request.kind == Kind::GetTensorC;
    if (only_joins && request.kind != Kind::IterateAll && request.kind != Kind::End &&
        !(by_blocks && clients[0]->description.architecture.l0c_to_ub)) {
        fail(request.call,
             "with IBSHARE for A and B, only IterateAll on global memory is supported. The Ascend 950 also has a "
             "synchronous Iterate, and C in UB");
    }
    if (!only_joins || request.is_joint()) send_message(Pipe::MTE3, kCubeMember, kRequests, &request, sizeof request);
}

// Returns when the cube core has finished all that was posted.
void Connection::catch_up(const Call& by) {
    Request request{Kind::CatchUp, by};
    post(request);
    Reply reply;
    receive_message(by, "the Matmul server", 1 << kCubeMember, kCaughtUp, &reply, sizeof reply);
    finished = reply.finished;
}

// Returns when the cube core has finished with what the staging held.
Global Connection::stage(const Call& staged_by, Staging& staging, int64_t bytes) {
    if (bytes > staging.bytes) {
        staging.bytes = std::max(bytes, 2 * staging.bytes);
        staging = {system_workspace(staging.bytes), staging.bytes};
    }
    if (staging.used_by > finished) catch_up(staged_by);
    return staging.at;
}

Global Connection::copy_out_of_ub(const Call& by, Staging& staging, const Local& source, const Bursts& bursts) {
    const Global target = stage(by, staging, bursts.count * bursts.bytes);
    order_pipes(Pipe::V, Pipe::MTE3);
    barrier(by, Pipe::MTE3);
    mhclab::copy(by, target, source,
                 {bursts.count, bursts.bytes, bursts.bytes, bursts.source_pitch, bursts.item_bytes});
    return target;
}

void Connection::copy(const Call& by, const Local& target, const Global& source, const Bursts& bursts) {
    Request request{Kind::CopyBursts, by};
    request.output.place.local = target, request.source = source, request.bursts = bursts;
    request.output.place.local.slot = -1;
    post(request);
}

void Connection::copy(const Call& by, const Local& target, const Global& source, const Nd2Nz& shape) {
    Request request{Kind::CopyNd2Nz, by};
    request.output.place.local = target, request.source = source, request.nd2nz = shape;
    request.output.place.local.slot = -1;
    post(request);
}

void Connection::copy(const Call& by, const Local& target, const Local& source, const Bursts& bursts) {
    if (clients[0]->description.architecture.ub_to_l1) {
        if (posted > finished && !both_inputs_shared()) catch_up(by);
        order_pipes(Pipe::V, Pipe::MTE3);
        return copy_between_cores(by, target, source, bursts);
    }
    Staging& staging = for_l1[next_for_l1 ^= 1];
    const Global staged = copy_out_of_ub(by, staging, source, bursts);
    copy(by, target, staged, Bursts{bursts.count, bursts.bytes, bursts.target_pitch, bursts.bytes, bursts.item_bytes});
    staging.used_by = posted;
}

// ---- One object

Connection& Client::connection(const Call& call) const {
    if (!connected) fail(call, "the Matmul object is not in the scope of a REGIST_MATMUL_OBJ that names it");
    return *connected;
}

void Client::send_setting() {
    if (connected && !identity().cube && !connected->dual_master) connected->wait_for_earlier_message();
}

Place Client::send_tensor(const Call& call, Role role, const InUb& tensor) {
    if (tensor.at.memory != Memory::UB) return {{}, {tensor.at.address, tensor.at.end, tensor.at.memory}};
    Connection& link = connection(call);
    if (link.dual_master) fail(call, "under enableMixDualMaster, the inputs must be in global memory");
    if (description.architecture.ub_to_l1 && role != Scales)
        return {{}, {tensor.at.address, int32_t(tensor.at.address + tensor.bytes), Memory::UB}};
    return {link.copy_out_of_ub(call, link.stagings[index][role], tensor.at, one_burst(whole_blocks(tensor.bytes)))};
}

Place Client::place_for(const Call& call, const InUb& tensor) {
    if (tensor.at.memory != Memory::UB) return send_tensor(call, C, tensor);
    Connection& link = connection(call);
    order_pipes(Pipe::MTE2, Pipe::MTE3);  // the last block has left the workspace before the request does
    if (description.architecture.l0c_to_ub) {
        order_pipes(Pipe::V, Pipe::MTE3);
        return {{}, {tensor.at.address, tensor.at.end, Memory::UB}};
    }
    const int64_t block_bytes = problem.tiling.baseM * problem.tiling.baseN * size_of(description.c.type);
    return {link.stage(call, link.stagings[index][C], std::max(tensor.bytes, block_bytes))};
}

// Rows of ND_ALIGN are filled with zeros to whole blocks. Otherwise the whole tensor is copied, as by the vendor.
void Client::receive_tensor(const Call& call, const InUb& tensor, const Global& source, const Written& written,
                            const PaddedRows* given, bool for_vector) const {
    if (tensor.at.memory != Memory::UB) return;
    const int item = size_of(description.c.type);
    const auto copy_rows = [&](int64_t offset, const Bursts& rows) {
        Local target = tensor.at;
        Global start = source;
        target.address += offset, start.address += offset;
        copy(call, target, start, rows, {0, int(round_up(rows.bytes, kBlockBytes) - rows.bytes), true, 0});
    };
    if (given) {
        const int64_t bytes = given->cols * item, filled = round_up(bytes, kBlockBytes);
        copy_rows(0, {given->rows, bytes, filled + given->target_gap * kBlockBytes, bytes + given->source_gap, item});
    } else if (description.c.format == CubeFormat::ND_ALIGN && written.rows) {
        const int64_t pitch = written.pitch * item;
        for (int64_t matrix = 0; matrix < written.matrices; ++matrix)
            copy_rows(matrix * written.stride * item,
                      {written.rows, written.cols * item, round_up(pitch, kBlockBytes), pitch, item});
    } else {
        copy(call, tensor.at, source, one_burst(whole_blocks(tensor.bytes)));
    }
    if (for_vector) order_pipes(Pipe::MTE2, Pipe::V);
}

// On the Ascend 950 an input leaves UB when a product starts, and not when it is set.
void Client::send_inputs_in_ub(const Call& call, Problem& posted, bool starts) {
    const std::pair<Role, Place*> inputs[] = {{A, &posted.a}, {B, &posted.b}, {Bias, &posted.bias}};
    for (const auto& [role, place] : inputs) {
        const Local at = place->local;
        if (at.memory != Memory::UB) continue;
        Connection::Staging& staging = connected->stagings[index][role];
        if (starts) connected->copy_out_of_ub(call, staging, at, one_burst(whole_blocks(at.end - at.address)));
        *place = {staging.at};
    }
}

// As in the vendor's client, a bias counts only for the product that it was set for.
void Client::post(const Call& call, Request& request, Wait wait) {
    Connection& link = connection(call);
    if (link.dual_master && request.kind != Kind::IterateAll)
        fail(call, "under enableMixDualMaster, only IterateAll is supported");
    const bool starts = request.kind != Kind::GetTensorC && request.kind != Kind::End;
    if (starts && problem.version != posted_version) {
        if (!bias_is_new) problem.bias = {};
        posted_version = problem.version, bias_is_new = false;
    }
    if (request.kind != Kind::GetTensorC) holds_cube = request.kind == Kind::Iterate;
    problem.vector_core = identity().sub_block;
    request.call = call, request.object = index, request.problem = problem, request.wants_reply = wait != Wait::Never;
    if (own_engine) {
        const unsigned all = (1 << (1 + identity().vectors)) - 2;
        for (int member = 1; member <= identity().vectors; ++member) {
            Request own{};
            receive_message(call, "its vector cores to call IterateAll", 1 << member, kRequests, &own, sizeof own);
        }
        return carry_out(*own_engine, request, all);
    }
    send_inputs_in_ub(call, request.problem, starts && !(request.kind == Kind::Iterate && iteration));
    link.post(request);
    for (Connection::Staging& staging : link.stagings[index]) staging.used_by = starts ? link.posted : staging.used_by;
    link.stagings[index][C].used_by = 0;  // its reply is always awaited
}

Written Client::wait(const Call& call) {
    if (identity().cube) return {};
    Reply reply;
    receive_message(call, "a result that no call of this Matmul object has promised", 1 << kCubeMember,
                    kFirstReplies + index, &reply, sizeof reply);
    if (!connection(call).both_inputs_shared()) connected->finished = std::max(connected->finished, reply.finished);
    return reply.written;
}

bool Client::iterate(const Call& call, bool accumulate, bool sync) {
    if (description.triangle != Triangle::Whole) fail(call, "under a triangular policy, only IterateAll is supported");
    const bool first = !iterating || problem.version != posted_version;
    iteration = first ? 0 : iteration + 1;
    if (iteration >= problem.iterations(description) && (!first || problem.has_tiling)) return iterating = false;
    if (!first && into_workspace) return true;
    sync |= description.architecture.l0c_to_ub && !workspace.address;  // each block then waits in L0C
    if (!sync && !workspace.address) fail(call, "an asynchronous Iterate needs SetWorkspace");
    iterating = true, into_workspace = !sync, workspace_offset = 0;
    Request request{sync ? Kind::Iterate : Kind::IterateIntoWorkspace};
    request.accumulate = accumulate;
    if (!sync) request.output = {{workspace}, 0, true};
    post(call, request, Wait::Never);
    return true;
}

void Client::get(const Call& call, const Output& output, Wait wait_for) {
    if (into_workspace) fail(call, "after an asynchronous Iterate, C goes to UB or stays in the workspace");
    Request request{Kind::GetTensorC};
    request.output = output;
    post(call, request, wait_for);
    if (wait_for == Wait::Now) wait(call);
}

Global Client::next_in_workspace(const Call& call, int64_t elements) {
    if (!into_workspace) fail(call, "C is in the workspace only after an asynchronous Iterate or IterateNBatch");
    last_written = wait(call);
    Global block = workspace;
    block.address += workspace_offset;
    workspace_offset += elements * size_of(description.c.type);
    return block;
}

void Client::get(const Call& call, const InUb& tensor, uint8_t atomic, bool sequential, const PaddedRows* rows,
                 bool for_vector) {
    if (into_workspace) {
        // Only what was written is copied, since the server may be writing what lies behind it.
        const int64_t elements = problem.tiling.baseM * problem.tiling.baseN;
        const Global block = next_in_workspace(call, elements);
        const InUb own{tensor.at, std::min(tensor.bytes, elements * size_of(description.c.type))};
        return receive_tensor(call, own, block, last_written, rows, for_vector);
    }
    const Place place = place_for(call, tensor);
    get(call, {place, atomic, sequential}, Wait::Later);
    const Written written = wait(call);
    if (!place.is_local())
        receive_tensor(call, tensor, place.global, sequential ? written : Written{}, rows, for_vector);
}

void Client::iterate_all(const Call& call, const Output& output, Wait wait_for, bool skip) {
    Request request{skip && !connection(call).both_inputs_shared() ? Kind::Skip : Kind::IterateAll};
    request.output = output;
    iterating = into_workspace = false;
    post(call, request, wait_for);
    if (wait_for == Wait::Now) wait(call);
}

void Client::iterate_all(const Call& call, const InUb& tensor, uint8_t atomic, bool sequential, Wait wait_for) {
    const Place place = place_for(call, tensor);
    if (description.architecture.l0c_to_ub) return iterate_all(call, {place, atomic, sequential}, wait_for, false);
    iterate_all(call, {place, atomic}, Wait::Later, false);
    receive_tensor(call, tensor, place.global, wait(call));
}

void Client::iterate_batch(const Call& call, const Output& output, const Batch& batch, int64_t groups, Wait wait_for,
                           bool reply_to_each) {
    Request request{Kind::IterateBatch};
    request.output = output, request.batch = batch, request.groups = groups, request.reply_to_each = reply_to_each;
    iterating = false, into_workspace = reply_to_each, workspace_offset = 0;
    post(call, request, wait_for);
    if (wait_for == Wait::Now) wait(call);
}

void Client::iterate_batch(const Call& call, const InUb& tensor, uint8_t atomic, bool sequential, const Batch& batch) {
    const Place place = place_for(call, tensor);
    iterate_batch(call, {place, atomic, sequential}, batch, 1, Wait::Later);
    const Written written = wait(call);
    if (!place.is_local()) receive_tensor(call, tensor, place.global, written);
}

// The matrices keep the layout that they have in the workspace.
void Client::get_batch(const Call& call, const InUb& tensor) {
    const TCubeTiling& t = problem.tiling;
    if (!into_workspace) fail(call, "it needs an asynchronous IterateNBatch before it");
    const Written written = wait(call);
    const int item = size_of(description.c.type);
    const int64_t first = workspace_offset;  // here in matrices
    workspace_offset += written.matrices;
    const int64_t in_row = description.c.layout == LayoutMode::BSNGD ? t.CLayoutInfoN * t.CLayoutInfoG : INT64_MAX;
    Global source = workspace;
    source.address += (first / in_row * t.CLayoutInfoS1 * written.pitch + first % in_row * written.stride) * item;
    if (!written.interleaved)
        return receive_tensor(call, {tensor.at, written.matrices * written.stride * item}, source, written);
    const int64_t pitch = written.pitch * item;
    copy(call, tensor.at, source, {written.rows, written.matrices * written.stride * item, pitch, pitch, item});
    order_pipes(Pipe::MTE2, Pipe::V);
}

void Client::end(const Call& call) {
    if (!connected || connected->dual_master || identity().cube || !holds_cube) return;
    Request request{Kind::End};
    iterating = false;
    post(call, request, Wait::Never);
}

}  // namespace mhclab::matmul
