"""A sweep over every card of the stand-in."""

import mhclab
from mhclab.sweeps import grid


def test_each_card_gets_a_worker_and_whole_shapes(stand_in, tmp_path):
    shapes, variants = grid(batch=2, seq=[1, 2, 3, 4], dim=64, streams=2), {"strategy": ["per_stream", "read_once"]}
    options = {"device": "npu", "cache": "warm", "store": tmp_path / "runs.sqlite", "max_samples": 2}
    table = mhclab.sweep("mhc_post", shapes, variants, **options)
    assert table.checked.all()
    assert set(table.device) == {"npu:0", "npu:1"}
    assert table.groupby("seq").device.nunique().max() == 1
    assert mhclab.sweep("mhc_post", shapes, variants, **options).reused.all()
