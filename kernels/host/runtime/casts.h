// Which casts the chip has, and the routine for each.
#pragma once

#include "../simd/routines.h"

namespace mhclab {

// Fails for a pair of types, or a rounding mode, that the chip does not have.
simd::Elementwise cast_routine(const Call&, Type target, Type source, Rounding);

// To a 4-bit type or from it, two elements at a time.
simd::Elementwise pair_routine(const Call&, Type packed, Type unpacked, bool packs, Rounding);

simd::Elementwise truncation_routine(Type);

// Whether a basic Cast to a float of 16 or 8 bits gives the largest value in place of infinity.
class Core;
bool saturates_floats(const Core&);

}  // namespace mhclab
