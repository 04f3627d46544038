// Hands a vector function to the timer.
#include "register_unit.h"

namespace mhclab {

void time_vector_function(RegisterUnit& unit) { unit.core.timer->time(unit.function, unit.work); }

}  // namespace mhclab
