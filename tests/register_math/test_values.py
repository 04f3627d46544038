"""Every register call that computes, against NumPy, in each type and mode. One kernel holds them all."""

import numpy as np
import pytest

from . import arithmetic_cases, cast_cases, lane_cases
from .building import build
from .rounds import faults, records_for

CASES = [case for module in (arithmetic_cases, cast_cases, lane_cases) for case in module.cases()]
SOME_ROUNDS = [0, 9]  # one with every lane on, and one with a random mask


@pytest.fixture(scope="module")
def run():
    return build([case.statement for case in CASES])


@pytest.fixture(scope="module")
def before():
    return np.stack([records_for(case, number) for number, case in enumerate(CASES)])


@pytest.fixture(scope="module")
def after(run, before):
    return run(before)


def statements_where(differs):
    return [case.statement for case, wrong in zip(CASES, differs, strict=True) if wrong.any()]


@pytest.mark.parametrize("call", dict.fromkeys(case.call for case in CASES))
def test_a_call_matches_numpy_in_every_type_and_mode(call, before, after):
    chosen = [(case, before[number], after[number]) for number, case in enumerate(CASES) if case.call == call]
    found = [fault for each in chosen for fault in faults(*each)]
    assert not found, f"{len(found)} faults in {len(chosen)} cases:\n" + "\n".join(found[:12])


@pytest.mark.parametrize("options", [{"check": False}, {"device": "sim"}], ids=str)
def test_results_are_the_same_without_the_checks_and_on_the_sim(run, before, after, options):
    found = run(before[:, SOME_ROUNDS].copy(), **options)
    assert statements_where(found.view(np.uint8) != after[:, SOME_ROUNDS].copy().view(np.uint8)) == []


@pytest.mark.parametrize(("source", "register"), [("a", 4), ("b", 6)])
def test_a_target_may_be_a_source(run, before, source, register):
    records = before[:, SOME_ROUNDS].copy()
    records["t"], records["p"] = records[source], records["m"]
    apart = run(records)
    records["target"] = register
    together = run(records)
    for result, result_apart in ((source, "t"), ("u", "u"), ("p", "p")):
        assert statements_where(together[result] != apart[result_apart]) == []
