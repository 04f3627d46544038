"""The plans worth trying for a shape, each as the fields to force, under a label that other shapes share."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any

from mhclab import chips, heuristics, ops
from mhclab.arguments import choice
from mhclab.chips import Chip, ChipSpec
from mhclab.errors import DoesNotFit
from mhclab.heuristics import Decision, Rule
from mhclab.heuristics.bandwidth_rule import FRACTAL
from mhclab.heuristics.dequant_bias_rule import COLUMN_ALIGNMENT, widest_row
from mhclab.heuristics.machinery.arithmetic import BLOCK_BYTES, ceil_div, round_down, round_up
from mhclab.heuristics.matmul_rule.problem import ND, NZ, l0c_need
from mhclab.heuristics.mhc_post_rule import buffer_bytes, item_bytes
from mhclab.ops.operator import Operator

Force = dict[str, Any]
Plan = tuple[Any, ...]  # the values of an operator's plan_fields
Menu = Iterator[tuple[str, Force]]
_PADDINGS = {"A": (NZ, 0), "B": (0, NZ), "A and B": (NZ, NZ)}


def _mhc_post(d: Decision) -> Menu:
    cores, elements, batch = d.chip.vector_cores, d.codes.seq * d.codes.dim, d.codes.batch
    alignment = BLOCK_BYTES // item_bytes(d.codes)
    largest = round_down(d.chip.ub_bytes // buffer_bytes(d.codes, 1), alignment)

    def even(pieces: int) -> int:
        return round_up(ceil_div(elements, pieces), alignment)

    fewest = ceil_div(elements, largest)
    tiles = {
        "the largest tile": min(largest, even(1)),
        "half the largest tile": even(2 * fewest),
        "a quarter of the largest tile": even(4 * fewest),
        "whole waves of tiles": even(round_up(batch * fewest, cores) // batch),
    }
    caps = {"all cores": cores, "3/4 of the cores": cores * 3 // 4, "half the cores": cores // 2}
    for (tile_label, tile), (cap_label, cap) in product(tiles.items(), caps.items()):
        tasks = batch * ceil_div(elements, tile)
        force = {"strategy": "read_once", "tile": tile, "blocks": min(tasks, max(cap, 1))}
        yield f"read_once, {tile_label}, {cap_label}", force
    for tile_label, tile in list(tiles.items())[:2]:
        tasks = batch * d.codes.streams
        yield f"per_stream, {tile_label}", {"strategy": "per_stream", "tile": tile, "blocks": min(tasks, cores)}


def _dequant_bias(d: Decision) -> Menu:
    widest = widest_row(d.chip, d.m)
    yield "whole rows", {"path": "whole_row"}
    for part in (1, 2, 4):
        panels = part * ceil_div(d.n, max(widest, 1))
        yield f"equal panels, 1/{part} of UB", {"panel": round_up(ceil_div(d.n, panels), COLUMN_ALIGNMENT)}
    for panel in (widest, 2048, 4096, 8192):
        yield f"panels of {panel}", {"panel": max(panel, COLUMN_ALIGNMENT)}


def _matmul(d: Decision) -> Menu:
    """Each kernel and padding, and a few tiles."""
    short, long = d.constants.tile_short, d.constants.tile_long
    for kernel in ("small", "common", "split_k", "stream_k"):
        yield kernel, {"kernel": kernel, "pad_a": 0, "pad_b": 0}
    for (label, (pad_a, pad_b)), kernel in product(_PADDINGS.items(), ("padded", "stream_k")):
        yield f"{kernel}, {label} padded", {"kernel": kernel, "pad_a": pad_a, "pad_b": pad_b}
    for m1, n1 in ((short, long), (long, short), (short, short), (short // 2, long), (short // 2, short // 2)):
        tile = {"m1": min(m1, round_up(d.codes.m, FRACTAL)), "n1": min(n1, round_up(d.codes.n, FRACTAL))}
        if _is_worth_a_core(d, **tile):
            yield f"common, {m1} × {n1}", {"kernel": "common", **tile}
            if m1 * n1 >= short * short:
                yield f"split_k, {m1} × {n1}", {"kernel": "split_k", **tile}


def _every_matmul(d: Decision) -> Iterator[Force]:
    """Every kernel with every padding, on each tile that is large enough to keep the cube busy."""
    m, n = d.codes.m, d.codes.n
    if d.kernel == "vector":
        yield from (
            {"m1": max(1, d.m1 // part), "n1": round_up(d.n1 // cut, FRACTAL)} for part in (1, 2, 4) for cut in (1, 2)
        )
        return
    for m1, n1 in product(_sides(m, d.first_m1), _sides(n, d.first_n1)):
        if not _is_worth_a_core(d, m1, n1):
            continue
        tile, tiles = {"m1": m1, "n1": n1}, ceil_div(m, m1) * ceil_div(n, n1)
        yield from ({"kernel": kernel, **tile} for kernel in ("small", "common"))
        yield from ({"kernel": "padded", "pad_a": a, "pad_b": b, "pad_c": 0, **tile} for a, b in _PADDINGS.values())
        if n % d.constants.pad_c_alignment:
            yield from ({"kernel": "padded", "pad_c": ND, **tile}, {"kernel": "local_padding_c", **tile})
        if tiles % d.chip.cube_cores:
            deep = {"kernel": "split_k" if 2 * tiles <= d.chip.cube_cores else "stream_k", **tile}
            yield from ({**deep, "pad_a": a, "pad_b": b} for a, b in ((0, 0), *_PADDINGS.values()))
    for offset, direction in product((1, 2, 4, 8), (0, 1)):
        yield {"swizzle_offset": offset, "swizzle_direction": direction}
    yield {"k1": max(FRACTAL, round_down(d.k1 // 2, FRACTAL))}


def _sides(size: int, own: int) -> list[int]:
    return sorted({min(side, round_up(size, FRACTAL)) for side in (32, 64, 96, 128, 192, 256, 512, max(own, FRACTAL))})


def _is_worth_a_core(d: Decision, m1: int, n1: int) -> bool:
    """A tile far smaller than both L0C and a core's share of the product only multiplies the loads."""
    m, n = d.codes.m, d.codes.n
    widest = min(round_up(m, FRACTAL), 256) * min(round_up(n, FRACTAL), 256)
    share = min(m * n // d.chip.cube_cores, d.chip.l0c_bytes // l0c_need(1, 1), widest)
    return 5 * m1 * n1 >= 2 * share


def _sparse_block_estimate(d: Decision) -> Menu:
    """The height of a chunk is left alone, because causal masks depend on it."""
    yield from ((f"key tiles of {width}", {"key_tile": width}) for width in (256, 512, 1024, 2048))


_MENUS: dict[str, Callable[[Decision], Menu]] = {
    "mhc_post": _mhc_post,
    "dequant_bias": _dequant_bias,
    "matmul": _matmul,
    "sparse_block_estimate": _sparse_block_estimate,
}


def menu(rule: str, shape: Mapping[str, Any], chip: Chip, constants: Any = None) -> dict[str, Force]:
    """Some twenty plans at most. A few may not fit the chip."""
    return dict(_MENUS[choice("op", rule, _MENUS)](_decision(rule, shape, chip, constants)))


def plans(op: str, shape: Mapping[str, Any], chip: ChipSpec = None, constants: Any = None) -> list[Force]:
    """Every distinct plan that `tune` considers and the chip can run, with the rule's own first."""
    chip = chips.chip(chip)
    forces = list(menu(op, shape, chip, constants).values())
    if op == "matmul":
        forces += _every_matmul(_decision(op, shape, chip, constants))
    operator = ops.get(op)
    found = [plan_of(operator, shape, force, chip, constants) for force in forces]
    own = operator.case(shape, {}, chip, workable(heuristics.get(op), shape, chip, constants)).plan
    distinct = dict.fromkeys([tuple(own[name] for name in operator.plan_fields), *filter(None, found)])
    return [dict(zip(operator.plan_fields, plan, strict=True)) for plan in distinct]


def plan_of(op: Operator, shape: Mapping[str, Any], force: Force, chip: Chip, constants: Any) -> Plan | None:
    """What the operator would run, or None if that does not fit."""
    try:
        plan = op.case(shape, force, chip, constants).plan
    except DoesNotFit:
        return None
    return tuple(plan[name] for name in op.plan_fields)


def workable(rule: Rule, shape: Mapping[str, Any], chip: Chip, constants: Any) -> Any:
    """The constants as given, or derived for the chip where they would leave the shape no plan."""
    try:
        rule(**shape, chip=chip, constants=constants)
    except DoesNotFit:
        return rule.resolve(constants).for_chip(chip)
    return constants


def _decision(rule: str, shape: Mapping[str, Any], chip: Chip, constants: Any) -> Decision:
    decide = heuristics.get(rule)
    return decide(**shape, chip=chip, constants=decide.resolve(constants).for_chip(chip))
