// The element-by-element instructions that have no SIMD routine of their own.
#pragma once

#include "../simd/routines.h"

namespace mhclab {

// The API has already refused the types that the chip does not take.
simd::Elementwise plain_routine(Op, Type target, Type source);

}  // namespace mhclab
