// For tests only: what the stand-in compiler turns kernel<<<blocks, nullptr, stream>>>(...) into.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

namespace stand_in {

struct Kernel {
    const char* name;
    int arch;
    bool registered;
    int cubes, vectors;  // in a block
    uint32_t blocks;
    void* stream;
    int64_t last_integer;  // among its arguments: the amount of work, for the timer's own kernels
    std::function<void()> body;
};

void enqueue(Kernel);

// Notes that a file has a Cast whose operands overlap in a way that the vendor's documents do not allow.
void note_overlap(const char* file, const char* kind);

template <class... Parameters>
auto launch(const char* name, int arch, bool registered, int cubes, int vectors, void (*function)(Parameters...),
            uint32_t blocks, std::nullptr_t, void* stream) {
    return [=](Parameters... arguments) {
        int64_t last_integer = 0;
        [[maybe_unused]] const auto note = [&](const auto& argument) {
            if constexpr (std::is_integral_v<std::decay_t<decltype(argument)>>) last_integer = argument;
        };
        (note(arguments), ...);
        enqueue(
            {name, arch, registered, cubes, vectors, blocks, stream, last_integer, [=] { function(arguments...); }});
    };
}

}  // namespace stand_in
