#include "quantisation.h"

#include "../selections.h"
#include "sizes.h"
#include "vector.h"

namespace mhclab::library {
namespace {

using In = Vector::In;

// target = source `op` factor, for a scalar or for a value in each column. Values of another type are cast in `room`.
void apply_factor(const Vector& v, Op op, In target, In source, const Source& factor, int64_t first, In room) {
    if (factor.is_scalar) return v.apply(op == Op::Add ? Op::Adds : Op::Muls, target, source, factor.scalar);
    if (!factor.tensor.exists()) return;
    const bool casts = factor.tensor.type != target.type;
    if (casts) v.over(v.columns).copy(room, factor.tensor[first]);
    v.apply(op, target, source, casts ? room.with_pitch(0) : factor.tensor[first]);
}

// Takes `rows` × `columns` halves in the target to (x + offset) · scale. Those of bfloat16_t go through floats.
struct Antiquantiser {
    // `factors` gets each tile in the type of the arithmetic, with its first row and column.
    template <class Factors>
    void each_tile(const Vector& v, In rows, Factors factors) const {
        if (rows.type == Type::F16) return factors(v, rows, 0, 0);
        for (const Tile& tile : Tiles(v, room, kNzColumns)) {
            const Tensor place = rows.row(tile.row)[tile.column], floats = wide.with_pitch(tile.columns);
            tile.copy(floats, place.as(Type::F16));
            factors(tile, floats, tile.row, tile.column);
            tile.copy(place, floats);
        }
    }

    // Scalars, or a value for each column from `first` on.
    void by_columns(const Vector& v, In rows, const Source& offset, const Source& scale, int64_t first) const {
        each_tile(v, rows, [&](const Vector& tile, In values, int64_t, int64_t column) {
            apply_factor(tile, Op::Add, values, values, offset, first + column, spare);
            apply_factor(tile, Op::Mul, values, values, scale, first + column, spare);
        });
    }

    Tensor wide, spare;
    int64_t room;
};

// A value for each row, broadcast to a block in the type of the arithmetic.
Tensor row_blocks_of(const Vector& v, In values, Type type, Scratch& scratch) {
    const int64_t rows = round_up(v.rows, 8);
    const Tensor blocks = scratch.take(type, rows * kBlockBytes / size_of(type));
    Scratch later = scratch;
    const Tensor cast = values.type == type ? values : later.take(type, rows);
    v.over(v.rows).copy(cast, values);
    v.broadcast_to_row_blocks(blocks, cast);
    return blocks.as_row_blocks();
}

}  // namespace

// The arithmetic is in half, as the vendor's documents give it.
void quantise(const Call& call, const Quantised& q, int64_t count, int64_t channels, const Temporary& tmp) {
    if (!count) return;
    if (q.scale.is_scalar) {
        channels = count;
    } else {
        require_whole_blocks(call, "scaleCount", q.target, channels);
        if (!channels || count % channels)
            fail(call, "calCount, %ld, is no multiple of scaleCount, %ld", count, channels);
    }
    const int64_t padded = round_up(count, kBlockBytes),
                  shares = !q.scale.is_scalar && q.source.type != Type::F16 ? 2 : 1;
    Scratch scratch(call, tmp, smaller(sizes::kQuant.least, 2 * shares * padded), sizes::kQuant.range(padded).most);
    const int64_t factor_count = shares == 1 ? 0 : smaller(channels, round_down(scratch.bytes() / 4, kBlockBytes));
    const Tensor factors = scratch.take(Type::F16, factor_count);
    const int64_t room = scratch.bytes() / 2;
    const Tensor halves = scratch.take(Type::F16, 0);
    for (const Tile& v : Tiles(Vector(call).over(count / channels, channels),
                               shares == 1 || factor_count == channels ? room : factor_count, kBlockBytes)) {
        const int64_t first = v.row * channels + v.column;
        const Tensor work = halves.with_pitch(v.columns), source = q.source[first].with_pitch(channels);
        if (source.type != Type::F16) v.copy(work, source);
        apply_factor(v, Op::Mul, work, source.type == Type::F16 ? source : work, q.scale, v.column, factors);
        apply_factor(v, Op::Add, work, work, q.offset, v.column, factors);
        v.cast(q.target[first].with_pitch(channels), work, Rounding::Even);
    }
}

void dequantise(const Call& call, const Quantised& q, AscendC::DequantParams p, AscendC::DeQuantMode mode,
                const Temporary& tmp) {
    if (!p.m || !p.n) return;
    require_range(call, "calCount", p.calCount, 1, p.n);
    if (mode == AscendC::DeQuantMode::DEQUANT_WITH_SINGLE_ROW && p.m == 1 && p.calCount % q.target.per_block() == 0 &&
        p.n % p.calCount == 0) {
        p = {p.n / p.calCount, p.calCount, p.calCount};
    }
    require_whole_blocks(call, "n", q.source, p.n);
    const Vector all = Vector(call).over(p.m, p.calCount);
    const int64_t pitch = round_up(p.calCount, kFloatsInBlock);
    const bool narrows = q.target.type != Type::F32, converts = !q.scale.is_scalar && q.scale.tensor.type != Type::F32;
    Scratch scratch(call, tmp, 4 * pitch * (narrows + converts), sizes::dequant(p.m, p.n).most);
    Source scale = q.scale;
    if (converts) scale.tensor = scratch.take(Type::F32, pitch);
    if (q.scale.tensor.type == Type::U64) {  // the low half of each is a float
        constexpr uint8_t kFirstOfTwo = 0x55;
        gather_mask(call, scale.tensor.at, {q.scale.tensor.at, Type::U32}, {1, 2 * all.columns, kFirstOfTwo, {}, 0});
        all.end_step();
    } else if (converts) {
        all.over(all.columns).copy(scale.tensor, q.scale.tensor);
    }
    const int64_t step = narrows ? scratch.bytes() / (4 * pitch) : all.rows;
    const Tensor floats = scratch.take_rows(Type::F32, 0, pitch);
    for (int64_t row = 0; row < all.rows; row += step) {
        const Vector v = all.over(smaller(step, all.rows - row), all.columns);
        const Tensor target = q.target.with_pitch(round_up(p.n, q.target.per_block())).row(row);
        const Tensor work = narrows ? floats : target;
        v.copy(work, q.source.with_pitch(p.n).row(row));
        apply_factor(v, Op::Mul, work, work, scale, 0, {});
        v.copy(target, work);
    }
}

void dequantise(const Call& call, const Quantised& q, uint32_t count, uint32_t channels, const Temporary& tmp) {
    require_range(call, "the scale's size", channels, 1, INT32_MAX);
    constexpr auto kMode = AscendC::DeQuantMode::DEQUANT_WITH_MULTI_ROW;
    const uint32_t rows = count / channels, left = count % channels;
    dequantise(call, q, {rows, channels, channels}, kMode, tmp);
    const Quantised last{
        q.target[rows * round_up(channels, q.target.per_block())], q.source[rows * channels], q.scale, {}};
    if (left) dequantise(call, last, {1, channels, left}, kMode, tmp);
}

// The source is [k, n], with a row of factors for each group of rows. Transposed, it is [n, k], with a column of
// factors for each group of columns.
void antiquantise(const Call& call, const Quantised& q, int64_t count, int64_t k,
                  const AscendC::AntiQuantShapeInfo& shape, bool transposed, const Temporary& tmp) {
    const bool per_tensor = q.scale.is_scalar, widens = q.target.type != Type::F16;
    const int64_t groups = transposed ? shape.scaleWidth : shape.scaleHeight;
    const int64_t n = transposed ? shape.scaleHeight : shape.scaleWidth;
    if (!per_tensor) {
        if (!groups || !n) fail(call, "the scale has fewer elements than the source has channels");
        if (k % groups) fail(call, "k, %ld, is no multiple of the scale's %ld groups", k, groups);
        require_whole_blocks(call, transposed ? "a group" : "a row", q.target, transposed ? k / groups : n);
        count = k * n;
    }
    const Vector v = Vector(call).over(count);
    if (q.source.type == Type::I4) {
        Scalar to_halves{};
        to_halves.pairs = {Rounding::None, Type::F16};
        elementwise(call, Op::UnpackInt4, {count / 2}, {q.target.at, Type::U32}, {q.source.at, Type::I4}, {},
                    to_halves);
        v.end_step();
    } else {
        v.copy(q.target.as(Type::F16), q.source);
    }

    constexpr int64_t kSmallestTile = 4 * kNzColumns;
    Scratch scratch(call, tmp, widens ? 2 * kSmallestTile : 0);
    const int64_t bytes_for_blocks = round_up(n, 8) * (2 * kBlockBytes + 4) + kSmallestTile;
    if (transposed && groups == 1 && !per_tensor && scratch.bytes() >= bytes_for_blocks) {
        const Type type = widens ? Type::F32 : Type::F16;
        const Vector rows = v.over(n, k);
        const Tensor scales = row_blocks_of(rows, q.scale.tensor, type, scratch);
        const Tensor offsets =
            q.offset.tensor.exists() ? row_blocks_of(rows, q.offset.tensor, type, scratch) : Tensor();
        const int64_t room = scratch.bytes() / 4;
        return Antiquantiser{scratch.take(Type::F32, 0), {}, room}.each_tile(
            rows, q.target.with_pitch(k), [&](const Vector& tile, In values, int64_t row, int64_t) {
                if (offsets.exists()) tile.add(values, values, offsets.row(row));
                tile.mul(values, values, scales.row(row));
            });
    }
    const int64_t spare = per_tensor || transposed ? 0 : smaller(n, round_down(scratch.bytes() / 8, kNzColumns));
    const Tensor factors = scratch.take(Type::F32, spare);
    const int64_t room = spare && spare < n ? spare : scratch.bytes() / 4;
    const Antiquantiser work{scratch.take(Type::F32, 0), factors, room};
    if (per_tensor) return work.by_columns(v, q.target, q.offset, q.scale, 0);
    const int64_t group = k / groups;
    if (transposed) v.synchronise(Pipe::V, Pipe::S);
    for (int64_t index = 0; index < (transposed ? n * groups : groups); ++index) {
        if (transposed) {
            const Source offset = q.offset.tensor.exists() ? Source(v.read(q.offset.tensor[index])) : Source();
            work.by_columns(v.over(group), q.target[index * group], offset, Source(v.read(q.scale.tensor[index])), 0);
        } else {
            work.by_columns(v.over(group, n), q.target.with_pitch(n).row(index * group), q.offset, q.scale, index * n);
        }
    }
}

}  // namespace mhclab::library
