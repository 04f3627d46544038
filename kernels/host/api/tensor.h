// Tensors: typed places in the core's own memories and in global memory.
#pragma once

#include "position.h"

namespace AscendC {

enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode : uint8_t { READ = 1, WRITE, RW };
enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };

using int4b_t = mhclab::Int4;

template <class T>
using PrimT = T;

constexpr int K_MAX_DIM = 8, K_MAX_SHAPE_DIM = 8;

struct ShapeInfo {
    ShapeInfo() = default;
    ShapeInfo(uint8_t axes, const uint32_t* sizes, uint8_t original_axes, const uint32_t* original_sizes,
              DataFormat format)
        : shapeDim(axes), originalShapeDim(original_axes), dataFormat(format) {
        for (int axis = 0; axis < K_MAX_SHAPE_DIM; ++axis) {
            if (axis < axes) shape[axis] = sizes[axis];
            if (axis < original_axes) originalShape[axis] = original_sizes[axis];
        }
    }
    ShapeInfo(uint8_t axes, const uint32_t* sizes, DataFormat format = DataFormat::ND)
        : ShapeInfo(axes, sizes, axes, sizes, format) {}
    uint32_t shape[K_MAX_SHAPE_DIM] = {}, originalShape[K_MAX_SHAPE_DIM] = {};
    uint8_t shapeDim = 0, originalShapeDim = 0;
    DataFormat dataFormat = DataFormat::ND;
    uint8_t reserved = 0;  // leaves no padding, since shapes are compared as bytes
};

inline uint64_t GetShapeSize(const ShapeInfo& info) {
    uint64_t size = 1;
    for (int axis = 0; axis < info.shapeDim; ++axis) size *= info.shape[axis];
    return size;
}

}  // namespace AscendC

namespace mhclab {

inline AscendC::ShapeInfo shape_numbered(uint16_t number) {
    AscendC::ShapeInfo info;
    if (number) std::memcpy(static_cast<void*>(&info), stored_shape(number), sizeof info);
    return info;
}

// Keeps a parameter out of template argument deduction.
template <class T>
using Exactly = std::enable_if_t<true, T>;

template <class T>
uint64_t bits_of_value(const T& value) {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    return bits;
}

template <class T, Op op>
struct Expression;

}  // namespace mhclab

namespace AscendC {

template <class T>
class LocalTensor {
  public:
    using PrimType = T;

    LocalTensor() : address_() {}
    explicit LocalTensor(const mhclab::Local& place, TPosition position = TPosition::MAX)
        : address_({place, 0, position}) {}
    LocalTensor(TPosition position, uint32_t address, uint32_t count, MHCLAB_SITE)
        : LocalTensor(mhclab::fixed_buffer({"LocalTensor", site}, mhclab::memory_of(position), address,
                                           mhclab::bytes_in<T>(count)),
                      position) {}
    LocalTensor(const LocalTensor&) = default;
    LocalTensor& operator=(const LocalTensor& other) { return address_ = other.address_, *this; }

    LocalTensor operator[](uint32_t offset) const {
        LocalTensor rest = *this;
        rest.at.address += mhclab::bytes_in<T>(offset);
        return rest;
    }
    T& operator()(uint32_t index, MHCLAB_SITE) const {
        return *static_cast<T*>(mhclab::expose({"operator()", site}, (*this)[index].at, sizeof(T)));
    }
    template <mhclab::Op op>
    void operator=(const mhclab::Expression<T, op>& expression) {
        expression.evaluate_into(*this);
    }
    uint64_t GetPhyAddr(uint32_t offset = 0, MHCLAB_SITE) const {
        return reinterpret_cast<uintptr_t>(mhclab::expose({"GetPhyAddr", site}, (*this)[offset].at, 0));
    }
    T GetValue(uint32_t index, MHCLAB_SITE) const {
        T value{};
        mhclab::read_scalar({"GetValue", site}, (*this)[index].at, &value, sizeof value);
        return value;
    }
    template <class Value = T>
    void SetValue(uint32_t index, Value given, MHCLAB_SITE) const {
        const T value = static_cast<T>(given);
        mhclab::write_scalar({"SetValue", site}, (*this)[index].at, &value, sizeof value);
    }
    uint32_t GetSize(MHCLAB_SITE) const {
        if (at.memory == mhclab::Memory::None && !GetLength())
            mhclab::fail_check({"GetSize", site}, "the tensor has no size: it never came from a queue or a TBuf");
        return 2 * GetLength() / mhclab::bytes_in<T>(2);
    }
    uint32_t GetLength() const { return address_.state.length(); }
    void SetSize(uint32_t count) { address_.state.set_length(mhclab::bytes_in<T>(count)); }
    void SetBufferLen(uint32_t bytes) { address_.state.set_length(bytes); }
    int32_t GetPosition() const { return int32_t(address_.state.where()); }
    template <class U>
    LocalTensor<U> ReinterpretCast() const {
        LocalTensor<U> same;
        same.address_ = address_;
        return same;
    }

    void SetShapeInfo(const ShapeInfo& info, MHCLAB_SITE) {
        address_.state.shape = mhclab::store_shape({"SetShapeInfo", site}, &info, sizeof info);
    }
    ShapeInfo GetShapeInfo() const { return mhclab::shape_numbered(address_.state.shape); }
    void SetUserTag(TTagType tag, MHCLAB_SITE) { mhclab::user_tag({"SetUserTag", site}, at) = tag; }
    TTagType GetUserTag(MHCLAB_SITE) const { return mhclab::user_tag({"GetUserTag", site}, at); }

    TBufHandle GetBufferHandle() const { return address_.bufferHandle; }
    void SetAddr(const TBuffAddr& address) { address_ = address; }
    template <class U>
    void SetAddrWithOffset(const LocalTensor<U>& other, uint32_t offset) {
        address_ = other[offset].address_;
    }
    void InitBuffer(uint32_t address, uint32_t count) {
        address_.bufferAddr = address;
        SetSize(count);
    }

    union {
        TBuffAddr address_;
        mhclab::Local at;  // with which that starts
    };
};

template <class T>
class GlobalTensor {
  public:
    using PrimType = T;

    // As on the chip, `count` is only remembered. Accesses are checked against the argument that they fall in.
    void SetGlobalBuffer(T* start, uint64_t count) {
        SetGlobalBuffer(start);
        bufferSize_ = count;
        sized = true;
    }
    void SetGlobalBuffer(T* start) { at.address = at.origin = reinterpret_cast<uintptr_t>(start); }
    void SetAddr(uint64_t offset) { at.address += mhclab::bytes_in<T>(offset); }
    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor rest = *this;
        rest.at.address += mhclab::bytes_in<T>(offset);

        return rest;
    }
    T& operator()(uint64_t index, MHCLAB_SITE) const {
        return *static_cast<T*>(mhclab::expose({"operator()", site}, (*this)[index].at, sizeof(T)));
    }
    T* GetPhyAddr(uint64_t offset = 0) const { return reinterpret_cast<T*>((*this)[offset].at.address); }
    T GetValue(uint64_t index, MHCLAB_SITE) const {
        T value{};
        mhclab::read_scalar({"GetValue", site}, (*this)[index].at, &value, sizeof value);
        return value;
    }
    void SetValue(uint64_t index, T value, MHCLAB_SITE) const {
        mhclab::write_scalar({"SetValue", site}, (*this)[index].at, &value, sizeof value);
    }
    template <class U>
    GlobalTensor<U> ReinterpretCast() const {
        MHCLAB_REQUIRE(U, mhclab::kCompiledFor.wide_vector_types, "ReinterpretCast of a GlobalTensor");
        GlobalTensor<U> same;
        if (sized) same.SetGlobalBuffer(nullptr, 2 * mhclab::bytes_in<T>(bufferSize_) / mhclab::bytes_in<U>(2));
        same.at = at;
        return same;
    }
    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode mode) {
        at.bypass_l2 = mode == CacheMode::CACHE_MODE_DISABLE;
    }
    uint64_t GetSize(MHCLAB_SITE) const {
        if (!sized)
            mhclab::fail_check(
                {"GetSize", site},
                "the tensor has no size, so the chip would give any number: pass a count to SetGlobalBuffer");
        return bufferSize_;
    }
    void SetShapeInfo(const ShapeInfo& info, MHCLAB_SITE) {
        shape = mhclab::store_shape({"SetShapeInfo", site}, &info, sizeof info);
    }
    ShapeInfo GetShapeInfo() const { return mhclab::shape_numbered(shape); }

    mhclab::Global at;
    uint64_t bufferSize_ = 0;

  private:
    bool sized = false;
    uint16_t shape = 0;
};

// Allocates one memory from its start, for kernels without a TPipe.
template <Hardware hardware = Hardware::UB>
class LocalMemAllocator {
  public:
    template <class T>
    LocalTensor<T> Alloc(uint32_t count, MHCLAB_SITE) {
        static_assert(hardware != Hardware::GM, "LocalMemAllocator cannot allocate global memory");
        const auto memory = mhclab::memory_of(hardware);
        const mhclab::Local at = mhclab::fixed_buffer({"Alloc", site}, memory, next, mhclab::bytes_in<T>(count));
        next = at.end;
        return LocalTensor<T>(at);
    }
    template <class T, uint32_t count>
    LocalTensor<T> Alloc(MHCLAB_SITE) {
        return Alloc<T>(count, site);
    }
    template <TPosition position, class T>
    LocalTensor<T> Alloc(uint32_t count, MHCLAB_SITE) {
        static_assert(mhclab::memory_of(position) == mhclab::memory_of(hardware),
                      "Alloc: the position is in another memory");
        return LocalTensor<T>(Alloc<T>(count, site).at, position);
    }
    template <TPosition position, class T, uint32_t count>
    LocalTensor<T> Alloc(MHCLAB_SITE) {
        return Alloc<position, T>(count, site);
    }
    uint32_t GetCurAddr() const { return next; }

  private:
    uint32_t next = 0;
};

}  // namespace AscendC
