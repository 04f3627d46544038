"""Asking a project's host program, which runs apart so that a crash or a hang costs one decision."""

import json
import os
import re
import signal
import socket
import subprocess
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from mhclab import paths
from mhclab.chips import Chip
from mhclab.custom.diagnostics import quoted
from mhclab.custom.projects import messages
from mhclab.custom.projects.host_build import LACKING
from mhclab.custom.projects.platform import platform_facts
from mhclab.devices import builds
from mhclab.errors import DoesNotFit, KernelError

CPU_SECONDS = 5
PROBE_CPU_SECONDS = 0.2
WAITING_SECONDS = 60  # for code that sleeps or waits, and so uses no CPU time
MOST_PROCESSES = 16
_STEP_NAMES = {
    messages.INFER_TYPES: "type inference",
    messages.INFER_SHAPES: "shape inference",
    messages.TILE: "tiling",
}
_is_probe = ContextVar("is_probe", default=False)


@contextmanager
def probing() -> Iterator[None]:
    """For the many questions about shapes that nobody asked for: a hang ends soon, and a crash's line is not sought."""
    token = _is_probe.set(True)
    try:
        yield
    finally:
        _is_probe.reset(token)


def cpu_milliseconds() -> int:
    return int(1000 * (PROBE_CPU_SECONDS if _is_probe.get() else CPU_SECONDS))


class HostCrashed(KernelError, DoesNotFit):
    """Host code crashed or hung, so the shape has no plan. `missed_values` is as in a reply."""

    missed_values = 0


class _Process:
    def __init__(self, program: Path, arguments: Sequence[str]) -> None:
        self.owner, self.turn = os.getpid(), threading.Lock()
        self.channel, theirs = socket.socketpair()
        self.channel.settimeout(WAITING_SECONDS)
        with theirs:
            command = [str(program), str(theirs.fileno()), *arguments]
            self.popen = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                pass_fds=[theirs.fileno()],
                cwd=paths.cache("host"),
                start_new_session=True,
            )
        self.stop = weakref.finalize(self, _stop, self.popen, self.channel, self.owner)

    def exchange(self, request: bytes) -> bytes:
        try:
            if request:
                self.channel.sendall(request)
            message = self._more(1 << 16)
            while len(message) < 8 or len(message) < 8 + int.from_bytes(message[:8], "little"):
                message += self._more(1 << 20)
            return message[8:]
        except TimeoutError:
            self.stop()
            raise HostCrashed(f"the host code was stopped after waiting for {WAITING_SECONDS} s") from None
        except ConnectionError:
            self.stop()
            raise HostCrashed(f"the host code ended its process, with status {self.popen.returncode}") from None
        except BaseException:  # Ctrl-C: the reply would be taken for the next request's
            self.stop()
            raise

    def _more(self, most: int) -> bytes:
        if not (data := self.channel.recv(most)):
            raise ConnectionError
        return data


def _stop(popen: "subprocess.Popen[bytes]", channel: socket.socket, owner: int) -> None:
    channel.close()
    if owner == os.getpid():  # after a fork, it is still the parent's
        popen.kill()
        popen.wait()


_running: OrderedDict[tuple[Path, str, Chip], _Process] = OrderedDict()
_starting = threading.Lock()


def describe(program: Path) -> Any:
    """The operators and tiling structs that a program holds."""
    return json.loads(_Process(program, []).exchange(b"")[8:].decode(errors="replace"))


def ask(program: Path, operator_type: str, chip: Chip, request: bytes) -> messages.Reply:
    key = program, operator_type, chip
    while True:
        with _starting:
            process = _running.get(key)
            if process is None or not process.stop.alive or process.owner != os.getpid():
                process = _running[key] = _Process(program, [operator_type, *platform_facts(chip)])
                if len(_running) > MOST_PROCESSES:
                    _running.popitem(last=False)
            _running.move_to_end(key)
        with process.turn:
            if not process.stop.alive:  # another thread's request ended it
                continue
            message = process.exchange(request)
            if message[0] != messages.CRASHED:
                return messages.read_reply(message)
            process.stop()
        raise _crash(program, message)


def _crash(program: Path, message: bytes) -> HostCrashed:
    _, number, step, missed_values, *stack = memoryview(message).cast("q")
    frames = [] if _is_probe.get() else _frames(program, stack)
    if frames and frames[0].file.endswith(LACKING):
        what = f"calls {frames[0].function.partition('(')[0]}, which neither mhclab nor the checkout has for this chip"
    elif number == signal.SIGPROF:
        what = f"hangs: it was stopped after {CPU_SECONDS} s"
    elif number == signal.SIGFPE:
        what = "divides by zero"
    else:
        what = f"crashed with {signal.Signals(number).name} ({signal.strsignal(number)})"
    text = f"the {_STEP_NAMES.get(step, 'host code')} {what}"
    others = ("/usr/", str(paths.KERNELS), "?")
    own = (frame for frame in frames if not frame.file.startswith(others) and not frame.file.endswith(LACKING))
    place = next(own, None)
    error = HostCrashed(quoted(place.file, place.line, text) if place else text)
    error.missed_values = missed_values
    return error


class _Frame(NamedTuple):
    function: str
    file: str
    line: str


def _frames(program: Path, stack: Sequence[int]) -> list[_Frame]:
    """From the innermost out. The first two addresses are the signal's handler."""
    addresses = [*stack[2:3], *(address - 1 for address in stack[3:])]  # a caller's is that of its next instruction
    command = ["addr2line", "--functions", "--demangle", "-e", program, *map(hex, addresses or [0])]
    return list(map(_Frame._make, re.findall(r"(.*)\n(.*):(\d+)", builds.run_tool("find a crash's line", command))))
