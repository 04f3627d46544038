"""The `%%ascendc` cell magic."""

import argparse
import shlex
from typing import Any, NoReturn

from mhclab.custom.functions import Kernels, compile_kernel


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}\n{self.format_usage().strip()}")


def _options(line: str) -> argparse.Namespace:
    parser = _Parser(prog="%%ascendc", add_help=False, allow_abbrev=False)
    parser.add_argument("name", nargs="?")
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("-I", dest="includes", action="append", default=[], metavar="FOLDER")
    parser.add_argument("--set", dest="constants", action="append", default=[], metavar="CONSTANT=VALUE")
    parser.add_argument("--tiling", metavar="VARIABLE_OR_STRUCT")
    parser.add_argument("--tiling-key", type=int)
    parser.add_argument("--kind")
    parser.add_argument("--chip")
    parser.add_argument("--no-auto-sync", dest="auto_sync", action="store_false")
    parser.add_argument("--vf-fusion", action="store_true")
    options = parser.parse_args(shlex.split(line))
    if options.name and not options.name.isidentifier():
        parser.error(f"{options.name!r} is not a name for a Python variable")
    options.constants = dict(each.partition("=")[::2] for each in options.constants)
    return options


def load_ipython_extension(shell: Any) -> None:
    def ascendc(line: str, cell: str) -> Kernels:
        """Compile the cell's AscendC. `%%ascendc mine` gives mine.KERNEL; without a name, each kernel gets its own.

        -D NAME=VALUE, -I FOLDER, --tiling, --tiling-key, --kind and --chip are as for mhclab.compile_kernel, and
        --set CONSTANT=VALUE is its `constants`. --no-auto-sync is auto_sync=False, and --vf-fusion is vf_fusion=True.
        """
        options = vars(_options(line))
        name, tiling = options.pop("name"), options.pop("tiling")
        tiling = shell.user_ns.get(tiling, tiling)
        kernels = compile_kernel(cell + "\n", tiling=tiling, name="cell", first_line=2, **options)
        shell.push({name: kernels} if name else {each: kernels[each] for each in dir(kernels)})
        return kernels

    shell.register_magic_function(ascendc, "cell")
