"""For tests only: stands in for CANN's compiler, by building AscendC for mhclab's host runtime.

It takes only options that the vendor documents. `--stub` is the step inside 8.x's ascendc_library.
"""

import argparse
import os
import re
import shlex
import subprocess
from pathlib import Path

from mhclab import paths
from mhclab.chips.architectures import ASCEND_950, ATLAS_A2
from mhclab.devices import host, signatures

ARCHITECTURES = {"dav-2201": ATLAS_A2, "dav-3510": ASCEND_950}
SHIMS = ("chevrons.h", "casts.h", "vector_functions.h")
HERE = Path(__file__).parent
COMPILER = shlex.split(os.environ.get("CXX") or "c++")  # CMake's choice, which compiles what this preprocesses
FLAGS = ["-x", "c++", "-std=c++17"]


def cores_of(kernel_type, kernel_count):
    if kernel_type is None:  # the vendor's build guesses from the whole file
        return host.CORES_IN_BLOCK["vector" if kernel_count == 1 else "mixed"]
    return host.CORES_IN_BLOCK["mixed_1_1" if kernel_type.endswith("_1_1") else signatures.KINDS[kernel_type]]


def translate(given, cann8):
    source, defines = given.source, given.D + ["STAND_IN_NO_AUTO_SYNC"] * (given.cce_auto_sync == "off")
    architecture = ARCHITECTURES[given.npu_arch or "dav-2201"]
    marked = signatures.preprocess(source, defines, given.I, architecture=architecture)
    kernels = signatures.parse(marked)
    types, registered = {each.name: each.kernel_type for each in kernels}, True
    if cann8:  # its extract_host_stub.py reads the text with regular expressions
        if any(each.namespace for each in kernels) or re.search(r"\b__(vector|cube|mix)__", marked):
            raise SystemExit("extract_host_stub.py cannot take a kernel in a namespace, or a qualifier for its type")
        first = re.search(r"\bKERNEL_TASK_TYPE_DEFAULT\((\w+)\)", marked)
        types = dict.fromkeys(types, first and first[1])
        registered = not first or len(kernels) == 1  # or all their sections have the first one's number
    options = [
        *(f"-D{define}" for define in (*architecture.macros, *defines)),
        *(word for header in SHIMS for word in ("-include", HERE / header)),
        "-I",
        paths.KERNELS / "host",
    ]
    options += [f"-I{folder}" for folder in given.I]
    text = subprocess.check_output([*COMPILER, *FLAGS, *options, "-E", source], text=True)

    def launch(match):
        name = match[1].rpartition("::")[2]
        cubes, vectors = cores_of(types[name], len(kernels))
        facts = f'"{name}", {architecture.number}, {int(registered)}, {cubes}, {vectors}'
        return f"stand_in::launch({facts}, {match[1]}{match[2] or ''}, {match[3]})"

    return re.sub(r"(?<![\w:])([\w:]+)(<[^;<>]*>)? *<<<(.*?)>>>", launch, text)


def main(libraries):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("source", type=Path)
    parser.add_argument("-o", type=Path, required=True)
    parser.add_argument("-D", action="append", default=[])
    parser.add_argument("-I", action="append", default=[], type=Path)
    parser.add_argument("-O", choices="023")
    parser.add_argument("-std", choices=["c++17"])
    parser.add_argument("--npu-arch", choices=ARCHITECTURES)
    parser.add_argument("--cce-auto-sync", choices=["on", "off"])
    parser.add_argument("--cce-simd-vf-fusion", choices=["true", "false"])
    for flag in ("-shared", "-fPIC", "--stub"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    if given.stub:
        given.o.write_text(translate(given, cann8=True))
        return
    if not (given.npu_arch and given.shared and given.fPIC and given.source.suffix == ".asc"):
        parser.error("a library needs an .asc file, --npu-arch, -shared and -fPIC")
    command = [*COMPILER, *FLAGS, "-shared", "-fPIC", "-o", given.o, "-", "-x", "none", *libraries]
    text = translate(given, cann8=False)
    raise SystemExit(subprocess.run(command, input=text, text=True).returncode)
