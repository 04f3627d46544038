"""The kernels in kernels/ops, which are built when mhclab is installed."""

from functools import cache

from mhclab.chips.architectures import Architecture
from mhclab.devices import builds, host, signatures
from mhclab.devices.launch import Kernel
from mhclab.paths import KERNELS

DTYPE_CODES = {"float32": 0, "float16": 1, "bfloat16": 2, "int32": 3, None: 4}  # as in kernels/ops/common.h
MOST_BLOCKS = 65535


@cache
def kernel(file: str, name: str | None = None, right_only_on: Architecture | None = None) -> Kernel:
    """The `__global__` function of that name, which by default is the file's."""
    source = KERNELS / "ops" / f"{file}.cpp"
    kinds = {signature.name: signature.kind for signature in signatures.parse(source.read_text(encoding="utf-8"))}
    kind = kinds[name or file]
    assert kind is not None, "built-in kernels state their type"
    digest = builds.digest(source, *sorted(source.parent.glob("*.h")))
    return Kernel(name or file, kind, source, host.KERNELS, digest, right_only_on=right_only_on)
