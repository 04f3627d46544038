from functools import cache
from pathlib import Path

import numpy as np
import pytest

import mhclab


@pytest.fixture(scope="session")
def kernels():
    """kernels("faults") builds faults.cpp of this folder, once."""
    return cache(lambda name: mhclab.compile_kernel(Path(__file__).with_name(f"{name}.cpp")))


@pytest.fixture
def rng():
    return np.random.default_rng(8)


@pytest.fixture(scope="session")
def one_liners():
    """Builds a kernel from each statement, in which `t`, `a`, `b` and `c` are the four slots of bench.h as bytes."""

    def build(statements, chip=None):
        statements = list(dict.fromkeys(statements))
        source = '#include "bench.h"\n#define AS(T, slot) slot.ReinterpretCast<T>()\n'
        for number, statement in enumerate(statements):
            source += (
                f"__global__ __vector__ void k{number}(GM_ADDR memory) {{ Bench bench(memory); "
                "auto t = Slot<uint8_t>(0), a = Slot<uint8_t>(1), b = Slot<uint8_t>(2), c = Slot<uint8_t>(3); "
                f"{statement}; }}\n"
            )
        built = mhclab.compile_kernel(source, includes=Path(__file__).parent, chip=chip)

        def run(statement, *slots, device=None):
            """The slots afterwards, as bytes; or the time on a device. They start with these arrays, and then zeros."""
            memory = np.zeros((4, 8192), np.uint8)
            for slot, array in zip(memory, slots, strict=False):
                slot[: array.nbytes] = array.reshape(-1).view(np.uint8)
            ran = built[f"k{statements.index(statement)}"][1](memory, device=device)
            return ran.time_us if device else memory

        return run

    return build
