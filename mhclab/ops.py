"""The built-in operators as functions on arrays, and the operator that a name stands for."""

import os
import runpy
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mhclab import arguments
from mhclab.chips import ChipSpec
from mhclab.operators import RULES
from mhclab.operators.operator import Operator
from mhclab.rules.rule import Rule, named

__all__ = ["get", "names"]


def names() -> tuple[str, ...]:
    return tuple(sorted(RULES))


def get(op: Any, chip: ChipSpec = None) -> Operator:
    """An operator, from itself, a built-in one's name, rule or function, FILE.py:NAME, or a project's FOLDER[:NAME].

    A project is built for `chip`.
    """
    if isinstance(op, Operator):
        return op.for_chip(chip)
    op = os.fspath(op) if isinstance(op, os.PathLike) else op
    name = op if isinstance(op, str) else getattr(op, "name", None) or getattr(op, "__name__", op)
    if isinstance(name, str) and _is_file(name):
        return _defined_in(name).for_chip(chip)
    if is_project_address(op):
        folder, chosen = project_address(op)
        return import_module("mhclab").load_operator(folder, name=chosen, chip=chip)
    return import_module(f"mhclab.operators.{arguments.choice('op', name, names())}.operator").OPERATOR


def is_project_address(op: Any) -> bool:
    address = os.fspath(op) if isinstance(op, os.PathLike) else op
    return isinstance(address, str) and not _is_file(address) and _is_folder(address)


def rule_of(given: Any, chip: ChipSpec = None) -> Rule:
    """The rule of anything that `get` takes; or a rule itself, or a part of a built-in one as RULE.PART."""
    if isinstance(given, str) and not (_is_file(given) or _is_folder(given)):
        return named(given.replace("-", "_"))
    return given.for_chip(chip) if isinstance(given, Rule) else get(given, chip).rule


def project_address(address: str) -> tuple[Path, str | None]:
    """A project's folder, and the NAME of FOLDER:NAME, which picks one of its operators."""
    folder, _, name = address.rpartition(":")
    if folder and name.isidentifier() and not Path(address).expanduser().is_dir():
        return Path(folder).expanduser(), name
    return Path(address).expanduser(), None


def _is_file(name: str) -> bool:
    return name.endswith(".py") or ".py:" in name


def _is_folder(name: str) -> bool:
    """A built-in name wins over a folder of that name, which can be written ./NAME."""
    return name not in RULES and (os.sep in name or project_address(name)[0].is_dir())


def _defined_in(address: str) -> Operator:
    """Run the file, which may import its neighbours. NAME can be left out where it defines one operator."""
    file, _, name = (address + ":" * address.endswith(".py")).rpartition(":")
    path = Path(file).expanduser().resolve(strict=True)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    defined = {key: value for key, value in runpy.run_path(str(path)).items() if isinstance(value, Operator)}
    if not defined:
        raise ValueError(f"{file} defines no operator: mark a function with @mhclab.custom.operator")
    if not name and len(defined) > 1:
        raise ValueError(f"{file} defines {', '.join(defined)}: name one, as in {file}:{next(iter(defined))}")
    return defined[arguments.choice(f"the operator in {file}", name or min(defined), defined)]


def __getattr__(name: str) -> Any:
    if name not in names():
        raise AttributeError(f"mhclab.ops has no {name!r}: {arguments.suggestion(name, names())}")
    if not find_spec(module := f"mhclab.operators.{name}.function"):
        raise AttributeError(f"{name} computes nothing, and is only timed: use mhclab.sweep({name!r}, ...)")
    function = globals()[name] = getattr(import_module(module), name)
    return function


def __dir__() -> list[str]:
    return sorted({*__all__, *names()})
