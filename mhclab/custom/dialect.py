"""The edits that turn the vendor's dialect of C++ into what a host compiler takes. Every line keeps its number."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress

from mhclab.cxx import closing, evaluate, number_type, spelled, split

TokenEdit = tuple[int, int, str]  # the first token, the one after the last, and the text to put in their place
_ON_A_VECTOR_CORE = {
    "ASCEND_IS_AIV": True,
    "ASCEND_IS_NOT_AIC": True,
    "ASCEND_IS_AIC": False,
    "ASCEND_IS_NOT_AIV": False,
}
_ASSERTIONS = {"ASSERT", "ASCENDC_ASSERT"}
_HARMLESS_CALLS = {"GetBlockNum", "GetBlockIdx", "GetSubBlockIdx", "GetSize", "sizeof"}
_INLINE = {"inline", "__inline__", "__forceinline__"}
_FOR_EACH_CORE = {"block_local", "workgroup_local"}
_TYPE_NAME = re.compile(r"[A-Z]\d?|\w*(Type|_t)")
_WATCHED = {
    "printf",
    "default",
    "__ssbuf__",
    "<",
    '"C"',
    *_ON_A_VECTOR_CORE,
    *_ASSERTIONS,
    *_INLINE,
    *_FOR_EACH_CORE,
}


def edits(tokens: Sequence[str], core: str | None, assertions: bool) -> Iterator[TokenEdit]:
    """For one declaration. `core` is the only kind of core that will run it, if there is one."""
    tokens = [*tokens, "", "", ""]
    for at in [at for at, token in enumerate(tokens) if token in _WATCHED]:
        token, before, after = tokens[at], tokens[at - 1], tokens[at + 1]
        if token == "printf" and after == "(":  # which keeps the C library's out of the choice
            yield at - 2 * (tokens[at - 2] == "std"), at + 1, "PRINTF"
        elif token in _ON_A_VECTOR_CORE and before == "if" and core:
            yield at, at + 1, f"constexpr ({str(_ON_A_VECTOR_CORE[token] == (core == 'vector')).lower()})"
        elif token in _ASSERTIONS and after == "(":
            end = closing(tokens, at + 1) + 1
            is_statement = before in (";", "{", "}") and tokens[end] == ";"
            if not (assertions and is_statement and _changes_nothing(next(split(tokens[at + 2 : end - 1]), []))):
                yield at, end, ""  # as in a build for a card
        elif token in _INLINE and _INLINE.intersection(_specifiers_before(tokens, at)):
            yield at, at + 1, ""
        elif token in _FOR_EACH_CORE and (tokens[at - 2], before, after) == ("[", "[", "]"):
            yield at - 2, at + 3, "__BLOCK_LOCAL__"
        elif token == '"C"' and before == "extern" and "__global__" in tokens[at : at + 8]:
            yield (
                at - 1,
                at + 1,
                "",
            )  # so that a kernel may be called `index` or `div`, as the C library's functions are
        elif token == "__ssbuf__":
            yield from _cast_to_ssbuffer(tokens, at)
        elif token == "default" and _is_only_constructor(tokens, at - 4):
            yield at - 4, at + 1, "void mhclab_no_constructor() {}"
        elif is_launch(tokens, at):
            yield at, closing(tokens, at) + 1, ""


def _is_only_constructor(tokens: Sequence[str], at: int) -> bool:
    """Whether a class has `Name() = default` here, and no other. C++17 fills it from braces, and C++20 only without."""
    if list(tokens[at + 1 : at + 4]) != ["(", ")", "="] or tokens[at - 1] in ("~", "::"):
        return False
    if "explicit" in _specifiers_before(tokens, at):
        return False
    opening = next((each for each in range(at, 0, -1) if tokens[each] == "{" and closing(tokens, each) > at), at)
    body = range(opening, closing(tokens, opening)) if opening < at else ()
    return [each for each in body if tokens[each : each + 2] == tokens[at : at + 2] and tokens[each - 1] != "~"] == [at]


def _cast_to_ssbuffer(tokens: Sequence[str], at: int) -> Iterator[TokenEdit]:
    """Kernels cast plain numbers, such as 0, to pointers into the SSBuffer."""
    opening = at - 1
    while tokens[opening].isidentifier():
        opening -= 1
    if tokens[opening - 1 : opening + 1] == ["reinterpret_cast", "<"]:
        yield opening - 1, opening, "::mhclab::ssbuffer_cast"
    elif tokens[opening] == "(" and tokens[(end := closing(tokens, opening)) - 1] == "*":
        following = tokens[end + 1]
        if following == "(" or (following[:1].isalnum() and following != "const"):
            yield end, end + 1, ")(::mhclab::SsbufferAddress)"


def branches_of_other_keys(tokens: Sequence[str], key: int) -> Iterator[TokenEdit]:
    """Empties each `if (TILING_KEY_IS(N)) {...}` of another key. Its code may not suit this key's types."""
    for at in [at for at, token in enumerate(tokens) if token == "TILING_KEY_IS"]:
        if list(tokens[at - 2 : at]) == ["if", "("] and tokens[at + 1] == "(":
            end = closing(tokens, at + 1)
            tested = evaluate(tokens[at + 2 : end])
            if tested and tested.value != key and list(tokens[end + 1 : end + 3]) == [")", "{"]:
                yield end + 2, closing(tokens, end + 2) + 1, "{}"


def is_launch(tokens: Sequence[str], at: int) -> bool:
    """Whether the <<< of a kernel's launch starts here."""
    return tokens[at] == "<" and list(tokens[at + 1 : at + 3]) == ["<", "<"] and tokens[at - 1] != "operator"


def vector_functions(tokens: Sequence[str], line_of: Callable[[int], int | str]) -> Iterator[TokenEdit]:
    """Marks both ends of each vector function, however it is called, and tells the checks which lines are its own."""
    tokens = [*tokens, ""]
    for at, token in enumerate(tokens):
        if token in ("__simd_vf__", "__VEC_SCOPE__") and (body := _body_after(tokens, at)):
            start = "MHCLAB_VECTOR_FUNCTION" if token == "__simd_vf__" else ""
            if start or body == at + 1:
                yield body, body + 1, f"{{ {start} mhclab_function.ends_at({line_of(closing(tokens, body))});"


def _body_after(tokens: Sequence[str], at: int) -> int | None:
    """Where the body starts of the function that is being declared here, if it has one."""
    while tokens[at] not in ("{", ";", ""):
        at = (closing(tokens, at) if tokens[at] == "(" else at) + 1
    return at if tokens[at] == "{" else None


def _changes_nothing(condition: Sequence[str]) -> bool:
    text = spelled([token for token in condition if token[0] != '"'] or ["="])
    return (
        not re.search(r"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=|>\(", text)
        and set(re.findall(r"(\w+)\(", text)) <= _HARMLESS_CALLS
    )


def _specifiers_before(tokens: Sequence[str], at: int) -> Iterator[str]:
    while tokens[at := at - 1].isidentifier():
        yield tokens[at]


def calls_as_values(tokens: Sequence[str], calls: Collection[str]) -> Iterator[tuple[int, int, int]]:
    """Where a call of the API is named and not made, as in `Apply<half, Div>`: its start, its name and its end."""
    tokens = [*tokens, ""]
    named = [at for at, token in enumerate(tokens) if token in calls]
    declared = {
        tokens[at] for at in named if tokens[at - 1] == "*" or (tokens[at - 1].isidentifier() and tokens[at + 1] != "(")
    }
    for at in named:
        start, end = at - 2 * (tokens[at - 2] == "AscendC"), at + 1
        if tokens[start - 1] in ("<", ",", "(", "&", "=", "?", ":") and (start < at or tokens[at] not in declared):
            with suppress(ValueError):
                end = closing(tokens, end) + 1 if tokens[end] == "<" else end
                if tokens[end] in (">", ",", ")", ";", ":"):
                    yield start, at, end


def forwarder(name: str, call: str, given: Sequence[Sequence[str]]) -> str:
    """A function with the vendor's parameters alone. mhclab's own calls have one more, for the caller's line."""
    kinds = [
        "auto" if number and not number_type(each) and not _TYPE_NAME.fullmatch(each[-1]) else "class"
        for number, each in enumerate(given)
    ]
    parameters = "".join(f"{kind} P{number}, " for number, kind in enumerate(kinds))
    instance = f"<{', '.join(f'P{number}' for number in range(len(kinds)))}>" if kinds else ""
    return f"template <{parameters}class... A> void {name}(A... values) {{ AscendC::{call}{instance}(values...); }}"


def specialisations_in_classes(tokens: Sequence[str]) -> Iterator[TokenEdit]:
    """g++ refuses `template <>` inside a class. A template that is constrained to those arguments means the same."""
    heads = [at for at in range(len(tokens) - 2) if tokens[at] == "template" and tokens[at + 1] == "<"]
    primaries: dict[str, list[Sequence[str]]] = {}
    for at in heads if "{" in tokens else ():
        if at < tokens.index("{"):
            continue
        end = closing(tokens, at + 1)
        name, after = _template_name(tokens, end + 1)
        if end > at + 2:
            if tokens[after] != "<":
                primaries[name] = list(split(tokens[at + 2 : end]))
        elif name in primaries and tokens[after] == "<":
            last = closing(tokens, after)
            given = list(split(tokens[after + 1 : last]))
            head, names = _constrained(primaries[name], given, defaults=tokens[last + 1] == "(")
            yield at, end + 1, head
            yield after, last + 1, "" if tokens[last + 1] == "(" else f"<{names}>"


def _template_name(tokens: Sequence[str], start: int) -> tuple[str, int]:
    """The name of the function or class that is declared here, and the position after it."""
    position = start
    while position + 2 < len(tokens) and tokens[position] not in ("{", ";", ":", "="):
        after = position + 1
        if tokens[position] == "operator":
            after = next(at for at in range(position + 2, len(tokens)) if tokens[at] in ("(", "<"))
            return "".join(tokens[position:after]), after
        following = closing(tokens, after) + 1 if tokens[after] in ("<", "(") else after
        if tokens[position].startswith("__") or tokens[position] == "decltype":
            position = following
        elif tokens[after] == "(" or tokens[following] in ("(", "{", ";", ":"):
            return tokens[position], after
        else:
            position = following
    return "", position


def _constrained(parameters: list[Sequence[str]], given: list[Sequence[str]], defaults: bool) -> tuple[str, str]:
    declared, tests, names = [], [], []
    for number, parameter in enumerate(parameters):
        equals = parameter.index("=") if "=" in parameter else len(parameter)
        kind, default = spelled(parameter[: max(equals - 1, 1)]), spelled(parameter[equals + 1 :])
        name, value = f"mhclab_{number}", spelled(given[number]) if number < len(given) else default
        is_type = kind in ("class", "typename")
        # A call that gives no argument must choose as the primary template does.
        default = default or (value if is_type else "")
        declared.append(f"{kind} {name}" + (f" = {default}" if defaults and default else ""))
        tests += [f"std::is_same_v<{name}, {value}>" if is_type else f"({name} == ({value}))"] if value else []
        names.append(name)
    return f"template <{', '.join(declared)}> requires ({' && '.join(tests)})", ", ".join(names)
