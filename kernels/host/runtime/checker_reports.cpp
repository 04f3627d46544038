// The messages of the checker's errors.
#include "core.h"

namespace mhclab {
namespace {

std::string line_of(const Call& other, const Call& here) {
    const bool same_file = !std::strcmp(other.site.file, here.site.file);
    return (same_file ? "line " : std::string(other.site.file) + ":") + std::to_string(other.site.line);
}

const char* verb(const Mark& mark) { return writes(mark.access) ? "writes" : "reads"; }

}  // namespace

std::string Checker::described(const Call& here, const Mark& mark) const {
    const Call& call = history.call(mark.call);
    return call.name + (" at " + line_of(call, here));
}

std::string Checker::name_of_core(uint32_t number) const {
    const int within = number % kCoresInBlock;
    return name_of({number / kCoresInBlock, 0, within - 1, 0, !within}, *core.job);
}

void Checker::warn_of_missing_barrier(const Call& call, const Mark& earlier) const {
    warn(call,
         "missing synchronisation: it reads what %s writes, and only other vector calls lie between them. "
         "The vendor asks for PipeBarrier<PIPE_V>() there, since auto_sync is off",
         described(call, earlier).c_str());
}

void Checker::report_unordered(const Call& call, const Mark& earlier, const Mark& later, const std::string& place) {
    const std::string from = name_of(earlier.pipe), to = name_of(later.pipe);
    const std::string flags = "SetFlag and WaitFlag<HardEvent::" + from + "_" + to + "> between them";
    const bool scalar = earlier.pipe == Pipe::S || later.pipe == Pipe::S;
    std::string fix = from == to ? "Put PipeBarrier<PIPE_" + to + ">() between them"
                      : scalar   ? "Put " + flags
                                 : "Pass the tensor through a queue, or put " + flags;
    if (scalar || (from == to && later.pipe == Pipe::V)) fix += ", since auto_sync is off";
    fail(call, "missing synchronisation: on pipe %s it %s %s, which %s %s on pipe %s and may not have finished. %s",
         to.c_str(), verb(later), place.c_str(), described(call, earlier).c_str(), verb(earlier), from.c_str(),
         fix.c_str());
}

void Checker::report_overwritten(const Call& call, const Mark& write, Memory memory, int64_t address) {
    const Call& writer = history.call(write.call);
    fail(writer,
         "buffer overflow: it runs past the end of its TBuf, and overwrites %s address %ld of the next, which %s then "
         "reads",
         name_of(memory), address, described(writer, {0, history.number(call)}).c_str());
}

void Checker::report_race(const Call& call, const History::Visit& earlier, const Mark& later,
                          const std::string& place) {
    const std::string other = name_of_core(earlier.core);
    const bool both = writes(earlier.mark.access) && writes(later.access);
    fail(call, "%s: it %s %s, which %s %s with %s, and nothing orders the two",
         both ? "two blocks write one address" : "missing synchronisation between blocks", verb(later), place.c_str(),
         other.c_str(), verb(earlier.mark), described(call, earlier.mark).c_str());
}

void Checker::report_race_in_block(const Call& call, const History::Visit& earlier, const Mark& later,
                                   const std::string& place) {
    const char *from = name_of(earlier.mark.pipe), *to = name_of(later.pipe);
    fail(call,
         "missing synchronisation between cores: on pipe %s it %s %s, which %s %s with %s on pipe %s, and nothing "
         "orders the two. The one that must come first needs CrossCoreSetFlag on its pipe, and the other "
         "CrossCoreWaitFlag on its own",
         to, verb(later), place.c_str(), name_of_core(earlier.core).c_str(), verb(earlier.mark),
         described(call, earlier.mark).c_str(), from);
}

void Checker::report_shared_line(const Call& call, const History::Visit& earlier, const Buffer& buffer,
                                 int64_t line_start) {
    const int line_bytes = core.architecture().data_cache_line_bytes;
    fail(call,
         "two blocks write one cache line: it writes into bytes %ld to %ld of argument %d, as %s does with %s. "
         "A scalar store writes back all %d bytes of its line, so one core's values are lost. Keep the cores' "
         "elements %d bytes apart, or store them with DataCopyPad",
         line_start, line_start + line_bytes, buffer.position, name_of_core(earlier.core).c_str(),
         described(call, earlier.mark).c_str(), line_bytes, line_bytes);
}

void Checker::report_undefined(const Call& call, Tag tag, const std::string& use) {
    if (tag == kNeverWritten) fail(call, "uninitialised read: memory that was never written %s", use.c_str());
    const History::Origin& origin = history.origin(tag);
    const Call& reader = history.call(origin.call);
    const std::string through =
        origin.call == history.number(call) ? "" : " through " + described(reader, {0, history.number(call)});
    fail(reader, "%s", described(origin, use + through).c_str());
}

}  // namespace mhclab
