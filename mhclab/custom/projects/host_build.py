"""Building a project's host code into a program. Each object file is cached by all that it was built from."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from mhclab import paths
from mhclab.custom.diagnostics import CompileError, digest_errors
from mhclab.custom.projects.checkout import INTERFACE, is_known_header
from mhclab.custom.projects.files import Edits, Files
from mhclab.devices import builds

# Nothing is optimised, which builds fastest. Line tables let a crash name its line.
FLAGS = (
    "-std=gnu++17",
    "-g1",
    "-w",
    "-Wno-narrowing",
    "-fpermissive",
    "-fwrapv",
    "-ffp-contract=off",
    "-fno-pie",
    "-pipe",
)
SECTIONS = ("-ffunction-sections", "-fdata-sections")  # so that the linker can drop code for other chips
LINK_FLAGS = ("-no-pie", "-pthread", "-Wl,--gc-sections,--no-demangle,--allow-multiple-definition,-z,now", "-ldl")
LACKING = "mhclab_lacking.cpp"
# CANN's cache of tilings needs no preparing here, and its bank of tuned tilings holds nothing.
_STAND_INS = {"TilingPrepareForOpCache": "return 1", "QueryBank": "return -1"}
_OF_ATVOSS = re.compile(r"Ops::Base|Elewise|EleBase|Broadcast|ReduceOp|ComputeParams|DAG|Dag|Placeholder")
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )([\w.$]+)")


class Refused(CompileError):
    """A source does not compile. `output` is all that the compiler said."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


class Undefined(CompileError):
    """Linking failed for want of these symbols, each with its name in C++."""

    def __init__(self, symbols: Mapping[str, str]) -> None:
        super().__init__(f"the host code uses {', '.join(symbols.values())}, which the checkout does not define")
        self.symbols = symbols


def compiler() -> list[str]:
    """Host code is written for GCC, whichever compiler builds the kernels."""
    return ["g++"] if "CXX" not in os.environ and shutil.which("g++") else builds.host_compiler()


@cache
def _interface_digest(*command: str) -> str:
    shared_with_kernels = [INTERFACE.parent / "numbers.h", *sorted((INTERFACE.parent / "library").rglob("*.h"))]
    installed = Path(shutil.which(command[0]) or "").stat().st_mtime
    return builds.digest(
        command, installed, FLAGS, *sorted(filter(Path.is_file, INTERFACE.rglob("*"))), *shared_with_kernels
    )


def interface_digest() -> str:
    return _interface_digest(*compiler())


def _compile(source: Path, target: Path, *options: object) -> Path:
    """Fields and padding that the code never sets hold zeros, so that equal plans have equal bytes."""
    builds.run_tool(
        "compile host code",
        [*compiler(), *FLAGS, *builds.zeroing_flags(*compiler()), *options, "-c", source, "-o", target],
    )
    return target


def _precompiled_interface() -> Path:
    """The header to name with -include. The compiler finds the precompiled one beside it."""
    header = paths.cache("host") / f"{interface_digest()}.h"

    def precompile(folder: Path) -> Path:
        header.write_text(f'#include "{INTERFACE / "host.h"}"\n', "utf-8")
        header.with_suffix(".h.gch").unlink(missing_ok=True)
        header.with_suffix(".h.gch").symlink_to(f"{header.stem}.so")
        return _compile(header, folder / "host.gch", "-x", "c++-header")

    builds.cached("host", header.stem, precompile)
    return header


def _interface_object() -> Path:
    def build(folder: Path) -> Path:
        lines = [f'#include "{source}"\n' for source in sorted(INTERFACE.rglob("*.cpp"))]
        (folder / "interface.cpp").write_text("".join(lines), "utf-8")
        return _compile(folder / "interface.cpp", folder / "interface.o", "-Og", "-g0")

    return builds.cached("host", f"{interface_digest()}-interface", build)


def compile_source(files: Files, source: Path, edits: Edits, defines: Sequence[str]) -> Path:
    def build(folder: Path) -> Path:
        absent = sorted({name for path in files.closure([source]) for name in files[path].absent})
        empty = folder.joinpath("empty", *["deeper"] * 8)  # room for names that begin with ../
        for name in absent:
            if (header := Path(os.path.normpath(empty / name))).is_relative_to(folder / "empty"):
                header.parent.mkdir(parents=True, exist_ok=True)
                # Many tilings include this one for its helpers alone.
                brings_helpers = name.endswith("atvoss/broadcast/broadcast_tiling.h")
                header.write_text(f'#include "{INTERFACE / "base_helpers.h"}"\n' * brings_helpers, "utf-8")
        empty.mkdir(parents=True, exist_ok=True)
        options = [
            *SECTIONS,
            "-include",
            _precompiled_interface(),
            "-idirafter",
            empty,
            *(f"-D{each}" for each in defines),
        ]
        text = "".join(files[path].text for path in files.closure([source]))
        if "AscendC::BLOCK_CUBE" in text or not re.search(r"\b(BLOCK_CUBE|ONE_BLK_SIZE)\s*=", text):
            options += ["-include", INTERFACE / "block_sizes.h"]
        # The interface includes <cfloat>, which CANN's headers do not.
        if taken := re.findall(r"\b(?:float|double)\s+((?:FLT|DBL)_[A-Z_]+)\s*=", text):
            (folder / "own_names.h").write_text("".join(f"#undef {name}\n" for name in taken), "utf-8")
            options += ["-include", folder / "own_names.h"]
        try:
            return _compile(files.copy(source, edits, folder), folder / "source.o", *options)
        except builds.BuildError as error:
            message = re.sub(r" \(docs/ascendc-api[^)]*\)", "", digest_errors(source, str(error)))
            if any("atvoss/" in name for name in absent) and _OF_ATVOSS.search(str(error)):
                message = f"{source.name} uses opbase's atvoss templates, which mhclab does not support"
            elif any(name.startswith("hccl/") for name in absent) and "Hccl" in str(error):
                message = f"{source.name} uses HCCL, the communication between cards, which mhclab does not support"
            elif missing := [name for name in absent if not is_known_header(name)]:
                message += f"\nThese headers were not found, and read as empty: {', '.join(missing)}. See includes="
            raise Refused(message, str(error)) from None

    return builds.cached("host", builds.digest(files.digest(source, edits), defines, interface_digest()), build)


def each_at_once(build: Callable[[Path], Path], sources: Iterable[Path]) -> dict[Path, Path | CompileError]:
    """Each source's object file, or its error. The interface is built meanwhile, the first time."""

    def attempt(source: Path) -> Path | CompileError:
        try:
            return build(source)
        except CompileError as error:
            return error

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        interface = pool.submit(_interface_object)
        sources = list(sources)
        results = dict(zip(sources, pool.map(attempt, sources), strict=True))
        interface.result()
    return results


def objects(build: Callable[[Path], Path], sources: Iterable[Path]) -> list[Path]:
    """As `each_at_once`, where every source must compile."""
    built = list(each_at_once(build, sources).values())
    if error := next((each for each in built if isinstance(each, CompileError)), None):
        raise error
    return [each for each in built if isinstance(each, Path)]


def _stand_in(number: int, symbol: str, function: str) -> str:
    body = _STAND_INS.get(
        function.partition("(")[0].rpartition("::")[2], "if (mhclab_deciding) __builtin_trap(); return 0"
    )
    return f'int f{number}() asm("{symbol}"); int f{number}() {{ {body}; }}'


def link(objects: Sequence[Path], lacking: Mapping[str, str]) -> Path:
    """The program. Each symbol of `lacking` becomes a function that crashes, and is named, if a decision calls it."""

    def build(folder: Path) -> Path:
        inputs = [*objects, _interface_object()]
        if lacking:
            lines = [_stand_in(number, *each) for number, each in enumerate(lacking.items())]
            (folder / LACKING).write_text("\n".join(["extern bool mhclab_deciding;", *lines]), "utf-8")
            inputs.append(_compile(folder / LACKING, folder / "lacking.o"))
        try:
            builds.run_tool(
                "link host code", ["env", "LC_ALL=C", *compiler(), *inputs, "-o", folder / "host", *LINK_FLAGS]
            )
        except builds.BuildError as error:
            if not (symbols := list(dict.fromkeys(_UNDEFINED.findall(str(error))))):
                raise
            names = builds.run_tool("name symbols", ["c++filt", *symbols]).splitlines()
            raise Undefined(dict(zip(symbols, names, strict=True))) from None
        return folder / "host"

    return builds.cached("host", builds.digest([each.name for each in objects], lacking, LINK_FLAGS), build)
