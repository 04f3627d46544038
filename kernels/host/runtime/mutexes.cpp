#include "../synchronisation.h"
#include "core.h"

namespace mhclab {
namespace {

Mutexes::Mutex& mutex_of(Core& core, const Call& call, int64_t id) {
    const Architecture& architecture = core.architecture();
    require_range(call, "the MutexID", id, 0, architecture.mutex_ids - 1);
    if (id >= architecture.unreserved_mutex_ids) {
        warn(call, "MutexID %ld is reserved: the vendor documents only 0 to %d for kernels", id,
             architecture.unreserved_mutex_ids - 1);
    }
    core.mutexes.by_id.resize(architecture.mutex_ids);
    return core.mutexes.by_id[id];
}

}  // namespace

void lock_mutex(const Call& call, Pipe pipe, int64_t id) {
    Core& core = Core::begin(CallKind::Flag);
    require_range(call, "the pipe", int(pipe), 0, kPipes - 1);
    Mutexes::Mutex& mutex = mutex_of(core, call, id);
    if (mutex.locked) {
        fail(call, "deadlock: pipe %s locked mutex %ld at line %d, and has not unlocked it", name_of(mutex.pipe), id,
             mutex.locked_at.site.line);
    }
    if (mutex.pipe != pipe && mutex.pipe != Pipe::ALL) core.await(pipe, mutex.released);
    mutex.locked = true;
    mutex.pipe = pipe;
    mutex.locked_at = call;
}

void unlock_mutex(const Call& call, Pipe pipe, int64_t id) {
    Core& core = Core::begin(CallKind::Flag);
    Mutexes::Mutex& mutex = mutex_of(core, call, id);
    if (!mutex.locked) fail(call, "mutex %ld is not locked", id);
    if (mutex.pipe != pipe) {
        fail(call, "pipe %s locked mutex %ld at line %d, so pipe %s cannot unlock it", name_of(mutex.pipe), id,
             mutex.locked_at.site.line, name_of(pipe));
    }
    mutex.locked = false;
    core.signal(pipe, mutex.released);
}

int take_mutex_id(const Call& call) {
    Core& core = Core::begin(CallKind::Register);
    const int id = __builtin_ctz(~core.mutexes.allocated), ids = core.architecture().unreserved_mutex_ids;
    if (id >= ids) fail(call, "all %d mutex ids are taken", ids);
    core.mutexes.allocated |= 1u << id;
    return id;
}

void release_mutex_id(const Call& call, int64_t id) {
    Core& core = Core::begin(CallKind::Register);
    require_range(call, "the MutexID", id, 0, core.architecture().unreserved_mutex_ids - 1);
    core.mutexes.allocated &= ~(1u << id);
}

void Mutexes::require_all_unlocked() const {
    for (size_t id = 0; id < by_id.size(); ++id) {
        if (by_id[id].locked) fail(by_id[id].locked_at, "mutex %zu is never unlocked", id);
    }
}

}  // namespace mhclab
