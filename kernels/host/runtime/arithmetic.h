// The element-by-element instructions that have no SIMD routine of their own.
#pragma once

#include "../simd/routines.h"

namespace mhclab {

template <class T>
T element(const uint8_t* start, int64_t index) {
    T value;
    std::memcpy(&value, start + index * sizeof value, sizeof value);
    return value;
}

template <class Number>
Number relu(Number value) {
    return value < 0 ? Number(0) : value;
}

// The API has already refused the types that the chip does not take.
simd::Elementwise plain_routine(Op, Type target, Type source);

// In place, for half and bfloat16: infinities become the largest values, and NaN becomes 0.
simd::Elementwise saturation_routine(Type);

// Rounds a value that has been scaled, and applies the 9-bit offset and the sign that are packed with its scale.
int quantised_byte(float scaled, uint64_t packed);

}  // namespace mhclab
