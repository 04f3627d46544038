// The device compiler's built-in functions for registers, flags and copies. They take pointers in place of tensors.
#pragma once

#include "control.h"
#include "copy.h"
#include "cross_core.h"
#include "cube.h"
#include "fixpipe.h"
#include "global.h"
#include "helpers.h"
#include "load.h"
#include "vector_forms.h"

namespace mhclab {

// A pointer has no buffer, so the tensor may reach all of its memory.
template <class T, class Pointee>
AscendC::LocalTensor<T> local_at(const Pointee* pointer, Site site, Memory memory = Memory::UB) {
    return AscendC::LocalTensor<T>(exposed_at({"an intrinsic", site}, reinterpret_cast<uintptr_t>(pointer), memory));
}

template <class T, class Pointee>
AscendC::GlobalTensor<T> global_tensor_at(const Pointee* pointer) {
    AscendC::GlobalTensor<T> tensor;
    tensor.at = global_at(pointer);
    return tensor;
}

}  // namespace mhclab

#define __bf16 bfloat16_t
using float16_t = half;
using float32_t = float;
enum : uint8_t { UFMode0, UFMode2 = 2, UFMode3 };  // the unit flag's

// A hint for the instruction cache, which the sim does not model.
#define PRELOAD(lines) ::AscendC::ICachePreLoad(lines)

// ---- Registers and flags

constexpr uint64_t get_imm(uint64_t value) { return value; }
constexpr uint64_t sbitset0(uint64_t word, int bit) { return word & ~(uint64_t(1) << bit); }
constexpr uint64_t sbitset1(uint64_t word, int bit) { return word | uint64_t(1) << bit; }
inline int64_t clz(uint64_t value) { return AscendC::CountLeadingZero(value); }
inline uint64_t get_ctrl() { return mhclab::settings().control; }
inline void set_ctrl(uint64_t word) { mhclab::settings().control = word; }

inline void set_mask_norm() { AscendC::SetMaskNorm(); }
inline void set_mask_count() { AscendC::SetMaskCount(); }
inline void set_vector_mask(uint64_t high, uint64_t low) { AscendC::SetVectorMask<half>(high, low); }

inline void set_atomic_none() { AscendC::SetAtomicNone(); }
inline void set_atomic_add() { mhclab::settings().atomic = mhclab::Atomic::Add; }
inline void set_atomic_max() { mhclab::settings().atomic = mhclab::Atomic::Max; }
inline void set_atomic_min() { mhclab::settings().atomic = mhclab::Atomic::Min; }
inline void set_atomic_f32() { AscendC::SetAtomicType<float>(); }
inline void set_atomic_f16() { AscendC::SetAtomicType<half>(); }
inline void set_atomic_bf16() { AscendC::SetAtomicType<bfloat16_t>(); }
inline void set_atomic_s32() { AscendC::SetAtomicType<int32_t>(); }
inline void set_atomic_s16() { AscendC::SetAtomicType<int16_t>(); }
inline void set_atomic_s8() { AscendC::SetAtomicType<int8_t>(); }

inline void set_padding(uint64_t bits) { AscendC::SetLoadDataPaddingValue(bits); }
inline void set_mov_pad_val(uint64_t bits) { AscendC::SetPadValue(bits); }
inline void set_nd_para(uint64_t word) { AscendC::SetFixpipeNz2ndFlag(word, word >> 16, word >> 32); }
inline void set_quant_pre(uint64_t scale) { AscendC::SetFixpipePreQuantFlag(scale); }
// From bit 8 on, the word holds the address of the scales in units of 128 bytes.
inline void set_fpc(uint64_t word, MHCLAB_SITE) {
    const auto scales = mhclab::exposed_at({"set_fpc", site}, uint32_t(word >> 8 << 7), mhclab::Memory::FixpipeBuffer);
    AscendC::SetFixPipeConfig(AscendC::LocalTensor<uint64_t>(scales), word >> 63);
}

inline void dcci(const volatile void*, uint64_t /* lines */, uint64_t /* memory */ = 0) {
    mhclab::settings().polls = true;
}
inline void trap(MHCLAB_SITE) { mhclab::fail({"trap", site}, "the kernel stopped itself"); }

// ---- Copies. The third parameter is a stream id, which the chip ignores.

#define MHCLAB_BURSTS uint8_t, uint32_t count, uint32_t length, uint32_t source_gap, uint32_t target_gap
#define MHCLAB_COPY(to, from) \
    AscendC::DataCopy(to, from, AscendC::DataCopyParams(count, length, source_gap, target_gap), site)
#define MHCLAB_LOCAL(T, pointer, memory) mhclab::local_at<T>(pointer, site, mhclab::Memory::memory)
#define MHCLAB_GLOBAL(T, pointer) mhclab::global_tensor_at<T>(pointer)

inline void copy_gm_to_ubuf(void* target, const void* source, MHCLAB_BURSTS, MHCLAB_SITE) {
    MHCLAB_COPY(MHCLAB_LOCAL(uint8_t, target, UB), MHCLAB_GLOBAL(uint8_t, source));
}
inline void copy_ubuf_to_gm(void* target, const void* source, MHCLAB_BURSTS, MHCLAB_SITE) {
    MHCLAB_COPY(MHCLAB_GLOBAL(uint8_t, target), MHCLAB_LOCAL(uint8_t, source, UB));
}
inline void copy_ubuf_to_ubuf(void* target, const void* source, MHCLAB_BURSTS, MHCLAB_SITE) {
    MHCLAB_COPY(MHCLAB_LOCAL(uint8_t, target, UB), MHCLAB_LOCAL(uint8_t, source, UB));
}
inline void copy_gm_to_cbuf(void* target, const void* source, MHCLAB_BURSTS, pad_t, MHCLAB_SITE) {
    MHCLAB_COPY(MHCLAB_LOCAL(uint8_t, target, L1), MHCLAB_GLOBAL(uint8_t, source));
}
inline void copy_cbuf_to_gm(void* target, const void* source, MHCLAB_BURSTS, MHCLAB_SITE) {
    MHCLAB_COPY(MHCLAB_GLOBAL(uint8_t, target), MHCLAB_LOCAL(uint8_t, source, L1));
}
inline void copy_cbuf_to_fbuf(void* target, const void* source, uint32_t count, uint32_t length, uint32_t source_gap,
                              uint32_t target_gap, MHCLAB_SITE) {
    MHCLAB_COPY(MHCLAB_LOCAL(uint8_t, target, FixpipeBuffer), MHCLAB_LOCAL(uint8_t, source, L1));
}

#define MHCLAB_SIZED_COPIES(bits, nd2nz_suffix)                                                                 \
    inline void copy_gm_to_ubuf_align_b##bits(void* target, const void* source, uint8_t, uint32_t count,        \
                                              uint32_t bytes, uint8_t left, uint8_t right, uint32_t source_gap, \
                                              uint32_t target_gap, MHCLAB_SITE) {                               \
        AscendC::DataCopyPad(MHCLAB_LOCAL(uint##bits##_t, target, UB), MHCLAB_GLOBAL(uint##bits##_t, source),   \
                             AscendC::DataCopyExtParams(count, bytes, source_gap, target_gap, 0),               \
                             {false, left, right, 0}, site);                                                    \
    }                                                                                                           \
    inline void copy_ubuf_to_gm_align_b##bits(void* target, const void* source, uint8_t, uint32_t count,        \
                                              uint32_t bytes, uint8_t, uint8_t, uint32_t source_gap,            \
                                              uint32_t target_gap, MHCLAB_SITE) {                               \
        AscendC::DataCopyPad(MHCLAB_GLOBAL(uint##bits##_t, target), MHCLAB_LOCAL(uint##bits##_t, source, UB),   \
                             AscendC::DataCopyExtParams(count, bytes, source_gap, target_gap, 0), site);        \
    }                                                                                                           \
    inline void copy_gm_to_cbuf_multi_nd2nz_##nd2nz_suffix(                                                     \
        void* target, const void* source, uint8_t, uint32_t matrices, uint32_t rows, uint32_t cols,             \
        uint32_t source_matrix, uint32_t source_row, uint32_t target_block, uint32_t target_row,                \
        uint32_t target_matrix, MHCLAB_SITE) {                                                                  \
        AscendC::DataCopy(MHCLAB_LOCAL(uint##bits##_t, target, L1), MHCLAB_GLOBAL(uint##bits##_t, source),      \
                          AscendC::Nd2NzParams(matrices, rows, cols, source_matrix, source_row, target_block,   \
                                               target_row, target_matrix),                                      \
                          site);                                                                                \
    }
MHCLAB_SIZED_COPIES(8, b8)
MHCLAB_SIZED_COPIES(16, b16)
MHCLAB_SIZED_COPIES(32, b32s)

// ---- The cube

// The vendor also has `inc` and `dec` as global names, but kernels define their own.
enum class addr_cal_mode_t : uint8_t { inc, dec };

#if __NPU_ARCH__ == 3510
#define MHCLAB_LOADS(name, memory)                                                                                     \
    template <class T>                                                                                                 \
    void name(T* target, const void* source, uint16_t m_start, uint16_t k_start, uint8_t m_step, uint8_t k_step,       \
              int16_t source_stride, uint16_t target_stride, bool transpose, MHCLAB_SITE) {                            \
        const AscendC::LoadData2DParamsV2 p(m_start, k_start, m_step, k_step, source_stride, target_stride, transpose, \
                                            0);                                                                        \
        AscendC::LoadData(MHCLAB_LOCAL(T, target, memory), MHCLAB_LOCAL(T, source, L1), p, site);                      \
    }                                                                                                                  \
    template <class... Arguments>                                                                                      \
    void name##_mx(Arguments...) {                                                                                     \
        static_assert(!sizeof...(Arguments), #name "_mx: mhclab does not support MX types and their matmuls");         \
    }                                                                                                                  \
    template <class... Arguments>                                                                                      \
    void name##_s4(Arguments... arguments) {                                                                           \
        name##_mx(arguments...);                                                                                       \
    }
#else
#define MHCLAB_LOADS(name, memory)                                                                                    \
    template <class T, class Mode = int>                                                                              \
    void name(T* target, const void* source, uint32_t start, uint32_t repeats, uint32_t source_stride,                \
              uint32_t target_gap, uint8_t, bool transpose, Mode mode = {}, MHCLAB_SITE) {                            \
        AscendC::LoadData(                                                                                            \
            MHCLAB_LOCAL(T, target, memory), MHCLAB_LOCAL(T, source, L1),                                             \
            AscendC::LoadData2DParams(start, repeats, source_stride, 0, target_gap, transpose, uint8_t(mode)), site); \
    }                                                                                                                 \
    template <class T, class Mode>                                                                                    \
    void name##_transpose(T* target, const void* source, uint16_t start, uint8_t repeats, uint16_t source_stride,     \
                          uint16_t target_gap, Mode mode, uint16_t part_gap, MHCLAB_SITE) {                           \
        AscendC::LoadDataWithTranspose(MHCLAB_LOCAL(T, target, memory), MHCLAB_LOCAL(T, source, L1),                  \
                                       {start, repeats, source_stride, target_gap, part_gap, uint8_t(mode)}, site);   \
    }
#endif
MHCLAB_LOADS(load_cbuf_to_ca, L0A)
MHCLAB_LOADS(load_cbuf_to_cb, L0B)

template <class Sum, class T>
void mad(Sum* c, const T* a, const T* b, uint16_t m, uint16_t k, uint16_t n, uint8_t unit_flag, bool option,
         bool from_table, bool from_zero, MHCLAB_SITE) {
    AscendC::MmadParams p(m, n, k, unit_flag, from_table, from_zero);
    (mhclab::kCompiledFor.l0a_holds_nz ? p.disableGemv : p.kDirectionAlign) = option;
    AscendC::Mmad(MHCLAB_LOCAL(Sum, c, L0C), MHCLAB_LOCAL(T, a, L0A), MHCLAB_LOCAL(T, b, L0B), p, site);
}

template <class T, class Sum>
void copy_matrix_cc_to_gm(T* target, const Sum* source, uint8_t, uint16_t cols, uint16_t rows, uint32_t target_stride,
                          uint16_t source_stride, uint8_t unit_flag, uint64_t mode, uint8_t relu, bool split,
                          bool row_major, MHCLAB_SITE) {
    AscendC::DataCopyCO12DstParams p(cols, rows, target_stride, source_stride, QuantMode_t(mode), relu, split,
                                     row_major);
    p.unitFlag = unit_flag;
    AscendC::DataCopy(MHCLAB_GLOBAL(T, target), MHCLAB_LOCAL(Sum, source, L0C), p, site);
}

#undef MHCLAB_LOADS
#undef MHCLAB_SIZED_COPIES
#undef MHCLAB_GLOBAL
#undef MHCLAB_LOCAL
#undef MHCLAB_COPY
#undef MHCLAB_BURSTS
