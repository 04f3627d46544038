#include "register_transfer.h"

namespace mhclab {

void RegisterTransfer::report_outside(const Call& call, int64_t address) {
    const int64_t capacity = Core::current()->capacity(Memory::UB);
    if (address < -capacity || address > 4 * capacity) {
        fail(call,
             "an address is not in UB. It must come from GetPhyAddr of a tensor there: arrays that are declared "
             "__ubuf__ are not supported");
    }
    fail(call, "buffer overflow: address %ld is outside UB, which has %ld bytes", address, capacity);
}

const uint8_t* RegisterTransfer::padded(int64_t start, int bytes) {
    for (int at = 0; at < bytes; ++at)
        past_end[at] = uint64_t(start + at) < uint64_t(unit.ub_bytes) ? unit.ub[start + at] : 0xff;
    return past_end;
}

void RegisterTransfer::describe(int64_t start, int64_t bytes) {
    timing::RegisterWork& work = unit.work.back();
    const int64_t end = std::max<int64_t>(start + bytes, work.bytes ? work.address + work.bytes : 0);
    work.address = work.bytes ? std::min<int64_t>(work.address, start) : start;
    work.bytes = end - work.address;
}

JoinedElements::JoinedElements(const RegisterOperand& operand, bool with_tags) {
    const Distribution halves{"", Distribution::Interleave, uint8_t(operand.item_bytes / 2)};
    const auto join = [&](uint8_t* target, auto part) {
        if (!operand.second) return void(std::memcpy(target, operand.first->*part, kRegisterBytes));
        simd::routines().register_moves->collect(halves, target, operand.first->*part, operand.second->*part);
    };
    join(bytes, &Register::bytes);
    if (with_tags) join(tags, &Register::tags);
}

void JoinedElements::split_into(const RegisterOperand& operand, bool with_tags) const {
    const Distribution layout{"", operand.second ? Distribution::Deinterleave : Distribution::Normal,
                              uint8_t(operand.item_bytes / 2)};
    const auto spread = simd::routines().register_moves->spread;
    spread(layout, operand.first->bytes, operand.second ? operand.second->bytes : nullptr, bytes);
    if (with_tags) spread(layout, operand.first->tags, operand.second ? operand.second->tags : nullptr, tags);
}

void dump_register(const Call& call, uint32_t label, const RegisterOperand& operand, uint32_t count) {
    constexpr int kPerLine = 16;
    RegisterUnit::issue(call, {"Move", operand.type}, {operand.first, operand.second}, {}, {});
    const uint32_t held = (kRegisterBytes << bool(operand.second)) / operand.item_bytes;
    dump(call, label, JoinedElements(operand, false).bytes, operand.type, std::min(count, held), kPerLine);
}

void local_memory_barrier(const Call& call, const MemoryBarrier& barrier) {
    RegisterUnit& unit = RegisterUnit::issue(call, {"LocalMemBar", Type::Other, Type::Other, barrier.name}, {}, {}, {});
    if (unit.timed) unit.work.back().kind = RegisterTransfer::Kind::Barrier;
    if (unit.checked) unit.core.checker->registers->barrier(barrier);
}

}  // namespace mhclab
