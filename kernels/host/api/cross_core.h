// Flags between cores, and the barrier that is made of them.
#pragma once

#include "sync.h"

namespace mhclab {

// The Ascend 950 leaves out a call for a pipe that this kind of core does not have.
inline bool takes_cross_core_call(pipe_t pipe) {
    if (!kCompiledFor.waits_on_one_pipe || pipe == PIPE_S || pipe == PIPE_MTE2) return true;
    return pipe != PIPE_ALL && identity().cube != (pipe == PIPE_V || pipe == PIPE_MTE3);
}

template <uint8_t mode>
constexpr CrossCoreMode cross_core_mode() {
    static_assert(mode <= 2 || mode == 4, "a cross-core flag's mode is 0, 1, 2 or 4");
    static_assert(mode != 4 || kCompiledFor.flags_to_one_vector, MHCLAB_ARCHITECTURE " has no cross-core mode 4");
    return CrossCoreMode(mode);
}

}  // namespace mhclab

namespace AscendC {

constexpr uint16_t SYNC_AIC_FLAG = 11, SYNC_AIV_FLAG = 12, SYNC_AIC_AIV_FLAG = 13, SYNC_AIV_ONLY_ALL = 14;

template <uint8_t mode, pipe_t pipe>
void CrossCoreSetFlag(uint16_t id, MHCLAB_SITE) {
    const mhclab::Call call{"CrossCoreSetFlag", site};
    if ((pipe == PIPE_S && mode != 4) || pipe == PIPE_ALL)
        mhclab::warn(call, "the vendor does not support PIPE_S or PIPE_ALL here");
    if (mhclab::takes_cross_core_call(pipe))
        mhclab::set_cross_core_flag(call, mhclab::cross_core_mode<mode>(), mhclab::Pipe(pipe), id);
}

// Atlas A2 ignores both template arguments.
template <uint8_t mode = 0, pipe_t pipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t id, MHCLAB_SITE) {
    const mhclab::Call call{"CrossCoreWaitFlag", site};
    if constexpr (!mhclab::kCompiledFor.waits_on_one_pipe) {
        mhclab::wait_cross_core_flag(call, id);
    } else if (mhclab::takes_cross_core_call(pipe)) {
        mhclab::wait_cross_core_flag(call, id, mhclab::cross_core_mode<mode>(), mhclab::Pipe(pipe));
    } else if (pipe == PIPE_ALL) {
        mhclab::warn(call, "the vendor does not support PIPE_ALL here, and leaves the wait out");
    }
}

// The older names, for a cube core and its vector cores.
template <pipe_t pipe>
void NotifyEvent(uint16_t id, MHCLAB_SITE) {
    mhclab::set_cross_core_flag({"NotifyEvent", site}, mhclab::CrossCoreMode::CubeAndVectors, mhclab::Pipe(pipe), id);
}

template <pipe_t pipe = PIPE_S>
void WaitEvent(uint16_t id, MHCLAB_SITE) {
    CrossCoreWaitFlag<0, pipe>(id, site);
}

// A card needs the address of its flags. Here they have none.
inline void SetSyncBaseAddr(uint64_t) {}

// For a barrier among vector cores: the pipe that must have finished, and the one that waits.
struct SyncAllConfig {
    pipe_t triggerPipe, waitPipe;
};
inline constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG{PIPE_ALL, PIPE_ALL};

// Takes the cross-core flags 11 to 14, as the vendor's does. Within a block of the Ascend 950 they are of mode 4.
template <bool vectors_only = true, const SyncAllConfig& config = DEFAULT_SYNC_ALL_CONFIG>
void SyncAll(MHCLAB_SITE) {
    using namespace mhclab;
    using Mode = CrossCoreMode;
    static_assert(kCompiledFor.waits_on_one_pipe || (config.triggerPipe == PIPE_ALL && config.waitPipe == PIPE_ALL),
                  MHCLAB_ARCHITECTURE " has no SyncAllConfig");
    const Call call{"SyncAll", site};
    if (vectors_only) {
        if (kCompiledFor.waits_on_one_pipe && ASCEND_IS_AIC) return;
        barrier(call, Pipe(config.triggerPipe));
        const Pipe sender = config.triggerPipe == PIPE_ALL ? Pipe::MTE3 : Pipe(config.triggerPipe);
        set_cross_core_flag(call, Mode::AllOfOneKind, sender, SYNC_AIV_ONLY_ALL);
        return wait_cross_core_flag(call, SYNC_AIV_ONLY_ALL, {},
                                    Pipe(config.waitPipe == PIPE_ALL ? PIPE_S : config.waitPipe));
    }
    barrier(call, Pipe::ALL);
    const bool one_by_one = kCompiledFor.flags_to_one_vector && identity().vectors == 2;
    const Mode in_block = one_by_one ? Mode::CubeAndOneVector : Mode::CubeAndVectors;
    if ASCEND_IS_AIV {
        set_cross_core_flag(call, in_block, Pipe::MTE3, SYNC_AIV_FLAG);
        return wait_cross_core_flag(call, SYNC_AIC_AIV_FLAG, in_block);
    }
    constexpr int kSecond = kCompiledFor.cross_core_ids;
    wait_cross_core_flag(call, SYNC_AIV_FLAG, in_block);
    if (one_by_one) wait_cross_core_flag(call, kSecond + SYNC_AIV_FLAG, in_block);
    set_cross_core_flag(call, Mode::AllOfOneKind, Pipe::FIX, SYNC_AIC_FLAG);
    wait_cross_core_flag(call, SYNC_AIC_FLAG);
    set_cross_core_flag(call, in_block, Pipe::MTE3, SYNC_AIC_AIV_FLAG);
    if (one_by_one) set_cross_core_flag(call, in_block, Pipe::MTE3, kSecond + SYNC_AIC_AIV_FLAG);
}

}  // namespace AscendC

inline void set_ffts_base_addr(uint64_t address) { AscendC::SetSyncBaseAddr(address); }

// The word holds the mode from bit 4 on, and the flag from bit 8 on.
inline void ffts_cross_core_sync(pipe_t pipe, uint64_t word, MHCLAB_SITE) {
    const mhclab::Call call{"ffts_cross_core_sync", site};
    mhclab::require_range(call, "the mode", word >> 4 & 3, 0, 2);
    mhclab::set_cross_core_flag(call, mhclab::CrossCoreMode(word >> 4 & 3), mhclab::Pipe(pipe), word >> 8 & 15);
}

inline void wait_flag_dev(int64_t id, MHCLAB_SITE) { mhclab::wait_cross_core_flag({"wait_flag_dev", site}, id); }

#if __NPU_ARCH__ == 3510
inline void wait_flag_dev(pipe_t pipe, int64_t id, MHCLAB_SITE) {
    mhclab::wait_cross_core_flag({"wait_flag_dev", site}, id, {}, mhclab::Pipe(pipe));
}
inline void set_intra_block(pipe_t pipe, int64_t id, MHCLAB_SITE) {
    mhclab::set_cross_core_flag({"set_intra_block", site}, mhclab::CrossCoreMode::CubeAndOneVector, mhclab::Pipe(pipe),
                                id);
}
inline void wait_intra_block(pipe_t pipe, int64_t id, MHCLAB_SITE) {
    mhclab::wait_cross_core_flag({"wait_intra_block", site}, id, mhclab::CrossCoreMode::CubeAndOneVector,
                                 mhclab::Pipe(pipe));
}
#endif
