"""Building a project's kernel for one combination of dtypes, one tiling key and one value of each constant."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mhclab import paths
from mhclab.custom import headers
from mhclab.custom.diagnostics import CompileError
from mhclab.custom.program import Options, Program
from mhclab.custom.projects import files, templates
from mhclab.custom.projects.combinations import Combination
from mhclab.custom.projects.definition import CANN_NAMES
from mhclab.custom.projects.files import Edits
from mhclab.custom.projects.project import Project, simplified
from mhclab.custom.projects.structs import Structs
from mhclab.custom.source import Source, stored
from mhclab.custom.tiling import Tiling
from mhclab.devices import builds
from mhclab.devices.launch import Kernel
from mhclab.devices.signatures import Signature
from mhclab.errors import DoesNotFit

_CODE_SECTIONS = (".text*", ".rodata*", ".data*", ".tdata*")  # the others may name the folder of the build


class Built(NamedTuple):
    kernel: Kernel
    signature: Signature


def entry_file(project: Project, structs: Structs, edits: Edits) -> Path:
    """A file in the cache that defines the tiling structs, and then includes the edited copy of the kernel."""
    source = project.kernel_source
    if source is None:
        raise CompileError(f"{project.folder / 'op_kernel'} has no source file for {project.definition.type}")
    folder = paths.cache("kernel-copies") / builds.digest(project.files.digest(source, edits), Path(files.__file__))
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as partial:
            (copies := Path(partial, "copies")).mkdir()
            project.files.copy(source, edits, copies)
            with suppress(OSError):  # another process was first
                copies.rename(folder)
    text = "\n".join(project.files[path].text for path in project.kernel_files)
    named = {name for name in structs.layouts if name in text}
    provided = {name for name in structs.layouts if name in headers.library()}
    wanted = {*structs.by_key.values(), *named} - {name for name in named if _always_defines(project, name)}
    lines = [
        '#include "kernel_operator.h"',
        structs.definitions(sorted(wanted), provided),
        f'#include "{next(folder.glob("0_*"))}"',
    ]
    return stored("\n".join(lines) + "\n", source.name)


def _always_defines(project: Project, struct: str) -> bool:
    """Whether the kernel has a struct of its own by this name."""
    pattern = re.compile(rf"\b(struct|class)\s+(alignas\s*\(\w+\)\s*)?{struct}\s*[{{:]")
    return any(pattern.search(project.files[path].text) for path in project.kernel_files)


def defines_for(project: Project, combination: Combination) -> tuple[str, ...]:
    found = {}
    for port, dtype, form in zip(project.definition.ports, combination.types, combination.formats, strict=True):
        name = port.name.upper()
        found[f"DTYPE_{name}"] = templates.kernel_type(dtype)
        found[f"ORIG_DTYPE_{name}"] = CANN_NAMES[dtype]
        found[f"FORMAT_{name}"] = f"FORMAT_{form}"
    own = (f"{name}={value}" for name, value in found.items() if name != value)
    return (*own, *project.kernel_options.defines, *project.defines)


def build(project: Project, entry: Path, defines: Sequence[str], key: int, struct: str | None) -> Built:
    if isinstance(built := _built_or_error(project, entry, defines, key, struct), str):
        raise CompileError(built)
    return built


@lru_cache(1024)
def _built_or_error(project: Project, entry: Path, defines: Sequence[str], key: int, struct: str | None) -> Built | str:
    """An error is kept too, or a key that needs SIMT would be compiled again for each of its shapes."""
    try:
        return _build(project, entry, defines, key, struct)
    except CompileError as error:
        return str(error)


def _build(project: Project, entry: Path, defines: Sequence[str], key: int, struct: str | None) -> Built:
    source = Source(entry, tuple(defines), (), project.target.architecture)
    auto_sync, vf_fusion = project.kernel_options.auto_sync, project.kernel_options.vf_fusion
    options = Options(Tiling(struct) if struct else None, key, auto_sync=auto_sync, vf_fusion=vf_fusion)
    program = Program(source, options)
    signature, arguments = _entry_function(project, program), tuple[str, ...]()
    if signature.template:
        reading = replace(program.source, defines=(*program.source.defines, "MHCLAB_READING_TEMPLATES"))
        arguments, kind, struct = templates.instance(reading.view("vector").text, key)
        program.options = replace(options, kind=kind)
        if struct:
            program.tiling_struct = struct
    try:
        program.require_known_key(key)
    except ValueError as error:
        raise DoesNotFit(f"{project.definition.type}: {error}") from None
    kernel = program.kernel(signature, arguments)
    return Built(replace(kernel, digest=_digest_of_code(kernel), of_project=True), signature)


def _entry_function(project: Project, program: Program) -> Signature:
    definition = project.definition
    for name in filter(None, (definition.kernel_function, definition.type, definition.kernel_file)):
        for signature in program.signatures.values():
            if simplified(signature.name) == simplified(name):
                return signature
    if len(program.signatures) > 1:
        raise CompileError(f"{project.kernel_source} has no __global__ function called {definition.snake_name}")
    return next(iter(program.signatures.values()))


def _digest_of_code(kernel: Kernel) -> str:
    """A digest that an edit leaves alone unless it changes the machine code."""

    def code_of(library: Path) -> Path:
        def extract(folder: Path) -> Path:
            sections = [word for name in _CODE_SECTIONS for word in ("-j", name)]
            builds.run_tool("read a kernel", ["objcopy", "-O", "binary", *sections, library, folder / "code"])
            called = builds.run_tool("read a kernel", ["nm", "--dynamic", "--undefined-only", "--no-sort", library])
            (folder / "digest").write_text(builds.digest(folder / "code", called), "utf-8")
            return folder / "digest"

        return builds.cached("code-digests", library.stem, extract)

    return builds.digest(
        kernel.kind,
        kernel.auto_sync,
        kernel.vf_fusion,
        code_of(kernel.library),
        code_of(kernel.cube_library or kernel.library),
    )
