#include "card.h"

#include <chrono>
#include <exception>
#include <thread>

// Null where an early CANN 8.0 lacks them.
extern "C" __attribute__((weak)) aclError aclrtGetDeviceSatMode(aclrtFloatOverflowMode* mode);
#pragma weak aclrtGetLastError

#define CHECKED(function, ...) check(function(__VA_ARGS__), #function)

namespace mhclab::acl {
namespace {

void check(aclError code, const char* call) {
    if (code != ACL_SUCCESS) throw AclFailure(code, call);
}

std::string recent_message() {
    const char* message = aclGetRecentErrMsg();
    return message != nullptr && *message != '\0' ? std::string(": ") + message : "";
}

aclError take_last_error() { return &aclrtGetLastError ? aclrtGetLastError(ACL_RT_THREAD_LEVEL) : ACL_SUCCESS; }

// Null if the thread has none, which ACL reports as an error.
aclrtContext current_context() {
    constexpr aclError kNoContext = 107002;  // ACL_ERROR_RT_CONTEXT_NULL
    aclrtContext context = nullptr;
    const aclError code = aclrtGetCurrentContext(&context);
    if (code == kNoContext) {
        recent_message();
        return nullptr;
    }
    check(code, "aclrtGetCurrentContext");
    return context;
}

// Runs every step of a clean-up even if some fail, then reports the first failure.
class CleanUp {
  public:
    template <typename Step>
    void operator()(Step step) {
        try {
            step();
        } catch (const AclFailure&) {
            if (!failure_) failure_ = std::current_exception();
        }
    }
    void report() const {
        if (failure_) std::rethrow_exception(failure_);
    }

  private:
    std::exception_ptr failure_;
};

}  // namespace

AclFailure::AclFailure(aclError code, const std::string& call)
    : std::runtime_error(call + " failed with ACL error " + std::to_string(code) + recent_message()), code(code) {}

bool initialise() {
    const aclError code = aclInit(nullptr);
    if (code == ACL_ERROR_REPEAT_INITIALIZE) return false;
    check(code, "aclInit");
    return true;
}

void finalise() { check(aclFinalize(), "aclFinalize"); }

Card::Current::Current(const Card& card) : previous_(current_context()) {
    if (previous_ == card.context_) {
        previous_ = nullptr;
    } else {
        CHECKED(aclrtSetCurrentContext, card.context_);
    }
}

Card::Current::~Current() noexcept(false) {
    if (previous_ == nullptr) return;
    const aclError code = aclrtSetCurrentContext(previous_);
    if (std::uncaught_exceptions() == 0) check(code, "aclrtSetCurrentContext");
}

// The card's default context is used, which torch_npu shares: a thread that we leave in it can still use torch.
void Card::open(int32_t index) {
    const aclrtContext previous = current_context();
    CleanUp step;
    step([&] {
        CHECKED(aclrtSetDevice, index);
        index_ = index;
        CHECKED(aclrtGetCurrentContext, &context_);
        create_stream();
    });
    if (previous != nullptr) step([&] { CHECKED(aclrtSetCurrentContext, previous); });
    step.report();
}

// A stream keeps the overflow mode that it was created under. ACL's default saturates, where NumPy gives infinity.
void Card::create_stream() {
    aclrtFloatOverflowMode previous = ACL_RT_OVERFLOW_MODE_INFNAN;
    if (&aclrtGetDeviceSatMode) CHECKED(aclrtGetDeviceSatMode, &previous);
    CHECKED(aclrtSetDeviceSatMode, ACL_RT_OVERFLOW_MODE_INFNAN);
    CleanUp step;
    step([&] { CHECKED(aclrtCreateStream, &stream_); });
    step([&] { CHECKED(aclrtSetDeviceSatMode, previous); });
    step.report();
}

void Card::close() {
    if (index_ < 0) return;
    aclrtContext previous = nullptr;
    CleanUp step;
    if (context_ != nullptr) step([&] { previous = current_context(); });
    if (context_ != previous) step([&] { CHECKED(aclrtSetCurrentContext, context_); });
    if (busy_) step([&] { wait(0); });
    if (busy_) {
        // A kernel hangs, and a reset would wait for it. The driver takes everything back when the process ends.
        step([&] { CHECKED(aclrtDestroyStreamForce, stream_); });
    } else {
        deferred_.assign(allocated_.begin(), allocated_.end());
        step([&] { free_deferred(); });
        for (aclrtEvent event : events_) step([&] { CHECKED(aclrtDestroyEvent, event); });
        if (stream_ != nullptr) step([&] { CHECKED(aclrtDestroyStream, stream_); });
        step([&] { CHECKED(aclrtResetDevice, index_); });
    }
    if (previous != nullptr && previous != context_) step([&] { CHECKED(aclrtSetCurrentContext, previous); });
    *this = Card();
    step.report();
}

std::string Card::soc_name() const {
    const char* name = aclrtGetSocName();
    if (name == nullptr) throw AclFailure(ACL_ERROR_FAILURE, "aclrtGetSocName");
    return name;
}

#if MHCLAB_CANN_VERSION >= 805
static int64_t fact(int32_t index, aclrtDevAttr attribute) {
    int64_t value = 0;
    CHECKED(aclrtGetDeviceInfo, static_cast<uint32_t>(index), attribute, &value);
    return value;
}
int64_t Card::cube_cores() const { return fact(index_, ACL_DEV_ATTR_AICORE_CORE_NUM); }
int64_t Card::vector_cores() const { return fact(index_, ACL_DEV_ATTR_VECTOR_CORE_NUM); }
#else
int64_t Card::cube_cores() const { return 0; }
int64_t Card::vector_cores() const { return 0; }
#endif

void* Card::allocate(size_t bytes) {
    void* address = nullptr;
    CHECKED(aclrtMalloc, &address, bytes > 0 ? bytes : 1, ACL_MEM_MALLOC_HUGE_FIRST);
    allocated_.insert(address);
    return address;
}

void Card::free(void* address) {
    deferred_.push_back(address);
    if (!busy_) free_deferred();
}

void Card::free_deferred() {
    std::vector<void*> addresses;
    addresses.swap(deferred_);
    CleanUp step;
    for (void* address : addresses) {
        allocated_.erase(address);
        step([&] { CHECKED(aclrtFree, address); });
    }
    step.report();
}

void Card::zero(void* address, size_t bytes) {
    if (bytes > 0) CHECKED(aclrtMemset, address, bytes, 0, bytes);
}

void Card::copy(void* to, const void* from, size_t bytes, bool to_card) {
    const aclrtMemcpyKind kind = to_card ? ACL_MEMCPY_HOST_TO_DEVICE : ACL_MEMCPY_DEVICE_TO_HOST;
    CHECKED(aclrtMemcpy, to, bytes, from, bytes, kind);
}

// <<<>>> returns nothing, so its failure is read from the thread's last error.
void Card::launch(MhclabLauncher launcher, uint32_t blocks, const MhclabWord* words) {
    take_last_error();
    busy_ = true;
    launcher(blocks, stream_, words);
    check(take_last_error(), "the kernel's launch");
}

void Card::record(size_t event) {
    while (events_.size() <= event) {
        aclrtEvent created = nullptr;  // only the Ex kind may be recorded again and again
        CHECKED(aclrtCreateEventExWithFlag, &created, ACL_EVENT_TIME_LINE | ACL_EVENT_SYNC);
        events_.push_back(created);
    }
    busy_ = true;
    CHECKED(aclrtRecordEvent, events_[event], stream_);
}

// Polls, because a thread inside aclrtSynchronizeStream cannot be interrupted.
bool Card::wait(int32_t milliseconds) {
    using Clock = std::chrono::steady_clock;
    const auto start = Clock::now();
    CleanUp step;
    bool done = true;  // if the query fails, synchronising tells why
    step([&] {
        for (aclrtStreamStatus status;;) {
            CHECKED(aclrtStreamQuery, stream_, &status);
            if (status == ACL_STREAM_STATUS_COMPLETE) return;
            const auto waited = Clock::now() - start;
            if (waited >= std::chrono::milliseconds(milliseconds)) break;
            if (waited > std::chrono::microseconds(200)) std::this_thread::sleep_for(std::chrono::microseconds(50));
        }
        done = false;
    });
    if (!done) return false;
    step([&] { CHECKED(aclrtSynchronizeStream, stream_); });  // reports a kernel's fault, and settles the events
    busy_ = false;
    step([&] { free_deferred(); });
    step.report();
    return true;
}

float Card::milliseconds_between(size_t first_event, size_t last_event) const {
    float milliseconds = 0;
    CHECKED(aclrtEventElapsedTime, &milliseconds, events_.at(first_event), events_.at(last_event));
    return milliseconds;
}

}  // namespace mhclab::acl
