"""Which rows calibrate what."""

import numpy as np
import pandas as pd
import pytest

import mhclab
from mhclab import devices
from mhclab.custom import Output
from mhclab.operators import probes
from mhclab.studies import calibration

SIM = devices.Sim()
STEPS = mhclab.sweeps.grid(kind=["float"], steps=[1000, 4000, 9000])


@pytest.fixture(scope="module")
def simulated():
    return mhclab.sweep(probes.SCALAR_STEPS, STEPS, device=SIM, progress=False)


def as_from_a_card(table, factor=1):
    return table[["kind", "steps"]].assign(time_us=table.time_us * factor)


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table,
        lambda table: table.drop(columns="source"),
        lambda table: table.drop(columns="device").assign(source=" Simulated"),
        lambda table: table.drop(columns=["source", "device"]).assign(caveat="Next was never calibrated"),
    ],
)
def test_simulated_times_calibrate_no_chip_however_often_they_are_saved(tmp_path, simulated, edit):
    edit(simulated).to_csv(tmp_path / "first.csv", index=False)
    mhclab.read_profile(tmp_path / "first.csv").to_csv(tmp_path / "second.csv", index=False)
    for rows in (tmp_path / "first.csv", tmp_path / "second.csv", pd.read_csv(tmp_path / "second.csv")):
        assert set(calibration.compare(rows).source) == {"simulated"}


def test_a_simulated_sweep_from_a_file_leaves_the_caveat(tmp_path, simulated):
    simulated.to_csv(tmp_path / "sweep.csv", index=False)
    result = mhclab.calibrate(tmp_path / "sweep.csv", rounds=2, progress=False)
    assert "never calibrated" in devices.Sim(timing=result.timing).caveat
    assert "rows are simulated" in repr(result)


def test_simulated_rows_do_not_draw_the_fit_of_real_ones(simulated):
    real = as_from_a_card(simulated, 1.5)
    alone, mixed = (mhclab.calibrate(rows, rounds=2, progress=False).timing for rows in (real, [real, simulated]))
    assert mixed.values == alone.values
    assert mixed.chips == ("Ascend910B2",)


def test_a_chip_that_is_edited_after_its_calibration_says_so(tmp_path, simulated):
    chip = SIM.chip.replace(name="Next", cube_cores=32)
    path = mhclab.calibrate(as_from_a_card(simulated), chip, rounds=2, progress=False).save(tmp_path / "next.toml")
    assert not devices.Sim(chip, path).caveat
    assert "another clock_mhz" in devices.Sim(chip.replace(name="Next", clock_mhz=2000), path).caveat


def test_pipe_times_fix_what_totals_cannot(tmp_path):
    """The copies hide the scalar unit, so only its own time tells what a queue costs."""
    card = SIM.with_timing(SIM.timing.replace(queue_cycles=1.6 * SIM.timing.values["queue_cycles"]))
    shapes = [{"elements": 2**20, "inputs": inputs, "blocks": 1, "tile": 8192} for inputs in (1, 2, 4)]
    table = pd.DataFrame(shape | mhclab.profile(probes.ELEMENTWISE, shape, card).pipe_times for shape in shapes)
    table.rename(columns={"Task Duration(us)": "time_us"}).to_csv(tmp_path / "card.csv", index=False)
    result = mhclab.calibrate(tmp_path / "card.csv", rounds=2, progress=False)
    assert result.timing.values["queue_cycles"] == pytest.approx(card.timing.values["queue_cycles"], rel=0.1)
    assert result.rows.busiest_pipe.tolist() == result.rows.simulated_busiest_pipe.tolist()


def test_rows_of_a_users_own_operator_calibrate():
    kernel = mhclab.compile_kernel("""
        extern "C" __global__ __vector__ void decay(GM_ADDR y, int64_t steps, float value) {
            for (int64_t step = 0; step < steps; ++step) value = value * 0.5f + 1;
            AscendC::GlobalTensor<float> result;
            result.SetGlobalBuffer((__gm__ float*)y);
            result.SetValue(0, value);
        }""").decay

    @mhclab.custom.operator
    def decay(length, *, blocks=1):
        return kernel[blocks].bind(Output(1, np.float32), length, 3.0)

    card = SIM.with_timing(SIM.timing.replace(scalar_float_cycles=4))
    rows = mhclab.sweep(decay, mhclab.sweeps.grid(length=[100, 3000, 50_000]), device=card, progress=False)
    with pytest.raises(ValueError, match="'decay' is not built in: give it in `operators`"):
        mhclab.calibrate(rows)
    assert calibration.compare(rows, operators=[decay]).error.min() < -0.25
    assert mhclab.calibrate(rows, operators=[decay], rounds=2, progress=False).rows.error.abs().max() < 0.04


@pytest.mark.filterwarnings("error")
def test_all_of_msprofs_pipe_columns_are_taken_without_a_warning():
    shape = {"m": 64, "n": 64, "k": 64}
    times = mhclab.profile("matmul", shape).pipe_times
    rows = calibration.compare(pd.DataFrame([shape | {"time_us": times.pop("Task Duration(us)")} | times]))
    assert rows.error[0] == pytest.approx(0)


def test_a_table_of_copies_with_the_time_of_the_whole_launch_is_read_by_its_rate():
    table = mhclab.sweep("bandwidth", [{"rows": 8, "cols": 48, "stride": 99}], device=SIM, progress=False)
    assert calibration.compare(table.assign(time_us=table.time_us * table.copies)).error[0] == pytest.approx(0)
