// One load or store of a vector function: from a raw pointer to checked bytes of UB.
#pragma once

#include "../registers/transfers.h"
#include "../simd/register_moves.h"
#include "../simd/routines.h"
#include "register_checker.h"
#include "register_unit.h"

namespace mhclab {

class RegisterTransfer {
  public:
    using Kind = timing::RegisterWork::Kind;

    // Follows `RegisterUnit::issue`. The chip keeps accesses through one register in order, and `through` is that one.
    RegisterTransfer(RegisterUnit& unit, const Call& call, Kind kind, const void* pointer, int alignment,
                     Variable through)
        : address(address_of(unit, call, pointer)), pointer(pointer), through(through), unit(unit), call(call) {
        if (address & (alignment - 1))
            fail(call, "misaligned: UB address %ld is not a multiple of %d bytes", address, alignment);
        if (unit.timed) unit.work.back().kind = kind, unit.work.back().address = address;
        if (unit.checked)
            checker().start(call, address, reinterpret_cast<uintptr_t>(pointer) > uint64_t(unit.ub_bytes), through);
    }

    // A pointer comes from GetPhyAddr, perhaps cut to 32 bits, or is a number that counts from the start of UB.
    static int64_t address_of(const RegisterUnit& unit, const Call& call, const void* pointer) {
        const uintptr_t given = reinterpret_cast<uintptr_t>(pointer);
        const uint32_t address =
            given <= uint64_t(unit.ub_bytes) ? given : given - reinterpret_cast<uintptr_t>(unit.ub);
        if (address > unit.ub_bytes + kMostBytesPastEnd) report_outside(call, int32_t(address));
        return address;
    }

    // The bytes at an offset from the pointer, and under the checks their tags. Loads take whole registers, so they
    // may run past the end of UB.
    const uint8_t* read(int64_t offset, int bytes, Tag* tags) {
        const int64_t start = address + offset;
        if (unit.timed) describe(start, bytes);
        if (unit.checked) checker().load(start, bytes, tags);
        return start >= 0 && start + bytes <= unit.ub_bytes ? unit.ub + start : padded(start, bytes);
    }

    void write(int64_t offset, const uint8_t* data, const Tag* tags, int64_t bytes) {
        const int64_t start = address + offset;
        if (start < 0 || start + bytes > unit.ub_bytes) report_outside(call, start < 0 ? start : start + bytes - 1);
        if (unit.timed) describe(start, bytes);
        if (unit.checked) return checker().store(start, data, tags, bytes);
        if (bytes != kRegisterBytes) return void(std::memcpy(unit.ub + start, data, bytes));
        simd::routines().register_moves->spread({"", Distribution::Normal, 1}, unit.ub + start, nullptr, data);
    }

    // Marks a register or a mask as the result of this load, which also follows the earlier loads of that register.
    void loaded(Provenance& from) const {
        from.add_loads_of({0, unit.instructions, 1});
        if (unit.checked && unit.overwritten.instruction < unit.instructions) from.add_loads_of(unit.overwritten);
    }
    RegisterChecker& checker() const { return *unit.core.checker->registers; }

    [[noreturn]] static void report_outside(const Call&, int64_t address);

    const int64_t address;
    const void* const pointer;
    const Variable through;

  private:
    // The last turn of an unrolled loop may point past the end, with its mask off.
    static constexpr int64_t kMostBytesPastEnd = 8 << 10;

    const uint8_t* padded(int64_t start, int bytes);
    void describe(int64_t start, int64_t bytes);

    RegisterUnit& unit;
    const Call& call;
    uint8_t past_end[2 * kRegisterBytes];
};

// Calls `visit(start, end)` for each run of a register's bytes whose elements have their bit set.
template <class Visit>
void each_run(const uint64_t* bits, int item_bytes, Visit visit) {
    int start = -1;
    for (int word = 0; word < Predicate::kWords; ++word) {
        const uint64_t bytes = (bits[word] & lane_bits(item_bytes)) * ((uint64_t(1) << item_bytes) - 1);
        for (uint64_t edges = bytes ^ (bytes << 1 | (start >= 0)); edges; edges &= edges - 1) {
            const int at = 64 * word + __builtin_ctzll(edges);
            if (start >= 0) visit(start, at);
            start = start < 0 ? at : -1;
        }
    }
    if (start >= 0) visit(start, kRegisterBytes);
}

// Every `step`th bit of a mask, as bytes for memory. `tags` may be null.
void mask_to_bytes(const Predicate&, int step, uint8_t* bytes, Tag* tags);

// The elements of a RegTensor in the order of memory, which for a pair means with their halves together.
struct JoinedElements {
    JoinedElements() {}
    JoinedElements(const RegisterOperand&, bool with_tags);
    void split_into(const RegisterOperand&, bool with_tags) const;

    uint8_t bytes[2 * kRegisterBytes];
    Tag tags[2 * kRegisterBytes];
};

}  // namespace mhclab
