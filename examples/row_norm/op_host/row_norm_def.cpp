#include "register/op_def_registry.h"

namespace ops {

class RowNorm : public OpDef {
  public:
    explicit RowNorm(const char* name) : OpDef(name) {
        const std::vector<ge::DataType> types = {ge::DT_FLOAT16, ge::DT_BF16, ge::DT_FLOAT};
        Input("x").ParamType(REQUIRED).DataType(types).FormatList({ge::FORMAT_ND});
        Input("gamma").ParamType(REQUIRED).DataType(types).FormatList({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType(types).FormatList({ge::FORMAT_ND});
        Attr("epsilon").AttrType(OPTIONAL).Float(1e-6f);

        OpAICoreConfig withRegisters;
        withRegisters.ExtendCfgInfo("opFile.value", "row_norm_apt");
        AICore().AddConfig("ascend910b");
        AICore().AddConfig("ascend950", withRegisters);
    }
};

OP_ADD(RowNorm);

}  // namespace ops
