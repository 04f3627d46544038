// Flags and barriers, between the pipes of one core.
#pragma once

#include "language.h"

enum pipe_t : uint8_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL };
enum event_t : int8_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
static_assert(PIPE_ALL == int(mhclab::Pipe::ALL));

namespace AscendC {

using TEventID = int8_t;
constexpr TEventID INVALID_TEVENTID = -1;

// Each event holds its two pipes.
#define MHCLAB_BOTH_WAYS(a, b) a##_##b = PIPE_##a * 8 + PIPE_##b, b##_##a = PIPE_##b * 8 + PIPE_##a
enum class HardEvent : uint8_t {
    MHCLAB_BOTH_WAYS(MTE2, V),
    MHCLAB_BOTH_WAYS(MTE3, V),
    MHCLAB_BOTH_WAYS(MTE2, MTE3),
    MHCLAB_BOTH_WAYS(S, V),
    MHCLAB_BOTH_WAYS(S, MTE2),
    MHCLAB_BOTH_WAYS(S, MTE3),
    MHCLAB_BOTH_WAYS(MTE2, MTE1),
    MHCLAB_BOTH_WAYS(MTE3, MTE1),
    MHCLAB_BOTH_WAYS(MTE1, M),
    MHCLAB_BOTH_WAYS(MTE2, M),
    MHCLAB_BOTH_WAYS(M, FIX),
    MHCLAB_BOTH_WAYS(MTE2, FIX),
    MHCLAB_BOTH_WAYS(MTE1, FIX),
    MHCLAB_BOTH_WAYS(MTE1, V),
    V_V = PIPE_V * 8 + PIPE_V,
    M_V = PIPE_M * 8 + PIPE_V,
    V_M = PIPE_V * 8 + PIPE_M,
    M_S = PIPE_M * 8 + PIPE_S,
    FIX_S = PIPE_FIX * 8 + PIPE_S,
    FIX_MTE3 = PIPE_FIX * 8 + PIPE_MTE3,
    FIX_FIX = PIPE_FIX * 8 + PIPE_FIX,
    MAX = 64,
};
#undef MHCLAB_BOTH_WAYS

}  // namespace AscendC

namespace mhclab {

constexpr Pipe setter(AscendC::HardEvent event) { return Pipe(int(event) / 8); }
constexpr Pipe waiter(AscendC::HardEvent event) { return Pipe(int(event) % 8); }

}  // namespace mhclab

namespace AscendC {

template <HardEvent event>
void SetFlag(int32_t id, MHCLAB_SITE) {
    mhclab::set_flag({"SetFlag", site}, mhclab::setter(event), mhclab::waiter(event), id);
}

template <HardEvent event>
void WaitFlag(int32_t id, MHCLAB_SITE) {
    mhclab::wait_flag({"WaitFlag", site}, mhclab::setter(event), mhclab::waiter(event), id);
}

template <pipe_t pipe>
void PipeBarrier(MHCLAB_SITE) {
    mhclab::barrier({"PipeBarrier", site}, mhclab::Pipe(pipe));
}

template <pipe_t from, pipe_t to>
struct TQueSync {
    void SetFlag(TEventID id, MHCLAB_SITE) { AscendC::SetFlag<HardEvent(from * 8 + to)>(id, site); }
    void WaitFlag(TEventID id, MHCLAB_SITE) { AscendC::WaitFlag<HardEvent(from * 8 + to)>(id, site); }
};

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };

template <MemDsbT>
void DataSyncBarrier(MHCLAB_SITE) {
    mhclab::barrier({"DataSyncBarrier", site}, mhclab::Pipe::ALL);
}

}  // namespace AscendC

inline void set_flag(pipe_t from, pipe_t to, int id, MHCLAB_SITE) {
    mhclab::set_flag({"set_flag", site}, mhclab::Pipe(from), mhclab::Pipe(to), id);
}
inline void wait_flag(pipe_t from, pipe_t to, int id, MHCLAB_SITE) {
    mhclab::wait_flag({"wait_flag", site}, mhclab::Pipe(from), mhclab::Pipe(to), id);
}
inline void pipe_barrier(pipe_t pipe, MHCLAB_SITE) { mhclab::barrier({"pipe_barrier", site}, mhclab::Pipe(pipe)); }
