// The runtime's side of the loads, stores and mask calls. Offsets and counts are in bytes.
#pragma once

#include "values.h"

namespace mhclab {

// How the bytes of UB are laid out in one or two registers.
struct Distribution {
    // clang-format off
    enum Kind : uint8_t {
        Normal, Broadcast, Upsample, Downsample, Unpack, Unpack4, Block, ElementsToBlocks, Deinterleave,
        FirstElement, Pack, Pack4, Interleave, Unsupported,
    };
    // clang-format on
    const char* name;
    Kind kind;
    uint8_t item_bytes;  // of the elements that move; for Pack and Pack4, before they are packed
};

// The registers of one RegTensor. A pair holds the low and the high halves of its elements.
struct RegisterOperand {
    Register* first;
    Register* second;
    Type type;
    uint8_t item_bytes;
};

// ---- Aligned access

void load_register(const Call&, Register& first, Register* second, const void* source, const Distribution&, Type);
void store_register(const Call&, void* target, Register& first, Register* second, Predicate&, const Distribution&,
                    Type);
void load_blocks(const Call&, const RegisterOperand&, const void* source, int16_t block_stride, Predicate&);
void store_blocks(const Call&, void* target, const RegisterOperand&, int16_t block_stride, Predicate&);

// ---- Unaligned access

void prepare_unaligned_load(const Call&, UnalignedBlock&, const void* source);
// `step` is how far on the next load will start.
void load_unaligned(const Call&, const RegisterOperand&, UnalignedBlock&, const void* source, int64_t step);
void store_unaligned(const Call&, void* target, const RegisterOperand&, UnalignedBlock&, int64_t bytes);
void store_unaligned(const Call&, void* target, Predicate&, int item_bytes, UnalignedBlock&);
// Stores what the last Squeeze kept, at the offset in the AR register. Adds to that register if `advance`.
void store_squeezed(const Call&, void* base, const RegisterOperand&, UnalignedBlock&, bool advance);
// `end` is where the stores have ended, if the call states that.
void finish_unaligned_store(const Call&, UnalignedBlock&, const void* const* end);
int64_t read_ar_register(const Call&);
void clear_ar_register(const Call&);

// ---- Access by index

void gather(const Call&, const RegisterOperand&, const void* base, int source_bytes, const RegisterOperand& index,
            Predicate&);
void gather_blocks(const Call&, const RegisterOperand&, const void* base, Register& offsets, Predicate&);
void scatter(const Call&, void* base, const RegisterOperand&, const RegisterOperand& index, Predicate&);

void dump_register(const Call&, uint32_t label, const RegisterOperand&, uint32_t count);

// ---- Masks

enum class MaskLogic : uint8_t { Move, Not, And, Or, Xor, Select };

// Turns on every `step`th of the first `count` elements.
void make_mask(const Call&, Predicate&, int item_bytes, uint32_t count, int step = 1);
void combine_masks(const Call&, MaskLogic, Predicate& target, Predicate& first, Predicate* second, Predicate* mask);
void pack_mask(const Call&, Predicate& target, Predicate& source, bool high);
void unpack_mask(const Call&, Predicate& target, Predicate& source, bool high);
void interleave_masks(const Call&, Predicate& low, Predicate& high, Predicate& even, Predicate& odd, int item_bytes);
void deinterleave_masks(const Call&, Predicate& even, Predicate& odd, Predicate& low, Predicate& high, int item_bytes);
void mask_from_register(const Call&, Predicate&, Register&, int item_bytes, int part);
void mask_from_vector_mask(const Call&, Predicate&, int item_bytes);
// `memory_bytes` is 32 for a bit to each bit, 16 for a bit to every two, and 64 for two bits to each.
void load_mask(const Call&, Predicate&, const void* source, int memory_bytes);
void store_mask(const Call&, void* target, Predicate&, int memory_bytes);

// ---- Barriers

struct MemoryBarrier {
    const char* name;
    bool store_to_load, load_to_store, store_to_store;
};
void local_memory_barrier(const Call&, const MemoryBarrier&);

}  // namespace mhclab
