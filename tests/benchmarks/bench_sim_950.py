"""How fast the sim is on the 950's register kernels, beside computing the same launch on `cpu`."""

import dataclasses
from functools import partial

import numpy as np
from harness import against, race

import mhclab
from mhclab import devices, paths
from mhclab.devices import host

SHAPES = [{"x": (64, 512)}, {"x": (4096, 4096)}, {"x": (50_000, 200)}]


def run():
    sim = devices.Sim("950PR")
    operator = mhclab.load_operator(paths.EXAMPLES / "row_norm", chip=sim.chip)
    for shape in SHAPES:
        case = operator.case(shape | {"gamma": shape["x"][1:]}, {}, sim.chip, None)
        timed, computed = case.launch(), case.launch(case.arrays(np.random.default_rng(0)))
        unchecked = dataclasses.replace(computed, checked=False)
        ours, theirs = race(partial(sim.time, timed), partial(host.compute, unchecked))
        rate = sim.simulate(timed)["instructions"] / ours / 1e6
        against(f"Simulating row_norm, {shape['x']}: {rate:.0f} million calls a second", ours, "computing it", theirs)
