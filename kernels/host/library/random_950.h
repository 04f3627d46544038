// The Ascend 950's counter-based random numbers.
// Names: PhiloxRandom PhiloxKey PhiloxCounter PhiloxRandomParams
#pragma once

#include "call.h"

namespace mhclab::library {

// Each value of the counter gives four numbers. Rows are `stride` apart in that sequence, and dense in the target.
struct Philox {
    int rounds;
    const uint32_t *key, *counter;
    int64_t rows, columns, stride;
};
void philox(const Call&, const Tensor& target, const Philox&);

}  // namespace mhclab::library

#if __NPU_ARCH__ == 3510
namespace AscendC {

constexpr uint16_t PHILOX_KEY_SIZE = 2, PHILOX_COUNTER_SIZE = 4;
using PhiloxKey = uint32_t[PHILOX_KEY_SIZE];
using PhiloxCounter = uint32_t[PHILOX_COUNTER_SIZE];
struct PhiloxRandomParams {
    uint32_t stride, row, column;
};

#define MHCLAB_PHILOX(size, ...)                                                                     \
    MHCLAB_CALL(PhiloxRandom, (uint16_t Rounds = 7, class T),                                        \
                (MHCLAB_TENSOR(T) target, const PhiloxKey& key, const PhiloxCounter& counter, size), \
                MHCLAB_LIBRARY_TAKES(PhiloxRandom, T, uint32_t, int32_t, float);                     \
                static_assert(Rounds == 7 || Rounds == 10, "PhiloxRandom takes 7 or 10 rounds");     \
                mhclab::library::philox(call, target, {Rounds, key, counter, __VA_ARGS__}))
MHCLAB_PHILOX(uint16_t count, 1, count, 0)
MHCLAB_PHILOX(const PhiloxRandomParams& p, p.row, p.column, p.stride)
#undef MHCLAB_PHILOX

}  // namespace AscendC
#endif
