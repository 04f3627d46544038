// The vendor's constants, type traits and scalar helpers.
#pragma once

#include <utility>

#include "../settings.h"
#include "scalar_math.h"
#include "tensor.h"

namespace AscendC {

constexpr int32_t ONE_BLK_SIZE = 32, ONE_REPEAT_BYTE_SIZE = 256, DEFAULT_C0_SIZE = 32, BLOCK_CUBE = 16;
constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1, DEFAULT_REPEAT_STRIDE = 8, MAX_REPEAT_TIMES = 255;
constexpr int32_t ONE_BLK_HALF_NUM = 16, ONE_BLK_FLOAT_NUM = 8, BYTE_PER_FRACTAL = 512;
constexpr int32_t B32_DATA_NUM_PER_BLOCK = 8, B16_DATA_NUM_PER_BLOCK = 16, B32_BYTE_SIZE = 4, B16_BYTE_SIZE = 2;
constexpr int32_t B32_DATA_NUM_PER_REPEAT = 64, B16_DATA_NUM_PER_REPEAT = 128, HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr uint32_t F32_INF = 0x7f800000, F32_NEG_INF = 0xff800000;
constexpr int32_t ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2, HALF_FACTOR = 2, ONE_BYTE_BIT_SIZE = 8, CACHE_LINE_SIZE = 64;
constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1, DEFAULT_DATA_COPY_STRIDE = 0;
constexpr uint32_t FLOAT_REPEAT_SIZE = 64, HALF_REPEAT_SIZE = 128, BRCB_BROADCAST_NUMBER = 8;
constexpr size_t RESERVED_WORKSPACE = 16 << 20;
constexpr uint64_t FULL_MASK = ~uint64_t(0);

// Those of the architecture, whichever of its chips the kernel then runs on.
constexpr uint32_t TOTAL_UB_SIZE = mhclab::kCompiledFor.ub_bytes;
constexpr uint32_t TOTAL_VEC_LOCAL_SIZE = TOTAL_UB_SIZE - mhclab::kCompiledFor.ub_scratch_bytes;
constexpr uint32_t TMP_UB_OFFSET = TOTAL_VEC_LOCAL_SIZE, TMP_UB_SIZE = mhclab::kAtlasA2.ub_scratch_bytes;
constexpr uint32_t TOTAL_L1_SIZE = mhclab::kCompiledFor.l1_bytes, TOTAL_L0A_SIZE = mhclab::kCompiledFor.l0a_bytes;
constexpr uint32_t TOTAL_L0B_SIZE = mhclab::kCompiledFor.l0b_bytes, TOTAL_L0C_SIZE = mhclab::kCompiledFor.l0c_bytes;

}  // namespace AscendC

constexpr uint64_t ASC_UB_SIZE = mhclab::kCompiledFor.ub_bytes - mhclab::kCompiledFor.ub_reserved_bytes;
constexpr uint64_t ASC_L1_SIZE = mhclab::kCompiledFor.l1_bytes, ASC_L0A_SIZE = mhclab::kCompiledFor.l0a_bytes;
constexpr uint64_t ASC_L0B_SIZE = mhclab::kCompiledFor.l0b_bytes, ASC_L0C_SIZE = mhclab::kCompiledFor.l0c_bytes;
constexpr uint64_t ASC_BT_SIZE = mhclab::kCompiledFor.bias_table_bytes;

namespace AscendC {

namespace Std {
using std::bool_constant, std::false_type, std::integral_constant, std::true_type;
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t, std::is_same, std::is_same_v;
using std::forward, std::index_sequence, std::make_index_sequence, std::move;
using std::is_base_of, std::is_base_of_v, std::is_convertible, std::is_convertible_v;
using std::is_floating_point, std::is_floating_point_v, std::is_integral, std::is_integral_v, std::is_void,
    std::is_void_v;
using std::remove_const, std::remove_const_t, std::remove_cv, std::remove_cv_t, std::remove_pointer,
    std::remove_pointer_t, std::remove_reference, std::remove_reference_t;

template <class T>
using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;
template <class T, class... Options>
constexpr bool is_one_of_v = mhclab::one_of<T, Options...>;

template <class T, class U>
constexpr T min(T a, U b) {
    return b < a ? T(b) : a;
}
template <class T, class U>
constexpr T max(T a, U b) {
    return a < b ? T(b) : a;
}
template <class T, class U>
constexpr auto ceil_division(T count, U unit) {
    return (count + unit - 1) / unit;
}
template <class T, class U>
constexpr auto ceil_align(T count, U unit) {
    return ceil_division(count, unit) * unit;
}
}  // namespace Std

template <bool truth>
struct BoolInst {
    using Type = BoolInst;
    static constexpr bool value = truth;
};
using TrueType = BoolInst<true>;
using FalseType = BoolInst<false>;

template <class T, class U>
struct IsSameType : BoolInst<std::is_same_v<T, U>> {};

template <class T>
struct SizeOfBits {
    static constexpr uint32_t value = mhclab::bytes_in<T>(8);
};

template <bool condition, class T, class U>
struct Conditional : std::conditional<condition, T, U> {};

template <class T, class... Options>
constexpr bool SupportType() {
    return mhclab::one_of<T, Options...>;
}

template <auto value, auto... options>
constexpr bool SupportEnum() {
    return ((value == options) || ...);
}

template <class T, int... sizes>
constexpr bool SupportBytes() {
    return ((sizeof(T) == sizes) || ...);
}

template <class From, class To>
To GetScalarBitcodeValue(From value) {
    To same{};
    std::memcpy(static_cast<void*>(&same), &value, sizeof same < sizeof value ? sizeof same : sizeof value);
    return same;
}
template <class T>
uint64_t GetScalarBitcodeValue(T value) {
    return mhclab::bits_of_value(value);
}

constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

template <int bit>
int64_t GetBitCount(uint64_t value) {
    return __builtin_popcountll(bit ? value : ~value);
}
template <int bit>
int64_t GetSFFValue(uint64_t value) {
    return __builtin_ffsll(bit ? value : ~value) - 1;
}
inline int64_t CountLeadingZero(uint64_t value) { return value ? __builtin_clzll(value) : 64; }
inline int64_t CountBitsCntSameAsSignBit(int64_t value) {
    return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value);
}

template <int bit>
int64_t ScalarGetCountOfValue(uint64_t value) {
    return GetBitCount<bit>(value);
}
template <int bit>
int64_t ScalarGetSFFValue(uint64_t value) {
    return GetSFFValue<bit>(value);
}
inline int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }

inline void InitSocState() {
    mhclab::mask_register() = {};
    mhclab::Settings& settings = mhclab::settings();
    const uint64_t control = settings.control;
    settings = {};
    settings.control = control;
}

inline void GetArchVersion(uint32_t& version) { version = __CCE_AICORE__; }

enum class EngineType : int32_t { AIC = 1, AIV };

template <EngineType engine, auto function, class... Arguments>
void Async(Arguments... arguments) {
    if ((engine == EngineType::AIC) == mhclab::identity().cube) function(arguments...);
}

// Hints that change no result, on the chip or here. They concern the instruction cache, and overlapping one launch
// with the next, and the sim models neither.
inline void ICachePreLoad(int64_t) {}
template <auto... pipes>
void SetNextTaskStart() {}
template <bool force = false>
void WaitPreTaskEnd() {}
template <int count = 1>
void Nop() {}

// These widen the ranges that the vendor's own check of global addresses accepts. Ours goes by the arguments.
template <class T>
void OOMCheckAddrRange(T*, uint64_t) {}
template <class T>
void OOMCheckTensorListRange(T*, int) {}
inline void OOMInit() {}

}  // namespace AscendC
