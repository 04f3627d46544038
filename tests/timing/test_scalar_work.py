"""Counting what a kernel's own code executes."""

import shutil
import subprocess

import numpy as np
import pytest

import mhclab
from mhclab import devices
from mhclab.devices import host, timing_counters
from mhclab.devices.launch import Launch
from mhclab.operators import probes

SIM = devices.Sim()
# A function that calls nothing may keep its array below the stack pointer, where the counters must not write.
LOOPS = """
__attribute__((noinline)) long mix(long whole, long seed, long steps) {
    volatile long kept[4] = {1, 2, 3, 4};
    for (long step = 0; step < steps; ++step) whole = step & 4 ? (whole ^ step) / seed : whole * seed + kept[step & 3];
    return whole;
}
"""
KERNELS = f"""
#include "kernel_operator.h"
{LOOPS.replace("__attribute__", "__aicore__ __attribute__")}
extern "C" __global__ __vector__ void mixed(GM_ADDR y, int64_t seed, int64_t steps) {{
    AscendC::GlobalTensor<int64_t> result;
    result.SetGlobalBuffer((__gm__ int64_t*)y);
    result.SetValue(0, mix(1, seed, steps));
}}
extern "C" __global__ __vector__ void calls(int64_t steps) {{
    AscendC::LocalTensor<float> tensor(AscendC::TPosition::VECCALC, 0, 256);
    for (int64_t step = 0; step < steps; ++step) AscendC::Duplicate(tensor, 1.0f, 64, 4, 1, 8);
}}
extern "C" __global__ __vector__ void integers(GM_ADDR y, int64_t steps, uint64_t seed) {{
    uint64_t whole = seed;
    for (int64_t step = 0; step < steps; ++step) whole = (whole ^ step) * seed;
    *(__gm__ uint64_t*)y = whole;
}}
extern "C" __global__ __vector__ void triangle(GM_ADDR y, int64_t steps) {{
    int64_t sum = 0;
    for (int64_t step = 0; step < steps; ++step) sum += step;
    *(__gm__ int64_t*)y = sum;
}}
extern "C" __global__ __vector__ void helpers(GM_ADDR y, uint32_t unit, int64_t steps) {{
    float root = 2;
    uint32_t tiles = 0;
    for (int64_t step = 0; step < steps; ++step) root = sqrt(root + unit), tiles += AscendC::Ceil(uint32_t(step), unit);
    *(__gm__ float*)y = root + tiles;
}}
extern "C" __global__ __vector__ void elements(GM_ADDR y, int64_t way, int64_t steps) {{
    AscendC::LocalTensor<int32_t> tensor(AscendC::TPosition::VECCALC, 0, 4096);
    AscendC::Duplicate(tensor, 2, 4096);
    AscendC::PipeBarrier<PIPE_ALL>();
    __ubuf__ int32_t* pointer = (__ubuf__ int32_t*)tensor.GetPhyAddr();
    int32_t sum = 0, on_stack[4096];
    for (int64_t at = 0; way == 0 && at < steps; ++at) tensor.SetValue(at, sum += tensor.GetValue(at));
    for (int64_t at = 0; way == 1 && at < steps; ++at) sum += tensor(at), tensor(at) = sum;
    for (int64_t at = 0; way == 2 && at < steps; ++at) pointer[at] = sum += pointer[at];
    for (int64_t at = 0; way == 3 && at < steps; ++at) sum += ((__gm__ int32_t*)y)[at];
    for (int64_t at = 0; way == 4 && at < steps; ++at) tensor(at) = at;
    for (int64_t at = 0; way == 5 && at < steps; ++at) on_stack[at] = 2, sum += on_stack[at / 2];
    for (int64_t at = 0; way == 6 && at < steps; ++at) sum += float(((__gm__ half*)y)[at]);
    for (int64_t at = 0; way == 7 && at < steps; ++at) pointer[at] = 0;
    for (int64_t at = 0; way == 8 && at < steps; ++at) tensor.SetValue(at, 0);
    *(__gm__ int32_t*)y = sum;
}}
"""


@pytest.fixture(scope="module", params=["g++", "clang++"])
def kernels(request):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXX", request.param)
        built = mhclab.compile_kernel(KERNELS)
        built.calls[1].bind(1)
        return built


def count(parameter, launch):
    """How many operations a parameter prices, from the time that one more cycle for each adds."""
    dear, dearer = (
        SIM.with_timing(SIM.timing.replace(**{parameter: cycles})).time(launch, "warm") for cycles in (100, 101)
    )
    return (dearer - dear) * SIM.chip.clock_mhz


def launch_of(call):
    return Launch(
        call.kernel, 1, call.arguments, tuple(at for at, name in enumerate(call.names) if name == "y"), SIM.chip
    )


def test_counters_change_no_result_and_count_only_the_branches_taken(kernels):
    y, whole = np.zeros(1, np.int64), 1
    for step in range(1000):
        whole = (whole ^ step) // 3 if step & 4 else whole * 3 + (step & 3) + 1
    kernels.mixed[1](y, 3, 1000)
    assert y[0] == whole
    assert count("scalar_divide_cycles", launch_of(kernels.mixed[1].bind(y, 3, 1000))) == pytest.approx(500)


def test_the_checks_in_our_headers_are_not_the_kernels_work(kernels):
    per_step = count("scalar_integer_cycles", launch_of(kernels.calls[1].bind(1000))) / 1000
    assert per_step == pytest.approx(2, abs=0.01)  # the loop's addition and its branch


def test_a_users_loop_costs_what_a_built_in_one_does(kernels):
    own = launch_of(kernels.integers[1].bind(np.zeros(1, np.uint64), 100_000, 3))
    assert SIM.time(own, "warm") == pytest.approx(
        SIM.time(probes.scalar_steps(SIM.chip, "integer", 100_000), "warm"), rel=0.01
    )


def test_a_loop_that_has_a_formula_is_still_run(kernels):
    call = kernels.triangle[1].bind(np.zeros(1, np.int64), 1000)
    assert count("scalar_integer_cycles", launch_of(call)) / 1000 == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize(("way", "reads"), list(enumerate([1, 1, 1, 1, 0, 0, 1, 0])))
def test_an_element_costs_one_read_however_it_is_reached(kernels, way, reads):
    y = np.zeros(1000, np.int32)
    call = kernels.elements[1].bind(y, way, 1000)
    assert count("scalar_read_cycles", launch_of(call)) == pytest.approx(1000 * reads, abs=0.5)
    assert count("scalar_integer_cycles", launch_of(call)) >= 2000
    kernels.elements[1](y, way, 1000)
    assert y[0] == (2000 if way in (0, 1, 2, 5) else 0)


def test_a_helpers_division_and_a_square_root_are_the_kernels_work(kernels):
    call = kernels.helpers[1].bind(np.zeros(1, np.float32), 7, 1000)
    assert count("scalar_divide_cycles", launch_of(call)) == pytest.approx(2000)


def test_set_value_is_one_instruction(kernels):
    idle, setting = (launch_of(kernels.elements[1].bind(np.zeros(1, np.int32), 8, steps)) for steps in (1, 4001))
    operations = count("scalar_integer_cycles", setting) - count("scalar_integer_cycles", idle)
    assert 3 * 4000 - 1 < operations < 4 * 4000 + 1  # with the loop's two, and perhaps one for the address
    cycles = (SIM.time(setting, "warm") - SIM.time(idle, "warm")) * SIM.chip.clock_mhz
    assert cycles == pytest.approx(operations * SIM.timing.values["scalar_integer_cycles"])


def test_arm_assembly_is_counted_and_still_assembles(tmp_path):
    if not (compiler := shutil.which("aarch64-linux-gnu-g++")):
        pytest.skip("there is no compiler for aarch64")
    (tmp_path / "loops.cpp").write_text(LOOPS + "void twice(int* x, int n) { while (n--) x[n * n] *= 2; }")
    assembly = tmp_path / "loops.s"
    subprocess.run([compiler, "-O1", "-fPIC", *timing_counters.FLAGS, "-S", "loops.cpp"], cwd=tmp_path, check=True)
    timing_counters.add_counters(assembly, assembly)
    assert assembly.read_text().count("ldr x1,[x0,#16]; add x1,x1,#1;") == 1  # the one division
    assert "ldr x1,[x0,#24]" in assembly.read_text() and "ldr x1,[x0,#32]" in assembly.read_text()  # an element
    subprocess.run([compiler, "-c", assembly], cwd=tmp_path, check=True)


def test_the_runtime_fits_in_the_loaders_spare_thread_local_space():
    segments = subprocess.check_output(["readelf", "--segments", "--wide", host.RUNTIME], text=True)
    (size,) = (int(line.split()[5], 16) for line in segments.splitlines() if line.split()[:1] == ["TLS"])
    assert size <= 512
