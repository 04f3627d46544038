// TPipe, which deals out the core's memories, and the queues that pass tensors from one pipe to the next.
#pragma once

#include "sync.h"
#include "tensor.h"

namespace mhclab {

// The pipe that fills a tensor at this position, and the pipe that reads it there.
constexpr Pipe producer_at(AscendC::TPosition position) {
    using P = AscendC::TPosition;
    if (position == P::GM || position == P::VECIN || memory_of(position) == Memory::L1) return Pipe::MTE2;
    if (position == P::A2 || position == P::B2) return Pipe::MTE1;
    return position == P::CO1 ? Pipe::M : Pipe::V;
}

constexpr Pipe consumer_at(AscendC::TPosition position) {
    using P = AscendC::TPosition;
    if (position == P::GM || position == P::VECOUT) return Pipe::MTE3;
    if (memory_of(position) == Memory::L1) return Pipe::MTE1;
    if (position == P::A2 || position == P::B2) return Pipe::M;
    return position == P::CO1 ? Pipe::FIX : Pipe::V;
}

}  // namespace mhclab

namespace AscendC {

template <TPosition from, TPosition to, int32_t depth, auto config = 0>
class TQueBind {
  public:
    template <class T>
    LocalTensor<T> AllocTensor(MHCLAB_SITE) {
        return LocalTensor<T>(mhclab::allocate({"AllocTensor", site}, id, mhclab::producer_at(from)));
    }
    template <class T>
    bool EnQue(const LocalTensor<T>& tensor, MHCLAB_SITE) {
        mhclab::enqueue({"EnQue", site}, id, tensor.at, mhclab::producer_at(from));
        return true;
    }
    template <class T>
    LocalTensor<T> DeQue(MHCLAB_SITE) {
        return LocalTensor<T>(mhclab::dequeue({"DeQue", site}, id, mhclab::consumer_at(to)));
    }
    template <class T>
    void FreeTensor(LocalTensor<T>& tensor, MHCLAB_SITE) {
        mhclab::release({"FreeTensor", site}, id, tensor.at, mhclab::consumer_at(to));
    }
    int32_t GetTensorCountInQue(MHCLAB_SITE) { return mhclab::queue_state({"TQue", site}, id).queued; }
    bool HasTensorInQue(MHCLAB_SITE) { return GetTensorCountInQue(site) > 0; }
    bool VacantInQue(MHCLAB_SITE) { return GetTensorCountInQue(site) < depth; }
    bool HasIdleBuffer(MHCLAB_SITE) { return mhclab::queue_state({"TQue", site}, id).idle > 0; }

  private:
    friend class TPipe;
    int id = -1;
};

template <TPosition position, int32_t depth, auto config = 0>
class TQue : public TQueBind<position, position, depth, config> {};

template <TPosition position = TPosition::VECCALC>
class TBuf {
  public:
    template <class T>
    LocalTensor<T> Get() const {
        return LocalTensor<T>(at);
    }
    template <class T>
    LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset_bytes, MHCLAB_SITE) const {
        const int64_t end = offset_bytes + count * sizeof(T);
        mhclab::require_range({"TBuf::Get", site}, "the tensor's last byte", end, 0, at.end - at.address);
        return LocalTensor<T>({at.address + offset_bytes, int32_t(at.address + end), at.memory, at.slot});
    }
    template <class T>
    LocalTensor<T> Get(uint32_t count, MHCLAB_SITE) const {
        mhclab::require_range({"TBuf::Get", site}, "the length", count, 0, Get<T>().GetSize());
        return Get<T>();
    }

  private:
    friend class TPipe;
    mhclab::Local at;
};

class TPipe {
  public:
    TPipe(MHCLAB_SITE) { mhclab::open_pipe({"TPipe", site}); }
    TPipe(const TPipe&) = delete;
    ~TPipe() { Destroy(); }

    template <TPosition from, TPosition to, int32_t depth, auto config>
    bool InitBuffer(TQueBind<from, to, depth, config>& queue, uint8_t buffers, uint32_t bytes, MHCLAB_SITE) {
        constexpr mhclab::Memory memory = mhclab::memory_of(from == TPosition::GM ? to : from);
        queue.id = mhclab::new_queue({"InitBuffer", site}, memory, buffers, bytes, depth);
        return true;
    }
    template <TPosition position>
    bool InitBuffer(TBuf<position>& buffer, uint32_t bytes, MHCLAB_SITE) {
        buffer.at = mhclab::new_buffer({"InitBuffer", site}, mhclab::memory_of(position), bytes);
        return true;
    }
    void Reset(MHCLAB_SITE) { mhclab::reset_pipe({"Reset", site}); }
    void Destroy() {
        if (open) mhclab::close_pipe();
        open = false;
    }

    TEventID FetchEventID(HardEvent event, MHCLAB_SITE) {
        return mhclab::free_event({"FetchEventID", site}, mhclab::setter(event), mhclab::waiter(event), false);
    }
    template <HardEvent event>
    TEventID AllocEventID(MHCLAB_SITE) {
        return mhclab::free_event({"AllocEventID", site}, mhclab::setter(event), mhclab::waiter(event), true);
    }
    template <HardEvent event>
    void ReleaseEventID(TEventID id, MHCLAB_SITE) {
        mhclab::release_event({"ReleaseEventID", site}, mhclab::setter(event), mhclab::waiter(event), id);
    }

  private:
    bool open = true;
};

}  // namespace AscendC
