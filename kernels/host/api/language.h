// AscendC's keywords and system variables, as plain C++.
#pragma once

#include "../instructions.h"

#define __aicore__
#define __global__
#define __gm__
#define GM_ADDR uint8_t*

#ifndef __CCE_AICORE__
#define __CCE_AICORE__ 220
#endif
#ifndef __NPU_ARCH__
#define __NPU_ARCH__ 2201
#endif

// The kernel's type is read from its source before it is launched.
#define KERNEL_TASK_TYPE_DEFAULT(type) static_cast<void>(0)

// The vendor builds a mixed kernel twice. Here it is built once, and asks which core it is on.
#define ASCEND_IS_AIC (::mhclab::identity().cube)
#define ASCEND_IS_AIV (!::mhclab::identity().cube)

// The last parameter of every instruction, by which errors name the kernel's line.
#define MHCLAB_SITE ::mhclab::Site site = ::mhclab::Site::here()

namespace AscendC {

inline int64_t GetBlockNum() { return mhclab::identity().blocks; }
inline int64_t GetSubBlockIdx() { return mhclab::identity().sub_block; }
inline int64_t GetSubBlockNum() { return ASCEND_IS_AIC ? 1 : mhclab::identity().vectors; }
inline int64_t GetTaskRatio() { return GetSubBlockNum(); }
inline int64_t GetBlockIdx() { return mhclab::identity().block * GetSubBlockNum() + GetSubBlockIdx(); }

}  // namespace AscendC
