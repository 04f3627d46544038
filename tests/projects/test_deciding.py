"""A project's host code: its arguments, its decisions, its failures and its explanation."""

import pickle

import numpy as np
import pytest

import mhclab
from mhclab import DoesNotFit, KernelError
from mhclab.custom.projects import host_process

SHAPE = {"xs": "100x64;100x64", "row_indices": "10"}


def test_a_decision_has_the_key_the_blocks_the_workspace_and_the_fields(list_sum):
    d = list_sum.rule(**SHAPE, weights=[0.5], groups="[[1], [2], [3]]", chip="910B4")
    assert (d.tiling_key, d.blocks, d.workspace_bytes) == (10, 4, 16 * 2**20 + 40)
    assert d.tiling == {"calls": 1, "range": {"count": 10, "spare": [0, 0, 3]}, "weight": 0.5, "width": 64}
    assert d.outputs == {"y": ((10, 64), "float32"), "first": ((2,), "float32")}


def test_a_nested_struct_starts_and_ends_on_eight_bytes(list_sum):
    words = np.frombuffer(list_sum.rule(**SHAPE).tiling_bytes, np.uint32)
    assert words.tolist() == [1, 0, 10, 0, 2, 0, np.float32(1).view(np.uint32), 0, 64, 0]


def test_every_decision_is_a_first_one(list_sum):
    assert [list_sum.rule(**SHAPE).tiling["calls"] for _ in range(3)] == [1, 1, 1]


@pytest.mark.parametrize(
    "xs",
    [[(100, 64)] * 2, ["100x64", "100 × 64"], "[100, 64], [100, 64]", "100,64;100,64", [np.zeros((100, 64), "f4")] * 2],
)
def test_a_shape_may_be_spelled_in_many_ways(list_sum, xs):
    assert list_sum.rule(xs=xs, row_indices=10.0).shape["xs"] == SHAPE["xs"]


def test_the_tiling_reads_a_value_dependent_input(list_sum):
    for given in ({"most_values": "3"}, {"most_values": [3]}, {"most": np.array([3])}):
        assert list_sum.rule(**SHAPE, **given).blocks == 3
    with pytest.raises(DoesNotFit, match="reads the values of most: give most_values"):
        list_sum.rule(**SHAPE, most="1")


def test_type_inference_chooses_among_the_combinations(list_sum):
    assert list_sum.rule(**SHAPE, first_type="int32").outputs["first"][1] == "int32"
    assert list_sum.rule(**SHAPE, dtype="fp16").outputs["y"][1] == "float16"
    unlisted = list_sum.rule(**SHAPE, xs_dtype="float16", first_dtype="int32")
    assert [hazard.code for hazard in unlisted.hazards] == ["no_kernel"]


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"xs": "100"}, DoesNotFit, r"list_sum.cpp:\d+: xs has 1 axes"),
        ({"xs": "4x260"}, DoesNotFit, "a row of 260 is not supported"),
        ({"fault": "print"}, DoesNotFit, "printed reason"),
        ({"fault": "throw"}, DoesNotFit, "threw an exception"),
        ({"fault": "crash"}, KernelError, r'list_sum.cpp:\d+: the tiling crashed with SIGSEGV.*\n.*"crash"'),
        ({"fault": "exit"}, KernelError, "ended its process"),
        ({"fault": "hang"}, KernelError, r"list_sum.cpp:\d+: the tiling hangs"),
        ({"fault": "lack"}, KernelError, r"list_sum.cpp:\d+: the tiling calls common::OnlyInCann"),
        ({"dtype": "int8"}, DoesNotFit, "no tensor of int8"),
        ({"xs_dtype": "int8"}, DoesNotFit, "takes xs as float32 or float16, not as int8"),
        ({"xs": "4xx8"}, ValueError, "xs must be a shape"),
        ({"xs": (4, -8)}, ValueError, "a size of xs"),
        ({"row_indices": "4;4"}, ValueError, "one tensor"),
        ({"weights": "heavy"}, ValueError, "weights must be a list"),
        ({"most_values": "0.5"}, ValueError, "most is int64, which cannot hold 0.5"),
        ({"wieghts": [1]}, (TypeError, ValueError), "weights"),
    ],
)
def test_a_failure_says_why_and_costs_one_decision(list_sum, monkeypatch, changes, error, words):
    monkeypatch.setattr(host_process, "CPU_SECONDS", 0.1)
    with pytest.raises(error, match=words):
        list_sum.rule(**SHAPE | changes)
    assert list_sum.rule(**SHAPE).tiling_key == 10


def test_a_crash_costs_one_row_of_a_table(list_sum):
    table = list_sum.rule.table([SHAPE, SHAPE | {"fault": "crash"}, SHAPE | {"xs": "8x128"}])
    assert table["tiling_key"].fillna(0).tolist() == [10, 0, 20]
    assert "SIGSEGV" in table["status"][1]


def test_the_explanation_has_the_deciding_comparisons_and_no_checks(list_sum):
    explanation = list_sum.rule(xs="100x128", row_indices="70").explain()
    comparisons = [step for step in explanation.steps if step.kind == "comparison"]
    first = comparisons[0]
    assert (first.text, first.outcome, first.value, first.bound) == ("width_ 128 ≤ SHORT_ROW 64", False, 128, 64)
    lines = (list_sum.folder / "op_host" / "list_sum.cpp").read_text().split("\n")
    assert "width_ <= SHORT_ROW" in lines[int(first.distance.removeprefix("list_sum.cpp:")) - 1]
    assert first.reason.endswith("otherwise key 10")
    assert not any(word in step.text for step in comparisons for word in ("LONGEST_ROW", "GetDimNum", "fault"))
    assert "range.count = 70" in explanation


def test_flips_keep_to_the_sizes_that_the_tiling_accepts(list_sum):
    flips = list_sum.rule(xs="100x32", row_indices="10").flips()
    assert [tuple(flip) for flip in flips] == [("xs[1]", 72, 20), ("row_indices[0]", 64, 20)]


def test_sizes_that_must_agree_move_together(silu_mul):
    d = silu_mul.rule(gate="64x64", up="64x64")
    assert d.resized({"gate[1]": 5})["up"] == "64x5"
    assert [str(flip) for flip in d.flips()] == ["3 at gate[0] = 16", "3 at gate[1] = 16"]
    assert {text.get_text() for text in d.map().get_legend().get_texts()} == {"1", "3"}


def test_a_tiling_matches_the_same_arithmetic_in_python(silu_mul):
    for elements in np.exp(np.random.default_rng(0).uniform(0, 24, 200)).astype(int).tolist():
        cores = min(-(-elements // 32768), 48)
        share = -(-elements // (cores * 256)) * 256
        d = silu_mul.rule(gate=(elements,), up=(elements,), beta=2)
        assert d.tiling == {"elements": elements, "elementsPerCore": share, "beta": 2}
        assert (d.tiling_key, d.blocks) == (1 + 2 * (share <= 1024), -(-elements // share))


def test_constants_are_listed_with_their_sites(list_sum):
    constants = list_sum.constants
    assert (constants.MOST_CORES, constants.IDLE_LIMIT) == (4, 2**30)
    assert constants["LONGEST_ROW"].site == (
        "math/list_sum/op_host/list_sum.cpp: optiling::LONGEST_ROW; common/inc/op_kernel/rows.h: LONGEST_ROW"
    )


def test_a_tied_number_follows_its_constant(list_sum):
    tied = list_sum.tied("SHORT_ROW")
    ((old, new),) = tied.rewritten({"SHORT_ROW": 16}).values()
    assert new == old.replace("SHORT_ROW = 64", "SHORT_ROW = 16").replace("count_ < 64", "count_ < 16")
    assert tied.rule(xs="4x8", row_indices="20", constants={"SHORT_ROW": 16}).tiling_key == 20


def test_only_constants_that_change_something_matter(list_sum):
    effects = list_sum.constant_effects([SHAPE], names=["MOST_CORES", "IDLE_LIMIT"])
    assert effects.set_index("name")["matters"].to_dict() == {"MOST_CORES": True, "IDLE_LIMIT": False}


def test_shapes_for_checking_are_accepted_and_straddle_the_boundary(list_sum):
    made_up = list_sum.made_up_shapes([SHAPE], 10, np.random.default_rng(0))
    assert list_sum.rule.table(made_up)["status"].tolist() == ["ok"] * 10
    near = list_sum.tied("SHORT_ROW").boundary_shapes([SHAPE | {"xs": "9x8"}], {"SHORT_ROW": 16}, 60)
    assert {"9x16", "9x24", "9x64", "9x72"} <= set(near["xs"])


def test_an_operator_and_its_constants_can_be_pickled(list_sum):
    operator, constants = pickle.loads(pickle.dumps((list_sum, list_sum.constants.replace(MOST_CORES=8))))
    assert operator.rule(**SHAPE, constants=constants).blocks == 8


def test_row_scale_matches_its_table(shared):
    operator = mhclab.load_operator(shared / "operators" / "row_scale")
    rows = [line.split("|")[1:-1] for line in (operator.folder / "README.md").read_text().splitlines()]
    rows = [[cell.strip() for cell in row] for row in rows if len(row) == 6 and "float" in row[1]]
    assert len(rows) == 6
    for x, dtype, *expected in rows:
        shape = {"x": x, "scale": x.split("x")[1], "dtype": dtype}
        planted, best = operator.rule(**shape), operator.rule(**shape, constants={"MAX_CORES": 40, "PANEL_COLS": 2048})
        assert [planted.tiling_key, planted.blocks, best.tiling_key, best.blocks] == list(map(int, expected))
