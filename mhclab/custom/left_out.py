"""The parts of AscendC that mhclab leaves out. Code that uses one is cut, and is an error only if a kernel needs it.

A block of statements that uses one becomes a call of a function that does not exist, so the linker tells whether a
kernel needs it. Any other declaration that uses one is dropped, and its own name then counts as left out.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from mhclab.custom.declarations import Declaration, Outline
from mhclab.custom.diagnostics import quoted
from mhclab.custom.dialect import TokenEdit
from mhclab.custom.source import View, unescaped
from mhclab.cxx import closing


@dataclass(frozen=True)
class Part:
    title: str
    names: str  # a pattern for one token
    scopes: str = ""  # the same, for one that stands before `::`
    header: str = ""  # if there is one, `names` count only in a file that includes a header of this folder


PARTS = (
    Part("SIMT, the 950's programming by threads", r"__simt_(vf|callee)__|threadIdx|asc_syncthreads", "Simt"),
    Part("HCCL, the communication between cards", r"Hccl|GetHcclContext|HcclHandle|Mc2(Init|Cc)Tiling"),
    Part(
        "opbase's atvoss templates",
        r"(Elementwise|Broadcast|Reduce|DAG)Sch(16B|WithScalar)?|Elemwise\w+OP|Bind|Placeholder|MemOptCfg|ReduceOpTmpl"
        r"|(EleBase|BroadcastBase|BroadcastOneDim|ReduceOp)TilingData\w*",
        header="atvoss",
    ),
    Part("the tensor API", r"Make(Tensor|MemPtr|Copy|Mmad|FrameLayout)|(Copy|Mmad)Atom", "Te", header="tensor_api"),
)
_SYMBOL = "mhclab_left_out_"
_BEFORE_BLOCK = {")", "]", ";", "}", ":", "else", "do", "const", "noexcept", "override", "__VEC_SCOPE__"}
_BEFORE_BLOCK |= {"ASCEND_IS_AIC", "ASCEND_IS_AIV", "ASCEND_IS_NOT_AIC", "ASCEND_IS_NOT_AIV"}


@dataclass(frozen=True)
class _Use:
    declaration: Declaration
    at: int
    what: str  # completes "NAME ..."


class LeftOut:
    """`dropped` are the declarations to leave away, and `cuts` the edits to the others."""

    def __init__(self, view: View, kept: Sequence[Declaration], names: Collection[str], kernels: Collection[str]):
        self._outline = outline = view.outline
        self._names, self._scopes = _left_out_among(view, names)
        self._uses: list[_Use] = []
        self.dropped: set[Declaration] = set()
        self.cuts: dict[Declaration, list[TokenEdit]] = {}
        if not (self._names or self._scopes):
            return
        while self._drop_more(kept):
            pass
        self._reached = outline.reached(kernels)
        for each in kept:
            uses = list(self._uses_in(each))
            if each in self.dropped:
                self._uses += [use for use in uses[:1] if not _directive_around(each.tokens, use.at)]
            elif uses:
                self.cuts[each] = [self._cut(use) for use in uses]

    def __bool__(self) -> bool:
        return bool(self.dropped or self.cuts)

    def _uses_in(self, declaration: Declaration) -> Iterator[_Use]:
        tokens = declaration.tokens
        if declaration.uses.isdisjoint(self._names) and declaration.uses.isdisjoint(self._scopes):
            return
        for at, token in enumerate(tokens):
            if token in self._names and tokens[at - 1] not in (".", "->"):
                yield _Use(declaration, at, self._names[token])
            elif token in self._scopes and (tokens[at + 1] == "::" or _directive_around(tokens, at)):
                yield _Use(declaration, at, self._scopes[token])

    def _drop_more(self, kept: Sequence[Declaration]) -> bool:
        """Drop those that use a name outside their statements, and say whether there were any."""
        found = {}
        for each in set(kept) - self.dropped:
            outside = (use for use in self._uses_in(each) if not _statements_around(each.tokens, use.at))
            if use := next(outside, None):
                found[each] = use
        self.dropped.update(found)
        for each, use in found.items():
            for name in _own_names(each):
                others = (other for other in self._outline.named(name) if other in kept and other not in self.dropped)
                if not each.is_function or each.specialised or not any(others):
                    self._names.setdefault(name, re.sub("^is part of", "uses", use.what))
        return bool(found)

    def _cut(self, use: _Use) -> TokenEdit:
        tokens = use.declaration.tokens
        if directive := _directive_around(tokens, use.at):
            return *directive, ""
        first, last = _statements_around(tokens, use.at) or (0, 0)
        self._uses.append(use)
        return first, last, f"{_SYMBOL}{len(self._uses) - 1}();"

    @property
    def prelude(self) -> list[str]:
        return [f'extern "C" [[noreturn]] void {_SYMBOL}{number}();' for number in range(len(self._uses))]

    def needed_by(self, error: str) -> str:
        """The message for the use that a failed build needed, if the linker names one."""
        numbers = sorted(map(int, re.findall(rf"{_SYMBOL}(\d+)", error)))
        return self._message(self._uses[numbers[0]]) if numbers else ""

    def first_reached(self) -> str:
        """The message for the first declaration that was dropped and that a kernel may need, if there is one."""
        found = (use for use in self._uses if use.declaration in self.dropped and use.declaration in self._reached)
        return next(map(self._message, found), "")

    def _message(self, use: _Use) -> str:
        file, line = self._outline.place(use.declaration, use.at)
        what = f"{use.declaration.tokens[use.at]} {use.what}, which mhclab does not support"
        return quoted(unescaped(file), str(line), what)


def _left_out_among(view: View, names: Collection[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Of these names, those that are left out, and the scopes that are, each with the words that say so."""
    found: tuple[dict[str, str], dict[str, str]] = {}, {}
    for part in PARTS:
        included = not part.header or re.search(rf"(?m)^#include .*\b{part.header}/", view.as_preprocessed)
        for matches, pattern in zip(found, (part.names if included else "", part.scopes), strict=True):
            for name in filter(re.compile(pattern).fullmatch, names):
                if not _is_declared(view.outline, name):
                    matches[name] = f"is part of {part.title}"
    return found


def _is_declared(outline: Outline, name: str) -> bool:
    return any(name in _own_names(each) for each in outline.named(name))


def _own_names(declaration: Declaration) -> set[str]:
    """What it declares. A member that is defined outside its class, and a directive, declare nothing."""
    head = declaration.head
    if declaration.specialised:
        return {declaration.specialised}
    if head[:2] == ["using", "namespace"] or "operator" in head:
        return set()
    if head[0] in ("struct", "class", "union") or (head[0] == "using" and "=" in head):
        return set(head[1:2])
    end = next((at for at, token in enumerate(head) if token in ("(", "=", "{", "[", ";")), 0)
    is_member = head[0] != "using" and head[end - 2] in ("::", "~")
    return set() if is_member or not end else {head[end - 1]}


def _directive_around(tokens: Sequence[str], at: int) -> tuple[int, int] | None:
    """The tokens of `using namespace ...;`, if this one is among them."""
    first = at
    while first and tokens[first - 1] not in (";", "{", "}"):
        first -= 1
    return (first, tokens.index(";", at) + 1) if list(tokens[first : first + 2]) == ["using", "namespace"] else None


def _statements_around(tokens: Sequence[str], at: int) -> tuple[int, int] | None:
    """The fewest statements around a token that can go without breaking the others. None outside a function."""
    found, in_block, position = None, False, 0
    while position < at:
        if tokens[position] == "{":
            end = closing(tokens, position)
            if end < at:
                position = end
            else:
                before = tokens[position - 1]
                in_block = before in _BEFORE_BLOCK or (before == "{" and in_block)
                if in_block and not _follows_switch(tokens, position):  # whose labels must stay
                    found = _branch_around(tokens, position + 1, at) or (position + 1, end)
        position += 1
    return found


def _follows_switch(tokens: Sequence[str], brace: int) -> bool:
    return any(token == "switch" and closing(tokens, at + 1) == brace - 1 for at, token in enumerate(tokens[:brace]))


def _branch_around(tokens: Sequence[str], position: int, at: int) -> tuple[int, int] | None:
    """In the block that starts at `position`: the one statement of a branch without braces, if the token is in one."""
    start = None
    while position <= at or start is not None:
        token = tokens[position]
        if token == "if" and "(" in tokens[position + 1 : position + 3] and position < at:
            position = closing(tokens, tokens.index("(", position))
            start = position + 1 if position < at else None
        elif token == "else" and position < at:
            start = position + 1
        elif token == ";" and position > at and start is not None:
            return start, position + 1
        elif token == ";" or (token == "{" and (position == start or tokens[position - 1] == ")")):
            start = None
        if token in ("(", "[", "{"):
            position = closing(tokens, position)
        position += 1
    return None
