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
    Function(const Costs950& costs, const VectorWork& work)
        : body(costs.basic_calls[int(work.op)]),
          work(work),
          widest(std::max({size_of(work.target.type), size_of(work.first.type), size_of(work.second.type), 1})) {}

    // A call on 64 bits takes two registers in each turn. A reduction in several passes leaves one element of each
    // register for the next.
    std::vector<RegisterWork> calls() {
        const int64_t lanes = kRepeatBytes / widest;
        int64_t turns = widest == 8 ? ceil_div(work.repeats, 2) : work.repeats;
        if (work.passes > 1) turns = std::max<int64_t>(turns * (lanes - 1) / lanes, 1);
        for (int pass = 0; pass < work.passes; ++pass, turns = ceil_div(turns, lanes)) {
            if (pass) add({"LocalMemBar"});
            const int first_line = line;
            for (int64_t turn = 0; turn < turns; ++turn) line = first_line, add_turn(turn);
            if (is_reduction(work.op)) add({"StoreUnAlignPost", work.target.type});
        }
        return std::move(made);
    }

  private:
    uint32_t add(const RegisterOperation& operation, std::array<uint32_t, 4> sources = {}) {
        RegisterWork& call = made.emplace_back(RegisterWork{operation, ++line});
        call.registers = widest == 8 ? 2 : 1;
        std::copy(sources.begin(), sources.end(), call.sources);
        return made.size();
    }

    // The form with a mask and strides moves its operands block by block.
    uint32_t access(const char* name, const Operand& operand, int64_t turn, uint32_t value = 0) {
        if (operand.type == Type::Other) return 0;
        const bool by_blocks = !work.count_form && work.op != Op::CopyBlocks && work.op != Op::Brcb;
        add({name, operand.type, Type::Other, by_blocks ? "DATA_BLOCK_COPY" : ""}, {value});
        RegisterWork& call = made.back();
        const int bytes = kRepeatBytes * call.registers * std::max(size_of(operand.type), 1) / widest;
        call.block_stride = by_blocks ? operand.block_stride : 1;
        call.address = operand.at.address + turn * (by_blocks ? operand.repeat_stride * kBlockBytes : bytes);
        call.bytes = (bytes - kBlockBytes) * call.block_stride + kBlockBytes;
        return made.size();
    }

    void add_turn(int64_t turn) {
        const uint32_t mask = work.count_form ? add({"UpdateMask"}) : 0;
        const uint32_t kept = traits_of(work.op).reads_target() ? access("LoadAlign", work.target, turn) : 0;
        uint32_t value = access("LoadAlign", work.first, turn);
        const uint32_t second = access("LoadAlign", work.second, turn);
        const Type source = work.first.type == Type::Other ? work.target.type : work.first.type;
        for (const std::string& name : body) {
            const Type result = name == "Cast" ? work.target.type : source;
            if (name != "none") value = add({name.c_str(), result, source}, {value, second, kept, mask});
        }
        if (is_reduction(work.op)) {
            add({"StoreUnAlign", work.target.type}, {value});
        } else {
            access("StoreAlign", work.target, turn, value);
        }
    }

    const std::vector<std::string>& body;
    const VectorWork& work;
    const int widest;
    std::vector<RegisterWork> made;
    int line = 0;
};

}  // namespace

std::vector<RegisterWork> function_of(const Costs950& costs, const VectorWork& work) {
    return Function(costs, work).calls();
}

}  // namespace mhclab::timing
