"""Every register call that computes, against NumPy, in each type and mode. One kernel holds them all."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import mhclab

from . import arithmetic_cases, cast_cases, lane_cases
from .rounds import ROUNDS, faults, records_for

CASES = [case for module in (arithmetic_cases, cast_cases, lane_cases) for case in module.cases()]
STATEMENTS_IN_FUNCTION = 32  # a compiler takes longer for one large function


def source_of(statements):
    starts = range(0, len(statements), STATEMENTS_IN_FUNCTION)
    lines = ['#include "bench.h"']
    for start in starts:
        lines += [f"__simd_callee__ void Run{start}(uint32_t statement, Bench& bench) {{"]
        lines += ["MaskReg &m = bench.m, &c = bench.c, &p = bench.p;", "switch (statement) {"]
        lines += [
            f"case {number}: {{ {statement}; }} return;"
            for number, statement in enumerate(statements[start : start + STATEMENTS_IN_FUNCTION], start)
        ]
        lines += ["}}"]
    functions = ", ".join(f"Run{start}" for start in starts)
    lines += ["__simd_callee__ void Run(uint32_t statement, Bench& bench) {"]
    lines += [f"static constexpr decltype(&Run) functions[] = {{{functions}}};"]
    return "\n".join([*lines, f"functions[statement / {STATEMENTS_IN_FUNCTION}](statement, bench); }}"])


@pytest.fixture(scope="module")
def before():
    return np.stack([records_for(case, number) for number, case in enumerate(CASES)])


@pytest.fixture(scope="module")
def after(before):
    source = source_of([case.statement for case in CASES])
    kernel = mhclab.compile_kernel(source, chip="950PR", includes=Path(__file__).parent)

    @cache
    def run(check):
        records = before.copy()
        kernel.run_all[1](records.view(np.uint8), len(CASES) * ROUNDS, check=check)
        return records

    return run


@pytest.mark.parametrize("call", dict.fromkeys(case.call for case in CASES))
def test_a_call_matches_numpy_in_every_type_and_mode(call, before, after):
    chosen = [(case, before[number], after(True)[number]) for number, case in enumerate(CASES) if case.call == call]
    found = [fault for each in chosen for fault in faults(*each)]
    assert not found, f"{len(found)} faults in {len(chosen)} cases:\n" + "\n".join(found[:12])


def test_results_are_the_same_without_the_checks(after):
    differs = (after(True).view(np.uint8) != after(False).view(np.uint8)).any(1)
    assert [case.statement for case, wrong in zip(CASES, differs, strict=True) if wrong] == []
