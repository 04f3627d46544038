"""Error rates on synthetic sweeps whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from mhclab import fit

TRIALS = 60
# log(time of small / time of large), from x over the true threshold
GAINS = {
    "step": lambda r: np.where(r < 1, -0.3, 0.3),
    "lopsided step": lambda r: np.where(r < 1, -0.25, 0.7),
    "two lines": lambda r: np.log((1 + 1.6 * r) / (1.6 + r)),
    "power law": lambda r: 0.15 * np.log(r),
    "equal": lambda r: 0 * r,
}
# values of x, rows for each, and whether there is a spread column
DESIGNS = [(9, 1, False), (7, 1, True), (7, 3, False), (25, 1, False), (25, 5, True), (200, 1, False)]


def trials(kind, design, seed):
    count, repeats, with_spread = design
    rng = np.random.default_rng(seed)
    x = np.repeat(np.geomspace(2**16, 2**28, count).round().astype(int), repeats)
    for noise in np.linspace(0.02, 0.10, TRIALS):
        truth = 2 ** rng.uniform(20, 24)
        times = np.tile(3 + x / 1e5, 2) * np.exp(np.r_[GAINS[kind](x / truth), 0 * x])
        times *= 1 + noise * rng.normal(size=len(times))
        table = pd.DataFrame({"x": np.tile(x, 2), "kind": np.repeat(["small", "large"], len(x)), "time_us": times})
        yield fit.threshold(table.assign(spread=noise) if with_spread else table, "x", "kind", "small", "large"), truth


@pytest.mark.parametrize(
    ("kind", "design"), [(kind, design) for i, kind in enumerate(list(GAINS)[:4]) for design in DESIGNS[i % 2 :: 2]]
)
def test_the_interval_holds_a_planted_threshold(kind, design):
    results = list(trials(kind, design, seed=1))
    assert np.mean([found.value is not None and found.low <= truth <= found.high for found, truth in results]) >= 0.9
    # An interval as wide as the sweep, a factor of 4096, would hold it too. Allow 6, or three steps of the grid.
    widest = max(6, 1.01 * 4096 ** (3 / (design[0] - 1)))
    assert np.median([found.high / found.low for found, _ in results if found.value]) <= widest


@pytest.mark.parametrize("design", DESIGNS)
def test_equal_variants_have_no_threshold(design):
    assert np.mean([found.value is None for found, _ in trials("equal", design, seed=2)]) >= 0.9


@pytest.mark.parametrize("spread", [None, 0.0, 0.01])
def test_uneven_noise_and_a_spread_that_understates_it_mislead_neither_answer(spread):
    rng, x = np.random.default_rng(3), np.geomspace(1e4, 1e8, 24)
    held, none = [], []
    for _ in range(TRIALS):
        truth = 10 ** rng.uniform(5.5, 6.5)
        noise = rng.normal(size=48) * np.tile(np.where(x < 1e6, 0.10, 0.03), 2)
        table = pd.DataFrame({"x": np.tile(x, 2), "kind": np.repeat([0, 1], 24), "spread": spread})
        equal, planted = (
            fit.threshold(table.assign(time_us=np.exp(noise + np.r_[gain, 0 * x])), "x", "kind", 0, 1)
            for gain in (0 * x, GAINS["two lines"](x / truth))
        )
        none.append(equal.value is None)
        held.append(planted.value is not None and planted.low <= truth <= planted.high)
    assert min(np.mean(held), np.mean(none)) >= 0.9
