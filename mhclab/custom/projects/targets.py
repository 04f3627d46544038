"""The architectures that a project is built for, and how its definition, build files and paths name each."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mhclab.chips import Chip, architectures
from mhclab.errors import DoesNotFit

_OF_THE_950 = r"arch35|v35|regbase|apt|(ascend)?(950|910_95)"
_OF_NEITHER = r"arch(20|31|3[6-9]|[4-9]\d)|kirin[x\d]*|(ascend)?310[pb]?"
_OF_A2 = r"arch[23]2|membase|(ascend)?(910b|910_93)"


class NoCodeForChip(DoesNotFit):
    """The operator's definition does not list the chip."""

    def __init__(self, operator_type: str, configs: tuple[str, ...], target: "Target") -> None:
        super().__init__(operator_type, configs, target)
        self.configs = configs

    def __str__(self) -> str:
        operator_type, configs, target = self.args
        return (
            f"{operator_type} has no kernel for {target.name}: its definition lists {', '.join(configs)}."
            f' If its code suits that chip too, add AICore().AddConfig("{target.configs[0]}")'
        )


class Target(NamedTuple):
    architecture: architectures.Architecture
    configs: tuple[str, ...]  # the names in AddConfig
    own_paths: str  # patterns for the words of a path
    other_paths: str
    suffix: str  # of a constant that a patch adds for it

    @property
    def name(self) -> str:
        return self.architecture.name

    @property
    def in_a_kernel(self) -> str:
        """What holds in device code that is compiled for it."""
        return next(each for each in self.architecture.macros if "__CCE_AICORE__" in each).replace("=", " == ")

    def owns(self, path: Path, folder: Path) -> bool:
        """Whether the path, from where it leaves the operator's folder, names this architecture."""
        return _names(self.own_paths, path, folder)

    def excludes(self, path: Path, folder: Path) -> bool:
        """Likewise, whether it names another architecture."""
        return _names(self.other_paths, path, folder) and not (self == ASCEND_950 and self.owns(path, folder))

    def is_among(self, names: Iterable[str]) -> bool:
        """`names` are those of configs or of chips."""
        return any(name.lower().startswith(self.configs) for name in names)


A2 = Target(architectures.ATLAS_A2, ("ascend910b", "ascend910_93"), _OF_A2, f"{_OF_THE_950}|{_OF_NEITHER}", "_ON_A2")
ASCEND_950 = Target(
    architectures.ASCEND_950, ("ascend950", "ascend910_95"), _OF_THE_950, f"{_OF_A2}|{_OF_NEITHER}", "_ON_950"
)
TARGETS = (A2, ASCEND_950)


def target_of(chip: Chip) -> Target:
    """A chip of any other architecture runs A2's code, with its own sizes."""
    return ASCEND_950 if chip.architecture == ASCEND_950.architecture else A2


def _names(words: str, path: Path, folder: Path) -> bool:
    return bool(re.search(rf"(?<![a-z0-9])({words})(?![a-z0-9])", os.path.relpath(path, folder).lower()))
