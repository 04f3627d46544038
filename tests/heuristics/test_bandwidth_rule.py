import itertools

import pandas as pd
import pytest

from mhclab.heuristics import bandwidth


def test_it_equals_upstream(oracle, either_engine):
    widths = [*range(1, 70), *range(80, 1100, 16), 591, 1023]
    points = [
        (rows, cols, stride)
        for rows, cols in itertools.product((1, 15, 16, 31, 32, 63, 64), widths)
        for stride in (cols, 4097, 4112, 4160, 4224, 4352, 65535, 65536, 65537)
    ]
    ours = bandwidth.table(pd.DataFrame(points, columns=["rows", "cols", "stride"])).gbps
    assert ours.tolist() == pytest.approx([oracle.bandwidth(*point) for point in points], rel=1e-14)


@pytest.mark.parametrize(("cols", "stride", "gbps"), [(64, 12288, 43.7), (256, 12287, 25.0), (256, 12288, 80)])
def test_the_published_copies(cols, stride, gbps):
    assert bandwidth(rows=64, cols=cols, stride=stride).gbps == pytest.approx(gbps, abs=0.05)


def test_the_curve_can_be_held_flat():
    wide = bandwidth(64, 700, 12287)
    assert (wide.gbps, [hazard.code for hazard in wide.hazards]) == (80, ["curve_turns_up"])
    held = bandwidth(64, 700, 12287, constants={"curve_flat_cols": 400})
    assert (held.gbps, held.hazards) == (bandwidth(64, 400, 12287).gbps, [])


def test_rounded_coefficients_are_a_hazard():
    rounded = bandwidth(
        64, 512, 12287, constants={"width_curve": [round(a, 12) for a in bandwidth.constants.width_curve]}
    )
    assert rounded.gbps == pytest.approx(-308, abs=1)
    assert rounded.hazards[0].code == "negative_rate"
