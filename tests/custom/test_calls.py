from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mhclab
from mhclab import custom, fit

SETTINGS = {"factor": 1.5, "counts": [9, 1]}


@pytest.fixture
def triple(kernels):
    return kernels("real_file").by_value


def test_a_run_says_where_its_time_comes_from(triple):
    x, y = np.arange(128, dtype=np.float32), np.zeros(128, np.float32)
    measured = triple[2](x, y, SETTINGS, device="cpu")
    assert (measured.source, measured.device, measured.profile) == ("measured", "cpu", None)
    assert np.array_equal(y, 3 * x)
    simulated = triple[2](y=y, x=y, settings=SETTINGS, device="sim:910b4")
    assert np.array_equal(y, 9 * x), "timing must not run it on the user's arrays again"
    assert "simulated on sim:Ascend910B4" in repr(simulated)
    assert simulated.profile.time_us == simulated.time_us
    assert {"Muls", "DataCopy"} <= set(simulated.profile.events["name"])


def test_arrays_that_overlap_still_do(triple):
    memory = np.ones(192, np.float32)
    with pytest.raises(mhclab.KernelError, match="between blocks"):
        triple[2](memory, memory[64:], SETTINGS)
    triple[1](memory, memory[64:], SETTINGS)
    assert memory.tolist() == [1] * 64 + [3] * 64 + [1] * 64


def test_torch_tensors_are_written_in_place(triple):
    torch = pytest.importorskip("torch")
    y = torch.zeros(64)
    triple[1](torch.ones(64), y, SETTINGS)
    assert y.tolist() == [3] * 64


def test_threads_can_call_at_once(triple):
    outputs = np.zeros((4, 64), np.float32)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda n: triple[1](np.full(64, n, np.float32), outputs[n], SETTINGS), range(4)))
    assert outputs[:, 0].tolist() == [0, 3, 6, 9]


GOOD = np.ones(64, np.float32)


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ((GOOD, GOOD.copy()), TypeError, r"takes 3 arguments \(x, y, settings\), not 2"),
        ((np.ones(128, np.float32)[::2], GOOD.copy(), SETTINGS), ValueError, "x must be contiguous"),
        ((GOOD.astype(">f4"), GOOD.copy(), SETTINGS), ValueError, "x must be .*byte order"),
        ((np.ones(64), GOOD.copy(), SETTINGS), TypeError, "x is float64"),
        ((GOOD.astype(np.float16), GOOD.copy(), SETTINGS), TypeError, "x must be float32"),
        (([1.0] * 64, GOOD.copy(), SETTINGS), TypeError, "argument x is a pointer"),
        ((GOOD[:0], GOOD.copy(), SETTINGS), mhclab.KernelError, "reads bytes 0 to 256 of argument x, which has 0"),
        ((GOOD, np.frombuffer(bytes(256), np.float32), SETTINGS), mhclab.KernelError, "argument y is read-only"),
        ((GOOD, GOOD.copy(), {"factor": 1}), TypeError, "settings lacks a value for counts"),
        ((GOOD, GOOD.copy(), SETTINGS | {"factr": 1}), TypeError, "did you mean 'factor'"),
        ((GOOD, GOOD.copy(), SETTINGS | {"counts": [0, 70000]}), ValueError, "settings.counts must be at most 65535"),
        ((GOOD, GOOD.copy(), bytes(5)), TypeError, "argument settings is a struct, .* 8 bytes"),
    ],
    ids=range(12),
)
def test_bad_arguments_are_named(triple, values, error, message):
    with pytest.raises(error, match=message):
        triple[1](*values)


@pytest.mark.parametrize("blocks", [0, -1, 1.5, True, 65536])
def test_bad_block_counts_are_named(triple, blocks):
    with pytest.raises((TypeError, ValueError), match="blocks"):
        triple[blocks]


def test_a_kernel_prints_once_and_numbers_must_fit(kernels, capsys):
    talks, x = kernels("real_file").talks[1], np.array([1, 2.5, -3], np.float16)
    talks(x, np.int8(-4), 0.25, device="sim")
    first, label, values = capsys.readouterr().out.splitlines()
    assert (first, values) == ("block 0 of 1: -4, 0.25, 100%", "1 2.5 -3")
    assert label.startswith("DumpTensor 7 at line")
    with pytest.raises(ValueError, match=r"argument small is 200, which does not fit .*int8_t"):
        talks(x, 200, 0)


@pytest.fixture
def tripling(triple):
    @custom.operator
    def tripling(tiles, *, factor=1.5, cores=None):
        x, y = custom.Input(64 * tiles), custom.Output(64 * tiles, expected=lambda x: 3 * x)
        return triple[cores or tiles].bind(x, y, SETTINGS | {"factor": factor})

    return tripling


def test_an_operator_is_swept_checked_and_profiled(tripling):
    table = mhclab.sweep(tripling, {"tiles": [1, 200]}, {"factor": [1.5, 2]}, device="sim", progress=False)
    assert table.status.str.contains("y differs from NumPy").tolist() == [False, True] * 2
    assert table.checked.tolist() == [True, False] * 2
    assert table.blocks.tolist() == [1, 1, 200, 200]
    assert mhclab.profile(tripling, {"tiles": 200}).time_us == table.time_us[2]


def test_a_threshold_of_the_users_own(kernels):
    built = kernels("real_file")

    @custom.operator
    def padded(n, *, grid="exact"):
        blocks = n if grid == "exact" else 100
        return built.by_value[blocks].bind(custom.Input(64 * 200), custom.Output(64 * 200), SETTINGS)

    sizes = {"n": range(10, 200, 20)}
    table = mhclab.sweep(padded, sizes, {"grid": ["exact", "fixed"]}, device="sim", progress=False)
    assert 90 <= fit.threshold(table, x="n", variant="grid", below="exact", above="fixed").value <= 110


def test_a_crash_a_hang_or_a_fault_costs_a_sweep_one_row(kernels):
    faults, names = kernels("faults"), ["crashes", "never_ends", "compute_before_load", "right_after_sync_all"]

    @custom.operator
    def risky(n, *, name):
        return faults[name][2].bind(custom.Input(n), custom.Output(n))

    status = mhclab.sweep(risky, {"n": [1024]}, {"name": names}, device="sim", timeout=1, progress=False).status
    for found, wanted in zip(status, ["SIGSEGV", "stopped after", "missing synchronisation", "ok"], strict=True):
        assert wanted in found
    with pytest.raises(mhclab.KernelError, match="SIGSEGV"):
        mhclab.profile(risky, {"n": 1024}, name="crashes")
    with pytest.raises(mhclab.KernelError, match="missing synchronisation"):
        mhclab.profile(risky, {"n": 1024}, name="compute_before_load")
