// Which buffer a raw pointer came from, and what scalar code has written through it.
#include "register_checker.h"
#include "register_unit.h"

namespace mhclab {
namespace {

// NaN in half, bfloat16 and float, and no value that a kernel is likely to write.
constexpr uint16_t kPattern = 0xffa5;

using Bytes = uint8_t __attribute__((vector_size(16)));
using Pairs = uint16_t __attribute__((vector_size(16)));
using Words = uint32_t __attribute__((vector_size(16)));

Bytes bytes_at(const uint8_t* from) {
    Bytes bytes;
    std::memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

Bytes pattern() { return Bytes(Pairs{} + kPattern); }

}  // namespace

RegisterChecker::RegisterChecker(Core& core, Checker& checker)
    : core(core),
      checker(checker),
      ub(core.start_of(Memory::UB)),
      ub_tags(core.tags(ub)),
      ub_bytes(core.capacity(Memory::UB)) {}

RegisterChecker::Block* RegisterChecker::blocks_to(int64_t end) {
    if (end > int64_t(blocks.size()) * kBlockBytes) {
        blocks.reserve(ub_bytes / kBlockBytes);
        blocks.resize(ceil_div(end, kBlockBytes));
        checker.track(Memory::UB, end);
    }
    return blocks.data();
}

// Whole blocks get it, so what scalar code wrote to them must have been noticed.
void RegisterChecker::write_pattern(int64_t start, int64_t end) {
    uint8_t* const data = ub;
    const Tag* const tags = ub_tags;
    for (int64_t at = start & -kBlockBytes; at < round_up(end, kBlockBytes); at += sizeof(Bytes)) {
        const Bytes written = bytes_at(tags + at) ? pattern() : bytes_at(data + at);
        std::memcpy(data + at, &written, sizeof written);
    }
}

void RegisterChecker::expose(const Local& at) {
    const auto& slots = core.tpipe.slots;
    const bool whole_slot = size_t(at.slot) < slots.size() && slots[at.slot].at.end == at.end;
    const int64_t start = whole_slot ? slots[at.slot].at.address : at.address,
                  end = std::min<int64_t>(at.end, ub_bytes);
    if (start < 0 || start >= end) return;
    Block* const first = blocks_to(end);
    for (int64_t index = start / kBlockBytes; index * kBlockBytes < end; ++index) {
        Block& block = first[index];
        // Tensors may overlap, and a pointer does not tell which it came from.
        if (end >= block.buffer_end) block.buffer_end = end, block.slot = whole_slot ? at.slot : -1;
        if (!block.has_pattern) write_pattern(index * kBlockBytes, (index + 1) * kBlockBytes);
        block.has_pattern = true;
    }
}

// A number may share one of its bytes with the pattern, so a change counts for its whole word.
void RegisterChecker::notice_scalar_writes(int64_t address, int64_t bytes) {
    const int64_t end = std::min<int64_t>(ceil_div(address + bytes, kBlockBytes), blocks.size());
    const Block* const first = blocks.data();
    const uint8_t* const data = ub;
    Tag* const tags = ub_tags;
    for (int64_t index = address / kBlockBytes; index < end; ++index) {
        if (!first[index].has_pattern) continue;
        for (int part = 0; part < kBlockBytes; part += sizeof(Bytes)) {
            const int64_t at = index * kBlockBytes + part;
            const Bytes before = bytes_at(tags + at);
            const Words changed = Words(Bytes(before != 0) & (bytes_at(data + at) ^ pattern()));
            const Bytes after = before & Bytes(changed == 0);
            std::memcpy(tags + at, &after, sizeof after);
        }
    }
}

void RegisterChecker::forget_pattern(int64_t address, int64_t bytes) {
    const int64_t end = std::min<int64_t>(ceil_div(address + bytes, kBlockBytes), blocks.size());
    for (int64_t index = address / kBlockBytes; index < end; ++index) blocks[index].has_pattern = false;
}

void RegisterChecker::restore_pattern(int64_t address, int64_t bytes) {
    const int64_t end = std::min<int64_t>(ceil_div(address + bytes, kBlockBytes), blocks.size());
    for (int64_t index = address / kBlockBytes; index < end; ++index) {
        if (!blocks[index].buffer_end) continue;
        write_pattern(index * kBlockBytes, (index + 1) * kBlockBytes);
        blocks[index].has_pattern = true;
    }
}

void RegisterChecker::mark_undefined(int64_t address, int64_t bytes, Tag tag) {
    const int64_t end = std::min<int64_t>(address + bytes, buffer.end);
    if (address < 0 || address >= end) return;
    blocks_to(end);
    notice_scalar_writes(address, end - address);
    std::memset(ub_tags + address, tag, end - address);
    write_pattern(address, end);
}

// An address in no exposed buffer has run past the end of the one below it.
Local RegisterChecker::buffer_at(int64_t address) {
    const Local anywhere{0, int32_t(ub_bytes), Memory::UB};
    int64_t index = std::min<int64_t>(address / kBlockBytes, int64_t(blocks.size()) - 1);
    while (index >= 0 && !blocks[index].buffer_end) --index;
    if (index < 0) return anywhere;
    const Local found{0, blocks[index].buffer_end, Memory::UB, blocks[index].slot};
    // Shipped kernels give tensors at fixed addresses any size, when they want only the address.
    return core.job->of_project && found.slot < 0 ? anywhere : found;
}

bool RegisterChecker::is_queue_buffer(const Local& at) const {
    const auto& slots = core.tpipe.slots;
    return size_t(at.slot) < slots.size() && slots[at.slot].holder != PipeState::Holder::NotQueued;
}

void RegisterChecker::require_in_buffer(int64_t address, int64_t bytes) {
    const Call& call = streams[stream].call;
    if (runs_on) {
        warn(call,
             "its stores run on past the end of a buffer, into the next one at UB address %ld. That is right only "
             "if the pointer has changed to that buffer",
             address);
    }
    Local at = buffer;
    at.address = address;
    // The vendor's samples store past their last tensor at a fixed address, where there is no other.
    const bool is_last = at.slot < 0 && at.end >= core.tpipe.ub_end;
    if (address + bytes > at.end && (is_last || core.job->of_project)) {
        warn(call, "%ld bytes from UB address %ld run %ld past the end of the buffer that the pointer came from", bytes,
             address, address + bytes - at.end);
        at = {address, int32_t(ub_bytes), Memory::UB};
    }
    core.check_access(call, Pipe::V, at, {bytes}, Access::RegisterStore, 1);
}

}  // namespace mhclab
