"""Errors that point at the user's own lines."""

import re
from collections.abc import Sequence
from pathlib import Path

from mhclab import paths
from mhclab.devices import builds
from mhclab.errors import KernelError

MOST_ERRORS = 5
CLANG_HINT = "(This was not clang, which is nearer to the vendor's compiler. `apt install clang` installs it.)"
_LOCATED = re.compile(r"(?P<file>.+?):(?P<line>\d+):(?:\d+:)?\s+(?:(?:fatal )?(?P<kind>error|note): )?(?P<what>.*)")
_FAILED_ASSERTION = re.compile(r"""^static_assert failed due to requirement '.*?' "(.+)"$""")  # clang's words
_UNKNOWN_NAME = re.compile(r"member of .AscendC|in namespace .AscendC|AscendC::.*has no member|no matching function")


class CompileError(KernelError, ValueError):
    """A kernel's source does not compile."""

    def _render_traceback_(self) -> list[str]:
        """In a notebook, the Python frames would bury the C++ lines."""
        return [f"CompileError: {self}"]


def quoted(file: str, line: str, what: str) -> str:
    """The message, followed by the line that it is about."""
    path = Path(file)
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n") if path.is_file() else []
    code = f"\n{line:>6} | {lines[int(line) - 1].strip()[:200]}" if 0 < int(line) <= len(lines) else ""
    return f"{path.name if path.is_relative_to(paths.cache('sources')) else file}:{line}: {what}{code}"


def digest_errors(source: Path, output: str) -> str:
    """The compiler's errors. One that lies in mhclab's headers is laid to the user's line that led there."""
    found = [match for line in output.splitlines() if (match := _LOCATED.fullmatch(line)) and line[0] != " "]
    errors: dict[str, None] = {}
    for position, error in enumerate(found):
        if error["kind"] != "error":
            continue
        first, last = position, position + 1
        while first and not found[first - 1]["kind"]:  # "required from here" comes before, and notes come after
            first -= 1
        while last < len(found) and found[last]["kind"] == "note":
            last += 1
        ours = (str(paths.KERNELS / "host"), "/usr/")
        place = next((each for each in [error, *found[first:last]] if not each["file"].startswith(ours)), error)
        if errors and place["file"].startswith(ours):
            continue  # it follows from an earlier one
        what = _FAILED_ASSERTION.sub(r"\1", error["what"]).replace("mhclab::Float16<mhclab::HalfFormat>", "half")
        what = what.replace("mhclab::Float16<mhclab::BrainFormat>", "bfloat16_t")
        if _UNKNOWN_NAME.search(what) or re.search(
            r"\b[A-Z][a-z]\w+. was not declared|undeclared identifier .[A-Z]", what
        ):
            what += " (docs/ascendc-api.md and high-level-api.md list the calls that mhclab supports)"
        elif re.search("file not found|No such file", what):
            what += ": name its folder in includes=. Only the headers of CANN and of known host libraries may be absent"
        errors[quoted(place["file"], place["line"], what[:600])] = None
    shown = list(errors)[:MOST_ERRORS]
    shown += [f"and {len(errors) - len(shown)} more"] if len(errors) > len(shown) else []
    if shown and not builds.host_compiler_is_clang():
        shown.append(CLANG_HINT)
    return "\n".join([f"{source.name} does not compile:", *(shown or [output.strip()[-2000:]])])


def explained(error: Exception, parameters: Sequence[str]) -> Exception:
    """An error of the runtime's, with the arguments by name and the offending line quoted."""
    text = re.sub(r"\bargument (\d+)", lambda match: f"argument {parameters[int(match[1])] or match[1]}", str(error))
    text = re.sub(r"(?s)\A(.*): (in block [^:]*), at (/.*:\d+)\Z", r"\3: \1 \2", text)  # a crash
    place = re.fullmatch(r"(.+?):(\d+): (.*)", text, re.DOTALL)
    return type(error)(quoted(*place.groups()) if place else text)
