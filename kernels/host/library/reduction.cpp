#include "reduction.h"

#include <cmath>

#include "fused.h"
#include "vector.h"

namespace mhclab::library {
namespace {

using In = Vector::In;
using sizes::Reduction;

// Any and All are given only zeros and ones.
Op op_of(Reduction kind) {
    if (kind == Reduction::Max || kind == Reduction::Any) return Op::Max;
    if (kind == Reduction::Min || kind == Reduction::All) return Op::Min;
    return kind == Reduction::Product ? Op::Mul : Op::Add;
}

// Combines the second half of the rows with the first, until one row is left.
void reduce_columns(const Vector& v, Reduction kind, In target, Tensor source, In work) {
    const bool bytes = source.item_bytes() == 1;
    const auto combine = [&](const Vector& step, In to, In first, In second) {
        bytes ? step.bitwise(kind == Reduction::Any ? Op::Or : Op::And, to, first, second)
              : step.apply(op_of(kind), to, first, second);
    };
    const auto copy = [&](const Vector& step, In to, In from) {
        bytes ? combine(step, to, from, from) : step.copy(to, from);
    };
    int64_t rows = v.rows;
    for (; rows > 2; rows = ceil_div(rows, 2), source = work) {
        const int64_t pairs = rows / 2;
        combine(v.over(pairs * source.pitch), work, source, source.row(rows - pairs));
        if (rows % 2) copy(v.over(source.pitch), work.row(pairs), source.row(pairs));
    }
    rows == 2 ? combine(v.over(v.columns), target, source, source.row(1)) : copy(v.over(v.columns), target, source);
}

// No instruction multiplies within a block, so each of its columns is taken out by itself.
void multiply_rows(const Vector& v, In target, In source, bool reuse, Scratch& scratch) {
    const Tensor column = scratch.take(Type::F32, kFloatsInRepeat);
    Tensor blocks = source;
    if (v.columns > kFloatsInBlock) {
        if (!reuse) blocks = scratch.take_rows(Type::F32, v.rows, kFloatsInBlock);
        v.fold(Op::Mul, blocks, source, kFloatsInBlock);
    }
    for (int64_t row = 0; row < v.rows; row += kFloatsInRepeat) {
        const int64_t rows = smaller(kFloatsInRepeat, v.rows - row);
        v.over(rows, 1).pick_column(target[row], blocks.row(row), 0);
        for (int index = 1; index < smaller(kFloatsInBlock, v.columns); ++index) {
            v.over(rows, 1).pick_column(column, blocks.row(row), index);
            v.over(rows).mul(target[row], target[row], column);
        }
    }
}

// No reduction takes bytes, so each row is cast to half.
void reduce_rows_of_bytes(const Vector& v, Op op, In target, In source, Scratch& scratch) {
    const Tensor row = scratch.take_rows(Type::F16, 1, source.pitch), results = scratch.take(Type::F16, v.rows);
    for (int64_t index = 0; index < v.rows; ++index) {
        v.over(v.columns).copy(row, source.row(index));
        v.over(v.columns).reduce_rows(op, results[index], row, row);
    }
    v.over(v.rows).copy(target, results);
}

Tensor rows_of(const Call& call, const Matrix& matrix) {
    require_whole_blocks(call, "inner", matrix.tensor, matrix.pitch);
    require_range(call, "n", matrix.columns, 1, matrix.pitch);
    return matrix.tensor.with_pitch(matrix.pitch);
}

// Adds each row to the next.
void accumulate(const Vector& v, In target, In source) {
    const Vector row = v.over(v.columns);
    row.copy(target, source);
    for (int64_t index = 1; index < v.rows; ++index)
        row.add(target.row(index), target.row(index - 1), source.row(index));
}

// Turns 16 rows or more at a time, so that the sums run from row to row.
void accumulate_along_rows(const Vector& v, In target, In source, Scratch& scratch) {
    const int64_t least = sizes::cumsum(v.rows, v.columns, source.item_bytes(), true).least;
    const int64_t step = smaller(round_up(v.rows, 16), scratch.bytes() / least * 16);
    const Tensor turned = scratch.take(source.type, step * v.columns), wide = scratch.take(Type::F32, step * v.columns);
    const Tensor staged = wide.as(source.type), sums = source.type == Type::F32 ? turned : wide;
    for (int64_t row = 0; row < v.rows; row += step) {
        const int64_t rows = smaller(step, v.rows - row), padded = round_up(rows, 16);
        const Vector given = v.over(rows * v.columns), all = v.over(padded * v.columns);
        given.copy(staged, source.row(row));
        v.over(padded, v.columns).transpose(turned, staged);
        all.copy(sums, turned);
        accumulate(v.over(v.columns, padded), sums.with_pitch(padded), sums.with_pitch(padded));
        all.copy(turned, sums);
        v.over(v.columns, padded).transpose(staged, turned);
        given.copy(target.row(row), staged);
    }
}

}  // namespace

void reduce_by_pattern(const Call& call, Reduction kind, bool along_rows, const Tensor& target, const Tensor& given,
                       const uint32_t* shape, bool reuse, const Temporary& tmp) {
    const uint32_t rows = shape[0], columns = shape[1], item = given.item_bytes();
    if (!rows || !columns) return;
    const Vector v = Vector(call).over(rows, columns);
    const Tensor source = given.with_pitch(round_up(columns, given.per_block()));
    Scratch scratch(call, tmp,
                    along_rows ? sizes::reduce_rows(kind, rows, columns, item, reuse)
                               : sizes::reduce_columns(rows, columns, item, reuse));
    if (!along_rows) {
        reduce_columns(v, kind, target, source, reuse ? source : scratch.take(source.type, 0).with_pitch(source.pitch));
    } else if (kind == Reduction::Product) {
        multiply_rows(v, target, source, reuse, scratch);
    } else if (item == 1) {
        reduce_rows_of_bytes(v, op_of(kind), target, source, scratch);
    } else {
        v.reduce_rows(op_of(kind), target, source, reuse ? source : scratch.take(source.type, 0));
    }
    if (kind == Reduction::Mean)
        v.over(along_rows ? rows : columns).mul(target, target, 1.0 / (along_rows ? columns : rows));
}

void reduce_in_registers(const Call& call, Reduction kind, bool along_rows, const Tensor& target, const Tensor& source,
                         const uint32_t* shape, bool padded) {
    const int64_t rows = shape[0], columns = shape[1], pitch = padded ? round_up(columns, source.per_block()) : columns;
    if (!rows || !columns) return;
    const int64_t kept = along_rows ? rows : columns, reduced = along_rows ? columns : rows;
    const Op op = op_of(kind);
    Fused step(call);
    const Elements values = step.read(source, (rows - 1) * pitch + columns), results = step.write(target, kept);
    if (!step.time(rows * (along_rows ? round_up(columns, source.per_repeat()) : columns), 2)) return;
    for (int64_t index = 0; index < kept; ++index) {
        const int64_t first = along_rows ? index * pitch : index;
        Element total = values[first];
        for (int64_t next = 1; next < reduced; ++next) {
            const auto [value, tag] = values[first + next * (along_rows ? 1 : pitch)];
            const bool replaces = std::isnan(value) || (op == Op::Max ? value > total.value : value < total.value);
            total.value = op == Op::Add   ? sum_of(total.value, value, source.type)
                          : op == Op::Mul ? total.value * value
                          : replaces      ? value
                                          : total.value;
            total.tag = std::max(total.tag, tag);
        }
        if (kind == Reduction::Mean) total.value /= reduced;
        results.set(index, total);
    }
}

void sum(const Call& call, const Tensor& target, const Matrix& source, const Temporary& tmp) {
    const bool several_repeats = source.columns > target.per_repeat();
    const int64_t bytes = several_repeats ? sizes::sum(source.columns, target.item_bytes()) : 0;
    Scratch scratch(call, tmp, bytes);
    const int64_t room = bytes / target.item_bytes();
    Vector(call)
        .over(source.rows, source.columns)
        .sum_rows(target, rows_of(call, source), scratch.take(target.type, 0), room);
}

void mean(const Call& call, const Tensor& target, const Matrix& source, Type sum_type, const Temporary& tmp) {
    const Vector v = Vector(call).over(source.rows, source.columns);
    const Tensor rows = rows_of(call, source);
    const bool widens = sum_type != target.type, needs_room = widens || v.columns > target.per_repeat();
    const int64_t bytes = needs_room ? sizes::mean(v.columns, target.item_bytes(), size_of(sum_type)) : 0;
    Scratch scratch(call, tmp, bytes, bytes);
    const Tensor wide = scratch.take(sum_type, widens ? v.columns : 0), partial = scratch.take(sum_type, 0);
    const int64_t room = scratch.bytes() / size_of(sum_type);
    if (!widens) {
        v.sum_rows(target, rows, partial, room);
        return v.over(v.rows).mul(target, target, 1.0 / v.columns);
    }
    const Vector row = v.over(v.columns), one = v.over(1);
    for (int64_t index = 0; index < v.rows; ++index) {
        row.copy(wide, rows.row(index));
        row.sum_rows(partial, wide, partial, room);
        one.mul(partial, partial, 1.0 / v.columns);
        one.copy(wide.as(target.type), partial);
        one.pick_column(target[index], wide.as(target.type), 0);
    }
}

void reduce_xor_sum(const Call& call, const Tensor& target, const Tensor& first, const Tensor& second, int64_t count,
                    bool reuse, const Temporary& tmp) {
    if (!count) return;
    const Vector all(call);
    const int64_t bytes = sizes::reduce_xor_sum(count, target.item_bytes(), reuse);
    Scratch scratch(call, tmp, bytes);
    const int64_t step = round_down((bytes - kBlockBytes) / 6, first.per_block());  // so there are two or three steps
    const Tensor sums = scratch.take(Type::F32, kFloatsInBlock), either = scratch.take(first.type, step);
    const Tensor wide = scratch.take_rows(Type::F32, 1, step), not_both = wide.as(first.type);
    for (int64_t done = 0; done < count; done += step) {
        const Vector v = all.over(smaller(step, count - done));
        v.bitwise(Op::And, not_both, first[done], second[done]);
        v.bitwise(Op::Not, not_both, not_both);
        v.bitwise(Op::Or, either, first[done], second[done]);
        v.bitwise(Op::And, either, either, not_both);
        v.copy(wide, either);
        v.reduce_rows(Op::Add, sums[done / step], wide, wide);
    }
    all.over(ceil_div(count, step)).reduce_repeats(Op::Add, sums, sums);
    all.over(1).cast(target, sums, Rounding::Even);
}

void cumsum(const Call& call, const Tensor& given_target, const Tensor& last_row, const Tensor& given_source,
            const AscendC::CumSumInfo& info, const AscendC::CumSumConfig& config, const Temporary& tmp) {
    if (!info.outter || !info.inner) return;
    require_whole_blocks(call, "inner", given_source, info.inner);
    const Vector v = Vector(call).over(info.outter, info.inner);
    const Tensor target = given_target.with_pitch(v.columns), source = given_source.with_pitch(v.columns);
    Scratch scratch(call, tmp, sizes::cumsum(v.rows, v.columns, source.item_bytes(), config.isLastAxis).least);
    if (config.isLastAxis) {
        accumulate_along_rows(v, target, source, scratch);
    } else if (source.type == Type::F32) {
        accumulate(v, target, source);
    } else {
        const Tensor wide = scratch.take_rows(Type::F32, v.rows, v.columns);
        v.copy(wide, source);
        accumulate(v, wide, wide);
        v.copy(target, wide);
    }
    if (config.outputLastRow) v.over(v.columns).copy(last_row, target.row(v.rows - 1));
}

}  // namespace mhclab::library
