#include "register_steps.h"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <tuple>

namespace mhclab::timing {
namespace {

constexpr int kBankGroups = kAscend950.ub_bank_groups, kBanks = kBankGroups * kAscend950.ub_banks_in_group;
static_assert(kBanks * kBlockBytes == kBankRowBytes);

TypeClass class_of(const RegisterOperation& operation) {
    const Type target = operation.type, source = operation.source_type == Type::Other ? target : operation.source_type;
    const auto is_float = [](Type type) { return type == Type::F32 || type == Type::F16 || type == Type::BF16; };
    if (size_of(target) == 8 || size_of(source) == 8) return TypeClass::Wide;
    if (!is_float(target) || !is_float(source)) return TypeClass::Integer;
    return target == Type::F32 ? TypeClass::Any : TypeClass::Half;
}

const RegisterCost& cost_of(const Costs950& costs, const RegisterOperation& operation) {
    auto listed = costs.instructions.find(operation.name);
    if (listed == costs.instructions.end()) listed = costs.instructions.find("default");
    return *std::find_if(listed->second.rbegin(), listed->second.rend(), [&](const RegisterCost& cost) {
        return std::strstr(operation.form, cost.form.c_str()) &&
               (cost.types == TypeClass::Any || cost.types == class_of(operation));
    });
}

// Consecutive blocks lie in consecutive banks. A bank serves one block a cycle, and a group takes one to write.
void find_banks(Step& step, const RegisterWork& work) {
    const int stride = std::abs(work.block_stride), first = work.address / kBlockBytes;
    const int spanned = ceil_div(work.address % kBlockBytes + work.bytes, kBlockBytes);
    const int blocks = std::min(stride ? ceil_div(spanned, stride) : 1, 2 * int64_t(kBanks));
    std::array<uint8_t, kBanks> uses{};
    for (int block = 0; block < blocks; ++block) {
        const int bank = (first + block * stride) & (kBanks - 1);
        step.banks |= 1 << bank;
        step.bank_cycles = std::max(step.bank_cycles, ++uses[step.unit == Unit::Store ? bank % kBankGroups : bank]);
    }
    if (work.indexed_cycles) step.banks = UINT16_MAX, step.bank_cycles = work.indexed_cycles;
}

void add_source(Step& step, size_t distance) {
    if (distance > Step::kFarthestSource) return;  // it is long done
    uint8_t* const end = std::end(step.sources);
    if (std::find(step.sources, end, distance) != end) return;
    uint8_t* place = std::find(step.sources, end, 0);
    if (place == end) place = std::max_element(step.sources, end);
    *place = distance;
}

// Each instruction of one step needs one of the step before.
void add_emulation(std::vector<Step>& steps, const RegisterCost& each, int instructions, int dependent_steps) {
    for (int level = 0, in_last_level = 1; level < dependent_steps; ++level) {
        const int in_level = instructions * (level + 1) / dependent_steps - instructions * level / dependent_steps;
        for (int index = 0; index < in_level; ++index) {
            Step step{steps.back().line,
                      uint16_t(steps.back().within_line + 1),
                      each.unit,
                      false,
                      uint8_t(each.cycles),
                      uint8_t(each.latency),
                      0,
                      0,
                      {}};
            add_source(step, std::max(in_last_level, index + 1));
            steps.push_back(step);
        }
        in_last_level = in_level;
    }
}

}  // namespace

std::vector<Step> steps_of(const Costs950& costs, const std::vector<RegisterWork>& calls) {
    std::map<std::tuple<const char*, const char*, Type, Type>, const RegisterCost*> known;
    const auto cost_for = [&](const RegisterOperation& operation) -> const RegisterCost& {
        const RegisterCost*& cost = known[{operation.name, operation.form, operation.type, operation.source_type}];
        return *(cost = cost ? cost : &cost_of(costs, operation));
    };
    std::vector<Step> steps;
    std::vector<size_t> last_step_of_call{0};
    for (const RegisterWork& call : calls) {
        const RegisterOperation& operation = call.operation;
        const RegisterCost& cost = cost_for(operation);
        const uint16_t line = call.line, within_line = std::hash<std::string_view>()(operation.name);
        Step step{line, within_line, cost.unit, cost.single_issue, uint8_t(cost.cycles), uint8_t(cost.latency),
                  0,    0,           {}};
        if (cost.unit == Unit::Load || cost.unit == Unit::Store) find_banks(step, call);
        // Loads keep their order, which is all that one needs of the last through the same unalign register.
        const bool follows_in_order = !std::strcmp(operation.name, "LoadUnAlign");
        for (const uint32_t source : call.sources) {
            if (source && !follows_in_order) add_source(step, steps.size() - last_step_of_call[source]);
        }
        steps.push_back(step);

        const auto emulate = [&](const RegisterCost& how) {
            if (!how.more_instructions) return;
            const bool whole_numbers = class_of(operation) >= TypeClass::Integer;
            const RegisterCost& each = cost_for({"default", whole_numbers ? Type::I32 : Type::F32});
            add_emulation(steps, each, how.more_instructions, how.more_steps);
        };
        emulate(cost);
        // Arithmetic on 64 bits works on a pair of registers, into which a single register is first split.
        if (cost.more_instructions && class_of(operation) == TypeClass::Wide && call.registers == 1)
            emulate(cost_for({"split"}));
        last_step_of_call.push_back(steps.size() - 1);
    }
    return steps;
}

// A subbank is eight bytes wide, and serves one row a cycle.
int indexed_access_cycles(const int32_t* addresses, int count) {
    constexpr int kSubbankBytes = 8, kSubbanks = kBankRowBytes / kSubbankBytes;
    std::bitset<(256 << 10) / kSubbankBytes> seen;
    std::array<int, kSubbanks> uses{};
    for (int at = 0; at < count; ++at) {
        const uint32_t word = uint32_t(addresses[at]) / kSubbankBytes % seen.size();
        uses[word % kSubbanks] += !seen[word];
        seen[word] = true;
    }
    return std::max(1, *std::max_element(uses.begin(), uses.end()));
}

}  // namespace mhclab::timing
