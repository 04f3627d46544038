"""Running the preprocessor over a user's file, with the macros that the vendor's build defines."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from mhclab.chips.architectures import ATLAS_A2, Architecture
from mhclab.devices.builds import BuildError, host_compiler
from mhclab.files.temporary import temporary_folder

_TOOLKIT_DEFINES = ("__CCE__=1", "ASC_DEVKIT_MAJOR=9", "ASC_DEVKIT_MINOR=1", "LAUNCH_BOUND(n)=__launch_bounds__(n)")
_VERSION_NUMBER = "ASC_DEVKIT_VERSION_NUM=90100000"  # 950 code chooses its cube calls by it
# Each stands for itself, so that `#ifndef` finds it and it still stays in the text.
_MARKS = "__aicore__ __global__ __host_aicore__ __gm__ __ubuf__ __BLOCK_LOCAL__ ASCEND_IS_AIC ASCEND_IS_AIV ASSERT"
_TILING_MARKS = "GET_TILING_DATA GET_TILING_DATA_WITH_STRUCT GET_TILING_DATA_MEMBER GET_TILING_DATA_PTR_WITH_STRUCT"

# The numbers of the vendor's kernel_type.h. A dash is a number with no name.
_DTYPES = """FLOAT FLOAT16 INT8 INT32 UINT8 - INT16 UINT16 UINT32 INT64 UINT64 DOUBLE BOOL STRING DUAL_SUB_INT8
    DUAL_SUB_UINT8 COMPLEX64 COMPLEX128 QINT8 QINT16 QINT32 QUINT8 QUINT16 RESOURCE STRING_REF DUAL VARIANT BF16
    UNDEFINED INT4 UINT1 INT2 UINT2 COMPLEX32 HIFLOAT8 FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E8M0 FLOAT6_E3M2 FLOAT6_E2M3
    FLOAT4_E2M1 FLOAT4_E1M2 MAX"""
_FORMATS = """NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0 FRACTAL_DECONV_TRANSPOSE
    FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN NC1KHKWHWC0
    BN_WEIGHT FILTER_HWCK - - - - - C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0 FRACTAL_Z_3D CN NC
    DHWNC FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G RESERVED ALL NULL ND_RNN_BIAS FRACTAL_ZN_RNN NYUV NYUV_A
    NCL"""
TYPE_CODES = {
    prefix + name: number
    for prefix, names in (("DT_", _DTYPES), ("FORMAT_", _FORMATS))
    for number, name in enumerate(names.split())
    if name != "-"
} | {"FORMAT_MAX": 0xFF}
# An #if reads an unknown name as 0. So it sees the number, and the text still shows the name.
_TYPE_CODE = re.compile(r"\(\d+\+MHCLAB_CODE_(\w+)\)")
_PREDEFINED = (
    *_TOOLKIT_DEFINES,
    *(f"{mark}={mark}" for mark in _MARKS.split()),
    *(f"{name}=({number}+MHCLAB_CODE_{name})" for name, number in TYPE_CODES.items()),
)
_UNKNOWN_DTYPE = re.compile(r"(?m)^(.+?:\d+):\d+: warning: .(ORIG_DTYPE_(\w+)). is not defined")


def preprocess(
    source: Path,
    defines: Sequence[str] = (),
    includes: Sequence[Path] = (),
    options: Sequence[str] = ("-P",),
    strict: bool = False,
    architecture: Architecture = ATLAS_A2,
) -> str:
    """Headers that are not the user's own read as empty, so that the vendor's marks stay in the text.

    `options` go to the preprocessor. Unless `strict`, an #error stops nothing, as it may guard against such a header.
    """
    command = [*host_compiler(), "-x", "c++", "-std=c++17", "-nostdinc", "-Wundef"]
    if shutil.which(command[0]) is None:
        raise BuildError(f"cannot read {source.name}: the C++ compiler {command[0]} is not installed, or not on PATH")
    predefined = (*architecture.macros, architecture.vector_macro, architecture.cube_macro, *_PREDEFINED)
    predefined += () if architecture == ATLAS_A2 else (_VERSION_NUMBER,)
    command += [*(f"-D{define}" for define in (*predefined, *defines)), *(f"-I{path.resolve()}" for path in includes)]
    if any(define.startswith("TILING_KEY_VAR=") for define in defines):  # an operator's build
        command += [f"-D{mark}={mark}" for mark in _TILING_MARKS.split()]
    command += [option for option in options if option.startswith("-U")]
    with temporary_folder() as folder:
        blanks = folder.resolve()
        command += [f"-I{blanks}", str(source.resolve())]
        (blanks / "kernel_operator.h").touch()  # most files need no other, which saves two runs
        result = subprocess.run([*command, "-E", *options], capture_output=True, errors="replace")
        if "fatal error" in result.stderr:
            listing = subprocess.run([*command, "-M", "-MG", "-MT", "all"], capture_output=True, errors="replace")
            for header in re.findall(r"(?:\\ |[^\s\\])+", listing.stdout)[1:]:
                if (blank := (blanks / header.replace("\\ ", " ")).resolve()).is_relative_to(blanks):
                    blank.parent.mkdir(parents=True, exist_ok=True)
                    blank.touch()
            result = subprocess.run([*command, "-E", *options], capture_output=True, errors="replace")
    if result.returncode and (strict or "fatal error" in result.stderr or not source.is_file()):
        raise ValueError(f"cannot read {source}:\n{result.stderr}")
    # An operator's build names the type of each input that is present, so only none at all is a mistake.
    if strict and (unknown := _UNKNOWN_DTYPE.search(result.stderr)) and "ORIG_DTYPE_" not in " ".join(defines):
        place, macro, name = unknown.groups()
        raise ValueError(
            f'{place}: error: {macro} has no value: give the type, as in defines={{"DTYPE_{name}": "half"}}'
        )
    return _with_type_codes(result.stdout)


def _with_type_codes(text: str) -> str:
    """Put the numbers for DT_FLOAT and its like, but the names where the code declares or qualifies its own."""
    text = re.sub(r"(?m)^#define (DT|FORMAT)_\w+ \(\d+\+MHCLAB_CODE_.*", "", text)
    if "MHCLAB_CODE_" not in text:
        return text
    text = re.sub(rf"(?:::\s*)?\bAscendC\s*::\s*(?:(?:DataType|Format)\s*::\s*)?(?={_TYPE_CODE.pattern})", "", text)
    declaring = re.findall(r"\benum\b[^;{}]*\{[^}]*|::\s*\(\d+\+\w+\)|\(\d+\+\w+\)\s*=(?!=)", text)
    own = {name for each in declaring for name in _TYPE_CODE.findall(re.sub(r"=[^,]*", "", each))}
    return _TYPE_CODE.sub(lambda code: code[1] if code[1] in own else str(TYPE_CODES[code[1]]), text)
