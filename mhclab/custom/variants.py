"""A source with other values for its named constants, in a copy. The user's files are only read."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mhclab import cxx, paths
from mhclab.custom.source import Source
from mhclab.devices import builds
from mhclab.files.documents import write_text

MOST_ROUNDS = 8


class Variant:
    """`source` is what to build. Its errors name the user's own files and lines."""

    def __init__(self, original: Source, values: Mapping[str, Any]) -> None:
        self.source, self._values, self._root = original, values, Path("/")
        self._edits: dict[Path, list[cxx.Edit]] = {}
        # A constant may steer an #if, and so bring in other definitions and other headers.
        for _ in range(MOST_ROUNDS if values else 0):
            before, listed = self.source, self.as_written
            edits = listed.edits({name: value for name, value in values.items() if name in listed})
            if not edits and not self._edits:
                break
            self._edits, self._root = edits, copied(listed.texts, edits, original.includes)
            folders = (*(within(self._root, each) for each in original.includes), *original.includes)
            nearby = dict.fromkeys(path.parent for path in listed.texts)
            self.source = replace(original, path=within(self._root, original.path), includes=(*folders, *nearby))
            if _kept(before, listed.texts) == _kept(self.source, self._files()):
                break
            del self.as_written

    def _files(self) -> list[Path]:
        found = self.source.files
        return list(
            dict.fromkeys("/" / each.relative_to(self._root) if self._root in each.parents else each for each in found)
        )

    def refuse_unknown_names(self) -> None:
        for name in self._values:
            self.as_written.where(name)

    @cached_property
    def as_written(self) -> cxx.Constants:
        return cxx.Constants(self._files(), self.source.live_lines, self.source.defines)

    @cached_property
    def constants(self) -> cxx.Constants:
        if not self._edits:
            return self.as_written
        texts = {
            path: _with_lines_kept(text, self._edits.get(path, [])) for path, text in self.as_written.texts.items()
        }
        return cxx.Constants(texts, self.source.live_lines, self.source.defines)


def _kept(source: Source, files: Iterable[Path]) -> dict[Path, set[int]]:
    return {path: source.live_lines[path] for path in files}


def within(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _with_lines_kept(text: str, edits: list[cxx.Edit]) -> str:
    return cxx.edited(text, [(start, end, new + " \\\n" * text.count("\n", start, end)) for start, end, new in edits])


def copied(texts: Mapping[Path, str], edits: Mapping[Path, list[cxx.Edit]], folders: Collection[Path] = ()) -> Path:
    """A folder in the cache that stands for /, with these files edited and these folders. See `within`."""
    root = (
        paths.cache("copies") / builds.digest([(str(path), text, edits.get(path)) for path, text in texts.items()])
    ).resolve()
    for folder in (*folders, *(path.parent for path in texts)):
        within(root, folder).mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        if not within(root, path).exists():
            text = _with_lines_kept(text, edits.get(path, [])).removeprefix("\ufeff")
            text = re.sub(r'(?m)^([ \t]*#[ \t]*include[ \t]*")/', lambda start: f"{start[1]}{root}/", text)
            name = "".join(f"\\{byte:03o}" for byte in bytes(path))
            write_text(within(root, path), f'#line 1 "{name}"\n{text}')
    return root
