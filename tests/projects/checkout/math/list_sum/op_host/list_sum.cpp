// y[i] = the sum over the list xs of row row_indices[i], times weights[0]. `first` gets xs[0][0] in the type
// `first_type`.
#include "log/log.h"
#include "op_host/split.h"
#include "op_host/tiling_templates_registry.h"
#include "register/op_def_registry.h"

namespace optiling {
constexpr int64_t MOST_CORES = 4;
constexpr int64_t SHORT_ROW = 64;
constexpr int64_t IDLE_LIMIT = 1 << 30;
constexpr int32_t SPARE_WORDS = 3;
constexpr uint32_t LONGEST_ROW = 256;

BEGIN_TILING_DATA_DEF(RowRange)
TILING_DATA_FIELD_DEF(uint32_t, count);
TILING_DATA_FIELD_DEF_ARR(uint16_t, SPARE_WORDS, spare);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(ListSumTiling)
TILING_DATA_FIELD_DEF(uint8_t, calls);
TILING_DATA_FIELD_DEF_STRUCT(RowRange, range);
TILING_DATA_FIELD_DEF(float, weight);
TILING_DATA_FIELD_DEF(int64_t, width);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ListSum, ListSumTiling)

class AnyRows : public TilingBaseClass {
  public:
    using TilingBaseClass::TilingBaseClass;

  protected:
    ge::graphStatus GetShapeAttrsInfo() override {
        const gert::Shape& shape = context_->GetDynamicInputShape(0, 0)->GetStorageShape();
        OP_CHECK_IF(shape.GetDimNum() != 2, OP_LOGE(context_, "xs has %zu axes", shape.GetDimNum()),
                    return ge::GRAPH_FAILED);
        width_ = shape.GetDim(1);
        if (width_ > LONGEST_ROW || width_ % 8 != 0) {
            OP_LOGE(context_, "a row of %ld is not supported", width_);
            return ge::GRAPH_FAILED;
        }
        count_ = context_->GetRequiredInputShape(1)->GetStorageShape().GetShapeSize();
        if (const gert::Tensor* most = context_->GetOptionalInputTensor(2)) count_ = most->GetData<int64_t>()[0];
        return ge::GRAPH_SUCCESS;
    }
    ge::graphStatus DoOpTiling() override {
        const std::string fault = context_->GetAttrs()->GetStr(2);
        if (fault == "crash") *static_cast<volatile int*>(nullptr) = 1;
        if (fault == "divide") count_ /= width_ - width_ * (count_ > 0);
        if (fault == "exit") exit(3);
        if (fault == "throw") fault.at(99);
        if (fault == "print") return printf("printed reason\n"), ge::GRAPH_FAILED;
        if (fault == "lack") count_ = common::OnlyInCann(count_);
        for (volatile bool hangs = fault == "hang"; hangs;) {
        }
        return ge::GRAPH_SUCCESS;
    }
    ge::graphStatus PostTiling() override {
        static std::vector<int> calls;
        calls.push_back(1);
        ListSumTiling tiling;
        tiling.set_calls(calls.size());
        tiling.range.set_count(count_);
        tiling.range.get_spare()[SPARE_WORDS - 1] = context_->GetAttrs()->GetListListInt(3)->GetSize();
        tiling.set_weight(context_->GetAttrs()->GetListFloat(0)->GetData()[0]);
        tiling.set_width(width_);
        tiling.SaveToBuffer(context_->GetRawTilingData()->GetData(), context_->GetRawTilingData()->GetCapacity());
        context_->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
        return context_->SetBlockDim(count_ > IDLE_LIMIT ? 1 : common::CoresFor(count_, MOST_CORES));
    }
    ge::graphStatus GetWorkspaceSize() override {
        const platform_ascendc::PlatformAscendC chip(context_->GetPlatformInfo());
        context_->GetWorkspaceSizes(1)[0] = chip.GetLibApiWorkSpaceSize() + chip.GetCoreNumAiv();
        return ge::GRAPH_SUCCESS;
    }
    ge::graphStatus GetPlatformInfo() override { return ge::GRAPH_SUCCESS; }
    ge::graphStatus DoLibApiTiling() override { return ge::GRAPH_SUCCESS; }
    bool IsCapable() override { return true; }
    uint64_t GetTilingKey() const override { return 20; }

    int64_t width_ = 0, count_ = 0;
};

class ShortRows : public AnyRows {
    using AnyRows::AnyRows;
    bool IsCapable() override { return width_ <= SHORT_ROW && count_ < 64; }
    uint64_t GetTilingKey() const override { return 10; }
};

REGISTER_TILING_TEMPLATE("ListSum", AnyRows, 2);
REGISTER_OPS_TILING_TEMPLATE(ListSum, ShortRows, 1);
IMPL_OP_OPTILING(ListSum).Tiling([](gert::TilingContext* context) {
    return TilingRegistry::GetInstance().DoTilingImpl(context);
});
}  // namespace optiling

namespace ops {
class ListSum : public OpDef {
  public:
    explicit ListSum(const char* name) : OpDef(name) {
        Input("xs").ParamType(DYNAMIC).DataType({ge::DT_FLOAT, ge::DT_FLOAT, ge::DT_FLOAT16});
        Input("row_indices").DataTypeList({ge::DT_INT32});
        Input("most").ParamType(OPTIONAL).ValueDepend(OPTIONAL).DataTypeList({ge::DT_INT64});
        Output("y").Follow("xs", FollowType::DTYPE);
        Output("first").DataType({ge::DT_FLOAT, ge::DT_INT32, ge::DT_FLOAT}).InitValue(7);
        Attr("weights").AttrType(OPTIONAL).ListFloat({1.0f});
        Attr("first_type").AttrType(OPTIONAL).Int(ge::DT_FLOAT);
        Attr("fault").AttrType(OPTIONAL).String("");
        Attr("groups").AttrType(OPTIONAL).ListListInt({{1, 2}, {3}});
        SetInferShape([](gert::InferShapeContext* context) {
            const int64_t rows = context->GetRequiredInputShape(1)->GetShapeSize();
            *context->GetOutputShape(0) = {rows, context->GetDynamicInputShape(0, 0)->GetDim(1)};
            *context->GetOutputShape(1) = {2};
            return ge::GRAPH_SUCCESS;
        });
        SetInferDataType([](gert::InferDataTypeContext* context) {
            return context->SetOutputDataType(1, ge::DataType(*context->GetAttrs()->GetInt(1)));
        });
        AICore().AddConfig("ascend910b");
    }
};
OP_ADD(ListSum);
}  // namespace ops
