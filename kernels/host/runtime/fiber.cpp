// A new stack is entered through ucontext, and resumed through longjmp, which makes no system call. The hardened
// longjmp takes a jump to another stack for a fault.
#undef _FORTIFY_SOURCE

#include "fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#endif

namespace mhclab {
namespace {

constexpr size_t kGuardBytes = 64 << 10, kMappingBytes = 1 << 20;
thread_local Fiber* entering;

// A stack starts at a multiple of its size, so that the counters of scalar work can tell what lies on it.
void* map_aligned() {
    void* const pages =
        mmap(nullptr, 2 * kMappingBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    const size_t before = -reinterpret_cast<uintptr_t>(pages) % kMappingBytes;
    char* const aligned = static_cast<char*>(pages) + before;
    if (before) munmap(pages, before);
    munmap(aligned + kMappingBytes, kMappingBytes - before);
    return aligned;
}

}  // namespace

Fiber::~Fiber() {
    if (mapping) munmap(mapping, kMappingBytes);
}

void Fiber::prepare(void (*new_body)(void*), void* new_argument) {
    if (!mapping) {
        mapping = map_aligned();
        mprotect(mapping, kGuardBytes, PROT_NONE);
        stack = static_cast<char*>(mapping) + kGuardBytes;
        stack_bytes = kMappingBytes - kGuardBytes;
    }
#ifdef __SANITIZE_ADDRESS__
    __asan_unpoison_memory_region(stack, stack_bytes);
#endif
    body = new_body;
    argument = new_argument;
    started = false;
}

void Fiber::start() {
    started = true;
    // This frame is never left, so a sanitizer's guards on it would stay. Thread-local data must be small: see
    // timing/scalar_work.h.
    static thread_local const auto on_heap = std::make_unique<ucontext_t>();
    ucontext_t& context = *on_heap;
    getcontext(&context);
    context.uc_stack = {const_cast<void*>(stack), 0, stack_bytes};
    context.uc_link = nullptr;
    makecontext(&context, begin, 0);
    setcontext(&context);
    std::abort();
}

void Fiber::begin() {
    Fiber* self = entering;
    self->arrived(nullptr);
    self->body(self->argument);
}

void Fiber::switch_to(Fiber& next, [[maybe_unused]] bool for_good) {
    void* shadow_stack = nullptr;
    entering = &next;
    next.previous = this;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(for_good ? nullptr : &shadow_stack, next.stack, next.stack_bytes);
#endif
    if (!_setjmp(left_at)) next.started ? _longjmp(next.left_at, 1) : next.start();
    arrived(shadow_stack);
}

void Fiber::arrived([[maybe_unused]] void* shadow_stack) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(shadow_stack, &previous->stack, &previous->stack_bytes);
#endif
}

}  // namespace mhclab
