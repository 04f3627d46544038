// The vector function that a core is running. Every register instruction starts with `RegisterUnit::issue`.
#pragma once

#include <initializer_list>

#include "../../timing/register_work.h"
#include "core.h"

namespace mhclab {

// The registers and masks that an instruction reads, or writes. Null ones are passed over.
using Registers = std::initializer_list<Register*>;
using Predicates = std::initializer_list<Predicate*>;

class RegisterUnit {
  public:
    explicit RegisterUnit(Core& core) : core(core) {}

    // Requires a vector function, fills the sources that were never written, describes the instruction to the timer,
    // and notes it in its targets. The caller then sets the targets' bytes and, if `checked`, their tags. A target
    // that keeps some of its lanes is a source too.
    [[gnu::always_inline]] static RegisterUnit& issue(const Call& call, const RegisterOperation& operation,
                                                      Registers sources, Predicates masks, Registers targets,
                                                      Predicates target_masks = {}) {
        RegisterUnit& unit = running(call);
        Provenance result{++unit.instructions, 0};
        const auto read = [&](auto* source) {
            if (!source->from.instruction) unit.fill_unwritten(call, *source);
            if (unit.checked) return result.add_loads_of(source->from);
            result.newest_load = std::max(result.newest_load, source->from.newest_load);
        };
        each_given(sources, read);
        each_given(masks, read);
        if (__builtin_expect(unit.timed, false)) unit.describe(call, operation, sources, masks, targets);
        const auto written = [&](auto* target) {
            if (unit.checked) unit.overwritten = target->from;
            target->from = result;
        };
        each_given(targets, written);
        each_given(target_masks, written);
        unit.last = result;
        return unit;
    }

    void begin(const Site&);
    void end();

    Core& core;
    bool checked = false, timed = false;
    int depth = 0;                    // of vector functions inside each other
    uint32_t instructions = 0;        // of this function, so far
    Provenance last, overwritten;     // of the last instruction's result, and under the checks of what that replaced
    int64_t ar_bytes = 0;             // the AR register, which outlasts the function
    int64_t last_squeeze_bytes = -1;  // that a Squeeze has kept for the next unaligned store
    uint8_t* ub = nullptr;
    int64_t ub_bytes = 0;
    std::vector<timing::RegisterWork> work;  // if `timed`
    Call function{};
    Site first_own_line{};  // of its body, without the functions that it calls
    int last_own_line = 0;

  private:
    // About 10 ms on a chip. A 16-bit counter that never reaches its bound gets here.
    static constexpr uint32_t kMostInstructions = 1 << 24;

    template <class Value, class Visit>
    [[gnu::always_inline]] static void each_given(std::initializer_list<Value*> values, Visit visit) {
        for (size_t index = 0; index < values.size(); ++index) {
            if (Value* const value = values.begin()[index]) visit(value);
        }
    }

    static RegisterUnit& running(const Call& call) {
        RegisterUnit* const unit = Core::current()->registers.get();
        if (!unit || !unit->depth || unit->instructions == kMostInstructions) refuse(call, unit);
        return *unit;
    }
    [[noreturn]] static void refuse(const Call&, const RegisterUnit*);
    void fill_unwritten(const Call&, Register&);
    void fill_unwritten(const Call&, Predicate&);
    void describe(const Call&, const RegisterOperation&, Registers sources, Predicates masks, Registers targets);
};

// Whether the mask is on for every element of this size.
inline bool all_on(const Predicate& mask, int item_bytes) {
    const uint64_t lanes = lane_bits(item_bytes);
    return (mask.bits[0] & mask.bits[1] & mask.bits[2] & mask.bits[3] & lanes) == lanes;
}

// Sets the tags of a result whose every element comes from the same element of each source. Elements that are off are
// defined, or keep their tags if `merging`. The mask may be null, and the target may be a source.
void carry_tags(Register& target, Registers sources, const Predicate* mask, int item_bytes, bool merging = false);

// Prices the function that has just ended, from `unit.work`.
void time_vector_function(RegisterUnit& unit);

}  // namespace mhclab
