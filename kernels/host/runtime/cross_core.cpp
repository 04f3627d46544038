// Setting a flag for other cores, and waiting for one.
#include <utility>

#include "core.h"
#include "cross_core_flags.h"

namespace mhclab {
namespace {

void require_cross_core_flags(const Core& core, const Call& call, CrossCoreMode mode, int id) {
    const bool to_one = mode == CrossCoreMode::CubeAndOneVector;
    require_range(call, "flagId", id, 0,
                  core.architecture().cross_core_ids * (to_one && core.identity.cube ? 2 : 1) - 1);
    const std::string& mark = core.job->single_kind;
    if (mark.empty()) return;
    // Kernels that are marked __vector__ or __cube__ have always run here with such flags, and so only get a warning.
    if (mark.front() == '_') {
        warn(call, "a card passes no cross-core flags in a kernel that is marked %s. Mark it %s", mark.c_str(),
             core.identity.cube ? "__mix__(1, 0)" : "__mix__(0, 1)");
    } else if (core.job->of_project && core.architecture().number == kAscend950.number) {  // many shipped ones do
        warn(call, "the vendor's documents say that a card passes no cross-core flags in a kernel that is marked %s",
             mark.c_str());
    } else {
        fail_check(call, "deadlock: a card passes no cross-core flags in a kernel that is marked %s. Mark it %s",
                   mark.c_str(), core.identity.cube ? "KERNEL_TYPE_MIX_AIC_1_0" : "KERNEL_TYPE_MIX_AIV_1_0");
    }
}

}  // namespace

void set_cross_core_flag(const Call& call, CrossCoreMode mode, Pipe pipe, int id) {
    Core& core = Core::begin_flushed(CallKind::Flag);
    require_cross_core_flags(core, call, mode, id);
    if (pipe == Pipe::ALL) barrier(call, std::exchange(pipe, Pipe::S));
    Signal signal;
    core.signal(pipe, signal, true);
    core.send(call, mode, id, signal);
}

void wait_cross_core_flag(const Call& call, int id, CrossCoreMode mode, Pipe pipe) {
    Core& core = Core::begin_flushed(CallKind::Flag);
    require_cross_core_flags(core, call, mode, id);
    core.await(pipe, core.receive(call, CrossCoreFlags::counter_of(mode, id)));
}

}  // namespace mhclab
