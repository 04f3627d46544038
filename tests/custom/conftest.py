from functools import cache
from pathlib import Path

import numpy as np
import pytest

import mhclab


@pytest.fixture(scope="session")
def kernels():
    """kernels("faults") builds faults.cpp of this folder, once."""
    return cache(lambda name: mhclab.compile_kernel(Path(__file__).with_name(f"{name}.cpp")))


@pytest.fixture
def rng():
    return np.random.default_rng(8)
