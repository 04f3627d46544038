// For tests only. The stand-in does not rewrite the bodies of __simd_vf__ functions, so the call opens their scope.
#pragma once

#include "kernel_operator.h"

#if __NPU_ARCH__ == 3510
template <auto function, class... Arguments>
void call_in_vector_scope(Arguments... arguments) {
    __VEC_SCOPE__ { function(arguments...); }
}

#define asc_vf_call call_in_vector_scope
#endif
