#include "random_950.h"

#include "fused.h"

namespace mhclab::library {
namespace {

using Words = std::array<uint32_t, 4>;

// Philox4x32, of Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011).
Words words_at(const Philox& p, uint64_t position) {
    Words words;
    for (int word = 0; word < 4; ++word, position >>= 32) words[word] = position += p.counter[word];
    uint32_t key[] = {p.key[0], p.key[1]};
    for (int round = 0; round < p.rounds; ++round, key[0] += 0x9e3779b9, key[1] += 0xbb67ae85) {
        const uint64_t low = uint64_t(0xd2511f53) * words[0], high = uint64_t(0xcd9e8d57) * words[2];
        words = {uint32_t(high >> 32) ^ words[1] ^ key[0], uint32_t(high), uint32_t(low >> 32) ^ words[3] ^ key[1],
                 uint32_t(low)};
    }
    return words;
}

}  // namespace

void philox(const Call& call, const Tensor& target, const Philox& p) {
    if (p.rows > 1 && (p.columns % 4 || p.stride % 4 || p.stride < p.columns))
        fail(call, "column and stride must be multiples of 4, and stride at least column");
    const int64_t count = p.rows * p.columns;
    Fused step(call);
    const Elements results = step.write(target, count);
    if (!step.time(count, 2 * p.rounds + 4)) return;
    Words words{};
    for (int64_t index = 0; index < count; ++index) {
        const int64_t position = index / p.columns * p.stride + index % p.columns;
        if (position % 4 == 0) words = words_at(p, position / 4);
        const uint32_t bits = words[position % 4];
        results.set(index, {target.type == Type::F32 ? (bits & 0x7fffff) * 0x1p-23 : wrapped(bits, target.type)});
    }
}

}  // namespace mhclab::library
