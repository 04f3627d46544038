"""Building a library once, and keeping it under a name that covers everything it was built from."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from mhclab import paths
from mhclab.files.temporary import temporary_folder


class BuildError(OSError):
    """A compiler is missing, or refused the code."""


class _Stopwatch:
    """Runs while any thread is inside it."""

    def __init__(self) -> None:
        self._lock, self._inside, self._since, self._total = threading.Lock(), 0, 0.0, 0.0

    @property
    def seconds(self) -> float:
        with self._lock:
            return self._total + (time.monotonic() - self._since if self._inside else 0.0)

    def __enter__(self) -> None:
        with self._lock:
            self._since = self._since if self._inside else time.monotonic()
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            self._total += 0.0 if self._inside else time.monotonic() - self._since


BUILDING = _Stopwatch()  # how long this process has waited for builds


def host_compiler() -> list[str]:
    """$CXX, else clang++ if there is one, since the vendor's compiler is a clang; else c++."""
    return shlex.split(os.environ.get("CXX") or ("clang++" if shutil.which("clang++") else "c++"))


def host_compiler_is_clang() -> bool:
    command = host_compiler()
    return _is_clang(shutil.which(command[0]) or command[0], *command[1:])


@cache
def _is_clang(*command: str) -> bool:
    return "clang" in Path(command[-1]).name or "clang" in run_tool("find the C++ compiler", [*command, "--version"])


@cache
def zeroing_flags(*command: str) -> list[str]:
    """The options under which a local variable holds zeros until it is set. GCC has none before version 12."""
    flag = "-ftrivial-auto-var-init=zero"
    before_clang_16 = "-enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang"
    for flags in ([flag, "-fno-lifetime-dse"], [flag], [flag, before_clang_16]):
        with suppress(BuildError):
            run_tool("try a flag", [*command, *flags, "-fsyntax-only", "-x", "c++", os.devnull])
            return flags
    return []


def digest(*parts: object) -> str:
    """A path stands for its file's contents, and anything else for its repr."""
    pieces = [hashlib.sha256(part.read_bytes()).digest() if isinstance(part, Path) else part for part in parts]
    return hashlib.sha256(repr(pieces).encode()).hexdigest()[:24]


def run_tool(what: str, command: Iterable[object]) -> str:
    """The command's output. `what` completes "cannot ..." in an error."""
    words = [str(word) for word in command]
    if shutil.which(words[0]) is None:
        raise BuildError(f"cannot {what}: {words[0]} is not installed, or not on PATH")
    with temporary_folder() as folder:  # a compiler that is killed leaves its own files behind
        result = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            env=os.environ | {"TMPDIR": str(folder)},
        )
    if result.returncode:
        raise BuildError(f"cannot {what}:\n{result.stdout.strip()}\n(from {shlex.join(words)})")
    return result.stdout


def cached(subfolder: str, key: str, build: Callable[[Path], Path], suffix: str = ".so") -> Path:
    """The library for a key. If there is none, `build` gets an empty folder, and returns the file it made there.

    Processes that ask at once share one build, and one that is interrupted leaves nothing that passes for a library.
    """
    library = paths.cache(subfolder) / f"{key}{suffix}"
    if not library.exists():
        with BUILDING, library.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not library.exists():
                with temporary_folder() as folder:
                    built = build(folder)
                    with temporary_folder(library.parent) as beside:  # a rename is atomic only on one file system
                        Path(shutil.copy(built, beside)).replace(library)
            library.with_suffix(".lock").unlink(missing_ok=True)
    return library
