"""Calling a project's operator on arrays."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import ml_dtypes
import numpy as np

from mhclab import devices
from mhclab.custom.calls import Call
from mhclab.custom.projects.deciding import HELD_AS, Array, numpy_dtype
from mhclab.custom.projects.definition import TYPE_BITS, Port
from mhclab.custom.projects.launching import OUTPUT_SHAPES, Arguments, labels
from mhclab.custom.projects.messages import Tensor
from mhclab.custom.projects.parameters import is_array, separate_outputs, shape_text
from mhclab.custom.projects.rule import ProjectRule
from mhclab.devices import memory
from mhclab.dtypes import spelled
from mhclab.operators import tensors
from mhclab.rules import ConstantsSpec

_RANK_BITS = 0x7FFFFFFF  # the bit above them says that the sizes have 64 bits


def call(
    rule: ProjectRule,
    inputs: Sequence[Any],
    named: dict[str, Any],
    device: devices.Device,
    constants: ConstantsSpec,
    **running: Any,
) -> Any:
    definition = rule.project.definition
    given = _by_name(rule, inputs, named)
    arrays = {
        port.name: _arrays(port, given[port.name]) for port in definition.inputs if given.get(port.name) is not None
    }
    for port in separate_outputs(definition):  # as in CANN's own calls, the caller may bring the outputs
        if is_array(named.get(port.name)):
            arrays[port.name] = _arrays(port, named[port.name])
    for name, listed in arrays.items():
        stated = spelled(named.get(f"{name}_dtype"))
        holds_bits = listed and HELD_AS.get(stated) == listed[0].dtype.name
        named |= {
            name: shape_text([each.shape for each in listed]) or None,
            f"{name}_dtype": stated if holds_bits else listed[0].dtype if listed else None,
        }
    readable = {
        port.name: arrays[port.name][0] for port in definition.inputs if _host_may_read(port, arrays.get(port.name))
    }
    plan = rule.decide(rule.encoded(named), device.chip, rule.resolve(constants), rule.forced(None), readable)
    arguments = Arguments(plan.variant, plan.answer)
    memory.require(sum(tensor.nbytes for _, tensor in arguments.tensors.values()))

    values: dict[str, Array] = {OUTPUT_SHAPES: arguments.new_output_shapes()}
    for port, entry in arguments.entries:
        for label, array in zip(labels(port, entry), arrays.get(port.name, ()), strict=False):
            is_updated = port.name in definition.input_names and arguments.is_output(label)
            values.setdefault(label, _packed(array.copy() if is_updated else array))
    values |= {label: _new_output(*entry) for label, entry in arguments.tensors.items() if label not in values}
    if plan.answer.reply.blocks:
        names, launched = zip(*arguments.named(values), strict=True)
        Call(arguments.kernel, plan.answer.reply.blocks, launched, names).run(device, **running)

    first = next((each[0] if isinstance(each, list | tuple) and each else each for each in given.values()), None)
    as_torch = "torch" in sys.modules and isinstance(first, sys.modules["torch"].Tensor)
    results = []
    for port, entry in arguments.entries[len(definition.inputs) :]:
        outputs = [_unpacked(values[label], tensor) for label, tensor in zip(labels(port, entry), entry, strict=True)]
        if port in arguments.shaped_by_kernel:
            outputs = [_trimmed(outputs[0], values[OUTPUT_SHAPES][arguments.shaped_by_kernel.index(port)])]
        outputs = list(map(_to_torch, outputs)) if as_torch else outputs
        results.append(outputs if port.is_list else outputs[0])
    return results[0] if len(results) == 1 else tuple(results)


def _by_name(rule: ProjectRule, inputs: Sequence[Any], named: dict[str, Any]) -> Mapping[str, Any]:
    """Takes the inputs out of `named`."""
    ports = rule.project.definition.inputs
    if len(inputs) > len(ports):
        raise TypeError(
            f"{rule.name} takes the inputs {', '.join(port.name for port in ports)}, and its attributes by name"
        )
    given = {port.name: value for port, value in zip(ports, inputs, strict=False)}
    if twice := given.keys() & named.keys():
        raise TypeError(f"{rule.name} was given {', '.join(twice)} twice")
    return given | {port.name: named.pop(port.name) for port in ports if port.name in named}


def _arrays(port: Port, value: Any) -> list[Array]:
    found = [_array(port, each) for each in (value if port.is_list and isinstance(value, list | tuple) else [value])]
    if len({each.dtype for each in found}) > 1:
        raise TypeError(f"the tensors of {port.name} must have one dtype")
    return found


def _array(port: Port, value: Any) -> Array:
    if isinstance(value, str):
        raise TypeError(f"{port.name} must be an array, not text. To decide for a shape, use .rule(...)")
    if not hasattr(value, "dtype"):  # plain numbers get the first type of their kind that the definition lists
        array = np.asarray(value)
        kinds = [name for name in port.all_types if ("int" in name) == (array.dtype.kind == "i")]
        return array.astype(numpy_dtype((kinds or port.all_types)[0]))
    tensor = tensors.Tensor(
        port.name, np.asarray(value) if isinstance(value, np.generic) else value, [spelled(value.dtype)]
    )
    if tensor.card is not None:
        raise TypeError(
            f"{port.name} is on a card, and the kernel runs in a process of its own: pass {port.name}.cpu()"
        )
    return np.asarray(tensor.data, tensor.data.dtype.newbyteorder("="), order="C")


def _host_may_read(port: Port, entry: Sequence[Array] | None) -> bool:
    return entry is not None and len(entry) == 1 and port.value_dependent


def _packed(array: Array) -> Array:
    """NumPy gives a 4-bit number a byte, and the chip half of one."""
    if TYPE_BITS.get(array.dtype.name) != 4:
        return array
    nibbles = np.append(array.ravel().view(np.uint8) & 15, np.zeros(array.size % 2, np.uint8))
    return nibbles[::2] | nibbles[1::2] << 4


def _unpacked(array: Array, tensor: Tensor) -> Array:
    if TYPE_BITS[tensor.dtype] != 4:
        return array
    nibbles = np.stack([array & 15, array >> 4], axis=1).ravel()
    return np.resize(nibbles, tensor.shape or ()).view(numpy_dtype(tensor.dtype))


def _new_output(port: Port, tensor: Tensor) -> Array:
    return (
        _packed(np.full(tensor.shape or (), port.initial_value or 0).astype(numpy_dtype(tensor.dtype)))
        if port.initial_value
        else _packed(np.zeros(tensor.shape or (), numpy_dtype(tensor.dtype)))
    )


def _trimmed(output: Array, words: Array) -> Array:
    shape = tuple(map(int, words[1 : 1 + (int(words[0]) & _RANK_BITS)]))
    return output.ravel()[: int(np.prod(shape))].reshape(shape) if words.any() else output


def _to_torch(array: Array) -> Any:
    torch = sys.modules["torch"]
    if hasattr(ml_dtypes, array.dtype.name):  # bfloat16 and the 8-bit floats
        return torch.from_numpy(array.view(f"int{8 * array.itemsize}")).view(getattr(torch, array.dtype.name))
    return torch.from_numpy(array)
