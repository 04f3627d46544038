// The messages for undefined bytes, by their cause.
#include "core.h"

namespace mhclab {

std::string Checker::described(const History::Origin& origin, const std::string& consequence) const {
    using Cause = History::Cause;
    const std::string place = std::string(origin.memory) + " address " + std::to_string(origin.address);
    const std::string other = described(history.call(origin.call), origin.other);
    const auto so = [&](const char* what) {
        return consequence.empty() ? "" : std::string(", and ") + what + " " + consequence;
    };
    const auto barrier = [](const std::string& from, const std::string& to) {
        return ". Put LocalMemBar<MemType::VEC_" + from + ", MemType::VEC_" + to + ">() between them";
    };
    const std::string read = so("what is read there"), pipe = name_of(origin.other.pipe);
    switch (origin.cause) {
        case Cause::NeverWritten:
            return "uninitialised read: " + place + " was never written" + read;
        case Cause::EmptyRegister:
            return std::string("uninitialised read: one of its ") + origin.memory + " was never written" + read;
        case Cause::PastEnd:
            return "buffer overflow: " + place + " is outside the buffer that the pointer came from" + read;
        case Cause::OtherPipe:
            return "missing synchronisation: on pipe V it reads " + place + ", which " + other + " writes on pipe " +
                   pipe + " and may not have finished" + read + ". " +
                   (origin.other.pipe == Pipe::FIX ? "Put CrossCoreSetFlag and CrossCoreWaitFlag"
                    : origin.other.pipe == Pipe::S
                        ? "Since auto_sync is off, put SetFlag and WaitFlag<HardEvent::S_V>"
                        : "Pass the tensor through a queue, or put SetFlag and WaitFlag<HardEvent::" + pipe + "_V>") +
                   " between them";
        case Cause::LoadAfterStore:
            return "missing LocalMemBar: it may load " + place + " before " + other +
                   " has stored there from another register" + read + barrier("STORE", "LOAD");
        case Cause::StoreAfterLoad:
            return "missing LocalMemBar: it may store to " + place + " before " + other +
                   " has loaded from there into another register" + barrier("LOAD", "STORE");
        case Cause::StoreAfterStore:
            return "missing LocalMemBar: it may store to " + place + " before " + other +
                   " has stored there from another register" + so("what is left there") + barrier("STORE", "STORE");
        case Cause::HeldBack:
            return "missing StoreUnAlignPost: it holds back its last bytes, from " + place + " on" +
                   so("what lies there instead") +
                   ". Call StoreUnAlignPost after the last of the stores that follow each other";
        case Cause::StoresApart:
            return "missing StoreUnAlignPost: its unalign register holds bytes of a store that ended elsewhere, and "
                   "they go to " +
                   place + so("what lies there") +
                   ". Call StoreUnAlignPost at the address where the stores end, before the address changes";
        default:
            return "missing LoadUnAlignPre: its unalign register does not hold the block of " + place + read;
    }
}

void Checker::warn_of(const History::Origin& fault) const {
    warn(history.call(fault.call), "%s", described(fault, "").c_str());
}

void Checker::report(const History::Origin& fault) const {
    fail(history.call(fault.call), "%s", described(fault, "").c_str());
}

}  // namespace mhclab
