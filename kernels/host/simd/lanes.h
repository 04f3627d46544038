// Eight elements in registers, widened to 32 bits. MHCLAB_ISA names the instruction set that is being built.
// These files call no library template: the linker could keep its AVX2 copy, and run it on a host without AVX2.
#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#define bfloat16_t arm_bfloat16_t  // AscendC has the name too
#include <arm_neon.h>
#undef bfloat16_t
#endif

#include "routines.h"

namespace mhclab::simd::MHCLAB_ISA {

constexpr int kLanes = 8;
using Reals = float __attribute__((vector_size(32)));
using Wholes = int32_t __attribute__((vector_size(32)));
using Words = uint32_t __attribute__((vector_size(32)));
using Shorts = int16_t __attribute__((vector_size(16)));
using HalfWords = uint16_t __attribute__((vector_size(16)));

template <class V>
inline V read(const void* from) {
    V value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
}

template <class V>
inline void write(void* to, V value) {
    __builtin_memcpy(to, &value, sizeof value);
}

inline Words widen(const void* from) {
#ifdef __AVX2__
    return Words(_mm256_cvtepu16_epi32(read<__m128i>(from)));
#else
    return __builtin_convertvector(read<HalfWords>(from), Words);
#endif
}

// The words must be below 2^16.
inline HalfWords pack(Words words) {
#ifdef __AVX2__
    return HalfWords(
        _mm_packus_epi32(_mm256_castsi256_si128(__m256i(words)), _mm256_extracti128_si256(__m256i(words), 1)));
#else
    return __builtin_convertvector(words, HalfWords);
#endif
}

template <class T>
inline auto load(const void* from) {
    if constexpr (one_of<T, float>) {
        return read<Reals>(from);
    } else if constexpr (one_of<T, int32_t>) {
        return read<Wholes>(from);
    } else if constexpr (one_of<T, int16_t>) {
        return __builtin_convertvector(read<Shorts>(from), Wholes);
    } else if constexpr (one_of<T, bfloat16_t>) {
        return Reals(widen(from) << 16);
    } else {
#if defined(__F16C__)
        return Reals(_mm256_cvtph_ps(read<__m128i>(from)));
#elif defined(__aarch64__)
        const float16x8_t halves = read<float16x8_t>(from);
        const float32x4_t parts[2] = {vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)};
        return read<Reals>(parts);
#else
        Reals values;
        for (int lane = 0; lane < kLanes; ++lane) values[lane] = HalfFormat::widen(read<HalfWords>(from)[lane]);
        return values;
#endif
    }
}

// The bfloat16 nearest to each float, unless that is NaN.
inline Words rounded_to_brain(Words bits) { return (bits + 0x7fff + (bits >> 16 & 1)) >> 16; }

template <class T, class V>
inline void store(void* to, V values) {
    if constexpr (sizeof(T) == 4) {
        write(to, values);
    } else if constexpr (one_of<T, int16_t>) {
        write(to, __builtin_convertvector(values, Shorts));
    } else if constexpr (one_of<T, bfloat16_t>) {
        const Words bits = Words(values);
        write(to, pack((rounded_to_brain(bits) & Words(values == values)) | (Words(values != values) >> 17)));
    } else {
#if defined(__F16C__)
        write(to, _mm256_cvtps_ph(__m256(values), _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
        const auto* parts = reinterpret_cast<const uint8_t*>(&values);
        write(to, vcvt_high_f16_f32(vcvt_f16_f32(read<float32x4_t>(parts)), read<float32x4_t>(parts + 16)));
#else
        HalfWords halves;
        for (int lane = 0; lane < kLanes; ++lane) halves[lane] = HalfFormat::narrow(values[lane]);
        write(to, halves);
#endif
    }
}

Elementwise elementwise(Op, Type);
Elementwise cast(Type target, Type source, Rounding);
void run_steps(const Step*, size_t count, int64_t elements);
void transpose_fractal(uint8_t* target, const uint8_t* source);
void multiply(float* c, const uint8_t* a, const uint8_t* b, const Product&);
void add_float_strip(const Strip<float>&);
void add_integer_strip(const Strip<uint32_t>&);
void fixpipe(uint8_t* target, const uint8_t* source, const FixpipeShape&);
void fold(Op, Type, Group, uint8_t* target, const uint8_t* source, int64_t repeats);

}  // namespace mhclab::simd::MHCLAB_ISA
