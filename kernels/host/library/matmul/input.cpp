#include "input.h"

#include <algorithm>

#include "../../kernel_operator.h"

namespace mhclab::matmul {
namespace {

using namespace AscendC;

constexpr int64_t kLargestField = 65535, kMostRows = 16384;

Local after(Local at, int64_t bytes) { return at.address += bytes, at; }

template <class T>
GlobalTensor<T> tensor_at(const Global& start, int64_t bytes) {
    GlobalTensor<T> tensor;
    tensor.at = start;
    tensor.at.address += bytes;
    return tensor;
}

// Sizes and pitches are in elements of T. A pitch that does not fit its field takes one copy for each row.
template <class T>
void copy_nd_as(const Call& call, const Local& target, const Global& source, int64_t rows, int64_t cols,
                int64_t source_pitch, int64_t target_pitch) {
    const int64_t at_once = source_pitch > kLargestField ? 1 : kMostRows;
    for (int64_t row = 0; row < rows; row += at_once) {
        const Nd2NzParams shape(1, std::min(at_once, rows - row), cols, 0, at_once == 1 ? cols : source_pitch,
                                target_pitch, 1, 0);
        DataCopy(LocalTensor<T>(after(target, row * kBlockBytes)), tensor_at<T>(source, row * source_pitch * sizeof(T)),
                 shape, call.site);
    }
}

void copy_nd(const Call& call, Type type, const Local& target, const Global& source, int64_t rows, int64_t cols,
             int64_t source_pitch, int64_t target_pitch) {
    if (type == Type::I4) cols = ceil_div(cols, 2), source_pitch /= 2;
    if (size_of(type) == 8) cols *= 2, source_pitch *= 2;
    const auto copy = size_of(type) == 1   ? copy_nd_as<int8_t>
                      : size_of(type) == 2 ? copy_nd_as<half>
                                           : copy_nd_as<float>;
    copy(call, target, source, rows, cols, source_pitch, target_pitch);
}

// Lengths and pitches are in blocks.
void copy_columns(const Call& call, const Local& target, const Global& source, int64_t columns, int64_t length,
                  int64_t source_pitch, int64_t target_pitch) {
    const bool at_once = source_pitch >= length && source_pitch - length <= kLargestField;
    const DataCopyParams shape(at_once ? columns : 1, length, at_once ? source_pitch - length : 0,
                               target_pitch - length);
    for (int64_t column = 0; column < columns; column += shape.blockCount) {
        DataCopy(LocalTensor<int8_t>(after(target, column * target_pitch * kBlockBytes)),
                 tensor_at<int8_t>(source, column * source_pitch * kBlockBytes), shape, call.site);
    }
}

}  // namespace

void copy_row(const Call& call, const Local& target, const Global& source, int64_t count, Type type) {
    copy_nd(call, type, target, source, 1, count, count, 1);
}

// ---- Where the matrix is, and where its tiles go

int64_t Input::nz_bytes(int64_t outer_size, int64_t depth) const {
    return bytes(round_up(k_inner ? outer_size : depth, row_unit()) * round_up(k_inner ? depth : outer_size, lanes()));
}

int64_t Input::l0_bytes() const {
    if (k_inner) return nz_bytes(base, base_k);
    return bytes(round_up(base, row_unit()) * round_up(base_k, row_unit()));
}

void Input::lay_out(const Description& description, const Problem& problem, bool is_left, bool transposed) {
    constexpr int64_t kBatchBytes = 128 * 1024, kMostBatchSlots = 16;
    const TCubeTiling& t = problem.tiling;
    const MatrixType& matrix = is_left ? description.a : description.b;
    left = is_left, type = matrix.type, to_nz = description.architecture.l0a_holds_nz;
    k_inner = (left != transposed) != (matrix.format == CubeFormat::COLUMN_MAJOR);
    nz = matrix.format == CubeFormat::NZ, sparse = !left && description.sparse;
    base = left ? t.baseM : t.baseN, base_k = sparse ? t.baseK / 2 : t.baseK;
    const int64_t step = std::max(1, left ? t.stepM : t.stepN), step_k = std::max(1, left ? t.stepKa : t.stepKb);
    const int64_t depth = left ? t.depthA1 : t.depthB1;

    // The MDL template copies a whole step at once. A base block that would start inside a block is copied by itself.
    const MatmulConfig& config = description.config();
    const bool whole_steps = (config.doMultiDataLoad || config.doSpecialMDL) && !sparse;
    tile_blocks = whole_steps && (k_inner || base % lanes() == 0) ? step : 1;
    tile_steps = whole_steps && (!k_inner || base_k % lanes() == 0) ? step_k : 1;
    group_tiles = step / tile_blocks;
    slot_bytes = nz_bytes(tile_blocks * base, tile_steps * base_k);
    if (sparse) slot_bytes += slot_bytes / 4;
    slots =
        std::clamp<int64_t>(depth / (tile_blocks * tile_steps), 1, whole_steps && group_tiles == 1 ? 2 : kMostSlots);
    if (description.batched()) slots = std::clamp<int64_t>(kBatchBytes / slot_bytes, 2, kMostBatchSlots);
    if (matrix.memory == Memory::L1) slots = 0;
}

void Input::locate(const Description& description, const Problem& problem, int64_t index, int64_t batch_stride) {
    const TCubeTiling& t = problem.tiling;
    const MatrixType& matrix = left ? description.a : description.b;
    const int64_t rows = k_inner ? outer : k, cols = k_inner ? k : outer;
    org_outer = left ? problem.org_m : problem.org_n;
    const int64_t org_k = (left ? problem.org_ka : problem.org_kb) / (sparse ? 2 : 1);
    const int64_t org_rows = k_inner ? org_outer : org_k, org_cols = k_inner ? org_k : org_outer;
    int64_t offset = 0;
    if (source.is_local()) {
        // Only under a static tiling does the vendor's MDL template take the shape in L1 from SetOrgShape.
        const bool by_org_shape = description.config().doMultiDataLoad && description.fixed.singleCoreM > 0;
        source_pitch = round_up(by_org_shape ? org_rows : rows, row_unit());
        offset = index * nz_bytes(outer, k);
    } else if (!description.batched() && matrix.memory == Memory::UB && description.architecture.ub_to_l1) {
        // The Ascend 950's object takes a tensor in UB to hold just this product's input, in rows of whole blocks.
        source_pitch = nz ? round_up(rows, kSide) : round_up(cols, lanes());
    } else if (!description.batched()) {
        source_pitch = nz ? round_up(org_rows, kSide) : org_cols;
    } else if (nz) {
        source_pitch = round_up(rows, kSide);
        offset = index * (row_unit() > kSide ? nz_bytes(outer, k) : bytes(source_pitch * round_up(cols, lanes())));
    } else if (matrix.layout == LayoutMode::BSNGD || matrix.layout == LayoutMode::SBNGD) {
        const int64_t heads = left ? t.ALayoutInfoN * t.ALayoutInfoG : t.BLayoutInfoN * t.BLayoutInfoG;
        const int64_t across = heads * (matrix.layout == LayoutMode::BSNGD ? 1
                                        : left                             ? t.ALayoutInfoB
                                                                           : t.BLayoutInfoB);
        const int64_t own_stride = matrix.memory == Memory::UB ? round_up(cols, lanes()) : cols;
        const int64_t in_row = std::max<int64_t>(across, 1);
        source_pitch = across * (left ? t.ALayoutInfoD : t.BLayoutInfoD);
        offset = bytes(batch_stride ? index * batch_stride
                                    : index / in_row * rows * source_pitch + index % in_row * own_stride);
    } else {
        source_pitch = cols;
        const int64_t own_stride = matrix.memory == Memory::UB ? nz_bytes(outer, k) : bytes(rows * cols);
        offset = index * (batch_stride ? bytes(batch_stride) : own_stride);
    }
    source = source.after(offset);
}

void Input::start(const Call& call, const Description& description, const Problem& problem, const Local& first,
                  int64_t index, int64_t batch_stride) {
    const char name = left ? 'A' : 'B';
    first_slot = first;
    source = left ? problem.a : problem.b;
    outer = left ? problem.m : problem.n, k = sparse ? problem.k / 2 : problem.k;
    callback = left ? description.copy_a : description.copy_b;
    user_info = problem.user_info, user_data = problem.user_data;
    sparse_index = problem.sparse_index.global;
    if (!source.is_set() && !callback) fail(call, "SetTensor%c was not called, or its tensor is null", name);
    if (source.is_local() != !slots)
        fail(call, "%c is %s L1, and its MatmulType says otherwise", name, source.is_local() ? "in" : "not in");
    if (source.is_local() && (left ? description.a : description.b).format == CubeFormat::VECTOR)
        fail(call, "CubeFormat::VECTOR in TSCM is not supported by mhclab's Matmul object");
    if (sparse && (!k_inner || source.is_local() || !sparse_index.address))
        fail(call, "a sparse B must be transposed and in global memory, and needs SetSparseIndex there");
    const int64_t inner_base = k_inner ? base_k : base;
    if ((nz || source.is_local()) && inner_base % lanes() && (k_inner ? k : outer) > inner_base) {
        fail(call, "%c is NZ, so its base block must be a multiple of %ld elements wide, not %ld", name, lanes(),
             inner_base);
    }
    locate(description, problem, index, batch_stride);
    if (next_slot >= slots) next_slot = 0;
}

void Input::forget_tiles() { std::fill_n(held, slots, -1); }

// ---- Into L1

// If the tiles that the iteration returns to do not all fit, the first of them stay, and the rest share two slots.
int Input::choose_slot(int64_t outer_tile, int64_t k_tile) {
    const int64_t k_tiles = ceil_div(k, tile_steps * base_k), kept = slots - 2;
    const int64_t group = std::min(group_tiles, ceil_div(outer, tile_blocks * base));
    if (group * k_tiles > slots && kept > 0) {
        const int64_t place = outer_tile % group_tiles * k_tiles + k_tile;
        if (place < kept) return place;
        next_slot = std::max<int>(next_slot, kept);
    }
    const int chosen = next_slot;
    next_slot = (next_slot + 1) % slots;
    return chosen;
}

void Input::fetch(const Call& call, int64_t block, int64_t step) {
    if (source.is_local()) {
        tile = {source.local, source_pitch, 0, 0, -1};
        return;
    }
    const int64_t outer_tile = block / tile_blocks, k_tile = step / tile_steps;
    const int32_t number = outer_tile * ceil_div(k, tile_steps * base_k) + k_tile;
    int slot = std::find(held, held + slots, number) - held;
    const bool present = slot < slots;
    if (!present) slot = choose_slot(outer_tile, k_tile);

    const int64_t outer_start = outer_tile * tile_blocks * base, k_start = k_tile * tile_steps * base_k;
    const int64_t outer_size = std::min(tile_blocks * base, outer - outer_start);
    const int64_t depth = std::min(tile_steps * base_k, k - k_start);
    tile = {after(first_slot, slot * slot_bytes), round_up(k_inner ? outer_size : depth, row_unit()), outer_start,
            k_start, slot};
    if (present) return;
    held[slot] = number;
    wait_for_mark(Pipe::MTE2, mark_of(slot));
    copy_tile(call, outer_size, depth);
    if (sparse) copy_sparse_index(call, outer_size, depth);
    order_pipes(Pipe::MTE2, Pipe::MTE1);
}

void Input::copy_tile(const Call& call, int64_t outer_size, int64_t depth) const {
    if (callback) {
        const LocalTensor<int8_t> target(tile.at);
        const auto* start = reinterpret_cast<const void*>(source.global.address);
        const int block = tile.outer_start / base, step = tile.k_start / base_k;
        return left ? callback(target, start, block, step, outer_size, depth, user_info, user_data)
                    : callback(target, start, step, block, depth, outer_size, user_info, user_data);
    }
    const int64_t row = k_inner ? tile.outer_start : tile.k_start, rows = k_inner ? outer_size : depth;
    const int64_t col = k_inner ? tile.k_start : tile.outer_start, cols = k_inner ? depth : outer_size;
    if (nz) {
        const Global start = source.after(bytes(col * source_pitch + row * lanes())).global;
        return copy_columns(call, tile.at, start, ceil_div(cols, lanes()), round_up(rows, kSide), source_pitch,
                            tile.pitch);
    }
    const Global start = source.after(bytes(row * source_pitch + col)).global;
    copy_nd(call, type, tile.at, start, rows, cols, rows == 1 ? cols : source_pitch, tile.pitch);
}

// The index is NZ with two bits for each element, so a quarter of the size of B's fractals. It lies behind them.
void Input::copy_sparse_index(const Call& call, int64_t outer_size, int64_t depth) const {
    const int64_t all_rows = round_up(org_outer, kSide), length = tile.pitch / 4;
    Global start = sparse_index;
    start.address += (tile.k_start * all_rows + tile.outer_start * lanes()) / 4;
    copy_columns(call, after(tile.at, nz_bytes(outer_size, depth)), start, ceil_div(depth, lanes()), length,
                 all_rows / 4, length);
}

// ---- Into L0. On Atlas A2, L0A has the fractals of one outer index together, and L0B those of one k.

void Input::load(const Call& call, const Local& l0, int64_t block, int64_t step) {
    const int64_t outer_size = std::min(base, outer - block * base), depth = std::min(base_k, k - step * base_k);
    const int64_t outer_offset = block * base - tile.outer_start, k_offset = step * base_k - tile.k_start;
    const int64_t row = k_inner ? outer_offset : k_offset, col = k_inner ? k_offset : outer_offset;
    const Local l1 = after(tile.at, bytes(col * tile.pitch + row * lanes()));
    if (sparse) {
        const int64_t dense_bytes = nz_bytes(outer_size, depth);
        LoadDataWithSparse(LocalTensor<int8_t>(l0), LocalTensor<int8_t>(l1),
                           LocalTensor<uint8_t>(after(l1, dense_bytes)),
                           LoadData2DParams(0, dense_bytes / kFractalBytes, 1, 0, 0, false, 0), call.site);
    } else if (to_nz) {
        load_rectangle(call, l0, l1, outer_size, depth);
    } else if (k_inner || size_of(type) == 2) {
        load_fractals(call, l0, l1, outer_size, depth);
    } else if (type == Type::F32) {
        load_floats(call, l0, l1, outer_size, depth);
    } else {
        load_squares(call, l0, l1, outer_size, depth);
    }
}

void Input::release(int64_t step, bool last_of_iteration) const {
    const bool leaves_tile = last_of_iteration || (step + 1) % tile_steps == 0 || (step + 1) * base_k >= k;
    if (tile.slot >= 0 && leaves_tile) mark_pipe(Pipe::MTE1, mark_of(tile.slot));
}

void Input::load_rectangle(const Call& call, const Local& l0, const Local& l1, int64_t outer_size,
                           int64_t depth) const {
    const int64_t rows = round_up(k_inner ? outer_size : depth, row_unit()), cols = k_inner ? depth : outer_size;
    mhclab::load_rectangle({"LoadData", call.site}, l0, l1,
                           {size_of(type), rows / kSide, ceil_div(cols, lanes()), tile.pitch * kBlockBytes,
                            ceil_div(outer_size, kSide) * kFractalBytes, !k_inner});
}

// One instruction loads a line of fractals, so the lines go along the longer side.
void Input::load_fractals(const Call& call, const Local& l0, const Local& l1, int64_t outer_size, int64_t depth) const {
    struct Axis {
        int64_t count, source_stride, target_stride;
    };
    const int64_t outers = ceil_div(outer_size, kSide), depths = ceil_div(depth, lanes()), column = tile.pitch / kSide;
    Axis along{outers, k_inner ? 1 : column, left ? depths : 1}, lines{depths, k_inner ? column : 1, left ? 1 : outers};
    if (along.source_stride == along.target_stride && lines.source_stride == lines.target_stride)
        along = {outers * depths, 1, 1}, lines.count = 1;
    if (lines.count > along.count) std::swap(along, lines);
    const LoadData2DParams line(0, along.count, along.source_stride, 0, along.target_stride - 1, !k_inner, 0);
    for (int64_t index = 0; index < lines.count; ++index) {
        LoadData(LocalTensor<half>(after(l0, index * lines.target_stride * kFractalBytes)),
                 LocalTensor<half>(after(l1, index * lines.source_stride * kFractalBytes)), line, call.site);
    }
}

// A last square may reach past the block. In L0B the next line then overwrites that part.
void Input::load_squares(const Call& call, const Local& l0, const Local& l1, int64_t outer_size, int64_t depth) const {
    const int64_t side = lanes(), parts = side / kSide, square_bytes = parts * kFractalBytes;
    const int64_t outers = ceil_div(outer_size, side), depths = ceil_div(depth, side);
    LoadData2dTransposeParams line;
    line.repeatTimes = left ? depths : outers;
    line.srcStride = left ? 1 : tile.pitch / side;
    line.dstGap = left ? 0 : parts - 1;
    line.dstFracGap = left ? depths - 1 : 0;
    const int64_t source_line = left ? tile.pitch * kBlockBytes : square_bytes;
    const int64_t target_line = left ? depths * square_bytes : ceil_div(outer_size, kSide) * kFractalBytes;
    for (int64_t index = 0; index < (left ? outers : depths); ++index) {
        const Local to = after(l0, index * target_line), from = after(l1, index * source_line);
        type == Type::I4 ? LoadDataWithTranspose(LocalTensor<int4b_t>(to), LocalTensor<int4b_t>(from), line, call.site)
                         : LoadDataWithTranspose(LocalTensor<int8_t>(to), LocalTensor<int8_t>(from), line, call.site);
    }
}

// Only the 3D load transposes floats that lie in NZ. The tile is a picture of one row, with a pixel for each k.
void Input::load_floats(const Call& call, const Local& l0, const Local& l1, int64_t outer_size, int64_t depth) const {
    LoadData3DParamsV2<float> window;
    window.l1H = 1, window.l1W = tile.pitch;
    window.channelSize = window.kExtension = round_up(outer_size, lanes());
    window.mExtension = depth;
    window.enTranspose = left;
    LoadData(LocalTensor<float>(l0), LocalTensor<float>(l1), window, call.site);
}

}  // namespace mhclab::matmul
