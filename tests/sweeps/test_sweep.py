"""What a sweep measures, and the table that it returns."""

import gc
import itertools
import os
import signal
import threading
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import mhclab
from mhclab import sweeps
from mhclab.devices import memory
from mhclab.sweeps import checks


def test_a_row_for_each_shape_and_variant(fake):
    table = fake.sweep([100, 5000])
    expected = [(length, way) for length in (100, 5000) for way in ("lean", "wide")]
    assert list(zip(table.length, table.way, strict=True)) == expected
    assert table.time_us.tolist() == [fake.time(*point) for point in expected]
    assert table.gbps.tolist() == pytest.approx((table.moved_bytes / table.time_us / 1000).tolist())
    same = table[["scale", "spread", "device", "source", "chip", "cache", "status", "checked", "reused"]]
    assert same.drop_duplicates().to_numpy().tolist() == [
        [1, 0, "sim:fake", "simulated", "Ascend910B2", "cold", "ok", True, False]
    ]
    assert (table.attrs["shape_columns"], table.attrs["variant_columns"]) == (["length", "scale"], ["way"])


def test_without_variants_the_rule_chooses_under_the_given_constants(fake):
    assert fake.sweep([100, 5000], None).way.tolist() == ["lean", "wide"]
    assert fake.sweep([100, 5000], None, constants={"wide_from": 50}).way.tolist() == ["wide", "wide"]


def test_variants_that_come_to_the_same_launch_are_measured_once(fake):
    device = fake.Device()
    variants = [{"variant": "upstream"}, {"way": "lean"}, {"variant": "mine", "way": "wide", "tile": np.int64(8)}]
    table = mhclab.sweep(fake.op(), [{"length": 100}], variants, device)
    assert table.variant.tolist() == ["upstream", "way=lean", "mine"]
    assert table.tile.tolist() == [64, 64, 8]
    assert device.asked("sample") == [(100, "lean"), (100, "wide")]


def test_variants_may_be_a_table_with_gaps(fake):
    variants = pd.DataFrame([{"way": "wide"}, {"tile": 8}]).astype({"tile": "Int64"})
    assert mhclab.sweep(fake.op(), {"length": 1}, variants, fake.Device()).variant.tolist() == ["way=wide", "tile=8"]


def test_variants_may_depend_on_the_shape(fake):
    table = mhclab.sweep(fake.op(), {"length": [1, 2]}, lambda shape: {"tile": range(shape["length"])}, fake.Device())
    assert table[["length", "tile"]].to_numpy().tolist() == [[1, 0], [2, 0], [2, 1]]


def test_misfits_wrong_results_and_bad_rows_stay_as_rows(fake):
    table = fake.sweep([10, 0, 2 * fake.WIDEST], ("wide", "wrong")).set_index(["length", "way"])
    assert table.status.to_dict() == {
        (10, "wide"): "ok",
        (10, "wrong"): "wrong result: y is not twice x",
        (0, "wide"): "length must be at least 1, not 0",
        (0, "wrong"): "length must be at least 1, not 0",
        (2 * fake.WIDEST, "wide"): "wide takes at most 1000000000 elements",
        (2 * fake.WIDEST, "wrong"): "wrong elsewhere: this row was not checked (check=True does that), "
        "and at length=10 its variant gave wrong result: y is not twice x",
    }
    assert table.checked.tolist() == [True] + [False] * 5
    assert (table.time_us.isna() == (table.status != "ok")).all()
    assert table.tiling_key[10, "wide"] == 10**18 + 2
    assert table.scale[2 * fake.WIDEST, "wide"] == 1


def test_other_columns_are_carried_through(fake):
    shapes = pd.DataFrame({"Length": [8, 9], "scale": [np.nan, 2], "count": [3, 4], "time_us": [7, 7]}, index=[5, 2])
    table = mhclab.sweep(fake.op(), shapes, device=fake.Device())
    assert table[["length", "scale", "count", "time_us_given"]].to_numpy().tolist() == [[8, 1, 3, 7], [9, 2, 4, 7]]


def test_shapes_may_be_a_file_or_none_at_all(fake, tmp_path):
    (tmp_path / "shapes.csv").write_text("Length;Note\n8;first\n")
    assert mhclab.sweep(fake.op(), tmp_path / "shapes.csv", device=fake.Device()).note.tolist() == ["first"]
    empty = fake.sweep([])
    assert empty.empty
    assert {"length", "time_us", "status", "way"} <= set(empty)


def test_grid():
    shapes = sweeps.grid(m=np.array([1, 2]), layout="row", k=range(3))
    assert list(shapes.itertuples(index=False)) == list(itertools.product([1, 2], ["row"], range(3)))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"shapes": {"lenght": [1]}}, TypeError, "did you mean 'length'"),
        ({"shapes": {"length": [1], "scales": [2]}}, TypeError, "did you mean 'scale'"),
        ({"shapes": {"length": [1, 2], "scale": [1, 2, 3]}}, ValueError, "sweeps.grid"),
        ({"shapes": {"length": [1.5]}}, TypeError, "length must be a whole number"),
        ({"shapes": [(1, 2)]}, TypeError, "shapes must be"),
        ({"variants": {"wya": ["lean"]}}, TypeError, "did you mean 'way'"),
        ({"variants": {"way": ["lean", "wied"]}}, ValueError, "did you mean 'wide'"),
        ({"variants": {"way": []}}, ValueError, "way has no values"),
        ({"variants": []}, ValueError, "variants is empty"),
        ({"variants": ["lean"]}, TypeError, "variants must be"),
        ({"variants": [{"variant": "a"}, {"variant": "a", "tile": 1}]}, ValueError, "both called 'a'"),
        ({"cache": "hot"}, ValueError, "cache"),
        ({"check": "lots"}, ValueError, "check"),
        ({"precision": -1}, ValueError, "precision"),
        ({"timeout": "1"}, TypeError, "timeout"),
        ({"adaptive": "length"}, ValueError, "two or more"),
    ],
)
def test_a_mistake_in_the_call_is_an_error_before_anything_runs(fake, tmp_path, arguments, error, message):
    device = fake.Device()
    with pytest.raises(error, match=message):
        mhclab.sweep(
            fake.op(), **{"shapes": {"length": [1]}} | arguments, device=device, store=tmp_path / "runs.sqlite"
        )
    assert not device.log


@pytest.mark.parametrize(
    "call",
    [
        lambda op: sweeps.grid(m=range(10**4), n=range(10**4), k=range(10**4)),
        lambda op: sweeps.grid(m=range(10**30)),
        lambda op: mhclab.sweep(op, {"length": range(1, 10**12)}),
        lambda op: mhclab.sweep(op, {"length": range(1, 10**4)}, {"tile": range(10**4), "way": range(10**4)}),
    ],
)
def test_a_trillion_points_are_refused_before_they_are_built(fake, call):
    with pytest.raises(ValueError, match="at most 2,000,000 points"):
        call(fake.op())


@pytest.mark.parametrize(
    ("check", "checked"), [(False, []), ("1KiB", [100]), (True, [100, 3 * 10**6]), ("auto", [100])]
)
def test_checked_is_true_for_just_the_rows_that_were(fake, check, checked):
    device = fake.Device()
    table = fake.sweep([100, 3 * 10**6], ["lean"], device, check=check)
    assert table.length[table.checked].tolist() == sorted(length for length, _ in device.asked("run")) == checked


def test_a_large_simulated_sweep_lowers_its_limit_and_says_so(fake, monkeypatch, capsys):
    monkeypatch.setattr(checks, "SIMULATED_BUDGET_BYTES", 2**20)
    table = fake.sweep(range(500, 20000, 500), ["lean"], progress=True)
    limit = table.attrs["checked_up_to_bytes"]
    assert limit == 2**16
    assert (table.checked == (table.moved_bytes <= limit)).all()
    said = "".join(capsys.readouterr())
    assert "double on sim:fake (simulated): 39 points over 39 shapes, outputs checked up to 64 KiB" in said


def test_on_hardware_variants_take_turns_so_drift_favours_neither(fake):
    device = fake.Device("board", drift=0.01)
    table = fake.sweep([fake.CROSSOVER], device=device, precision=0, max_samples=10)
    ways = [way for _, way in device.asked("sample")]
    assert ways == ["lean", "wide", "wide", "lean"] * 5
    assert table.time_us[0] == pytest.approx(table.time_us[1], rel=0.005)
    assert device.asked("open") == device.asked("close")[::-1]


def test_samples_are_repeated_until_the_noise_is_small(fake):
    lengths = list(range(100, 140))
    quiet, noisy = (fake.sweep(lengths, device=fake.Device("board", noise), max_samples=100) for noise in (0.005, 0.1))
    assert quiet.samples.median() == 5
    assert noisy.samples.median() > 20
    assert noisy.spread.median() == pytest.approx(0.1, rel=0.2)
    errors = noisy.time_us / [fake.time(*point) for point in zip(noisy.length, noisy.way, strict=True)] - 1
    assert errors.std() < 0.03


def test_a_long_kernel_is_sampled_three_times(fake):
    assert fake.sweep([10**8], ["lean"], fake.Device("board", 0.2), check=False).samples.tolist() == [3]


def test_a_shape_too_large_for_the_host_is_a_row_and_large_ones_take_the_memory_in_turn(fake, monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 2**30)
    device = fake.Device("cpu")
    table = fake.sweep([10**8, 10**9], device=device, check=True)
    assert table.status.tolist() == ["ok"] * 2 + ["out of memory: needs 7.451 GiB, and this host can spare 1 GiB"] * 2
    assert not table.checked.any()
    assert [entry[0] for entry in device.log if entry[0] != "sample"] == ["open", "close"] * 2


def test_the_time_limit_leaves_the_rest_as_rows(fake):
    table = fake.sweep(range(1, 200), device=fake.Device("board", delay=0.002), time_limit=0.1)
    measured = table.status == "ok"
    assert 0 < measured.sum() < len(table)
    assert measured.groupby(table.length).nunique().max() == 1
    assert table.status[~measured].str.contains("time limit").all()


def test_cards_share_the_shapes_and_a_shape_stays_on_one(fake):
    cards = [fake.Device(name, delay=0.001) for name in ("board:0", "board:1")]
    table = fake.sweep(range(1, 11), device=cards)
    assert set(table.device) == {"board:0", "board:1"}
    assert table.groupby("length").device.nunique().max() == 1
    for card in cards:
        assert {length for length, _ in card.asked("sample")} == set(table.length[table.device == card.name])


def test_unlike_cards_are_refused(fake):
    with pytest.raises(ValueError, match="different cards of one kind"):
        fake.sweep([1], device=[fake.Device("board:0"), fake.Device("board:1", version="2")])


def test_two_sweeps_never_time_one_device_at_once(fake):
    device = fake.Device("board", delay=0.001)
    threads = [threading.Thread(target=fake.sweep, args=(lengths, ["lean"], device)) for lengths in ([1, 2], [3, 4])]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [entry[0] for entry in device.log if entry[0] in ("open", "close")] == ["open", "close"] * 4


def test_an_estimate_measures_and_writes_nothing(fake, tmp_path):
    device, store = fake.Device("board"), tmp_path / "runs.sqlite"
    small, large = (
        sweeps.estimate(fake.op(), {"length": lengths}, {"way": ["lean", "wide"]}, device, store=store)
        for lengths in ([10], [*range(1, 100), 2 * fake.WIDEST])
    )
    assert (large.shapes, large.points, large.refused, large.stored) == (100, 200, 1, 0)
    assert large.seconds > 50 * small.seconds > 0
    assert not device.log
    assert not store.exists()


def test_adaptive_placement_closes_in_on_each_line(fake):
    lengths = np.unique(np.geomspace(10, 10**5, 466).astype(int))
    shapes = sweeps.grid(scale=[1, 2], length=lengths[::-1])
    table = mhclab.sweep(fake.op(), shapes, {"way": ["lean", "wide"]}, fake.Device(), adaptive="length")
    step = np.searchsorted(lengths, fake.CROSSOVER, "right")
    for _, line in table.groupby("scale"):
        assert set(lengths[step - 2 : step + 2]) <= set(line.length)
        assert line.length.nunique() <= 25


def test_adaptive_placement_spends_at_most_a_fifth_on_pure_noise(fake):
    table = fake.sweep(range(900, 1100), device=fake.Device(noise=0.3), adaptive="length")
    assert max(Counter(table.way).values()) <= 40


@pytest.mark.parametrize("name", ["sim:fake", "board"])
def test_a_crash_or_a_hang_costs_one_row(fake, name):
    table = fake.sweep(
        [10], ("lean", "crash", "hang", "wide"), fake.Device(name), fake.op(trusted=False), timeout=1, check=False
    )
    assert table.time_us.dropna().tolist() == [fake.time(10, "lean"), fake.time(10, "wide")]
    assert "SIGSEGV" in table.status[1]
    assert "stopped after 1 s" in table.status[2]


@pytest.mark.parametrize(("name", "ways"), [("sim:fake", ["lean"]), ("board", ["lean"]), ("board", ["hang"])])
def test_ctrl_c_stops_a_sweep_within_a_second_and_keeps_its_samples(fake, tmp_path, name, ways):
    gc.collect()  # Python drops a KeyboardInterrupt that arrives in a finaliser of an earlier test's object
    store, device, pressed = tmp_path / "runs.sqlite", fake.Device(name, delay=0.02), []

    def press():
        pressed.append(time.monotonic())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Timer(0.7, press).start()
    with pytest.raises(KeyboardInterrupt):
        fake.sweep(range(1, 1000), ways, device, store=store, isolate=ways == ["hang"], check=False)
    assert time.monotonic() - pressed[0] < 1
    if ways != ["hang"]:
        in_flight = len(os.sched_getaffinity(0))
        assert len(sweeps.Store(store).samples()) >= max(len(device.asked("sample")) - in_flight, 1)
