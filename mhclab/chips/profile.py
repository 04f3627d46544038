"""The facts about a chip that rules, kernels and the timing model depend on."""

import dataclasses
import os
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from mhclab import arguments
from mhclab.chips.architectures import ASCEND_950, ATLAS_A2, Architecture
from mhclab.chips.built_in import find, part_called, stated_facts
from mhclab.errors import DoesNotFit
from mhclab.formatting import format_bytes, html_card, html_table, tag

MOST_CORES = 4096
LARGEST_BUFFER_BYTES = 2**30
LARGEST_L2_BYTES = 2**40
BUFFERS = ("ub_bytes", "l1_bytes", "l0a_bytes", "l0b_bytes", "l0c_bytes")
RATED_SPEEDS = ("hbm_gbps", "l2_gbps", "running_mhz")
MEANINGS = {
    "family": "product generation",
    "arch": "instruction set, as the compiler's __NPU_ARCH__",
    "cube_cores": "cores that multiply matrices",
    "vector_cores": "cores that do elementwise work",
    "separate_vector_cores": "whether a kernel can run on the vector cores alone",
    "clock_mhz": "rated clock",
    "ub_bytes": "a vector core's buffer",
    "l1_bytes": "a cube core's staging buffer",
    "l0a_bytes": "a cube core's left operand",
    "l0b_bytes": "a cube core's right operand",
    "l0c_bytes": "a cube core's float32 result",
    "l2_bytes": "the cache that all cores share",
    "reserved_bytes": "held back from UB and from L1 when tiling code asks for their sizes",
    "bfloat16": "whether the cores handle bfloat16",
    "hbm_gbps": "HBM's rated speed; 0 if it is not known",
    "l2_gbps": "L2's rated speed; 0 if it is not known",
    "running_mhz": "the clock that the cores run at, which the sim uses; 0 if that is the rated clock",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class Chip:
    """Sizes are physical. Tiling code sees `usable_ub_bytes` and `usable_l1_bytes`.

    A chip that has a built-in part's name, but not its facts, is renamed NAME-modified, however it was made.
    """

    name: str
    family: str = "unknown"
    arch: int = 0
    cube_cores: int
    vector_cores: int
    separate_vector_cores: bool = True
    clock_mhz: int = 1800
    ub_bytes: int
    l1_bytes: int
    l0a_bytes: int = 65536
    l0b_bytes: int = 65536
    l0c_bytes: int
    l2_bytes: int
    reserved_bytes: int = 0
    bfloat16: bool = True
    hbm_gbps: int = 0
    l2_gbps: int = 0
    running_mhz: int = 0
    # Where each fact comes from. "default" covers those without an entry of their own.
    sources: dict[str, str] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        for name in ("name", *MEANINGS):
            object.__setattr__(self, name, _checked(name, getattr(self, name)))
        if self.separate_vector_cores and not self.vector_cores:
            raise ValueError("vector_cores must be at least 1 on a chip with separate_vector_cores")
        if self.reserved_bytes >= min(self.ub_bytes, self.l1_bytes):
            raise ValueError(f"reserved_bytes ({self.reserved_bytes}) must be less than ub_bytes and l1_bytes")
        if part := part_called(self.name.removesuffix("-modified")):
            self._take_rated_speeds_from(part)
        if part := part_called(self.name):
            self._mark_changes_from(part)

    def _take_rated_speeds_from(self, part: str) -> None:
        """Fill in those that are not stated, as in CANN's .ini files."""
        real = stated_facts(part)
        for name in RATED_SPEEDS:
            applies = name != "running_mhz" or self.clock_mhz == real["clock_mhz"]
            if not getattr(self, name) and name in real and applies:
                object.__setattr__(self, name, real[name])
                object.__setattr__(self, "sources", self.sources | {name: real["sources"][name]})

    def _mark_changes_from(self, part: str) -> None:
        """Rename the chip if its facts are not that part's, and stop citing the vendor for those that differ."""
        real = stated_facts(part)
        changed = [name for name in MEANINGS if name in real and getattr(self, name) != _checked(name, real[name])]
        if changed:
            miscited = [name for name in changed if self.source_of(name) in real["sources"].values()]
            object.__setattr__(self, "name", f"{part}-modified")
            object.__setattr__(self, "sources", self.sources | dict.fromkeys(miscited, "set by the user"))

    @property
    def architecture(self) -> Architecture:
        """What its kernels are built for. Any chip that is no 950 runs them as an Atlas A2 does."""
        is_950 = self.arch == ASCEND_950.number if self.arch else self.family == "950"
        return ASCEND_950 if is_950 else ATLAS_A2

    @property
    def cycles_per_us(self) -> int:
        return self.running_mhz or self.clock_mhz

    @property
    def usable_ub_bytes(self) -> int:
        return self.ub_bytes - self.reserved_bytes

    @property
    def usable_l1_bytes(self) -> int:
        return self.l1_bytes - self.reserved_bytes

    @property
    def facts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in MEANINGS}

    def source_of(self, fact: str) -> str:
        arguments.refuse_unknown("a chip has no fact", [fact], MEANINGS)
        return self.sources.get(fact, self.sources.get("default", "not stated"))

    def replace(self, **changes: Any) -> "Chip":
        """Another chip. Without a new name it is marked as modified, so that no result passes for the real one."""
        arguments.refuse_unknown("a chip has no fact", changes, ("name", *MEANINGS))
        if changes.get("clock_mhz", self.clock_mhz) != self.clock_mhz:
            changes.setdefault("running_mhz", 0)
        other = dataclasses.replace(self, **changes)
        changed = [name for name in MEANINGS if getattr(other, name) != getattr(self, name)]
        if not changed:
            return other
        name = other.name if "name" in changes else self.name.removesuffix("-modified") + "-modified"
        return dataclasses.replace(other, name=name, sources=self.sources | dict.fromkeys(changed, "set by the user"))

    def require_vector_cores(self, what: str) -> None:
        if not self.separate_vector_cores:
            raise DoesNotFit(f"{what} cannot run on {self.name}, which has no separate vector cores")

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a profile that `mhclab.chip` reads."""
        from mhclab.files.documents import write_toml

        facts = {name: exact_bytes(value) if name.endswith("_bytes") else value for name, value in self.facts.items()}
        # A required fact comes last, in quotes, so a file that was cut short cannot pass for a whole one.
        last = facts.pop("l2_bytes")
        return write_toml(path, {"name": self.name, **facts, "l2_bytes": last, "sources": self.sources})

    def described(self) -> dict[str, str]:
        """Each fact as people read it."""
        return {
            name: exact_bytes(value) if name.endswith("_bytes") else str(value) for name, value in self.facts.items()
        }

    def __repr__(self) -> str:
        sizes = (f"{name[:-6].upper()} {self.described()[name]}" for name in (*BUFFERS, "l2_bytes"))
        return f"<chip {self.name}: {self.cube_cores} cube and {self.vector_cores} vector cores, {', '.join(sizes)}>"

    def _repr_html_(self) -> str:
        rows = [(name, value, MEANINGS[name]) for name, value in self.described().items()]
        usable = f"Tiling code sees {self.usable_ub_bytes} bytes of UB and {self.usable_l1_bytes} of L1."
        sources = (
            tag("p", f"Source{'' if fact == 'default' else ' of ' + fact}: {source}", css="aside")
            for fact, source in self.sources.items()
        )
        return html_card(self.name, html_table(rows), tag("p", usable), *sources, aside="physical sizes")


@lru_cache(maxsize=256)
def built_in_chip(name: str) -> Chip:
    """ "910b2" gives Ascend910B2, and "950PR" the one part whose name begins so."""
    return Chip(**stated_facts(find(name)))


def _checked(name: str, value: Any) -> Any:
    if name in ("name", "family"):
        if not isinstance(value, str) or not value.strip() or not value.isprintable() or len(value) > 200:
            raise ValueError(f"{name} must be one line of text, of at most 200 characters, not {value!r:.80}")
        return value.strip()
    if name in ("separate_vector_cores", "bfloat16"):
        return arguments.flag(name, value)
    if name.endswith("_bytes"):
        count = arguments.byte_count(name, value)
        most = LARGEST_L2_BYTES if name == "l2_bytes" else LARGEST_BUFFER_BYTES
        return arguments.size(name, count, 0 if name == "reserved_bytes" else 1024, most)
    most = MOST_CORES if name.endswith("_cores") else 100_000
    return arguments.size(name, value, 0 if name in ("arch", "vector_cores", *RATED_SPEEDS) else 1, most)


def exact_bytes(count: int) -> str:
    """ "192 KiB" where that loses nothing, else "196352 B"."""
    text = format_bytes(count)
    return text if text.split()[0].isdigit() and arguments.byte_count("size", text) == count else f"{count} B"
