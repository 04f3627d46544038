"""A stand-in for CANN, built from stand_in/, on which the whole npu path runs without a card."""

import ctypes
import fcntl
import os
import platform
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from mhclab import paths
from mhclab.devices import builds
from mhclab.devices.host import RUNTIME
from mhclab.devices.npu import card, cards, timing

SOURCES = Path(__file__).parent / "stand_in"
# .ci/acl-headers points this at the vendor's own headers.
HEADERS = Path(os.environ.get("MHCLAB_TEST_ACL_HEADERS") or SOURCES / "include")
VERSIONS = ("8.1.RC1", "9.0.0")
PLATFORM = """[version]
SoC_version=StandIn910B
Short_SoC_version=Ascend910B
AIC_version=AIC-C-220
[SoCInfo]
cube_core_cnt=4
vector_core_cnt=8
l2_size=262144
cube_vector_combine=split
support_bf16=1
[AICoreSpec]
cube_freq=1800
l0_a_size=65536
l0_b_size=65536
l0_c_size=131072
l1_size=524288
ub_size=196608
"""
PLATFORM_OF_950 = (
    PLATFORM.replace("910B", "950").replace("C-220", "C-310").replace("196608", "253952").replace("131072", "262144")
)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def install(root):
    acl = root / "lib64" / "libascendcl.so"
    acl.parent.mkdir(parents=True)
    (root / "lib64" / RUNTIME.name).symlink_to(RUNTIME)
    sources = [SOURCES / "acl.cpp", SOURCES / "machine.cpp", "-isystem", HEADERS, "-I", paths.KERNELS / "host"]
    linking = ["-shared", "-fPIC", "-o", acl, f"-Wl,-soname,{acl.name}", RUNTIME, f"-Wl,-rpath,{RUNTIME.parent}"]
    builds.run_tool("build the stand-in ACL", [*builds.host_compiler(), "-std=c++17", *sources, *linking])
    program = f"import runpy; runpy.run_path({str(SOURCES / 'compiler.py')!r})['main']({[str(acl), str(RUNTIME)]})"
    for version in VERSIONS:
        home, linux = root / version, f"{platform.machine()}-linux"
        write(home / linux / "ascend_toolkit_install.info", f"package_name=stand-in\nversion={version}\n")
        write(home / linux / "data/platform_config/StandIn910B.ini", PLATFORM)
        write(home / linux / "data/platform_config/StandIn950.ini", PLATFORM_OF_950)
        write(home / "tools/tikcpp/ascendc_kernel_cmake/ascendc.cmake", (SOURCES / "ascendc.cmake").read_text())
        script = f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", program])} "$@"\n'
        write(home / "compiler/ccec_compiler/bin/bisheng", script).chmod(0o755)
        (home / "lib64").symlink_to(acl.parent)
        (home / "include").symlink_to(HEADERS)


@pytest.fixture(scope="session")
def stand_in_root(request):
    """Kept between runs with all that mhclab builds against it, until anything that it is made of changes."""
    if cards():
        pytest.skip("the stand-in cannot share a process with the real ACL")
    parts = [path for folder in (SOURCES, paths.KERNELS / "host") for path in sorted(folder.rglob("*.*"))]
    shelf = request.config.cache.mkdir("stand-in")
    root = shelf / builds.digest(Path(__file__), str(HEADERS), str(RUNTIME), sys.executable, *parts)
    with (shelf / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / "complete").exists():
            for stale in shelf.glob("*/"):
                shutil.rmtree(stale)
            install(root)
            (root / "complete").touch()
    return root


class StandIn:
    """`stand_in["warm_us"] = 3` changes one of the settings of machine.h, and `stand_in.acl` is the library."""

    def __init__(self, root, monkeypatch):
        self.root, self._monkeypatch = root, monkeypatch
        self.acl = ctypes.CDLL(str(root / "lib64" / "libascendcl.so"))
        self.acl.stand_in_setting.restype = ctypes.POINTER(ctypes.c_double)
        self.acl.stand_in_failed_call.restype = self.acl.stand_in_overlaps.restype = ctypes.c_char_p

    def use(self, version):
        self._monkeypatch.setenv("ASCEND_HOME_PATH", str(self.root / version))

    def __getitem__(self, name):
        return self.acl.stand_in_setting(name.encode())[0]

    def __setitem__(self, name, value):
        self.acl.stand_in_setting(name.encode())[0] = value


@pytest.fixture
def stand_in(stand_in_root, monkeypatch):
    """Every test that uses it also checks that ACL's rules were kept, and that all that was opened is closed."""
    monkeypatch.setenv("MHCLAB_STAND_IN_ACL", "for tests only")
    monkeypatch.setenv("MHCLAB_CACHE", str(stand_in_root / "cache"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(timing, "LEAST_WARM_UP_US", 3000)
    monkeypatch.setattr(timing, "PROBE_ROUNDS", 6000)
    stand_in = StandIn(stand_in_root, monkeypatch)
    stand_in.use(VERSIONS[-1])
    yield stand_in
    try:
        card.close_cards()
        assert (stand_in["misuses"], stand_in.acl.stand_in_resources()) == (0, 0)
    finally:
        stand_in.acl.stand_in_reset()


@pytest.fixture(params=VERSIONS)
def each_cann(stand_in, request):
    if request.param.startswith("8") and not (shutil.which("cmake") and shutil.which("make")):
        pytest.skip("the recipe for CANN 8 needs cmake and make")
    stand_in.use(request.param)
    return stand_in
