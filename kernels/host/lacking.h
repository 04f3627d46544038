// Errors for what the architecture lacks. They come when the kernel is compiled, wherever that can be known.
// Calls and types that only the other architecture declares at all are named by mhclab/custom/lacking.py.
#pragma once

#include "instructions.h"

namespace mhclab {

// As `condition`, but unknown until the template that names `Dependent` is used.
template <bool condition, class... Dependent>
constexpr bool once_used = condition;

// For what is only known at run time, such as the position of a tensor. `what` completes "CHIP has no ...".
inline void require_feature(const Call& call, bool present, const char* what,
                            const Architecture& architecture = kCompiledFor) {
    if (!present) fail(call, "%s has no %s", architecture.name, what);
}

}  // namespace mhclab

#if __NPU_ARCH__ == 3510
#define MHCLAB_ARCHITECTURE "Ascend 950"
#else
#define MHCLAB_ARCHITECTURE "Atlas A2"
#endif

// In a template with the type parameter T: MHCLAB_REQUIRE(T, kCompiledFor.gm_to_l0, "path from GM to L0A").
#define MHCLAB_REQUIRE(T, present, what) \
    static_assert(::mhclab::once_used<(present), T>, MHCLAB_ARCHITECTURE " has no " what)
