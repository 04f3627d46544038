#pragma once

#include "core.h"

namespace mhclab {

Op instruction_of(Op, Group);

// One result for each repeat, or one for all.
void reduce_integers(Core&, const Call&, const Reduction&, bool all_repeats, const Extent&, const Local& target,
                     const Operand& source);

}  // namespace mhclab
