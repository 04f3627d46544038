"""The cost model's constants. Upstream has none of them. The coefficients are near their values on a warm 910B2."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from mhclab.operators.bandwidth.rule import BandwidthConstants
from mhclab.rules.constants import Constant, fitted, policy

NO_EXCEPTIONS = (0, 0, 0)
MOST_EXCEPTIONS = 60
_coefficient = partial(fitted, most=1e6)


@dataclass(frozen=True)
class _Shapes(Constant):
    """m, n and k of each shape in turn."""

    capacity: int = 3 * MOST_EXCEPTIONS

    def show(self, value: Any) -> str:
        return "none" if value == NO_EXCEPTIONS else f"{len(value) // 3} shape{'s' * (len(value) > 3)}"

    def checked(self, value: Any) -> Any:
        if not isinstance(value, list | tuple) or len(value) % 3 or len(value) > self.capacity:
            raise ValueError(f"{self.name} must list m, n and k of up to {MOST_EXCEPTIONS} shapes, not {value!r:.120}")
        return tuple(self._number(size, int) for size in value) or NO_EXCEPTIONS


class CostModelConstants(BandwidthConstants):
    rule = "matmul"

    cost_margin = policy(
        0.0, "", "the cost model overrides a plan if it saves this share of the time; 0 is off", most=1
    )
    cost_exceptions: Any = _Shapes(
        "", NO_EXCEPTIONS, "", "shapes that keep upstream's plan, as m, n and k of each", "policy", NO_EXCEPTIONS, "", 0
    )
    cost_conflict = policy(2.0, "", "how much slower rows load when they conflict in the cache", least=1)

    cost_launch_us = _coefficient(1.9, "µs", "starting a kernel")
    cost_block_us = _coefficient(0.03, "µs", "starting each block")
    cost_load_gbps = _coefficient(350.0, "GB/s", "one cube core's loads")
    cost_ragged_row_ns = _coefficient(2.6, "ns", "more for a row, for each halving of its alignment below 512 bytes")
    cost_misaligned_ns = _coefficient(9.0, "ns", "more for each 512 bytes of a row that is not aligned to 32")
    cost_page_ns = _coefficient(9.0, "ns", "for a core to open a page of HBM")
    cost_latency_ns = _coefficient(550.0, "ns", "from asking for a step's operands until they arrive")
    cost_fractal_ns = _coefficient(0.62, "ns", "multiplying two fractals")
    cost_l0_gbps = _coefficient(180.0, "GB/s", "from L1 to L0B")
    cost_store_gbps = _coefficient(180.0, "GB/s", "one cube core's stores")
    cost_merge_ns = _coefficient(0.0, "ns", "more for a stored row that starts inside 256 bytes; 0 is off")
    cost_hbm_gbps = _coefficient(1430.0, "GB/s", "HBM, for all cores together")
    cost_l2_gbps = _coefficient(5300.0, "GB/s", "L2, for all cores together")
    cost_pad_gbps = _coefficient(1450.0, "GB/s", "rewriting an operand")
    cost_sum_gbps = _coefficient(3700.0, "GB/s", "adding up partial sums")
    cost_handover_us = _coefficient(1.2, "µs", "each turn of the vector cores: to rewrite, or to add up")


NAMES = [name for name in CostModelConstants.declared if name.startswith("cost_")]
COEFFICIENTS = [name for name in NAMES if CostModelConstants.declared[name].kind == "fitted"]
# Where a cold launch differs. A fit and `tune` start from these, unless the constants have a model of their own.
WHEN_COLD = {"cost_launch_us": 4.0, "cost_merge_ns": 40.0}
