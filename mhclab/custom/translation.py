"""The text that the host compiler gets: a view's device code, with the headers and macros that it needs."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mhclab import cxx
from mhclab.chips.architectures import ATLAS_A2
from mhclab.custom import building, dialect, headers, lacking
from mhclab.custom.declarations import Declaration
from mhclab.custom.diagnostics import CompileError
from mhclab.custom.lacking_paths import LackingPaths
from mhclab.custom.left_out import LeftOut
from mhclab.custom.source import Core, Source, View
from mhclab.devices import builds

_FOR_EACH_CORE = {"__BLOCK_LOCAL__", "__WORKGROUP_LOCAL__", "block_local", "workgroup_local"}


class Unit:
    """`core` is the only kind of core that will run it, if there is one. `also` are names that it must declare.

    `tiling_prelude` gives the C++ of the tiling structs, from the names that the code uses.
    """

    def __init__(
        self,
        source: Source,
        view: View,
        core: Core | None,
        also: Sequence[str],
        tiling_prelude: Callable[[Iterable[str]], str],
    ) -> None:
        self.source, self.view, self.core = source, view, core
        in_defines = cxx.words(" ".join(each.partition("=")[2] for each in source.defines)) if also[2:] else []
        self.kept = view.outline.device_code([*also, *in_defines], headers.library())
        self.names = set(also).union(in_defines, *(each.uses for each in self.kept))
        self.tiling = tiling_prelude(self.names)
        self.names.update(cxx.words(self.tiling))
        self._lacking_paths = LackingPaths(view.outline, self.kept, source.architecture)
        self._keeps_assertions, self._own_names_win = True, False  # each changes if the build fails for it
        self._only_key: int | None = None  # likewise

    def build(self, exports: Mapping[str, str]) -> Path:
        kernels = {word for function in exports.values() for word in cxx.words(function)}
        left_out = LeftOut(self.view, self.kept, self.names, kernels)
        on_a2 = self.source.architecture == ATLAS_A2
        try:
            library = self._build_without(left_out, exports) if left_out else self._build(exports, None)
        except CompileError as error:
            if needed := self._lacking_paths.needed_by(str(error)):
                raise CompileError("\n".join([f"{self.source.path.name} does not compile:", *needed])) from None
            raise CompileError(lacking.explained(str(error)) if on_a2 else str(error)) from None
        if on_a2 and (lacks := lacking.cast_of_eight_bit_floats(self.names, library)):
            raise CompileError(f"{self.source.path.name} does not compile: {lacks}")
        return library

    def _build_without(self, left_out: LeftOut, exports: Mapping[str, str]) -> Path:
        try:
            return self._build(exports, left_out)
        except CompileError as error:
            title, _, errors = str(error).partition("\n")
        with suppress(CompileError):  # the names may be the kernel's own, of members or of variables
            return self._build(exports, None)
        lines = [needed] if (needed := left_out.needed_by(errors)) else [left_out.first_reached(), errors]
        raise CompileError("\n".join(filter(None, [title, *lines])))

    def _build(self, exports: Mapping[str, str], left_out: LeftOut | None) -> Path:
        text, drops_unused = self.text(left_out), bool(left_out or self._lacking_paths)
        while True:
            try:
                return building.build(self.source.path, text, exports, self.source.architecture, drops_unused)
            except CompileError as error:
                # A build for a card never compiles what is inside an ASSERT.
                self._keeps_assertions &= not re.search(r"\b(ASCENDC_)?ASSERT\b", str(error))
                self._own_names_win |= bool(
                    re.search("ambiguous|redefinition|multiple definition|redeclared|conflict|follows non-", str(error))
                )
                keys = (
                    cxx.evaluate(each.partition("=")[2]) for each in self.source.defines if "TILING_KEY_VAR=" in each
                )
                self._only_key = next((int(key.value) for key in keys if key), None)
                if text == (text := self.text(left_out)):
                    raise

    def text(self, left_out: LeftOut | None = None) -> str:
        rewrites_specialisations = not builds.host_compiler_is_clang()

        calls, forwarders = self._calls_that_may_be_values(), {}

        def edits(declaration: Declaration) -> Iterator[dialect.TokenEdit]:
            tokens = declaration.tokens
            for start, at, end in dialect.calls_as_values(tokens, calls) if calls & declaration.uses else ():
                file, line = self.view.outline.place(declaration, at)
                name, given = f"mhclab_{tokens[at]}_{declaration.first + at}", list(cxx.split(tokens[at + 2 : end - 1]))
                forwarders[name] = f'# {line} "{file}"\n{dialect.forwarder(name, tokens[at], given)}'
                yield start, at + 1, name
            if self._only_key is not None:
                yield from dialect.branches_of_other_keys(tokens, self._only_key)
            yield from self._lacking_paths.edits.get(declaration, ())
            yield from dialect.edits(tokens, self.core, self._keeps_assertions)
            yield from dialect.vector_functions(tokens, lambda at: self.view.outline.place(declaration, at)[1])
            if rewrites_specialisations and "template < >" in " ".join(tokens[3:]):
                yield from dialect.specialisations_in_classes(tokens)

        def edits_and_cuts(declaration: Declaration) -> list[dialect.TokenEdit]:
            cuts = left_out.cuts.get(declaration, []) if left_out else []
            outermost = [cut for cut in cuts if not any(other[0] <= cut[0] and cut[1] < other[1] for other in cuts)]
            return outermost + [
                edit for edit in edits(declaration) if not any(cut[0] <= edit[0] < cut[1] for cut in cuts)
            ]

        dropped = left_out.dropped if left_out else set()
        if self._own_names_win:
            dropped = dropped | self.view.outline.host_twins(self.kept)
        kept = [each for each in self.kept if each not in dropped]
        code = self.view.outline.text_of(kept, edits_and_cuts)
        # The user's macros have been expanded. They come last, for template arguments, and never reach the headers.
        defines = [each.partition("=") for each in self.source.defines]
        macros = [
            f"#undef {name.partition('(')[0]}\n#define {name} {value if has else 1}" for name, has, value in defines
        ]
        key = [macro for macro in macros if macro.startswith("#undef TILING_KEY_VAR\n")]
        prelude = [*self._prelude(code), *self._lacking_paths.prelude, *(left_out.prelude if left_out else ())]
        return "\n".join([*prelude, *key, self.tiling, *forwarders.values(), code, *macros])

    def _calls_that_may_be_values(self) -> set[str]:
        if not re.search(r"\bvoid\s*\(", self.view.text):  # no type of a function
            return set()
        included = [headers.HEADERS / "kernel_operator.h", *headers.needed_for(self.names)]
        calls = {name for header in included for name in headers.calls_in(header) & self.names}
        return {name for name in calls if not self.view.outline.named(name)}

    def _prelude(self, code: str) -> Iterator[str]:
        if self.view.cube_only:
            yield "#define ASCENDC_CUBE_ONLY"
        own = {name for name in self.names if self.view.outline.named(name)} if self._own_names_win else set()
        needed = headers.needed_for(self.names - {name for name in own if f"AscendC::{name}" not in code})
        if re.search(r'(?m)^#include ["<]op_kernel/(math|platform)_util\.h', self.view.as_preprocessed) and not any(
            path.name in ("math_util.h", "platform_util.h") and b"namespace Base" in path.read_bytes()
            for path in self.view.files
        ):
            needed.append(headers.HEADERS / "library" / "operator_base.h")
        if "matmul" not in self.view.outline.namespaces and re.search(r"\bnamespace\s+matmul\b|\bmatmul\s*::", code):
            needed.append(headers.HEADERS / "library" / "matmul" / "namespace.h")
        yield from (f'#include "{path.relative_to(headers.HEADERS)}"' for path in needed)
        if "g_coreType" in self.names:
            yield f"constexpr int32_t g_coreType = AscendC::{'AIC' if self.core == 'cube' else 'AIV'};"
        if self.names & _FOR_EACH_CORE:
            yield "#undef MHCLAB_HAS_BLOCK_LOCALS\n#define MHCLAB_HAS_BLOCK_LOCALS true"
