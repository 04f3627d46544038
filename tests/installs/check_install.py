"""Uses an installed mhclab as a new user would. .ci/installs runs it in an empty folder, with no checkout in reach."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import mhclab
from mhclab import paths

KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;

extern "C" __global__ __aicore__ void twice(GM_ADDR x, GM_ADDR y, uint32_t length) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GlobalTensor<float> source, target;
    source.SetGlobalBuffer((__gm__ float*)x + GetBlockIdx() * length);
    target.SetGlobalBuffer((__gm__ float*)y + GetBlockIdx() * length);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, length * sizeof(float));
    LocalTensor<float> values = buffer.Get<float>();
    DataCopy(values, source, length);
    PipeBarrier<PIPE_ALL>();
    Muls(values, values, 2.0f, length);
    PipeBarrier<PIPE_ALL>();
    DataCopy(target, values, length);
}
"""


def command(*arguments):
    return subprocess.check_output([Path(sys.executable).with_name("mhclab"), *arguments], text=True)


def check_everything_comes_from_the_environment():
    assert all(path.is_relative_to(Path(sys.prefix).resolve()) for path in (paths.DATA, paths.KERNELS))
    assert "C++ compiler" in command("doctor")
    assert "Ascend910B2" in command("explain", "matmul", "m=1024", "n=576", "k=6144", "layout_b=col")


def check_compile_kernel():
    Path("twice.cpp").write_text(KERNEL)
    x, y = np.arange(512, dtype=np.float32), np.zeros(512, np.float32)
    mhclab.compile_kernel("twice.cpp").twice[8](x, y, 64, device="cpu")
    assert np.array_equal(y, 2 * x)


def check_init_and_reproduce():
    command("init", "mine")
    experiments = {path.stem for path in Path("mine/experiments").glob("*.yaml")}
    assert len(list(Path("mine/notebooks").glob("*.ipynb"))) >= len(experiments) > 4
    command("reproduce", "--device", "sim", "--out", "report")
    summary = json.loads(Path("report/summary.json").read_text(encoding="utf-8"))
    assert set(summary) == experiments
    assert all(entry["verdict"] for entry in summary.values())
    assert summary["read_once"]["source"] == "simulated"
    assert Path("report/index.html").stat().st_size > 10_000


if __name__ == "__main__":
    for check in (check_everything_comes_from_the_environment, check_compile_kernel, check_init_and_reproduce):
        check()
        print(f"{check.__name__} passed", flush=True)
