"""For tests only: stands in for CANN's compiler, by building AscendC for mhclab's host runtime.

It takes only options that the vendor documents. `--stub` is the step inside 8.x's ascendc_library.
"""

import argparse
import re
import subprocess
from pathlib import Path

from mhclab import paths
from mhclab.devices import builds, host, signatures

HERE = Path(__file__).parent
FLAGS = ["-x", "c++", "-std=c++17"]


def translate(given, one_type_per_file):
    source, defines = given.source, given.D
    marked = signatures.preprocess(source, defines, given.I)
    kinds = {each.name: each.kind or "vector" for each in signatures.parse(marked)}
    if one_type_per_file and (first := re.search(r"KERNEL_TASK_TYPE_DEFAULT\((\w+)\)", marked)):
        kinds = dict.fromkeys(kinds, signatures.KINDS[first[1]])
    options = [*(f"-D{define}" for define in defines), "-include", HERE / "chevrons.h", "-I", paths.KERNELS / "host"]
    options += [f"-I{folder}" for folder in given.I]
    text = subprocess.check_output([*builds.host_compiler(), *FLAGS, *options, "-E", source], text=True)

    def launch(match):
        name = match[1].rpartition("::")[2]
        cubes, vectors = host.CORES_IN_BLOCK[kinds[name]]
        return f'stand_in::launch("{name}", {cubes}, {vectors}, {match[1]}{match[2] or ""}, {match[3]})'

    return re.sub(r"(?<![\w:])([\w:]+)(<[^;<>]*>)? *<<<(.*?)>>>", launch, text)


def main(libraries):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("source", type=Path)
    parser.add_argument("-o", type=Path, required=True)
    parser.add_argument("-D", action="append", default=[])
    parser.add_argument("-I", action="append", default=[], type=Path)
    parser.add_argument("-O", choices="023")
    parser.add_argument("-std", choices=["c++17"])
    parser.add_argument("--npu-arch", choices=["dav-2201"])
    for flag in ("-shared", "-fPIC", "--stub"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    if given.stub:
        given.o.write_text(translate(given, one_type_per_file=True))
        return
    if not (given.npu_arch and given.shared and given.fPIC and given.source.suffix == ".asc"):
        parser.error("a library needs an .asc file, --npu-arch, -shared and -fPIC")
    command = [*builds.host_compiler(), *FLAGS, "-shared", "-fPIC", "-o", given.o, "-", "-x", "none", *libraries]
    text = translate(given, one_type_per_file=False)
    raise SystemExit(subprocess.run(command, input=text, text=True).returncode)
