"""The operators that a profile's types may stand for: the projects in some checkouts, and the built-in ones."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mhclab import cxx, ops
from mhclab.chips import Chip
from mhclab.custom.projects.checkout import code_files, operator_folder
from mhclab.custom.projects.operator import ProjectOperator, load_operator
from mhclab.custom.projects.project import simplified
from mhclab.errors import KernelError
from mhclab.operators.operator import Operator

FAILURES = (ValueError, TypeError, KernelError, OSError, MemoryError)  # what users' code and files can cause
_NOT_SHIPPED = {"experimental", "examples", "3rd", "third_party"}


class Catalogue:
    """`given` holds checkouts, projects' folders and operators. Where several define a type, the first is taken."""

    def __init__(self, given: Any, chip: Chip) -> None:
        self._chip = chip
        self.attribute_names: set[str] = set()
        self._places: dict[str, list[Path | Operator]] = defaultdict(list)
        for each in [] if given is None else given if isinstance(given, list | tuple) else [given]:
            if is_folder(each):
                self._add_checkout(Path(each).expanduser().resolve())
            else:
                op = ops.get(each)
                self.attribute_names.update(op.arguments if isinstance(op, ProjectOperator) else ())
                self._places[simplified(op.name)] += [] if op.rule.built_in else [op]

    def has(self, operator_type: str) -> bool:
        return bool(self._places.get(simplified(operator_type)))

    def load(self, operator_type: str) -> Operator:
        """The first one that loads. If none does, the first one's error is raised."""
        errors = []
        for place in self._places[simplified(operator_type)]:
            try:
                if isinstance(place, Operator):
                    return place.for_chip(self._chip)
                return load_operator(place, name=operator_type, chip=self._chip)
            except FAILURES as error:
                errors.append(error)
        raise errors[0]

    def _add_checkout(self, root: Path) -> None:
        root = root.parent if root.name in ("op_host", "op_kernel") else root
        found = []
        for path in code_files(root):
            if (folder := operator_folder(path)) and path.is_file() and b"OP_ADD" in path.read_bytes():
                text = cxx.read(path)
                found += [(name, folder) for name in re.findall(r"\bOP_ADD\s*\(\s*(\w+)", cxx.blanked(text))]
                self.attribute_names.update(re.findall(r'\bAttr\s*\(\s*"(\w+)"', text))
        if not found:
            raise ValueError(f"{root} holds no operator project: no op_host folder in it defines one with OP_ADD")
        for name, folder in sorted(dict.fromkeys(found), key=lambda pair: not _NOT_SHIPPED.isdisjoint(pair[1].parts)):
            self._places[simplified(name)].append(folder)


def is_folder(given: Any) -> bool:
    """As `ops.get` has it, a built-in name wins over a folder of that name."""
    return isinstance(given, str | os.PathLike) and given not in ops.names() and Path(given).expanduser().is_dir()


def built_in_for(launch: Mapping[str, Any]) -> Operator | None:
    """The one with the launch's type, or else the one whose sizes the profile's reader has worked out."""
    for op in map(ops.get, ops.names()):
        if simplified(op.name) == simplified(launch["type"]) and op.from_profile:
            return op
        if not op.from_profile and all(name in launch for name in op.arguments if name not in op.rule.defaults):
            return op
    return None
