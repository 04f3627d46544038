// The matrix product, and the plain load that feeds it.
#include <algorithm>

#include "products.h"

namespace mhclab {

namespace {

constexpr int64_t kSide = 16;  // of a fractal
constexpr int64_t kSumRowBytes = kSide * 4, kSumFractalBytes = kSide * kSumRowBytes;

}  // namespace

void load_fractals(const Call& call, const Local& target, const Local& source, const Bursts& b, bool transpose) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    if (!core.owns(call, target) || !b.count) return;
    if (source.memory != Memory::L1 || !is_cube_input(target.memory)) {
        fail(call, "it loads from L1 to L0A or L0B, not from %s to %s", name_of(source.memory), name_of(target.memory));
    }
    const uint8_t* from =
        core.check_access(call, Pipe::MTE1, source, {b.bytes, b.count, b.source_pitch}, Access::Read, kBlockBytes);
    uint8_t* to =
        core.check_access(call, Pipe::MTE1, target, {b.bytes, b.count, b.target_pitch}, Access::Carry, kFractalBytes);
    if (core.checker && core.architecture().l0a_holds_nz) core.checker->origins.loaded(target, source, b, transpose);
    if (core.timer) core.timer->time(call, timing::LocalWork{Pipe::MTE1, Memory::L1, target.memory, b.count, b.bytes});
    if (!core.job->moves_data) return;
    const auto move = [&](uint8_t* out, const uint8_t* in) {
        transpose ? simd::routines().transpose_fractal(out, in) : void(std::memcpy(out, in, kFractalBytes));
    };
    for (int64_t index = 0; index < b.count; ++index, to += b.target_pitch, from += b.source_pitch) {
        move(to, from);
        if (core.checker) move(core.tags(to), core.tags(from));
    }
}

void multiply(const Call& call, const Local& c, const Local& a, const Local& b, const Product& asked) {
    Core& core = Core::begin_flushed(CallKind::Cube);
    Product p = asked;
    if (p.type == Type::F32 && core.settings.controls(Settings::kHf32Bit))
        p.hf32_bits = core.architecture().hf32_fraction_bits;
    p.hf32_ties_to_even = !core.settings.controls(Settings::kHf32TiesToZeroBit);
    if (!core.owns(call, c) || !p.m || !p.n || !p.k) return;
    core.require_memory(call, "the result", c, Memory::L0C);
    core.require_memory(call, "the left matrix", a, Memory::L0A);
    core.require_memory(call, "the right matrix", b, Memory::L0B);
    const ProductShape s(p);
    const int64_t a_bytes =
        p.a_layout == LeftLayout::Row ? ceil_div(p.k * bits_of(p.type), 8) : s.m * s.a_k * kFractalBytes;
    const uint8_t* left = core.check_access(call, Pipe::M, a, {a_bytes}, Access::Read, kFractalBytes);
    const uint8_t* right =
        core.check_access(call, Pipe::M, b, {s.n * s.b_k * kFractalBytes}, Access::Read, kFractalBytes);
    if (core.checker && p.a_layout == LeftLayout::NZ) core.checker->origins.require_nz(call, a, s.m, s.a_k);
    const uint8_t* bias = nullptr;
    if (p.bias.memory != Memory::None) {
        core.require_memory(call, "the bias", p.bias, Memory::Bias);
        Local table = p.bias;
        table.end = round_up(table.end, kSumRowBytes);
        bias = core.check_access(call, Pipe::M, table, {s.n * kSumRowBytes}, Access::Read, kSumRowBytes);
    } else if (core.checker && p.accumulate) {
        if ((p.m / kSide) * (p.n / kSide) < core.architecture().mmad_barrier_fractals)
            core.checker->require_cube_barrier(call, c);
        core.check_access(call, Pipe::M, c, {s.m * s.n * kSumFractalBytes},
                          p.unit_flag ? Access::ReadUnit : Access::Read, kSumFractalBytes);
    }
    uint8_t* result = core.check_access(call, Pipe::M, c, {s.m * s.n * kSumFractalBytes},
                                        p.unit_flag ? Access::CarryUnit : Access::Carry, kSumFractalBytes);
    if (core.checker && p.unit_flag)
        core.checker->unit_flags.write(call, c.address, s.m * s.n * kSumFractalBytes, p.sets_unit_flag);
    if (core.timer) core.timer->time(call, timing::CubeWork{p, s.m * s.n * s.b_k});
    if (!core.job->moves_data) return;
    if (bias) spread_bias(result, bias, p);
    if (bias && core.checker) spread_bias(core.tags(result), core.tags(bias), p);
    if (core.checker) carry_product_tags(core.tags(result), core.tags(left), core.tags(right), p);
    if (size_of(p.type) == 2) return simd::routines().multiply(reinterpret_cast<float*>(result), left, right, p);
    if (p.sparse) core.sparse_indices.resize(core.capacity(Memory::L0B) / 4);
    multiply_plainly(result, left, right, p.sparse ? &core.sparse_indices[b.address / 4] : nullptr, p);
}

}  // namespace mhclab
