"""Errors for what only the Ascend 950 has, in a build for Atlas A2. kernels/host/lacking.h gives the others."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from mhclab.chips.architectures import ASCEND_950, ATLAS_A2, Architecture
from mhclab.custom.headers import HEADERS, library
from mhclab.devices.preprocessing import preprocess

_DECLARED = r"\b(?:struct|class|using|namespace|define|void|T|MutexID|\w+_t|NdDmaConfig)\s+([A-Za-z_]\w+)"
_UNKNOWN = re.compile(
    r"(?m)^(?P<place>.+?:\d+: )(?=.*(?:undeclared|unknown|no \w+ named|not (?:been )?declared|not a member|not name))"
    r"[^'‘\n]*['‘](?:\w+::)*(?P<name>\w+)['’].*"
)
_OF_THE_REGISTER_API = re.compile(
    r"Reg|MicroAPI|__VEC_SCOPE__|__simd_\w+|__local_mem__|asc_vf_call|VF_CALL|\w+Reg(Tensor)?"
)
_EIGHT_BIT_FLOATS = {"fp8_e4m3fn_t", "fp8_e5m2_t"}
_ADVICE = f'It is the {ASCEND_950.name}\'s: compile with chip="{ASCEND_950.example_chip}"'


@cache
def _declared(architecture: Architecture) -> frozenset[str]:
    text = preprocess(HEADERS / "kernel_operator.h", options=("-P", "-dD"), architecture=architecture)
    return frozenset(re.findall(_DECLARED, text))


def explained(errors: str) -> str:
    """The compiler's errors, with each name that it does not know and that the 950 has put as such."""

    def line(unknown: re.Match[str]) -> str:
        name = unknown["name"].replace("MHCLAB_VECTOR_FUNCTION", "__simd_vf__")  # which dialect.py adds to it
        files = library().get(name)
        is_high_level = files and all(path.stem.endswith("_950") for path in files)
        if not is_high_level and (name in _declared(ATLAS_A2) or name not in _declared(ASCEND_950)):
            return unknown[0]
        what = f"register API ({name})" if _OF_THE_REGISTER_API.fullmatch(name) else name
        return f"{unknown['place']}{ATLAS_A2.name} has no {what}. {_ADVICE}"

    return _UNKNOWN.sub(line, errors)


def cast_of_eight_bit_floats(names: Collection[str], built: Path) -> str:
    """The error if a kernel casts to or from fp8. On Atlas A2 those names are uint8_t, so the compiler cannot tell."""
    named = sorted(_EIGHT_BIT_FLOATS.intersection(names))
    casts = named and b"has no 8-bit floats" in built.read_bytes()  # see api/cast.h
    return f"{ATLAS_A2.name} has no Cast of {' or '.join(named)}. {_ADVICE}" if casts else ""
