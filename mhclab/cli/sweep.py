from pathlib import Path
from typing import Any

import click

from mhclab.cli import _operators as shared


@shared.operator_command("shapes", "device", "chip", "constants", "set", "cache", "store", "out")
@click.option("--force", "--variants", metavar="FIELD=A,B", multiple=True, help="Values to force on a field.")
@click.option("--draws", type=int, metavar="COUNT", help="On the sim, repeat under other plausible timing parameters.")
@click.option("--check", metavar="SIZE|yes|no", default="auto", help="Compare outputs with NumPy up to this size.")
@click.option("--time-limit", type=float, metavar="SECONDS", help="Begin no further shape after this time.")
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, whose workers do the measuring.")
def command(
    name: str,
    words: tuple[str, ...],
    shapes: str | None,
    force: tuple[str, ...],
    constants_file: str | None,
    changes: tuple[str, ...],
    check: str,
    out: Path | None,
    **options: Any,
) -> None:
    """Time an operator on each shape under each plan.

    NAME is an argument, or a field of the plan to force. Commas list several values, and every combination is timed.

    \b
    mhclab sweep mhc_post batch=1,16 seq=64,512 dim=4096 streams=4 strategy=per_stream,read_once
    mhclab sweep mine.py:scale --shapes shapes.csv tile=1024,4096 --out times.csv
    """
    from mhclab import placement, sweeps

    shared.require_new_table(out)
    op, _ = placement.for_device(name, options["device"], options["chip"])
    listed, variants = shared.shapes_and_plans(op, words, shapes, force)
    options["check"] = {"yes": True, "true": True, "no": False, "false": False}.get(check.lower(), check)
    table = sweeps.sweep(op, listed, variants, constants=shared.constants_of(op, constants_file, changes), **options)
    plan = [f"{field}_run" if f"{field}_run" in table else field for field in (*(variants or ()), *op.plan_fields)]
    given = [column for column in table.attrs["shape_columns"] if column in listed or column not in op.arguments]
    shared.print_and_save(table, [*given, *plan, "draw", "time_us", "checked", "status"], out)
