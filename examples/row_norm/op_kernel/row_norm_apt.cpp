// For the Ascend 950: one vector function does a whole tile, and keeps its floats in registers.
#include "row_norm_tiles.h"

constexpr uint32_t FLOAT_LANES = GetVecLen() / sizeof(float);
constexpr Reg::CastTrait WIDEN{Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN, Reg::MaskMergeMode::ZEROING,
                               RoundMode::UNKNOWN};
constexpr Reg::CastTrait NARROW{Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING,
                                RoundMode::CAST_RINT};

// A cast leaves each element in its lane, so 16-bit elements are spread out as they are loaded.
template <typename T>
__simd_callee__ inline void LoadFloats(Reg::RegTensor<float>& wide, __ubuf__ T* from, Reg::MaskReg& mask) {
    if constexpr (sizeof(T) == sizeof(float)) {
        Reg::LoadAlign(wide, from);
    } else {
        Reg::RegTensor<T> narrow;
        Reg::LoadAlign<T, Reg::LoadDist::DIST_UNPACK_B16>(narrow, from);
        Reg::Cast<float, T, WIDEN>(wide, narrow, mask);
    }
}

template <typename T>
__simd_callee__ inline void StoreFloats(__ubuf__ T* to, Reg::RegTensor<float>& wide, Reg::MaskReg& mask) {
    if constexpr (sizeof(T) == sizeof(float)) {
        Reg::StoreAlign(to, wide, mask);
    } else {
        Reg::RegTensor<T> narrow;
        Reg::Cast<T, float, NARROW>(narrow, wide, mask);
        Reg::StoreAlign<T, Reg::StoreDist::DIST_PACK_B32>(to, narrow, mask);
    }
}

template <typename T>
__simd_vf__ inline void Normalise(__ubuf__ T* y, __ubuf__ T* x, __ubuf__ T* gamma, uint16_t rows, uint16_t steps,
                                  uint32_t columns, uint32_t pitch, float inverseColumns, float epsilon) {
    Reg::RegTensor<float> ones, values, weights, sums, scale;
    Reg::MaskReg all = Reg::CreateMask<float, Reg::MaskPattern::ALL>();
    Reg::Duplicate(ones, 1.0f);
    for (uint16_t row = 0; row < rows; ++row) {
        Reg::Duplicate(sums, 0.0f);
        uint32_t left = columns;
        for (uint16_t step = 0; step < steps; ++step) {
            Reg::MaskReg inRow = Reg::UpdateMask<float>(left);
            LoadFloats(values, x + row * pitch + step * FLOAT_LANES, inRow);
            Reg::Mul(values, values, values, inRow);
            Reg::Add(sums, sums, values, all);
        }
        Reg::Reduce<Reg::ReduceType::SUM>(scale, sums, all);
        Reg::Duplicate(scale, scale, all);
        Reg::Muls(scale, scale, inverseColumns, all);
        Reg::Adds(scale, scale, epsilon, all);
        Reg::Sqrt(scale, scale, all);
        Reg::Div(scale, ones, scale, all);
        left = columns;
        for (uint16_t step = 0; step < steps; ++step) {
            Reg::MaskReg inRow = Reg::UpdateMask<float>(left);
            LoadFloats(values, x + row * pitch + step * FLOAT_LANES, inRow);
            LoadFloats(weights, gamma + step * FLOAT_LANES, inRow);
            Reg::Mul(weights, weights, scale, inRow);
            Reg::Mul(values, values, weights, inRow);
            StoreFloats(y + row * pitch + step * FLOAT_LANES, values, inRow);
        }
    }
}

template <typename T>
class WithRegisters {
  public:
    __aicore__ inline WithRegisters(TPipe&, const LocalTensor<T>& gamma, const RowNormTilingData& plan)
        : plan_(plan), gamma_(gamma) {}

    __aicore__ inline void Run(const LocalTensor<T>& y, const LocalTensor<T>& x, uint16_t rows) {
        const uint16_t steps = (plan_.columns + FLOAT_LANES - 1) / FLOAT_LANES;
        asc_vf_call<Normalise<T>>(Address(y), Address(x), Address(gamma_), rows, steps, plan_.columns, plan_.pitch,
                                  plan_.inverseColumns, plan_.epsilon);
    }

  private:
    __aicore__ static inline __ubuf__ T* Address(const LocalTensor<T>& tile) { return (__ubuf__ T*)tile.GetPhyAddr(); }

    const RowNormTilingData& plan_;
    LocalTensor<T> gamma_;
};

extern "C" __global__ __aicore__ void row_norm(GM_ADDR x, GM_ADDR gamma, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(RowNormTilingData);
    GET_TILING_DATA(plan, tiling);
    if (TILING_KEY_IS(0)) NormaliseTiles<DTYPE_X, WithRegisters>(x, gamma, y, plan);
}
