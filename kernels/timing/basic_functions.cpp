// On the 950 each basic vector call is a vector function: a loop that loads its sources, computes and stores.
#include <algorithm>

#include "register_steps.h"

namespace mhclab::timing {
namespace {

bool is_reduction(Op op) {
    const auto ops = {Op::BlockSum, Op::BlockMax, Op::BlockMin, Op::RepeatSum, Op::RepeatMax, Op::RepeatMin};
    return std::find(ops.begin(), ops.end(), op) != ops.end();
}

class Function {
  public:
    Function(const Costs950& costs, const BasicLoop& loop) : costs(costs), loop(loop) {
        for (const VectorWork& work : loop.calls)
            widest = std::max({widest, size_of(work.target.type), size_of(work.first.type), size_of(work.second.type)});
    }

    // A call on 64 bits takes two registers in each turn. The sum of a whole tensor goes in passes, each of which
    // leaves one element of each register for the next.
    std::vector<RegisterWork> calls() {
        const VectorWork& work = loop.calls.back();
        const int64_t lanes = kRepeatBytes / widest, registers = widest == 8 ? 2 : 1;
        int64_t turns = ceil_div(loop.calls.size() > 1 ? ceil_div(work.elements, lanes) : work.repeats, registers);
        if (work.passes > 1) turns = std::max<int64_t>(turns * (lanes - 1) / lanes, 1);  // those of the first
        const bool whole = work.count_form || work.passes > 1;
        if (whole && (work.op == Op::RepeatMax || work.op == Op::RepeatMin)) return extreme_of(work, turns);
        for (;; turns = ceil_div(turns, lanes)) {
            const int first_line = line;
            for (turn = 0; turn < turns; ++turn) line = first_line, add_turn();
            if (is_reduction(work.op)) add({"StoreUnAlignPost", work.target.type});
            if (!whole || work.op != Op::RepeatSum || turns <= 1) return std::move(made);
            add({"LocalMemBar"});
        }
    }

  private:
    // One register keeps the extreme of each lane, and is reduced at the end.
    std::vector<RegisterWork> extreme_of(const VectorWork& work, int64_t turns) {
        const Type type = work.first.type;
        uint32_t kept = 0;
        for (turn = 0; turn < turns; ++turn) {
            line = 0;
            const uint32_t value = access("LoadAlign", work, work.first);
            kept = add({"Select", type}, {add({"Max", type}, {kept, value}), kept});
        }
        add({"StoreUnAlign", type}, {add({"Reduce", type}, {kept})});
        add({"StoreUnAlignPost", type});
        return std::move(made);
    }

    uint32_t add(const RegisterOperation& operation, std::array<uint32_t, 4> sources = {}) {
        RegisterWork& call = made.emplace_back(RegisterWork{operation, ++line});
        call.registers = widest == 8 ? 2 : 1;
        std::copy(sources.begin(), sources.end(), call.sources);
        return made.size();
    }

    // The form with a mask and strides moves its operands block by block.
    uint32_t access(const char* name, const VectorWork& work, const Operand& operand, uint32_t value = 0) {
        const bool strided = !work.count_form && work.op != Op::CopyBlocks && work.op != Op::Brcb;
        const bool by_blocks = strided && (!loop.high_level || operand.block_stride > 1);
        add({name, operand.type, Type::Other, by_blocks ? "DATA_BLOCK_COPY" : ""}, {value});
        RegisterWork& call = made.back();
        const int bytes = kRepeatBytes * call.registers * std::max(size_of(operand.type), 1) / widest;
        call.block_stride = strided ? operand.block_stride : 1;
        call.address = operand.at.address + turn * (strided ? operand.repeat_stride * kBlockBytes : bytes);
        call.bytes = (bytes - kBlockBytes) * call.block_stride + kBlockBytes;
        return made.size();
    }

    // Fused calls hand their results on in registers.
    uint32_t value_of(const VectorWork& work, const Operand& operand) {
        if (operand.type == Type::Other) return 0;
        uint32_t& value = in_registers[operand.at.address];
        return value = value ? value : access("LoadAlign", work, operand);
    }

    // A result is stored unless a later call overwrites it. Those inside a high-level call are temporary.
    bool is_stored(const VectorWork& work) const {
        const VectorWork* const end = loop.calls.data() + loop.calls.size();
        return std::none_of(&work + 1, end, [&](const VectorWork& later) {
            return loop.high_level || later.target.at.address == work.target.at.address;
        });
    }

    void add_turn() {
        in_registers.clear();
        const uint32_t mask = loop.calls[0].count_form ? add({"UpdateMask"}) : 0;
        for (const VectorWork& work : loop.calls) {
            const uint32_t kept = traits_of(work.op).reads_target() ? value_of(work, work.target) : 0;
            uint32_t value = value_of(work, work.first);
            const uint32_t second = value_of(work, work.second);
            const Type source = work.first.type == Type::Other ? work.target.type : work.first.type;
            for (const std::string& name : costs.basic_calls[int(work.op)]) {
                const Type result = name == "Cast" ? work.target.type : source;
                if (name != "none") value = add({name.c_str(), result, source}, {value, second, kept, mask});
            }
            in_registers[work.target.at.address] = value;
            if (is_reduction(work.op)) {
                add({"StoreUnAlign", work.target.type}, {value});
            } else if (work.target.type != Type::Other && is_stored(work)) {
                access("StoreAlign", work, work.target, value);
            }
        }
    }

    const Costs950& costs;
    const BasicLoop& loop;
    int widest = 1, line = 0;
    int64_t turn = 0;
    std::map<int64_t, uint32_t> in_registers;  // by the address of the tensor
    std::vector<RegisterWork> made;
};

}  // namespace

std::vector<RegisterWork> function_of(const Costs950& costs, const BasicLoop& loop) {
    return Function(costs, loop).calls();
}

}  // namespace mhclab::timing
