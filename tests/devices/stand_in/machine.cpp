// For tests only: how the stand-in's kernels run, and the handles by which tests steer it.
#include "machine.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/job.h"

namespace stand_in {
namespace {

constexpr double kRoundUs = 0.15, kTileBytes = 65536;

enum Role { kTimed, kKeepBusy, kEvict };

Role role_of(const Kernel& kernel) {
    return std::strstr(kernel.name, "keep_busy") ? kKeepBusy : std::strstr(kernel.name, "evict_l2") ? kEvict : kTimed;
}

double duration_us(const Kernel& kernel, Card& card) {
    const std::string launch = kernel.name + std::to_string(kernel.last_integer);
    if (role_of(kernel) == kKeepBusy) return kRoundUs * kernel.last_integer;
    if (role_of(kernel) == kEvict) {
        if (kernel.last_integer * kTileBytes > machine.settings["l2_bytes"]) card.in_l2.clear();
        return 40;
    }
    return machine.settings[std::exchange(card.in_l2, launch) == launch ? "warm_us" : "cold_us"];
}

}  // namespace

void note_overlap(const char* file, const char* kind) {
    machine.overlaps.insert(std::string(std::strrchr(file, '/') + 1) + " " + kind + "\n");
}

void enqueue(Kernel kernel) {
    if (!kernel.registered || role_of(kernel) == machine.settings["lost_kernel"]) {
        std::printf("[ERROR] the binary of %s is not registered\n", kernel.name);  // and, like CANN's, it succeeds
        return;
    }
    if (machine.settings["all_mixed"]) kernel.cubes = 1, kernel.vectors = 2;
    double host_us = 0;
    call("launch", [&] {
        require(kernel.arch == card_arch(), "a kernel must be built for the card's architecture");
        Stream& stream = stream_of(kernel.stream);
        Card& card = *stream.card;
        const double slowness = 2 - std::min(1.0, (card.busy_us + 1) / (machine.settings["ramp_us"] + 1));
        const double duration = slowness * duration_us(kernel, card);
        card.busy_us += duration;
        stream.idle_from_us = std::max(stream.idle_from_us, now_us()) + duration;
        if (role_of(kernel) != kKeepBusy || kernel.last_integer < 16) stream.kernels.push_back(kernel);
        host_us =
            machine.settings["launches_block"] ? stream.idle_from_us - now_us() : machine.settings["launch_host_us"];
    });
    sleep_us(host_us);
}

void run_kernels(Stream& stream) {
    const int cubes = machine.settings["cube_cores"];
    const mhclab::Architecture& core = mhclab::architecture_numbered(card_arch());
    const std::array<int64_t, 5> buffers_bytes{core.ub_bytes, 512 << 10, core.l0a_bytes, core.l0b_bytes,
                                               core.l0c_bytes};
    const mhclab::Chip chip{cubes, 2 * cubes, buffers_bytes, 1 << 18, 1800, &core};
    std::vector<mhclab::Buffer> buffers;
    for (const auto& [start, bytes] : stream.card->memory) {
        buffers.push_back({reinterpret_cast<uintptr_t>(start), int64_t(bytes), int(buffers.size()), true, true, 0});
    }
    for (const Kernel& kernel : std::exchange(stream.kernels, {})) {
        mhclab::Job job{kernel.body, kernel.blocks, kernel.cubes, kernel.vectors, chip, buffers};
        job.poll = [] {};
        try {
            mhclab::run(job);
        } catch (const mhclab::KernelError& error) {
            throw Failure{kKernelFault, error.what()};
        }
    }
}

}  // namespace stand_in

using namespace stand_in;

extern "C" {

double* stand_in_setting(const char* name) { return &machine.settings.at(name); }

const char* stand_in_failed_call() { return machine.failed_call.c_str(); }

const char* stand_in_overlaps() {
    static std::string text;
    text.clear();
    for (const std::string& line : machine.overlaps) text += line;
    return text.c_str();
}

int stand_in_allocations() {
    int count = 0;
    for (const Card& card : machine.cards) count += card.memory.size();
    return count;
}

// Everything that was opened and not closed.
int stand_in_resources() {
    int count = stand_in_allocations() + machine.streams.size() + machine.events.size() + machine.initialised;
    for (const Card& card : machine.cards) count += card.references;
    return count;
}

// Ends what is running, as if its time were up.
void stand_in_finish() {
    for (Stream* stream : machine.streams) stream->idle_from_us = 0;
}

void stand_in_reset() {
    for (const Card& card : machine.cards) {
        for (const auto& allocation : card.memory) std::free(allocation.first);
    }
    machine = Machine();
    current = nullptr;
    last_failure = {};
}
}
