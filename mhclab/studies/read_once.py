"""Where does reading mhc_post's input once pay, and what do upstream's three constants cost?"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mhclab import fit, heuristics
from mhclab.arguments import byte_count, size
from mhclab.devices.device import Device
from mhclab.dtypes import ITEM_BYTES, dtype_name
from mhclab.fit.threshold_result import Threshold
from mhclab.quantities import format_percent, format_quantity
from mhclab.studies.finding import Finding
from mhclab.studies.uncertainty import sweep_draws
from mhclab.units import format_bytes

UPSTREAM = heuristics.mhc_post.constants
PER_STREAM, READ_ONCE, EVERY_CORE = "per_stream", "read_once", "read_once on every core"
_DIM = 256  # only seq × dim matters to the kernel


def doublings(smallest: int | str, largest: int | str, steps: int = 1) -> list[int]:
    """Sizes in bytes that double every `steps`."""
    first, last = byte_count("smallest", smallest, 1), byte_count("largest", largest, 1)
    steps = size("steps", steps, most=64)
    if last <= first:
        raise ValueError(f"largest must be more than smallest, not {largest!r} against {smallest!r}")
    return [round(first * 2 ** (step / steps)) for step in range(int(steps * math.log2(last / first)) + 1)]


@dataclass(frozen=True)
class Study:
    device: Device
    sizes: Sequence[int]  # of read_bytes: one batch item's input, times the streams
    dtype: str = "float32"
    streams: int = 4
    cache: str = "cold"
    most_bytes: int | str = "1GiB"  # shapes with a larger output are left out
    samples: int = 9  # the most that a real device takes of one point
    store: str | None = None

    def shapes(self, batches: Sequence[int]) -> pd.DataFrame:
        dtype, streams = dtype_name("dtype", self.dtype), size("streams", self.streams)
        row_bytes = _DIM * ITEM_BYTES[dtype] * streams
        lengths = sorted({max(1, round(read_bytes / row_bytes)) for read_bytes in self.sizes})
        most = byte_count("most_bytes", self.most_bytes)
        pairs = [(batch, seq) for batch in sorted(set(batches)) for seq in lengths if batch * seq * row_bytes <= most]
        if not pairs:
            raise ValueError(f"every shape is larger than most_bytes, {format_bytes(most)}")
        return pd.DataFrame(pairs, columns=["batch", "seq"]).assign(dim=_DIM, streams=streams, dtype=dtype)

    def sweep(self, batches: Sequence[int], draws: int = 0, every_core: bool = False) -> pd.DataFrame:
        """Both strategies as upstream would launch them and, if asked, read-once with a block for every core."""

        def variants(shape: dict[str, Any]) -> list[dict[str, Any]]:
            plans: list[dict[str, Any]] = [{"variant": name, "strategy": name} for name in (PER_STREAM, READ_ONCE)]
            if every_core:
                lifted = {"read_once_blocks": self.device.chip.vector_cores}
                plan = heuristics.mhc_post(**shape, constants=lifted, force={"strategy": READ_ONCE})
                plans.append({"variant": EVERY_CORE, "strategy": READ_ONCE, "blocks": plan.blocks})
            return plans

        return self._timed(self.shapes(batches), variants, draws)

    def block_counts(self, batches: Sequence[int], counts: Sequence[int], caches: Sequence[str]) -> pd.DataFrame:
        """Read-once at upstream's threshold, or the nearest swept size, under each number of blocks."""
        nearest = min(self.sizes, key=lambda read_bytes: abs(math.log(read_bytes / UPSTREAM.read_once_bytes)))
        shapes = replace(self, sizes=[nearest]).shapes(batches)
        variants = {"strategy": [READ_ONCE], "blocks": list(counts)}
        return pd.concat([replace(self, cache=cache)._timed(shapes, variants) for cache in caches], ignore_index=True)

    def conditions(self, batch: int, **alternatives: Sequence[Any]) -> pd.DataFrame:
        """A sweep for each change of one setting, named in the column `condition`."""
        changes = [(name, value) for name, values in alternatives.items() for value in values]
        changes = [(name, value) for name, value in changes if value != getattr(self, name)]
        studies = {f"{self.dtype}, {self.streams} streams, {self.cache}": self}
        studies |= {f"{name} = {value}": replace(self, **{name: value}) for name, value in changes}
        tables = [study.sweep([batch]).assign(condition=name) for name, study in studies.items()]
        return pd.concat(tables, ignore_index=True)

    def _timed(self, shapes: pd.DataFrame, variants: Any, draws: int = 0) -> pd.DataFrame:
        options = {"cache": self.cache, "store": self.store, "max_samples": self.samples, "check": "1MiB"}
        return sweep_draws("mhc_post", shapes, variants, self.device, draws=draws, progress=False, **options)


def times(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each shape that ran and a column for each variant, in µs."""
    rows = table[(table.status == "ok") & (table.draw == 0)]
    return rows.pivot_table("time_us", ["batch", "read_bytes"], "variant", observed=True).dropna()


def speedups(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that read once, with their `speedup` over per_stream."""
    rows = table[table.variant != PER_STREAM].join(times(table)[PER_STREAM], on=["batch", "read_bytes"], how="inner")
    return rows.assign(speedup=rows[PER_STREAM] / rows.time_us)


def crossover(table: pd.DataFrame) -> Threshold:
    return fit.threshold(table, x="read_bytes", variant="variant", below=PER_STREAM, above=READ_ONCE)


def crossovers(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """For each value of a column: the crossover, and what 4 MiB loses against it."""
    rows = {}
    for name, group in table.groupby(by, sort=False):
        if (group.status != "ok").all():
            rows[name] = {"crossover": group.status.iloc[0]}
            continue
        found = crossover(group)
        rows[name] = {
            "crossover": _place(found),
            "interval": ""
            if found.value is None
            else " to ".join(format_bytes(b or 0) for b in (found.low, found.high)),
            "read-once's speed": f"{found.points.ratio.min():.2f}× to {found.points.ratio.max():.2f}×",
            f"lost by {format_bytes(UPSTREAM.read_once_bytes)}": format_percent(
                found.lost_at(UPSTREAM.read_once_bytes)
            ),
        }
    return pd.DataFrame.from_dict(rows, orient="index").fillna("").rename_axis(by)


def _place(found: Threshold) -> str:
    if found.value is not None:
        return format_bytes(found.value)
    faster = np.log(found.points.ratio)
    if found.outcome == "no crossover" and (faster.min() > -0.01 or faster.max() < 0.01):
        return f"none: {READ_ONCE if faster.mean() > 0 else PER_STREAM} is never behind"
    return found.outcome


def losses(table: pd.DataFrame) -> pd.DataFrame:
    """What each constant costs over the grid: upstream's rule against the same rule with that one at its best.

    `lost` is a share of upstream's time (geometric mean over shapes), and `worst` that of the shape that loses most.
    """
    wide = times(table)
    batch, read_bytes = (wide.index.get_level_values(name).to_numpy() for name in ("batch", "read_bytes"))
    logs = {name: np.log(column.to_numpy()) for name, column in wide.items()}
    uncapped = int(table.blocks[table.variant == EVERY_CORE].max())
    candidates: dict[str, list[Any]] = {
        "read_once_bytes": [UPSTREAM.read_once_bytes, *np.unique(read_bytes), math.inf],
        "read_once_batch": [UPSTREAM.read_once_batch, *np.unique(batch), math.inf],
        "read_once_blocks": [UPSTREAM.read_once_blocks, uncapped],
    }

    def log_times(values: Sequence[float]) -> np.ndarray:
        once = logs[READ_ONCE if values[2] == UPSTREAM.read_once_blocks else EVERY_CORE]
        return np.where((read_bytes >= values[0]) & (batch >= values[1]), once, logs[PER_STREAM])

    upstream = [values[0] for values in candidates.values()]
    rows = {}
    for label, free in [*((name, [name]) for name in candidates), ("all three", list(candidates))]:
        tried = itertools.product(*(values if name in free else values[:1] for name, values in candidates.items()))
        best = min(tried, key=lambda values: log_times(values).sum())
        gain = log_times(best) - log_times(upstream)
        spelt = [
            ", ".join(_spelt(name, value) for name, value in zip(candidates, values, strict=True) if name in free)
            for values in (upstream, best)
        ]
        rows[label] = [*spelt, 1 - np.exp(gain.mean()), 1 - np.exp(gain.min())]
    return pd.DataFrame.from_dict(rows, orient="index", columns=["upstream", "best", "lost", "worst"])


def _spelt(name: str, value: float) -> str:
    return "never" if math.isinf(value) else format_quantity(name, value)


def conclude(line: pd.DataFrame, grid: pd.DataFrame) -> Finding:
    """`line` is the sweep at one batch, and `grid` the one over all batches."""
    found, lost, batch = crossover(line), losses(grid), line.batch.iloc[0]
    upstream = UPSTREAM.read_once_bytes
    loss, name = found.lost_at(upstream), format_bytes(upstream)
    if found.value is None or found.low is None or found.high is None:
        judgement, bounds = f"this run finds no single crossover, at {name} or elsewhere", {}
    else:
        inside = found.low <= upstream <= found.high
        judgement = (
            f"{name} {'lies within the interval of the crossover' if inside else 'is not where the crossover is'}"
        )
        bounds = {"found": found.value, "low": found.low, "high": found.high}
    costs = [format_percent(share) for share in lost["lost"]]
    verdict = (
        f"At batch {batch}, {judgement}. {found.sentence} "
        f"Against the best cut, {name} loses {format_percent(loss)} of the time there. "
        f"Over batches {grid.batch.min()} to {grid.batch.max()}, {name} loses {costs[0]}, "
        f"batch ≥ {UPSTREAM.read_once_batch} loses {costs[1]} and the {UPSTREAM.read_once_blocks}-block cap "
        f"{costs[2]}; changing all three saves {costs[3]}."
    )
    return Finding.of(line, verdict, upstream=upstream, lost_fraction=loss, quantity="read_bytes", **bounds)
