// MHCLAB_EXPORT(kernel) describes a __global__ function's parameters, so that Python can check and pass them.
#pragma once

#include <utility>

#include "instructions.h"

namespace mhclab {

struct Parameter {
    bool pointer;
    Type type;  // Other for a struct that is passed by value
    int bytes;
};

struct Entry {
    void (*call)(const void* const* values);
    const Parameter* parameters;
    int count;
};

template <auto kernel, class Signature = decltype(kernel)>
struct Exported;

template <auto kernel, class... Ts>
struct Exported<kernel, void (*)(Ts...)> {
    template <size_t... positions>
    static void unpack([[maybe_unused]] const void* const* values, std::index_sequence<positions...>) {
        kernel(*static_cast<const Ts*>(values[positions])...);
    }
    static void call(const void* const* values) { unpack(values, std::index_sequence_for<Ts...>{}); }
    static constexpr Parameter parameters[] = {{std::is_pointer_v<Ts>, type_of<Ts>(), sizeof(Ts)}..., {}};
    static constexpr Entry entry = {call, parameters, sizeof...(Ts)};
};

}  // namespace mhclab

#define MHCLAB_EXPORT_AS(name, ...)                                                               \
    extern "C" __attribute__((visibility("default"))) const ::mhclab::Entry mhclab_entry_##name = \
        ::mhclab::Exported<&__VA_ARGS__>::entry;
#define MHCLAB_EXPORT(kernel) MHCLAB_EXPORT_AS(kernel, kernel)
