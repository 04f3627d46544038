"""The plans worth trying for a shape, each as the fields to force."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mhclab import chips, placement
from mhclab.chips import Chip, ChipSpec
from mhclab.custom.diagnostics import CompileError
from mhclab.errors import DoesNotFit, KernelError
from mhclab.operators.case import Case
from mhclab.operators.operator import Force, Operator
from mhclab.rules import ConstantsSpec, Decision, Rule
from mhclab.sweeps.inputs import Variants, variant_lists

Plan = tuple[Any, ...]  # the values of an operator's plan_fields
_CHEAPEST = 8
_OF_EACH_KIND = 3
_MOST_OVER_CHEAPEST = 1.15  # for the cheapest plans of another kind
_UNPRICED_US = 3  # and this much more: a cost model omits small fixed costs, in which kinds of plan differ


def menu(op: Operator, shape: Mapping[str, Any], chip: Chip, constants: ConstantsSpec = None) -> dict[str, Force]:
    """The operator's candidates, under labels that other shapes share. A few may not fit the chip."""
    return _labelled(op, shape, lambda _: op.candidates(_decision(op.rule, shape, chip, constants)))


def plans(
    op: Any,
    shape: Mapping[str, Any],
    chip: ChipSpec = None,
    constants: ConstantsSpec = None,
    candidates: Variants = None,
) -> list[Force]:
    """Every distinct plan that `tune` considers and the chip can run, with the rule's own first."""
    op, chip = placement.for_device(op, "sim", chip)
    chip = chips.chip(chip)
    if not op.rule.plan_fields:
        raise ValueError(f"{op.name} has no plan to tune")
    if candidates is not None:
        forces = list(_labelled(op, shape, candidates).values())
    else:
        forces = list(menu(op, shape, chip, constants).values())
        decision = _decision(op.rule, shape, chip, constants)
        forces += op.more_candidates(decision) if op.more_candidates else ()
        forces += op.cost_model.plans(decision) if op.cost_model else ()
    own = op.case(shape, {}, chip, workable(op.rule, shape, chip, constants))
    cases = filter(None, [own, *(case_of(op, shape, force, chip, constants) for force in forces)])
    distinct = dict.fromkeys(tuple(case.plan[name] for name in op.plan_fields) for case in cases)
    return [dict(zip(op.plan_fields, plan, strict=True)) for plan in distinct]


def pruned(
    op: Operator, shape: Mapping[str, Any], chip: Chip, constants: ConstantsSpec, found: list[Force]
) -> list[Force]:
    """The first plan, and those that the operator's cost model finds cheapest. What it cannot price all stays."""
    if not op.cost_model:
        return found
    decision = _decision(op.rule, shape, chip, constants)
    table = pd.DataFrame(found).assign(price=[op.cost_model.price(decision, plan) for plan in found])
    # Plans of one price differ in what the model does not see, so they stay or go together.
    ranks = table.price.rank(method="dense")
    of_kind = table.groupby(list(op.kind_fields)).price.rank(method="first")
    is_near = (of_kind <= _OF_EACH_KIND) & (table.price < _MOST_OVER_CHEAPEST * table.price.min() + _UNPRICED_US)
    return [found[at] for at in table.index[(ranks <= _CHEAPEST) | is_near | table.price.isna() | (table.index == 0)]]


def shortest(op: Operator, shape: Mapping[str, Any], chip: Chip, constants: ConstantsSpec) -> list[Force]:
    """The few plans that give a re-fit its fastest one: the cost model's cheapest, or else the candidates."""
    cheapest = op.cost_model.plans(_decision(op.rule, shape, chip, constants))[:_CHEAPEST] if op.cost_model else []
    return cheapest or list(menu(op, shape, chip).values())


def case_of(op: Operator, shape: Mapping[str, Any], force: Force, chip: Chip, constants: ConstantsSpec) -> Case | None:
    """What the operator would run, or None if that does not fit, does not compile, or crashes the host code."""
    try:
        return op.case(shape, force, chip, constants)
    except (DoesNotFit, CompileError, KernelError):
        return None


def workable(rule: Rule, shape: Mapping[str, Any], chip: Chip, constants: ConstantsSpec) -> Any:
    """The constants as given, or derived for the chip where they would leave the shape no plan."""
    try:
        rule(**shape, chip=chip, constants=constants)
    except DoesNotFit:
        return rule.resolve(constants).for_chip(chip)
    return constants


def _labelled(op: Operator, shape: Mapping[str, Any], candidates: Variants) -> dict[str, Force]:
    return dict(variant_lists(candidates, [dict(shape)], op)[0])


def _decision(rule: Rule, shape: Mapping[str, Any], chip: Chip, constants: ConstantsSpec) -> Decision:
    return rule(**shape, chip=chip, constants=rule.resolve(constants).for_chip(chip))
