"""Building the host code and the kernels with the user's CANN, each on its first use."""

import sys
from pathlib import Path

from mhclab import paths
from mhclab.chips.architectures import ASCEND_950
from mhclab.devices import builds
from mhclab.devices.launch import Kernel
from mhclab.devices.npu.launchers import Unit
from mhclab.devices.npu.toolkit import FIRST_WITH_950, FIRST_WITH_ASC, Toolkit, Unavailable

ACL = paths.KERNELS / "acl"
CANN8_PROJECT = ACL / "cann8"
CACHE_FOLDER = "npu"


def own_digest() -> str:
    return builds.digest(*sorted(path for path in ACL.rglob("*") if path.is_file()))


def host_command(include: Path, release: tuple[int, int]) -> list[object]:
    """Compiles the host code; the caller adds what to do with it."""
    flags = ["-std=c++17", "-O2", "-fPIC", f"-DMHCLAB_CANN_VERSION={release[0] * 100 + release[1]}"]
    return [*builds.host_compiler(), *flags, "-isystem", include, ACL / "card.cpp", ACL / "exports.cpp"]


def host_library(toolkit: Toolkit) -> Path:
    def build(folder: Path) -> Path:
        library, acl_folder = folder / "libmhclab_acl.so", toolkit.acl_library.parent
        linking = ["-shared", "-o", library, "-L", acl_folder, "-lascendcl", "-Xlinker", f"-rpath={acl_folder}"]
        command = [*host_command(toolkit.home / "include", toolkit.release), *linking]
        builds.run_tool(f"build mhclab's host code against CANN {toolkit.version}", command)
        return library

    return builds.cached(CACHE_FOLDER, builds.digest(toolkit, builds.host_compiler(), own_digest()), build)


def kernel_library(toolkit: Toolkit, soc_name: str, arch: int, kernel: Kernel, unit: Unit, printing: bool) -> Path:
    """With `printing`, a kernel's printf works, and its launches are slower."""
    if arch == ASCEND_950.number and toolkit.release < FIRST_WITH_950:
        raise Unavailable(f"CANN {toolkit.version} cannot build kernels for {soc_name}: a 950 needs 9.0 or later")
    definitions = [] if printing else ["ASCENDC_DUMP=0"]
    what = f"build the kernel for {soc_name} with CANN {toolkit.version}"
    includes = [str(folder.resolve()) for folder in (*kernel.includes, kernel.source.parent)]
    options = [] if kernel.auto_sync else ["--cce-auto-sync=off"]
    if arch == ASCEND_950.number:
        options.append(f"--cce-simd-vf-fusion={str(kernel.vf_fusion).lower()}")
    key = builds.digest(toolkit, soc_name, unit, kernel.digest, definitions, options, includes, own_digest())
    name = f"mhclab_{key}"

    def write_sources(source: Path) -> None:
        for file, text in (unit.headers | {source.name: unit.text}).items():
            source.with_name(file).write_bytes(text.encode(errors="surrogateescape"))

    def with_bisheng(folder: Path) -> Path:
        source, library = folder / "launchers.asc", folder / f"lib{name}.so"
        write_sources(source)
        flags = [f"--npu-arch=dav-{arch}", "-std=c++17", "-O3", "-fPIC", *(f"-D{each}" for each in definitions)]
        flags += [f"-I{each}" for each in includes]
        builds.run_tool(what, [toolkit.builder, "-shared", source, "-o", library, *flags, *options])
        return library

    def with_cmake(folder: Path) -> Path:
        write_sources(folder / "launchers.cpp")
        settings = {
            "RECIPE": toolkit.builder,
            "ASCEND_CANN_PACKAGE_PATH": toolkit.home,
            "ASCEND_PYTHON_EXECUTABLE": sys.executable,
            "SOC_VERSION": soc_name,
            "CMAKE_BUILD_TYPE": "Release",
            "NAME": name,
            "DEFINITIONS": ";".join(definitions),
            "OPTIONS": ";".join(options),
            "INCLUDES": ";".join(includes),
        }
        # The recipe links a second time from link.txt, which only the Makefile generator writes.
        configure = ["cmake", "-G", "Unix Makefiles", "-S", CANN8_PROJECT, "-B", folder]
        builds.run_tool(what, [*configure, *(f"-D{setting}={value}" for setting, value in settings.items())])
        builds.run_tool(what, ["cmake", "--build", folder])
        return folder / "lib" / f"lib{name}.so"

    return builds.cached(CACHE_FOLDER, key, with_cmake if toolkit.release < FIRST_WITH_ASC else with_bisheng)
