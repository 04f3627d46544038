import numpy as np
import pytest

import mhclab
from mhclab import devices, ops
from mhclab.studies import tuning

SHAPES = [
    {"m": 333, "n": 576, "k": 2048, "layout_b": "col"},
    {"m": 27, "n": 1000, "k": 3001},
    {"m": 500, "n": 130, "k": 777, "layout_a": "col"},
]


def test_eight_measurements_come_near_an_exhaustive_search_on_a_chip_that_the_model_has_not_seen():
    shares = []
    for seed, shape in enumerate(SHAPES):
        timing = devices.Sim().timing.perturbed(0.3, seed)
        tuned = mhclab.tune("matmul", shape, devices.Sim(timing=timing, noise=0.02, seed=seed))
        assert len(tuned.table) <= 8 < len(tuned.candidates)
        plans = [tuned.plan, *tuning.plans("matmul", shape)]
        truth = mhclab.sweep("matmul", [shape], plans, devices.Sim(timing=timing), check=False, progress=False).time_us
        shares.append(truth.min() / truth[0])
    assert np.exp(np.log(shares).mean()) >= 0.98


def test_the_ranking_does_not_look_into_the_device():
    slow = devices.Sim(timing=devices.Sim().timing.perturbed(0.5, 1))
    shape = {"m": 64, "n": 9000}
    here, there = (mhclab.tune("dequant_bias", shape, device) for device in ("sim", slow))
    assert here.candidates.equals(there.candidates)
    assert here.time_us != there.time_us


def test_mhc_post_at_batch_one_uses_more_cores_and_says_why():
    tuned = mhclab.tune("mhc_post", {"batch": 1, "seq": 256, "dim": 4096, "streams": 4}, "sim")
    assert (tuned.strategy, tuned.table.blocks[0]) == ("read_once", 4)
    assert tuned.blocks > 20
    assert tuned.speedup == tuned.table.time_us[0] / tuned.table.time_us.min() > 2
    for text in (tuned.explain(), repr(tuned), tuned._repr_html_()):
        assert "simulated" in text
        assert "per_stream" in text
    assert "the rule's own choice is per_stream" in tuned.explain()


def test_the_plan_runs_and_is_right():
    a, b = (np.random.default_rng(0).integers(-3, 4, size).astype(np.float16) for size in ((27, 301), (301, 100)))
    tuned = mhclab.tune("matmul", {"m": 27, "n": 100, "k": 301}, "cpu", measurements=3)
    assert tuned.table.source.tolist() == ["measured"] * 3
    np.testing.assert_array_equal(ops.matmul(a, b, device="cpu", **tuned.plan), a.astype(float) @ b.astype(float))


def test_one_measurement_keeps_the_rules_plan():
    tuned = mhclab.tune("mhc_post", {"batch": 1, "seq": 8, "dim": 4096, "streams": 4}, "sim", measurements=1)
    assert (tuned.strategy, tuned.speedup, tuned.decision.forced) == ("per_stream", 1, {})


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("matmul", (1, 2, 3)), {}, "shapes must be a DataFrame"),
        (("matmul", {"m": 1, "n": 2}), {}, "needs k"),
        (("bandwidth", {"rows": 1, "cols": 2}), {}, "bandwidth has no plan to tune"),
        (("matmul", SHAPES[0]), {"measurements": 0}, "measurements must be at least 1"),
        (("matmul", SHAPES[0]), {"model": "cpu"}, "model must be a sim"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(arguments, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mhclab.tune(*arguments, **options)
