import ml_dtypes
import numpy as np
import pytest

import mhclab
from mhclab import devices, ops

STRATEGIES = ["per_stream", "read_once"]
DTYPES = [np.float32, np.float16, ml_dtypes.bfloat16]


def reference(x, h):
    product = x.astype(np.float32)[:, None] * h.astype(np.float32)[:, None, None]
    return product.astype(x.dtype).reshape(-1, *x.shape[1:])


def inputs(rng, batch, seq, dim, streams, dtype):
    x = rng.standard_normal((batch, seq, dim), np.float32).astype(dtype)
    return x, rng.uniform(-2, 2, streams).astype(np.float16 if dtype is np.float16 else np.float32)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_golden_files(golden, same_bits, strategy, device):
    for name, t in golden("mhc_post"):
        same_bits(ops.mhc_post(t["x"], t["h_post"], device=device, strategy=strategy), t["y"], name)


@pytest.mark.parametrize("seed", range(40))
def test_random_shapes_and_plans(same_bits, seed):
    rng = np.random.default_rng(seed)
    x, h = inputs(rng, *rng.integers(1, (6, 9, 3000, 13)), DTYPES[seed % 3])
    plan = {"strategy": rng.choice(STRATEGIES), "tile": 16 * rng.integers(1, 500), "blocks": rng.integers(1, 70)}
    same_bits(ops.mhc_post(x, h, **plan), reference(x, h))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("repeats", [1, 24], ids=["cached", "streamed"])
def test_every_16_bit_pattern_rounds_as_numpy_does(same_bits, dtype, repeats):
    patterns = np.tile(np.arange(2**16, dtype=np.uint16), repeats)
    x = (patterns.view(np.float16).astype(dtype) if dtype is np.float32 else patterns.view(dtype)).reshape(1, 1, -1)
    fullest_nan = np.uint32(0x7FFFFFFF).view(np.float32)
    with np.errstate(all="ignore"):
        h = np.array([1, 0.3337, -1.5, 6e-5, 300, 0, np.inf, fullest_nan], np.float32)
        h = h.astype(np.float16 if dtype is np.float16 else np.float32)
        same_bits(ops.mhc_post(x, h), reference(x, h))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("offset", [0, 3])
def test_outputs_large_enough_to_bypass_the_cache(same_bits, dtype, offset):
    x, h = inputs(np.random.default_rng(0), 3, 7, 100_003, 4, dtype)
    memory = np.zeros(x.size * 4 + 8, dtype)
    out = memory[offset : offset + x.size * 4].reshape(12, 7, -1)
    same_bits(ops.mhc_post(x, h, strategy="read_once", out=out), reference(x, h))
    assert not memory[:offset].any()
    assert not memory[offset + out.size :].any()


def test_more_than_eight_streams_are_right_where_upstream_reads_once(same_bits):
    x, h = inputs(np.random.default_rng(0), 16, 1, 240_000, 9, np.float16)
    assert mhclab.heuristics.mhc_post(batch=16, seq=1, dim=240_000, streams=9, dtype="half").strategy == "read_once"
    same_bits(ops.mhc_post(x, h), reference(x, h))


def test_more_tasks_than_a_launch_has_blocks(same_bits):
    x, h = inputs(np.random.default_rng(0), 16384, 1, 8, 4, np.float32)
    same_bits(ops.mhc_post(x, h), reference(x, h))


def test_a_wrapped_block_count_is_mended():
    shape = {"batch": 2**30, "seq": 1, "dim": 1, "streams": 4}
    assert ops.get("mhc_post").case(shape, {}, mhclab.chip(), None).plan["blocks"] == 48


def test_a_smaller_ub_gets_a_smaller_tile_but_a_forced_one_is_refused(same_bits):
    x, h = inputs(np.random.default_rng(0), 1, 4, 9000, 2, np.float32)
    device = devices.Cpu(mhclab.chip().replace(ub_bytes=98304))
    same_bits(ops.mhc_post(x, h, device), reference(x, h))
    with pytest.raises(mhclab.DoesNotFit, match="192 KiB of 96 KiB"):
        ops.mhc_post(x, h, device, tile=12288)


def test_chips_that_cannot_run_it_say_so():
    x = np.ones((1, 1, 16), ml_dtypes.bfloat16)
    with pytest.raises(mhclab.DoesNotFit, match="lacks it"):
        ops.mhc_post(x, [1.0], chip=mhclab.chip().replace(bfloat16=False))
    with pytest.raises(mhclab.DoesNotFit, match="no separate vector cores"):
        ops.mhc_post(x, [1.0], chip=mhclab.chip().replace(separate_vector_cores=False))
