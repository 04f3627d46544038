// Tensors: typed places in the core's own memories and in global memory.
#pragma once

#include "language.h"

namespace AscendC {

enum class TPosition : uint8_t { GM, A1, A2, B1, B2, C1, CO1, VECIN, VECOUT, VECCALC, LCM = VECCALC };
using QuePosition = TPosition;

enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };

}  // namespace AscendC

namespace mhclab {

constexpr Memory memory_of(AscendC::TPosition position) {
    using P = AscendC::TPosition;
    if (position == P::GM) return Memory::None;
    if (position == P::A1 || position == P::B1 || position == P::C1) return Memory::L1;
    if (position == P::A2) return Memory::L0A;
    if (position == P::B2) return Memory::L0B;
    return position == P::CO1 ? Memory::L0C : Memory::UB;
}

// Keeps a parameter out of template argument deduction.
template <class T>
using Exactly = std::enable_if_t<true, T>;

}  // namespace mhclab

namespace AscendC {

template <class T>
class LocalTensor {
  public:
    using PrimType = T;

    LocalTensor() = default;
    explicit LocalTensor(const mhclab::Local& place) : at(place) {}
    LocalTensor(TPosition position, uint32_t address, uint32_t count, MHCLAB_SITE)
        : at(mhclab::fixed_buffer({"LocalTensor", site}, mhclab::memory_of(position), address, count * sizeof(T))) {}

    LocalTensor operator[](uint32_t offset) const {
        LocalTensor rest = *this;
        rest.at.address += offset * sizeof(T);
        return rest;
    }
    T GetValue(uint32_t index, MHCLAB_SITE) const {
        T value{};
        mhclab::read_scalar({"GetValue", site}, (*this)[index].at, &value, sizeof value);
        return value;
    }
    void SetValue(uint32_t index, T value, MHCLAB_SITE) const {
        mhclab::write_scalar({"SetValue", site}, (*this)[index].at, &value, sizeof value);
    }
    uint32_t GetSize() const { return (at.end - at.address) / sizeof(T); }
    template <class U>
    LocalTensor<U> ReinterpretCast() const {
        return LocalTensor<U>(at);
    }

    mhclab::Local at;
};

template <class T>
class GlobalTensor {
  public:
    using PrimType = T;

    // As on the chip, `count` is only remembered. Accesses are checked against the argument that they fall in.
    void SetGlobalBuffer(T* start, uint64_t count = 0) {
        at.address = at.origin = reinterpret_cast<uintptr_t>(start);
        size = count;
    }
    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor rest = *this;
        rest.at.address += offset * sizeof(T);
        rest.size = size > offset ? size - offset : 0;
        return rest;
    }
    T GetValue(uint64_t index, MHCLAB_SITE) const {
        T value{};
        mhclab::read_scalar({"GetValue", site}, (*this)[index].at, &value, sizeof value);
        return value;
    }
    void SetValue(uint64_t index, T value, MHCLAB_SITE) const {
        mhclab::write_scalar({"SetValue", site}, (*this)[index].at, &value, sizeof value);
    }
    void SetL2CacheHint(CacheMode mode) { at.bypass_l2 = mode == CacheMode::CACHE_MODE_DISABLE; }
    uint64_t GetSize() const { return size; }

    mhclab::Global at;

  private:
    uint64_t size = 0;
};

}  // namespace AscendC
