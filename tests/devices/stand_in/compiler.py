"""For tests only: stands in for CANN's compiler, by building AscendC for mhclab's host runtime.

It takes only options that the vendor documents. `--stub` is the step inside 8.x's ascendc_library.
"""

import argparse
import re
import subprocess
from pathlib import Path

from mhclab import paths
from mhclab.devices import builds, signatures

HERE = Path(__file__).parent
CORES = {"vector": "0, 1", "cube": "1, 0", "mixed": "1, 2"}  # cube and vector cores in a block
FLAGS = ["-x", "c++", "-std=c++17"]


def translate(source, defines, one_type_per_file):
    marked = signatures.preprocess(source, defines)
    kinds = {each.name: each.kind or "vector" for each in signatures.parse(marked)}
    if one_type_per_file and (first := re.search(r"KERNEL_TASK_TYPE_DEFAULT\((\w+)\)", marked)):
        kinds = dict.fromkeys(kinds, signatures.KINDS[first[1]])
    options = [*(f"-D{define}" for define in defines), "-include", HERE / "chevrons.h", "-I", paths.KERNELS / "host"]
    text = subprocess.check_output([*builds.host_compiler(), *FLAGS, *options, "-E", source], text=True)

    def launch(match):
        name = match[1].rpartition("::")[2]
        return f'stand_in::launch("{name}", {CORES[kinds[name]]}, {match[1]}{match[2] or ""}, {match[3]})'

    return re.sub(r"(?<![\w:])([\w:]+)(<[^;<>]*>)? *<<<(.*?)>>>", launch, text)


def main(libraries):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("source", type=Path)
    parser.add_argument("-o", type=Path, required=True)
    parser.add_argument("-D", action="append", default=[])
    parser.add_argument("-O", choices="023")
    parser.add_argument("-std", choices=["c++17"])
    parser.add_argument("--npu-arch", choices=["dav-2201"])
    for flag in ("-shared", "-fPIC", "--stub"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    if given.stub:
        given.o.write_text(translate(given.source, given.D, one_type_per_file=True))
        return
    if not (given.npu_arch and given.shared and given.fPIC and given.source.suffix == ".asc"):
        parser.error("a library needs an .asc file, --npu-arch, -shared and -fPIC")
    command = [*builds.host_compiler(), *FLAGS, "-shared", "-fPIC", "-o", given.o, "-", "-x", "none", *libraries]
    text = translate(given.source, given.D, one_type_per_file=False)
    raise SystemExit(subprocess.run(command, input=text, text=True).returncode)
