"""Builds statements into one kernel, on the bench of bench.h."""

from pathlib import Path

import numpy as np

import mhclab

STATEMENTS_IN_FUNCTION = 32  # a compiler takes longer for one large function


def source_of(statements):
    starts = range(0, len(statements), STATEMENTS_IN_FUNCTION)
    lines = ['#include "bench.h"']
    for start in starts:
        lines += [f"__simd_callee__ void Run{start}(uint32_t statement, Bench& bench) {{"]
        lines += ["MaskReg &m = bench.m, &c = bench.c, &p = bench.target ? m : bench.p;", "switch (statement) {"]
        lines += [
            f"case {number}: {{ {statement}; }} return;"
            for number, statement in enumerate(statements[start : start + STATEMENTS_IN_FUNCTION], start)
        ]
        lines += ["}}"]
    functions = ", ".join(f"Run{start}" for start in starts)
    lines += ["__simd_callee__ void Run(uint32_t statement, Bench& bench) {"]
    lines += [f"static constexpr decltype(&Run) functions[] = {{{functions}}};"]
    return "\n".join([*lines, f"functions[statement / {STATEMENTS_IN_FUNCTION}](statement, bench); }}"])


def build(statements):
    """A function that runs the statements that records name, and returns the records afterwards."""
    kernel = mhclab.compile_kernel(source_of(statements), chip="950PR", includes=Path(__file__).parent).run_all

    def run(records, **options):
        after = records.copy()
        kernel[1](after.view(np.uint8), after.size, **options)
        return after

    return run
