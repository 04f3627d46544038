"""The C++ that gives one kernel an entry point of its own, and a C function that launches it.

CANN 8.0 to 8.3 can register only one marked kernel of a file, gives all of them one type, and finds none in a
namespace. So the entry point is the only kernel of its build. It takes addresses and 64-bit words, whose types the
toolkit's generated host code always knows.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mhclab import paths
from mhclab.chips.architectures import Architecture
from mhclab.devices import builds, signatures
from mhclab.devices.launch import Kernel, TensorList, span_bytes
from mhclab.devices.npu import sources
from mhclab.devices.signatures import Signature

HEADERS = [paths.KERNELS / "acl" / name for name in ("launcher.h", "entry_point.h")]
SYMBOL = "mhclab_launch"
_TYPES = {"vector": "AIV_ONLY", "cube": "AIC_ONLY", "mixed": "MIX_AIC_1_2", "mixed_1_1": "MIX_AIC_1_1"}
_TYPES_WITH_BARRIERS = _TYPES | {"vector": "MIX_AIV_1_0", "cube": "MIX_AIC_1_0"}


@dataclass(frozen=True)
class Unit:
    """What is compiled for one kernel."""

    text: str
    headers: dict[str, str]  # by name; they belong beside the text
    signature: Signature
    kernel_type: str  # the vendor's name for it


def signature_of(kernel: Kernel, architecture: Architecture) -> Signature:
    base, _ = signatures.split_instance(kernel.name)
    for signature in signatures.read(kernel.source, kernel.defines, kernel.includes, architecture):
        if signature.qualified_name == base:
            return signature
    raise ValueError(f"{kernel.source} defines no kernel {base!r}")


def word_counts(signature: Signature, arguments: Sequence[object]) -> tuple[int, ...]:
    """How many words each argument takes: one, unless it is a struct."""
    listed = sum(len(each.positions) for each in arguments if isinstance(each, TensorList))
    arguments = arguments[: len(arguments) - listed]
    if len(arguments) != len(signature.parameters):
        raise TypeError(f"{signature.name} takes {len(signature.parameters)} arguments, not {len(arguments)}")
    return tuple(
        math.ceil(max(span_bytes(argument), 1) / 8) if isinstance(argument, np.ndarray) and not parameter.pointer else 1
        for parameter, argument in zip(signature.parameters, arguments, strict=True)
    )


def unit(kernel: Kernel, signature: Signature, word_counts: Sequence[int]) -> Unit:
    _, template_arguments = signatures.split_instance(kernel.name)
    marked = signature.kernel_type or ""
    needs_barriers = marked.endswith("_1_0") or (kernel.synchronises_cores and not marked.endswith("_ONLY"))
    kernel_type = f"KERNEL_TYPE_{(_TYPES_WITH_BARRIERS if needs_barriers else _TYPES)[kernel.kind]}"
    headers = sources.callable_copy(kernel.source, kernel.includes)
    lines = [line for define in kernel.defines for line in _define(define)]
    lines += [sources.PRELUDE, f'#include "{next(iter(headers))}"']
    lines += [f"#include {sources.quoted(header)}" for header in HEADERS]
    entry = f"mhclab_{signature.name}_{builds.digest(kernel.name, kernel.digest, kernel_type)[:8]}"
    lines.append(_entry_point(entry, kernel_type, signature, template_arguments, word_counts))
    return Unit("\n".join(lines), headers, signature, kernel_type)


def _define(define: str) -> tuple[str, str]:
    name, equals, value = define.partition("=")
    if not (match := re.fullmatch(r"(\w+)(\([\w\s,.]*\))?", name)) or re.search(r"[\r\n]|\\$|/\*", value):
        raise ValueError(f"defines must each be NAME or NAME=VALUE on one line, not {define!r}")
    return f"#undef {match[1]}", f"#define {name} {value if equals else 1}"


def _entry_point(
    entry: str, kernel_type: str, signature: Signature, template_arguments: Sequence[str], word_counts: Sequence[int]
) -> str:
    instance, aliases = _instance(signature, template_arguments)
    scope = "::".join(filter(None, [signature.namespace, "mhclab_kernel"]))
    declared, values, packed, passed = [], [], [], []
    for at, (parameter, count) in enumerate(zip(signature.parameters, word_counts, strict=True)):
        if parameter.pointer:
            declared.append(f"GM_ADDR mhclab_{at}")
            values.append(f"(__gm__ {parameter.type})mhclab_{at}")
            passed.append(f"(uint8_t*)mhclab_words[{at}].address")
        else:
            words = [f"mhclab_{at}_{index}" for index in range(count)]
            aliases.append(f"using MhclabType{at} = {parameter.type};")
            declared += [f"uint64_t {word}" for word in words]
            values.append(f"MhclabUnpack<MhclabType{at}>({', '.join(words)})")
            packed.append(f"const MhclabPacked<{scope}::MhclabType{at}, {count}> mhclab_{at}(mhclab_words[{at}]);")
            passed += [f"mhclab_{at}.words[{index}]" for index in range(count)]
    passed.append(f"(uint8_t*)mhclab_words[{len(word_counts)}].address")
    return f"""
namespace {scope} {{
{" ".join(aliases)}
__aicore__ inline void MhclabCall({", ".join(declared)}) {{ {instance}({", ".join(values)}); }}
}}

extern "C" __global__ __aicore__ void {entry}({", ".join([*declared, "GM_ADDR mhclab_marks"])}) {{
    KERNEL_TASK_TYPE_DEFAULT({kernel_type});
    MhclabMarkCore(mhclab_marks);
    {scope}::MhclabCall({", ".join(each.split()[-1] for each in declared)});
}}

extern "C" __attribute__((visibility("default"))) void {SYMBOL}(
    uint32_t mhclab_blocks, void* mhclab_stream, const MhclabWord* mhclab_words) {{
    {" ".join(packed)}
    {entry}<<<mhclab_blocks, nullptr, mhclab_stream>>>({", ".join(passed)});
}}
"""


def _instance(signature: Signature, template_arguments: Sequence[str]) -> tuple[str, list[str]]:
    """How to name the kernel in a call, and declarations that give its template parameters their values."""
    given = [*template_arguments, *(parameter.default for parameter in signature.template[len(template_arguments) :])]
    if len(given) != len(signature.template) or not all(given):
        raise ValueError(f"{signature.name} takes {len(signature.template)} template arguments")
    aliases = [
        f"using {each.name} = {value};" if each.type == "typename" else f"constexpr {each.type} {each.name} = {value};"
        for each, value in zip(signature.template, given, strict=True)
        if each.name
    ]
    return signature.name + (f"<{', '.join(given)}>" if given else ""), aliases
