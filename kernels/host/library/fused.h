// For the .cpp files of calls that the 950 does in registers, on types for which no basic instructions would do. Such a
// call is one step on pipe V: its tensors are checked and timed here, and the host works out each element.
#pragma once

#include <vector>

#include "../runtime/core.h"
#include "each_element.h"
#include "vector.h"

namespace mhclab::library {

inline bool is_integer(Type type) { return type >= Type::I8 && type <= Type::U64; }
inline uint64_t bits_of_integer(Number value) { return value < 0 ? uint64_t(int64_t(value)) : uint64_t(value); }

// The value that an integer type gives these bits.
inline Number wrapped(uint64_t bits, Type type) {
    const int unused = 64 - bits_of(type);
    return is_signed_integer(type) ? Number(int64_t(bits << unused) >> unused) : Number(bits << unused >> unused);
}

// Integers wrap around.
inline Number sum_of(Number a, Number b, Type type) {
    return is_integer(type) ? wrapped(bits_of_integer(a) + bits_of_integer(b), type) : a + b;
}

// A value with the tag that says whether it is defined.
struct Element {
    Number value = 0;
    Tag tag = kDefined;
};

// The elements of a tensor that has passed its checks, or a scalar for all positions.
class Elements {
  public:
    Element operator[](int64_t index) const;
    void set(int64_t index, Element, Rounding = Rounding::Even) const;
    void copy(int64_t index, const Elements& source, int64_t source_index) const;  // bit for bit

    Type type = Type::Other;
    uint8_t* data = nullptr;
    Tag* tags = nullptr;
    Number scalar = 0;
    bool is_repeated = false;  // the first element stands for all
};

class Fused {
  public:
    explicit Fused(const Call& call) : steps(call), core(Core::begin_flushed(CallKind::Vector)) {}

    Elements read(const Input&, int64_t count);
    Elements write(const Tensor&, int64_t count);
    // Ends the step, which has this many register calls for each register of the widest tensor. Says whether the
    // results are wanted.
    bool time(int64_t count, int register_calls);

  private:
    Elements checked(const Tensor&, int64_t count, Access);

    Vector steps;
    Core& core;
    std::vector<Tensor> sources;
    Tensor target;
    int64_t widest = 1;
};

}  // namespace mhclab::library
