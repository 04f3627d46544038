"""The studies behind the tile reset, bandwidth and kernel selection notebooks."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from mhclab import devices, fit, heuristics
from mhclab.studies import bandwidth, kernel_selection, tile_reset
from mhclab.views import bandwidth_plots, matmul_plots


@pytest.fixture(scope="module")
def sim():
    yield devices.Sim()
    plt.close("all")


@pytest.fixture(scope="module")
def strides(sim):
    return tile_reset.Study(sim).strides()


@pytest.mark.parametrize("planted", [57_000, 65_536, 70_000])
def test_the_cliff_is_found_wherever_it_is_and_not_mistaken_for_alignment(strides, planted):
    alignment = np.where(strides.rows == "odd", 3, 1)
    low, high, height = tile_reset.cliff(
        strides.assign(time_us=alignment * np.where(strides.stride_a >= planted, 2, 1))
    )
    assert low <= planted <= high < low + 9000
    assert height == 2
    assert tile_reset.cliff(strides.assign(time_us=alignment)) is None


def test_the_kernel_has_its_cliff_at_the_16_bit_limit(strides):
    assert tile_reset.cliff(strides)[:2] == (65536, 65536)


def test_time_jumps_only_where_the_long_dimension_is_a_stride(sim):
    steps = tile_reset.steps(tile_reset.Study(sim, side=128).crossings([]))
    strides = steps[steps["is a stride"] == "yes"]
    assert list(strides.layouts + strides.crossing) == [
        *("(row, row)k", "(row, row)n", "(row, col)k"),
        *("(col, row)m", "(col, row)n", "(col, col)k", "(col, col)m"),
    ]
    assert strides["reset tile"].min() > max(1.02, steps["reset tile"].drop(strides.index).max())


def test_both_tiles_are_upstreams_own(sim):
    shapes = tile_reset.Study(sim).past_the_limit(15)
    for row in shapes.itertuples():
        shape = {name: getattr(row, name) for name in tile_reset.SHAPE}
        first, final = heuristics.matmul.first_tile(**shape), heuristics.matmul(**shape)
        assert (row.reset_m1, row.reset_n1, row.balanced_m1, row.balanced_n1) == (
            first.m1,
            first.n1,
            first.balanced_m1,
            first.balanced_n1,
        )
        assert not row.survives or (final.m1, final.n1, final.k1) == (first.m1, first.n1, first.k1)
    assert 0 < shapes.survives.sum() < shapes.changed.sum() < len(shapes)


def test_a_device_without_a_cliff_and_without_affordable_shapes_still_gets_a_verdict(sim, strides):
    study = tile_reset.Study(sim)
    population = study.past_the_limit(5).assign(survives=False)
    gains = study.gains(population, 1)
    matmul_plots.reset_costs(tile_reset.costs(gains), gains)
    finding = tile_reset.conclude(strides.assign(time_us=1.0), population, gains)
    assert (finding.upstream, finding.found, finding.lost_fraction) == (65536, None, None)
    assert "no cliff" in finding.verdict


def test_the_loss_weighs_each_kernel_by_its_share():
    lost = pd.DataFrame(
        {"kernel": ["small"] * 2 + ["padded"] * 2, "weight": [0.05, 0.05, 0.45, 0.45], "ratio": [2, 8, 1, 1]}
    )
    value, low, high = kernel_selection.lost_fraction(lost)
    assert value == pytest.approx(1 - 4**-0.1)
    assert low < value < high


def test_noise_does_not_pass_for_lost_time(sim):
    """On a noisy device the best of twenty would look a tenth faster than it is, were it not timed again."""
    shapes = kernel_selection.Study(sim).sample(4, 0.05, population=200)
    exact, noisy = (
        kernel_selection.losses(kernel_selection.Study(device, samples=2).contest(shapes))
        for device in (sim, devices.Sim(noise=0.1))
    )
    assert shapes.weight.sum() == pytest.approx(1)
    assert (exact.ratio >= 1).all()
    assert np.log(noisy.ratio).mean() < np.log(exact.ratio).mean() + 0.04


def test_the_ring_marks_the_padding_that_upstream_picks(sim):
    table = kernel_selection.Study(sim).paddings([16, 512, 2048], 511, 511)
    assert table.variant[table.chose].tolist() == ["B", "neither", "both"]
    assert table.estimate_us[table.chose].tolist() == table.groupby("m").estimate_us.min().tolist()
    assert (table.status == "ok").all()


def test_points_with_only_a_size_get_a_latency_and_a_rate(shared, sim):
    path = shared / "measurements" / "mskpp_move.csv"
    points = bandwidth.read_points(path, "910B3")
    assert points[["op", "chip"]].drop_duplicates().to_numpy().tolist() == [["GM_TO_L1", "910b3"]]
    model = fit.bandwidth(points)
    assert model.gbps == pytest.approx(points.bandwidth_gibps.max() * 2**30 / 1e9, rel=0.25)
    finding = bandwidth.conclude(model, bandwidth.Study(sim).changed_paddings(model))
    assert (finding.source, finding.found, len(finding.upstream)) == ("imported", None, 7)
    assert len(bandwidth_plots.curves(model) + bandwidth_plots.residuals(model)) == 2


def test_the_quoted_copies_are_the_published_ones(shared):
    source = pd.read_csv(shared / "measurements" / "datacopy_ascdevkit.csv")
    source = source[source.chip.str.contains("A2") & source.path.str.contains("ND2NZ") & (source.passes == 1)]
    rates = 2 * source.rows * source.cols / source.time_us / source.cores / 1000
    theirs = dict(zip(zip(source.tile_rows, source.tile_cols, source.cols, strict=True), rates, strict=True))
    ours = {(row.rows, row.cols, row.stride): row.gbps for row in bandwidth.published().itertuples()}
    assert ours == pytest.approx(theirs, abs=0.06)
