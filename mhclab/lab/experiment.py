"""Experiment files: which notebook to run, and with what parameters."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import nbformat
from pydantic import BaseModel, ConfigDict, model_validator

from mhclab import paths
from mhclab.arguments import refuse_unknown, suggestion
from mhclab.files.documents import read_yaml
from mhclab.lab.parameters import EXPERIMENT_KEYS, checked, declared


class _File(BaseModel):
    model_config = ConfigDict(extra="allow")  # the other keys are parameters

    notebook: str
    full: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _own_keys(cls, content: dict[Any, Any]) -> dict[str, Any]:
        content = _respelt(content, EXPERIMENT_KEYS)
        for key in () if "notebook" in content else content:
            if get_close_matches(key, ["notebook"]):
                raise ValueError(f"unknown name {key!r}: did you mean 'notebook'?")
        return content


@dataclass(frozen=True)
class Experiment:
    name: str  # of its folder in the output, and of its entry in summary.json
    notebook: Path
    parameters: dict[str, Any]


def built_in() -> dict[str, Path]:
    """The experiments that ship with mhclab, in the order of their notebooks."""
    files = sorted(paths.EXPERIMENTS.glob("*.yaml"), key=lambda path: read_yaml(path, _File).notebook)
    return {path.stem: path for path in files}


def find(spec: str | Path) -> Path:
    """An experiment's file, from its path or the name of a built-in one."""
    path = Path(spec).expanduser()
    if path.is_file():
        return path
    known = built_in()
    if str(spec) in known:
        return known[str(spec)]
    raise FileNotFoundError(f"there is no experiment file {spec}, nor a built-in one: {suggestion(path.stem, known)}")


def load(path: Path, full: bool = False, overrides: Mapping[str, Any] | None = None) -> Experiment:
    """Read an experiment and check its parameters against its notebook, without starting a kernel."""
    if path.suffix.lower() == ".ipynb":
        raise ValueError(f"{path} is a notebook: give an experiment file that holds the line 'notebook: {path.name}'")
    file = read_yaml(path, _File)
    notebook = _notebook_path(file.notebook, path)
    kinds = _parameter_kinds(notebook)
    owner = f"{path}: {notebook.name}"
    usual = _respelt(file.model_extra or {}, kinds, f"{path}: ")
    refuse_unknown(f"{owner} has no parameter", usual, [*kinds, *EXPERIMENT_KEYS])
    usual, finer = (checked(given, kinds, owner) for given in (usual, _respelt(file.full or {}, kinds, f"{path}: ")))
    parameters = {name: _beside(path, value) for name, value in (usual | (finer if full else {})).items()}
    if overrides:
        if str(overrides.get("device")).startswith("sim:") and "chip" in parameters:
            parameters["chip"] = None  # the device names its own
        parameters |= checked(overrides, kinds, notebook.name)
    return Experiment(path.stem, notebook, parameters)


def _respelt(given: Mapping[Any, Any], names: Collection[str], where: str = "") -> dict[str, Any]:
    """Keys that differ from a name only in case take its spelling."""
    spellings = {name.lower(): name for name in names} | {name: name for name in names}
    values: dict[str, Any] = {}
    for key, value in given.items():
        name = spellings.get(key) or spellings.get(str(key).lower(), str(key))
        if name in values:
            raise ValueError(f"{where}{name} is given twice")
        values[name] = value
    return values


def _notebook_path(name: str, experiment: Path) -> Path:
    """Beside the experiment, in the notebooks folder next to its own, in the working folder, or built in."""
    file = Path(name if name.endswith(".ipynb") else f"{name}.ipynb").expanduser()
    here = experiment.resolve().parent
    folders = [here, here.parent / "notebooks", here.parent, Path.cwd(), paths.NOTEBOOKS]
    for folder in folders:
        if (folder / file).is_file():
            return (folder / file).resolve()
    near = sorted({path.name for folder in folders for path in folder.glob("*.ipynb")})
    raise FileNotFoundError(f"{experiment}: there is no notebook {name}: {suggestion(file.name, near)}")


def _parameter_kinds(notebook: Path) -> dict[str, Any]:
    try:
        cells = nbformat.read(notebook, as_version=4).cells
        sources = [cell.source for cell in cells if "parameters" in cell.metadata.get("tags", ())]
        return declared(sources[0]) if sources else {}
    except (ValueError, AttributeError, SyntaxError, nbformat.ValidationError) as error:
        raise ValueError(f"cannot read the parameters of {notebook}: {error}") from None


def _beside(experiment: Path, value: Any) -> Any:
    """A file name, alone or after "sim:", means the file beside the experiment if there is one."""
    if isinstance(value, str) and (match := re.fullmatch(r"(sim:)?([^\0\n]{1,250}\.\w{1,8})", value)):
        file = experiment.resolve().parent / match[2]
        if file.is_file():
            return f"{match[1] or ''}{file}"
    return value
