#include "register/op_def_registry.h"

namespace ops {

class AddOffset : public OpDef {
  public:
    explicit AddOffset(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT});
        Output("y").ParamType(REQUIRED).Follow("x");
        Attr("mode").AttrType(OPTIONAL).Int(0);

        OpAICoreConfig wider;
        wider.Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_BF16});
        AICore().AddConfig("ascend950", wider);
#ifndef ONLY_950
        AICore().AddConfig("ascend910b");
#endif
    }
};

OP_ADD(AddOffset);

}  // namespace ops
