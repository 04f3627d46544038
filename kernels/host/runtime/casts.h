// Which casts the chip has, and the routine for each.
#pragma once

#include "../simd/routines.h"

namespace mhclab {

// Fails for a pair of types, or a rounding mode, that the chip does not have.
simd::Elementwise cast_routine(const Call&, Type target, Type source, Rounding);

}  // namespace mhclab
