"""Further shapes on which a change to a user's own kernel must still be right."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mhclab.devices import memory
from mhclab.rules import Constants
from mhclab.studies.refit.shapes import GATE, PROBE, identities
from mhclab.studies.refit.timings import MOST_CHECKED_BYTES, Timings
from mhclab.studies.tuning.spaces import case_of
from mhclab.sweeps.bench import CHECK_MEMORY_FACTOR
from mhclab.sweeps.inputs import shape_arguments

_RAGGED, _AT_BOUNDARIES, _OF_EACH_KIND = 24, 48, 3
_QUICKLY_CHECKED_BYTES = 8 * 2**20
_MOST_SHRINKING_STEPS = 16


def awkward_shapes(listed: Timings, moved: pd.DataFrame, constants: Constants, rng: np.random.Generator) -> Timings:
    """Ragged shapes, those on either side of each boundary, and other dtypes. All are small enough to check."""
    op, chip = listed.op, listed.chip
    near = op.made_up_shapes(listed.shapes, _RAGGED, rng, chip)
    ragged = pd.concat([near, _shrunken(listed, near, rng)], ignore_index=True)
    if (small := ragged[_data_bytes(listed, ragged) <= _QUICKLY_CHECKED_BYTES]).empty:
        small = ragged[_data_bytes(listed, ragged) <= MOST_CHECKED_BYTES]
    by_size = small.iloc[np.argsort(_data_bytes(listed, small))]
    spread = by_size.iloc[np.unique(np.linspace(0, len(small) - 1, min(_OF_EACH_KIND, len(small))).astype(int))]
    starts = moved if (_data_bytes(listed, moved) <= _QUICKLY_CHECKED_BYTES).any() else pd.concat([spread, moved])
    parts = [ragged, op.boundary_shapes(starts, constants, _AT_BOUNDARIES, chip), op.other_kinds(spread, chip)]
    table = pd.concat(parts, ignore_index=True)
    table = table[_data_bytes(listed, table) <= MOST_CHECKED_BYTES]
    table = table[~identities(op.rule, table).duplicated().to_numpy()] if len(table) else listed.shapes[:0]
    return listed.over(table.assign(origin=PROBE, role=GATE, count=1.0))


def large_shapes(listed: Timings, awkward: Timings, constants: Constants, others: Iterable[Constants]) -> Timings:
    """For each change that moves only shapes which are too large for the usual check, the smallest listed one.

    Each of `others` is `constants` without one of its changes.
    """
    rows = set()
    for other in others:
        moved = np.flatnonzero(listed.moved(constants, other))
        if len(moved) and not awkward.moved(constants, other).any():
            sizes = _data_bytes(listed, listed.shapes.iloc[moved])
            if MOST_CHECKED_BYTES < sizes.min() < np.inf:
                rows.add(moved[sizes.argmin()])
    return listed.over(listed.shapes.iloc[sorted(rows)])


def have_room(large: Timings) -> bool:
    """Whether this host has the memory to check each of them."""
    return memory.fits(CHECK_MEMORY_FACTOR * int(_data_bytes(large, large.shapes).max(initial=0)))


def _shrunken(listed: Timings, shapes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Where few of the shapes are small, draw again and again near the smallest, until enough are."""
    start = shapes
    for _ in range(_MOST_SHRINKING_STEPS):
        sizes = _data_bytes(listed, shapes)
        if not len(shapes) or (sizes <= _QUICKLY_CHECKED_BYTES).sum() >= _RAGGED // 2:
            break
        shapes = listed.op.made_up_shapes(shapes.iloc[np.argsort(sizes)[:3]], _RAGGED, rng, listed.chip)
    return shapes[:0] if shapes is start else shapes


def _data_bytes(listed: Timings, shapes: pd.DataFrame) -> np.ndarray:
    """Infinite for a shape that the unchanged operator does not run."""
    sizes = np.full(len(shapes), np.inf)
    for row, shape in enumerate(shape_arguments(shapes, listed.op) if len(shapes) else ()):
        try:
            case = case_of(listed.op, shape, {}, listed.chip, listed.base)
        except (TypeError, ValueError):  # a made-up shape need not be valid
            continue
        sizes[row] = case.data_bytes if case else np.inf
    return sizes
