"""Users' kernels as operators, which every verb takes."""

import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mhclab.chips import Chip
from mhclab.custom.calls import Call
from mhclab.custom.diagnostics import explained
from mhclab.custom.functions import Function, Kernels
from mhclab.custom.stand_ins import Input, Output, StandIn
from mhclab.devices import Device, host
from mhclab.devices.launch import Launch
from mhclab.errors import KernelError
from mhclab.operators import checking
from mhclab.operators.case import Arrays, Case
from mhclab.operators.operator import Operator
from mhclab.rules import Constant, ConstantsSpec, Rule
from mhclab.rules.function_rule import FunctionRule


class CustomCase(Case):
    def __init__(
        self,
        function: Callable[..., Call],
        rule: Rule,
        shape: Mapping[str, Any],
        forced: Mapping[str, Any],
        chip: Chip,
        constants: ConstantsSpec,
    ) -> None:
        decision = rule(**shape, chip=chip, constants=constants, force=forced)
        self.shape, self.chip = {name: decision.shape.get(name) for name in rule.arguments}, chip
        self.plan = {name: decision.fields[name] for name in rule.plan_fields}
        context = {"chip": chip} if "chip" in inspect.signature(function).parameters else {}
        self.call = function(**self.shape, **self.plan, **context)
        if not isinstance(self.call, Call):
            raise TypeError(f"{rule.name} must return kernel[blocks].bind(...), not {self.call!r}")
        self.call = self.call.for_chip(chip)
        self.plan.setdefault("blocks", self.call.blocks)
        self.values = dict(zip(self.call.names, self.call.arguments, strict=True))
        self.data_bytes = sum(each.nbytes for each in self.call.arguments if isinstance(each, StandIn | np.ndarray))
        self.reference = [each for each in self.call.arguments if isinstance(each, StandIn)]

    def arrays(self, rng: np.random.Generator) -> Arrays:
        return {name: value.make(rng) for name, value in self.values.items() if isinstance(value, StandIn)}

    def launch(self, arrays: Arrays | None = None) -> Launch:
        seeds = itertools.count()

        def made(name: str, value: Any) -> Any:
            if isinstance(value, StandIn):
                return value.placeholder(next(seeds)) if arrays is None else arrays[name]
            return value.copy() if isinstance(value, np.ndarray) else value

        values = tuple(map(made, self.values, self.values.values()))
        outputs = tuple(at for at, value in enumerate(self.call.arguments) if isinstance(value, Output | np.ndarray))
        return Launch(self.call.kernel, self.call.blocks, values, outputs, self.chip, data_on_demand=True)

    def run(self, device: Device, seed: int = 0) -> tuple[Arrays, Launch]:
        try:
            if device.on_card:  # a card has no checker
                host.compute(self.launch(self.arrays(np.random.default_rng(seed))))
            return super().run(device, seed)
        except KernelError as error:
            raise explained(error, self.call.names) from None

    def verify(self, arrays: Arrays) -> bool:
        inputs = [arrays[name] for name, value in self.values.items() if isinstance(value, Input)]
        verified = False
        for name, output in self.values.items():
            if isinstance(output, Output) and output.expected:
                verified = checking.require_close(name, arrays[name], output.expected(*inputs), output.tolerance)
        return verified

    def columns(self, time_us: float) -> dict[str, float]:
        return {"data_bytes": self.data_bytes, "gbps": self.data_bytes / time_us / 1000}


def _kernels_named_by(value: Any, seen: set[int]) -> Iterator[Function]:
    """The kernels that a value is or holds. A function holds its variables, and those of the helpers beside it."""
    if id(value) in seen:
        return
    seen.add(id(value))
    held: list[Any] = []
    if isinstance(value, Function):
        yield value
    elif isinstance(value, Kernels):
        yield from (value[name] for name in value)
    elif isinstance(value, dict | list | tuple):
        held = [each for each in (value.values() if isinstance(value, dict) else value) if _is_kernel(each)]
    elif inspect.isfunction(value):
        with suppress(ValueError):  # one of its variables has no value yet
            variables = inspect.getclosurevars(value)
            held = [*variables.nonlocals.values(), *variables.globals.values()]
        held = [each for each in held if not inspect.isfunction(each) or each.__globals__ is value.__globals__]
    for each in held:
        yield from _kernels_named_by(each, seen)


def _is_kernel(value: Any) -> bool:
    return isinstance(value, Function | Kernels)


def _chip_of_kernels(function: Callable[..., Call]) -> Chip | None:
    """The chip that the function's kernels were compiled for, if they name one and no other."""
    named = [kernel.chip for kernel in _kernels_named_by(inspect.unwrap(function), set()) if kernel.chip]
    return named[0] if named and all(chip == named[0] for chip in named) else None


def operator(
    function: Callable[..., Call] | None = None,
    *,
    rule: Rule | Callable[..., Mapping[str, Any]] | None = None,
    constants: Mapping[str, Constant] = {},
    example: Mapping[str, Any] = {},
    **more: Any,
) -> Any:
    """Make an operator of a function that returns `kernel[blocks].bind(...)`. Use it as a decorator.

    Its ordinary parameters are the columns of a table of shapes. Its keyword-only ones are the plan, which
    `variants=` forces. One that is called `chip` gets the device's chip. If its kernels were compiled for a
    chip, that is the one that a device or a rule gets when no other is named.

    Args:
        rule: a function that returns the plan as a dict. It takes, by name, whichever it needs of the shape's
            arguments, `chip`, and the constants as `c`. Without one, the plan's defaults are the constants.
        constants: each declared with `policy`, `fitted`, `limit` or `hardware_fact` from `mhclab.rules`.
        example: a typical shape, where the explorer opens and around which a re-fit draws its shapes.
        more: `candidates`, `ranges` and the other attributes of `Operator`.
    """
    if function is None:
        return partial(operator, rule=rule, constants=constants, example=example, **more)
    if not isinstance(rule, Rule):
        rule = FunctionRule(function, rule, constants, example)
        rule.default_chip = _chip_of_kernels(function)
    elif constants or example:
        raise TypeError(f"{rule.name} is a Rule, which brings its own constants and example")
    if "candidates" in more and not callable(candidates := more["candidates"]):
        more["candidates"] = lambda decision: candidates
    file = Path(getattr(inspect.unwrap(function), "__globals__", {}).get("__file__", "notebook"))
    more.setdefault("checkout", file.resolve().parent)
    return Operator(rule, partial(CustomCase, function, rule), **more)
