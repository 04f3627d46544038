import re

import numpy as np
import pytest

from mhclab import ops

# Every query gives each block of keys this share of its attention.
SHARES = np.array([30, 1, 20, 2, 10, 3, 4, 5, 6, 7, 7, 5]) / 100


def estimate(shares=SHARES, **options):
    query, key = np.zeros((2, 1, 1, 128 * len(shares), 16), np.float16)
    query[..., 0], key[..., 0] = 1, np.log(shares).repeat(128)
    return ops.sparse_block_estimate(query, key, scale=1 / 8, **{"explain": True, **options})


def kept(explanation):
    return [block.block for block in explanation.blocks if block.kept]


def test_a_threshold_and_a_tie():
    row = estimate(threshold=0.5).explain(3)  # of the 65 % that is ranked: 20 + 10 + 7
    assert (row.cause, kept(row)) == ("threshold", [0, 2, 4, 9, 10, 11])
    assert row.cut_off == pytest.approx(16 * 0.07, rel=5e-3)
    assert [block.score for block in row.blocks] == pytest.approx(16 * SHARES, rel=5e-3)
    assert row.blocks[4].covered == pytest.approx(30 / 65, rel=5e-3)
    reasons = {0: "sink", 2: "above", 9: "sets the cut-off", 10: "ties", 11: "last block", 8: "not needed.*14 % under"}
    for block, reason in reasons.items():
        assert re.search(reason, row.blocks[block].reason)
    assert "6 of 12 blocks kept" in str(row) and "65 %" in str(row) and "sets the cut-off" in row._repr_html_()


def test_the_cap():
    row = estimate(threshold=0.7, row_sparse=0.2).explain(0)
    assert (row.cause, kept(row)) == ("cap", [0, 2, 4, 11])
    assert "past the cap" in row.blocks[8].reason and "not needed" in row.blocks[7].reason
    escaped = estimate(threshold=0.5, row_sparse=0.2).explain(0)
    assert escaped.cause == "threshold" and "one more" in str(escaped)


def test_rows_that_are_kept_whole_or_unused():
    causal = estimate(threshold=0.5, row_sparse=0.2, causal=True, actual_seq_lengths=[1000])
    assert [causal.explain(row).cause for row in (1, 5, 8)] == ["short_row", "threshold", "unused"]
    assert "too short for row_sparse" in str(causal.explain(5))
    assert kept(estimate().explain(0)) == list(range(12))


def test_the_first_block_stays_when_it_loses_the_ranking():
    row = estimate(np.roll(SHARES, -1), threshold=0.3, keep_sink=False).explain(0)
    assert row.blocks[0].kept and "always" in row.blocks[0].reason


def test_a_long_row_shows_the_blocks_at_its_cut_off():
    row = estimate(np.linspace(1, 3, 70), threshold=0.6).explain(0)
    assert len(row.blocks) == 70 and len(str(row).splitlines()) < 35
    assert "sets the cut-off" in str(row) and "dropped" in str(row)


def test_bad_questions():
    with pytest.raises(ValueError, match="explain=True"):
        estimate(explain=False).explain(0)
    with pytest.raises(ValueError, match="row must be at most 11"):
        estimate().explain(12)
