"""The `mhclab` command. Each module here is one subcommand, and holds it as `command`."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from mhclab.errors import KernelError


class _Commands(click.Group):
    """Imports only the subcommand that was asked for, and reports users' mistakes without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in self.list_commands(ctx) else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, TypeError, OSError, KernelError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands)
@click.version_option(package_name="mhclab")
def main() -> None:
    """Explain, measure and re-fit the dispatch rules of AscendC kernels."""
