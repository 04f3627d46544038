"""An operator is one object. Sweeps, tuning, re-fits and the explorer take it, and know none by name."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mhclab.chips import Chip, ChipSpec
from mhclab.errors import DoesNotFit
from mhclab.rules import Constant, Constants, Decision, Rule, round_up

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from mhclab.files.launches import Recorded
    from mhclab.operators.case import Case

Force = dict[str, Any]  # fields of a plan, with a label as "variant" if it has one
Values = Mapping[str, Sequence[Any]]  # for constants that are searched together, the values of each
Timed = tuple[Mapping[str, Any], Sequence[tuple[Force, float]]]  # a shape, and plans with their µs
_FACTORS = [2.0**power for power in range(-6, 7)]


def values_to_try(constant: Constant, chip: Chip) -> list[Any]:
    """Those that the constant lists, or else its halvings and doublings. A count of cores also gets the chip's."""
    if constant.values:
        return sorted({*map(constant.checked, constant.values), constant.value})
    values = [constant.value * factor for factor in _FACTORS]
    if isinstance(constant.value, int):
        if any(word in f"{constant.name} {constant.unit}".lower() for word in ("core", "blocks")):
            cores = [max(1, chip.vector_cores * sixths // 6) for sixths in range(1, 7)]
            values = [*cores, *(value for value in values if value < 2 * max(chip.vector_cores, constant.value))]
        values = [round_up(int(value), constant.multiple) for value in values]
    return sorted({constant.value, *(value for value in values if constant.least <= value <= constant.most)})


def each_alone(constants: Constants, chip: Chip) -> Iterator[Values]:
    """Every constant that timings can move."""
    for constant in constants:
        if constant.values or (constant.kind in ("policy", "fitted") and not isinstance(constant.value, tuple)):
            yield {constant.name: values_to_try(constant, chip)}


def under_other_constants(d: Decision) -> Iterator[Force]:
    """The plans that the rule gives when one of its constants takes another value."""
    for name, values in (item for group in each_alone(d.constants, d.chip) for item in group.items()):
        for value in values:
            try:
                other = d.rule(**d.shape, chip=d.chip, constants=d.constants.replace(**{name: value}))
            except DoesNotFit:
                continue
            yield {"variant": f"{name} = {value}", **{one: other.fields[one] for one in d.rule.plan_fields}}


class Submodel(NamedTuple):
    """A model inside a rule, whose constants are fitted to the timings of another operator."""

    operator: "Operator"
    shapes: Callable[[int, int], "pd.DataFrame"]  # from a count and a seed
    fit: Callable[["pd.DataFrame", int], Any]  # from timings and a seed, to a result with `constants`


class CostModel(NamedTuple):
    """A model inside a rule that prices plans. It is off until a re-fit has fitted it to the operator's own timings."""

    plans: Callable[[Decision], list[Force]]  # its short list, the cheapest first
    price: Callable[[Decision, Force], float]  # of a whole plan, in µs; NaN if it cannot say
    fit: Callable[[Sequence[Timed], Any, Chip], list[dict[str, Any]]]  # changes that turn it on, the most careful first
    exempt: Callable[[Any, Sequence[Mapping[str, Any]]], dict[str, Any] | None]  # one that turns it off for some shapes


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """Only the rule and the case are needed. The rule brings the constants, their sites and their guard.

    Attributes:
        case: makes a Case from a shape, forced fields, a chip, and constants or None. It raises DoesNotFit, or for a
            bad argument ValueError or TypeError.
        launch_fields: what can be forced besides the rule's fields.
        ranges: the shapes that the rule might meet. A range is drawn log-uniformly, and a list evenly. Other arguments
            stay near the workload's.
        workload: the shapes that matter, when the user gives none. By default they are drawn around the example.
        group_by: the arguments that the shapes of one layer share. A re-fit holds such shapes out together.
        architectures: those whose chips run this code, as `Chip.arch` has them. By default all do.
        candidates: some twenty plans worth timing, from the rule's decision, in any form that `variants=` takes.
        more_candidates: further plans, which only `tune` considers.
        kind_fields: fields that make plans differ in kind, and not only in size.
        values: the groups of constants that a re-fit searches, given the chip's constants and the chip. A list of
            values that holds the constant's own is taken to be in order of size.
        exceptions: constants that only exempt some shapes from other changes, and so are always searched.
        withheld, card_only: constants that are never searched, or only on a card's timings, each with the reason.
        shared: gives those that would also change another chip's code, each with the reason. `vary` overrides it.
        budget_share: this operator's share of a re-fit's time.
        slowdown_weight: how many times over a slowdown counts against a gain.
        confirming_shapes: how many fresh shapes of each origin test each change.
        checkout: the folder from which the constants' sites are named, and which a re-fit patches by default.
        trials: small shapes, each with forced fields, that between them take every path of the kernel.
        from_profile: the arguments of a launch, from the tensors and attributes that a profile records of it.
        from_stored: a table of its timings, with `time_us` as a sweep gives it today, if older ones gave another.
    """

    rule: Rule
    case: Callable[[Mapping[str, Any], Mapping[str, Any], Chip, Any], "Case"]
    _: KW_ONLY
    launch_fields: tuple[str, ...] = ()
    ranges: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    workload: Callable[[], "pd.DataFrame"] | None = None
    group_by: Sequence[str] = ()
    architectures: Sequence[int] = ()
    candidates: Callable[[Decision], Any] = under_other_constants
    more_candidates: Callable[[Decision], Iterable[Force]] | None = None
    kind_fields: Sequence[str] = ()
    values: Callable[[Any, Chip], Iterable[Values]] = each_alone
    exceptions: Sequence[str] = ()
    withheld: Mapping[str, str] = field(default_factory=dict)
    card_only: Mapping[str, str] = field(default_factory=dict)
    shared: Callable[[], Mapping[str, str]] = dict
    submodel: Submodel | None = None
    cost_model: CostModel | None = None
    budget_share: float = 1
    slowdown_weight: float = 20
    confirming_shapes: int = 12
    checkout: Path | None = None
    trials: Sequence[tuple[Mapping[str, Any], Force]] = ()
    from_profile: Callable[["Recorded"], dict[str, Any]] | None = None
    from_stored: Callable[["pd.DataFrame"], "pd.DataFrame"] | None = None

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def arguments(self) -> tuple[str, ...]:
        """The columns of a table of shapes."""
        return self.rule.arguments

    @property
    def plan_fields(self) -> tuple[str, ...]:
        """What can be forced."""
        return (*self.rule.plan_fields, *self.launch_fields)

    @property
    def constants(self) -> Any:
        return self.rule.constants

    def for_chip(self, chip: ChipSpec) -> "Operator":
        """The operator as it is built for a chip. Only a project has other code and constants for each."""
        return self

    def runs_on(self, chip: Chip) -> bool:
        return not self.architectures or chip.arch in (0, *self.architectures)  # 0 is a chip that does not say

    def made_up_shapes(
        self, shapes: "pd.DataFrame", count: int, rng: "np.random.Generator", chip: Chip | None = None
    ) -> "pd.DataFrame":
        """Shapes near these."""
        from mhclab.operators import made_up

        return made_up.near(self.rule, self.ranges, shapes, count, rng)

    def boundary_shapes(
        self, shapes: "pd.DataFrame", constants: Constants, count: int, chip: Chip | None = None
    ) -> "pd.DataFrame":
        """Shapes near these on either side of each change of plan, under upstream's constants and under these."""
        from mhclab.operators import made_up

        return made_up.at_boundaries(self.rule, shapes, constants, chip).head(count)

    def other_kinds(self, shapes: "pd.DataFrame", chip: Chip | None = None) -> "pd.DataFrame":
        """These shapes in each dtype that the operator takes. Some may not be valid."""
        import pandas as pd

        dtypes = filter(None, self.rule.choices.get("dtype", ()))
        return pd.concat([shapes[:0], *(shapes.assign(dtype=dtype) for dtype in dtypes)], ignore_index=True)

    def idle_constants(self, shapes: "pd.DataFrame", names: Sequence[str], chip: Chip) -> list[str]:
        """Which of these are known, without timing anything, to make no difference on some shapes."""
        return []

    def tied(self, *names: str) -> "Operator":
        """The same operator, in which every bare number with the value of one of these constants follows it."""
        raise ValueError(f"{self.name} is no operator project, so has no bare numbers to tie to {', '.join(names)}")

    def __repr__(self) -> str:
        return f"<operator {self.name}({', '.join(self.arguments)}) → {', '.join(self.plan_fields)}>"
