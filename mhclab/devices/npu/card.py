"""An open card: kernels/acl through ctypes. A process opens each card once, and keeps it until it ends."""

import atexit
import ctypes
import dataclasses
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from ctypes import byref, c_bool, c_float, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from functools import cached_property
from typing import Any, NamedTuple

from mhclab import chips
from mhclab.devices.launch import Kernel
from mhclab.devices.npu import launchers, recipes
from mhclab.devices.npu.toolkit import Toolkit, Unavailable, find
from mhclab.devices.signatures import Signature
from mhclab.errors import DoesNotFit, KernelError
from mhclab.formatting import format_bytes

OUT_OF_MEMORY = 207001  # ACL_ERROR_RT_MEMORY_ALLOCATION
POLL_MS = 50  # how long Ctrl-C can go unnoticed
COPY_BYTES = 2**28  # at a time, for the same reason
GRACE_MS = 300  # how long an error or Ctrl-C waits for the stream, so that memory can be freed at once


class AclError(KernelError):
    """An ACL call failed. A fault in a kernel is reported so too, by the call that waits for it."""

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


class Word(ctypes.Structure):
    _fields_ = (("address", c_void_p), ("integer", c_int64), ("real", ctypes.c_double))


@dataclasses.dataclass
class Launcher:
    function: Any
    kernel: Kernel
    unit: launchers.Unit
    has_run: bool = False  # whether a launch was seen to run on the right cores


class Call(NamedTuple):
    launcher: Launcher
    blocks: int
    words: "ctypes.Array[Word]"  # the kernel's arguments, and then the address for its cores' marks

    @classmethod
    def of(cls, launcher: Launcher, blocks: int, words: Sequence[Word], marks: Word | None = None) -> "Call":
        return cls(launcher, blocks, (Word * (len(words) + 1))(*words, marks or Word()))


class _Scratch:
    def __init__(self) -> None:
        self.address, self.users, self.memory = 0, 0, ExitStack()


class _Acl:
    """ACL, initialised in this process."""

    def __init__(self, toolkit: Toolkit) -> None:
        self.toolkit, self.process, self.cards = toolkit, os.getpid(), dict[int, Card]()
        self._library = ctypes.CDLL(str(recipes.host_library(toolkit)))
        self._library.mhclab_error.restype = ctypes.c_char_p
        if torch_npu := sys.modules.get("torch_npu"):
            torch_npu.npu.init()  # its older releases fail unless they are the first to initialise ACL
        self._ours = c_bool()
        self("initialise", byref(self._ours))

    def __call__(self, name: str, *arguments: object) -> None:
        if code := getattr(self._library, f"mhclab_{name}")(*arguments):
            raise AclError(self._library.mhclab_error().decode(errors="replace"), code)

    def close(self) -> None:
        with ExitStack() as steps:  # in reverse, and each even if another fails
            if self._ours:
                steps.callback(self, "finalise")
            for card in self.cards.values():
                steps.callback(self, "close", card.handle)


class Card:
    """Hold `locked()` while using one."""

    def __init__(self, acl: _Acl, index: int) -> None:
        self._acl, self.toolkit, self.index, self.handle = acl, acl.toolkit, index, c_void_p()
        self._lock = threading.RLock()
        self._launchers: dict[object, Launcher] = {}
        self._signatures: dict[Kernel, Signature] = {}
        self._scratch: dict[tuple[object, int], _Scratch] = {}
        self.last_busy = float("-inf")  # when a timing last kept it busy, on the monotonic clock
        name, cubes, vectors = ctypes.create_string_buffer(256), c_int64(), c_int64()
        try:
            acl("open", byref(self.handle), c_int32(index))
            self._call("describe", name, c_size_t(len(name)), byref(cubes), byref(vectors))
        except BaseException:
            if self.handle:
                with suppress(AclError):
                    self._call("close")
            raise
        self.soc_name = name.value.decode()
        self._cores = {"cube_cores": cubes.value, "vector_cores": vectors.value}

    @cached_property
    def chip(self) -> chips.Chip:
        """The toolkit's description of the chip, with the cores that this card really has."""
        described = chips.chip(self.toolkit.platform_file(self.soc_name) or self.soc_name)
        cores = {fact: count for fact, count in self._cores.items() if count}
        sources = described.sources | dict.fromkeys(cores, "aclrtGetDeviceInfo")
        return dataclasses.replace(described.replace(**cores), sources=sources)

    @contextmanager
    def locked(self) -> Iterator[None]:
        _refuse_fork(self._acl)
        with self._lock:
            try:
                yield
            except BaseException:
                with suppress(AclError):
                    self._idle_within(GRACE_MS)
                raise

    def launcher(self, kernel: Kernel, arguments: Sequence[object], printing: bool) -> Launcher:
        """Build and load a kernel. Of its arguments, only the sizes of structs matter."""
        if kernel not in self._signatures:
            self._signatures[kernel] = launchers.signature_of(kernel, self.chip.architecture)
        word_counts = launchers.word_counts(self._signatures[kernel], arguments)
        key = kernel, word_counts, printing
        if key not in self._launchers:
            unit = launchers.unit(kernel, self._signatures[kernel], word_counts)
            path = recipes.kernel_library(self.toolkit, self.soc_name, self.chip.arch, kernel, unit, printing)
            self._launchers[key] = Launcher(ctypes.CDLL(str(path))[launchers.SYMBOL], kernel, unit)
        return self._launchers[key]

    @contextmanager
    def memory(self, nbytes: int) -> Iterator[int]:
        address = c_void_p()
        try:
            try:
                self._call("allocate", byref(address), c_size_t(nbytes))
            except AclError as error:
                if error.code == OUT_OF_MEMORY:
                    raise DoesNotFit(f"npu:{self.index} has no room for {format_bytes(nbytes)} more") from error
                raise
            yield address.value or 0
        finally:
            if address:
                self._call("free", address)

    @contextmanager
    def scratch(self, purpose: object, nbytes: int, contents: Callable[[], Any] | None = None) -> Iterator[int]:
        """Memory that starts as the array that `contents` makes, or as zeros.

        It is shared by all who hold it for the same purpose and size.
        """
        shared = self._scratch.setdefault((purpose, nbytes), _Scratch())
        shared.users += 1
        try:
            if shared.users == 1:
                shared.address = shared.memory.enter_context(self.memory(nbytes))
                if contents:
                    array = contents()
                    self.upload(shared.address, array.ctypes.data, nbytes)
                else:
                    self._call("zero", c_void_p(shared.address), c_size_t(nbytes))
            yield shared.address
        finally:
            shared.users -= 1
            if not shared.users:
                self._scratch.pop((purpose, nbytes)).memory.close()

    def upload(self, address: int, host_address: int, nbytes: int) -> None:
        self._copy(address, host_address, nbytes, to_card=True)

    def download(self, host_address: int, address: int, nbytes: int) -> None:
        self._copy(host_address, address, nbytes, to_card=False)

    def launch(self, call: Call, repeats: int = 1) -> None:
        self._call("launch", call.launcher.function, c_uint32(call.blocks), call.words, c_int32(repeats))

    def record(self, event: int) -> None:
        self._call("record", c_size_t(event))

    def wait(self) -> None:
        while not self._idle_within(POLL_MS):
            pass

    def microseconds_between(self, first_event: int, last_event: int) -> float:
        milliseconds = c_float()
        self._call("elapsed", c_size_t(first_event), c_size_t(last_event), byref(milliseconds))
        return milliseconds.value * 1e3

    def _copy(self, target: int, source: int, nbytes: int, to_card: bool) -> None:
        for done in range(0, nbytes, COPY_BYTES):
            piece = c_size_t(min(COPY_BYTES, nbytes - done))
            self._call("copy", c_void_p(target + done), c_void_p(source + done), piece, c_bool(to_card))

    def _idle_within(self, milliseconds: int) -> bool:
        idle = c_bool()
        self._call("wait", c_int32(milliseconds), byref(idle))
        return idle.value

    def _call(self, name: str, *arguments: object) -> None:
        self._acl(name, self.handle, *arguments)


def open_card(index: int) -> Card:
    global _acl
    if _acl is not None:
        _refuse_fork(_acl)
    with _opening:
        if _acl is None or index not in _acl.cards:
            toolkit = _acl.toolkit if _acl else find()
            if index >= (count := toolkit.card_count()):
                raise Unavailable(f"there is no npu:{index}: this process can see {count} card{'s' * (count != 1)}")
            _acl = _acl or _Acl(toolkit)
            _acl.cards[index] = Card(_acl, index)
        return _acl.cards[index]


@atexit.register
def close_cards() -> None:
    global _acl
    acl, _acl = _acl, None
    # Where torch_npu shares ACL, it shuts it down, perhaps before this runs.
    if acl and acl.process == os.getpid() and "torch_npu" not in sys.modules:
        acl.close()


def _refuse_fork(acl: _Acl) -> None:
    if acl.process != os.getpid():
        raise Unavailable("ACL does not work in a fork of a process that used it: use the 'spawn' start method")


_acl: _Acl | None = None
_opening = threading.Lock()
