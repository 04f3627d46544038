// The 950's high-level calls keep their intermediate values in registers, so its kernels leave them little or no UB.
// mhclab's steps keep them in memory of their own, which follows UB and which no kernel can name.
#pragma once

#include "../instructions.h"

namespace mhclab {

constexpr int64_t intermediate_bytes(const Architecture& architecture) {
    return architecture.vector_register_bytes ? 256 << 10 : 0;
}

}  // namespace mhclab
