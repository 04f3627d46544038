"""matmul's cost model: in the rule, in a re-fit and in `tune`. tests/export holds its C++ to the Python."""

import numpy as np
import pytest

import mhclab
from mhclab import export, heuristics, ops
from mhclab.operators.matmul import cost_cpp
from mhclab.operators.matmul.cost_constants import COEFFICIENTS, MOST_EXCEPTIONS, WHEN_COLD
from mhclab.operators.matmul.cost_fitting import MARGINS
from mhclab.studies import tuning
from mhclab.studies.refit import Refit
from mhclab.studies.workloads import workload

ON = {"cost_margin": 0.03}
NARROW = {"m": 8, "n": 384, "k": 1792, "layout_b": "col"}


def simulated_us(shapes, variants=None, **options):
    return mhclab.sweep("matmul", shapes, variants, "sim", check=False, progress=False, **options).time_us


def test_it_is_off_by_default_and_explains_itself_when_on():
    own, ours = heuristics.matmul(**NARROW), heuristics.matmul(**NARROW, constants=ON)
    assert "Cost model" not in own.explain()
    assert "overrides upstream's plan" in ours.explain()
    assert ours.blocks > own.blocks
    assert simulated_us([NARROW], constants=ON)[0] < 0.8 * simulated_us([NARROW])[0]


def test_exceptions_and_forced_plans_are_left_to_upstream(tmp_path):
    own = heuristics.matmul(**NARROW).fields
    export.write(tmp_path, {"matmul": {**ON, "cost_exceptions": [1, 2, 3, 8, 384, 1792]}})
    assert heuristics.matmul(**NARROW, constants=tmp_path / "constants.toml").fields == own
    assert heuristics.matmul(**NARROW | {"m": 9}, constants=tmp_path / "constants.toml").n1 != own["n1"]
    assert heuristics.matmul(**NARROW, constants=ON, force={"kernel": own["kernel"]}).fields == own
    with pytest.raises(ValueError, match="m, n and k of up to"):
        heuristics.matmul.constants.replace(cost_exceptions=[1, 2])


def test_its_plans_fit_a_smaller_chip_and_compute_the_product():
    half, rng = mhclab.chip().replace(ub_bytes="96KiB", l1_bytes="256KiB", l0c_bytes="64KiB"), np.random.default_rng(0)
    constants, kernels = heuristics.matmul.constants.for_chip(half).replace(**ON), set()
    for m, n, k in (2 ** rng.uniform((0, 5, 7), (8, 12, 12.5), (40, 3))).astype(int).tolist():
        a, b = (rng.integers(-1, 2, size).astype(np.float16) for size in ((m, k), (n, k)))
        ours = heuristics.matmul(m, n, k, layout_b="col", chip=half, constants=constants)
        assert not ours.misfits
        if "overrides" in ours.explain():
            kernels.add(ours.kernel)
            product = ops.matmul(a, b.T, device="cpu", chip=half, constants=constants)
            np.testing.assert_array_equal(product, a.astype(np.float32) @ b.T.astype(np.float32))
    assert kernels >= {"common", "split_k", "padded"}


def test_the_function_is_short_with_the_most_exceptions():
    constants = heuristics.matmul.constants.replace(**ON, cost_exceptions=[4096, 151936, 16384] * MOST_EXCEPTIONS)
    assert len(cost_cpp.definition(constants, "RefinePlan").splitlines()) <= 120
    assert cost_cpp.definition(heuristics.matmul.constants, "RefinePlan") == ""


def test_a_refit_finds_the_rate_of_another_chips_memory():
    shapes, sim = workload("matmul").query("m <= 64 and n * k < 2e7").sample(60, random_state=0), mhclab.devices.Sim()
    slow = sim.with_timing(sim.timing.replace(hbm_gbps=sim.timing.values["hbm_gbps"] / 2))
    study = Refit(device=slow, shapes={"matmul": shapes}, size=30, budget=3600, progress=False)
    fitted = study.measure().cases["matmul"].space.knobs["cost model"].options[-1]
    assert fitted["cost_hbm_gbps"] == pytest.approx(slow.timing.values["hbm_gbps"], rel=0.15)
    start = heuristics.matmul.constants.replace(**WHEN_COLD)
    assert all(0.39 < fitted[name] / start[name].value < 2.51 for name in COEFFICIENTS)


def test_the_margin_widens_while_more_shapes_lose_than_there_may_be_exceptions(monkeypatch):
    monkeypatch.setattr("mhclab.operators.matmul.cost_fitting.MOST_EXCEPTIONS", 0)
    monkeypatch.setattr("mhclab.studies.refit.fresh.FRESH_SHAPES", 10)
    monkeypatch.setattr("mhclab.studies.refit.search.Search.descend", lambda *_, **__: {"cost model": len(MARGINS)})
    shapes = workload("matmul").query("64 < m <= 512 and n * k < 5e6")
    study = Refit(device="sim", shapes={"matmul": shapes}, size=24, budget=3600, progress=False)
    assert "too many for exceptions" in study.fit().gated["matmul"].taken_back[0]
    assert study.constants["matmul"].cost_margin > study.fit().proposed["matmul"].cost_margin
    assert study.verdicts["matmul"].listed.slowdown.max() <= 0.01


def test_tune_simulates_few_plans_and_misses_little():
    shape = {"m": 242, "n": 2112, "k": 1280, "layout_b": "col"}
    plans, tuned = tuning.plans("matmul", shape), mhclab.tune("matmul", shape, "sim", measurements=4)
    assert len(tuned.candidates) < len(plans) / 3
    assert tuned.time_us < 1.03 * simulated_us([shape], plans).min()
