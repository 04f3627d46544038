"""What only the Ascend 950's timing has: its parameters, and its tables of instructions."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from mhclab.paths import DATA

# name: (unit, meaning)
PARAMETERS_950 = {
    "function_issue_cycles": ("cycles", "more for the scalar unit to hand a vector function its arguments"),
    "function_start_cycles": ("cycles", "from the start of a vector function to its first instruction"),
    "register_latency_factor": ("factor", "on the latency of each register instruction in the table"),
    "window_instructions": ("instructions", "that can wait for their operands while later ones go on"),
    "loop_start_cycles": ("cycles", "for which the start of a loop holds up later instructions"),
    "memory_barrier_cycles": ("cycles", "for a LocalMemBar, after the stores before it are complete"),
    "strided_access_cycles": ("cycles", "for which a load or store by blocks holds its port of UB"),
    "bank_retry_cycles": ("cycles", "more for a load or store that finds its bank of UB busy"),
}

# Every result with the shipped timing says this. docs/timing-950.md has the figures.
THIN_EVIDENCE = "the 950's timing rests on thin evidence: published timings of 15 kernels, 6 of them register kernels"

# In the order of the enums in kernels/timing/costs_950.h.
_UNITS = ("arithmetic", "special", "mask", "load", "store", "barrier")
_TYPE_CLASSES = ("any", "half", "integer", "wide")


def _rows(name: str, default: Mapping[str, Any], entries: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """One call's cost in each of its forms and each class of types, the more special ones later."""

    def merged(*parts: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for part in parts for key, value in part.items()}

    own = merged(*entries)
    forms = merged(*(entry.get("forms", {}) for entry in entries))
    for form, of_form in {"": {}, **forms}.items():
        for number, types in enumerate(_TYPE_CLASSES[:1] if own.get("any_type") else _TYPE_CLASSES):
            cost = merged(default, default.get(types, {}), own, *(entry.get(types, {}) for entry in entries), of_form)
            instructions, steps = cost["more"]
            identity = {"name": name, "form": form, "types": number, "unit": _UNITS.index(cost["unit"])}
            yield cost | identity | {"more_instructions": instructions, "more_steps": steps}


@cache
def instruction_tables() -> dict[str, Any]:
    """data/timing/950_instructions.toml, as the runtime takes it."""
    tables = tomllib.loads((DATA / "timing" / "950_instructions.toml").read_text(encoding="utf-8"))
    entries: dict[str, list[dict[str, Any]]] = defaultdict(list, default=[])
    for entry in tables["calls"]:
        for name in entry["names"]:
            entries[name].append(entry)
    return tables | {"instructions": [row for name in entries for row in _rows(name, tables["default"], entries[name])]}
