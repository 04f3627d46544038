// From L0C to global memory, to L1, and to the UB of one vector core or of both.
#include "../fixpipe.h"

#include "../lacking.h"
#include "products.h"

namespace mhclab {
namespace {

constexpr int64_t kSide = 16, kSumRowBytes = kSide * 4;

// One matrix in L0C that has passed its checks.
struct Sums {
    Sums(Core& core, const Call& call, const Local& source, const FixpipeShape& shape) : core(core), d(shape) {
        core.require_memory(call, "the source", source, Memory::L0C);
        const Span columns{(d.rows - 1) * d.source_row_pitch + kSumRowBytes, ceil_div(d.cols, kSide),
                           d.source_block_pitch};
        first = core.check_access(call, Pipe::FIX, source, columns, d.unit_flag ? Access::ReadUnit : Access::Read,
                                  kSumRowBytes);
        if (core.checker && d.unit_flag)
            core.checker->unit_flags.read(call, source.address, columns, d.clears_unit_flag);
        if (d.scales.memory == Memory::None) return;
        // The chip takes them into the fixpipe's buffer first, so the target may overwrite them.
        const int64_t item = sizeof d.scale;
        const uint8_t* given = core.check_access(call, Pipe::FIX, d.scales, {d.cols * item}, Access::Read, kBlockBytes);
        scales.resize(d.cols);
        for (ColumnScale& scale : scales) {
            std::memcpy(&scale.packed, given, item);
            scale.tag = core.checker ? *core.tags(given) : kDefined;
            given += item;
        }
    }

    // What goes to one of two vector cores.
    Sums half(UbSplit split, int which) const {
        Sums part = *this;
        const bool by_rows = split == UbSplit::Rows;
        const int64_t count = (by_rows ? part.d.rows : part.d.cols) /= 2;
        part.first += which * (by_rows ? count * kSumRowBytes : count / kSide * d.source_block_pitch);
        if (which && !by_rows && !scales.empty()) part.scales.assign(scales.begin() + count, scales.end());
        return part;
    }

    Span target() const {
        const int64_t item = size_of(d.type);
        if (d.column_major) return {d.rows * item, d.cols, d.target_pitch};
        return d.group ? Span{d.rows * d.group * item, d.cols / d.group, d.target_pitch}
                       : Span{d.cols * item, d.rows, d.target_pitch};
    }

    // Defined floats that go out as rows, without a scale, have a SIMD routine.
    bool plain() const {
        if (d.group || d.column_major || d.quantised || d.source_type != Type::F32) return false;
        if (d.type != Type::F32 && !core.settings.controls(Settings::kKeepsInfinityBit)) return false;
        for (int64_t col = 0; core.checker && col < d.cols; col += kSide) {
            if (highest_tag(core.tags(first) + col / kSide * d.source_block_pitch, d.rows * kSumRowBytes)) return false;
        }
        return true;
    }

    // Calls `put(offset in the target, data, tags, bytes)` for each run of adjacent elements.
    template <class Put>
    void convert(Put put) const {
        const int item = size_of(d.type), run = d.column_major ? d.rows : d.group ? d.group : d.cols;
        std::vector<uint8_t> data(run * item), tags(run * item);
        const auto put_run = [&](int64_t offset) {
            put(offset, data.data(), core.checker ? tags.data() : nullptr, run * item);
        };
        for (int col = 0; col < d.cols; col += d.column_major ? 1 : run) {
            for (int row = 0; row < d.rows; ++row) {
                const int at = d.column_major ? row * item : 0;
                convert_row(core, &data[at], &tags[at], first, scales.empty() ? nullptr : scales.data(), d, row, col,
                            d.column_major ? 1 : run);
                if (d.column_major) continue;
                put_run(d.group ? col / run * d.target_pitch + row * run * item : row * d.target_pitch);
            }
            if (d.column_major) put_run(col * d.target_pitch);
        }
    }

    const Core& core;
    FixpipeShape d;
    const uint8_t* first;
    std::vector<ColumnScale> scales;
};

void copy_matrix(const Call& call, const Global& target, const Local& source, const FixpipeShape& d,
                 const FixpipeCopy&) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    if (!core.owns(call, source) || !d.rows || !d.cols) return;
    const Sums from(core, call, source, d);
    const bool atomic = core.settings.atomic != Atomic::None, plain = !atomic && from.plain();
    const Access access = atomic ? Access::Commute : plain ? Access::Write : Access::Carry;
    const GlobalSpan to = core.check_access(call, Pipe::FIX, target, from.target(), access, size_of(d.type));
    if (core.timer)
        core.time_in_turn(
            call, timing::CopyWork{Pipe::FIX, source, d.source_block_pitch, to.transfer, true, atomic, d.unit_flag});
    if (!core.job->moves_data) return;
    if (plain) return simd::routines().fixpipe(to.data, from.first, d);
    from.convert([&](int64_t offset, const uint8_t* data, const Tag* tags, int64_t bytes) {
        store(core, call, to, offset, data, tags, bytes, true);
    });
}

void write_into(Core& core, const Call& call, Core& owner, const Local& target, const Sums& from) {
    const bool plain = from.plain();
    uint8_t* to =
        core.check_write(call, Pipe::FIX, owner, target, from.target(), plain ? Access::Write : Access::Carry);
    if (!core.job->moves_data) return;
    if (plain) return simd::routines().fixpipe(to, from.first, from.d);
    from.convert([&](int64_t offset, const uint8_t* data, const Tag* tags, int64_t bytes) {
        std::memcpy(to + offset, data, bytes);
        if (tags) std::memcpy(owner.tags(to + offset), tags, bytes);
    });
}

void require_valid_split(const Call& call, const FixpipeCopy& copy) {
    if (copy.layout == FixpipeLayout::ColumnMajor) fail(call, "with dualDstCtl, the layout cannot be COLUMN_MAJOR");
    if (copy.split == UbSplit::Rows && copy.rows % 2)
        fail(call, "dualDstCtl = 1 halves the rows, so mSize must be even, and is %ld", copy.rows);
    if (copy.split == UbSplit::Columns && copy.cols % (2 * kSide))
        fail(call, "dualDstCtl = 2 halves the columns, so nSize must be a multiple of 32, and is %ld", copy.cols);
    if (copy.mode != NoQuant || copy.relu)
        warn(call, "the vendor forbids quantPre and reluEn with dualDstCtl. Here they have their effect");
}

void copy_matrix(const Call& call, const Local& target, const Local& source, const FixpipeShape& d,
                 const FixpipeCopy& copy) {
    Core& core = Core::begin_flushed(CallKind::Copy);
    if (!core.owns(call, source) || !d.rows || !d.cols) return;
    const bool to_ub = target.memory == Memory::UB, to_both = to_ub && copy.split != UbSplit::None;
    if (to_ub) require_feature(call, core.architecture().l0c_to_ub, "path from L0C to UB", core.architecture());
    if (!to_ub) core.require_memory(call, "the target", target, Memory::L1);
    if (to_both) require_valid_split(call, copy);
    const Sums from(core, call, source, d);
    if (to_both) {
        for (int which = 0; which < 2; ++which)
            write_into(core, call, core.vector_core(call, which), target, from.half(copy.split, which));
    } else {
        write_into(core, call, to_ub ? core.vector_core(call, copy.vector_core) : core, target, from);
    }
    timing::LocalWork work{Pipe::FIX, Memory::L0C, target.memory, d.rows, d.cols * size_of(d.type)};
    work.targets = to_both ? 2 : 1, work.unit_flag = d.unit_flag;
    if (core.timer) core.timer->time(call, work);
}

void require_valid_mode(const Call& call, const FixpipeCopy& copy) {
    const Architecture& architecture = Core::current()->architecture();
    require_feature(call, copy.mode <= VREQ8 || architecture.fixpipe_arch3510, "such quantPre", architecture);
    const QuantMode_t scaling = scaling_mode(copy.sum_type, copy.type);
    const int with_one_scale = copy.mode - scales_by_column(copy.mode);
    const bool matches = copy.mode == NoQuant    ? copy.type == copy.sum_type
                         : copy.mode == F322F16  ? scaling == QF322F16_PRE
                         : copy.mode == F322BF16 ? scaling == QF322BF16_PRE
                                                 : scaling == std::min<int>(with_one_scale, QF322HIF8_PRE);
    if (!matches) {
        fail(call,
             "quantPre does not match the types, %s into %s: NoQuant keeps the type, float narrows by F322F16, "
             "F322BF16 or QF322B8_PRE, and int32_t by DEQF16 or REQ8",
             name_of(copy.sum_type), name_of(copy.type));
    }
    if (scales_by_column(copy.mode) && copy.scales.memory == Memory::None)
        fail(call, "this quantPre needs a tensor of scales");
}

template <class Place>
Place after(Place place, int64_t bytes) {
    return place.address += bytes, place;
}

template <class Place>
void copy_matrices(const Call& call, const Place& target, const Local& source, const FixpipeCopy& copy) {
    const bool few_rows = copy.layout == FixpipeLayout::RowMajor && !Core::current()->architecture().fixpipe_arch3510;
    require_range(call, "nSize", copy.cols, 0, 4095);
    require_range(call, "mSize", copy.rows, 0, few_rows ? 8192 : 65535);
    require_range(call, "srcNzC0Stride", copy.source_row_stride, 1, 65535);
    require_valid_mode(call, copy);
    const int64_t item = size_of(copy.type);
    FixpipeShape d{int(copy.rows), int(copy.cols), copy.target_stride * item, copy.source_stride * kSumRowBytes,
                   copy.type,      copy.relu,      copy.unit_flag != 0,       copy.sum_type};
    d.quantised = takes_scale(copy.mode), d.scale = copy.scale, d.clears_unit_flag = copy.unit_flag == 3;
    if (scales_by_column(copy.mode)) d.scales = copy.scales;
    d.column_major = copy.layout == FixpipeLayout::ColumnMajor;
    d.source_row_pitch = copy.source_row_stride * kSumRowBytes;
    d.hybrid_rounding = copy.mode >= QF322HIF8_PRE_HYBRID;
    if (copy.layout != FixpipeLayout::NZ) {
        for (int64_t matrix = 0; matrix < copy.matrices; ++matrix) {
            copy_matrix(call, after(target, matrix * copy.target_matrix_stride * item),
                        after(source, matrix * copy.source_matrix_stride * kSumRowBytes), d, copy);
        }
        return;
    }
    // 8-bit columns go 32 together, but for a last 16.
    const int narrowest = copy.split_channels && item == 4 ? 8 : kSide, all = round_up(copy.cols, narrowest);
    d.group = item == 1 ? 2 * kSide : narrowest;
    const int64_t done = d.cols = all / d.group * d.group;
    copy_matrix(call, target, source, d, copy);
    if (done == all) return;
    const int64_t offset = done / d.group * d.target_pitch;
    d.cols = d.group = kSide;
    d.scales.address += done * sizeof d.scale;
    copy_matrix(call, after(target, offset), after(source, done / kSide * d.source_block_pitch), d, copy);
}

}  // namespace

QuantMode_t scaling_mode(Type sums, Type target) {
    const bool to_bytes = target == Type::I8 || target == Type::U8;
    if (sums == Type::I32) {
        return to_bytes ? REQ8 : target == Type::F16 ? DEQF16 : target == Type::BF16 ? QS322BF16_PRE : NoQuant;
    }
    if (sums != Type::F32) return NoQuant;
    if (target == Type::F32) return QF322F32_PRE;
    if (target == Type::F16) return QF322F16_PRE;
    if (target == Type::BF16) return QF322BF16_PRE;
    if (target == Type::F8E4M3) return QF322FP8_PRE;
    return target == Type::HiF8 ? QF322HIF8_PRE : to_bytes ? QF322B8_PRE : NoQuant;
}

void copy_from_l0c(const Call& call, const Global& target, const Local& source, const FixpipeCopy& copy) {
    copy_matrices(call, target, source, copy);
}

void copy_from_l0c(const Call& call, const Local& target, const Local& source, const FixpipeCopy& copy) {
    copy_matrices(call, target, source, copy);
}

void reset_unit_flags() {
    const Core& core = Core::begin(CallKind::Register);
    if (core.checker) core.checker->unit_flags.reset();
}

}  // namespace mhclab
