// The elementwise routines of the 950, where they are not those of Atlas A2.
#pragma once

#include "../simd/routines.h"

namespace mhclab {

struct Settings;

// Null if the routine of Atlas A2 serves.
simd::Elementwise wide_routine(Op, Type target, Type source, Scalar, const Settings&);

}  // namespace mhclab
