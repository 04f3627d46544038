// The 950's constants, its mutexes, its scalar atomics, and the buffer that the scalar units of a block share.
#pragma once

#include "../../synchronisation.h"
#include "../global.h"
#include "../helpers.h"

#define __ssbuf__  // mhclab/custom/dialect.py turns a number that is cast to such a pointer into an SsbufferAddress

namespace mhclab {

// A kernel's addresses in the SSBuffer count from 0.
struct SsbufferAddress {
    template <class T>
    SsbufferAddress(T* pointer) : address(reinterpret_cast<uintptr_t>(pointer)) {}
    SsbufferAddress(uint64_t offset, MHCLAB_SITE) : address(in_ssbuffer({"a cast to __ssbuf__", site}, offset)) {}
    template <class T>
    explicit operator T*() const {
        return reinterpret_cast<T*>(address);
    }
    uintptr_t address;
};

template <class Pointer>
Pointer ssbuffer_cast(SsbufferAddress address) {
    return Pointer(address);
}

template <class T>
T atomically(const Call& call, ScalarAtomic op, T* address, T value, T expected = {}) {
    return bit_cast<T>(std::conditional_t < sizeof(T) == 4, uint32_t,
                       uint64_t > (update_atomically(call, op, global_at(address), type_of<T>(), bits_of_value(value),
                                                     bits_of_value(expected))));
}

}  // namespace mhclab

namespace AscendC {

constexpr uint32_t VECTOR_REG_WIDTH = mhclab::kCompiledFor.vector_register_bytes;
constexpr uint32_t VECTOR_REG_WIDTH_2XVL = 2 * VECTOR_REG_WIDTH, ONE_BLOCK_SIZE = ONE_BLK_SIZE;
constexpr uint32_t B64_DATA_NUM_PER_REPEAT = 32;
constexpr uint8_t B64_BYTE_SIZE = 8, B8_BYTE_SIZE = 1;

constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }
constexpr uint32_t GetUBSizeInBytes() { return TOTAL_UB_SIZE; }
inline uint32_t GetRuntimeUBSize() { return mhclab::memory_bytes(mhclab::Memory::UB); }
inline void* GetSsbufBaseAddr(MHCLAB_SITE) { return static_cast<void*>(mhclab::SsbufferAddress(0, site)); }

// These mark a place in the vendor's profiler.
template <pipe_t, uint16_t>
void MarkStamp() {}
template <pipe_t>
void MarkStamp(uint16_t) {}

// ---- Mutexes

using MutexID = uint8_t;
constexpr MutexID MAX_MUTEXID = mhclab::kCompiledFor.unreserved_mutex_ids - 1;

struct Mutex {
    template <pipe_t pipe>
    static void Lock(MutexID id, MHCLAB_SITE) {
        static_assert(pipe != PIPE_ALL, "Mutex::Lock takes one pipe, not PIPE_ALL");
        mhclab::lock_mutex({"Mutex::Lock", site}, mhclab::Pipe(pipe), id);
    }
    template <pipe_t pipe>
    static void Unlock(MutexID id, MHCLAB_SITE) {
        mhclab::unlock_mutex({"Mutex::Unlock", site}, mhclab::Pipe(pipe), id);
    }
};

inline MutexID AllocMutexID(MHCLAB_SITE) { return mhclab::take_mutex_id({"AllocMutexID", site}); }
inline void ReleaseMutexID(MutexID id, MHCLAB_SITE) { mhclab::release_mutex_id({"ReleaseMutexID", site}, id); }

// ---- Atomics of the scalar unit. Each gives the value that was there.

#define MHCLAB_SCALAR_ATOMIC(Name, op, ...)                                                 \
    template <class T>                                                                      \
    T Name(T* address, mhclab::Exactly<T> value, MHCLAB_SITE) {                             \
        static_assert(mhclab::one_of<T, __VA_ARGS__>, #Name " takes only " #__VA_ARGS__);   \
        return mhclab::atomically({#Name, site}, mhclab::ScalarAtomic::op, address, value); \
    }
MHCLAB_SCALAR_ATOMIC(AtomicAdd, Add, int32_t, uint32_t, float, int64_t, uint64_t)
MHCLAB_SCALAR_ATOMIC(AtomicMax, Max, int32_t, uint32_t, float, int64_t, uint64_t)
MHCLAB_SCALAR_ATOMIC(AtomicMin, Min, int32_t, uint32_t, float, int64_t, uint64_t)
MHCLAB_SCALAR_ATOMIC(AtomicExch, Exchange, uint32_t, uint64_t)
#undef MHCLAB_SCALAR_ATOMIC

template <class T>
T AtomicCas(T* address, mhclab::Exactly<T> expected, mhclab::Exactly<T> value, MHCLAB_SITE) {
    static_assert(mhclab::one_of<T, uint32_t, uint64_t>, "AtomicCas takes only uint32_t, uint64_t");
    return mhclab::atomically({"AtomicCas", site}, mhclab::ScalarAtomic::ExchangeIfEqual, address, value, expected);
}

}  // namespace AscendC

// The device compiler's forms of Lock and Unlock.
inline void get_buf(pipe_t pipe, uint64_t id, bool /* mode */, MHCLAB_SITE) {
    mhclab::lock_mutex({"get_buf", site}, mhclab::Pipe(pipe), id);
}
inline void rls_buf(pipe_t pipe, uint64_t id, bool /* mode */, MHCLAB_SITE) {
    mhclab::unlock_mutex({"rls_buf", site}, mhclab::Pipe(pipe), id);
}
