from pathlib import Path
from typing import Any

import click

from mhclab.cli import _operators as shared


@shared.operator_command("chip", "constants", "set", "cache")
@click.option("--device", metavar="sim:CHIP", help="The sim to use.  [default: sim]")
@click.option("--force", metavar="FIELD=VALUE", multiple=True, help="Fix one field of the plan.")
@click.option("--out", type=Path, metavar="FILE", help="Write the timeline to a new .png, .svg, or .json for Perfetto.")
def command(
    name: str,
    words: tuple[str, ...],
    force: tuple[str, ...],
    constants_file: str | None,
    changes: tuple[str, ...],
    out: Path | None,
    **options: Any,
) -> None:
    """Simulate one shape, and say what limits it.

    NAME is an argument, or a field of the plan to force.

    \b
    mhclab profile matmul m=1000 n=1001 k=4000 --out timeline.png
    """
    from mhclab import placement, profiling

    if out and out.exists():
        raise FileExistsError(f"{out} exists already: name another file, or remove it")
    if out and out.suffix.lower() not in (".png", ".svg", ".json"):
        raise ValueError(f"--out must be a .png, .svg or .json file, not {out}")
    op, _ = placement.for_device(name, options["device"] or "sim", options["chip"])
    shape, plan = shared.shape_and_plan(op, words, force)
    profile = profiling.profile(
        op, shape, constants=shared.constants_of(op, constants_file, changes), **options, **plan
    )
    click.echo(profile.summary())
    click.echo(f"  Busy: {', '.join(f'{part} {share:.0%}' for part, share in profile.busy.items())}")
    if out:
        if out.suffix.lower() == ".json":
            profile.chrome_trace(out)
        else:
            profile.plot().figure.savefig(out, dpi=150)
        click.echo(f"Wrote {out}")
