"""One project with code for Atlas A2 and for the Ascend 950."""

import pickle
import shutil
from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner

import mhclab
from mhclab import paths
from mhclab.cli import main
from mhclab.custom import CompileError
from mhclab.custom.projects.deciding import Question
from mhclab.custom.projects.definition import Attribute
from mhclab.devices import Sim
from mhclab.errors import DoesNotFit
from mhclab.studies.refit import Refit

from .conftest import CHECKOUT

FOLDER = CHECKOUT / "math" / "add_offset"
X = np.arange(37, dtype=np.float32)


@pytest.fixture(scope="module")
def op():
    return mhclab.load_operator(FOLDER, root=CHECKOUT)


def patched(op, constants, folder):
    """The operator of a copy of its folder, with a patch applied."""
    shutil.copytree(op.folder, folder)
    for path, (_, new) in op.rewritten(constants).items():
        (folder / path.relative_to(op.folder)).write_text(new)
    return mhclab.load_operator(folder, root=folder)


def test_each_chip_gets_its_own_tiling_kernel_and_types(op):
    assert [op.rule(x=X, chip=chip).blocks for chip in (None, "950PR", "910B4")] == [2, 3, 2]
    assert [op.rule(x=X, chip=chip).workspace_bytes for chip in ("950PR", "950PR_9599")] == [56, 72]
    assert op.rule(x=X, chip="950PR").tiling == {"count": 37, "room": 64, "spare": [0, 0, 0]}
    assert op.rule.table([{"x": "37"}], "950PR").blocks.tolist() == [3]
    np.testing.assert_array_equal(op(X, device="cpu"), X + 3)
    np.testing.assert_array_equal(op(X.astype(ml_dtypes.bfloat16), device=Sim("950PR")), X + 96)
    with pytest.raises(DoesNotFit, match="takes x as float32, not as bfloat16"):
        op(X.astype(ml_dtypes.bfloat16), device="cpu")


def test_a_key_that_needs_simt_says_so(op):
    with pytest.raises(CompileError, match=r"add_offset_apt.cpp:\d+: .*SIMT"):
        op(X.astype(ml_dtypes.bfloat16), mode=1, chip="950PR", device="cpu")


def test_a_refit_says_why_its_shapes_cannot_run(op):
    shapes = [{"x": str(size), "dtype": "bfloat16", "mode": 1} for size in range(20, 26)]
    study = Refit("950PR", "sim", shapes, operator=op, vary={"MOST_BLOCKS": [2]}, progress=False)
    assert "SIMT" in study.measure().notes[-1] and "link" not in study.measure().notes[-1]


def test_the_chip_of_the_load_is_the_default(op):
    large = mhclab.load_operator(FOLDER, root=CHECKOUT, chip="950PR_9599")
    assert large.rule(x=X).workspace_bytes == pickle.loads(pickle.dumps(large)).rule(x=X).workspace_bytes == 72
    assert large.rule is op.for_chip("950PR_9599").rule
    assert large.rule(x=X, chip="910B2").blocks == 2
    shapes = [{"x": "37", "dtype": "bfloat16"}]
    for swept in (mhclab.sweep(large, shapes, progress=False), mhclab.sweep(op, shapes, device="sim:950PR_9599")):
        assert (swept.status[0], swept.blocks[0], swept.chip[0]) == ("ok", 3, "Ascend950PR_9599")
    result = CliRunner().invoke(main, ["explain", str(FOLDER), "x=37", "--chip", "950PR", "--set", "MOST_BLOCKS=6"])
    assert "7 blocks" in result.output


def test_an_operator_for_one_architecture_refuses_the_other(silu_mul):
    only = mhclab.load_operator(FOLDER, root=CHECKOUT, defines="ONLY_950")
    np.testing.assert_array_equal(only(X, device="cpu"), X + 96)
    with pytest.raises(DoesNotFit, match="AddOffset has no kernel for Atlas A2: its definition lists ascend950"):
        only.rule(x=X, chip="910B2")
    with pytest.raises(DoesNotFit, match="SiluMul has no kernel for Ascend 950"):
        mhclab.load_operator(silu_mul.folder, chip="950PR")


def test_a_constant_of_one_name_in_each_tiling_is_two(op):
    for chip, file in (("910B2", "add_offset.cpp"), ("950PR", "add_offset_tiling.cpp")):
        built = op.for_chip(chip)
        assert [path.name for path in built.rewritten({"MOST_BLOCKS": 5})] == [file]
        assert "does not change" in built.constants.replace(MOST_BLOCKS=5).effect_on_other_chips()
    assert op.for_chip("950PR").constants["BY_THREADS"].kind == "limit"


def test_a_patch_to_a_shared_kernel_header_spares_the_other_chip(op, tmp_path):
    after = patched(op.for_chip("950PR"), {"OFFSET": 10}, tmp_path / "add_offset")
    assert [after(X, device="cpu", chip=chip)[0] for chip in ("910B2", "950PR")] == [3, 105]
    assert [after.for_chip(chip).constants.OFFSET for chip in ("910B2", "950PR")] == [1, 10]


def test_a_constant_that_cannot_be_parted_is_not_searched_unasked(op):
    assert list(op.shared()) == ["MOST_ELEMENTS"]
    with pytest.warns(UserWarning, match="MOST_ELEMENTS also changes the code for Ascend 950"):
        op.rewritten({"MOST_ELEMENTS": 128})
    assert "also changes MOST_ELEMENTS on Ascend 950" in op.constants.replace(MOST_ELEMENTS=128).effect_on_other_chips()


def test_patches_to_a_shared_tiling_give_each_chip_its_own_value(tmp_path):
    def blocks(op):
        return [[op.rule(x=(rows, 1024), gamma="1024", chip=chip).blocks for rows in (8, 16)] for chip in chips]

    chips, least = ("910B2", "950PR"), "LEAST_ELEMENTS_PER_CORE"
    op = mhclab.load_operator(paths.EXAMPLES / "row_norm", chip="950PR")
    assert blocks(op) == [[1, 1], [1, 1]]
    once = patched(op, {least: 1024, "changes_from_elements": 16384}, tmp_path / "1" / "row_norm")
    assert blocks(once) == [[1, 1], [1, 16]]
    assert once.for_chip("950PR").constants[f"{least}_ON_950"].value == 1024
    twice = patched(once, {least: 4096}, tmp_path / "2" / "row_norm")
    assert blocks(twice) == [[2, 4], [1, 16]]


def test_a_guard_that_would_not_compile_is_not_written(tmp_path):
    folder = shutil.copytree(paths.EXAMPLES / "row_norm", tmp_path / "row_norm")
    tiling = folder / "op_host" / "row_norm_tiling.cpp"
    tiling.write_text(
        tiling.read_text().replace("(TILE_ELEMENTS,", "(std::integral_constant<long, TILE_ELEMENTS>()(),")
    )
    with pytest.warns(UserWarning, match="TILE_ELEMENTS also changes the code for Ascend 950"):
        ((_, new),) = mhclab.load_operator(folder, root=folder).rewritten({"TILE_ELEMENTS": 512}).values()
    assert "TILE_ELEMENTS = 512;" in new


def test_an_attribute_gives_the_length_of_an_output_list(silu_mul):
    usual = silu_mul.rule.project.definition
    parts = replace(usual.outputs[0], is_list=True, shape_of="")
    definition = replace(usual, outputs=(parts,), attributes=(Attribute("num_split", "int", None),))
    question = Question(definition, FOLDER, {"gate": "6x8", "up": None, "num_split": 3})
    assert len(question.outputs[0]) == 3
