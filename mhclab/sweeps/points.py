"""A point is one launch to be timed: what identifies it, and what is known of it so far."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mhclab.chips import Chip
from mhclab.devices.device import Cache, Device
from mhclab.devices.launch import Launch, Placeholder, Workspace, span_bytes
from mhclab.devices.user_code import code_digest
from mhclab.operators.case import Case
from mhclab.operators.operator import Operator
from mhclab.rules import Constants
from mhclab.sweeps.sampling import Sampling

# How a status starts. One that starts otherwise is the reason for which the operator refused the plan.
OK, WRONG_RESULT, WRONG_ELSEWHERE = "ok", "wrong result", "wrong elsewhere"
FAILED, OUT_OF_MEMORY, NOT_MEASURED = "failed", "out of memory", "not measured"
OUTCOMES = (OK, WRONG_RESULT, WRONG_ELSEWHERE, FAILED, OUT_OF_MEMORY, NOT_MEASURED)
ONLY_WHEN_CHECKED = " (only a check shows this)"  # how a failure's status may end


def is_silent_fault(status: str) -> bool:
    """Whether the same fault would go unnoticed in a launch that is only timed."""
    return status.startswith(WRONG_RESULT) or (status.startswith(FAILED) and status.endswith(ONLY_WHEN_CHECKED))


_HAVE_MEMORY = np.ndarray, Placeholder, Workspace


@dataclass(frozen=True)
class Target:
    """What a sweep knows of its device, which may be on another host."""

    name: str
    source: str
    chip: Chip
    exact: bool
    on_card: bool
    caveat: str
    fingerprint: str

    @classmethod
    def of(cls, device: Device) -> "Target":
        return cls(*(getattr(device, each.name) for each in fields(cls)))


@dataclass(frozen=True)
class Setup:
    """What all points of a sweep share."""

    op: Operator
    target: Target
    cache: Cache
    constants: Constants | None
    sampling: Sampling
    timeout: float | None
    seed: int

    @cached_property
    def key_prefix(self) -> bytes:
        shared = (self.op.name, self.target.fingerprint, self.target.chip.name, self.target.chip.facts, self.cache)
        return hashlib.sha256(repr(shared).encode()).digest()


class Observation(NamedTuple):
    """One thing learnt about a point."""

    time_us: float | None = None
    checked: bool = False
    status: str = OK


@dataclass(slots=True, eq=False)
class Point:
    key: str
    shape: Mapping[str, Any]
    forced: Mapping[str, Any]
    case: Case | None = None  # None where the plan was refused, and while the point travels to a worker
    kernel: str = ""
    build: str = ""  # a digest of the kernel
    trusted: bool = True
    memory_bytes: int = 0
    caveat: str = ""  # about the kernel
    wants_check: bool = False
    status: str = OK
    samples: list[float] = field(default_factory=list)
    checked: bool = False
    card: str = ""  # where the samples were taken
    reused: bool = False

    @property
    def launch_key(self) -> str:
        """The part of `key` that every process works out alike."""
        return self.key.partition("-")[0]

    def key_for_a_store(self, digests: dict[object, str]) -> None:
        """Add the reference to the key, since a stored check holds only for that one, and the kernel's build.

        `digests` keeps what the points of one sweep share.
        """
        if self.case:
            verify, reference = type(self.case).verify, getattr(self.case, "reference", None)
            digest = digests.get(verify) or digests.setdefault(verify, code_digest(verify))
            digest += "" if reference is None else code_digest(reference)
            self.key = f"{self.launch_key}-{digest}-{self.build}"

    def note(self, observation: Observation) -> None:
        self.status = observation.status
        self.reused &= observation.status == OK and observation.time_us is None
        self.checked = observation.status == OK and (self.checked or observation.checked)
        if observation.time_us is not None:
            self.samples.append(observation.time_us)

    def move_to(self, card: str) -> None:
        """Samples from one card say nothing exact about another."""
        if self.card != card:
            self.card, self.samples, self.checked, self.reused = card, [], False, False

    def derived(self, time_us: float) -> dict[str, float]:
        return self.case.columns(time_us if time_us > 0 else math.nan) if self.case else {}


def plan(setup: Setup, shape: Mapping[str, Any], forced: Mapping[str, Any]) -> Point:
    """The point for a shape under forced fields. Raises what the operator raises."""
    case = setup.op.case(shape, forced, setup.target.chip, setup.constants)
    launch = case.launch()
    # The launch itself goes into the key, so that a change in how an operator builds it is never missed.
    key, kernel = _key(setup, case.shape, case.plan, *launch_identity(launch)), launch.kernel
    sizes = [each for each in launch.arguments if type(each) is not int and isinstance(each, _HAVE_MEMORY)]
    memory_bytes = sum(span_bytes(each) if isinstance(each, np.ndarray) else each.nbytes for each in sizes)
    caveat = "" if setup.target.on_card else launch.caveat
    return Point(key, shape, forced, case, kernel.name, kernel.digest, kernel.trusted, memory_bytes, caveat)


def launch_identity(launch: Launch) -> tuple[object, ...]:
    """Equal for two launches that do the same."""
    kernel, arguments = launch.kernel, list[object](launch.arguments)
    for position, argument in enumerate(arguments):
        if type(argument) is int:
            continue
        if isinstance(argument, np.ndarray):
            arguments[position] = hashlib.blake2b(argument.tobytes(), digest_size=16).hexdigest()
        elif isinstance(argument, Placeholder | Workspace):
            arguments[position] = (argument.nbytes, getattr(argument, "values", None))
    return kernel.name, kernel.digest, kernel.defines, launch.blocks, arguments


def refused(setup: Setup, shape: Mapping[str, Any], forced: Mapping[str, Any], reason: str) -> Point:
    return Point(_key(setup, shape, forced, reason), shape, forced, status=reason, card=setup.target.name)


def _key(setup: Setup, *parts: object) -> str:
    return hashlib.blake2b(setup.key_prefix + repr(parts).encode(), digest_size=16).hexdigest()
