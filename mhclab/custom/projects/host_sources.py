"""Which files make up an operator's host code: those in its folder, and those elsewhere that they need."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from mhclab import cxx
from mhclab.custom.diagnostics import CompileError
from mhclab.custom.projects import host_build
from mhclab.custom.projects.checkout import SOURCE_SUFFIXES, Checkout, code_files, operator_folder
from mhclab.custom.projects.files import Files
from mhclab.custom.projects.targets import A2

MOST_SOURCES = 200
_NOT_HOST_CODE = re.compile(
    r"/(op_api|op_kernel\w*|framework|examples|fusion_pass|stub)/|/(aclnn|fallback)_|_(plugin|fallback)\."
)
_REGISTERS = r"IMPL_OP\w*|REGISTER_(?!TILING_DATA)\w*TILING\w*"
_LOADS_A_LIBRARY = re.compile(r"\b(dlopen|dlsym|GetFunc)\s*[(<]")
_TILES = re.compile(r"\b(OP_ADD|IMPL_OP_OPTILING|REGISTER_(?!TILING_DATA)\w*TILING\w*|SetTilingKey|SetBlockDim)\s*\(")


class HostSources:
    """Grows, from the operator's own files, until they link."""

    def __init__(self, checkout: Checkout, files: Files, defines: Sequence[str]) -> None:
        self.checkout, self.files, self.defines, self.folder = checkout, files, defines, checkout.folder
        self.objects: dict[Path, Path] = {}
        self.failures: dict[Path, CompileError] = {}  # of files that no decision needs
        self.lacking: dict[str, str] = {}
        self._texts: dict[Path, str] = {}
        in_folder = [path.resolve() for path in host_sources_in(self.folder)]
        self.for_other_chips = [path for path in in_folder if checkout.is_for_another_chip(path)]
        # Where two files register a function, the later one's counts.
        in_folder.sort(key=lambda path: checkout.target.owns(path, self.folder))
        self.add([path for path in in_folder if path not in self.for_other_chips], needed=True)

    def add(self, sources: Sequence[Path], needed: bool) -> bool:
        """Whether any new file compiled. If they are `needed`, one that takes part in the tiling must."""
        new = [path for path in dict.fromkeys(sources) if path not in self.objects and path not in self.failures]
        if len(self.objects) + len(new) > MOST_SOURCES:
            raise ValueError(f"the host code of {self.folder} has more than {MOST_SOURCES} source files")
        for path in new:
            self.files.add(path, self.checkout)
        built = host_build.each_at_once(lambda path: host_build.compile_source(self.files, path, {}, self.defines), new)
        for path, result in built.items():
            if isinstance(result, Path):
                self.objects[path] = result
            elif self._is_for_later_chips(path):
                self.failures[path] = result
                self.for_other_chips.append(path)
            elif needed and _TILES.search(cxx.blanked(self.files[path].text)):
                raise result
            else:
                self.failures[path] = result
        return any(path in self.objects for path in new)

    def _is_for_later_chips(self, source: Path) -> bool:
        """Whether it is one tiling template among others, built on ATVOSS, which A2 does not have.

        On the 950 such a template has its turn, so without it a shape would silently go to the next one.
        """
        if self.checkout.target != A2 and re.search(_REGISTERS, self.files[source].text):
            return False
        absent = (name for path in self.files.closure([source]) for name in self.files[path].absent)
        return "IMPL_OP_OPTILING" not in self.files[source].text and any("atvoss/" in name for name in absent)

    def link(self) -> Path:
        while True:
            try:
                return host_build.link(list(self.objects.values()), self.lacking)
            except host_build.Undefined as error:
                candidates = self._by_nearness()
                definers = {symbol: self._definer(name, candidates) for symbol, name in error.symbols.items()}
                if self.add([path for path in definers.values() if path], needed=False):
                    continue
                for symbol, name in error.symbols.items():
                    failure = self.failures.get(definers[symbol] or Path())
                    if "(" not in name and " for " not in name:  # a variable: no stand-in could notice that it is read
                        raise failure or error from None
                    self.lacking[symbol] = name

    def add_registrations(self, operator_type: str, has_tiling: bool, infers_shapes: bool) -> bool:
        """Add the files elsewhere that register a function or a tiling template for this operator."""
        related = self._related_folders() - {self.folder}
        if has_tiling and infers_shapes and not related:
            return False
        unused = (path for path in self._candidates if path not in self.objects)
        elsewhere = [path for path in unused if not self.checkout.is_for_another_chip(path)]
        near = [path for path in elsewhere if operator_folder(path) in related]

        def registering(macros: str, sources: Sequence[Path]) -> list[Path]:
            pattern = re.compile(rf'\b(?:{macros})\s*\(\s*"?{operator_type}\b')
            return [path for path in sources if operator_type in self._text(path) and pattern.search(self._text(path))]

        found = registering(_REGISTERS, near)
        if not found and not (has_tiling and infers_shapes):  # perhaps through a macro of the repository's own
            found = registering(r"(?!\w*TILING_DATA)[A-Z_]*(?:TILING|INFER)[A-Z_]*", near)
        # A folder of the same name holds another operator of that name, such as an experimental one.
        far = [path for path in elsewhere if (operator_folder(path) or path).name != self.folder.name]
        if not found and not has_tiling:
            # Another chip's file may choose between its own tiling and A2's, but cannot stand for a missing one.
            has_own = any(_TILES.search(self.files[path].text.replace("OP_ADD", "")) for path in self.objects)
            found = registering("IMPL_OP_OPTILING", [*far, *(self.for_other_chips if has_own else ())])[:1]
        if not found and not infers_shapes:
            found = registering("IMPL_OP_INFERSHAPE", far)[:1]
        return self.add(found, needed=True)

    def _related_folders(self) -> set[Path]:
        """The operator folders whose headers it includes, or that its CMake files depend on."""
        found = {operator_folder(path) for path in self.files.closure(self.objects)}
        listed = " ".join(
            " ".join(re.findall(r"(?:DEPENDENCIES|_depends)\s([^)]*)", cxx.read(path)))
            for path in (self.folder / "CMakeLists.txt", self.folder / "op_host" / "CMakeLists.txt")
            if path.is_file()
        )
        if names := {Path(word).name for word in listed.replace('"', " ").split()}:
            found |= {owner for path in self._candidates if (owner := operator_folder(path)) and owner.name in names}
        return {folder for folder in found if folder and (folder == self.folder or folder.name != self.folder.name)}

    @cached_property
    def _candidates(self) -> list[Path]:
        start = len(str(self.checkout.root))
        return [path for path in self.checkout.sources() if not _NOT_HOST_CODE.search(str(path), start)]

    def _text(self, path: Path) -> str:
        if path not in self._texts:
            self._texts[path] = cxx.read(path)
        return self._texts[path]

    def _definer(self, name: str, candidates: Sequence[Path]) -> Path | None:
        """The nearest source that defines a function, a variable or a class's virtual functions."""
        plain = re.sub(r"\[abi:\w+\]", "", name.partition("(")[0])
        while "<" in plain and (shorter := re.sub(r"<[^<>]*>", "", plain)) != plain:
            plain = shorter
        *scopes, last = plain.split()[-1].split("::")
        if " for " in name:
            definition = rf"\b{last}::~?\w+\s*\([^;{{}}]*\{{"
        elif "(" in name:
            definition = (
                rf"(?<![\w.>~]){re.escape(last)}\s*\((?:[^;{{}}()]|\([^;()]*\))*\)\s*(?:const\s*|noexcept\s*)*[{{:]"
            )
        else:
            definition = rf"\b{re.escape(last)}\s*(?:\[\w*\]\s*)*[={{(]"
        words = [last, *scopes]
        for path in candidates:
            may_define = path not in self.objects and all(word in self._text(path) for word in words)
            if may_define and re.search(definition, cxx.blanked(self._text(path))):
                # One that passes the call on to a library of CANN's would fail in silence, and the tiling go on.
                return None if _LOADS_A_LIBRARY.search(self._text(path)) else path
        return None

    def _by_nearness(self) -> list[Path]:
        """First the sources that go with the headers in use, then those in the same operators' folders."""
        headers = self.files.closure(self.objects)
        stems, names = {path.with_suffix("") for path in headers}, {path.stem for path in headers}
        folders = {operator_folder(path) for path in headers}

        def distance(path: Path) -> tuple[bool, ...]:
            owner = operator_folder(path)
            return path.with_suffix("") not in stems, owner != self.folder, owner not in folders, path.stem not in names

        return sorted(self._candidates, key=distance)


def host_sources_in(folder: Path) -> Iterator[Path]:
    for path in (*code_files(folder / "op_host"), *(folder / "op_graph").glob("*infer*")):
        if path.suffix in SOURCE_SUFFIXES and not _NOT_HOST_CODE.search(str(path), len(str(folder))):
            yield path


def sets_blocks(files: Files, sources: Iterable[Path]) -> bool:
    """Whether these sources hold a whole tiling."""
    return any("SetBlockDim" in files[path].text for path in files.closure(sources))


def failures_in_words(failures: Mapping[Path, CompileError]) -> str:
    return "".join(f"\n{error}" for error in failures.values())
