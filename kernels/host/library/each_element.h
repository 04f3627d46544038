// The 950's calls that work out each element from the same position of up to three sources. See fused.h.
#pragma once

#include "call.h"

namespace mhclab::library {

using Number = long double;  // holds every value of every type

// A tensor or a scalar.
struct Input {
    Input() = default;
    Input(const Tensor& tensor) : tensor(tensor) {}
    template <class T>
    Input(const AscendC::LocalTensor<T>& tensor, bool is_repeated = false) : tensor(tensor), is_repeated(is_repeated) {}
    template <class T, class = std::enable_if_t<std::is_convertible_v<T, float>>>
    Input(T scalar, bool = false) : scalar(scalar) {}

    Tensor tensor;
    Number scalar = 0;
    bool is_repeated = false;  // the tensor's first element is the scalar
};

// clang-format off
enum class Function : uint8_t {
    Where, Clamp, Fma, Hypot, Rint, Sign, Power, Fmod, Sin, Cos, IsNan, IsInf, IsFinite, Arange,
    BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseNot, LogicalAnd, LogicalOr, LogicalXor, LogicalNot,
};
// clang-format on

void each_element(const Call&, Function, const Tensor& target, int64_t count, const Input& first,
                  const Input& second = {}, const Input& third = {});

}  // namespace mhclab::library

#define MHCLAB_EACH_ELEMENT(Name, ...) mhclab::library::each_element(call, mhclab::library::Function::Name, __VA_ARGS__)
