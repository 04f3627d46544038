import pandas as pd
import pytest

import mhclab
from mhclab.heuristics import mhc_post

LARGE = {"batch": 16, "seq": 64, "dim": 4096, "streams": 4}


def codes(decision):
    return {hazard.code for hazard in decision.hazards}


@pytest.fixture(scope="module")
def golden(shared):
    rows = pd.read_csv(shared / "golden/mhc_post/dispatch_executed.csv")
    rows["strategy"] = rows.strategy.map({"A": "per_stream", "B": "read_once"})
    shapes = rows[["batch", "seq", "dim", "streams", "dtype"]].assign(blocks=rows.requested_blocks)
    return shapes, rows[["strategy", "tile", "blocks"]], (rows[["batch", "seq", "streams"]] == 0).any(axis=1)


def test_every_golden_row(golden):
    shapes, expected, has_zero = golden
    for shape, want, is_error in zip(shapes.to_dict("records"), expected.to_dict("records"), has_zero, strict=True):
        if is_error:
            with pytest.raises(ValueError, match=next(name for name, size in shape.items() if size == 0)):
                mhc_post(**shape)
            continue
        decision = mhc_post(**shape)
        assert {name: decision.fields[name] for name in want} == want
        assert ("blocks_wrap" in codes(decision)) == (want["blocks"] == 0)
        assert ("too_many_blocks" in codes(decision)) == (want["blocks"] > 65535)
        assert ("streams" in codes(decision)) == (want["strategy"] == "read_once" and shape["streams"] > 8)


def test_the_golden_table(golden, either_engine):
    shapes, expected, has_zero = golden
    table = mhc_post.table(shapes)
    assert table.status.str.contains("must be at least 1, not 0").tolist() == has_zero.tolist()
    assert table.loc[~has_zero, expected.columns].to_numpy().tolist() == expected[~has_zero].to_numpy().tolist()


def test_the_explanation_gives_numbers_reasons_and_distances():
    lines = mhc_post(batch=1, seq=4096, dim=7168, streams=4, dtype="bf16").explain().splitlines()
    words = [" ".join(line.split()) for line in lines]
    assert words[0] == "mhc_post → per_stream, tile 8192, 4 blocks Ascend910B2, upstream constants"
    assert words[1].startswith("yes read_bytes 224 MiB ≥ read_once_bytes 4 MiB 56× over reading the input once")
    assert words[2].startswith("no batch 1 ≥ read_once_batch 16 flips at batch = 16 there are enough")
    assert words[-1] == "hazard: 4 of 48 vector cores have work"


def test_a_near_miss_shows_every_digit():
    assert "4194288 ≥ read_once_bytes 4194304" in mhc_post(batch=16, seq=1, dim=262143, streams=4).explain()


def test_flips_are_given_in_the_users_own_arguments():
    flips = {(flip.argument, flip.value, flip.becomes) for flip in mhc_post(**LARGE).flips()}
    assert flips == {(name, size - 1, "per_stream") for name, size in LARGE.items()}


def test_other_fields_follow_a_forced_one():
    small = {"batch": 2, "seq": 64, "dim": 4096, "streams": 4}
    assert mhc_post(**small).blocks == 8
    assert mhc_post(**small, force={"strategy": "read_once"}).blocks == 20
    assert mhc_post(**small, force={"strategy": "read_once", "tile": 64 * 1024}).blocks == 8
    assert mhc_post(**LARGE, force={"strategy": "per_stream"}).blocks == 64
    assert "the rule's own choice is read_once" in mhc_post(**LARGE, force={"strategy": "per_stream"}).explain()


def test_the_limits_that_upstream_lacks():
    assert mhc_post(**LARGE | {"streams": 9}, constants={"read_once_streams": 8}).strategy == "per_stream"
    assert mhc_post(**LARGE | {"streams": 8}, constants={"read_once_streams": 8}).strategy == "read_once"
    for batch, streams, strategy in ((12, 8, "read_once"), (11, 8, "per_stream"), (12, 9, "per_stream")):
        assert mhc_post(batch, 1, 512, streams, constants={"read_once_large_batch": 12}).strategy == strategy
    assert mhc_post(batch=16384, seq=1, dim=4096, streams=4, constants={"per_stream_blocks": 48}).blocks == 48


def test_a_smaller_ub_overflows_until_the_constants_are_derived():
    half = mhclab.chip().replace(ub_bytes="96KiB")
    assert "it needs 192 KiB of 96 KiB" in mhc_post(**LARGE, chip=half).explain()
    mended = mhc_post(**LARGE, chip=half, constants=mhc_post.constants.for_chip(half))
    assert (mended.tile, mended.overflows) == (6144, False)


def test_chips_that_cannot_run_it(shared):
    old = mhc_post(**LARGE, dtype="bfloat16", chip=shared / "platform/Ascend310P3.ini")
    assert codes(old) == {"bfloat16", "no_vector_cores"}
    assert "bfloat16" in codes(mhc_post(**LARGE, dtype="bfloat16", chip="950PR"))
    assert "bfloat16" not in codes(mhc_post(**LARGE, dtype="bfloat16"))
