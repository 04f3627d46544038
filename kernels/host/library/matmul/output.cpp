// How the engine writes C: one base block, all of them, or a batch of matrices.
#include <algorithm>

#include "../../kernel_operator.h"
#include "engine.h"

namespace mhclab::matmul {
namespace {

using namespace AscendC;

QuantMode_t conversion_of(const Call& call, const Description& d, const Problem& problem) {
    const Type out = d.c.type;
    const bool scaled = d.quantises() && (problem.scales.is_set() || problem.has_scale);
    const QuantMode_t scaling = scaling_mode(d.sum_type(), out);
    if (out == d.sum_type() && !scaled) return NoQuant;
    if (scaling == NoQuant || (d.needs_scale() && scaling > VREQ8 && !d.architecture.fixpipe_arch3510)) {
        fail(call, d.sum_type() == Type::F32 ? "C must be float, half, bfloat16_t or int8_t for these inputs"
                                             : "C must be int32_t, half or int8_t for integer inputs");
    }
    if (scaled) return problem.scales.is_set() ? with_column_scales(scaling) : scaling;
    if (d.needs_scale()) fail(call, "a C of this type needs SetQuantScalar or SetQuantVector");
    return out == Type::F16 ? F322F16 : F322BF16;
}

void set_atomic(const Call& call, uint8_t atomic, Type type) {
    require_range(call, "enAtomic", atomic, 0, 3);
    if (type == Type::F8E4M3 || type == Type::HiF8) fail(call, "there is no enAtomic for a C of 8-bit floats");
    Settings& set = settings();
    set.atomic = Atomic(atomic), set.atomic_type = type == Type::U8 ? Type::I8 : type;
}

bool interleaved(LayoutMode layout) { return layout == LayoutMode::BSNGD || layout == LayoutMode::SBNGD; }

// The sizes of a batch's axes, of which G runs fastest. An axis of 1 is broadcast.
struct BatchAxes {
    int64_t b, n, g;

    // Which of this matrix's members belongs to a member of the whole batch.
    int64_t member_for(int64_t index, const BatchAxes& other) const {
        const int64_t all_g = std::max(g, other.g), all_n = std::max(n, other.n);
        const int64_t own_b = b == 1 && other.b > 1 ? 0 : index / (all_g * all_n);
        return (own_b * n + index / all_g % all_n * n / all_n) * g + index % all_g * g / all_g;
    }
};

BatchAxes axes_of(int64_t b, int64_t n, int64_t g) {
    return {std::max<int64_t>(b, 1), std::max<int64_t>(n, 1), std::max<int64_t>(g, 1)};
}

}  // namespace

int64_t Engine::c_pitch() const {
    const TCubeTiling& t = problem.tiling;
    const MatrixType& c = description.c;
    const int64_t unit = c.format == CubeFormat::ND_ALIGN ? kBlockBytes / size_of(c.type) : 1;
    if (!interleaved(c.layout)) return round_up(problem.org_kc ? problem.org_kc : problem.org_n, unit);
    const int64_t heads = int64_t(t.CLayoutInfoN) * t.CLayoutInfoG;
    return round_up(t.CLayoutInfoS2, unit) * heads * (c.layout == LayoutMode::SBNGD ? t.CLayoutInfoB : 1);
}

// Sets the layout and the sizes of the last base block's copy, and returns its offset in C.
int64_t Engine::place_block(FixpipeCopy& copy, bool sequential) const {
    const MatrixType& c = description.c;
    const int64_t row = result.block.row * problem.tiling.baseM, col = result.block.col * problem.tiling.baseN;
    if (copy.split == UbSplit::Rows) copy.rows = round_up(copy.rows, 2);
    if (c.format == CubeFormat::COLUMN_MAJOR) {
        copy.layout = FixpipeLayout::ColumnMajor;
        copy.target_stride = sequential ? copy.rows : problem.org_m;
        return col * copy.target_stride + row;
    }
    if (c.format == CubeFormat::NZ) {
        copy.layout = FixpipeLayout::NZ, copy.split_channels = description.config().isEnableChannelSplit;
        const int64_t lanes = copy.split_channels ? kSide / 2 : size_of(c.type) == 1 ? 2 * kSide : kSide;
        const int64_t all_rows = copy.split_channels ? round_up(problem.org_m, kSide) : problem.org_m;
        copy.cols = round_up(result.cols, std::min(lanes, kSide));
        copy.target_stride = (sequential ? copy.source_stride : all_rows) * lanes;
        return (col * all_rows + row * lanes) / (copy.split == UbSplit::None ? 1 : 2);
    }
    if (c.format == CubeFormat::ND_ALIGN && (!sequential || description.architecture.l0c_to_ub))
        copy.cols = round_up(result.cols, kBlockBytes / size_of(c.type));
    copy.target_stride = (sequential ? copy.cols : c_pitch()) / (copy.split == UbSplit::Columns ? 2 : 1);
    // As in the vendor's object, the halves lie closer together only where both inputs are shared.
    if (copy.split == UbSplit::None || !description.both_inputs_shared()) return row * copy.target_stride + col;
    if (copy.split == UbSplit::Rows) return row * copy.target_stride / 2 + col;
    return (row * copy.target_stride + col * copy.rows) / 2;
}

void Engine::call_copy_out(const Call& call, const Global& target, const FixpipeCopy& copy) const {
    const bool nz = copy.layout == FixpipeLayout::NZ, in_blocks = nz && !description.architecture.fixpipe_arch3510;
    const DataCopyOutParams told{
        uint8_t(copy.mode),
        uint16_t(ceil_div(result.cols, kSide)),
        uint16_t(result.rows * kSide * size_of(copy.sum_type) / kBlockBytes),
        0,
        uint32_t(in_blocks ? output_bytes(copy.target_stride) / kBlockBytes : copy.target_stride),
        uint16_t(nz ? 0 : result.cols),
        copy.unit_flag != 0,
        problem.scale,
        int(result.block.row),
        int(result.block.col),
        scales_by_column(copy.mode) ? LocalTensor<uint64_t>(copy.scales).GetPhyAddr(0, call.site) : 0};
    description.copy_out(reinterpret_cast<const void*>(target.address), LocalTensor<int8_t>(result.sums), &told,
                         problem.user_info, problem.user_data);
}

Written Engine::store(const Call& call, const Output& output) {
    if (!identity().cube) return {};
    if (matmul_buffers().user != this || result.sums.memory == Memory::None)
        fail(call,
             "there is no block of C in L0C: Iterate must come before, with no End or other Matmul object between");
    const bool to_ub = output.place.local.memory == Memory::UB;
    if (to_ub && !description.architecture.l0c_to_ub)
        fail(call, "a cube core cannot write to UB: only the Matmul object of REGIST_MATMUL_OBJ has an output there");
    FixpipeCopy copy{FixpipeLayout::RowMajor,
                     description.c.type,
                     description.sum_type(),
                     result.rows,
                     result.cols,
                     round_up(result.rows, kSide),
                     0,
                     conversion_of(call, description, problem),
                     problem.scale};
    copy.relu = description.config().enableRelu, copy.unit_flag = result.unit_flag && result.pending ? 3 : 0;
    copy.vector_core = problem.vector_core;
    if (to_ub) {
        const bool by_default = description.split == UbSplit::None && description.both_inputs_shared();
        copy.split = by_default ? UbSplit::Rows : description.split;
    }
    const int64_t offset = place_block(copy, output.sequential);
    const Place target = output.place.after(output.sequential ? 0 : output_bytes(offset));

    const bool by_column = scales_by_column(copy.mode);
    if (by_column && !problem.scales.is_local() && scale_slot.end == scale_slot.address) lay_out(call);
    if (by_column) copy.scales = fetch_columns(call, problem.scales, Type::U64, scale_slot, kScalesInL1);
    if (by_column) order_pipes(Pipe::MTE2, Pipe::FIX);
    if (!copy.unit_flag || !result.last_with_unit_flag) order_pipes(Pipe::M, Pipe::FIX);
    if (description.architecture.fixpipe_arch3510 || output.atomic != last_output.atomic ||
        target.global.address == last_output.place.global.address)
        PipeBarrier<PIPE_FIX>(call.site);

    if (output.atomic) set_atomic(call, output.atomic, copy.type);
    if (description.own_copy_out) {
        last_copy = copy;
        description.own_copy_out({call, output, result.sums, int32_t(result.block.row), int32_t(result.block.col),
                                  int32_t(result.rows), int32_t(result.cols)});
    } else if (target.is_local()) {
        copy_from_l0c({"Fixpipe", call.site}, target.local, result.sums, copy);
    } else if (description.copy_out) {
        call_copy_out(call, target.global, copy);
    } else {
        copy_from_l0c({"Fixpipe", call.site}, target.global, result.sums, copy);
    }
    if (output.atomic) SetAtomicNone();

    // The fixpipe ends after the product, so a flag that is sent from it also says that the inputs have been read.
    if (copy.unit_flag) order_pipes(Pipe::M, Pipe::FIX);
    if (by_column) mark_pipe(Pipe::FIX, kScalesInL1);
    if (target.local.memory == Memory::L1) order_pipes(Pipe::FIX, Pipe::MTE1);
    mark_pipe(Pipe::FIX, kSums + sum_buffer);
    read_with_unit_flag[sum_buffer] = copy.unit_flag;
    result.pending = false;
    last_output = {target, output.atomic};
    return {result.rows, result.cols, copy.target_stride};
}

Written Engine::iterate_all(const Call& call, const Output& output) {
    Output next = output;
    while (iterate(call, false)) {
        store(call, next);
        if (output.sequential) next.place = next.place.after(output_bytes(problem.tiling.baseM * problem.tiling.baseN));
    }
    return {problem.m, problem.n, c_pitch()};
}

Written Engine::iterate_batch(const Call& call, const Output& output, const Batch& batch) {
    if (!identity().cube) return {};
    const TCubeTiling& t = problem.tiling;
    const MatrixType& c = description.c;
    if (!description.batched()) fail(call, "the MatmulTypes of a batch need a LayoutMode");
    require_range(call, "batchA", problem.batch_a, 1, INT32_MAX);
    require_range(call, "batchB", problem.batch_b, 1, INT32_MAX);
    const int64_t members = std::max(problem.batch_a, problem.batch_b);
    if (members % problem.batch_a || members % problem.batch_b)
        fail(call, "of batchA %ld and batchB %ld, one must be a multiple of the other", problem.batch_a,
             problem.batch_b);

    const bool by_axes = description.a.layout != LayoutMode::NORMAL;
    const BatchAxes a_axes = axes_of(t.ALayoutInfoB, t.ALayoutInfoN, t.ALayoutInfoG);
    const BatchAxes b_axes = axes_of(t.BLayoutInfoB, t.BLayoutInfoN, t.BLayoutInfoG);
    const auto member_of = [&](int64_t index, int64_t own_members, const BatchAxes& own, const BatchAxes& other) {
        const bool broadcast_by_axes = by_axes && own_members < members;
        return batch.group * own_members +
               (broadcast_by_axes ? own.member_for(index, other) : index * own_members / members);
    };
    // If C has no axis G, the products along it are added to what C holds.
    const int64_t summed = by_axes && t.CLayoutInfoG == 1 ? std::max(a_axes.g, b_axes.g) : 1;

    const bool padded = interleaved(c.layout) ? c.format == CubeFormat::ND_ALIGN : c.memory != Memory::None;
    const int64_t unit = c.format == CubeFormat::NZ ? kSide : padded ? kBlockBytes / size_of(c.type) : 1;
    const int64_t stride = round_up(t.singleCoreN, unit) * (interleaved(c.layout) ? 1 : t.singleCoreM);
    const int64_t in_row = c.layout == LayoutMode::BSNGD ? std::max(t.CLayoutInfoN * t.CLayoutInfoG, 1) : INT64_MAX;

    Member earlier{-1, -1};
    Written written;
    for (int64_t index = 0; index < members; ++index) {
        const int64_t in_c = (batch.group * members + index) / summed;
        const Member member{member_of(index, problem.batch_a, a_axes, b_axes),
                            member_of(index, problem.batch_b, b_axes, a_axes),
                            description.config().isBiasBatch ? in_c : 0, index % summed == 0};
        start(call, member, batch, member.a == earlier.a, member.b == earlier.b);
        earlier = member;
        const int64_t offset = in_c / in_row * t.CLayoutInfoS1 * c_pitch() + in_c % in_row * stride;
        const Output own{output.place.after(output_bytes(offset)), summed > 1 ? uint8_t(1) : output.atomic,
                         output.sequential};
        while (iterate(call, batch.accumulate)) written = store(call, own);
    }
    return {problem.m, problem.n, written.pitch, members / summed, stride, interleaved(c.layout)};
}

}  // namespace mhclab::matmul
