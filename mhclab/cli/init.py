import shutil
from pathlib import Path

import click

from mhclab import paths
from mhclab.files.folders import output_folder


@click.command("init")
@click.argument("folder", metavar="DIR", type=Path)
def command(folder: Path) -> None:
    """Copy the notebooks and experiments into DIR, to edit and run as your own. Nothing is overwritten."""
    with (
        output_folder(folder / "notebooks", replace=False) as notebooks,
        output_folder(folder / "experiments", replace=False) as experiments,
    ):
        for file in paths.NOTEBOOKS.glob("*.ipynb"):
            shutil.copyfile(file, notebooks / file.name)
        for file in paths.EXPERIMENTS.glob("*.yaml"):
            shutil.copyfile(file, experiments / file.name)
    click.echo(f"Open the tour:      jupyter lab {folder / 'notebooks' / '01_tour.ipynb'}")
    click.echo(f"Run an experiment:  mhclab run {folder / 'experiments' / 'read_once.yaml'}")
