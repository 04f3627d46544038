// What the headers of the high-level API share. Their templates check types, and pass untyped tensors to the .cpp
// file of the same name, which is built once with the runtime. So a high-level call adds little to a kernel's build.
#pragma once

#include "../api/tensor.h"

namespace mhclab::library {

constexpr bool kOn950 = kCompiledFor.number == kAscend950.number;  // for the headers: the .cpp files are built once

// A tensor in UB, seen as rows.
struct Tensor {
    Tensor() = default;
    Tensor(const Local& at, Type type) : at(at), type(type) {}
    template <class T>
    Tensor(const AscendC::LocalTensor<T>& tensor) : at(tensor.at), type(type_of<T>()) {}

    bool exists() const { return type != Type::Other; }
    int64_t item_bytes() const { return size_of(type); }
    int64_t per_block() const { return 8 * kBlockBytes / bits_of(type); }
    int64_t per_repeat() const { return 8 * kRepeatBytes / bits_of(type); }
    bool starts_with(const Tensor& other) const { return other.exists() && at.address == other.at.address; }

    Tensor operator[](int64_t elements) const;
    Tensor row(int64_t index) const { return (*this)[index * pitch]; }
    Tensor column(int64_t index) const;
    Tensor as(Type other) const;
    Tensor with_pitch(int64_t elements) const;
    // One block for each row, which stands for all the blocks of that row.
    Tensor as_row_blocks() const;
    // The NZ format: all the rows of 16 columns lie together.
    Tensor as_nz(int64_t rows) const;

    Local at;
    Type type = Type::Other;
    int64_t pitch = 0;     // elements from one row to the next; with 0, one row stands for all
    int64_t nz_pitch = 0;  // elements from one group of 16 columns to the next
    bool row_blocks = false;
};

// A source that may be a tensor or a scalar.
struct Source {
    Source() = default;
    template <class T>
    Source(const AscendC::LocalTensor<T>& tensor) : tensor(tensor) {}
    explicit Source(double scalar) : scalar(scalar), is_scalar(true) {}

    Tensor tensor;
    double scalar = 0;
    bool is_scalar = false;
};

// sharedTmpBuffer. Without one, a call takes the UB that the TPipe has left.
struct Temporary {
    Temporary() = default;
    // Kernels may keep other data beyond the size that they gave the tensor.
    explicit Temporary(const AscendC::LocalTensor<uint8_t>& tensor) : at(tensor.at), given(true) {
        const int64_t end = at.address + round_up(tensor.GetLength(), kBlockBytes);
        if (end < at.end) at.end = end;
    }

    Local at;
    bool given = false;
};

}  // namespace mhclab::library

// Declares `call`. The whole string stays in the built kernel, which is how a result knows of its high-level calls.
#define MHCLAB_LIBRARY_CALL(Name) \
    const ::mhclab::Call call { &"mhclab-high-level:" #Name[sizeof "mhclab-high-level:" - 1], site }

#define MHCLAB_EACH(...) __VA_ARGS__
#define MHCLAB_TENSOR(T) const ::AscendC::LocalTensor<T>&
#define MHCLAB_LIBRARY_TAKES(Name, T, ...) \
    static_assert(::mhclab::one_of<T, __VA_ARGS__>, #Name " takes only " #__VA_ARGS__)
// The first list, in brackets, is Atlas A2's. The 950 also takes the other types.
#if __NPU_ARCH__ == 3510
#define MHCLAB_950_ALSO_TAKES(Name, T, both, ...) MHCLAB_TAKES_EACH(Name, T, MHCLAB_EACH both, __VA_ARGS__)
#else
#define MHCLAB_950_ALSO_TAKES(Name, T, both, ...) MHCLAB_TAKES_EACH(Name, T, MHCLAB_EACH both)
#endif
#define MHCLAB_TAKES_EACH(...) MHCLAB_LIBRARY_TAKES(__VA_ARGS__)
#define MHCLAB_SHORT_INTEGERS int8_t, uint8_t, int16_t, uint16_t
#define MHCLAB_LONG_INTEGERS int32_t, uint32_t, int64_t, uint64_t
#define MHCLAB_NUMBERS MHCLAB_SHORT_INTEGERS, MHCLAB_LONG_INTEGERS, half, bfloat16_t, float

// A call that does nothing on a cube core, as the vendor's. The lists go in brackets, and the body sees `call`.
#define MHCLAB_CALL(Name, types, parameters, ...)    \
    template <MHCLAB_EACH types>                     \
    void Name(MHCLAB_EACH parameters, MHCLAB_SITE) { \
        MHCLAB_LIBRARY_CALL(Name);                   \
        if ASCEND_IS_AIC                             \
            return;                                  \
        __VA_ARGS__;                                 \
    }

// Both overloads of a call: with sharedTmpBuffer between the two lists of parameters, and without. The body also sees
// `tmp`. The second list is empty, or starts with a comma.
#define MHCLAB_CALL_WITH_TMP(Name, types, before, after, ...)                                                \
    MHCLAB_CALL(Name, types, (MHCLAB_EACH before, MHCLAB_TENSOR(uint8_t) sharedTmpBuffer MHCLAB_EACH after), \
                const ::mhclab::library::Temporary tmp(sharedTmpBuffer);                                     \
                __VA_ARGS__)                                                                                 \
    MHCLAB_CALL(Name, types, (MHCLAB_EACH before MHCLAB_EACH after), const ::mhclab::library::Temporary tmp; \
                __VA_ARGS__)
