"""An operator's definition: its tensors, its attributes, and the combinations of types that it supports."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mhclab.custom.projects.checkout import INTERFACE
from mhclab.custom.projects.targets import Target
from mhclab.dtypes import spelled

_OPTIONAL, _DYNAMIC = 1, 3
_FOLLOWS_TYPE, _FOLLOWS_FORMAT, _FOLLOWS_SHAPE = (0, 1), (0, 2), (0, 3)


def _enumerations() -> tuple[list[tuple[str, str, str]], list[str]]:
    types, _, formats = (INTERFACE / "graph.h").read_text("utf-8").partition("#define MHCLAB_FORMATS")
    return re.findall(r"X\((\w+), (\d+), (\d+)\)", types), re.findall(r"X\((\w+)\)", formats)


_TYPES, FORMATS = _enumerations()
CANN_NAMES = {"float64" if name == "DOUBLE" else spelled(name): f"DT_{name}" for name, _, _ in _TYPES}
TYPE_CODES = {name: int(code) for name, (_, code, _) in zip(CANN_NAMES, _TYPES, strict=True)}
TYPE_BITS = {name: int(bits) for name, (_, _, bits) in zip(CANN_NAMES, _TYPES, strict=True)}
TYPE_NAMES = {code: name for name, code in TYPE_CODES.items()}


@dataclass(frozen=True)
class Port:
    """An input or an output. `types` and `formats` hold what each combination allows it."""

    name: str
    optional: bool
    is_list: bool
    types: tuple[tuple[str, ...], ...]
    formats: tuple[tuple[str, ...], ...]
    value_dependent: bool  # whether the host code reads its values
    type_of: str  # the input whose type it must have, if any
    shape_of: str  # likewise, its shape
    shape_from_kernel: bool
    initial_value: float | None

    @property
    def all_types(self) -> list[str]:
        return list(dict.fromkeys(name for allowed in self.types for name in allowed))


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str  # "int", "float", "bool", "text", or "list of" one of them
    default: Any  # None if it must be given


@dataclass(frozen=True, eq=False)
class Definition:
    type: str  # as in RowScale
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    attributes: tuple[Attribute, ...]
    kernel_file: str  # without its suffix. Empty, like the next, unless the definition states it
    kernel_function: str
    infers_shapes: bool
    configs: tuple[str, ...]  # all the chips that it lists

    @cached_property
    def input_names(self) -> frozenset[str]:
        return frozenset(port.name for port in self.inputs)

    @cached_property
    def own_names(self) -> frozenset[str]:
        """Those of the inputs and the attributes."""
        return self.input_names | {each.name for each in self.attributes}

    @cached_property
    def ports(self) -> tuple[Port, ...]:
        return self.inputs + self.outputs

    @property
    def combinations(self) -> range:
        return range(len(self.ports[0].types) if self.ports else 1)

    @property
    def snake_name(self) -> str:
        return snake_case(self.type)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def read(described: Mapping[str, Any], target: Target) -> Definition:
    """From what the host program says of one operator, as it is configured for an architecture."""
    stated = described["definition"]
    configs = {config["soc"]: config for config in stated["configs"]}
    config: Mapping[str, Any] = next((configs[soc] for soc in target.configs if soc in configs), {})
    inputs, outputs = (_overridden(stated[side], config.get(side, ())) for side in ("inputs", "outputs"))
    for position in described["value_dependent"]:
        if position < len(inputs):
            inputs[position]["value_dependent"] = True
    by_name = {port["name"]: port for port in inputs}
    count = max(
        [1, *(len(port[key]) for port in inputs + outputs for key in ("types", "formats") if not port[f"any_of_{key}"])]
    )
    return Definition(
        described["type"],
        tuple(_port(port, by_name, count) for port in inputs),
        tuple(_port(port, by_name, count) for port in outputs),
        tuple(map(_attribute, stated["attributes"])),
        config.get("kernel_file", ""),
        config.get("kernel_function", ""),
        described["infers_shapes"],
        tuple(configs),
    )


def _overridden(ports: Sequence[dict[str, Any]], for_chip: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A chip's configuration may also be the only place that states a port."""
    return list({port["name"]: port for port in (*ports, *for_chip)}.values())


def _port(port: Mapping[str, Any], inputs: Mapping[str, Mapping[str, Any]], count: int) -> Port:
    followed = inputs.get(port["followed"])

    def allowed(key: str, follows: Sequence[int], names: Any, usual: str) -> tuple[tuple[str, ...], ...]:
        source = followed if followed and port["follows"] in follows else port
        listed = tuple(names[code] for code in source[key]) or (usual,)
        if source[f"any_of_{key}"]:
            return (listed,) * count
        return tuple((listed[min(combination, len(listed) - 1)],) for combination in range(count))

    return Port(
        port["name"],
        port["option"] == _OPTIONAL,
        port["option"] == _DYNAMIC,
        allowed("types", _FOLLOWS_TYPE, TYPE_NAMES, "float32"),
        allowed("formats", _FOLLOWS_FORMAT, FORMATS, "ND"),
        port["value_dependent"],
        port["followed"] if port["follows"] in _FOLLOWS_TYPE else "",
        port["followed"] if port["follows"] in _FOLLOWS_SHAPE else "",
        port["shape_from_kernel"],
        port["initial_value"],
    )


def _attribute(stated: Mapping[str, Any]) -> Attribute:
    default = stated["default"]
    if default is None and not stated["required"]:
        default = {"int": 0, "float": 0.0, "bool": False, "text": ""}.get(stated["kind"], [])
    if stated["kind"] == "float" and default is not None:
        default = float(str(np.float32(default)))  # 1e-06, and not 9.99999997e-07
    return Attribute(stated["name"], stated["kind"], default)
