"""Telling a file's device code from the host code beside it, which needs CANN and is not built."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from mhclab.custom.dialect import TokenEdit, is_launch
from mhclab.cxx import closing, edited, lex, spelled, split

_DEVICE_MARKS = {"__global__", "__aicore__", "__host_aicore__"}
_OTHER_PROCESSORS = {"__aicpu__", "__simd_vf__", "__simt_vf__", "__simd_callee__", "__simt_callee__"}
_HOST_NAME = re.compile(r"acl[A-Z]|aclrt|aclnn|ACL_")
_HOST_NAMESPACES = {"at", "c10", "torch", "py", "pybind11", "ge", "gert", "op", "platform_ascendc", "matmul_tiling"}
_API_NAMESPACES = {"AscendC", "std", "matmul", "Ops"}
_TYPE_KEYWORDS = {"struct", "class", "union", "enum"}
_BEFORE_MARK_BRACKETS = {"alignas", "decltype", "noexcept", "sizeof"}
_MACRO_NAME = re.compile(r"[A-Z][A-Z\d]*_[A-Z\d_]+")


@dataclass(frozen=True, eq=False)
class Declaration:
    """One statement outside functions and classes."""

    first: int  # the number of its first token
    tokens: Sequence[str]

    @cached_property
    def head(self) -> list[str]:
        """Without template parameters and attributes, and with only the opening one of other brackets."""
        head: list[str] = []
        position, has_angles = 0, True
        while position < len(self.tokens):
            token, before = self.tokens[position], head[-1] if head else ""
            if token in ("(", "[", "{"):
                position = closing(self.tokens, position)
            elif token == "<" and has_angles and before.isidentifier() and before != "operator":
                try:
                    position = closing(self.tokens, position)
                except ValueError:  # a comparison, so the rest is an expression
                    has_angles = False
            is_mark = token == "(" and (before.startswith("__") or before in _BEFORE_MARK_BRACKETS)
            if (token, before) == ("<", "template") or (is_mark and before != "__mix__"):
                head.pop()
            elif not is_mark:
                head.append(token)
            position += 1
        return head

    @property
    def is_function(self) -> bool:
        first = next((token for token in self.head if token in ("(", "=", "{", ":", "operator")), "")
        return first in ("(", "operator")

    @property
    def is_macro(self) -> bool:
        return self.head[1:2] == ["("] and bool(_MACRO_NAME.fullmatch(self.head[0]))

    @cached_property
    def specialised(self) -> str:
        """The template of which it is a specialisation, if it is one."""
        end = next((at for at, token in enumerate(self.head) if token in ("(", "=", "{", ":", ";")), 0)
        end -= self.head[end - 1] == "final"
        return self.head[end - 2] if self.tokens[0] == "template" and end > 1 and self.head[end - 1] == "<" else ""

    @cached_property
    def names(self) -> set[str]:
        """What it declares, and perhaps a little more. A member that is defined outside its class goes with it."""
        head = self.head
        if "enum" in head or "operator" in head:
            return self.uses - {"const", "enum", "class", "operator", "return"}
        if self.specialised:
            return {self.specialised}
        pairs = list(zip(head, [*head[1:], ";"], strict=True))
        if self.is_function:
            opening = head.index("(")
            after_name = self.tokens[self.tokens.index("(") + 1 :][:2]
            if after_name[0] in ("*", "&"):  # a pointer to a function
                return self.uses
            is_member = opening > 1 and head[opening - 2] in ("::", "~")
            return {token for token, after in pairs[:opening] if after in (("::", "<", "(") if is_member else ("(",))}
        names = {after for token, after in pairs if token in _TYPE_KEYWORDS}
        assigned = False
        for token, after in pairs:
            if not assigned and after in ("=", ",", ";", "[", "{", "(", "::"):
                names.add(token)
            assigned = token == "=" or (assigned and token != ",")
        return names

    @cached_property
    def uses(self) -> set[str]:
        """The names in it, and those that the compiler looks up for a loop over a range or a structured binding."""
        pairs = set(zip(["", *self.tokens], self.tokens, strict=False))
        names = {token for before, token in pairs if before != "." and token.isidentifier()}
        if "for" in names:
            names |= {"begin", "end"}
        if pairs & {("auto", "["), ("&", "["), ("&&", "[")}:
            names |= {"get", "tuple_size", "tuple_element"}
        return names

    @cached_property
    def launches(self) -> bool:
        return any(is_launch(self.tokens, at) for at, token in enumerate(self.tokens) if token == "<")


class Outline:
    """A preprocessed file, cut into declarations. Raises ValueError if its brackets do not pair up."""

    def __init__(self, text: str) -> None:
        self.text = text
        found = lex(text)
        self.tokens, self._spans = [token[0] for token in found], [token.span() for token in found]
        self.namespaces: set[str] = set()
        self.declarations = list(self._cut())
        self._by_name: dict[str, list[Declaration]] = {}
        for declaration in self.declarations:
            for name in declaration.names:
                self._by_name.setdefault(name, []).append(declaration)
        self.host_code = self._host_code()

    def _cut(self) -> Iterator[Declaration]:
        tokens = [*self.tokens, ""]
        first = position = 0
        while position < len(self.tokens):
            token = tokens[position]
            head = tokens[first:position] if token == "{" else []
            if token == "}" or (token == "{" and ("namespace" in head[:2] or head[:1] + head[2:] == ["extern"])):
                self.namespaces.update(head)
                first = position + 1
            elif token in ("(", "[", "{", ";"):
                opening, position = position, position if token == ";" else closing(tokens, position)
                following = tokens[position + 1]
                if token == "(":  # a macro that mhclab does not know may stand without a semicolon
                    ends = opening == first + 1 and _MACRO_NAME.fullmatch(tokens[first]) and following not in ("{", ";")
                else:  # in a constructor, braces that are followed by a comma or more braces initialise a member
                    is_body = token == "{" and following not in (",", "{", ";")
                    ends = token == ";" or (is_body and Declaration(first, tokens[first : position + 1]).is_function)
                if ends:
                    yield Declaration(first, tokens[first : position + 1])
                    first = position + 1
            position += 1

    def _host_code(self) -> set[Declaration]:
        """What launches kernels or names the host's libraries, and then what calls that."""
        unmarked = [each for each in self.declarations if not each.uses & _DEVICE_MARKS]
        spaces = _HOST_NAMESPACES - self.namespaces - set(self._by_name_of_types())

        def names_the_host(each: Declaration) -> bool:
            if any(_HOST_NAME.match(name) and name not in self._by_name for name in each.uses):
                return not (each.is_function and "constexpr" in each.head)
            pairs = zip(each.tokens, each.tokens[1:], strict=False) if each.uses & spaces else ()
            return any(token in spaces and after == "::" for token, after in pairs)

        found = {each for each in unmarked if each.launches or (names_the_host(each) and not self._is_trait(each))}
        functions = [each for each in unmarked if each.is_function and "constexpr" not in each.head]
        more = found
        while more:
            gone = {name for each in more for name in each.names if found.issuperset(self.named(name))}
            more = {each for each in functions if each not in found and each.uses & gone}
            found = found | more
        return found

    def _by_name_of_types(self) -> Iterator[str]:
        return (name for each in self.declarations if each.head[0] in _TYPE_KEYWORDS for name in each.head[1:2])

    @staticmethod
    def _is_trait(declaration: Declaration) -> bool:
        """Without such a specialisation, device code would get the primary template and no error."""
        return bool(declaration.specialised) and not declaration.is_function

    def named(self, name: str) -> list[Declaration]:
        return self._by_name.get(name, [])

    def reached(self, names: Iterable[str], roots: Iterable[Declaration] = ()) -> set[Declaration]:
        """The roots, the declarations of these names, and all that they use in turn."""
        found = set(roots)
        seen: set[str] = set()
        wanted = set(names).union(*(root.uses for root in found))
        while wanted:
            seen.add(name := wanted.pop())
            for declaration in self.named(name):
                if declaration not in found and declaration not in self.host_code:
                    found.add(declaration)
                    wanted |= declaration.uses - seen
        return found

    def device_code(self, also: Iterable[str] = (), provided: Collection[str] = ()) -> list[Declaration]:
        """What is marked for the device, with all that it needs. `provided` are the names of mhclab's library."""
        kept = self.reached(also, (each for each in self.declarations if self._is_root(each, provided)))
        return [each for each in self.declarations if each in kept]

    def host_twins(self, declarations: Iterable[Declaration]) -> set[Declaration]:
        """The unmarked functions that are also defined for the device. The vendor's compiler tells the two apart."""

        def form(each: Declaration) -> tuple[frozenset[str], int]:
            opening = each.tokens.index("(")
            return frozenset(each.names), len(list(split(each.tokens[opening + 1 : closing(each.tokens, opening)])))

        functions = [each for each in declarations if each.is_function and "operator" not in each.head]
        marked = {form(each) for each in functions if each.uses & _DEVICE_MARKS}
        unmarked = (each for each in functions if not each.uses & _DEVICE_MARKS and "constexpr" not in each.head)
        return {each for each in unmarked if form(each) in marked}

    def _is_root(self, declaration: Declaration, provided: Collection[str]) -> bool:
        if declaration.tokens[:2] == ["using", "namespace"]:
            space = next(token for token in declaration.tokens[2:] if token != "::")
            if space in ("Reg", "MicroAPI") and not {"RegTensor", "MaskReg"}.isdisjoint(self.tokens):
                return True
            is_alias = any(each.tokens[0] == "namespace" for each in self.named(space))
            return is_alias or space in self.namespaces or space in provided or space in _API_NAMESPACES
        if declaration.uses & _DEVICE_MARKS:
            return not set(declaration.head) & _OTHER_PROCESSORS
        if declaration in self.host_code:
            return False
        if self._is_trait(declaration):  # of one of the API's templates, which use it without the kernel naming it
            return all(each.specialised for each in self.named(declaration.specialised)) and (
                "std" not in declaration.head
            )
        return declaration.tokens[0] == "static_assert" or (declaration.is_macro and declaration.tokens[0] in provided)

    def text_of(self, kept: Iterable[Declaration], edits: Callable[[Declaration], Iterable[TokenEdit]]) -> str:
        """The text with these declarations edited and the others blanked out, so that every line keeps its number."""
        changes, kept = [], set(kept)
        for each in self.declarations:
            position = 0
            for first, last, new in sorted(edits(each)) if each in kept else [(0, len(each.tokens), "")]:
                if first >= position:  # and not inside the one before
                    start, end, position = (
                        self._spans[each.first + first][0],
                        self._spans[each.first + last - 1][1],
                        last,
                    )
                    _, newline, rest = self.text[start:end].partition("\n")
                    changes.append((start, end, f" {new} {newline}" + re.sub(r"(?m)^(?!#).+", "", rest)))
        return edited(self.text, changes)

    def place(self, declaration: Declaration, position: int) -> tuple[str, int]:
        """The file (as C++ text) and line of one of its tokens, by the preprocessor's markers."""
        offset = self._spans[declaration.first + position][0]
        *_, marker = re.finditer(r'(?m)^# (\d+) "(.*)"', self.text[:offset])
        return marker[2], int(marker[1]) + self.text.count("\n", marker.end(), offset) - 1

    def launched_instances(self, kernel: str) -> list[tuple[str, ...]]:
        """The template arguments with which the file's own host code launches a kernel."""
        found: dict[tuple[str, ...], None] = {}
        for tokens in (each.tokens for each in self.declarations if each in self.host_code):
            for position in range(len(tokens) - 2 if tokens[0] != "template" else 0):
                if tokens[position : position + 2] == [kernel, "<"] and tokens[position + 2] != "<":
                    given = _inlined(tokens[position + 2 : closing(tokens, position + 1)], tokens[:position])
                    if "{" not in given:  # which only the function around it can work out
                        found[tuple(map(spelled, split(given)))] = None
        return list(found)


def _inlined(expression: Sequence[str], before: Sequence[str]) -> list[str]:
    """With the constants and aliases of the function around it replaced by what they stand for."""
    result: list[str] = []
    for token in expression:
        assignments = (at for at in range(len(before) - 2) if before[at] == token and before[at + 1] == "=")
        at = max((at for at in assignments if before[at + 2] != "="), default=0)
        if not (at and token.isidentifier() and ";" in before[at:]):
            result.append(token)
            continue
        value = _inlined(next(split(before[at + 2 : before.index(";", at)])), before[:at])
        result += value if len(value) == 1 or before[at - 1] == "using" else ["(", *value, ")"]
    return result
