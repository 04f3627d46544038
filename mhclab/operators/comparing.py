"""Holding a changed plan against the unchanged operator: its warnings, and its results where nothing else can."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from mhclab.chips import Chip
from mhclab.devices import host
from mhclab.devices.device import Device
from mhclab.devices.launch import Launch
from mhclab.errors import DoesNotFit, KernelError, KernelWarning, warn_the_caller
from mhclab.operators import checking
from mhclab.operators.case import Arrays, Case
from mhclab.operators.operator import Operator
from mhclab.rules import ConstantsSpec


def compared(op: Operator) -> Operator:
    """The same operator, with a check for every plan. Built-in operators have their own."""
    return op if op.rule.built_in else dataclasses.replace(op, case=partial(ComparedCase, op.case))


class ComparedCase(Case):
    def __init__(
        self,
        make: Callable[..., Case],
        shape: Mapping[str, Any],
        forced: Mapping[str, Any],
        chip: Chip,
        constants: ConstantsSpec,
    ) -> None:
        self._case, self._unchanged = make(shape, forced, chip, constants), partial(make, shape, {}, chip, None)
        self.shape, self.plan, self.chip = self._case.shape, self._case.plan, chip
        self.data_bytes, self.flops = self._case.data_bytes, self._case.flops
        self.reference = self._case.reference, "the unchanged operator and its warnings"

    def arrays(self, rng: np.random.Generator) -> Arrays:
        return self._case.arrays(rng)

    def launch(self, arrays: Arrays | None = None) -> Launch:
        return self._case.launch(arrays)

    def verify(self, arrays: Arrays) -> bool:
        return self._case.verify(arrays)

    def columns(self, time_us: float) -> dict[str, float]:
        return self._case.columns(time_us)

    def check(self, device: Device, seed: int = 0) -> bool:
        try:
            with host.kept_warnings() as warned:
                arrays, launch = self._case.run(device, seed)
        except KernelError:
            # Many kernels fail a check and work all the same. A wrong result must not hide behind that.
            if not device.on_card:
                self._compare_unchecked(device, seed)
            raise
        is_verified = self.verify(arrays)
        if is_verified and not warned:
            return True
        try:
            with host.kept_warnings() as warned_unchanged:
                _, unchanged = self._unchanged().run(device, seed)
        except DoesNotFit:
            warned_unchanged = warned
        else:
            is_verified = is_verified or _require_same(launch, unchanged)
        for message in warned_unchanged:
            warn_the_caller(KernelWarning(message))
        _require_no_new_warning(warned, warned_unchanged)
        return is_verified

    def _compare_unchecked(self, device: Device, seed: int) -> None:
        try:
            cases = self._case, self._unchanged()
            launches = [case.launch(case.arrays(np.random.default_rng(seed))) for case in cases]
            for launch in launches:
                device.run(dataclasses.replace(launch, checked=False))
        except (DoesNotFit, KernelError):
            return
        _require_same(*launches)


def _require_no_new_warning(warned: list[str], warned_unchanged: list[str]) -> None:
    """Shipped code has shown on a card that it gets away with its own warnings. A changed plan has not."""
    known = set(map(_place_and_kind, warned_unchanged))
    for message in warned:
        if _place_and_kind(message) not in known:
            raise KernelError(f"a warning that the unchanged operator does not give: {message}")


def _place_and_kind(warning: str) -> tuple[str, str]:
    """Addresses and sizes follow the plan, and a changed file may be a copy in another folder."""
    place, _, what = warning.partition(": ")
    return PurePath(place).name, re.sub(r"-?\d+", "", what)


def _require_same(launch: Launch, unchanged: Launch) -> bool:
    """False if the two have no array to compare."""
    pairs = [
        (at, ours, theirs)
        for at in set(launch.outputs) & set(unchanged.outputs)
        if isinstance(ours := launch.arguments[at], np.ndarray)
        and isinstance(theirs := unchanged.arguments[at], np.ndarray)
        and ours.shape == theirs.shape  # scratch arrays may follow the plan
    ]
    for at, ours, theirs in pairs:
        checking.require_close(f"argument {at + 1}", ours, theirs, reference="the unchanged operator")
    return bool(pairs)
