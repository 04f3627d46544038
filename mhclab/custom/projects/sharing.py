"""Constants that the builds for two architectures share, and the edits that set one for a single architecture."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from mhclab import cxx
from mhclab.custom.diagnostics import CompileError
from mhclab.custom.projects import small_inputs
from mhclab.custom.projects.checkout import SOURCE_SUFFIXES, Checkout, code_files
from mhclab.custom.projects.files import Files
from mhclab.custom.projects.host_sources import host_sources_in, sets_blocks
from mhclab.custom.projects.passing_on import names_read_first
from mhclab.custom.projects.project import Project
from mhclab.custom.projects.targets import ASCEND_950, TARGETS, Target

Edit = tuple[Path, cxx.Edit]
_PLATFORM_HEADER = '#include "tiling/platform/platform_ascendc.h"'


class Sharing:
    def __init__(self, project: Project) -> None:
        self.project, self.others = project, " and ".join(each.name for each in project.other_targets)
        self._host, self._kernel = set(project.host_files), set(project.kernel_files)

    @cached_property
    def files(self) -> set[Path]:
        """Those of this build that another architecture's tiling or kernel is made of too."""
        return {path for other in self.project.other_targets for path in self._files_of(other)}

    def _files_of(self, other: Target) -> Iterator[Path]:
        project, files = self.project, Files()
        checkout = Checkout(project.folder, project.root, project.request.includes, other)
        entries = [path for path in code_files(project.folder / "op_kernel") if path.suffix in SOURCE_SUFFIXES]
        entries = [path.resolve() for path in entries if not checkout.is_for_another_chip(path)]
        entries = [path for path in entries if other.owns(path, project.folder)] or entries
        tilings = [path.resolve() for path in host_sources_in(project.folder) if other.owns(path, project.folder)]
        for path in (*entries, *tilings):
            files.add(path, checkout)
        stems = {path.with_suffix("") for path in files.closure(tilings)}  # a header's source goes with it
        has_own_tiling = sets_blocks(files, tilings)
        for path in self._host | self._kernel:
            is_tiling = path in self._host and (not has_own_tiling or path.with_suffix("") in stems)
            if not checkout.is_for_another_chip(path) and (is_tiling or path in files.by_path):
                yield path

    def is_shared(self, name: str) -> bool:
        """False for both constants that an earlier patch has made of one."""
        own = self.project.constants.where(name)[0].name
        is_parted = any(own.endswith(each.suffix) or own + each.suffix in self.project.uses for each in TARGETS)
        is_in_a_shared_file = any(each.path in self.files for each in self.project.constants.where(name))
        return not is_parted and (is_in_a_shared_file or own in self._read_before_passing_on)

    @cached_property
    def _read_before_passing_on(self) -> set[str]:
        """A source of this tiling may be the entry for both architectures."""
        project = self.project
        theirs = [
            cxx.read(path)
            for path in host_sources_in(project.folder)
            if any(other.owns(path, project.folder) for other in project.other_targets)
        ]
        texts = (project.files[path].text for path in self._host - self.files) if theirs else ()
        return {name for text in texts for name in names_read_first(text, theirs)}

    def can_guard(self, name: str, value: Any) -> bool:
        definitions = self.project.constants.where(name)
        paths = {each.path for each in definitions}
        if paths.isdisjoint(self._host):
            return all(each.text for each in definitions)
        return (
            paths.isdisjoint(self._kernel)
            and all(map(self._line_around, definitions))
            and bool(small_inputs.uses_with_context(self.project, name))
            and (value is None or self._compiles(name, value))
        )

    def _compiles(self, name: str, value: Any) -> bool:
        """A use may need its value at compile time, as a template argument does."""
        edits = defaultdict(list)
        for path, edit in self.guarded_edits(name, value, 0):
            edits[path].append(edit)
        try:
            return bool(self.project.host_program(edits))
        except CompileError:
            return False

    def guarded_edits(self, name: str, value: Any, from_elements: int) -> Iterator[Edit]:
        """Kernel code chooses the value as it is compiled. Host code gets a second constant, and asks for the chip."""
        project, target = self.project, self.project.target
        written = {
            (path, at): new for path, each in project.constants.edits({name: value}).items() for at, _, new in each
        }
        for each in project.constants.where(name):
            new = written[each.path, each.start]
            if each.path in self._kernel:
                yield each.path, (each.start, each.end, f"({target.in_a_kernel} ? {new} : {each.text})")
            elif line := self._line_around(each):
                copy = f"{line['head']}{each.name}{target.suffix}{line['sign']}{new}{line['tail']}"
                yield each.path, (line.end(), line.end(), f"{copy}  // for {target.name}{line['ending']}")
        uses = (
            []
            if project.constants.where(name)[0].path in self._kernel
            else small_inputs.uses_with_context(project, name)
        )
        for use in uses:
            named = project.files[use.path].text[use.start : use.end]
            soc = f"platform_ascendc::PlatformAscendC({use.context}->GetPlatformInfo()).GetSocVersion()"
            is_target = f"{soc} {'==' if target == ASCEND_950 else '!='} platform_ascendc::SocVersion::ASCEND950"
            own = named + target.suffix
            if from_elements:
                own = small_inputs.choice(use, own, project.constants[name], from_elements)
            yield use.path, (use.start, use.end, f"({is_target} ? {own} : {named})")
        for path in {use.path for use in uses}:
            if not any("platform_ascendc" in project.files[each].text for each in project.files.closure([path])):
                text = project.files[path].text
                start = first.start() if (first := re.search(r"(?m)^[ \t]*#[ \t]*include", text)) else 0
                yield path, (start, start, _PLATFORM_HEADER + ("\r\n" if "\r\n" in text else "\n"))

    def _line_around(self, definition: cxx.Definition) -> re.Match[str] | None:
        """The definition's line, if nothing else stands on it."""
        text = self.project.files[definition.path].text
        pattern = (
            rf"(?P<head>[\w \t:#]*?)\b{definition.name}(?P<sign>[ \t]*[={{]?[ \t]*){re.escape(definition.text)}"
            r"(?P<tail>[ \t]*\}?;?)[ \t]*(//.*?|/\*.*\*/[ \t]*)?(?P<ending>\r?\n)"
        )
        found = re.compile(pattern).match(text, text.rfind("\n", 0, definition.start) + 1)
        return found if found and (definition.form == "define" or found["tail"].endswith(";")) else None


def in_words(sharing: Sharing, guarded: Mapping[str, bool]) -> str:
    """`guarded` has the changed constants that are shared."""
    kept, changed = ([name for name in guarded if guarded[name] is wanted] for wanted in (True, False))
    sentences = [f"On {sharing.others} the patch keeps the old {', '.join(kept)}."] * bool(kept)
    sentences += [f"The patch also changes {', '.join(changed)} on {sharing.others}, where that was not timed."] * bool(
        changed
    )
    return " ".join(sentences or [f"The code for {sharing.others} does not change."] * bool(sharing.others))
