// The instructions that combine or reorder a tensor's elements, beside those of instructions.h.
#pragma once

#include "instructions.h"

namespace mhclab {

// The adjacent elements that give one result.
enum class Group : uint8_t { Pair, Block, Repeat };

// What is written for each group. Only the maximum and the minimum of a repeat have an index.
enum class ReduceOutput : uint8_t { ValueAndIndex, IndexAndValue, Value, Index };

struct Reduction {
    Op op;  // Add, Max or Min
    Group group;
    ReduceOutput report = ReduceOutput::Value;
    int target_stride = 1;  // in units of what one repeat gives
    bool widens = false;    // a sum of 16-bit integers has 32 bits
};

// Sums are trees of adjacent pairs, rounded at each level.
void reduce(const Call&, const Reduction&, const Extent&, const Local& target, const Operand& source);

// One result for all the repeats.
void reduce_all(const Call&, Op, const Extent&, const Local& target, const Operand& source, const Local& scratch,
                bool with_index);

// The bits of the last sum that `reduce_all` added one by one.
uint32_t last_sum();

// The bits and the index of the last maximum or minimum of whole repeats.
struct Extreme {
    uint32_t bits, index;
};
Extreme last_extreme();

// Sorting goes downwards and is stable. A record is a score, padded to four bytes, and then an index.
constexpr int64_t kRecordBytes = 8, kRecordsInSort = 32;

void sort_groups(const Call&, const Local& target, const Operand& scores, const Local& indices, int repeats);

struct Merge {
    Type type;
    Local lists[4];
    int lengths[4];
    int count, repeats;
    bool until_one_ends;
};
void merge_sorted(const Call&, const Local& target, const Merge&);

// How many records the last merge took from each list.
void last_merge(uint16_t taken[4]);

}  // namespace mhclab
