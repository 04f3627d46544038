"""The conclusion of an experiment."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mhclab.devices import times_the_chip
from mhclab.formatting import (
    caveats,
    distinct,
    format_percent,
    format_quantity,
    html_card,
    html_table,
    html_warning,
    tag,
)

MIME = "application/vnd.mhclab.finding+json"
SUMMARY_FIELDS = ("upstream", "found", "low", "high", "lost_fraction", "verdict", "device", "source")

_LONGEST_LIST = 3  # a longer one, such as a polynomial, says nothing to a reader and is left to summary.json

Value = float | Sequence[float] | None


@dataclass(frozen=True)
class Finding:
    """Upstream's choice, the boundary found and the time lost between them, kept apart.

    The last finding that a notebook displays is its entry in summary.json.
    """

    verdict: str
    device: str | None = None
    source: str | None = None
    upstream: Value = None
    found: Value = None
    low: Value = None
    high: Value = None
    lost_fraction: float | None = None  # the share of upstream's time that is lost: 1 − better time / upstream's
    quantity: str = ""  # what upstream and found are values of, such as "read_bytes"
    caveat: str = ""
    details: Mapping[str, str] = field(default_factory=dict)  # further figures by name, for a table under the verdict

    @classmethod
    def of(cls, table: pd.DataFrame, verdict: str, **fields: Any) -> "Finding":
        """A finding whose device, source and caveat are those of a table's rows."""
        origin: dict[str, Any] = {name: ", ".join(distinct(table, name)) or None for name in ("device", "source")}
        return cls(verdict, **{**origin, "caveat": "; ".join(caveats(table)), **fields})

    @property
    def evidence(self) -> str:
        return " on ".join(filter(None, (self.source, self.device)))

    def record(self) -> dict[str, Any]:
        """Every field as JSON can hold it."""
        return {name: _plain(value) for name, value in asdict(self).items()}

    def facts(self) -> list[tuple[str, str]]:
        """Those of the three results that apply, as a name and a text each."""
        values = self.record()
        if any(isinstance(values[name], list) and len(values[name]) > _LONGEST_LIST for name in ("upstream", "found")):
            values |= {"upstream": None, "found": None}
        upstream, found, low, high = (self._text(values[name]) for name in ("upstream", "found", "low", "high"))
        if found and low and high and low != high and not isinstance(values["found"], list):
            found += f" ({low} to {high})"
        lost = "" if values["lost_fraction"] is None else format_percent(values["lost_fraction"])
        of = f" {self.quantity}" if self.quantity else ""
        facts = [(f"Upstream's{of}", upstream), ("Found", found or (upstream and "none")), ("Time lost", lost)]
        return [(name, text) for name, text in facts if text]

    def _text(self, value: Any) -> str:
        if isinstance(value, list):
            return ", ".join("–" if item is None else format_quantity("", item) for item in value)
        return "" if value is None else format_quantity(self.quantity, value)

    def __repr__(self) -> str:
        lines = [f"  {name}: {text}" for name, text in (*self.facts(), *self.details.items())]
        return "\n".join(filter(None, [f"Verdict ({self.evidence})", self.verdict, self.caveat, *lines]))

    def _repr_html_(self) -> str:
        caveat = html_warning(self.caveat) if self.caveat else ""
        body = tag("p", self.verdict), caveat, html_table([*self.facts(), *self.details.items()])
        return html_card("Verdict", *body, aside=self.evidence)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return {MIME: self.record()}


def how_sure(table: pd.DataFrame, answer: Callable[[pd.DataFrame], object] | None = None) -> str:
    """A sentence on what a verdict rests on. If the sweep has draws, it says in how many `answer(rows)` is the same."""
    sources = distinct(table, "source")
    if "simulated" in sources:
        if not answer or "draw" not in table or table["draw"].nunique() < 2:
            return "Simulated: confirm it on a card."
        answers = [answer(rows) for _, rows in table.groupby("draw")]
        return f"Simulated; {answers.count(answers[0])} of {len(answers)} plausible timing models agree."
    if "measured" not in sources:
        return "It rests on imported timings."
    if not all(map(times_the_chip, distinct(table, "device"))):
        return "These CPU times say nothing about a card."
    return f"Measured; repeats scatter by {format_percent(table['spread'].median())}."


def _plain(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
