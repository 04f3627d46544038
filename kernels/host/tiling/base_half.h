// CANN's util/fp16.h: half precision in host code.
#pragma once

namespace Ops::Base {

struct fp16_t {
    uint16_t val = 0;

    fp16_t() = default;
    fp16_t(uint16_t bits) : val(bits) {}  // only this type stands for the bits
    template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
    fp16_t(Number value) : val(mhclab::host::half_bits(float(value))) {}
    float toFloat() const { return mhclab::host::half_value(val); }
    operator float() const { return toFloat(); }
};

}  // namespace Ops::Base
