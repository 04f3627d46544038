#include "checker.h"

namespace mhclab {

std::optional<FractalOrigins::Origin> FractalOrigins::origin_at(Memory memory, int64_t address) {
    const auto& origins = memory == Memory::L1 ? in_l1 : in_l0a;
    const auto found = origins.find(address);
    if (found == origins.end()) return std::nullopt;
    const Mark write = checker.last_write(memory, address);
    const bool current = write.tick == found->second.written && (memory != Memory::L1 || write.pipe == Pipe::MTE2);
    return current ? std::optional(found->second) : std::nullopt;
}

void FractalOrigins::copied(const Local& target, const Nd2Nz& shape) {
    if (target.memory != Memory::L1 || shape.target_row_pitch != kBlockBytes) return;
    const uint32_t tick = checker.last_write(Memory::L1, target.address).tick;
    for (int64_t across = 0; across * kBlockBytes < shape.row_bytes; ++across) {
        for (int64_t down = 0; down * kFractalBytes < shape.rows * kBlockBytes; ++down)
            in_l1[target.address + across * shape.target_block_pitch + down * kFractalBytes] = {tick, tick, down,
                                                                                                across};
    }
}

void FractalOrigins::loaded(const Local& target, const Local& source, const Bursts& bursts, bool transpose) {
    if (target.memory != Memory::L0A) return;
    for (int64_t index = 0; index < bursts.count; ++index) {
        std::optional<Origin> origin = origin_at(Memory::L1, source.address + index * bursts.source_pitch);
        if (!origin) continue;
        if (transpose) std::swap(origin->down, origin->across);
        origin->written = checker.last_write(Memory::L0A, target.address).tick;
        in_l0a[target.address + index * bursts.target_pitch] = *origin;
    }
}

void FractalOrigins::require_nz(const Call& call, const Local& a, int64_t fractals_down, int64_t fractals_across) {
    const std::optional<Origin> first = origin_at(Memory::L0A, a.address);
    if (!first || fractals_down < 2 || fractals_across < 2) return;
    const auto holds = [&](int64_t index, int64_t down, int64_t across) {
        const std::optional<Origin> origin = origin_at(Memory::L0A, a.address + index * kFractalBytes);
        return origin && origin->matrix == first->matrix && origin->down == first->down + down &&
               origin->across == first->across + across;
    };
    if (!holds(1, 0, 1) || !holds(fractals_across, 1, 0)) return;
    fail(call,
         "wrong layout: A lies in L0A as ZZ, with the fractals of one row together, as Atlas A2 wants it. The Ascend "
         "950 reads NZ, with those of one column together. Load A with LoadData2DParamsV2");
}

}  // namespace mhclab
