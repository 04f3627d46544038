"""The 950's mechanisms, against the vendor's rated speeds and against bounds that follow from them."""

import dataclasses
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mhclab
from mhclab import paths
from mhclab.devices import Sim, timing
from mhclab.devices.launch import Launch, Placeholder, Values
from mhclab.devices.timing_950 import PARAMETERS_950, instruction_tables
from mhclab.devices.vector_functions import vector_functions
from mhclab.profiling import Profile
from mhclab.studies.calibration import compare, register_probe
from mhclab.studies.calibration.prior import prior
from mhclab.studies.calibration.register_probe import vector_function_probe

SHIPPED = Sim("950PR_9589")
CHIP = SHIPPED.chip
# The table's own latencies and rates, with nothing fitted.
RATED = SHIPPED.with_timing(
    SHIPPED.timing.replace(
        register_latency_factor=1,
        window_instructions=58,
        loop_start_cycles=3,
        memory_barrier_cycles=4,
        strided_access_cycles=2,
        bank_retry_cycles=1e-6,
        cube_clock_fraction=1,
    )
)


def changed(**values):
    return RATED.with_timing(RATED.timing.replace(**values))


def probe(kind, turns=256, size=0, calls=1):
    return vector_function_probe.case({"kind": kind, "calls": calls, "turns": turns, "size": size}, {}, CHIP, None)


def function(kind, turns=256, size=0, sim=RATED):
    found = vector_functions(sim.simulate(probe(kind, turns, size).launch(), "warm", 1e9))
    return next(each for each in found if each.name != "Duplicate")


def cycles_a_turn(kind, size=0, sim=RATED):
    return (function(kind, 256, size, sim).cycles_per_run - function(kind, 128, size, sim).cycles_per_run) / 128


@cache
def kernels():
    return mhclab.compile_kernel(Path(__file__).with_name("units_950.cpp"), chip=CHIP)


def report(name, *values, vf_fusion=False):
    kernel = dataclasses.replace(kernels()[name][1].bind(*values).kernel, vf_fusion=vf_fusion)
    return RATED.simulate(Launch(kernel, 1, values, (), CHIP), "warm", 1e9)


def busy_cycles(name, *values, cores="vector_cores_us", pipe="V", **options):
    return report(name, *values, **options)[cores][pipe] * CHIP.cycles_per_us


@pytest.mark.parametrize(
    ("kind", "size", "cycles", "limit"),
    [
        ("chain", 0, 3, "dependences"),  # the latency of Add
        ("pairs", 0, 4, "arithmetic"),  # eight instructions on two units
        ("exp", 0, 2, "special"),  # 16 lanes a cycle on each of two
        ("sums", 0, 3, "single_issue"),
        ("strided", 1, 2, "ub_ports"),  # half a register a cycle
        ("strided", 17, 2, "ub_ports"),
        ("strided", 4, 4, "ub_banks"),  # two of the eight groups
        ("strided", 16, 8, "ub_banks"),
        ("gather", 1, 2, "ub_ports"),
        ("gather", 16, 8, "ub_banks"),  # 64 elements in eight subbanks
        ("gather", 128, 64, "ub_banks"),
        ("barrier", 0, 6 + 3 + 9 + 4, "barriers"),  # a load, an Adds, a store and the barrier
    ],
)
def test_a_loop_runs_at_the_rate_of_its_limit(kind, size, cycles, limit):
    assert cycles_a_turn(kind, size) == pytest.approx(cycles, rel=0.1)
    assert function(kind, size=size).limit == limit


def test_two_loads_and_a_store_take_about_two_cycles_wherever_they_lie():
    assert all(1.5 <= cycles_a_turn("add", shift) <= 2.4 for shift in range(9))


def test_long_turns_overlap_as_far_as_the_window_reaches():
    one_by_one, on_both_units = 32 * 4, 32 / 2
    small, large = (cycles_a_turn("long_turns", 32, changed(window_instructions=size)) for size in (2, 400))
    assert small == pytest.approx(one_by_one, rel=0.15)
    assert large == pytest.approx(on_both_units, rel=0.15)
    assert 1.2 * large < cycles_a_turn("long_turns", 32, changed(window_instructions=40)) < 0.8 * small


def test_an_inner_loop_pays_for_each_start():
    assert cycles_a_turn("nested", 2, changed(loop_start_cycles=13)) - cycles_a_turn("nested", 2) == pytest.approx(10)
    assert function("nested", size=2, sim=changed(loop_start_cycles=13)).limit == "loop_starts"


def test_a_loop_that_is_not_scheduled_to_its_end_goes_on_at_the_same_rate():
    def cycles(turns):
        return function("pairs", turns, sim=SHIPPED).cycles_per_run

    assert (cycles(256) - cycles(110)) / 146 == pytest.approx((cycles(110) - cycles(30)) / 80, rel=0.05)


def test_the_code_of_a_vector_function_is_no_scalar_work():
    short, long = (RATED.simulate(probe("pairs", turns, calls=50).launch())["vector_cores_us"] for turns in (1, 256))
    assert long["S"] == pytest.approx(short["S"]) and long["V"] > 10 * short["V"]


@pytest.mark.parametrize(("steers", "runs"), [(0, [1]), (1, [14, 1]), (0, [1])])
def test_data_is_made_only_if_scalar_code_reads_through_a_pointer(steers, runs, monkeypatch):
    made, array = [], Placeholder.array
    monkeypatch.setattr(Placeholder, "array", lambda self: made.append(self) or array(self))
    x = Placeholder(2**20, Values(np.dtype("int32"), 7, 7))
    kernel = kernels().pointers[1].bind(np.zeros(64, np.int32), steers).kernel
    found = RATED.simulate(Launch(kernel, 1, (x, steers), (), CHIP, data_on_demand=True), "warm", 1e9)
    assert [each.runs for each in vector_functions(found)] == runs
    assert len(made) == steers


def test_calls_that_a_macro_puts_on_one_line_are_no_loop():
    assert busy_cycles("on_one_line") == pytest.approx(256 * 4 / 2 + 60, rel=0.1)


def test_merging_is_a_second_instruction():
    assert busy_cycles("emulated") == pytest.approx(1000 * 2 * 3, rel=0.02)


@pytest.mark.parametrize(
    ("name", "divides", "by_repeats", "cycles"),
    [
        ("one_call<float>", 0, 0, 2),
        ("one_call<float>", 0, 1, 4),  # two loads by blocks, which do not overlap
        ("one_call<float>", 1, 0, 2),
        ("one_call<half>", 1, 0, 4),  # 16 lanes a cycle, as for floats
    ],
)
def test_a_basic_call_is_a_loop_of_register_instructions(name, divides, by_repeats, cycles):
    assert (busy_cycles(name, divides, by_repeats) - 45) / 128 == pytest.approx(cycles, rel=0.15)


def test_fusion_saves_the_loads_and_stores_between_neighbouring_calls():
    unfused, fused = (busy_cycles("six_calls", 0, vf_fusion=option) for option in (False, True))
    assert 128 * 6 / 2 < fused < 0.45 * unfused
    assert busy_cycles("six_calls", 1, vf_fusion=True) == pytest.approx(unfused)


def test_a_high_level_call_is_one_function():
    (only,) = vector_functions(report("sigmoid"))
    assert (only.name, only.runs) == ("Sigmoid", 1)
    assert 4 * 128 < only.cycles_per_run < 6 * 128  # its Exp and its Div


@pytest.mark.parametrize(("dtype", "hf32", "k_a_cycle"), [("half", 0, 16), ("float", 0, 1), ("float", 1, 8)])
def test_the_cube_has_its_rated_speeds(dtype, hf32, k_a_cycle):
    cycles = busy_cycles(f"products<{dtype}>", hf32, cores="cube_cores_us", pipe="M")
    assert cycles == pytest.approx(100 * 4 * 4 * 64 / k_a_cycle, rel=0.03)


def test_each_vector_core_has_its_own_path_of_128_bytes_from_l0c():
    one, both = (busy_cycles("to_ub", divided, cores="cube_cores_us", pipe="FIX") for divided in (0, 1))
    assert one - both == pytest.approx(100 * 128 * 128 * 4 * (1 / 128 - 1 / 256))


def test_a_profile_names_each_function_by_its_line():
    profile = Profile.of(probe("exp", calls=20).launch(), SHIPPED)
    longest = profile.vector_functions.iloc[0]
    assert "void Exps(" in Path(longest.file).read_text().splitlines()[longest.line - 1]
    assert longest.runs == 20
    assert profile.vector_functions.time_us.sum() == pytest.approx(profile.pipe_times["aiv_vec_time(us)"])
    assert re.search(rf"vector_functions.cpp:{longest.line} takes .* Its limit is the units of Exp", profile.summary())
    assert "published" in profile.evidence


def test_the_table_spells_the_calls_as_the_runtime_does():
    host = paths.KERNELS / "host"
    code = "".join(path.read_text() for path in (*host.glob("runtime/register*.cpp"), *host.glob("registers/*.h")))
    named = set(re.findall(r'(?:issue\(\s*call,\s*\{?|instruction\{\{|describe_lanes<\w+>\()"(\w+)"', code))
    assert len(named) > 15 and named <= {row["name"] for row in instruction_tables()["instructions"]}


def test_the_probes_tell_apart_the_parameters_that_only_the_950_has():
    assumed = prior(SHIPPED.chip, afresh=True).values  # which no fit moves
    truth = {name: assumed[name] * 1.3 ** (-1) ** at for at, name in enumerate(PARAMETERS_950)}
    card = SHIPPED.with_timing(SHIPPED.timing.replace(**truth))
    rows = [
        shape | {"op": "vector_function_probe", "cache": "warm"} | {"calls": shape["calls"] // 16}
        for shape in register_probe.shapes()
    ]
    launches = [probe(row["kind"], row["turns"], row["size"], row["calls"]).launch() for row in rows]

    def log_times(sim):
        return np.log([*(sim.time(launch, "warm") for launch in launches), sim.time(launches[0], "cold")])

    before = log_times(card)
    slopes = [log_times(card.with_timing(card.timing.replace(**{n: 1.2 * v}))) - before for n, v in truth.items()]
    assert np.linalg.svd(slopes, compute_uv=False).min() > 0.003  # no change of them can hide from all probes


def test_rows_of_the_probe_replay_from_a_table_of_floats():
    shape = {"kind": "exp", "calls": 3.0, "turns": 40.0, "size": 0.0}
    time_us = SHIPPED.time(probe("exp", 40, calls=3).launch(), "warm")
    rows = pd.DataFrame([shape | {"op": "vector_function_probe", "cache": "warm", "time_us": time_us}])
    assert compare(rows, SHIPPED).error.tolist() == [0]


def test_a_timing_without_those_parameters_takes_the_shipped_ones(tmp_path):
    sim = Sim(CHIP, timing.shipped("A2").save(tmp_path / "a2.toml"))
    assert {name: sim.timing.values[name] for name in PARAMETERS_950}.items() <= SHIPPED.timing.values.items()
    assert set(PARAMETERS_950) <= set(sim.timing.unidentified)
    assert Sim(CHIP, sim.timing.save(tmp_path / "whole.toml")).timing == sim.timing
    assert set(PARAMETERS_950).isdisjoint(Sim().timing.values)


def test_the_doubted_timings_move_a_vector_function_both_ways():
    launch = probe("barrier", calls=20).launch()
    times = [SHIPPED.with_timing(each).time(launch) for each in SHIPPED.timing.doubted().values()]
    assert min(times) < 0.95 * SHIPPED.time(launch) < 1.05 * SHIPPED.time(launch) < max(times)
