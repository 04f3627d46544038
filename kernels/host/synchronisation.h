// What the 950 adds for keeping pipes and cores in step, beside the flags of instructions.h.
#pragma once

#include "instructions.h"

namespace mhclab {

// A pipe that locks a mutex waits for the pipe that last unlocked it, unless that was itself.
void lock_mutex(const Call&, Pipe, int64_t id);
void unlock_mutex(const Call&, Pipe, int64_t id);
int take_mutex_id(const Call&);
void release_mutex_id(const Call&, int64_t id);

// Returns the bits that were there. `expected` is for the last kind alone.
enum class ScalarAtomic : uint8_t { Add, Max, Min, Exchange, ExchangeIfEqual };
uint64_t update_atomically(const Call&, ScalarAtomic, const Global&, Type, uint64_t value, uint64_t expected);

// The host's address of a place in the buffer that the scalar units of a block share.
uintptr_t in_ssbuffer(const Call&, uint64_t address);

}  // namespace mhclab
