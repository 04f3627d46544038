// For tests only: ACL's calls, each holding its caller to the rules of the vendor's documentation.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "machine.h"

using namespace stand_in;

namespace {

// It is never installed, and even where it is found it admits to no card unless a test has asked for it.
void require_test() {
    if (!std::getenv("MHCLAB_STAND_IN_ACL")) throw Failure{ACL_ERROR_FAILURE, "this is mhclab's stand-in, not ACL"};
}

bool on_card(const void* start, size_t bytes) {
    const char* first = static_cast<const char*>(start);
    return std::any_of(card().memory.begin(), card().memory.end(), [&](const auto& allocation) {
        return allocation.first <= first && first + bytes <= allocation.first + allocation.second;
    });
}

bool card_is_idle() {
    return std::all_of(machine.streams.begin(), machine.streams.end(),
                       [](const Stream* stream) { return stream->card != current || stream->kernels.empty(); });
}

Event& event_of(aclrtEvent handle) {
    require(machine.events.count(static_cast<Event*>(handle)), "the event must exist");
    return *static_cast<Event*>(handle);
}

void destroy(Stream& stream) {
    machine.streams.erase(&stream);
    delete &stream;
}

}  // namespace

aclError aclInit(const char*) {
    return call(__func__, [] {
        require_test();
        if (std::exchange(machine.initialised, true)) throw Failure{ACL_ERROR_REPEAT_INITIALIZE, "initialised"};
    });
}

aclError aclFinalize() {
    return call(__func__, [] { require(std::exchange(machine.initialised, false), "aclInit must come first"); });
}

const char* aclGetRecentErrMsg() {
    static thread_local std::string message;
    return (message = std::exchange(last_failure.message, "")).empty() ? nullptr : message.c_str();
}

aclError aclrtGetLastError(aclrtLastErrLevel) { return std::exchange(last_failure.code, ACL_SUCCESS); }

const char* aclrtGetSocName() {
    if (call(__func__, [] {}) != ACL_SUCCESS) return nullptr;
    return card_arch() == 3510 ? "StandIn950" : "StandIn910B";
}

aclError aclrtGetDeviceCount(uint32_t* count) {
    return call(__func__, [&] {
        require_test();
        *count = machine.settings["cards"];
    });
}

aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr attribute, int64_t* value) {
    const int per_cube_core = attribute == ACL_DEV_ATTR_VECTOR_CORE_NUM ? 2 : 1;
    return call(__func__, [&] { *value = per_cube_core * machine.settings["cube_cores"]; });
}

aclError aclrtSetDevice(int32_t index) {
    return call(__func__, [&] {
        require(machine.initialised && index >= 0 && index < machine.settings["cards"], "the card must exist");
        current = &machine.cards[index];
        ++current->references;
    });
}

aclError aclrtResetDevice(int32_t index) {
    return call(__func__, [&] { require(machine.cards[index].references-- > 0, "aclrtSetDevice must come first"); });
}

aclError aclrtGetDeviceSatMode(aclrtFloatOverflowMode* mode) {
    return call(__func__, [&] { *mode = card().overflow; });
}

aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode) {
    return call(__func__, [&] { card().overflow = mode; });
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
    return call(__func__, [&] {
        if (!current || !current->references) throw Failure{kNoContext, "the context is null"};
        *context = current;
    });
}

aclError aclrtSetCurrentContext(aclrtContext context) {
    return call(__func__, [&] {
        require(context && static_cast<Card*>(context)->references, "the context must be live");
        current = static_cast<Card*>(context);
    });
}

aclError aclrtCreateStream(aclrtStream* stream) {
    return call(__func__, [&] {
        require(card().overflow == ACL_RT_OVERFLOW_MODE_INFNAN, "the host runtime does not saturate");
        *stream = *machine.streams.insert(new Stream{&card(), 0, {}, {}}).first;
    });
}

aclError aclrtDestroyStream(aclrtStream stream) {
    return call(__func__, [&] {
        require(stream_of(stream).kernels.empty(), "the stream must be synchronised first");
        destroy(stream_of(stream));
    });
}

aclError aclrtDestroyStreamForce(aclrtStream stream) {
    return call(__func__, [&] { destroy(stream_of(stream)); });
}

aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus* status) {
    return call(__func__, [&] {
        *status = now_us() < stream_of(stream).idle_from_us ? ACL_STREAM_STATUS_NOT_READY : ACL_STREAM_STATUS_COMPLETE;
        if (*status == ACL_STREAM_STATUS_NOT_READY) {  // not counted, so that a session always makes the same calls
            --machine.settings["calls"];
            ++machine.settings["busy_queries"];
        }
    });
}

aclError aclrtSynchronizeStream(aclrtStream handle) {
    const aclError code = call(__func__, [&] {
        Stream& stream = stream_of(handle);
        sleep_us(stream.idle_from_us - now_us());
        for (Event* event : std::exchange(stream.events, {})) event->settled = true;
        run_kernels(stream);
    });
    if (code == ACL_ERROR_FAILURE) {  // like a real fault, it ends the stream's work
        static_cast<Stream*>(handle)->kernels.clear();
        static_cast<Stream*>(handle)->events.clear();
    }
    return code;
}

aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flags) {
    return call(__func__, [&] {
        require(card().references && flags & ACL_EVENT_TIME_LINE, "only a timeline event keeps time");
        *event = *machine.events.insert(new Event).first;
    });
}

aclError aclrtDestroyEvent(aclrtEvent event) {
    return call(__func__, [&] { delete machine.events.extract(&event_of(event)).value(); });
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream handle) {
    return call(__func__, [&] {
        Stream& stream = stream_of(handle);
        stream.idle_from_us = std::max(stream.idle_from_us, now_us());
        event_of(event) = {stream.idle_from_us, false};
        stream.events.push_back(&event_of(event));
    });
}

aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent first, aclrtEvent last) {
    return call(__func__, [&] {
        require(event_of(first).settled && event_of(last).settled, "the stream must be synchronised first");
        *milliseconds = (event_of(last).at_us - event_of(first).at_us) / 1000;
    });
}

aclError aclrtMalloc(void** address, size_t bytes, aclrtMemMallocPolicy) {
    return call(__func__, [&] {
        require(bytes > 0, "the size may not be 0");
        double used = bytes;
        for (const auto& allocation : card().memory) used += allocation.second;
        if (used > machine.settings["memory_bytes"]) throw Failure{kOutOfMemory, "out of memory"};
        *address = std::memset(std::aligned_alloc(64, (bytes / 64 + 1) * 64), 0xa5, bytes);
        card().memory[static_cast<char*>(*address)] = bytes;
    });
}

aclError aclrtFree(void* address) {
    return call(__func__, [&] {
        require(card_is_idle(), "aclrtFree does not wait for kernels");
        require(card().memory.erase(static_cast<char*>(address)), "the address must be from aclrtMalloc");
        std::free(address);
    });
}

aclError aclrtMemset(void* address, size_t capacity, int32_t value, size_t bytes) {
    return call(__func__, [&] {
        require(bytes <= capacity && on_card(address, capacity), "the range must be allocated");
        std::memset(address, value, bytes);
    });
}

aclError aclrtMemcpy(void* to, size_t capacity, const void* from, size_t bytes, aclrtMemcpyKind kind) {
    return call(__func__, [&] {
        const bool upload = kind == ACL_MEMCPY_HOST_TO_DEVICE;
        require(card_is_idle(), "aclrtMemcpy does not wait for kernels");
        require(bytes <= capacity && on_card(upload ? to : from, bytes), "the range must be allocated");
        machine.settings["uploads"] += upload;
        std::memcpy(to, from, bytes);
    });
}
