// The way of one input of a matmul: from global memory into L1 in tiles, and from there into L0 in base blocks.
#pragma once

#include "../../messages.h"
#include "problem.h"

namespace mhclab::matmul {

constexpr int64_t kSide = 16;  // of a fractal

// The marks by which the pipes wait for each other. Those of the inputs' slots in L1 follow.
enum Mark { kPassing, kBiasInL1, kBiasInTable, kScalesInL1, kSums, kFirstSlot = kSums + 2 };

// `to` goes on when `from` has finished all that came before.
inline void order_pipes(Pipe from, Pipe to) {
    mark_pipe(from, kPassing);
    wait_for_mark(to, kPassing);
}

// Copies `count` elements into L1, and reads no more than those.
void copy_row(const Call&, const Local& target, const Global& source, int64_t count, Type);

// "Outer" is the axis that is not k: m for A, and n for B.
class Input {
  public:
    // Divides its part of L1 into slots, as the tiling says.
    void lay_out(const Description&, const Problem&, bool left, bool transposed);
    int64_t l1_bytes() const { return slots * slot_bytes; }
    int64_t l0_bytes() const;

    // `index` is the matrix's place in a batch.
    void start(const Call&, const Description&, const Problem&, const Local& first_slot, int64_t index,
               int64_t batch_stride);
    void forget_tiles();

    // Brings the tile that holds this base block into L1, unless it is there.
    void fetch(const Call&, int64_t block, int64_t step);
    // Loads the base block that was fetched last.
    void load(const Call&, const Local& l0, int64_t block, int64_t step);
    // Lets the next copy overwrite its tile, if that was the tile's last base block.
    void release(int64_t step, bool last_of_iteration) const;

    bool k_padded_to_16() const { return type == Type::F32 && !k_inner && !to_nz; }

  private:
    static constexpr int kMostSlots = 128;

    int64_t lanes() const { return kBlockBytes * 8 / bits_of(type); }  // elements in a block
    int64_t bytes(int64_t elements) const { return elements * bits_of(type) / 8; }
    int64_t row_unit() const { return k_inner || lanes() < kSide ? kSide : lanes(); }
    int64_t nz_bytes(int64_t outer_size, int64_t depth) const;
    int mark_of(int slot) const { return kFirstSlot + 2 * slot + left; }

    void locate(const Description&, const Problem&, int64_t index, int64_t batch_stride);
    int choose_slot(int64_t tile, int64_t k_tile);
    void copy_tile(const Call&, int64_t outer_size, int64_t depth) const;
    void copy_sparse_index(const Call&, int64_t outer_size, int64_t depth) const;
    void load_rectangle(const Call&, const Local& l0, const Local& l1, int64_t outer_size, int64_t depth) const;
    void load_fractals(const Call&, const Local& l0, const Local& l1, int64_t outer_size, int64_t depth) const;
    void load_squares(const Call&, const Local& l0, const Local& l1, int64_t outer_size, int64_t depth) const;
    void load_floats(const Call&, const Local& l0, const Local& l1, int64_t outer_size, int64_t depth) const;

    bool left = false, k_inner = false, nz = false, sparse = false;
    bool to_nz = false;  // L0 holds the block as NZ, with k across
    Type type = Type::Other;
    int64_t base = 0, base_k = 0;
    int64_t tile_blocks = 1, tile_steps = 1;  // the base blocks of one copy, along the outer axis and along k
    int64_t group_tiles = 1;                  // how many tiles along the outer axis the iteration returns to
    int64_t slots = 0, slot_bytes = 0;

    Place source;
    Global sparse_index;
    int64_t outer = 0, k = 0, org_outer = 0;
    int64_t source_pitch = 0;  // ND: the elements of a row. NZ: the rows of a column of blocks
    CopyIn callback = nullptr;
    uint64_t user_info = 0, user_data = 0;

    Local first_slot;
    int32_t held[kMostSlots];  // the number of each slot's tile, or -1
    int next_slot = 0;

    struct Tile {
        Local at;
        int64_t pitch, outer_start, k_start;
        int slot;
    } tile{};
};

}  // namespace mhclab::matmul
