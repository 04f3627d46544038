// The value and the tags of a formula, for one register of each source.
#include "register_results.h"
#include "rounding.h"

namespace mhclab {
namespace {

using F = Formula;

constexpr bool is_bitwise(Formula formula) { return formula == F::And || formula == F::Or || formula == F::Xor; }
constexpr bool is_complex(Type type) { return type == Type::C32 || type == Type::C64; }

// The vendor's library makes these of real instructions, so each step rounds to the type of the parts.
template <class Part>
Complex<Part> of_complex(Formula formula, Complex<Part> first, Complex<Part> second) {
    const auto rounded = [](float value) -> float { return Part(value); };
    const float a = first.real, b = first.imag, c = second.real, d = second.imag;
    if (formula == F::Add) return {a + c, b + d};
    if (formula == F::Sub) return {a - c, b - d};
    if (formula == F::Mul) return {rounded(a * c) - rounded(b * d), rounded(b * c) + rounded(a * d)};
    if (formula == F::Abs) return std::sqrt(rounded(rounded(a * a) + rounded(b * b)));
    if (c == 0 && d == 0) return {a / std::abs(c), b / std::abs(d)};
    // Smith's division, which scales by the larger part of the divisor.
    if (std::abs(c) >= std::abs(d)) {
        const float ratio = rounded(d / c), scale = rounded(1 / rounded(c + rounded(d * ratio)));
        return {rounded(a + rounded(b * ratio)) * scale, rounded(b - rounded(a * ratio)) * scale};
    }
    const float ratio = rounded(c / d), scale = rounded(1 / rounded(d + rounded(c * ratio)));
    return {rounded(rounded(a * ratio) + b) * scale, rounded(rounded(b * ratio) - a) * scale};
}

template <class Part>
void compute_complex(Formula formula, uint8_t* result, const simd::LaneSources& from) {
    for (int lane = 0; lane < int(kRegisterBytes / sizeof(Part)); lane += 2) {
        const auto number = [&](const uint8_t* bytes) {
            return Complex<Part>(element<Part>(bytes, lane), element<Part>(bytes, lane + 1));
        };
        set_lane(result, lane / 2, of_complex(formula, number(from.first), number(from.second)));
    }
}

// The control register can make sums, differences and products of integers saturate.
template <class T>
void compute_saturated(Formula formula, uint8_t* result, const simd::LaneSources& from) {
    using Limits = std::numeric_limits<T>;
    for (int lane = 0; lane < int(kRegisterBytes / sizeof(T)); ++lane) {
        const double a = element<T>(from.first, lane), b = element<T>(from.second, lane);
        const double wide = formula == F::Add ? a + b : formula == F::Sub ? a - b : a * b;
        set_lane(result, lane, T(std::clamp<double>(wide, Limits::min(), Limits::max())));
    }
}

void compute_values(const RegisterUnit& unit, const LaneInstruction& instruction, Register& result,
                    const simd::LaneSources& from) {
    const Formula formula = instruction.formula;
    Type type = instruction.type();
    if (is_complex(type)) {
        return (type == Type::C32 ? compute_complex<half> : compute_complex<float>)(formula, result.bytes, from);
    }
    if (unit.core.settings.controls(Settings::kSaturatesIntegersBit) && formula <= F::Mul && type >= Type::I8 &&
        type <= Type::U32) {
        constexpr std::array routines = {compute_saturated<int8_t>,  compute_saturated<uint8_t>,
                                         compute_saturated<int16_t>, compute_saturated<uint16_t>,
                                         compute_saturated<int32_t>, compute_saturated<uint32_t>};
        return routines[int(type) - int(Type::I8)](formula, result.bytes, from);
    }
    if (is_bitwise(formula)) type = Type::U32;
    simd::register_routines().compute(formula, type, instruction.flushes, result.bytes, from);
    if (type == Type::F16 && formula < F::Less && saturates_halves(unit)) saturate_halves(result);
}

// Marks as defined each run of `run_bytes` in which a source is defined, and has `value` in all its bytes.
void define_where(Tag* tags, const Register& source, uint8_t value, int run_bytes) {
    for (int start = 0; start < kRegisterBytes; start += run_bytes) {
        bool decides = true;
        for (int at = start; at < start + run_bytes; ++at) decides &= !source.tags[at] && source.bytes[at] == value;
        if (decides) std::memset(tags + start, kDefined, run_bytes);
    }
}

// A shift by a defined count may push all the undefined bits out of a byte. So those bits are shifted too.
void define_after_shift(Tag* tags, const LaneInstruction& instruction, const Register& value, const Register& counts) {
    Register undefined, shifted;
    for (int at = 0; at < kRegisterBytes; ++at) undefined.bytes[at] = value.tags[at] ? 0xff : 0;
    simd::register_routines().compute(instruction.formula, instruction.type(), false, shifted.bytes,
                                      {undefined.bytes, counts.bytes, counts.bytes});
    std::memcpy(shifted.tags, counts.tags, kRegisterBytes);
    spread_tags(shifted.tags, size_of(instruction.type()));
    define_where(tags, shifted, 0, 1);
}

// A lane is undefined if a lane that it depends on is. Bitwise formulas go byte by byte.
void compute_tags(const LaneInstruction& instruction, Register& result, const Register& first, const Register& second,
                  const Register& old) {
    const Formula formula = instruction.formula;
    const Register& third = reads_target(formula) ? old : first;
    if ((is_defined(first) && is_defined(second) && (&third == &first || is_defined(third))) ||
        (formula == F::Xor && &first == &second)) {
        return set_defined(result);
    }
    const int lane_bytes = is_bitwise(formula) ? 1 : size_of(instruction.type());
    Tag tags[kRegisterBytes];
    for (int at = 0; at < kRegisterBytes; ++at)
        tags[at] = std::max(std::max(first.tags[at], second.tags[at]), third.tags[at]);
    spread_tags(tags, lane_bytes);
    const bool is_integer_product =
        formula == F::Mul && instruction.type() >= Type::I8 && !is_complex(instruction.type());
    if (formula == F::And || formula == F::Or || is_integer_product) {
        for (const Register* source : {&first, &second})
            define_where(tags, *source, formula == F::Or ? 0xff : 0, lane_bytes);
    } else if (shifts(formula)) {
        define_after_shift(tags, instruction, first, second);
    }
    std::memcpy(result.tags, tags, kRegisterBytes);
}

}  // namespace

void evaluate(const RegisterUnit& unit, const LaneInstruction& instruction, Register& result, const Register& first,
              const Register& second, const Register& old) {
    if (!computes(unit, instruction.type())) return clear(unit, result);
    compute_values(unit, instruction, result, {first.bytes, second.bytes, old.bytes});
    if (unit.checked) compute_tags(instruction, result, first, second, old);
}

}  // namespace mhclab
