// Calls that make a tensor from a few values: broadcasts, progressions, and filling global memory.
// Names: BroadcastTiling GetBroadcastTilingInfo
// Names: Broadcast BroadCast Arange ArithProgression InitGlobalMemory Fill
#pragma once

#include "each_element.h"

namespace mhclab::library {

struct Shape {
    int64_t rows, columns;
};

void broadcast(const Call&, const Tensor& target, const Tensor& source, Shape to, Shape from, const Temporary&);
// The 950's, for up to kMostAxes axes of any length.
constexpr int kMostAxes = 9;
void broadcast(const Call&, const Tensor& target, const Tensor& source, int axes, const uint32_t* to,
               const uint32_t* from);
void arange(const Call&, const Tensor& target, double first, double difference, int64_t count);
void fill_global_memory(const Call&, const Global& target, int64_t count, uint64_t value, int item_bytes);

template <int axes>
Shape shape_of(const uint32_t* sizes) {
    return axes == 1 ? Shape{1, sizes[0]} : Shape{sizes[0], sizes[axes - 1]};
}

}  // namespace mhclab::library

namespace AscendC {

// Each call has two names, of which the second is the older.

#define MHCLAB_BROADCAST(Name)                                                                                         \
    MHCLAB_CALL_WITH_TMP(                                                                                              \
        Name, (class T, int32_t dim, int32_t axis, bool isReuseSource = false),                                        \
        (MHCLAB_TENSOR(T) target, MHCLAB_TENSOR(T) source, const uint32_t target_shape[],                              \
         const uint32_t source_shape[]),                                                                               \
        (), static_assert(sizeof(T) <= 4 || mhclab::library::kOn950, #Name " takes types of up to 32 bits");           \
        static_assert((dim == 1 || dim == 2) && (axis == 0 || axis == 1), #Name " takes dim 1 or 2, and axis 0 or 1"); \
        if (mhclab::library::kOn950) return mhclab::library::broadcast(call, target, source, dim, target_shape,        \
                                                                       source_shape);                                  \
        using mhclab::library::shape_of; mhclab::library::broadcast(call, target, source, shape_of<dim>(target_shape), \
                                                                    shape_of<dim>(source_shape), tmp))
MHCLAB_BROADCAST(Broadcast)
MHCLAB_BROADCAST(BroadCast)
#undef MHCLAB_BROADCAST

#if __NPU_ARCH__ == 3510
struct BroadcastTiling {
    uint32_t oriRank, oriSrcShape[mhclab::library::kMostAxes], oriDstShape[mhclab::library::kMostAxes];
};

template <class T, int constRank = -1, uint32_t* constDstShape = nullptr, uint32_t* constSrcShape = nullptr>
void GetBroadcastTilingInfo(uint32_t rank, const uint32_t* target_shape, const uint32_t* source_shape, bool srcInnerPad,
                            BroadcastTiling& tiling, MHCLAB_SITE) {
    const mhclab::Call call{"GetBroadcastTilingInfo", site};
    mhclab::require_range(call, "the rank", rank, 1, mhclab::library::kMostAxes);
    mhclab::require_range(call, "srcInnerPad", srcInnerPad, 0, 0);
    tiling.oriRank = rank;
    for (uint32_t axis = 0; axis < rank; ++axis)
        tiling.oriDstShape[axis] = target_shape[axis], tiling.oriSrcShape[axis] = source_shape[axis];
}

MHCLAB_CALL(Broadcast,
            (class T, int constRank = -1, uint32_t* constDstShape = nullptr, uint32_t* constSrcShape = nullptr,
             bool constSrcInnerPad = false),
            (MHCLAB_TENSOR(T) target, MHCLAB_TENSOR(T) source, const uint32_t*, const uint32_t*,
             const BroadcastTiling* tiling),
            mhclab::library::broadcast(call, target, source, tiling->oriRank, tiling->oriDstShape, tiling->oriSrcShape))
#endif

#define MHCLAB_ARANGE(Name)                                                                                        \
    MHCLAB_CALL(Name, (class T),                                                                                   \
                (MHCLAB_TENSOR(T) target, mhclab::Exactly<T> first, mhclab::Exactly<T> difference, int32_t count), \
                MHCLAB_950_ALSO_TAKES(Name, T, (half, float, int16_t, int32_t), int64_t);                          \
                if (sizeof(T) == 8) return MHCLAB_EACH_ELEMENT(Arange, target, count, first, difference);          \
                mhclab::library::arange(call, target, first, difference, count))
MHCLAB_ARANGE(Arange)
MHCLAB_ARANGE(ArithProgression)
#undef MHCLAB_ARANGE

#define MHCLAB_FILL(Name)                                                                                   \
    MHCLAB_CALL(Name, (class T), (const GlobalTensor<T>& target, uint64_t count, mhclab::Exactly<T> value), \
                static_assert(sizeof(T) == 2 || sizeof(T) == 4 || mhclab::library::kOn950,                  \
                              #Name " takes 16-bit and 32-bit types");                                      \
                mhclab::library::fill_global_memory(call, target.at, count, mhclab::bits_of_value(value), sizeof(T)))
MHCLAB_FILL(Fill)
MHCLAB_FILL(InitGlobalMemory)
#undef MHCLAB_FILL

}  // namespace AscendC
