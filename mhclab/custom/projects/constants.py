"""A project's named constants: which of them may be tuned, where they stand, and the edits that set them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from mhclab import arguments, cxx
from mhclab.chips import Chip
from mhclab.custom.projects import sharing, small_inputs
from mhclab.custom.projects.definition import snake_case
from mhclab.custom.projects.project import Project
from mhclab.rules import Constant, Constants, limit, policy

if TYPE_CHECKING:
    import pandas as pd

    from mhclab.chips import ChipSpec

_NOT_A_CHOICE = re.compile(
    r"(^|_)(index|idx|id|pos|position|key|keys|mode|type|dtype|flag|sync|event|rank|attr|axis|offset|shift|mask|bits?|eps|epsilon"
    r"|format|layout|align|aligned|alignment|priority|version|sizeof|workspace|zero|one|two|three|four|five|six|seven|eight|nine|ten)\d*($|_)"
    r"|(^|_)dims?(_(num|\d|n|[a-z]))?$|^dim_?\d|^(num|const|digit|number)_?\d+$|^(input|output)_\w+(?<!_num)$"
    r"|^(one_)?(ub_)?(block|blk)_(size|bytes?)$|^bytes?_(per_)?block$|^(align|byte)_?\d+$"
    r"|(^|_)vl_(fp|b)\d+$|^size_of_\d+bit$|(float|fp|bf|half|int|b)\d*_(size|bytes?)$|^(size|bytes?)_(of_)?(float|fp|bf|half|int|b)\d*$"
)
_FACTORS = (1 / 8, 1 / 4, 1 / 2, 2, 4, 8)


class Literal(NamedTuple):
    """A bare number that is tied to a constant."""

    path: Path
    line: int
    start: int
    end: int


class ProjectConstants(Constants):
    """Besides what every set of constants does, it can say which of them matter on some shapes."""

    owner: ClassVar[Any]  # the rule
    find_effects: ClassVar[Callable[..., "pd.DataFrame"]]

    def effects(self, shapes: Any, chip: "ChipSpec" = None) -> "pd.DataFrame":
        """See `ProjectOperator.constant_effects`."""
        return type(self).find_effects(shapes, chip)

    def edited_files(self) -> dict[Path, tuple[str, str]]:
        """The old and the new text of each file that these values change. Nothing is written."""
        rule = type(self).owner
        files, edits = rule.project.files, rule.sites.patch(self.changes)
        return {path: (files[path].text, cxx.edited(files[path].text, each)) for path, each in edits.items()}

    def effect_on_other_chips(self) -> str:
        sites = type(self).owner.sites
        return sharing.in_words(sites.sharing, sites.shared(self.changes))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (type(self).owner, self.changes)


def _rebuilt(rule: Any, changes: Mapping[str, Any]) -> Constants:
    return rule.constants.replace(**changes)


class Sites:
    """Where a project keeps its constants. `tied` names those whose value, as a bare number, is one more site."""

    def __init__(self, project: Project, tied: Collection[str]) -> None:
        self.project, self.named = project, project.constants
        self.sharing = sharing.Sharing(project)
        self._host, self._kernel = set(project.host_files), set(project.kernel_files)
        self.literals = {name: list(self._literals(name)) for name in tied}
        values = Counter(self.named[name] for name in tied)
        if clashing := [name for name in tied if values[self.named[name]] > 1]:
            raise ValueError(f"{' and '.join(clashing)} have the same value, so a bare number cannot be tied to both")

    @cached_property
    def _in_templates(self) -> set[str]:
        """The words in the declarations of template arguments, which stand for cases."""
        declared = (re.findall(r"ASCENDC_TPL_\w+_DECL\s*\((?=([^()]*))", text) for text in self.named.texts.values())
        return {word for found in declared for word in re.findall(r"\w+", " ".join(found))}

    def _literals(self, name: str) -> Iterator[Literal]:
        value = self.named.where(name)[0].value
        definitions = defaultdict(list)
        for each in self.named.definitions:
            definitions[each.path].append(range(each.start, each.end))
        for path, text in self.named.texts.items():
            for token in cxx.lex(text) if path.is_relative_to(self.project.folder) else ():
                number = cxx.evaluate(token[0]) if token[0][0].isdigit() else None
                if number and number.value == value and not any(token.start() in span for span in definitions[path]):
                    yield Literal(path, text.count("\n", 0, token.start()) + 1, *token.span())

    def paths(self, name: str) -> set[Path]:
        if name == small_inputs.NAME:
            return self._host - self._kernel
        return {each.path for each in (*self.named.where(name), *self.literals.get(name, ()))}

    def in_kernel(self, name: str) -> bool:
        return bool(self.paths(name) & self._kernel)

    def in_host(self, name: str) -> bool:
        return bool(self.paths(name) & self._host)

    def edits(self, changes: Mapping[str, Any]) -> dict[Path, list[cxx.Edit]]:
        changes = dict(changes)
        elements = changes.pop(small_inputs.NAME, 0)
        edits = self.named.edits(changes)
        for name in changes if elements else ():
            for use in self._uses_for_small_inputs(name):
                edits.setdefault(use.path, []).append(small_inputs.edit(self.project, use, self.named[name], elements))
        for name in changes.keys() & self.literals.keys():
            for literal in self.literals[name]:
                old = self.named.texts[literal.path][literal.start : literal.end]
                suffix = re.sub(r"^(0[xX][\da-fA-F']+|[\d.']+([eE][+-]?\d+)?)", "", old)
                edits.setdefault(literal.path, []).append((literal.start, literal.end, f"{changes[name]}{suffix}"))
        return {path: sorted(each) for path, each in edits.items()}

    def shared(self, changes: Mapping[str, Any]) -> dict[str, bool]:
        """Those that another architecture reads too, and whether a patch can keep its value there.

        A value of None is one that is not known yet. With any other, the patched host code is also compiled.
        """
        found = (name for name in changes if name != small_inputs.NAME and self.sharing.is_shared(name))
        return {name: name not in self.literals and self.sharing.can_guard(name, changes[name]) for name in found}

    def patch(self, changes: Mapping[str, Any]) -> dict[Path, list[cxx.Edit]]:
        """Edits that do the same on this architecture as `edits`, and as little as can be on another."""
        guarded = [name for name, can_guard in self.shared(changes).items() if can_guard]
        edits = self.edits({name: value for name, value in changes.items() if name not in guarded})
        for name in guarded:
            elements = changes.get(small_inputs.NAME, 0) if self._uses_for_small_inputs(name) else 0
            for path, edit in self.sharing.guarded_edits(name, changes[name], elements):
                edits.setdefault(path, []).append(edit)
        return {path: sorted(set(each)) for path, each in edits.items()}

    def _uses_for_small_inputs(self, name: str) -> list[small_inputs.Use]:
        """A constant that the kernel shares has one value for all inputs."""
        return [] if self.in_kernel(name) or name in self.literals else small_inputs.uses(self.project, name)

    def constants(self, rule_name: str, taken: Collection[str]) -> ProjectConstants:
        """Those with a number for a value. One outside the operator's folder counts only if something uses it."""
        declared = {}
        for name, value in self.named.items():
            found = self.named.where(name)
            is_used = self.project.uses[found[0].name] > len(found)
            is_own = any(each.path.is_relative_to(self.project.folder) for each in found)
            if (
                not isinstance(value, str)
                and (found[0].type is not None or found[0].form == "define")
                and name not in taken
                and name not in (*dir(ProjectConstants), *ProjectConstants.__annotations__, "rule")
                and (is_used or is_own)
            ):
                declared[name] = self._declared(name, value, is_used)
        if any(each.kind == "policy" and self._uses_for_small_inputs(name) for name, each in declared.items()):
            declared[small_inputs.NAME] = small_inputs.constant()
        return type("Constants", (ProjectConstants,), {"rule": rule_name, **declared})()

    def _declared(self, name: str, value: Any, is_used: bool) -> Constant:
        found = self.named.where(name)
        is_derived = any(word in self.named for each in found for word in each.tokens)
        is_number = type(value) is not bool and value > 0 and found[0].form != "enumerator"
        spells_its_value = value <= 32 and name.endswith(f"_{value}")
        is_in_tiling = not all(re.search(r"infer_?shape|_def\.cpp", each.path.name) for each in found)
        is_choice = (
            found[0].name not in self._in_templates
            and is_used
            and is_number
            and is_in_tiling
            and not (is_derived or spells_its_value or _is_code(found[0].name))
        )
        sides = " and ".join(
            side for side, here in (("host", self.in_host(name)), ("kernel", self.in_kernel(name))) if here
        )
        lines = ", ".join(f"{each.path.name}:{each.line}" for each in (*found, *self.literals.get(name, ())))
        site = "; ".join(dict.fromkeys(f"{self.relative(each.path)}: {each.qualified_name}" for each in found))
        value = int(value) if type(value) is bool else value
        least = 0 if value >= 0 else -(2**63)
        most = 2**64 - 1 if type(value) is int else float("inf")
        declare = policy if is_choice or name in self.literals else limit
        return declare(value, "", f"{sides}: {lines}" + ("" if is_used else ", unused"), site, least=least, most=most)

    def relative(self, path: Path) -> str:
        root = self.project.root
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def _is_code(name: str) -> bool:
    """Whether a constant's name says that it is a position, a code or a fact, and so nobody's guess."""
    return bool(_NOT_A_CHOICE.search(snake_case(name).removeprefix("k_")))


def values_to_try(constant: Constant, chip: Chip) -> list[Any]:
    """In order of size, with the constant's own: halvings and doublings, or for a count of cores the chip's."""
    value, name = constant.value, snake_case(constant.name)
    if constant.values:
        return sorted({value, *constant.values})
    if isinstance(value, float):
        return sorted({value, *(value * factor for factor in _FACTORS)})
    if (
        re.search(r"buf(fer)?s?_?(num|cnt|count)|num_?buf|double_?buf|ping_?pong|depth|stages?($|_)", name)
        and value <= 8
    ):
        return sorted({value, 1, 2, 3, 4})
    others: Sequence[float] = [value * factor for factor in _FACTORS]
    if (
        re.search(r"cores?($|_|num|cnt)|block_?dim|aiv", name)
        and not re.search("per_?core|core_?(elem|data|size|len)", name)
        and value <= 128
    ):
        others = [value / 2, value * 2, *(chip.vector_cores * sixths // 6 for sixths in range(1, 7))]
        others = [count for count in others if count <= max(chip.vector_cores, value)]
    return sorted({value, *(int(each) for each in others if each >= 1)})


def tied_names(tie: Any, project: Project) -> tuple[str, ...]:
    names = [tie] if isinstance(tie, str) else list(tie or ())
    arguments.refuse_unknown(f"{project.definition.type} has no constant", names, list(project.constants))
    return tuple(sorted(set(names)))
