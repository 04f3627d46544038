"""From a rule's arguments to the host code's answer: output types and shapes, then the tiling."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from mhclab.chips import Chip
from mhclab.custom.projects import combinations, host_process, messages
from mhclab.custom.projects.combinations import Wanted
from mhclab.custom.projects.definition import Attribute, Definition, Port
from mhclab.custom.projects.messages import Reply, Tensor, Tensors
from mhclab.custom.projects.parameters import argument_name, attribute_value, shape_text, shapes_in, values_in
from mhclab.errors import DoesNotFit

MOST_VALUES_SENT = 2**20
MOST_INFERRED_OUTPUTS = 4096
MOST_INFERENCES_KEPT = 4096
HELD_AS = {"hifloat8": "uint8", "complex32": "uint32"}  # NumPy lacks these, so an array holds their bits
Array = np.ndarray[Any, Any]
# Type inference sees no shapes, so its answer holds for all of them. Keeping it saves asking twice for each.
_WITH_INFERRED_TYPES: dict[tuple[Path, Wanted, tuple[Any, ...]], Wanted] = {}


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name.startswith(("float4", "float6", "float8_e8m0")):
        raise DoesNotFit(f"{name} is an MX type, which mhclab does not support")
    try:
        return np.dtype(HELD_AS.get(name) or getattr(ml_dtypes, name, name))
    except TypeError:
        raise DoesNotFit(f"NumPy has no type for {name}, so mhclab cannot hold such a tensor") from None


def given_values(name: str, text: str, tensor: Tensor, seed: int = 0) -> Array:
    """The array that a NAME_values argument describes. A range is drawn from without repeats, if it is long enough."""
    numbers, is_range = values_in(text)
    count, dtype = math.prod(tensor.shape or ()), numpy_dtype(tensor.dtype)
    if dtype.kind in "iu" and not all(
        isinstance(each, int) and np.iinfo(dtype).min <= each <= np.iinfo(dtype).max for each in numbers
    ):
        raise ValueError(f"{name} is {tensor.dtype}, which cannot hold {text:.80}")
    if not is_range:
        if len(numbers) not in (1, count):
            raise ValueError(f"{name} has {count} elements, and {name}_values has {len(numbers)}")
        return np.resize(np.array(numbers).astype(dtype), tensor.shape or ())
    rng, (low, high) = np.random.default_rng(seed), numbers
    if dtype.kind not in "iub":
        return rng.uniform(low, high, tensor.shape).astype(dtype)
    choices = int(high - low) + 1
    return (rng.choice(choices, count, replace=count > choices) + int(low)).astype(dtype).reshape(tensor.shape or ())


def _is_a_count(attribute: Attribute) -> bool:
    return attribute.kind == "int" and attribute.name.partition("_")[0] in ("num", "N")


class Question:
    """One shape, as the host code is asked about it. `values` are arrays that stand in for NAME_values."""

    def __init__(
        self, definition: Definition, program: Path, shape: Mapping[str, Any], values: Mapping[str, Array] = {}
    ) -> None:
        self.definition, self.shape, self._values = definition, shape, values
        own, attributes = definition.own_names, definition.attributes
        self.attributes = tuple([attribute_value(each.kind, shape[argument_name(each.name)]) for each in attributes])
        self._attribute_block = messages.attribute_block(tuple([each.kind for each in attributes]), self.attributes)
        self.added = added = {name: value for name, value in shape.items() if value is not None and name not in own}
        input_texts = [shape[argument_name(port.name)] or self._shape_of_values(port) for port in definition.inputs]
        self._texts = input_texts + [self._output_text(port) for port in definition.outputs]
        present = (*map(bool, input_texts), *[True] * len(definition.outputs))
        self._wanted = Wanted(
            present,
            tuple(
                [
                    added.get(f"{port.name}_dtype") if here else None
                    for port, here in zip(definition.ports, present, strict=True)
                ]
            ),
            tuple([added.get(f"{port.name}_format") for port in definition.ports]),
            added.get("dtype"),
        )
        self._types_key = program, self._wanted, self.attributes
        self._wanted = _WITH_INFERRED_TYPES.get(self._types_key, self._wanted)
        self._choose()

    def _shape_of_values(self, port: Port) -> str | None:
        text = self.added.get(f"{port.name}_values")
        return None if text is None or ".." in text else str(len(values_in(text)[0]))

    def _output_text(self, port: Port) -> str | None:
        source = port.name if port.name in self.definition.input_names else port.shape_of
        given = self.added.get(argument_name(port.name))
        return given or (self.shape[argument_name(source)] if source in self.definition.input_names else None)

    def _choose(self) -> None:
        definition, count = self.definition, len(self.definition.inputs)
        self.combination = chosen = combinations.choose(definition, self._wanted)
        entries = list(zip(definition.ports, self._texts, chosen.types, chosen.formats, strict=True))
        self.inputs = tuple([self._input(*entry) for entry in entries[:count]])
        lists = [
            len(entry) for port, entry in zip(definition.inputs, self.inputs, strict=True) if port.is_list and entry
        ]
        # Without a list among the inputs, an attribute such as num_split says how long an output list is.
        has_list = any(port.is_list for port in definition.outputs)
        counts = zip(definition.attributes, self.attributes, strict=True)
        lists += [
            value for each, value in counts if has_list and _is_a_count(each) and 0 < value <= MOST_INFERRED_OUTPUTS
        ]
        self.outputs: Tensors = tuple(
            [
                tuple([Tensor(shape, dtype, form) for shape in shapes_in(text)])
                if text
                else (Tensor(None, dtype, form),) * (lists[0] if port.is_list and lists else 1)
                for port, text, dtype, form in entries[count:]
            ]
        )
        deterministic = bool(self.added.get("deterministic"))
        self._block = messages.problem_block(deterministic, self.inputs, self.outputs, self._attribute_block)

    def _input(self, port: Port, text: str | None, dtype: str, form: str) -> tuple[Tensor, ...]:
        tensors = tuple([Tensor(shape, dtype, form) for shape in shapes_in(text)]) if text else ()
        described = self.added.get(f"{port.name}_values")
        if len(tensors) != 1 or (described is None and port.name not in self._values):
            return tensors
        if math.prod(tensors[0].shape or ()) > MOST_VALUES_SENT:
            return tensors
        values = self._values[port.name] if described is None else given_values(port.name, described, tensors[0])
        return (tensors[0]._replace(values=values.tobytes()),)

    def ask(self, program: Path, chip: Chip, trace: Sequence[int] | None = None) -> Reply:
        """`trace` asks for the comparisons, and gives the sites in it the opposite outcome."""
        steps = messages.TILE | (0 if trace is None else messages.TRACE)
        if self.definition.infers_shapes and not all(self._texts[len(self.inputs) :]):
            steps |= messages.INFER_SHAPES
        if self.combination.outputs_are_open:
            steps |= messages.INFER_TYPES
        request = messages.request(self._block, steps, host_process.cpu_milliseconds(), trace or ())
        reply = host_process.ask(program, self.definition.type, chip, request)
        if self.combination.outputs_are_open and self._take_inferred_types(reply):
            return self.ask(program, chip, trace)
        return reply

    def _take_inferred_types(self, reply: Reply) -> bool:
        """Fix the outputs' types. True if they are not those that were asked about."""
        count, before = len(self.inputs), self.combination.types
        inferred = [entry[0].dtype for entry in reply.outputs(self.outputs)]
        if inferred == list(before[count:]):
            return False
        outputs = zip(self.definition.outputs, self._wanted.types[count:], inferred, before[count:], strict=True)
        types = [given or (new if new in port.all_types else old) for port, given, new, old in outputs]
        self._wanted = self._wanted._replace(types=(*self._wanted.types[:count], *types))
        if len(_WITH_INFERRED_TYPES) < MOST_INFERENCES_KEPT:
            _WITH_INFERRED_TYPES[self._types_key] = self._wanted
        self._choose()
        return True

    def in_words(self) -> str:
        inputs = zip(self.definition.inputs, self.inputs, strict=True)
        return ", ".join(
            f"{port.name} {shape_text([each.shape or () for each in entry]):.60} {entry[0].dtype}"
            for port, entry in inputs
            if entry
        )


class Answer:
    """What the host code decided. Raises DoesNotFit if it rejects the shape."""

    def __init__(self, question: Question, program: Path, chip: Chip, host_failures: str) -> None:
        self.question, self._host_failures = question, host_failures
        name = question.definition.type
        try:
            self.reply = reply = question.ask(program, chip)
        except host_process.HostCrashed as error:
            if error.missed_values:
                raise DoesNotFit(f"{name}: {self._values_needed(error.missed_values)}") from None
            raise host_process.HostCrashed(f"{name} on {question.in_words()}: {error}{host_failures}") from None
        if reply.tiled and not reply.read_output_shapes:
            return
        unknown = self._unknown_outputs()
        if reply.tiled and unknown:
            raise DoesNotFit(unknown)
        if not reply.tiled and unknown and reply.read_output_shapes and reply.inference_messages:
            raise DoesNotFit(f"{unknown}. Without it the tiling says: {_message(reply.messages) or 'nothing'}")
        if not reply.tiled:
            reasons = [_message(reply.messages) or "it logs no reason"]
            reasons += [self._values_needed(reply.missed_values)] * bool(reply.missed_values)
            reasons += [unknown] * bool(unknown and (reply.read_output_shapes or reply.inference_messages))
            raise DoesNotFit(f"{name}'s tiling rejects {question.in_words()}: {'; '.join(reasons)}")

    def _values_needed(self, bits: int) -> str:
        names = [port.name for at, port in enumerate(self.question.definition.inputs) if bits >> at & 1]
        arguments = ", ".join(f"{name}_values" for name in names)
        return f"its host code reads the values of {', '.join(names)}: give {arguments}"

    @cached_property
    def outputs(self) -> Tensors:
        """A shape that could not be inferred is None."""
        return self.reply.outputs(self.question.outputs)

    @property
    def inferred(self) -> bool:
        """Whether every output has its shape."""
        return all(each.shape is not None for entry in self.outputs for each in entry)

    def _unknown_outputs(self) -> str:
        definition = self.question.definition
        pairs = zip(definition.outputs, self.outputs, strict=True)
        if not (names := [port.name for port, entry in pairs if any(each.shape is None for each in entry)]):
            return ""
        if self.reply.missed_values:
            return f"{definition.type}: {self._values_needed(self.reply.missed_values)}"
        if self.reply.inference_messages:
            reason = _message(self.reply.inference_messages)
            hint = f"If the shape is valid, give that of {', '.join(names)} as an argument"
            return f"{definition.type}'s shape inference rejects {self.question.in_words()}: {reason}. {hint}"
        why = "its shape inference does not give it" if definition.infers_shapes else "it has no shape inference"
        return (
            f"{definition.type} needs the shape of {', '.join(names)} as an argument, since {why}{self._host_failures}"
        )

    def require_runnable(self) -> None:
        """Raise DoesNotFit unless a launch can be made of it."""
        if unknown := self._unknown_outputs():
            raise DoesNotFit(unknown)
        if not self.question.combination.is_listed:
            raise DoesNotFit(combinations.in_words(self.question.definition, self.question.combination))


def _message(log: bytes) -> str:
    """The first lines of a log. Later ones only pass the failure up."""
    lines = dict.fromkeys(filter(None, map(str.strip, log.decode(errors="replace").splitlines())))
    return "; ".join(list(lines)[:3])[:900]
