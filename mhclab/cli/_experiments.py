"""What `mhclab run` and `mhclab reproduce` share."""

import textwrap
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import click


def options(command: Callable[..., None]) -> Callable[..., None]:
    devices = "cpu, npu:0, sim, or sim: with a chip's name or file.  [default: npu:0 if there is one, else sim]"
    for option in (
        click.option("--full", is_flag=True, help="Use the finer grids, which take many times as long."),
        click.option("--chip", metavar="CHIP", help="The chip to plan for: a name, a .toml profile or a CANN .ini."),
        click.option("--device", metavar="DEVICE", help=devices),
    ):
        command = option(command)
    return command


def run_and_tell(files: Iterable[Path], out: Path, full: bool, overrides: Mapping[str, Any]) -> None:
    from mhclab.lab.experiment import load

    given = {name: value for name, value in overrides.items() if value is not None}
    experiments = [load(file, full, given) for file in files]

    from mhclab.lab.runner import run

    outcomes = run(experiments, out)
    for outcome in outcomes:
        if not outcome.error:
            click.echo(f"\n{outcome.name} ({outcome.finding.evidence or 'no evidence stated'})")
            click.echo(textwrap.indent(textwrap.fill(outcome.summary()["verdict"], 100), "  "))
    click.echo(f"\nReport: {out / 'index.html'}")
    if failures := [f"{one.name} failed: {one.error}. See {out / one.name}" for one in outcomes if one.error]:
        raise click.ClickException("\n".join(failures))
