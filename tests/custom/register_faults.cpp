// Faulty vector functions, and right ones that look like them. A comment marks the line that an error must name.
#include "kernel_operator.h"

using namespace AscendC;
using namespace AscendC::Reg;

constexpr uint32_t N = 64, kCount = 4 * N;
constexpr auto kUpdate = PostLiteral::POST_MODE_UPDATE;

// UB holds `in` at address 0, its second buffer at 1024, `out` at 2048 and `spare` at 3072. `in` has the first
// `loaded` elements of x, and the first `stored` of `out` go to y.
struct Tiles {
    Tiles(GM_ADDR from, GM_ADDR to, uint32_t loaded = kCount) {
        x.SetGlobalBuffer((__gm__ float*)from);
        y.SetGlobalBuffer((__gm__ float*)to);
        pipe.InitBuffer(inputs, 2, kCount * sizeof(float));
        pipe.InitBuffer(outputs, 1, kCount * sizeof(float));
        pipe.InitBuffer(scratch, kCount * sizeof(float));
        input = inputs.AllocTensor<float>();
        DataCopyPad(input, x, {1, loaded * 4, 0, 0, 0}, {false, 0, 0, 0});
        inputs.EnQue(input);
        input = inputs.DeQue<float>();
        output = outputs.AllocTensor<float>();
        in = (__ubuf__ float*)input.GetPhyAddr();
        out = (__ubuf__ float*)output.GetPhyAddr();
    }
    __ubuf__ float* spare() { return (__ubuf__ float*)scratch.Get<float>().GetPhyAddr(); }
    void finish(uint32_t stored) {
        inputs.FreeTensor(input);
        outputs.EnQue(output);
        output = outputs.DeQue<float>();
        DataCopyPad(y, output, {1, stored * 4, 0, 0, 0});
        outputs.FreeTensor(output);
    }

    GlobalTensor<float> x, y;
    TPipe pipe;
    TQue<TPosition::VECIN, 2> inputs;
    TQue<TPosition::VECOUT, 1> outputs;
    TBuf<> scratch;
    LocalTensor<float> input, output;
    __ubuf__ float *in, *out;
};

#define KERNEL(name) __global__ __vector__ void name(GM_ADDR x, GM_ADDR y)
#define REGISTERS             \
    RegTensor<float> a, b, c; \
    UnalignReg u;             \
    MaskReg all = CreateMask<float>()

// A kernel that is one vector function.
#define FUNCTION(name, loaded, stored)                                                                          \
    __simd_callee__ void name##_body(Tiles& t, float* in, float* out, RegTensor<float>& a, RegTensor<float>& b, \
                                     RegTensor<float>& c, UnalignReg& u, MaskReg& all);                         \
    KERNEL(name) {                                                                                              \
        Tiles t(x, y, loaded);                                                                                  \
        __VEC_SCOPE__ {                                                                                         \
            REGISTERS;                                                                                          \
            name##_body(t, t.in, t.out, a, b, c, u, all);                                                       \
        }                                                                                                       \
        t.finish(stored);                                                                                       \
    }                                                                                                           \
    __simd_callee__ void name##_body(Tiles& t, float* in, float* out, RegTensor<float>& a, RegTensor<float>& b, \
                                     RegTensor<float>& c, UnalignReg& u, MaskReg& all)

// ---- Vector functions

__simd_vf__ inline void copy_register(__ubuf__ float* out, __ubuf__ float* in) {
    REGISTERS;
    LoadAlign(a, in);
    StoreAlign(out, a, all);
}

struct Member {
    template <int turns>
    static __simd_vf__ void copy(__ubuf__ float* out, __ubuf__ float* in);
};
template <int turns>
__simd_vf__ void Member::copy(__ubuf__ float* out, __ubuf__ float* in) {
    RegTensor<float> other;
    MaskReg all = CreateMask<float>();
    MicroAPI::DataCopy(other, in);
    MicroAPI::DataCopy(out, other, all);
}

__aicore__ inline void ordinary_copy(__ubuf__ float* out, __ubuf__ float* in) {
    REGISTERS;
    LoadAlign(a, in);
    StoreAlign(out, a, all);
}

// Each function loads what the last has stored, and its end is barrier enough.
KERNEL(right_in_every_form) {
    Tiles t(x, y);
    copy_register(t.spare(), t.in);
    asc_vf_call<Member::copy<1>>(t.spare() + N, t.spare());
    VF_CALL<ordinary_copy>(t.out, t.spare() + N);
    t.finish(N);
}

// The cube core passes over it.
__global__ __mix__(1, 2) void mixed(GM_ADDR x, GM_ADDR y) {
    if ASCEND_IS_AIC
        return copy_register(nullptr, nullptr);
    if (GetSubBlockIdx()) return;
    Tiles t(x, y);
    copy_register(t.out, t.in);
    t.finish(N);
}

KERNEL(outside_a_function) {
    Tiles t(x, y);
    RegTensor<float> a;
    LoadAlign(a, t.in);  // outside_a_function
}

FUNCTION(endless, N, N) {
    for (uint16_t i = 0; i < 70000; ++i) CreateMask<float>();  // endless
}

// ---- Addresses

FUNCTION(misaligned_load, N, N) {
    LoadAlign(a, in + 4);  // misaligned_load
}

FUNCTION(misaligned_store, N, N) {
    LoadAlign(a, in);
    StoreAlign(out + 1, a, all);  // misaligned_store
}

FUNCTION(not_in_ub, N, N) {
    LoadAlign(a, (float*)t.x.GetPhyAddr());  // not_in_ub
}

FUNCTION(past_ub, N, N) {
    LoadAlign(a, in);
    StoreAlign((float*)(248 * 1024 - 32), a, all);  // past_ub
}

FUNCTION(store_past_the_buffer, N, N) {
    LoadAlign(a, in);
    StoreAlign(out + 3 * N + 8, a, all);  // store_past_the_buffer
}

FUNCTION(one_turn_too_many, N, N) {
    LoadAlign(a, in);
    for (int i = 0; i < 5; ++i) StoreAlign<float, kUpdate>(out, a, N, all);  // one_turn_too_many
}

__simd_vf__ inline void five_turns(__ubuf__ float* out) {
    REGISTERS;
    Duplicate(a, 1.0f);
    for (int i = 0; i < 5; ++i) StoreAlign<float, kUpdate>(out, a, N, all);  // runs_on
}

KERNEL(runs_on) {
    Tiles t(x, y);
    t.spare();
    asc_vf_call<five_turns>(t.out);
    t.finish(N);
}

// The helper's addresses are those of a loop that runs on.
void fill(float* buffer, float* in, RegTensor<float>& a, MaskReg& all);
KERNEL(right_with_one_buffer_after_another) {
    Tiles t(x, y);
    __VEC_SCOPE__ {
        REGISTERS;
        fill(t.out, t.in, a, all);
        fill(t.spare(), t.in, a, all);
    }
    t.finish(N);
}
void fill(float* buffer, float* in, RegTensor<float>& a, MaskReg& all) {
    for (int i = 0; i < 4; ++i) {
        LoadAlign(a, in + i * N);
        StoreAlign(buffer + i * N, a, all);
    }
}

KERNEL(loads_run_on) {
    Tiles t(x, y);
    for (int i = 0; i < 5; ++i) copy_register(i < 4 ? t.out + i * N : t.spare(), t.in);
    __VEC_SCOPE__ {
        REGISTERS;
        for (int i = 0; i < 5; ++i) LoadAlign(a, t.out + i * N);  // loads_run_on
        StoreAlign(t.out, a, all);
    }
    t.finish(N);
}

KERNEL(past_fixed_tensors) {
    Tiles t(x, y);
    LocalTensor<float> first(TPosition::VECCALC, 8192, 8), last(TPosition::VECCALC, 8192 + 32, 8);
    __VEC_SCOPE__ {
        REGISTERS;
        LoadAlign(a, t.in);
        StoreAlign((float*)last.GetPhyAddr(), a, all);                        // past_the_last_tensor
        if (t.x.GetValue(0)) StoreAlign((float*)first.GetPhyAddr(), a, all);  // past_another_tensor
    }
    t.finish(0);
}

FUNCTION(load_past_the_buffer, kCount, N) {
    LoadAlign(a, in + 3 * N + 8);  // load_past_the_buffer
    StoreAlign(out, a, all);
}

FUNCTION(gather_past_the_buffer, kCount, N) {
    RegTensor<uint32_t> index;
    Duplicate(index, kCount);
    Gather(a, in, index, all);  // gather_past_the_buffer
    StoreAlign(out, a, all);
}

FUNCTION(scatter_past_the_buffer, N, N) {
    RegTensor<uint32_t> index;
    Duplicate(index, kCount + 1);
    LoadAlign(a, in);
    Scatter(out, a, index, all);  // scatter_past_the_buffer
}

// The next tile is on its way into the buffer that the loads run into.
FUNCTION(right_past_the_data, kCount, N) {
    uint32_t count = 8;
    MaskReg tail = UpdateMask<float>(count), none = UpdateMask<float>(count);
    LocalTensor<float> next = t.inputs.AllocTensor<float>();
    next.GetPhyAddr();
    AscendC::DataCopy(next, t.x, kCount);
    t.inputs.EnQue(next);
    LoadAlign(a, in + kCount - 8);
    LoadAlign(b, in + kCount);
    StoreAlign(out + kCount - 8, a, tail);
    StoreAlign(out + kCount, b, none);
    copy_register(out, in);
    next = t.inputs.DeQue<float>();
    t.inputs.FreeTensor(next);
}

FUNCTION(right_with_plain_numbers, N, N) { copy_register((float*)2048, (float*)uintptr_t(uint32_t(uintptr_t(in)))); }

// ---- Undefined lanes

FUNCTION(tail_is_stored, 50, N) {
    LoadAlign(a, in);  // tail_is_stored
    Add(b, a, a, all);
    StoreAlign(out, b, all);
}

FUNCTION(tail_is_summed, 50, 1) {
    LoadAlign(a, in);  // tail_is_summed
    Reduce<ReduceType::SUM>(b, a, all);
    StoreAlign<float, StoreDist::DIST_FIRST_ELEMENT_B32>(out, b, all);
}

FUNCTION(tail_decides_a_store, 50, N) {
    MaskReg negative;
    Duplicate(b, 0.0f);
    StoreAlign(out, b, all);
    LoadAlign(a, in);  // tail_decides_a_store
    Compare<float, CMPMODE::LT>(negative, a, b, all);
    StoreAlign(out, b, negative);
}

FUNCTION(tail_is_an_index, 50, N) {
    RegTensor<uint32_t> index;
    LoadAlign(index, (uint32_t*)in + 48);  // tail_is_an_index
    MaskReg last = CreateMask<float, MaskPattern::VL2>();
    Not(last, last, all);
    Duplicate(a, 0.0f);
    Scatter(out, a, index, last);
}

FUNCTION(empty_register, N, N) {
    LoadAlign(a, in);
    Add(c, b, a, all);  // empty_register
    StoreAlign(out, c, all);
}

FUNCTION(right_with_an_unused_tail, 50, 50) { copy_register(out, in); }

FUNCTION(right_with_scalar_stores, 50, N) {
    for (int i = 50; i < N; ++i) in[i] = i;
    copy_register(out, in);
    out[0] = 0;
}

KERNEL(right_with_scalar_padding) {
    Tiles t(x, y);
    float* const spare = t.spare();
    DataCopyPad(t.scratch.Get<float>(), t.x, {1, 61 * 4, 0, 0, 0}, {false, 0, 0, 0});
    PipeBarrier<PIPE_ALL>();
    for (int i = 61; i < N; ++i) spare[i] = i;
    copy_register(t.out, t.spare());
    t.finish(N);
}

KERNEL(dumps) {
    Tiles t(x, y);
    __VEC_SCOPE__ {
        REGISTERS;
        LoadAlign(a, t.in + 8);
        asc_dump_reg<float>(a, 5, 3);
        asc_dump<float>(a, 6, 1000);
    }
    t.finish(0);
}

KERNEL(right_without_registers) {
    Tiles t(x, y);
    for (int i = 0; i < N; ++i) t.out[i] = i;
    t.finish(N);
}

// ---- Other pipes

KERNEL(load_before_the_copy) {
    Tiles t(x, y);
    AscendC::DataCopy(t.scratch.Get<float>(), t.x, N);
    __VEC_SCOPE__ {
        REGISTERS;
        LoadAlign(a, t.spare());  // load_before_the_copy
        StoreAlign(t.out, a, all);
    }
    t.finish(N);
}

KERNEL(copy_before_the_store) {
    Tiles t(x, y);
    copy_register(t.out, t.in);
    AscendC::DataCopy(t.y, t.output, N);  // copy_before_the_store
}

KERNEL(copy_before_the_load) {
    Tiles t(x, y);
    copy_register(t.out, t.in);
    PipeBarrier<PIPE_MTE2>();
    AscendC::DataCopy(t.input, t.x, N);  // copy_before_the_load
}

KERNEL(freed_too_soon) {
    Tiles t(x, y);
    t.inputs.FreeTensor(t.input);
    copy_register(t.out, t.in);
    t.inputs.AllocTensor<float>();
    AscendC::DataCopy(t.inputs.AllocTensor<float>(), t.x, N);  // freed_too_soon
}

KERNEL(store_before_the_copy) {
    Tiles t(x, y);
    AscendC::DataCopy(t.scratch.Get<float>(), t.x, N);
    __VEC_SCOPE__ {
        REGISTERS;
        LoadAlign(a, t.in);
        StoreAlign(t.spare(), a, all);  // store_before_the_copy
    }
}

// ---- Barriers

FUNCTION(load_after_store, N, N) {
    LoadAlign(a, in);
    StoreAlign(t.spare(), a, all);
    LocalMemBar<MemType::VEC_LOAD, MemType::VEC_STORE>();
    LoadAlign(b, t.spare());  // load_after_store
    StoreAlign(out, b, all);
}

// Their registers are two variables, even if they have one place on the stack.
__simd_callee__ inline void first_helper(float* out, float* in, MaskReg& all) {
    RegTensor<float> own;
    LoadAlign(own, in);
    StoreAlign(out, own, all);
}
__simd_callee__ inline void second_helper(float* out, float* in, MaskReg& all) {
    RegTensor<float> own;
    LoadAlign(own, in);  // load_after_a_helpers_store
    StoreAlign(out, own, all);
}

FUNCTION(load_after_a_helpers_store, N, N) {
    first_helper(t.spare(), in, all);
    second_helper(out, t.spare(), all);
}

FUNCTION(long_after_a_store, N, N) {
    LoadAlign(a, in);
    StoreAlign(t.spare(), a, all);
    if (t.x.GetValue(0) == 0) LocalMemBar<MemType::VEC_LOAD, MemType::VEC_STORE>();
    for (int i = 0; i < 200; ++i) Duplicate(c, 0.0f);
    LoadAlign(b, t.spare());  // long_after_a_store
    StoreAlign(out, b, all);
}

FUNCTION(store_after_load, N, N) {
    Duplicate(b, 0.0f);
    LoadAlign(a, in);
    StoreAlign(in, b, all);  // store_after_load
    StoreAlign(out, a, all);
}

FUNCTION(store_after_an_older_load, N, N) {
    LoadAlign(a, in);
    LoadAlign(b, in + N);
    StoreAlign(in, b, all);  // store_after_an_older_load
    StoreAlign(out, a, all);
}

FUNCTION(store_after_the_last_turn, kCount, kCount) {
    for (uint16_t i = 0; i < 4; ++i) {
        LoadAlign(a, in + i * N);
        StoreAlign(t.spare(), a, all);  // store_after_the_last_turn
        LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
        LoadAlign(b, t.spare());
        StoreAlign(out + i * N, b, all);
    }
}

// The second barrier holds the next turn back until `b` is stored, and so until it is loaded.
FUNCTION(right_after_the_last_turn, kCount, kCount) {
    for (uint16_t i = 0; i < 4; ++i) {
        LoadAlign(a, in + i * N);
        StoreAlign(t.spare(), a, all);
        LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
        LoadAlign(b, t.spare());
        StoreAlign(out + i * N, b, all);
        LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
    }
}

FUNCTION(right_after_two_loads, kCount, N) {
    LoadAlign(a, in);
    StoreAlign(out, a, all);
    LoadAlign(a, in + N);
    LoadAlign(b, in + 2 * N);
    Add(c, a, b, all);
    StoreAlign(in, c, all);
    StoreAlign(in + N, c, all);
}

FUNCTION(equal_indices, N, 1) {
    RegTensor<uint32_t> index;
    Duplicate(index, 0);
    LoadAlign(a, in);
    Scatter(out, a, index, all);  // equal_indices
}

FUNCTION(store_after_store, N, N) {
    Duplicate(b, -1.0f);
    StoreAlign(out, b, all);
    LoadAlign(a, in);
    StoreAlign(out, a, all);  // store_after_store
}

FUNCTION(right_with_barriers, N, N) {
    Duplicate(c, -1.0f);
    StoreAlign(out, c, all);
    LoadAlign(a, in);
    StoreAlign(t.spare(), a, all);
    LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
    LoadAlign(b, t.spare());
    LocalMemBar<MemType::VEC_LOAD, MemType::VEC_STORE>();
    StoreAlign(t.spare(), c, all);
    LocalMemBar<MemType::VEC_STORE, MemType::VEC_STORE>();
    StoreAlign(out, b, all);
}

FUNCTION(right_through_one_register, N, N) {
    LoadAlign(a, in);
    StoreAlign(t.spare(), a, all);
    LoadAlign(a, t.spare());
    StoreAlign(out, a, all);
}

// Each load also takes the rows after its own, and the last ones take what was just stored.
FUNCTION(right_in_place, N, N) {
    MaskReg row = CreateMask<float, MaskPattern::VL16>();
    for (int first = N - 16; first >= 0; first -= 16) {
        LoadAlign(a, in + first);
        Adds(b, a, 0.0f, row);
        StoreAlign(in + first, b, row);
        StoreAlign(out + first, b, row);
    }
}

// ---- Unaligned access

FUNCTION(no_post, N, 13) {
    LoadAlign(a, in);
    StoreUnAlign(out, a, u, 13);  // no_post
}

// With the checks off, the tests see what the chip would leave.
KERNEL(no_post_over_old_values) {
    Tiles t(x, y);
    copy_register(t.out, t.in + N);
    __VEC_SCOPE__ {
        REGISTERS;
        LoadAlign(a, t.in);
        StoreUnAlign(t.out, a, u, 13);  // no_post_over_old_values
    }
    t.finish(16);
}

FUNCTION(no_post_between_rows, N, N) {
    LoadAlign(a, in);
    StoreAlign(out, a, all);
    float *first = out + 8, *second = out + 19;
    StoreUnAlign(first, a, u, 8);
    StoreUnAlign(first = out + 56, a, u, 2);
    StoreUnAlign(second, a, u, 8);  // no_post_between_rows
    StoreUnAlignPost(second, u, 0);
}

FUNCTION(no_pre, kCount, N) {
    LoadUnAlign(a, u, in + 3);  // no_pre
    StoreAlign(out, a, all);
}

FUNCTION(no_pre_after_a_jump, kCount, N) {
    LoadUnAlignPre(u, in += 3);
    for (int i = 0; i < 2; ++i) LoadUnAlign(a, u, in, 2 * N);  // no_pre_after_a_jump
    StoreAlign(out, a, all);
}

FUNCTION(no_squeeze, N, N) {
    LoadAlign(a, in);
    StoreUnAlign(out, a, u);  // no_squeeze
}

// Keeps every third element of two registers, and stores how many bytes that is after them.
KERNEL(squeezed) {
    Tiles t(x, y);
    __VEC_SCOPE__ {
        REGISTERS;
        Reg::ClearSpr<SpecialPurposeReg::AR>();
        MaskReg thirds = CreateMask<float, MaskPattern::M3>();
        for (uint16_t i = 0; i < 2; ++i) {
            LoadAlign(a, t.in + i * N);
            Squeeze<float, Reg::GatherMaskMode::STORE_REG>(b, a, thirds);
            StoreUnAlign(t.out, b, u);
        }
        StoreUnAlignPost(t.out, u);
    }
    t.output.SetValue(44, GetSpr<SpecialPurposeReg::AR>());
    AscendC::ClearSpr<SpecialPurposeReg::AR>();
    t.output.SetValue(45, Reg::GetSpr<SpecialPurposeReg::AR>());
    t.finish(46);
}
