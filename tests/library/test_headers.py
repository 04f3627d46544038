"""How the high-level API comes into a kernel's build, and what the result says of it."""

import re
import shutil
import subprocess

import pytest

import mhclab
from mhclab import paths
from mhclab.custom import headers

LIBRARY = paths.KERNELS / "host" / "library"
PAGE = (paths.KERNELS.parent / "docs" / "high-level-api.md").read_text()
SHARED_WITH_THE_BASIC_API = {"ReduceSum", "ReduceMax", "ReduceMin", "Select", "Transpose"}


def test_each_call_of_the_page_brings_its_header():
    table = PAGE.split("## Calls")[1].split("## On the Ascend 950")[0]
    calls = set(re.findall(r"`([A-Z]\w+)`", table)) - {"AR", "RA"}
    assert calls - headers.library().keys() == SHARED_WITH_THE_BASIC_API


def test_a_result_names_the_calls_that_ran_and_no_others():
    built = mhclab.compile_kernel("""
        using namespace AscendC;
        __aicore__ inline int RmsNorm(int Sum) { return Sum; }
        template <bool high_level>
        __global__ __vector__ void run() {
            LocalTensor<float> x(TPosition::VECCALC, 0, 8);
            Duplicate(x, 1.0f, RmsNorm(8));
            Exp<float, true>(x, x, 8);
            if constexpr (high_level) Log(x, x, 8);
        }""")
    assert built.run.of(False)[1](device="sim").caveat == ""
    assert built.run.of(True)[1](device="sim").caveat.endswith("mhclab's implementation, not the vendor's: Log")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("architecture", [2201, 3510])
def test_both_compilers_read_the_headers(compiler, architecture):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    public = {path for found in headers.library().values() for path in found if path.parent == LIBRARY}
    source = "".join(f'#include "{path}"\n' for path in [LIBRARY.parent / "kernel_operator.h", *sorted(public)])
    subprocess.run(
        [compiler, "-std=c++2a", f"-D__NPU_ARCH__={architecture}", "-fsyntax-only", "-xc++", "-"],
        input=source,
        text=True,
        check=True,
    )
