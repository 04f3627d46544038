import importlib.util
import signal
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_configure():
    """A job started in the background ignores SIGINT, and the tests of Ctrl-C would then never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The reference material beside the checkout: golden files, upstream's sources, published timings."""
    if not (SHARED / "golden").is_dir():
        pytest.skip("needs the reference material in ../shared, which cannot be redistributed")
    return SHARED


@pytest.fixture(scope="session")
def oracle_module(shared):
    spec = importlib.util.spec_from_file_location("oracle", shared / "oracle" / "oracle.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def oracle(oracle_module):
    return oracle_module.Oracle()
