"""Compile errors for copies along a data path that the architecture lacks.

A tensor's position is a value, so the compiler cannot check it. It is read here from the tensor's declaration, its
queue or its allocator. Each such copy gets a call of a function that does not exist, so the linker tells whether a
kernel needs it. Where the source does not state one position, the runtime refuses the copy instead.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from mhclab.chips.architectures import ASCEND_950, ATLAS_A2, Architecture
from mhclab.custom.declarations import Declaration, Outline
from mhclab.custom.diagnostics import quoted
from mhclab.custom.dialect import TokenEdit
from mhclab.custom.source import unescaped
from mhclab.cxx import closing, split


class LackingPath(NamedTuple):
    calls: Collection[str]
    targets: Collection[str]
    source: str | None
    what: str  # completes "CHIP has no ..."


_COPIES = ("DataCopy", "DataCopyPad")
_LACKING = {
    ASCEND_950: (
        LackingPath(("LoadData", *_COPIES), ("L0A", "L0B"), "GM", "path from global memory to L0A or L0B"),
        LackingPath(_COPIES, ("GM",), "L1", "path from L1 to global memory"),
        LackingPath(("Fill", "InitConstValue"), ("L0A", "L0B"), None, "Fill of L0A or L0B"),
        LackingPath(("LoadDataWithTranspose",), ("L0A",), None, "LoadDataWithTranspose into L0A"),
    ),
    ATLAS_A2: (
        LackingPath(("Fixpipe", *_COPIES), ("UB",), "L0C", "path from L0C to UB"),
        LackingPath(_COPIES, ("UB",), "L1", "path from L1 to UB"),
    ),
}
_POSITIONS = {"A1": "L1", "B1": "L1", "A2": "L0A", "B2": "L0B", "CO1": "L0C"}
_POSITIONS |= dict.fromkeys(("VECIN", "VECOUT", "VECCALC"), "UB")
_MEMORIES = {
    "TPosition": _POSITIONS,
    "QuePosition": _POSITIONS,
    "Hardware": {memory: memory for memory in _POSITIONS.values()},
}
_OWNERS = ("TQue", "TBuf", "LocalMemAllocator")
_TAKEN_FROM_OWNER = re.compile(r"(?:this - > )?(\w+) \. (?:template )?(?:AllocTensor|DeQue|Get|GetWithOffset|Alloc) <")
_SYMBOL = "mhclab_lacking_path_"
_UNKNOWN = ""


class LackingPaths:
    """`edits` mark the copies that the architecture lacks."""

    def __init__(self, outline: Outline, kept: Sequence[Declaration], architecture: Architecture) -> None:
        self.edits: dict[Declaration, list[TokenEdit]] = defaultdict(list)
        self._messages: list[str] = []
        if all(each.uses.isdisjoint(("A1", "B1", "A2", "B2", "CO1", "L1", "L0A", "L0B", "L0C")) for each in kept):
            return
        paths = _LACKING[architecture]
        calls = {call for path in paths for call in path.calls if not outline.named(call)}
        memories = _Memories(kept)
        for each in (each for each in kept if calls & each.uses):
            for at, opening, target, source in _calls_in(each.tokens, calls):
                for path in (path for path in paths if each.tokens[at] in path.calls):
                    if memories.of(target, each) in path.targets and path.source in (None, memories.of(source, each)):
                        comma, symbol = opening + 1 + len(target), f"{_SYMBOL}{len(self._messages)}"
                        self.edits[each] += [(opening, opening + 1, f"(({symbol}(),"), (comma, comma + 1, "),")]
                        file, line = outline.place(each, at)
                        what = f"{each.tokens[at]}: {architecture.name} has no {path.what}"
                        self._messages.append(quoted(unescaped(file), str(line), what))

    def __bool__(self) -> bool:
        return bool(self._messages)

    @property
    def prelude(self) -> list[str]:
        return [f'extern "C" void {_SYMBOL}{number}();' for number in range(len(self._messages))]

    def needed_by(self, error: str) -> list[str]:
        """The messages for the copies that the linker names in this error."""
        return [self._messages[number] for number in sorted(set(map(int, re.findall(rf"{_SYMBOL}(\d+)", error))))]


class _Memories:
    """The memory of a tensor's name, if all that declares or assigns that name agrees on one."""

    def __init__(self, kept: Sequence[Declaration]) -> None:
        self._kept = kept
        self._found: dict[tuple[str, Declaration], str] = {}

    def of(self, argument: Sequence[str], within: Declaration) -> str:
        """For an argument such as `name` or `this->name[offset]`."""
        argument = argument[3:] if list(argument[:3]) == ["this", "-", ">"] else argument
        is_indexed = list(argument[1:2]) == ["["] and closing(argument, 1) == len(argument) - 1
        return self._named(argument[0], within) if len(argument) == 1 or is_indexed else _UNKNOWN

    def _named(self, name: str, within: Declaration) -> str:
        if (name, within) not in self._found:
            self._found[name, within] = _UNKNOWN  # while it is worked out, for a name that is defined by itself
            # A name that is not declared here is a member, which any other function may set.
            others = (each for each in self._kept if name in each.tokens and not _is_local(name, each))
            scope = [within] if _is_local(name, within) else others
            found = {memory for each in scope for memory in self._given_to(name, each)}
            self._found[name, within] = found.pop() if len(found) == 1 else _UNKNOWN
        return self._found[name, within]

    def _given_to(self, name: str, within: Declaration) -> Iterator[str]:
        tokens = within.tokens
        for at in (at for at, token in enumerate(tokens[:-1]) if token == name):
            declared, after = _declared_type(tokens, at), tokens[at + 1]
            if declared[:1] == ["GlobalTensor"]:
                yield "GM"
            elif declared and declared[0] in _OWNERS:
                yield _first_memory(declared[2:])
            elif after == "=":
                rest = list(takewhile(";".__ne__, tokens[at + 2 :]))
                yield self._of_value(next(split(rest), []), within)
            elif declared[:1] == ["LocalTensor"] and after in ("(", "{"):
                yield _first_memory(tokens[at + 2 : at + 8])
            elif after in ("(", "{"):
                yield _UNKNOWN  # perhaps a constructor sets it
            elif _is_declared_at(tokens, at) and not (declared[:1] == ["LocalTensor"] and _ends_statement(tokens, at)):
                yield _UNKNOWN  # a parameter, or a variable of another type

    def _of_value(self, value: Sequence[str], within: Declaration) -> str:
        if taken := _TAKEN_FROM_OWNER.match(" ".join(value)):
            return self._named(taken[1], within)
        value = value[2:] if list(value[:2]) == ["AscendC", "::"] else value
        if list(value[:2]) == ["LocalTensor", "<"]:
            return _first_memory(value[closing(value, 1) + 2 :])
        return self.of(value, within)


def _calls_in(tokens: Sequence[str], calls: Collection[str]) -> Iterator[tuple[int, int, Sequence[str], Sequence[str]]]:
    """For each call: the places of its name and of its bracket, and its first two arguments."""
    for at, token in enumerate(tokens[:-1]):
        is_foreign = tokens[at - 1] in (".", ">") or (tokens[at - 1] == "::" and tokens[at - 2] != "AscendC")
        if token in calls and not is_foreign:
            with suppress(ValueError):  # a comparison, or too few arguments
                opening = closing(tokens, at + 1) + 1 if tokens[at + 1] == "<" else at + 1
                if tokens[opening] == "(":
                    target, source, *_ = split(tokens[opening + 1 : closing(tokens, opening)])
                    yield at, opening, target, source


def _first_memory(arguments: Sequence[str]) -> str:
    """The memory that the first of these arguments names, as in `TPosition::A1, 0`."""
    found = re.match(r"(?:AscendC :: )?(\w+) :: (\w+) [,>]", " ".join(arguments[:6]))
    return _MEMORIES.get(found[1], {}).get(found[2], _UNKNOWN) if found else _UNKNOWN


def _statement_start(tokens: Sequence[str], at: int) -> int:
    """Of the statement around a token; inside round or square brackets, of what they hold."""
    depth = 0
    while at and (depth or tokens[at - 1] not in (";", "{", "}", "(", "[")):
        at -= 1
        depth += (tokens[at] in (")", "]")) - (tokens[at] in ("(", "["))
    return at


def _ends_statement(tokens: Sequence[str], at: int) -> bool:
    """False for a parameter."""
    return tokens[at + 1] in (";", ",") and tokens[_statement_start(tokens, at) - 1] != "("


def _declared_type(tokens: Sequence[str], at: int) -> list[str]:
    """The type, such as `TQue<...>`, if the token is a name that is declared with one that has template arguments."""
    start = _statement_start(tokens, at)
    parts = list(split(tokens[start : at + 1]))
    # In `TBuf<> a, b` the type is that of the first name. Each parameter has its own.
    head = list(parts[0] if len(parts[-1]) == 1 and tokens[start - 1] != "(" else parts[-1])
    while head[1:] and (head[0] in ("const", "AscendC", "::", "public", "protected", "private", ":")):
        del head[0]
    with suppress(ValueError):
        if head[1:2] == ["<"]:
            end = closing(head, 1) + 1
            if len(parts[-1]) == 1 or [token for token in head[end:] if token != "&"] == [tokens[at]]:
                return head[:end] if head[end : end + 1] != ["("] else []
    return []


def _is_local(name: str, declaration: Declaration) -> bool:
    places = (at for at, token in enumerate(declaration.tokens) if token == name)
    return declaration.is_function and any(_is_declared_at(declaration.tokens, at) for at in places)


def _is_declared_at(tokens: Sequence[str], at: int) -> bool:
    before = tokens[at - 1]
    if before == "." or (tokens[at - 2], before) == ("-", ">"):
        return False
    follows_type = before in (">", "&", "&&", "*") or (before.isidentifier() and before not in ("return", "else", "do"))
    return follows_type or bool(_declared_type(tokens, at))
