// Runs a short program over many elements, with 64 of them in registers from its first step to its last.
#include "lanes.h"

namespace mhclab::simd::MHCLAB_ISA {
namespace {

constexpr int kRegisters = kStepElements / kLanes;
constexpr int kAheadBytes = 1536;  // how far ahead of a load its lines are asked for

// Straight to memory, which spares reading each line before it is overwritten. Arm cores do that by themselves.
inline void stream(uint8_t* to, Words words) {
#ifdef __AVX2__
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to), __m256i(words));
#else
    write(to, words);
#endif
}

template <class Each>
[[gnu::always_inline]] inline void for_registers(Each each, int stride = 1) {
#pragma GCC unroll 8
    for (int index = 0; index < kRegisters; index += stride) each(index);
}

template <class T>
[[gnu::always_inline]] inline void ask_ahead(const uint8_t* from) {
    for_registers([&](int i) { __builtin_prefetch(from + kAheadBytes + i * kLanes * sizeof(T)); }, 8 / sizeof(T));
}

template <class T>
[[gnu::always_inline]] inline void load_all(Reals (&values)[kRegisters], const uint8_t* from) {
    ask_ahead<T>(from);
    for_registers([&](int i) { values[i] = load<T>(from + i * kLanes * sizeof(T)); });
}

// Sixteen values, rounded to a 16-bit type.
template <class T>
inline Words narrowed(Reals first, Reals second) {
#ifdef __AVX2__
    if constexpr (one_of<T, half>) {
        const __m128i low = _mm256_cvtps_ph(__m256(first), _MM_FROUND_TO_NEAREST_INT);
        return Words(_mm256_set_m128i(_mm256_cvtps_ph(__m256(second), _MM_FROUND_TO_NEAREST_INT), low));
    } else if (const int nans = _mm256_movemask_ps(_mm256_cmp_ps(__m256(first), __m256(second), _CMP_UNORD_Q));
               __builtin_expect(!nans, true)) {
        const auto rounded = [](Words bits) { return __m256i(rounded_to_brain(bits)); };
        return Words(
            _mm256_permute4x64_epi64(_mm256_packus_epi32(rounded(Words(first)), rounded(Words(second))), 0xd8));
    }
#endif
    uint8_t both[sizeof(Words)];
    store<T>(both, first);
    store<T>(both + sizeof both / 2, second);
    return read<Words>(both);
}

template <class T, bool past_cache>
[[gnu::always_inline]] inline void store_all(const Reals (&values)[kRegisters], uint8_t* to) {
    for_registers(
        [&](int i) {
            Words words = Words(values[i]);
            if constexpr (sizeof(T) == 2) words = narrowed<T>(values[i], values[i + 1]);
            past_cache ? stream(to + i * kLanes * sizeof(T), words) : write(to + i * kLanes * sizeof(T), words);
        },
        4 / sizeof(T));
}

// Sixteen bfloat16, as the two halves of each word, which needs no shuffling. Unless the factor is NaN, a product that
// is NaN has no bits in its lower half, so rounding leaves it as it is.
inline Words scaled_brains(Words pairs, float factor) {
    const Words first = Words(Reals(pairs << 16) * factor), second = Words(Reals(pairs & 0xffff0000) * factor);
#ifdef __AVX2__
    const __m256i kept = _mm256_blend_epi16(__m256i(first >> 16), __m256i(second), 0xaa);
    const __m256i cut = _mm256_blend_epi16(__m256i(first), __m256i(second << 16), 0xaa);
    const __m256i even = _mm256_andnot_si256(kept, _mm256_set1_epi16(1));  // then a tie must not reach the top bit
    return Words(_mm256_add_epi16(kept, _mm256_srli_epi16(_mm256_subs_epu16(cut, even), 15)));
#else
    return rounded_to_brain(first) | rounded_to_brain(second) << 16;
#endif
}

// Load, scale, store is the commonest program, and so short that choosing each step would take half of its time.
template <class T>
bool ran_as_scaling(const Step* steps, size_t count, int64_t elements, Step::Code load, Step::Code store) {
    const bool copies = steps[0].code == Step::Copy;
    const Step* const rest = steps + copies;
    if (count != 3u + copies || rest[0].code != load || rest[1].code != Step::Muls || rest[2].code != store)
        return false;
    const float factor = rest[1].scalar.real;
    if (factor != factor) return false;
    const uint8_t* from = rest[0].at;
    uint8_t *to = rest[2].at, *kept = steps[0].at;
    for (int64_t done = 0; done < elements; done += kStepElements) {
        const int64_t offset = done * sizeof(T);
        if (copies) {
            for_registers(
                [&](int i) {
                    const int64_t at = offset + i * kLanes * sizeof(T);
                    write(kept + at, read<Words>(from + at));
                },
                4 / sizeof(T));
        }
        if constexpr (one_of<T, bfloat16_t>) {
            ask_ahead<T>(from + offset);
            for_registers(
                [&](int i) {
                    const int64_t at = offset + i * kLanes * sizeof(T);
                    stream(to + at, scaled_brains(read<Words>(from + at), factor));
                },
                2);
        } else {
            Reals values[kRegisters];
            load_all<T>(values, from + offset);
            for_registers([&](int i) { values[i] *= factor; });
            store_all<T, true>(values, to + offset);
        }
    }
    return true;
}

}  // namespace

void run_steps(const Step* steps, size_t count, int64_t elements) {
    if (!count || ran_as_scaling<float>(steps, count, elements, Step::Load, Step::Stream) ||
        ran_as_scaling<half>(steps, count, elements, Step::LoadHalf, Step::StreamHalf) ||
        ran_as_scaling<bfloat16_t>(steps, count, elements, Step::LoadBrain, Step::StreamBrain)) {
        return;
    }
    Reals v[kRegisters] = {};
    for (int64_t done = 0; done < elements; done += kStepElements) {
        for (const Step* step = steps; step != steps + count; ++step) {
            const int64_t offset = done * step->item_bytes;
            uint8_t* const at = step->at + offset;
            const auto other = [&](int i) { return read<Reals>(at + i * sizeof(Reals)); };
            switch (step->code) {  // clang-format off
                case Step::Load: load_all<float>(v, at); break;
                case Step::LoadHalf: load_all<half>(v, at); break;
                case Step::LoadBrain: load_all<bfloat16_t>(v, at); break;
                case Step::Store: store_all<float, false>(v, at); break;
                case Step::StoreHalf: store_all<half, false>(v, at); break;
                case Step::StoreBrain: store_all<bfloat16_t, false>(v, at); break;
                case Step::Stream: store_all<float, true>(v, at); break;
                case Step::StreamHalf: store_all<half, true>(v, at); break;
                case Step::StreamBrain: store_all<bfloat16_t, true>(v, at); break;
                case Step::Add: for_registers([&](int i) { v[i] += other(i); }); break;
                case Step::Mul: for_registers([&](int i) { v[i] *= other(i); }); break;
                case Step::Adds: for_registers([&](int i) { v[i] += step->scalar.real; }); break;
                case Step::Muls: for_registers([&](int i) { v[i] *= step->scalar.real; }); break;
                case Step::AddWholes: for_registers([&](int i) { v[i] = Reals(Words(v[i]) + Words(other(i))); }); break;
                case Step::ToReal: for_registers([&](int i) { v[i] = __builtin_convertvector(Wholes(v[i]), Reals); }); break;
                case Step::Nothing: break;  // clang-format on
                case Step::Copy:
                case Step::CopyPastCache:
                    for (int64_t byte = 0; byte < kStepElements * step->item_bytes; byte += sizeof(Words)) {
                        const Words words = read<Words>(step->source + offset + byte);
                        step->code == Step::Copy ? write(at + byte, words) : stream(at + byte, words);
                    }
            }
        }
    }
}

}  // namespace mhclab::simd::MHCLAB_ISA
