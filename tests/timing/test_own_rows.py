"""A user's own kernels: their rows in a calibration, and what their profile says."""

import pandas as pd
import pytest

import mhclab
from mhclab.custom import Output
from mhclab.studies import calibration

SIM = mhclab.devices.Sim()


@pytest.fixture(scope="module")
def kernel():
    return mhclab.compile_kernel("""
        extern "C" __global__ __vector__ void spin(__gm__ uint32_t* y, uint32_t steps) {
            uint32_t value = 3;
            for (uint32_t step = 0; step < steps; ++step) value = value * value + step;
            *y = value;
        }""").spin


@pytest.fixture(scope="module")
def timed(kernel):
    """Operators that share some columns, as whole numbers and as fractions, each with its sweep."""

    @mhclab.custom.operator
    def spin(steps, *, cores=1):
        return kernel[cores].bind(Output(1, "uint32", fill=0), steps)

    @mhclab.custom.operator
    def nested(outer, inner):
        return kernel[1].bind(Output(1, "uint32", fill=0), outer * inner)

    @mhclab.custom.operator
    def part(steps, whole):
        assert isinstance(steps, float)
        return kernel[1].bind(Output(1, "uint32", fill=0), round(steps * whole))

    shapes = {
        spin: {"steps": [100, 900]},
        nested: {"outer": [5, 50], "inner": [7]},
        part: {"steps": [0.5, 2.0], "whole": [300]},
    }
    return {op: mhclab.sweep(op, grid, device=SIM, progress=False) for op, grid in shapes.items()}


@pytest.mark.parametrize(("count", "join"), [(2, list), (3, list), (2, pd.concat)])
def test_rows_of_several_operators_keep_their_whole_numbers(timed, count, join):
    operators = list(timed)[:count]
    compared = calibration.compare(join([timed[op] for op in operators]), operators=operators)
    assert compared.status.tolist() == ["ok"] * 2 * count
    assert compared.error.abs().max() < 1e-9


def test_a_short_scalar_kernel_is_not_said_to_have_no_working_core(timed):
    assert mhclab.profile(next(iter(timed)), steps=10).bottleneck == "Starting the kernel takes longer than its work."


def test_a_profile_names_the_wait_for_code_only_on_a_cold_launch():
    cold, warm = (mhclab.profile("dequant_bias", m=48, n=16, cache=cache) for cache in ("cold", "warm"))
    assert f"{mhclab.formatting.format_time(cold.report['fetch_us'])} for the kernel's code" in cold.summary()
    assert "kernel's code" not in warm.summary()


def test_a_row_may_say_that_its_data_was_cold_and_its_code_was_not():
    shape = {"batch": 2, "seq": 64, "dim": 512, "streams": 4}
    rows = pd.DataFrame(shape | {"time_us": 9.0, "cache": cache} for cache in ("cold", "cold data", "warm", "tepid"))
    compared = calibration.compare(rows)
    cold, cold_data, warm, _ = compared.simulated_us
    assert cold - cold_data == pytest.approx(SIM.timing.values["cold_launch_ns"] / 1000, abs=0.1)
    assert cold_data > warm
    assert "cold data" in compared.status[3]


@pytest.mark.parametrize("heading", ["Cache", "L2 cache", "cache state", "缓存"])
def test_the_state_of_the_cache_may_have_another_heading(heading, tmp_path):
    shape = {"batch": 2, "seq": 64, "dim": 512, "streams": 4}
    rows = pd.DataFrame([shape | {"time_us": 9.0, heading: "warm"}])
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    warm_us = mhclab.profile("mhc_post", shape, cache="warm").time_us
    assert [calibration.compare(source).simulated_us.item() for source in (rows, file)] == [warm_us] * 2


def test_results_say_that_the_code_was_cached():
    repeated = SIM.with_cached_code().with_timing(SIM.timing)
    table = mhclab.sweep("dequant_bias", [{"m": 48, "n": 16}], device=repeated, progress=False)
    assert table.caveat.tolist() == ["the kernel's code is cached"]
    assert "the kernel's code is cached" in mhclab.profile("dequant_bias", m=48, n=16, device=repeated).summary()


def test_only_a_950_has_doubts_about_vector_functions():
    doubts = mhclab.devices.Sim("950PR").timing.doubted().keys() - SIM.timing.doubted().keys()
    assert len(doubts) == 2
    assert all("vector functions" in phrase for phrase in doubts)


def test_a_plain_pointer_to_data_that_was_left_out_is_named_as_the_cause(kernel):
    @mhclab.custom.operator
    def spin(steps):
        return kernel[1].bind(Output(1, "uint32"), steps)

    with pytest.raises(mhclab.KernelError, match=r"the sim left the data out, so pass an array.*kernel.cpp:5"):
        mhclab.profile(spin, steps=10)


def test_a_file_with_several_operators_asks_for_a_name(tmp_path):
    path = tmp_path / "two.py"
    path.write_text("from mhclab.operators.probes import SCALAR_STEPS as first, VECTOR_CALLS as second")
    with pytest.raises(ValueError, match=r"defines first, second: name one, as in .*two.py:first"):
        mhclab.ops.get(str(path))


def test_a_sweep_with_cached_code_is_replayed_so():
    shape = {"m": 48, "n": 16}
    table = mhclab.sweep("dequant_bias", [shape], device=SIM.with_cached_code(), progress=False)
    assert abs(calibration.compare(table).error.item()) < 1e-9
    assert mhclab.profile("dequant_bias", shape, cache="cold data").time_us == table.time_us.item()


@pytest.mark.parametrize(
    ("columns", "error", "words"),
    [
        ({"steps": 100, "core": [1, 40]}, TypeError, "did you mean 'cores'"),
        ({"steps": [100, 900], "check_only": True}, ValueError, "every row is check_only"),
        ({"length": [100, 900]}, ValueError, "spin needs steps"),
    ],
)
def test_rows_that_cannot_be_fitted_are_refused_with_the_cause(timed, columns, error, words):
    with pytest.raises(error, match=words):
        mhclab.calibrate(pd.DataFrame(columns).assign(time_us=9.0), operators=list(timed)[:1], progress=False)


@pytest.mark.parametrize("groups", [{}, {"group": [1, 1, 2, 2, 3, 3]}])
def test_rows_of_one_origin_are_held_out_in_parts(timed, groups):
    spin, steps = next(iter(timed)), [10, 8000, 100, 4000, 1000, 2000]
    chip = SIM.with_timing(SIM.timing.perturbed(0.3))
    rows = pd.DataFrame(
        {"steps": steps, "time_us": [mhclab.profile(spin, steps=n, device=chip).time_us for n in steps]}
    )
    result = mhclab.calibrate(rows.assign(**groups), operators=[spin], rounds=2, progress=False)
    held_out = result.held_out()
    assert held_out.steps.tolist() == steps
    assert (held_out.simulated_us != result.rows.simulated_us).all()
    assert held_out.error.abs().max() < calibration.compare(rows, operators=[spin]).error.abs().max() / 2
    with pytest.raises(ValueError, match="nothing can be held out"):
        result.held_out(whole_origins=True)
