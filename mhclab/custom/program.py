"""From a source file and the choices made for it, to kernels that a device can launch."""

import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mhclab import cxx
from mhclab.chips import Chip
from mhclab.custom import building, headers, layouts, translation
from mhclab.custom.diagnostics import CompileError
from mhclab.custom.source import Core, Source, stored
from mhclab.custom.tiling import Tiling
from mhclab.custom.variants import Variant
from mhclab.devices import builds, signatures
from mhclab.devices.host import CORES_IN_BLOCK
from mhclab.devices.launch import Kernel, Kind
from mhclab.devices.signatures import Parameter, Signature
from mhclab.paths import KERNELS

_USES_CUBE = r"Position :: (A1|B1|A2|B2|CO1)\b|Hardware :: L[01]|\b(Mmad|Fixpipe|MatmulImpl) [(<]|\bREGIST_MATMUL_OBJ\b"
_USES_VECTORS = r":: (VECIN|VECOUT|VECCALC|LCM|UB)\b|\bTBuf < >|\b(CrossCoreSetFlag|REGIST_MATMUL_OBJ)\b"
_CORES: dict[Kind, tuple[Core, ...]] = {
    kind: (("vector",) if vectors else ()) + (("cube",) if cubes else ())  # type: ignore[misc]
    for kind, (cubes, vectors) in CORES_IN_BLOCK.items()
}
_KEY_TEST = r"\bTILING_KEY_(?:IS|LIST)\s*\(([^()]*)"


@dataclass(frozen=True)
class Options:
    """The choices of `compile_kernel` that are not the preprocessor's."""

    tiling: Tiling | None = None
    key: int | None = None
    kind: Kind | None = None
    constants: Mapping[str, Any] = field(default_factory=dict)
    auto_sync: bool = True
    chip: Chip | None = None  # without one, the kernels are built for whichever chip they are run on
    vf_fusion: bool = False


class Program:
    """One file under one set of options."""

    def __init__(self, source: Source, options: Options) -> None:
        self.options, self.key = options, options.key
        if self.key is not None:
            source = replace(source, defines=(*source.defines, f"TILING_KEY_VAR={self.key}UL"))
        self.variant = Variant(source, options.constants)
        self.source = self.variant.source
        self.views = self.source.views
        self.text, self.files = self.views["vector"].text, self.source.files
        self.signatures = self._read_signatures()
        self._code: dict[Signature, str] = {}
        self._uses: dict[tuple[Signature, str], bool] = {}
        self._kernels: dict[tuple[str, tuple[str, ...]], Kernel] = {}

    def _read_signatures(self) -> dict[str, Signature]:
        architecture = self.source.architecture
        try:
            if found := {each.qualified_name: each for view in self.views.values() for each in view.signatures}:
                return found
            reason = f"it has no __global__ function, or an #if leaves it out of a build for {architecture.name}"
        except ValueError as error:
            reason = str(error)
            if "never closed" in reason:
                # The compiler words it better, if it objects too.
                building.build(self.source.path, self.text, {}, architecture)
        raise CompileError(f"{self.source.path.name} does not compile: {reason}")

    @cached_property
    def tiling_struct(self) -> str | None:
        """The C++ type that GET_TILING_DATA reads under this key. What the source itself registers comes first."""
        for condition, struct in re.findall(
            r'\bREGISTER_TILING_FOR_TILINGKEY\s*\(\s*"([^"]*)"\s*,\s*([\w:]+)', self.text
        ):
            holds = cxx.evaluate(
                re.sub(r"TILING_KEY_IS\s*\(", "(TILING_KEY_VAR == ", condition).replace(
                    "TILING_KEY_VAR", f"{self.key}UL"
                )
            )
            if holds and holds.value:
                return str(struct)
        if registered := re.search(r"\bREGISTER_TILING_DEFAULT\s*\(\s*([\w:]+)", self.text):
            return registered[1]
        tiling = self.options.tiling
        if tiling is None:
            return None
        struct = tiling.struct_for((each.name for each in self.signatures.values()), self.key)
        return self._defined_by_source(struct) or struct

    def _defined_by_source(self, struct: str) -> str | None:
        named = re.search(rf"\b(struct|class)\b[^;{{}}]*\b{struct}\b", self.text)
        return self.views["vector"].structs.plain_name(struct) if named else None

    def _tiling_prelude(self, names: Iterable[str]) -> str:
        """The structs of `tiling=` that the kernel names and does not define, and which one GET_TILING_DATA reads."""
        tiling, struct = self.options.tiling, self.tiling_struct or ""
        wanted = {
            name
            for name in {*names, struct} & set(tiling.structs if tiling else ())
            if not self._defined_by_source(name)
        }
        found = tiling.definitions(wanted) if tiling else {}
        # One that the source defines too keeps its place in the layout, under another name.
        text = "\n".join(found.values())
        for name in filter(self._defined_by_source, found):
            text = re.sub(rf"\b{name}\b", f"Mhclab{name}", text)
        return f"{text}\n#define MHCLAB_TILING {struct}\n" if struct else text

    def layout(self, parameter: Parameter, value: Any) -> layouts.DType | None:
        """Of the struct that a parameter holds or points to. Without fields to match, none is needed."""
        is_record = isinstance(value, np.ndarray | np.void)
        if not (is_record or isinstance(value, Mapping)):
            return None
        name, tiling = parameter.type.rstrip("*&"), self.options.tiling
        if name == "uint8_t":
            named = re.search(r"\bGET_TILING_DATA\w*_WITH_STRUCT\s*\(\s*([\w:]+)", self.text)
            name = self.tiling_struct or (named[1] if named else "")
            if tiling and name in tiling.structs:
                matching = tiling.with_fields(value.dtype.names or () if is_record else value, name)
                return layouts.dtype_of(matching or tiling.structs[name])
        if is_record:
            return None
        if not name:
            raise TypeError(f"{parameter.name} is a dict, but of which struct? Name it in compile_kernel(tiling=...)")
        own = self.views["vector"].structs
        given = tiling and tiling.structs.get(name)
        return layouts.dtype_of(own[name] if name in own else given or layouts.library_struct(name) or own[name])

    @cached_property
    def tiling_parameters(self) -> set[str]:
        """The names that GET_TILING_DATA and its like read from."""
        return set(re.findall(r"\bGET_TILING_DATA\w*\s*\([^()]*,\s*(\w+)\s*\)", self.text))

    @cached_property
    def _tested_keys(self) -> list[int | None]:
        tested = ",".join(re.findall(_KEY_TEST, self.text + self.views["cube"].text)).split(",")
        return [int(each.value) if (each := cxx.evaluate(text)) else None for text in tested if text.strip()]

    @property
    def keys(self) -> list[int]:
        """Those that the source tests for, as far as they are plain numbers."""
        return sorted({key for key in self._tested_keys if key is not None})

    def require_known_key(self, key: int | None) -> None:
        """With a key that no branch tests for, the kernel would silently do nothing."""
        if key is None or key in self.keys or not self.keys or None in self._tested_keys:
            return
        if not any(b"TILING_KEY_VAR" in path.read_bytes() for path in self.files):
            raise ValueError(f"tiling_key is {key}, and the kernel tests only for {', '.join(map(str, self.keys))}")

    def uses(self, signature: Signature, pattern: str) -> bool:
        """Whether a pattern is in the kernel or in what it calls, with a space between tokens."""
        if (signature, pattern) in self._uses:
            return self._uses[signature, pattern]
        if signature not in self._code:
            reached = (each for view in set(self.views.values()) for each in view.outline.reached([signature.name]))
            self._code[signature] = " ".join(" ".join(each.tokens) for each in reached)
        return self._uses.setdefault((signature, pattern), bool(re.search(pattern, self._code[signature])))

    def _mark(self, signature: Signature) -> str:
        """The vendor's name for the kernel's type under this key, if the source states one."""
        body = " ".join(" ".join(each.tokens) for each in self.views["vector"].outline.named(signature.name))
        for_key = re.search(rf"KERNEL_TASK_TYPE \( {self.key}[uUlL]* , (?:\w+ :: )*(\w+)", body)
        return for_key[1] if for_key else signature.kernel_type or ""

    def _single_kind(self, signature: Signature) -> str:
        """The mark, as the source spells it, that says that the kernel is for one kind of core alone."""
        mark = self._mark(signature)
        if self.options.kind or not mark.endswith("_ONLY"):
            return ""
        return mark if self.uses(signature, mark) else "__vector__" if "AIV" in mark else "__cube__"

    def kind(self, signature: Signature) -> Kind:
        """Like the vendor's build, it tells an unmarked kernel by its code."""
        mark = self._mark(signature)
        if chosen := self.options.kind or ("mixed_1_1" if mark.endswith("AIC_1_1") else signatures.KINDS.get(mark)):
            return chosen
        if not self.uses(signature, _USES_CUBE):
            return "vector"
        return "mixed" if self.uses(signature, _USES_VECTORS) and not self.views["cube"].cube_only else "cube"

    def kernel(self, signature: Signature, template_arguments: Sequence[str] = ()) -> Kernel:
        """Kernels that are no templates share one build."""
        key = signature.qualified_name, tuple(template_arguments)
        if key not in self._kernels:
            self.build([signature] if signature.template else None, key[1])
        return self._kernels[key]

    def build(self, wanted: Sequence[Signature] | None = None, template_arguments: tuple[str, ...] = ()) -> None:
        wanted = wanted or [each for each in self.signatures.values() if not each.template]
        instance = f"<{', '.join(template_arguments)}>"
        names = {each: each.qualified_name + (instance if each.template else "") for each in wanted}
        kinds = {each: self.kind(each) for each in wanted or self.signatures.values()}
        cores = sorted({core for kind in kinds.values() for core in _CORES[kind]}, reverse=True)
        apart = len(cores) == 1 or self.views["cube"].text != self.text or "g_coreType" in self.text

        def library(core: Core) -> Path:
            view = self.views[core]
            present = {each.qualified_name for each in view.signatures}
            exports = {_symbol(name): name for each, name in names.items() if each.qualified_name in present}
            also = cxx.words(f"{instance} {self.tiling_struct or ''}")
            unit = translation.Unit(self.source, view, core if apart else None, also, self._tiling_prelude)
            return unit.build(exports)

        with ThreadPoolExecutor(2) as pool:
            built = list(pool.map(library, cores)) if apart and len(cores) == 2 else [library(cores[0])] * len(cores)
        libraries = dict(zip(cores, built, strict=True))
        for each, name in names.items():
            own = [libraries[core] for core in _CORES[kinds[each]]]
            calls = set().union(*map(headers.high_level_calls, own))
            self._kernels[each.qualified_name, template_arguments] = Kernel(
                name,
                kinds[each],
                self._for_a_card(each),
                own[0],
                builds.digest(
                    kinds[each], self.options.auto_sync, self.options.vf_fusion, *(path.name for path in own)
                ),
                self.source.defines,
                trusted=False,
                includes=self.source.includes,
                symbol=_symbol(name),
                cube_library=own[-1],
                synchronises_cores=self.uses(each, r"\b(SyncAll|CrossCoreWaitFlag|WaitEvent|wait_flag_dev)\b"),
                auto_sync=self.options.auto_sync,
                vf_fusion=self.options.vf_fusion,
                single_kind=self._single_kind(each),
                architecture=self.source.architecture,
                library_calls=tuple(sorted(call for call in calls if len(names) == 1 or self.uses(each, rf"\b{call}"))),
            )

    def _for_a_card(self, signature: Signature) -> Path:
        """The vendor's direct launch lacks the tiling macros, so a kernel that uses them gets them in a wrapper."""
        if not ("TILING" in self.text and self.uses(signature, "TILING")):
            return self.source.path
        prelude = self._tiling_prelude(self.views["vector"].outline.tokens)
        lines = ['#include "kernel_operator.h"', prelude, f'#include "{KERNELS / "acl" / "tiling.h"}"']
        return stored("\n".join([*lines, f'#include "{self.source.path}"\n']), "with_tiling.cpp")


def _symbol(name: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9]', '_', name)[:40]}_{builds.digest(name)[:8]}"
