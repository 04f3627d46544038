// A launch, as the runtime is asked to make it.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "../instructions.h"

namespace mhclab {

namespace timing {
struct Model;
}

class History;

struct KernelError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Ends a launch that moves no data, when the kernel's path or addresses may depend on that data.
struct DataNeeded : std::exception {};

struct Chip {
    int cube_cores, vector_cores;
    std::array<int64_t, kMemories> capacity;  // physical bytes of each Memory
    int64_t l2_bytes;
    double clock_mhz;
    const Architecture* architecture = &kAtlasA2;
};

// An argument in global memory.
struct Buffer {
    uintptr_t start;
    int64_t bytes;
    int position;  // among the kernel's parameters
    bool writable;
    bool real;                    // false for a placeholder: its addresses are made up, and nothing is behind them
    int64_t chip_address;         // where the model takes it to be, so that times do not depend on the host's allocator
    bool scratch = false;         // a workspace, which starts undefined and may be given undefined bytes
    uint8_t* own_tags = nullptr;  // of a system workspace, which is no argument
};

// The warnings of a launch, by file, line and format.
struct Warnings {
    std::mutex mutex;
    std::map<std::tuple<std::string_view, int, const char*>, std::string> messages;
};

struct Job {
    std::function<void()> kernel;
    int64_t blocks;
    int cubes, vectors;  // cores in each block
    Chip chip;
    std::vector<Buffer> buffers;
    bool moves_data = true;
    bool data_on_demand = false;  // the caller can supply the data, so DataNeeded may be thrown
    bool user_kernel = false;     // a user's kernel, which may touch memory by itself or wait in a loop
    bool auto_sync = true;        // the vendor's compiler orders the vector pipe and the scalar unit
    std::string single_kind{};    // the mark, if the kernel is only for vector cores or only for cube cores
    bool of_project = false;      // it may store a whole last block, since CANN pads tensors, and keep a tensor
    bool prints = false;
    Warnings* warnings = nullptr;
    History* history = nullptr;      // set by `run_checked`
    timing::Model* model = nullptr;  // on the sim
    int threads = 1;
    std::function<void()> poll{};  // called now and then on the calling thread; it may throw, to end the launch

    bool shares_memories() const { return cubes && vectors && chip.architecture->ub_to_l1; }  // within a block
};

// Throws KernelError if the kernel breaks a rule.
void run(const Job&);

// Also follows the order of all accesses, and which bytes were never written. It runs on one thread.
void run_checked(Job);

}  // namespace mhclab
