// Views of tensors, temporary buffers, and the checks that high-level calls share.
#include "../runtime/core.h"
#include "../runtime/intermediates.h"
#include "vector.h"

namespace mhclab::library {

Tensor Tensor::operator[](int64_t elements) const {
    Tensor rest = *this;
    rest.at.address += elements * bits_of(type) / 8;
    return rest;
}

Tensor Tensor::column(int64_t index) const {
    if (row_blocks) return *this;
    Tensor rest = (*this)[nz_pitch ? index / kNzColumns * nz_pitch : index];
    rest.nz_pitch = 0;
    return rest;
}

Tensor Tensor::as(Type other) const {
    if (!exists()) return {};
    Tensor same = *this;
    same.type = other;
    same.pitch = pitch * bits_of(type) / bits_of(other);
    return same;
}

Tensor Tensor::with_pitch(int64_t elements) const {
    Tensor rows(at, type);
    rows.pitch = elements;
    return rows;
}

Tensor Tensor::as_row_blocks() const {
    Tensor blocks = with_pitch(per_block());
    blocks.row_blocks = true;
    return blocks;
}

Tensor Tensor::as_nz(int64_t rows) const {
    Tensor groups = with_pitch(kNzColumns);
    groups.nz_pitch = rows * kNzColumns;
    return groups;
}

static Local room_for(const Call& call, const Temporary& tmp) {
    const Core& core = *Core::current();
    const int64_t own_bytes = intermediate_bytes(core.architecture());
    const int64_t start = round_down(core.capacity(Memory::UB), kBlockBytes) + kBlockBytes;
    if (own_bytes) return {start, int32_t(start + own_bytes - kBlockBytes), Memory::UB};
    return tmp.given ? tmp.at : unused_ub(call);
}

Scratch::Scratch(const Call& call, const Temporary& tmp, int64_t least_bytes, int64_t most_bytes)
    : rest(room_for(call, tmp)) {
    rest.end = smaller(rest.end, rest.address + round_up(larger(least_bytes, most_bytes), kBlockBytes));
    if (bytes() >= least_bytes) return;
    if (intermediate_bytes(Core::current()->architecture()))
        fail(call, "mhclab's steps need %ld bytes for intermediate values, and have %ld", least_bytes, bytes());
    fail(call, "buffer overflow: it needs a temporary buffer of %ld bytes, and %s %ld", least_bytes,
         tmp.given ? "sharedTmpBuffer has" : "without sharedTmpBuffer takes the UB that the TPipe leaves, which is",
         bytes());
}

Tensor Scratch::take(Type type, int64_t count) {
    const Tensor part(rest, type);
    rest.address += round_up(count * size_of(type), kBlockBytes);
    return part;
}

void require_whole_blocks(const Call& call, const char* what, const Tensor& tensor, int64_t count) {
    if (count % tensor.per_block()) fail(call, "%s is %ld elements, which is no multiple of 32 bytes", what, count);
}

}  // namespace mhclab::library
