"""mhclab doctor"""

import textwrap
from collections import Counter
from collections.abc import Iterable

import click

from mhclab import devices
from mhclab.devices import npu
from mhclab.studies import doctor


def _print(lines: Iterable[doctor.Line]) -> Counter[str]:
    counts = Counter[str]()
    for line in lines:
        counts[line.status] += 1
        click.echo(f"{line.status:<8} " + textwrap.indent(f"{line.subject}: {line.detail}", " " * 9).lstrip())
    return counts


@click.command()
@click.option("--device", help="Check the kernels here. The default is npu:0, if there is a card.")
def command(device: str | None) -> None:
    """Say what is installed and what is missing. On a card, check every kernel against NumPy."""
    chosen = devices.get(device or "npu:0") if device or npu.cards() else None
    _print(doctor.survey())
    if chosen is None:
        click.echo("\nThere is no card to check. The cpu and sim devices need none: try --device cpu.")
        return
    click.echo()
    counts = _print(doctor.examine(chosen))
    click.echo(f"\n{chosen.name}: {counts['ok']} ok, {counts['FAILED']} failed, {counts['skipped']} skipped.")
    if isinstance(chosen, npu.Npu):
        click.echo("mhclab's authors have no card. Please send them this output, whatever it says.")
    if counts["FAILED"]:
        raise SystemExit(1)
