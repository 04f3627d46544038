#include "checker.h"

#include <cstdio>

#include "core.h"

namespace mhclab {
namespace {

constexpr int kScalar = int(Pipe::S);

bool is_cached_store(const Mark& mark) { return mark.pipe == Pipe::S && mark.access == Access::Write; }

// Calls `visit(offset, bytes)` for each run of adjacent bytes.
template <class Visit>
void each_run(const Span& span, Visit visit) {
    if (span.block_step == 1 && span.pitch <= span.bytes) return visit(0, span.total_bytes());
    for (int64_t row = 0; row < span.rows; ++row) {
        const int64_t run = span.block_step == 1 ? span.bytes : kBlockBytes;
        for (int64_t at = 0; at < span.bytes; at += run * span.block_step) {
            visit(row * span.pitch + at, std::min(run, span.bytes - at));
        }
    }
}

}  // namespace

Checker::Checker(Core& core)
    : history(*core.job->history),
      core(core),
      self(core.identity.block * kCoresInBlock + (core.identity.cube ? 0 : 1 + core.identity.sub_block)) {}

// ---- Order

std::shared_ptr<const VectorClock> Checker::snapshot(Pipe pipe, bool for_other_cores) const {
    const auto clock = std::make_shared<VectorClock>(known[int(pipe)]);
    clock->join(known[kScalar]);
    if (core.job->auto_sync || for_other_cores) clock->raise(self, Pipe::S, ticks[kScalar]);
    clock->raise(self, pipe, ticks[int(pipe)]);
    return clock;
}

void Checker::acquire(Pipe pipe, const VectorClock* clock) {
    if (clock) known[int(pipe)].join(*clock);
    if (pipe == Pipe::S) released.reset();
}

void Checker::barrier(Pipe pipe) {
    if (pipe != Pipe::ALL) return known[int(pipe)].raise(self, pipe, ticks[int(pipe)]);
    for (int each = 0; each < kPipes; ++each) {
        if (each != kScalar) acquire(Pipe::S, &known[each]);
        known[kScalar].raise(self, Pipe(each), ticks[each]);
    }
}

Mark Checker::mark(const Call& call, Pipe pipe, Access access) {
    return {++ticks[int(pipe)], history.number(call), pipe, access};
}

bool Checker::ended(const Mark& mark, uint32_t owner, Pipe pipe) const {
    return known[int(pipe)].of(owner, mark.pipe) >= mark.tick || known[kScalar].of(owner, mark.pipe) >= mark.tick;
}

// Of two accesses by this core. Where the vendor's compiler would add the flags, this takes them as added.
// The vector pipe reads and writes in order, so even without them only a read can pass an earlier write.
bool Checker::ordered(const Mark& earlier, const Mark& later) {
    const bool automatic = core.job->auto_sync;
    if (earlier.pipe == Pipe::S && (automatic || later.pipe == Pipe::S || !writes(earlier.access))) return true;
    if (ended(earlier, self, later.pipe)) return true;
    if (later.pipe == Pipe::S && automatic) return scalar_waits_for(earlier.pipe), true;
    // On the 950 each call is a vector function, and the chip keeps those in order.
    if (earlier.pipe == Pipe::V && later.pipe == Pipe::V)
        return automatic || writes(later.access) || core.architecture().vector_register_bytes;
    const auto unit = [](const Mark& mark) {
        return mark.access == Access::ReadUnit || mark.access == Access::CarryUnit;
    };
    if (earlier.pipe != later.pipe) return unit(earlier) && unit(later);
    return earlier.tick == later.tick || later.pipe == Pipe::M || later.pipe == Pipe::MTE1 ||
           writes(earlier.access) != writes(later.access);
}

void Checker::require_cube_barrier(const Call& call, const Local& result) {
    const Mark earlier = cells_to(Memory::L0C, result.end)[result.address / kBlockBytes].write;
    if (ended(earlier, self, Pipe::M)) return;
    // The vendor asks for the barrier on the Ascend 950 too, but ships many kernels for it that have none.
    const bool tolerated = core.architecture().number == kAscend950.number;
    (tolerated ? warn : fail)(
        call,
        "missing synchronisation: it adds to L0C address %ld, which %s may still be writing. A product of "
        "fewer than 10 fractals needs PipeBarrier<PIPE_M>() between them",
        result.address, described(call, earlier).c_str());
}

// ---- A core's own memories

Checker::Cell* Checker::cells_to(Memory memory, int64_t end) {
    std::vector<Cell>& list = cells[int(memory)];
    const int64_t had = list.size(), wanted = ceil_div(end, kBlockBytes);
    if (wanted > had) {
        list.resize(wanted);
        std::memset(core.tags(core.start_of(memory)) + had * kBlockBytes, kNeverWritten, (wanted - had) * kBlockBytes);
    }
    return list.data();
}

void Checker::access(const Call& call, Pipe pipe, const Local& at, const Span& span, Access access, Checker& owner) {
    const Mark now = mark(call, pipe, access);
    Cell* const first = owner.cells_to(at.memory, at.address + span.total_bytes());
    Tag* const tags = owner.core.tags(owner.core.start_of(at.memory));
    const uint8_t member = self % kCoresInBlock;
    ++history.accesses;
    std::array<uint32_t, kPipes> passed{};  // neighbouring blocks mostly have the same past
    each_run(span, [&](int64_t offset, int64_t bytes) {
        const int64_t start = at.address + offset, end = ceil_div(start + bytes, kBlockBytes);
        if (owner.registers) {
            owner.registers->notice_scalar_writes(start, bytes);
            if (writes(access) && !defines(access) && access != Access::RegisterStore)
                owner.registers->forget_pattern(start, bytes);
        }
        for (int64_t block = start / kBlockBytes; block < end; ++block) {
            Cell& cell = first[block];
            const bool past_end = block * kBlockBytes >= at.end;
            const auto require_after = [&](const Mark& earlier, uint32_t by) {
                if (!earlier.tick || (by == self && earlier.tick == passed[int(earlier.pipe)])) return;
                if (by == self ? !ordered(earlier, now) : !ended(earlier, by, pipe)) {
                    const std::string place =
                        std::string(name_of(at.memory)) + " address " + std::to_string(block * kBlockBytes);
                    if (by != self) report_race_in_block(call, {earlier, by}, now, place);
                    // A card gives the right result if the vector calls in between take long enough.
                    const bool apart = earlier.pipe == Pipe::V && pipe == Pipe::V && earlier.tick != last_vector_write;
                    apart ? warn_of_missing_barrier(call, earlier) : report_unordered(call, earlier, now, place);
                }
                if (by == self) passed[int(earlier.pipe)] = earlier.tick;
            };
            // Both vector cores may bring the same bytes to L1.
            if (access != Access::Commute || cell.write.pipe != pipe)
                require_after(cell.write, self - member + cell.writer);
            if (writes(access)) {
                require_after(cell.reads[0], owner.self);
                require_after(cell.reads[1], owner.self);
                cell = {now, {}, past_end && &owner == this ? at.slot : int8_t(-1), member};
                continue;
            }
            if (cell.overflow_of >= 0 && at.slot >= 0 && at.slot != cell.overflow_of && !past_end)
                report_overwritten(call, cell.write, at.memory, block * kBlockBytes);
            if (pipe != Pipe::S) cell.reads[pipe == Pipe::MTE3 || pipe == Pipe::FIX] = now;
        }
        if (access == Access::Write) std::memset(tags + start, kDefined, bytes);
        if (!writes(access)) note_first_read(now, tags + start, bytes, name_of(at.memory), start);
    });
    if (pipe == Pipe::V && writes(access)) last_vector_write = now.tick;
}

void Checker::mark_undefined(const Local& buffer) {
    const int64_t end = std::min<int64_t>(buffer.end, cells[int(buffer.memory)].size() * kBlockBytes);
    if (end <= buffer.address) return;
    Tag* const tags = core.tags(core.start_of(buffer.memory));
    const bool shared = core.job->shares_memories();
    if (!shared) std::memset(tags + buffer.address, kNeverWritten, end - buffer.address);
    // Another core may be ahead, and have filled the buffer before this one takes it.
    for (int64_t at = buffer.address; shared && at < end; at += kBlockBytes) {
        const Cell& cell = cells[int(buffer.memory)][at / kBlockBytes];
        const bool delivered = cell.writer != self % kCoresInBlock && !cell.reads[0].tick && !cell.reads[1].tick;
        if (!cell.write.tick || !delivered) std::memset(tags + at, kNeverWritten, kBlockBytes);
    }
    left_undefined(buffer, end - buffer.address);
}

void Checker::left_undefined(const Local& at, int64_t bytes) {
    if (registers && at.memory == Memory::UB) registers->restore_pattern(at.address, bytes);
}

RegisterChecker& Checker::follow_pointers() {
    if (!registers) registers = std::make_unique<RegisterChecker>(core, *this);
    return *registers;
}

void Checker::expose(const Local& at) {
    const bool for_registers = core.architecture().vector_register_bytes && at.memory == Memory::UB;
    for_registers ? follow_pointers().expose(at) : mark_defined(at, at.end - at.address);
}

const Mark* Checker::unfinished_write(int64_t ub_address) const {
    const Cell& cell = cells[int(Memory::UB)][ub_address / kBlockBytes];
    const Mark& write = cell.write;
    const uint32_t writer = self - self % kCoresInBlock + cell.writer;
    if (!write.tick || write.pipe == Pipe::V || (write.pipe == Pipe::S && core.job->auto_sync)) return nullptr;
    return ended(write, writer, Pipe::V) ? nullptr : &write;
}

void Checker::note_register_load(uint16_t call, int64_t ub_address, int slot) {
    Cell& cell = cells[int(Memory::UB)][ub_address / kBlockBytes];
    if (cell.overflow_of >= 0 && slot >= 0 && slot != cell.overflow_of)
        report_overwritten(history.call(call), cell.write, Memory::UB, ub_address);
    cell.reads[0] = {++ticks[int(Pipe::V)], call, Pipe::V, Access::Read};
    ++history.accesses;
}

void Checker::mark_defined(const Local& at, int64_t bytes) {
    cells_to(at.memory, at.address + bytes);
    std::memset(core.tags(core.start_of(at.memory)) + at.address, kDefined, bytes);
}

void Checker::note_first_read(const Mark& now, Tag* tags, int64_t bytes, const char* memory, int64_t address) {
    Tag* const fresh = static_cast<Tag*>(std::memchr(tags, kNeverWritten, bytes));
    if (fresh)
        std::replace(fresh, tags + bytes, kNeverWritten, history.tag_for({now.call, memory, address + (fresh - tags)}));
}

// ---- Global memory

void Checker::access(const Call& call, Pipe pipe, const Buffer& buffer, uintptr_t address, const Span& span,
                     Access access) {
    history.accesses += access != Access::ReadFlag;
    if (!buffer.writable) return;
    const Mark now = mark(call, pipe, access);
    history.has_cached_stores |= is_cached_store(now);
    each_run(span, [&](int64_t offset, int64_t bytes) {
        bytes = std::min<int64_t>(bytes, buffer.start + buffer.bytes - address - offset);  // a read may be rounded up
        if (bytes <= 0) return;
        visit(call, now, buffer, address + offset, address + offset + bytes);
        if (writes(access) && history.has_cached_stores) {
            require_own_line(call, now, buffer, address + offset);
            if (bytes > 8) require_own_line(call, now, buffer, address + offset + bytes - 1);
        }
        Tag* const tags = history.tags(buffer, address + offset);
        if (tags && defines(access)) std::memset(tags, kDefined, bytes);
        if (tags && (access == Access::Read || access == Access::Commute)) {
            note_first_read(now, tags, bytes, "workspace", address + offset - buffer.start);
        }
    });
}

void Checker::visit(const Call& call, const Mark& now, const Buffer& buffer, uintptr_t start, uintptr_t end) {
    for (auto each = history.cover(start, end);; ++each) {
        History::Interval& past = each->second;
        const auto require_after = [&](const History::Visit& earlier) {
            if (!earlier.mark.tick || (earlier.mark.access == Access::Commute && now.access == Access::Commute)) return;
            if (earlier.core == self ? ordered(earlier.mark, now) : ended(earlier.mark, earlier.core, now.pipe)) return;
            const std::string place = "bytes " + std::to_string(each->first - buffer.start) + " to " +
                                      std::to_string(past.end - buffer.start) + " of argument " +
                                      std::to_string(buffer.position);
            earlier.core == self ? report_unordered(call, earlier.mark, now, place)
                                 : report_race(call, earlier, now, place);
        };
        if (now.access == Access::ReadFlag && past.write.core != self) {
            acquire(Pipe::S, past.released.get());
            known[kScalar].raise(past.write.core, past.write.mark.pipe, past.write.mark.tick);
        }
        require_after(past.write);
        if (writes(now.access)) {
            require_after(past.read);
            require_after(past.read_elsewhere);
            if (now.pipe == Pipe::S && !released) released = std::make_shared<VectorClock>(known[kScalar]);
            past = {past.end, {now, self}, {}, {}, now.pipe == Pipe::S ? released : nullptr};
        } else if (now.access != Access::ReadFlag) {
            if (past.read.core != self) past.read_elsewhere = past.read;
            past.read = {now, self};
        }
        if (past.end == end) return;
    }
}

// The scalar unit's cache writes back whole lines, over whatever another core has put there meanwhile.
void Checker::require_own_line(const Call& call, const Mark& now, const Buffer& buffer, uintptr_t address) {
    const int64_t line_bytes = core.architecture().data_cache_line_bytes, offset = address - buffer.start;
    const int64_t line_start = offset - (buffer.chip_address + offset) % line_bytes;
    const uintptr_t end = buffer.start + std::min(line_start + line_bytes, buffer.bytes);
    auto each = history.first_after(buffer.start + std::max<int64_t>(line_start, 0));
    for (; each != history.end() && each->first < end; ++each) {
        const History::Visit& earlier = each->second.write;
        if (!earlier.mark.tick || earlier.core == self || !(is_cached_store(now) || is_cached_store(earlier.mark)))
            continue;
        if (!ended(earlier.mark, earlier.core, now.pipe)) report_shared_line(call, earlier, buffer, line_start);
    }
}

void Checker::load(const Buffer& buffer, uintptr_t address, Tag* target, int64_t bytes) {
    const int64_t inside = std::clamp<int64_t>(buffer.start + buffer.bytes - address, 0, bytes);
    const Tag* const source = inside ? history.tags(buffer, address) : nullptr;
    source ? std::memcpy(target, source, inside) : std::memset(target, kDefined, inside);
    std::memset(target + inside, kNeverWritten, bytes - inside);
}

void Checker::store(const Call& call, const Buffer& buffer, const uint8_t* address, const Tag* tags, int64_t bytes,
                    bool whole_blocks) {
    if (Tag* const kept = history.tags(buffer, reinterpret_cast<uintptr_t>(address))) {
        const bool combined = core.settings.atomic != Atomic::None;
        for (int64_t at = 0; at < bytes; ++at) kept[at] = combined ? std::max(kept[at], tags[at]) : tags[at];
        return;
    }
    if (!highest_tag(tags, bytes)) return;
    const int64_t first = std::find_if(tags, tags + bytes, [](Tag tag) { return tag; }) - tags;
    const std::string place = "byte " + std::to_string(reinterpret_cast<uintptr_t>(address) + first - buffer.start) +
                              " of argument " + std::to_string(buffer.position);
    if (!whole_blocks || first <= bytes - kBlockBytes) report_undefined(call, tags[first], "reaches " + place);
    if (history.noted_filling || !core.job->prints) return;
    history.noted_filling = true;
    std::fprintf(stderr, "note: %s at line %d fills its last block with %ld undefined bytes. DataCopyPad would not.\n",
                 call.name, call.site.line, bytes - first);
}

}  // namespace mhclab
