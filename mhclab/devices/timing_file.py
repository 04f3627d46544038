"""Timing parameters as a TOML file."""

from pathlib import Path

from mhclab.devices.timing import Estimate, Timing
from mhclab.files.documents import AnyPath, Document, read_toml, write_toml


class _Estimate(Document):
    value: float
    low: float | None = None
    high: float | None = None
    identified: bool = False


class _File(Document):
    chips: tuple[str, ...] = ()
    evidence: str = ""
    parameters: dict[str, _Estimate]


def read(path: AnyPath) -> Timing:
    content = read_toml(path, _File)
    estimates = {
        name: Estimate(
            e.value, e.value if e.low is None else e.low, e.value if e.high is None else e.high, e.identified
        )
        for name, e in content.parameters.items()
    }
    try:
        return Timing(estimates, content.chips, content.evidence)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def write(timing: Timing, path: AnyPath) -> Path:
    parameters = {name: estimate._asdict() for name, estimate in timing.estimates.items()}
    return write_toml(path, {"chips": timing.chips, "evidence": timing.evidence, "parameters": parameters})
