import itertools

import numpy as np
import pandas as pd
import pytest

import mhclab
from mhclab.heuristics import sparse_block_estimate as rule

ARGUMENTS = {"batch": "batch", "num_heads": "heads", "seq_len": "seq_q", "stride": "stride", "causal": "causal"}
CHIPS = {40: "910B3", 48: "910B2"}


@pytest.fixture(scope="module")
def golden(shared):
    return pd.read_csv(shared / "golden/sparse_block_estimate/tiling_executed.csv")


def test_every_golden_row(golden):
    for row in golden.to_dict("records"):
        d = rule(**{ours: row[theirs] for theirs, ours in ARGUMENTS.items()}, chip=CHIPS[row["vector_cores"]])
        assert (d.chunk_rows, d.key_tile, d.cores) == (row["sOuterFactor"], row["sInnerFactor"], row["actualCoreNums"])
        assert " ".join("{}:{}:{}".format(*start) for start in d.core_starts) == row["core_starts"]


def test_the_golden_table(golden, either_engine):
    for cores, rows in golden.groupby("vector_cores"):
        table = rule.table(rows[list(ARGUMENTS)].rename(columns=ARGUMENTS), chip=CHIPS[cores])
        expected = rows[["sOuterFactor", "sInnerFactor", "actualCoreNums"]]
        assert (table[["chunk_rows", "key_tile", "cores"]].to_numpy() == expected.to_numpy()).all()


def test_the_twelve_keys():
    keys = set()
    for layout, dtype, causal in itertools.product(("BNSD", "BSH", "TND"), ("float16", "bfloat16"), (False, True)):
        key = rule(heads=1, seq_q=1024, layout=layout, dtype=dtype, causal=causal).tiling_key
        assert rule.decode_key(key) == {"layout": layout, "dtype": dtype, "causal": causal}
        keys.add(key - 10**18)
    assert keys == {0, 1, 10, 11, 20, 21, 100, 101, 110, 111, 120, 121}
    assert rule.encode_key("bsnd", "bf16", True) == 1000000000000000111
    with pytest.raises(ValueError, match="not a tiling key"):
        rule.decode_key(10**18 + 30)


def test_keys_survive_a_table_with_rejected_rows(either_engine):
    table = rule.table({"heads": 1, "seq_q": 1024, "causal": True, "stride": [8, 3]})
    assert table.tiling_key[0] == 10**18 + 1
    assert table.status.tolist() == ["ok", "stride must be 1, 2, 4 or 8"]


def test_the_workspace():
    d = rule(heads=24, seq_q=32768, dim=128)
    assert d.workspace_bytes == 48 * (16 * 128 * (1024 + 32) + 4 * 128 * 8 * 128) + 16 * 2**20


@pytest.mark.parametrize("causal", [False, True])
def test_items_of_different_lengths_are_dealt_whole_and_in_order(causal):
    rng = np.random.default_rng(causal)
    for _ in range(30):
        lengths = rng.integers(8, 20_000, 3)
        d = rule(batch=3, heads=5, seq_q=20_000, causal=causal, lengths_q=lengths, lengths_k=lengths)
        work = {
            (head, item, chunk): chunk + 1 if causal else -(-lengths[item] // (8 * d.key_tile))
            for head in range(5)
            for item in range(3)
            for chunk in range(-(-lengths[item] // (8 * d.chunk_rows)))
        }
        bounds = itertools.pairwise([*d.core_starts, (5, 0, 0)])
        loads = [sum(weight for task, weight in work.items() if start <= task < end) for start, end in bounds]
        assert loads == d.core_loads
        assert len(loads) == d.cores <= 48
        assert d.imbalance == pytest.approx(max(loads) * 48 / sum(work.values()))
        assert max(loads) <= sum(loads) / 48 + max(work.values()) + 1


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"dim": 40}, "dim"),
        ({"kv_heads": 3}, "kv_heads"),
        ({"seq_k": 131073}, "seq_k"),
        ({"seq_q": 4}, "seq_q"),
        ({"seq_k": 512, "causal": True}, "causal"),
        ({"lengths_q": [8, 8, 8]}, "lengths_q"),
        ({"lengths_k": [2000]}, "lengths_k"),
        ({"force": {"chunk_rows": 24}}, "chunk_rows"),
        ({"batch": 2**20, "heads": 2**20}, "limit"),
    ],
)
def test_limits_are_refused_by_name(changes, named):
    with pytest.raises(mhclab.DoesNotFit, match=named):
        rule(**{"batch": 2, "heads": 4, "seq_q": 1024} | changes)
