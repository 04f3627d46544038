"""The constants that are fitted, the values tried for each, and which are searched together."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from mhclab import export
from mhclab.chips import Chip
from mhclab.heuristics import Constants
from mhclab.heuristics.dequant_bias_rule import COLUMN_ALIGNMENT, widest_row
from mhclab.heuristics.machinery.arithmetic import KiB, MiB, round_down

BANDWIDTH_MODEL = "bandwidth model"
# For each rule: how many times over a slowdown counts against a gain, and how many fresh shapes of each origin test
# each change. mhc_post has few thresholds, which can be placed where no shape loses. Each of matmul's has losers on
# both sides.
CAUTION = {"mhc_post": (100, 40), "dequant_bias": (20, 20), "matmul": (5, 12), "sparse_block_estimate": (20, 12)}

# Constants that are searched only on a card's timings, and those that never are.
CARD_ONLY = {"conflict_outer": "it avoids a conflict in the chip's cache, which only a card can show"}
NEVER = {"most_chunk_rows": "it changes causal masks, and not only their speed"}

Setting = Mapping[str, int]  # for each knob that is moved, the position of its option


@dataclass(frozen=True)
class Knob:
    name: str
    options: list[dict[str, Any]]  # changes of constants, in order of size
    home: int  # the position of the option that changes nothing


Group = tuple[Knob, ...]


class Space:
    """All the constants that one rule might be given. `base` has the chip's facts and limits, and nothing fitted."""

    def __init__(self, base: Constants, chip: Chip, on_a_card: bool, bandwidth: Constants | None = None) -> None:
        self.base, (self.caution, self.confirming) = base, CAUTION[base.rule]
        self.withheld = {name: why for name, why in (NEVER if on_a_card else NEVER | CARD_ONLY).items() if name in base}
        groups = _GROUPS[base.rule](base, chip, bandwidth)
        self.groups: list[Group] = [group for group in groups if all(k.name not in self.withheld for k in group)]
        self._constants: dict[frozenset[tuple[str, int]], Constants] = {}
        self.knobs = {knob.name: knob for group in self.groups for knob in group}

    def constants(self, setting: Setting) -> Constants:
        """As they would be exported, with any guard that they make necessary."""
        if (key := frozenset(setting.items())) not in self._constants:
            changes = {name: value for knob, at in key for name, value in self.knobs[knob].options[at].items()}
            self._constants[key] = export.mended(self.base.replace(**changes))[self.base.rule]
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


def _knob(base: Constants, name: str, *values: Any, off: int | None = None) -> Knob:
    """`off` is the value that stands for no limit, and so for the largest."""
    ladder = sorted({*values, getattr(base, name)}, key=lambda value: (value == off, value))
    return Knob(name, [{name: value} for value in ladder], ladder.index(getattr(base, name)))


def _doublings(first: int, last: int) -> list[int]:
    return [first << power for power in range(int(math.log2(last // first)) + 1)]


def _mhc_post(c: Any, chip: Chip, _: Any) -> Iterator[Group]:
    cores = chip.vector_cores
    caps = [max(1, cores * sixths // 6) for sixths in (1, 2, 3, 4, 5, 6, 12)]
    large_batches = [max(2, cores * twelfths // 12) for twelfths in (2, 3, 4, 6, 9, 12, 24)]
    size = _knob(c, "read_once_bytes", 0, *_doublings(32 * KiB, 2 * MiB), 16 * MiB, 64 * MiB)
    if c.ub_bytes > c["ub_bytes"].upstream:  # larger tiles are fewer, and can leave cores idle
        yield (_knob(c, "ub_bytes", c["ub_bytes"].upstream),)
    batch = _knob(c, "read_once_batch", *_doublings(1, 64))
    large_batch = _knob(c, "read_once_large_batch", *large_batches, off=0)
    yield batch, _knob(c, "read_once_blocks", *caps)
    yield size, batch
    yield large_batch, _knob(c, "per_stream_blocks", cores, off=0)
    yield size, large_batch
    yield (_knob(c, "bfloat16_charge", 3, 4, 8, 12),)


def _dequant_bias(c: Any, chip: Chip, _: Any) -> Iterator[Group]:
    """No width is tried that could be refused with a bias and the most rows."""
    widest = max(COLUMN_ALIGNMENT, widest_row(chip, c.most_rows))
    round_widths = [width for width in (*_doublings(1024, 65536), 6144, 10240, 12288) if widest / 8 < width < widest]
    widths = [*round_widths, round_down(widest, 256) or widest]
    # Narrower rows would only be sent down upstream's panel path, which is wrong as soon as two rows fit.
    yield (
        _knob(c, "whole_row_columns", *(width for width in widths if width > c.whole_row_columns)),
        _knob(c, "panel_columns", *widths),
    )


def _matmul(c: Any, chip: Chip, bandwidth: Constants | None) -> Iterator[Group]:
    model = [Knob(BANDWIDTH_MODEL, [{}, bandwidth.changes], 0)] if bandwidth else []
    yield (
        *model,
        _knob(c, "padded_gbps", 40.0, 60.0, 110.0, 150.0, 220.0),
        _knob(c, "pad_gbps", 7.0, 10.0, 15.0, 20.0, 45.0, 70.0),
    )
    yield _knob(c, "head_us", 0.0, 2.0, 4.0, 8.0), _knob(c, "head_cores_us", 0.0, 3.0, 14.0)
    yield (_knob(c, "second_pad_us", 0.0, 1.0, 4.0),)
    yield (_knob(c, "split_head_us", 0.0, 3.0, 8.0),)
    yield (_knob(c, "pad_hbm_gbps", 5.0, 15.0, 20.0, 30.0),)
    yield (_knob(c, "crowded_gain", 1.0, 3.0, 6.0, 12.0),)
    yield (_knob(c, "short_rows_outer", 128, 2048, 8192, 65536),)
    yield (_knob(c, "conflict_outer", 512, 8192, 65536, 2**20),)
    yield (_knob(c, "pad_c_elements", 512**2, 1024**2, 4096**2, 16384**2),)
    yield (_knob(c, "local_read_ratio", 4.0, 8.0, 32.0, 64.0),)
    yield _knob(c, "split_cores", 3, 4, 6, 8), _knob(c, "split_depth", 2048, 3072, 4096, 8192, 12288, 24576)
    yield _knob(c, "split_few_tiles", 1, 3, 4, 6), _knob(c, "split_few_depth", 512, 2048, 3072, 4096)
    yield (_knob(c, "split_factors", (2, 2, 4, 8), (4, 8, 16, 24)), _knob(c, "split_all_depth", 6144, 24576))
    fill = _knob(c, "stream_fill", 0.3, 0.5, 0.65, 0.9)
    yield fill, _knob(c, "stream_depth", 1024, 2048, 4096, 6144, 8192, 16384)
    yield fill, _knob(c, "stream_waves", 2, 3, 4, 6, 12, 16)
    yield _knob(c, "one_side_floor", 16, 64), _knob(c, "two_side_floor", 32, 48, 96)
    yield (_knob(c, "swizzle_offset", 1, 6),)


def _sparse_block_estimate(c: Any, chip: Chip, _: Any) -> Iterator[Group]:
    widths = [width for width in (256, 512, 1024) if width <= c.long_key_tile]
    yield _knob(c, "short_key_tile", *widths), _knob(c, "long_key_samples", 512, 1024, 4096)


_GROUPS = {
    "mhc_post": _mhc_post,
    "dequant_bias": _dequant_bias,
    "matmul": _matmul,
    "sparse_block_estimate": _sparse_block_estimate,
}
