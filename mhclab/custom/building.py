"""Building device code against mhclab's kernel_operator.h."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from mhclab.chips.architectures import ATLAS_A2, Architecture
from mhclab.custom.diagnostics import CompileError, digest_errors
from mhclab.custom.headers import HEADERS
from mhclab.custom.source import stored
from mhclab.devices import builds, host, timing_counters

# The vendor's compiler takes f<T>(tensor) for AscendC::f without `using`, which C++17 does not and C++20 does.
# As on the chip, a product is never fused with a sum, and pointers of different types may name the same memory.
FLAGS = ("-std=c++2a", "-O1", "-w", "-Wno-narrowing", "-ffp-contract=off", "-fno-strict-aliasing", "-fwrapv", "-pipe")
# Code that C++ leaves undefined is not removed.
FLAGS_TO_KEEP = ("-fno-delete-null-pointer-checks", "-fno-finite-loops")
FLAGS_OF_A_LIBRARY = ("-fPIC", "-fvisibility=hidden", "-gno-column-info")
FLAGS_OF_CLANG = ("-fno-strict-return", "-Wno-everything", "-fpch-instantiate-templates", "-fno-integrated-as")
FLAGS_OF_GCC = ("-fpermissive",)
FLAGS_TO_LINK = ("-shared", "-w", "-Wl,--no-undefined", "-Wl,-Bsymbolic")
_ALWAYS_INCLUDED = '#include "kernel_operator.h"\n#include "entry.h"\n'


@cache
def _headers_digest() -> str:
    patterns = ("*.h", "api/**/*.h", "library/**/*.h", "registers/**/*.h")
    found = (path for pattern in patterns for path in sorted(HEADERS.glob(pattern)))
    return builds.digest(*found, Path(timing_counters.__file__), Path(__file__))


def _precompiled(command: Sequence[str], key: str) -> list[str | Path]:
    """The options that include kernel_operator.h, which is compiled once for all kernels of an architecture."""

    def compile_in(folder: Path) -> Path:
        header = stored(_ALWAYS_INCLUDED, "always.h")
        options = ["-Xclang", "-fno-pch-timestamp"] if builds.host_compiler_is_clang() else []
        builds.run_tool("compile mhclab's headers", [*command, *options, "-xc++-header", header, "-o", folder / "pch"])
        return folder / "pch"

    compiled = builds.cached("headers", key, compile_in, ".h.gch")
    return ["-include-pch", compiled] if builds.host_compiler_is_clang() else ["-include", compiled.with_suffix("")]


def _link(*arguments: object) -> None:
    """Merely starting clang takes as long as the system's compiler needs to link a kernel."""
    driver = ["c++"] if shutil.which("c++") and not os.environ.get("CXX") else builds.host_compiler()
    if shutil.which("ld.gold"):  # which takes half the time, but may crash while it reports an undefined symbol
        with suppress(builds.BuildError):
            builds.run_tool("link a kernel", [*driver, "-fuse-ld=gold", *arguments])
            return
    builds.run_tool("link a kernel", [*driver, *arguments])


def build(
    source: Path,
    text: str,
    exports: Mapping[str, str],
    architecture: Architecture = ATLAS_A2,
    drops_unused: bool = False,
) -> Path:
    """The library that exports each C++ function under its symbol. `source` is only named in errors.

    With `drops_unused`, a function that no export needs may call one that does not exist.
    """
    lines = [text]
    for symbol, function in exports.items():
        lines += ['#line 1 "<template arguments>"', f"MHCLAB_EXPORT_AS({symbol}, ::{function})"]
    whole = "\n".join(lines) + "\n"
    command = [
        *builds.host_compiler(),
        *FLAGS,
        *FLAGS_TO_KEEP,
        *FLAGS_OF_A_LIBRARY,
        *timing_counters.FLAGS,
        *(f"-D{macro}" for macro in architecture.macros),
        f"-I{HEADERS}",
    ]
    if builds.host_compiler_is_clang():
        command += FLAGS_OF_CLANG + timing_counters.FLAGS_OF_CLANG
    else:
        command += FLAGS_OF_GCC + timing_counters.FLAGS_OF_GCC
    setup = builds.digest(command, Path(shutil.which(command[0]) or "").stat().st_mtime, _headers_digest())

    def compile_in(folder: Path) -> Path:
        (folder / "kernel.cpp").write_text(whole, encoding="utf-8")
        assembly = folder / "kernel.s"
        compiler = [*command, *builds.zeroing_flags(*builds.host_compiler())]
        files = [*_precompiled(compiler, setup), folder / "kernel.cpp", f"-fdebug-prefix-map={folder}=."]
        linking = [*FLAGS_TO_LINK, host.RUNTIME, f"-Wl,-rpath,{host.RUNTIME.parent}"]
        if drops_unused:
            files.append("-ffunction-sections")
            linking.append("-Wl,--gc-sections")
        try:
            builds.run_tool("compile a kernel", [*compiler, *files, "-S", "-o", assembly])
            timing_counters.add_counters(assembly, assembly)
            _link(assembly, "-o", folder / "kernel.so", *linking)
        except builds.BuildError as error:
            raise CompileError(digest_errors(source, str(error))) from None
        return folder / "kernel.so"

    return builds.cached("kernels", builds.digest(whole, setup, str(host.RUNTIME)), compile_in)
