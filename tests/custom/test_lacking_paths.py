"""A copy along a path that the chip lacks is a compile error, where the source states its tensors' positions."""

import re

import numpy as np
import pytest

import mhclab
from mhclab.custom import CompileError

HEAD = '#include "kernel_operator.h"\nusing namespace AscendC;\n'
ON_THE_950 = """
template <class T> class Steps {
  public:
    __aicore__ void Run();
    __aicore__ void Clear() { auto right = rights.template Get<T>(); InitConstValue(right, {1, 1, 0, T(0)}); }  // Fill
  private:
    GlobalTensor<T> x, y;
    TQue<QuePosition::A2, 1> others, lefts;
    TBuf<AscendC::TPosition::B2> rights;
    LocalTensor<T> staged;
};
template <class T> __aicore__ void Steps<T>::Run() {
    AscendC::LocalTensor<T> left = this->lefts.template AllocTensor<T>();
    AscendC::LoadData<T>(left[1 << 8], x[0], LoadData2DParams());  // from global memory to L0A
    LocalMemAllocator<Hardware::L1> l1;
    staged = l1.Alloc<T>(256);
    DataCopy(y, staged, 256);  // from L1 to global memory
    Clear();
}
__global__ __cube__ void k() { Steps<half>().Run(); }
"""
ON_A2 = """
__global__ __mix__(1, 2) void k() {
    LocalTensor<float> in_ub(TPosition::VECIN, 0, 256), sums{TPosition::CO1, 0, 256};
    auto in_l1 = LocalTensor<float>(TPosition::B1, 0, 256);
    Fixpipe(in_ub, sums, FixpipeParamsV220());  // from L0C to UB
    DataCopy(in_ub, in_l1, 256);  // from L1 to UB
}
"""


@pytest.mark.parametrize(("source", "chip", "name"), [(ON_THE_950, "950PR", "Ascend 950"), (ON_A2, None, "Atlas A2")])
def test_each_lacking_path_is_named_with_its_line(source, chip, name):
    with pytest.raises(CompileError) as caught:
        mhclab.compile_kernel(HEAD + source, chip=chip)
    lines = enumerate((HEAD + source).split("\n"), 1)
    marked = {number: line.partition("// ")[2] for number, line in lines if "// " in line}
    errors = dict(re.findall(rf"kernel.cpp:(\d+): \w+: {name} has no (.*)", str(caught.value)))
    assert sorted(map(int, errors)) == sorted(marked)
    assert all(words in errors[str(number)] for number, words in marked.items())


ALLOWED = """
struct Sender {
    __aicore__ Sender(LocalTensor<float> given) : tile(given) {}
    __aicore__ void Send(GlobalTensor<float> y) { DataCopy(y, tile, 8); }
    LocalTensor<float> tile;
};
__aicore__ void Unused(GlobalTensor<float> y) { LocalTensor<float> tile(TPosition::A1, 0, 8); DataCopy(y, tile, 8); }
__aicore__ void Send(GlobalTensor<float> y, const LocalTensor<float>& tile) { DataCopy(y, tile, 8); }
template <bool through_l1> __global__ __vector__ void k(__gm__ float* to) {
    GlobalTensor<float> y;
    y.SetGlobalBuffer(to);
    LocalTensor<float> tile(TPosition::A1, 0, 8), in_l1(TPosition::A1, 0, 8);
    tile = LocalTensor<float>(TPosition::VECOUT, 0, 8);
    Duplicate(tile, 3.0f, 8);
    PipeBarrier<PIPE_ALL>();
    if (through_l1) DataCopy(y, in_l1, 8);
    if constexpr (through_l1) Unused(y);
    DataCopy(y, tile, 8);
    Send(y[8], tile);
    Sender(tile).Send(y[16]);
}
"""


def test_code_that_no_kernel_needs_and_names_with_several_positions_compile():
    y = np.zeros(24, np.float32)
    mhclab.compile_kernel(HEAD + ALLOWED, chip="950PR").k.of("false")[1](y)
    assert (y == 3).all()
