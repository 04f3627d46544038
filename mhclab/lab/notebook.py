"""What a notebook calls while it runs."""

import os
from pathlib import Path
from typing import Any

FOLDER_VARIABLE = "MHCLAB_EXPERIMENT_FOLDER"  # set by `mhclab run` and `mhclab reproduce`
_INJECTED = "# Parameters\n"  # how papermill begins the cell that it adds


def start() -> None:
    """Check the parameters that papermill passed, convert them to their declared types, and set the plot style.

    papermill alone only warns of an unknown name, so a misspelt parameter would silently run the default.
    """
    from IPython import get_ipython

    from mhclab.views import style

    if shell := get_ipython():
        _check_injected(shell.history_manager.input_hist_parsed, shell.user_ns)
        if hasattr(shell, "kernel"):
            from matplotlib_inline.backend_inline import set_matplotlib_formats

            shell.enable_matplotlib("inline")
            set_matplotlib_formats("retina", bbox_inches=None)
    style.use()


def _check_injected(cells: list[str], namespace: dict[str, Any]) -> None:
    from mhclab.lab.parameters import EXPERIMENT_KEYS, assigned, checked, declared

    injected = [index for index, cell in enumerate(cells) if cell.startswith(_INJECTED)]
    if not injected:
        return
    last = injected[-1]
    above = next((cell for cell in reversed(cells[:last]) if cell and cell != cells[last]), None)
    if above is not None:
        kinds = declared(above)
        given = {
            name: namespace[name] for name in assigned(cells[last]) if name in kinds or name not in EXPERIMENT_KEYS
        }
        namespace.update(checked(given, kinds))


def output_path(name: str) -> Path | None:
    """Where a file that belongs to this run's results goes, or None if nobody is collecting them."""
    folder = os.environ.get(FOLDER_VARIABLE)
    return Path(folder) / name if folder else None


def keep(**results: Any) -> None:
    """Save tables as NAME.csv, and figures as NAME.png, beside the executed notebook. An interactive run saves none."""
    from mhclab.files.tables import write_table

    for name, result in results.items():
        is_figure = hasattr(type(result), "savefig")
        if path := output_path(f"{name}.{'png' if is_figure else 'csv'}"):
            if is_figure:
                result.savefig(path, dpi=100)
            else:
                write_table(result, path)
