"""The vector functions of kernels/probes/vector_functions.cpp, which show the parameters that only the 950 has."""

from functools import cache
from typing import Any

from mhclab import arguments, custom
from mhclab.chips.architectures import ASCEND_950
from mhclab.errors import DoesNotFit
from mhclab.paths import KERNELS

# Each kind, with the largest `size` that stays inside its buffers.
KINDS = {
    **{"chain": 0, "pairs": 0, "exp": 0, "sums": 0, "long_turns": 256, "nested": 7, "barrier": 0},
    **{"add": 16, "strided": 128, "gather": 128, "scalar": 10_000},
}
MOST_TURNS = 256


@cache
def _kernel() -> Any:
    source = KERNELS / "probes" / "vector_functions.cpp"
    return custom.compile_kernel(source, chip=ASCEND_950.example_chip).vector_functions


@custom.operator
def vector_function_probe(kind: str, calls: int, turns: int, size: int = 0) -> Any:
    """One core runs a vector function of `turns` turns, `calls` times. The kernel says what `size` is to each kind."""
    number = list(KINDS).index(arguments.choice("kind", kind, tuple(KINDS)))
    calls, turns, size = arguments.size("calls", calls), arguments.size("turns", turns), arguments.size("size", size, 0)
    if turns > MOST_TURNS or size > KINDS[kind]:
        raise DoesNotFit(f"{kind!r} takes at most {MOST_TURNS} turns, and a size of at most {KINDS[kind]}")
    return _kernel()[1].bind(custom.Output(8, "float32"), number, calls, turns, size)


def shapes() -> list[dict[str, Any]]:
    """Each long enough to hide the launch."""
    sizes = {"long_turns": (8, 32), "nested": (2,), "add": (0, 3, 8), "strided": (1, 4, 17), "gather": (1, 16)}
    long = [
        {"kind": kind, "calls": 48, "turns": MOST_TURNS, "size": size}
        for kind in KINDS
        if kind != "scalar"
        for size in sizes.get(kind, (0,))
    ]
    short = [{"kind": kind, "calls": 2000, "turns": 1, "size": size} for kind, size in (("chain", 0), ("scalar", 32))]
    return long + short
