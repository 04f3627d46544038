"""Finding the `__global__` functions of an AscendC file, with their parameters and kernel types."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mhclab.chips.architectures import ATLAS_A2, Architecture
from mhclab.cxx import closing, spelled, split, words
from mhclab.devices.launch import Kind
from mhclab.devices.preprocessing import preprocess

KINDS: dict[str, Kind] = {
    "KERNEL_TYPE_AIV_ONLY": "vector",
    "KERNEL_TYPE_MIX_AIV_1_0": "vector",
    "KERNEL_TYPE_AIC_ONLY": "cube",
    "KERNEL_TYPE_MIX_AIC_1_0": "cube",
    "KERNEL_TYPE_MIX_AIC_1_1": "mixed",
    "KERNEL_TYPE_MIX_AIC_1_2": "mixed",
}
_QUALIFIERS = {
    "__vector__": "KERNEL_TYPE_AIV_ONLY",
    "__cube__": "KERNEL_TYPE_AIC_ONLY",
    "((aiv))": "KERNEL_TYPE_AIV_ONLY",
    "((aic))": "KERNEL_TYPE_AIC_ONLY",
    "__mix__(0,1)": "KERNEL_TYPE_MIX_AIV_1_0",
    "__mix__(1,0)": "KERNEL_TYPE_MIX_AIC_1_0",
    "__mix__(1,1)": "KERNEL_TYPE_MIX_AIC_1_1",
    "__mix__(1,2)": "KERNEL_TYPE_MIX_AIC_1_2",
}
_TYPE_WORDS = {"bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"}
_DECORATIONS = {"const", "volatile", "struct", "__gm__", "__kfc_workspace__", "__restrict__", "__restrict"}


class Parameter(NamedTuple):
    type: str  # as written, less const, __gm__ and __restrict__; GM_ADDR is "uint8_t*"
    name: str  # empty if it has none
    default: str = ""

    @property
    def pointer(self) -> bool:
        return self.type.endswith("*")


@dataclass(frozen=True)
class Signature:
    name: str
    namespace: str  # "" or, for example, "outer::inner"
    parameters: tuple[Parameter, ...]
    template: tuple[Parameter, ...]  # a type parameter has the type "typename"
    kernel_type: str | None  # the vendor's name for it, however the source marks it; None if it does not

    @property
    def kind(self) -> Kind | None:
        return KINDS.get(self.kernel_type or "")

    @property
    def qualified_name(self) -> str:
        return f"{self.namespace}::{self.name}" if self.namespace else self.name


def read(
    source: Path, defines: Sequence[str] = (), includes: Sequence[Path] = (), architecture: Architecture = ATLAS_A2
) -> list[Signature]:
    """The kernels of a file as a build sees it: with its macros, conditions and own headers resolved."""
    return parse(preprocess(source, defines, includes, architecture=architecture))


def parse(text: str | list[str]) -> list[Signature]:
    """The kernels that text or tokens define, in order. Macros are not expanded."""
    tokens = words(text) if isinstance(text, str) else text
    found: dict[str, Signature] = {}
    scopes: list[str] = []
    start = position = 0
    while position < len(tokens):
        token = tokens[position]
        if token == "{":
            head = tokens[start:position]
            if "__global__" in head and "__aicpu__" not in head:
                end = closing(tokens, position)
                if signature := _signature(head, tokens[position:end], "::".join(filter(None, scopes))):
                    found.setdefault(signature.qualified_name, signature)
                position = end
            else:
                scopes.append("".join(head[head.index("namespace") + 1 :]) if "namespace" in head else "")
        elif token == "}" and scopes:
            scopes.pop()
        position += 1
        if token in ("{", "}", ";"):
            start = position
    return list(found.values())


def split_instance(name: str) -> tuple[str, list[str]]:
    """A kernel's name and its template arguments, if any: add<half, 8> → add, [half, 8]."""
    base, _, rest = name.partition("<")
    return base.strip(), [spelled(argument) for argument in split(words(rest)[:-1])]


def _parameter(tokens: Sequence[str]) -> Parameter:
    equals = tokens.index("=") if "=" in tokens else len(tokens)
    declared = re.sub(r"\[ \[.*?\] \]|__attribute__ \( \(.*?\) \)", "", " ".join(tokens[:equals]))
    kept = ["typename" if word == "class" else word for word in declared.split() if word not in _DECORATIONS]
    named = len(kept) > 1 and kept[-1].isidentifier() and kept[-1] not in _TYPE_WORDS and kept[-2] != "::"
    name = kept.pop() if named else ""
    return Parameter(re.sub(r"\bGM_ADDR\b", "uint8_t*", spelled(kept)), name, spelled(tokens[equals + 1 :]))


def _signature(head: list[str], body: list[str], namespace: str) -> Signature | None:
    template: list[str] = []
    if "template" in head[:-1] and head[opening := head.index("template") + 1] == "<":
        end = closing(head, opening)
        template, head = head[opening + 1 : end], head[end + 1 :]
        if not template:
            return None  # a specialisation, which its template stands for
    first = head.index("void") if "void" in head else 0  # a macro without a semicolon may come before
    opening = next((at for at in range(first + 1, len(head)) if head[at] == "(" and not _is_mark(head[at - 1])), 0)
    if "void" not in head[:opening]:
        raise ValueError(f"a kernel must be a function that returns void: {spelled(head)}")
    parameters = head[opening + 1 : closing(head, opening)]
    marks = "".join(head[:opening]).replace("core_ratio", "__mix__")  # as CATLASS marks its kernels
    marker = re.search(r"KERNEL_TASK_TYPE_DEFAULT\((?:\w+::)*(\w+)\)", "".join(body))
    return Signature(
        name=head[opening - 1],
        namespace=namespace,
        parameters=() if parameters == ["void"] else tuple(map(_parameter, split(parameters))),
        template=tuple(map(_parameter, split(template))),
        kernel_type=next((name for mark, name in _QUALIFIERS.items() if mark in marks), marker[1] if marker else None),
    )


def _is_mark(token: str) -> bool:
    """Whether a bracket after this token belongs to a mark such as __mix__(1, 2), and not to the kernel's name."""
    return (
        token.startswith("__")
        or not token.isidentifier()
        or token in ("visibility", "aligned", "section", "core_ratio")
    )
