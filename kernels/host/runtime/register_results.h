// How a register instruction's result, with its tags, gets into its target. Results are first made in registers of the
// runtime's own, so a target may also be a source.
#pragma once

#include "../simd/register_routines.h"
#include "arithmetic.h"
#include "register_unit.h"

namespace mhclab {

// The second register of a pair, for `RegisterUnit::issue`.
inline Register* high_half(Register* first, int registers) { return first && registers == 2 ? first + 1 : nullptr; }

template <class T>
void set_lane(uint8_t* bytes, int lane, T value) {
    std::memcpy(bytes + lane * sizeof value, &value, sizeof value);
}

// Calls `use` with an unsigned integer of that size.
template <class Use>
void with_unsigned(int bytes, Use use) {
    bytes == 1 ? use(uint8_t()) : bytes == 2 ? use(uint16_t()) : bytes == 4 ? use(uint32_t()) : use(uint64_t());
}

// When the sim only times a kernel, floats are left out. Integers are not: gathers are priced from their indices.
inline bool computes(const RegisterUnit& unit, Type type) {
    return unit.core.job->moves_data || (type >= Type::I8 && type <= Type::U64);
}

// Whether the mask is surely on for every lane.
inline bool hides_nothing(const RegisterUnit& unit, const Predicate& mask, int lane_bytes) {
    return all_on(mask, lane_bytes) && !(unit.checked && mask.tag);
}

inline bool is_defined(const Register& value) { return simd::register_routines().all_zero(value.tags); }
inline void set_defined(Register& value) { simd::register_routines().repeat(value.tags, kDefined); }
void clear(const RegisterUnit&, Register&);
void copy(const RegisterUnit&, Register& target, const Register& source);

// Gives each byte the highest tag of its lane.
void spread_tags(Tag* tags, int lane_bytes);

// Every lane gets the same defined bits.
void fill_register(const RegisterUnit&, Register&, uint64_t bits, int lane_bytes);

// Takes each lane from `on` or `off`, as the mask says. A null mask is on everywhere, and a null `off` is zeros.
// A lane whose bit of the mask is undefined becomes undefined.
void blend(const RegisterUnit&, Register& target, const Register& on, const Register* off, const Predicate* mask,
           int lane_bytes);

// Both write two registers. The halves of a pair, interleaved, are its elements.
void interleave_registers(const RegisterUnit&, Register* results, const Register& first, const Register& second,
                          int lane_bytes);
void deinterleave_registers(const RegisterUnit&, Register* results, const Register& first, const Register& second,
                            int lane_bytes);

// In saturating mode, a half that is infinite becomes the largest one, and NaN becomes 0.
bool saturates_halves(const RegisterUnit&);
void saturate_halves(Register&);

// A formula of the lanes of one register of each source, with its tags. `old` is what the target holds.
void evaluate(const RegisterUnit&, const LaneInstruction&, Register& result, const Register& first,
              const Register& second, const Register& old);

}  // namespace mhclab
