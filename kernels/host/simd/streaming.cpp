// Stores that go straight to memory, which spares reading each line before it is overwritten.
#include "lanes.h"

namespace mhclab::simd::MHCLAB_ISA {

#ifdef __AVX2__
void copy_past_cache(uint8_t* target, const uint8_t* source, int64_t bytes, Carry& carry, bool last) {
    constexpr int64_t kLine = sizeof carry.line;
    const auto stream = [](uint8_t* to, const uint8_t* from) {
        _mm256_stream_si256(reinterpret_cast<__m256i*>(to), read<__m256i>(from));
        _mm256_stream_si256(reinterpret_cast<__m256i*>(to + 32), read<__m256i>(from + 32));
    };
    if (int64_t head = -reinterpret_cast<uintptr_t>(target) % kLine) {
        if (head > bytes) head = bytes;
        __builtin_memcpy(carry.bytes ? carry.line + carry.bytes : target, source, head);
        if (carry.bytes) carry.bytes += head;
        target += head, source += head, bytes -= head;
        if (carry.bytes == kLine) stream(target - kLine, carry.line), carry.bytes = 0;
    }
    for (; bytes >= kLine; target += kLine, source += kLine, bytes -= kLine) stream(target, source);
    if (bytes) __builtin_memcpy(carry.line, source, carry.bytes = bytes);
    if (last) __builtin_memcpy(target + bytes - carry.bytes, carry.line, carry.bytes);
}
#else
// Arm cores notice a run of whole lines by themselves.
void copy_past_cache(uint8_t* target, const uint8_t* source, int64_t bytes, Carry&, bool) {
    __builtin_memcpy(target, source, bytes);
}
#endif

}  // namespace mhclab::simd::MHCLAB_ISA
