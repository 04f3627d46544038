// The ways into L1 and L0 that the Ascend 950 adds, and the one from L1 to UB.
#include "../fractals.h"
#include "../lacking.h"
#include "core.h"

namespace mhclab {
namespace {

constexpr int64_t kSide = 16;

// Calls `visit` with an unsigned number of that width.
template <class Visit>
void with_width(int item_bytes, Visit visit) {
    item_bytes == 1 ? visit(uint8_t()) : item_bytes == 2 ? visit(uint16_t()) : visit(uint32_t());
}

// Later columns of the target overwrite earlier ones where they overlap, which kernels use for a short last square.
template <class T>
void transpose_rectangle(uint8_t* target, const uint8_t* source, const Rectangle& r) {
    constexpr int64_t lanes = kBlockBytes / sizeof(T);
    for (int64_t top = 0; top < r.down * kSide; top += lanes, target += r.target_pitch) {
        for (int64_t column = 0; column < r.across; ++column) {
            const uint8_t* from = source + column * r.source_pitch + top * kBlockBytes;
            uint8_t* to = target + column * lanes * kBlockBytes;
            if (lanes == kSide) {
                simd::routines().transpose_fractal(to, from);
                continue;
            }
            for (int64_t row = 0; row < lanes; ++row) {
                for (int64_t lane = 0; lane < lanes; ++lane)
                    std::memcpy(to + (lane * lanes + row) * sizeof(T), from + (row * lanes + lane) * sizeof(T),
                                sizeof(T));
            }
        }
    }
}

void move_rectangle(uint8_t* target, const uint8_t* source, const Rectangle& r) {
    if (r.transpose)
        return with_width(r.item_bytes, [&](auto item) { transpose_rectangle<decltype(item)>(target, source, r); });
    for (int64_t column = 0; column < r.across; ++column)
        std::memcpy(target + column * r.target_pitch, source + column * r.source_pitch, r.down * kFractalBytes);
}

bool holds_already(const Core& owner, const Local& target, const uint8_t* source, const Bursts& b) {
    for (int64_t burst = 0; burst < b.count; ++burst) {
        const int64_t address = target.address + burst * b.target_pitch;
        if (address < 0 || address + b.bytes > owner.capacity(target.memory)) return false;
        if (std::memcmp(owner.start_of(target.memory) + address, source + burst * b.source_pitch, b.bytes))
            return false;
    }
    return true;
}

}  // namespace

void load_rectangle(const Call& call, const Local& target, const Local& source, const Rectangle& r) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    if (!core.owns(call, target) || !r.down || !r.across) return;
    if (source.memory != Memory::L1 || !is_cube_input(target.memory))
        fail(call, "it loads from L1 to L0A or L0B, not from %s to %s", name_of(source.memory), name_of(target.memory));
    const int64_t lanes = kBlockBytes / r.item_bytes;
    const int64_t backwards = std::min<int64_t>(0, (r.across - 1) * r.source_pitch);
    Local lowest = source;
    lowest.address += backwards;
    const Span read{r.down * kFractalBytes, r.across, std::abs(r.source_pitch)};
    const Span written = r.transpose ? Span{r.across * lanes * kBlockBytes, r.down * kSide / lanes, r.target_pitch}
                                     : Span{read.bytes, r.across, r.target_pitch};
    const uint8_t* from = core.check_access(call, Pipe::MTE1, lowest, read, Access::Read, kBlockBytes) - backwards;
    uint8_t* to = core.check_access(call, Pipe::MTE1, target, written, Access::Carry, kFractalBytes);
    if (core.timer) {
        core.timer->time(call,
                         timing::LocalWork{Pipe::MTE1, Memory::L1, target.memory, r.down * r.across, kFractalBytes});
    }
    if (!core.job->moves_data) return;
    move_rectangle(to, from, r);
    if (core.checker) move_rectangle(core.tags(to), core.tags(from), r);
}

void copy_dn2nz(const Call& call, const Local& target, const Global& source, const Nd2Nz& f) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    if (!core.owns(call, target) || !f.rows || !f.row_bytes) return;
    core.require_memory(call, "the target", target, Memory::L1);
    const int64_t item = f.item_bytes, cols = f.row_bytes / item, lanes = kBlockBytes / item;
    const Span columns{(f.rows - 1) * f.target_row_pitch + kBlockBytes, ceil_div(cols, lanes), f.target_block_pitch,
                       std::max<int64_t>(1, f.target_row_pitch / kBlockBytes)};
    uint8_t* to = core.check_access(call, Pipe::MTE2, target, columns, Access::Write, kBlockBytes);
    GlobalSpan from =
        core.check_access(call, Pipe::MTE2, source, {f.rows * item, cols, f.source_pitch}, Access::Read, item);
    from.transfer.by_rows = true;
    if (core.timer) core.time_in_turn(call, timing::CopyWork{Pipe::MTE2, target, f.target_row_pitch, from.transfer});
    if (!core.job->moves_data) return;

    const auto spread = [&](uint8_t* first, const uint8_t* column) {
        with_width(item, [&](auto width) {
            for (int64_t row = 0; row < f.rows; ++row)
                std::memcpy(first + row * f.target_row_pitch, column + row * sizeof width, sizeof width);
        });
    };
    const std::vector<uint8_t> zeros(f.rows * item);
    std::vector<Tag> tags(core.checker && (from.buffer->scratch || from.past_end) ? f.rows * item : 0);
    for (int64_t col = 0; col < round_up(cols, lanes); ++col) {
        uint8_t* first = to + col / lanes * f.target_block_pitch + col % lanes * item;
        spread(first, col < cols ? from.data + col * f.source_pitch : zeros.data());
        if (col >= cols || tags.empty()) continue;
        core.checker->load(*from.buffer, from.address + col * f.source_pitch, tags.data(), tags.size());
        spread(core.tags(first), tags.data());
    }
}

void copy_between_cores(const Call& call, const Local& target, const Local& source, const Bursts& b, int vector_core) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    if (!core.owns(call, source) || !b.count || !b.bytes) return;
    const bool to_cube = source.memory == Memory::UB;
    if (!to_cube) core.require_memory(call, "the source", source, Memory::L1);
    core.require_memory(call, "the target", target, to_cube ? Memory::L1 : Memory::UB);
    require_feature(call, core.architecture().ub_to_l1, "path between UB and L1", core.architecture());
    Core& owner = to_cube ? core.cube_core(call) : core.vector_core(call, vector_core);
    const Pipe pipe = to_cube ? Pipe::MTE3 : Pipe::MTE1;
    const uint8_t* from =
        core.check_access(call, pipe, source, {b.bytes, b.count, b.source_pitch}, Access::Read, kBlockBytes);
    const bool repeats = to_cube && core.checker && holds_already(owner, target, from, b);
    uint8_t* to = core.check_write(call, pipe, owner, target, {b.bytes, b.count, b.target_pitch},
                                   repeats ? Access::Commute : Access::Carry);
    if (core.timer) core.timer->time(call, timing::LocalWork{pipe, source.memory, target.memory, b.count, b.bytes});
    if (!core.job->moves_data) return;
    for (int64_t burst = 0; burst < b.count; ++burst, to += b.target_pitch, from += b.source_pitch) {
        std::memcpy(to, from, b.bytes);
        if (core.checker) std::memcpy(owner.tags(to), core.tags(from), b.bytes);
    }
}

}  // namespace mhclab
