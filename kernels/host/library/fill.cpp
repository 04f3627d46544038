#include "fill.h"

#include "../selections.h"
#include "../settings.h"
#include "fused.h"
#include "sizes.h"
#include "vector.h"

namespace mhclab::library {
namespace {

using In = Vector::In;

// From [rows, 1]. Rows that are not whole blocks are made with padding, and then packed.
void broadcast_columns(const Vector& v, In target, In source, Scratch scratch) {
    const int64_t unit = target.per_block(), pitch = round_up(v.columns, unit);
    const sizes::Range size = sizes::broadcast_columns(v.rows, v.columns, target.item_bytes());
    const int64_t step = scratch.bytes() >= size.most ? v.rows : scratch.bytes() / size.least * unit;
    const Tensor blocks = scratch.take(target.type, round_up(step, 8) * unit),
                 padded = scratch.take_rows(target.type, 0, pitch);
    for (int64_t row = 0; row < v.rows; row += step) {
        const Vector part = v.over(smaller(step, v.rows - row), v.columns);
        const Tensor place = target.with_pitch(v.columns).row(row);
        part.broadcast_to_row_blocks(blocks, source[row]);
        part.copy(pitch == v.columns ? place : padded, blocks.as_row_blocks());
        if (pitch != v.columns) part.pack_rows(place, padded);
    }
}

void broadcast_wide(const Vector& v, In target, In source, Shape from, const Scratch& scratch) {
    const Vector all = v.over(v.rows * v.columns);
    if (from.rows == v.rows && from.columns == v.columns) return all.copy(target, source);
    if (from.rows * from.columns == 1) {
        uint32_t bits = 0;
        v.synchronise(Pipe::V, Pipe::S);
        read_scalar(v.call, source.at, &bits, source.item_bytes());
        return all.fill_bits(target, bits);
    }
    if (from.columns == 1) return broadcast_columns(v, target, source, scratch);
    require_whole_blocks(v.call, "the row to repeat", source, v.columns);
    v.copy(target.with_pitch(v.columns), source);
}

// The vendor's scalar unit writes a progression of up to a block, so kernels put one at any address.
void write_one_by_one(const Vector& v, In target, double first, double difference) {
    v.synchronise(Pipe::V, Pipe::S);
    for (int64_t index = 0; index < v.columns; ++index) v.write(target[index], first + index * difference);
    v.synchronise(Pipe::S, Pipe::V);
}

}  // namespace

void broadcast(const Call& call, const Tensor& target, const Tensor& source, Shape to, Shape from,
               const Temporary& tmp) {
    if (!to.rows || !to.columns) return;
    if ((from.rows != 1 && from.rows != to.rows) || (from.columns != 1 && from.columns != to.columns)) {
        fail(call, "the shape [%ld, %ld] cannot be broadcast to [%ld, %ld]", from.rows, from.columns, to.rows,
             to.columns);
    }
    const Vector v = Vector(call).over(to.rows, to.columns);
    const int64_t given = from.rows * from.columns, wanted = to.rows * to.columns;
    const sizes::Range columns = given > 1 && from.columns < to.columns
                                     ? sizes::broadcast_columns(to.rows, to.columns, larger(2, target.item_bytes()))
                                     : sizes::Range{};
    Scratch scratch(call, tmp,
                    smaller(columns.least, columns.most) + sizes::broadcast_halves(given, wanted, target.item_bytes()));
    if (target.item_bytes() > 1) return broadcast_wide(v, target, source, from, scratch);
    const Tensor source_halves = scratch.take(Type::F16, given), target_halves = scratch.take(Type::F16, wanted);
    v.over(given).copy(source_halves, source);
    broadcast_wide(v, target_halves, source_halves, from, scratch);
    v.over(wanted).copy(target, target_halves);
}

void broadcast(const Call& call, const Tensor& target, const Tensor& source, int axes, const uint32_t* to,
               const uint32_t* from) {
    require_range(call, "the rank", axes, 1, kMostAxes);
    int64_t wanted = 1, given = 1, strides[kMostAxes], position[kMostAxes] = {};
    for (int axis = axes; axis--;) {
        if (from[axis] != 1 && from[axis] != to[axis])
            fail(call, "axis %d has %u elements, which cannot be broadcast to %u", axis, from[axis], to[axis]);
        strides[axis] = from[axis] == 1 ? 0 : given;
        wanted *= to[axis], given *= from[axis];
        require_range(call, "the target's size", wanted, 0, INT32_MAX);
    }
    if (!wanted) return;
    Fused step(call);
    const Elements values = step.read(source, given), results = step.write(target, wanted);
    if (!step.time(wanted, 2)) return;
    for (int64_t index = 0, at = 0; index < wanted; ++index) {
        results.copy(index, values, at);
        for (int axis = axes; axis--; position[axis] = 0) {
            at += strides[axis];
            if (++position[axis] < to[axis]) break;
            at -= strides[axis] * to[axis];
        }
    }
}

void arange(const Call& call, const Tensor& target, double first, double difference, int64_t count) {
    require_range(call, "the count", count, 0, INT32_MAX);
    const Vector v = Vector(call).over(count);
    if (count <= target.per_block()) return write_one_by_one(v, target, first, difference);
    create_indices(call, {count}, {target.at, target.type}, scalar_for(target.type, difference == 1 ? first : 0));
    v.end_step();
    if (difference != 1) {
        v.mul(target, target, difference);
        v.add(target, target, first);
    }
}

void fill_global_memory(const Call& call, const Global& target, int64_t count, uint64_t value, int item_bytes) {
    fill_global(call, target, count * item_bytes, value, item_bytes);
    barrier(call, Pipe::MTE3);
}

}  // namespace mhclab::library
