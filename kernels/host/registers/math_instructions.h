// The register instructions that compute, as the runtime sees them. A `Register*` points to one register, or to a pair
// that holds the low and the high halves of its elements.
#pragma once

#include "../reductions.h"
#include "../selections.h"
#include "values.h"

namespace mhclab {

// What one lane gives, from the same lane of the sources `a` and `b`, and of the target before the call.
// clang-format off
enum class Formula : uint8_t {
    Add, Sub, Mul, Div, Max, Min, Abs, Neg, AbsSub,
    Prelu, Exp, ExpSub, Sqrt, Ln, Log2, Log10,  // of floats only
    And, Or, Xor, ShiftLeft, ShiftRight,
    MulHigh,                                    // the high half of the product
    MulAddTarget, MulTargetAdd,                 // a * b + target, and target * a + b
    Less, LessOrEqual, Equal,                   // the lane's top bit says whether it holds
};
// clang-format on
constexpr int kFormulas = int(Formula::Equal) + 1;
constexpr bool shifts(Formula formula) { return formula == Formula::ShiftLeft || formula == Formula::ShiftRight; }
constexpr bool reads_target(Formula formula) {
    return formula == Formula::MulAddTarget || formula == Formula::MulTargetAdd;
}

struct LaneInstruction {
    RegisterOperation operation;
    int registers = 1;
    Formula formula = Formula::Add;
    bool merging = false;  // lanes that are off keep their values, and do not become 0
    bool flushes = false;  // subnormal sources and results count as 0

    Type type() const { return operation.type; }
    int lane_bytes() const { return size_of(type()) >> (registers - 1); }
};

// Where `second` is null, each of its lanes has the bits of `scalar`.
void compute_lanes(const LaneInstruction&, Site, Register* target, Register* first, Register* second, uint64_t scalar,
                   Predicate& mask);

void compare_lanes(const LaneInstruction&, Site, Relation, Predicate& target, Register* first, Register* second,
                   uint64_t scalar, Predicate& mask);

// The formula is Add or Sub. Without `carry_in`, nothing is carried or borrowed.
void add_with_carry(const LaneInstruction&, Site, Predicate& carry, Register* target, Register* first, Register* second,
                    Predicate* carry_in, Predicate& mask);
void multiply_in_full(const LaneInstruction&, Site, Register* low, Register* high, Register* first, Register* second,
                      Predicate& mask);
void complex_magnitudes(const LaneInstruction&, Site, Register* target, Register* source, Predicate& mask);

// ---- Casts

struct Conversion {
    Type target, source;  // the same for rounding to whole numbers
    Rounding rounding = Rounding::Even;
    int place = 0;  // of the narrower type within the bytes of the wider one
    bool saturates = false, keeps_nan = false;
};

struct CastInstruction {
    RegisterOperation operation;
    Conversion conversion;      // the control register may overrule its `saturates`
    bool may_saturate = false;  // the pair of types has both modes
    bool merging = false;
    int target_registers = 1, source_registers = 1;
};

void cast_lanes(const CastInstruction&, Site, Register* target, Register* source, Predicate& mask);
void scale_and_cast(const CastInstruction&, Site, Register* target, Register* source, float factor, Predicate& mask);
void cast_and_exp_sub(const CastInstruction&, Site, Register* target, Register* first, Register* second,
                      Predicate& mask);

// ---- Reductions. The formula is Add, Max or Min, and the operation's `source_type` is that of the source.

void reduce_lanes(const LaneInstruction&, Site, Group, Register* target, Register* source, Predicate& mask);
void count_values(const LaneInstruction&, Site, int first_value, bool cumulative, Register* counts, Register* source,
                  Predicate& mask);

// ---- Moving lanes. A null mask is on everywhere.

void select_lanes(const LaneInstruction&, Site, Register* target, Register* on, Register* off, Predicate* mask);
void fill_lanes(const LaneInstruction&, Site, Register* target, uint64_t scalar, Predicate* mask);
void repeat_lane(const LaneInstruction&, Site, Register* target, Register* source, bool last, Predicate& mask);
void number_lanes(const LaneInstruction&, Site, Register* target, uint64_t least, bool downwards);
void gather_lanes(const LaneInstruction&, Site, Register* target, Register* source, Register* indices);
void squeeze_lanes(const LaneInstruction&, Site, Register* target, Register* source, Predicate& mask, bool keeps_count);
void count_earlier_lanes(const LaneInstruction&, Site, Register* target, Predicate& mask);
void interleave_lanes(const LaneInstruction&, Site, bool undoes, Register* first_target, Register* second_target,
                      Register* first, Register* second);

// The instruction's `registers` are those of the wider type.
void pack_lanes(const LaneInstruction&, Site, Register* target, Register* source, bool upper_half);
void unpack_lanes(const LaneInstruction&, Site, Register* target, Register* source, bool upper_half);

}  // namespace mhclab
