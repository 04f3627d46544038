"""A user's AscendC file, as each kind of core sees it."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mhclab import cxx, paths
from mhclab.chips.architectures import ATLAS_A2, Architecture
from mhclab.custom.declarations import Outline
from mhclab.custom.diagnostics import CompileError, digest_errors
from mhclab.custom.headers import reads_as_empty
from mhclab.devices import builds
from mhclab.devices.preprocessing import TYPE_CODES, preprocess
from mhclab.devices.signatures import Signature, parse
from mhclab.dtypes import spelled
from mhclab.files.documents import write_text

Core = Literal["vector", "cube"]
Defines = Mapping[str, Any] | Sequence[str] | str | None
LARGEST_SOURCE_BYTES = 8 * 2**20

_NUMBER_TYPES = {"float32": "float", "float16": "half", "bfloat16": "bfloat16_t", "bool": "bool"}
_NUMBER_TYPES |= {f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_NUMBER_TYPES |= {"float8_e4m3fn": "fp8_e4m3fn_t", "float8_e5m2": "fp8_e5m2_t", "float8_e8m0fnu": "fp8_e8m0_t"}
_NUMBER_TYPES |= {"hifloat8": "hifloat8_t", "float4_e2m1": "fp4x2_e2m1_t", "float4_e1m2": "fp4x2_e1m2_t"}
_NUMBER_TYPES |= {"complex32": "complex32", "complex64": "complex64"}
_TYPE_CODES = {kind: f"DT_{name.upper()}" for name, kind in _NUMBER_TYPES.items()}
_TYPE_CODES |= {"float": "DT_FLOAT", "bfloat16_t": "DT_BF16", "int4b_t": "DT_INT4", "double": "DT_DOUBLE"}
_TYPE_CODES |= {"fp8_e8m0_t": "DT_FLOAT8_E8M0"}
_PROCESSORS = re.compile(r"\[\s*(?:(?:host\s*,\s*)?(aicore)|host)\s*\](?=\s*[\w~#])")


def cpp(value: Any) -> str:
    """A number, a dtype or text, as C++ spells it."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, int | float | np.number):
        return str(value)
    if isinstance(value, str):
        return _NUMBER_TYPES.get(spelled(value), value) if value.islower() else value
    if spelled(value) not in _NUMBER_TYPES:
        raise TypeError(f"{value!r} has no C++ spelling: give a number, a dtype or text")
    return _NUMBER_TYPES[spelled(value)]


def define_list(defines: Defines) -> tuple[str, ...]:
    """NAME=VALUE for each, from a mapping, a list, or text with spaces between them."""
    if isinstance(defines, Mapping):
        found = [name if value is None else f"{name}={cpp(value)}" for name, value in defines.items()]
    else:
        found = [
            str(each).removeprefix("-D") for each in (defines.split() if isinstance(defines, str) else defines or ())
        ]
    for define in found:
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w\s,.]*\))?(=[^\r\n]*)?", define):
            raise ValueError(f"defines must each be NAME or NAME=VALUE on one line, not {define!r}")
    return _with_tensor_macros(found)


def _with_tensor_macros(defines: list[str]) -> tuple[str, ...]:
    """An operator's build defines DTYPE_X, ORIG_DTYPE_X and FORMAT_X together. So here any one type gives the rest."""
    given = dict(each.partition("=")[::2] for each in defines)
    types = {code: kind for kind, code in _TYPE_CODES.items()}
    derived: dict[str, str] = {}
    for name, value in given.items():
        if (tensor := re.fullmatch(r"(?:ORIG_)?DTYPE_(\w+)", name)) and (value in types or value in _TYPE_CODES):
            kind = types.get(value, value)
            macros = {f"DTYPE_{tensor[1]}": kind, f"ORIG_DTYPE_{tensor[1]}": _TYPE_CODES[kind]}
            macros[f"FORMAT_{tensor[1]}"] = "FORMAT_ND"
            derived |= {macro: text for macro, text in macros.items() if macro == name or macro not in given}
    kept = [each for each in defines if each.partition("=")[0] not in derived]
    return (*kept, *(f"{name}={value}" for name, value in derived.items() if name not in TYPE_CODES))


def stored(text: str, name: str) -> Path:
    """A file with this text, in the cache."""
    path = paths.cache("sources") / builds.digest(text) / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        write_text(path, text)
    return path


def locate(source: str | Path, name: str, first_line: int) -> tuple[Path, tuple[Path, ...]]:
    """The file for a path or for source text, and where text finds its quoted headers."""
    if not isinstance(source, str | Path):
        raise TypeError(f"source must be a path or AscendC text, not a {type(source).__name__}")
    includes: tuple[Path, ...]
    if isinstance(source, str) and ("\n" in source or "__global__" in source):
        path, includes = stored("\n" * (first_line - 1) + source.removeprefix("\ufeff"), name), (Path.cwd(),)
    else:
        path, includes = Path(source).expanduser().resolve(), ()
        if not path.is_file():
            raise FileNotFoundError(
                f"there is no file {str(source)!r}, and as source text it has no __global__ function"
            )
    if path.stat().st_size > LARGEST_SOURCE_BYTES:
        raise ValueError(
            f"{path.name} is larger than {LARGEST_SOURCE_BYTES >> 20} MiB, the limit for a kernel's source"
        )
    with path.open("rb") as file:
        if b"\0" in file.read(1024):
            raise ValueError(f"{path.name} is not UTF-8 text: it is a binary file, or was saved as UTF-16")
    return path, includes


@dataclass(frozen=True)
class Source:
    path: Path
    defines: tuple[str, ...]
    includes: tuple[Path, ...]
    architecture: Architecture = ATLAS_A2

    def _core_macros(self, core: Core) -> tuple[str, ...]:
        if core == "vector":
            return self.architecture.vector_macro, "__DAV_VEC__", "SPLIT_CORE_VEC"
        return self.architecture.cube_macro, "__DAV_CUBE__", "SPLIT_CORE_CUBE"

    def view(self, core: Core) -> "View":
        other: Core = "cube" if core == "vector" else "vector"
        options = ["-dI", "-dD", *(f"-U{macro}" for macro in self._core_macros(other))]
        defines = (*self._core_macros(core), *self.defines)
        try:
            text = preprocess(self.path, defines, self.includes, options, strict=True, architecture=self.architecture)
        except ValueError as error:
            raise CompileError(digest_errors(self.path, str(error))) from None
        return View(self.path, text)

    @cached_property
    def views(self) -> "dict[Core, View]":
        vector = self.view("vector")
        guarded = self._names_a_kind_of_core(vector)
        return {"vector": vector, "cube": self.view("cube") if guarded else vector}

    def _names_a_kind_of_core(self, view: "View") -> bool:
        macros = re.compile("|".join(self._core_macros("vector") + self._core_macros("cube")).encode())
        return any(macros.search(path.read_bytes()) for path in view.files)

    @property
    def files(self) -> list[Path]:
        """The file itself, and the user's headers that it includes."""
        return list(dict.fromkeys(path for view in self.views.values() for path in view.files))

    @cached_property
    def live_lines(self) -> dict[Path, set[int]]:
        """The lines of each file that its #ifs keep, on either kind of core."""
        found: dict[Path, set[int]] = defaultdict(set)
        for view in set(self.views.values()):
            for marker in re.finditer(r'(?m)^# (\d+) "(/.*)".*((?:\n(?!# \d).*)*)', view.as_preprocessed):
                lines = enumerate(marker[3].split("\n")[1:], int(marker[1]))
                found[_path(marker[2])].update(number for number, line in lines if line.strip())
        return found


def unescaped(literal: str) -> str:
    return os.fsdecode(literal.encode().decode("unicode_escape").encode("latin-1"))


@lru_cache(4096)
def _path(literal: str) -> Path:
    """The file that a line marker names."""
    return Path(unescaped(literal)).resolve()


class View:
    """The preprocessed text. The user's own headers are in it; #include lines remain for the host's alone."""

    def __init__(self, main: Path, text: str) -> None:
        self.as_preprocessed = text
        named = {name: _path(name) for name in re.findall(r'(?m)^# \d+ "(/.*)"', text)}
        blank = {name for name, path in named.items() if not path.exists()}
        entered = dict.fromkeys(re.findall(r'(?m)^# 1 "(/.*)" 1', text))
        self.files = [main, *(named[name] for name in entered if name not in blank)]
        self.cube_only = bool(re.search(r"(?m)^#define ASCENDC_CUBE_ONLY\b", text))
        text = re.sub(r"(?m)^#(define|undef) .*", "", text)

        def include(match: re.Match[str]) -> str:
            missing = any(path.endswith(f"/{match[1]}") for path in blank)
            own = any(path.endswith(f"/{match[1]}") for path in entered if path not in blank)
            return match[0] if missing and not own and not reads_as_empty(match[1]) else ""

        text = re.sub(r'(?m)^#include ["<](.*?)[">].*', include, text)
        if _PROCESSORS.search(text):  # what the macros __aicore__ and __host__ stand for
            marks = _PROCESSORS.finditer(cxx.blanked(text))
            text = cxx.edited(text, [(*mark.span(), " __aicore__ " if mark[1] else " ") for mark in marks])
        # A blank header's folder has another name each time, and would spoil the cache's key.
        self.text = re.sub(
            r'(?m)^(# \d+ )"(.*)"[ \d]*$', lambda match: f'{match[1]}"{"" if match[2] in blank else match[2]}"', text
        )

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.text)

    @cached_property
    def structs(self) -> cxx.Structs:
        return cxx.Structs(self.text)

    @cached_property
    def signatures(self) -> list[Signature]:
        return parse(self.outline.tokens)
