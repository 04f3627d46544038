import io

import numpy as np
import pytest
from PIL import Image

import mhclab
from mhclab import heuristics


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture.widget.value)))


def test_a_moved_explorer_shows_what_a_new_one_would():
    moved = mhclab.explore("mhc_post", batch=1, seq=8, dim=512)
    before = pixels(moved.map), pixels(moved.timeline)
    moved.controls["dim"].value = 32768
    moved.controls["batch"].value = 16
    fresh = mhclab.explore(heuristics.mhc_post, batch=16, seq=8, dim=32768)

    assert moved.decision == heuristics.mhc_post(batch=16, seq=8, dim=32768, streams=4)
    assert "read_once" in moved.explanation.value
    for name, old in zip(("map", "timeline"), before, strict=True):
        assert np.array_equal(pixels(getattr(moved, name)), pixels(getattr(fresh, name)))
        assert not np.array_equal(pixels(getattr(moved, name)), old)


def test_a_bad_value_is_explained_and_can_be_undone():
    explorer = mhclab.explore("dequant_bias", chip=mhclab.chip().replace(vector_cores=56, cube_cores=28))
    explorer.controls["m"].value = 0
    assert "m must be at least 1" in explorer.explanation.value
    explorer.controls["m"].value = 56
    assert explorer.decision.need_core_num == 56
    explorer.controls["chip"].label = "Ascend910B4"
    assert explorer.decision.need_core_num == 28  # two rows each, on 40 cores


def test_a_long_simulation_waits_to_be_asked_for():
    explorer = mhclab.explore("mhc_post", batch=256, seq=8192, dim=8192)
    assert explorer.decision.strategy == "read_once"
    assert explorer.timeline.button.layout.display is None


@pytest.mark.parametrize("rule", ["matmul", "bandwidth", "sparse_block_estimate"])
def test_every_rule_opens_on_a_valid_shape(rule):
    assert mhclab.explore(rule).decision.rule is heuristics.get(rule)


def test_a_misspelt_argument_is_refused():
    with pytest.raises(TypeError, match="did you mean 'batch'"):
        mhclab.explore("mhc_post", bacth=2)
