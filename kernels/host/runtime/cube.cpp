// The cube core's instructions.
#include <algorithm>

#include "core.h"

namespace mhclab {

constexpr int64_t kSide = 16;  // of a fractal

void load_fractals(const Call& call, const Local& target, const Local& source, const Bursts& b, bool transpose) {
    Core& core = Core::begin_settled();
    if (!core.owns(call, target) || !b.count) return;
    if (source.memory != Memory::L1 || (target.memory != Memory::L0A && target.memory != Memory::L0B)) {
        fail(call, "it loads from L1 to L0A or L0B, not from %s to %s", name_of(source.memory), name_of(target.memory));
    }
    const uint8_t* from =
        core.reach(call, Pipe::MTE1, source, {b.bytes, b.count, b.source_pitch}, Access::Read, kBlockBytes);
    uint8_t* to =
        core.reach(call, Pipe::MTE1, target, {b.bytes, b.count, b.target_pitch}, Access::Write, kFractalBytes);
    if (core.pipes) core.pipes->load_fractals(call, target.memory, b.count * b.bytes);
    if (!core.job->moves_data) return;
    for (int64_t index = 0; index < b.count; ++index, to += b.target_pitch, from += b.source_pitch) {
        transpose ? simd::routines().transpose_fractal(to, from) : void(std::memcpy(to, from, kFractalBytes));
    }
}

void multiply(const Call& call, const Local& c, const Local& a, const Local& b, const Product& p) {
    Core& core = Core::begin_settled();
    if (!core.owns(call, c) || !p.m || !p.n || !p.k) return;
    core.require_memory(call, "the result", c, Memory::L0C);
    core.require_memory(call, "the left matrix", a, Memory::L0A);
    core.require_memory(call, "the right matrix", b, Memory::L0B);
    const int64_t m = ceil_div(p.m, kSide), n = ceil_div(p.n, kSide), k = ceil_div(p.k, kSide);
    const int64_t a_bytes = p.m == 1 ? p.k * size_of(p.type) : m * k * kFractalBytes;
    const uint8_t* left = core.reach(call, Pipe::M, a, {a_bytes}, Access::Read, kFractalBytes);
    const uint8_t* right = core.reach(call, Pipe::M, b, {n * k * kFractalBytes}, Access::Read, kFractalBytes);
    uint8_t* result =
        core.reach(call, Pipe::M, c, {m * n * kSide * kSide * 4}, Access::Write, alignment_of(Memory::L0C));
    if (core.pipes) core.pipes->multiply(call, m * n * k, p.unit_flag);
    if (core.job->moves_data) simd::routines().multiply(reinterpret_cast<float*>(result), left, right, p);
}

void drain(const Call& call, const Global& target, const Local& source, const Drain& d) {
    Core& core = Core::begin_settled();
    if (!core.owns(call, source) || !d.rows || !d.cols) return;
    core.require_memory(call, "the source", source, Memory::L0C);
    const int64_t item = size_of(d.type);
    const Span columns{d.rows * kSide * 4, ceil_div(d.cols, kSide), d.source_block_pitch};
    const uint8_t* from = core.reach(call, Pipe::FIX, source, columns, Access::Read, alignment_of(Memory::L0C));
    const Reached to =
        core.reach(call, Pipe::FIX, target, {d.cols * item, d.rows, d.target_pitch}, Access::Write, item);
    if (core.pipes) {
        core.wait_for_turn(core.pipes->next_drain_start(d.unit_flag));
        core.pipes->drain(call, to.transfer, d.unit_flag);
    }
    if (core.job->moves_data) simd::routines().drain(to.data, from, d);
}

}  // namespace mhclab
