import shutil
from pathlib import Path

import click

from mhclab import paths
from mhclab.files.folders import output_folder


@click.command("init")
@click.argument("folder", metavar="DIR", type=Path)
def command(folder: Path) -> None:
    """Copy the notebooks, experiments and example projects into DIR, to edit as your own. Nothing is overwritten."""
    with (
        output_folder(folder / "notebooks", replace=False) as notebooks,
        output_folder(folder / "experiments", replace=False) as experiments,
        output_folder(folder / "examples", replace=False) as examples,
    ):
        shutil.copytree(paths.EXAMPLES, examples, copy_function=shutil.copyfile, dirs_exist_ok=True)
        for file in [*paths.NOTEBOOKS.glob("*.ipynb"), *paths.NOTEBOOKS.glob("*.py")]:
            shutil.copyfile(file, notebooks / file.name)
        for file in paths.EXPERIMENTS.glob("*.yaml"):
            shutil.copyfile(file, experiments / file.name)
    click.echo(f"Open the tour:      jupyter lab {folder / 'notebooks' / '01_tour.ipynb'}")
    click.echo(f"Run an experiment:  mhclab run {folder / 'experiments' / 'read_once.yaml'}")
