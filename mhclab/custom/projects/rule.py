"""A project's tiling as a rule, and its decisions."""

from collections import namedtuple
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from mhclab import arguments, chips
from mhclab.chips import Chip
from mhclab.custom.projects import axes, combinations, explaining
from mhclab.custom.projects.constants import Sites
from mhclab.custom.projects.deciding import Answer, Array, Question
from mhclab.custom.projects.guessing import guessed_shapes
from mhclab.custom.projects.host_process import probing
from mhclab.custom.projects.parameters import Argument, arguments_of, is_array, shape_text
from mhclab.custom.projects.project import Project
from mhclab.custom.projects.targets import A2, Target, target_of
from mhclab.custom.projects.variants import Variant
from mhclab.errors import DoesNotFit, KernelError
from mhclab.formatting import format_bytes
from mhclab.rules import Constants, Decision, Explanation, Hazard, Rule, Step
from mhclab.rules.flips import Flip, first_change
from mhclab.rules.rule import Forced

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIELDS = ("tiling_key", "blocks", "workspace_bytes")
MOST_VALUES_IN_A_CELL = 4096
MOST_FIELDS_SHOWN = 40
MOST_AXES_EXPLAINED = 8
LARGEST_SIZE = 2**31 - 1
_RULES: dict[tuple[str, tuple[str, ...], Chip | None], "ProjectRule"] = {}


class Plan(tuple[Any, ...]):
    """The values of a rule's fields, with the whole answer that they come from."""

    answer: Answer
    variant: Variant


class ProjectDecision(Decision):
    rule: "ProjectRule"
    tiling_key: int
    blocks: int
    workspace_bytes: int

    @cached_property
    def shape(self) -> dict[str, Any]:
        """The inputs, the attributes, and whichever other arguments were given."""
        own = self.rule.project.definition.own_names
        pairs = zip(self.rule.arguments, self.codes, strict=True)
        return {name: code for name, code in pairs if code is not None or name in own}

    @cached_property
    def tiling(self) -> dict[str, Any]:
        """The fields of the tiling struct."""
        return self.plan.variant.tiling_fields(self.plan.answer.reply)

    @cached_property
    def tiling_fields(self) -> dict[str, Any]:
        """As `tiling`, with the fields of nested structs under names such as `matmul.baseM`."""
        return explaining.flattened(self.tiling)

    @property
    def tiling_bytes(self) -> bytes:
        return self.plan.answer.reply.data

    @cached_property
    def outputs(self) -> dict[str, Any]:
        """Each output's shape and dtype, or a list of them."""
        pairs = zip(self.rule.project.definition.outputs, self.plan.answer.outputs, strict=True)
        return {port.name: [each[:2] for each in entry] if port.is_list else entry[0][:2] for port, entry in pairs}

    def value_of(self, field: str) -> Any:
        """One of the rule's fields, or of the tiling struct's."""
        return self.fields[field] if field in self.fields else self.tiling_fields.get(field)

    def require_field(self, field: str) -> None:
        known = [*self.fields, *self.tiling_fields]
        arguments.refuse_unknown(f"{self.rule.name} has no field", [field], known)

    def for_shape(self, shape: Mapping[str, Any], constants: Constants | None = None) -> "ProjectDecision | None":
        """The decision for another shape on the same chip, or None if that is rejected."""
        constants = self.constants if constants is None else constants
        try:
            with probing():
                return self.rule(**shape, chip=self.chip, constants=constants, force=self.forced)
        except (ValueError, KernelError):
            return None

    @cached_property
    def axes(self) -> dict[str, axes.Axis]:
        """The sizes that can be changed, by names such as `x[1]`."""

        def accepts(shape: Mapping[str, Any]) -> bool:
            other = self.for_shape(shape)
            return other is not None and other.plan.answer.inferred == self.plan.answer.inferred

        return {axis.name: axis for axis in axes.axes_of(self.rule.project.definition, self.shape, accepts)}

    def resized(self, sizes: Mapping[str, int]) -> dict[str, Any]:
        """This shape with other sizes on some of its `axes`."""
        arguments.refuse_unknown("this shape has no axis", sizes, self.axes)
        return axes.resized(self.shape, {self.axes[name]: int(size) for name, size in sizes.items()})

    def flips(self, field: str | None = None) -> list[Flip]:
        """For each axis, the nearest sizes below and above that change a field (by default, the key)."""
        self.require_field(field := field or "tiling_key")
        return [flip for name in self.axes for flip in self._flips_along(name, field)]

    def unit_of(self, name: str) -> int:
        """The step between the sizes that the tiling accepts on an axis, if it is a power of two. Otherwise 1."""
        size = self.axes[name].size
        for unit in (2**power for power in range(11) if size % 2**power == 0):
            if any(other > 0 and self.for_shape(self.resized({name: other})) for other in (size + unit, size - unit)):
                return unit
        return 1

    def _flips_along(self, name: str, field: str) -> Iterator[Flip]:
        size, unit = self.axes[name].size, self.unit_of(name)

        def outcome(count: int) -> Any:
            other = self.for_shape(self.resized({name: count * unit}))
            return "rejected" if other is None else other.value_of(field)

        for end in (1, min(LARGEST_SIZE, self.rule.flip_reach * max(size, 1)) // unit):
            if size and (count := first_change(outcome, size // unit, end)) is not None:
                yield Flip(name, count * unit, outcome(count))

    def map(
        self, x: str | None = None, y: str | None = None, field: str = "tiling_key", ax: "Axes | None" = None
    ) -> "Axes":
        """Plot a field over two of the `axes`: by default the last two that are longer than 1."""
        from mhclab.custom.projects.maps import plane_of

        plane = plane_of(self, x, y, field)
        plane.mark(ax := plane.draw(ax))
        return ax

    def explain(self, full: bool = False) -> Explanation:
        """The comparisons that decided it, the tiling fields, and the nearest sizes with another key.

        `full` adds the comparisons that changed nothing, and shortens no list.
        """
        steps = list(
            explaining.comparison_steps(self.plan.variant, self.plan.answer, self.chip, self.rule.minor_fields, full)
        )
        fields = list(self.tiling_fields.items())
        steps.append(Step("section", "tiling"))
        for name, value in fields if full else fields[:MOST_FIELDS_SHOWN]:
            steps.append(Step("derived", f"{name} = {value if full else _shortened(value)}"))
        if not full and len(fields) > MOST_FIELDS_SHOWN:
            steps.append(Step("derived", f"and {len(fields) - MOST_FIELDS_SHOWN} more fields, in .tiling"))
        names = list(self.axes)[: None if full else MOST_AXES_EXPLAINED]
        flips = [flip for name in names for flip in self._flips_along(name, "tiling_key")]
        steps.append(Step("section", "nearest sizes with another key"))
        for flip in flips:
            steps.append(Step("conclusion", str(flip) if flip.becomes == "rejected" else f"key {flip}"))
        steps += [Step("conclusion", "none found")] * (not flips)
        return Explanation(self.headline, f"{self.chip.name}, {self.constants.label}", steps, self.hazards)

    def source(self) -> Any:
        raise TypeError(f"{self.rule.name} is C++: explain(full=True) gives the lines of its comparisons")

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "tiling": self.tiling}


def _shortened(value: Any) -> str:
    return (
        f"[{', '.join(map(str, value[:8]))}, … {len(value)} in all]"
        if isinstance(value, list) and len(value) > 10
        else str(value)
    )


class ProjectRule(Rule):
    """Its fields are the key, the blocks, the workspace, and the constants that may be tuned, which can be forced."""

    decision_type = ProjectDecision
    flip_reach = 2**14
    default_chip: Chip

    def __init__(self, project: Project, tied: Sequence[str]) -> None:
        self.project, self.tied, self.name = project, tuple(tied), project.name
        self.default_chip = chips.chip(project.target.architecture.example_chip)
        self._of_target: dict[Target, ProjectRule] = {project.target: self}
        self.sites = Sites(project, tied)
        self.parameters = arguments_of(project.definition)
        names = [each.name for each in self.parameters]
        self.constants = self.sites.constants(
            self.name,
            {*names, *FIELDS, *dir(ProjectDecision), "plan", "codes", "inputs", "fields", "chip", "constants"},
        )
        type(self.constants).owner = self
        self.minor_fields = tuple(each.name for each in self.constants if each.kind == "policy")
        self.forcible = [Argument(name, self._checked_constant) for name in self.minor_fields]
        self.shape_type = namedtuple("Shape", names, rename=True)  # type: ignore[misc]
        self.plan_type = SimpleNamespace(_fields=(*FIELDS, *self.minor_fields))  # type: ignore[assignment]
        self._variant = lru_cache(256)(self._make_variant)
        super().__init__()

    def for_chip(self, chip: chips.ChipSpec) -> "ProjectRule":
        """The rule of that chip's architecture, which is loaded when it is first asked for."""
        if chip is None or (chosen := chips.chip(chip)) == self.default_chip:
            return self
        rule = self._for_architecture_of(chosen)
        return rule_of(rule.project, rule.tied, chosen)

    def _for_architecture_of(self, chip: Chip) -> "ProjectRule":
        if (target := target_of(chip)) not in self._of_target:
            project = self.project.for_target(target)
            self._of_target[target] = rule_of(project, tuple(name for name in self.tied if name in project.constants))
        return self if target == self.project.target else self._of_target[target]

    @cached_property
    def example(self) -> Mapping[str, Any]:  # type: ignore[override]
        """A shape that the tiling accepts, if a plain guess finds one."""
        for shape in guessed_shapes(self.project.definition):
            with probing(), suppress(ValueError):
                if self(**shape).plan.answer.inferred:
                    return shape
        return {}

    def _checked_constant(self, name: str, value: Any) -> Any:
        return self.constants.declared[name].checked(value)

    def _make_variant(self, changes: tuple[tuple[str, Any], ...]) -> Variant:
        return Variant(self.project, self.sites.edits(dict(changes)))

    def variant(self, constants: Constants) -> Variant:
        return self._variant(tuple(constants.changes.items()))

    def __call__(self, /, *positional: Any, **given: Any) -> Any:
        """Decide for one shape. An input is a shape such as "512x8192" or (512, 8192), or an array."""
        chip = self.default_chip if (named := given.pop("chip", None)) is None else chips.chip(named)
        if (rule := self._for_architecture_of(chip)) is not self:
            return rule(*positional, chip=chip, **given)
        for name, value in zip(self.arguments, positional, strict=False):
            if name in given:
                raise TypeError(f"{self.name} was given {name} twice")
            given[name] = value
        for name in [name for name, value in given.items() if type(value) is not str and is_array(value)]:
            if name in self.project.definition.input_names:
                given |= self._described(name, given[name])
        for name in self.project.definition.input_names - given.keys():
            if isinstance(values := given.get(f"{name}_values"), list | tuple | np.ndarray):
                given[name] = np.shape(values)
        constants, force = given.pop("constants", None), given.pop("force", None)
        return self.decided(self.encoded(given), chip, self.resolve(constants), self.forced(force))

    def table(self, shapes: Any, chip: chips.ChipSpec = None, constants: Any = None, force: Any = None) -> Any:
        chosen = self.default_chip if chip is None else chips.chip(chip)
        return Rule.table(self._for_architecture_of(chosen), shapes, chosen, constants, force)

    def encoded(self, given: dict[str, Any]) -> Any:
        return self._encoded((), given)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return rule_of, (self.project, self.tied, self.default_chip)

    def _described(self, name: str, value: Any) -> dict[str, Any]:
        tensors = value if isinstance(value, list | tuple) else [value]
        found = {name: shape_text([tuple(each.shape) for each in tensors]), f"{name}_dtype": tensors[0].dtype}
        port = next(port for port in self.project.definition.inputs if port.name == name)
        if port.value_dependent and not port.is_list and 0 < np.prod(value.shape) <= MOST_VALUES_IN_A_CELL:
            found[f"{name}_values"] = value.tolist()
        return found

    def decide(
        self, codes: Any, chip: Chip, constants: Constants, forced: Forced, values: Mapping[str, Array] = {}
    ) -> Plan:
        target = self.project.target
        if chip.arch not in (target.architecture.number, 0) and (target != A2 or self.project.has_code_for_other_chips):
            raise DoesNotFit(f"this is {self.name}'s code for {target.name}, which {chip.name} does not run")
        constants = constants.replace(**forced.given) if forced.given else constants
        variant = self.variant(constants)
        question = Question(
            self.project.definition, variant.host, dict(zip(self.arguments, codes, strict=True)), values
        )
        answer = Answer(question, variant.host, chip, self.project.host_failures)
        reply = answer.reply
        plan = Plan((reply.key, reply.blocks, reply.workspace_bytes, *map(vars(constants).get, self.minor_fields)))
        plan.answer, plan.variant = answer, variant
        return plan

    def headline(self, decision: Decision) -> str:
        blocks = f"{decision.blocks} block{'s' * (decision.blocks != 1)}"
        return f"key {decision.tiling_key}, {blocks}, workspace {format_bytes(decision.workspace_bytes)}"

    def hazards(self, decision: Decision) -> Iterator[Hazard]:
        question = decision.plan.answer.question
        if not question.combination.is_listed:
            yield Hazard("no_kernel", combinations.in_words(question.definition, question.combination))


def rule_of(project: Project, tied: tuple[str, ...], chip: Chip | None = None) -> ProjectRule:
    """One for each project in a process, however often it is loaded or unpickled, so that its builds are shared.

    `chip` is the one that it decides for when it is told none.
    """
    if (project.digest, tied, None) not in _RULES:
        _RULES[project.digest, tied, None] = ProjectRule(project, tied)
    usual = _RULES[project.digest, tied, None]
    if chip is None or chip == usual.default_chip:
        return usual
    if (project.digest, tied, chip) not in _RULES:
        _RULES[project.digest, tied, chip] = other = object.__new__(ProjectRule)
        vars(other).update(vars(usual), default_chip=chip)
    return _RULES[project.digest, tied, chip]
