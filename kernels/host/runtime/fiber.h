// A call stack that can be left and resumed, so that one thread can run cores that wait for each other.
#pragma once

#include <csetjmp>
#include <cstddef>

namespace mhclab {

class Fiber {
  public:
    Fiber() = default;
    ~Fiber();
    Fiber(const Fiber&) = delete;

    // `body` starts when the fiber is first switched to. It must leave by `switch_to`, never by returning.
    void prepare(void (*body)(void*), void* argument);
    void switch_to(Fiber& next, bool for_good = false);

  private:
    [[noreturn]] void start();
    static void begin();
    void arrived(void* shadow_stack);

    std::jmp_buf left_at;
    bool started = true;  // a fiber that was never prepared is the thread's own stack
    void (*body)(void*) = nullptr;
    void* argument = nullptr;
    void* mapping = nullptr;
    const void* stack = nullptr;
    size_t stack_bytes = 0;
    Fiber* previous = nullptr;
};

}  // namespace mhclab
