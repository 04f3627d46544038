// The order of a vector function's loads and stores: among themselves, and against the other pipes.
#include "register_checker.h"

#include <utility>

#include "register_unit.h"

namespace mhclab {
namespace {

using Cause = History::Cause;

constexpr uint32_t kFarApart = 128;  // instructions

// Calls `visit(start, end)` for the part of the bytes that lies in each block.
template <class Visit>
void each_block(int64_t start, int64_t end, Visit visit) {
    for (int64_t next; start < end; start = next) visit(start, next = std::min(end, (start | (kBlockBytes - 1)) + 1));
}

uint32_t bits_in_block(int64_t start, int64_t end) {
    return ((uint64_t(1) << (end - start)) - 1) << start % kBlockBytes;
}

}  // namespace

void RegisterChecker::begin_function() {
    store_to_load = load_to_store = after_stores = before_function = now;
    streams.clear();
}

void RegisterChecker::barrier(const MemoryBarrier& barrier) {
    last_barrier = now;
    if (barrier.store_to_load) store_to_load = now;
    if (barrier.load_to_store) load_to_store = now;
    if (barrier.store_to_load || barrier.store_to_store) after_stores = now;
}

uint16_t RegisterChecker::find_stream(const Call& call, Variable through) {
    const auto matches = [&](const Stream& each) {
        return each.through == through && each.call.site.line == call.site.line &&
               each.call.site.file == call.site.file && each.call.name == call.name;
    };
    if (stream + 1u < streams.size() && matches(streams[stream + 1])) return stream + 1;
    const size_t found = std::find_if(streams.begin(), streams.end(), matches) - streams.begin();
    if (found == streams.size()) streams.push_back({call, through, checker.history.number(call)});
    return found;
}

void RegisterChecker::start(const Call& call, int64_t address, bool from_tensor, Variable through) {
    const RegisterUnit& unit = *core.registers;
    now = before_function + unit.instructions;
    stream = find_stream(call, through);
    buffer = from_tensor ? buffer_at(address) : Local{0, int32_t(ub_bytes), Memory::UB};
    tags_by_cause = {};
    first_is_needed = true, may_be_unused = false;

    // A loop that keeps its step keeps its buffer.
    // A helper may be given one buffer after another, so only the function's own lines count.
    Stream& past = streams[stream];
    const Site& function = unit.first_own_line;
    const int64_t step = past.buffer.end ? address - past.address : 0;
    runs_on = step > 0 && step == past.step && address >= past.buffer.end && buffer.end != past.buffer.end &&
              call.site.line >= function.line && call.site.line <= unit.last_own_line &&
              !std::strcmp(call.site.file, function.file);
    if (runs_on && !core.job->of_project) buffer = past.buffer, runs_on = false;
    past.step = buffer.end == past.buffer.end ? step : 0;
    past.address = address, past.buffer = buffer;
    if (!past.first_buffer_end) past.first_buffer_end = buffer.end;
}

History::Origin RegisterChecker::origin(Cause cause, int64_t address, const Mark& other) const {
    return {streams[stream].number, "UB", address, cause, other};
}

Tag RegisterChecker::tag_for(Cause cause, int64_t address, const Mark& other) {
    Tag& tag = tags_by_cause[int(cause)];
    if (!tag) tag = checker.history.tag_for(origin(cause, address, other));
    return tag;
}

void RegisterChecker::load(int64_t address, int64_t bytes, Tag* tags) {
    // Shipped kernels use neighbouring TBufs as one.
    const int64_t limit = core.job->of_project && !is_queue_buffer(buffer) ? ub_bytes : buffer.end;
    const int64_t inside = address < 0 ? 0 : std::clamp<int64_t>(limit - address, 0, bytes), end = address + inside;
    if (inside < bytes) std::memset(tags + inside, tag_for(Cause::PastEnd, end), bytes - inside);
    if (!inside) return;

    Block* const first = blocks_to(end);
    notice_scalar_writes(address, inside);
    std::memcpy(tags, ub_tags + address, inside);
    if (Tag* const fresh = static_cast<Tag*>(std::memchr(tags, kNeverWritten, inside)))
        std::replace(fresh, tags + inside, kNeverWritten, tag_for(Cause::NeverWritten, address + (fresh - tags)));

    // The last turn of an unrolled loop may load from the next buffer, which another pipe is using.
    const bool is_own = buffer.end == streams[stream].first_buffer_end || !is_queue_buffer(buffer) ||
                        core.tpipe.slots[buffer.slot].holder == PipeState::Holder::Kernel;
    each_block(address, end, [&](int64_t start, int64_t next) {
        const Block& block = first[start / kBlockBytes];
        Tag* const of_block = tags + (start - address);
        if (block.store > store_to_load) load_after_stores(block, start, next, of_block);
        if (const Mark* write = checker.unfinished_write(start))
            std::memset(of_block, tag_for(Cause::OtherPipe, start, *write), next - start);
    });
    if (is_own && !may_be_unused && address < buffer.end)
        checker.note_register_load(streams[stream].number, address, buffer.slot);
    if (!std::exchange(first_is_needed, false)) return;
    Block& block = first[address / kBlockBytes];
    block.load = now, block.loader = stream, block.first_loaded_byte = bits_in_block(address, address + 1);
}

void RegisterChecker::load_after_stores(const Block& block, int64_t start, int64_t end, Tag* tags) {
    // The vendor's softmax sample has the wrong kind of barrier between two long loops, and a card runs it.
    const bool tolerated = core.job->of_project || (block.store <= last_barrier && now - block.store >= kFarApart);
    for (int64_t at = start; at < end; ++at) {
        const uint16_t storer = block.storers[at % kBlockBytes];
        if (!(block.stored_bytes >> at % kBlockBytes & 1) || streams[storer].through == streams[stream].through)
            continue;
        if (!tolerated) {
            tags[at - start] = tag_for(Cause::LoadAfterStore, at, mark_of(storer));
        } else if (first_is_needed && at == streams[stream].address) {
            checker.warn_of(origin(Cause::LoadAfterStore, at, mark_of(storer)));
        }
    }
}

void RegisterChecker::store(int64_t address, const uint8_t* data, const Tag* tags, int64_t bytes) {
    Block* const first = blocks_to(address + bytes);
    require_in_buffer(address, bytes);
    std::memcpy(ub_tags + address, tags, bytes);
    each_block(address, address + bytes, [&](int64_t start, int64_t end) {
        Block& block = first[start / kBlockBytes];
        if (block.load > load_to_store) store_after_load(block, start, end);
        if (block.store > after_stores)
            store_after_stores(block, start, end, data + (start - address), ub_tags + start);
        if (block.store <= store_to_load) block.stored_bytes = 0;
        block.store = now;
        block.stored_bytes |= bits_in_block(start, end);
        std::fill(block.storers + start % kBlockBytes, block.storers + (end - 1) % kBlockBytes + 1, stream);
    });
    std::memcpy(ub + address, data, bytes);
    write_pattern(address, address + bytes);
}

// A store follows the loads that its value comes from. It also follows one whose value was stored before a barrier, if
// its own value was loaded after that barrier.
void RegisterChecker::store_after_load(const Block& block, int64_t start, int64_t end) {
    const Provenance& value = core.registers->last;
    if (!(block.first_loaded_byte & bits_in_block(start, end)) || value.follows_load(block.load - before_function) ||
        (block.load <= store_to_load && before_function + value.newest_load > store_to_load) ||
        streams[block.loader].through == streams[stream].through)
        return;
    const History::Origin fault = origin(Cause::StoreAfterLoad, start, mark_of(block.loader));
    // The vendor's sample of barriers has none if the value comes from a later load, so a card may keep loads in order.
    const bool tolerated = core.job->of_project || before_function + value.newest_load > block.load;
    tolerated ? checker.warn_of(fault) : checker.report(fault);
}

void RegisterChecker::store_after_stores(const Block& block, int64_t start, int64_t end, const uint8_t* data,
                                         Tag* tags) {
    const uint32_t newest_load = before_function + core.registers->last.newest_load;
    const bool follows_load = block.load > block.store && newest_load >= block.load;
    if (follows_load || !(block.stored_bytes & bits_in_block(start, end))) return;
    for (int64_t at = start; at < end; ++at) {
        const uint16_t storer = block.storers[at % kBlockBytes];
        if (!(block.stored_bytes >> at % kBlockBytes & 1) || ub[at] == data[at - start] || tags[at - start]) continue;
        if (streams[storer].through == streams[stream].through || streams[storer].number == streams[stream].number)
            continue;
        if (core.job->of_project) return checker.warn_of(origin(Cause::StoreAfterStore, at, mark_of(storer)));
        tags[at - start] = tag_for(Cause::StoreAfterStore, at, mark_of(storer));
    }
}

}  // namespace mhclab
