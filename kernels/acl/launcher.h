// How arguments reach a generated <<<>>> launcher, which gives each the type of the kernel's parameter.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

// A pointer fills `address`, and a number both of the others. A struct is `integer` bytes at `address` on the host.
struct MhclabWord {
    void* address;
    int64_t integer;
    double real;
};

using MhclabLauncher = void (*)(uint32_t blocks, void* stream, const MhclabWord* words);

// The stubs of CANN 8.0 to 8.3 take a struct by its address, and later compilers by value.
template <typename T>
class MhclabStruct {
  public:
    explicit MhclabStruct(const MhclabWord& word) {
        const size_t given = static_cast<size_t>(word.integer);
        std::memcpy(static_cast<void*>(&value_), word.address, given < sizeof(T) ? given : sizeof(T));
    }
    operator T&() { return value_; }
    operator T*() { return &value_; }

  private:
    T value_{};
};

template <typename T>
auto mhclab_argument(const MhclabWord& word) {
    if constexpr (std::is_pointer<T>::value) {
        return (T)word.address;
    } else if constexpr (std::is_integral<T>::value || std::is_enum<T>::value) {
        return static_cast<T>(word.integer);
    } else if constexpr (std::is_constructible<T, float>::value) {
        return static_cast<T>(word.real);
    } else {
        return MhclabStruct<T>(word);
    }
}
