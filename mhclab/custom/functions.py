"""What `compile_kernel` returns: a file's `__global__` functions, ready to call."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np

from mhclab import arguments, chips, cxx
from mhclab.chips import Chip, ChipSpec
from mhclab.chips.architectures import Architecture
from mhclab.custom import calls, layouts
from mhclab.custom.calls import Call, Run
from mhclab.custom.program import Options, Program
from mhclab.custom.source import Defines, Source, cpp, define_list, locate
from mhclab.custom.tiling import Tiling, describe
from mhclab.devices import DeviceSpec
from mhclab.devices.launch import Kind
from mhclab.devices.signatures import Signature, split_instance
from mhclab.operators.built_in import MOST_BLOCKS


class Kernels:
    """The kernels of one file, as attributes. `kernels["space::add<half, 8>"]` names any of them in full."""

    def __init__(self, source: Source, options: Options) -> None:
        self._source, self._options = source, options
        self._first = Program(source, options)
        self._first.variant.refuse_unknown_names()
        self._others = {(source.architecture, _hashable(options.constants)): self}
        self._programs: dict[tuple[cxx.Struct | None, int | None], Program] = {(None, options.key): self._first}
        self._keyed = options.key is None and not any(each.startswith("TILING_KEY_VAR") for each in source.defines)
        self._keyed &= any(re.search(rb"TILING_KEY_(IS|VAR|LIST)", path.read_bytes()) for path in self._first.files)
        if self._first.tiling_struct or not re.search(r"\bGET_TILING_DATA\b", self._first.text):
            self._program(None, (self._first.keys or [0])[0] if self._keyed else None).build()

    @property
    def constants(self) -> cxx.Constants:
        """The named constants of the file and of the user's headers, with the values that this build has."""
        return self._first.variant.constants

    @property
    def constants_as_written(self) -> cxx.Constants:
        """The same, with the values and spans that the user's own files have. A patch is made from these."""
        return self._first.variant.as_written

    def with_constants(self, constants: Mapping[str, Any] | None = None, /, **named: Any) -> "Kernels":
        """These kernels with some constants set anew. Each set of values is built once."""
        values = {**self._options.constants, **_constant_values(constants), **named}
        return self._other(self._source.architecture, values)

    def _other(self, architecture: Architecture, values: Mapping[str, Any]) -> "Kernels":
        which = architecture, _hashable(values)
        if which not in self._others:
            other = Kernels(replace(self._source, architecture=architecture), replace(self._options, constants=values))
            self._others[which], other._others = other, self._others
        return self._others[which]

    def _program(self, tiling: Tiling | None, key: int | None) -> Program:
        """For a struct that is made from a call's values, and for a call's key."""
        key = self._options.key if key is None else key
        which = tiling.structs.get(tiling.struct, cxx.Struct(tiling.struct, ())) if tiling else None, key
        if which not in self._programs:
            options = replace(self._options, tiling=tiling or self._options.tiling, key=key)
            self._programs[which] = Program(self._source, options)
        return self._programs[which]

    def _names(self) -> dict[str, Signature]:
        found = self._first.signatures
        short = [each.name for each in found.values()]
        return {each.name: each for each in found.values() if short.count(each.name) == 1} | found

    def __getitem__(self, name: str) -> "Function":
        if not isinstance(name, str):
            raise TypeError(
                f"name the kernel before its blocks, as in kernels.{next(iter(self._names()))}[{name}](...)"
            )
        base, template_arguments = split_instance(name)
        if base not in self._names():
            raise KeyError(
                f"{self._source.path.name} has no kernel {base!r}: {arguments.suggestion(base, self._names())}"
            )
        function = Function(self, self._names()[base])
        return function.of(*template_arguments) if "<" in name else function

    def __getattr__(self, name: str) -> "Function":
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __iter__(self) -> Any:
        return iter(self._first.signatures)

    def __dir__(self) -> list[str]:
        return [name for name in self._names() if name.isidentifier()]

    def __repr__(self) -> str:
        return "\n".join(repr(self[name]) for name in self)


@dataclass(frozen=True, repr=False)
class Function:
    """One kernel. `function[blocks](arguments)` runs it, as `function<<<blocks>>>(arguments)` would."""

    kernels: Kernels
    signature: Signature
    template_arguments: tuple[str, ...] | None = None
    blocks: int | None = None

    @property
    def kind(self) -> Kind:
        return self.kernels._first.kind(self.signature)

    @property
    def chip(self) -> Chip | None:
        """The one that it was compiled for, if one was named."""
        return self.kernels._options.chip

    @property
    def instances(self) -> list["Function"]:
        """Of a template: those that the file's own host code launches."""
        outline = self.kernels._first.views["vector"].outline
        return [self.of(*each) for each in outline.launched_instances(self.signature.name)]

    def of(self, *template_arguments: Any) -> "Function":
        """An instance of a template, from numbers, dtypes and C++ text."""
        if not self.signature.template:
            raise TypeError(f"{self.signature.name} is not a template")
        return replace(self, template_arguments=tuple(map(cpp, template_arguments)))

    def with_constants(self, constants: Mapping[str, Any] | None = None, /, **named: Any) -> "Function":
        """This kernel with some constants set anew. Each set of values is built once."""
        return replace(self, kernels=self.kernels.with_constants(constants, **named))

    def __getitem__(self, blocks: int) -> "Function":
        return replace(self, blocks=arguments.size("blocks", blocks, most=MOST_BLOCKS))

    def __call__(
        self,
        /,
        *values: Any,
        device: DeviceSpec = None,
        chip: ChipSpec = None,
        check: bool = True,
        timeout: float | None = calls.TIMEOUT_SECONDS,
        **named: Any,
    ) -> Run:
        """Run the kernel on these arrays, in place. If it fails, they are left as they were."""
        return self.bind(*values, **named).run(device, chip, check, timeout)

    def bind(self, /, *values: Any, tiling_key: int | None = None, **named: Any) -> Call:
        """The same call, not yet made: what an `operator` returns."""
        name, parameters = self.signature.name, self.signature.parameters
        if self.blocks is None:
            raise TypeError(f"give the number of blocks first, as in {name}[8](...)")
        names = [each.name or f"_{position}" for position, each in enumerate(parameters)]
        given = self._by_name(names, values, dict(named))
        position = self._tiling_position(names)
        program = self.kernels._first
        struct = None
        if not program.tiling_struct and position is not None and program.uses(self.signature, r"\bGET_TILING_DATA\b"):
            struct = describe(given[position], self.kernels._source)
        program = self.kernels._program(struct, self._key(tiling_key))
        kernel = program.kernel(self.signature, self._instance())
        for index, value in enumerate(given):
            if isinstance(value, Mapping | bytes | bytearray | np.void) or (index == position and _has_fields(value)):
                given[index] = layouts.pack(names[index], value, program.layout(parameters[index], value))
        rebind = None if self.chip else partial(self._bind_for, values, {**named, "tiling_key": tiling_key})
        return Call(kernel, self.blocks, *calls.launch_arguments(names, parameters, given), self.chip, rebind)

    def _bind_for(self, values: Sequence[Any], named: Mapping[str, Any], architecture: Architecture) -> Call:
        kernels = self.kernels._other(architecture, self.kernels._options.constants)
        signature = kernels[self.signature.qualified_name].signature
        return replace(self, kernels=kernels, signature=signature).bind(*values, **named)

    def _by_name(self, names: list[str], values: Sequence[Any], named: dict[str, Any]) -> list[Any]:
        position, defaults = self._tiling_position(names), self.kernels._options.tiling
        if position is not None:
            if "tiling" in named:
                named[names[position]] = named.pop("tiling")
            elif defaults and defaults.values is not None and len(values) + len(named) == len(names) - 1:
                named.setdefault(names[position], defaults.values)
        arguments.refuse_unknown(f"{self.signature.name} has no parameter", named, names)
        free = [name for name in names if name not in named]
        if len(values) != len(free):
            raise TypeError(
                f"{self.signature.name} takes {len(names)} arguments ({', '.join(names)}), "
                f"not {len(values) + len(named)}"
            )
        named |= dict(zip(free, values, strict=True))
        return [named[name] for name in names]

    def _tiling_position(self, names: list[str]) -> int | None:
        read = self.kernels._first.tiling_parameters
        likely = [at for at, name in enumerate(names) if name in read or "tiling" in name.lower()]
        return likely[-1] if likely else None

    def _key(self, key: int | None) -> int | None:
        keys = self.kernels._first.keys
        if key is None and self.kernels._keyed:
            if len(keys) == 1 or not self.kernels._first.uses(self.signature, "TILING_KEY_(IS|VAR|LIST)"):
                return (keys or [0])[0]
            choices = f": it tests for {', '.join(map(str, keys))}" if keys else ""
            raise TypeError(f"{self.signature.name} needs tiling_key={choices}")
        if key is not None:
            key = arguments.size("tiling_key", key, 0, 2**64 - 1)
        self.kernels._first.require_known_key(self.kernels._options.key if key is None else key)
        return key

    def _instance(self) -> tuple[str, ...]:
        if self.template_arguments is not None or not self.signature.template:
            return self.template_arguments or ()
        instances = self.instances
        if len(instances) == 1:
            return instances[0]._instance()
        if not instances and all(each.default for each in self.signature.template):
            return ()
        examples = [each._instance() for each in instances] or [tuple(each.name for each in self.signature.template)]
        choices = " or ".join(f"{self.signature.name}.of({', '.join(map(repr, each))})" for each in examples)
        raise TypeError(f"{self.signature.name} is a template: choose an instance, as in {choices}")

    def __repr__(self) -> str:
        signature = self.signature
        template = self.template_arguments or [each.name for each in signature.template]
        name = signature.qualified_name + (f"<{', '.join(template)}>" if template else "")
        parameters = ", ".join(
            f"{each.type} {each.name}".replace("uint8_t*", "GM_ADDR") for each in signature.parameters
        )
        return f"{name}[{self.blocks or 'blocks'}]({parameters})  # {self.kind}"


def _hashable(values: Mapping[str, Any]) -> frozenset[tuple[str, str]]:
    return frozenset((name, str(value)) for name, value in values.items())


def _constant_values(constants: Mapping[str, Any] | None) -> dict[str, Any]:
    if constants is not None and not isinstance(constants, Mapping):
        raise TypeError(f'constants must map names to values, as in {{"TILE": 4096}}, not be {constants!r}')
    return dict(constants or {})


def _has_fields(value: Any) -> bool:
    return isinstance(value, np.ndarray) and bool(value.dtype.names) and value.size == 1


def compile_kernel(
    source: str | Path,
    defines: Defines = None,
    *,
    constants: Mapping[str, Any] | None = None,
    tiling: Any = None,
    tiling_key: int | None = None,
    includes: Sequence[str | Path] | str | Path = (),
    kind: Kind | None = None,
    auto_sync: bool = True,
    vf_fusion: bool = False,
    chip: ChipSpec = None,
    name: str = "kernel.cpp",
    first_line: int = 1,
) -> Kernels:
    """Build the AscendC in a file or a string. Builds are kept, under a name that covers all that went into them.

    `defines` are macros, such as {"DTYPE_X": "half"}, and `includes` are folders with headers. `constants`, such as
    {"TILE": 4096}, are set in a copy of the source. `tiling` describes the struct that GET_TILING_DATA reads. `kind`
    ("vector", "cube", "mixed" or "mixed_1_1") overrides what the source says. With `auto_sync=False`, as with
    --cce-auto-sync=off, the kernel must order its own vector and scalar instructions. `vf_fusion` is the 950's
    --cce-simd-vf-fusion, with which neighbouring basic calls take less time.
    `chip`, such as "950PR", fixes the architecture, and is where the kernels run unless a device names another part.
    Without it they are built for Atlas A2, and built again when they are first run on a 950.
    `name` and `first_line` are how errors refer to a string.
    """
    path, nearby = locate(source, name, first_line)
    folders = [
        Path(each).expanduser().resolve() for each in ([includes] if isinstance(includes, str | Path) else includes)
    ]
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise FileNotFoundError(f"includes must be folders, and {missing[0]} is not one")
    if tiling_key is not None:
        tiling_key = arguments.size("tiling_key", tiling_key, 0, 2**64 - 1)
    chosen: Any = kind and arguments.choice("kind", kind, get_args(Kind))
    target = chips.chip(chip)
    found = Source(path, define_list(defines), (*folders, *nearby), target.architecture)
    described = None if tiling is None else describe(tiling, found)
    auto_sync, vf_fusion = arguments.flag("auto_sync", auto_sync), arguments.flag("vf_fusion", vf_fusion)
    fixed = None if chip is None else target
    return Kernels(
        found, Options(described, tiling_key, chosen, _constant_values(constants), auto_sync, fixed, vf_fusion)
    )
