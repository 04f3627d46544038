"""The checkout around an operator's folder, and the file that each #include means there.

A repository's build passes many include folders, and installs kernels in another layout than it keeps them in. So a
header is found by the end of its path, and of several the nearest is taken.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from mhclab import paths
from mhclab.custom.projects.targets import A2, Target

INTERFACE = paths.KERNELS / "host" / "tiling"
SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx")
MOST_FILES = 300_000
_CODE_SUFFIXES = (*SOURCE_SUFFIXES, ".h", ".hpp", ".hh", ".inc", ".inl", ".tcc", ".cuh")
_NO_PART_OF_A_BUILD = {"tests", "test", "ut", "st", "docs", "build", "build_out", "output", "node_modules"}
# CANN's headers. mhclab's interface stands for them, whatever files of the same names a checkout holds.
_VENDORS = re.compile(
    r"(exe_graph|graph|platform|tiling/platform|lib|adv_api|basic_api|kernel_tiling|acl|aclnn|opdev|toolchain|base)/.*"
    r"|register/(op_|tilingdata|device_op|register).*|(op_common/)?log/(log|error_code)\.h|tiling/tiling_api\.h"
    r"|((op_common/)?op_host/)?util/(math|shape|platform|const)_util\.h|securec\.h"
    r"|(\.\./)*kernel_(operator\w*|utils|common)\.h"
)
# Their names are too common to be declared everywhere.
_INCLUDED_ONLY_WHEN_NAMED = {
    "tiling/template_argument.h": "template_argument.h",
    "graph/operator_reg.h": "prototype.h",
    "nlohmann/json.hpp": "json.h",
}
# mhclab's stand for these only where the checkout has none: what the operator repositories keep in common/, and
# parts of CANN's operator base library.
_IF_MISSING = {
    r"tiling_(base|templates_registry|util|key)\.h|error_(util|log)\.h|ops_(err|error|log)\.h": "common.h",
    r"tiling_base_class\.h": "base_class.h",
    r"tiling_base_util\.h": "base_helpers.h",
    r"util/fp16\.h": "base_half.h",
    r"load_store_utils\.h": "base_registers.h",
}


def is_known_header(name: str) -> bool:
    """Whether it is CANN's or the system's, and so is not expected in a checkout."""
    return "." not in name or bool(_VENDORS.fullmatch(name)) or Path("/usr/include", name).exists()


def code_files(folder: Path) -> Iterator[Path]:
    """The C++ below a folder, without tests and build results."""
    return (Path(parent, name) for parent, name in _walk(folder))


def _walk(folder: Path) -> Iterator[tuple[str, str]]:
    count = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _NO_PART_OF_A_BUILD and not name.startswith("."))
        if (count := count + len(names)) > MOST_FILES:
            raise ValueError(f"{folder} holds more than {MOST_FILES:,} files: pass the checkout's own folder as root=")
        yield from ((parent, name) for name in sorted(names) if name.endswith(_CODE_SUFFIXES))


def root_of(folder: Path) -> Path:
    """The git repository, or without one the highest of the folders above that a CMake project goes on through."""
    for parent in (folder, *folder.parents):
        if (parent / ".git").exists():
            return parent
    root = folder
    for parent in folder.parents[:6]:
        if len(parent.parts) > 2 and any((parent / name).exists() for name in ("CMakeLists.txt", "common", "utils")):
            root = parent
    return root


class Checkout:
    def __init__(self, folder: Path, root: Path, includes: Sequence[Path] = (), target: Target = A2) -> None:
        self.folder, self.root, self.includes, self.target = folder, root, tuple(includes), target
        self._own = _by_name(_walk(folder))

    @cached_property
    def _all(self) -> dict[str, list[str]]:
        return _by_name(_walk(self.root))

    def is_for_another_chip(self, path: Path) -> bool:
        return self.target.excludes(path, self.folder)

    def sources(self) -> list[Path]:
        return [
            Path(parent, name)
            for name, parents in self._all.items()
            if name.endswith(SOURCE_SUFFIXES)
            for parent in parents
        ]

    def header(self, name: str, includer: Path, quoted: bool) -> Path | None:
        """The file that an #include means. None for a header of CANN's or of the system's, or one that is missing."""
        found = self._header(name, includer, quoted)
        # A later chip's kernel, stated in ATVOSS, is often included by the file that holds A2's tiling too.
        is_unusable = found and self.is_for_another_chip(found) and b"atvoss/util/" in found.read_bytes()
        return None if is_unusable and "op_kernel" in Path(found or "").parts else found

    def _header(self, name: str, includer: Path, quoted: bool) -> Path | None:
        for folder in (*[includer.parent] * quoted, *self.includes):
            if (folder / name).is_file():
                return (folder / name).resolve()
        if own := next((file for ending, file in _INCLUDED_ONLY_WHEN_NAMED.items() if name.endswith(ending)), None):
            return None if Path("/usr/include", name).exists() else INTERFACE / own
        if "." not in name or _VENDORS.fullmatch(name):
            return None
        is_systems = not name.startswith(".") and Path("/usr/include", name).exists()
        found = self._nearest(name, includer, self._own) if quoted or not is_systems else None
        if found is None and not is_systems:
            found = self._nearest(name, includer, self._all)
        ours = (INTERFACE / file for pattern, file in _IF_MISSING.items() if re.fullmatch(f"(.*/)?({pattern})", name))
        return found or next(ours, None)

    def _nearest(self, name: str, includer: Path, index: dict[str, list[str]]) -> Path | None:
        *folders, file = (part for part in name.split("/") if part not in ("", ".", ".."))
        found = [Path(parent, file) for parent in index.get(file, ()) if _in_order(folders, Path(parent).parts)]

        def rank(path: Path) -> tuple[object, ...]:
            return (
                ("op_kernel" in path.parts) != ("op_kernel" in includer.parts)
                and ("op_host" in path.parts or "op_kernel" in path.parts),
                self.is_for_another_chip(path) and not self.is_for_another_chip(includer),
                self._belongs_to_another_operator(path, includer, folders),
                not name.startswith(".") and not str(path).endswith(f"/{name}"),
                -len(os.path.commonpath([path, includer])),
                -len(os.path.commonpath([path, self.folder])),
                len(path.parts),
            )

        return min((path for path in found if path != includer), key=rank, default=None)

    def _belongs_to_another_operator(self, path: Path, includer: Path, named_folders: Sequence[str]) -> bool:
        owner = next((parent for parent in path.parents[:4] if (parent / "op_host").is_dir()), None)
        if owner is None or owner in (self.folder, operator_folder(includer)):
            return False
        return owner.name not in named_folders and not re.search("common|util|inc", owner.name)


def operator_folder(path: Path) -> Path | None:
    """The folder whose op_host or op_kernel holds this file."""
    found = re.match(r"(.*)/op_(?:host|kernel)/", str(path))
    return Path(found[1]) if found else None


def _by_name(files: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    parents = defaultdict(list)
    for parent, name in files:
        parents[name].append(parent)
    return parents


def _in_order(wanted: Sequence[str], parts: Sequence[str]) -> bool:
    remaining = iter(parts)
    return all(part in remaining for part in wanted)
