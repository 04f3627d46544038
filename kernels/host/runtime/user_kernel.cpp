// What surrounds each block of a user's kernel: its __BLOCK_LOCAL__ variables, and the handling of its signals.
// A crash prints its line before the process ends. An integer division by zero goes on, as it does on the chip.
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <sstream>

#include "../entry.h"
#include "block_locals.h"
#include "core.h"

namespace mhclab {
namespace {

constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
constexpr int kDeepestCall = 32;
constexpr size_t kSignalStackBytes = 128 << 10;
constexpr char kDataWasLeftOut[] =
    " (the sim left the data out, so pass an array for any argument that is used through a plain pointer)";

struct sigaction earlier_actions[NSIG];

std::string output_of(std::vector<std::string> command) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) return "";
    std::vector<char*> words;
    for (std::string& word : command) words.push_back(word.data());
    words.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    const bool started = !posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    std::string output;
    char part[1024];
    for (ssize_t count; (count = read(ends[0], part, sizeof part)) > 0;) output.append(part, count);
    close(ends[0]);
    if (started) waitpid(child, nullptr, 0);
    return output;
}

bool is_in_the_kernel(const void* instruction) {
    Dl_info kernel{}, found{};
    return dladdr(Core::current()->kernel_code, &kernel) && dladdr(instruction, &found) &&
           found.dli_fbase == kernel.dli_fbase;
}

struct Line {
    std::string file;
    int number = 0;  // if it is known
};

// The first line that is the user's own, of these instructions and of the calls that were inlined there.
// addr2line is installed with the linker.
Line first_own_line(const std::vector<const char*>& instructions) {
    Dl_info kernel{};
    if (!dladdr(Core::current()->kernel_code, &kernel)) return {};
    std::vector<std::string> command{"addr2line", "--inlines", "--exe", kernel.dli_fname};
    for (const char* instruction : instructions) {
        std::ostringstream offset;
        offset << std::hex << uintptr_t(instruction) - uintptr_t(kernel.dli_fbase);
        if (is_in_the_kernel(instruction)) command.push_back(offset.str());
    }
    if (command.size() == 4) return {};
    std::istringstream places(output_of(command));
    for (std::string place; std::getline(places, place);) {
        const size_t colon = place.rfind(':');
        const bool ours = place.find("kernels/host/") != place.npos || place.find("/include/c++/") != place.npos;
        if (const int number = std::atoi(place.c_str() + colon + 1); number && !ours && place[0] == '/') {
            return {place.substr(0, colon), number};
        }
    }
    return {};
}

// The callers are looked at only if they must be, since a stack that has overflowed may be beyond following.
Line line_of(const void* instruction) {
    if (Line own = first_own_line({static_cast<const char*>(instruction)}); own.number) return own;
    void* frames[kDeepestCall];
    std::vector<const char*> calls;
    for (int index = 0, count = backtrace(frames, kDeepestCall); index < count; ++index) {
        if (frames[index] != instruction) calls.push_back(static_cast<const char*>(frames[index]) - 1);
    }
    return first_own_line(calls);
}

#if defined(__x86_64__)
const void* instruction_in(const mcontext_t& state) { return reinterpret_cast<const void*>(state.gregs[REG_RIP]); }

// Ends a DIV or IDIV as Arm does, which never traps: the quotient is 0, and the remainder is the dividend.
bool finish_division(mcontext_t& state) {
    const auto* code = static_cast<const uint8_t*>(instruction_in(state));
    while (*code == 0x66 || *code == 0x67 || *code == 0x64 || (*code & 0xf0) == 0x40) ++code;  // prefixes
    const int opcode = *code++, operand = *code++, mode = operand >> 6;
    if ((opcode | 1) != 0xf7 || (operand >> 3 & 7) < 6) return false;
    const int base = mode != 3 && (operand & 7) == 4 ? *code++ & 7 : operand & 7;
    code += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;  // the displacement
    greg_t &low = state.gregs[REG_RAX], &high = state.gregs[REG_RDX];
    if (opcode == 0xf6) {
        low = (low & 0xff) << 8;
    } else {
        high = low, low = 0;
    }
    state.gregs[REG_RIP] = reinterpret_cast<greg_t>(code);
    return true;
}
#else
const void* instruction_in(const mcontext_t& state) { return reinterpret_cast<const void*>(state.pc); }
bool finish_division(mcontext_t&) { return false; }
#endif

const Line& remembered_line_of(const void* instruction) {
    static std::mutex mutex;
    static std::map<const void*, Line> lines;
    const std::lock_guard lock(mutex);
    const auto [entry, fresh] = lines.try_emplace(instruction);
    if (fresh) entry->second = line_of(instruction);
    return entry->second;
}

// These signals come from the instruction that is running, so the handler may call what that code could have called.
void on_signal(int number, siginfo_t* cause, void* context) {
    mcontext_t& state = static_cast<ucontext_t*>(context)->uc_mcontext;
    const Core* const core = Core::current();
    if (core && core->job->user_kernel) {
        const void* const instruction = instruction_in(state);
        const Line& line = remembered_line_of(instruction);
        if (number == SIGFPE && cause->si_code == FPE_INTDIV && is_in_the_kernel(instruction) &&
            finish_division(state)) {
            return warn({"an integer division", {line.file.c_str(), line.number}},
                        "the divisor is 0 or the quotient overflows, so the result is undefined");
        }
        const std::string block = name_of(core->identity, *core->job);
        const char* const hint = number == SIGSEGV && !core->job->moves_data ? kDataWasLeftOut : "";
        if (line.number)
            dprintf(STDERR_FILENO, "in %s%s, at %s:%d\n", block.c_str(), hint, line.file.c_str(), line.number);
    }
    sigaction(number, &earlier_actions[number], nullptr);
    raise(number);
}

// On a stack of their own, since the kernel's may have overflowed.
struct SignalHandlers {
    SignalHandlers() {
        static std::once_flag installed;
        std::call_once(installed, [] {
            struct sigaction action{};
            action.sa_sigaction = on_signal;
            action.sa_flags = SA_SIGINFO | SA_ONSTACK;
            for (const int number : kSignals) sigaction(number, &action, &earlier_actions[number]);
        });
        const stack_t own{stack.get(), 0, kSignalStackBytes};
        sigaltstack(&own, &earlier_stack);
    }
    ~SignalHandlers() { sigaltstack(&earlier_stack, nullptr); }

    std::unique_ptr<uint8_t[]> stack{new uint8_t[kSignalStackBytes]};
    stack_t earlier_stack{};
};

}  // namespace

UserKernel::UserKernel(const void* code, const void* block_local) {
    static thread_local const SignalHandlers handlers;
    Core::current()->kernel_code = code;
    BlockLocals::current() = block_local ? BlockLocals::reset_around(block_local) : BlockLocals{};
}

UserKernel::~UserKernel() { BlockLocals::current() = {}; }

}  // namespace mhclab
