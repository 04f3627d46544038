// The engine's buffers, its order of base blocks, and their products.
#include "engine.h"

#include <algorithm>

#include "../../../timing/scalar_work.h"
#include "../../kernel_operator.h"

namespace mhclab::matmul {
namespace {

using namespace AscendC;

constexpr int64_t kSumBytes = 4, kL0Bytes = 64 * 1024, kL1Bytes = 512 * 1024;

const char* unsupported_feature(const Description& d) {
    const Architecture& chip = d.architecture;
    const auto known = [&](CubeFormat format) {
        return format == CubeFormat::ND || format == CubeFormat::NZ ||
               (format == CubeFormat::COLUMN_MAJOR && chip.fixpipe_arch3510);
    };
    const auto is_fp8 = [](Type type) { return type == Type::F8E4M3 || type == Type::F8E5M2; };
    if (d.own_modules) return "a MatmulPolicy with modules of its own";
    if (d.config().intraBlockPartSum) return "intraBlockPartSum";
    if (d.a.type != d.b.type && !(is_fp8(d.a.type) && is_fp8(d.b.type)))
        return "a B of another type than A (SetAntiQuantScalar, SetAntiQuantVector)";
    if (d.a.format == CubeFormat::SCALAR) return "CubeFormat::SCALAR";
    if (!(known(d.a.format) || d.a.format == CubeFormat::VECTOR) || !known(d.b.format))
        return "an input in another format than ND, NZ, VECTOR or the Ascend 950's COLUMN_MAJOR";
    if (!known(d.c.format) && d.c.format != CubeFormat::ND_ALIGN)
        return "an output in another format than ND, ND_ALIGN, NZ or the Ascend 950's COLUMN_MAJOR";
    if (d.split != UbSplit::None && !chip.l0c_to_ub) return "a policy that splits C, on Atlas A2,";
    if (d.sparse && !chip.sparse_products) return "a sparse B, which the Ascend 950 lacks,";
    const Type in = d.a.type;
    if (in == Type::I4 && !chip.int4_products) return "int4b_t, which the Ascend 950's cube lacks,";
    if (in != Type::F16 && in != Type::BF16 && in != Type::F32 && in != Type::I8 && in != Type::I4 &&
        !d.eight_bit_floats())
        return "an input of another type than half, bfloat16_t, float, int8_t, int4b_t or an 8-bit float";
    return nullptr;
}

void require_valid(const Call& call, const TCubeTiling& t) {
    require_range(call, "the tiling's baseM", t.baseM, 1, 4095);
    require_range(call, "the tiling's baseN", t.baseN, 1, 4095);
    require_range(call, "the tiling's baseK", t.baseK, 1, 4095);
}

// Grows a part that the core's objects share. It moves if the kernel has put buffers of its own behind it.
void reserve(const Call& call, Local& shared, Memory memory, int64_t bytes) {
    if (bytes <= shared.end - shared.address) return;
    const Call taking{memory == Memory::L1 ? "Matmul (for the tiling's depthA1 and depthB1)"
                                           : "Matmul (for the tiling's baseM, baseN and dbL0C)",
                      call.site};
    const int64_t next = new_pool(taking, nullptr, memory, 0).range.address;
    const int64_t start = shared.memory == memory && shared.end == next ? shared.address : next;
    shared = {start, new_pool(taking, nullptr, memory, start + bytes - next).range.end, memory};
}

// The engine is part of the runtime, whose own code is not counted. These are the scalar operations of the vendor's
// object for each Mmad, beyond its calls, as its pipe times show: see docs/matmul-object.md.
int64_t scalar_operations_in_step(const Description& description) {
    constexpr int64_t kNorm = 465, kMultiDataLoad = 240;
    const MatmulConfig& config = description.config();
    const int64_t operations = config.doMultiDataLoad || config.doSpecialMDL ? kMultiDataLoad : kNorm;
    return description.fixed.baseM > 0 ? operations * 3 / 5 : operations;  // a static tiling is folded into the code
}

// After this, the next loads into L1 and the next products may overwrite what is there.
void finish_with_buffers() {
    order_pipes(Pipe::MTE1, Pipe::MTE2);
    order_pipes(Pipe::FIX, Pipe::M);
}

}  // namespace

void Problem::reset(const Description& description, const TCubeTiling* given) {
    const uint32_t next_version = version + 1;
    const uint64_t kept_info = user_info;
    const uint8_t kept_core = vector_core;
    const bool kept_hf32 = hf32, kept_ties = hf32_second_rounding;
    *this = {};
    version = next_version, user_info = kept_info, hf32 = kept_hf32, hf32_second_rounding = kept_ties;
    vector_core = kept_core;
    if (given) tiling = *given;
#define MHCLAB_FIELD(name) \
    if (description.fixed.name != -1) tiling.name = description.fixed.name;
    MHCLAB_CUBE_TILING_FIELDS(MHCLAB_FIELD)
#undef MHCLAB_FIELD
    has_tiling = given || description.fixed.baseM > 0;
    m = tiling.singleCoreM, n = tiling.singleCoreN, k = tiling.singleCoreK;
    // A static tiling knows only one core's shape.
    const TCubeTiling& whole = given && given->M > 0 ? *given : tiling;
    org_m = whole.M, org_n = whole.N, org_ka = whole.Ka, org_kb = whole.Kb;
    batch_a = batch_b = std::max(tiling.BatchNum, 1);
}

int64_t Problem::iterations(const Description& description) const {
    if (m < 1 || n < 1 || tiling.baseM < 1 || tiling.baseN < 1 || tiling.baseK < 1) return 0;
    const int64_t rows = ceil_div(m, tiling.baseM), cols = ceil_div(n, tiling.baseN);
    return rows * cols * (description.config().isPartialOutput ? ceil_div(k, tiling.baseK) : 1);
}

void set_hf32(const Problem& problem) {
    if (!identity().cube) return;
    SetHF32Mode(problem.hf32);
    SetHF32TransMode(problem.hf32_second_rounding);
}

// ---- Buffers

// A kernel may set up an object that its tiling leaves empty, and then never use it.
void Engine::init(const Call& call) {
    const TCubeTiling& t = problem.tiling;
    if (!identity().cube) return;
    end();
    result.pending = false;
    if (t.baseM < 1 || t.baseN < 1 || t.baseK < 1 || unsupported_feature(description)) return;
    problem.a_transposed = description.a.may_transpose, problem.b_transposed = description.b.may_transpose;
    lay_out(call);
    problem.a_transposed = problem.b_transposed = false;
}

void Engine::lay_out(const Call& call) {
    const TCubeTiling& t = problem.tiling;
    require_valid(call, t);
    a.lay_out(description, problem, true, problem.a_transposed);
    b.lay_out(description, problem, false, problem.b_transposed);
    if (const int64_t bytes = std::max(a.l0_bytes(), b.l0_bytes()); bytes > kL0Bytes) {
        fail(call, "buffer overflow: with baseM %d, baseN %d and baseK %d, a base block needs %ld bytes of L0%c",
             t.baseM, t.baseN, t.baseK, bytes, a.l0_bytes() > kL0Bytes ? 'A' : 'B');
    }
    two_l0_buffers = t.dbL0A != 1 && t.dbL0B != 1 && std::max(a.l0_bytes(), b.l0_bytes()) <= kL0Bytes / 2;
    sum_buffers = t.dbL0C == 2 ? 2 : 1;

    const int64_t cols = round_up(t.baseN, kSide);
    MatmulBuffers& shared = matmul_buffers();
    // Room for a bias and for scales is taken before they are set, unless that would be all that overflows L1.
    int64_t bias_bytes = description.bias.memory == Memory::L1 ? 0 : cols * size_of(description.bias.type);
    int64_t scale_bytes = description.quantises() ? cols * sizeof(uint64_t) : 0;
    const bool tight = shared.l1.address + a.l1_bytes() + b.l1_bytes() + bias_bytes + scale_bytes > kL1Bytes;
    if (!problem.bias.is_set() && (tight || !t.isBias)) bias_bytes = 0;
    if (!problem.scales.global.address && tight) scale_bytes = 0;
    const int64_t sum_bytes = description.c.memory == Memory::L0C ? 0 : round_up(t.baseM, kSide) * cols * kSumBytes;
    reserve(call, shared.l1, Memory::L1, a.l1_bytes() + b.l1_bytes() + bias_bytes + scale_bytes);
    reserve(call, shared.l0c, Memory::L0C, sum_buffers * sum_bytes);

    int64_t next = shared.l1.address;
    bool moved = sum_slots.address != shared.l0c.address;
    const auto place = [&](Local& part, int64_t bytes) {
        moved |= part.address != next || part.end != next + bytes;
        part = {next, int32_t(next + bytes), Memory::L1};
        next += bytes;
    };
    place(a_slots, a.l1_bytes());
    place(b_slots, b.l1_bytes());
    place(bias_slot, bias_bytes);
    place(scale_slot, scale_bytes);
    sum_slots = {shared.l0c.address, int32_t(shared.l0c.address + sum_buffers * sum_bytes), Memory::L0C};
    if (moved && shared.user == this) {
        finish_with_buffers();
        order_pipes(Pipe::FIX, Pipe::MTE2);
    }
}

void Engine::take_turn() {
    MatmulBuffers& shared = matmul_buffers();
    if (shared.user == this) return;
    if (shared.user) finish_with_buffers();
    wait_for_mark(Pipe::MTE2, kScalesInL1);
    shared.user = this;
    a.forget_tiles();
    b.forget_tiles();
    result.pending = false;
}

void Engine::end() {
    if (!identity().cube) return;
    started = false;
    if (matmul_buffers().user != this) return;
    finish_with_buffers();
    matmul_buffers().user = nullptr;
    result.pending = false;
}

// ---- The order of the base blocks

void Engine::start(const Call& call, const Member& member, const Batch& batch, bool same_a, bool same_b) {
    if (const char* feature = unsupported_feature(description))
        fail(call, "%s is not supported by mhclab's Matmul object", feature);
    if (!problem.has_tiling) fail(call, "the Matmul object has no tiling: give it to REGIST_MATMUL_OBJ or to Init");
    require_range(call, "singleCoreM", problem.m, 0, INT32_MAX);
    require_range(call, "singleCoreN", problem.n, 0, INT32_MAX);
    require_range(call, "singleCoreK", problem.k, problem.m && problem.n, INT32_MAX);
    const TCubeTiling& t = problem.tiling;
    if ((t.baseM % kSide && problem.m > t.baseM) || (t.baseN % kSide && problem.n > t.baseN))
        fail(call, "the tiling's baseM and baseN must be multiples of 16, and are %d and %d", t.baseM, t.baseN);
    lay_out(call);
    a.start(call, description, problem, a_slots, member.a, batch.a_stride);
    b.start(call, description, problem, b_slots, member.b, batch.b_stride);
    if (!same_a) a.forget_tiles();
    if (!same_b) b.forget_tiles();
    const bool with_bias = member.with_bias && problem.bias.is_set();
    bias = with_bias ? problem.bias.after(member.bias * problem.n * size_of(description.bias.type)) : Place{};
    version = problem.version, started = true;
    position = 0, iterations = problem.iterations(description);
}

// C is walked in groups of stepM by stepN base blocks. With iterateOrder 0 the groups go down first, and the blocks of
// a group across first; with 1 it is the other way round.
Engine::Block Engine::block_at(int64_t index) const {
    struct Axis {
        int64_t blocks, step;
    };
    const TCubeTiling& t = problem.tiling;
    const IterateOrder order = description.config().iterateOrder;
    const bool down_first = order == IterateOrder::UNDEF ? t.iterateOrder == 0 : order == IterateOrder::ORDER_M;
    const Axis rows{ceil_div(problem.m, t.baseM), std::max(t.stepM, 1)};
    const Axis cols{ceil_div(problem.n, t.baseN), std::max(t.stepN, 1)};
    const Axis &fast = down_first ? rows : cols, &slow = down_first ? cols : rows;
    const int64_t band = index / (slow.step * fast.blocks) * slow.step, within = index - band * fast.blocks;
    const int64_t width = std::min(slow.step, slow.blocks - band);
    const int64_t along_fast = within / width, along_slow = band + within % width;
    return down_first ? Block{along_fast, along_slow} : Block{along_slow, along_fast};
}

bool Engine::iterate(const Call& call, bool accumulate, const Local& own_sums) {
    if (!identity().cube) return false;
    if (!started || version != problem.version) start(call, {}, {}, false, false);
    const TCubeTiling& t = problem.tiling;
    const int64_t steps = ceil_div(problem.k, t.baseK), parts = description.config().isPartialOutput ? steps : 1;
    for (; position < iterations; ++position) {
        const Block block = block_at(position / parts);
        if (description.triangle == Triangle::Upper && block.row > block.col) continue;
        if (description.triangle == Triangle::Lower && block.row < block.col) continue;
        take_turn();
        const Result earlier = result;
        result.block = block;
        result.rows = std::min<int64_t>(t.baseM, problem.m - block.row * t.baseM);
        result.cols = std::min<int64_t>(t.baseN, problem.n - block.col * t.baseN);
        if (accumulate && earlier.pending && round_up(earlier.rows, kSide) != round_up(result.rows, kSide))
            fail(call, "enPartialSum adds a block of %ld rows to one of %ld", result.rows, earlier.rows);
        choose_sums(accumulate, own_sums);
        multiply(call, position++ % parts, steps / parts, accumulate);
        return true;
    }
    return started = false;
}

// ---- One base block

void Engine::choose_sums(bool accumulate, const Local& own_sums) {
    const bool unit_flag = description.config().enUnitFlag;
    accumulates |= accumulate;
    if (own_sums.memory != Memory::None) {
        result.sums = own_sums, result.unit_flag = result.last_with_unit_flag = result.pending = false;
        return;
    }
    if (!accumulate) sum_buffer = (sum_buffer + 1) % sum_buffers;
    const int64_t bytes = (sum_slots.end - sum_slots.address) / sum_buffers,
                  start = sum_slots.address + sum_buffer * bytes;
    result.sums = {start, int32_t(start + bytes), Memory::L0C};
    result.last_with_unit_flag = unit_flag && !accumulates;
    result.unit_flag = result.last_with_unit_flag || (accumulate && result.pending && result.unit_flag);
    result.pending = true;
    if (!(result.last_with_unit_flag && read_with_unit_flag[sum_buffer])) wait_for_mark(Pipe::M, kSums + sum_buffer);
}

// The block's columns of a bias or of scales, in L1.
Local Engine::fetch_columns(const Call& call, const Place& all, Type type, const Local& buffer, Mark last_read) const {
    const Place own = all.after(result.block.col * problem.tiling.baseN * size_of(type));
    if (own.is_local()) return own.local;
    wait_for_mark(Pipe::MTE2, last_read);
    copy_row(call, buffer, own.global, result.cols, type);
    return buffer;
}

void Engine::load_bias(const Call& call, const Local& in_l1) const {
    const Type type = description.bias.type;
    const bool narrow = type == Type::F16 || (type == Type::BF16 && description.architecture.fixpipe_arch3510);
    if (type != description.sum_type() && !(narrow && description.sum_type() == Type::F32))
        fail(call,
             "the bias must be float or half, or int32_t for integer inputs. The Ascend 950 also takes bfloat16_t");
    const int64_t table_bytes = round_up(result.cols, kSide) * kSumBytes;
    const Local table = fixed_buffer({"Matmul (for a bias of baseN columns)", call.site}, Memory::Bias, 0, table_bytes);
    Local source = in_l1;
    source.end = std::min<int64_t>(source.end, source.address + round_up(result.cols, kSide) * size_of(type));
    const int64_t bytes = round_up(result.cols * size_of(type), kSide * kSumBytes);
    order_pipes(Pipe::MTE2, Pipe::MTE1);
    wait_for_mark(Pipe::MTE1, kBiasInTable);
    load_table({"DataCopy", call.site}, table, source, {1, bytes, 0, 0, size_of(type)}, narrow ? type : Type::Other);
    mark_pipe(Pipe::MTE1, kBiasInL1);
}

// The halves of L0A and L0B are guarded by the TPipe's own M_MTE1 flags 0 and 1, as in the vendor's object.
void Engine::multiply(const Call& call, int64_t first_step, int64_t steps, bool accumulate) {
    const bool with_bias = bias.is_set() && problem.bias.is_set() && !accumulate && first_step == 0;
    // With enableKdimReorderLoad each core starts at another tile, so that cores do not read one address together.
    const int64_t tile_steps = std::max({problem.tiling.stepKa, problem.tiling.stepKb, 1});
    const bool reorders = description.config().enableKdimReorderLoad;
    const int64_t turn = reorders ? identity().block % ceil_div(steps, tile_steps) * tile_steps : 0;
    for (int64_t done = 0; done < steps; ++done) {
        const int64_t step = first_step + (turn + done) % steps;
        const bool first = done == 0, last = done + 1 == steps;
        timing::mhclab_scalar_work.integer_ops += scalar_operations_in_step(description);
        a.fetch(call, result.block.row, step);
        b.fetch(call, result.block.col, step);
        if (first && with_bias) load_bias(call, fetch_columns(call, bias, description.bias.type, bias_slot, kBiasInL1));

        l0_buffer = two_l0_buffers ? !l0_buffer : 0;
        const int last_flag = two_l0_buffers ? l0_buffer : 1;
        const int64_t start = l0_buffer * kL0Bytes / 2;
        const Local l0a{start, kL0Bytes, Memory::L0A}, l0b{start, kL0Bytes, Memory::L0B};
        for (int id = l0_buffer; id <= last_flag; ++id) WaitFlag<HardEvent::M_MTE1>(id, call.site);
        a.load(call, l0a, result.block.row, step);
        b.load(call, l0b, result.block.col, step);
        // Like the vendor's object, it gives up neither tile before both are loaded.
        a.release(step, last);
        b.release(step, last);
        order_pipes(Pipe::MTE1, Pipe::M);

        // With one row, the cube would read A as a plain vector.
        const int64_t depth = std::min<int64_t>(problem.tiling.baseK, problem.k - step * problem.tiling.baseK);
        Product product{int(result.rows == 1 ? kSide : result.rows),
                        int(result.cols),
                        int(depth),
                        description.a.type,
                        description.b.type,
                        !first || accumulate || with_bias,
                        result.last_with_unit_flag};
        product.a_layout = description.architecture.l0a_holds_nz ? LeftLayout::NZ : LeftLayout::ZZ;
        product.k_aligned = a.k_padded_to_16(), product.sparse = description.sparse;
        product.sets_unit_flag = product.unit_flag && last;
        if (first && with_bias) product.bias = {0, int32_t(round_up(result.cols, kSide) * kSumBytes), Memory::Bias};
        mhclab::multiply({product.sparse ? "MmadWithSparse" : "Mmad", call.site}, result.sums, l0a, l0b, product);
        if ((product.m / kSide) * (product.n / kSide) < 10) PipeBarrier<PIPE_M>(call.site);
        if (first && with_bias) mark_pipe(Pipe::M, kBiasInTable);
        for (int id = l0_buffer; id <= last_flag; ++id) SetFlag<HardEvent::M_MTE1>(id, call.site);
    }
}

}  // namespace mhclab::matmul
