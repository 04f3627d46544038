"""An operator project, loaded from its folder, as an operator like any other."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mhclab import arguments, chips, devices
from mhclab.custom.calls import TIMEOUT_SECONDS
from mhclab.custom.projects import calling, project, small_inputs
from mhclab.custom.projects.case import ProjectCase
from mhclab.custom.projects.constants import tied_names, values_to_try
from mhclab.custom.projects.rule import ProjectRule, rule_of
from mhclab.custom.projects.targets import target_of
from mhclab.custom.source import Defines, define_list
from mhclab.errors import warn_the_caller
from mhclab.operators.operator import Force, Operator, Values
from mhclab.rules import Constants, ConstantsSpec, Decision

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]


class ProjectOperator(Operator):
    rule: ProjectRule

    @property
    def folder(self) -> Path:
        return self.rule.project.folder

    @property
    def address(self) -> str:
        """How a command names it: its folder, and its type if the project has several operators."""
        project = self.rule.project
        return f"{self.folder}:{project.definition.type}" if project.has_other_operators else str(self.folder)

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of `load_operator` that it was given and that its address cannot carry, as plain values."""
        request = self.rule.project.request
        given = {
            "root": request.root and str(request.root),
            "includes": list(map(str, request.includes)),
            "defines": list(request.defines),
            "auto_sync": request.auto_sync,
            "tie": list(self.rule.tied),
        }
        return {name: value for name, value in given.items() if value not in (None, [])}

    def for_chip(self, chip: chips.ChipSpec) -> "ProjectOperator":
        """The same operator as it is built for a chip: with that architecture's kernel, tiling and constants."""
        rule = self.rule.for_chip(chip)
        return self if rule is self.rule else _operator(rule)

    def __call__(
        self,
        /,
        *inputs: Any,
        device: devices.DeviceSpec = None,
        chip: chips.ChipSpec = None,
        constants: ConstantsSpec = None,
        check: bool = True,
        timeout: float | None = TIMEOUT_SECONDS,
        **attributes: Any,
    ) -> Any:
        """Run it on arrays: the inputs in the order of its definition, None for an absent one, and attributes by name.

        Returns the output, or a tuple of several.
        """
        chosen = devices.get(
            device, chip if chip is not None or devices.names_a_chip(device) else self.rule.default_chip
        )
        rule = self.rule.for_chip(chosen.chip)
        return calling.call(rule, inputs, attributes, chosen, constants, check=check, timeout=timeout)

    def tied(self, *names: str) -> "ProjectOperator":
        """The same operator, in which every bare number with the value of one of these constants follows it."""
        tied = tied_names([*self.rule.tied, *names], self.rule.project)
        return _operator(rule_of(self.rule.project, tied, self.rule.default_chip))

    def rewritten(self, constants: ConstantsSpec) -> dict[Path, tuple[str, str]]:
        """The old and the new text of each file that these constants change. Nothing is written.

        Another architecture keeps its values. Where it cannot, there is a warning.
        """
        resolved, sites = self.rule.resolve(constants), self.rule.sites
        if changed := [name for name, can_guard in sites.shared(resolved.changes).items() if not can_guard]:
            warn_the_caller(UserWarning(f"{', '.join(changed)} also changes the code for {sites.sharing.others}"))
        return dict(resolved.edited_files() or {})

    def constant_effects(
        self, shapes: Any, chip: chips.ChipSpec = None, names: Iterable[str] | None = None
    ) -> "pd.DataFrame":
        """For each constant that may be tuned, on how many shapes another value changes the plan or the kernel."""
        from mhclab.custom.projects.effects import constant_effects

        rule = self.rule.for_chip(chip)
        return constant_effects(rule, self._rows(shapes), rule.default_chip, names)

    def idle_constants(self, shapes: "pd.DataFrame", names: Sequence[str], chip: chips.Chip) -> list[str]:
        effects = self.constant_effects(shapes, chip, names)
        return list(effects.name[~effects.matters])

    def made_up_shapes(
        self, shapes: Any, count: int, rng: np.random.Generator, chip: chips.ChipSpec = None
    ) -> "pd.DataFrame":
        """Shapes near these that the tiling accepts, with sizes that are not round."""
        from mhclab.custom.projects.nearby_shapes import made_up_shapes

        rule = self.rule.for_chip(chip)
        return made_up_shapes(rule, self._rows(shapes), count, rng, rule.default_chip)

    def boundary_shapes(
        self, shapes: Any, constants: ConstantsSpec, count: int, chip: chips.ChipSpec = None
    ) -> "pd.DataFrame":
        """Shapes near these on either side of each boundary that these constants move, before and after the move."""
        from mhclab.custom.projects.nearby_shapes import boundary_shapes

        rule = self.rule.for_chip(chip)
        return boundary_shapes(rule, self._rows(shapes), rule.resolve(constants), count, rule.default_chip)

    def other_kinds(self, shapes: Any, chip: chips.ChipSpec = None) -> "pd.DataFrame":
        """These shapes in each dtype of the first input, and with and without each optional input."""
        from mhclab.custom.projects.nearby_shapes import other_kinds

        rule = self.rule.for_chip(chip)
        return other_kinds(rule, self._rows(shapes) if len(shapes) else [], rule.default_chip)

    def _rows(self, shapes: Any) -> list[dict[str, Any]]:
        from mhclab.sweeps.inputs import shape_arguments, shape_table

        return shape_arguments(shape_table(shapes, self), self)

    def __repr__(self) -> str:
        definition = self.rule.project.definition
        inputs = [port.name + "[]" * port.is_list + "=None" * port.optional for port in definition.inputs]
        attributes = [
            each.name + ("" if each.default is None else f"={each.default!r}") for each in definition.attributes
        ]
        outputs = ", ".join(port.name + "[]" * port.is_list for port in definition.outputs)
        return f"<operator {self.name}({', '.join([*inputs, *attributes])}) → {outputs}, from {self.folder}>"


def _each_alone(constants: Constants, chip: chips.Chip) -> Iterator[Values]:
    return ({each.name: values_to_try(each, chip)} for each in constants if each.kind == "policy")


def _under_other_constants(decision: Decision) -> Iterator[Force]:
    for group in _each_alone(decision.constants, decision.chip):
        for name, values in group.items() if small_inputs.NAME not in group else ():
            yield from (
                {"variant": f"{name} = {value}", name: value} for value in values if value != decision.fields[name]
            )


def _shared(rule: ProjectRule) -> dict[str, str]:
    reason = f"the code for {rule.sites.sharing.others} reads it too, and a patch cannot part them. `vary` can name it"
    return {
        name: reason for name, can_guard in rule.sites.shared(dict.fromkeys(rule.minor_fields)).items() if not can_guard
    }


def _operator(rule: ProjectRule) -> ProjectOperator:
    operator = ProjectOperator(
        rule,
        partial(ProjectCase, rule),
        candidates=_under_other_constants,
        values=_each_alone,
        checkout=rule.project.root,
        shared=partial(_shared, rule),
        exceptions=[name for name in [small_inputs.NAME] if name in rule.constants],
    )
    if rule is type(rule.constants).owner or not hasattr(rule.constants, "find_effects"):
        type(rule.constants).find_effects = staticmethod(operator.constant_effects)
    return operator


def load_operator(
    folder: PathLike,
    *,
    chip: chips.ChipSpec = None,
    name: str | None = None,
    root: PathLike | None = None,
    includes: PathLike | Sequence[PathLike] = (),
    defines: Defines = None,
    auto_sync: bool | None = None,
    tie: str | Iterable[str] | Mapping[str, Any] = (),
) -> ProjectOperator:
    """Load an operator project in CANN's layout: a folder with op_host/ and op_kernel/. It is only read.

    Args:
        chip: the one that it is for when a call names none. By default an A2, or a 950PR if it has no kernel for A2.
        name: which operator, if the project defines several.
        root: where to look for headers and sources outside the folder. By default, its git repository.
        includes: more folders with headers, such as a library that the project's build would download.
        defines: macros for the host code and the kernel.
        auto_sync: whether the kernel is built with --cce-auto-sync=on. By default, as its build files say.
        tie: constants whose value also stands in the project as a bare number, which is then to follow them.
    """
    path = Path(folder).expanduser().resolve()
    path = path.parent if path.name in ("op_host", "op_kernel") else path
    if not (path / "op_host").is_dir():
        what = "has no op_host folder" if path.is_dir() else "is not a folder"
        raise FileNotFoundError(f"{path} {what}: an operator project is a folder with op_host/ and op_kernel/")
    folders = [
        _folder("includes", each) for each in ([includes] if isinstance(includes, str | os.PathLike) else includes)
    ]
    auto_sync = None if auto_sync is None else arguments.flag("auto_sync", auto_sync)
    top = _folder("root", root) if root else None
    chosen = None if chip is None else chips.chip(chip)
    request = project.Request(path, name, top, tuple(folders), define_list(defines), auto_sync)
    loaded = project.load(request, target_of(chosen) if chosen else None)
    return _operator(rule_of(loaded, tied_names(tie, loaded), chosen))


def _folder(argument: str, given: PathLike) -> Path:
    if not (path := Path(given).expanduser().resolve()).is_dir():
        raise FileNotFoundError(f"{argument} names {path}, which is not a folder")
    return path
