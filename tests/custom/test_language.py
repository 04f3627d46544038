"""The vendor's dialect of C++, under each host compiler that is installed."""

import platform
import re
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest

import mhclab
from mhclab import custom
from mhclab.sweeps import Store

SOURCE = Path(__file__).with_name("language.cpp")
HEAD = '#include "kernel_operator.h"\n'
STORE = "__global__ __aicore__ void store(__gm__ int32_t* out) { BODY }\n"


@pytest.fixture(scope="module", params=["clang++", "g++"])
def built(request):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXX", request.param)
        return mhclab.compile_kernel(SOURCE, {"DTYPE_X": "bfloat16", "ORIG_DTYPE_Y": "DT_INT64", "M": 2, "T": 3})


def stored(kernel, blocks=1, zero=0, **options):
    out = np.zeros(16 * blocks, np.int32)
    kernel[blocks](out, zero, **options)
    return out.tolist()


def at(mark):
    """The start of a message about the line that ends with this comment."""
    number = next(
        number for number, line in enumerate(SOURCE.read_text().split("\n"), 1) if line.endswith(f"// {mark}")
    )
    return re.escape(f"{SOURCE}:{number}: ")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dtype_guards", [27, 27, 3, 5, 8]),
        ("index", [1]),
        ("short_macros", [5]),
        ("brackets_in_heads", [16, 1]),
        ("unmarked_device_code", [1, 2, 3, 4, 5, 6, 27, 8]),
        ("implied_names", [6, 5, 4]),
        ("specialised_in_a_class", [6, 1, 1, 2, 1, 3, 4]),
        ("discarded_branch", [1]),
        ("assertions", [3]),
        ("calls_as_arguments", [10, 24, 2]),
    ],
)
def test_valid_code_means_what_it_means_on_a_card(built, name, expected):
    assert stored(built[name])[: len(expected)] == expected


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_each_block_has_its_own_block_locals(built, device):
    assert stored(built.block_locals, 6, device=device)[::16] == list(range(101, 107))
    assert stored(built.block_locals, 100, zero=1, device=device)[::16] == list(range(101, 201))


def test_a_false_assert_warns_and_stops_nothing(built):
    with pytest.warns(mhclab.KernelWarning, match=at("false_assertion") + "ASSERT: count > zero is false"):
        assert stored(built.assertions, zero=5)[0] == 3


def test_a_division_by_zero_goes_on(built, recwarn):
    warnings.simplefilter("always")
    assert stored(built.divisions, device="sim")[:5] == [7, 0, 0, 9, 1]
    if platform.machine() == "x86_64":  # other hosts do not notice
        assert len(recwarn) == 1
        assert re.match(at("division") + "an integer division: the divisor is 0", str(recwarn[0].message))


def test_a_crash_names_its_line(built):
    with pytest.raises(
        mhclab.KernelError, match=at("null_pointer") + r"null_pointer: .*SIGSEGV.* in block 1\n.*\*address"
    ):
        stored(built.null_pointer, 2)
    with pytest.raises(mhclab.KernelError, match=at("recursion") + ".*SIGSEGV"):
        stored(built.recursion)


def test_a_build_does_without_an_assert_or_a_library_name_that_is_in_its_way():
    own = "enum class CubeFormat { kMine = 1 };\n"
    out = np.zeros(1, np.int32)
    mhclab.compile_kernel(
        HEAD + own + STORE.replace("BODY", "ASSERT(long_gone > 0); *out = int(CubeFormat::kMine);")
    ).store[1](out)
    assert out[0] == 1


@pytest.mark.parametrize("header", ['"config/tile.h"', "<config/tile.h>", '"kernel_config.h"', '"lib/mine.h"'])
def test_a_missing_header_of_the_users_is_an_error(header):
    with pytest.raises(custom.CompileError, match=rf"kernel.cpp:2: .*{header[1:-1]}.*includes="):
        mhclab.compile_kernel(f"{HEAD}#include {header}\n{STORE.replace('BODY', '')}")


def test_a_guard_on_a_dtype_that_was_not_given_is_an_error():
    with pytest.raises(custom.CompileError, match=r'kernel.cpp:2: ORIG_DTYPE_X has no value.*"DTYPE_X"'):
        mhclab.compile_kernel(f"{HEAD}#if ORIG_DTYPE_X == DT_FLOAT\n#endif\n{STORE}")


HIGH_LEVEL = """
#include "kernel_operator.h"
#include "op_kernel/math_util.h"
using namespace AscendC;
__global__ __aicore__ void plain(__gm__ int32_t* out) { *out = Ops::Base::CeilAlign(5, 4); }
__global__ __aicore__ void high(__gm__ int32_t* out) {
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 64);
    ArithProgression<int32_t>(buffer.Get<int32_t>(), 5, 2, 8);
    *out = buffer.Get<int32_t>().GetValue(3);
}
"""


def test_results_name_the_high_level_calls_of_their_own_kernel(tmp_path, capsys):
    kernels, out = mhclab.compile_kernel(HIGH_LEVEL), np.zeros(1, np.int32)
    assert not kernels.plain[1](out).caveat
    assert out[0] == 8
    run = kernels.high[1](out, device="sim")
    assert out[0] == 11

    @custom.operator
    def high(n):
        return kernels.high[1].bind(custom.Output(n, "int32"))

    row = mhclab.sweep(high, {"n": [1]}, device="sim", store=tmp_path / "runs.db").iloc[0]
    kept = Store(tmp_path / "runs.db").table().iloc[0]
    for text in (repr(run), repr(run.profile), row.caveat, kept.caveat, "".join(capsys.readouterr())):
        assert re.search("mhclab's implementation.*ArithProgression", text)


def test_a_struct_with_only_a_defaulted_constructor_is_filled_from_braces():
    types = """
struct Pair { int first, second; __aicore__ inline Pair() = default; ~Pair() = default; };
struct Twice { int value = 1; Twice() = default; __aicore__ Twice(int half) : value(2 * half) {} };
"""
    body = "Pair p{3, 4}; out[0] = p.second; out[1] = Twice{4}.value; out[2] = Twice().value;"
    out = np.full(3, 9, np.int32)
    mhclab.compile_kernel(HEAD + types + STORE.replace("BODY", body)).store[1](out)
    assert out.tolist() == [4, 8, 1]


def test_a_local_that_is_never_set_holds_zeros():
    helpers = """
struct Ids { __aicore__ Ids() {} int32_t ids[4]; };
__attribute__((noinline)) __aicore__ int used_stack(int at) {
    volatile int32_t a[32]; for (auto& x : a) x = 7; return a[at]; }
__attribute__((noinline)) __aicore__ int never_set(int at) {
    Ids unset; return ((volatile int32_t*)unset.ids)[at]; }
"""
    out = np.ones(2, np.int32)
    body = "out[0] = used_stack(out[0]); out[1] = never_set(out[1]);"
    mhclab.compile_kernel(HEAD + helpers + STORE.replace("BODY", body)).store[1](out)
    assert out.tolist() == [7, 0]


def test_a_destructor_may_fail_or_be_waiting_when_another_core_fails():
    kernel = mhclab.compile_kernel("""
using namespace AscendC;
struct Waits { __aicore__ ~Waits() { CrossCoreWaitFlag(1); } };
struct Fails { __aicore__ ~Fails() { WaitFlag<HardEvent::V_S>(0); } };
__global__ __mix__(1, 2) void ends(int fails) {
    if ASCEND_IS_AIC { Waits waits; if (fails == 2) WaitFlag<HardEvent::M_FIX>(0); }
    else if (fails == 1) { Fails fails; }
}""").ends
    for fails, message in enumerate(["it waits for cross-core flag 1", "no SetFlag for V_S", "no SetFlag for M_FIX"]):
        for device in ("cpu", "sim"):
            with pytest.raises(mhclab.KernelError, match=message):
                kernel[2](fails, device=device)
