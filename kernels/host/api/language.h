// AscendC's keywords and system variables, as plain C++.
#pragma once

#include "../instructions.h"
#include "../lacking.h"

#define __aicore__
#define __global__
#define __vector__
#define __cube__
#define __mix__(cubes, vectors)
#define __schedmode__(mode)
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__
#define __kfc_workspace__
#define __check_sync_alias__
#define __BLOCK_LOCAL__ thread_local  // see runtime/block_locals.h
#define __WORKGROUP_LOCAL__ __BLOCK_LOCAL__
#define __disable_kernel_type_autoinfer__
#define __inout_pipe__(...)
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __sync_alias__
#define __sync_noalias__
#define __host__
#define __host_aicore__
#define __forceinline__ inline
#define GM_ADDR uint8_t*
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#ifndef __CCE_AICORE__
#define __CCE_AICORE__ 220
#endif

// The kernel's type is read from its source before it is launched.
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define KERNEL_TASK_TYPE(key, type)
#define ENABLE_DETERMINISTIC() static_cast<void>(0)

// The vendor builds a mixed kernel twice. Here one build can serve both kinds of core, and asks which it is on.
#define ASCEND_IS_AIC (::mhclab::identity().cube)
#define ASCEND_IS_AIV (!::mhclab::identity().cube)
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC
#define ASCEND_IS_AICORE (false)  // a core that is both kinds at once

// The last parameter of every instruction, by which errors name the kernel's line.
#define MHCLAB_SITE ::mhclab::Site site = ::mhclab::Site::here()

namespace AscendC {

enum : int32_t { MIX, AIC, AIV };  // the values of g_coreType

inline int64_t GetBlockNum() { return mhclab::identity().blocks; }
inline int64_t GetSubBlockIdx() { return mhclab::identity().sub_block; }
inline int64_t GetSubBlockNum() { return ASCEND_IS_AIC ? 1 : mhclab::identity().vectors; }
inline int64_t GetTaskRatio() { return GetSubBlockNum(); }
inline int64_t GetTaskRation() { return GetSubBlockNum(); }
inline int64_t GetBlockIdx() { return mhclab::identity().block * GetSubBlockNum() + GetSubBlockIdx(); }

}  // namespace AscendC

inline int64_t get_block_idx() { return mhclab::identity().block; }
inline int64_t get_block_num() { return mhclab::identity().blocks; }
inline int64_t get_subblockid() { return AscendC::GetSubBlockIdx(); }
inline int64_t get_subblockdim() { return AscendC::GetSubBlockNum(); }

namespace mhclab {

// Not a macro, because kernels also give these names to variables of their own.
template <int64_t (*read)()>
struct BuiltInVariable {
    operator int64_t() const { return read(); }
};

}  // namespace mhclab

constexpr mhclab::BuiltInVariable<get_block_idx> block_idx;
constexpr mhclab::BuiltInVariable<get_block_num> block_num;
