// The fixpipe, which takes sums out of L0C. Every form of Fixpipe, and the Matmul object, comes down to one of these.
#pragma once

#include "instructions.h"

// The vendor's modes of conversion. Those that start with V take a scale for each column.
// clang-format off
enum QuantMode_t : uint8_t {
    NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8,
    // Of the Ascend 950.
    QF322F16_PRE, VQF322F16_PRE, QF322BF16_PRE, VQF322BF16_PRE, QF322F32_PRE, VQF322F32_PRE, QS322BF16_PRE, VQS322BF16_PRE,
    QF322FP8_PRE, VQF322FP8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE, QF322HIF8_PRE_HYBRID, VQF322HIF8_PRE_HYBRID,
};
// clang-format on

namespace mhclab {

// From DEQF16 on, each mode with one scale is followed by its form with a scale for each column.
constexpr bool takes_scale(QuantMode_t mode) { return mode >= DEQF16; }
constexpr bool scales_by_column(QuantMode_t mode) { return takes_scale(mode) && (mode - DEQF16) % 2; }
constexpr QuantMode_t with_column_scales(QuantMode_t mode) { return QuantMode_t(mode + 1); }

// The mode that turns sums into this type with one scale, or NoQuant if there is none.
QuantMode_t scaling_mode(Type sums, Type target);

enum class FixpipeLayout : uint8_t { NZ, RowMajor, ColumnMajor };

// How a copy to UB is divided between the block's two vector cores.
enum class UbSplit : uint8_t { None, Rows, Columns };

// Strides in L0C count rows of 16 sums, and those of the target count elements.
struct FixpipeCopy {
    FixpipeLayout layout;
    Type type, sum_type;
    int64_t rows, cols;
    int64_t source_stride;  // between columns of fractals
    int64_t target_stride;  // between rows, columns, or columns of fractals
    QuantMode_t mode = NoQuant;
    uint64_t scale = 0;
    Local scales{};
    bool relu = false, split_channels = false;
    int unit_flag = 0;
    int64_t matrices = 1, source_matrix_stride = 0, target_matrix_stride = 0;  // NZ takes one matrix
    int64_t source_row_stride = 1;                                             // for column-major only
    UbSplit split = UbSplit::None;
    int vector_core = 0;  // which gets all of it, without a split
};

void copy_from_l0c(const Call&, const Global& target, const Local& source, const FixpipeCopy&);
void copy_from_l0c(const Call&, const Local& target, const Local& source, const FixpipeCopy&);

void reset_unit_flags();

}  // namespace mhclab
