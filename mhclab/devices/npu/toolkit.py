"""Finding CANN, and the cards that it can see."""

import ctypes
import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

ASCEND = Path("/usr/local/Ascend")
OLDEST, FIRST_WITH_ASC, FIRST_WITH_950 = (8, 0), (8, 5), (9, 0)
_LINUX = f"{platform.machine()}-linux"


class Unavailable(OSError):
    """CANN, a part of it, or the card is missing."""


@dataclass(frozen=True)
class Toolkit:
    home: Path
    version: str  # such as "8.1.RC1"
    stamp: str  # its install record, which tells apart builds of one version

    @property
    def release(self) -> tuple[int, int]:
        major, minor = self.version.split(".")[:2]
        return int(major), int(minor)

    @property
    def acl_library(self) -> Path:
        return self.home / "lib64" / "libascendcl.so"

    @property
    def builder(self) -> Path:
        """The compiler, or before 8.5 the CMake file that drives it."""
        before_asc = self.release < FIRST_WITH_ASC
        name = "tikcpp/ascendc_kernel_cmake/ascendc.cmake" if before_asc else "ccec_compiler/bin/bisheng"
        if (path := self._find(name)) is None:
            raise Unavailable(f"CANN {self.version} in {self.home} has no {name}: install the whole toolkit")
        return path

    def platform_file(self, soc_name: str) -> Path | None:
        return self._find(f"data/platform_config/{soc_name}.ini")

    def card_count(self) -> int:
        try:
            acl = ctypes.CDLL(str(self.acl_library))
        except OSError as error:
            raise Unavailable(f"ACL does not load; is the driver installed, and set_env.sh sourced? {error}") from None
        count = ctypes.c_uint32()
        if code := acl.aclrtGetDeviceCount(ctypes.byref(count)):
            raise Unavailable(f"aclrtGetDeviceCount failed with ACL error {code}: is /dev/davinci* yours to use?")
        return count.value

    def _find(self, name: str) -> Path | None:
        places = (self.home / part / name for part in (_LINUX, "compiler", "tools"))
        return next((path for path in places if path.is_file()), None)


def find() -> Toolkit:
    """The toolkit whose set_env.sh was sourced. Its libraries load only in the environment that the script sets."""
    variable = os.environ.get("ASCEND_HOME_PATH") or os.environ.get("ASCEND_TOOLKIT_HOME")
    if not variable:
        scripts = [root / name / "set_env.sh" for root in _roots() for name in ("cann", "ascend-toolkit")]
        if script := next((script for script in scripts if os.access(script, os.R_OK)), None):
            raise Unavailable(f"CANN is installed but not set up: run `source {script}` before starting Python")
        raise Unavailable("CANN was not found: install its toolkit, and source its set_env.sh before starting Python")
    home = Path(variable).absolute()
    record = home / _LINUX / "ascend_toolkit_install.info"
    stamp = record.read_text(errors="replace") if record.is_file() else ""
    if not (version := re.search(r"^version=(\d+\.\d+(?:\.\S+)?)", stamp, re.MULTILINE)):
        raise Unavailable(f"{home} is not a CANN toolkit for this host: there is no version in {record}")
    toolkit = Toolkit(home, version[1], stamp)
    if toolkit.release < OLDEST:
        raise Unavailable(f"CANN {toolkit.version} in {home} is too old: mhclab needs 8.0 or later")
    return toolkit


def _roots() -> tuple[Path, ...]:
    return Path("~/Ascend").expanduser(), ASCEND


def driver_version() -> str:
    record = ASCEND / "driver" / "version.info"
    found = os.access(record, os.R_OK) and re.search(r"^Version=(\S+)", record.read_text(errors="replace"), re.M)
    return found[1] if found else "unknown"


def cards() -> list[int]:
    """The cards that this process can use. `mhclab doctor` says why there are none."""
    try:
        return list(range(find().card_count()))
    except Unavailable:
        return []
