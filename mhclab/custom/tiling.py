"""What `tiling=` says: which structs there are, and which of them GET_TILING_DATA reads."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mhclab import cxx
from mhclab.custom import layouts
from mhclab.custom.source import Source, locate
from mhclab.devices.preprocessing import preprocess

GENERATED = "MhclabTiling"


@dataclass(frozen=True)
class Tiling:
    struct: str  # the name of the C++ type that GET_TILING_DATA reads, unless the operator or its key has another
    structs: Mapping[str, cxx.Struct] = field(default_factory=dict)  # those that the kernel need not define itself
    values: Any = None
    registered: Mapping[str, str] = field(default_factory=dict)  # a struct for each `Operator` and `Operator_KEY`

    def struct_for(self, kernels: Iterable[str], key: int | None) -> str:
        """The operator `AddRmsNorm` has the kernel `add_rms_norm`."""
        wanted = {name.replace("_", "").lower() for name in kernels}
        operator = next((name for name in self.registered if name.lower() in wanted), None)
        operator = operator or next((name for name, struct in self.registered.items() if struct == self.struct), "")
        return self.registered.get(f"{operator}_{key}") or self.registered.get(operator, self.struct)

    def definitions(self, wanted: Collection[str]) -> dict[str, str]:
        """The C++ of the structs with these names, and of those that they contain."""
        found: dict[str, str] = {}
        for name, text in layouts.definitions([each for name, each in self.structs.items() if name in wanted]):
            found[name] = max(found.get(name, ""), text, key=len)  # the one that is aligned for nesting
        return found

    def with_fields(self, fields: Iterable[str], first: str) -> cxx.Struct | None:
        """An operator may have several structs, and the names of the fields say which is meant."""
        structs = sorted(self.structs.values(), key=lambda struct: struct.name != first)
        return next((each for each in structs if {field.name for field in each.fields} == set(fields)), None)


def describe(tiling: Any, source: Source) -> Tiling:
    """From values, a layout, the name of a struct, or the C++ that defines one (as text, a file or several files)."""
    if isinstance(tiling, str) and re.fullmatch(r"[\w:]+", tiling):
        return Tiling(tiling)
    headers = tiling if isinstance(tiling, list | tuple) else [tiling]
    if headers and all(isinstance(each, str | Path) for each in headers):
        return _from_headers(headers, source)
    if isinstance(tiling, Mapping):
        return _generated(tiling, None if _has_types(tiling) else dict(tiling))
    if isinstance(tiling, np.dtype | np.ndarray | np.void):
        given = tiling if isinstance(tiling, np.dtype) else tiling.dtype
        if given.names:
            return _generated(given, None if given is tiling else tiling)
    raise TypeError(
        "tiling must name the struct's fields: give a dict, a structured dtype or array, the name of a struct in the "
        f"source, or the header that defines it, not a {type(tiling).__name__}"
    )


def _has_types(fields: Mapping[str, Any]) -> bool:
    return any(_has_types(each) if isinstance(each, Mapping) else layouts.is_type(each) for each in fields.values())


def _generated(layout: Any, values: Any) -> Tiling:
    struct = layouts.struct_of(GENERATED, layout)
    if name := layouts.library_name([each.name for each in struct.fields]):
        return Tiling(name, {}, values)
    return Tiling(GENERATED, {GENERATED: struct}, values)


def _from_headers(headers: Sequence[str | Path], source: Source) -> Tiling:
    texts = []
    for header in headers:
        is_text = isinstance(header, str) and ";" in header
        path, nearby = locate(f"{header}\n" if is_text else Path(header), "tiling.h", 1)
        texts.append(
            preprocess(
                path, source.defines, (*source.includes, *nearby, source.path.parent), architecture=source.architecture
            )
        )
    found = cxx.Structs("\n".join(texts))
    if not cxx.words(found.text):
        raise ValueError(f"tiling names {headers[0]}, which defines no struct, or an #if leaves it out")
    if not found.bodies:  # only the fields
        found = cxx.Structs(f"struct {GENERATED} {{ {found.text} }};")
    operators = [name for name, struct in found.registered.items() if not re.fullmatch(rf"{struct}Op|.*_\d+", name)]
    in_macros = [name for name in found.bodies if not found.plain_name(name)]
    outermost = [name for name in found.bodies if not found.is_nested(name)]
    default = found.registered[operators[-1]] if operators else (in_macros or outermost)[-1]
    structs = {default: found[default]}
    for name in found.bodies:
        with suppress(TypeError):  # a header also has classes for the host alone
            structs[name] = found[name]
    return Tiling(default, structs, None, found.registered)
