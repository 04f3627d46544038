"""Which architecture a kernel is built for, and the errors for what one lacks or mhclab leaves out."""

import numpy as np
import pytest

import mhclab
from mhclab.custom import CompileError, Output, operator
from mhclab.devices import Sim

FACTS = """#include "kernel_operator.h"
constexpr int64_t EXTRA = 0;
extern "C" __global__ __aicore__ void facts(__gm__ int64_t* y) {
    y[0] = __NPU_ARCH__ + EXTRA;
    y[1] = __CCE_AICORE__;
    y[2] = AscendC::TOTAL_UB_SIZE;
#if defined(__DAV_C310_VEC__) && defined(__DAV_C310__) && !defined(__DAV_C220_VEC__)
    y[3] = AscendC::GetCtrlSpr<60, 60>();
#else
    y[3] = -1;
#endif
}
__global__ __vector__ void fill_ub(int32_t kib) {
    AscendC::Duplicate(AscendC::LocalTensor<float>(AscendC::TPosition::VECIN, 0, kib << 8), 1, kib << 8);
}
__global__ __vector__ void take_ub(int32_t kib) {
    AscendC::TPipe pipe;
    AscendC::TBuf<> buffer;
    pipe.InitBuffer(buffer, kib << 10);
}
"""
OF_A2, OF_950 = [2201, 220, 192 << 10, -1], [3510, 310, 248 << 10, 1]


def facts_from(kernels, **where):
    y = np.zeros(4, np.int64)
    ran = kernels.facts[1](y, **where)
    return y.tolist(), ran.device


def test_a_kernel_without_a_chip_is_built_for_the_one_that_it_runs_on():
    kernels = mhclab.compile_kernel(FACTS)
    assert facts_from(kernels, device="cpu")[0] == OF_A2
    for where in ({"device": Sim("950PR")}, {"device": "cpu:950PR"}, {"device": "cpu", "chip": "950PR"}):
        assert facts_from(kernels, **where)[0] == OF_950
    assert facts_from(kernels.with_constants(EXTRA=1), device="cpu:950PR")[0][0] == 3511
    assert facts_from(kernels, device="sim")[0] == OF_A2


def test_a_kernel_with_a_chip_runs_there_and_not_on_the_other_architecture():
    kernels = mhclab.compile_kernel(FACTS, chip="950PR")
    assert facts_from(kernels, device="cpu") == (OF_950, "cpu")
    assert facts_from(kernels, device="sim") == (OF_950, "sim:Ascend950PR_9579")
    assert facts_from(kernels, device="sim:950PR_9589") == (OF_950, "sim:Ascend950PR_9589")
    with pytest.raises(ValueError, match=r"built for Ascend 950, and Ascend910B2 runs Atlas A2 code.*sim:950PR"):
        facts_from(kernels, device="sim:910B2")
    with pytest.raises(ValueError, match="built for Atlas A2, and Ascend950PR_9579 runs Ascend 950 code"):
        facts_from(mhclab.compile_kernel(FACTS, chip="910B4"), device="cpu:950PR")


def test_the_950_has_248_kib_of_ub():
    take = mhclab.compile_kernel(FACTS, chip="950PR").take_ub[1]
    take(248)
    with pytest.raises(mhclab.KernelError, match=r"buffer overflow.*253952"):
        take(249)


def test_a_kernel_that_places_tensors_in_all_256_kib_is_told_how_to_run():
    fill = mhclab.compile_kernel(FACTS, chip="950PR").fill_ub[1]
    with pytest.raises(mhclab.KernelError, match=r'buffer overflow.*replace\(ub_bytes="256 KiB"\)'):
        fill(256)
    assert fill(256, device="sim", chip=mhclab.chip("950PR").replace(ub_bytes="256 KiB")).checked


def test_an_operator_gets_the_build_for_each_chip():
    kernels = mhclab.compile_kernel(FACTS)

    @operator
    def facts(n, chip):
        expected = np.array(OF_950 if chip.arch == 3510 else OF_A2)
        return kernels.facts[1].bind(Output(4, "int64", lambda: expected, fill=0))

    for device in ("sim:910B2", "sim:950PR"):
        assert mhclab.sweep(facts, {"n": [1]}, device=device).status.tolist() == ["ok"]


def test_an_operator_runs_on_the_chip_that_its_kernels_name():
    by_kind = {"facts": mhclab.compile_kernel(FACTS, chip="950PR").facts}

    def launch():
        return by_kind["facts"][1].bind(Output(4, "int64", lambda: np.array(OF_950), fill=0))

    @operator
    def facts(n, *, unused=1):
        return launch()

    for device, name in (
        ("sim", "Ascend950PR_9579"),
        ("cpu", "Ascend950PR_9579"),
        ("sim:950PR_9589", "Ascend950PR_9589"),
    ):
        assert mhclab.sweep(facts, {"n": [1]}, device=device)[["status", "chip"]].values.tolist() == [["ok", name]]
    assert mhclab.profile(facts, {"n": 1}).device == "sim:Ascend950PR_9579"
    assert "sim:Ascend950PR_9579" in str(mhclab.tune(facts, {"n": 1}, measurements=1))
    assert facts.rule(n=1).chip.name == "Ascend950PR_9579"


def test_a_simulated_call_shows_the_caveat_of_its_timing():
    facts, y = mhclab.compile_kernel(FACTS, chip="950PR").facts[1], np.zeros(4, np.int64)
    assert "thin evidence" in repr(facts(y, device="sim"))
    assert facts(y, device="cpu").caveat == ""


def kernel_with(statement, before=""):
    return (
        f'#include "kernel_operator.h"\nusing namespace AscendC;\n{before}\n'
        "__global__ __vector__ void k(__gm__ int32_t* y) {\n"
        f"LocalTensor<float> x(TPosition::VECIN, 0, 64); GlobalTensor<float> g; {statement}\n}}\n"
    )


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("__VEC_SCOPE__ { }", r"register API \(__VEC_SCOPE__\)"),
        ("AscendC::MicroAPI::RegTensor<float> r;", r"register API \(MicroAPI\)"),
        ("MultiCopyParams<float, 1> p{}; Mutex::Lock<PIPE_V>(0);", r"MultiCopyParams(.|\n)*Atlas A2 has no Mutex"),
        ("Cast(x.ReinterpretCast<fp8_e5m2_t>(), x, RoundMode::CAST_RINT, 64);", "Cast of fp8_e5m2_t"),
    ],
)
def test_what_only_the_950_has_is_named_in_a_build_for_a2(statement, message):
    with pytest.raises(CompileError, match=rf'Atlas A2 has no {message}.*chip="950PR"'):
        mhclab.compile_kernel(kernel_with(statement))


def test_the_types_that_a_call_takes_depend_on_the_chip():
    with pytest.raises(CompileError, match="Add takes only half, float, int16_t, int32_t on Atlas A2"):
        mhclab.compile_kernel(kernel_with("auto b = x.ReinterpretCast<bfloat16_t>(); Add(b, b, b, 8);"))
    with pytest.raises(CompileError, match="Ascend 950 has no register with the last maximum"):
        mhclab.compile_kernel(kernel_with("float v, i; GetReduceRepeatMaxMinSpr(v, i);"), chip="950PR")


LEFT_OUT = """#include "simt_api/asc_simt.h"
#include "atvoss/util/dag.h"
#include "tensor_api/tensor.h"
using namespace AscendC::Te;
__simt_vf__ LAUNCH_BOUND(64) inline void Threads(__gm__ int32_t* y) { y[threadIdx.x] = 1; }
template <class T> struct Graph { using Dag = DAGSch<Bind<Vec::CopyOut<T>, Placeholder::Out0<T>>>; };
template <int way> struct Sender { __aicore__ void Send() {} };
template <> struct Sender<2> { Hccl<> cards; __aicore__ void Send(); };
__aicore__ void Tensors() { auto t = Te::MakeTensor(1); }
template <int way> __aicore__ inline void Run(__gm__ int32_t* y) {
    if constexpr (way == 1) asc_vf_call<Threads>(dim3(64), y);
    else y[0] = 7;
    switch (way) {
        case 3: { ElementwiseSch<0, typename Graph<float>::Dag> schedule; break; }
        case 4: { Tensors(); break; }
        default: y[1] = 8;
    }
    if (way == 2) { Sender<way>().Send(); }
    if (way == 5) { Simt::ThreadBarrier(); }
}"""


def test_what_is_left_out_may_stand_in_code_that_no_kernel_needs():
    y = np.zeros(2, np.int32)
    mhclab.compile_kernel(kernel_with("Run<0>(y);", LEFT_OUT), chip="950PR").k[1](y)
    assert y.tolist() == [7, 8]


@pytest.mark.parametrize(
    ("way", "message"),
    [
        (1, "13: Threads uses SIMT"),
        (2, "20: Sender uses HCCL"),
        (3, "16: ElementwiseSch is part of opbase's atvoss templates"),
        (4, "11: Te is part of the tensor API"),
        (5, "21: Simt is part of SIMT"),
    ],
)
def test_what_is_left_out_is_named_when_a_kernel_needs_it(way, message):
    with pytest.raises(CompileError, match=rf"kernel.cpp:{message}.*which mhclab does not support"):
        mhclab.compile_kernel(kernel_with(f"Run<{way}>(y);", LEFT_OUT), chip="950PR")


def test_a_variable_may_have_a_name_that_is_left_out():
    y = np.zeros(1, np.int32)
    mhclab.compile_kernel(kernel_with("int threadIdx = 3; y[0] = threadIdx;"), chip="950PR").k[1](y)
    assert y[0] == 3


def test_a_kernel_may_have_the_name_of_a_built_in_function():
    y = np.int32([-3])
    mhclab.compile_kernel("__global__ __vector__ void abs(__gm__ int32_t* y) { y[0] = max(y[0], 2); }\n").abs[1](y)
    assert y[0] == 2


def test_a_function_may_be_defined_once_for_the_host_and_once_for_the_device():
    both = "int Side(int x) { return x; }\n__aicore__ inline int Side(int y) { return -y; }"
    y = np.zeros(1, np.int32)
    mhclab.compile_kernel(kernel_with("y[0] = Side(2);", both)).k[1](y)
    assert y[0] == -2
