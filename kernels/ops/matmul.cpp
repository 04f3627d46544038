// C[m, n] = A[m, k] · B[k, n], for half and bfloat16, summed in float. The seven kernels need three entry points, one
// for each kind of core: common and small use the cube cores alone, vector the vector cores, and the others both.
#include "matmul_outer.h"
#include "matmul_schedules.h"

namespace kernels {

template <class T, bool mixed>
__aicore__ inline void Multiply(const MatmulPlan& plan) {
    TPipe pipe;
    if ASCEND_IS_AIC {
        CubeSide<T>(pipe, plan).Run();
    } else if constexpr (mixed) {
        VectorSide<T>(pipe, plan).Run();
    }
}

}  // namespace kernels

#define MATMUL_PARAMETERS                                                                                           \
    GM_ADDR a, GM_ADDR b, GM_ADDR c, GM_ADDR padded_a, GM_ADDR padded_b, GM_ADDR scratch, int64_t dtype, int64_t m, \
        int64_t n, int64_t k, int64_t stride_a, int64_t stride_b, int64_t stride_c, int64_t scratch_stride,         \
        int64_t k_inner_a, int64_t k_inner_b, int64_t pad_a, int64_t pad_b, int64_t pad_c, int64_t m1, int64_t n1,  \
        int64_t k1, int64_t k0, int64_t schedule, int64_t split_k, int64_t m1_factor, int64_t n1_factor,            \
        int64_t swizzle_offset, int64_t swizzle_direction, int64_t ub_bytes

#define MATMUL_BODY(mixed)                                                              \
    const kernels::MatmulPlan plan{{a, padded_a, stride_a, k_inner_a != 0, pad_a != 0}, \
                                   {b, padded_b, stride_b, k_inner_b != 0, pad_b != 0}, \
                                   c,                                                   \
                                   scratch,                                             \
                                   stride_c,                                            \
                                   scratch_stride,                                      \
                                   m,                                                   \
                                   n,                                                   \
                                   k,                                                   \
                                   m1,                                                  \
                                   n1,                                                  \
                                   k1,                                                  \
                                   k0,                                                  \
                                   schedule,                                            \
                                   split_k,                                             \
                                   m1_factor,                                           \
                                   n1_factor,                                           \
                                   pad_c != 0,                                          \
                                   swizzle_offset,                                      \
                                   swizzle_direction,                                   \
                                   ub_bytes};                                           \
    if (dtype == kernels::kFloat16) kernels::Multiply<half, mixed>(plan);               \
    if (dtype == kernels::kBfloat16) kernels::Multiply<bfloat16_t, mixed>(plan)

extern "C" __global__ __aicore__ void matmul_cube(MATMUL_PARAMETERS) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
    MATMUL_BODY(false);
}

extern "C" __global__ __aicore__ void matmul_mixed(MATMUL_PARAMETERS) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    MATMUL_BODY(true);
}

extern "C" __global__ __aicore__ void matmul_vector(GM_ADDR a, GM_ADDR b, GM_ADDR c, int64_t dtype, int64_t m,
                                                    int64_t n, int64_t stride_c, int64_t m1, int64_t n1,
                                                    int64_t ub_bytes) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    using namespace kernels;
    if (dtype == kFloat16) OuterProduct<half>(a, b, c, stride_c, ub_bytes).Run(m, n, m1, n1);
    if (dtype == kBfloat16) OuterProduct<bfloat16_t>(a, b, c, stride_c, ub_bytes).Run(m, n, m1, n1);
}
