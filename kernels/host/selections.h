// The vector instructions that compare, choose or move elements, beside those of instructions.h.
#pragma once

#include "instructions.h"

namespace mhclab {

enum class Relation : uint8_t { Less, Greater, Equal, LessOrEqual, GreaterOrEqual, Unequal };

// One bit for each element. Without a second operand it compares with the scalar; without a target, the bits go to
// the core's compare register.
void compare(const Call&, Relation, const Extent&, const Local& target, const Operand& first, const Operand& second,
             Scalar);
void move_compare_register(const Call&, const Local&, bool into_register);

struct Selection {
    Local bits;         // the compare register, if there is none
    bool same_bits;     // every repeat uses the first repeat's
    uint64_t fallback;  // the bits of the scalar, for an operand that is missing
    bool uses_scratch;  // the call sets up the compare register through the last 8 KiB of UB
};
void select(const Call&, const Selection&, const Extent&, const Operand& target, const Operand& first,
            const Operand& second);

// For the high-level calls for which the vendor's documents reserve that scratch. A card runs them without it.
void warn_if_scratch_is_taken(const Call&);

void create_indices(const Call&, const Extent&, const Operand& target, Scalar first);

// Each offset, in bytes, names an element of the source, or with `blocks` a whole block.
void gather(const Call&, const Extent&, const Operand& target, const Local& source, const Local& offsets, bool blocks);

void scatter(const Call&, const Extent&, const Local& target, const Operand& source, const Local& offsets);

// The targets, one after the other, take the sources' elements in turn; or with `apart`, the other way round. Each has
// `count` elements, but a single source has twice as many.
struct Interleaving {
    Local targets[2], sources[2];
    Type type;
    int64_t count;
    bool apart;
};
void interleave(const Call&, const Interleaving&);

// Both halves of each product of 32-bit integers.
void multiply_long(const Call&, const Extent&, const Operand& low, const Operand& high, const Operand& first,
                   const Operand& second);

// The element that a vector instruction takes as its scalar.
void read_on_vector_pipe(const Call&, const Local&, void* value, int bytes);

// int16 to 8 bits, by one packed scale or by sixteen. Each block gives half a block.
struct Quantisation {
    uint64_t scale;
    Local scales;
    bool upper_half;
};
void quantise_halves(const Call&, const Quantisation&, const Extent&, const Operand& target, const Operand& source);

struct GatherPattern {
    int64_t repeats, lanes;
    uint8_t pattern;  // repeated along the lanes, if there are no bits
    Local bits;
    int bits_stride;
};
int64_t gather_mask(const Call&, const Local& target, const Operand& source, const GatherPattern&);

// `count` matrices, one after the other.
void transpose(const Call&, const Local& target, const Local& source, int item_bytes, int64_t count, int64_t rows,
               int64_t cols);

// Sixteen source blocks are the rows of a matrix, and sixteen target blocks take its columns.
struct BlockLists {
    Local targets[16], sources[16];
    int item_bytes, repeats, target_stride, source_stride;
    bool upper_target, upper_source;  // which half of a block, for 8-bit elements
};
void transpose_blocks(const Call&, const BlockLists&);

}  // namespace mhclab
