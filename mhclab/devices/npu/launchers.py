"""The C++ that wraps an AscendC file with a C function for each `<<<>>>` launch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mhclab import paths
from mhclab.devices import builds, signatures
from mhclab.devices.launch import Kernel
from mhclab.devices.signatures import Signature

HEADER = paths.KERNELS / "acl" / "launcher.h"


@dataclass(frozen=True)
class Unit:
    """What is compiled for one kernel. Kernels of one file and one type get the same text, and so share a build."""

    text: str
    symbol: str
    signature: Signature


def unit(kernel: Kernel, one_type_per_file: bool) -> Unit:
    source, defines = kernel.source, kernel.defines
    found = signatures.read(source, defines, kernel.includes)
    base, template_arguments = signatures.split_instance(kernel.name)
    wanted = next((each for each in found if each.qualified_name == base), None)
    if wanted is None:
        raise ValueError(f"{source} defines no kernel {base!r}")
    lines = [line for define in defines for line in _define(define)]
    if one_type_per_file and wanted.kernel_type and any(each.kernel_type != wanted.kernel_type for each in found):
        # CANN 8.0 to 8.3 gives all kernels of a file the first type that it meets in the text.
        lines.append('#include "kernel_operator.h"')
        lines.append(f"__aicore__ inline void mhclab_type() {{ KERNEL_TASK_TYPE_DEFAULT({wanted.kernel_type}); }}")
    lines += [_include(source), _include(HEADER)]
    if wanted.template:
        lines.append(_launcher(wanted, template_arguments))
    else:
        lines += [_launcher(each, []) for each in found if each.kernel_type == wanted.kernel_type and not each.template]
    return Unit("\n".join(lines) + "\n", _symbol(wanted), wanted)


def _define(define: str) -> tuple[str, str]:
    name, equals, value = define.partition("=")
    if not (match := re.fullmatch(r"(\w+)(\([\w\s,.]*\))?", name)) or re.search(r"[\r\n]|\\$|/\*", value):
        raise ValueError(f"defines must each be NAME or NAME=VALUE on one line, not {define!r}")
    return f"#undef {match[1]}", f"#define {name} {value if equals else 1}"


def _include(path: Path) -> str:
    if re.search(r'["\r\n]', text := str(path.resolve())):
        raise ValueError(f"C++ cannot include a path with a quotation mark or a line break: {text!r}")
    return f'#include "{text}"'


def _symbol(signature: Signature) -> str:
    return f"mhclab_launch_{signature.name}_{builds.digest(signature.namespace)[:6]}"


def _launcher(signature: Signature, template_arguments: Sequence[str]) -> str:
    given = [*template_arguments, *(parameter.default for parameter in signature.template[len(template_arguments) :])]
    if len(given) != len(signature.template) or not all(given):
        raise ValueError(f"{signature.name} takes {len(signature.template)} template arguments")
    lines = [
        f"using {each.name} = {value};" if each.type == "typename" else f"constexpr {each.type} {each.name} = {value};"
        for each, value in zip(signature.template, given, strict=True)
        if each.name
    ]
    instance = signature.name + (f"<{', '.join(given)}> " if given else "")
    arguments = [f"mhclab_argument<{each.type}>(mhclab_words[{at}])" for at, each in enumerate(signature.parameters)]
    lines.append(f"{instance}<<<mhclab_blocks, nullptr, mhclab_stream>>>({', '.join(arguments)});")
    function = (
        f'extern "C" __attribute__((visibility("default"))) void {_symbol(signature)}('
        "uint32_t mhclab_blocks, void* mhclab_stream, const MhclabWord* mhclab_words) {\n"
        + "".join(f"    {line}\n" for line in lines)
        + "}"
    )
    return f"namespace {signature.namespace} {{\n{function}\n}}" if signature.namespace else function
