// For Atlas A2: each step is a basic call, from UB to UB.
#include "row_norm_tiles.h"

template <typename T>
class WithBasicCalls {
  public:
    __aicore__ inline WithBasicCalls(TPipe& pipe, const LocalTensor<T>& gamma, const RowNormTilingData& plan)
        : plan_(plan) {
        gamma_ = Floats(pipe, gammaBuffer_, plan.pitch);
        values_ = Floats(pipe, valuesBuffer_, plan.rowsPerTile * plan.pitch);
        squares_ = Floats(pipe, squaresBuffer_, plan.rowsPerTile * plan.pitch);
        sums_ = Floats(pipe, sumsBuffer_, plan.rowsPerTile * FLOATS_IN_BLOCK);
        scratch_ = Floats(pipe, scratchBuffer_, SCRATCH_FLOATS);
        Convert(gamma_, gamma, plan.columns);
    }

    __aicore__ inline void Run(const LocalTensor<T>& y, const LocalTensor<T>& x, uint16_t rows) {
        const uint32_t pitch = plan_.pitch, columns = plan_.columns;
        Convert(values_, x, rows * pitch);
        Mul(squares_, values_, values_, rows * pitch);
        for (uint16_t row = 0; row < rows; ++row)
            ReduceSum(sums_[row * FLOATS_IN_BLOCK], squares_[row * pitch], scratch_, columns);
        for (uint16_t row = 0; row < rows; ++row) {
            const float meanSquare = sums_.GetValue(row * FLOATS_IN_BLOCK) * plan_.inverseColumns;
            Muls(squares_[row * pitch], gamma_, 1.0f / sqrt(meanSquare + plan_.epsilon), columns);
        }
        Mul(values_, values_, squares_, rows * pitch);
        Convert(y, values_, rows * pitch);
    }

  private:
    static constexpr uint32_t FLOATS_IN_BLOCK = 32 / sizeof(float), SCRATCH_FLOATS = 1024 / sizeof(float);
    using Buffer = TBuf<TPosition::VECCALC>;

    __aicore__ static inline LocalTensor<float> Floats(TPipe& pipe, Buffer& buffer, uint32_t count) {
        pipe.InitBuffer(buffer, count * sizeof(float));
        return buffer.Get<float>();
    }

    template <typename To, typename From>
    __aicore__ static inline void Convert(const LocalTensor<To>& to, const LocalTensor<From>& from, uint32_t count) {
        if constexpr (sizeof(To) == sizeof(From))
            Adds(to, from, 0.0f, count);
        else
            Cast(to, from, sizeof(To) > sizeof(From) ? RoundMode::CAST_NONE : RoundMode::CAST_RINT, count);
    }

    const RowNormTilingData& plan_;
    Buffer gammaBuffer_, valuesBuffer_, squaresBuffer_, sumsBuffer_, scratchBuffer_;
    LocalTensor<float> gamma_, values_, squares_, sums_, scratch_;
};

extern "C" __global__ __aicore__ void row_norm(GM_ADDR x, GM_ADDR gamma, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(RowNormTilingData);
    GET_TILING_DATA(plan, tiling);
    if (TILING_KEY_IS(0)) NormaliseTiles<DTYPE_X, WithBasicCalls>(x, gamma, y, plan);
}
