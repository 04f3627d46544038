"""The 950's multi-dimensional, looped and compact copies, and its mutexes and atomics."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import mhclab


@pytest.fixture(scope="module")
def built():
    return mhclab.compile_kernel(Path(__file__).with_name("copies_950.cpp"), chip="950PR")


def copied(built, x, sizes, strides, pads=((0, 0),) * 5, nearest=False, device="cpu", spare=0):
    """The axes are in NumPy's order, and the target is dense."""
    shape = [size + sum(pad) for size, pad in zip(sizes, pads, strict=True)]
    y = np.zeros(np.prod(shape) + spare, x.dtype)
    dense = np.array(np.empty(shape, np.int8).strides)
    parameters = np.int32([strides, dense, sizes, *zip(*pads, strict=True)])[:, ::-1].copy()
    ran = built.strided[1](x, y, parameters, y.size, x.itemsize, int(nearest), device=device)
    return y.reshape(shape) if device == "cpu" else ran.time_us


@pytest.mark.parametrize("seed", range(24))
def test_any_strides_and_paddings(built, seed):
    rng = np.random.default_rng(seed)
    dtype, nearest = [np.uint8, np.int32, np.int64][seed % 3], seed % 6 < 2
    sizes, strides = rng.integers(1, 5, 5), rng.choice([0, 1, 1, 2, 4, 7, 16, 50], 5)
    pads = rng.integers(0, 3, (5, 2)) * (rng.random((5, 1)) < 0.4)
    x = rng.integers(10, 250, (sizes - 1) @ strides + 1).astype(dtype)
    fill = {"mode": "edge"} if nearest else {"constant_values": 0 if dtype == np.int64 else 7}
    expected = np.pad(as_strided(x, sizes, strides * x.itemsize), pads, **fill)
    np.testing.assert_array_equal(copied(built, x, sizes, strides, pads, nearest), expected)


def test_two_copies_may_fill_alternate_elements(built):
    x, y = np.arange(12, dtype=np.float32), np.zeros((8, 2), np.float32)
    built.alternate[1](x, y)
    assert y.T.tolist() == [[-1, *x[:6], -1], [-2, *x[6:], -2]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strides": [0, 0, 0, 900, 1]}, "out of range"),
        ({"spare": 3}, "never written"),
        ({"spare": -8}, "buffer overflow"),
        ({"sizes": [1, 1, 900, 900, 8], "strides": [0] * 5, "spare": 8 - 900 * 900 * 8}, "more bytes than the 253952"),
        ({"x": np.zeros(32, np.int64), "pads": [(0, 1)] * 5, "nearest": True}, "pads 64-bit types only with"),
    ],
)
def test_faults_in_a_strided_copy(built, change, message):
    call = {"x": np.zeros(32, np.int32), "sizes": [1, 1, 1, 4, 8], "strides": [0, 0, 0, 8, 1]} | change
    with pytest.raises(mhclab.KernelError, match=message):
        copied(built, **call)


def test_the_sim_times_what_a_strided_copy_reads(built):
    x = np.zeros(2**18, np.int32)
    adjacent, apart = (copied(built, x, [1, 1, 1, 1, 4096], [0, 0, 0, 0, step], device="sim") for step in (1, 64))
    assert apart > 2 * adjacent


def test_loop_mode(built):
    x = (np.arange(384) % 251).astype(np.uint8)
    image, y, expected = np.zeros(512, np.uint8), np.zeros_like(x), np.full(512, 255, np.uint8)
    as_strided(expected, (2, 2, 96), (288, 128, 1))[...] = x.reshape(2, 2, 96)
    built.looped[1](x, image, y, 128)
    assert (image.tolist(), y.tolist()) == (expected.tolist(), x.tolist())
    with pytest.raises(mhclab.KernelError, match=r"SetLoopModePara.*stride in UB is 100, no multiple of 32"):
        built.looped[1](x, image, y, 100)


@pytest.mark.parametrize("gap", [0, 2, -5])
def test_the_compact_mode_pads_only_the_end(built, gap):
    x, image, y = np.arange(24, dtype=np.float32), np.zeros(16, np.float32), np.zeros((3, 6), np.float32)
    rows = as_strided(x, (3, 5), (4 * (5 + gap), 4))
    built.compact[1](x, image, y, 4 * gap, 1)
    assert image.tolist() == [*rows.flat, 9]
    np.testing.assert_array_equal(y, np.pad(rows, ((0, 0), (0, 1))))


def test_a_gap_may_not_reach_back_past_its_burst(built):
    with pytest.raises(mhclab.KernelError, match="the gap in global memory is -24, outside -20"):
        built.compact[1](*(np.zeros(24, np.float32) for _ in range(3)), -24, 1)


def test_mutexes_order_pipes_and_two_let_them_overlap(built, rng):
    x, y = rng.random(8 * 2048, np.float32), np.zeros(8 * 2048, np.float32)
    one, two = (built.doubled[1](x, y, buffers, 0, device="sim").time_us for buffers in (1, 2))
    np.testing.assert_array_equal(y, 2 * x)
    assert two < 0.8 * one


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (1, "missing synchronisation"),
        (2, "mutex 0 is not locked"),
        (3, r"pipe V locked mutex 0 at line \d+, so pipe MTE2 cannot unlock it"),
        (4, "deadlock: pipe V locked mutex 0"),
        (5, "mutex 0 is never unlocked"),
        (6, "the MutexID is 32, outside 0 to 31"),
    ],
)
def test_misused_mutexes(built, fault, message):
    with pytest.raises(mhclab.KernelError, match=message):
        built.doubled[1](np.zeros(8 * 2048, np.float32), np.zeros(8 * 2048, np.float32), 2, fault)


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_scalar_atomics(built, device):
    words, reals, longs = np.zeros(6, np.uint32), np.zeros(2, np.float32), np.zeros(1, np.int64)
    built.atomics[10](words, reals, longs, device=device)
    assert (words.tolist(), reals.tolist(), longs[0]) == ([10, 45, 5, 1, 2, 18], [5, 9], -(9 << 40))


def test_the_cores_of_a_block_share_the_ssbuffer(built):
    y = np.zeros(4, np.uint32)
    built.shared[2](y)
    assert y.tolist() == [40, 40, 41, 41]
