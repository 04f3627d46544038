// The less common ways to fill a cube core's memories, beside those of instructions.h.
#pragma once

#include "settings.h"

namespace mhclab {

// Squares of one, two or four fractals are transposed. The pitches are between squares, and between a square's parts.
struct Squares {
    Type type;
    int64_t count, source_pitch, target_pitch, target_part_pitch;
    int64_t source_part_pitch = kFractalBytes;
};
constexpr int fractals_in_square(Type type) { return type == Type::I4 ? 4 : size_of(type) == 2 ? 1 : 2; }
void load_squares(const Call&, const Local& target, const Local& source, const Squares&);

// A rectangle of fractals in NZ, which keeps that layout, transposed or not. The pitches are between its columns.
struct Rectangle {
    int item_bytes;
    int64_t down, across, source_pitch, target_pitch;
    bool transpose;
};
void load_rectangle(const Call&, const Local& target, const Local& source, const Rectangle&);

// As `copy_nd2nz`, from a source that holds the matrix column by column, `source_pitch` apart.
void copy_dn2nz(const Call&, const Local& target, const Global& source, const Nd2Nz&);

// From a vector core's UB to its cube core's L1, or from there to the UB of the vector core that is named.
void copy_between_cores(const Call&, const Local& target, const Local& source, const Bursts&, int vector_core = 0);

// A part of the matrix whose rows are a feature map's windows. L0B always takes it transposed.
struct Img2Col {
    Type type;
    int channels, first_row, rows, first_col, cols;
    int filter_height, filter_width, stride_down, stride_across, dilation_down, dilation_across;
    bool transpose, second_fmatrix;
    bool to_nz;  // on the Ascend 950, where a register gives the distance between the target's columns of fractals
};
void load_img2col(const Call&, const Local& target, const Local& source, const Img2Col&);

void load_sparse_indices(const Call&, const Local& target, const Local& indices, int fractals);

// From L1 to the bias table, or to the fixpipe's buffer. The table widens 16-bit floats, whose type is then given.
void load_table(const Call&, const Local& target, const Local& source, const Bursts&, Type widened = Type::Other);

void fill_fractals(const Call&, const Local& target, const Bursts&, uint64_t value);

}  // namespace mhclab
