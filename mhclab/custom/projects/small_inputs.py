"""An exception for small inputs, which keep the earlier values of the host's constants.

More cores or larger tiles help large inputs and slow the smallest, so that no single value would be harmless.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mhclab import cxx
from mhclab.custom.projects.project import Project
from mhclab.rules import Constant, policy

NAME = "changes_from_elements"
_CONTEXT = r"\bTilingContext\s*\*\s*(?:const\s+)?(\w+)"
FUNCTION = re.compile(r"\b(?!(?:if|for|while|switch|catch)\b)(\w+\s*::\s*)?\w+\s*\(([^;{}()]*)\)[\w\s]*\{")


class Use(NamedTuple):
    """A place where a function reads a constant, and its name for the tiling context."""

    path: Path
    start: int
    end: int
    context: str


def constant() -> Constant:
    reason = "host: while the first input is smaller, constants that only the host reads keep their values; 0 is never"
    return policy(0, "elements", reason, values=[4**power for power in range(5, 12)])


def uses(project: Project, name: str) -> list[Use]:
    """Every use of a constant. Empty if one of them cannot ask for the input's size, since all must agree."""
    inputs = project.definition.inputs  # an absent one has no shape to ask for
    return uses_with_context(project, name) if inputs and not inputs[0].optional else []


def uses_with_context(project: Project, name: str) -> list[Use]:
    """Every use of a constant in host code. Empty if one of them has no tiling context, or is fixed once."""
    definitions = project.constants.where(name)
    codes = {path: cxx.blanked(project.files[path].text) for path in project.host_files}
    members = {found for code in codes.values() for found in re.findall(_CONTEXT + r"\s*[;={]", code)}
    found = []
    for path, code in codes.items():
        mentions = list(re.finditer(rf"(?<![\w:.>])(?:\w+\s*::\s*)*{re.escape(definitions[0].name)}\b", code))
        functions = list(_functions(code, members)) if mentions else []
        for mention in mentions:
            if any(
                each.path == path
                and not code[mention.end() : each.start].strip("= \t{(")
                and mention.end() <= each.start
                for each in definitions
            ):
                continue
            context = next((context for body, context in functions if mention.start() in body), "")
            if (
                not context
                or _is_fixed_once(code, mention.start())
                or any(
                    each.path == path and each.start <= mention.start() < each.end
                    for each in project.constants.definitions
                )
            ):
                return []
            found.append(Use(path, *mention.span(), context))
    return found


def choice(use: Use, name: str, earlier: Any, elements: int) -> str:
    size = f"{use.context}->GetInputShape(0)->GetStorageShape().GetShapeSize()"
    return f"({size} < {elements} ? decltype({name})({earlier!r}) : {name})"


def edit(project: Project, use: Use, earlier: Any, elements: int) -> cxx.Edit:
    return use.start, use.end, choice(use, project.files[use.path].text[use.start : use.end], earlier, elements)


def _is_fixed_once(code: str, position: int) -> bool:
    """Whether the statement is one that would keep the first call's value, or needs its value at compile time."""
    start = max(code.rfind(mark, 0, position) for mark in ";}") + 1
    statement = re.split(r"\)[\w\s]*\{", code[start:position])[-1]  # without the head of a function or a block
    return bool(re.search(r"\b(static|thread_local|constexpr|static_assert)\b|\bcase\s+$", statement))


def _functions(code: str, members: set[str]) -> Iterator[tuple[range, str]]:
    """Each function's body, with the parameter or else the member that holds its context."""
    for head in FUNCTION.finditer(code):
        body = range(head.end(), cxx.closing(code, head.end() - 1))
        words = set(re.findall(r"\w+", code[body.start : body.stop]))
        own = re.findall(_CONTEXT, head[2]) or sorted(members & words) or (sorted(members) if head[1] else [])
        yield body, own[0] if own else ""
