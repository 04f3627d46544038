"""`mhclab.sweep`: its arguments, checked, and handed to the parts that do the work."""

import inspect
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, cast

import pandas as pd

from mhclab import devices, ops, placement
from mhclab.arguments import choice, size
from mhclab.chips import ChipSpec
from mhclab.devices import DeviceSpec
from mhclab.devices.device import CACHES, Cache
from mhclab.files.temporary import remove_abandoned_folders
from mhclab.operators.operator import Operator
from mhclab.rules import ConstantsSpec
from mhclab.sweeps.adaptive import run_adaptively
from mhclab.sweeps.checks import Check, check_limit
from mhclab.sweeps.inputs import Shapes, Variants, shape_arguments, shape_table, variant_lists
from mhclab.sweeps.points import OK, Setup
from mhclab.sweeps.progress import Estimate, announce
from mhclab.sweeps.recording import Recorder
from mhclab.sweeps.results import Row, result_table
from mhclab.sweeps.sampling import Sampling
from mhclab.sweeps.session import Session
from mhclab.sweeps.workers import LocalWorkers, Workers


class _Request(NamedTuple):
    """The arguments of `sweep` that a session needs, not yet checked."""

    op: str | Operator
    shapes: Shapes
    variants: Variants
    device: DeviceSpec | Sequence[DeviceSpec]
    cache: str
    store: str | os.PathLike[str] | None
    chip: ChipSpec
    constants: ConstantsSpec
    check: Check
    precision: float
    max_samples: int
    time_limit: float | None
    timeout: float | None
    isolate: bool | None
    scheduler: object
    seed: int


def sweep(
    op: str | Operator,
    shapes: Shapes,
    variants: Variants = None,
    device: DeviceSpec | Sequence[DeviceSpec] = None,
    cache: str = "cold",
    store: str | os.PathLike[str] | None = None,
    chip: ChipSpec = None,
    constants: ConstantsSpec = None,
    progress: bool = True,
    *,
    check: Check = "auto",
    precision: float = 0.02,
    max_samples: int = 30,
    adaptive: str | None = None,
    draws: int | None = None,
    time_limit: float | None = None,
    timeout: float | None = 60,
    isolate: bool | None = None,
    scheduler: Any = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Time an operator on each shape under each variant, and return a row for each.

    A variant that does not fit, or that fails, stays in the table with the reason in `status`.

    Args:
        shapes: a DataFrame, a list of dicts, a dict of columns or a file, with the rule's arguments as columns.
        variants: fields of the plan to force. A dict of lists gives their product; a list of dicts gives those plans,
            each labelled by its "variant"; a function of the shape may return either. None runs the rule's own choice.
        device: "cpu", "sim:CHIP", "npu:0", a list of cards, or "npu" for all. The default is npu:0, else the sim.
        cache: "cold" or "warm".
        store: an SQLite file. Each sample is committed to it, and what it already holds is not measured again.
        check: the size of inputs and outputs up to which results are compared with NumPy, True or False.
            "auto" is 16 MiB, and less in a large simulated sweep; the size is stated before the sweep starts.
        precision: repeat until the median's standard error is this fraction of it, or there are `max_samples`.
        adaptive: a column of `shapes`. Along it, only shapes near a change of the fastest variant are measured.
        draws: on the sim, repeat the sweep under this many sets of plausible timing parameters. The column `draw`
            numbers them, and is 0 for the device as it is. `fit.threshold` turns them into an interval.
        time_limit: seconds after which no further shape is begun.
        timeout: seconds after which an isolated kernel counts as hung.
        isolate: run kernels in a child process. By default cards and users' kernels are.
        scheduler: the address of a Dask scheduler, or a Client, whose workers do the measuring.
        seed: for the inputs of the checks, and for the draws.
    """
    remove_abandoned_folders()
    subject = (op, shapes, variants, device, cache, store, chip, constants)
    request = _Request(*subject, check, precision, max_samples, time_limit, timeout, isolate, scheduler, seed)
    draws = None if draws is None else size("draws", draws, least=0, most=10_000)
    started = time.monotonic()
    with _session(request) as (session, table):
        rows = _run(session, table, adaptive, progress, draws)
    varied = list(variants) if isinstance(variants, Mapping) and "variant" not in variants else []
    if any(len(row.variant.forced) < len(varied) for row in rows):
        varied = []  # a field that is left to the rule tells no variant apart
    numbers = [0] * len(rows)
    if draws and session.setup.target.source == "simulated":
        for number, drawn in enumerate(_drawn_rows(request, session, table, adaptive, draws, started), 1):
            rows, numbers = rows + drawn, numbers + [number] * len(drawn)
    result = result_table(session.setup, table, rows, varied)
    result.attrs["checked_up_to_bytes"] = session.checked_up_to_bytes
    return result if draws is None else result.assign(draw=numbers)


def _run(session: Session, table: pd.DataFrame, adaptive: str | None, shown: bool, draws: int | None) -> list[Row]:
    if adaptive is None:
        expected = session.prepare(range(len(table)))
        if shown:
            announce(_with_draws(expected, draws))
        session.run(shown)
    else:
        run_adaptively(session, table, adaptive, shown)
    return [row for _, of_shape in sorted(session.rows.items()) for row in of_shape]


def _drawn_rows(
    request: _Request, first: Session, table: pd.DataFrame, adaptive: str | None, draws: int, started: float
) -> Iterator[list[Row]]:
    """The rows of each draw. Timing parameters cannot change an output, so the first sweep's checks hold for all."""
    spec = request.device[0] if isinstance(request.device, list | tuple) else request.device
    sim = cast(devices.Sim, devices.get(cast(DeviceSpec, spec) or "sim", first.setup.target.chip))
    checked = {(row.position, row.variant.label): row.point for rows in first.rows.values() for row in rows}
    request = request._replace(op=first.setup.op, shapes=table, constants=first.setup.constants, check=False)
    for timing in sim.timing.draws(draws, request.seed):
        left = None if request.time_limit is None else max(0.0, request.time_limit + started - time.monotonic())
        with _session(request._replace(device=sim.with_timing(timing), time_limit=left), first) as (session, _):
            rows = _run(session, table, adaptive, False, None)
        for row in rows:
            if (original := checked.get((row.position, row.variant.label))) and original.status != OK:
                row.point.status = original.status
        yield rows


def _with_draws(expected: Estimate, draws: int | None) -> Estimate:
    sweeps = 1 + (draws or 0) * (expected.source == "simulated")
    return replace(expected, points=expected.points * sweeps, seconds=expected.seconds * sweeps)


def estimate(*arguments: Any, **options: Any) -> Estimate:
    """The size of the sweep with these arguments, and roughly how long it would take. Nothing is measured.

    An adaptive sweep takes less: this counts its whole grid.
    """
    call = inspect.signature(sweep).bind(*arguments, **options)
    call.apply_defaults()
    request = _Request(**{name: call.arguments[name] for name in _Request._fields})
    is_new = request.store is None or not Path(request.store).expanduser().exists()
    with _session(request._replace(store=None) if is_new else request) as (session, table):
        return _with_draws(session.prepare(range(len(table))), call.arguments["draws"])


@contextmanager
def _session(given: _Request, like: Session | None = None) -> Iterator[tuple[Session, pd.DataFrame]]:
    """Open a session. All arguments are checked before a file or a connection is opened.

    `like` is a session whose shapes and variants this one repeats.
    """
    # A cluster's cards are not this machine's, so until it answers only `chip` can name theirs.
    is_remote = given.scheduler is not None and (given.device is None or "npu" in str(given.device))
    op, chip = (
        (ops.get(given.op, given.chip), given.chip)
        if is_remote
        else placement.for_device(given.op, given.device, given.chip)
    )
    table = cast(pd.DataFrame, given.shapes) if like else shape_table(given.shapes, op)
    shapes = like.shapes if like else shape_arguments(table, op)
    variants = like.variants if like else variant_lists(given.variants, shapes, op)
    cache = cast(Cache, choice("cache", given.cache, CACHES))
    limit, seed = check_limit(given.check), size("seed", given.seed, least=0)
    precision, max_samples = _amount("precision", given.precision), size("max_samples", given.max_samples)
    timeout = None if given.timeout is None else _amount("timeout", given.timeout)
    time_limit = None if given.time_limit is None else _amount("time_limit", given.time_limit)
    # A file is read once, and here, not on a worker.
    constants = None if given.constants is None else op.rule.resolve(given.constants)
    with ExitStack() as stack:
        workers: Workers
        if given.scheduler is None:
            workers = LocalWorkers(given.device, chip, given.isolate)
        else:
            from mhclab.sweeps.cluster import Cluster

            workers = Cluster(given.scheduler, given.device, chip, given.isolate)
        stack.enter_context(closing(workers))
        sampling = Sampling(precision, max_samples, workers.target.exact)
        setup = Setup(op.for_chip(workers.target.chip), workers.target, cache, constants, sampling, timeout, seed)
        recorder = None if given.store is None else stack.enter_context(closing(Recorder(given.store, setup)))
        yield Session(setup, shapes, variants, workers, recorder, limit, time_limit), table


def _amount(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not float(value) >= 0:
        raise ValueError(f"{name} must be at least 0, not {value}")
    return float(value)
