import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from mhclab import fit, heuristics, views
from mhclab.views import contenders, style

SIZES = 2 ** np.arange(14, 27)
TABLE = pd.DataFrame(
    {
        "read_bytes": np.tile(SIZES, 2),
        "plan": np.repeat(["a", r"$\nonsense$"], len(SIZES)),
        "time_us": np.r_[2 + SIZES / 1e5, 9 + SIZES / 2e5],
        "source": "simulated",
        "device": "sim:Mine",
        "caveat": "never calibrated",
    }
)


@pytest.fixture
def ax():
    return FigureCanvasAgg(Figure()).figure.subplots()


def texts(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.figure.findobj(mpl.text.Text)]


def colour_at(ax, x, y):
    ax.figure.canvas.draw()
    column, row = ax.transData.transform((x, y)).astype(int)
    return np.asarray(ax.figure.canvas.buffer_rgba())[-row, column] / 255


def test_a_sweep_is_drawn_with_units_upstreams_mark_and_its_source(ax):
    assert views.times(TABLE, "read_bytes", "plan", upstream=2**22, ax=ax) is ax
    assert {"64 KiB", "4 MiB", "10 µs", "upstream: 4 MiB", "simulated on sim:Mine; never calibrated"} <= set(texts(ax))
    assert ax.lines[0].get_ydata() == pytest.approx(2 + SIZES / 1e5)


def test_a_threshold_is_drawn_where_its_ratio_passes_one(ax):
    found = fit.threshold(TABLE, "read_bytes", "plan", *TABLE.plan.unique())
    views.advantage(found, ax=ax)
    _, curve, mark = ax.lines
    sizes, ratios = curve.get_data()
    assert np.interp(np.log(mark.get_xdata()[0]), np.log(sizes), np.log(ratios)) == pytest.approx(0, abs=1e-4)
    assert "simulated on sim:Mine; never calibrated" in texts(ax)


def test_a_decision_map_has_each_decisions_colour_at_its_shape(ax):
    views.decision_map("mhc_post", "seq", "batch", dim=4096, streams=4, ax=ax)
    legend = ax.get_legend()
    colours = {
        text.get_text(): patch.get_facecolor() for text, patch in zip(legend.texts, legend.legend_handles, strict=True)
    }
    for seq, batch in [(64, 16), (56, 16), (64, 14), (4096, 1), (8192, 128)]:
        strategy = heuristics.mhc_post(batch=batch, seq=seq, dim=4096, streams=4).strategy
        assert colour_at(ax, seq, batch) == pytest.approx(colours[strategy], abs=0.01)


def test_a_ratio_map_is_blue_under_one_and_orange_over_it(ax):
    views.ratio_map(pd.DataFrame({"m": [1, 2], "n": 8, "gain": [0.5, 2.0]}), "m", "n", "gain", ax=ax)
    (red_under, _, blue_under, _), (red_over, _, blue_over, _) = (colour_at(ax, m, 10) for m in (1, 2))
    assert blue_under > red_under
    assert red_over > blue_over
    assert {"0.50", "2.0", "source not stated"} <= set(texts(ax))


def test_mistakes_are_named(ax):
    with pytest.raises(TypeError, match="did you mean 'read_bytes'"):
        views.times(TABLE, "readbytes", ax=ax)
    with pytest.raises(TypeError, match="did you mean 'batch'"):
        views.decision_map("mhc_post", "seq", "bacth", dim=1, streams=1, ax=ax)


def test_plotting_leaves_the_users_style_alone():
    before = mpl.rcParams["axes.grid"], mpl.rcParams["figure.figsize"]
    views.Report("closes it").section("figure", views.times(TABLE, "read_bytes"))
    assert (mpl.rcParams["axes.grid"], mpl.rcParams["figure.figsize"]) == before


def test_a_report_is_one_file_in_which_names_stay_text(ax):
    name = "<img src=x onerror=alert(1)>"
    frame = pd.DataFrame({name: [name], "key": [10**18 + 1], "l2_bytes": [2**20]})
    ax.set_title(f'"{name}')
    page = views.Report(name, name).section(name, name, [name], frame, ax, anchor=f'"{name}').html()
    assert page.count("<img") == page.count('<img src="data:image/png;base64,') == 1
    assert "<td>1000000000000000001</td><td>1 MiB</td>" in page


def test_a_map_with_few_cells_has_its_ticks_at_them():
    cells = pd.DataFrame({"seq": [100, 3000] * 2, "batch": [1, 1, 16, 16], "speedup": [0.5, 1, 2, 4]})
    ax = views.ratio_map(cells, "seq", "batch", "speedup")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["1", "16"]
    assert list(ax.get_xticks()) == [100, 3000]


@pytest.mark.parametrize("worst", [1.0, 1.031, 1.06, 1.13, 2.6, 9.0])
def test_a_performance_profiles_ticks_stand_at_the_ratios_that_they_name(ax, worst):
    contenders.performance_profile(pd.DataFrame({"rule": "upstream", "ratio": [1.0, worst]}), "rule", "ratio", ax=ax)
    named = [float(label.get_text().removesuffix("×")) for label in ax.get_xticklabels()]
    assert named == pytest.approx(ax.get_xticks())
    assert 1 in named


@pytest.mark.parametrize("times", [(100.2, 101.1), (10.0, 10.13), (1200, 1209), (3, 9000)])
def test_a_time_axis_ticks_stand_at_the_times_that_they_name(ax, times):
    ax.plot(times)
    style.time_axis(ax)
    labels = [label.get_text().split() for label in ax.get_yticklabels()]
    named = [float(number) * {"µs": 1, "ms": 1e3, "s": 1e6}[unit] for number, unit in labels]
    assert named == pytest.approx(ax.get_yticks())
