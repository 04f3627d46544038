#include <cmath>

#include "fused.h"

namespace mhclab::library {
namespace {

Number integer_power(Number base, Number exponent, Type type) {
    if (exponent < 0) return std::abs(base) == 1 ? std::pow(base, exponent) : 0;
    uint64_t result = 1, square = bits_of_integer(base);
    for (uint64_t left = exponent; left; left /= 2, square *= square) result *= left % 2 ? square : 1;
    return wrapped(result, type);
}

Number result_of(Function function, Type type, int64_t index, Number a, Number b, Number c) {
    switch (function) {
        case Function::Clamp:
            return std::isnan(a) ? a : std::min(std::max(a, b), c);
        case Function::Fma:
            return a * b + c;
        case Function::Hypot:
            return std::hypot(double(a), double(b));
        case Function::Rint:
            return std::nearbyint(a);
        case Function::Sign:
            return (a > 0) - (a < 0);
        case Function::Power:
            return is_integer(type) ? integer_power(a, b, type) : std::pow(double(a), double(b));
        case Function::Fmod:
            return std::fmod(double(a), double(b));
        case Function::Sin:
            return std::sin(double(a));
        case Function::Cos:
            return std::cos(double(a));
        case Function::IsNan:
            return std::isnan(a);
        case Function::IsInf:
            return std::isinf(a);
        case Function::IsFinite:
            return std::isfinite(a);
        case Function::Arange:
            return wrapped(bits_of_integer(a) + index * bits_of_integer(b), type);
        case Function::BitwiseAnd:
            return wrapped(bits_of_integer(a) & bits_of_integer(b), type);
        case Function::BitwiseOr:
            return wrapped(bits_of_integer(a) | bits_of_integer(b), type);
        case Function::BitwiseXor:
            return wrapped(bits_of_integer(a) ^ bits_of_integer(b), type);
        case Function::BitwiseNot:
            return wrapped(~bits_of_integer(a), type);
        case Function::LogicalAnd:
            return a != 0 && b != 0;
        case Function::LogicalOr:
            return a != 0 || b != 0;
        case Function::LogicalXor:
            return (a != 0) != (b != 0);
        default:
            return a == 0;
    }
}

// Estimates, from the steps that each function needs.
int register_calls_of(Function function) {
    switch (function) {
        case Function::Power:
        case Function::Fmod:
        case Function::Sin:
        case Function::Cos:
            return 64;
        case Function::Hypot:
            return 24;
        default:
            return function >= Function::LogicalAnd ? 4 : 2;
    }
}

}  // namespace

void each_element(const Call& call, Function function, const Tensor& target, int64_t count, const Input& first,
                  const Input& second, const Input& third) {
    Fused step(call);
    const Elements a = step.read(first, count), b = step.read(second, count), c = step.read(third, count);
    const Elements results = step.write(target, count);
    if (!step.time(count, register_calls_of(function))) return;
    for (int64_t index = 0; index < count; ++index) {
        const Element x = a[index], y = b[index], z = c[index];
        if (function == Function::Where && !z.tag) {
            results.copy(index, z.value ? a : b, index);
        } else {
            const Tag tag = std::max({x.tag, y.tag, z.tag});
            results.set(index, {result_of(function, target.type, index, x.value, y.value, z.value), tag});
        }
    }
}

}  // namespace mhclab::library
