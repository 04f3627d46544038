"""Building device code against mhclab's kernel_operator.h."""

import shutil
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from mhclab import paths
from mhclab.custom.diagnostics import CompileError, digest_errors
from mhclab.devices import builds, host

HEADERS = paths.KERNELS / "host"
# The vendor's compiler takes f<T>(tensor) for AscendC::f without `using`, which C++17 does not and C++20 does.
# As on the chip, a product is never fused with a sum, and pointers of different types may name the same memory.
FLAGS = ("-std=c++2a", "-O1", "-w", "-Wno-narrowing", "-ffp-contract=off", "-fno-strict-aliasing", "-fwrapv", "-pipe")
FLAGS_TO_LINK = ("-shared", "-fPIC", "-fvisibility=hidden", "-Wl,--no-undefined", "-Wl,-Bsymbolic")


@cache
def _headers_digest() -> str:
    return builds.digest(*sorted(HEADERS.glob("*.h")), *sorted(HEADERS.glob("api/*.h")))


def build(source: Path, text: str, defines: Sequence[str], exports: Mapping[str, str]) -> Path:
    """The library that exports each C++ function under its symbol. `source` is only named in errors."""
    lines = ['#include "kernel_operator.h"', '#include "entry.h"', text]
    for symbol, function in exports.items():
        lines += ['#line 1 "<template arguments>"', f"MHCLAB_EXPORT_AS({symbol}, {function})"]
    whole = "\n".join(lines) + "\n"
    command = [*builds.host_compiler(), *FLAGS, *FLAGS_TO_LINK, f"-I{HEADERS}", *(f"-D{each}" for each in defines)]

    def compile_in(folder: Path) -> Path:
        (folder / "kernel.cpp").write_text(whole, encoding="utf-8")
        files = [folder / "kernel.cpp", "-o", folder / "kernel.so", host.RUNTIME, f"-Wl,-rpath,{host.RUNTIME.parent}"]
        try:
            builds.run_tool("compile a kernel", [*command, *files])
        except builds.BuildError as error:
            raise CompileError(digest_errors(source, str(error))) from None
        return folder / "kernel.so"

    installed = Path(shutil.which(command[0]) or "").stat().st_mtime
    key = builds.digest(whole, command, installed, _headers_digest(), str(host.RUNTIME))
    return builds.cached("kernels", key, compile_in)
