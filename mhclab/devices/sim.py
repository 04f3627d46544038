"""The `sim` device: a kernel's instruction stream, scheduled on a model of the chip."""

import copy
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mhclab import arguments, chips
from mhclab.devices import host
from mhclab.devices.device import CACHES, Cache, Device
from mhclab.devices.launch import Launch
from mhclab.devices.timing import Timing, TimingSpec, timing_for

STATES = ("cold", "cold data", "warm")  # of the caches; in the second, the kernel's code is cached
CODE_CACHED = "the kernel's code is cached"  # the caveat of that state's results


class Sim(Device):
    """`noise` scatters each sample by that fraction, to stand in for a real device when a method is tested."""

    source = "simulated"
    _cached_code = False

    def __init__(self, chip: chips.ChipSpec = None, timing: TimingSpec = None, noise: float = 0.0, seed: int = 0):
        if not 0 <= noise < 1:
            raise ValueError(f"noise must be a fraction from 0 to 1, not {noise!r}")
        self.chip = chips.chip(chip)
        self.chip.require_vector_cores("the timing model")
        self.timing = timing_for(self.chip, timing)
        self.name = f"sim:{self.chip.name}" + (f"@{os.fspath(timing)}" if isinstance(timing, str | os.PathLike) else "")
        self.caveat = self.timing.caveat(self.chip)
        self.noise, self.seed = noise, arguments.size("seed", seed, least=0)
        self.exact = not noise
        self._random = np.random.default_rng(self.seed) if noise else None

    def with_timing(self, timing: Timing) -> "Sim":
        other = Sim(self.chip, timing, self.noise, self.seed)
        return other.with_cached_code() if self._cached_code else other

    def with_cached_code(self) -> "Sim":
        """A sim on which a cold launch finds its data cold and its code cached, as a kernel that a model repeats."""
        other = copy.copy(self)
        other._cached_code = True
        other.caveat = "; ".join(filter(None, (self.timing.caveat(self.chip), CODE_CACHED)))
        return other

    def in_state(self, state: str) -> tuple["Sim", Cache]:
        """The device and the cache that give one of the `STATES`."""
        state = arguments.choice("cache", state, STATES)
        return self.with_cached_code() if state == "cold data" else self, "warm" if state == "warm" else "cold"

    @property
    def fingerprint(self) -> str:
        settings = repr((self.chip.facts, self.timing.values_on(self.chip), self.noise, self.seed, self._cached_code))
        return f"sim {hashlib.sha256(settings.encode()).hexdigest()[:24]} {host.build_digest()}"

    def run(self, launch: Launch) -> None:
        host.compute(launch)

    def simulate(self, launch: Launch, cache: Cache = "cold", resolution_us: float | None = None) -> dict[str, Any]:
        """The time and the traffic. With a resolution, also each pipe's events; shorter ones are merged."""
        warm = arguments.choice("cache", cache, CACHES) == "warm"
        resolution_ns = -1 if resolution_us is None else resolution_us * 1000
        parameters = self.timing.native(launch.chip, launch.kernel.vf_fusion)
        return host.simulate(launch, parameters, warm, self._cached_code, resolution_ns)

    def time(self, launch: Launch, cache: Cache = "cold") -> float:
        """In simulated µs, without noise."""
        return self.simulate(launch, cache)["time_us"]

    @contextmanager
    def timer(self, launch: Launch, cache: Cache) -> Iterator[Callable[[], float]]:
        time_us = self.time(launch, cache)
        random = self._random
        yield lambda: time_us * random.lognormal(0, self.noise) if random else time_us
