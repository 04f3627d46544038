// All that a Matmul object knows, as plain data: what its template parameters say, and what the kernel has set.
#pragma once

#include "policies.h"
#include "types.h"

namespace mhclab::matmul {

// The start of a matrix, in global memory or in one of the block's own.
struct Place {
    Global global{};
    Local local{};

    bool is_local() const { return local.memory != Memory::None; }
    bool is_set() const { return is_local() || global.address; }
    Place after(int64_t bytes) const {
        Place moved = *this;
        is_local() ? void(moved.local.address += bytes) : void(moved.global.address += bytes);
        return moved;
    }
};

struct MatrixType {
    Type type;
    CubeFormat format;
    LayoutMode layout;
    Memory memory;  // None for global memory
    bool may_transpose, shared;
};

struct BlockOut;
using OwnCopyOut = void (*)(const BlockOut&);
template <class Module, class T, class Sum>
void write_by_module(const BlockOut&);  // in modules.h

struct Description {
    MatrixType a, b, c, bias;
    MatmulApiStaticTiling fixed;
    CopyOut copy_out;
    CopyIn copy_a, copy_b;
    Triangle triangle;
    UbSplit split;
    bool sparse, own_modules;  // modules that cannot run
    OwnCopyOut own_copy_out;
    const Architecture& architecture;
    const char* marker = "mhclab-high-level:Matmul";  // by which a result knows that it used this object

    const MatmulConfig& config() const { return fixed.cfg; }
    bool batched() const { return a.layout != LayoutMode::NONE; }
    bool both_inputs_shared() const { return a.shared && b.shared; }
    bool eight_bit_floats() const { return a.type == Type::F8E4M3 || a.type == Type::F8E5M2 || a.type == Type::HiF8; }
    Type sum_type() const { return bits_of(a.type) <= 8 && !eight_bit_floats() ? Type::I32 : Type::F32; }
    // Whether C needs a scale, and whether it may have one.
    bool needs_scale() const { return size_of(c.type) < (sum_type() == Type::I32 ? 4 : 2); }
    bool quantises() const { return needs_scale() || eight_bit_floats(); }
};

template <class Matrix>
constexpr MatrixType matrix_type() {
    return {type_of<typename Matrix::T>(), Matrix::format,  Matrix::layout,
            memory_of(Matrix::pos),        Matrix::isTrans, Matrix::ibShare};
}

template <class Matrix, class = void>
inline constexpr bool is_sparse = false;
template <class Matrix>
inline constexpr bool is_sparse<Matrix, std::void_t<decltype(Matrix::indexPosition)>> = true;

constexpr MatmulApiStaticTiling as_static_tiling(const MatmulApiStaticTiling& tiling) { return tiling; }
constexpr MatmulApiStaticTiling as_static_tiling(const MatmulConfig& config) {
    MatmulApiStaticTiling tiling;
    tiling.cfg = config;
    return tiling;
}

template <class... Modules>
inline constexpr bool any_replaced = (!std::is_void_v<Modules> || ...);

// Of a policy's own modules only CopyCubeOut runs, and only on the Ascend 950.
template <class Policy>
inline constexpr bool has_other_modules =
    any_replaced<typename Policy::CopyCubeInA, typename Policy::CopyCubeInB, typename Policy::CubeInBufferA,
                 typename Policy::CubeInBufferB, typename Policy::CubeOutBuffer, typename Policy::Scheduler> ||
    (any_replaced<typename Policy::CopyCubeOut> && !kCompiledFor.fixpipe_arch3510);

template <class A, class C, class Policy>
constexpr OwnCopyOut own_copy_out() {
    if constexpr (any_replaced<typename Policy::CopyCubeOut> && !has_other_modules<Policy>) {
        using Sum = typename AscendC::GetMmDstType<typename A::T>::Type;
        return write_by_module<typename Policy::CopyCubeOut, typename C::T, Sum>;
    }
    return nullptr;
}

template <class A, class B, class C, class Bias, const auto& config, class Callbacks, class Policy>
inline constexpr Description kDescription{matrix_type<A>(),
                                          matrix_type<B>(),
                                          matrix_type<C>(),
                                          matrix_type<Bias>(),
                                          as_static_tiling(config),
                                          Callbacks::DataCopyOutPtr,
                                          Callbacks::CopyA1Ptr,
                                          Callbacks::CopyB1Ptr,
                                          Policy::triangle,
                                          Policy::split,
                                          is_sparse<B>,
                                          has_other_modules<Policy>,
                                          own_copy_out<A, C, Policy>(),
                                          kCompiledFor};

struct Problem {
    // Takes the tiling, with the static one over it, and forgets what was set.
    void reset(const Description&, const TCubeTiling* given);
    // How many times Iterate returns true.
    int64_t iterations(const Description&) const;

    TCubeTiling tiling;
    bool has_tiling = false;
    uint32_t version = 0;  // a change starts the iteration again

    int64_t m = 0, n = 0, k = 0;                                       // of this core's product
    int64_t org_m = 0, org_n = 0, org_ka = 0, org_kb = 0, org_kc = 0;  // of the whole matrices, which give the pitches
    Place a, b, bias, scales, sparse_index;
    bool a_transposed = false, b_transposed = false, has_scale = false;
    uint64_t scale = 0, user_info = 0, user_data = 0;
    uint8_t vector_core = 0;  // whose UB gets C
    int64_t batch_a = 1, batch_b = 1;
    bool hf32 = false, hf32_second_rounding = false;
};

// Where the base blocks of C go.
struct Output {
    Place place{};
    uint8_t atomic = 0;       // 1 adds, 2 keeps the larger, 3 the smaller
    bool sequential = false;  // a block is dense and at the start, and not at its place in C
};

// A base block, as a policy's own CopyCubeOut gets it. Its row and column count base blocks.
struct BlockOut {
    Call call;
    Output output;
    Local sums;
    int32_t row, col, rows, cols;
};

struct Batch {
    int64_t a_stride = 0, b_stride = 0;  // in elements; 0 leaves them to the layout
    bool accumulate = false;
    int64_t group = 0;  // which of IterateNBatch's groups
};

}  // namespace mhclab::matmul
