"""What every device must do. The npu is a real card where there is one, and otherwise the stand-in."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import mhclab
from mhclab import KernelError, devices, ops
from mhclab.devices import isolation, npu
from mhclab.devices.launch import Placeholder

SHAPE = {"batch": 3, "seq": 5, "dim": 33, "streams": 4}
SOURCES = {"cpu": "measured", "sim": "simulated", "npu": "measured"}


@pytest.fixture(params=SOURCES)
def device(request):
    if request.param == "npu" and not npu.cards():
        request.getfixturevalue("stand_in")
    return devices.get(request.param)


def case_on(device, **forced):
    return ops.get("mhc_post").case(SHAPE, forced, device.chip, None)


def inputs(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(rng.integers(1, 40, 3), np.float32)
    return x, rng.standard_normal(rng.integers(1, 6), np.float32)


def is_right(device, seed):
    x, h = inputs(seed)
    expected = (x[:, None] * h[:, None, None]).reshape(-1, *x.shape[1:])
    return np.array_equal(ops.mhc_post(x, h, device=device), expected)


def test_it_says_what_it_is_and_survives_pickling(device):
    assert device.source == SOURCES[device.name.partition(":")[0]]
    assert devices.get(device) is device
    assert is_right(device, 0)
    for twin in (pickle.loads(pickle.dumps(device)), devices.get(device.name)):
        assert (twin.name, twin.chip, twin.fingerprint) == (device.name, device.chip, device.fingerprint)


def test_it_computes_what_numpy_does_from_several_threads(device):
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda seed: is_right(device, seed), range(12)))


def test_it_writes_its_outputs_and_nothing_else(device):
    case = case_on(device)
    arrays = case.arrays(np.random.default_rng(0))
    memory = np.full(arrays["y"].size + 2, 7, np.float32)
    arrays["y"] = memory[1:-1].reshape(arrays["y"].shape)
    x = arrays["x"].copy()
    launch = case.launch(arrays)
    device.prepare(launch)
    assert (memory == 7).all()
    device.run(launch)
    assert case.verify(arrays)
    assert memory[0] == memory[-1] == 7
    assert np.array_equal(arrays["x"], x)


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_timers_need_no_data_and_can_be_open_together(device, cache):
    first, second = (case_on(device, strategy=strategy).launch() for strategy in ("per_stream", "read_once"))
    assert any(isinstance(argument, Placeholder) for argument in first.arguments)
    with device.timer(first, cache) as one, device.timer(second, cache) as other:
        samples = [one(), other(), one()]
    assert all(type(sample) is float and 0 < sample < math.inf for sample in samples)
    assert samples[0] == samples[2] or not device.exact


def test_a_cache_state_must_be_known(device):
    with pytest.raises(ValueError, match="cache"), device.timer(case_on(device).launch(), "tepid"):
        pass


def changed(launch, position, value):
    return replace(launch, arguments=(*launch.arguments[:position], value, *launch.arguments[position + 1 :]))


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda launch: replace(launch, blocks=0), KernelError, "1 to 65535 blocks"),
        (lambda launch: replace(launch, blocks=65536), KernelError, "1 to 65535 blocks"),
        (lambda launch: replace(launch, arguments=launch.arguments[1:]), TypeError, r"takes \d+ arguments"),
        (lambda launch: changed(launch, 0, 5), TypeError, "array"),
        (lambda launch: changed(launch, 0, launch.arguments[0][::-1]), ValueError, "backwards"),
        (lambda launch: changed(launch, 2, np.broadcast_to(np.float32(0), 8)), ValueError, "read-only"),
        (lambda launch: changed(launch, 2, Placeholder(2**20)), ValueError, "only be timed"),
        (lambda launch: changed(launch, 4, 1.5), TypeError, "whole number"),
        (lambda launch: changed(launch, 4, 2**63), ValueError, str(2**63)),
    ],
)
def test_a_bad_launch_is_refused_in_the_same_way(device, spoil, error, message):
    case = case_on(device)
    with pytest.raises(error, match=message):
        device.run(spoil(case.launch(case.arrays(np.random.default_rng(0)))))
    assert is_right(device, 0)


def test_it_works_in_a_child_process(device):
    with isolation.Child() as child:
        assert child.call(lambda: ops.get("mhc_post").case(SHAPE, {}, device.chip, None).check(device))


def test_a_sweep_says_where_it_ran(device):
    variants = {"strategy": ["per_stream", "read_once"]}
    table = mhclab.sweep("mhc_post", [SHAPE], variants, device=device, progress=False, max_samples=3)
    assert table[["status", "checked", "source", "chip"]].drop_duplicates().values.tolist() == [
        ["ok", True, device.source, device.chip.name]
    ]
    assert (table.time_us > 0).all()
