"""A project under one value of each constant: its host program and its kernels, each built when first needed."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mhclab import cxx
from mhclab.custom import layouts
from mhclab.custom.projects import host_process, kernel_build, tracing
from mhclab.custom.projects.combinations import Combination
from mhclab.custom.projects.files import Edits
from mhclab.custom.projects.messages import Reply
from mhclab.custom.projects.project import Project
from mhclab.custom.projects.structs import DType, Structs, as_values


class Variant:
    def __init__(self, project: Project, edits: Edits) -> None:
        self.project, self.edits = project, edits
        self._plain_layouts: dict[str, DType | None] = {}

    @cached_property
    def host(self) -> Path:
        return self.project.host_program(self.edits)

    @cached_property
    def traced(self) -> tracing.Traced:
        return tracing.build(self.project, self.edits)

    @cached_property
    def structs(self) -> Structs:
        """A constant may be the length of an array in one."""
        if self.edits.keys().isdisjoint(self.project.host_files):
            return self.project.structs
        return Structs.of(host_process.describe(self.host)["structs"], self.project.definition.type)

    @cached_property
    def _kernel_entry(self) -> Path:
        return kernel_build.entry_file(self.project, self.structs, self.edits)

    def kernel(self, combination: Combination, key: int) -> kernel_build.Built:
        defines = kernel_build.defines_for(self.project, combination)
        return kernel_build.build(self.project, self._kernel_entry, defines, key, self.structs.for_key(key))

    def tiling_fields(self, reply: Reply) -> dict[str, Any]:
        """The tiling data by field. Where no struct is known for it, its 32-bit words."""
        named = re.search(r"T = (?:const )?([^\];]+)", text := reply.struct.decode())
        saved = named[1] if named else text
        for name in filter(None, (saved, self.structs.for_key(reply.key), *self._structs_of_the_kernel)):
            dtype = self._layout(name)
            if dtype is not None and (name == saved or -(-dtype.itemsize // 8) == -(-len(reply.data) // 8)):
                return as_values(np.frombuffer(reply.data.ljust(dtype.itemsize, b"\0"), dtype, 1)[0])
        return {"words": np.frombuffer(reply.data, np.uint32, len(reply.data) // 4).tolist()} if reply.data else {}

    @cached_property
    def _structs_of_the_kernel(self) -> list[str]:
        text = "\n".join(self.project.files[path].text for path in self.project.kernel_files)
        naming = r"\b(?:REGISTER_TILING_DEFAULT|GET_TILING_DATA\w*_WITH_STRUCT|TILING_STRUCT_SEL)\s*\(\s*([\w:]+)"
        return list(dict.fromkeys(re.findall(naming, text)))

    def _layout(self, name: str) -> DType | None:
        name_alone, _, arguments = name.removesuffix(">").partition("<")
        if (short := name_alone.rpartition("::")[2]) in self.structs.layouts:
            return self.structs.dtype(short)
        if name not in self._plain_layouts:
            self._plain_layouts[name] = self._plain_layout(short, arguments)
        return self._plain_layouts[name]

    def _plain_layout(self, name: str, template_arguments: str) -> DType | None:
        """Of a struct in plain C++, read from the first host file that defines it, with that file's headers."""
        files = self.project.files
        defining = re.compile(rf"\b(struct|class)\b[^;{{}}]*\b{re.escape(name)}\s*[{{:]|}}\s*{re.escape(name)}\s*;")
        for path in self.project.host_files:
            if defining.search(files[path].text):
                texts: Mapping[Path, str] = {
                    each: cxx.edited(files[each].text, self.edits.get(each, ()))
                    for each in reversed(files.closure([path]))
                }
                try:
                    text = _instantiated("\n".join(texts.values()), name, template_arguments)
                    return layouts.dtype_of(cxx.Structs(text)[name])
                except (TypeError, ValueError, KeyError):
                    return None
        return None


def _instantiated(text: str, struct: str, arguments: str) -> str:
    """With a struct template made a plain struct, after constants and aliases that stand for its parameters."""
    head = re.search(rf"\btemplate\s*<([^<>]*)>(?=\s*(?:struct|class)\s+{re.escape(struct)}\b)", text)
    if not (head and arguments):
        return text
    lines = []
    for parameter, value in zip(head[1].split(","), arguments.split(","), strict=False):
        kind, name = parameter.partition("=")[0].strip().rsplit(maxsplit=1)
        lines.append(f"{'using' if kind in ('class', 'typename') else f'constexpr {kind}'} {name} = {value};")
    return cxx.edited(text, [(*head.span(), " ".join(lines))])
