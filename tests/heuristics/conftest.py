import pytest

from mhclab.heuristics.machinery import tables


@pytest.fixture(params=["interpreted", "compiled"])
def either_engine(request, monkeypatch):
    monkeypatch.setattr(tables, "INTERPRETED_ROWS", 10**12 if request.param == "interpreted" else -1)


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setattr(tables, "INTERPRETED_ROWS", -1)
