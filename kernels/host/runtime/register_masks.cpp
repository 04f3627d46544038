// Making, combining, rearranging, loading and storing masks.
#include "register_transfer.h"

namespace mhclab {
namespace {

constexpr int kWords = Predicate::kWords, kBits = kRegisterBytes, kNone = -1;

RegisterUnit& issue(const Call& call, const char* name, Predicates sources, Predicates targets) {
    return RegisterUnit::issue(call, {name, Type::Other, Type::Other, "MASK"}, {}, sources, {}, targets);
}

// The bits that a mask is rearranged from: those of one or two masks, or of memory.
struct SourceBits {
    SourceBits(const Predicate& low, const Predicate& high, bool checked) {
        for (int byte = 0; byte < 2 * kBlockBytes; ++byte) {
            const Predicate& mask = byte < kBlockBytes ? low : high;
            const int word = byte % kBlockBytes / 8, shift = byte % 8 * 8;
            values[byte] = mask.bits[word] >> shift;
            undefined[byte] = checked && mask.tag ? mask.undefined[word] >> shift : 0;
        }
        tag = checked ? std::max(low.tag, high.tag) : kDefined;
    }
    SourceBits(const uint8_t* bytes, const Tag* tags, int count) : tag(tags ? highest_tag(tags, count) : kDefined) {
        std::memcpy(values, bytes, count);
        for (int byte = 0; tag && byte < count; ++byte) undefined[byte] = tags[byte] ? 0xff : 0;
    }

    // Each bit of the target is bit `source_of(bit)` of these, or 0 if that is kNone.
    template <class Map>
    void arrange(Predicate& target, Map source_of) const {
        const auto fill = [&](uint64_t* words, const uint8_t* from) {
            for (int word = 0; word < kWords; ++word) {
                uint64_t bits = 0;
                for (int bit = 0; bit < 64; ++bit) {
                    const int source = source_of(64 * word + bit);
                    if (source != kNone) bits |= uint64_t(from[source / 8] >> source % 8 & 1) << bit;
                }
                words[word] = bits;
            }
        };
        fill(target.bits, values);
        target.tag = tag;
        if (tag) fill(target.undefined, undefined);
    }

    uint8_t values[2 * kBlockBytes], undefined[2 * kBlockBytes];
    Tag tag;
};

// A word of a mask, as the bits that are surely 1 and those that may be.
struct Bounds {
    uint64_t least, most;
    Bounds operator~() const { return {~most, ~least}; }
    Bounds operator&(Bounds other) const { return {least & other.least, most & other.most}; }
    Bounds operator|(Bounds other) const { return {least | other.least, most | other.most}; }
};

template <class Word>
Word combined(MaskLogic logic, Word first, Word second, Word mask) {
    switch (logic) {
        case MaskLogic::Move:
            return first & mask;
        case MaskLogic::Not:
            return ~first & mask;
        case MaskLogic::And:
            return first & second & mask;
        case MaskLogic::Or:
            return (first | second) & mask;
        case MaskLogic::Xor:
            return ((first & ~second) | (~first & second)) & mask;
        default:
            return (first & mask) | (second & ~mask);
    }
}

}  // namespace

void make_mask(const Call& call, Predicate& mask, int item_bytes, uint32_t count, int step) {
    issue(call, call.name, {}, {&mask});
    const int64_t end = std::min<int64_t>(int64_t(count) * item_bytes, kBits);
    const uint64_t lanes = step == 1 ? lane_bits(item_bytes) : 0;
    for (int word = 0; word < kWords; ++word) {
        const int64_t bits = end - 64 * word;
        mask.bits[word] = bits >= 64 ? lanes : bits > 0 ? lanes & ((uint64_t(1) << bits) - 1) : 0;
    }
    for (int bit = 0; step > 1 && bit < end; bit += step * item_bytes) mask.bits[bit / 64] |= uint64_t(1) << bit % 64;
    mask.tag = kDefined;
}

void combine_masks(const Call& call, MaskLogic logic, Predicate& target, Predicate& first, Predicate* second,
                   Predicate* mask) {
    const char* const name = std::array{"Move", "Not", "And", "Or", "Xor", "Select"}[int(logic)];
    const bool checked = issue(call, name, {&first, second, mask}, {&target}).checked;
    const Tag tag =
        checked ? std::max({first.tag, second ? second->tag : kDefined, mask ? mask->tag : kDefined}) : kDefined;
    for (int word = 0; word < kWords; ++word) {
        const auto bits = [&](const Predicate* source) { return source ? source->bits[word] : ~uint64_t(0); };
        const auto bounds = [&](const Predicate* source) {
            const uint64_t undefined = source && source->tag ? source->undefined[word] : 0;
            return Bounds{bits(source) & ~undefined, bits(source) | undefined};
        };
        if (tag) {
            const Bounds result = combined(logic, bounds(&first), bounds(second), bounds(mask));
            target.undefined[word] = result.least ^ result.most;
        }
        target.bits[word] = combined(logic, bits(&first), bits(second), bits(mask));
    }
    target.tag = tag;
}

void pack_mask(const Call& call, Predicate& target, Predicate& source, bool high) {
    const bool checked = issue(call, "Pack", {&source}, {&target}).checked;
    SourceBits(source, source, checked).arrange(target, [=](int bit) {
        return (bit >= kBits / 2) == high ? 2 * bit % kBits : kNone;
    });
}

void unpack_mask(const Call& call, Predicate& target, Predicate& source, bool high) {
    const bool checked = issue(call, "UnPack", {&source}, {&target}).checked;
    SourceBits(source, source, checked).arrange(target, [=](int bit) {
        return bit % 2 ? kNone : (high * kBits + bit) / 2;
    });
}

void interleave_masks(const Call& call, Predicate& low, Predicate& high, Predicate& even, Predicate& odd,
                      int item_bytes) {
    const bool checked = issue(call, "Interleave", {&even, &odd}, {&low, &high}).checked;
    const SourceBits source(even, odd, checked);
    const int within = item_bytes - 1;
    const auto source_of = [=](int bit) {
        return (bit & item_bytes ? kBits : 0) + (bit / 2 & ~within) + (bit & within);
    };
    source.arrange(low, source_of);
    source.arrange(high, [=](int bit) { return source_of(kBits + bit); });
}

void deinterleave_masks(const Call& call, Predicate& even, Predicate& odd, Predicate& low, Predicate& high,
                        int item_bytes) {
    const bool checked = issue(call, "DeInterleave", {&low, &high}, {&even, &odd}).checked;
    const SourceBits source(low, high, checked);
    const int within = item_bytes - 1;
    source.arrange(even, [=](int bit) { return 2 * (bit & ~within) + (bit & within); });
    source.arrange(odd, [=](int bit) { return 2 * (bit & ~within) + item_bytes + (bit & within); });
}

void mask_from_register(const Call& call, Predicate& target, Register& source, int item_bytes, int part) {
    const bool checked = RegisterUnit::issue(call, {"MaskGenWithRegTensor"}, {&source}, {}, {}, {&target}).checked;
    const int bytes = kBlockBytes / item_bytes, shift = __builtin_ctz(item_bytes);
    SourceBits(source.bytes + part * bytes, checked ? source.tags + part * bytes : nullptr, bytes)
        .arrange(target, [=](int bit) { return bit >> shift; });
}

void mask_from_vector_mask(const Call& call, Predicate& target, int item_bytes) {
    const MaskRegister& mask = issue(call, "MoveMask", {}, {&target}).core.mask;
    SourceBits(reinterpret_cast<const uint8_t*>(mask.words), nullptr, sizeof mask.words).arrange(target, [=](int bit) {
        return bit / item_bytes;
    });
}

void load_mask(const Call& call, Predicate& target, const void* source, int memory_bytes) {
    RegisterUnit& unit = issue(call, "LoadAlign", {}, {&target});
    RegisterTransfer transfer(unit, call, RegisterTransfer::Kind::Load, source,
                              std::min<int>(memory_bytes, kBlockBytes), {&target});
    Tag tags[2 * kBlockBytes];
    const uint8_t* const data = transfer.read(0, memory_bytes, tags);
    SourceBits(data, unit.checked ? tags : nullptr, memory_bytes).arrange(target, [=](int bit) {
        return bit * memory_bytes / int(kBlockBytes);
    });
    transfer.loaded(target.from);
}

void mask_to_bytes(const Predicate& mask, int step, uint8_t* bytes, Tag* tags) {
    Predicate packed;
    SourceBits(mask, mask, tags).arrange(packed, [=](int bit) { return bit * step < kBits ? bit * step : kNone; });
    std::memcpy(bytes, packed.bits, kBlockBytes);
    // A byte is the least that can be stored, so the last one of a tail may hold undefined bits after its first.
    for (int byte = 0; tags && byte < kBlockBytes; ++byte) tags[byte] = packed.tag ? packed.tag_of(8 * byte) : kDefined;
}

void store_mask(const Call& call, void* target, Predicate& mask, int memory_bytes) {
    RegisterUnit& unit = issue(call, "StoreAlign", {&mask}, {});
    RegisterTransfer transfer(unit, call, RegisterTransfer::Kind::Store, target, memory_bytes, {&mask});
    uint8_t data[kBlockBytes];
    Tag tags[kBlockBytes];
    mask_to_bytes(mask, kBlockBytes / memory_bytes, data, unit.checked ? tags : nullptr);
    transfer.write(0, data, tags, memory_bytes);
}

}  // namespace mhclab
