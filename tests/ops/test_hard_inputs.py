"""Awkward arrays, threads, forks and Ctrl-C: the right answer, or an error that names the cause."""

import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mhclab import devices, ops

RNG = np.random.default_rng(0)
X, H = RNG.standard_normal((3, 5, 70), np.float32), np.array([0.5, -3], np.float32)
Y = (X[:, None] * H[:, None, None]).reshape(6, 5, 70)
WHOLES = RNG.integers(-9, 9, (40, 40)).astype(np.int32)
SQUARE = WHOLES.astype(np.float16)  # small whole numbers, so that every product is exact


def unaligned(array):
    view = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    view[...] = array
    return view


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


FORMS = {
    "every other element": lambda array: np.repeat(array, 2, -1)[..., ::2],
    "backwards": lambda array: array[::-1].copy()[::-1],
    "column-major": np.asfortranarray,
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "unaligned": unaligned,
    "read-only": read_only,
}
CALLS = {
    "mhc_post": (ops.mhc_post, (X, H), Y),
    "dequant_bias": (ops.dequant_bias, (WHOLES, np.full(40, 0.5, np.float32)), SQUARE / 2),
    "matmul": (ops.matmul, (SQUARE, SQUARE), (WHOLES @ WHOLES).astype(np.float16)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("op", CALLS)
def test_any_memory_layout_gives_the_same_result(op, form):
    function, inputs, expected = CALLS[op]
    np.testing.assert_array_equal(function(*map(FORMS[form], inputs)), expected)
    out = FORMS[form](np.zeros_like(expected))
    if form == "read-only":
        with pytest.raises(ValueError, match="out is read-only"):
            function(*inputs, out=out)
    else:
        assert function(*inputs, out=out) is out
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("op", CALLS)
def test_out_may_overlap_an_input(op):
    function, (first, second), expected = CALLS[op]
    memory = np.zeros(first.nbytes + expected.nbytes, np.uint8)
    shared = memory[: first.nbytes].view(first.dtype).reshape(first.shape)
    shared[...] = first
    out = memory[64 : 64 + expected.nbytes].view(expected.dtype).reshape(expected.shape)
    np.testing.assert_array_equal(function(shared, second, out=out), expected)


def test_broadcast_inputs_are_read_and_a_broadcast_out_is_refused():
    row = np.broadcast_to(SQUARE[0], (40, 40))
    np.testing.assert_array_equal(ops.matmul(row, row.T), (row.astype(int) @ row.T.astype(int)).astype(np.float16))
    with pytest.raises(ValueError, match="out is broadcast"):
        ops.matmul(SQUARE, SQUARE, out=np.lib.stride_tricks.as_strided(SQUARE.copy(), strides=(0, 2)))


def test_empty_arrays():
    assert ops.mhc_post(X[:0], H).shape == (0, 5, 70)
    assert ops.mhc_post(X, H[:0]).shape == (0, 5, 70)
    assert ops.mhc_post(X[:, :0], H).shape == (6, 0, 70)
    assert ops.matmul(SQUARE[:0], SQUARE).shape == (0, 40)
    np.testing.assert_array_equal(ops.matmul(SQUARE[:, :0], SQUARE[:0]), np.zeros((40, 40)))


@pytest.mark.parametrize("kernel", ["common", "padded", "split_k"])
def test_nan_and_infinity_reach_only_their_own_rows(kernel):
    a = SQUARE[:37, :33].copy()
    a[3, 32], a[5, 0] = np.nan, np.inf
    with np.errstate(invalid="ignore"):
        expected = (a.astype(float) @ SQUARE[:33].astype(float)).astype(np.float16)
    np.testing.assert_array_equal(ops.matmul(a, SQUARE[:33], kernel), expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ops.mhc_post(X.astype(np.float16), H), TypeError, "h must be float16, not float32"),
        (lambda: ops.mhc_post(X.astype(float), H), TypeError, "x must be .* not float64"),
        (lambda: ops.mhc_post(X.tolist(), H), TypeError, "x must be a NumPy array"),
        (lambda: ops.mhc_post(np.ma.masked_less(X, 0), H), TypeError, "MaskedArray"),
        (lambda: ops.mhc_post(X[0], H), ValueError, r"x must have the shape \(batch, seq, dim\)"),
        (lambda: ops.mhc_post(X, H, out=X), ValueError, r"out must have the shape \(6, 5, 70\)"),
        (lambda: ops.mhc_post(X, H, strategy="readonce"), ValueError, "did you mean 'read_once'"),
        (lambda: ops.mhc_post(X, H, tile=7), ValueError, "tile must be whole 32-byte blocks"),
        (lambda: ops.mhc_post(X, H, blocks=True), TypeError, "blocks"),
        (lambda: ops.mhc_post(X, H, blocks=70000), ValueError, "blocks"),
        (lambda: ops.mhc_post(X, H, device="gpu"), ValueError, "device cannot be 'gpu'"),
        (lambda: ops.mhc_post(X, H, device="sim:910b3", chip="910b2"), ValueError, "give only one"),
        (lambda: ops.matmul(SQUARE, SQUARE[:39]), ValueError, "a has 40 columns, but b has 39 rows"),
        (lambda: ops.matmul(SQUARE, SQUARE.astype("bfloat16")), TypeError, "must be the same"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_more_than_two_to_the_31_elements():
    length = 2**27 + 5
    x, h = np.zeros((1, 1, length), np.float16), np.arange(1, 18, dtype=np.float16)
    x[0, 0, [0, -1]] = 2, 3
    y = ops.mhc_post(x, h, strategy="read_once")
    assert y.size > 2**31
    np.testing.assert_array_equal(y[:, 0, [0, 1, -2, -1]], np.outer(h, [2, 0, 0, 3]))


def test_torch_tensors_come_back_as_torch_tensors():
    torch = pytest.importorskip("torch")
    x, h = torch.tensor(X, dtype=torch.bfloat16, requires_grad=True), torch.tensor(H, dtype=torch.bfloat16)
    expected = (x[:, None] * h[:, None, None]).flatten(0, 1)
    assert torch.equal(ops.mhc_post(x, h), expected)
    out = torch.zeros_like(expected)
    assert ops.mhc_post(x, h, out=out) is out
    assert torch.equal(out, expected)
    square = torch.tensor(SQUARE)
    assert torch.equal(ops.matmul(square, square.T), (square.float() @ square.T.float()).half())


def threaded_work(seed):
    """Large enough for the runtime to start threads, and with cores that wait for each other."""
    a = np.random.default_rng(seed).integers(-1, 2, (130, 4100)).astype(np.float32)
    return np.array_equal(ops.matmul(a.astype(np.float16), a.T.astype(np.float16), "split_k"), (a @ a.T).astype("f2"))


def test_several_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(threaded_work, range(8)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork():
    assert threaded_work(0)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert all(pool.map_async(threaded_work, range(2)).get(60))


@pytest.mark.parametrize(
    "call", ["ops.matmul(zeros, zeros)", "mhclab.profile('matmul', m=200000, n=200000, k=60000)"], ids=["cpu", "sim"]
)
def test_ctrl_c_stops_a_long_kernel_within_a_second(call):
    """Counted in the processor time of the thread that was interrupted, so that a busy machine does not matter."""
    script = f"""
import os, signal, threading, time
import numpy as np, mhclab
from mhclab import ops
signal.signal(signal.SIGINT, signal.default_int_handler)
zeros = np.zeros((16000, 16000), np.float16)
ops.matmul(zeros[:9, :9], zeros[:9, :9]), mhclab.profile
clock, pressed = time.pthread_getcpuclockid(threading.get_ident()), []
threading.Timer(0.3, lambda: (pressed.append(time.clock_gettime(clock)), os.kill(os.getpid(), signal.SIGINT))).start()
try:
    {call}
except KeyboardInterrupt:
    print(time.clock_gettime(clock) - pressed[0], ops.matmul(zeros[:9, :9] + 1, zeros[:9, :9] + 1)[0, 0])
"""
    seconds, afterwards = map(float, subprocess.check_output([sys.executable, "-c", script], timeout=120).split())
    assert seconds < 1
    assert afterwards == 9


def test_an_event_stops_a_kernel_on_another_thread():
    stop, sim = threading.Event(), devices.Sim()
    launch = ops.get("matmul").case({"m": 200000, "n": 200000, "k": 60000}, {}, sim.chip, None).launch()
    stop.set()
    with devices.stopped_by(stop), pytest.raises(KeyboardInterrupt):
        sim.time(launch)
