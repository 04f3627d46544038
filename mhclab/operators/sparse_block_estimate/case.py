"""One shape of sparse_block_estimate under one plan: its buffers, its launch, and the check of its result."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from mhclab.chips import Chip
from mhclab.chips.architectures import ATLAS_A2
from mhclab.devices.launch import Launch, Placeholder, Workspace
from mhclab.errors import DoesNotFit
from mhclab.operators import built_in, checking, planning
from mhclab.operators.case import Arrays, Case
from mhclab.operators.sparse_block_estimate import rule
from mhclab.operators.sparse_block_estimate.check import block_scores, require_selection
from mhclab.operators.sparse_block_estimate.rule import BLOCK_TOKENS, RULE
from mhclab.operators.sparse_block_estimate.sites import MOST_TILE_ROWS
from mhclab.rules import ConstantsSpec
from mhclab.rules.arithmetic import ceil_div, round_down, round_up

MASK_COLUMNS = 32  # a row of the mask is a multiple of this
MOST_SORTED_BLOCKS = 4064  # in one row: the sums of its groups of 16 take one instruction
ROW_UNIT, MOST_SLAB_ROWS = 128, 128  # as in kernels/ops/sparse_plan.h and sparse_pooling.h


class Settings(NamedTuple):
    """What shapes the mask and not the plan. The kernel takes the same time whatever they are."""

    scale: float | None = None
    threshold: float = 0.9
    row_sparse: float = 1.0
    keep_sink: bool = True
    keep_recent: bool = True


CHECKED = Settings()


class SparseCase(Case):
    def __init__(
        self, shape: Mapping[str, Any], forced: Mapping[str, Any], chip: Chip, constants: ConstantsSpec
    ) -> None:
        d = planning.decide(RULE, shape, forced, chip, constants)
        s = d.codes
        if s.layout == rule.TND and s.batch > 1 and "lengths_q" not in d.shape:  # the totals are shared equally
            lengths = {"lengths_q": max(1, s.seq_q // s.batch), "lengths_k": max(1, s.seq_k // s.batch)}
            d = planning.decide(RULE, {**shape, **lengths}, forced, chip, constants)
        _refuse_past_limits(d)
        self.decision, self.given, self.chip = d, d.codes, chip
        self.shape = {name: d.shape[name] for name in RULE.arguments}
        self.plan = {"chunk_rows": d.chunk_rows, "key_tile": d.key_tile}
        self.queries = [rule.query_length(d.codes, item) for item in range(s.batch)]
        self.keys = [rule.key_length(d.codes, item) for item in range(s.batch)]
        self.mask_shape = mask_shape(s.batch, s.heads, s.seq_q, s.seq_k)

        items = 1 if s.layout == rule.TND else s.batch
        self.nbytes = {
            "query": 2 * items * s.heads * s.seq_q * s.dim,
            "key": 2 * items * s.kv_heads * s.seq_k * s.dim,
            "mask": s.batch * s.heads * self.mask_shape[2] * self.mask_shape[3],
            "counts": 4 * s.batch * s.heads * self.mask_shape[2],
        }
        self.data_bytes = sum(self.nbytes.values())
        self.flops = 2 * s.heads * s.stride * s.dim * sum(map(self._scores_in, self.queries, self.keys))
        self.blocks = ceil_div(d.cores, 2)
        self._prepare()

    def _scores_in(self, queries: int, keys: int) -> int:
        stride, chunk = self.given.stride, self.plan["chunk_rows"]
        rows = ceil_div(queries, stride)
        if not self.given.causal:
            return rows * (keys // stride)
        return sum(min(chunk, rows - top) * min(top + chunk, queries // stride) for top in range(0, rows, chunk))

    def _prepare(self) -> None:
        """All the kernel's arguments that the data and the settings leave alone."""
        s, chip, width = self.given, self.chip, self.mask_shape[3]
        block_rows = BLOCK_TOKENS // s.stride
        # A chunk or a tile that holds everything is the same however much larger it is.
        chunk_rows = min(self.plan["chunk_rows"], block_rows * ceil_div(max(self.queries), BLOCK_TOKENS))
        key_tile = min(self.plan["key_tile"], round_up(max(self.keys) // s.stride, ROW_UNIT))
        tiles, pitch = ceil_div(max(self.keys) // s.stride, key_tile), round_up(key_tile, ROW_UNIT)

        slabs = [max(8 * pitch, floats) for floats in (8192, 4096, 2048)]
        slab = next((one for one in slabs if ub_bytes(one, chunk_rows, width) <= chip.usable_ub_bytes), 0)
        if not slab:
            raise DoesNotFit(
                f"chunk_rows {chunk_rows}, key_tile {key_tile} and seq_k {s.seq_k} need "
                f"{ub_bytes(slabs[-1], chunk_rows, width)} bytes of UB, and {chip.name} has {chip.usable_ub_bytes}"
            )

        query_strides, query_starts = self._places(s.heads, s.seq_q, self.queries)
        key_strides, key_starts = self._places(s.kv_heads, s.seq_k, self.keys)
        starts = self.decision.core_starts
        self.tables = (
            np.zeros(s.dim, np.uint16),
            np.array(starts + [(s.heads, 0, 0)] * (2 * self.blocks + 1 - len(starts)), np.int64),
            np.array([self.queries, self.keys, query_starts, key_starts], np.int64).T.copy(),
        )
        row_bytes = (2 * 4 * pitch, 2 * tiles * pitch // block_rows, 4 * tiles, ceil_div(2 * width, block_rows))
        self.rest = (
            *(Workspace(2 * self.blocks * chunk_rows * size) for size in row_bytes),
            *(built_in.DTYPE_CODES[self.shape["dtype"]], *query_strides, *key_strides),
            *(s.batch, s.heads, s.heads // s.kv_heads, s.dim, s.stride, *self.mask_shape[2:]),
            *(chunk_rows, key_tile, tiles, slab, *cube_steps(chip), s.causal),
        )

    def _places(self, heads: int, seq: int, lengths: list[int]) -> tuple[tuple[int, int], list[int]]:
        """In elements: the strides of heads and of tokens, and where each batch item starts."""
        s = self.given
        firsts = [0, *accumulate(lengths[:-1])] if s.layout == rule.TND else range(0, s.batch * seq, seq)
        strides = (seq * s.dim, s.dim) if s.layout == rule.BNSD else (s.dim, heads * s.dim)
        return strides, [first * heads * s.dim for first in firsts]

    def launch(self, arrays: Arrays | None = None, settings: Settings = CHECKED) -> Launch:
        """The arrays may also hold "scores" and "choices", for the kernel to say why it chose as it did."""
        arrays = arrays or {name: Placeholder(size) for name, size in self.nbytes.items()}
        arguments = (
            *(arrays["query"], arrays["key"], *self.tables),
            *(arrays["mask"], arrays["counts"], arrays.get("scores"), arrays.get("choices"), *self.rest),
            *(int(settings.keep_sink), int(settings.keep_recent), self._scale(settings)),
            *(min(settings.threshold, 1.0), min(settings.row_sparse, 1.0)),
        )
        outputs = (5, 6, 7, 8) if "scores" in arrays else (5, 6)
        return Launch(
            built_in.kernel("sparse_block_estimate", right_only_on=ATLAS_A2), self.blocks, arguments, outputs, self.chip
        )

    def _scale(self, settings: Settings) -> float:
        return self.given.dim**-0.5 / self.given.stride if settings.scale is None else settings.scale

    def arrays(self, rng: np.random.Generator) -> Arrays:
        """Wide enough for a few samples to take most of each softmax, so that blocks differ."""
        inputs = {
            name: checking.uniform(rng, self.nbytes[name] // 2, self.shape["dtype"], -6, 6) for name in ("query", "key")
        }
        return {
            **inputs,
            "mask": np.full(self.mask_shape, -1, np.int8),
            "counts": np.full(self.mask_shape[:3], -1, np.int32),
        }

    def verify(self, arrays: Arrays) -> bool:
        s, scores = self.given, np.full(self.mask_shape, np.nan)

        def tokens(name: str, heads: int, seq: int, lengths: list[int], item: int) -> checking.Array:
            strides, starts = self._places(heads, seq, lengths)
            steps = (2 * strides[0], 2 * strides[1], 2)
            return np.ndarray((heads, lengths[item], s.dim), arrays[name].dtype, arrays[name], 2 * starts[item], steps)

        for item in range(s.batch):
            query = tokens("query", s.heads, s.seq_q, self.queries, item)
            key = tokens("key", s.kv_heads, s.seq_k, self.keys, item)
            for head in range(s.heads):
                pair = query[head], key[head * s.kv_heads // s.heads]
                found = block_scores(*pair, s.stride, self._scale(CHECKED), s.causal, self.plan["chunk_rows"])
                scores[item, head, : found.shape[0], : found.shape[1]] = found
        return require_selection(arrays["mask"], arrays["counts"], scores, CHECKED.threshold)

    def columns(self, time_us: float) -> dict[str, float]:
        return {"imbalance": self.decision.imbalance, "tflops": self.flops / time_us / 1e6}


def mask_shape(batch: int, heads: int, seq_q: int, seq_k: int) -> tuple[int, int, int, int]:
    return batch, heads, ceil_div(seq_q, BLOCK_TOKENS), round_up(ceil_div(seq_k, BLOCK_TOKENS), MASK_COLUMNS)


def ub_bytes(slab: int, chunk_rows: int, mask_width: int) -> int:
    """The buffers of kernels/ops/sparse_pooling.h: work, zeros, inputs, outputs, and the rows' maxima and totals."""
    row = round_up(mask_width, ROW_UNIT)
    queues = max(4 * slab, 2 * row) + max(slab // 8 + 4 * MOST_SLAB_ROWS, 4 * (row + 8))
    return max(slab * 5 // 2, 20 * row) + 4 * row + 2 * queues + 4 * (2 * chunk_rows + 11 * MOST_SLAB_ROWS)


def cube_steps(chip: Chip) -> tuple[int, int, int, int]:
    """m1, n1, k1 and k0 of the product: the largest of these tiles that the chip holds, double-buffered."""
    for m1, n1 in ((128, 256), (128, 128), (64, 128), (64, 64), (32, 32), (16, 16)):
        k1 = min(256, round_down(chip.usable_l1_bytes // (4 * (m1 + n1)), 16))
        k0 = min(k1, round_down(min(chip.l0a_bytes // (4 * m1), chip.l0b_bytes // (4 * n1)), 16))
        if k0 and 4 * m1 * n1 <= chip.l0c_bytes:
            return m1, n1, round_down(k1, k0), k0
    raise DoesNotFit(f"the L1 and L0 buffers of {chip.name} are too small for any product")


def _refuse_past_limits(d: Any) -> None:
    """The limits of upstream's buffers hold here too, so that whatever is measured here can be shipped there."""
    s, block_rows = d.codes, BLOCK_TOKENS // d.codes.stride
    if d.chip.vector_cores != 2 * d.chip.cube_cores:
        raise DoesNotFit(f"sparse_block_estimate needs two vector_cores to each cube core, unlike {d.chip.name}")
    if s.seq_k > MOST_SORTED_BLOCKS * BLOCK_TOKENS:
        raise DoesNotFit(f"seq_k is {s.seq_k}, and the kernel sorts at most {MOST_SORTED_BLOCKS} blocks of keys")
    for hazard in d.hazards:
        if hazard.code == "too_many_tiles":
            cause = f"seq_k {s.seq_k} is too long at stride {s.stride} and key_tile {d.key_tile}"
            tallest = MOST_TILE_ROWS // ceil_div(s.seq_k, d.key_tile * s.stride)
        elif hazard.code == "reordering":
            cause, tallest = f"dim {s.dim} does not suit stride {s.stride}", 65536 // s.dim // s.stride
        else:
            continue
        remedy = f"; chunk_rows={round_down(tallest, block_rows)} is within that limit" if tallest >= block_rows else ""
        raise DoesNotFit(f"{cause}, with chunk_rows {d.chunk_rows}: {hazard}{remedy}")
