"""A set of timing parameters, with their intervals and the chips that they were calibrated on."""

import dataclasses
import math
import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mhclab import _native, arguments
from mhclab.chips import Chip
from mhclab.chips.architectures import ASCEND_950
from mhclab.devices.timing_950 import PARAMETERS_950, THIN_EVIDENCE, instruction_tables
from mhclab.devices.timing_parameters import ADDED_IN_VERSION_2, OPTIONAL, PARAMETERS
from mhclab.formatting import html_card, html_table
from mhclab.paths import DATA

if TYPE_CHECKING:
    import pandas as pd

ALL_PARAMETERS = PARAMETERS | PARAMETERS_950 | OPTIONAL
RATED_SLICE_BYTES = 180  # a cycle: a 910B2's rated 7780 GB/s of L2, over 24 slices at 1800 MHz


class Estimate(NamedTuple):
    value: float
    low: float  # the 95 % interval
    high: float
    identified: bool = False  # by the data; otherwise the interval is mostly what was assumed beforehand


def ceiling(name: str) -> float:
    return 1.0 if ALL_PARAMETERS[name][0] == "fraction" else 1e9


@dataclass(frozen=True, repr=False)
class Timing:
    estimates: Mapping[str, Estimate]
    chips: tuple[str, ...] = ()  # those that it was calibrated on
    evidence: str = ""  # what it was calibrated on
    # `hbm_gbps` holds for a chip of this rated speed, and others scale by theirs. With 0, no rated speed is used.
    rated_hbm_gbps: int = 0
    chip_facts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # of those `chips` that are not built in

    def __post_init__(self) -> None:
        arguments.refuse_unknown("the timing model has no parameter", self.estimates, ALL_PARAMETERS)
        if missing := [name for name in self.parameters if name not in self.estimates]:
            raise ValueError(f"timing parameters are missing: {', '.join(missing)}")
        arguments.size("rated_hbm_gbps", self.rated_hbm_gbps, least=0)
        for name, (value, low, high, _) in self.estimates.items():
            if not 1e-6 <= low <= value <= high <= ceiling(name):
                raise ValueError(f"{name} needs 1e-06 ≤ low ≤ value ≤ high ≤ {ceiling(name):g}: {low}, {value}, {high}")

    @cached_property
    def parameters(self) -> dict[str, tuple[str, str]]:
        """The unit and meaning of each. A timing has all of those that only the 950 has, or none."""
        of_950 = {} if self.estimates.keys().isdisjoint(PARAMETERS_950) else PARAMETERS_950
        return PARAMETERS | of_950 | {name: about for name, about in OPTIONAL.items() if name in self.estimates}

    def for_chip(self, chip: Chip) -> "Timing":
        """With the shipped values of the 950's own parameters, if the chip needs those and this timing lacks them."""
        if chip.architecture != ASCEND_950 or PARAMETERS_950.keys() <= self.parameters.keys():
            return self
        added = {name: shipped("950").estimates[name]._replace(identified=False) for name in PARAMETERS_950}
        return dataclasses.replace(self, estimates={**self.estimates, **added})

    @cached_property
    def values(self) -> dict[str, float]:
        return {name: float(self.estimates[name].value) for name in self.parameters}

    def values_on(self, chip: Chip) -> dict[str, float]:
        """The values, with those of HBM and L2 scaled to the chip's rated speeds, where it states them."""
        values = dict(self.for_chip(chip).values)
        values.setdefault("l2_conflict_cycles", values["l2_same_line_cycles"] / chip.cube_cores)
        if self.rated_hbm_gbps and chip.hbm_gbps:
            values["hbm_gbps"] *= chip.hbm_gbps / self.rated_hbm_gbps
            values["hbm_turn_ns"] /= chip.hbm_gbps / self.rated_hbm_gbps
        if self.rated_hbm_gbps and chip.l2_gbps:  # the model takes L2 to have a slice for each cube core
            slices_to_a_core = 1000 * chip.l2_gbps / (RATED_SLICE_BYTES * chip.cycles_per_us * chip.cube_cores)
            values["l2_bytes_per_cycle"] *= slices_to_a_core
            for name in ("l2_request_cycles", "l2_same_line_cycles", "l2_conflict_cycles"):
                values[name] /= slices_to_a_core
        return values

    @cached_property
    def native(self) -> Callable[[Chip, bool], Any]:
        """Gives the parameters as the runtime takes them: for a chip, and a kernel that is built with fusion or not."""

        def on(chip: Chip, vf_fusion: bool) -> Any:
            tables_950 = instruction_tables() | {"vf_fusion": vf_fusion} if chip.architecture == ASCEND_950 else {}
            return _native.Parameters(self.values_on(chip), _vector_costs(), tables_950)

        return lru_cache(maxsize=16)(on)

    @property
    def unidentified(self) -> list[str]:
        """The parameters that the data could not fix."""
        return [name for name in self.parameters if not self.estimates[name].identified]

    def caveat(self, chip: Chip) -> str:
        is_thin = chip.architecture == ASCEND_950 and self.evidence == shipped("950").evidence
        return "; ".join(filter(None, (self._unless_calibrated_on(chip), THIN_EVIDENCE * is_thin)))

    def _unless_calibrated_on(self, chip: Chip) -> str:
        if chip.name in self.chips:
            then = self.chip_facts.get(chip.name, {})
            changed = [fact for fact, value in chip.facts.items() if then.get(fact, value) != value]
            return f"{chip.name} was calibrated with another {', '.join(changed)}" if changed else ""
        borrowed = f": the timing is that of {self.chips[0]}" if self.chips else ""
        return f"{chip.name} was never calibrated{borrowed}"

    def replace(self, **values: float) -> "Timing":
        """With some values changed. An interval widens where it must, to hold its new value."""
        arguments.refuse_unknown("the timing model has no parameter", values, self.parameters)
        changed = {
            name: old._replace(value=value, low=min(old.low, value), high=max(old.high, value))
            for name, value in values.items()
            for old in [self.estimates[name]]
        }
        return dataclasses.replace(self, estimates={**self.estimates, **changed})

    def perturbed(self, fraction: float, seed: int = 0) -> "Timing":
        """Every value off by up to this fraction, either way: a chip that the model has not seen."""
        if not 0 <= fraction < 1:
            raise ValueError(f"fraction must be from 0 to 1, not {fraction!r}")
        factors = np.random.default_rng(seed).uniform(1 - fraction, 1 + fraction, len(self.parameters)).tolist()
        pairs = zip(self.values.items(), factors, strict=True)
        return self.replace(**{name: min(value * factor, ceiling(name)) for (name, value), factor in pairs})

    def doubted(self) -> dict[str, "Timing"]:
        """Timings that the evidence does not rule out, each under a phrase. A real gain holds with all of them."""
        slow, fast = {}, {}
        for name in self.unidentified:
            _, low, high, _ = self.estimates[name]
            is_cost = self.parameters[name][0] in ("ns", "cycles", "bytes", "factor")
            slow[name], fast[name] = (high, low) if is_cost else (low, high)
        scalar = ("issue_cycles", "queue_cycles", "scalar_integer_cycles", "scalar_divide_cycles")
        doubts = {
            "no cost for HBM pages": self.replace(hbm_page_ns=1e-6),
            "scalar work at twice the cost": self.replace(**{name: 2 * self.values[name] for name in scalar}),
            "the poorly fixed parameters at their slowest": self.replace(**slow),
            "the poorly fixed parameters at their fastest": self.replace(**fast),
        }
        if PARAMETERS_950.keys() <= self.parameters.keys():  # so few kernels fix these that their intervals say little
            waits = ("function_start_cycles", "register_latency_factor", "memory_barrier_cycles", "loop_start_cycles")
            for phrase, factor in (("half as long again", 1.5), ("a third shorter", 1 / 1.5)):
                changed = self.replace(**{name: factor * self.values[name] for name in waits})
                doubts[f"the waits in vector functions {phrase}"] = changed
        return doubts

    def draws(self, count: int, seed: int = 0) -> list["Timing"]:
        """Plausible sets: each parameter by itself, log-normal over its 95 % interval, and kept inside it."""
        scores = np.random.default_rng(seed).normal(size=(arguments.size("count", count, 0, 10_000), len(self.values)))

        def drawn(name: str, score: float) -> float:
            value, low, high, _ = self.estimates[name]
            return min(max(value * math.pow((high if score > 0 else low) / value, abs(score) / 1.96), low), high)

        return [self.replace(**{n: drawn(n, s) for n, s in zip(self.values, row, strict=True)}) for row in scores]

    def save(self, path: str | os.PathLike[str]) -> Path:
        from mhclab.devices.timing_file import write

        about = {name: getattr(self, name) for name in ("chips", "evidence", "rated_hbm_gbps", "chip_facts")}
        return write(path, about | {"parameters": {name: each._asdict() for name, each in self.estimates.items()}})

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        rows = [(name, *self.estimates[name], *about) for name, about in self.parameters.items()]
        return pd.DataFrame(rows, columns=["name", *Estimate._fields, "unit", "meaning"]).set_index("name")

    def __hash__(self) -> int:
        return hash(tuple(self.values.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Timing, (dict(self.estimates), self.chips, self.evidence, self.rated_hbm_gbps, dict(self.chip_facts))

    def __repr__(self) -> str:
        count = len(self.parameters)
        fixed = count - len(self.unidentified)
        return f"<timing of {', '.join(self.chips) or 'no chip'}: {fixed} of {count} parameters identified>"

    def _repr_html_(self) -> str:
        rows = [
            (name, f"{e.value:.4g}", f"{e.low:.3g} to {e.high:.3g}", unit, "yes" if e.identified else "no", meaning)
            for name, (unit, meaning) in self.parameters.items()
            for e in [self.estimates[name]]
        ]
        table = html_table(rows, ("parameter", "value", "95 % interval", "unit", "fixed by the data", "meaning"))
        return html_card(f"Timing of {', '.join(self.chips) or 'no chip'}", table, aside=self.evidence)


TimingSpec = Timing | str | os.PathLike[str] | None


def _from_content(content: Mapping[str, Any]) -> Timing:
    """The timing in a file's keys. What an older file lacks is taken from the shipped timing."""
    estimates = {
        name: Estimate(**{"low": entry["value"], "high": entry["value"]} | entry)
        for name, entry in content["parameters"].items()
    }
    later = (
        "cold_launch_ns",
        *(() if "rated_hbm_gbps" in content else ADDED_IN_VERSION_2),
    )  # version 1 has no such key
    family = "950" if any("950" in chip for chip in content["chips"]) else "A2"
    for name in later:
        if name not in estimates:
            estimates[name] = (
                shipped(family if name == "cold_launch_ns" else "A2").estimates[name]._replace(identified=False)
            )
    rated, facts = content.get("rated_hbm_gbps", 0), content.get("chip_facts", {})
    return Timing(estimates, tuple(content["chips"]), content["evidence"], rated, facts)


def _shipped_file(name: str) -> dict[str, Any]:
    return tomllib.loads((DATA / "timing" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def _vector_costs() -> dict[str, Any]:
    return _shipped_file("vector_instructions")


@cache
def shipped(family: str) -> Timing:
    """The timing that mhclab has for that family of chips, or else that of A2."""
    return _from_content(_shipped_file(family if family in ("A2", "950") else "A2"))


def timing_for(chip: Chip, spec: TimingSpec = None) -> Timing:
    """From a file; or else the shipped set of the chip's family."""
    if isinstance(spec, Timing):
        return spec.for_chip(chip)
    if spec is None:
        return shipped(chip.family).for_chip(chip)
    from mhclab.devices.timing_file import read

    content = read(spec)
    try:
        return _from_content(content).for_chip(chip)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{spec}: {error}") from None
