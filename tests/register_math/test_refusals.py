"""A type or a mode that the vendor does not list is a compile error that says so."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from mhclab import paths
from mhclab.errors import KernelError

from .building import build
from .rounds import RECORD


def cast(target, source, layout="ZERO", mode="ZEROING", rounding="RINT"):
    trait = f"RegLayout::{layout}, SatMode::SAT, MaskMergeMode::{mode}, RoundMode::CAST_{rounding}"
    call = f"Cast<{target}, {source}, trait>(t(One<{target}>), a(One<{source}>), m)"
    return f"static constexpr CastTrait trait{{{trait}}}; {call}"


def on(kind, call, registers="ta", rest=", m"):
    return f"{call}({', '.join(f'{name}(One<{kind}>)' for name in registers)}{rest})"


EXACT = "static constexpr {}SpecificMode exact{{ZEROING, true}}; "
REFUSED = {
    on("int8_t", "Mul", "tab"): "Reg::Mul takes only these types: int16_t, uint16_t,",
    on("bfloat16_t", "Exp"): "Reg::Exp takes only these types: half, float",
    on("bfloat16_t", "Muls", rest=", 1.0f, m"): "Reg::Muls takes only these types",
    on("float", "And", "tab"): "Reg::And takes only these types: bool, int8_t",
    on("bfloat16_t", "Reduce"): "Reg::Reduce takes only these types",
    on("int16_t", "Reduce"): "a sum of 16-bit integers has 32 bits",
    on("float", "Add<half>", "tab"): "is not that of its register",
    on("float", "Sub<float, MERGING>", "tab"): "Reg::Sub takes only MaskMergeMode::ZEROING",
    on("float", "Move<float, ZEROING>"): "Reg::Move takes only MaskMergeMode::MERGING",
    on("float", "Adds", rest=", 1.0, m"): "Reg::Adds takes no double",
    on("int32_t", "ShiftLefts", rest=", 1, m"): "the count of Reg::ShiftLefts must be an int16_t",
    on("uint32_t", "ShiftRight", "tab"): "the counts of Reg::ShiftRight must be signed",
    on("int64_t", "Interleave", "tuab", ""): "64-bit types only with RegTraitNumTwo",
    on("float", "Truncate<float, RoundMode::CAST_ODD>"): "Reg::Truncate takes CAST_RINT",
    EXACT.format("Div") + on("half", "Div<half, &exact>", "tab"): "only float and complex64 in its modes of 0 ulp",
    EXACT.format("Sqrt") + on("half", "Sqrt<half, &exact>"): "only float in its modes of 0 ulp",
    "Add(t(Two<float>), a(Two<float>), b(Two<float>), m)": "RegTraitNumTwo is only for the 64-bit types",
    "Pack(t(One<int16_t>), a(One<int32_t>))": "gives unsigned ones of half their size",
    "Gather(t(One<float>), a(One<float>), b(One<int32_t>))": "unsigned indices of their size",
    cast("int8_t", "float"): "Reg::Cast has no such pair of types",
    cast("half", "float", layout="TWO"): "takes RegLayout::ZERO or ONE",
    cast("bfloat16_t", "float", rounding="NONE"): "does not take this RoundMode",
    cast("int16_t", "float", layout="ONE", mode="MERGING"): "MERGING only with RegLayout::ZERO",
}


@pytest.fixture(scope="module")
def errors():
    """One run of the compiler finds them all."""
    bodies = [f"void f{number}(Bench& bench, MaskReg& m) {{ {each}; }}" for number, each in enumerate(REFUSED)]
    command = ["g++", "-std=c++2a", "-fsyntax-only", "-w", "-D__NPU_ARCH__=3510", "-D__CCE_AICORE__=310", "-xc++", "-"]
    command += [f"-I{paths.KERNELS / 'host'}", f"-I{Path(__file__).parent}"]
    source = "\n".join(['#include "bench.h"', *bodies])
    output = subprocess.run(command, input=source, capture_output=True, text=True, check=False).stderr
    return [line for line in output.splitlines() if "error: " in line]


@pytest.mark.parametrize("statement", REFUSED)
def test_the_error_says_what_the_call_takes(errors, statement):
    assert sum(REFUSED[statement] in line for line in errors) == 1
    assert len(errors) == len(REFUSED)


def test_interleaving_into_one_register_twice_is_an_error():
    with pytest.raises(KernelError, match=r"Interleave.*two targets are the same register"):
        build([on("float", "Interleave", "ttab", "")])(np.zeros(1, RECORD))
