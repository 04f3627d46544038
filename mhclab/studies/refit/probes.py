"""Made-up shapes near the boundaries of a rule.

A workload seldom has shapes on both sides of every threshold, and a patch also applies to shapes that the workload
lacks. So half of these resemble the workload, and half are drawn from everything that the rule might meet.
"""

from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

from mhclab import ops
from mhclab.chips import Chip
from mhclab.errors import DoesNotFit
from mhclab.heuristics import Constants, Rule
from mhclab.studies.refit.bench import Bench
from mhclab.studies.refit.knobs import Setting, Space
from mhclab.studies.refit.shapes import HELD_OUT, PROBE, WORKLOAD, arguments_of, identities
from mhclab.sweeps.inputs import shape_arguments

_POOL = 4000
_MOST_BYTES, _MOST_FLOPS = 2**29, 2**38
_CHEAP_SECONDS, _CHEAP_SHARE = 0.1, 1 / 2000  # for one plan: so long, or this much of the budget
# A range is drawn log-uniformly, and a list evenly.
_RANGES: dict[str, dict[str, Any]] = {
    "mhc_post": {
        "batch": range(1, 256),
        "seq": [1, 1, 1, 1, 2, 4, 8, 16, 50, 128, 500, 2048],
        "dim": range(512, 16384),
        "streams": [2, 4, 4, 4, 8],
        "dtype": ["float32", "float16", "bfloat16"],
    },
    "dequant_bias": {
        "m": range(1, 8192),
        "n": range(256, 65536),
        "bias_dtype": ["none", "int32", "float32", "float16"],
        "activate_scale": [False, True],
        "dtype": ["float16", "bfloat16"],
    },
    "matmul": {
        **{name: range(8, 32768) for name in "mnk"},
        **{name: ["row", "row", "col"] for name in ("layout_a", "layout_b")},
        "dtype": ["float16"],
    },
    "sparse_block_estimate": {
        "batch": [1, 1, 2],
        "heads": [4, 8, 16, 32],
        "kv_heads": [1, 2, 4],
        **{name: range(2048, 32768) for name in ("seq_q", "seq_k")},
        "dim": [64, 128],
        "dtype": ["float16"],
        "causal": [False, True],
    },
}


def random_shapes(rule: Rule, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Half of the sizes are multiples of a power of two, since rules and chips both care."""

    def drawn(values: Any) -> np.ndarray:
        if not isinstance(values, range):
            return rng.choice(values, count)
        sizes = np.exp(rng.uniform(np.log(values.start), np.log(values.stop), count))
        return _aligned(sizes, 2 ** rng.choice([0, 0, 0, 0, 4, 6, 7, 8, 10, 13], count))

    return pd.DataFrame({name: drawn(values) for name, values in _RANGES[rule.name].items()})


def faults(rule: Rule, shapes: Any, chip: Chip | None, constants: Constants | None) -> np.ndarray:
    """Which shapes the rule rejects, or gives a plan that overflows the chip."""
    table = rule.table(shapes, chip, constants)
    return ((table.status != "ok") | table.overflows).to_numpy()


def differing(rule: Rule, one: pd.DataFrame, other: pd.DataFrame) -> np.ndarray:
    """Which rows of two tables of decisions hold different plans."""
    return np.any([_codes(one[name]) != _codes(other[name]) for name in rule.plan_fields], axis=0)


class Pool:
    """Shapes that are not in use yet: the rest of the workload, and made-up ones. Each is handed out once."""

    def __init__(
        self, rule: Rule, space: Space, workload: pd.DataFrame, taken: pd.DataFrame, bench: Bench, seed: int
    ) -> None:
        self._rule, self._op, self._space, self._bench = rule, ops.get(rule.name), space, bench
        self._chip, self._rng = bench.device.chip, np.random.default_rng(seed)
        rest = workload.sample(min(len(workload), _POOL), random_state=self._rng).drop(columns="role", errors="ignore")
        made_up = [random_shapes(rule, _POOL, self._rng), _jittered(rule, taken[taken.role != HELD_OUT], self._rng)]
        parts = [rest.assign(origin=WORKLOAD), *(part.assign(origin=PROBE, count=1.0) for part in made_up)]
        self._shapes = pd.concat(parts, ignore_index=True)
        self._prepared = rule.prepare(arguments_of(rule, self._shapes))
        sizes = identities(rule, self._shapes, sizes_only=True)
        new = ~sizes.duplicated() & ~sizes.isin(identities(rule, taken, sizes_only=True))
        self._free = new.to_numpy() & ~faults(rule, self._prepared, self._chip, space.base)

    def moved_by(self, one: Setting, other: Setting, origin: str, count: int) -> pd.DataFrame:
        """A random few of the shapes whose plan differs between two settings."""
        return self._shapes.iloc[self._take(one, other, origin, count)]

    def near_boundaries(self, count: int) -> pd.DataFrame:
        """Shapes whose plan changes between two neighbouring values of a constant, taking the constants in turn."""
        rows: list[int] = []
        for neighbours in islice(_neighbours(self._space, self._rng), 4 * count):
            rows += self._take(*neighbours, PROBE, 1)
            if len(rows) == count:
                break
        return self._shapes.iloc[rows].reset_index(drop=True)

    def _take(self, one: Setting, other: Setting, origin: str, count: int) -> list[int]:
        tables = (self._rule.table(self._prepared, self._chip, self._space.constants(s)) for s in (one, other))
        moved = self._free & (self._shapes.origin == origin).to_numpy() & differing(self._rule, *tables)
        return list(islice(filter(self._claim, self._rng.permutation(np.flatnonzero(moved))[: 20 * count]), count))

    def _claim(self, row: int) -> bool:
        """Only if the shape is cheap to measure."""
        self._free[row] = False
        shape, base = shape_arguments(self._shapes.iloc[[row]], self._op)[0], self._space.base
        try:
            case = self._op.case(shape, {}, self._chip, base)
        except DoesNotFit:
            return False
        seconds = self._bench.expected_seconds(self._op, [shape], base)[0]
        small = case.data_bytes <= _MOST_BYTES and case.flops <= _MOST_FLOPS
        return small and seconds <= max(_CHEAP_SECONDS, _CHEAP_SHARE * self._bench.budget)


def _neighbours(space: Space, rng: np.random.Generator) -> Iterator[tuple[Setting, Setting]]:
    """Each knob gets as many turns as it has steps, with the rest of its group set at random."""
    turns = [(group, knob, at) for group in space.groups for knob in group for at in range(1, len(knob.options))]
    for turn in cycle(rng.permutation(len(turns))):
        group, knob, at = turns[turn]
        others = {other.name: int(rng.integers(len(other.options))) for other in group}
        yield space.moved(others, {knob.name: at - 1}), space.moved(others, {knob.name: at})


def _jittered(rule: Rule, shapes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Other sizes of the same alignment, and dense."""
    if shapes.empty:
        return pd.DataFrame()
    pool = arguments_of(rule, shapes).sample(_POOL, replace=True, random_state=rng)
    pool = pool.drop(columns=[name for name in pool if name.startswith("stride_")])
    for name, values in _RANGES[rule.name].items():
        if isinstance(values, range):
            sizes = pool[name].to_numpy("int64")
            pool[name] = _aligned(sizes * rng.lognormal(0, 0.6, _POOL), np.minimum(sizes & -sizes, 256))
    return pool


def _aligned(sizes: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Rounded to their units, where those are not larger."""
    units = np.where(sizes >= units, units, 1)
    return np.maximum(1, np.round(sizes / units) * units).astype("int64")


def _codes(column: pd.Series) -> np.ndarray:
    return column.cat.codes.to_numpy() if column.dtype == "category" else column.to_numpy("int64", na_value=-1)
