// The vendor's helpers for scalar arithmetic. They check nothing, so the sim counts them as the kernel's own work.
#pragma once

#include <cstdint>
#include <type_traits>

namespace AscendC {

constexpr int32_t CeilDivision(int32_t count, int32_t unit) { return unit ? (count + unit - 1) / unit : 0; }
constexpr uint32_t DivCeil(uint32_t count, uint32_t unit) { return (count + unit - 1) / unit; }
constexpr uint32_t Ceil(uint32_t count, uint32_t unit) { return DivCeil(count, unit); }
constexpr uint32_t ConstCeil(uint32_t count, uint32_t unit) { return DivCeil(count, unit); }
constexpr uint32_t AlignUp(uint32_t count, uint32_t unit) { return DivCeil(count, unit) * unit; }

// The empty pack lets any other template of the name win.
template <class T, class... None>
constexpr std::enable_if_t<std::is_integral_v<T> && !sizeof...(None), T> Ceil(T count, T unit, None...) {
    return (count + unit - 1) / unit;
}
template <class T, class... None>
constexpr std::enable_if_t<std::is_integral_v<T> && !sizeof...(None), T> CeilAlign(T count, T unit, None...) {
    return (count + unit - 1) / unit * unit;
}

}  // namespace AscendC

// The device compiler's built-in functions. The empty pack lets any other function of the name win, and the namespace
// lets a kernel have the name.
namespace mhclab::built_in {

template <class T, class U, class... None>
constexpr std::common_type_t<T, U> min(T a, U b, None...) {
    return b < a ? b : a;
}
template <class T, class U, class... None>
constexpr std::common_type_t<T, U> max(T a, U b, None...) {
    return a < b ? b : a;
}
template <class T, class... None>
constexpr std::enable_if_t<std::is_arithmetic_v<T>, T> abs(T value, None...) {
    return value < 0 ? -value : value;
}
template <class T, class... None>
std::enable_if_t<std::is_arithmetic_v<T>, T> sqrt(T value, None...) {
    return __builtin_sqrt(value);
}

}  // namespace mhclab::built_in

using namespace mhclab::built_in;
