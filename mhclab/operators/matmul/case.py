"""One shape of matmul under one plan: its launch, and the check of its result."""

from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np

from mhclab.chips import Chip
from mhclab.chips.architectures import ATLAS_A2
from mhclab.devices.launch import Launch, Placeholder, Workspace
from mhclab.errors import DoesNotFit
from mhclab.operators import built_in, checking, planning, tensors
from mhclab.operators.bandwidth.rule import FRACTAL
from mhclab.operators.case import Arrays, Case
from mhclab.operators.matmul import problem
from mhclab.operators.matmul.problem import COL, ITEM_BYTES, ROW, SUM_BYTES
from mhclab.operators.matmul.rule import RULE
from mhclab.operators.matmul.selection import with_faster_layouts
from mhclab.rules import ConstantsSpec
from mhclab.rules.arithmetic import ceil_div, round_up

DTYPES = ("float16", "bfloat16")
# As in kernels/ops/matmul_plan.h.
SCHEDULES = {"small": 0, "common": 1, "padded": 1, "split_k": 2, "stream_k": 3, "local_padding_c": 4}
LINE_BYTES = 512  # workspaces start each row on one


class MatmulCase(Case):
    def __init__(
        self, shape: Mapping[str, Any], forced: Mapping[str, Any], chip: Chip, constants: ConstantsSpec
    ) -> None:
        d = planning.decide(RULE, shape, forced, chip, constants)
        self.shape, self.chip, self.given = d.shape, chip, d.codes
        self.plan = {name: d.fields[name] for name in RULE.plan_fields}
        _refuse_misfits(d)
        m, n, k = d.codes[:3]
        self.flops, self.data_bytes = 2 * m * n * k, ITEM_BYTES * (m * k + k * n + m * n)
        if d.kernel in ("split_k", "stream_k"):
            self.plan["pad_c"] = 0  # they finish C from their own workspace
            self.plan["split_k"] = min(d.split_k, ceil_div(k, d.k1))  # upstream can make parts with no k step
        if any(hazard.code == "blocks_wrap" for hazard in (d.hazards if chip.vector_cores > 255 else ())):
            self.plan["blocks"] = chip.vector_cores if d.kernel == "vector" else chip.cube_cores

    def _storage(self) -> dict[str, tuple[int, int, int, bool]]:
        """For each matrix: its outer and inner sizes, its stride, and whether it is column-major."""
        s = self.given
        described = {
            "a": (s.m, s.k, s.layout_a, s.stride_a),
            "b": (s.k, s.n, s.layout_b, s.stride_b),
            "c": (s.m, s.n, ROW, s.stride_c),
        }
        return {
            name: (*problem.outer_and_inner(rows, cols, layout), stride, layout == COL)
            for name, (rows, cols, layout, stride) in described.items()
        }

    def arrays(self, rng: np.random.Generator) -> Arrays:
        dtype, arrays = self.shape["dtype"], {}
        for name, (outer, inner, stride, transposed) in self._storage().items():
            # Gaps are never touched, so a large stride costs no memory.
            matrix = np.empty((outer, max(stride, inner)), tensors.DTYPES[dtype])[:, :inner]
            matrix[...] = np.nan if name == "c" else checking.uniform(rng, (outer, inner), dtype)
            arrays[name] = matrix.T if transposed else matrix
        return arrays

    def launch(self, arrays: Arrays | None = None) -> Launch:
        arrays = arrays or {
            name: Placeholder(ITEM_BYTES * ((outer - 1) * stride + inner))
            for name, (outer, inner, stride, _) in self._storage().items()
        }
        plan, chip, s = self.plan, self.chip, with_faster_layouts(self.given)
        matrices, dtype = (arrays["a"], arrays["b"], arrays["c"]), built_in.DTYPE_CODES[self.shape["dtype"]]
        if plan["kernel"] == "vector":
            numbers = (dtype, s.m, s.n, s.stride_c, plan["m1"], plan["n1"], chip.usable_ub_bytes)
            return Launch(built_in.kernel("matmul", "matmul_vector"), plan["blocks"], matrices + numbers, (2,), chip)

        def padded(name: str, outer: int) -> Workspace | None:
            return Workspace(ITEM_BYTES * round_up(outer, FRACTAL) * round_up(s.k, FRACTAL)) if plan[name] else None

        scratch_stride, scratch_bytes = self._scratch()
        k0 = FRACTAL * min(chip.l0a_bytes // problem.l0_need(plan["m1"]), chip.l0b_bytes // problem.l0_need(plan["n1"]))
        arguments = (
            *matrices,
            *(padded("pad_a", s.m), padded("pad_b", s.n), Workspace(scratch_bytes) if scratch_bytes else None),
            *(dtype, s.m, s.n, s.k, s.stride_a, s.stride_b, s.stride_c, scratch_stride),
            *(int(s.layout_a == ROW), int(s.layout_b == COL), plan["pad_a"], plan["pad_b"], plan["pad_c"]),
            *(plan["m1"], plan["n1"], plan["k1"], min(k0, plan["k1"], 255 * FRACTAL), SCHEDULES[plan["kernel"]]),
            *(plan[name] for name in ("split_k", "m1_factor", "n1_factor", "swizzle_offset", "swizzle_direction")),
            chip.usable_ub_bytes,
        )
        entry = "matmul_cube" if plan["kernel"] in ("small", "common") else "matmul_mixed"
        return Launch(built_in.kernel("matmul", entry, ATLAS_A2), plan["blocks"], arguments, (2,), chip)

    def _scratch(self) -> tuple[int, int]:
        """The stride and the bytes of the workspace that the cube cores write and the vector cores finish."""
        plan, m, n = self.plan, self.given.m, self.given.n
        if plan["kernel"] == "split_k":
            return n, SUM_BYTES * plan["split_k"] * m * n
        if plan["kernel"] == "stream_k":
            return plan["n1"], SUM_BYTES * 2 * plan["blocks"] * plan["m1"] * plan["n1"]
        if plan["kernel"] == "local_padding_c":
            stride = round_up(min(n, plan["n1"] * plan["n1_factor"]), LINE_BYTES // ITEM_BYTES)
            return stride, ITEM_BYTES * 2 * plan["blocks"] * plan["m1"] * plan["m1_factor"] * stride
        stride = round_up(n, LINE_BYTES // ITEM_BYTES)
        return stride, ITEM_BYTES * m * stride if plan["pad_c"] else 0

    def verify(self, arrays: Arrays) -> bool:
        a, b, c = (arrays[name].astype(np.float64) for name in "abc")
        exact, precision = a @ b, ml_dtypes.finfo(arrays["c"].dtype)
        # Half a step of the output, and what a float32 sum of k terms below 1 can drift.
        allowed = float(precision.eps) / 2 * np.abs(exact) + float(precision.smallest_subnormal) + 2**-22 * self.given.k
        return checking.require("C", np.abs(c - exact) <= allowed, c, exact)

    def columns(self, time_us: float) -> dict[str, float]:
        return {"tflops": self.flops / time_us / 1e6}


def _refuse_misfits(d: Any) -> None:
    s, reasons = d.codes, list(d.misfits)
    gaps = (s.m > 1 and s.layout_a == ROW and s.stride_a > 1) or (s.n > 1 and s.layout_b == COL and s.stride_b > 1)
    if d.kernel == "vector" and s.k == 1 and gaps:
        reasons.append("the vector kernel needs A and B without gaps")
    if s.stride_c >= 2**32:
        reasons.append(f"stride_c is {s.stride_c}, and the fixpipe holds it in 32 bits")
    if reasons:
        raise DoesNotFit(f"matmul on {d.chip.name}: {'; '.join(reasons)}")
