"""The cost model as the engines see it: its plans and prices, the fit of its coefficients, and its exceptions."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from mhclab.chips import Chip
from mhclab.operators.matmul.constants import MatmulConstants
from mhclab.operators.matmul.cost_choice import is_priced
from mhclab.operators.matmul.cost_constants import COEFFICIENTS, MOST_EXCEPTIONS, NO_EXCEPTIONS, WHEN_COLD
from mhclab.operators.matmul.cost_pricing import Candidate, Work, time_us, work_of
from mhclab.operators.matmul.problem import KERNELS, NZ
from mhclab.operators.matmul.rule import RULE
from mhclab.operators.matmul.selection import kernel_of, with_faster_layouts
from mhclab.operators.operator import CostModel, Force, Timed
from mhclab.rules import Decision

MARGINS = (0.2, 0.1, 0.05, 0.03)
_REACH = math.log(2.5)  # a coefficient stays within this factor of its physical value
_PULL = 0.1  # toward that value, where the timings say little
_SHAPE_OFFSET = 0.8  # the choice needs only the differences between a shape's plans, so most of its mean error is free
_FEWEST_SHAPES = 8


@lru_cache(maxsize=16)
def _starting(constants: MatmulConstants) -> MatmulConstants:
    """The constants' own model, or else one for a cold launch."""
    return constants if constants.cost_margin else constants.replace(**WHEN_COLD)


def _work(d: Decision, plan: Mapping[str, Any]) -> Work | None:
    """None for a plan that the model cannot price."""
    shape = with_faster_layouts(d.codes)
    if plan["kernel"] in ("vector", "local_padding_c") or plan["pad_c"] or not is_priced(shape, d.constants):
        return None
    sizes = (plan[name] for name in ("m1", "n1", "k1", "split_k"))
    candidate = Candidate(*sizes, plan["kernel"] == "stream_k", plan["pad_a"] > 0, plan["pad_b"] > 0)  # type: ignore[call-arg]
    return work_of(shape, candidate, d.chip, d.constants)


def price(d: Decision, plan: Mapping[str, Any]) -> float:
    return math.nan if (work := _work(d, plan)) is None else float(time_us(work, _starting(d.constants)))


def plans(d: Decision) -> list[Force]:
    """The short list, the cheapest first."""
    on = RULE(**d.shape, chip=d.chip, constants=_starting(d.constants).replace(cost_margin=MARGINS[0]))
    return [
        {"kernel": KERNELS[kernel_of(plan)], "m1": plan.m1, "n1": plan.n1, "k1": plan.k1, "split_k": plan.split_k}
        | {"pad_a": NZ * plan.pads_a, "pad_b": NZ * plan.pads_b, "pad_c": 0}
        for _, plan in sorted(set(on.emitted("priced")))
    ]


def fit(timed: Sequence[Timed], constants: MatmulConstants, chip: Chip) -> list[dict[str, Any]]:
    """The fitted coefficients with each margin, the most careful first. Empty if too few shapes were timed."""
    from scipy.optimize import least_squares

    works, times, weights, shapes = [], [], [], []
    for shape, of_shape in timed:
        d = RULE(**shape, chip=chip, constants=constants)
        priced = [(work, us) for plan, us in of_shape if (work := _work(d, plan))]
        for work, us in priced if len(priced) > 1 else ():
            works.append(work)
            times.append(us)
            weights.append((min(us for _, us in priced) / us) ** 2)  # a plan far from the best need not be exact
            shapes.append(repr(shape))
    _, groups = np.unique(shapes, return_inverse=True)
    if len(set(shapes)) < _FEWEST_SHAPES:
        return []
    work = Work(*np.transpose(works))
    start = np.log([getattr(_starting(constants), name) or WHEN_COLD[name] for name in COEFFICIENTS])

    def residuals(logs: np.ndarray) -> np.ndarray:
        errors = np.log(time_us(work, SimpleNamespace(**dict(zip(COEFFICIENTS, np.exp(logs), strict=True)))) / times)
        offsets = np.bincount(groups, errors * weights) / np.bincount(groups, weights)
        return np.concatenate([(errors - _SHAPE_OFFSET * offsets[groups]) * np.sqrt(weights), _PULL * (logs - start)])

    found = least_squares(residuals, start, bounds=(start - _REACH, start + _REACH), loss="soft_l1", f_scale=0.03).x
    coefficients = {name: float(f"{value:.3g}") for name, value in zip(COEFFICIENTS, np.exp(found), strict=True)}
    return [{**coefficients, "cost_margin": margin} for margin in MARGINS]


def exempt(constants: MatmulConstants, shapes: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """The change that leaves these shapes to upstream's rule. None if they would be too many."""
    sizes = () if constants.cost_exceptions == NO_EXCEPTIONS else constants.cost_exceptions
    listed = {*zip(sizes[::3], sizes[1::3], sizes[2::3], strict=True), *((s["m"], s["n"], s["k"]) for s in shapes)}
    if len(listed) > MOST_EXCEPTIONS:
        return None
    return {"cost_exceptions": tuple(int(size) for shape in sorted(listed) for size in shape)}


COST_MODEL = CostModel(plans, price, fit, exempt)
