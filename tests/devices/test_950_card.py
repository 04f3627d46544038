"""The npu path on a stand-in that says that it is a 950, and takes only kernels built for dav-3510."""

import numpy as np
import pytest

import mhclab
from mhclab import ops, paths
from mhclab.devices import isolation
from mhclab.devices.npu.toolkit import Unavailable
from mhclab.errors import DoesNotFit
from mhclab.studies import doctor

ONES = np.ones((32, 32), np.float16)


@pytest.fixture
def card(stand_in, monkeypatch):
    monkeypatch.setattr(isolation, "_idle", children := [])
    monkeypatch.setenv("MHCLAB_STAND_IN_ARCH", "3510")
    yield mhclab.devices.get("npu:0")
    for child in children:
        child.close()


@pytest.fixture(scope="session")
def row_norm():
    """Its host code is built before the stand-in moves the cache."""
    operator = mhclab.load_operator(paths.EXAMPLES / "row_norm", chip="950PR")
    operator.rule(x="1x8", gamma="8")
    return operator


def test_a_projects_register_kernel_is_built_for_the_card(row_norm, card):
    x, gamma = np.random.default_rng(0).normal(size=(5, 77)).astype(np.float32), np.arange(77, dtype=np.float32)
    expected = gamma * x / np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-6)
    np.testing.assert_allclose(row_norm(x, gamma, device=card), expected, rtol=1e-5)


def test_doctor_checks_the_vector_kernels_and_skips_those_for_a2(card):
    statuses = {}
    for line in doctor.examine(card):
        statuses.setdefault(line.subject.split()[0], set()).add(line.status)
    assert statuses["mhc_post"] == statuses["dequant_bias"] == statuses["timing"] == {"ok"}
    assert statuses["sparse_block_estimate"] == {"skipped"}
    assert "FAILED" not in set.union(*statuses.values())


def test_an_a2_matmul_is_refused(card):
    with pytest.raises(DoesNotFit, match="is Atlas A2 code, and npu:0 is an Ascend 950"):
        ops.matmul(ONES, ONES, device=card)


def test_an_older_toolkit_is_named_as_the_cause(card, stand_in):
    stand_in.use("8.1.RC1")
    with pytest.raises(Unavailable, match=r"a 950 needs 9\.0 or later"):
        ops.mhc_post(np.ones((1, 2, 64), np.float32), np.ones(4, np.float32), device=card)
