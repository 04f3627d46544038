// For the vector instructions that are executed one element at a time.
#pragma once

#include "arithmetic.h"
#include "core.h"

namespace mhclab {

// The elements of an extent, and their places in each operand.
class VectorLoop {
  public:
    VectorLoop(Core& core, const Call& call, const Extent& extent, int item_bytes)
        : lanes(kRepeatBytes / item_bytes),
          repeats(extent.count < 0 ? extent.repeats : ceil_div(extent.count, lanes)),
          core(core),
          call(call),
          extent(extent) {}

    struct Elements {
        uint8_t* start;
        int64_t item, block_pitch, repeat_pitch;
        uint8_t* operator()(int64_t repeat, int64_t lane) const {
            return start + repeat * repeat_pitch + lane * item / kBlockBytes * block_pitch + lane * item % kBlockBytes;
        }
    };
    Elements check_access(const Operand& operand, Access access) const {
        if (operand.type == Type::Other) return {};
        return {check_access(operand.at, span_of(operand, extent), access), size_of(operand.type),
                operand.block_stride * kBlockBytes, operand.repeat_stride * kBlockBytes};
    }
    uint8_t* check_access(const Local& at, const Span& span, Access access, int64_t alignment = kBlockBytes) const {
        core.require_memory(call, "a vector operand", at, Memory::UB);
        return core.check_access(call, Pipe::V, at, span, access, alignment);
    }
    // For an instruction that cannot read less than a repeat: the last may run past the tensor's buffer.
    Elements check_rounded_read(const Operand& operand) const {
        if (operand.type == Type::Other) return {};
        const Span span = span_of(operand, extent);
        const int64_t end = operand.at.address + span.total_bytes(), inside = operand.at.end - operand.at.address;
        const bool dense = operand.block_stride == 1 && (span.rows == 1 || span.pitch == span.bytes);
        const bool rounded = dense && inside > 0 && end > operand.at.end && end - operand.at.end < kRepeatBytes &&
                             end <= core.capacity(Memory::UB);
        if (!rounded) return check_access(operand, Access::Read);
        if (core.checker) core.checker->track(Memory::UB, end);
        return {check_access(operand.at, {inside}, Access::Read), size_of(operand.type), kBlockBytes, kRepeatBytes};
    }
    int64_t elements() const { return extent.count < 0 ? repeats * lanes : extent.count; }

    void time(Op op, const Operand& target, const Operand& first = {}, const Operand& second = {},
              bool scalar_waits = false) const {
        if (core.timer)
            core.timer->time(call, timing::VectorWork{op, repeats, elements(), target, first, second,
                                                      extent.count >= 0 && !extent.lanes, scalar_waits});
    }

    template <class Visit>
    void each(Visit visit) const {
        for (int64_t repeat = 0; repeat < repeats; ++repeat) {
            for (int64_t lane = 0; lane < lanes && repeat * lanes + lane < elements(); ++lane) {
                if (extent.count >= 0 || extent.mask[lane / 64] >> lane % 64 & 1) visit(repeat, lane);
            }
        }
    }

    const int64_t lanes, repeats;

  private:
    Core& core;
    const Call& call;
    const Extent extent;
};

inline Tag tag_of(const Core& core, const uint8_t* data, int64_t bytes) {
    return core.checker && data ? highest_tag(core.tags(data), bytes) : kDefined;
}

// `Number` must hold it exactly, so 64-bit integers need long double.
template <class Number = double>
Number number_at(const uint8_t* at, Type type) {
    if (type == Type::F32) return element<float>(at, 0);
    if (type == Type::F16) return float(element<half>(at, 0));
    if (type == Type::BF16) return float(element<bfloat16_t>(at, 0));
    if (type == Type::F64) return element<double>(at, 0);
    uint64_t bits = 0;
    std::memcpy(&bits, at, size_of(type));
    const int unused = 64 - bits_of(type);
    return is_signed_integer(type) ? Number(int64_t(bits << unused) >> unused) : Number(bits);
}

}  // namespace mhclab
