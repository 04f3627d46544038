#include "history.h"

namespace mhclab {

// About 250 MB. Past it the record starts again, so a race between accesses that far apart goes unseen.
constexpr size_t kMostIntervals = 2'000'000;

History::History(const Job& job) : job(job) {
    for (const Buffer& buffer : job.buffers) workspaces.emplace_back(buffer.scratch ? buffer.bytes : 0, kNeverWritten);
}

History::Intervals::iterator History::cover(uintptr_t start, uintptr_t end) {
    if (intervals.size() > kMostIntervals) intervals.clear();
    const auto split = [&](Intervals::iterator whole, uintptr_t at) {
        const auto rest = intervals.emplace_hint(std::next(whole), at, whole->second);
        whole->second.end = at;
        return rest;
    };
    auto next = intervals.lower_bound(start);
    if (next != intervals.begin() && std::prev(next)->second.end > start) next = split(std::prev(next), start);
    Intervals::iterator first;
    for (uintptr_t at = start; at < end; at = next++->second.end) {
        if (next == intervals.end() || next->first > at) {
            next =
                intervals.emplace_hint(next, at, Interval{next == intervals.end() ? end : std::min(end, next->first)});
        } else if (next->second.end > end) {
            split(next, end);
        }
        if (at == start) first = next;
    }
    return first;
}

History::Intervals::const_iterator History::first_after(uintptr_t address) const {
    const auto next = intervals.upper_bound(address);
    return next != intervals.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
}

uint16_t History::number(const Call& call) {
    const auto [entry, fresh] = numbers.try_emplace({call.site.line, call.site.file, call.name}, calls.size());
    if (fresh) calls.push_back(call);
    return entry->second;
}

Tag History::tag_for(const Origin& origin) {
    constexpr size_t kMostOrigins = 254;
    size_t index = 0;
    const auto differs = [&](const Origin& known) { return known.call != origin.call || known.cause != origin.cause; };
    while (index < origins.size() && index + 1 < kMostOrigins && differs(origins[index])) ++index;
    if (index == origins.size()) origins.emplace_back();
    origins[index] = origin;
    return kNeverWritten + 1 + index;
}

Tag* History::tags(const Buffer& buffer, uintptr_t address) {
    if (buffer.own_tags) return buffer.own_tags + (address - buffer.start);
    return buffer.scratch ? workspaces[&buffer - job.buffers.data()].data() + (address - buffer.start) : nullptr;
}

void run_checked(Job job) {
    History history(job);
    job.history = &history;
    job.user_kernel = true;
    job.threads = 1;
    run(job);
}

}  // namespace mhclab
