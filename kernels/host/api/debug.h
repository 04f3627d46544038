// printf, DumpTensor and assertions.
#pragma once

#include "../settings.h"
#include "tensor.h"

namespace mhclab {

template <class T>
Printed printed(const T& value) {
    Printed result{};
    if constexpr (std::is_convertible_v<T, const char*>) {
        result.kind = Printed::Text, result.text = value;
    } else if constexpr (one_of<T, float, double, half, bfloat16_t>) {
        result.kind = Printed::Real, result.real = value;
    } else {
        result.kind = std::is_unsigned_v<T> ? Printed::Unsigned : Printed::Signed, result.whole = (int64_t)(value);
    }
    return result;
}

struct Assertion {
    template <class Condition, class... Ts>
    void operator()(const Condition& holds, const char* format = "", const Ts&... values) const {
        const Printed list[] = {printed(values)..., {}};
        if (!holds) fail_assertion({"assert", site}, condition, format, list, sizeof...(Ts));
    }
    const char* condition;
    Site site;
};

constexpr void warn_unless(bool holds, const char* condition, Site site) {
    if (!holds) warn({"ASSERT", site}, "%s is false", condition);
}

}  // namespace mhclab

#define MHCLAB_FIRST_AS_TEXT(first, ...) #first
#define ascendc_assert(...) \
    (::mhclab::Assertion{MHCLAB_FIRST_AS_TEXT(__VA_ARGS__, ), {__FILE__, __LINE__}}(__VA_ARGS__))
// A build for a card leaves these two out, so a false one stops nothing. mhclab/custom removes any that has an effect.
#define ASSERT(...) ::mhclab::warn_unless(bool(__VA_ARGS__), #__VA_ARGS__, {__FILE__, __LINE__})
#define ASCENDC_ASSERT(condition, ...) ASSERT(condition)
#define ASSERT_MSG(...) ascendc_assert(__VA_ARGS__)
#define ASCENDC_DEBUG_ASSERT(...)
#define ASCENDC_REPORT_NOT_SUPPORT(...)
#define KERNEL_LOG(...)
#define DEBUG_CODE(...)
#ifndef assert
#define assert(...) ascendc_assert(__VA_ARGS__)
#endif

// mhclab/custom spells every printf this way, which keeps the C library's out of the choice.
template <class... Ts>
void PRINTF(const char* format, const Ts&... values) {
    const mhclab::Printed list[] = {mhclab::printed(values)..., {}};
    mhclab::print(format, list, sizeof...(Ts));
}

namespace AscendC {

using ::PRINTF;

template <class T>
void DumpTensor(const LocalTensor<T>& tensor, uint32_t label, uint32_t count, const ShapeInfo& shape = {},
                MHCLAB_SITE) {
    const uint32_t row = shape.shapeDim ? shape.shape[shape.shapeDim - 1] : 0;
    mhclab::dump({"DumpTensor", site}, label, tensor.at, mhclab::type_of<T>(), count, row ? row : 16);
}

template <class T>
void DumpTensor(const GlobalTensor<T>& tensor, uint32_t label, uint32_t count, const ShapeInfo& shape = {},
                MHCLAB_SITE) {
    const uint32_t row = shape.shapeDim ? shape.shape[shape.shapeDim - 1] : 0;
    mhclab::dump({"DumpTensor", site}, label, tensor.GetPhyAddr(), mhclab::type_of<T>(), count, row ? row : 16);
}

template <class Tensor>
void DumpAccChkPoint(const Tensor& tensor, uint32_t label, uint32_t offset, uint32_t count, MHCLAB_SITE) {
    DumpTensor(tensor[offset], label, count, {}, site);
}

inline void Trap(MHCLAB_SITE) { mhclab::fail({"Trap", site}, "the kernel stopped itself"); }
inline int64_t GetSystemCycle() { return mhclab::system_cycle(); }

}  // namespace AscendC

#define MHCLAB_DUMP(name)                                                              \
    template <class T>                                                                 \
    void name(const T* elements, uint32_t label, uint32_t count, MHCLAB_SITE) {        \
        mhclab::dump({#name, site}, label, elements, mhclab::type_of<T>(), count, 16); \
    }
MHCLAB_DUMP(asc_dump)
MHCLAB_DUMP(asc_dump_gm)
MHCLAB_DUMP(asc_dump_ubuf)
MHCLAB_DUMP(asc_dump_l1buf)
MHCLAB_DUMP(asc_dump_cbuf)
#undef MHCLAB_DUMP

// Printing is always on.
#define ENABLE_PRINTF()
