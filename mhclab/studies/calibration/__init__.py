"""Fitting the timing model to measured rows."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from mhclab import arguments, chips, devices
from mhclab.chips import Chip
from mhclab.studies.calibration import fitting
from mhclab.studies.calibration.prior import prior
from mhclab.studies.calibration.probing import probe
from mhclab.studies.calibration.replay import Operators, Replay, replayed
from mhclab.studies.calibration.result import Calibration, errors, predicted
from mhclab.studies.calibration.rows import Sources, cited, gather
from mhclab.studies.profiled.tables import timed_rows

__all__ = ["Calibration", "calibrate", "compare", "errors", "probe"]

# Every row is simulated hundreds of times, so the few largest are only compared.
MOST_INSTRUCTIONS, MOST_BYTES = 500_000, 2**31
MOST_MATMUL_BYTES = 600 * 2**20


def calibrate(
    rows: Sources | None = None,
    chip: chips.ChipSpec = None,
    device: devices.DeviceSpec = None,
    *,
    operators: Sequence[Any] = (),
    afresh: bool = False,
    rounds: int = 3,
    progress: bool = True,
) -> Calibration:
    """The timing parameters that best explain some measurements, with their intervals.

    `rows` are sweep tables or profiler files. Without them, a short probe sweep is measured on `device`. `operators`
    are those of your own that the rows time, or checkouts that hold a profile's.
    What the rows cannot fix stays near the shipped timing; or with `afresh`,
    near plain assumptions, as it must to test on rows that the shipped timing was fitted to.
    """
    rounds = arguments.size("rounds", rounds, least=2, most=50)
    if rows is None:
        device = devices.get(device, chip)
        if not device.times_the_chip:
            raise ValueError(f"calibrate needs rows, or a device that is a card: `{device.name}` is no Ascend chip")
        rows, chip = probe(device, progress=False), device.chip
    usable, skipped, replay = _prepared(rows, chip, operators)
    first = replay.launches[0].chip
    assumed = prior(first, afresh)
    costs = pd.DataFrame(replay.simulate(assumed, usable.index.tolist()))
    most_bytes = costs.cube_flops.gt(0).map({True: MOST_MATMUL_BYTES, False: MOST_BYTES})
    simulated = usable.source == "simulated"
    usable["check_only"] |= simulated & (~simulated & ~usable.check_only).any()  # they must not draw a real chip's fit
    fitted = ~usable.check_only & (costs.instructions <= MOST_INSTRUCTIONS) & (costs.read_bytes <= most_bytes)
    if usable.check_only.all():
        raise ValueError("every row is check_only, so there is none to fit on")
    if not fitted.any():
        raise ValueError("every row is too large to fit on: add launches that read less than 600 MiB")

    start = np.log(list(prior(first, afresh=False).values.values()))
    with tqdm(total=(rounds + 1) * (len(start) + 6), desc="calibrating", disable=not progress, leave=False) as bar:
        solution = fitting.solve(fitting.Problem(usable[fitted], replay, assumed, bar.update), rounds, start)
    calibrated = _calibrated_chips(usable[fitted], replay)
    facts = {name: part.facts for name, part in calibrated.items() if part.name == name and name not in chips.names()}
    about: dict[str, Any] = {"chips": tuple(calibrated), "evidence": _evidence(usable[fitted]), "chip_facts": facts}
    timing = dataclasses.replace(assumed, estimates=solution.estimates, **about)
    table = predicted(usable, replay, timing).assign(fitted=fitted)
    return Calibration(timing, table, skipped, fitting.Problem(usable[fitted], replay, assumed), solution)


def compare(
    rows: Sources | None = None, device: devices.DeviceSpec = "sim", *, operators: Sequence[Any] = ()
) -> pd.DataFrame:
    """Measured rows beside a sim's times, without fitting anything. By default, the few published ones in data/.

    A row that cannot be replayed stays, with its reason in `status`.
    """
    sim = devices.get(device)
    if not isinstance(sim, devices.Sim):
        raise ValueError(f"device must be a sim, not {sim.name}")
    usable, skipped, replay = _prepared(cited() if rows is None else rows, sim.chip, operators)
    return pd.concat([predicted(usable, replay, sim.timing), skipped], ignore_index=True).assign(device=sim.name)


def _prepared(sources: Sources, chip: chips.ChipSpec, own: Any) -> tuple[pd.DataFrame, pd.DataFrame, Replay]:
    listed = [each if isinstance(each, list | tuple) else [each] for each in (sources, own)]
    sources, own = timed_rows(listed[0], listed[1], chips.chip(chip))
    operators = Operators(own)
    rows = gather(sources, operators)
    replay, statuses = replayed(rows, chips.chip(chip), operators)
    if not replay.launches:
        raise ValueError(f"none of the {len(rows)} rows can be replayed; the first: {statuses.iloc[0]}")
    rows = rows.assign(status=statuses)
    return rows[statuses == "ok"].reset_index(drop=True), rows[statuses != "ok"], replay


def _calibrated_chips(rows: pd.DataFrame, replay: Replay) -> dict[str, Chip]:
    """Those with real rows, the best covered first. Simulated rows calibrate no chip."""

    def name(chip: Chip, cores: float) -> str:
        return chip.name if pd.isna(cores) else f"a {chip.family} with {chip.cube_cores} cube cores"

    real = rows[rows.source != "simulated"].reindex(columns=["cube_cores"])
    parts = [replay.launches[index].chip for index in real.index]
    named = [(name(part, cores), part) for part, cores in zip(parts, real.cube_cores, strict=True)]
    return {label: dict(named)[label] for label, _ in Counter(label for label, _ in named).most_common()}


def _evidence(rows: pd.DataFrame) -> str:
    return f"{len(rows)} {' and '.join(rows.source.unique())} timings: {', '.join(rows.origin.unique())}"
