#include "vector.h"

#include <initializer_list>

#include "../reductions.h"
#include "../runtime/core.h"
#include "../selections.h"

namespace mhclab::library {
namespace {

constexpr int64_t kMostStride = 255;

int64_t pitch_in_blocks(const Tensor& tensor) { return tensor.exists() ? tensor.pitch / tensor.per_block() : 0; }

// Each repeat is a row.
Operand down_rows(const Tensor& tensor) {
    return {tensor.at, tensor.type, !tensor.row_blocks, int(pitch_in_blocks(tensor))};
}

// The repeats, of `lanes` elements, follow each other in one row.
Operand along_row(const Tensor& tensor, int64_t lanes) {
    if (tensor.row_blocks || !tensor.exists()) return {tensor.at, tensor.type, 0, 0};
    return {tensor.at, tensor.type, 1, int(lanes / tensor.per_block())};
}

Type integer_like(const Tensor& tensor, bool with_sign) {
    if (tensor.item_bytes() == 2) return with_sign ? Type::I16 : Type::U16;
    return with_sign ? Type::I32 : Type::U32;
}

uint32_t bits_in_type(Type type, double value) {
    if (type == Type::F32) return bit_cast<uint32_t>(float(value));
    return type == Type::F16 ? half(value).bits : type == Type::BF16 ? bfloat16_t(value).bits : int64_t(value);
}

}  // namespace

Scalar scalar_for(Type type, double value) {
    Scalar scalar{};
    if (type == Type::F32 || type == Type::F16) {
        scalar.real = type == Type::F16 ? float(half(value)) : float(value);
    } else {
        scalar.whole = int64_t(value);
    }
    return scalar;
}

Vector::Vector(const Call& call) : call(call) {
    if (auto& timer = Core::current()->timer) timer->start_high_level_call(call);
    mask_register() = {};
    end_step();
}

Vector Vector::over(int64_t row_count, int64_t column_count) const {
    Vector resized = *this;
    resized.rows = row_count;
    resized.columns = column_count;
    return resized;
}

// Takes the form with the fewest instructions: one count, a repeat for each row, or a count for each row.
void Vector::issue(Op op, In target, In first, In second, Scalar scalar) const {
    if (rows <= 0 || columns <= 0) return;
    bool dense = true, nz = false, strides_fit = true;
    for (const Tensor* each : {&target, &first, &second}) {
        if (!each->exists()) continue;
        dense &= !each->row_blocks && (rows == 1 || each->pitch == columns);
        nz |= each->nz_pitch != 0;
        strides_fit &= pitch_in_blocks(*each) <= kMostStride;
    }
    const int64_t lanes = kRepeatBytes / larger(target.item_bytes(), first.item_bytes());
    if (nz) {
        for (int64_t at = 0; at < columns; at += kNzColumns) {
            over(rows, smaller(kNzColumns, columns - at))
                .issue(op, target.column(at), first.column(at), second.column(at), scalar);
        }
    } else if (dense) {
        elementwise(call, op, {rows * columns}, {target.at, target.type}, {first.at, first.type},
                    {second.at, second.type}, scalar);
    } else if (strides_fit && ceil_div(columns, lanes) * ceil_div(rows, kMostRepeats) <= rows) {
        for (int64_t row = 0; row < rows; row += kMostRepeats) {
            if (row && !target.pitch) end_step();
            for (int64_t at = 0; at < columns; at += lanes) {
                const auto part = [&](In whole) { return down_rows(whole.row(row).column(at)); };
                elementwise(call, op, leading_lanes(smaller(kMostRepeats, rows - row), smaller(lanes, columns - at)),
                            part(target), part(first), part(second), scalar);
            }
        }
    } else {
        for (int64_t row = 0; row < rows; ++row) {
            if (row && !target.pitch) end_step();
            const auto part = [&](In whole) { return along_row(whole.row(row), lanes); };
            elementwise(call, op, {columns, 0, {}, int(lanes)}, part(target), part(first), part(second), scalar);
        }
    }
}

void Vector::apply(Op op, In target, In first, In second) const {
    issue(op, target, first, second, {});
    end_step();
}

void Vector::apply(Op op, In target, In source, double scalar) const {
    issue(op, target, source, {}, scalar_for(source.type, scalar));
    end_step();
}

void Vector::clamp(In target, In source, double least, double most) const {
    min(target, source, most);
    max(target, target, least);
}

void Vector::fill(In target, double value) const { fill_bits(target, bits_in_type(target.type, value)); }

void Vector::fill_part_of_block(In target, int first, int end, double value) const {
    const Scalar bits = scalar_for(Type::I32, int32_t(bits_in_type(target.type, value)));
    for (int64_t row = 0; row < rows;) {
        const bool stride_fits = pitch_in_blocks(target) <= kMostStride;
        Extent lanes = leading_lanes(stride_fits ? smaller(kMostRepeats, rows - row) : 1, end);
        lanes.mask[0] &= ~leading_lanes(0, first).mask[0];
        elementwise(call, Op::Fill, lanes, down_rows(target.row(row).as(integer_like(target, true))), {}, {}, bits);
        row += lanes.repeats;
    }
    end_step();
}

void Vector::fill_bits(In target, uint32_t bits) const {
    issue(Op::Fill, target.as(integer_like(target, true)), {}, {}, scalar_for(Type::I32, int32_t(bits)));
    end_step();
}

void Vector::cast(In target, In source, Rounding mode) const {
    Scalar rounding{};
    rounding.rounding = mode;
    issue(Op::Cast, target, source, {}, rounding);
    end_step();
}

void Vector::copy(In target, In source) const {
    if (target.type != source.type)
        return cast(target, source, target.type == Type::BF16 ? Rounding::Even : Rounding::None);
    if (target.starts_with(source) && target.pitch == source.pitch && !source.row_blocks) return;
    const Type bits = integer_like(target, true);
    apply(Op::Copy, target.as(bits), source.as(bits));
}

void Vector::bitwise(Op op, In target, In first, In second) const {
    over(rows, ceil_div(columns * target.item_bytes(), 2))
        .apply(op, target.as(Type::U16), first.as(Type::U16), second.as(Type::U16));
}

void Vector::shift_left(In target, In source, int bits) const {
    const Type type = integer_like(source, false);
    apply(Op::ShiftLeft, target.as(type), source.as(type), bits);
}

void Vector::shift_right(In target, In source, int bits, bool keep_sign) const {
    const Type type = integer_like(source, keep_sign);
    apply(Op::ShiftRight, target.as(type), source.as(type), bits);
}

void Vector::fold(Op op, In target, In source, int64_t width) const {
    const Vector group = over(rows, width);
    const int64_t whole = round_down(columns, width);
    int64_t done = smaller(2 * width, whole);
    done > width ? group.apply(op, target, source.column(0), source.column(width))
                 : group.copy(target, source.column(0));
    const int64_t groups_left = (whole - done) / width;
    if (!source.nz_pitch && (groups_left > rows || pitch_in_blocks(source) > kMostStride)) {
        for (int64_t row = 0; row < rows; ++row) {
            const Tensor total = target.row(row).with_pitch(0);
            over(groups_left, width).issue(op, total, source.row(row)[done].with_pitch(width), total, {});
        }
        end_step();
        done = whole;
    }
    for (; done < columns; done += width) {
        over(rows, smaller(width, columns - done)).apply(op, target, target, source.column(done));
    }
}

void Vector::reduce_rows(Op op, In results, In source, In partial) const {
    const int64_t width = source.nz_pitch ? kNzColumns : source.per_repeat();
    if (columns > width) {
        const Tensor folded = partial.pitch ? partial : partial.with_pitch(width);
        fold(op, folded, source, width);
        return over(rows, width).reduce_rows(op, results, folded);
    }
    for (int64_t row = 0; row < rows; row += kMostRepeats) {
        reduce(call, {op, Group::Repeat}, leading_lanes(smaller(kMostRepeats, rows - row), columns), results[row].at,
               down_rows(source.row(row)));
        end_step();
    }
}

void Vector::reduce_repeats(Op op, In results, In source) const {
    reduce(call, {op, Group::Repeat}, {columns}, results.at, {source.at, source.type});
    end_step();
}

void Vector::sum_blocks(In results, In source) const {
    reduce(call, {Op::Add, Group::Block}, {columns}, results.at, {source.at, source.type});
    end_step();
}

void Vector::sum_rows(In results, In source, In partial, int64_t room) const {
    const int64_t lanes = source.per_repeat();
    if (columns <= lanes) return reduce_rows(Op::Add, results, source);
    const auto sum_partial = [&](In result, int64_t count) {
        for (; count > lanes; count = ceil_div(count, lanes)) over(count).reduce_repeats(Op::Add, partial, partial);
        over(count).reduce_repeats(Op::Add, result, partial);
    };
    for (int64_t row = 0; row < rows; ++row) {
        for (int64_t done = 0; done < columns;) {
            const int64_t carried = done > 0;  // the sum so far is the first partial result
            const int64_t count = smaller(columns - done, (room - carried) * lanes);
            over(count).reduce_repeats(Op::Add, partial[carried], source.row(row)[done]);
            done += count;
            sum_partial(done < columns ? partial : results[row], carried + ceil_div(count, lanes));
        }
    }
}

void Vector::pick_column(In results, In source, int column) const {
    for (int64_t row = 0; row < rows; row += kMostRepeats) {
        Extent one_lane{-1, int(smaller(kMostRepeats, rows - row))};
        one_lane.mask[column / 64] = uint64_t(1) << column % 64;
        reduce(call, {Op::Add, Group::Repeat}, one_lane, results[row].at, down_rows(source.row(row)));
        end_step();
    }
}

void Vector::broadcast_to_row_blocks(In blocks, In values) const {
    const Type bits = integer_like(blocks, true);
    if (rows == 1 && bits == Type::I32) {  // Brcb would write eight blocks, for which the smallest buffers lack room
        over(kFloatsInBlock).fill_bits(blocks, 0);
        gather(call, {kFloatsInBlock}, {blocks.at, bits}, values.at, blocks.at, false);
        return end_step();
    }
    constexpr int64_t kRowsInRepeat = 8, kRowsAtOnce = 254 * kRowsInRepeat;  // whole blocks, also of 16-bit values
    for (int64_t row = 0; row < rows; row += kRowsAtOnce) {
        broadcast_to_blocks(call, {blocks[row * blocks.per_block()].at, bits}, values[row].at,
                            ceil_div(smaller(kRowsAtOnce, rows - row), kRowsInRepeat));
    }
    end_step();
}

void Vector::pack_rows(In target, In source) const {
    constexpr uint8_t kEveryLane = 0xff;
    gather_mask(call, target.at, down_rows(source), {rows, columns, kEveryLane, {}, 0});
    end_step();
}

void Vector::transpose(In target, In source) const {
    mhclab::transpose(call, target.at, source.at, source.item_bytes(), 1, rows, columns);
    end_step();
}

double Vector::read(In element) const {
    uint32_t bits = 0;
    read_scalar(call, element.at, &bits, element.item_bytes());
    if (element.type == Type::F32) return bit_cast<float>(bits);
    return element.type == Type::F16 ? HalfFormat::widen(bits) : BrainFormat::widen(bits);
}

void Vector::write(In element, double value) const {
    const uint32_t bits = bits_in_type(element.type, value);
    write_scalar(call, element.at, &bits, element.item_bytes());
}

void Vector::synchronise(Pipe from, Pipe to) const {
    const int id = free_event(call, from, to, false);
    set_flag(call, from, to, id);
    wait_flag(call, from, to, id);
}

}  // namespace mhclab::library
