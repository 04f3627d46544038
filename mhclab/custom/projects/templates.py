"""Unpacking a tiling key into a kernel's template arguments, by its ASCENDC_TPL_* declarations."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mhclab import cxx
from mhclab.custom.projects.definition import CANN_NAMES, FORMATS, TYPE_CODES, TYPE_NAMES
from mhclab.custom.source import cpp
from mhclab.devices.launch import Kind
from mhclab.errors import DoesNotFit

KERNEL_TYPES = {"float64": "double", "int4": "AscendC::int4b_t"}
_KINDS: dict[int, Kind] = {0: "vector", 1: "cube", 4: "vector", 5: "cube", 6: "mixed_1_1", 7: "mixed"}
_RANGES, _LIST = 0, 1
_FROM_A_TENSOR = 100_000_000  # ASCENDC_TPL_INPUT and ASCENDC_TPL_OUTPUT give this and more
_ENUMERATORS = {f"C_{CANN_NAMES[name]}": code for name, code in TYPE_CODES.items()}
_ENUMERATORS |= {f"C_FORMAT_{name}": code for code, name in enumerate(FORMATS)}


class Call(NamedTuple):
    """One ASCENDC_TPL_NAME(...)."""

    name: str
    arguments: list[Sequence[str]]


class Instance(NamedTuple):
    arguments: tuple[str, ...]
    kind: Kind | None
    struct: str | None


def kernel_type(dtype: str) -> str:
    """A dtype as device code spells it."""
    spelling = KERNEL_TYPES.get(dtype) or cpp(dtype)
    return spelling if spelling != dtype or dtype in ("bool", "complex32", "complex64") else f"{dtype}_t"


def instance(text: str, key: int) -> Instance:
    """`text` is the kernel, preprocessed with MHCLAB_READING_TEMPLATES, which leaves the declarations as they are."""
    calls = list(_calls(cxx.words(text[max(text.find("ASCENDC_TPL_ARGS_DECL"), 0) :])))
    declaration = next((call for call in calls if call.name == "ARGS_DECL"), None)
    if declaration is None:
        raise DoesNotFit("the kernel is a template, and no ASCENDC_TPL_ARGS_DECL says what its arguments are")
    values: dict[str, int] = {}
    arguments, kind, rest = [], None, key
    for parameter in _inner_calls(declaration):
        name, bits = cxx.spelled(parameter.arguments[0]), 1 if parameter.name == "BOOL_DECL" else 8
        if parameter.name == "UINT_DECL":
            bits = _number(parameter.arguments[1])
        rest, value = divmod(rest, 1 << bits)
        if parameter.name == "UINT_DECL":
            listed = _listed(parameter.arguments[2:])
            if value >= len(listed):
                raise DoesNotFit(f"tiling key {key} gives the template parameter {name} a value that is not declared")
            value = listed[value]
        values[name] = value
        kind = _KINDS.get(value) if parameter.name == "KERNEL_TYPE_DECL" else kind
        is_type = parameter.name == "DATATYPE_DECL" and value in TYPE_NAMES
        arguments.append(kernel_type(TYPE_NAMES[value]) if is_type else str(value))
    choices = [list(_inner_calls(each)) for call in calls if call.name == "SEL" for each in _inner_calls(call)]
    chosen = next((choice for choice in choices if all(_allows(each, values) for each in choice)), None)
    if choices and chosen is None:
        shown = ", ".join(f"{name} = {value}" for name, value in values.items())
        raise DoesNotFit(f"tiling key {key} stands for {shown}, which no ASCENDC_TPL_ARGS_SEL of the kernel allows")
    stated = {each.name: each.arguments[0] for each in chosen or ()}
    kind = _KINDS.get(_number(stated["KERNEL_TYPE_SEL"])) if "KERNEL_TYPE_SEL" in stated else kind
    return Instance(tuple(arguments), kind, cxx.spelled(stated.get("TILING_STRUCT_SEL", ())) or None)


def _calls(tokens: Sequence[str]) -> Iterator[Call]:
    """The outermost ones."""
    position = 0
    while position < len(tokens) - 1:
        if tokens[position].startswith("ASCENDC_TPL_") and tokens[position + 1] == "(":
            end = cxx.closing(tokens, position + 1)
            yield Call(tokens[position].removeprefix("ASCENDC_TPL_"), list(cxx.split(tokens[position + 2 : end])))
            position = end
        position += 1


def _inner_calls(call: Call) -> Iterator[Call]:
    return (inner for argument in call.arguments for inner in _calls(argument))


def _value(tokens: Sequence[str]) -> int | None:
    number = cxx.evaluate([str(_ENUMERATORS.get(token, token)) for token in tokens])
    return None if number is None else int(number.value)


def _number(tokens: Sequence[str]) -> int:
    if (number := _value(tokens)) is None:
        raise DoesNotFit(f"{cxx.spelled(tokens)} in an ASCENDC_TPL declaration must be a number, or a macro for one")
    return number


def _listed(arguments: Sequence[Sequence[str]]) -> list[int]:
    """The values of an unsigned parameter: a mode, then for ranges their count and their ends, then single values."""
    mode, *numbers = map(_number, arguments)
    if mode == _LIST:
        return numbers
    count, *numbers = numbers
    ends = zip(numbers[: 2 * count : 2], numbers[1 : 2 * count : 2], strict=False)
    return [value for first, last in ends for value in range(first, last + 1)] + numbers[2 * count :] * (
        mode != _RANGES
    )


def _allows(selection: Call, values: dict[str, int]) -> bool:
    name = cxx.spelled(selection.arguments[0])
    if name not in values or not re.fullmatch(
        "(DTYPE|DATATYPE|FORMAT|UINT|BOOL|SHARED_KERNEL_TYPE)_SEL", selection.name
    ):
        return True
    rest = [each for each in selection.arguments[1:] if _value(each) is not None]  # an unknown name allows nothing
    allowed = _listed(rest) if selection.name == "UINT_SEL" else list(map(_number, rest))
    return values[name] in allowed or any(value >= _FROM_A_TENSOR for value in allowed)
