import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mhclab
from mhclab import devices
from mhclab.operators import probes
from mhclab.studies import calibration
from mhclab.studies.calibration.prior import prior

SMALL = mhclab.chip().replace(name="Small", cube_cores=4, vector_cores=8, l2_bytes="8MiB")


@pytest.fixture(scope="module")
def hidden():
    return devices.Sim(SMALL, devices.Sim().timing.perturbed(0.3, seed=4), noise=0.01)


@pytest.fixture(scope="module")
def probed(hidden):
    return mhclab.calibrate(device=hidden, rounds=2, progress=False)


def test_a_probe_sweep_recovers_a_chip_that_it_cannot_see_into(hidden, probed):
    assert probed.skipped.empty
    for name in ("ub_write_bytes_per_cycle", "l2_latency_ns", "nd2nz_request_cycles"):
        assert name not in probed.unidentified
        assert probed.timing.values[name] == pytest.approx(hidden.timing.values[name], rel=0.07)
    inside = [e.low <= hidden.timing.values[name] <= e.high for name, e in probed.timing.estimates.items()]
    assert np.mean(inside) >= 0.85


def test_it_then_predicts_operators_that_it_never_timed(hidden, probed):
    shapes = mhclab.sweeps.grid(m=[7, 300], n=[500, 9000], activate_scale=[True])
    truth, fitted, before = (
        mhclab.sweep("dequant_bias", shapes, device=devices.Sim(SMALL, timing), check=False, progress=False).time_us
        for timing in (hidden.timing, probed.timing, None)
    )
    assert (fitted / truth - 1).abs().max() < min(0.06, (before / truth - 1).abs().max())


@pytest.mark.parametrize("wait_ns", [2000, 11000])
def test_a_card_with_another_cold_wait_shows_it(wait_ns):
    card = devices.Sim(timing=devices.Sim().timing.replace(cold_launch_ns=wait_ns))
    shapes = mhclab.sweeps.grid(calls=[1, 20, 100], repeats=[1])
    rows = [mhclab.sweep(probes.VECTOR_CALLS, shapes, device=card, cache=c, progress=False) for c in ("cold", "warm")]
    found = mhclab.calibrate(rows, progress=False).timing.estimates["cold_launch_ns"]
    assert found.low < wait_ns < found.high < 2 * found.low


def test_what_is_assumed_of_the_950_does_not_loosen_what_is_known_of_a2():
    known, unknown = (prior(mhclab.chip(name), afresh=True).estimates["cold_launch_ns"] for name in ("910B2", "950PR"))
    assert known.high / known.low < 2 < unknown.high / unknown.low


def test_simulated_rows_calibrate_no_chip(probed):
    assert "never calibrated" in devices.Sim(SMALL, probed.timing).caveat
    assert "simulated" in probed.timing.evidence


def test_copies_cannot_fix_the_cube_and_real_rows_calibrate_their_chip(tmp_path, hidden):
    shapes = mhclab.sweeps.grid(to=["ub"], rows=[2, 16, 128], cols=[256], stride=[256], bands=[64], in_flight=[1])
    table = mhclab.sweep(probes.COPY, shapes, device=hidden, cache="warm", progress=False)
    table.drop(columns=["source", "device", "caveat"]).to_csv(tmp_path / "card.csv", sep=";", decimal=",", index=False)
    result = mhclab.calibrate(tmp_path / "card.csv", SMALL, rounds=2, progress=False)
    assert {"cube_clock_fraction", "hbm_gbps"} <= set(result.unidentified)
    assert "l2_latency_ns" not in result.unidentified
    before = calibration.compare(tmp_path / "card.csv", devices.Sim(SMALL))
    assert result.rows.error.abs().max() < before.error.abs().max() / 3
    assert not devices.Sim(SMALL, result.timing).caveat


def test_a_sweeps_own_rows_replay_exactly():
    shapes = {
        "matmul": ([{"m": 300, "n": 70, "k": k} for k in (1, 64, 3001)], {"kernel": [None, "split_k", "padded"]}),
        "mhc_post": ([{"batch": 3, "seq": 9, "dim": 999, "streams": 2, "blocks": 2}], {"blocks": [None, 5]}),
        "dequant_bias": ([{"m": 99, "n": 999}], {"panel": [None, 64]}),
        "bandwidth": ([{"rows": 8, "cols": 48, "stride": 99}], {"blocks": [1, 3]}),
    }
    tables = [mhclab.sweep(op, *given, device="sim", check=False, progress=False) for op, given in shapes.items()]
    rows = calibration.compare(tables)
    assert len(rows) > 12
    assert (rows.status == "ok").all()
    assert rows.error.abs().max() < 1e-12


def test_a_timers_floor_belongs_to_its_origin_and_not_to_the_chip():
    shapes = mhclab.sweeps.grid(m=[16, 64, 4096], n=[512], k=[512])
    table = mhclab.sweep("matmul", shapes, device="sim", cache="warm", progress=False)
    rows = calibration.compare(table.assign(time_us=table.time_us + 3, floor_below_us=10))
    assert rows.floor_us.to_numpy() == pytest.approx(3)
    assert rows.error.abs().max() < 1e-12


def test_held_out_rows_are_not_fitted(hidden):
    shapes = mhclab.sweeps.grid(to=["ub"], rows=[2, 16, 128], cols=[256], stride=[256], bands=[64], in_flight=[1])
    honest = mhclab.sweep(probes.COPY, shapes, device=hidden, cache="warm", progress=False).assign(origin="honest")
    slow = honest.assign(origin="slow", time_us=honest.time_us * 1.1)
    errors = mhclab.calibrate([honest, slow], SMALL, rounds=2, progress=False).held_out().groupby("origin").error.mean()
    assert errors.to_dict() == pytest.approx({"honest": 0.1, "slow": -0.091}, abs=0.015)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (pd.DataFrame({"m": [8], "n": [8], "k": [8]}), "no time_us"),
        (pd.DataFrame({"m": [8], "n": [8], "k": [8], "time_us": [1.0], "device": ["cpu"]}), "timed on `cpu`"),
        (pd.DataFrame({"size": [8], "time_us": [1.0]}), "not the shape of any operator"),
        (pd.DataFrame({"m": [8], "n": [8], "k": [8], "time_us": [-1.0]}), "has no time"),
    ],
)
def test_rows_that_cannot_calibrate_say_why(rows, message):
    with pytest.raises(ValueError, match=message):
        mhclab.calibrate(rows)


def test_the_shipped_timing_fits_the_published_copies_and_elementwise_kernels(shared):
    read = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "published_timings.py"))["read"]
    names = ("datacopy_ascdevkit", "add_ascdevkit", "elementwise_msprof_warm", "banks_and_fusion_ascdevkit")
    errors = calibration.errors(calibration.compare(read(shared / "measurements", names=names)))
    assert errors.rows.tolist() == [15, 6, 42, 6]
    assert (errors["median"] <= 0.1).all()


def test_the_shipped_timing_meets_the_checks_that_it_was_not_fitted_on():
    wide, tall = calibration.compare().query("origin == 'tuning guides'").simulated_us
    assert tall < wide / 1.2
