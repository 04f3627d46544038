// The less common ways to fill a cube core's memories.
#include "../fractals.h"

#include "../lacking.h"
#include "core.h"

namespace mhclab {
namespace {

constexpr int64_t kSide = 16;

// Moves single elements of any width, with their tags.
struct ElementWriter {
    void put(int64_t index, uint64_t value, Tag tag) const {
        uint8_t* const at = target + index * bits / 8;
        if (bits == 4) value = index % 2 ? (*at & 15) | value << 4 : (*at & 0xf0) | (value & 15);
        std::memcpy(at, &value, (bits + 7) / 8);
        if (core.checker) std::memset(core.tags(at), tag, (bits + 7) / 8);
    }
    void move(int64_t index, const uint8_t* source, int64_t from) const {
        const uint8_t* const at = source + from * bits / 8;
        uint64_t value = 0;
        std::memcpy(&value, at, (bits + 7) / 8);
        put(index, bits == 4 && from % 2 ? value >> 4 : value, core.checker ? *core.tags(at) : kDefined);
    }

    const Core& core;
    uint8_t* target;
    int bits;
};

bool begin_load(const Core& core, const Call& call, const Local& target, const Local& source) {
    if (!core.owns(call, target)) return false;
    core.require_memory(call, "the source", source, Memory::L1);
    if (target.memory != Memory::L0A)
        core.require_memory(call, "the target, unless it is in L0A,", target, Memory::L0B);
    return true;
}

}  // namespace

void load_squares(const Call& call, const Local& target, const Local& source, const Squares& s) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    if (!begin_load(core, call, target, source) || !s.count) return;
    const int bits = bits_of(s.type), parts = fractals_in_square(s.type);
    const int64_t across = kBlockBytes * 8 / bits, side = std::max(kSide, across);
    const uint8_t* from[4];
    uint8_t* to[4];
    for (int part = 0; part < parts; ++part) {
        Local at = source;
        at.address += part * s.source_part_pitch;
        from[part] = core.check_access(call, Pipe::MTE1, at, {kFractalBytes, s.count, s.source_pitch}, Access::Read,
                                       kBlockBytes);
        at = target;
        at.address += part * s.target_part_pitch;
        to[part] = core.check_access(call, Pipe::MTE1, at, {kFractalBytes, s.count, s.target_pitch}, Access::Carry,
                                     kFractalBytes);
    }
    if (core.timer)
        core.timer->time(call,
                         timing::LocalWork{Pipe::MTE1, Memory::L1, target.memory, s.count * parts, kFractalBytes});
    if (!core.job->moves_data) return;
    // A square's fractals lie one above the other, but for 32-bit elements side by side.
    const auto place = [&](int64_t row, int64_t col) { return (col / across * side + row) * across + col % across; };
    for (int64_t square = 0; square < s.count; ++square) {
        for (int64_t index = 0; index < side * side; ++index) {
            const int64_t own = place(index / side, index % side), turned = place(index % side, index / side);
            const int64_t in_fractal = kSide * across;
            ElementWriter{core, to[turned / in_fractal] + square * s.target_pitch, bits}.move(
                turned % in_fractal, from[own / in_fractal] + square * s.source_pitch, own % in_fractal);
        }
    }
}

void load_img2col(const Call& call, const Local& target, const Local& source, const Img2Col& w) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    const Settings& set = core.settings;
    const Fmatrix& fmatrix = set.fmatrices[w.second_fmatrix];
    const int64_t taps = w.filter_height * w.filter_width;
    if (!begin_load(core, call, target, source) || !fmatrix.height || !fmatrix.width || !w.channels || !w.rows ||
        !w.cols || !taps || !set.load_repeats)
        return;
    const int bits = bits_of(w.type);
    const int64_t across = kBlockBytes * 8 / bits;
    const bool right = target.memory == Memory::L0B, turned = right || w.transpose;
    if (turned && bits < (w.to_nz ? 8 : 16))
        fail(call, "it cannot transpose %s, as a load to L0B always does", name_of(w.type));
    if (w.channels % across && taps > 1)
        fail(call, "with a filter, a channelSize that is no multiple of %ld is not supported", across);
    require_range(call, "the smaller stride", std::min(w.stride_down, w.stride_across), 1, 63);
    const auto positions = [](int padded, int filter, int dilation, int stride) {
        return (padded - (filter - 1) * dilation - 1) / stride + 1;
    };
    const uint8_t* pad = fmatrix.padding;
    const int64_t out_width =
        positions(fmatrix.width + pad[0] + pad[1], w.filter_width, w.dilation_across, w.stride_across);
    const int64_t out_height =
        positions(fmatrix.height + pad[2] + pad[3], w.filter_height, w.dilation_down, w.stride_down);

    // Repeats make one larger matrix. It is read a block at a time: `across` channels of one pixel.
    const int64_t own_blocks = ceil_div(w.cols, across);
    const int64_t rows = w.rows * (set.load_repeats_across ? 1 : set.load_repeats);
    const int64_t blocks = own_blocks * (set.load_repeats_across ? set.load_repeats : 1);
    constexpr int64_t kPadding = -1, kAbsent = -2;
    const auto address_of = [&](int64_t row, int64_t block) {
        const int64_t window = w.first_row + row % w.rows + row / w.rows * set.load_repeat_stride * kSide;
        const int64_t column = w.first_col / across + block % own_blocks + block / own_blocks * set.load_repeat_stride;
        if (window >= out_width * out_height || column / taps * across >= w.channels) return kAbsent;
        const int64_t y =
            window / out_width * w.stride_down + column % taps / w.filter_width * w.dilation_down - pad[2];
        const int64_t x = window % out_width * w.stride_across + column % w.filter_width * w.dilation_across - pad[0];
        if (y < 0 || y >= fmatrix.height || x < 0 || x >= fmatrix.width) return kPadding;
        const int64_t address =
            source.address + ((column / taps * fmatrix.height + y) * fmatrix.width + x) * kBlockBytes;
        return set.boundary ? address % set.boundary : address;
    };
    const int64_t row_fractals = ceil_div(rows, kSide), col_fractals = ceil_div(blocks * across, kSide);
    const int64_t fractals = right    ? ceil_div(rows, across) * col_fractals
                             : turned ? col_fractals * row_fractals * kSide / across
                                      : row_fractals * blocks;
    const int64_t nz_stride = set.load_target_stride;
    const Span written = !w.to_nz ? Span{fractals * kFractalBytes}
                                  : Span{(turned ? col_fractals : row_fractals) * kFractalBytes,
                                         turned ? ceil_div(rows, across) : blocks, nz_stride * kFractalBytes};
    uint8_t* to = core.check_access(call, Pipe::MTE1, target, written, Access::Carry, kFractalBytes);
    if (core.timer)
        core.timer->time(call, timing::LocalWork{Pipe::MTE1, Memory::L1, target.memory, fractals, kFractalBytes});
    if (!core.job->moves_data) return;

    const ElementWriter writer{core, to, bits};
    const auto place = [&](int64_t row, int64_t col) {
        if (w.to_nz) {
            if (turned) std::swap(row, col);
            return (col / across * nz_stride * kSide + row) * across + col % across;
        }
        if (!turned) return ((row / kSide * blocks + col / across) * kSide + row % kSide) * across + col % across;
        const int64_t fractal = right ? row / across * col_fractals + col / kSide
                                      : col / kSide * row_fractals * kSide / across + row / across;
        return (fractal * kSide + col % kSide) * across + row % across;
    };
    for (int64_t block = 0; block < blocks; ++block) {
        for (int64_t row = 0, run = 0; row < rows; ++row, --run) {
            const int64_t address = address_of(row, block);
            if (address >= 0 && run <= 0) {  // adjacent pixels are checked together
                for (run = 1; row + run < rows && address_of(row + run, block) == address + run * kBlockBytes;) ++run;
                const int32_t end = set.boundary ? std::min(set.boundary, core.capacity(Memory::L1)) : source.end;
                core.check_access(call, Pipe::MTE1, {address, end, Memory::L1}, {run * kBlockBytes}, Access::Read,
                                  kBlockBytes);
            }
            for (int64_t lane = 0; lane < across; ++lane) {
                const int64_t index = place(row, block * across + lane);
                address < 0 ? writer.put(index, set.fmatrix_padding, address == kPadding ? kDefined : kNeverWritten)
                            : writer.move(index, core.start_of(Memory::L1) + address, lane);
            }
        }
    }
}

void load_sparse_indices(const Call& call, const Local& target, const Local& indices, int fractals) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    if (!begin_load(core, call, target, indices) || !fractals) return;
    const int64_t bytes = fractals * kFractalBytes / 4;
    const uint8_t* from = core.check_access(call, Pipe::MTE1, indices, {bytes}, Access::Read, kBlockBytes);
    core.require_memory(call, "the target", target, Memory::L0B);
    core.sparse_indices.resize(core.capacity(Memory::L0B) / 4);
    std::copy_n(from, bytes, core.sparse_indices.begin() + target.address / 4);
}

void load_table(const Call& call, const Local& target, const Local& source, const Bursts& b, Type widened) {
    const bool widen = widened != Type::Other;
    Core& core = Core::begin_flushed(CallKind::Copy);
    if (!core.owns(call, target) || !b.count || !b.bytes) return;
    core.require_memory(call, "the source", source, Memory::L1);
    const Pipe pipe = target.memory == Memory::Bias ? Pipe::MTE1 : Pipe::FIX;
    // The unit is 64 or 128 bytes, so the chip may touch a little more than a tensor holds. That part is left out.
    const int64_t unit = alignment_of(target.memory), scale = widen ? 2 : 1;
    const int64_t room = std::min(source.end - source.address, (target.end - target.address) / scale);
    const int64_t bytes = b.count == 1 && b.bytes > room && b.bytes - room < unit ? room : b.bytes;
    const uint8_t* from =
        core.check_access(call, pipe, source, {bytes, b.count, b.source_pitch}, Access::Read, kBlockBytes);
    uint8_t* to = core.check_access(call, pipe, target, {bytes * scale, b.count, b.target_pitch}, Access::Carry, unit);
    const int64_t end = target.address + (b.count - 1) * b.target_pitch + bytes * scale;
    if (target.memory == Memory::FixpipeBuffer && end > core.architecture().fixpipe_buffer_bytes) {
        warn(call, "it fills the fixpipe's buffer up to byte %ld, and the vendor documents only %d bytes", end,
             core.architecture().fixpipe_buffer_bytes);
    }
    if (core.timer) core.timer->time(call, timing::LocalWork{pipe, Memory::L1, target.memory, b.count, bytes});
    for (int64_t burst = 0; core.job->moves_data && burst < b.count;
         ++burst, to += b.target_pitch, from += b.source_pitch) {
        for (int64_t index = 0; index < bytes / 2; ++index) {
            if (!widen) {
                ElementWriter{core, to, 16}.move(index, from, index);
                continue;
            }
            const uint16_t bits = from[2 * index] | from[2 * index + 1] << 8;
            const float value = widened == Type::F16 ? HalfFormat::widen(bits) : BrainFormat::widen(bits);
            ElementWriter{core, to, 32}.put(index, bit_cast<uint32_t>(value),
                                            core.checker ? core.tags(from)[2 * index] : kDefined);
        }
    }
}

void fill_fractals(const Call& call, const Local& target, const Bursts& b, uint64_t value) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    if (!core.owns(call, target) || !b.count || !b.bytes) return;
    if (target.memory != Memory::L1 && !is_cube_input(target.memory))
        fail(call, "it fills L1, L0A and L0B, not %s", name_of(target.memory));
    require_feature(call, target.memory == Memory::L1 || core.architecture().fills_l0, "Fill of L0A or L0B",
                    core.architecture());
    const Pipe pipe = target.memory == Memory::L1 ? Pipe::MTE2 : Pipe::MTE1;
    uint8_t* to = core.check_access(call, pipe, target, {b.bytes, b.count, b.target_pitch}, Access::Write,
                                    alignment_of(target.memory));
    if (core.timer) core.timer->time(call, timing::LocalWork{pipe, Memory::None, target.memory, b.count, b.bytes});
    for (int64_t burst = 0; core.job->moves_data && burst < b.count; ++burst, to += b.target_pitch) {
        for (int64_t at = 0; at < b.bytes; at += b.item_bytes) std::memcpy(to + at, &value, b.item_bytes);
    }
}

}  // namespace mhclab
