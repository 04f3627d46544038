#include "register/op_def_registry.h"

namespace ops {

class AddOffset : public OpDef {
  public:
    explicit AddOffset(const char* name) : OpDef(name) {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT});
        Attr("mode").AttrType(OPTIONAL).Int(0);

        OpAICoreConfig plain, wider;
        plain.Output("y").ParamType(REQUIRED).Follow("x");
        wider.Output("y").ParamType(REQUIRED).Follow("x");
        wider.Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_BF16});
        AICore().AddConfig("ascend950", wider);
#ifndef ONLY_950
        AICore().AddConfig("ascend910b", plain);
#endif
    }
};

OP_ADD(AddOffset);

}  // namespace ops
