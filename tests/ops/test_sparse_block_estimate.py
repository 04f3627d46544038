import itertools
import pickle
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import mhclab
from mhclab import devices, heuristics, ops

estimate = ops.sparse_block_estimate
OPERATOR = ops.get("sparse_block_estimate")
DTYPES = {"float16": np.float16, "bfloat16": ml_dtypes.bfloat16}


def normal(seed, *shape, dtype=np.float16, spread=3.0):
    return (spread * np.random.default_rng(seed).standard_normal(shape, np.float32)).astype(dtype)


def reference_scores(q, k, stride, causal, chunk_rows):
    """One head, in float64, by gathering each anti-diagonal from the whole of QKᵀ."""
    rows, columns, in_block = -(-len(q) // stride), len(k) // stride, 128 // stride
    full = np.zeros((rows * stride, len(k)))
    full[: len(q)] = q.astype(np.float64) @ k.astype(np.float64).T / (q.shape[1] ** 0.5 * stride)
    z = sum(full[stride - 1 - t :: stride, t::stride][:, :columns] for t in range(stride))
    scores = np.zeros((-(-len(q) // 128), -(-len(k) // 128)))
    for i in range(rows):
        seen = min((i // chunk_rows + 1) * chunk_rows, len(q) // stride) if causal else columns
        e = np.exp(z[i, :seen] - z[i, :seen].max())
        scores[i // in_block] += np.bincount(np.arange(seen) // in_block, e / e.sum(), scores.shape[1])
    return scores


def reference_row(scores, threshold, row_sparse, causal, keep_sink, pin_last, nudge=0.0):
    """`nudge` moves every comparison towards keeping more, or less."""
    n, a = len(scores), scores.copy()
    if causal and n <= 2:
        return np.ones(n, bool)
    a[-1] *= not pin_last
    a[0] *= not keep_sink
    v = np.sort(a)[::-1]
    rank = n if threshold >= 1 else min(n - 1, np.searchsorted(v.cumsum(), (threshold + nudge) * v.sum()))
    cut = 0 if threshold >= 1 else v[rank]
    share = np.float32(n) * np.float32(row_sparse)
    if n >= 10 and rank > share:
        cut = v[max(1, int(share)) - 1]
    keep = (a * (1 + nudge) > cut - 1e-5 * (1 + 50 * nudge)) | (a == cut)
    keep[0] = True
    keep[-1] |= pin_last
    return keep


def laid_out(layout, q, k, lengths_q=None, lengths_k=None):
    """The same BNSD arrays in another layout, with the arguments that it needs."""
    lists = {"actual_seq_lengths": lengths_q, "actual_seq_lengths_kv": lengths_k}
    if layout == "BNSD":
        return {"query": q, "key": k, **lists}
    q, k = q.swapaxes(1, 2), k.swapaxes(1, 2)
    if layout == "TND":
        lengths_q, lengths_k = lengths_q or [q.shape[1]] * len(q), lengths_k or [k.shape[1]] * len(k)
        q, k = (np.concatenate([x[i, :n] for i, n in enumerate(ns)]) for x, ns in ((q, lengths_q), (k, lengths_k)))
        lists = dict(zip(lists, (np.cumsum(lengths_q), np.cumsum(lengths_k)), strict=True))
    if layout == "BSH":
        lists["num_heads"] = q.shape[2]
        q, k = q.reshape(*q.shape[:2], -1), k.reshape(*k.shape[:2], -1)
    return {"query": q, "key": k, "layout": layout, **lists}


@pytest.mark.parametrize("layout", ["BNSD", "BSND", "BSH", "TND"])
def test_golden_files(shared, golden, layout):
    for name, tensors in golden("sparse_block_estimate"):
        file = np.load(shared / "golden" / "sparse_block_estimate" / f"{name}.npz")
        options = {key: file[key].item() for key in ("stride", "threshold", "row_sparse", "causal", "chunk_rows")}
        options |= laid_out(layout, tensors["query"], tensors["key"])
        n = file["mask"].shape[-1]
        for keep_sink, key in ((False, "spec_mask"), (True, "spec_mask_keep_sink")):
            result = estimate(**options, scale=file["scale_value"], keep_sink=keep_sink, explain=True, device="cpu")
            expected = np.zeros_like(result.mask)
            expected[..., :n, :n] = file[key]
            assert np.array_equal(result.mask, expected), name
            assert np.array_equal(result.counts, expected.sum(-1)), name
            np.testing.assert_allclose(result.scores[..., :n, :n], file["spec_scores"], rtol=5e-3, atol=1e-3)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", ["BNSD", "BSH", "TND"])
def test_random_shapes_agree_with_float64(layout, dtype, causal):
    rng = np.random.default_rng(heuristics.sparse_block_estimate.encode_key(layout, dtype, causal) % 1000)
    decided = total = 0
    for stride in (8, 4, 2, 1):
        batch, kv_heads, group, dim = *rng.integers(1, 3, 3), rng.choice([16, 32, 48])
        lengths_q = rng.integers(stride, 1800 if stride > 1 else 700, batch)
        lengths_k = lengths_q + rng.integers(0, 300, batch) if causal else rng.integers(stride, 2200, batch)
        q = normal(
            rng, batch, kv_heads * group, lengths_q.max() + 130, dim, dtype=DTYPES[dtype], spread=stride**0.25 * 2
        )
        k = normal(rng, batch, kv_heads, lengths_k.max() + 5, dim, dtype=DTYPES[dtype], spread=stride**0.25 * 2)
        for item in range(batch):
            q[item, :, lengths_q[item] :] = k[item, :, lengths_k[item] :] = np.nan  # never to be read
        threshold, row_sparse = rng.choice([0.3, 0.6, 0.9, 1]), rng.choice([0.05, 0.4, 1])
        keep_sink, keep_recent = rng.random(2) < 0.5
        result = estimate(
            **laid_out(layout, q, k, list(lengths_q), list(lengths_k)),
            **{"stride": stride, "threshold": threshold, "row_sparse": row_sparse, "causal": causal},
            **{"keep_sink": keep_sink, "keep_recent": keep_recent, "explain": True, "device": "cpu"},
            chunk_rows=rng.choice([None, 128, 256 if stride > 1 else None]),
            key_tile=rng.choice([None, 384, 640]),
        )
        assert np.array_equal(result.counts, result.mask.sum(-1))
        rest = result.mask.copy()
        for item, head in np.ndindex(q.shape[:2]):
            pair = q[item, head, : lengths_q[item]], k[item, head // group, : lengths_k[item]]
            for row, scores in enumerate(reference_scores(*pair, stride, causal, result.plan["chunk_rows"])):
                scores = scores[: row + 1] if causal else scores
                at = item, head, row, slice(len(scores))
                np.testing.assert_allclose(result.scores[at], scores, rtol=5e-3, atol=1e-4)
                pin_last = keep_recent or not causal or lengths_q[item] < 128 * row + stride
                rule = scores, threshold, row_sparse, causal, keep_sink, pin_last
                fewer, more = reference_row(*rule, -0.003), reference_row(*rule, 0.003)
                clear = fewer == more
                assert np.array_equal(result.mask[at][clear], more[clear]), (stride, at)
                decided, total = decided + clear.sum(), total + clear.size
                rest[at] = 0
        assert not rest.any()
    assert decided > 0.95 * total


@pytest.mark.parametrize("causal", [False, True])
def test_layouts_chips_and_devices_give_the_same_bits(causal):
    q, k = normal(0, 2, 6, 700, 32), normal(1, 2, 3, 900, 32)
    options = {"threshold": 0.7, "causal": causal, "chunk_rows": 32, "explain": True}
    first = estimate(**laid_out("BNSD", q, k, [700, 333], [811, 900]), **options, device="cpu")
    small = mhclab.chip().replace(
        cube_cores=3, vector_cores=6, ub_bytes=96 << 10, l1_bytes=64 << 10, l0c_bytes=16 << 10
    )
    for layout, device in (("BSND", "sim:910b4"), ("BSH", devices.Cpu(small)), ("TND", "cpu")):
        other = estimate(**laid_out(layout, q, k, [700, 333], [811, 900]), **options, device=device)
        assert np.array_equal(other.scores[:, :, :6], first.scores)
        assert np.array_equal(other.mask[:, :, :6], first.mask)


def test_tokens_too_far_apart_for_one_copy():
    q, k = normal(0, 1, 64, 140, 128), normal(1, 1, 64, 300, 128)
    near, far = (estimate(**laid_out(layout, q, k), explain=True) for layout in ("BNSD", "BSH"))
    assert np.array_equal(near.scores, far.scores)


@pytest.mark.parametrize("seq_k", [131072, 77000, 20000])
def test_long_keys(seq_k):
    q, k = normal(0, 1, 1, 136, 16, spread=4), normal(1, 1, 1, seq_k, 16, spread=4)
    result = estimate(q, k, threshold=0.8, chunk_rows=128, explain=True)
    for row, scores in enumerate(reference_scores(q[0, 0], k[0, 0], 8, False, 128)):
        np.testing.assert_allclose(result.scores[0, 0, row, : len(scores)], scores, rtol=5e-3, atol=1e-5)
        fewer, more = (reference_row(scores, 0.8, 1, False, True, True, nudge) for nudge in (-0.003, 0.003))
        kept = result.mask[0, 0, row, : len(scores)]
        assert (fewer <= kept).all() and (kept <= more).all() and not more.all()


def test_memory_does_not_grow_with_the_square_of_the_length():
    def workspace(seq):
        launch = OPERATOR.case({"heads": 48, "seq_q": seq}, {}, mhclab.chip(), None).launch()
        return sum(getattr(argument, "nbytes", 0) for argument in launch.arguments[7:])

    assert workspace(131072) < 1.5 * workspace(16384) < 100 << 20
    q = normal(0, 1, 1, 32768, 16)
    tracemalloc.start()
    estimate(q, q, threshold=0.5, device="cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 4096**2 * 0.8  # of the sampled scores, let alone of all


def test_a_threshold_just_under_one_keeps_nearly_all():
    q, k = normal(0, 1, 2, 4096, 16), normal(1, 1, 2, 8192, 16)
    counts = [estimate(q, k, threshold=share).counts for share in (0.99, 0.9995, 0.9999, 1 - 1e-7, 1 - 1e-12)]
    assert all((fewer <= more).all() for fewer, more in itertools.pairwise(counts))
    assert counts[0].min() > 40 and (counts[-2] == 64).all()


def test_a_cap_below_one_block_keeps_the_best():
    q = normal(0, 1, 1, 2048, 16)
    result = estimate(q, normal(1, 1, 1, 2048, 16), row_sparse=0, explain=True)
    for scores, kept in zip(result.scores[0, 0], result.mask[0, 0], strict=True):
        assert set(np.flatnonzero(kept)) == {0, 1 + scores[1:15].argmax(), 15}


def test_a_last_block_shorter_than_a_sample_keeps_its_diagonal():
    q = normal(0, 1, 1, 512 + 3, 16)
    result = estimate(q, q, threshold=0.1, causal=True, keep_recent=False, chunk_rows=64, explain=True)
    assert result.mask[0, 0, 4, 4] and result.counts[0, 0, 4] < 5
    assert "too short" in result.explain(4).blocks[4].reason


def test_a_result_does_not_depend_on_earlier_calls():
    q, k = normal(0, 1, 8, 2048, 16), normal(1, 1, 8, 2048, 16)
    before = estimate(q, k, threshold=0.6, causal=True, explain=True)
    estimate(np.full_like(q[:, :1, :200], np.nan), k[:, :1, :200], causal=True)
    after = estimate(q, k, threshold=0.6, causal=True, explain=True)
    assert before.plan["chunk_rows"] == heuristics.sparse_block_estimate(heads=8, seq_q=2048).chunk_rows
    assert before.plan == after.plan and np.array_equal(before.scores, after.scores)


@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf])
def test_a_row_that_cannot_be_scored_is_kept_whole(value):
    q, k = normal(0, 1, 1, 1500, 16), normal(1, 1, 1, 1500, 16)
    expected = estimate(q, k, threshold=0.5, row_sparse=0.3).mask
    expected[0, 0, 3, :12] = 1
    q[0, 0, 400, 2] = value
    result = estimate(q, k, threshold=0.5, row_sparse=0.3, explain=True)
    assert np.array_equal(result.mask, expected) and result.counts[0, 0, 3] == 12
    assert result.explain(3).cause == "not_finite"


def test_arrays_as_they_come():
    q, k = normal(0, 1, 2, 600, 16), normal(1, 1, 2, 700, 16)
    expected = estimate(q, k, threshold=0.5)
    frozen = q.copy()
    frozen.flags.writeable = False
    for query in (frozen, q.astype(">f2"), np.asfortranarray(q), q[:, :, ::-1].copy()[:, :, ::-1]):
        assert np.array_equal(estimate(query, k, "bnsd", np.int64(8), threshold=np.float32(0.5)).mask, expected.mask)
    assert estimate(q[:0], k[:0]).mask.shape == (0, 2, 5, 32)
    assert estimate(q[:, :, :0], k).counts.shape == (1, 2, 0)
    assert pickle.loads(pickle.dumps(expected)).plan == expected.plan


def test_more_than_two_billion_elements():
    q, k = normal(0, 3, 1, 200, 128), normal(1, 3, 1, 700, 128)
    large = np.zeros((3, 1, 2**23 + 128, 128), np.float16)  # its pages are never touched
    large[:, :, :200] = q
    mask = estimate(large, k, threshold=0.5, actual_seq_lengths=[200], device="cpu").mask
    assert np.array_equal(mask[:, :, :2], estimate(q, k, threshold=0.5).mask) and not mask[:, :, 2:].any()


def test_torch_tensors_give_torch_tensors():
    torch = pytest.importorskip("torch")
    q = normal(0, 1, 600, 2, 16, dtype=ml_dtypes.bfloat16).swapaxes(1, 2)
    tensor = torch.from_numpy(q.astype(np.float32)).bfloat16()
    mask, counts = estimate(tensor, tensor, threshold=0.5)
    assert (mask.dtype, counts.dtype) == (torch.int8, torch.int32)
    assert np.array_equal(mask.numpy(), estimate(q, q, threshold=0.5).mask)


def zeros(*shape):
    return np.broadcast_to(np.float16(0), shape)


TND = {"query": zeros(512, 4, 16), "key": zeros(512, 2, 16), "layout": "TND"}
BSH = {"query": zeros(2, 256, 64), "key": zeros(2, 256, 32), "layout": "BSH"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stride": 3}, "stride"),
        ({"stride": 16}, "stride"),
        ({"stride": True}, "stride"),
        ({"sparse_size": 64}, "sparse_size"),
        ({"layout": "BHSD"}, "layout"),
        ({"threshold": np.nan}, "threshold"),
        ({"threshold": "0.5"}, "threshold"),
        ({"row_sparse": -0.1}, "row_sparse"),
        ({"scale": 1e40}, "scale"),
        ({"causal": 2}, "causal"),
        ({"chunk_rows": 24}, "chunk_rows"),
        ({"chunk_rows": 0}, "chunk_rows"),
        ({"key_tile": 100}, "key_tile"),
        ({"key_tile": 4096}, "key tile"),
        ({"num_heads": 3}, "num_heads"),
        ({"query": np.zeros((2, 4, 256, 16), np.float32)}, "query must be float16 or bfloat16"),
        ({"key": np.zeros((2, 2, 256, 16), ml_dtypes.bfloat16)}, "key must be float16"),
        ({"query": zeros(4, 256, 16)}, "query must have the shape"),
        ({"query": zeros(2, 4, 256, 24), "key": zeros(2, 2, 256, 24)}, "dim"),
        ({"query": zeros(2, 4, 256, 80), "key": zeros(2, 2, 256, 80), "chunk_rows": 128}, "dim 80.*chunk_rows=96"),
        ({"key": zeros(2, 2, 256, 32)}, "dim"),
        ({"key": zeros(1, 2, 256, 16)}, "batch"),
        ({"key": zeros(2, 3, 256, 16)}, "heads"),
        ({"key": zeros(2, 0, 256, 16)}, "heads"),
        ({"key": zeros(2, 2, 0, 16)}, "seq_k"),
        ({"key": zeros(2, 2, 7, 16)}, "stride"),
        ({"key": zeros(2, 2, 131073, 16)}, "seq_k"),
        ({"key": zeros(2, 2, 131072, 16), "stride": 4, "chunk_rows": 128}, "seq_k.*chunk_rows=64"),
        ({"key": zeros(2, 2, 255, 16), "causal": True}, "causal"),
        ({"actual_seq_lengths": [0, 256]}, "actual_seq_lengths"),
        ({"actual_seq_lengths": [4, 256]}, "length must be at least stride"),
        ({"actual_seq_lengths": [8, 8, 8]}, "actual_seq_lengths"),
        ({"actual_seq_lengths": []}, "actual_seq_lengths"),
        ({"actual_seq_lengths_kv": [257]}, "actual_seq_lengths_kv"),
        (BSH, "num_heads"),
        ({**BSH, "num_heads": 3}, "num_heads"),
        ({**BSH, "num_heads": 4, "num_key_value_heads": 4}, "num_key_value_heads"),
        (TND, "actual_seq_lengths"),
        ({**TND, "actual_seq_lengths": [256, 256], "actual_seq_lengths_kv": [256, 512]}, "running totals"),
        ({**TND, "actual_seq_lengths": [256, 512], "actual_seq_lengths_kv": [512]}, "actual_seq_lengths_kv"),
    ],
)
def test_refusals_name_the_argument(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        estimate(**{"query": zeros(2, 4, 256, 16), "key": zeros(2, 2, 256, 16), **changes})
