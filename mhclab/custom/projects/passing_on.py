"""What one architecture's tiling source reads before it passes the call on to another's tiling."""

import re
from collections import defaultdict
from collections.abc import Iterable

from mhclab import cxx
from mhclab.custom.projects.small_inputs import FUNCTION

_VALUE = re.compile(r"\b(?:const|constexpr)\b[^;(){}=]*?(\w+)\s*[={]([^;]*);|#[ \t]*define[ \t]+(\w+)((?:\\\n|.)*)")
_FREE_NAME = re.compile(r"(?<![\w.])(?<!->)[A-Za-z_]\w*")


def names_read_first(text: str, other_texts: Iterable[str]) -> set[str]:
    """The names that the other architecture's plans may depend on, judged from the text alone.

    They stand in a function up to its last call of the other tiling, or in one that prepares the compile info, or in
    the functions and constants that those name.
    """
    code = cxx.blanked(text)
    meanings = defaultdict(list)
    for value in _VALUE.finditer(code):
        meanings[value[1] or value[3]].append(value[2] or value[4] or "")
    heads = list(FUNCTION.finditer(code))
    bodies = [code[head.end() : cxx.closing(code, head.end() - 1)] for head in heads]
    for head, body in zip(heads, bodies, strict=True):
        meanings[_names(head)[-1]].append(body)
    theirs = {_names(head)[0] for other in other_texts for head in FUNCTION.finditer(cxx.blanked(other))}
    theirs -= meanings.keys()

    pending = [body for head, body in zip(heads, bodies, strict=True) if "TilingParseContext" in head[0]]
    for body in bodies:
        if calls := [name.end() for name in _FREE_NAME.finditer(body) if name[0] in theirs]:
            pending.append(body[: calls[-1]] + body[calls[-1] :].partition(";")[0])
    found: set[str] = set()
    while pending:
        fresh = set(re.findall(r"\w+", pending.pop())) - found
        found |= fresh
        pending += [meaning for name in fresh for meaning in meanings[name]]
    return found


def _names(head: re.Match[str]) -> list[str]:
    """A function's class, if it has one, and its own name."""
    return re.findall(r"\w+", head[0].partition("(")[0])
