from pathlib import Path
from typing import Any

import click

from mhclab.cli import _operators as shared


@shared.operator_command("shapes", "device", "chip", "constants", "set", "cache", "store", "out")
@click.option("--candidates", metavar="FIELD=A,B", multiple=True, help="Values to try.  [default: the operator's]")
@click.option("--measurements", type=int, metavar="COUNT", default=8, help="The plans to time.  [default: 8]")
def command(
    name: str,
    words: tuple[str, ...],
    shapes: str | None,
    candidates: tuple[str, ...],
    constants_file: str | None,
    changes: tuple[str, ...],
    out: Path | None,
    **options: Any,
) -> None:
    """Find the fastest plan for each shape.

    NAME is an argument, or a field of the plan with the values to try. Commas list several values.

    \b
    mhclab tune matmul m=333 n=576 k=2048 layout_b=col
    mhclab tune mine.py:scale --shapes shapes.csv tile=1024,4096 cores=8,48 --out plans.csv
    """
    from mhclab import placement
    from mhclab.files.tables import write_table
    from mhclab.studies.tuning import tune
    from mhclab.studies.tuning.result import tuned_table

    shared.require_new_table(out)
    op, _ = placement.for_device(name, options["device"], options["chip"])
    listed, plans = shared.shapes_and_plans(op, words, shapes, candidates)
    options |= {"candidates": plans, "constants": shared.constants_of(op, constants_file, changes)}
    if len(listed) > 1:
        table = tune(op, listed, **options)
        columns = [*table.attrs["shape_columns"], "count", "plan", "time_us", "rule_time_us", "speedup", "status"]
        return shared.print_and_save(table, columns, out)
    tuned = tune(op, listed.astype(object).iloc[0], **options)
    click.echo(repr(tuned))
    if out:
        click.echo(f"Wrote {write_table(tuned_table(op, listed, [tuned]), out)}")
