"""What a set of constants rests on. Every exported file says it."""

import json
from dataclasses import dataclass

from mhclab import arguments

_KERNELS = "It came from mhclab's kernels, not from upstream's."
_CLAIMS = {
    "simulated": f"The evidence is simulated, not measured on a card. {_KERNELS}",
    "measured": f"The evidence was measured. {_KERNELS}",
    "imported": "The evidence was imported from the user's own timings, and not produced here with mhclab's kernels.",
    "none": "There is no evidence: these values were set by hand.",
}


@dataclass(frozen=True)
class Evidence:
    source: str = "none"  # "simulated", "measured", "imported" or "none"
    device: str = ""
    chip: str = ""
    note: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "source", arguments.choice("source", self.source, _CLAIMS))

    def comment(self, marker: str) -> str:
        """Comment lines. Names are quoted, so that none can end a comment, continue one or start a line."""
        lines = [_CLAIMS[self.source]]
        if self.device == "cpu":
            lines.append("The device was the host's CPU, so these values say nothing about an Ascend chip.")
        for name in ("chip", "device", "note"):
            if text := getattr(self, name):
                lines.append(f"{name.title()}: " + json.dumps(str(text)).replace("*/", r"*\/"))
        return "".join(f"{marker} {line}\n" for line in lines)
