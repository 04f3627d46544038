import ml_dtypes
import numpy as np
import pytest

import mhclab
from mhclab import ops

BIASES = [None, np.int32, np.float32, np.float16, ml_dtypes.bfloat16]


def reference(x, w, a, b):
    whole = b is not None and b.dtype == np.int32
    t = (x + b if whole else x).astype(np.float32) * w.astype(np.float32)
    t = t if a is None else t * a[:, None]
    t = t if b is None or whole else t + b.astype(np.float32)
    return t.astype(np.float16 if w.dtype == np.float32 else w.dtype)


def inputs(rng, m, n, scale=np.float32, bias=np.int32, rows=True):
    x = rng.integers(-(2**25), 2**25, (m, n), np.int32)
    w = rng.uniform(-1e-3, 1e-3, n).astype(scale)
    a = rng.uniform(-1, 1, m).astype(np.float32) if rows else None
    return x, w, a, bias and rng.uniform(-1000, 1000, n).astype(bias)


@pytest.mark.parametrize("plan", [{}, {"path": "whole_row"}, {"path": "panels"}, {"panel": 48}, {"panel": 4096}])
@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_golden_files(golden, same_bits, plan, device):
    for name, t in golden("dequant_bias"):
        arguments = t["x"], t["weight_scale"], t.get("activate_scale"), t.get("bias")
        if plan.get("path") == "whole_row" and t["x"].shape[1] > 16000:
            with pytest.raises(mhclab.DoesNotFit, match="UB cannot hold"):
                ops.dequant_bias(*arguments, device=device, **plan)
        else:
            same_bits(ops.dequant_bias(*arguments, device=device, **plan), t["y"], name)


@pytest.mark.parametrize("seed", range(60))
def test_random_shapes_and_plans(same_bits, seed):
    rng = np.random.default_rng(seed)
    m, n = np.exp(rng.uniform(0, np.log([400, 12000]))).astype(int)
    arguments = inputs(rng, m, n, [np.float32, ml_dtypes.bfloat16][seed % 2], BIASES[seed % 5], rng.random() < 0.5)
    plan = {"panel": 16 * rng.integers(1, 700)} if seed % 3 == 0 else {"path": "whole_row"}
    same_bits(ops.dequant_bias(*arguments, **plan), reference(*arguments))


def test_panels_write_every_row_where_two_would_fit(same_bits):
    arguments = inputs(np.random.default_rng(0), 200, 8193, rows=False)
    chip = mhclab.chip("Ascend910B3").replace(reserved_bytes=0)
    assert mhclab.heuristics.dequant_bias(m=200, n=8193, bias_dtype="int32", chip=chip).per_core_loops == 3
    same_bits(ops.dequant_bias(*arguments, chip=chip), reference(*arguments))


def test_the_widest_whole_row_runs_and_the_next_is_refused(same_bits):
    rng = np.random.default_rng(0)
    arguments = inputs(rng, 3, 12256, rows=False)
    same_bits(ops.dequant_bias(*arguments, path="whole_row"), reference(*arguments))
    with pytest.raises(mhclab.DoesNotFit):
        ops.dequant_bias(*inputs(rng, 3, 12257, rows=False), path="whole_row")


def test_many_narrow_rows_on_few_cores(same_bits):
    arguments = inputs(np.random.default_rng(0), 25000, 3)
    chip = mhclab.chip().replace(vector_cores=2, cube_cores=1, ub_bytes="1MiB")
    same_bits(ops.dequant_bias(*arguments, chip=chip), reference(*arguments))


def test_empty_optional_inputs_are_absent(same_bits):
    x, w, _, _ = inputs(np.random.default_rng(0), 5, 9)
    same_bits(ops.dequant_bias(x, w, np.empty(0, np.float32), np.empty(0, np.int32)), reference(x, w, None, None))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"x": np.ones((5, 9), np.int64)}, TypeError, "x must be int32, not int64"),
        ({"x": np.ones(9, np.int32)}, ValueError, r"x must have the shape \(m, n\)"),
        ({"x": np.ones((0, 9), np.int32)}, ValueError, "at least one row"),
        ({"x": np.ones((25001, 9), np.int32)}, mhclab.DoesNotFit, "most_rows"),
        ({"weight_scale": np.ones(9, np.float16)}, TypeError, "weight_scale must be float32 or bfloat16"),
        ({"activate_scale": np.ones(1, np.float32)}, ValueError, "activate_scale must have 5 values"),
        ({"bias": np.ones(8, np.float32)}, ValueError, "bias must have 9 values"),
        ({"panle": 16}, TypeError, "did you mean 'panel'"),
    ],
)
def test_bad_arguments_are_named(change, error, message):
    with pytest.raises(error, match=message):
        ops.dequant_bias(**{"x": np.ones((5, 9), np.int32), "weight_scale": np.ones(9, np.float32)} | change)
