// The last template parameter of a Matmul object. A kernel's own policy replaces modules of the vendor's
// implementation. Ours has no such modules but for that of modules.h, so using any other is an error. The file that
// holds it still compiles, for its other keys.
#pragma once

#include "../../fixpipe.h"

#define MATMUL_USE_MODULE(name) static_assert(true)
#define MATMUL_USE_MODULE_ON(name, ...) static_assert(true)
#define MATMUL_MODULE(name) IMPL::module_##name()

namespace mhclab::matmul {
enum class Triangle : uint8_t { Whole, Upper, Lower };
}

namespace AscendC {

enum class InputTypeTag : uint8_t { A, B, C };

template <class Matrix, class Transferred = typename Matrix::T>
struct MatmulInputAType;
template <class Matrix, class Transferred = typename Matrix::T>
struct MatmulInputBType;

namespace Impl {
constexpr int32_t QUEUE_DEPTH = 1;
}

namespace Impl::Detail {

template <const auto& config, class...>
struct MatmulPolicy {
    using CopyCubeInA = void;
    using CopyCubeInB = void;
    using CubeInBufferA = void;
    using CubeInBufferB = void;
    using CopyCubeOut = void;
    using CubeOutBuffer = void;
    using Scheduler = void;
    static constexpr auto triangle = mhclab::matmul::Triangle::Whole;
    static constexpr auto split = mhclab::UbSplit::None;
};

// It changes only the order of the vendor's loads.
template <const auto& config, class...>
struct NBuffer33MatmulPolicy : MatmulPolicy<config> {};

template <const auto& config, class...>
struct TrianUpperMatmulPolicy : MatmulPolicy<config> {
    static constexpr auto triangle = mhclab::matmul::Triangle::Upper;
};

template <const auto& config, class...>
struct TrianLowerMatmulPolicy : MatmulPolicy<config> {
    static constexpr auto triangle = mhclab::matmul::Triangle::Lower;
};

// On the Ascend 950, each vector core gets half of every base block of C.
template <const auto& config, class...>
struct SplitMMatmulPolicy : MatmulPolicy<config> {
    static constexpr auto split = mhclab::UbSplit::Rows;
};

template <const auto& config, class...>
struct SplitNMatmulPolicy : MatmulPolicy<config> {
    static constexpr auto split = mhclab::UbSplit::Columns;
};

// It goes with MatmulTypeWithScale, which is refused.
template <const auto& config, class...>
struct MatmulWithScalePolicy : MatmulPolicy<config> {};

}  // namespace Impl::Detail
}  // namespace AscendC
