#include <cstdlib>
#include <string_view>

#include "routines.h"

namespace mhclab::simd {

namespace baseline {
extern const Routines table;
}
namespace avx2 {
extern const Routines table;
}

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

const Routines* const chosen = choose();

}  // namespace mhclab::simd
