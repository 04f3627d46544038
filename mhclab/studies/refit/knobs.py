"""The constants that are fitted, the values tried for each, and which are searched together."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mhclab import arguments
from mhclab.chips import Chip
from mhclab.operators.made_up import from_ranges
from mhclab.operators.operator import Operator, Values, values_to_try
from mhclab.rules import Constants, Rule

COST_MODEL = "cost model"
_TIE = "+literals"
_SHAPES_FOR_FIT = 4000
_FEW_CONSTANTS = 4  # so few are all searched, without first asking which are idle
_MOST_COMBINATIONS = 36  # of the constants that the user names; past it, each is searched alone

Setting = Mapping[str, int]  # for each knob that is moved, the position of its option


@dataclass(frozen=True)
class Knob:
    name: str
    options: list[dict[str, Any]]  # changes of constants, in order of size
    home: int  # the position of the option that changes nothing


Group = tuple[Knob, ...]


class Space:
    """All the constants that one rule might be given. `base` has only what the chip needs in order to fit."""

    def __init__(
        self, op: Operator, shapes: pd.DataFrame, chip: Chip, on_a_card: bool, submodel: Constants | None = None
    ) -> None:
        self.op, self.base, for_chip = op, needed_to_fit(op, chip), op.constants.for_chip(chip)
        self.withheld = {**op.withheld, **op.shared(), **({} if on_a_card else op.card_only)}
        groups = list(op.values(self.base, chip))
        names = list(
            dict.fromkeys(name for group in groups for name in group if name not in (*op.exceptions, *self.withheld))
        )
        idle = op.idle_constants(shapes, names, chip) if len(names) > _FEW_CONSTANTS else []
        self.withheld |= dict.fromkeys(idle, "it changes no plan and no kernel on these shapes")
        facts = [{name: [value]} for name, value in for_chip.changes.items() if self.base[name].value != value]
        self.groups: list[Group] = [
            tuple(_knob(self.base, name, values) for name, values in group.items())
            for group in (*facts, *groups)
            if self.withheld.keys().isdisjoint(group)
        ]
        if submodel:
            model = Knob(submodel_name(submodel.rule), [{}, submodel.changes], 0)
            self.groups[len(facts)] = (model, *self.groups[len(facts)])
        self._constants: dict[frozenset[tuple[str, int]], Constants] = {}
        self.knobs = {knob.name: knob for group in self.groups for knob in group}

    def add_cost_model(self, options: list[dict[str, Any]]) -> None:
        """It is searched first, since it overrides much of what the other constants decide."""
        self.knobs[COST_MODEL] = Knob(COST_MODEL, [{}, *options], 0)
        self.groups.insert(0, (self.knobs[COST_MODEL],))

    def leave_to_cost_model(self) -> None:
        """Search only the cost model and the chip's facts from here on."""
        kept = [
            name
            for name in self.knobs
            if name == COST_MODEL or (name in self.base and self.base[name].kind == "hardware fact")
        ]
        self.withheld |= {name: "the cost model overrides what it decides" for name in self.knobs if name not in kept}
        self.knobs = {name: self.knobs[name] for name in kept}
        self.groups = [(knob,) for knob in self.knobs.values()]

    def exempt(self, setting: Setting, shapes: Sequence[Mapping[str, Any]]) -> bool:
        """Turn the cost model off for these shapes, under every setting. False if that cannot be done."""
        model = self.op.cost_model
        if not (
            shapes and model and COST_MODEL in setting and (changes := model.exempt(self.constants(setting), shapes))
        ):
            return False
        for option in self.knobs[COST_MODEL].options[1:]:
            option.update(changes)
        self._constants.clear()
        return True

    def constants(self, setting: Setting) -> Constants:
        """As they would be exported, with any guard that they make necessary."""
        if (key := frozenset(setting.items())) not in self._constants:
            changes = {name: value for knob, at in key for name, value in self.knobs[knob].options[at].items()}
            self._constants[key] = self.base.replace(**changes).guarded()
        return self._constants[key]

    def moved(self, setting: Setting, moves: Setting) -> Setting:
        return {name: at for name, at in {**setting, **moves}.items() if at != self.knobs[name].home}

    def around(self, setting: Setting, group: Iterable[Knob]) -> list[Setting]:
        """Every combination of a group's options, with the other knobs left as they are."""
        positions = {knob.name: range(len(knob.options)) for knob in group}
        return [self.moved(setting, dict(zip(positions, at, strict=True))) for at in product(*positions.values())]

    def without(self, setting: Setting, name: str) -> Setting:
        return self.moved(setting, {name: self.knobs[name].home})

    def retreated(self, setting: Setting, name: str) -> Setting:
        """With one knob a step nearer to upstream's value."""
        return self.moved(setting, {name: setting[name] + (1 if setting[name] < self.knobs[name].home else -1)})

    def steps(self, setting: Setting) -> int:
        return sum(abs(at - self.knobs[name].home) for name, at in setting.items())


def faults(rule: Rule, shapes: Any, chip: Chip | None, constants: Constants | None) -> np.ndarray:
    """Which shapes the rule rejects, or gives a plan that overflows the chip."""
    table = rule.table(shapes, chip, constants)
    return ((table.status != "ok") | table.overflows).to_numpy(bool)


def needed_to_fit(op: Operator, chip: Chip) -> Constants:
    """Upstream's constants, with the chip's limits, and those of its facts without which some plan would not fit."""
    constants = op.constants.for_chip(chip)
    if not (constants.changes and op.ranges):
        return constants
    shapes = op.rule.prepare(from_ranges(op.ranges, _SHAPES_FOR_FIT, np.random.default_rng(0)))
    unfit = faults(op.rule, shapes, chip, constants)
    for name in (name for name in constants.changes if constants[name].kind == "hardware fact"):
        with suppress(ValueError):  # it contradicts the other changes
            without = constants.replace(**{name: constants[name].upstream})
            if not (faults(op.rule, shapes, chip, without) & ~unfit).any():
                constants = without
    return constants


def submodel_name(rule: str) -> str:
    """A submodel's constants change together, as one knob."""
    return f"{rule} model"


def _knob(base: Constants, name: str, values: Sequence[Any]) -> Knob:
    own = base[name].value
    ladder = list(dict.fromkeys(values if own in values else sorted([*values, own])))
    return Knob(name, [{name: value} for value in ladder], ladder.index(own))


def varying(operators: list[Operator], vary: Any) -> dict[str, Operator]:
    """The operators, each searching only these of its constants: over the values given, or else over its usual ones.

    After NAME+literals, every bare number with that constant's value follows it.
    """
    given = dict(vary) if isinstance(vary, Mapping) else dict.fromkeys([vary] if isinstance(vary, str) else vary)
    if tied := [name.removesuffix(_TIE) for name in given if name.endswith(_TIE)]:
        operators = [
            op.tied(*own) if (own := [name for name in tied if name in op.constants]) else op for op in operators
        ]
        given = {name.removesuffix(_TIE): values for name, values in given.items()}
    arguments.refuse_unknown("vary: there is no constant", given, [c.name for op in operators for c in op.constants])

    def groups(op: Operator, constants: Constants, chip: Chip) -> Iterator[Values]:
        usual = {name: values for group in op.values(constants, chip) for name, values in group.items()}
        chosen = {}
        for name, values in given.items():
            if name in constants:
                listed = (
                    None if values is None else sorted(map(constants[name].checked, np.atleast_1d(values).tolist()))
                )
                chosen[name] = listed or usual.get(name) or values_to_try(constants[name], chip)
        together = math.prod(map(len, chosen.values())) <= _MOST_COMBINATIONS and len(chosen) > 1
        yield from [chosen] if together else ({name: values} for name, values in chosen.items())
        yield from ({name: usual[name]} for name in op.exceptions if name not in chosen)

    return {
        op.name: replace(op, values=partial(groups, op), shared=dict, submodel=None, cost_model=None)
        for op in operators
    }
