"""Finding where a file defines named constants: `constexpr`, `const`, `#define` and enumerators."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from mhclab.cxx.expressions import LONGEST_EXPRESSION_TOKENS, number_type
from mhclab.cxx.lexer import Token, closing, lex, lex_directive

Form = Literal["constexpr", "const", "define", "enumerator"]
_CONDITIONS = {"if", "ifdef", "ifndef", "elif", "else", "endif"}
_NOT_NAMED = {"=", "if", "for", "while", "switch"}
_LONGEST_HEAD_TOKENS = 400


@dataclass(frozen=True)
class Definition:
    """One place where a named constant gets its value."""

    name: str
    scope: tuple[str, ...]  # the namespaces, classes and function around it. A function's name ends in ()
    form: Form
    type: str | None  # as <cstdint> spells it; "auto" if it is the value's own; None if it is no plain number's
    path: Path
    line: int
    start: int  # the value is `read(path)[start:end]`, which is empty for an enumerator that only counts on
    end: int
    text: str  # the value as it is written
    tokens: tuple[str, ...]  # what to evaluate
    value: Any = None  # None if only a compiler can work it out

    @property
    def qualified_name(self) -> str:
        return "::".join((*self.scope, self.name)).replace("()", "")


class Scanner:
    """One file. `live_lines` are lines that the preprocessor kept: a branch of an #if with none of them is skipped."""

    def __init__(self, path: Path, text: str, live_lines: Collection[int] | None = None) -> None:
        self.path, self.text = path, text
        self.line_starts = [0, *(ending.end() for ending in re.finditer(r"\r\n?|\n", text))]
        found = lex(text, directives=True)
        found = found if live_lines is None else list(self._live(found, live_lines))
        self.directives = [lex_directive(token) for token in found if token.lastgroup == "directive"]
        self.tokens = [token for token in found if token.lastgroup != "directive"]
        self.words = [*(token[0] for token in self.tokens), ";", ";", ";"]

    def definitions(self) -> list[Definition]:
        return sorted([*self._macros(), *self._declared()], key=lambda each: each.start)

    def _line(self, token: Token) -> int:
        return bisect_right(self.line_starts, token.start())

    def _live(self, tokens: list[Token], live_lines: Collection[int]) -> Iterator[Token]:
        branch: list[Token] = []
        for token in [*tokens, None]:
            if token and not (token.lastgroup == "directive" and _is_condition(token)):
                branch.append(token)
                continue
            if any(self._line(each) in live_lines for each in branch):
                yield from branch
            branch = []

    def _definition(
        self, name: Token, value: Sequence[Token], scope: Sequence[str], form: Form, kind: str | None, implied: str = ""
    ) -> Definition:
        start, end = (value[0].start(), value[-1].end()) if value else (name.end(), name.end())
        tokens = tuple(token[0] for token in value) or tuple(implied.split())
        named = tuple(part for each in scope for part in each.split("::") if part)
        return Definition(
            name[0], named, form, kind, self.path, self._line(name), start, end, self.text[start:end], tokens
        )

    def _macros(self) -> Iterator[Definition]:
        for directive in self.directives:
            if len(directive) > 2 and directive[0][0] == "define" and not self.text.startswith("(", directive[1].end()):
                yield self._definition(directive[1], directive[2:], (), "define", "auto")

    def _declared(self) -> Iterator[Definition]:
        scopes: list[str] = []
        open_brackets = [0]  # the round ones, in each scope
        statement = resume = 0
        for position, word in enumerate(self.words):
            if word in ("(", ")"):
                open_brackets[-1] = max(open_brackets[-1] + (1 if word == "(" else -1), 0)
            elif word == "{":
                head = self.words[max(statement, position - _LONGEST_HEAD_TOKENS) : position]
                scopes.append(scope_name(head))
                open_brackets.append(0)
                if "enum" in head and "(" not in head:
                    yield from self._enumerators(position + 1, scopes, number_type(head) or "auto")
            elif word == "}" and scopes:
                scopes.pop()
                open_brackets.pop()
            elif word in ("const", "constexpr") and position >= resume and not open_brackets[-1]:
                first = resume = position
                while first > statement and self.words[first - 1].isidentifier():
                    first -= 1
                while self.words[resume].isidentifier() or self.words[resume] == "::":
                    resume += 1
                if self.words[first - 1] not in ("<", ",", ")", "*", "&") or self.words[first] == "static":
                    yield from self._variables(self.words[first : resume - 1], resume - 1, scopes)
            if word in ("{", "}", ";") and not open_brackets[-1]:
                statement = position + 1

    def _value_end(self, start: int, enumerator: bool = False) -> int | None:
        """The , ; or } after a value. A comma among template arguments is not followed by a new declarator."""
        depth = 0
        for position in range(start, min(start + LONGEST_EXPRESSION_TOKENS, len(self.tokens))):
            word = self.words[position]
            next_follows = self.words[position + 2] in ("=", "{", "(", "[")
            if not depth and (word in (";", "}") or (word == "," and (next_follows or enumerator))):
                return position
            depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        return None

    def _variables(self, specifiers: list[str], name: int, scopes: list[str]) -> Iterator[Definition]:
        kind = "auto" if "auto" in specifiers else number_type(specifiers)
        form: Form = "constexpr" if "constexpr" in specifiers else "const"
        while len(specifiers) > 1 and self.words[name].isidentifier() and self.words[name - 1] != "::":
            opener, end = self.words[name + 1], self._value_end(name + 1)
            is_function = opener == "(" and end is not None and "{" in self.words[name:end]
            if end is None or is_function:
                return
            in_brackets = kind and opener in ("{", "(") and self.words[end - 1] in ("}", ")")
            value = self.tokens[name + 2 : end - (opener != "=")]
            if value and (opener == "=" or in_brackets):
                # `constexpr int f(int x);` declares a function, so round brackets count only if they evaluate.
                yield self._definition(self.tokens[name], value, scopes, "const" if opener == "(" else form, kind)
            if self.words[end] != ",":
                return
            name = end + 1

    def _enumerators(self, name: int, scopes: list[str], kind: str) -> Iterator[Definition]:
        implied = "0"
        while self.words[name].isidentifier() and (end := self._value_end(name, enumerator=True)):
            value = self.tokens[name + 2 : end] if self.words[name + 1] == "=" else []
            yield self._definition(self.tokens[name], value, scopes, "enumerator", kind, implied)
            if self.words[end] != ",":
                return
            implied, name = f"{self.words[name]} + 1", end + 1


def _is_condition(directive: Token) -> bool:
    return any(token[0] in _CONDITIONS for token in lex_directive(directive)[:1])


def scope_name(head: list[str]) -> str:
    """The name of what a brace opens, from the tokens before it. It is empty for a plain block."""
    try:
        while "<" in head and "(" not in head[: head.index("<")] and "operator" not in head:
            head = head[: head.index("<")] + head[closing(head, head.index("<")) + 1 :]
    except ValueError:
        return ""
    for position, word in enumerate(head):
        if word == "namespace":
            return "".join(head[position + 1 :])
        if word in ("struct", "class", "union", "enum"):
            before_bases = head[position : head.index(":", position) if ":" in head[position:] else None]
            names = [each for each in before_bases if each not in ("struct", "class", "union", "enum", "final")]
            return names[-1] if names and names[-1].isidentifier() else ""
        if word in _NOT_NAMED:
            return ""
        if head[position + 1 : position + 2] == ["("] and word.isidentifier() and not word.startswith("__"):
            first = position
            while first > 1 and head[first - 1] == "::":
                first -= 2
            return "".join(head[first : position + 1]) + "()"
    return ""
