"""The 8-bit floats as scalars of a kernel, and as the dtypes of its arguments."""

import ml_dtypes
import numpy as np
import pytest

import mhclab

from .kinds import VALUES, to_format

SOURCE = """
#include "kernel_operator.h"

template <class T>
__global__ __vector__ void convert(__gm__ float* given, __gm__ T* narrowed, __gm__ float* widened, uint32_t count) {
    for (uint32_t index = 0; index < count; ++index) {
        widened[index] = narrowed[index];
        narrowed[index] = given[index];
    }
}

__global__ __vector__ void by_value(__gm__ float* out, fp8_e4m3fn_t small, complex64 number) {
    out[0] = small, out[1] = number.real, out[2] = number.imag;
}
"""


@pytest.fixture(scope="module")
def built():
    return mhclab.compile_kernel(SOURCE, chip="950PR")


@pytest.fixture
def convert(built):
    return built.convert


def numbers(count=1024):
    rng = np.random.default_rng(3)
    coarse = rng.integers(-64, 64, count) * 2.0 ** rng.integers(-28, 12, count)  # many are ties
    return np.r_[np.nan, np.inf, -np.inf, -0.0, 464, 465, 61439, 61440, coarse[8:]].astype(np.float32)


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_fp8_scalars_convert_as_ml_dtypes_does(convert, dtype):
    given = numbers()
    codes = np.arange(len(given)).astype(np.uint8).view(dtype)
    narrowed, widened = codes.copy(), np.zeros_like(given)
    convert.of(dtype)[1](given, narrowed, widened, len(given))
    np.testing.assert_array_equal(widened, codes.astype(np.float32))
    np.testing.assert_array_equal(narrowed.astype(np.float32), given.astype(dtype).astype(np.float32))


def test_hifloat8_scalars_are_held_as_bytes(convert):
    given = numbers()
    codes = np.arange(len(given)).astype(np.uint8)
    narrowed, widened = codes.copy(), np.zeros_like(given)
    convert.of("hifloat8")[1](given, narrowed, widened, len(given))
    np.testing.assert_array_equal(widened, VALUES["hifloat8_t"][codes])
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(VALUES["hifloat8_t"][narrowed], to_format(given, "hifloat8_t", "ROUND"))


def test_a_torch_tensor_of_fp8_is_read_and_written_in_place(convert):
    torch = pytest.importorskip("torch")
    given, narrowed = torch.linspace(-400, 400, 64), torch.zeros(64, dtype=torch.float8_e4m3fn)
    convert.of(narrowed.dtype)[1](given, narrowed, torch.zeros(64), 64)
    assert torch.equal(narrowed.float(), given.to(torch.float8_e4m3fn).float())


def test_an_fp8_parameter_takes_a_value_and_a_complex_one_its_bytes(built):
    out = np.zeros(3, np.float32)
    built.by_value[1](out, 21, np.complex64(1 - 2j).tobytes())
    assert out.tolist() == [20, 1, -2]
