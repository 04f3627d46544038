#include "fused.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "../runtime/small_floats.h"

namespace mhclab::library {
namespace {

// Calls `use` with a value of the C++ type.
template <class Use>
void with_type(Type type, const Use& use) {
    switch (type) {
        case Type::F32:
            return use(float());
        case Type::F16:
            return use(half());
        case Type::BF16:
            return use(bfloat16_t());
        case Type::I8:
            return use(int8_t());
        case Type::I16:
            return use(int16_t());
        case Type::U16:
            return use(uint16_t());
        case Type::I32:
            return use(int32_t());
        case Type::U32:
            return use(uint32_t());
        case Type::I64:
            return use(int64_t());
        case Type::U64:
            return use(uint64_t());
        default:
            return use(uint8_t());
    }
}

Number rounded(Number value, Rounding mode) {
    if (mode == Rounding::Floor) return std::floor(value);
    if (mode == Rounding::Ceil) return std::ceil(value);
    if (mode == Rounding::Away) return std::round(value);
    return mode == Rounding::Trunc ? std::trunc(value) : std::nearbyint(value);
}

}  // namespace

Element Elements::operator[](int64_t index) const {
    if (!data) return {scalar};
    const int64_t item = size_of(type), offset = is_repeated ? 0 : index * item;
    Element element{0, tags ? highest_tag(tags + offset, item) : kDefined};
    with_type(type, [&](auto stored) {
        std::memcpy(&stored, data + offset, sizeof stored);
        element.value = stored;
    });
    if (is_small_float(type)) element.value = values_of(format_of(type))[data[offset]];
    return element;
}

// Integers saturate.
void Elements::set(int64_t index, Element element, Rounding mode) const {
    const int64_t item = size_of(type);
    if (tags) std::memset(tags + index * item, element.tag, item);
    if (is_small_float(type)) {
        data[index] = narrowed(format_of(type), element.value, mode, Overflow::Saturate);
        return;
    }
    with_type(type, [&](auto stored) {
        using T = decltype(stored);
        if constexpr (std::is_integral_v<T>) {
            const Number least = std::numeric_limits<T>::min(), most = std::numeric_limits<T>::max();
            stored = std::isnan(element.value) ? 0 : T(std::clamp(rounded(element.value, mode), least, most));
        } else {
            stored = element.value;
        }
        std::memcpy(data + index * item, &stored, sizeof stored);
    });
}

void Elements::copy(int64_t index, const Elements& source, int64_t source_index) const {
    if (!source.data) return set(index, {source.scalar});
    const int64_t item = size_of(type);
    std::memmove(data + index * item, source.data + source_index * item, item);
    if (tags) std::memmove(tags + index * item, source.tags + source_index * item, item);
}

Elements Fused::checked(const Tensor& tensor, int64_t count, Access access) {
    require_range(steps.call, "the count", count, 0, INT32_MAX);
    if (!count || !core.owns(steps.call, tensor.at)) return {};
    core.require_memory(steps.call, "a tensor", tensor.at, Memory::UB);
    const int64_t item = tensor.item_bytes(), alignment = count == 1 ? item : kBlockBytes;
    widest = larger(widest, item);
    uint8_t* const data = core.check_access(steps.call, Pipe::V, tensor.at, {count * item}, access, alignment);
    return {tensor.type, data, core.tags(data)};
}

Elements Fused::read(const Input& input, int64_t count) {
    if (!input.tensor.exists()) return {Type::Other, nullptr, nullptr, input.scalar};
    if (!input.is_repeated) sources.push_back(input.tensor);
    Elements elements = checked(input.tensor, input.is_repeated ? smaller(count, 1) : count, Access::Read);
    elements.is_repeated = input.is_repeated;
    return elements;
}

Elements Fused::write(const Tensor& tensor, int64_t count) {
    target = tensor;
    return checked(tensor, count, Access::Carry);
}

// A basic call gives a register a cycle, in which time two register calls can issue.
bool Fused::time(int64_t count, int register_calls) {
    if (!count || target.at.memory != Memory::UB || core.identity.cube) return false;
    sources.resize(2);
    const auto operand = [](const Tensor& tensor) {
        return Operand{tensor.at, !tensor.exists() ? Type::Other : tensor.item_bytes() > 2 ? Type::F32 : Type::F16};
    };
    const timing::VectorWork work{Op::Add,
                                  ceil_div(count * widest, kRepeatBytes),
                                  count,
                                  operand(target),
                                  operand(sources[0]),
                                  operand(sources[1]),
                                  true};
    for (int done = 0; core.timer && done < register_calls; done += 2) core.timer->time(steps.call, work);
    steps.end_step();
    return core.job->moves_data;
}

}  // namespace mhclab::library
