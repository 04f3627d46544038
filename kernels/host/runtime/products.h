// The cube's arithmetic for all but 16-bit floats, the fixpipe's where it has no SIMD routine, and the tags of both.
#pragma once

#include "core.h"

namespace mhclab {

// How many fractals a product's operands have along each axis.
struct ProductShape {
    explicit ProductShape(const Product&);
    int64_t depth;  // elements along k in one fractal
    int64_t m, n, a_k, b_k;
};

void multiply_plainly(uint8_t* c, const uint8_t* a, const uint8_t* b, const uint8_t* sparse_indices, const Product&);
void spread_bias(uint8_t* c, const uint8_t* bias, const Product&);

// An element of C is undefined if its row of A or its column of B has an undefined element.
void carry_product_tags(Tag* c, const Tag* a, const Tag* b, const Product&);

struct ColumnScale {
    uint64_t packed;
    Tag tag;
};

// Gives `count` converted elements of one row, from column `first` on, and under the checker their tags.
void convert_row(const Core&, uint8_t* target, Tag*, const uint8_t* source, const ColumnScale*, const FixpipeShape&,
                 int row, int first, int count);

}  // namespace mhclab
