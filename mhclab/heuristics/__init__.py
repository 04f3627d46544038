"""Upstream's dispatch rules, as derivations that explain themselves.

Call a rule for one decision, or its `table` for many. With upstream's constants each decides exactly as upstream does.
"""

from mhclab.heuristics.bandwidth_rule import Bandwidth
from mhclab.heuristics.comparison import Comparison, compare
from mhclab.heuristics.dequant_bias_rule import DequantBias
from mhclab.heuristics.machinery.constant_sets import ConstantsSpec
from mhclab.heuristics.machinery.constant_sets import resolve_all as all_constants
from mhclab.heuristics.machinery.constants import Constant, Constants
from mhclab.heuristics.machinery.decision import Decision, Hazard
from mhclab.heuristics.machinery.explanation import Explanation, Step
from mhclab.heuristics.machinery.rule import Rule
from mhclab.heuristics.machinery.rule import named as get
from mhclab.heuristics.matmul_rule.rule import Matmul
from mhclab.heuristics.mhc_post_rule import MhcPost
from mhclab.heuristics.sparse_block_estimate_rule import SparseBlockEstimate

mhc_post = MhcPost()
dequant_bias = DequantBias()
matmul = Matmul()
bandwidth = Bandwidth()
sparse_block_estimate = SparseBlockEstimate()

RULES: dict[str, Rule] = {
    rule.name: rule for rule in (mhc_post, dequant_bias, matmul, bandwidth, sparse_block_estimate)
}

__all__ = [
    "RULES",
    "Comparison",
    "Constant",
    "Constants",
    "ConstantsSpec",
    "Decision",
    "Explanation",
    "Hazard",
    "Rule",
    "Step",
    "all_constants",
    "bandwidth",
    "compare",
    "dequant_bias",
    "get",
    "matmul",
    "mhc_post",
    "sparse_block_estimate",
]
