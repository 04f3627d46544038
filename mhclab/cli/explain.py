import json
from typing import Any

import click

from mhclab import ops
from mhclab.cli._settings import settings


def _finite(value: Any) -> Any:
    """JSON has no infinity and no NaN."""
    return json.loads(json.dumps(value), parse_constant=lambda _: None)


@click.command("explain")
@click.argument("name", metavar="RULE")
@click.argument("shape", metavar="[NAME=VALUE]...", nargs=-1)
@click.option("--chip", metavar="CHIP", help="A name, a .toml profile or a CANN .ini file.  [default: Ascend910B2]")
@click.option("--constants", "constants_file", metavar="FILE", help="A constants.toml, in place of upstream's values.")
@click.option("--set", "changes", metavar="NAME=VALUE", multiple=True, help="Change one constant.")
@click.option("--force", metavar="FIELD=VALUE", multiple=True, help="Fix one field, and let the others follow.")
@click.option("--full", is_flag=True, help="Also show the steps inside sub-models, and every field.")
@click.option("--source", is_flag=True, help="Show the rule's code, with the lines that ran marked.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    name: str,
    shape: tuple[str, ...],
    chip: str | None,
    constants_file: str | None,
    changes: tuple[str, ...],
    force: tuple[str, ...],
    full: bool,
    source: bool,
    as_json: bool,
) -> None:
    """Show what a rule decides for one shape, and why.

    RULE is mhc_post, dequant_bias, matmul, bandwidth or sparse_block_estimate, a part such as matmul.padding,
    or your own operator as FILE.py:NAME.

    \b
    mhclab explain matmul m=1024 n=576 k=6144 layout_b=col
    mhclab explain mhc_post batch=1 seq=4096 dim=7168 streams=4 --chip 910b4
    """
    rule = ops.rule_of(name, chip)
    arguments = settings(shape, rule.arguments)
    for option in arguments.keys() & {"chip", "constants", "force"}:
        raise ValueError(f"{option} is an option: write --{option} {arguments[option]}")
    constants = rule.resolve(constants_file).replace(**settings(changes, rule.constants.declared))
    decision = rule(**arguments, chip=chip, constants=constants, force=settings(force, rule.plan_fields))
    if as_json:
        click.echo(json.dumps(_finite(decision.to_dict()), indent=2))
        return
    click.echo(repr(decision.source()) if source else decision.explain(full))
    if (
        rule.fields
        and (rule.fields[0] in rule.labels or not rule.built_in)
        and not decision.forced
        and (flips := decision.flips())
    ):
        click.echo(f"  nearby: {'; '.join(map(str, flips))}")
    if full:
        click.echo(f"  fields: {', '.join(f'{field}={value}' for field, value in decision.fields.items())}")
