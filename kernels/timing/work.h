// What the runtime tells the timing model about each instruction. These say what is done, and nothing of what it costs.
#pragma once

#include "../host/instructions.h"
#include "l2_cache.h"

namespace mhclab::timing {

// What a call asks of the scalar unit, which issues it. Element is GetValue or SetValue, and Setup allocates buffers.
enum class CallKind : uint8_t { Vector, Copy, Cube, Flag, Barrier, Queue, Setup, Element, Register };
constexpr int kCallKinds = int(CallKind::Register) + 1;

// On pipe V. An operand that the instruction does not have is of Type::Other.
struct VectorWork {
    Op op;
    int64_t repeats;   // of 256 bytes of the widest operand
    int64_t elements;  // of all repeats, before any mask; for the sorts, records
    Operand target, first = {}, second = {};
    bool count_form = false;    // the call sets the mask, and resets it afterwards
    bool scalar_waits = false;  // the scalar unit reads a result of it at once
    int passes = 1;             // the call is this many instructions, each of which waits for the last
};

// Between global memory and a core. The rows are as the kernel stated them, also where they touch.
struct CopyWork {
    Pipe pipe;
    Local local;
    int64_t local_pitch;
    Transfer global;
    bool whole_blocks = true;  // false for DataCopyPad
    bool atomic = false;
    bool unit_flag = false;  // on pipe FIX
};

// Within a cube core, or between it and the UB of its vector cores. A fill has no source.
struct LocalWork {
    Pipe pipe;
    Memory source, target;
    int64_t rows, row_bytes;
    int targets = 1;         // a copy out of L0C may be divided between the UBs of both vector cores
    bool unit_flag = false;  // on pipe FIX
};

struct CubeWork {
    Product product;
    int64_t fractal_products;  // pairs of a fractal of A and one of B
};

// The scalar unit reads or writes one element of UB, or a few bytes of global memory. If the element is only
// `exposed`, as by tensor(i), the kernel's own code goes on to read or write it, and is counted then.
struct ScalarLocalWork {
    Local at;
    int bytes;
    bool write, exposed;
};
struct ScalarGlobalWork {
    Transfer global;
    bool exposed;
};

}  // namespace mhclab::timing
