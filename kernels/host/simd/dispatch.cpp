#include <cstdlib>
#include <string_view>

#include "register_routines.h"

namespace mhclab::simd {

namespace baseline {
extern const Routines table;
extern const RegisterRoutines register_table;
}  // namespace baseline
namespace avx2 {
extern const Routines table;
extern const RegisterRoutines register_table;
}  // namespace avx2

static const Routines* choose() {
#ifdef __x86_64__
    const char* wanted = std::getenv("MHCLAB_SIMD");
    __builtin_cpu_init();
    // Every processor with these two has F16C too.
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (has_avx2 && !(wanted && std::string_view(wanted) == "baseline")) return &avx2::table;
#endif
    return &baseline::table;
}

static const RegisterRoutines* choose_for_registers() {
#ifdef __x86_64__
    if (chosen == &avx2::table) return &avx2::register_table;
#endif
    return &baseline::register_table;
}

const Routines* const chosen = choose();
const RegisterRoutines* const chosen_for_registers = choose_for_registers();

}  // namespace mhclab::simd
