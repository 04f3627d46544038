#include "lanes.h"

#define MHCLAB_QUOTED(name) #name
#define MHCLAB_NAME_OF(macro) MHCLAB_QUOTED(macro)

namespace mhclab::simd::MHCLAB_ISA {

extern const RegisterMoves register_moves;

extern const Routines table = {
    MHCLAB_NAME_OF(MHCLAB_ISA),
    &register_moves,
    elementwise,
    cast,
    run_steps,
    transpose_fractal,
    multiply,
    add_float_strip,
    add_integer_strip,
    fixpipe,
    fold,
};

}  // namespace mhclab::simd::MHCLAB_ISA
