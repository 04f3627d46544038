// Ops::Base: the arithmetic, shape and text helpers that CANN's operator repositories share.
#pragma once

#include <cmath>

#include "context.h"

namespace mhclab::host {
uint16_t half_bits(float value);
float half_value(uint16_t bits);

// False unless the tensor holds integers that the host can read.
bool read_integers(const gert::Tensor*, std::vector<int64_t>& values);
ge::graphStatus reduce_shape(const gert::Shape&, std::vector<int64_t> axes, bool keeps_axes, gert::Shape& result);
}  // namespace mhclab::host

namespace Ops::Base {

// Dividing by 0 gives the dividend, and aligning to 0 gives 0.
template <class T>
constexpr T CeilDiv(T amount, T part) {
    if (part == 0) return amount;
    const T quotient = amount / part;
    return quotient * part != amount && (amount < 0) == (part < 0) ? quotient + 1 : quotient;
}

template <class T>
constexpr T FloorDiv(T amount, T part) {
    return part == 0 ? amount : amount / part;
}

template <class T>
constexpr T CeilAlign(T amount, T unit) {
    return CeilDiv(amount, unit) * unit;
}

template <class T>
constexpr T FloorAlign(T amount, T unit) {
    return FloorDiv(amount, unit) * unit;
}

template <class T>
bool IsFloatEqual(T left, T right) {
    return std::abs(left - right) <= std::numeric_limits<T>::epsilon();
}

template <class Context>
uint32_t GetUbBlockSize(Context*) {
    return 32;
}

template <class Context>
uint32_t GetVRegSize(Context*) {
    return 256;
}

template <class Context>
uint32_t GetCacheLineSize(Context*) {
    return 256;
}

template <class Context>
uint32_t GetAivCoreNum(Context* context) {
    return platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv();
}

template <class Context>
uint32_t GetAicCoreNum(Context* context) {
    return platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAic();
}

template <class Context>
uint32_t GetUbSize(Context* context) {
    uint64_t bytes = 0;
    platform_ascendc::PlatformAscendC(context->GetPlatformInfo())
        .GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
    return bytes;
}

// Of CANN's tiling templates for later chips. Headers that A2's code shares hold them as members, and it sets none.
struct ReduceOpTilingData {};
struct ReduceOpCompileInfo {};
struct EleBaseTilingData {};
struct EleBaseTilingDataV2 {};
struct ElewiseBaseTiling;

bool IsUnknownRank(const gert::Shape& shape);
bool IsUnknownShape(const gert::Shape& shape);
ge::graphStatus SetUnknownRank(gert::Shape& shape);
ge::graphStatus SetUnknownShape(int64_t rank, gert::Shape& shape);
bool BroadcastShape(const gert::Shape* left, const gert::Shape* right, gert::Shape* result);
ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs = 2);
inline bool IsSameElewiseShape(const gert::Shape& left, const gert::Shape& right) {
    return left == right || (left.GetShapeSize() == 1 && right.GetShapeSize() == 1);
}

template <class T>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* shape, const T* axes, int32_t count, gert::Shape* result) {
    return mhclab::host::reduce_shape(*shape, {axes, axes + count}, true, *result);
}

template <class T>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* shape, const T* axes, int32_t count, gert::Shape* result) {
    return mhclab::host::reduce_shape(*shape, {axes, axes + count}, false, *result);
}

// The first value of an input.
template <class Context, class T>
bool GetConstInt(Context* context, int64_t input, T& value) {
    std::vector<int64_t> values;
    if (!mhclab::host::read_integers(context->GetInputTensor(input), values) || values.empty()) return false;
    return value = static_cast<T>(values[0]), true;
}

template <class Context>
bool GetConstIntToShape(Context* context, int64_t input, gert::Shape& shape) {
    std::vector<int64_t> values;
    if (!mhclab::host::read_integers(context->GetInputTensor(input), values)) return false;
    shape.SetScalar();
    for (int64_t value : values) shape.AppendDim(value);
    return shape.GetDimNum() == values.size();
}

std::string ToString(const gert::Shape& shape);
std::string ToString(const std::vector<int64_t>& sizes);
inline std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }
inline const char* GetSafeStr(const char* text) { return text ? text : "nil"; }
inline const char* GetSafeStr(const std::string& text) { return text.c_str(); }
inline std::string GetOpInfo(const char* name) { return GetSafeStr(name); }
inline std::string GetOpInfo(const std::string& name) { return name; }
inline std::string GetOpInfo(const gert::ExtendedKernelContext* context) {
    return context ? context->GetNodeType() : "nil";
}

}  // namespace Ops::Base
