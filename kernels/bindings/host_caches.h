// Cold timings on `cpu`: takes memory out of every cache of every host core.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace mhclab {

inline void evict_from_host_caches(uintptr_t start, int64_t bytes) {
    if (!bytes) return;
#ifdef __x86_64__
    unsigned a, b = 0, c, d;
    const bool overlapped = __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_CLFLUSHOPT;
#endif
    for (uintptr_t line = start & ~uintptr_t(63); line < start + bytes; line += 64) {
#if defined(__x86_64__)
        if (overlapped) {
            asm volatile("clflushopt (%0)" ::"r"(line) : "memory");
        } else {
            asm volatile("clflush (%0)" ::"r"(line) : "memory");
        }
#elif defined(__aarch64__)
        asm volatile("dc civac, %0" ::"r"(line) : "memory");
#else
#error "mhclab runs on x86-64 and aarch64 hosts"
#endif
    }
#ifdef __x86_64__
    asm volatile("mfence" ::: "memory");
#else
    asm volatile("dsb ish" ::: "memory");
#endif
}

}  // namespace mhclab
