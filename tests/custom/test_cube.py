"""The cube's instructions against NumPy. Inputs are small whole numbers, so every result is exact."""

import numpy as np
import pytest

M, N, K = 32, 64, 128
PLAIN, TRANSPOSED, WINDOWS = range(3)
LOADS = {
    "float16": (PLAIN, TRANSPOSED, WINDOWS),
    "bfloat16": (PLAIN, TRANSPOSED, WINDOWS),
    "float32": (PLAIN, WINDOWS),
    "int8": (PLAIN, TRANSPOSED),
    "int4": (PLAIN, TRANSPOSED),
}


def stored(matrix, dtype):
    if dtype != "int4":
        return np.ascontiguousarray(matrix.astype(dtype))
    return np.ascontiguousarray((matrix[:, ::2] & 15 | matrix[:, 1::2] << 4).astype(np.int8))


@pytest.fixture
def a(rng):
    return rng.integers(-8, 8, (M, K))


@pytest.fixture
def b(rng):
    return rng.integers(-8, 8, (N, K))


@pytest.mark.parametrize(("dtype", "load"), [(dtype, load) for dtype, loads in LOADS.items() for load in loads])
def test_each_type_multiplies_after_each_load(kernels, a, b, dtype, load):
    c = np.zeros((M, N), np.int32 if "int" in dtype else np.float32)
    kernels("cube")[f"product_{dtype}"][1](stored(a, dtype), stored(b if load == PLAIN else b.T, dtype), c, load)
    assert np.array_equal(c, a @ b.T)


def test_a_bias_then_relu_then_an_atomic_sum_of_three_blocks(kernels, a, b, rng):
    bias, c = rng.integers(-99, 99, N), np.ones((M, N), np.float32)
    kernels("cube").with_bias[3](stored(a, "float16"), stored(b, "float16"), c, bias.astype(np.float16))
    assert np.array_equal(c, 1 + 3 * np.maximum(a @ b.T + bias, 0))


@pytest.mark.parametrize("width", [16, 8])
def test_output_in_fractals(kernels, a, b, width):
    c = np.zeros((N // width, M, width), np.float32)
    kernels("cube").fractal_output[1](stored(a, "float16"), stored(b, "float16"), c, width == 8)
    assert np.array_equal(c.swapaxes(0, 1).reshape(M, N), a @ b.T)


def test_a_scale_for_each_column(kernels, a, b, rng):
    scales, c = rng.random(N).astype(np.float16).astype(np.float32), np.zeros((M, N), np.float16)
    kernels("cube").dequantised[1](stored(a, "int8"), stored(b, "int8"), c, scales.view(np.uint32).astype(np.uint64))
    assert np.array_equal(c, ((a @ b.T).astype(np.float32) * scales).astype(np.float16))


def test_requantising_with_an_offset_into_l1(kernels, a, b):
    c = np.zeros(M * 48, np.int8)
    packed = int(np.float32(0.25).view(np.uint32)) | (-5 % 512) << 37 | 1 << 46
    kernels("cube").requantised_through_l1[1](stored(a, "int8"), stored(b, "int8"), c, packed)
    expected = np.clip(np.rint(a @ b.T / 4) - 5, -128, 127)
    assert np.array_equal(c, np.r_[expected[:, :32].ravel(), expected[:, 32:48].ravel()])


def test_a_3d_load_lays_out_padded_windows(kernels, rng):
    picture, c = rng.integers(-8, 8, (6, 8, 16)), np.zeros((3, 8, 16), np.float32)
    kernels("cube").convolution[1](picture.astype(np.float16), None, c, 0)
    padded = np.pad(picture, ((1, 1), (1, 1), (0, 0)), constant_values=1).sum(axis=2)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))[::2]
    assert (c == 2 * windows.sum(axis=(2, 3))[..., None]).all()


def test_a_sparse_product_keeps_two_of_every_four(kernels, rng):
    a, kept = rng.integers(-8, 8, (N, K)), rng.integers(-8, 8, (N, K // 4, 2))
    places = np.sort(rng.random((N, K // 4, 4)).argsort()[..., :2])
    b = np.zeros((N, K // 4, 4), int)
    np.put_along_axis(b, places, kept, axis=2)
    indices = (places - [0, 1]).reshape(N, K // 64, 8, 4).swapaxes(0, 1) @ [1, 4, 16, 64]
    c = np.zeros((M, N), np.int32)
    kernels("cube").sparse[1](stored(a, "int8"), stored(kept.reshape(N, -1), "int8"), c, stored(indices, "uint8"))
    assert np.array_equal(c, a[:M] @ b.reshape(N, K).T)
