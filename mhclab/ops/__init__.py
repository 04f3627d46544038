"""The operators. Each NAME_op.py here holds the function NAME, and the OPERATOR that sweeps and profiles use."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from mhclab import arguments
from mhclab.ops.operator import Case, Operator

__all__ = ["Case", "Operator", "get", "names"]


@cache
def names() -> tuple[str, ...]:
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return tuple(sorted({name.removesuffix("_op") for name in modules if name.endswith("_op")}))


def get(op: str | Operator) -> Operator:
    if isinstance(op, Operator):
        return op
    name = op if isinstance(op, str) else getattr(op, "name", None) or getattr(op, "__name__", op)
    return import_module(f"{__name__}.{arguments.choice('op', name, names())}_op").OPERATOR


def __getattr__(name: str) -> Any:
    if name not in names():
        raise AttributeError(f"mhclab.ops has no {name!r}: {arguments.suggestion(name, names())}")
    function = getattr(import_module(f"{__name__}.{name}_op"), name, None)
    if function is None:
        raise AttributeError(f"{name} computes nothing, and is only timed: use mhclab.sweep({name!r}, ...)")
    globals()[name] = function
    return function


def __dir__() -> list[str]:
    return sorted({*__all__, *names()})
