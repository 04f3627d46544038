// The number types that only the Ascend 950 has. Files that serve several chips also name some of them on the others.
#pragma once

#include "language.h"

#if __NPU_ARCH__ == 3510

using fp8_e4m3fn_t = mhclab::FloatE4M3;
using fp8_e5m2_t = mhclab::FloatE5M2;
using fp8_e8m0_t = mhclab::FloatE8M0;
using hifloat8_t = mhclab::HiFloat8;
using hifloat8 = hifloat8_t;
using fp4x2_e1m2_t = mhclab::FloatE1M2Pair;
using fp4x2_e2m1_t = mhclab::FloatE2M1Pair;
using int4x2_t = mhclab::Int4Pair;
using complex32 = mhclab::Complex<half>;
using complex64 = mhclab::Complex<float>;

// The vendor's compiler has these names for them.
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;
using float4_e2m1x2_t = fp4x2_e2m1_t;

namespace AscendC {

using mhclab::Complex;

}  // namespace AscendC

#else

// As in the vendor's headers for this architecture, these are only bytes.
using fp4x2_e1m2_t = uint8_t;
using fp4x2_e2m1_t = uint8_t;
using fp8_e4m3fn_t = uint8_t;
using fp8_e5m2_t = uint8_t;
using fp8_e8m0_t = uint8_t;

#endif

namespace AscendC {

using ::fp8_e8m0_t;

}  // namespace AscendC
