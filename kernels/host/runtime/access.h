// The shape of an access to memory, and its kind.
#pragma once

#include "../instructions.h"

namespace mhclab {

// `rows` runs of `bytes` bytes, `pitch` apart. Of a run, only every `block_step`th block is touched.
struct Span {
    int64_t bytes, rows = 1, pitch = 0;
    int64_t block_step = 1;
    int64_t total_bytes() const { return (rows - 1) * pitch + bytes; }
};

enum class Access : uint8_t {
    Read,
    ReadFlag,   // may meet another core's write, and then learns what that core had finished
    ReadUnit,   // of L0C under the unit flag, which orders it against the cube's writes
    Write,      // makes its bytes defined
    WriteFlag,  // the same, by the scalar unit but past its cache
    Carry,      // a write whose caller sets the tags
    CarryUnit,
    RegisterStore,  // a carry by a vector function
    Commute,        // a carry that other cores may make at the same time, such as an atomic sum
};
constexpr bool writes(Access access) {
    return access != Access::Read && access != Access::ReadFlag && access != Access::ReadUnit;
}

constexpr bool defines(Access access) { return access == Access::Write || access == Access::WriteFlag; }

// Says of a byte whether it is defined. Higher values stand for the line that first read it undefined.
using Tag = uint8_t;
constexpr Tag kDefined = 0, kNeverWritten = 1;

inline Tag highest_tag(const Tag* tags, int64_t count) {
    Tag found = kDefined;
    for (int64_t index = 0; index < count; ++index) found = tags[index] > found ? tags[index] : found;
    return found;
}

}  // namespace mhclab
