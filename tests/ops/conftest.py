import ml_dtypes
import numpy as np
import pytest


@pytest.fixture(scope="session")
def golden(shared):
    """The files of one operator, as (name, tensors)."""

    def tensors(file):
        names = [key for key in file.files if f"{key}_dtype" in file.files]
        return {n: file[n].view(ml_dtypes.bfloat16) if file[f"{n}_dtype"] == "bfloat16" else file[n] for n in names}

    def load(operator):
        paths = sorted((shared / "golden" / operator).glob("*.npz"))
        assert paths
        return [(path.stem, tensors(np.load(path))) for path in paths]

    return load


@pytest.fixture(scope="session")
def same_bits():
    def check(result, expected, label=""):
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape), label
        both_nan = np.isnan(result.astype(np.float32)) & np.isnan(expected.astype(np.float32))
        bits = f"u{result.itemsize}"
        assert ((result.view(bits) == expected.view(bits)) | both_nan).all(), label

    return check
