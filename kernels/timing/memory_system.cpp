#include "memory_system.h"

#include <cstdlib>

namespace mhclab::timing {
namespace {

constexpr int64_t kPageBytes = 4096;
constexpr double kMomentNs = 1e-6;  // booked to learn how long a queue is
constexpr int64_t kSectorBytes = 64, kSectors = kLineBytes / kSectorBytes;
constexpr int64_t kHalfLineBytes = kLineBytes / 2;  // L2 writes this much without knowing what was there
constexpr int64_t kSegmentBytes = 128, kSectorsInSegment = kSegmentBytes / kSectorBytes;  // L2 moves whole segments

// A request covers a power of two of sectors, starts at a multiple of its size, and stays inside one line. The last one
// of a row is rounded up, as the vendor states. This many cover the sectors [from, to) of a line.
constexpr auto kRequests = [] {
    std::array<std::array<uint8_t, kSectors + 1>, kSectors> table{};
    for (int from = 0; from < kSectors; ++from) {
        for (int to = from; to <= kSectors; ++to) {
            for (int at = from; at < to; ++table[from][to]) {
                int size = kSectors;
                while (at % size) size /= 2;
                at += size;
            }
        }
    }
    return table;
}();

int ragged_ends(uint64_t address, uint64_t bytes) {
    return bool(address % kHalfLineBytes) + bool((address + bytes) % kHalfLineBytes);
}

void add_rows(MemorySystem::Service& service, uint64_t address, uint64_t bytes, int64_t rows) {
    const uint64_t from = address % kLineBytes / kSectorBytes;
    const uint64_t to = (address % kLineBytes + bytes + kSectorBytes - 1) / kSectorBytes;
    const int64_t lines = (to + kSectors - 1) / kSectors;
    const int64_t requests =
        lines == 1 ? kRequests[from][to] : kRequests[from][kSectors] + to / kSectors - 1 + kRequests[0][to % kSectors];
    service.lines += rows * lines;
    service.requests += rows * requests;
    const int64_t fewest_lines = ceil_div(bytes, kLineBytes);
    if (lines > fewest_lines) service.split_requests += rows * (requests - fewest_lines);
    service.segments += rows * (ceil_div(to, kSectorsInSegment) - from / kSectorsInSegment);
    if (address % kBlockBytes) service.misaligned_lines += rows * lines;
    service.partial_lines += rows * std::min<int64_t>(lines, ragged_ends(address, bytes));
}

uint8_t slot_of(uint64_t key) { return key * 0x9e3779b97f4a7c15 >> 56; }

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

// A line serves one core at a time, and takes a while to change from one to the next: for two look-ups if a row ends
// inside a block, and else for one. A transfer's first line stands for all of its lines.
double MemorySystem::take_turn_at_line(const Transfer& t, int core, double start) {
    const int64_t line = t.address / kLineBytes;
    SharedLine& last = shared_lines[slot_of(line)];
    const double turn = last.line == line && last.core != core ? std::max(start, last.free_at) : start;
    last = {line, core, turn + p.line_handover_ns / (t.bytes % kBlockBytes ? 1 : 2)};
    return turn;
}

MemorySystem::Service MemorySystem::serve(const Transfer& t, int core, double start) {
    const int64_t bytes = t.rows * t.bytes;
    (t.write ? written_bytes : read_bytes) += bytes;

    // Rows start at the same place in their line again after 2^shift of them.
    Service service;
    const int shift = __builtin_ctzll(kLineBytes) - __builtin_ctzll(t.pitch | kLineBytes);
    const int64_t period = int64_t(1) << shift;
    for (int64_t row = 0; row < std::min(period, t.rows); ++row) {
        add_rows(service, t.address + row * t.pitch, t.bytes, (t.rows - row + period - 1) >> shift);
    }

    // Each row is requested by itself, also where rows touch. Requests for one line cannot overlap, as others do.
    // A row that ends inside a block takes L2 one more look-up.
    if (t.rows > 1 && t.pitch < kLineBytes) {
        const double rows_in_line = std::min<double>(t.rows, double(kLineBytes) / std::max<int64_t>(t.pitch, 1));
        service.crowding = std::min(1.0, rows_in_line / p.requests_in_flight);
    }
    const double same_line_cycles = service.crowding * (t.write ? p.l2_merge_cycles : p.l2_same_line_cycles);
    const double request_cycles = std::max(p.l2_request_cycles, same_line_cycles);
    const int64_t lookups = service.lines + (t.bytes % kBlockBytes ? t.rows : 0);
    const double moving_cycles = service.segments * kSegmentBytes / p.l2_bytes_per_cycle;
    const double alone = std::max(moving_cycles, lookups * request_cycles) * l2_cycle_ns;
    start = take_turn_at_line(t, core, start);

    // Cores that read one address together queue up at its bank, and none gets the data before the first has it.
    InFlight& last = in_flight[slot_of(t.address)];
    const bool together = !t.write && last.address == t.address && last.core != core &&
                          start < last.end + p.l2_latency_ns && last.start < start + alone + p.l2_latency_ns;
    const int ahead = together ? std::min(last.ahead + 1, cube_cores) : 0;
    const double queueing = ahead * service.requests * p.l2_conflict_cycles * l2_cycle_ns;
    service.served = (t.write ? l2_writes : l2_reads).book(start, std::max(alone, queueing));
    if (together) service.arrived = last.end;

    if (cache) serve_misses(t, start, service);

    // A line that another core has asked for is not in L2 until it has arrived.
    const bool joins_miss = together && last.missed_lines > service.missed_lines && start < last.missed_until;
    if (joins_miss) service.missed_lines = last.missed_lines;
    const double missed_until = joins_miss ? last.missed_until : 0;
    *(latest = &last) = {t.address, core, ahead, start, service.served, service.missed_lines, missed_until};
    return service;
}

void MemorySystem::serve_misses(const Transfer& t, double start, Service& service) {
    // Rows that touch, or start at most a line apart, touch every line in their reach.
    const int64_t reach = (t.rows - 1) * t.pitch + t.bytes;
    const bool dense = t.pitch <= kLineBytes || t.pitch == t.bytes;
    const auto [fetched, written_back, allocated] =
        cache->access(dense && !t.bypass_l2 ? Transfer{t.address, 1, reach, reach, t.write, false} : t);
    // What bypasses L2 moves only whole bursts, not whole lines.
    const int64_t most =
        t.bypass_l2 ? t.rows * std::max(t.bytes, std::min<int64_t>(t.pitch, p.hbm_burst_bytes)) : INT64_MAX;
    // A line that two rows share off a block's edge is fetched for each of them, on Atlas A2.
    const int64_t twice =
        fetched && !dense && !p.on_950 && service.misaligned_lines ? std::min(service.lines - fetched, t.rows) : 0;
    const int64_t in = std::min((fetched + twice) * kLineBytes, most);
    const int64_t out = std::min(written_back * kLineBytes, most);
    const double hbm_ns = (in + out) / p.hbm_gbps + turns(in, out) * p.hbm_turn_ns;
    if (t.write) {
        // L2 writes back later, but the writer shares the way out with the reads that wait for HBM.
        const double queue_ns = hbm.book(start, std::max(hbm_ns, kMomentNs)) - start;
        service.served = std::max(service.served, start + (t.bypass_l2 ? queue_ns : queue_ns / 2));
    } else if (in + out) {
        service.arrived = std::max(service.arrived, hbm.book(start, hbm_ns));
    }
    // Atlas A2 must merge the ends of what is written into the lines that L2 lacked. Rows that touch have two ends.
    if (allocated && service.partial_lines && !t.continues && !p.on_950) {
        const int64_t ends = t.pitch == t.bytes ? ragged_ends(t.address, reach) : service.partial_lines;
        const int64_t lines = dense ? ceil_div(t.address % kLineBytes + reach, kLineBytes) : service.lines;
        service.merges = double(std::min(ends, lines)) * allocated / lines;
        const double merging_ns = service.merges * p.l2_merge_cycles * l2_cycle_ns;
        service.served = std::max(service.served, l2_writes.book(start, merging_ns));
    }
    service.missed_lines = fetched;
    const double pages = t.rows * std::max<double>(t.bytes, std::min(t.pitch, kPageBytes)) / kPageBytes;
    service.missed_pages = pages * fetched / (dense ? ceil_div(reach, kLineBytes) : service.lines);
    hbm_read_bytes += in;
    hbm_written_bytes += out;
}

}  // namespace mhclab::timing
