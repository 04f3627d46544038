// What the 950's scalar units share: atomics on global memory, and the SSBuffer.
#include <mutex>

#include "../synchronisation.h"
#include "core.h"

namespace mhclab {
namespace {

std::mutex atomic_turn;

template <class T>
uint64_t updated(ScalarAtomic op, uint64_t old_bits, uint64_t bits, uint64_t expected) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    const T old = bit_cast<T>(Bits(old_bits)), value = bit_cast<T>(Bits(bits));
    switch (op) {
        case ScalarAtomic::Add:
            if constexpr (one_of<T, float>) return bit_cast<Bits>(old + value);
            return old_bits + bits;
        case ScalarAtomic::Max:
            return value > old ? bits : old_bits;
        case ScalarAtomic::Min:
            return value < old ? bits : old_bits;
        default:
            return op == ScalarAtomic::Exchange || old_bits == expected ? bits : old_bits;
    }
}

}  // namespace

// It reads as one that polls a flag does, and so learns what the core before it had finished.
uint64_t update_atomically(const Call& call, ScalarAtomic op, const Global& at, Type type, uint64_t value,
                           uint64_t expected) {
    Core& core = Core::begin_flushed(CallKind::Element);
    const int bytes = size_of(type);
    core.check_access(call, Pipe::S, at, {bytes}, Access::ReadFlag, bytes);
    const GlobalSpan place = core.check_access(call, Pipe::S, at, {bytes}, Access::Commute, bytes);
    if (core.timer) core.time_in_turn(call, timing::ScalarGlobalWork{place.transfer, false});
    if (!place.data) return 0;
    const Tag* tags = core.checker ? core.checker->history.tags(*place.buffer, at.address) : nullptr;
    if (tags) core.checker->require_defined(call, highest_tag(tags, bytes), "becomes a scalar");
    const auto update = type == Type::F32   ? updated<float>
                        : type == Type::I32 ? updated<int32_t>
                        : type == Type::I64 ? updated<int64_t>
                                            : updated<uint64_t>;
    const std::lock_guard lock(atomic_turn);
    uint64_t old = 0;
    std::memcpy(&old, place.data, bytes);
    const uint64_t result = update(op, old, value, expected);
    std::memcpy(place.data, &result, bytes);
    core.yield();  // it may be waiting in a loop for another core
    return old;
}

uintptr_t in_ssbuffer(const Call& call, uint64_t address) {
    Core& core = *Core::current();
    std::vector<uint8_t>& buffer = core.block_state ? core.block_state->ssbuffer : core.own_ssbuffer;
    const int whole = core.architecture().ssbuffer_bytes, usable = core.block_state ? whole : whole / kMostMembers;
    buffer.resize(whole, 0xff);
    const uintptr_t start = reinterpret_cast<uintptr_t>(buffer.data());
    if (address - start < buffer.size()) return address;  // from a pointer that was cast to a number
    require_range(call, "the address in the SSBuffer", address, 0, usable - 1);
    return start + address;
}

}  // namespace mhclab
