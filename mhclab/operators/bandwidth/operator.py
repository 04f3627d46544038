"""All that the engines know of bandwidth."""

from functools import partial
from typing import Any

import pandas as pd

from mhclab.operators.bandwidth.case import BandwidthCase
from mhclab.operators.bandwidth.rule import RULE
from mhclab.operators.models import Model, Rows, Serving, products, workload_of
from mhclab.operators.operator import Operator, Submodel
from mhclab.operators.probes import ITEM_BYTES


def _model_shapes(model: Model, serving: Serving) -> Rows:
    """The copy of one standard tile of activations."""
    for layer, phase, rows in products(model, serving):
        yield layer.name, phase, {"rows": min(rows, 128), "cols": min(layer.inputs, 256), "stride": layer.inputs}


def _design(count: int, seed: int) -> pd.DataFrame:
    from mhclab.operators.bandwidth.fitting.points import bandwidth_design

    return bandwidth_design(min(max(3 * count, 150), 600), seed=seed).sample(frac=1, random_state=seed)


def _fit(timings: pd.DataFrame, seed: int) -> Any:
    from mhclab.operators.bandwidth.fitting.model import bandwidth

    if not hasattr(model := bandwidth(timings, seed=seed), "constants"):
        raise ValueError("its points have only sizes, and no rows and cols")
    return model


def _with_time_of_one_copy(rows: pd.DataFrame) -> pd.DataFrame:
    """The exports of 0.1.0 hold the time of a whole launch. Their rate gives that of one copy."""
    if "gbps" not in rows:
        return rows
    return rows.assign(time_us=(ITEM_BYTES * rows["rows"] * rows["cols"] / rows["gbps"] / 1000).fillna(rows["time_us"]))


OPERATOR = Operator(
    RULE,
    BandwidthCase,
    workload=partial(workload_of, _model_shapes),
    launch_fields=("blocks",),
    trials=[({"rows": 64, "cols": 250, "stride": 1001}, {})],
    from_stored=_with_time_of_one_copy,
)
SUBMODEL = Submodel(OPERATOR, _design, _fit)
