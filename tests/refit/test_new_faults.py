"""Faults of a faster constant that a plain check lets pass: a warning, and a fault of large shapes alone."""

import warnings

import pandas as pd
import pytest

import mhclab
from mhclab import custom
from mhclab.rules import policy
from mhclab.studies.refit import Refit

from .test_gate import SIZES, SOURCE, few_fresh_shapes, refitted  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::mhclab.KernelWarning")

# The last argument is an event id, and 6 and 7 give a warning. Its line is the same for both.
WITH_A_FLAG = SOURCE.replace("uint32_t races", "uint32_t event").replace(
    "if (!races) PipeBarrier<PIPE_ALL>();", "SetFlag<HardEvent::MTE2_V>(event);\nWaitFlag<HardEvent::MTE2_V>(event);"
)
LARGE = 2**20


@pytest.fixture(scope="module")
def kernel():
    return mhclab.compile_kernel(WITH_A_FLAG, auto_sync=False).twice


def with_events(kernel, slow_event, fast_event, expected=None):
    def twice(n, *, tile):
        x, y = custom.Input(n, "float32"), custom.Output(n, "float32", expected=expected)
        return kernel[4].bind(x, y, n, tile, 4 * tile, 0, fast_event if tile > 2048 else slow_event)

    constants = {"tile": policy(2048, "elements", "one copy", values=[8192])}
    return custom.operator(twice, rule=lambda c: {"tile": c.tile}, constants=constants)


@pytest.mark.parametrize("expected", [None, lambda x: 2 * x])
def test_a_new_warning_is_a_failure(kernel, expected):
    op = with_events(kernel, 0, 6, expected)
    with warnings.catch_warnings(action="error", category=mhclab.KernelWarning):
        tile, study = refitted(op)
        assert tile == 2048
        assert "a warning that the unchanged operator does not give" in study.validate().warnings[-1]
        assert mhclab.tune(op, {"n": SIZES[0]}, device="sim", candidates={"tile": [8192]}).plan == {"tile": 2048}


def test_a_warning_of_the_unchanged_kernel_is_none(kernel):
    assert refitted(with_events(kernel, 7, 6))[0] == 8192


def wrong_from_a_size(kernel, is_wrong):
    def twice(n, *, tile):
        x, y = custom.Input(n, "float32"), custom.Output(n, "float32")
        return kernel[4].bind(x, y, n, tile, 4 * tile, int(is_wrong and tile > 2048), 0)

    constants = {"tile": policy(2048, "elements", "one copy", values=[8192])}
    return custom.operator(twice, rule=lambda c, n: {"tile": c.tile if n > LARGE else 2048}, constants=constants)


@pytest.fixture
def large_sizes(monkeypatch):
    """Sizes above the limit of the usual check, which is lowered to save time."""
    monkeypatch.setattr("mhclab.studies.refit.awkward.MOST_CHECKED_BYTES", 4 * LARGE)
    monkeypatch.setattr("mhclab.studies.refit.awkward._QUICKLY_CHECKED_BYTES", LARGE)
    monkeypatch.setattr("mhclab.studies.refit.gate.Gate._harmed.__defaults__", (4 * LARGE,))
    monkeypatch.setattr("mhclab.studies.refit.timings.Timings.check.__defaults__", (4 * LARGE,))
    return [LARGE + 8192 * step + 1 for step in range(1, 7)]


@pytest.mark.parametrize(("is_wrong", "tile"), [(False, 8192), (True, 2048)])
def test_a_change_that_moves_only_large_shapes_is_checked_on_one(kernel, large_sizes, is_wrong, tile):
    op = wrong_from_a_size(kernel, is_wrong)
    assert refitted(op, large_sizes)[0] == tile
    rows = [
        {"n": n + more, "tile": one, "time_us": 1e6 / one}
        for n in large_sizes
        for more in (0, 2, 4)
        for one in (2048, 8192)
    ]
    assert Refit(timings=pd.DataFrame(rows), operator=op, progress=False).constants["twice"].tile == tile


def test_such_a_change_is_refused_if_the_check_has_no_room(kernel, large_sizes, monkeypatch):
    monkeypatch.setattr("mhclab.studies.refit.awkward.CHECK_MEMORY_FACTOR", 2**30)
    tile, study = refitted(wrong_from_a_size(kernel, False), large_sizes)
    assert tile == 2048
    assert "no memory to check" in study.verdicts["twice"].why
