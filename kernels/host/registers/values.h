// What the registers of a vector function hold, as the runtime sees it. Kernels reinterpret registers by reference, so
// nothing here depends on the type of the elements.
#pragma once

#include "../instructions.h"

namespace mhclab {

constexpr int kRegisterBytes = 256, kRegisterBlocks = kRegisterBytes / kBlockBytes;

// Where a value comes from. The instructions of a vector function are numbered from 1.
struct Provenance {
    uint32_t instruction = 0;  // that wrote it; 0 if none has
    uint32_t newest_load = 0;  // of the loads that it was computed from
    uint64_t loads = 0;        // under the checks only: bit n is set if instruction `newest_load - n` is one of those

    void add_loads_of(const Provenance& other) {
        const uint32_t newest = newest_load > other.newest_load ? newest_load : other.newest_load;
        loads = loads_back_from(newest) | other.loads_back_from(newest);
        newest_load = newest;
    }
    // A load that is too old for `loads` counts as one of them.
    bool follows_load(uint32_t load) const {
        return load <= newest_load && (newest_load - load >= 64 || loads >> (newest_load - load) & 1);
    }

  private:
    uint64_t loads_back_from(uint32_t newest) const {
        return newest - newest_load < 64 ? loads << (newest - newest_load) : 0;
    }
};

// Tells apart the variables that take turns at one place of the stack. Assigning a register leaves it as it is.
struct DeclaredAt {
    DeclaredAt() = default;
    DeclaredAt(const DeclaredAt&) = default;
    DeclaredAt& operator=(const DeclaredAt&) { return *this; }
    int line = 0;
};

// Which variable an access goes through.
struct Variable {
    const void* address = nullptr;
    int line = 0;
    bool operator==(const Variable& other) const { return address == other.address && line == other.line; }
};

struct alignas(32) Register {
    Register() {}  // the runtime fills one that is read before it is written
    uint8_t bytes[kRegisterBytes];
    uint8_t tags[kRegisterBytes];  // under the checks only: one for each byte, and 0 if that is defined
    Provenance from;
    DeclaredAt declared;

    Variable variable() const { return {this, declared.line}; }
};

// A mask: one bit for each byte of a register. An element obeys the bit of its lowest byte.
struct Predicate {
    static constexpr int kWords = kRegisterBytes / 64;

    bool on(int byte) const { return bits[byte / 64] >> byte % 64 & 1; }
    uint8_t tag_of(int byte) const { return undefined[byte / 64] >> byte % 64 & 1 ? tag : 0; }

    Predicate() {}
    uint64_t bits[kWords];
    uint64_t undefined[kWords];  // under the checks only, like `tag`: the bits that come from undefined bytes
    uint8_t tag;                 // of those bytes; 0 if there are none
    Provenance from;
};

// In each word of a mask, the bits that elements of this size obey.
inline constexpr uint64_t kBitsOfLanes[] = {0xffffffffffffffff, 0x5555555555555555, 0x1111111111111111,
                                            0x0101010101010101};
constexpr uint64_t lane_bits(int item_bytes) { return kBitsOfLanes[__builtin_ctz(item_bytes)]; }

// The part of a block that an unaligned load has read ahead, or that an unaligned store holds back.
struct UnalignedBlock {
    UnalignedBlock() {}
    uint8_t bytes[kBlockBytes], tags[kBlockBytes];
    int32_t address = -1;  // in UB: of the block that was read, or of the first byte that is held back
    int32_t held_bytes = 0;
    const void* pointer = nullptr;  // the target of the last store
    Variable through;               // and its source
    Provenance from;
};

struct AddressOffset {
    int32_t bytes = 0;
    int32_t step = 0;  // of the innermost loop
};

// An instruction, as the timer prices it. The names are literals, in the vendor's new spelling.
struct RegisterOperation {
    const char* name;                // "Add", "LoadAlign"
    Type type = Type::Other;         // of the result's elements, or of those that are stored
    Type source_type = Type::Other;  // where that differs, as in a cast
    const char* form = "";           // a distribution, a reduction or an algorithm: "UNPACK_B16", "SUM"
};

// False on the cube core of a mixed kernel, which skips the function. One inside another is part of the outer one.
// With line 0, it takes the place of the first function or instruction inside it.
bool begin_vector_function(const Site&);
void end_vector_function();
void note_own_lines(const Site& first, int last_line);

class VectorFunction {
  public:
    explicit VectorFunction(Site site = Site::here()) : skipped(!begin_vector_function(site)), site(site) {}
    VectorFunction(const VectorFunction&) = delete;
    ~VectorFunction() {
        if (!skipped) end_vector_function();
    }
    void ends_at(int line) const { note_own_lines(site, line); }

    const bool skipped;
    const Site site;
};

}  // namespace mhclab
