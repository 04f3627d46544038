// For tests only: the state behind the stand-in ACL. Kernels run on mhclab's host runtime, but only once their stream
// is synchronised, and they take the time that `settings` gives them, so tests know what a timer must find.
#pragma once

#include <acl/acl.h>

#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "chevrons.h"

namespace stand_in {

constexpr aclError kMisuse = 107000, kNoContext = 107002, kOutOfMemory = 207001, kKernelFault = 507035;

// From the environment, so that a child process has the same kind of card.
inline int card_arch() {
    const char* number = std::getenv("MHCLAB_STAND_IN_ARCH");
    return number ? std::atoi(number) : 2201;
}

inline double now_us() {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline void sleep_us(double time) { std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(time)); }

struct Event {
    double at_us = 0;
    bool settled = false;
};

struct Card {
    int references = 0;
    aclrtFloatOverflowMode overflow = ACL_RT_OVERFLOW_MODE_SATURATION;
    std::map<char*, size_t> memory;
    double busy_us = 0;  // so far; the clock rises with it
    std::string in_l2;   // the launch whose data L2 holds
};

struct Stream {
    Card* card;
    double idle_from_us = 0;
    std::vector<Kernel> kernels;
    std::vector<Event*> events;
};

struct Machine {
    std::map<std::string, double> settings = {
        {"cards", 2},
        {"cube_cores", 4},
        {"memory_bytes", 1 << 28},
        {"l2_bytes", 1 << 18},
        {"warm_us", 10},
        {"cold_us", 25},
        {"launch_host_us", 0},
        {"launches_block", 0},
        {"ramp_us", 0},        // the clock rises from half to full over this much work
        {"failing_call", -1},  // the call that fails, as `calls` counts them
        {"lost_kernel", -1},   // the Role whose launches print a line and do nothing
        {"all_mixed", 0},      // vector kernels start as mixed ones
        // Counters
        {"calls", 0},
        {"misuses", 0},
        {"uploads", 0},
        {"busy_queries", 0},
    };
    bool initialised = false;
    Card cards[8];
    std::set<Stream*> streams;
    std::set<Event*> events;
    std::string failed_call;
    std::set<std::string> overlaps;
};

struct Failure {
    aclError code;
    std::string message;
};

inline Machine machine;
inline std::mutex mutex;
inline thread_local Card* current = nullptr;
inline thread_local Failure last_failure;

// Breaking a rule that ACL's documentation states.
inline void require(bool kept, const char* rule) {
    if (kept) return;
    ++machine.settings["misuses"];
    throw Failure{kMisuse, rule};
}

inline Card& card() {
    require(current && current->references, "the thread needs a current context");
    return *current;
}

inline Stream& stream_of(aclrtStream handle) {
    Stream* stream = static_cast<Stream*>(handle);
    require(machine.streams.count(stream) && stream->card == &card(), "the stream must be in the current context");
    return *stream;
}

// Every ACL call goes through this, so any can be made to fail.
template <class Body>
aclError call(const char* name, Body body) {
    const std::lock_guard lock(mutex);
    try {
        if (machine.settings["calls"]++ == machine.settings["failing_call"]) {
            machine.failed_call = name;
            throw Failure{ACL_ERROR_FAILURE, "made to fail"};
        }
        body();
        return ACL_SUCCESS;
    } catch (const Failure& failure) {
        last_failure = failure;
        return failure.code;
    }
}

void run_kernels(Stream&);

}  // namespace stand_in
