#include "memory_system.h"

#include <cstdlib>

namespace mhclab::timing {
namespace {

constexpr int64_t kPageBytes = 4096;
constexpr int64_t kSectorBytes = 32, kSectors = kLineBytes / kSectorBytes;

// A request covers a power of two of sectors, starts at a multiple of its size, and stays inside one line.
// This many cover the sectors [from, to) of a line.
constexpr auto kRequests = [] {
    std::array<std::array<uint8_t, kSectors + 1>, kSectors> table{};
    for (int from = 0; from < kSectors; ++from) {
        for (int to = from; to <= kSectors; ++to) {
            for (int at = from; at < to; ++table[from][to]) {
                int size = kSectors;
                while (at % size || at + size > to) size /= 2;
                at += size;
            }
        }
    }
    return table;
}();

void add_rows(MemorySystem::Service& service, uint64_t address, uint64_t bytes, int64_t rows) {
    const uint64_t from = address % kLineBytes / kSectorBytes;
    const uint64_t to = (address % kLineBytes + bytes + kSectorBytes - 1) / kSectorBytes;
    const int64_t lines = (to + kSectors - 1) / kSectors;
    const int64_t requests =
        lines == 1 ? kRequests[from][to] : kRequests[from][kSectors] + to / kSectors - 1 + kRequests[0][to % kSectors];
    service.lines += rows * lines;
    service.requests += rows * requests;
    if (address % kSectorBytes) service.misaligned_lines += rows * lines;
}

}  // namespace

// HBM reads and writes at one rate, but loses time when its bus turns round. It must, for each line that goes against
// the recent run of traffic.
double MemorySystem::turns(int64_t bytes_in, int64_t bytes_out) {
    constexpr int64_t kRecentBytes = 1 << 20;
    const int64_t balance = recent_balance + bytes_in - bytes_out;
    const int64_t cancelled = (std::abs(recent_balance) + bytes_in + bytes_out - std::abs(balance)) / 2;
    recent_balance = std::clamp(balance, -kRecentBytes, kRecentBytes);
    return double(cancelled) / kLineBytes;
}

MemorySystem::Service MemorySystem::serve(Transfer t, int core, double start) {
    const int64_t bytes = t.rows * t.bytes;
    if (t.pitch == t.bytes && !t.by_rows) t.rows = 1, t.bytes = bytes;
    (t.write ? written_bytes : read_bytes) += bytes;

    // Rows start at the same place in their line again after 2^shift of them.
    Service service;
    const int shift = __builtin_ctzll(kLineBytes) - __builtin_ctzll(t.pitch | kLineBytes);
    const int64_t period = int64_t(1) << shift;
    for (int64_t row = 0; row < std::min(period, t.rows); ++row) {
        add_rows(service, t.address + row * t.pitch, t.bytes, (t.rows - row + period - 1) >> shift);
    }

    // Cores that read one address together queue up at its bank, and none gets the data before the first has it.
    const double alone = std::max(bytes / p.l2_bytes_per_cycle, service.requests * p.l2_request_cycles) * l2_cycle_ns;
    InFlight& last = in_flight[uint64_t(t.address) * 0x9e3779b97f4a7c15 >> 56];
    const bool together = !t.write && last.address == t.address && last.core != core &&
                          start < last.end + p.l2_latency_ns && last.start < start + alone + p.l2_latency_ns;
    const int ahead = together ? std::min(last.ahead + 1, 2 * cube_cores) : 0;
    const double queueing = ahead * service.requests * p.l2_conflict_cycles * l2_cycle_ns;
    service.served = (t.write ? l2_writes : l2_reads).book(start, alone + queueing);
    if (together) service.arrived = last.end;

    if (cache) {
        const auto [fetched, written_back] = cache->access(t);
        // What bypasses L2 moves only the bytes asked for, not whole lines.
        const int64_t most = t.bypass_l2 ? bytes : INT64_MAX;
        const int64_t in = std::min(fetched * kLineBytes, most), out = std::min(written_back * kLineBytes, most);
        if (in + out) {
            double& delayed = t.write ? service.served : service.arrived;
            delayed = std::max(delayed, hbm.book(start, (in + out) / p.hbm_gbps + turns(in, out) * p.hbm_turn_ns));
        }
        service.missed_bytes = in;
        const double pages = t.rows * std::max<double>(t.bytes, std::min(t.pitch, kPageBytes)) / kPageBytes;
        service.missed_pages = pages * fetched / service.lines;
        hbm_read_bytes += in;
        hbm_written_bytes += out;
    }
    *(latest = &last) = {t.address, core, ahead, start, service.served};
    return service;
}

}  // namespace mhclab::timing
