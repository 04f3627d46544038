// The cube core's instructions.
#include <algorithm>

#include "products.h"

namespace mhclab {

namespace {

constexpr int64_t kSide = 16;  // of a fractal
constexpr int64_t kSumRowBytes = kSide * 4, kSumFractalBytes = kSide * kSumRowBytes;

// What a drain reads, once it has passed its checks.
struct Drained {
    Drained(Core& core, const Call& call, const Local& source, const Drain& d) : core(core), d(d) {
        core.require_memory(call, "the source", source, Memory::L0C);
        const Span columns{d.rows * kSumRowBytes, ceil_div(d.cols, kSide), d.source_block_pitch};
        sums =
            core.reach(call, Pipe::FIX, source, columns, d.unit_flag ? Access::ReadUnit : Access::Read, kSumRowBytes);
        if (d.scales.memory != Memory::None) {
            scales =
                core.reach(call, Pipe::FIX, d.scales, {d.cols * int64_t(sizeof d.scale)}, Access::Read, kBlockBytes);
        }
    }

    Span target() const {
        const int64_t item = size_of(d.type);
        return d.group ? Span{d.rows * d.group * item, d.cols / d.group, d.target_pitch}
                       : Span{d.cols * item, d.rows, d.target_pitch};
    }

    bool defined() const {
        for (int64_t col = 0; core.checker && col < d.cols; col += kSide) {
            if (worst(core.tags(sums) + col / kSide * d.source_block_pitch, d.rows * kSumRowBytes)) return false;
        }
        return true;
    }

    // Calls `put(offset in the target, data, tags, bytes)` for each run of adjacent elements.
    template <class Put>
    void convert(Put put) const {
        const int width = d.group ? d.group : d.cols, bytes = width * size_of(d.type);
        std::vector<uint8_t> data(bytes), tags(bytes);
        for (int first = 0; first < d.cols; first += width) {
            for (int row = 0; row < d.rows; ++row) {
                convert_row(core, data.data(), tags.data(), sums, scales, d, row, first, width);
                const int64_t offset = d.group ? first / width * d.target_pitch + row * bytes : row * d.target_pitch;
                put(offset, data.data(), core.checker ? tags.data() : nullptr, bytes);
            }
        }
    }

    const Core& core;
    const Drain& d;
    const uint8_t *sums, *scales = nullptr;
};

}  // namespace

void load_fractals(const Call& call, const Local& target, const Local& source, const Bursts& b, bool transpose) {
    Core& core = Core::begin_settled();
    if (!core.owns(call, target) || !b.count) return;
    if (source.memory != Memory::L1 || (target.memory != Memory::L0A && target.memory != Memory::L0B)) {
        fail(call, "it loads from L1 to L0A or L0B, not from %s to %s", name_of(source.memory), name_of(target.memory));
    }
    const uint8_t* from =
        core.reach(call, Pipe::MTE1, source, {b.bytes, b.count, b.source_pitch}, Access::Read, kBlockBytes);
    uint8_t* to =
        core.reach(call, Pipe::MTE1, target, {b.bytes, b.count, b.target_pitch}, Access::Carry, kFractalBytes);
    if (core.pipes) core.pipes->load_fractals(call, target.memory, b.count * b.bytes);
    if (!core.job->moves_data) return;
    const auto move = [&](uint8_t* out, const uint8_t* in) {
        transpose ? simd::routines().transpose_fractal(out, in) : void(std::memcpy(out, in, kFractalBytes));
    };
    for (int64_t index = 0; index < b.count; ++index, to += b.target_pitch, from += b.source_pitch) {
        move(to, from);
        if (core.checker) move(core.tags(to), core.tags(from));
    }
}

void multiply(const Call& call, const Local& c, const Local& a, const Local& b, const Product& p) {
    Core& core = Core::begin_settled();
    if (!core.owns(call, c) || !p.m || !p.n || !p.k) return;
    core.require_memory(call, "the result", c, Memory::L0C);
    core.require_memory(call, "the left matrix", a, Memory::L0A);
    core.require_memory(call, "the right matrix", b, Memory::L0B);
    const ProductShape s(p);
    const int64_t a_bytes = p.m == 1 ? ceil_div(p.k * bits_of(p.type), 8) : s.m * s.a_k * kFractalBytes;
    const uint8_t* left = core.reach(call, Pipe::M, a, {a_bytes}, Access::Read, kFractalBytes);
    const uint8_t* right = core.reach(call, Pipe::M, b, {s.n * s.b_k * kFractalBytes}, Access::Read, kFractalBytes);
    const uint8_t* bias = nullptr;
    if (p.bias.memory != Memory::None) {
        core.require_memory(call, "the bias", p.bias, Memory::Bias);
        Local table = p.bias;
        table.end = round_up(table.end, kSumRowBytes);
        bias = core.reach(call, Pipe::M, table, {s.n * kSumRowBytes}, Access::Read, kSumRowBytes);
    } else if (core.checker && p.accumulate) {
        if ((p.m / kSide) * (p.n / kSide) < 10) core.checker->require_cube_barrier(call, c);
        core.reach(call, Pipe::M, c, {s.m * s.n * kSumFractalBytes}, p.unit_flag ? Access::ReadUnit : Access::Read,
                   kSumFractalBytes);
    }
    uint8_t* result = core.reach(call, Pipe::M, c, {s.m * s.n * kSumFractalBytes},
                                 p.unit_flag ? Access::CarryUnit : Access::Carry, kSumFractalBytes);
    // The vendor rates float at a quarter of half's speed, and its fractals hold half as much.
    if (core.pipes) core.pipes->multiply(call, s.m * s.n * s.b_k * (p.type == Type::F32 ? 2 : 1), p.unit_flag);
    if (!core.job->moves_data) return;
    if (bias) spread_bias(result, bias, p);
    if (bias && core.checker) spread_bias(core.tags(result), core.tags(bias), p);
    if (core.checker) carry_product_tags(core.tags(result), core.tags(left), core.tags(right), p);
    if (size_of(p.type) == 2) return simd::routines().multiply(reinterpret_cast<float*>(result), left, right, p);
    if (p.sparse) core.sparse_indices.resize(core.capacity(Memory::L0B) / 4);
    multiply_plainly(result, left, right, p.sparse ? &core.sparse_indices[b.address / 4] : nullptr, p);
}

void drain(const Call& call, const Global& target, const Local& source, const Drain& d) {
    Core& core = Core::begin_settled();
    if (!core.owns(call, source) || !d.rows || !d.cols) return;
    const Drained from(core, call, source, d);
    const bool atomic = core.settings.atomic != Atomic::None;
    const bool plain = !atomic && !d.group && !d.quantised && d.source_type == Type::F32 && from.defined();
    const Access access = atomic ? Access::Commute : plain ? Access::Write : Access::Carry;
    const Reached to = core.reach(call, Pipe::FIX, target, from.target(), access, size_of(d.type));
    if (core.pipes) {
        core.wait_for_turn(core.pipes->next_drain_start(d.unit_flag));
        core.pipes->drain(call, to.transfer, d.unit_flag);
    }
    if (!core.job->moves_data) return;
    if (plain) return simd::routines().drain(to.data, from.sums, d);
    from.convert([&](int64_t offset, const uint8_t* data, const Tag* tags, int64_t bytes) {
        store(core, call, to, offset, data, tags, bytes, true);
    });
}

void drain(const Call& call, const Local& target, const Local& source, const Drain& d) {
    Core& core = Core::begin_settled();
    if (!core.owns(call, source) || !d.rows || !d.cols) return;
    core.require_memory(call, "the target", target, Memory::L1);
    const Drained from(core, call, source, d);
    uint8_t* to = core.reach(call, Pipe::FIX, target, from.target(), Access::Carry, kBlockBytes);
    if (core.pipes) core.pipes->work(call, Pipe::FIX, d.rows * d.cols * size_of(d.type) / kLocalBytesPerCycle);
    if (!core.job->moves_data) return;
    from.convert([&](int64_t offset, const uint8_t* data, const Tag* tags, int64_t bytes) {
        std::memcpy(to + offset, data, bytes);
        if (tags) std::memcpy(core.tags(to + offset), tags, bytes);
    });
}

}  // namespace mhclab
