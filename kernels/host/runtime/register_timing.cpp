// Hands a vector function to the timer.
#include "register_unit.h"

namespace mhclab {

void time_vector_function(RegisterUnit& unit) {
    const int64_t repeats = unit.work.size();
    const Operand nowhere{{0, 0, Memory::UB}, Type::F32};
    unit.core.timer->time(unit.function, timing::VectorWork{Op::Add, repeats, 64 * repeats, nowhere});
}

}  // namespace mhclab
