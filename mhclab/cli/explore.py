import itertools
import os
import sys
from pathlib import Path

import click

from mhclab.cli import _operators as shared


@shared.operator_command("chip", "constants", "set")
@click.option("--out", type=Path, metavar="FILE", help="Only write the notebook, to this new .ipynb file.")
def command(
    name: str,
    words: tuple[str, ...],
    chip: str | None,
    constants_file: str | None,
    changes: tuple[str, ...],
    out: Path | None,
) -> None:
    """Write a notebook that holds an operator's explorer, and open it in JupyterLab on 127.0.0.1.

    The words set where the controls start.

    \b
    mhclab explore matmul m=1024 n=576 k=6144
    """
    import nbformat

    from mhclab import chips, ops

    op = ops.get(name, chip)
    shape, plan = shared.shape_and_plan(op, words, ())
    constants = shared.constants_of(op, constants_file, changes)
    chips.chip(chip)
    options = {"chip": chip and _absolute(chip), "constants": constants and constants.changes, "force": plan}
    keywords = [f"{key}={value!r}" for key, value in (shape | {k: v for k, v in options.items() if v}).items()]
    source = f"import mhclab\n\nmhclab.explore({', '.join([repr(_absolute(name)), *keywords])})"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)], metadata={"kernelspec": kernel})

    names = (Path(f"explore_{op.name}{f'_{number}' * (number > 1)}.ipynb") for number in itertools.count(1))
    path = out or next(free for free in names if not free.exists())
    if path.exists():
        raise FileExistsError(f"{path} exists already: name another file, or remove it")
    nbformat.write(notebook, path)
    click.echo(f"Wrote {path}. Run its cell with Shift+Enter.")
    if not out:
        os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", "--ip=127.0.0.1", "--allow-root", str(path)])


def _absolute(name: str) -> str:
    """A file, folder or FILE.py:NAME as a notebook in any folder can find it. Other names stay as they are."""
    from mhclab import ops

    is_path = name not in ops.names() and (".py" in name or ops.project_address(name)[0].exists())
    return str(Path(name).expanduser().absolute()) if is_path else name
