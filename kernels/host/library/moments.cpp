// The calls of norms.h that sum down the columns, or from call to call. The arithmetic is in float.
#include "norms.h"
#include "sizes.h"
#include "vector.h"

namespace mhclab::library {

void layer_norm_grad_beta(const Call& call, const Tensor& gamma, const Tensor& beta, const Tensor& normalised,
                          const Tensor& gradient, const NormShape& shape, const Temporary& tmp) {
    require_whole_blocks(call, "the padded row", gradient, shape.pitch);
    Scratch scratch(call, tmp, sizes::layer_norm_grad_beta(shape.rows, shape.pitch, gradient.item_bytes()).least);
    const Vector v = Vector(call).over(shape.rows, shape.pitch), row = v.over(shape.pitch);
    const Tensor gamma_sums = scratch.take(Type::F32, shape.pitch), beta_sums = scratch.take(Type::F32, shape.pitch);
    row.fill(gamma_sums, 0);
    row.fill(beta_sums, 0);
    v.apply(Op::MulAddDst, gamma_sums, gradient.with_pitch(shape.pitch), normalised.with_pitch(shape.pitch));
    v.axpy(beta_sums, gradient.with_pitch(shape.pitch), 1);
    row.copy(gamma, gamma_sums);
    row.copy(beta, beta_sums);
}

// Each column is normalised over the batch, and each row has its own gamma and beta.
void batch_norm(const Call& call, const NormOperands& operands, int64_t rows, int64_t columns, const Temporary& tmp) {
    const Tensor source = operands.source.with_pitch(columns), target = operands.target.with_pitch(columns);
    require_whole_blocks(call, "S · H", source, columns);
    const int64_t column_bytes = 4 * (rows + 1), unit = source.per_block();
    Scratch scratch(call, tmp, column_bytes * unit);
    const int64_t step = smaller(columns, round_down(scratch.bytes() / column_bytes, unit));
    const Tensor sums = scratch.take(Type::F32, step), room = scratch.take(Type::F32, 0);
    const Vector all(call);
    all.synchronise(Pipe::V, Pipe::S);
    for (int64_t column = 0; column < columns; column += step) {
        const Vector v = all.over(rows, smaller(step, columns - column)), row = v.over(v.columns);
        const Tensor work = room.with_pitch(v.columns);
        v.copy(work, source[column]);
        row.fill(sums, 0);
        v.axpy(sums, work, 1.0 / rows);
        row.copy(operands.mean[column], sums);
        v.sub(work, work, sums);
        row.fill(sums, 0);
        v.apply(Op::MulAddDst, sums, work, work);
        row.mul(sums, sums, 1.0 / rows);
        row.copy(operands.variance[column], sums);
        row.add(sums, sums, operands.epsilon);
        row.sqrt(sums, sums);
        v.div(work, work, sums);
        for (int64_t index = 0; index < rows; ++index) {
            row.mul(work.row(index), work.row(index), v.read(operands.gamma[index]));
            row.add(work.row(index), work.row(index), v.read(operands.beta[index]));
        }
        v.copy(target[column], work);
    }
}

// The mean grows by (x - old mean) / n, and the sum of squares by (x - old mean) · (x - new mean).
void welford_update(const Call& call, const Moments& target, const Moments& old, const Tensor& source,
                    const AscendC::WelfordUpdateParam& p, bool keeps_rest, const Temporary& tmp) {
    require_range(call, "rnLength", p.rnLength, 1, 1);
    require_range(call, "abComputeLength", p.abComputeLength, 1, p.abLength);
    const sizes::Range size = sizes::welford_update(p.abLength, source.item_bytes(), true);
    Scratch scratch(call, tmp, size.least, size.most);
    const Vector all = Vector(call).over(p.abComputeLength),
                 kept = all.over(keeps_rest ? p.abLength : p.abComputeLength);
    kept.copy(target.mean, old.mean);
    kept.copy(target.variance, old.variance);
    const int64_t room = round_down(scratch.bytes() / 8, source.per_block());
    const Tensor from_old = scratch.take(Type::F32, room), from_new = scratch.take(Type::F32, room);
    for (const Tile& v : Tiles(all, room, source.per_block())) {
        const Tensor mean = target.mean[v.column];
        v.copy(from_new, source[v.column]);
        v.sub(from_old, from_new, mean);
        v.axpy(mean, from_old, p.nRec);
        v.sub(from_new, from_new, mean);
        v.mul(from_new, from_new, from_old);
        v.add(target.variance[v.column], target.variance[v.column], from_new);
    }
}

// Each running mean has a weight: how many elements went into it.
void welford_finalise(const Call& call, const Moments& target, const Moments& source, const Tensor& counts,
                      const AscendC::WelfordFinalizePara& p, bool corrects, const Temporary& tmp) {
    const sizes::Range size = sizes::welford_finalise(p.abLength);
    Scratch scratch(call, tmp, size.least, size.most);
    const Vector all = Vector(call).over(p.abLength), one = all.over(1);
    const Tensor mean = scratch.take(Type::F32, kFloatsInBlock), part = scratch.take(Type::F32, kFloatsInBlock);
    const int64_t room = round_down(scratch.bytes() / 8, kFloatsInBlock);
    const Tensor weights = scratch.take(Type::F32, room), terms = scratch.take_rows(Type::F32, 1, room);
    const bool equal_weights = !counts.exists() && !p.tailCountLength;
    const auto weigh = [&](const Tile& v, const Tensor& values) {
        if (counts.exists()) {
            v.copy(weights, counts[v.column]);
        } else {
            v.fill(weights, p.tailCount);
            const int64_t head = equal_weights ? v.columns : smaller(v.columns, p.headCountLength - v.column);
            v.over(head).fill(weights, equal_weights ? p.rnLength : p.headCount);
        }
        v.mul(terms, values, weights);
    };
    const auto add_terms_to = [&](const Tile& v, const Tensor& total) {
        v.reduce_rows(Op::Add, v.column ? part : total, terms, terms);
        if (v.column) one.add(total, total, part);
    };
    for (const Tile& v : Tiles(all, room, kFloatsInBlock)) {
        equal_weights ? v.copy(terms, source.mean[v.column]) : weigh(v, source.mean[v.column]);
        add_terms_to(v, target.mean);
    }
    one.mul(target.mean, target.mean, equal_weights ? p.abRec : p.rRec);
    one.broadcast_to_row_blocks(mean, target.mean);
    for (const Tile& v : Tiles(all, room, kFloatsInBlock)) {
        v.sub(terms, source.mean[v.column], mean.as_row_blocks());
        v.mul(terms, terms, terms);
        weigh(v, terms);
        v.add(terms, terms, source.variance[v.column]);
        add_terms_to(v, target.variance);
    }
    one.mul(target.variance, target.variance, corrects ? p.rRecWithCorrection : p.rRec);
}

}  // namespace mhclab::library
