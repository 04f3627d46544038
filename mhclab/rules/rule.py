"""A derivation, made callable with names and checked values, on one shape or on a table of them."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mhclab import arguments, chips
from mhclab.rules import constant_sets
from mhclab.rules.constant_sets import ConstantsSpec
from mhclab.rules.constants import Constants
from mhclab.rules.decision import Decision, Hazard
from mhclab.rules.parameters import REQUIRED, Lengths, Parameter
from mhclab.rules.reasoning import FREE

if TYPE_CHECKING:
    import pandas as pd

    from mhclab.rules.table_input import Prepared

_BY_NAME: dict[str, "Rule"] = {}
NOT_FIELDS = ("refusal", "overflows")  # what a plan may hold besides its fields


class Forced:
    """An attribute for each field that can be forced: its code, or FREE. `given` holds the forced ones."""

    __slots__ = ("__dict__", "given")

    def __init__(self, fields: Sequence[str], given: dict[str, Any]) -> None:
        self.given = given
        vars(self).update(dict.fromkeys(fields, FREE) | given)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> int: ...


def as_given(shape: Any) -> Any:
    return shape


class Rule:
    """A subclass states the attributes below.

    Tables of a built-in rule are compiled, so its `decide` and `complete` keep to what Numba takes. Users' rules are
    interpreted, and so follow every edit.
    """

    name: str
    shape_type: type[Any]  # a NamedTuple of the parameters' codes, in their order
    plan_type: type[Any]  # a NamedTuple of numbers
    parameters: Sequence[Parameter]
    constants: Any
    decide: Callable[..., Any]  # (shape, chip, constants, forced) → plan
    complete: Callable[[Any], Any] = staticmethod(as_given)  # fills in the arguments that follow from others
    forcible: Sequence[Parameter] = ()
    labels: Mapping[str, Sequence[str]] = {}  # fields whose codes stand for names
    needs_vector_cores = False
    details: Sequence[str] = ()  # source files whose steps only a full explanation shows
    flip_reach = 2**16  # `flips` tries sizes up to this many times larger
    example: Mapping[str, Any] = {}  # a shape. Its first two sizes span a map, which shows `map_field` or the first
    map_field = ""
    slowing_hazards: Sequence[str] = ("idle_cores",)  # the codes of hazards that cost time and nothing else
    minor_fields: Sequence[str] = ()  # those that can be forced, and that the headline leaves out
    decision_type = Decision
    default_chip: chips.Chip | None = None  # of a project's rule, or of one whose kernels are for a named chip

    def __init__(self) -> None:
        self.built_in = type(self).__module__.startswith("mhclab.operators.")
        if self.built_in:
            _BY_NAME[self.name] = self
            constant_sets.BUILT_IN.setdefault(self.constants.rule, self.constants)
        self.arguments = tuple(p.name for p in self.parameters if not isinstance(p, Lengths))
        self.fields = tuple(name for name in self.plan_type._fields if name not in NOT_FIELDS)
        self.plan_fields = tuple(p.name for p in self.forcible)
        self._default_codes = {
            p.name: p.default if p.default is REQUIRED else p.encode(p.default) for p in self.parameters
        }
        self.defaults = {p.name: p.default for p in self.parameters if p.default is not REQUIRED}
        self.choices = {p.name: p.options for p in self.parameters if p.options}
        self._encoders = {p.name: p.encode for p in self.parameters}
        self._required = {p.name for p in self.parameters if p.default is REQUIRED}
        self._nothing_forced = Forced(self.plan_fields, {})

    def for_chip(self, chip: chips.ChipSpec) -> "Rule":
        """The rule that decides for a chip. Only a project has several."""
        return self

    def hazards(self, decision: Decision) -> Iterable[Hazard]:
        return ()

    def headline(self, decision: Decision) -> str:
        fields = decision.fields.items()
        return ", ".join(f"{name} {value:.4g}" if type(value) is float else f"{name} {value}" for name, value in fields)

    def __call__(
        self,
        *positional: Any,
        chip: chips.ChipSpec = None,
        constants: ConstantsSpec = None,
        force: Mapping[str, Any] | None = None,
        **given: Any,
    ) -> Any:
        """Decide for one shape. `force` fixes some fields, and the others follow as upstream would derive them."""
        chosen = chips.chip(self.default_chip if chip is None else chip)
        return self.decided(self._encoded(positional, given), chosen, self.resolve(constants), self.forced(force))

    def decided(self, codes: Any, chip: chips.Chip, constants: Constants, forced: Forced) -> Decision:
        """The same, from checked arguments."""
        decision = self.decision_type(self, self.complete(codes), chip, constants, forced)
        if getattr(decision.plan, "refusal", 0):
            raise decision.rejection()
        return decision

    def table(
        self,
        shapes: Any,
        chip: chips.ChipSpec = None,
        constants: ConstantsSpec = None,
        force: Mapping[str, Any] | None = None,
    ) -> "pd.DataFrame":
        """A row of fields for each row of arguments. A rejected row stays, with its reason in `status`."""
        from mhclab.rules.tables import decide_table

        chosen = chips.chip(self.default_chip if chip is None else chip)
        return decide_table(self, self.prepare(shapes), chosen, self.resolve(constants), self.forced(force))

    def prepare(self, shapes: Any) -> "Prepared":
        """Check and encode shapes once, for many calls of `table`."""
        from mhclab.rules.table_input import prepare

        return prepare(self, shapes)

    def resolve(self, constants: ConstantsSpec) -> Constants:
        """This rule's constants, from whatever `constants=` accepts."""
        return constant_sets.resolve(self.constants, constants)

    def forced(self, force: Mapping[str, Any] | None) -> Forced:
        if force is not None and not isinstance(force, Mapping):
            raise TypeError(f"force must map fields to values, not {force!r:.80}")
        if not force:
            return self._nothing_forced
        if not self.forcible:
            raise TypeError(f"{self.name} has no field that can be forced")
        arguments.refuse_unknown(f"{self.name} cannot force", force, self.plan_fields)
        given = {p.name: p.encode(force[p.name]) for p in self.forcible if force.get(p.name) is not None}
        return Forced(self.plan_fields, given)

    def _encoded(self, positional: tuple[Any, ...], given: dict[str, Any]) -> Any:
        if len(positional) > len(self.arguments):
            raise TypeError(f"{self.name} takes at most {len(self.arguments)} arguments: {', '.join(self.arguments)}")
        for name, value in zip(self.arguments, positional, strict=False):
            if name in given:
                raise TypeError(f"{self.name} was given {name} twice")
            given[name] = value
        arguments.refuse_unknown(f"{self.name} has no argument", given, self._encoders)
        if not self._required <= given.keys():
            missing = [name for name in self.arguments if name in self._required and name not in given]
            raise TypeError(f"{self.name} needs {', '.join(missing)}")
        codes = self._default_codes.copy()
        for name, value in given.items():
            codes[name] = self._encoders[name](value)
        return self.shape_type._make(codes.values())

    @property
    def output_types(self) -> dict[str, str]:
        """The type of a column for everything in the plan."""
        types = {int: "int64", float: "float64", bool: "bool"}
        special = {**dict.fromkeys(self.labels, "int8"), "refusal": "int32"}
        return {name: special.get(name, types[kind]) for name, kind in self.plan_type.__annotations__.items()}

    @property
    def __signature__(self) -> inspect.Signature:
        kind = inspect.Parameter
        defaults = self.defaults | dict.fromkeys(("chip", "constants", "force"))
        names = (*self._encoders, "chip", "constants", "force")
        return inspect.Signature(
            [kind(name, kind.KEYWORD_ONLY, default=defaults.get(name, kind.empty)) for name in names]
        )

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A built-in rule travels as its name. Its class goes along, so that its module is imported."""
        return (named, (self.name, type(self))) if self.built_in else super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return f"<rule {self.name}({', '.join(self.arguments)}) → {', '.join(self.fields)}>"


def named(name: str, _: type[Rule] | None = None) -> Rule:
    """A built-in rule, or a part of one as RULE.PART."""
    return _BY_NAME[arguments.choice("rule", name, _BY_NAME)]
