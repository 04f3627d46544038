// Unaligned loads and stores. As on the chip, UB is reached in whole blocks, and an unalign register carries the
// partial block from one call to the next.
#include <utility>

#include "register_transfer.h"

namespace mhclab {
namespace {

using Kind = RegisterTransfer::Kind;
using Cause = History::Cause;

int64_t block_start(int64_t address) { return address & -kBlockBytes; }

// Makes the instruction that was just issued wait for the last one that used the unalign register.
void pass_through(RegisterUnit& unit, UnalignedBlock& block) {
    if (unit.timed && block.from.instruction < unit.instructions) {
        auto& sources = unit.work.back().sources;
        *std::find(sources, std::end(sources) - 1, 0) = block.from.instruction;
    }
    unit.last.add_loads_of(block.from);
    block.from = unit.last;
}

// What is held back keeps its place within a block, and belongs before `end`. If the stores ended elsewhere, the chip
// still puts it there.
void settle_held_bytes(RegisterUnit& unit, RegisterTransfer& transfer, UnalignedBlock& held, int64_t end) {
    if (!held.held_bytes || held.address + held.held_bytes == end) return;
    const int64_t first = held.address % kBlockBytes;
    held.address = block_start(end) + first;
    held.held_bytes = std::max<int64_t>(end - held.address, 0);
    if (unit.checked && held.held_bytes)
        std::memset(held.tags, transfer.checker().tag_for(Cause::StoresApart, held.address), kBlockBytes);
}

void write_held_bytes(RegisterTransfer& transfer, UnalignedBlock& held) {
    const int first = held.address % kBlockBytes;
    if (held.held_bytes)
        transfer.write(held.address - transfer.address, held.bytes + first, held.tags + first, held.held_bytes);
    held.held_bytes = 0;
}

// Writes the blocks that the bytes complete, and holds back the rest.
void append(RegisterUnit& unit, RegisterTransfer& transfer, UnalignedBlock& held, int64_t offset, const uint8_t* data,
            const Tag* tags, int64_t bytes) {
    const int64_t start = transfer.address + offset, end = start + bytes;
    pass_through(unit, held);
    settle_held_bytes(unit, transfer, held, start);
    const int64_t written = std::max<int64_t>(block_start(end) - start, 0), rest = start + written;
    if (written) {
        write_held_bytes(transfer, held);
        transfer.write(offset, data, tags, written);
    }
    if (!held.held_bytes) held.address = rest;
    held.pointer = transfer.pointer, held.through = transfer.through;
    held.held_bytes += end - rest;
    std::memcpy(held.bytes + rest % kBlockBytes, data + written, end - rest);
    if (!unit.checked || end == rest) return;
    std::memcpy(held.tags + rest % kBlockBytes, tags + written, end - rest);
    transfer.checker().mark_undefined(rest, end - rest, transfer.checker().tag_for(Cause::HeldBack, rest));
}

int64_t bytes_of(const RegisterOperand& operand) { return operand.second ? 2 * kRegisterBytes : kRegisterBytes; }

}  // namespace

void prepare_unaligned_load(const Call& call, UnalignedBlock& ahead, const void* source) {
    RegisterUnit& unit = RegisterUnit::issue(call, {"LoadUnAlignPre"}, {}, {}, {});
    RegisterTransfer transfer(unit, call, Kind::Load, source, 1, {&ahead});
    if (unit.checked) transfer.checker().reads_ahead();
    ahead.address = block_start(transfer.address);
    std::memcpy(ahead.bytes, transfer.read(ahead.address - transfer.address, kBlockBytes, ahead.tags), kBlockBytes);
    ahead.from = {unit.instructions, unit.instructions, 1};
}

void load_unaligned(const Call& call, const RegisterOperand& target, UnalignedBlock& ahead, const void* source,
                    int64_t step) {
    RegisterUnit& unit = RegisterUnit::issue(call, {"LoadUnAlign", target.type}, {}, {}, {target.first, target.second});
    RegisterTransfer transfer(unit, call, Kind::Load, source, std::min<int>(target.item_bytes, 4),
                              target.first->variable());
    pass_through(unit, ahead);
    const int64_t bytes = bytes_of(target), within = transfer.address % kBlockBytes;
    JoinedElements loaded;
    std::memcpy(loaded.bytes, transfer.read(0, bytes, loaded.tags), bytes);
    // The vendor's own operators jump about after one LoadUnAlignPre, so a card must fetch the block that it misses.
    const bool jumped = within && ahead.address >= 0 && ahead.address != block_start(transfer.address);
    if (jumped) {
        warn(call,
             "missing LoadUnAlignPre: its unalign register does not hold the block of UB address %ld. The vendor asks "
             "for that call before each load that does not go on from the last. Here the load reads UB",
             transfer.address);
    } else if (within) {  // the bytes before the first whole block come from the unalign register
        if (ahead.address < 0) std::memset(ahead.bytes, 0xff, kBlockBytes);
        std::memcpy(loaded.bytes, ahead.bytes + within, kBlockBytes - within);
        if (unit.checked && ahead.address >= 0) {
            std::memcpy(loaded.tags, ahead.tags + within, kBlockBytes - within);
        } else if (unit.checked) {
            std::memset(loaded.tags, transfer.checker().tag_for(Cause::NotPrepared, transfer.address),
                        kBlockBytes - within);
        }
    }
    loaded.split_into(target, unit.checked);
    transfer.loaded(target.first->from);
    if (target.second) transfer.loaded(target.second->from);

    // The register then has the block in which the next load starts, if this one has reached it.
    const int64_t next = block_start(transfer.address + (step < 0 ? bytes : std::min(step, bytes)));
    if (within && !jumped && next == block_start(transfer.address)) return;
    ahead.address = next;
    if (unit.checked) transfer.checker().reads_ahead();
    std::memcpy(ahead.bytes, transfer.read(next - transfer.address, kBlockBytes, ahead.tags), kBlockBytes);
}

void store_unaligned(const Call& call, void* target, const RegisterOperand& source, UnalignedBlock& held,
                     int64_t bytes) {
    RegisterUnit& unit =
        RegisterUnit::issue(call, {"StoreUnAlign", source.type}, {source.first, source.second}, {}, {});
    require_range(call, "the number of elements", bytes / source.item_bytes, 0, bytes_of(source) / source.item_bytes);
    RegisterTransfer transfer(unit, call, Kind::Store, target, std::min<int>(source.item_bytes, 4),
                              source.first->variable());
    const JoinedElements stored(source, unit.checked);
    append(unit, transfer, held, 0, stored.bytes, stored.tags, bytes);
}

void store_unaligned(const Call& call, void* target, Predicate& mask, int item_bytes, UnalignedBlock& held) {
    RegisterUnit& unit = RegisterUnit::issue(call, {"StoreUnAlign", Type::Other, Type::Other, "MASK"}, {}, {&mask}, {});
    const int bytes = kBlockBytes / item_bytes;
    RegisterTransfer transfer(unit, call, Kind::Store, target, bytes, {&mask});
    uint8_t data[kBlockBytes];
    Tag tags[kBlockBytes];
    mask_to_bytes(mask, item_bytes, data, unit.checked ? tags : nullptr);
    append(unit, transfer, held, 0, data, tags, bytes);
}

void store_squeezed(const Call& call, void* base, const RegisterOperand& source, UnalignedBlock& held, bool advance) {
    RegisterUnit& unit = RegisterUnit::issue(call, {"StoreUnAlign", source.type}, {source.first}, {}, {});
    if (unit.last_squeeze_bytes < 0)
        fail(call, "without a count, it must follow a Squeeze with GatherMaskMode::STORE_REG, one for each store");
    RegisterTransfer transfer(unit, call, Kind::Store, base, std::min<int>(source.item_bytes, 4),
                              source.first->variable());
    const int64_t bytes = std::exchange(unit.last_squeeze_bytes, -1);
    append(unit, transfer, held, unit.ar_bytes, source.first->bytes, source.first->tags, bytes);
    if (advance) unit.ar_bytes += bytes;
}

void finish_unaligned_store(const Call& call, UnalignedBlock& held, const void* const* end) {
    RegisterUnit& unit = RegisterUnit::issue(call, {"StoreUnAlignPost"}, {}, {}, {});
    pass_through(unit, held);
    if (unit.timed) unit.work.back().kind = Kind::Store;
    if (!held.held_bytes) return;
    const int64_t last = end ? RegisterTransfer::address_of(unit, call, *end) : held.address + held.held_bytes;
    RegisterTransfer transfer(unit, call, Kind::Store, held.pointer, 1, held.through);
    settle_held_bytes(unit, transfer, held, last);
    write_held_bytes(transfer, held);
}

int64_t read_ar_register(const Call&) {
    Core& core = Core::begin(CallKind::Register);
    if (!core.registers) return 0;
    core.require_data();
    if (core.timer) core.timer->hold(Pipe::S, core.timer->signal(Pipe::V));
    return core.registers->ar_bytes;
}

void clear_ar_register(const Call& call) {
    RegisterUnit* const unit = Core::current()->registers.get();
    if (unit && unit->depth) {
        RegisterUnit::issue(call, {"ClearSpr"}, {}, {}, {});
    } else {
        Core::begin(CallKind::Register);
    }
    if (unit) unit->ar_bytes = 0;
}

}  // namespace mhclab
