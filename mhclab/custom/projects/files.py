"""A project's files as they were when it was loaded, and the copies of them that are compiled."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mhclab import cxx
from mhclab.custom.projects.checkout import Checkout
from mhclab.custom.source import LARGEST_SOURCE_BYTES
from mhclab.devices import builds

Edits = Mapping[Path, Sequence[cxx.Edit]]
_INCLUDE = re.compile(r'(?m)(?:^\ufeff?[ \t]*#[ \t]*include[ \t]*|\b__has_include[ \t]*\([ \t]*)(["<][^">\n]+[">])')
# A header of CANN's, as some kernels name it from where the build installs them.
_ABOVE_THE_COPY = re.compile(r'(#[ \t]*include[ \t]*")(?:\.\./)+(?=kernel_\w+\.h")')


@dataclass(frozen=True)
class File:
    text: str
    digest: str
    includes: tuple[tuple[int, int, Path], ...]  # the span of each header's name, with the file that it means
    absent: tuple[str, ...]  # the names of the other headers: CANN's, the system's, or missing


@dataclass
class Files:
    """An #include counts whatever #if stands around it, so these are all the files that a build might read."""

    by_path: dict[Path, File] = field(default_factory=dict)

    def __getitem__(self, path: Path) -> File:
        return self.by_path[path]

    def add(self, source: Path, checkout: Checkout) -> None:
        """Read a file and all that it includes."""
        waiting = [source]
        while waiting:
            if (path := waiting.pop()) not in self.by_path:
                self.by_path[path] = _read(path, checkout)
                waiting += [header for _, _, header in self.by_path[path].includes]

    def closure(self, sources: Iterable[Path]) -> list[Path]:
        """These files, and then all that they include."""
        found = list(dict.fromkeys(sources))
        seen = set(found)
        for path in found:
            for _, _, header in self.by_path[path].includes:
                if header not in seen:
                    seen.add(header)
                    found.append(header)
        return found

    def digest(self, source: Path, edits: Edits) -> str:
        """Changes only if something that this source reads does."""
        return builds.digest([(self.by_path[path].digest, edits.get(path)) for path in self.closure([source])])

    def copy(self, source: Path, edits: Edits, folder: Path) -> Path:
        """Write the edited source and its headers side by side. Errors and __FILE__ still name the user's own."""
        names = {path: f"{number}_{_plain(path.name)}" for number, path in enumerate(self.closure([source]))}
        for path, name in names.items():
            file = self.by_path[path]
            changes = [(start, end, f'"{names[header]}"') for start, end, header in file.includes]
            changes += [
                (start, end, new + " \\\n" * file.text.count("\n", start, end))
                for start, end, new in edits.get(path, ())
            ]
            escaped = "".join(f"\\{byte:03o}" for byte in bytes(path))
            text = _ABOVE_THE_COPY.sub(r"\1", cxx.edited(file.text, changes).removeprefix("\ufeff"))
            (folder / name).write_text(f'#line 1 "{escaped}"\n{text}\n', "utf-8", "surrogateescape")
        return folder / names[source]


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]", "_", name)


def _read(path: Path, checkout: Checkout) -> File:
    if path.stat().st_size > LARGEST_SOURCE_BYTES:
        raise ValueError(f"{path} is larger than {LARGEST_SOURCE_BYTES >> 20} MiB, the limit for a source file")
    text = cxx.read(path)
    if "\0" in text:
        raise ValueError(f"{path} is not text that a compiler reads: it is a binary file, or was saved as UTF-16")
    includes, absent = [], []
    for match in _INCLUDE.finditer(text):
        name = match[1][1:-1].strip()
        if header := checkout.header(name, path, quoted=match[1].startswith('"')):
            includes.append((*match.span(1), header))
        elif "__has_include" not in match[0]:
            absent.append(name)
    digest = builds.digest(str(path), text, [str(header) for _, _, header in includes])
    return File(text, digest, tuple(includes), tuple(absent))
