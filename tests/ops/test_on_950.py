"""The built-in cube kernels are A2 code. Every time that they give for a 950 says so."""

import numpy as np
import pytest

import mhclab
from mhclab import ops
from mhclab.formatting import evidence

WARNING = "would be wrong on an Ascend 950"
MATMUL = {"m": 200, "n": 300, "k": 520}


def test_a_matmul_planned_for_a_950_is_still_right_on_the_host():
    a, b = np.random.default_rng(0).normal(size=(2, 100, 100)).astype(np.float16)
    np.testing.assert_allclose(ops.matmul(a, b, device="cpu", chip="950PR"), a.astype(float) @ b, atol=0.03)


@pytest.mark.parametrize("chip", ["950PR", "950DT_9591", "910B4"])
@pytest.mark.parametrize("name", ["mhc_post", "dequant_bias", "matmul", "sparse_block_estimate"])
def test_each_row_and_profile_says_if_its_kernel_is_not_for_the_chip(name, chip, tmp_path):
    shape = MATMUL if name == "matmul" else dict(ops.get(name).trials[0][0])
    is_wrong = chip.startswith("950") and name in ("matmul", "sparse_block_estimate")
    options = {"device": f"sim:{chip}", "store": tmp_path / "s.db", "progress": False}
    fresh, reused = (mhclab.sweep(name, [shape], **options).iloc[0] for _ in range(2))
    assert (fresh.status, reused.reused) == ("ok", True)
    said = fresh.caveat, reused.caveat, str(mhclab.profile(name, shape, chip=chip))
    assert [WARNING in text for text in said] == [is_wrong] * 3


def test_an_audit_says_so_and_judges_nothing(tmp_path):
    time_us = mhclab.profile("matmul", {"m": 16, "n": 512, "k": 1024, "layout_b": "col"}, chip="950PR").time_us
    (tmp_path / "op_summary.csv").write_text(
        "OP Type,Task Type,Task Duration(us),Input Shapes,Input Data Types,Output Shapes\n"
        f'MatMulV2,AI_CORE,{time_us},"16,1024;512,1024",FLOAT16;FLOAT16,"16,512"\n'
    )
    table = mhclab.audit(tmp_path / "op_summary.csv", [], chip="950PR", out=tmp_path / "out", progress=False)
    assert table.outcome.tolist() == ["not searched"]
    assert WARNING in (tmp_path / "out" / "report.html").read_text()


def test_a_table_of_several_kernels_gives_each_caveat_once():
    said = evidence(mhclab.sweep("matmul", [MATMUL, MATMUL | {"k": 1}], device="sim:950PR", progress=False))
    assert (said.count(WARNING), said.count("thin evidence")) == (1, 1)


def test_tuning_says_so():
    assert WARNING in mhclab.tune("matmul", MATMUL, device="sim:950PR", measurements=2).explain()
