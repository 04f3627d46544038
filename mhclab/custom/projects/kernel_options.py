"""The options that a project's build files give the kernel's compiler."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mhclab import cxx
from mhclab.custom.projects.checkout import Checkout
from mhclab.custom.projects.definition import Definition
from mhclab.custom.projects.targets import Target

_OPTIONS_CALL = re.compile(
    r"\b(?:add_ops_compile_options|npu_op_kernel_options|add_kernel_sources)\s*\(([^()]*)\)", re.I
)
_AHEAD_OF_TIME = "NOT_DYNAMIC_COMPILE"
_CHIP = re.compile(r"(?i)\b(?:ascend|kirin)\w*\d\w*")


class KernelOptions(NamedTuple):
    auto_sync: bool
    defines: tuple[str, ...]
    files: tuple[Path, ...]  # that were looked at
    vf_fusion: bool = False


def kernel_options(checkout: Checkout, definition: Definition) -> KernelOptions:
    lists = [checkout.folder / part / "CMakeLists.txt" for part in ("", "op_host", "op_kernel")]
    table = checkout.root / "scripts" / "kernel" / "binary_config" / "ascendc_config.json"
    target = checkout.target
    stated = [text for path in lists if path.is_file() for text in _in_cmake(cxx.read(path), definition.type, target)]
    text = " ".join([*(_in_table(table, definition.type, target) if table.is_file() else ()), *stated])
    switches = re.findall(r"(?i)(?:cce-)?auto[-_]sync[= ]\s*(\w+)", text)
    defines = re.findall(r"(?<!\S)\"?-D([A-Za-z_]\w*(?:=[\w.+-]*)?)(?![^\s\"])", text)
    # The repository's own build says so for every kernel that it compiles ahead of time.
    inside = (parent for parent in checkout.folder.parents if parent.is_relative_to(checkout.root))
    shared = [path for parent in inside if (path := parent / "cmake" / "func.cmake").is_file()]
    defines += [_AHEAD_OF_TIME] * any(f"-D{_AHEAD_OF_TIME}" in cxx.read(path) for path in shared)
    auto_sync = not switches or switches[-1].lower() not in ("off", "false")
    vf_fusion = re.findall(r"cce-simd-vf-fusion=(\w+)", text)[-1:] == ["true"]
    return KernelOptions(auto_sync, tuple(dict.fromkeys(defines)), (*lists, table, *shared), vf_fusion)


def _in_cmake(text: str, operator_type: str, target: Target) -> Iterator[str]:
    """The calls that set options for this operator and target, outside the branches for other chips."""
    branches: list[tuple[bool, bool]] = []  # for each open `if`: whether this branch is for other chips, and the next
    pieces = re.split(r"(?im)^\s*(if|elseif|else|endif)\s*\((.*)\)", re.sub(r"#.*", "", text))
    for word, condition, body in zip(["", *pieces[1::3]], ["", *pieces[2::3]], pieces[::3], strict=True):
        rest_is_skipped = branches.pop()[1] if word.lower() in ("elseif", "else", "endif") and branches else False
        if word.lower() in ("if", "elseif", "else"):
            chips = _CHIP.findall(condition)
            holds = target.is_among(chips) != bool(re.match(r"\s*NOT\b", condition))
            branches.append(
                (rest_is_skipped or (bool(chips) and not holds), rest_is_skipped or (bool(chips) and holds))
            )
        for call in () if any(skipped for skipped, _ in branches) else _OPTIONS_CALL.findall(body):
            named = re.search(r"(?:^\s*(?=[A-Z][a-z])|\bOP_(?:NAME|TYPE)\s+)\"?(\w+)", call)
            chips = _CHIP.findall(call.partition("OPTIONS")[0])
            is_this_operator = not named or named[1].replace("_", "").lower() in ("all", operator_type.lower())
            if is_this_operator and (not chips or target.is_among(chips)):
                yield " ".join(call.split())


def _in_table(table: Path, operator_type: str, target: Target) -> Iterator[str]:
    """ops-nn keeps the options of all its operators in one file. A setting is one value, or one for each chip."""

    def for_target(setting: object) -> object:
        return setting.get(target.configs[0]) if isinstance(setting, dict) else setting

    for entry in json.loads(table.read_bytes()):
        if entry.get("name") == operator_type and target.is_among(entry.get("compute_units", target.configs)):
            if (auto_sync := for_target(entry.get("auto_sync"))) is not None:
                yield f"auto-sync={auto_sync}"
            yield from for_target(entry.get("compile_options")) or ()  # type: ignore[misc]
