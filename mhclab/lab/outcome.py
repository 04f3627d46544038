"""What running an experiment left behind."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat

from mhclab.lab.experiment import Experiment
from mhclab.studies.finding import MIME, SUMMARY_FIELDS, Finding


@dataclass(frozen=True)
class Outcome:
    name: str
    cells: list[Any]  # of the executed notebook
    files: list[str]  # in the experiment's folder
    finding: Finding
    error: str | None

    @classmethod
    def read(cls, experiment: Experiment, folder: Path, error: str | None) -> "Outcome":
        executed = folder / experiment.notebook.name
        cells = nbformat.read(executed if executed.exists() else experiment.notebook, as_version=4).cells
        shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", ())]
        records = [data[MIME] for data in shown if MIME in data]
        if error:
            finding = Finding(f"Failed: {error}", device=experiment.parameters.get("device"))
        else:
            finding = Finding(**records[-1]) if records else Finding("The notebook ran, and displayed no finding.")
        files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*") if path.is_file())
        return cls(experiment.name, cells, files, finding, error)

    def summary(self) -> dict[str, Any]:
        """The entry in summary.json. It has no field for a caveat, which therefore ends the verdict."""
        record = self.finding.record()
        if self.finding.caveat not in self.finding.verdict:
            record["verdict"] += f" Caveat: {self.finding.caveat.rstrip('.')}."
        return {name: record[name] for name in SUMMARY_FIELDS}
