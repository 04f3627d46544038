// What CANN's operator repositories keep in common/: tiling templates with their registry, and more checking macros.
// It is used only for a project whose checkout does not have these headers.
#pragma once

#include "template_base.h"

namespace mhclab::host::common {

// Each operator's templates, which are tried from the lowest priority number up.
class TilingRegistry {
  public:
    static TilingRegistry& GetInstance() {
        static TilingRegistry registry;
        return registry;
    }
    // `type` may be in quotes. With `chips`, the template is only for those values of SocVersion or NpuArch.
    template <class Template>
    bool add(std::string type, int32_t priority, std::vector<int32_t> chips = {}) {
        type.erase(std::remove(type.begin(), type.end(), '"'), type.end());
        const auto tile = [](gert::TilingContext* context) { return std::make_unique<Template>(context)->DoTiling(); };
        templates_[type].emplace(priority, Entry{tile, chips});
        return true;
    }
    ge::graphStatus DoTilingImpl(gert::TilingContext* context) {
        std::vector<int32_t> priorities;
        for (const auto& each : templates_[context->GetNodeType()]) priorities.push_back(each.first);
        return DoTilingImpl(context, priorities);
    }
    ge::graphStatus DoTilingImpl(gert::TilingContext* context, const std::vector<int32_t>& priorities) {
        const platform_ascendc::PlatformAscendC chip(context->GetPlatformInfo());
        const int32_t names[] = {int32_t(chip.GetSocVersion()), int32_t(chip.GetCurNpuArch())};
        for (int32_t priority : priorities) {
            for (auto [each, end] = templates_[context->GetNodeType()].equal_range(priority); each != end; ++each) {
                const std::vector<int32_t>& chips = each->second.chips;
                if (!chips.empty() && std::find_first_of(chips.begin(), chips.end(), names, names + 2) == chips.end())
                    continue;
                const ge::graphStatus status = each->second.tile(context);
                if (status != ge::GRAPH_PARAM_INVALID) return status;
            }
        }
        MHCLAB_LOG_ERROR("no tiling template of %s takes these inputs", context->GetNodeType());
        return ge::GRAPH_FAILED;
    }

  private:
    struct Entry {
        ge::graphStatus (*tile)(gert::TilingContext*);
        std::vector<int32_t> chips;
    };
    std::map<std::string, std::multimap<int32_t, Entry>> templates_;
};

using TilingRegistryNew = TilingRegistry;
using TilingRegistryArch = TilingRegistry;

// A key of 10^19 plus one decimal digit for each argument, the first being the lowest.
template <class... Digits>
constexpr uint64_t GET_TILINGKEY(Digits... digits) {
    uint64_t key = 10'000'000'000'000'000'000u, weight = 1;
    ((key += static_cast<uint64_t>(digits) * weight, weight *= 10), ...);
    return key;
}

}  // namespace mhclab::host::common

// The repositories each have their own namespace for these.
#define MHCLAB_COMMON_NAMES_IN(space)     \
    namespace space {                     \
    using namespace mhclab::host::common; \
    }
MHCLAB_COMMON_NAMES_IN(Ops::NN::Optiling)
MHCLAB_COMMON_NAMES_IN(Ops::NN::OpTiling)
MHCLAB_COMMON_NAMES_IN(Ops::Transformer::OpTiling)
MHCLAB_COMMON_NAMES_IN(Ops::Math::OpTiling)
MHCLAB_COMMON_NAMES_IN(Ops::Cv::OpTiling)
MHCLAB_COMMON_NAMES_IN(optiling)

#define MHCLAB_REGISTER_TEMPLATE(type, Template, ...)   \
    static const bool MHCLAB_UNIQUE(mhclab_template_) = \
        ::mhclab::host::common::TilingRegistry::GetInstance().add<Template>(#type, __VA_ARGS__)
#define REGISTER_TILING_TEMPLATE(type, Template, priority) MHCLAB_REGISTER_TEMPLATE(type, Template, priority)
#define REGISTER_OPS_TILING_TEMPLATE REGISTER_TILING_TEMPLATE
#define REGISTER_TILING_TEMPLATE_NEW(type, Template, chips, priority) \
    MHCLAB_REGISTER_TEMPLATE(type, Template, priority, {chips})
#define REGISTER_TILING_TEMPLATE_WITH_SOCVERSION REGISTER_TILING_TEMPLATE_NEW
#define REGISTER_TILING_TEMPLATE_WITH_ARCH REGISTER_TILING_TEMPLATE_NEW

#define OPS_LOG_D OP_LOGD
#define OPS_LOG_I OP_LOGI
#define OPS_LOG_W OP_LOGW
#define OPS_LOG_E OP_LOGE
#define OPS_REPORT_VECTOR_INNER_ERR OP_LOGE
#define OPS_REPORT_CUBE_INNER_ERR OP_LOGE
#define CUBE_INNER_ERR_REPORT OP_LOGE
#define VECTOR_INNER_ERR_REPORT_TILIING OP_LOGE
#define OP_TILING_CHECK OP_CHECK_IF
#define OPS_CHECK OP_CHECK_IF
#define OPS_ERR_IF OP_CHECK_IF
#define OPS_CHECK_NULL_WITH_CONTEXT OP_CHECK_NULL_WITH_CONTEXT
#define OPS_LOG_E_IF_NULL(who, pointer, action) \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(who, "%s is nullptr", #pointer), action)
#define OP_LOGE_IF(condition, result, ...) OP_CHECK_IF(condition, OP_LOGE(__VA_ARGS__), return result)
