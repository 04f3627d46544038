"""The copy probe: how fast one cube core loads tiles of rows × cols from a matrix with some stride."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mhclab import arguments, heuristics
from mhclab.chips import Chip
from mhclab.devices.launch import Launch
from mhclab.errors import DoesNotFit
from mhclab.heuristics.machinery.arithmetic import ceil_div
from mhclab.ops import probes
from mhclab.ops.operator import Arrays, Case, Operator

# Enough copies that the launch itself is about a hundredth of the time.
AIMED_BYTES = 16 * 2**20
FEWEST_COPIES, MOST_COPIES = 32, 16384


class BandwidthCase(Case):
    """Tiles follow each other along the rows, as a matmul's k steps do. `blocks` has that many cores copy at once."""

    def __init__(self, shape: Mapping[str, Any], forced: Mapping[str, Any], chip: Chip, constants: Any) -> None:
        chip.require_vector_cores("the copy probe")
        arguments.refuse_unknown("bandwidth cannot force", forced, ("blocks",))
        self.shape, self.chip = heuristics.bandwidth(**shape).shape, chip
        rows, cols, stride = (self.shape[name] for name in ("rows", "cols", "stride"))
        if stride < cols:
            raise DoesNotFit(f"stride is {stride}, less than the tile's {cols} columns")
        blocks = forced.get("blocks")
        self.plan = {"blocks": 1 if blocks is None else arguments.size("blocks", blocks, most=chip.cube_cores)}
        tile_bytes = probes.ITEM_BYTES * rows * cols
        copies = min(max(AIMED_BYTES // tile_bytes, FEWEST_COPIES), MOST_COPIES)
        across = min(stride // cols, copies)
        self.walk = {"rows": rows, "cols": cols, "stride": stride, "bands": ceil_div(copies, across)}
        self.walk["width"] = across * cols
        self.core_bytes = tile_bytes * across * self.walk["bands"]
        self.data_bytes = self.core_bytes * self.plan["blocks"]
        self.matrix_bytes = self.launch().arguments[0].nbytes  # type: ignore[union-attr]

    def arrays(self, rng: np.random.Generator) -> Arrays:
        return {"matrix": np.zeros(self.matrix_bytes, np.uint8)}

    def launch(self, arrays: Arrays | None = None) -> Launch:
        return probes.copy(self.chip, "l1", **self.walk, **self.plan, **(arrays or {}))  # type: ignore[arg-type]

    def verify(self, arrays: Arrays) -> bool:
        return False  # it writes nothing

    def columns(self, time_us: float) -> dict[str, float]:
        return {"gbps": self.core_bytes / time_us / 1000}


OPERATOR = Operator("bandwidth", heuristics.bandwidth.arguments, ("blocks",), BandwidthCase)
