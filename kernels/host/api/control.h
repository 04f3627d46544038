// The control register: HF32 mode, saturation, and the order in which the cube fills its result.
#pragma once

#include "../settings.h"
#include "language.h"

namespace AscendC {

constexpr int32_t HF32_MODE_BIT = mhclab::Settings::kHf32Bit,
                  HF32_TRANS_MODE_BIT = mhclab::Settings::kHf32TiesToZeroBit,
                  MM_LAYOUT_MODE_BIT = mhclab::Settings::kRowsFirstBit;

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };
enum class SaturationMode : uint8_t { FLOAT, CAST };

inline void SetHF32Mode(bool on) { mhclab::settings().set_control(mhclab::Settings::kHf32Bit, on); }
inline void SetHF32Mode(HF32Mode mode) { SetHF32Mode(mode == HF32Mode::ENABLE); }
inline void SetHF32TransMode(bool to_zero) {
    mhclab::settings().set_control(mhclab::Settings::kHf32TiesToZeroBit, to_zero);
}
inline void SetHF32TransMode(HF32TransMode mode) { SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO); }

// The order changes no result, and the sim does not model it.
inline void SetMMLayoutTransform(bool by_rows) {
    mhclab::settings().set_control(mhclab::Settings::kRowsFirstBit, by_rows);
}
inline void SetMMRowMajor() { SetMMLayoutTransform(true); }
inline void SetMMColumnMajor() { SetMMLayoutTransform(false); }

template <SaturationMode mode>
void SetSaturationFlag(bool saturate) {
    using mhclab::Settings;
    mhclab::settings().set_control(
        mode == SaturationMode::FLOAT ? Settings::kKeepsInfinityBit : Settings::kWrapsCastsBit, !saturate);
}

template <SaturationMode mode>
bool GetSaturationFlag() {
    using mhclab::Settings;
    return !mhclab::settings().controls(mode == SaturationMode::FLOAT ? Settings::kKeepsInfinityBit
                                                                      : Settings::kWrapsCastsBit);
}

template <int8_t first, int8_t last>
void SetCtrlSpr(int64_t value) {
    mhclab::Settings& settings = mhclab::settings();
    for (int bit = first; bit <= last; ++bit) settings.set_control(bit, value >> (bit - first) & 1);
}

template <int8_t first, int8_t last>
int64_t GetCtrlSpr() {
    return mhclab::settings().control << (63 - last) >> (63 - last + first);
}

// To the vendor's default.
template <int8_t first, int8_t last>
void ResetCtrlSpr() {
    SetCtrlSpr<first, last>(mhclab::kCompiledFor.default_control >> first);
}

}  // namespace AscendC
