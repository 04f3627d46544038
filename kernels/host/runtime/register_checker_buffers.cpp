// Which buffer a raw pointer came from, and what scalar code has written through it.
#include "register_checker.h"
#include "register_unit.h"

namespace mhclab {
namespace {

// NaN in half, bfloat16 and float, and no value that a kernel is likely to write.
uint8_t pattern_at(int64_t address) { return address % 2 ? 0xff : 0xa5; }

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

void RegisterChecker::write_pattern(int64_t start, int64_t end) {
    uint8_t* __restrict const data = ub;
    const Tag* __restrict const tags = ub_tags;
    if (!highest_tag(tags + start, end - start)) return;
    for (int at = start; at < end; ++at) data[at] = tags[at] ? pattern_at(at) : data[at];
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

void RegisterChecker::notice_scalar_writes(int64_t address, int64_t bytes) {
    constexpr int kWordBytes = 4;  // one byte of a number may be the pattern's
    const int64_t end = std::min<int64_t>(round_up(address + bytes, kBlockBytes), blocks.size() * kBlockBytes);
    for (int64_t start = address & -kBlockBytes; start < end; start += kBlockBytes) {
        if (!blocks[start / kBlockBytes].has_pattern) continue;
        uint8_t changed[kBlockBytes];
        for (int at = 0; at < kBlockBytes; ++at)
            changed[at] = ub_tags[start + at] ? ub[start + at] ^ pattern_at(at) : 0;
        if (!highest_tag(changed, kBlockBytes)) continue;
        for (int at = 0; at < kBlockBytes; at += kWordBytes) {
            if (highest_tag(changed + at, kWordBytes)) std::memset(ub_tags + start + at, kDefined, kWordBytes);
        }
    }
}

void RegisterChecker::forget_pattern(int64_t address, int64_t bytes) {
    const int64_t end = std::min<int64_t>(ceil_div(address + bytes, kBlockBytes), blocks.size());
    for (int64_t index = address / kBlockBytes; index < end; ++index) blocks[index].has_pattern = false;
}

void RegisterChecker::restore_pattern(int64_t address, int64_t bytes) {
    write_pattern(address, std::min<int64_t>(address + bytes, blocks.size() * kBlockBytes));
}

void RegisterChecker::mark_undefined(int64_t address, int64_t bytes, Tag tag) {
    const int64_t end = std::min<int64_t>(address + bytes, buffer.end);
    if (address < 0 || address >= end) return;
    blocks_to(end);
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
