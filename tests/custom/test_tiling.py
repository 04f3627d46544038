"""Operator-style kernels: GET_TILING_DATA, tiling keys and DTYPE_ macros."""

import numpy as np
import pytest

import mhclab

KERNEL = """
extern "C" __global__ __aicore__ void op(GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    REGISTER
    GET_TILING_DATA(data, tiling);
    if (GetSysWorkSpacePtr() == nullptr) return;
    __gm__ DTYPE_Y* out = (__gm__ DTYPE_Y*)y;
    if (TILING_KEY_IS(1)) {
        out[0] = data.length, out[1] = data.scale, out[2] = data.inner.steps[1];
    } else if (TILING_KEY_IS(1000000000000000001)) {
        KERNEL_TASK_TYPE(1000000000000000001, KERNEL_TYPE_AIC_ONLY);
        out[0] = ASCEND_IS_AIC;
    }
}
"""
STRUCTS = """
constexpr int STEPS = 2;
struct Inner { int64_t steps[STEPS] = {}; };
namespace ops { class Data { public: uint32_t length = 0; float scale; Inner inner; }; }
"""
HOST_HEADER = """
BEGIN_TILING_DATA_DEF(Inner)
  TILING_DATA_FIELD_DEF_ARR(int64_t, 2, steps);
END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(Data)
  TILING_DATA_FIELD_DEF(uint32_t, length);  // elements
  TILING_DATA_FIELD_DEF(float, scale);
  TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Op, Data)
"""
VALUES = {"length": 7, "scale": 0.5, "inner": {"steps": np.array([1, -2])}}
DTYPE = np.dtype([("length", "u4"), ("scale", "f4"), ("inner", [("steps", "i8", 2)])])
RECORD = np.array((7, 0.5, ([1, -2],)), DTYPE)


def build(prefix="", register="", **options):
    return mhclab.compile_kernel(prefix + KERNEL, {"DTYPE_Y": np.float32, "REGISTER": register}, **options).op[1]


def result(kernel, *values, **named):
    y = np.zeros(3, np.float32)
    kernel(y, None, *values, **named)
    return y.tolist()


@pytest.mark.parametrize("described", [None, VALUES, DTYPE, RECORD, HOST_HEADER], ids=range(5))
def test_the_struct_comes_from_values_a_dtype_or_the_host_header(described):
    kernel = build(tiling=described, tiling_key=1)
    assert result(kernel, tiling=VALUES) == result(kernel, RECORD) == [7, 0.5, -2]
    if described is VALUES or described is RECORD:
        assert result(kernel) == [7, 0.5, -2]
    if described is not None:
        assert result(kernel, RECORD.tobytes()) == [7, 0.5, -2]


@pytest.mark.parametrize("how", [{"register": "REGISTER_TILING_DEFAULT(ops::Data);"}, {"tiling": "ops::Data"}])
def test_the_struct_can_be_the_sources_own(how):
    kernel = build(STRUCTS, tiling_key=1, **how)
    assert result(kernel, VALUES) == result(kernel, RECORD) == [7, 0.5, -2]


def test_a_header_defines_all_its_structs_by_name():
    kernel = build(
        "__aicore__ inline int64_t Last(const Inner& inner, const Data&) { return inner.steps[1]; }",
        tiling=HOST_HEADER,
        tiling_key=1,
    )
    assert result(kernel, VALUES) == [7, 0.5, -2]


def test_the_key_chooses_the_branch_and_the_kind_of_core():
    kernel = build(tiling=VALUES)
    assert result(kernel, tiling_key=1)[0] == 7
    assert result(kernel, tiling_key=10**18 + 1)[0] == 1
    with pytest.raises(TypeError, match="needs tiling_key=: it tests for 1, 1000000000000000001"):
        result(kernel)
    with pytest.raises(ValueError, match="tiling_key is 2, and the kernel tests only for 1, "):
        result(kernel, tiling_key=2)


def test_too_few_bytes_are_out_of_range():
    with pytest.raises(mhclab.KernelError, match=r"GET_TILING_DATA .* bytes 0 to 24 of argument tiling, which has 8"):
        result(build(tiling=VALUES, tiling_key=1), np.zeros(2, np.uint32))
